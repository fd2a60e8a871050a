"""The thresholds that get short codewords, chosen from the pilot or from a declared range.

Each threshold has a level: its depth in the recursive partition of the column, from 0.
"""

import numpy as np

from mdlcode.tables import Range
from mdlcode.tables.column import decode_sort_key, encode_sort_key
from mdlcode.utils.arrays import Array, Int64Array
from mdlcode.vocabulary.scales import NUMBERS, Scale

LevelByPosition = dict[float, int]

# Stored codewords depend on every constant here: changing one requires a new RECIPE.
MAX_LEVELS = 6  # more levels give finer thresholds, and lengthen the codewords of all of them
_MIN_LEVELS = 3
_MAX_THRESHOLDS_PER_TABLE = 8_000  # limits the time to build the code of a wide table
_N_SUPERVISED_LEVELS = 3  # deeper partitions have too few pilot rows for a reliable Gini split
_MAX_CLASSES = 8  # rarer classes are merged, which limits the size of the count matrix
_MIN_CHI_SQUARE = 11  # about p = 0.001; lower values accept more splits that are noise
_MEDIAN_BAND = (0.4, 0.6)  # a wider band gives rounder thresholds and less even partitions


def choose_level_count(n_columns: int) -> int:
    """Return the depth of the partition, which is lower for a wide table."""
    thresholds_per_column = _MAX_THRESHOLDS_PER_TABLE // max(n_columns, 1)
    return min(max(thresholds_per_column.bit_length() - 1, _MIN_LEVELS), MAX_LEVELS)


def choose_pilot_thresholds(
    scale: Scale, values: Array, class_ranks: Int64Array, n_levels: int
) -> LevelByPosition:
    """Split at a significant change of label, or else at a round value near the median.

    `class_ranks` gives each row's class, where 0 is the most frequent.
    """
    is_finite = np.isfinite(values)
    keys, value_ranks = np.unique(values[is_finite], return_inverse=True)
    if len(keys) <= 1:
        return {scale.to_position(decode_sort_key(key)): 0 for key in keys.tolist()}
    cumulative_counts = _count_classes_below(value_ranks, class_ranks[is_finite], len(keys))
    cumulative_rows = cumulative_counts.sum(axis=1)

    def get_position(rank: int) -> float:
        return scale.to_position(decode_sort_key(keys.item(rank)))

    levels: LevelByPosition = {}
    queue = [(0, len(keys), 0)]
    for start, stop, level in queue:
        if stop - start < 2 or level == n_levels:
            continue
        offset = None
        if level < _N_SUPERVISED_LEVELS:
            offset = _find_significant_split(cumulative_counts[start : stop + 1])
        if offset is None:
            low, high = _find_median_ranks(cumulative_rows, start, stop)
        else:
            low, high = start + offset - 1, start + offset
        position = scale.in_gap(get_position(low), get_position(high))
        levels[position] = level
        if high > low + 1:
            high = int(keys.searchsorted(encode_sort_key(position), side="right"))
        queue += [(start, high, level + 1), (high, stop, level + 1)]
    return levels


def choose_range_thresholds(declared: Range) -> LevelByPosition:
    """Bisect a declared range recursively at round values."""
    levels = {}
    queue = [(NUMBERS.to_position(declared.min), NUMBERS.to_position(declared.max), 0)]
    for low, high, level in queue:
        if level < MAX_LEVELS and (middle := NUMBERS.find_roundest_value(low, high)) is not None:
            levels[middle] = level
            queue += [(low, middle, level + 1), (middle, high, level + 1)]
    return levels


def _count_classes_below(value_ranks: Array, class_ranks: Int64Array, n_values: int) -> Int64Array:
    """Return a matrix whose entry [r, c] counts the rows of class c with a value rank below r."""
    class_ranks = np.minimum(class_ranks, _MAX_CLASSES - 1)
    n_classes = int(class_ranks.max()) + 1
    flat_indices = (value_ranks + 1) * n_classes + class_ranks
    counts = np.bincount(flat_indices, minlength=(n_values + 1) * n_classes)
    return counts.reshape(-1, n_classes).cumsum(axis=0)


def _find_median_ranks(cumulative_rows: Int64Array, start: int, stop: int) -> tuple[int, int]:
    """Return two distinct value ranks in [start, stop) that enclose the median."""
    n_before = int(cumulative_rows[start])
    n_rows = int(cumulative_rows[stop]) - n_before
    band = [n_before + fraction * n_rows for fraction in _MEDIAN_BAND]
    low, high = (int(rank) - 1 for rank in cumulative_rows.searchsorted(band, side="right"))
    if low != high:
        return low, high
    # One value spans the band, so split on the side of it that has more rows.
    n_above = cumulative_rows[stop] - cumulative_rows[low + 1]
    return (low, low + 1) if n_above > cumulative_rows[low] - n_before else (low - 1, low)


def _find_significant_split(cumulative_counts: Int64Array) -> int | None:
    """Return the offset of the split of minimum Gini impurity, or None if it is insignificant."""
    left = cumulative_counts[1:-1] - cumulative_counts[0]
    total = cumulative_counts[-1] - cumulative_counts[0]
    right, n_rows = total - left, int(total.sum())
    n_left = left.sum(axis=1)
    purity = (left * left).sum(axis=1) / n_left + (right * right).sum(axis=1) / (n_rows - n_left)
    best_index, parent_purity = int(purity.argmax()), int(total @ total) / n_rows
    gain = purity[best_index] - parent_purity
    is_significant = n_rows * gain > _MIN_CHI_SQUARE * (n_rows - parent_purity)
    return best_index + 1 if is_significant and parent_purity < n_rows else None
