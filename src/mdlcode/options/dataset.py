"""The options that decide how a table is read and split."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from os import PathLike
from pathlib import Path
from typing import Any, Literal, get_args

from mdlcode.errors import MDLCodeError
from mdlcode.options.declaration import Options, accept_choices, declare_option

Pilot = int | float | Collection[int]
Task = Literal["classification", "regression"]


def _check_pilot(name: str, value: Any) -> int | float | list[int]:
    if _is_integer(value) and value >= 0:
        return int(value)
    if isinstance(value, Real) and not isinstance(value, bool) and 0 <= float(value) < 1:
        return float(value)
    if isinstance(value, Collection) and not isinstance(value, str | bytes):
        row_indices = list(value.tolist() if hasattr(value, "tolist") else value)
        if all(map(_is_integer, row_indices)):
            return list(map(int, row_indices))
    raise MDLCodeError(
        f"{name} must be a row count, a fraction below 1 or a list of row indices, not {value!r}."
    )


def _parse_pilot(text: str) -> float:
    try:
        return int(text) if text.isdigit() else float(text)
    except ValueError:
        raise MDLCodeError(
            f"--pilot must be a row count or a fraction below 1, not {text!r}."
        ) from None


def _check_column_names(name: str, value: Any) -> list[Any]:
    if value is None:
        return []
    return [value] if isinstance(value, str) or not isinstance(value, Iterable) else list(value)


def _check_seed(name: str, value: Any) -> int:
    if not _is_integer(value):
        raise MDLCodeError(f"{name} must be an integer, not {value!r}.")
    return int(value)


def _check_row_values(name: str, value: Any) -> Any:
    if not (isinstance(value, str) or _is_integer(value) or hasattr(value, "__array__")) and (
        not isinstance(value, Collection) or isinstance(value, Mapping)
    ):
        raise MDLCodeError(f"{name} must be a column name or one value per row, not {value!r}.")
    return value


def _check_groups(name: str, value: Any) -> Any:
    return value if value is False else _check_row_values(name, value)


def _parse_groups(text: str) -> str | Literal[False]:
    return False if text.lower() in ("false", "none") else text


def _is_integer(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


@dataclass(eq=False, repr=False, kw_only=True)
class DatasetOptions(Options):
    """The options that, with a table and a grammar, determine the prefix code."""

    task: Task | None = declare_option(
        None,
        "classification or regression. By default, regression if the target has many numbers.",
        accept_choices(get_args(Task)),
    )
    groups: Any = declare_option(
        None,
        "The column that names each row's unit, such as a patient. By default it is detected by "
        "name; false declares the rows independent.",
        _check_groups,
        parse_flag=_parse_groups,
        metavar="COLUMN",
    )
    sample_weight: Any = declare_option(
        None, "The column of non-negative row weights.", _check_row_values, metavar="COLUMN"
    )
    pilot: Pilot | None = declare_option(
        None,
        "The size of the pilot sample, from which the code is built: a count or a fraction.",
        _check_pilot,
        parse_flag=_parse_pilot,
        metavar="SIZE",
    )
    schema: Mapping[str, Any] | str | PathLike[str] | None = declare_option(
        None, "A TOML or JSON file of column types.", flag_type=Path
    )
    drop: str | Iterable[Any] = declare_option(
        (), "Exclude a column.", _check_column_names, flag_type=list[str], metavar="COLUMN"
    )
    keep: str | Iterable[Any] = declare_option(
        (),
        "Use a column as a feature although it looks like an identifier or a row counter.",
        _check_column_names,
        flag_type=list[str],
        metavar="COLUMN",
    )
    seed: int = declare_option(0, "The seed of every random split.", _check_seed, flag_type=int)
    sep: str | None = declare_option(None, "The field separator.")
    encoding: str | None = declare_option(None, "The file's encoding, if not UTF-8.")
    sheet: str | None = declare_option(None, "The sheet of a workbook.")
    decimal: str | None = declare_option(None, "The decimal mark: . or ,", metavar="MARK")
    dayfirst: bool | None = declare_option(
        None, "How to read 01/02/2024.", flag_type=bool, flag_names="--dayfirst/--monthfirst"
    )
