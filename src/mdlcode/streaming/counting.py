"""The last pass: every candidate's statistics on all rows outside the pilot."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from mdlcode.dataset import LabelledRows, Sample
from mdlcode.streaming.executors import PartExecutor
from mdlcode.streaming.reservoir import Reservoir
from mdlcode.streaming.row_reader import RowReader
from mdlcode.streaming.sampling import PROBE_ROWS
from mdlcode.streaming.scan import Batch, TableScan, suppress_repeated_warnings
from mdlcode.streaming.tally import ProgramCounter, Tally
from mdlcode.tables import Source
from mdlcode.utils.arrays import Int64Array, UInt64Array
from mdlcode.vocabulary import Vocabulary

_PROBE_VALUES = 300_000  # more find rarer copies in a wide table, and take more memory


@dataclass
class TableCounts:
    """`copy_probe` is a sample by content, so it has all copies of each of its rows."""

    tallies: list[Tally]
    n_unlabelled: int
    copy_probe: Reservoir

    def add_tallies(self, tallies: list[Tally], n_unlabelled: int) -> None:
        if self.tallies and tallies:
            tallies = list(map(Tally.merge, self.tallies, tallies))
        self.tallies = tallies or self.tallies
        self.n_unlabelled += n_unlabelled


@dataclass(frozen=True)
class CountingPass:
    """`class_rows` has one row of each class in the table, so that all batches list the same."""

    scan: TableScan
    reader: RowReader
    counters: Sequence[ProgramCounter]
    vocabulary: Vocabulary
    class_rows: LabelledRows
    pilot_positions: Int64Array

    def count_table(self, executor: PartExecutor) -> TableCounts:
        counts = self._create_counts()
        for part in executor.map_parts(self.count_part, self.scan.n_parts):
            counts.add_tallies(part.tallies, part.n_unlabelled)
            counts.copy_probe.merge(part.copy_probe)
        counts.copy_probe.compact()
        return counts

    def count_part(self, part_index: int) -> TableCounts:
        counts = self._create_counts()
        with suppress_repeated_warnings():
            for batch in self.scan.read_batches(part_index):
                counts.add_tallies(*self._count_batch(batch))
                source, positions = batch
                counts.copy_probe.add_rows(source.frame, self._hash_contents(source), positions)
        counts.copy_probe.compact()
        return counts

    def _create_counts(self) -> TableCounts:
        capacity = min(PROBE_ROWS, _PROBE_VALUES // len(self.scan.names))
        return TableCounts([], 0, Reservoir(capacity))

    def _count_batch(self, batch: Batch) -> tuple[list[Tally], int]:
        start, stop = self.pilot_positions.searchsorted(batch.positions[[0, -1]] + [0, 1])
        is_certified = np.ones(len(batch.positions), np.bool_)
        is_certified[self.pilot_positions[start:stop] - batch.positions[0]] = False
        names = list(dict.fromkeys(name for counter in self.counters for name in counter.columns))
        rows, n_unlabelled = self.reader.read_rows(batch.source, names, is_certified)
        if not rows.n_rows:
            return [], n_unlabelled
        sample = Sample(self.vocabulary, self.class_rows, self.class_rows, rows)
        return [counter.count_batch(sample) for counter in self.counters], n_unlabelled

    def _hash_contents(self, source: Source) -> UInt64Array:
        names = dict.fromkeys([*self.vocabulary.columns, str(self.reader.settings.target)])
        frame = pl.DataFrame([source.get_series(name) for name in names])
        # The codes of a categorical column differ between processes.
        return frame.cast({pl.Categorical: pl.String}).hash_rows().to_numpy()
