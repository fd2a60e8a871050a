"""Loads a training table together with its target."""

import logging
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from mdlcode.errors import MDLCodeError
from mdlcode.tables.column import Column
from mdlcode.tables.conversion import DEFAULT_READ_OPTIONS, make_binary_table, make_table
from mdlcode.tables.diagnostics import check_columns
from mdlcode.tables.digest import compute_digest
from mdlcode.tables.formats import ColumnFormat
from mdlcode.tables.io.opening import open_source
from mdlcode.tables.io.sources import Source
from mdlcode.tables.names import normalise_text
from mdlcode.tables.options import ReadOptions, Schema, list_text_columns
from mdlcode.tables.series import as_array, as_text, convert_series, is_pandas, is_polars
from mdlcode.tables.table import Table
from mdlcode.tables.targets import ContinuousTargetError, Labels, NumericTargets, read_labels
from mdlcode.utils.arrays import Mask

Task = Literal["classification", "regression"]

_UNNAMED_TARGET = "target"

_log = logging.getLogger("mdlcode")


@dataclass(frozen=True, eq=False)
class LabelledTable:
    """The rows that have a target value. `has_label` marks them among all rows of the source."""

    table: Table
    labels: Labels | NumericTargets
    target: str | None
    has_label: Mask
    from_text: bool

    @cached_property
    def digest(self) -> str:
        return compute_digest(self.table, self.labels)

    @property
    def n_unlabelled(self) -> int:
        return len(self.has_label) - self.table.n_rows


def load_labelled(
    data: Any,
    target: Any,
    read_options: ReadOptions = DEFAULT_READ_OPTIONS,
    schema: Schema | None = None,
    drop: Collection[str] = (),
    keep: Collection[str] = (),
    task: Task | None = "classification",
) -> LabelledTable:
    """Read a table and its target, which is a column name or an array of values.

    With `task` None, a target of too many distinct numbers for classification is numeric.
    """
    schema, target_name = schema or {}, get_target_name(target)
    source = open_source(data, read_options, [] if target_name is None else [target_name])
    target_series = get_target_series(source, target)
    source.check_names([name for name in drop if name not in source.index_by_name])
    source.check_names(schema)
    if not source.n_rows:
        raise MDLCodeError("The table has no rows.")

    is_annotation = _find_annotation_rows(source, read_options)
    labels = None
    if task != "regression":
        try:
            labels = read_labels(
                target_series,
                target_name or _UNNAMED_TARGET,
                source.from_text and target_name is not None,
                schema.get(target_name or ""),
                read_options.reader_version,
                is_annotation,
            )
        except ContinuousTargetError:
            if task is not None:
                raise
    names = _list_feature_names(source, {target_name, *drop}, {*keep, *schema})
    targets: Labels | NumericTargets
    if labels is None:
        table, column = _make_regression_table(source, names, target, read_options, schema)
        targets = _get_numeric_targets(column, target_name, is_annotation)
        has_label = ~np.isnan(targets.values)
    else:
        table = _make_feature_table(source, names, read_options, schema)
        targets, has_label = labels, labels.codes >= 0
    if not has_label.all():
        if not has_label.any():
            raise MDLCodeError(f"No row has a label in {target_name or _UNNAMED_TARGET!r}.")
        row_indices = np.flatnonzero(has_label)
        table, targets = table.take_rows(row_indices), targets.take_rows(row_indices)
    return LabelledTable(table, targets, target_name, has_label, source.from_text)


def read_numeric_targets(
    source: Source,
    target: Any,
    read_options: ReadOptions = DEFAULT_READ_OPTIONS,
    training_formats: Mapping[str, ColumnFormat] | None = None,
) -> NumericTargets:
    """Read a regression target in its training format, with NaN in unlabelled rows."""
    column = _convert_target(source, target, read_options, training_formats)
    return _get_numeric_targets(column, get_target_name(target), source.find_annotation_rows())


def get_target_name(target: Any) -> str | None:
    """Return the column that `target` names, or None if it is an array of values."""
    return normalise_text(target) if isinstance(target, str | int | np.integer) else None


