"""`evaluate` in one pass over a table that exceeds the memory limit."""

import logging
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from mdlcode.dataset import LabelledRows
from mdlcode.dataset.row_values import read_row_values
from mdlcode.dataset.weights import read_weight_values
from mdlcode.errors import MDLCodeError
from mdlcode.model import labelled_reading
from mdlcode.model.evaluation import Evaluation, build_evaluation, evaluate_rows
from mdlcode.model.evaluation_counts import EvaluationCounts, count_rows
from mdlcode.model.reading import get_read_options, read_with_training_formats
from mdlcode.model.record import ModelRecord
from mdlcode.streaming.executors import open_executor
from mdlcode.streaming.limits import choose_sample_size
from mdlcode.streaming.sampling import SampleRequest, draw_sample
from mdlcode.streaming.scan import TableScan
from mdlcode.streaming.table import check_column_options
from mdlcode.tables import ReadOptions
from mdlcode.tables.io.opening import SourceBatches
from mdlcode.tables.loader import get_target_name

_log = logging.getLogger("mdlcode")


class _Totals(NamedTuple):
    counts: EvaluationCounts | None = None
    n_unlabelled: int = 0

    def merge(self, other: "_Totals") -> "_Totals":
        counts = self.counts or other.counts
        if self.counts and other.counts:
            counts = self.counts.merge(other.counts)
        return _Totals(counts, self.n_unlabelled + other.n_unlabelled)


def evaluate_streamed(
    record: ModelRecord,
    data: Any,
    row_values: tuple[Any, Any, Any],
    read_options: ReadOptions,
    delta: float,
    max_values: int,
    scheduler: str | None,
) -> Evaluation:
    """Count all rows, or a sample if there are units, or weights without a cap from training."""
    target, groups, sample_weight = row_values
    target = labelled_reading.resolve_row_values(record, "target", target)
    sample_weight = labelled_reading.resolve_weights(record, sample_weight)
    read_options = get_read_options(record, read_options)
    target = check_column_options(target, groups, sample_weight)
    with open_executor(scheduler) as executor:
        scan = TableScan(data, read_options, [*record.program.columns, target], executor)
        groups = labelled_reading.resolve_groups(record, groups, scan.names)
        if groups is not None or (sample_weight is not None and record.weight_cap is None):
            n_rows, group_column = (
                choose_sample_size(max_values, len(scan.names)),
                get_target_name(groups),
            )
            scan.check_names([target, *filter(None, [group_column])])
            sample = draw_sample(scan, SampleRequest(n_rows, 0, target, group_column), executor)
            source = scan.wrap_frame(sample.rows.frame)
            _log.warning(
                f"Evaluated a random sample of {source.n_rows:,} of {sample.n_table_rows:,} rows, "
                "since units and new weights need their rows in memory together."
            )
            rows, n_unlabelled = labelled_reading.read_labelled_rows(
                record, source, target, group_column or False, sample_weight, read_options
            )
            return evaluate_rows(record, rows, n_unlabelled, delta)
        totals = _Totals()
        count_part = partial(_count_part, record, scan, target, sample_weight)
        for part in executor.map_parts(count_part, scan.n_parts):
            totals = totals.merge(part)
    if totals.counts is None or not any(item.weight for item in totals.counts.strata.values()):
        raise MDLCodeError(f"No row has a label in {target!r} and a positive weight.")
    return build_evaluation(record, totals.counts, totals.n_unlabelled, delta)


def _count_part(
    record: ModelRecord, scan: TableScan, target: str, sample_weight: Any, part_index: int
) -> _Totals:
    totals, read_options = _Totals(), scan.read_options
    batches = SourceBatches(batch.source for batch in scan.read_batches(part_index))
    for source, table in read_with_training_formats(record, batches, read_options):
        targets, has_label = labelled_reading.read_targets(record, source, target, read_options)
        indices, weights = np.flatnonzero(has_label), None
        if sample_weight is not None and record.weight_cap is not None:
            column = read_row_values(
                "sample_weight", sample_weight, source, read_options, has_label
            )
            weights = np.minimum(read_weight_values(column) / record.weight_cap, 1)
        rows = LabelledRows.from_targets(
            table.take_rows(indices), targets.take_rows(indices), None, weights
        )
        counts = count_rows(record, rows) if rows.n_rows else None
        totals = totals.merge(_Totals(counts, source.n_rows - rows.n_rows))
    return totals
