"""Expansion of one ``[[job]]`` table into jobs, with errors that name the job and the key."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from itertools import product
from math import prod
from os import PathLike, fspath
from pathlib import Path, PurePath
from typing import Any

from mdlcode.batch.grid import GridPoint, expand_axis
from mdlcode.batch.job import Job
from mdlcode.batch.names import check_name, create_labels, strip_suffix
from mdlcode.batch.options import (
    BATCH_KEYS,
    JOB_KEYS,
    PENALTY_KEYS,
    SELECT_DEFAULTS,
    parse_value,
    to_select_keywords,
)
from mdlcode.errors import MDLCodeError, suggest_name
from mdlcode.grammar import Grammar, as_grammar
from mdlcode.options import Penalty
from mdlcode.selection.validation import check_select_options
from mdlcode.tables import format_scalar

MAX_JOBS = 100_000

_REQUIRED_KEYS = ("data", "target")
_DATA_PLACEHOLDER = "{data}"  # stands for the data file's name, without its suffix
_PLACEHOLDER_KEYS = ("test", "schema")


def describe_unknown_key(key: object) -> str:
    return f"there is no such key. {suggest_name(str(key), JOB_KEYS)}"


class JobEntry:
    """One ``[[job]]`` table, merged with the defaults."""

    def __init__(
        self,
        number: int,
        values: Mapping[str, Any],
        defaults: Mapping[str, Any],
        base_directory: Path,
    ) -> None:
        self._values = _merge_defaults(values, defaults)
        self._inherited_keys = self._values.keys() - values.keys()
        self._base_directory = base_directory
        name = self._values.get("name")
        self._title = f"Job {number}" + (f" ({name!r})" if isinstance(name, str) else "")
        self._parsed_values: dict[tuple[str, int, str], Any] = {}

    def generate_jobs(self, max_jobs: int) -> Iterator[Job]:
        axes = self._expand_axes()
        if (n_jobs := prod(map(len, axes.values()))) > max_jobs:
            raise MDLCodeError(
                f"{self._title} expands to {n_jobs:,} jobs; the limit for a file is {MAX_JOBS:,}."
            )
        for points in product(*axes.values()):
            yield self._create_job(dict(zip(axes, points, strict=True)))

    @contextmanager
    def _attribute_errors_to(self, key: str) -> Iterator[None]:
        try:
            yield
        except MDLCodeError as error:
            origin = " (from [defaults])" if key in self._inherited_keys else ""
            raise MDLCodeError(f"{self._title}, key {key!r}{origin}: {error}") from None

    def _expand_axes(self) -> dict[str, list[GridPoint]]:
        """Use the order of `JOB_KEYS`, so that reordering the file's lines renames no job."""
        for key in self._values.keys() - JOB_KEYS:
            with self._attribute_errors_to(key):
                raise MDLCodeError(describe_unknown_key(key))
        axes = {}
        for key in JOB_KEYS:
            if key in _REQUIRED_KEYS or (key in self._values and key != "name"):
                with self._attribute_errors_to(key):
                    value = _to_builtins(self._values.get(key))
                    axes[key] = expand_axis(key, value, self._base_directory)
        return axes

    def _parse_point(self, key: str, point: GridPoint, data_name: str = "") -> Any:
        """Parse a value once, however many jobs of the grid share it."""
        value = point.value
        has_placeholder = (
            key in _PLACEHOLDER_KEYS and isinstance(value, str) and _DATA_PLACEHOLDER in value
        )
        cache_key = (key, id(point), data_name if has_placeholder else "")
        if cache_key not in self._parsed_values:
            with self._attribute_errors_to(key):
                if value is None and key in _REQUIRED_KEYS:
                    raise MDLCodeError("every job needs this key.")
                if has_placeholder:
                    value = value.replace(_DATA_PLACEHOLDER, data_name)
                self._parsed_values[cache_key] = parse_value(key, value, self._base_directory)
        return self._parsed_values[cache_key]

    def _create_job(self, point_by_key: Mapping[str, GridPoint]) -> Job:
        data_name = strip_suffix(PurePath(self._parse_point("data", point_by_key["data"])).name)
        options = {
            key: value
            for key, point in point_by_key.items()
            if (value := self._parse_point(key, point, data_name)) is not None
        }
        grammar = options.pop("grammar", None) or as_grammar(SELECT_DEFAULTS["grammar"])
        fields = {key: options.pop(key) for key in (*_REQUIRED_KEYS, *BATCH_KEYS) if key in options}
        self._move_penalty_to_rule(options)
        if "folds" in fields and isinstance(options.get("pilot"), list):
            with self._attribute_errors_to("folds"):
                raise MDLCodeError("folds requires pilot to be a size, not row numbers.")
        self._check_options(grammar, options)
        return Job(
            name=self._create_name(point_by_key, data_name),
            grammar=grammar.name,
            grammar_texts=grammar.texts,
            options=options,
            **fields,
        )

    def _move_penalty_to_rule(self, options: dict[str, Any]) -> None:
        if penalty := {key: options.pop(key) for key in PENALTY_KEYS if key in options}:
            with self._attribute_errors_to(next(iter(penalty))):
                if self._values.get("rule") is not None:
                    raise MDLCodeError("give rule, or per_bit and per_branch, but not both.")
                options["rule"] = parse_value("rule", penalty, self._base_directory)

    def _check_options(self, grammar: Grammar, options: Mapping[str, Any]) -> None:
        """Attribute an error to the first key that causes it when the keys are added in order."""
        if (message := _get_option_error(grammar, options)) is None:
            return
        subset = {}
        for key in ("grammar", *options):
            if key in options:
                subset[key] = options[key]
            if _get_option_error(grammar, subset) == message:
                with self._attribute_errors_to(key):
                    raise MDLCodeError(message)

    def _create_name(self, point_by_key: Mapping[str, GridPoint], data_name: str) -> str:
        with self._attribute_errors_to("name"):
            if self._values.get("name") is not None:
                base_name = check_name(self._values["name"])
            elif point_by_key["data"].label:
                base_name = ""
            else:
                [base_name] = create_labels([data_name], [data_name])
            parts = [base_name, *(point.label for point in point_by_key.values())]
            return check_name("-".join(filter(None, parts)))


