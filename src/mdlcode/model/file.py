"""The model file: versioned JSON that holds no code, and is written atomically."""

from math import inf, isclose
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from bitarray import bitarray

from mdlcode.errors import MDLCodeError
from mdlcode.grammar.primitives import UnknownPrimitiveError
from mdlcode.grammar.type_checker import check_program
from mdlcode.model.migration import MIGRATIONS, Json
from mdlcode.model.record import ModelRecord
from mdlcode.options import SelectOptions
from mdlcode.utils.atomic_write import write_atomically
from mdlcode.version import RECIPE

FORMAT = "mdlcode-model"
FORMAT_VERSION = 2

Record = TypeVar("Record", bound=ModelRecord)


def as_record(record: ModelRecord) -> Json:
    """Return a model's attributes as plain values."""
    without_code = msgspec.structs.replace(record, code=None)
    plain: Json = msgspec.to_builtins(without_code, enc_hook=_encode_value)
    if record.settings.time_limit == inf:  # JSON has no infinity
        plain["settings"]["time_limit"] = "inf"
    return plain


def to_json(record: ModelRecord) -> bytes:
    plain = {"format": FORMAT, "version": FORMAT_VERSION} | as_record(record)
    return msgspec.json.format(msgspec.json.encode(plain), indent=1) + b"\n"


def save_record(record: ModelRecord, path: str | PathLike[str]) -> None:
    with write_atomically(path) as file:
        file.write(to_json(record))


def load_record(path: str | PathLike[str], record_type: type[Record]) -> Record:
    """Read a model file of any released format."""
    name = repr(str(path))
    try:
        plain = msgspec.json.decode(Path(path).read_text(encoding="utf-8-sig"))
        is_model = isinstance(plain, dict) and plain.get("format") == FORMAT
        version = plain["version"] if is_model else 0
        if 1 <= version <= FORMAT_VERSION:
            return _decode_record(plain, version, record_type)
    except FileNotFoundError:
        raise MDLCodeError(f"There is no model file {name}.") from None
    except OSError as error:
        raise MDLCodeError(f"Cannot read the model file {name}: {error.strerror}.") from None
    except UnknownPrimitiveError as error:
        raise UnknownPrimitiveError(f"Cannot load {name}. {error}") from None
    except (msgspec.DecodeError, ValueError, ArithmeticError, RecursionError) as error:
        raise MDLCodeError(f"The model file {name} is damaged: {error}") from None
    except (KeyError, TypeError, AttributeError) as error:
        raise MDLCodeError(f"The model file {name} is damaged: invalid field ({error})") from None
    if version > FORMAT_VERSION:
        raise MDLCodeError(
            f"The model file {name} has format version {version}, and this release reads "
            f"up to {FORMAT_VERSION}. Upgrade mdlcode."
        )
    raise MDLCodeError(f"{name} is damaged, or is not an mdlcode model file.")


def _decode_record(plain: Json, version: int, record_type: type[Record]) -> Record:
    for old_version in range(version, FORMAT_VERSION):
        MIGRATIONS[old_version](plain)
    if plain["settings"]["time_limit"] == "inf":
        plain["settings"]["time_limit"] = inf
    record = msgspec.convert(plain | {"code": None}, record_type, dec_hook=_decode_bits)
    _check_consistency(record)
    return record


def _encode_value(value: Any) -> Any:
    """Convert a codeword or a NumPy scalar to a JSON value."""
    return value.to01() if isinstance(value, bitarray) else value.item()


def _decode_bits(_: type, value: Any) -> bitarray:
    if not isinstance(value, str):
        raise TypeError("Expected a string of 0s and 1s")
    return bitarray(value)


def _check_consistency(record: ModelRecord) -> None:
    """Refuse a file that contradicts itself. Only `verify` can compare it with the table."""
    statistics, settings = record.tally, record.settings
    for program in (record.program, *(item.program for item in record.frontier + record.families)):
        check_program(program.tokens, settings.loss.output_type)
    SelectOptions(rule=settings.rule).validate()
    if len(record.token_bits) != len(record.program.tokens) or "" not in settings.grammar_texts:
        raise MDLCodeError("a part of its program or grammar is missing.")
    if record.length_bits != len(record.codeword) or not (
        record.is_holdout or record.charged_bits == record.length_bits + record.try_bits
    ):
        raise MDLCodeError("its lengths do not match its codeword.")
    if (record.n_errors, record.n_rows) != (statistics.n_errors, statistics.n_rows):
        raise MDLCodeError("its counts of rows and errors disagree.")
    bound = settings.loss.compute_bound(statistics, record.charged_bits, settings.delta)
    expected = statistics.max_loss if record.withheld else bound
    # An unknown recipe may have another formula, and its files must still load.
    if 1 <= record.recipe <= RECIPE and not isclose(record.bound, expected, rel_tol=1e-6):
        raise MDLCodeError("its bound does not follow from its errors and length.")
