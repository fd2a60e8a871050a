"""A subproblem: its rows, and only the conditions that an optimal tree for them may need.

Each dominance rule also holds on every subset of the rows, and replaces a tree by one of no greater
depth or cost. So a child starts from its parent's remaining conditions.
"""

from typing import NamedTuple

import numpy as np

from mdlcode.kernels.arena import allocate_array, int64
from mdlcode.kernels.bit_matrix import (
    BitMatrix,
    count_blocks,
    gather_conditions,
    get_condition_word,
    get_row_mask,
)
from mdlcode.kernels.hashing import get_first_slot, get_next_slot
from mdlcode.kernels.jit import inline_kernel, kernel
from mdlcode.kernels.simd import (
    LANES,
    broadcast_scalar,
    count_ones,
    load_vector,
    maximum,
    minimum,
    store_vector,
)
from mdlcode.search.engines.tree.bitset.context import JobContext, round_cost
from mdlcode.search.engines.tree.cost_model import get_gaining_groups
from mdlcode.search.engines.tree.encoding import NO_SPLIT
from mdlcode.utils.arrays import Int32Array, Int64Array

_HASH_MULTIPLIER = 0x2C1B3C6D
_EMPTY = -1


class Node(NamedTuple):
    """Its condition i is the problem's `condition_ids[i]`. Gains and weights are rounded."""

    matrix: BitMatrix
    condition_ids: Int32Array
    counts: Int32Array  # [group, i]: the rows on which condition i is true
    gains: Int32Array  # [output, i]: the gain of the output on those rows
    total_gains: Int32Array  # [output]: its gain on all rows
    n_rows: int
    total_weight: int


class _ConditionSummary(NamedTuple):
    weights: Int32Array  # of the rows on which each condition is true, rounded up
    max_savings: Int32Array  # an upper bound on what a split on it saves
    hashes: Int32Array  # equal for a condition and its complement


@kernel
def create_node(
    context: JobContext,
    matrix: BitMatrix,
    condition_ids: Int32Array,
    in_place: bool,
    arena: Int64Array,
) -> Node:
    """Remove the dominated conditions. With `in_place`, `matrix.bits` is overwritten."""
    n_rows, total_weight = 0, 0
    for group, count in enumerate(matrix.group_counts):
        n_rows, total_weight = n_rows + count, total_weight + count * context.rounded.weights[group]
    summary = _summarise_conditions(context, matrix, arena)
    kept = allocate_array(arena, (len(condition_ids),), np.int32)
    n_kept = _remove_dominated(context, condition_ids, summary, kept)
    n_kept = _remove_duplicates(
        context, matrix, condition_ids, summary.hashes, kept[:n_kept], arena
    )

    kept_ids = allocate_array(arena, (n_kept,), np.int32)
    for index in range(n_kept):
        kept_ids[index] = condition_ids[kept[index]]
    bits = matrix.bits[: count_blocks(n_kept)]
    if n_kept < len(condition_ids):
        bits = bits if in_place else allocate_array(arena, bits.shape, np.int32)
        gather_conditions(matrix.bits, kept, n_kept, bits)
    reduced = BitMatrix(bits, matrix.starts, matrix.group_counts)
    counts = allocate_array(arena, (len(matrix.group_counts), len(bits) * LANES), np.int32)
    _count_rows(reduced, counts)
    gains, total_gains = _compute_gains(context, matrix.group_counts, counts, arena)
    work_per_condition = bits.shape[1] + len(counts)
    context.work_counter.used += 600 + 6 * len(condition_ids) + n_kept * work_per_condition // 2
    return Node(reduced, kept_ids, counts, gains, total_gains, n_rows, total_weight)


@inline_kernel
def count_side_rows(node: Node, group: int, root: int, side: int) -> int:
    """Count the rows of `group` on which `root` is true (side 0) or false (side 1)."""
    n_rows = node.matrix.group_counts[group]
    n_true = n_rows if root == NO_SPLIT else node.counts[group, root]
    return int(n_rows - n_true if side else n_true)


