"""An extra pass that gives the search enough rows of each rare class."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from mdlcode.dataset import LabelledRows, Sample
from mdlcode.losses.balanced import BalancedLoss
from mdlcode.losses.cost_matrix import CostMatrixLoss
from mdlcode.model.settings import Settings
from mdlcode.streaming.certification import create_row_reader
from mdlcode.streaming.executors import PartExecutor
from mdlcode.streaming.sampling import hash_positions, make_key
from mdlcode.streaming.scan import TableScan, suppress_repeated_warnings
from mdlcode.streaming.table import StreamedTable
from mdlcode.tables.io.opening import concatenate_frames
from mdlcode.utils.arrays import Float64Array

_MIN_CLASS_ROWS = 2_000  # more resolve a class better, and slow the search
_MAX_ADDED_FRACTION = 0.25  # of the sample, over all classes


@dataclass(frozen=True)
class _ClassFilter:
    """Keeps a row whose raw target is ``values[i]`` with the probability ``fractions[i]``."""

    scan: TableScan
    target: str
    values: pl.Series
    fractions: Float64Array
    key: bytes

    def filter_part(self, part_index: int) -> list[pl.DataFrame]:
        frames = []
        with suppress_repeated_warnings():
            for source, positions in self.scan.read_batches(part_index):
                targets = source.get_series(self.target).cast(self.values.dtype)
                fractions = targets.replace_strict(
                    self.values, self.fractions, default=0, return_dtype=pl.Float64
                )
                is_kept = hash_positions(positions, self.key) / 2**64 < fractions.to_numpy()
                frames.append(source.frame.filter(is_kept))
        return frames


def find_sampling_fractions(table: StreamedTable, settings: Settings) -> Float64Array | None:
    """Return the fraction of each class to search, or None if the uniform sample suffices.

    Under other losses, a rare class contributes as little to the loss as it does to the sample.
    """
    if not isinstance(settings.loss, BalancedLoss | CostMatrixLoss):
        return None
    class_counts, n_rows = table.count_classes(), table.source.n_rows
    min_rows = min(_MIN_CLASS_ROWS, _MAX_ADDED_FRACTION * n_rows / len(class_counts))
    uniform = n_rows / table.sample.n_table_rows
    fractions: Float64Array = np.clip(min_rows / np.maximum(class_counts, 1), uniform, 1)
    return fractions if (fractions[class_counts > 0] > 2 * uniform).any() else None


def draw_stratified_rows(
    table: StreamedTable,
    settings: Settings,
    sample: Sample,
    fractions: Float64Array,
    executor: PartExecutor,
) -> LabelledRows:
    """Return rows to search, with weights that restore the table's class proportions."""
    assert table.sample.target_counts is not None
    class_filter = _ClassFilter(
        table.scan,
        table.request.target,
        table.sample.target_counts["value"],
        np.append(fractions, 0)[table.target_classes],
        make_key(table.scan, settings.seed),
    )
    parts = executor.map_parts(class_filter.filter_part, table.scan.n_parts)
    frame = concatenate_frames([frame for frames in parts for frame in frames], "the table")
    reader = create_row_reader(table, settings, sample)
    rows, _ = reader.read_rows(table.scan.wrap_frame(frame), list(sample.certified.table))
    if isinstance(settings.loss, BalancedLoss):  # which ignores the class proportions
        return rows
    return replace(
        rows, weights=rows.row_weights * (fractions.min() / fractions)[rows.labels.codes]
    )