def get_target_series(source: Source, target: Any) -> Any:
    """Return the target's values, one per row of `source`."""
    if (name := get_target_name(target)) is not None:
        source.check_names([name])
        return source.get_series(name)
    series: Any = target if is_pandas(target) or is_polars(target) else as_array(target)
    if is_pandas(series) and is_pandas(source.frame):
        _check_index_order(series.index, source.frame.index)
    if len(series.shape) == 2 and series.shape[1] == 1:
        series = as_array(series)[:, 0]
    if series.shape != (source.n_rows,):
        raise MDLCodeError(
            f"target must be a column's name or {source.n_rows:,} labels, one for each row, "
            f"not a {type(target).__name__} of shape {series.shape}."
        )
    return series


def _check_index_order(target_index: Any, data_index: Any) -> None:
    """Refuse a pandas target whose index is a permutation of the data's: either may be meant."""
    if len(target_index) != len(data_index) or target_index.equals(data_index):
        return
    if target_index.isin(data_index).all() and data_index.isin(target_index).all():
        raise MDLCodeError(
            "target has the index of data in another order. Pass target.loc[data.index] to align "
            "by index, or target.to_numpy() to align by position."
        )


def _find_annotation_rows(source: Source, read_options: ReadOptions) -> Mask | None:
    if read_options.reader_version == 1:
        return None
    mask = source.find_annotation_rows()
    if mask.any():
        _log.warning(
            f"Skipped the rows at positions {np.flatnonzero(mask).tolist()}, as units, totals or "
            "a footnote."
        )
    return mask


def _list_feature_names(
    source: Source, excluded_names: Collection[str | None], kept_names: Collection[str]
) -> list[str]:
    """Leave out `excluded_names`, nested columns, and unnamed columns such as row numbers."""
    left_out = set(excluded_names)
    for name in source.list_nested_columns():
        if name not in left_out:
            _log.warning(f"Column {name!r} holds lists or records, and was left out.")
            left_out.add(name)
    for name in source.unnamed_columns:
        if name in left_out or name in kept_names:
            continue
        left_out.add(name)
        if as_text(source.get_series(name)).str.strip_chars().str.len_bytes().sum():
            _log.warning(
                f"Column {source.index_by_name[name] + 1} has no name and was left out. "
                f"Restore it with --keep {name!r}."
            )
    return [name for name in source.index_by_name if name not in left_out]


def _make_feature_table(
    source: Source, names: Sequence[str], read_options: ReadOptions, schema: Schema
) -> Table:
    text_columns = list_text_columns(schema)
    if not text_columns and (binary_table := make_binary_table(source, names)) is not None:
        return binary_table
    table = make_table(source, names, read_options, text_columns, schema=schema)
    check_columns(table, schema, read_options)
    return table


def _make_regression_table(
    source: Source, names: Sequence[str], target: Any, read_options: ReadOptions, schema: Schema
) -> tuple[Table, Column]:
    """Return the features and the target. A target of text is parsed together with them."""
    target_name = get_target_name(target)
    if target_name is None or isinstance(convert_series(source.get_series(target_name)), Column):
        table = _make_feature_table(source, names, read_options, schema)
        return table, _convert_target(source, target, read_options, {})
    table = _make_feature_table(source, [*names, target_name], read_options, schema)
    features = {name: table[name] for name in names}
    feature_table = Table(features, table.n_rows, table.column_formats, table.format_resolver)
    return feature_table, table[target_name]


def _convert_target(
    source: Source,
    target: Any,
    read_options: ReadOptions,
    training_formats: Mapping[str, ColumnFormat] | None,
) -> Column:
    name = get_target_name(target)
    if name is None:
        series, name = get_target_series(source, target), _UNNAMED_TARGET
        frame = series[:, None] if isinstance(series, np.ndarray) else series.to_frame()
        source = Source([name], frame)
    return make_table(source, [name], read_options, (), training_formats)[name]


def _get_numeric_targets(
    column: Column, target_name: str | None, is_annotation: Mask | None
) -> NumericTargets:
    values = column.get_ordered_values().real
    is_invalid = ~np.isfinite(values) & ~column.is_missing()
    if is_annotation is not None:
        values, is_invalid = np.where(is_annotation, np.nan, values), is_invalid & ~is_annotation
    if is_invalid.any():
        row_index = int(is_invalid.argmax())
        raise MDLCodeError(
            f"The target {target_name or _UNNAMED_TARGET!r} must hold finite numbers for "
            f"regression, but row {row_index + 1:,} holds {column.describe_value(row_index)}."
        )
    return NumericTargets(np.ascontiguousarray(values, np.float64))
