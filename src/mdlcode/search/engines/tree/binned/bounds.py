"""Lower bounds for all splits of a node at once, and the order in which they are searched."""

import numpy as np

from mdlcode.kernels.arena import allocate_array
from mdlcode.kernels.jit import inline_kernel, kernel
from mdlcode.search.engines.tree.binned.context import BASE_LOSS, JobContext, Subproblem
from mdlcode.search.engines.tree.binned.depth_two import (
    compute_leaf_gains,
    compute_stump_gains,
    count_pair_values,
)
from mdlcode.search.engines.tree.binned.node import Node, get_side_sum
from mdlcode.utils.arrays import Int64Array

_MAX_BISECTION_LEVEL = 3  # a chain's splits are searched at strides of 8, 4, 2 and 1


@kernel
def bound_splits(context: JobContext, node: Node, problem: Subproblem, arena: Int64Array) -> None:
    """Initialise the node's bounds and priorities."""
    n_splits, n_paired = len(node.costs), context.statistics.n_paired_channels
    gains = leaf_gains = allocate_array(arena, (n_splits, 2), np.float64)
    compute_leaf_gains(context, node, problem, leaf_gains, arena)
    is_tight = problem.max_depth == 1
    if problem.max_depth == 2 and count_pair_values(n_splits, n_paired) <= len(context.pair_buffer):
        gains, is_tight = allocate_array(arena, (n_splits, 2), np.float64), True
        compute_stump_gains(context, node, problem, gains, arena)
    for index in range(n_splits):
        bound = stump_cost = node.costs[index]
        min_saving = np.inf  # of a side's stump over its leaf
        for side in range(2):
            base = get_side_sum(node, BASE_LOSS, index, side) + context.min_leaf_cost
            leaf_cost = base - leaf_gains[index, side]
            deeper_cost = base - gains[index, side] if is_tight else context.min_stump_cost
            side_bound = node.side_bounds[side, index] = min(leaf_cost, deeper_cost)
            bound, stump_cost = bound + side_bound, stump_cost + leaf_cost
            min_saving = min(min_saving, leaf_cost - side_bound)
        bound += min_saving if problem.max_size == 2 else 0  # one side must then be a leaf
        node.bounds[index], node.priorities[index] = bound, bound if is_tight else stump_cost
    if not is_tight:
        _order_by_bisection(node)


@inline_kernel
def _order_by_bisection(node: Node) -> None:
    """Given stump costs as priorities, put each chain's best first, then halve the gaps."""
    start, priorities, max_cost = 0, node.priorities, 1e-300
    for cost in priorities:
        max_cost = max(max_cost, 2 * abs(cost))
    while start < len(priorities):
        best, stop = start, node.chain_stops[start]
        for index in range(start, stop):
            best = index if priorities[index] < priorities[best] else best
        for index in range(start, stop):
            level = 0
            while level < _MAX_BISECTION_LEVEL and (index - best) >> level & 1 == 0:
                level += 1
            priorities[index] = priorities[index] / max_cost - level - (index == best)
        start = stop
