"""Ranges of adjacent cuts, which the search bounds and divides as units."""

from typing import Protocol

import numpy as np

from mdlcode.kernels.arena import allocate_array
from mdlcode.kernels.jit import inline_kernel, kernel
from mdlcode.kernels.simd import LANES
from mdlcode.search.engines.tree.sorted.rows import SortedContext, get_cut_cost
from mdlcode.utils.arrays import Array, Int64Array


class CutRange(Protocol):
    """A NumPy record. The cuts of `feature` strictly between `low` and `high` are open."""

    feature: int
    low: int
    high: int
    best_gini_index: int  # the cut to try first, or 0
    below_low: float  # lower bounds on the subtrees below and above both endpoints
    above_low: float
    below_high: float
    above_high: float


RANGE_DTYPE = np.dtype(list(CutRange.__annotations__.items()))
CUT_DTYPE = np.dtype([("feature", np.int64), ("n_below", np.int64), ("range_index", np.int64)])

_WORDS_PER_RANGE = RANGE_DTYPE.itemsize // 8


def count_range_bytes(n_features: int, n_rows: int) -> int:
    """Return the size of `allocate_ranges`. Its pages are touched only as ranges arise."""
    return 2 * RANGE_DTYPE.itemsize * (n_features * (n_rows // 2 + 1) + LANES)


@kernel
def allocate_ranges(rows: Int64Array, arena: Int64Array) -> tuple[Array, Array]:
    """Return two range buffers: for the current pass and for the next."""
    # Open ranges are disjoint, and an evaluated cut separates any two of one feature.
    capacity = len(rows) * (rows.shape[1] // 2 + 1) + LANES
    words: Array = allocate_array(arena, (2 * capacity * _WORDS_PER_RANGE,), np.int64)
    ranges = words.view(RANGE_DTYPE)
    return ranges[:capacity], ranges[capacity:]


@kernel
def set_full_range(
    cut_range: CutRange, feature: int, n_rows: int, best_gini_index: int, lower_bound: float
) -> None:
    cut_range.feature, cut_range.low, cut_range.high = feature, 0, n_rows
    cut_range.best_gini_index = best_gini_index
    cut_range.below_low = cut_range.above_low = lower_bound
    cut_range.below_high = cut_range.above_high = lower_bound


@kernel
def bound_sides(cut_range: CutRange, index: int, max_weight: float) -> tuple[float, float]:
    """Return lower bounds on the subtrees below and above the cut at `index`.

    Adding rows never lowers the optimal cost, and removing rows lowers it by at most their weight.
    """
    below = max(cut_range.below_low, cut_range.below_high - max_weight * (cut_range.high - index))
    above = max(cut_range.above_high, cut_range.above_low - max_weight * (index - cut_range.low))
    return below, above


@inline_kernel
def _find_open_cut(
    context: SortedContext,
    rows: Int64Array,
    cut_range: CutRange,
    start: int,
    stop: int,
    upper_bound: float,
) -> int:
    """Return the first index from `start` toward `stop` that is not pruned, or else `stop`."""
    feature, index, step = cut_range.feature, start, 1 if start < stop else -1
    order = rows[feature]
    while index != stop:
        below, above = bound_sides(cut_range, index, context.costs.max_weight)
        if get_cut_cost(context.cut_costs, order, feature, index) + below + above < upper_bound:
            break
        index += step
    context.work_counter.used += 10 + 2 * abs(index - start)
    return index


@inline_kernel
def _is_open(
    context: SortedContext, rows: Int64Array, cut_range: CutRange, upper_bound: float
) -> bool:
    if context.cut_costs.min_cost + cut_range.below_low + cut_range.above_high >= upper_bound:
        return False
    start, stop = cut_range.low + 1, cut_range.high
    return _find_open_cut(context, rows, cut_range, start, stop, upper_bound) != stop


@kernel
def keep_open_ranges(
    context: SortedContext, rows: Int64Array, ranges: Array, upper_bound: float
) -> int:
    """Move the ranges with a cut that may beat `upper_bound` to the front. Return their count."""
    n_open = 0
    for index in range(len(ranges)):
        if _is_open(context, rows, ranges[index], upper_bound):
            ranges[n_open] = ranges[index]
            n_open += 1
    return n_open


@kernel
def choose_cuts(
    context: SortedContext,
    rows: Int64Array,
    ranges: Array,
    n_visited: int,
    upper_bound: float,
    cuts: Array,
) -> tuple[int, int]:
    """Fill `cuts` from ``ranges[n_visited:]``, evenly spaced in each range.

    Return the number of cuts, and the new number of visited ranges.
    """
    n_cuts = 0
    while n_visited < len(ranges) and n_cuts < len(cuts):
        cut_range = ranges[n_visited]
        quota = max((len(cuts) - n_cuts) // (len(ranges) - n_visited), 1)
        n_visited += 1
        if not _is_open(context, rows, cut_range, upper_bound):
            continue
        index, high = cut_range.low, cut_range.high
        first = _find_open_cut(context, rows, cut_range, index + 1, high, upper_bound)
        last = _find_open_cut(context, rows, cut_range, high - 1, index, upper_bound)
        for step in range(1, quota + 1):
            target = cut_range.best_gini_index or first + (last - first) * step // (quota + 1)
            if index < last:
                start = min(max(target, index + 1), last)
                index = _find_open_cut(context, rows, cut_range, start, last, upper_bound)
                cut = cuts[n_cuts]
                cut.feature, cut.n_below, cut.range_index = cut_range.feature, index, n_visited - 1
                n_cuts += 1
    return n_cuts, n_visited


@kernel
def divide_ranges(ranges: Array, cuts: Array, side_costs: Array, subranges: Array) -> int:
    """Write the non-empty parts into which `cuts` divide their ranges. Return their count."""
    n_subranges = 0
    for position in range(len(cuts)):
        range_index, index = cuts[position].range_index, cuts[position].n_below
        below, above = side_costs[2 * position], side_costs[2 * position + 1]
        rest = ranges[range_index]
        rest.best_gini_index = 0
        if index - rest.low > 1:
            subranges[n_subranges] = rest
            part = subranges[n_subranges]
            part.high, part.below_high, part.above_high = index, below, above
            n_subranges += 1
        rest.low, rest.below_low, rest.above_low = index, below, above
        is_last = position == len(cuts) - 1 or cuts[position + 1].range_index != range_index
        if is_last and rest.high - index > 1:
            subranges[n_subranges] = rest
            n_subranges += 1
    return n_subranges
