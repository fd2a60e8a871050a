"""A streamed table: a uniform sample as a `Dataset`, with what only the whole table shows."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mdlcode.dataset import Dataset, load_dataset
from mdlcode.dataset.counters import find_row_counters
from mdlcode.dataset.groups import choose_group_column, has_repeated_values, is_unit_name
from mdlcode.errors import MDLCodeError
from mdlcode.model.labelled_reading import align_labels
from mdlcode.options import DatasetOptions
from mdlcode.streaming.executors import PartExecutor
from mdlcode.streaming.sampling import PROBE_ROWS, SampleRequest, TableSample, draw_sample
from mdlcode.streaming.scan import TableScan, suppress_repeated_warnings
from mdlcode.tables import Labels, Source, make_table
from mdlcode.tables.loader import get_target_name
from mdlcode.tables.names import normalise_text
from mdlcode.tables.parsing.text_column import build_category_column
from mdlcode.tables.targets import MAX_CLASSES, read_labels
from mdlcode.utils.arrays import Int64Array


@dataclass(frozen=True, eq=False)
class StreamedTable:
    """`positions` locate the dataset's rows in the table. `source` also has unlabelled rows.

    `target_classes` has the class of each row of ``sample.target_counts``, or -1.
    """

    scan: TableScan
    request: SampleRequest
    sample: TableSample
    source: Source
    dataset: Dataset
    positions: Int64Array
    target_classes: Int64Array

    def count_classes(self) -> Int64Array:
        """Return each class's rows in the whole table. Regression has one class."""
        if self.dataset.task == "regression":
            return np.array([self.sample.n_table_rows])
        assert self.sample.target_counts is not None
        counts, n_classes = self.sample.target_counts["count"], len(self.dataset.rows.labels.values)
        return np.bincount(self.target_classes + 1, counts, n_classes + 1)[1:].astype(np.int64)


def check_column_options(target: Any, groups: Any, sample_weight: Any) -> str:
    """Refuse arrays, which have a value for each row. Return the target's name."""
    for name, value in (("target", target), ("groups", groups), ("sample_weight", sample_weight)):
        is_absent = name != "target" and (value is None or value is False)
        if not is_absent and get_target_name(value) is None:
            raise MDLCodeError(
                f"The table is streamed, so {name} must be the name of a column, not an array."
            )
    return str(get_target_name(target))


def sample_table(
    scan: TableScan, target: str, options: DatasetOptions, n_rows: int, executor: PartExecutor
) -> StreamedTable:
    """Draw `n_rows` rows, or whole units of fewer rows in all if the table has a group column."""
    if isinstance(options.pilot, list):
        raise MDLCodeError("The table is streamed, so pilot must be a count or a fraction.")
    identifier_names = _list_identifier_names(scan, target, options)
    scan.check_names([target, *identifier_names])
    request = SampleRequest(n_rows, options.seed, target, None, identifier_names)
    table = _load_sample(scan, request, options, executor)
    if (group_column := table.dataset.group_column or _probe_group_column(table, options)) is None:
        return _exclude_row_counters(table)
    counters = _exclude_row_counters(table).dataset.excluded
    request = request._replace(group_column=group_column, identifier_names=())
    del table
    table = _load_sample(scan, request, replace(options, groups=group_column), executor)
    excluded = {name: counters[name] for name in counters if name in table.dataset.rows.table}
    dataset = replace(table.dataset, excluded={**excluded, **table.dataset.excluded})
    return replace(table, dataset=dataset)


def _list_identifier_names(
    scan: TableScan, target: str, options: DatasetOptions
) -> tuple[str, ...]:
    if options.groups is not None:
        return () if options.groups is False else (str(get_target_name(options.groups)),)
    kept = {target, *map(normalise_text, options.keep)}
    return tuple(name for name in scan.names if is_unit_name(name) and name not in kept)


def _load_sample(
    scan: TableScan, request: SampleRequest, options: DatasetOptions, executor: PartExecutor
) -> StreamedTable:
    sample = draw_sample(scan, request, executor)
    source = scan.wrap_frame(sample.rows.frame)
    dataset = load_dataset(source, request.target, options, scan.read_options)
    if dataset.seed != request.seed:  # the digest is predictable, so the key must be a fresh one
        request, options = request._replace(seed=dataset.seed), replace(options, seed=dataset.seed)
        table = _load_sample(scan, request, options, executor)
        return replace(table, dataset=replace(table.dataset, notes=dataset.notes))
    positions = sample.rows.positions[dataset.has_label]
    target_classes = np.empty(0, np.int64)
    if dataset.task == "classification":
        dataset, target_classes = _add_unsampled_classes(dataset, sample, source.from_text)
    return StreamedTable(scan, request, sample, source, dataset, positions, target_classes)


def _add_unsampled_classes(
    dataset: Dataset, sample: TableSample, from_text: bool
) -> tuple[Dataset, Int64Array]:
    name, labels = str(dataset.target), dataset.rows.labels
    if sample.target_counts is None:
        raise MDLCodeError(f"The target {name!r} has over {MAX_CLASSES:,} classes, the limit.")
    declaration = (dataset.schema or {}).get(name)
    table_labels = read_labels(sample.target_counts["value"], name, from_text, declaration)
    aligned = align_labels(table_labels, labels.values)
    if len(aligned.values) > len(labels.values) and isinstance(declaration, list):
        raise MDLCodeError(
            f"The schema does not list the label {aligned.values[-1]!r} of {name!r}."
        )
    rows = replace(dataset.rows, labels=Labels(labels.codes, aligned.values, labels.is_boolean))
    return replace(dataset, rows=rows), aligned.codes


def _probe_group_column(table: StreamedTable, options: DatasetOptions) -> str | None:
    """Find units so small that the uniform sample has no two rows of one."""
    columns = {
        name: build_category_column(reservoir.compact().frame["value"])
        for name, reservoir in table.sample.identifiers.items()
    }
    if options.groups is None:
        return choose_group_column(columns)
    return next((name for name, column in columns.items() if has_repeated_values(column)), None)


def _exclude_row_counters(table: StreamedTable) -> StreamedTable:
    """Look in the sample for a shuffled counter, and in the first rows for one in order."""
    dataset, features = table.dataset, table.dataset.rows.table
    declared = {*dataset.keep, *(dataset.schema or {}), *dataset.excluded}
    stride = table.sample.n_table_rows / table.source.n_rows
    names = [name for name in features if name not in declared]
    with suppress_repeated_warnings():
        batch = next(table.scan.read_batches(0), None)
    counters = set(find_row_counters(features, stride))
    if batch is not None:
        head = table.scan.wrap_frame(batch.source.frame.head(PROBE_ROWS))
        formats, read_options = features.column_formats, dataset.read_options
        numeric = [name for name in features if features[name].numbers is not None]
        # One more column, because a table's only column is never taken for a counter.
        numeric += [name for name in features if name not in numeric][:1]
        counters.update(find_row_counters(make_table(head, numeric, read_options, (), formats)))
    for name in find_row_counters(features, stride, min_collisions=0):
        if name in names and name not in counters:
            raise MDLCodeError(
                f"Column {name!r} may be a row counter, and a sample of {features.n_rows:,} rows "
                "is too small to tell. Pass drop (--drop) if it is one, or keep (--keep) if it is "
                "a feature, or raise memory_limit."
            )
    reasons = {name: "looks like a row counter" for name in names if name in counters}
    return replace(table, dataset=replace(dataset, excluded={**dataset.excluded, **reasons}))
