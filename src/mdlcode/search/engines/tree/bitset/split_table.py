"""Rounded costs and lower bounds for all splits of a node, computed one SIMD vector at a time."""

from typing import Any, NamedTuple

import numpy as np

from mdlcode.kernels.arena import allocate_array, int32
from mdlcode.kernels.bit_matrix import BitMatrix, count_shared
from mdlcode.kernels.jit import inline_kernel, kernel
from mdlcode.kernels.simd import (
    LANES,
    broadcast_scalar,
    load_vector,
    maximum,
    minimum,
    reduce_min,
    store_vector,
)
from mdlcode.search.engines.tree.bitset.context import MAX_ROUNDED_COST, JobContext, round_cost
from mdlcode.search.engines.tree.bitset.node import Node
from mdlcode.utils.arrays import Int32Array, Int64Array

SPLIT_TABLE_BYTES_PER_CONDITION = 36


class SplitTable(NamedTuple):
    """The last axis is the condition. Side 0 is where it is true, and side 1 where it is false."""

    costs: Int32Array
    weights: Int32Array  # of side 0
    shared_weights: Int32Array  # of the rows on its side 0 and on the current root's side 0
    leaf_costs: Int32Array  # [side, condition]: the best leaf
    lower_bounds: Int32Array  # [side, condition]: a lower bound on the best subtree
    stump_costs: Int32Array  # [side of the current root, condition]: its cost as a stump there


@kernel
def create_split_table(context: JobContext, node: Node, arena: Int64Array) -> SplitTable:
    """Return a table in which only `shared_weights` and `stump_costs` are uninitialised."""
    rounded, n_blocks = context.rounded, len(node.matrix.bits)
    n_lanes = n_blocks * LANES
    table = SplitTable(
        allocate_array(arena, (n_lanes,), np.int32),
        allocate_array(arena, (n_lanes,), np.int32),
        allocate_array(arena, (n_lanes,), np.int32),
        allocate_array(arena, (2, n_lanes), np.int32),
        allocate_array(arena, (2, n_lanes), np.int32),
        allocate_array(arena, (2, n_lanes), np.int32),
    )
    for index, condition in enumerate(node.condition_ids):
        table.costs[index] = rounded.split_costs[np.uint32(condition)]
    for index in range(len(node.condition_ids), n_lanes):
        table.costs[index] = 2 * MAX_ROUNDED_COST
    min_stump = round_cost(context.split_costs.min_stump_cost, rounded.unit)
    for block in range(n_blocks):
        weight = broadcast_scalar(0)
        for group, row_weight in enumerate(rounded.weights):
            weight = weight + load_vector(node.counts, group * n_blocks + block) * row_weight
        gain_in = gain_out = broadcast_scalar(-MAX_ROUNDED_COST)
        for output, leaf_cost in enumerate(rounded.leaf_costs):
            gain = load_vector(node.gains, output * n_blocks + block)
            gain_in = maximum(gain_in, gain - leaf_cost)
            gain_out = maximum(gain_out, (node.total_gains[output] - leaf_cost) - gain)
        leaves = (weight - gain_in, node.total_weight - weight - gain_out)
        store_vector(table.weights, block, weight)
        for side in range(2):
            index = side * n_blocks + block
            store_vector(table.leaf_costs, index, leaves[side])
            store_vector(table.lower_bounds, index, minimum(leaves[side], min_stump))
    return table


@kernel
def sum_shared_rows(matrix: BitMatrix, block: int, root: int, value_by_group: Int32Array) -> Any:
    """For each lane of `block`, sum `value_by_group` over the rows it shares with `root`."""
    total = broadcast_scalar(0)
    for group, value in enumerate(value_by_group):
        start, stop = matrix.starts[group], matrix.starts[group + 1]
        if value:
            total = total + count_shared(matrix.bits, block, root, start, stop) * value
    return total


@inline_kernel
def apply_similarity_bound(
    table: SplitTable, total_weight: int, root: int, bound_in: int, bound_out: int
) -> None:
    """Derive bounds for all splits from those of the sides of `root`, using `shared_weights`.

    Removing rows lowers the optimal cost by at most their weight, and adding rows never lowers it.
    """
    n_blocks, bounds, root_weight = (
        len(table.costs) // LANES,
        table.lower_bounds,
        table.weights[root],
    )
    for block in range(n_blocks):
        both = load_vector(table.shared_weights, block)
        only_other = load_vector(table.weights, block) - both
        if_true = maximum(
            both + (bound_in - root_weight), only_other + (bound_out + root_weight - total_weight)
        )
        if_false = maximum(bound_in - both, bound_out - only_other)
        store_vector(bounds, block, maximum(load_vector(bounds, block), if_true))
        index = n_blocks + block
        store_vector(bounds, index, maximum(load_vector(bounds, index), if_false))


@kernel
def propagate_root_bounds(
    context: JobContext, node: Node, table: SplitTable, root: int, bound_in: float, bound_out: float
) -> None:
    """Call `apply_similarity_bound` with bounds that are not rounded."""
    bits, rounded = node.matrix.bits, context.rounded
    for block in range(len(bits)):
        shared = sum_shared_rows(node.matrix, block, root, rounded.weights)
        store_vector(table.shared_weights, block, shared)
    margin = node.n_rows * rounded.max_weight_error
    rounded_in = int32(min(bound_in / rounded.unit, MAX_ROUNDED_COST) - margin)
    rounded_out = int32(min(bound_out / rounded.unit, MAX_ROUNDED_COST) - margin)
    apply_similarity_bound(table, node.total_weight, root, rounded_in, rounded_out)
    context.work_counter.used += len(bits) * (4 + bits.shape[1] * 2 // 3)


@kernel
def relax_bounds_to_any_depth(context: JobContext, table: SplitTable) -> None:
    """Move the bounds for at most one split to `stump_costs`, and leave bounds for any subtree."""
    two_split_cost = context.split_costs.min_stump_cost + context.split_costs.min_growth_cost
    two_split_bound = round_cost(two_split_cost, context.rounded.unit)
    for block in range(2 * len(table.costs) // LANES):
        bounds = load_vector(table.lower_bounds, block)
        store_vector(table.stump_costs, block, bounds)
        store_vector(table.lower_bounds, block, minimum(bounds, two_split_bound))


@kernel
def find_min_split_cost(context: JobContext, costs: Int32Array, side_costs: Int32Array) -> float:
    """Return the minimum of `costs` plus both `side_costs`, converted from rounded units."""
    n_blocks, min_costs = len(costs) // LANES, broadcast_scalar(2 * MAX_ROUNDED_COST)
    for block in range(n_blocks):
        sides = load_vector(side_costs, block) + load_vector(side_costs, n_blocks + block)
        min_costs = minimum(min_costs, load_vector(costs, block) + sides)
    return float(reduce_min(min_costs) * context.rounded.unit)
