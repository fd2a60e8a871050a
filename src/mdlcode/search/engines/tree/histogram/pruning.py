"""The best pruning of a grown tree, for a penalty and a size limit."""

import numpy as np

from mdlcode.kernels.jit import entry_kernel
from mdlcode.search.engines.tree.encoding import NO_SPLIT
from mdlcode.utils.arrays import Array, Float64Array, Int64Array

_MIN_RELATIVE_SAVING = 1e-12  # a smaller one is rounding error


@entry_kernel
def prune_by_penalty(nodes: Array, split_costs: Float64Array, sizes: Int64Array) -> float:
    """Keep the splits that pay for their costs. Fill the subtrees' `sizes`; return the cost."""
    costs = np.empty(len(nodes))
    for index in range(len(nodes) - 1, -1, -1):
        node = nodes[index]
        costs[index], sizes[index] = node.loss, 0
        if node.split_bin != NO_SPLIT:
            cost = split_costs[node.split_bin] + costs[index + 1] + costs[node.false_child]
            if cost < node.loss * (1 - _MIN_RELATIVE_SAVING):
                costs[index], sizes[index] = cost, 1 + sizes[index + 1] + sizes[node.false_child]
    return float(costs[0])


@entry_kernel
def prune_to_size(nodes: Array, split_costs: Float64Array, sizes: Int64Array, limit: int) -> float:
    """Lower the `sizes` from `prune_by_penalty` to those of the best tree within `limit` splits.

    This is a knapsack problem. Unlike a higher penalty, it can reach every size.
    """
    starts, n_entries = np.empty(len(nodes), np.int64), 0
    for index in range(len(nodes)):
        sizes[index] = min(sizes[index], limit)
        starts[index], n_entries = n_entries, n_entries + sizes[index] + 1
    # For each node and limit on its size: the least cost, and the true child's limit in it.
    costs, true_sizes = np.empty(n_entries), np.empty(n_entries, np.int64)
    for index in range(len(nodes) - 1, -1, -1):
        node, start, size = nodes[index], starts[index], sizes[index]
        for entry in range(start, start + size + 1):
            costs[entry], true_sizes[entry] = node.loss, NO_SPLIT
        for true_size in range(min(sizes[index + 1] + 1, size) if size else 0):
            true_cost = split_costs[node.split_bin] + costs[starts[index + 1] + true_size]
            for false_size in range(min(sizes[node.false_child] + 1, size - true_size)):
                cost = true_cost + costs[starts[node.false_child] + false_size]
                entry = start + 1 + true_size + false_size
                if cost < costs[entry]:
                    costs[entry], true_sizes[entry] = cost, true_size
    cost = costs[sizes[0]]
    for index in range(len(nodes)):
        node = nodes[index]
        true_size = true_sizes[starts[index] + sizes[index]]
        if true_size == NO_SPLIT:
            sizes[index] = 0
        else:
            sizes[index + 1], sizes[node.false_child] = true_size, sizes[index] - 1 - true_size
    return float(cost)
