"""The last split of a tree, found in one pass per feature. This is the engine's hot spot."""

from typing import NamedTuple

import numpy as np

from mdlcode.kernels.arena import allocate_array, int64, uint64
from mdlcode.kernels.gini import compute_split_purity
from mdlcode.kernels.jit import kernel
from mdlcode.kernels.simd import (
    LANES,
    as_reals,
    broadcast_scalar,
    expand_bits,
    load_vector,
    maximum,
    store_vector,
)
from mdlcode.kernels.work_counter import is_work_exhausted
from mdlcode.search.engines.tree.cost_model import find_best_leaf, get_gaining_outputs
from mdlcode.search.engines.tree.sorted.rows import RANK_SHIFT, SortedContext, get_cut_cost, get_row
from mdlcode.utils.arrays import Array, Float64Array, Int32Array, Int64Array


class Runs(NamedTuple):
    """Runs of rows of one group, inside which no stump needs to cut. Indexed by [feature, run]."""

    stops: Int32Array
    groups: Int32Array
    cut_costs: Float64Array  # of a split at the run's end
    counts: Int64Array  # the number of runs of each feature


class FeatureScan(NamedTuple):
    stump_cost: float
    stump_index: int  # 0 if the feature has no cut
    gini_score: float  # cut cost minus purity
    best_gini_index: int


@kernel
def find_runs(context: SortedContext, rows: Int64Array, arena: Int64Array) -> Runs:
    """If all splits have one cost, merge across the cuts that have one group on both sides."""
    n_features, n_rows = rows.shape
    runs = Runs(
        allocate_array(arena, rows.shape, np.int32),
        allocate_array(arena, rows.shape, np.int32),
        allocate_array(arena, rows.shape, np.float64),
        allocate_array(arena, (n_features,), np.int64),
    )
    group_ids, costs_vary = context.group_ids, len(context.cut_costs.by_cut) > 0
    for feature in range(n_features):
        order, stops, groups = rows[feature], runs.stops[feature], runs.groups[feature]
        n_runs = tie_start = last_stop = 0
        group, rank, needs_cut = group_ids[get_row(order[0])], order[0] >> RANK_SHIFT, costs_vary
        for index in range(1, n_rows):
            entry = order[uint64(index)]
            next_group, is_new_rank = group_ids[get_row(entry)], entry >> RANK_SHIFT != rank
            if next_group != group or (needs_cut and is_new_rank):
                if not is_new_rank and tie_start > last_stop:  # the tied rows have several groups
                    stops[n_runs], groups[n_runs] = tie_start, group
                    n_runs += 1
                stops[n_runs], groups[n_runs] = index, group
                n_runs, last_stop, needs_cut = n_runs + 1, index, costs_vary or not is_new_rank
            tie_start = index if is_new_rank else tie_start
            group, rank = next_group, entry >> RANK_SHIFT
        cut_costs = runs.cut_costs[feature]
        for run in range(n_runs):
            cut_costs[run] = get_cut_cost(context.cut_costs, order, feature, int64(stops[run]))
        stops[n_runs], groups[n_runs], cut_costs[n_runs] = n_rows, group, np.inf
        runs.counts[feature] = n_runs + 1
        context.work_counter.used += n_rows + 12 * n_runs
    return runs


@kernel
def scan_feature(
    context: SortedContext,
    runs: Runs,
    feature: int,
    group_counts: Int64Array,
    needs_gini: bool,
    count_buffer: Int64Array,
) -> FeatureScan:
    """Return the feature's best stump and, if `needs_gini`, its best cut by Gini impurity."""
    costs, below, above = context.costs, count_buffer[0], count_buffer[1]
    for group in range(len(group_counts)):
        below[group], above[group] = 0, group_counts[group]
    best_cost, best_index, best_score, best_gini_index, index = np.inf, 0, np.inf, 0, 0
    for run in range(runs.counts[feature]):
        group, run_length = runs.groups[feature, run], runs.stops[feature, run] - index
        below[group] += run_length
        above[group] -= run_length
        index += run_length
        cut_cost = runs.cut_costs[feature, run]
        if cut_cost == np.inf:
            continue
        cost = cut_cost + find_best_leaf(costs, below)[0] + find_best_leaf(costs, above)[0]
        if cost < best_cost:
            best_cost, best_index = cost, index
        if needs_gini:
            purity = compute_split_purity(context.gini_classes, costs.weights, below, group_counts)
            if cut_cost - purity < best_score:
                best_score, best_gini_index = cut_cost - purity, index
    work_per_run = (4 + len(group_counts) + len(costs.leaf_costs)) * (1 + needs_gini)
    context.work_counter.used += runs.counts[feature] * work_per_run
    return FeatureScan(best_cost, best_index, best_score, best_gini_index)


