"""The options that describe how a file is written, and the schema that describes its columns."""

import tomllib
from collections.abc import Mapping, Sequence
from math import isfinite
from os import PathLike
from pathlib import Path
from typing import Any, Final, Literal, TypedDict

import msgspec

from mdlcode.errors import MDLCodeError, suggest_name
from mdlcode.tables.formats import has_date_fields
from mdlcode.tables.names import normalise_text

Scalar = str | bool | int | float

READER_VERSION: Final = 2


class ReadOptions(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """How to read a file. None leaves an option to inference.

    `reader_version` is not a user option. It is 1 for models of file format 1, whose predictions
    and table digest depend on files being read exactly as when they were trained.
    """

    sep: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    decimal: Literal[".", ","] | None = None
    dayfirst: bool | None = None
    reader_version: Literal[1, 2] = READER_VERSION

    def __post_init__(self) -> None:
        if self.sep is not None and (len(self.separator or "") != 1 or self.sep in '"\r\n'):
            raise MDLCodeError(f"sep must be one character, or the word tab, not {self.sep!r}.")
        try:
            "".encode(self.encoding or "utf-8")
        except (LookupError, ValueError):
            raise MDLCodeError(
                f"encoding must name a text encoding, not {self.encoding!r}."
            ) from None

    @property
    def separator(self) -> str | None:
        return "\t" if self.sep in ("tab", "\\t") else self.sep


class ReadKeywords(TypedDict, total=False):
    """The user's fields of `ReadOptions`, as keyword arguments."""

    sep: str | None
    encoding: str | None
    sheet: str | None
    decimal: Literal[".", ","] | None
    dayfirst: bool | None


_EXPECTED_VALUES = {
    "sep": "one character",
    "encoding": "the name of an encoding",
    "sheet": "the name of a sheet",
    "decimal": "'.' or ','",
    "dayfirst": "True or False",
    "reader_version": "1 or 2",
}


def check_read_options(options: Mapping[str, Any]) -> ReadOptions:
    """Validate keyword arguments, and name the one that is unknown or has a wrong value."""
    field_types = ReadOptions.__annotations__
    for name, value in options.items():
        if name not in field_types:
            suggestion = suggest_name(name, ReadKeywords.__annotations__)
            raise MDLCodeError(f"There is no option {name!r}. {suggestion}")
        try:
            msgspec.convert(value, field_types[name])
        except msgspec.ValidationError:
            raise MDLCodeError(f"{name} must be {_EXPECTED_VALUES[name]}, not {value!r}.") from None
    return ReadOptions(**options)


class Range(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Declares a column of numbers that mostly lie between two values."""

    min: float
    max: float

    def __post_init__(self) -> None:
        if not (self.min < self.max and isfinite(self.max - self.min)):
            raise ValueError("a range needs a finite min below a finite max")


# A string is one of `_TYPE_NAMES`, a strptime pattern, or a number's affixes around a "#".
ColumnDeclaration = str | Range | list[Scalar]
Schema = dict[str, ColumnDeclaration]
SchemaSource = Mapping[str, Any] | str | PathLike[str]

_TYPE_NAMES = ("number", "date", "boolean", "text")
_DECLARATION_FORMS = (
    '"number", "date", "time", "boolean", "text", a format such as "%d.%m.%y" or "# kg", '
    'a list of values, or {"min": ..., "max": ...}'
)


def read_schema(source: SchemaSource) -> Schema:
    """Validate a schema, given as a mapping or as the path of a TOML or JSON file.

    >>> read_schema({"age": (0, 120), "colour": ["red", "blue"]})
    {'age': Range(min=0.0, max=120.0), 'colour': ['red', 'blue']}
    """
    entries = _load_schema_file(Path(source)) if isinstance(source, str | PathLike) else source
    if not isinstance(entries, Mapping):
        raise MDLCodeError(f"A schema maps each column's name to {_DECLARATION_FORMS}.")
    return {normalise_text(name): _convert_entry(name, entry) for name, entry in entries.items()}


def get_declared_type(declaration: ColumnDeclaration | None) -> ColumnDeclaration | None:
    """Reduce a format such as "%d.%m.%y", "# kg" or "time" to the type "date" or "number"."""
    if not isinstance(declaration, str):
        return declaration
    if "#" in declaration or declaration == "time":
        return "number"
    if "%" in declaration:
        return "date" if has_date_fields(declaration) else "number"
    return declaration


def list_text_columns(schema: Schema) -> Sequence[str]:
    """Return the columns whose values are categories even if they look like numbers."""
    return [name for name, entry in schema.items() if entry == "text" or isinstance(entry, list)]


def format_scalar(value: object) -> str:
    """Format a value as a file would spell it, with no ".0" after an integer."""
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e16:
        return str(int(value))
    return str(value)


def _convert_entry(name: str, entry: Any) -> ColumnDeclaration:
    if isinstance(entry, tuple) and len(entry) == 2 and not isinstance(entry[0], str | bool):
        entry = {"min": entry[0], "max": entry[1]}
    try:
        builtins = msgspec.to_builtins(entry, enc_hook=lambda array: array.tolist())
        declaration: ColumnDeclaration = msgspec.convert(builtins, ColumnDeclaration)
        if isinstance(declaration, str) and get_declared_type(declaration) not in _TYPE_NAMES:
            raise ValueError(f"{declaration!r} is none of these")
    except (msgspec.ValidationError, ValueError, AttributeError, RecursionError) as error:
        raise MDLCodeError(
            f"The schema of {name!r} must be {_DECLARATION_FORMS}: {error}."
        ) from None
    return declaration


def _load_schema_file(path: Path) -> Any:
    try:
        text = path.read_text(encoding="utf-8-sig")
        return tomllib.loads(text) if path.suffix.lower() == ".toml" else msgspec.json.decode(text)
    except RecursionError:
        raise MDLCodeError(
            f"Cannot read the schema {str(path)!r}: it is nested too deeply."
        ) from None
    except (OSError, ValueError, msgspec.DecodeError) as error:
        raise MDLCodeError(f"Cannot read the schema {str(path)!r}: {error}") from None
