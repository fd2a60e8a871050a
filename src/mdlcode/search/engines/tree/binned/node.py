"""The distinct splits of a subproblem's rows, with their channel sums and lower bounds."""

from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

from mdlcode.kernels.arena import allocate_array, int64, uint64
from mdlcode.kernels.jit import inline_kernel, kernel
from mdlcode.search.engines.tree.binned.context import BASE_LOSS, JobContext, Subproblem
from mdlcode.search.engines.tree.encoding import NO_SPLIT
from mdlcode.search.engines.tree.float_vectors import load_quad, make_vector, store_lanes
from mdlcode.utils.arrays import Float64Array, Int64Array


class Node(NamedTuple):
    """Its split i is the problem's `split_ids[i]`. Side 0 is where a split is true."""

    split_ids: Int64Array
    index_by_entry: Int64Array  # the last kept split that a row's entry implies, or NO_SPLIT
    chain_stops: Int64Array  # the index after each split's chain
    totals: Float64Array  # [channel]
    sums: Float64Array  # [channel, i]: over side 0
    costs: Float64Array
    side_bounds: Float64Array  # [side, i]: a lower bound on the best subtree
    bounds: Float64Array  # a lower bound on the best tree with this root
    priorities: Float64Array  # the lowest is searched next; infinite once it has been searched


@register_jitable(_nrt=False)  # type: ignore[untyped-decorator]
def count_node_bytes(n_splits: int, n_channels: int) -> int:
    """Return the arena size for one level of the search."""
    return 8 * (n_splits + 8) * (4 * n_channels + 40) + 16_384


@kernel
def create_node(
    context: JobContext, subproblem: Subproblem, totals: Float64Array, arena: Int64Array
) -> Node:
    """Return a node whose bounds and priorities are uninitialised."""
    n_all, chain_ids = len(context.split_costs), context.chains.chain_ids
    all_sums = allocate_array(arena, (len(totals), n_all), np.float64)
    _sum_channels(context, subproblem, all_sums, arena)
    split_ids = allocate_array(arena, (n_all,), np.int64)
    index_by_entry = allocate_array(arena, (n_all,), np.int64)
    counts, n_rows = all_sums[context.statistics.count_channel], subproblem.stop - subproblem.start
    n_kept = _keep_distinct_splits(context, counts, n_rows, split_ids, index_by_entry)
    node = Node(
        split_ids[:n_kept],
        index_by_entry,
        allocate_array(arena, (n_kept,), np.int64),
        totals,
        allocate_array(arena, (len(totals), n_kept), np.float64),
        allocate_array(arena, (n_kept,), np.float64),
        allocate_array(arena, (2, n_kept), np.float64),
        allocate_array(arena, (n_kept,), np.float64),
        allocate_array(arena, (n_kept,), np.float64),
    )
    chain_stop = n_kept
    for index in range(n_kept - 1, -1, -1):
        split = uint64(split_ids[index])
        if chain_ids[split] != chain_ids[split_ids[chain_stop - 1]]:
            chain_stop = index + 1
        node.chain_stops[index], node.costs[index] = chain_stop, context.split_costs[split]
        for channel in range(len(totals)):
            node.sums[channel, index] = all_sums[channel, split]
    return node


