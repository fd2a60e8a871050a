"""The keys of a job, and the conversion of their values to a canonical form.

Every field of `SelectOptions` is a key, and is validated as `select` validates it. A key needs a
parser here only if it names a file or has several spellings.
"""

from collections.abc import Callable, Mapping
from dataclasses import asdict, fields
from math import inf
from pathlib import Path
from typing import Any

import msgspec

from mdlcode.batch.job import Job
from mdlcode.errors import MDLCodeError
from mdlcode.grammar import Grammar, as_grammar
from mdlcode.grammar.syntax.loader import list_built_in_names
from mdlcode.losses.registry import LOSS_NAMES, parse_loss
from mdlcode.options import Penalty, SelectOptions, list_options
from mdlcode.tables.options import read_schema
from mdlcode.utils.input_guard import record_input
from mdlcode.utils.memory_size import parse_memory_size
from mdlcode.utils.validation import check_count, check_positive

MAX_FOLDS = 10_000

SELECT_DEFAULTS = {name: option.default for name, option in list_options(SelectOptions).items()}
PENALTY_KEYS = tuple(field.name for field in fields(Penalty))
BATCH_KEYS = ("test", "folds", "group", "n_jobs", "timeout", "memory_limit")

# A job's name lists its grid labels in this order, so the order must be stable across releases.
# Any other option of `select` follows in alphabetical order.
_ORDERED_KEYS = (
    *("name", "data", "target", "grammar", "rule", "loss", "delta", "max_depth", "max_conditions"),
    *("pilot", "schema", "drop", "keep", "time_limit", "seed", "n_jobs", "progress"),
    *("sep", "encoding", "sheet", "decimal", "dayfirst", *PENALTY_KEYS, *BATCH_KEYS),
)
JOB_KEYS = tuple(dict.fromkeys([*_ORDERED_KEYS, *sorted(SELECT_DEFAULTS)]))

# TOML has no null. "default" stands for it, except for keys where that may be a real name.
_FREE_TEXT_KEYS = ("data", "target", "drop", "keep", "sheet", "group", "pos_label")
_INFINITY = "inf"  # JSON has no infinity


def parse_value(key: str, value: Any, base_directory: Path) -> Any:
    """Return the canonical form of a value, or None if it is the default.

    A grammar, schema or costs file is replaced by its content.
    """
    if value is None or (value == "default" and key not in _FREE_TEXT_KEYS):
        return None
    if key in _FILE_PARSERS:
        return _FILE_PARSERS[key](value, base_directory)
    if key in _VALUE_PARSERS:
        value = _VALUE_PARSERS[key](value)
    default = SELECT_DEFAULTS.get(key)
    if value == default and isinstance(value, bool) == isinstance(default, bool):
        return None
    return int(value) if isinstance(value, float) and value.is_integer() else value


def to_select_keywords(options: Mapping[str, Any]) -> dict[str, Any]:
    """Convert canonical values to the arguments of `select`."""
    keywords = dict(options)
    if isinstance(keywords.get("rule"), Mapping):
        keywords["rule"] = Penalty(**keywords["rule"])
    if keywords.get("time_limit") == _INFINITY:
        keywords["time_limit"] = inf
    return keywords


def get_delta(job: Job) -> float:
    delta: float = job.options.get("delta", SELECT_DEFAULTS["delta"])
    return delta


def _parse_text(value: Any) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int) or not str(value).strip():
        raise MDLCodeError(f"the value must be text in quotes, not {value!r}.")
    return str(value).strip()


def _resolve_input_path(value: Any, base_directory: Path) -> str:
    if not isinstance(value, str) or not value or "\0" in value:
        raise MDLCodeError(f"the value must be the path of a file, not {value!r}.")
    path = str(base_directory / Path(value).expanduser())
    record_input(path)
    return path


def _parse_grammar(value: Any, base_directory: Path) -> Grammar:
    is_path = not isinstance(value, Grammar) and value not in list_built_in_names()
    grammar = as_grammar(_resolve_input_path(value, base_directory) if is_path else value)
    for path in grammar.source_paths:
        record_input(path)
    return grammar


def _parse_schema(value: Any, base_directory: Path) -> Any:
    source = _resolve_input_path(value, base_directory) if isinstance(value, str) else value
    return msgspec.to_builtins(read_schema(source))


def _parse_loss(value: Any, base_directory: Path) -> Any:
    if not isinstance(value, str):
        return value
    is_path = value not in LOSS_NAMES and not value.lstrip().startswith(("{", "["))
    return parse_loss(_resolve_input_path(value, base_directory) if is_path else value)


def _parse_column_names(value: Any) -> list[str] | None:
    return [_parse_text(name) for name in (value if isinstance(value, list) else [value])] or None


def _parse_row_attribute(value: Any) -> str | bool:
    """Unlike `select`, a job takes no array of row values: a list is a grid."""
    if value is not False and not isinstance(value, str):
        raise MDLCodeError(f"the value must be a column name in quotes, not {value!r}.")
    return value


def _parse_rule(value: Any) -> Any:
    if not isinstance(value, Mapping):
        return value
    if not set(value) <= set(PENALTY_KEYS):
        raise MDLCodeError(f"a penalty takes {' and '.join(PENALTY_KEYS)}, not {list(value)}.")
    return asdict(Penalty(**value))


def _parse_thread_count(value: Any) -> int | None:
    """Return None for -1, so that the job gets an even share of the cores."""
    n_jobs = SelectOptions.from_keywords({"n_jobs": value}).n_jobs
    if n_jobs is None or n_jobs == -1:
        return None
    from joblib import effective_n_jobs

    return int(effective_n_jobs(n_jobs))


_FILE_PARSERS: dict[str, Callable[[Any, Path], Any]] = {
    "data": _resolve_input_path,
    "test": _resolve_input_path,
    "grammar": _parse_grammar,
    "schema": _parse_schema,
    "loss": _parse_loss,
}
_VALUE_PARSERS: dict[str, Callable[[Any], Any]] = {
    "target": _parse_text,
    "group": _parse_text,
    "drop": _parse_column_names,
    "keep": _parse_column_names,
    "groups": _parse_row_attribute,
    "sample_weight": _parse_row_attribute,
    "rule": _parse_rule,
    "n_jobs": _parse_thread_count,
    "memory_limit": parse_memory_size,
    "folds": lambda value: check_count("folds", value, 2, MAX_FOLDS),
    "timeout": lambda value: None if value == inf else check_positive("timeout", value),
    "time_limit": lambda value: _INFINITY if value == inf else value,
    "progress": lambda _: None,  # a batch has one progress bar for all of its jobs
}
