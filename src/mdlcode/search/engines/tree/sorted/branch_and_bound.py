"""Branch and bound over ranges of adjacent cuts. docs/search.md justifies each bound.

A tree is a record array in prefix order, with an element for every node of the full tree. A node
with NO_SPLIT is a leaf, or else the best stump, which is faster to find again than to store.
"""

from typing import NamedTuple

import numpy as np

from mdlcode.kernels.arena import allocate_array, get_arena_offset, int64, reset_arena, rewind_arena
from mdlcode.kernels.jit import entry_kernel, inline_kernel, kernel
from mdlcode.kernels.simd import LANES
from mdlcode.kernels.work_counter import WorkCounter, is_work_exhausted
from mdlcode.search.engines.tree.cost_model import (
    LeafInputs,
    build_cost_model,
    count_cost_model_bytes,
    find_best_leaf,
    to_boolean,
)
from mdlcode.search.engines.tree.sorted.ranges import (
    CUT_DTYPE,
    RANGE_DTYPE,
    allocate_ranges,
    bound_sides,
    choose_cuts,
    count_range_bytes,
    divide_ranges,
    keep_open_ranges,
    set_full_range,
)
from mdlcode.search.engines.tree.sorted.rows import (
    RANK_SHIFT,
    CutCosts,
    SortedContext,
    count_group_rows,
    get_cut_cost,
    select_side,
)
from mdlcode.search.engines.tree.sorted.stumps import (
    Runs,
    find_runs,
    mark_sides,
    scan_feature,
    solve_subsets,
)
from mdlcode.utils.arrays import Array, Int32Array, Int64Array, UInt32Array

NO_SPLIT = -1
TREE_NODE_DTYPE = np.dtype([("feature", np.int64), ("low_rank", np.int64), ("high_rank", np.int64)])

_CUT_BATCH_SIZE = LANES // 2  # root cuts per pass at depth two: one SIMD lane for each side
_WORDS_PER_CUT, _WORDS_PER_NODE = CUT_DTYPE.itemsize // 8, TREE_NODE_DTYPE.itemsize // 8


class SortedInputs(NamedTuple):
    leaves: LeafInputs
    bit_penalty: float
    cut_costs: CutCosts
    group_ids: Int32Array


class SearchMode(NamedTuple):
    is_greedy: bool  # above depth two, try only the best cut by Gini impurity
    is_single_pass: bool  # at the root, divide each range once and return those still open


def count_arena_bytes(leaves: LeafInputs, n_features: int, n_rows: int, depth: int) -> int:
    buffer_bytes = 24 * n_features * (n_rows + 1) + 600 * max(leaves.losses.shape) + (48 << depth)
    level_bytes = count_range_bytes(n_features, n_rows) + buffer_bytes + 4096
    return int(max(depth - 1, 1) * level_bytes + count_cost_model_bytes(leaves))


@entry_kernel
def search_ranges(
    inputs: SortedInputs,
    rows: Int64Array,
    depth: int,
    upper_bound: float,
    mode: SearchMode,
    ranges: Array,
    tree: Array,
    work_counter: WorkCounter,
    row_masks: UInt32Array,
    arena: Int64Array,
) -> tuple[float, Array]:
    """Search `ranges`, or all cuts if it is empty. Return a cost and the ranges still open.

    If the cost is below `upper_bound`, it is that of `tree`.
    """
    reset_arena(arena)
    costs = build_cost_model(inputs.leaves, inputs.bit_penalty, arena)
    classes, group_ids = inputs.leaves.gini_classes, inputs.group_ids
    context = SortedContext(costs, inputs.cut_costs, classes, group_ids, row_masks, work_counter)
    cost, open_ranges = _search_subtree(
        context, rows, depth, np.float64(0), upper_bound, mode, ranges, tree, arena
    )
    copied = np.empty(len(open_ranges), RANGE_DTYPE)
    _copy_records(open_ranges, copied)
    return cost, copied


