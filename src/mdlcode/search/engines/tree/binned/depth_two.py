"""Upper bounds on the gains of leaves and stumps below each split. This is the search's hot spot.

They relax the problem: a number is its leaf's exact mean at the shortest length, and the order that
`monotonic` needs is ignored. The search evaluates the few splits that they leave.

A root and another split give four leaves, one per vector lane: both are true, only the root, only
the other, and neither. Channels are summed two at a time, and such a pair of channels is a plane.
"""

from typing import Any

import numpy as np
from numba.extending import register_jitable

from mdlcode.kernels.arena import allocate_array, int64, uint64
from mdlcode.kernels.jit import inline_kernel, kernel
from mdlcode.search.engines.tree.binned.context import (
    WEIGHT,
    WEIGHTED_TARGET,
    JobContext,
    Subproblem,
)
from mdlcode.search.engines.tree.binned.node import Node
from mdlcode.search.engines.tree.encoding import NO_SPLIT
from mdlcode.search.engines.tree.float_vectors import (
    get_lane,
    load_pair,
    load_quad,
    make_vector,
    max_lanes,
    min_lanes,
    store_lanes,
)
from mdlcode.utils.arrays import Float64Array, Int64Array

_INFEASIBLE_GAIN = -1e290  # finite, also when it is multiplied by a row count


@register_jitable(_nrt=False)  # type: ignore[untyped-decorator]
def count_pair_values(n_splits: int, n_channels: int) -> int:
    return n_splits * n_splits * (n_channels + n_channels % 2)


