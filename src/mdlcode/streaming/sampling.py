"""The first pass: a uniform sample of rows or of whole units, and a census of the target."""

from dataclasses import dataclass, field
from functools import partial
from hashlib import blake2b, sha256
from typing import NamedTuple

import numpy as np
import polars as pl

from mdlcode.dataset.groups import check_no_missing_units
from mdlcode.errors import MDLCodeError
from mdlcode.streaming.executors import PartExecutor
from mdlcode.streaming.reservoir import MAX_PRIORITY, Reservoir
from mdlcode.streaming.scan import Batch, TableScan
from mdlcode.tables import Column, Source, make_table
from mdlcode.tables.io.opening import concatenate_frames
from mdlcode.tables.series import as_text
from mdlcode.utils.arrays import Int64Array, UInt64Array

PROBE_ROWS = 20_000  # of a sample that only looks for repeated values or a row counter

_MAX_TARGET_VALUES = 10_000  # a target with more is numeric, or has too many classes
_PART_CAPACITY_FACTOR, _PART_CAPACITY_MARGIN = 2, 100  # above a part's expected share of the sample
# The units that fill this fraction of the sample fix the number of units to draw, a multiple of
# theirs. A higher multiple uses more of the memory, and overflows more often.
_CALIBRATION_FRACTION, _CALIBRATION_MULTIPLE = 0.2, 2
_COUNT = "count"


class SampleRequest(NamedTuple):
    """With `group_column`, whole units are drawn. `identifier_names` are probed for repeats."""

    n_rows: int
    seed: int
    target: str
    group_column: str | None = None
    identifier_names: tuple[str, ...] = ()


@dataclass
class TableSample:
    """`target_counts` has each raw target value and its rows, or is None if they are too many."""

    rows: Reservoir
    identifiers: dict[str, Reservoir]
    n_table_rows: int = 0
    target_counts: pl.DataFrame | None = field(default_factory=pl.DataFrame)

    def add_target_counts(self, counts: pl.DataFrame | None) -> None:
        if self.target_counts is not None and counts is not None and counts.height:
            if self.target_counts.height:
                joined = concatenate_frames([self.target_counts, counts], "the table")
                counts = joined.group_by("value", maintain_order=True).agg(pl.sum(_COUNT))
            self.target_counts = counts
        if counts is None or counts.height > _MAX_TARGET_VALUES:
            self.target_counts = None


def draw_sample(scan: TableScan, request: SampleRequest, executor: PartExecutor) -> TableSample:
    sample = _run_pass(scan, request, executor, limits_parts=True)
    if not sample.n_table_rows:
        raise MDLCodeError("The table has no rows.")
    if request.group_column is not None and sample.rows.cutoff < MAX_PRIORITY:
        sample.rows = _take_fixed_unit_count(sample.rows, request)
    return sample


def hash_positions(positions: Int64Array, key: bytes) -> UInt64Array:
    """Return the outputs of SplitMix64 at `positions`. Distinct positions get distinct values."""
    state: UInt64Array = positions.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    state += np.uint64(int.from_bytes(key[:8]))
    for shift, multiplier in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        state = (state ^ (state >> np.uint64(shift))) * np.uint64(multiplier)
    state ^= state >> np.uint64(31)
    return state


def make_key(scan: TableScan, seed: int) -> bytes:
    """A fixed key would always sample the same ranks of a sorted file."""
    return sha256(f"{seed}:{scan.digest}".encode()).digest()


def read_text_column(source: Source, name: str, scan: TableScan) -> Column:
    return make_table(source, [name], scan.read_options, [name])[name]


def _run_pass(
    scan: TableScan, request: SampleRequest, executor: PartExecutor, limits_parts: bool
) -> TableSample:
    merged, part_cutoff = _create_sample(request, request.n_rows), MAX_PRIORITY
    for part in executor.map_parts(
        partial(_sample_part, scan, request, limits_parts), scan.n_parts
    ):
        merged.rows.merge(part.rows)
        if part.rows.capacity < request.n_rows:
            part_cutoff = min(part_cutoff, part.rows.cutoff)
        for name, reservoir in part.identifiers.items():
            merged.identifiers[name].merge(reservoir)
        merged.n_table_rows += part.n_table_rows
        merged.add_target_counts(part.target_counts)
    if merged.rows.compact().cutoff == part_cutoff < MAX_PRIORITY:
        # A part has far more than its share of the rows, so its capacity truncated the sample.
        del merged
        return _run_pass(scan, request, executor, limits_parts=False)
    return merged


def _create_sample(request: SampleRequest, capacity: int) -> TableSample:
    probes = {name: Reservoir(PROBE_ROWS) for name in request.identifier_names}
    return TableSample(Reservoir(capacity), probes)


def _sample_part(
    scan: TableScan, request: SampleRequest, limits_parts: bool, part_index: int
) -> TableSample:
    share = _PART_CAPACITY_FACTOR * scan.get_byte_fraction(part_index) if limits_parts else 1
    capacity = min(int(share * request.n_rows) + _PART_CAPACITY_MARGIN, request.n_rows)
    sample, key = _create_sample(request, capacity), make_key(scan, request.seed)
    for batch in scan.read_batches(part_index):
        source, positions = batch
        sample.rows.add_rows(source.frame, _draw_priorities(batch, scan, request, key), positions)
        sample.n_table_rows += source.n_rows
        if sample.target_counts is not None:
            targets = source.get_series(request.target).to_frame("value")
            counts = targets.group_by("value", maintain_order=True).agg(pl.len().alias(_COUNT))
            sample.add_target_counts(counts.cast({_COUNT: pl.Int64}))
        # All rows with one value have one priority, so a repeat is seen however rare its value.
        for name, reservoir in sample.identifiers.items():
            texts = as_text(source.get_series(name)).str.strip_chars().alias("value")
            reservoir.add_rows(texts.to_frame(), texts.hash().to_numpy(), positions)
    sample.rows.compact()
    return sample


def _draw_priorities(
    batch: Batch, scan: TableScan, request: SampleRequest, key: bytes
) -> UInt64Array:
    if request.group_column is None:
        return hash_positions(batch.positions, key)
    column = read_text_column(batch.source, request.group_column, scan)
    check_no_missing_units(column, f"Column {request.group_column!r}")
    digests = (blake2b(text.encode(), digest_size=8, key=key).digest() for text in column.texts)
    return np.frombuffer(b"".join(digests), "<u8")[column.codes]


def _take_fixed_unit_count(reservoir: Reservoir, request: SampleRequest) -> Reservoir:
    """Return units whose number does not depend on them, as the bounds require.

    The units that fit in a number of rows would not do: their number depends on their sizes.
    """
    priorities = reservoir.priorities
    unit_priorities, row_counts = np.unique(priorities, return_counts=True)
    start = int(row_counts.cumsum().searchsorted(_CALIBRATION_FRACTION * request.n_rows)) + 1
    stop = start + _CALIBRATION_MULTIPLE * start
    if stop > len(unit_priorities):
        raise MDLCodeError(
            f"The units in {request.group_column!r} are too large for a sample of "
            f"{request.n_rows:,} rows. Raise memory_limit (--memory-limit)."
        )
    is_kept = (priorities >= unit_priorities[start]) & (priorities <= unit_priorities[stop - 1])
    units = Reservoir(request.n_rows)
    units.add_rows(
        reservoir.frame.filter(is_kept), priorities[is_kept], reservoir.positions[is_kept]
    )
    return units
