"""The order in which splits are tried: by Gini impurity."""

import numpy as np

from mdlcode.kernels.arena import allocate_array, get_arena_offset, rewind_arena
from mdlcode.kernels.gini import compute_split_purity
from mdlcode.kernels.jit import kernel
from mdlcode.search.engines.tree.bitset.context import JobContext
from mdlcode.search.engines.tree.bitset.node import Node
from mdlcode.utils.arrays import Float64Array, Int32Array, Int64Array


@kernel
def rank_splits(
    context: JobContext, node: Node, is_beam: bool, order: Int32Array, arena: Int64Array
) -> int:
    """Fill `order` with conditions by split cost minus purity, and return their count.

    Adjacent thresholds have similar scores, so a beam takes only the best of each threshold group.
    """
    classes, weights = context.gini_classes, context.costs.weights
    group_counts = node.matrix.group_counts
    split_costs, group_ids = context.split_costs.by_condition, context.splits.threshold_group_ids
    arena_offset, n_conditions = get_arena_offset(arena), len(node.condition_ids)
    scores = allocate_array(arena, (n_conditions,), np.float64)
    n_ranked, previous_group = 0, -1
    for index, condition in enumerate(node.condition_ids):
        purity = compute_split_purity(classes, weights, node.counts[:, index], group_counts)
        scores[index] = split_costs[condition] - purity
        threshold_group = group_ids[condition]
        if not is_beam or threshold_group < 0 or threshold_group != previous_group:
            order[n_ranked] = index
            n_ranked += 1
        elif scores[index] < scores[order[n_ranked - 1]]:
            order[n_ranked - 1] = index
        previous_group = threshold_group
    _sort_by_score(scores, order[:n_ranked])
    rewind_arena(arena, arena_offset)
    context.work_counter.used += (2 + len(node.counts)) * n_conditions + 30 * n_ranked
    return n_ranked


@kernel
def _sort_by_score(scores: Float64Array, order: Int32Array) -> None:
    """Shell sort. Numba's argsort would add seconds to the first compilation."""
    gap = len(order)
    while gap > 1:
        gap = max(gap * 5 // 11, 1)
        for position in range(gap, len(order)):
            inserted = order[position]
            while position >= gap and scores[order[position - gap]] > scores[inserted]:
                order[position] = order[position - gap]
                position -= gap
            order[position] = inserted