@kernel
def compute_leaf_gains(
    context: JobContext, node: Node, problem: Subproblem, gains: Float64Array, arena: Int64Array
) -> None:
    """Fill ``gains[index, side]``, by pairing each split with a root that is always true."""
    n_splits, n_channels = len(node.costs), context.statistics.n_paired_channels
    shared = allocate_array(arena, ((n_channels + 1) // 2, n_splits, 2), np.float64)
    for channel in range(n_channels):
        for index in range(n_splits):
            shared[channel >> 1, index, channel & 1] = node.sums[channel, index]
    quads = allocate_array(arena, (n_splits, 4), np.float64)
    _compute_quad_gains(context, node, problem, int64(NO_SPLIT), shared, quads)
    for index in range(n_splits):
        store_lanes(gains, 2 * index, load_pair(quads, 4 * index))


@kernel
def compute_stump_gains(
    context: JobContext, node: Node, problem: Subproblem, gains: Float64Array, arena: Int64Array
) -> None:
    """Fill ``gains[root, side]`` for the best stump, net of its split and extra leaf."""
    n_splits, n_planes = len(node.costs), (context.statistics.n_paired_channels + 1) // 2
    shared = allocate_array(arena, (n_planes, n_splits, 2), np.float64)
    quads = allocate_array(arena, (n_splits, 4), np.float64)
    _sum_entry_pairs(context, node, problem, allocate_array(arena, (n_splits + 1,), np.uint64))
    costs, leaf_cost = node.costs, context.min_leaf_cost
    for root in range(n_splits - 1, -1, -1):
        _update_shared_sums(context, node, root, shared)
        _compute_quad_gains(context, node, problem, root, shared, quads)
        root_gains, root_cost = make_vector((_INFEASIBLE_GAIN, _INFEASIBLE_GAIN)), costs[root]
        for other in range(root + 1, n_splits):
            root_true, root_false = load_pair(quads, 4 * other), load_pair(quads, 4 * other + 2)
            other_true = make_vector((get_lane(root_true, 0), get_lane(root_false, 0)))
            other_false = make_vector((get_lane(root_true, 1), get_lane(root_false, 1)))
            root_gains = max_lanes(root_gains, other_true + other_false - costs[uint64(other)])
            other_gains = root_true + root_false - (root_cost + leaf_cost)
            store_lanes(gains, 2 * other, max_lanes(load_pair(gains, 2 * other), other_gains))
        store_lanes(gains, 2 * root, root_gains - leaf_cost)
    context.work_counter.used += n_splits * (30 + n_splits * (1 + n_planes))


@kernel
def _sum_entry_pairs(
    context: JobContext, node: Node, problem: Subproblem, offsets: Int64Array
) -> None:
    """Add each row to the cells of `pair_buffer` for all pairs of its entries."""
    starts, entries = context.chains.entry_starts, context.chains.entries
    values, index_by_entry, cells = (
        context.statistics.values,
        node.index_by_entry,
        context.pair_buffer,
    )
    n_splits, n_pairs = len(node.costs), 0
    for channel in range(0, context.statistics.n_paired_channels, 2):
        plane_offset = channel * n_splits * n_splits
        for row in context.rows[problem.start : problem.stop]:
            pair, n_entries = make_vector((values[channel, row], values[channel + 1, row])), 0
            for position in range(uint64(starts[row]), uint64(starts[row + 1])):
                index = index_by_entry[entries[position]]
                offsets[uint64(n_entries)] = 2 * index
                n_entries += index != NO_SPLIT
            for first in range(n_entries - 1):
                root_offset = plane_offset + int64(offsets[uint64(first)]) * n_splits
                for second in range(first + 1, n_entries):
                    offset = root_offset + int64(offsets[uint64(second)])
                    store_lanes(cells, offset, load_pair(cells, offset) + pair)
            n_pairs += n_entries * (n_entries + 3) // 2 + 4
    context.work_counter.used += n_pairs


@inline_kernel
def _update_shared_sums(context: JobContext, node: Node, root: int, shared: Float64Array) -> None:
    """Given the next root's `shared`, sum the rows that `root` shares with each later split.

    This clears the root's cells, so that `pair_buffer` is zero between subproblems.
    """
    n_splits, cells, chain_stops = len(node.costs), context.pair_buffer, node.chain_stops
    zero, root_stop = make_vector((0.0, 0.0)), chain_stops[root]
    for plane in range(len(shared)):
        plane_offset, start = 2 * plane * n_splits, root_stop
        root_offset = (plane_offset + 2 * root) * n_splits
        if root + 1 == root_stop:
            for other in range(start, n_splits):
                store_lanes(shared, plane_offset + 2 * other, zero)
        else:
            sums = (node.sums[2 * plane, root + 1], node.sums[2 * plane + 1, root + 1])
            store_lanes(shared, plane_offset + 2 * root + 2, make_vector(sums))
        while start < n_splits:
            running_sum, stop = zero, chain_stops[uint64(start)]
            for other in range(stop - 1, start - 1, -1):
                running_sum = running_sum + load_pair(cells, root_offset + 2 * other)
                store_lanes(cells, root_offset + 2 * other, zero)
                offset = plane_offset + 2 * other
                store_lanes(shared, offset, load_pair(shared, offset) + running_sum)
            start = stop


@inline_kernel
def _compute_quad_gains(
    context: JobContext,
    node: Node,
    problem: Subproblem,
    root: int,
    shared: Float64Array,
    quads: Float64Array,
) -> None:
    """Fill `quads` with the four leaves' gains, net of their outputs' costs above the minimum."""
    statistics, outputs, start = context.statistics, context.outputs, root + 1
    others = range(uint64(start), uint64(len(quads)))
    if statistics.is_squared:
        low, high, min_weight = -np.inf, np.inf, statistics.min_weight
        if len(outputs.values):
            low, high = outputs.values[problem.min_rank], outputs.values[problem.max_rank]
        root_weights = _spread_root(node, int64(WEIGHT), root)
        root_targets = _spread_root(node, int64(WEIGHTED_TARGET), root)
        for other in others:
            weights = _sum_leaves(node, shared, int64(WEIGHT), other, root_weights)
            targets = _sum_leaves(node, shared, int64(WEIGHTED_TARGET), other, root_targets)
            means = min_lanes(max_lanes(targets / max_lanes(weights, min_weight), low), high)
            store_lanes(quads, 4 * int64(other), means * (targets + targets - means * weights))
    else:
        for other in others:
            store_lanes(
                quads, 4 * int64(other), make_vector((1.0, 1.0, 1.0, 1.0)) * _INFEASIBLE_GAIN
            )
        for output in range(len(outputs.costs)):
            if problem.min_rank <= outputs.ranks[output] <= problem.max_rank:
                extra_cost = outputs.costs[output] - context.min_leaf_cost
                root_gains = _spread_root(node, output, root) - extra_cost
                for other in others:
                    gains = _sum_leaves(node, shared, output, other, root_gains)
                    offset = 4 * int64(other)
                    store_lanes(quads, offset, max_lanes(gains, load_quad(quads, offset)))
    if statistics.min_leaf_rows > 1:
        channel = statistics.count_channel
        root_counts = _spread_root(node, channel, root) - statistics.min_leaf_rows
        for other in others:
            shortfalls = min_lanes(_sum_leaves(node, shared, channel, other, root_counts), 0.0)
            offset = 4 * int64(other)
            store_lanes(quads, offset, load_quad(quads, offset) - shortfalls * _INFEASIBLE_GAIN)


@inline_kernel
def _spread_root(node: Node, channel: int, root: int) -> Any:
    """Return the terms of `_sum_leaves` that depend only on the root."""
    total = node.totals[channel]
    inside = total if root == NO_SPLIT else node.sums[channel, root]
    return make_vector((0.0, inside, 0.0, total - inside))


@inline_kernel
def _sum_leaves(node: Node, shared: Float64Array, channel: int, other: int, root_terms: Any) -> Any:
    """Return a channel's sums over the four leaves, by inclusion and exclusion."""
    both = shared[uint64(channel >> 1), other, uint64(channel & 1)]
    other_terms = make_vector((0.0, 0.0, 1.0, -1.0)) * node.sums[uint64(channel), other]
    return make_vector((1.0, -1.0, -1.0, 1.0)) * both + other_terms + root_terms
