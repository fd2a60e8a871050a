"""Copied rows: exact duplicates that independent draws would hardly produce."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from mdlcode.dataset.rows import LabelledRows, number_by_first_row
from mdlcode.tables import BinaryTable, Column
from mdlcode.utils.arrays import Array, Float64Array, Int64Array, Mask, UInt64Array

# Most real tables have a few duplicates. Below this fraction they barely move an error rate.
_MIN_COPIED_FRACTION = 0.01
# A column with fewer values is a category, whose values coincide naturally.
_MIN_DISTINCT_VALUES = 20
# A duplicate is implausible if chance would give its row fewer copies than this.
_MAX_EXPECTED_COPIES = 0.02
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True, eq=False)
class CopiedRows:
    """What the bound over distinct rows needs.

    `is_unseen` marks, among the certified rows, one copy of each row that has none in the pilot.
    `distinct` holds one copy of every row of the table.
    """

    is_unseen: Mask
    distinct: LabelledRows
    n_copies: int


def find_original_ids(
    rows: LabelledRows, feature_names: Iterable[str], n_table_rows: int | None = None
) -> Int64Array | None:
    """Number the distinct rows, or return None if their duplicates are few or natural.

    `rows` may be a sample of `n_table_rows` rows that has all copies of each of its rows.
    """
    if isinstance(rows.table, BinaryTable) or rows.unit_ids is not None:
        return None
    columns = [rows.table[name] for name in feature_names]
    min_copies = max(_MIN_COPIED_FRACTION * rows.n_rows, 2)
    hashes = hash_values(rows.target_keys)
    for n_hashed, column in enumerate(columns, 1):
        hashes = hash_values(hashes) ^ hash_column(column)
        # Checking at each power of two ends the scan early on a table of distinct rows.
        if n_hashed.bit_count() == 1 and _count_duplicates(hashes) < min_copies:
            return None
    if _count_duplicates(hashes) < min_copies:
        return None
    original_ids = number_by_first_row(hashes.view(np.int64))
    _, first_rows, multiplicities = np.unique(original_ids, return_index=True, return_counts=True)
    expected_copies = np.full(len(first_rows), float(n_table_rows or rows.n_rows))
    for column in columns:
        expected_copies *= _estimate_value_probabilities(column.take_rows(first_rows))
    n_implausible = (multiplicities - 1)[expected_copies < _MAX_EXPECTED_COPIES].sum()
    return original_ids if n_implausible >= min_copies else None


def describe_copies(
    rows: LabelledRows, original_ids: Int64Array, certified_indices: Int64Array
) -> CopiedRows:
    _, first_rows, multiplicities = np.unique(original_ids, return_index=True, return_counts=True)
    certified_ids = original_ids[certified_indices]
    is_all_certified = np.bincount(certified_ids, minlength=len(first_rows)) == multiplicities
    is_unseen = is_all_certified[certified_ids] & (first_rows[certified_ids] == certified_indices)
    return CopiedRows(is_unseen, rows.take_rows(first_rows), rows.n_rows - len(first_rows))


def hash_values(values: Array) -> UInt64Array:
    """Mix the bits of each number. Equal numbers, and all NaNs, get equal hashes."""
    if values.dtype.kind == "c":
        return hash_values(hash_values(values.real)) ^ hash_values(values.imag)
    if values.dtype.kind == "f":
        values = np.where(np.isnan(values), np.nan, values + 0.0).view(np.uint64)
    bits = values.astype(np.uint64)
    mixed: UInt64Array = (bits ^ (bits >> np.uint64(32))) * _HASH_MULTIPLIER + np.uint64(1)
    return mixed ^ (mixed >> np.uint64(29))


def hash_column(column: Column) -> UInt64Array:
    hashes = np.zeros(column.n_rows, np.uint64)
    for values in (column.numbers, column.times, column.codes):
        if values is not None:
            hashes = hash_values(hashes) ^ hash_values(values)
    return hashes


def _count_duplicates(hashes: UInt64Array) -> int:
    ordered = np.sort(hashes)
    return int(np.count_nonzero(ordered[1:] == ordered[:-1]))


def _estimate_value_probabilities(column: Column) -> Float64Array | float:
    """Estimate, for each distinct row, the probability that a new row has the same value."""
    _, inverse, counts = np.unique(hash_column(column), return_inverse=True, return_counts=True)
    if len(counts) < _MIN_DISTINCT_VALUES:
        return 1.0
    values = column.get_ordered_values(column.numbers is None).real
    gaps = np.diff(np.unique(values[np.isfinite(values)]))
    # Where the values fill little of their grid, one that occurs once is rarer than 1/n.
    occupancy = gaps.min() / np.median(gaps) if len(gaps) >= _MIN_DISTINCT_VALUES else 1
    probabilities: Float64Array = np.where(counts == 1, occupancy, counts)[inverse] / column.n_rows
    return probabilities