@kernel
def _count_rows(matrix: BitMatrix, counts: Int32Array) -> None:
    bits, starts, group_counts = matrix
    n_blocks, n_groups = len(bits), len(group_counts)
    for block in range(n_blocks):
        for group in range(n_groups):
            count = broadcast_scalar(0)
            for word in range(starts[group], starts[group + 1]):
                count = count + count_ones(load_vector(bits, block * bits.shape[1] + word))
            store_vector(counts, group * n_blocks + block, count)


@kernel
def _compute_gains(
    context: JobContext, group_counts: Int64Array, counts: Int32Array, arena: Int64Array
) -> tuple[Int32Array, Int32Array]:
    row_gains, n_blocks = context.rounded.gains, counts.shape[1] // LANES
    gains = allocate_array(arena, (len(row_gains), n_blocks * LANES), np.int32)
    total_gains = allocate_array(arena, (len(row_gains),), np.int32)
    for output in range(len(row_gains)):
        start, stop = get_gaining_groups(context.costs, output)
        total_gains[output] = 0
        for group in range(start, stop):
            total_gains[output] += group_counts[group] * row_gains[output, group]
        for block in range(n_blocks):
            gain = broadcast_scalar(0)
            for group in range(start, stop):
                count = load_vector(counts, group * n_blocks + block)
                gain = gain + count * row_gains[output, group]
            store_vector(gains, output * n_blocks + block, gain)
    return gains, total_gains


@kernel
def _summarise_conditions(
    context: JobContext, matrix: BitMatrix, arena: Int64Array
) -> _ConditionSummary:
    """Without a split, one side's rows use the other's subtree and lose at most their weight.

    That removes their own subtree, which costs at least as much as a leaf or the smallest stump.
    """
    bits, starts, group_counts = matrix
    n_blocks, n_words, _ = bits.shape
    weights = allocate_array(arena, (n_blocks * LANES,), np.int32)
    max_savings = allocate_array(arena, (n_blocks * LANES,), np.int32)
    hashes = allocate_array(arena, (n_blocks * LANES,), np.int32)
    rounded, all_rows_hash, total = context.rounded, broadcast_scalar(0), 0
    for group in range(len(group_counts)):
        total += group_counts[group] * (rounded.weights[group] + rounded.max_weight_error)
        for word in range(starts[group], starts[group + 1]):
            all_rows_hash = (all_rows_hash + get_row_mask(matrix, group, word)) * _HASH_MULTIPLIER
    min_leaf = round_cost(context.costs.min_leaf_cost, rounded.unit)
    min_stump = round_cost(context.split_costs.min_stump_cost, rounded.unit)
    for block in range(n_blocks):
        weight_in = linear_hash = max_gain_in = max_gain_out = broadcast_scalar(0)
        for group in range(len(group_counts)):
            count = broadcast_scalar(0)
            for word in range(starts[group], starts[group + 1]):
                rows = load_vector(bits, block * n_words + word)
                count = count + count_ones(rows)
                linear_hash = (linear_hash + rows) * _HASH_MULTIPLIER
            row_weight = rounded.weights[group] + rounded.max_weight_error
            group_in = count * row_weight
            weight_in, max_gain_in = weight_in + group_in, maximum(max_gain_in, group_in)
            max_gain_out = maximum(max_gain_out, group_counts[group] * row_weight - group_in)
        if not context.costs.is_diagonal:  # one output may then gain on every group
            max_gain_in, max_gain_out = weight_in, total - weight_in
        saving_in = maximum(max_gain_in - min_leaf, weight_in - min_stump)
        saving_out = maximum(max_gain_out - min_leaf, (total - min_stump) - weight_in)
        store_vector(max_savings, block, minimum(saving_in, saving_out))
        store_vector(weights, block, weight_in)
        symmetric = minimum(linear_hash, all_rows_hash - linear_hash)
        store_vector(hashes, block, ((symmetric ^ (symmetric >> 15)) * _HASH_MULTIPLIER) >> 8)
    return _ConditionSummary(weights, max_savings, hashes)