@kernel
def _search_subtree(
    context: SortedContext,
    rows: Int64Array,
    depth: int,
    lower_bound: float,
    upper_bound: float,
    mode: SearchMode,
    initial_ranges: Array,
    tree: Array,
    arena: Int64Array,
) -> tuple[float, Array]:
    """Return the optimal cost if it is below `upper_bound`, else a bound; and the open ranges."""
    ranges, subranges = allocate_ranges(rows, arena)
    group_counts = allocate_array(arena, (len(context.costs.weights),), np.int64)
    count_group_rows(context, rows[0], group_counts)
    best_cost, _ = find_best_leaf(context.costs, group_counts)
    context.work_counter.used += 300 + rows.shape[1]
    tree[0].feature = NO_SPLIT
    min_split_cost, min_leaf_cost = context.cut_costs.min_cost, context.costs.min_leaf_cost
    lower_bound = max(lower_bound, min_leaf_cost + (min_split_cost + min_leaf_cost))
    if min(best_cost, upper_bound) <= lower_bound:
        return min(best_cost, lower_bound), ranges[:0]

    n_ranges, best_cost = len(initial_ranges), min(best_cost, upper_bound)
    arena_offset = get_arena_offset(arena)
    runs = find_runs(context, rows if depth == 2 or not n_ranges else rows[:0], arena)
    _copy_records(initial_ranges, ranges)
    if not n_ranges:
        best_cost, n_ranges = _search_stumps(
            context, rows, runs, group_counts, depth > 2, best_cost, ranges, tree, arena
        )
    if depth == 1:
        return best_cost, ranges[:0]
    is_greedy = mode.is_greedy and depth > 2
    if depth > 2:
        rewind_arena(arena, arena_offset)  # only depth two reads the runs again
        n_ranges = min(n_ranges, 1) if is_greedy else n_ranges

    lower_bound = max(lower_bound, min_leaf_cost + 2 * (min_split_cost + min_leaf_cost))
    batch_size, subtree_size = _CUT_BATCH_SIZE if depth == 2 else 1, (len(tree) - 1) // 2
    cut_buffer = allocate_array(arena, (batch_size * _WORDS_PER_CUT,), np.int64).view(CUT_DTYPE)
    side_costs = allocate_array(arena, (LANES,), np.float64)
    gain_buffer = allocate_array(arena, (2 * len(context.costs.leaf_costs), LANES), np.float64)
    subtree_words = allocate_array(arena, (2 * subtree_size * _WORDS_PER_NODE,), np.int64)
    subtrees, arena_offset = subtree_words.view(TREE_NODE_DTYPE), get_arena_offset(arena)
    child_mode = SearchMode(mode.is_greedy, to_boolean(False))
    while n_ranges:
        n_subranges, n_visited = int64(0), int64(0)
        while n_visited < n_ranges:
            if best_cost <= lower_bound or is_work_exhausted(context.work_counter):
                return best_cost, ranges[:0]
            n_cuts, n_visited = choose_cuts(
                context, rows, ranges[:n_ranges], n_visited, best_cost, cut_buffer
            )
            cuts, is_solved = cut_buffer[:n_cuts], True
            if depth == 2 and n_cuts:
                mark_sides(context, rows, cuts)
                solve_subsets(context, rows, runs, gain_buffer, side_costs)
                if is_work_exhausted(context.work_counter):
                    return best_cost, ranges[:0]
            elif n_cuts:
                index, cut_range = cuts[0].n_below, ranges[cuts[0].range_index]
                side_costs[0], side_costs[1] = bound_sides(
                    cut_range, index, context.costs.max_weight
                )
                for side in range(2):
                    # A bound above this limit would prune no more of the range.
                    other_side_bound = cut_range.below_low if side else cut_range.above_high
                    cost_limit = best_cost - min_split_cost - other_side_bound
                    if side_costs[side] < cost_limit:
                        rewind_arena(arena, arena_offset)
                        n_rows = rows.shape[1] - index if side else index
                        side_rows = allocate_array(arena, (len(rows), n_rows), np.int64)
                        select_side(context, rows, cut_range.feature, side * index, side_rows)
                        side_costs[side], _ = _search_subtree(
                            context,
                            side_rows,
                            depth - 1,
                            side_costs[side],
                            cost_limit,
                            child_mode,
                            initial_ranges[:0],
                            subtrees[side * subtree_size : (side + 1) * subtree_size],
                            arena,
                        )
                    is_solved &= side_costs[side] < cost_limit
            if is_solved:
                children = subtrees if depth > 2 else subtrees[:0]
                best_cost = _update_best(context, rows, cuts, side_costs, children, best_cost, tree)
            n_subranges += divide_ranges(ranges, cuts, side_costs, subranges[n_subranges:])
        ranges, subranges = subranges, ranges
        n_ranges = (
            0 if is_greedy else keep_open_ranges(context, rows, ranges[:n_subranges], best_cost)
        )
        if mode.is_single_pass:
            break
    return best_cost, ranges[:n_ranges]


@kernel
def _search_stumps(
    context: SortedContext,
    rows: Int64Array,
    runs: Runs,
    group_counts: Int64Array,
    needs_gini: bool,
    best_cost: float,
    ranges: Array,
    tree: Array,
    arena: Int64Array,
) -> tuple[float, int]:
    """Improve `tree` by the stumps, and write one range per feature, the best by Gini first.

    Return the new best cost and the number of ranges.
    """
    count_buffer = allocate_array(arena, (2, len(group_counts)), np.int64)
    n_ranges, best_score, min_leaf_cost = 0, np.inf, context.costs.min_leaf_cost
    for feature in range(len(rows)):
        scan = scan_feature(context, runs, feature, group_counts, needs_gini, count_buffer)
        if scan.stump_cost < best_cost:
            best_cost = scan.stump_cost
            _write_split(rows, feature, scan.stump_index, tree)
        if scan.stump_index:
            target = n_ranges
            if scan.gini_score < best_score:
                ranges[n_ranges] = ranges[0]
                best_score, target = scan.gini_score, 0
            n_rows = rows.shape[1]
            set_full_range(ranges[target], feature, n_rows, scan.best_gini_index, min_leaf_cost)
            n_ranges += 1
    return best_cost, n_ranges


@inline_kernel
def _update_best(
    context: SortedContext,
    rows: Int64Array,
    cuts: Array,
    side_costs: Array,
    subtrees: Array,
    best_cost: float,
    tree: Array,
) -> float:
    """Write the best of the solved `cuts` to `tree` if it beats `best_cost`. Return the cost."""
    for position in range(len(cuts)):
        feature, index = cuts[position].feature, cuts[position].n_below
        cut_cost = get_cut_cost(context.cut_costs, rows[feature], feature, index)
        cost = cut_cost + side_costs[2 * position] + side_costs[2 * position + 1]
        if cost < best_cost:
            best_cost = cost
            _write_split(rows, feature, index, tree)
            _copy_records(subtrees, tree[1:])
    return best_cost


@kernel
def _write_split(rows: Int64Array, feature: int, index: int, tree: Array) -> None:
    root = tree[0]
    root.feature = feature
    root.low_rank = rows[feature, index - 1] >> RANK_SHIFT
    root.high_rank = rows[feature, index] >> RANK_SHIFT
    tree[1].feature = tree[(len(tree) + 1) // 2].feature = NO_SPLIT


@kernel
def _copy_records(source: Array, target: Array) -> None:
    for index in range(len(source)):
        target[index] = source[index]