@kernel
def solve_subsets(
    context: SortedContext,
    rows: Int64Array,
    runs: Runs,
    gain_buffer: Float64Array,
    subset_costs: Float64Array,
) -> None:
    """Fill `subset_costs` with the cost of the best leaf or stump on each of LANES row subsets.

    Bit i of a row's mask says whether it is in subset i. `gain_buffer` has two vectors per output:
    its gain on all rows so far, and the maximum gain of a stump that ends with that output.
    """
    costs, row_masks, n_outputs = context.costs, context.row_masks, len(context.costs.leaf_costs)
    total_weight, best_gain = as_reals(0), as_reals(-np.inf)
    for feature in range(len(rows)):
        if is_work_exhausted(context.work_counter):
            return
        order, index = rows[feature], uint64(0)
        leaf_gain, gain_after_cut = as_reals(-costs.min_leaf_cost), as_reals(-np.inf)
        for output in range(n_outputs):
            store_vector(gain_buffer, 2 * output, as_reals(-costs.leaf_costs[output]))
            store_vector(gain_buffer, 2 * output + 1, gain_after_cut)
        for run in range(runs.counts[feature]):
            counts, stop = broadcast_scalar(0), uint64(runs.stops[feature, run])
            while index < stop:
                counts = counts + expand_bits(row_masks[get_row(order[index])])
                index += uint64(1)
            group, n_members = int64(runs.groups[feature, run]), as_reals(counts)
            if feature == 0:
                total_weight = total_weight + n_members * costs.weights[uint64(group)]
            for output in range(*get_gaining_outputs(costs, group)):
                gain = n_members * costs.gains[uint64(output), uint64(group)]
                prefix_gain = load_vector(gain_buffer, 2 * output) + gain
                store_vector(gain_buffer, 2 * output, prefix_gain)
                stump_gain = maximum(load_vector(gain_buffer, 2 * output + 1), gain_after_cut)
                store_vector(gain_buffer, 2 * output + 1, stump_gain + gain)
                leaf_gain = maximum(leaf_gain, prefix_gain)
            gain_after_cut = maximum(gain_after_cut, leaf_gain - runs.cut_costs[feature, run])
        best_gain = maximum(best_gain, leaf_gain)
        for output in range(n_outputs):
            stump_gain = load_vector(gain_buffer, 2 * output + 1)
            best_gain = maximum(best_gain, stump_gain - costs.leaf_costs[output])
        run_work = runs.counts[feature] * (8 if costs.is_diagonal else 4 + 4 * n_outputs)
        context.work_counter.used += len(order) * 2 // 3 + run_work + 8 * n_outputs
    store_vector(subset_costs, 0, total_weight - best_gain)


@kernel
def mark_sides(context: SortedContext, rows: Int64Array, cuts: Array) -> None:
    """Put the rows below ``cuts[i]`` in subset 2i, and the other rows in subset 2i + 1."""
    row_masks, n_rows, default_mask = context.row_masks, rows.shape[1], 0
    # Every row starts on the larger side of each cut, so that only the smaller side is visited.
    for position in range(len(cuts)):
        default_mask |= 1 << 2 * position + (2 * cuts[position].n_below < n_rows)
    for entry in rows[0]:
        row_masks[get_row(entry)] = default_mask
    for position in range(len(cuts)):
        order, index = rows[cuts[position].feature], cuts[position].n_below
        for entry in order[:index] if 2 * index < n_rows else order[index:]:
            row_masks[get_row(entry)] ^= 3 << 2 * position
    context.work_counter.used += n_rows * (len(cuts) + LANES // 8) // 8
