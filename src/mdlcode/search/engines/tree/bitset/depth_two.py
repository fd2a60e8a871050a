"""Optimal trees of depth one and two, from pairwise counts. This is the search's hot spot."""

from typing import NamedTuple

import numpy as np

from mdlcode.kernels.arena import int64
from mdlcode.kernels.bit_matrix import count_shared, get_condition_word
from mdlcode.kernels.jit import inline_kernel, kernel
from mdlcode.kernels.simd import (
    broadcast_scalar,
    load_vector,
    maximum,
    minimum,
    popcount,
    reduce_min,
    store_vector,
)
from mdlcode.kernels.work_counter import is_work_exhausted
from mdlcode.search.engines.tree.bitset.context import MAX_ROUNDED_COST, JobContext, RoundedCosts
from mdlcode.search.engines.tree.bitset.node import Node, count_side_rows
from mdlcode.search.engines.tree.bitset.split_table import (
    SplitTable,
    apply_similarity_bound,
    sum_shared_rows,
)
from mdlcode.search.engines.tree.cost_model import find_best_leaf
from mdlcode.search.engines.tree.encoding import NO_SPLIT
from mdlcode.utils.arrays import Int32Array


class Stump(NamedTuple):
    """A condition of the node with an output for each side, or NO_SPLIT and one output twice."""

    cost: float
    condition: int
    output_in: int
    output_out: int


class DepthTwoTree(NamedTuple):
    cost: float
    root: int  # NO_SPLIT if no tree was below the upper bound
    side_in: Stump
    side_out: Stump


@kernel
def find_best_stump(
    context: JobContext, node: Node, table: SplitTable, upper_bound: float
) -> Stump:
    """Return the best stump with a cost below `upper_bound`, or else one with NO_SPLIT."""
    n_blocks, leaf_costs = len(node.matrix.bits), table.leaf_costs
    for block in range(n_blocks):
        leaves = load_vector(leaf_costs, block) + load_vector(leaf_costs, n_blocks + block)
        store_vector(table.stump_costs, block, load_vector(table.costs, block) + leaves)
    incumbent = Stump(upper_bound, NO_SPLIT, 0, 0)
    return _evaluate_stumps(context, node, table.stump_costs, int64(NO_SPLIT), int64(0), incumbent)


