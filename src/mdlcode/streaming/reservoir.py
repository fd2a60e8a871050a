"""A mergeable sample: the rows of lowest priority."""

import numpy as np
import polars as pl

from mdlcode.tables.io.opening import concatenate_frames
from mdlcode.utils.arrays import Int64Array, UInt64Array

MAX_PRIORITY = np.uint64(2**64 - 1)

_SLACK = 1.25  # a larger buffer is compacted less often, and takes more memory


class Reservoir:
    """Holds every row seen whose priority is below `cutoff`, in the order of arrival.

    Rows of equal priority are kept or dropped together. The content after `compact` does not depend
    on how the rows were divided into batches.
    """

    def __init__(self, capacity: int) -> None:
        self.capacity, self.cutoff = capacity, MAX_PRIORITY
        self._chunks: list[tuple[pl.DataFrame, UInt64Array, Int64Array]] = []

    @property
    def n_rows(self) -> int:
        return sum(frame.height for frame, _, _ in self._chunks)

    @property
    def frame(self) -> pl.DataFrame:
        joined: pl.DataFrame = concatenate_frames([chunk[0] for chunk in self._chunks], "the table")
        return joined

    @property
    def priorities(self) -> UInt64Array:
        return np.concatenate([priorities for _, priorities, _ in self._chunks])

    @property
    def positions(self) -> Int64Array:
        return np.concatenate([positions for _, _, positions in self._chunks])

    def add_rows(self, frame: pl.DataFrame, priorities: UInt64Array, positions: Int64Array) -> None:
        is_kept = priorities < self.cutoff
        if is_kept.any() or not self._chunks:
            self._chunks.append((frame.filter(is_kept), priorities[is_kept], positions[is_kept]))
        if self.n_rows > _SLACK * self.capacity:
            self.compact()

    def merge(self, other: "Reservoir") -> None:
        if other.cutoff < self.cutoff:
            self.lower_cutoff(other.cutoff)
        for chunk in other._chunks:
            self.add_rows(*chunk)

    def compact(self) -> "Reservoir":
        """Keep at most `capacity` rows."""
        if self.n_rows > self.capacity:
            self.lower_cutoff(np.partition(self.priorities, self.capacity)[self.capacity])
        return self

    def lower_cutoff(self, cutoff: np.uint64) -> None:
        self.cutoff = cutoff
        for index, (frame, priorities, positions) in enumerate(self._chunks):
            is_kept = priorities < cutoff
            self._chunks[index] = frame.filter(is_kept), priorities[is_kept], positions[is_kept]