def _get_option_error(grammar: Grammar, options: Mapping[str, Any]) -> str | None:
    try:
        check_select_options(to_select_keywords(options) | {"grammar": grammar})
    except MDLCodeError as error:
        return str(error)
    return None


def _merge_defaults(values: Mapping[str, Any], defaults: Mapping[str, Any]) -> dict[str, Any]:
    """A job's rule overrides a default penalty, and a job's penalty overrides a default rule."""
    overridden_keys: set[str] = set()
    if "rule" in values:
        overridden_keys.update(PENALTY_KEYS)
    if values.keys() & PENALTY_KEYS:
        overridden_keys.add("rule")
    return {key: defaults[key] for key in defaults if key not in overridden_keys} | dict(values)


def _to_builtins(value: Any) -> Any:
    """Convert a Python caller's value to the value that a job file would contain."""
    if value is None or isinstance(value, Grammar) or type(value) in (str, bool, int, float):
        return value
    if isinstance(value, PathLike):
        return fspath(value)
    if isinstance(value, Penalty):
        return asdict(value)
    if isinstance(value, Mapping):
        return _mapping_to_builtins(value)
    if isinstance(value, range) and len(value) > MAX_JOBS:
        raise MDLCodeError(f"this gives {len(value):,} jobs; the limit is {MAX_JOBS:,}.")
    if isinstance(value, list | tuple | range):
        return list(map(_to_builtins, value))
    if type(value).__module__ == "numpy":
        return _to_builtins(value.tolist())
    hint = " Save the table to a file, and give its path." if hasattr(value, "shape") else ""
    raise MDLCodeError(f"a job cannot contain a {type(value).__name__}.{hint}")


def _mapping_to_builtins(mapping: Mapping[Any, Any]) -> dict[str, Any]:
    """Nest the (true, predicted) keys of costs. Tuple values stay, being ranges in a schema."""
    converted: dict[str, Any] = {}
    for key, item in mapping.items():
        value = tuple(_to_builtins(item)) if isinstance(item, tuple) else _to_builtins(item)
        if isinstance(key, tuple):
            converted.setdefault(format_scalar(key[0]), {})[format_scalar(key[-1])] = value
        else:
            converted[format_scalar(key)] = value
    return converted