@kernel
def _sum_channels(
    context: JobContext, subproblem: Subproblem, sums: Float64Array, arena: Int64Array
) -> None:
    """Fill ``sums[channel, split]``, for four channels in each pass over the rows."""
    chains, rows = context.chains, context.rows[subproblem.start : subproblem.stop]
    starts, entries, chain_ids = chains.entry_starts, chains.entries, chains.chain_ids
    values, last, zero = context.statistics.values, len(sums) - 1, make_vector((0.0, 0.0, 0.0, 0.0))
    cells = allocate_array(arena, (len(chain_ids), 4), np.float64)
    for first in range(0, len(sums), 4):
        for split in range(len(cells)):
            store_lanes(cells, 4 * split, zero)
        a, b = values[first], values[min(first + 1, last)]
        c, d = values[min(first + 2, last)], values[min(first + 3, last)]
        for row in rows:
            quad = make_vector((a[row], b[row], c[row], d[row]))
            for position in range(uint64(starts[row]), uint64(starts[row + 1])):
                offset = 4 * int64(entries[position])
                store_lanes(cells, offset, load_quad(cells, offset) + quad)
        running_sum, chain_id = zero, -1
        for split in range(len(cells) - 1, -1, -1):
            running_sum = running_sum if chain_ids[split] == chain_id else zero
            running_sum, chain_id = running_sum + load_quad(cells, 4 * split), chain_ids[split]
            store_lanes(cells, 4 * split, running_sum)
        for channel in range(first, min(first + 4, len(sums))):
            for split in range(len(cells)):
                sums[uint64(channel), split] = cells[split, uint64(channel - first)]
    n_entries = len(rows) * (3 + len(entries) // len(context.rows))
    context.work_counter.used += 400 + (last // 4 + 1) * n_entries + 4 * sums.size


@kernel
def _keep_distinct_splits(
    context: JobContext,
    counts: Float64Array,
    n_rows: int,
    split_ids: Int64Array,
    index_by_entry: Int64Array,
) -> int:
    """Keep each chain's shortest split for each allowed bipartition, and return their count."""
    chain_ids, costs = context.chains.chain_ids, context.split_costs
    min_leaf_rows, n_kept, last_index = context.statistics.min_leaf_rows, 0, int64(NO_SPLIT)
    for split in range(len(counts)):
        if split and chain_ids[split] != chain_ids[split - 1]:
            last_index = NO_SPLIT
        if min_leaf_rows <= counts[split] <= n_rows - min_leaf_rows:
            if last_index == NO_SPLIT or counts[split] != counts[split - 1]:
                split_ids[n_kept], last_index, n_kept = split, n_kept, n_kept + 1
            elif costs[split] < costs[split_ids[last_index]]:
                split_ids[last_index] = split
        index_by_entry[split] = last_index
    return n_kept


@kernel
def partition_rows(context: JobContext, subproblem: Subproblem, split: int) -> None:
    """Move the rows on which `split` is true to the front."""
    rows, bitset = context.rows[subproblem.start : subproblem.stop], context.chains.bitsets[split]
    middle = np.uint64(0)
    for index in range(len(rows)):
        row = rows[index]
        rows[index] = rows[middle]
        rows[middle] = row
        middle += (bitset[row >> np.uint32(6)] >> (np.uint64(row) & np.uint64(63))) & np.uint64(1)
    context.work_counter.used += 3 * len(rows)


@inline_kernel
def get_side_sum(node: Node, channel: int, index: int, side: int) -> float:
    inside = node.sums[channel, index]
    return float(node.totals[channel] - inside if side else inside)


@kernel
def select_split(node: Node, upper_bound: float) -> int:
    """Return the next split whose bound is below `upper_bound`, or NO_SPLIT."""
    best_index, best_priority = int64(NO_SPLIT), np.inf
    for index in range(len(node.bounds)):
        if node.priorities[index] < best_priority and node.bounds[index] < upper_bound:
            best_index, best_priority = index, node.priorities[index]
    return best_index


@kernel
def propagate_bounds(context: JobContext, node: Node, index: int, costs: Float64Array) -> None:
    """Record that the sides of split `index` cost at least `costs`, and bound its whole chain.

    More rows never cost less, and with labels fewer rows save at most their base loss. Neither
    holds under `min_samples_leaf`, where more rows can make a split legal.
    """
    statistics, base_losses = context.statistics, node.sums[BASE_LOSS]
    start, stop = index, index + 1
    if statistics.min_leaf_rows == 1:
        stop = node.chain_stops[index]
        while start and node.chain_stops[start - 1] == stop:
            start -= 1
    for other in range(start, stop):
        saving = np.inf if statistics.is_squared else abs(base_losses[other] - base_losses[index])
        bound_in = max(node.side_bounds[0, other], costs[0] - (saving if other > index else 0))
        bound_out = max(node.side_bounds[1, other], costs[1] - (saving if other < index else 0))
        node.side_bounds[0, other], node.side_bounds[1, other] = bound_in, bound_out
        node.bounds[other] = max(node.bounds[other], node.costs[other] + bound_in + bound_out)