@kernel
def find_best_depth_two_tree(
    context: JobContext,
    node: Node,
    table: SplitTable,
    roots: Int32Array,
    upper_bound: float,
    pause_at_work: int,
) -> tuple[DepthTwoTree, int]:
    """Return the best tree below `upper_bound` with a root in `roots`, and the roots completed.

    `upper_bound` must not exceed the cost of any stump.
    """
    rounded, is_diagonal = context.rounded, context.costs.is_diagonal
    bits, n_outputs, work_counter = node.matrix.bits, len(node.gains), context.work_counter
    no_stump = Stump(upper_bound, NO_SPLIT, 0, 0)
    best = DepthTwoTree(upper_bound, int64(NO_SPLIT), no_stump, no_stump)
    rounded_bound = int64(np.ceil(upper_bound / rounded.unit))
    work_per_root = 20 + len(bits) * (bits.shape[1] * 2 // 3 + 3 * n_outputs + 4)
    work_per_root *= 1 if is_diagonal else n_outputs
    for position in range(len(roots)):
        root = int64(roots[position])
        root_cost = int64(table.costs[root])
        if root_cost + table.lower_bounds[0, root] + table.lower_bounds[1, root] >= rounded_bound:
            continue
        if is_work_exhausted(work_counter) or (work_counter.used >= pause_at_work and position):
            return best, position
        work_counter.used += work_per_root
        bound_in, bound_out = _compute_stump_costs(rounded, is_diagonal, node, table, root)
        apply_similarity_bound(table, node.total_weight, root, bound_in, bound_out)
        if root_cost + bound_in + bound_out < rounded_bound:
            side_in = _evaluate_side(context, node, table.stump_costs, root, int64(0))
            side_out = _evaluate_side(context, node, table.stump_costs, root, int64(1))
            split_cost = context.split_costs.by_condition[node.condition_ids[root]]
            cost = split_cost + side_in.cost + side_out.cost
            if cost < best.cost:
                best = DepthTwoTree(cost, root, side_in, side_out)
                rounded_bound = int64(np.ceil(cost / rounded.unit))
    return best, len(roots)


@inline_kernel
def _compute_stump_costs(
    rounded: RoundedCosts, is_diagonal: bool, node: Node, table: SplitTable, root: int
) -> tuple[int, int]:
    """Fill `stump_costs` and `shared_weights`. Return the best rounded cost of each side."""
    bits, starts, group_counts = node.matrix
    gains, n_blocks, root_weight = node.gains, len(bits), table.weights[root]
    best_in = broadcast_scalar(table.leaf_costs[0, root])
    best_out = broadcast_scalar(table.leaf_costs[1, root])
    for block in range(n_blocks):
        shared_weight = broadcast_scalar(0)
        if not is_diagonal:
            shared_weight = sum_shared_rows(node.matrix, block, root, rounded.weights)
        # Two conditions give four leaves. Each keeps its maximum gain minus leaf cost.
        both = only_root = only_other = neither = broadcast_scalar(-MAX_ROUNDED_COST)
        for output in range(len(gains)):
            if is_diagonal:
                if group_counts[output] == 0:
                    continue
                count = count_shared(bits, block, root, starts[output], starts[output + 1])
                inside = count * rounded.weights[output]
                shared_weight = shared_weight + inside
            else:
                inside = sum_shared_rows(node.matrix, block, root, rounded.gains[output])
            outside = load_vector(gains, output * n_blocks + block) - inside
            root_gain, leaf_cost = gains[output, root], rounded.leaf_costs[output]
            both = maximum(both, inside - leaf_cost)
            only_root = maximum(only_root, (root_gain - leaf_cost) - inside)
            only_other = maximum(only_other, outside - leaf_cost)
            neither = maximum(neither, (node.total_gains[output] - root_gain - leaf_cost) - outside)
        split_cost = load_vector(table.costs, block)
        stump_in = split_cost + root_weight - both - only_root
        stump_out = split_cost + (node.total_weight - root_weight) - only_other - neither
        store_vector(table.shared_weights, block, shared_weight)
        store_vector(table.stump_costs, block, stump_in)
        store_vector(table.stump_costs, n_blocks + block, stump_out)
        best_in, best_out = minimum(best_in, stump_in), minimum(best_out, stump_out)
    return reduce_min(best_in), reduce_min(best_out)


@kernel
def _evaluate_side(
    context: JobContext, node: Node, stump_costs: Int32Array, root: int, side: int
) -> Stump:
    """Return the best leaf or stump on one side of `root`, with its exact cost."""
    group_counts = context.count_buffer[0]
    for group in range(len(group_counts)):
        group_counts[group] = count_side_rows(node, group, root, side)
    cost, output = find_best_leaf(context.costs, group_counts)
    leaf = Stump(cost, NO_SPLIT, output, output)
    return _evaluate_stumps(context, node, stump_costs, root, side, leaf)


@kernel
def _evaluate_stumps(
    context: JobContext, node: Node, stump_costs: Int32Array, root: int, side: int, best: Stump
) -> Stump:
    """Compute the exact cost of each stump on one side whose rounded cost could beat `best`."""
    bits, unit = node.matrix.bits, context.rounded.unit
    min_costs = broadcast_scalar(2 * MAX_ROUNDED_COST)
    for block in range(len(bits)):
        min_costs = minimum(min_costs, load_vector(stump_costs, side * len(bits) + block))
    min_rounded = reduce_min(min_costs)
    # The stumps with the minimum rounded cost go first, and then nearly always prune the rest.
    for is_minimum in (True, False):
        for condition in range(len(node.condition_ids)):
            if min_rounded * unit >= best.cost:
                return best
            rounded_cost = stump_costs[side, condition]
            if (rounded_cost == min_rounded) != is_minimum or rounded_cost * unit >= best.cost:
                continue
            _count_leaf_rows(context, node, root, side, condition)
            cost_in, output_in = find_best_leaf(context.costs, context.count_buffer[0])
            cost_out, output_out = find_best_leaf(context.costs, context.count_buffer[1])
            split_cost = context.split_costs.by_condition[node.condition_ids[condition]]
            cost = cost_in + cost_out + split_cost
            if cost < best.cost:
                best = Stump(cost, condition, output_in, output_out)
            context.work_counter.used += 20 + bits.shape[1]
    return best


@inline_kernel
def _count_leaf_rows(context: JobContext, node: Node, root: int, side: int, condition: int) -> None:
    """Fill `count_buffer` for both leaves of a stump on one side of `root`."""
    bits, starts, _ = node.matrix
    counts = context.count_buffer
    for group in range(len(node.counts)):
        n_true = node.counts[group, condition]
        if root != NO_SPLIT:
            n_shared = 0
            for word in range(starts[group], starts[group + 1]):
                root_word = get_condition_word(bits, root, word)
                n_shared += popcount(root_word & get_condition_word(bits, condition, word))
            n_true = n_true - n_shared if side else n_shared
        counts[0, group] = n_true
        counts[1, group] = count_side_rows(node, group, root, side) - n_true