@kernel
def _remove_dominated(
    context: JobContext, condition_ids: Int32Array, summary: _ConditionSummary, kept: Int32Array
) -> int:
    """Fill `kept` with the conditions that can save more than they cost, and return their count.

    Moving a threshold costs at most the weight of the rows that change sides.
    """
    unit, split_costs = context.rounded.unit, context.split_costs.by_condition
    threshold_group_ids, n_kept, has_thresholds = context.splits.threshold_group_ids, 0, False
    for index, condition in enumerate(condition_ids):
        kept[np.uint64(n_kept)] = index
        n_kept += unit * summary.max_savings[index] > split_costs[np.uint32(condition)]
        has_thresholds |= threshold_group_ids[np.uint32(condition)] >= 0
    # Each pass compares a threshold with its predecessors, then reverses the list.
    for _ in range(2 if has_thresholds else 0):
        n_remaining, previous_group, previous_weight, substitute_cost = 0, -1, 0, np.inf
        for position in range(n_kept):
            index = kept[position]
            cost = split_costs[condition_ids[index]]
            group = threshold_group_ids[condition_ids[index]]
            substitute_cost += unit * abs(summary.weights[index] - previous_weight)
            if previous_group < 0 or group != previous_group:
                substitute_cost = np.inf
            kept[n_remaining] = index
            n_remaining += cost <= substitute_cost
            previous_group, previous_weight = group, summary.weights[index]
            substitute_cost = min(substitute_cost, cost)
        n_kept = n_remaining
        for low in range(n_kept // 2):
            high = n_kept - 1 - low
            kept[low], kept[high] = kept[high], kept[low]
    return n_kept


@kernel
def _remove_duplicates(
    context: JobContext,
    matrix: BitMatrix,
    condition_ids: Int32Array,
    hashes: Int32Array,
    kept: Int32Array,
    arena: Int64Array,
) -> int:
    """Keep the shortest condition for each bipartition of the rows, and return their count."""
    lengths, n_slots = context.splits.lengths, int64(64)
    while n_slots < 4 * len(kept):
        n_slots *= 2
    slots = allocate_array(arena, (n_slots,), np.int32)
    for slot in range(n_slots):
        slots[slot] = _EMPTY
    for position in range(len(kept)):
        index = kept[position]
        slot = get_first_slot(int64(hashes[index]), n_slots)
        while slots[slot] != _EMPTY:
            stored = kept[slots[slot]]
            if hashes[stored] == hashes[index] and _is_same_split(matrix, stored, index):
                break
            slot = get_next_slot(slot, n_slots)
        if slots[slot] == _EMPTY:
            slots[slot] = position
        elif lengths[condition_ids[index]] < lengths[condition_ids[kept[slots[slot]]]]:
            kept[slots[slot]], slots[slot] = _EMPTY, position
        else:
            kept[position] = _EMPTY
    n_remaining = 0
    for position in range(len(kept)):
        kept[n_remaining] = kept[position]
        n_remaining += kept[position] != _EMPTY
    return n_remaining


@kernel
def _is_same_split(matrix: BitMatrix, left: int, right: int) -> bool:
    """Return whether two conditions are equal or complementary."""
    differing = agreeing = np.uint32(0)
    for group in range(len(matrix.group_counts)):
        for word in range(matrix.starts[group], matrix.starts[group + 1]):
            left_word = get_condition_word(matrix.bits, left, word)
            difference = left_word ^ get_condition_word(matrix.bits, right, word)
            differing |= difference
            agreeing |= difference ^ get_row_mask(matrix, group, word)
    return bool(differing == 0 or agreeing == 0)
