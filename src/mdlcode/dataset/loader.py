"""From a table and its options to a `Dataset`."""

import secrets
from collections.abc import Iterable
from typing import Any, NamedTuple, cast

import numpy as np

from mdlcode.dataset import groups
from mdlcode.dataset.copies import hash_column
from mdlcode.dataset.counters import find_row_counters
from mdlcode.dataset.dataset import Dataset
from mdlcode.dataset.row_values import read_row_values
from mdlcode.dataset.rows import LabelledRows
from mdlcode.dataset.weights import read_weights
from mdlcode.errors import MDLCodeError
from mdlcode.options import DatasetOptions
from mdlcode.tables import (
    LabelledTable,
    Labels,
    ReadOptions,
    Schema,
    Source,
    format_scalar,
    load_labelled,
    open_source,
    read_schema,
)
from mdlcode.tables.loader import get_target_name
from mdlcode.tables.names import normalise_text
from mdlcode.tables.options import ReadKeywords, check_read_options
from mdlcode.tables.table import make_missing_column_error
from mdlcode.utils.arrays import Int64Array
from mdlcode.vocabulary import OutputType
from mdlcode.vocabulary.vocabulary import is_identifier

# A table with fewer runs of equal rows is one of few likely tables, so its digest is not random.
_MIN_RUNS_FOR_DIGEST_SEED = 16


class _Units(NamedTuple):
    ids: Int64Array | None = None
    column_name: str | None = None
    identifier_names: tuple[str, ...] = ()


def get_read_options(options: DatasetOptions) -> ReadOptions:
    names = ReadKeywords.__annotations__
    return check_read_options({name: getattr(options, name) for name in names})


def load_dataset(
    data: Any,
    target: Any,
    options: DatasetOptions,
    read_options: ReadOptions | None = None,
    max_values: int | None = None,
) -> Dataset:
    """Read a table under validated `options`. `read_options` overrides those among them."""
    read_options = read_options or get_read_options(options)
    schema = None if options.schema is None else read_schema(options.schema)
    drop, keep = _normalise_names(options.drop), _normalise_names(options.keep)
    target_name = get_target_name(target)
    source = open_source(
        data, read_options, [] if target_name is None else [target_name], max_values
    )
    non_features = [
        name for name in _list_row_value_columns(options, target_name) if name not in keep
    ]
    loaded = load_labelled(
        source, target, read_options, schema, [*drop, *non_features], keep, task=options.task
    )
    for name in keep:
        if name not in loaded.table:
            raise make_missing_column_error(name, list(loaded.table))
    _check_declared_labels(loaded, schema or {})

    units = _find_units(options.groups, source, read_options, loaded, keep)
    weights = None
    if options.sample_weight is not None:
        weights = read_weights(
            read_row_values(
                "sample_weight", options.sample_weight, source, read_options, loaded.has_label
            )
        )
    rows = LabelledRows.from_targets(loaded.table, loaded.labels, units.ids, weights)
    seed, notes = options.seed, []
    if seed == 0 and _has_predictable_digest(rows):
        seed = secrets.randbelow(2**31) + 1
        notes.append(
            "The table is sorted and has few distinct rows, so the rows were split with a fresh "
            f"random seed. To reproduce this run, pass --seed {seed}."
        )
    return Dataset(
        loaded=loaded,
        rows=rows,
        excluded=_find_excluded_columns(loaded, units, keep, schema or {}),
        group_column=units.column_name,
        read_options=read_options,
        schema=schema,
        drop=drop,
        keep=keep,
        pilot=cast("int | float | list[int] | None", options.pilot),
        seed=seed,
        notes=notes,
        output_type=OutputType.LABEL if rows.values is None else OutputType.NUMBER,
    )


def _normalise_names(names: Iterable[Any]) -> list[str]:
    return list(map(normalise_text, names))


def _list_row_value_columns(options: DatasetOptions, target_name: str | None) -> list[str]:
    """Return the columns that `groups` and `sample_weight` name."""
    names = []
    for option_name in ("groups", "sample_weight"):
        value = getattr(options, option_name)
        if value is not False and (name := get_target_name(value)) is not None:
            if name == target_name:
                raise MDLCodeError(f"{option_name} and target both name the column {name!r}.")
            names.append(name)
    return names


def _check_declared_labels(loaded: LabelledTable, schema: Schema) -> None:
    declared = schema.get(loaded.target or "")
    if isinstance(declared, list) and isinstance(loaded.labels, Labels):
        declared_texts = set(map(format_scalar, declared))
        for label in loaded.labels.values:
            if format_scalar(label) not in declared_texts:
                raise MDLCodeError(
                    f"The schema does not list the label {label!r} of {loaded.target!r}."
                )


def _find_units(
    option: Any, source: Source, read_options: ReadOptions, loaded: LabelledTable, keep: list[str]
) -> _Units:
    def read_ids(value: Any) -> Any:
        return read_row_values(
            "groups", value, source, read_options, loaded.has_label, as_text=True
        )

    if option is False:
        return _Units()
    if option is not None:
        name = get_target_name(option)
        ids = groups.read_unit_ids(read_ids(option), "groups" if name is None else repr(name))
        return _Units(ids, None if ids is None else name)
    candidates = {
        name: read_ids(name)
        for name in dict.fromkeys(source.names)
        if groups.is_unit_name(name) and name != loaded.target and name not in keep
    }
    name = groups.choose_group_column(candidates)
    ids = None if name is None else groups.read_unit_ids(candidates[name], f"Column {name!r}")
    return _Units(ids, name, tuple(other for other in candidates if other != name))


def _find_excluded_columns(
    loaded: LabelledTable, units: _Units, keep: list[str], schema: Schema
) -> dict[str, str]:
    table = loaded.table
    reasons = dict.fromkeys(find_row_counters(table), "looks like a row counter")
    reasons |= dict.fromkeys(units.identifier_names, "looks like an identifier")
    excluded = {
        name: reason
        for name, reason in reasons.items()
        # The vocabulary itself leaves out what `is_identifier` recognises.
        if name in table
        and name not in keep
        and name not in schema
        and not is_identifier(name, table)
    }
    if units.column_name is not None and units.column_name in table.keys() - keep:
        excluded[units.column_name] = "names each row's unit"
    return excluded


def _has_predictable_digest(rows: LabelledRows) -> bool:
    starts_run = rows.target_keys[1:] != rows.target_keys[:-1]
    for name in rows.table:
        if np.count_nonzero(starts_run) >= _MIN_RUNS_FOR_DIGEST_SEED:
            break
        hashes = hash_column(rows.table[name])
        starts_run |= hashes[1:] != hashes[:-1]
    n_runs = np.count_nonzero(starts_run) + 1
    return bool(n_runs <= min(_MIN_RUNS_FOR_DIGEST_SEED, rows.n_rows / 2))
