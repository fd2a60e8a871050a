"""Branch and bound over splits, for one penalty. docs/search.md justifies each bound."""

import numpy as np

from mdlcode.kernels.arena import (
    allocate_array,
    count_free_bytes,
    get_arena_offset,
    int64,
    rewind_arena,
)
from mdlcode.kernels.bit_matrix import select_rows
from mdlcode.kernels.jit import inline_kernel, kernel
from mdlcode.kernels.simd import LANES
from mdlcode.kernels.work_counter import UNLIMITED_WORK, StopReason
from mdlcode.search.engines.tree.bitset.context import JobContext, is_pause_due, is_stopped
from mdlcode.search.engines.tree.bitset.depth_two import (
    Stump,
    find_best_depth_two_tree,
    find_best_stump,
)
from mdlcode.search.engines.tree.bitset.node import Node, create_node
from mdlcode.search.engines.tree.bitset.root_queue import (
    RootQueue,
    load_root_queue,
    store_root_queue,
)
from mdlcode.search.engines.tree.bitset.row_subset import (
    RowSubset,
    compute_size_bound,
    create_child_subset,
    load_known_tree,
)
from mdlcode.search.engines.tree.bitset.split_order import rank_splits
from mdlcode.search.engines.tree.bitset.split_table import (
    SPLIT_TABLE_BYTES_PER_CONDITION,
    SplitTable,
    create_split_table,
    find_min_split_cost,
    propagate_root_bounds,
    relax_bounds_to_any_depth,
)
from mdlcode.search.engines.tree.bitset.subproblem_cache import store_result
from mdlcode.search.engines.tree.cost_model import to_boolean
from mdlcode.search.engines.tree.encoding import NO_SPLIT, SearchResult, join_subtrees
from mdlcode.search.engines.tree.stages import UNLIMITED_WIDTH, SearchLimits
from mdlcode.utils.arrays import Float64Array, Int32Array, Int64Array

# Vector operations per unit of beam width. Above it, the depth-two step tries fewer roots.
_MAX_FULL_LOOKAHEAD_WORK = 30_000


@kernel
def count_level_bytes(bits: Int32Array, n_groups: int, n_outputs: int, n_table_words: int) -> int:
    """Return the arena size for both child subsets of a split, and for one child's node."""
    n_conditions, n_words = (len(bits) + 1) * LANES, bits.shape[1] + LANES
    per_condition = 4 * (n_words + n_groups + n_outputs) + SPLIT_TABLE_BYTES_PER_CONDITION + 96
    fixed = 64 * (n_words + max(n_groups, n_outputs)) + 16 * n_table_words + 4096
    return int(n_conditions * per_condition + fixed)


@kernel
def search_subtree(
    context: JobContext,
    node: Node,
    subset: RowSubset,
    limits: SearchLimits,
    upper_bound: float,
    root_queue: RootQueue,
    tree: Int32Array,
    arena: Int64Array,
) -> SearchResult:
    """Write the best tree with a cost below `upper_bound` to the front of `tree`.

    Candidate subtrees are built in the rest of `tree`.
    """
    depth, is_exact, is_root = limits.depth, limits.width == UNLIMITED_WIDTH, len(root_queue) > 0
    tree[0], ids = ~subset.leaf_output, node.condition_ids
    best = SearchResult(min(subset.leaf_cost, upper_bound), int64(subset.leaf_cost < upper_bound))
    if depth == 0 or len(ids) == 0:
        return SearchResult(subset.leaf_cost, best.length)

    table = create_split_table(context, node, arena)
    stump = find_best_stump(context, node, table, best.cost)
    if stump.condition != NO_SPLIT:
        best = SearchResult(stump.cost, _write_stump(ids, stump, tree))
    deeper_bound = compute_size_bound(context, subset, int64(2)) if depth > 1 else np.inf
    if best.cost <= deeper_bound:
        return _make_result(context, subset, table.costs, table.leaf_costs, deeper_bound, best)

    roots, untried_cost = allocate_array(arena, (len(ids),), np.int32), 0.0
    # At the root, depth-two trees are found by the main loop instead, which can be paused.
    if depth == 2 or not is_root:
        best = _search_depth_two(context, node, table, limits, roots, root_queue, best, tree, arena)
        deeper_bound = compute_size_bound(context, subset, int64(3)) if depth > 2 else np.inf
        if best.cost <= deeper_bound:
            return _make_result(
                context, subset, table.costs, table.lower_bounds, deeper_bound, best
            )
        # Any tree that remains has two splits on one side.
        untried_cost = context.split_costs.min_stump_cost + context.split_costs.min_growth_cost

    n_roots = _order_roots(
        context, node, subset, table, limits, roots, root_queue, len(tree), arena
    )
    child_limits = SearchLimits(depth - 1, limits.width if is_exact else max(limits.width // 2, 1))
    costs = allocate_array(arena, (2,), np.float64)  # of each side: exact, or else a lower bound
    loop_offset, n_completed = get_arena_offset(arena), n_roots
    for position in range(n_roots):
        if best.cost <= deeper_bound or is_stopped(context):
            n_completed = n_roots if best.cost <= deeper_bound else position
            break
        root = int64(roots[position])
        split_cost = context.split_costs.by_condition[ids[root]]
        if split_cost + _bound_both_sides(context, table, root, untried_cost) >= best.cost:
            continue
        rewind_arena(arena, loop_offset)
        children = (
            create_child_subset(context, node, subset, root, int64(0), depth - 1, arena),
            create_child_subset(context, node, subset, root, int64(1), depth - 1, arena),
        )
        start = middle = stop = best.length + 1
        _bound_children(context, table, root, children, costs, tree[start:])
        # The smaller side goes first: it is faster, and its cost tightens the other's upper bound.
        first_side = int64(table.weights[root] > node.total_weight // 2)
        child_offset, n_solved = get_arena_offset(arena), 0
        for side in (first_side, 1 - first_side):
            child, cost_limit = children[side], best.cost - split_cost - costs[1 - side]
            if costs[side] >= cost_limit:
                break
            subtree = tree[stop:]
            cost, length = load_known_tree(context, child, costs[side], subtree)
            if not length:
                rewind_arena(arena, child_offset)
                child_node = _create_child_node(context, node, child, root, side, arena)
                no_queue = root_queue[:0]
                cost, length = search_subtree(
                    context, child_node, child, child_limits, cost_limit, no_queue, subtree, arena
                )
                _memoise_result(context, child, cost, subtree[:length], is_exact)
            if not length and is_stopped(context):
                break
            costs[side] = cost if length else max(cost, costs[side])
            middle, stop, n_solved = stop, stop + length, n_solved + (length > 0)
            if not length or (is_exact and is_stopped(context)):
                break

        total_cost = split_cost + costs[0] + costs[1]
        if n_solved == 2 and total_cost < best.cost:
            tree[0] = ids[root]
            best = SearchResult(total_cost, join_subtrees(tree, start, middle, stop, first_side))
        if is_stopped(context):
            n_completed = position
            break
        if is_exact:
            propagate_root_bounds(context, node, table, root, costs[0], costs[1])
        if is_root:
            context.state.is_paused = is_pause_due(context)
    if is_root:
        store_root_queue(root_queue, ids, roots[n_completed:n_roots], table.lower_bounds)
    return _make_result(context, subset, table.costs, table.lower_bounds, np.inf, best)


@inline_kernel
def _make_result(
    context: JobContext,
    subset: RowSubset,
    split_costs: Int32Array,
    side_bounds: Int32Array,
    deeper_bound: float,
    best: SearchResult,
) -> SearchResult:
    """Return `best` if it is a tree, or else the strongest lower bound that is known."""
    if best.length:
        return best
    split_bound = find_min_split_cost(context, split_costs, side_bounds)
    return SearchResult(max(best.cost, min(subset.leaf_cost, split_bound, deeper_bound)), int64(0))


@inline_kernel
def _search_depth_two(
    context: JobContext,
    node: Node,
    table: SplitTable,
    limits: SearchLimits,
    roots: Int32Array,
    root_queue: RootQueue,
    best: SearchResult,
    tree: Int32Array,
    arena: Int64Array,
) -> SearchResult:
    """Improve `best` by the trees of depth two. `roots` is a buffer."""
    ids, bits, is_root = node.condition_ids, node.matrix.bits, len(root_queue) > 0
    n_roots, is_beam = len(ids), limits.width != UNLIMITED_WIDTH
    for index in range(n_roots):
        roots[index] = index
    if is_beam and n_roots * len(bits) * bits.shape[1] > _MAX_FULL_LOOKAHEAD_WORK * limits.width:
        n_roots = min(rank_splits(context, node, is_beam, roots, arena), 2 * limits.width)
    if is_root:
        n_roots = load_root_queue(root_queue, ids, roots[:n_roots], table.lower_bounds)
    pause_at_work = context.state.pause_at_work if is_root else UNLIMITED_WORK
    result, n_completed = find_best_depth_two_tree(
        context, node, table, roots[:n_roots], best.cost, pause_at_work
    )
    if is_root:
        store_root_queue(root_queue, ids, roots[n_completed:n_roots], table.lower_bounds)
    if result.root == NO_SPLIT:
        return best
    tree[0] = ids[result.root]
    length = 1 + _write_stump(ids, result.side_in, tree[1:])
    return SearchResult(result.cost, length + _write_stump(ids, result.side_out, tree[length:]))


@inline_kernel
def _order_roots(
    context: JobContext,
    node: Node,
    subset: RowSubset,
    table: SplitTable,
    limits: SearchLimits,
    roots: Int32Array,
    root_queue: RootQueue,
    tree_capacity: int,
    arena: Int64Array,
) -> int:
    """Fill `roots` with the splits to try. Return their count: 0 if another level does not fit."""
    relax_bounds_to_any_depth(context, table)
    n_ranked = rank_splits(context, node, limits.width != UNLIMITED_WIDTH, roots, arena)
    n_roots = min(n_ranked, limits.width)
    if len(root_queue):
        ids = node.condition_ids
        n_roots = load_root_queue(root_queue, ids, roots[:n_roots], table.lower_bounds)
    n_groups, n_outputs = len(node.counts), len(node.gains)
    level_bytes = count_level_bytes(node.matrix.bits, n_groups, n_outputs, len(subset.members))
    if limits.depth <= context.min_remaining_depth:
        context.state.truncation_reason, n_roots = StopReason.STACK_EXHAUSTED.value, 0
    elif level_bytes > count_free_bytes(arena) or tree_capacity < 8 * node.n_rows + 32:
        context.state.truncation_reason, n_roots = StopReason.OUT_OF_MEMORY.value, 0
    return n_roots


@inline_kernel
def _bound_both_sides(
    context: JobContext, table: SplitTable, root: int, untried_cost: float
) -> float:
    """Return a lower bound on both subtrees, given that one costs at least `untried_cost`."""
    bound_in = table.lower_bounds[0, root] * context.rounded.unit
    bound_out = table.lower_bounds[1, root] * context.rounded.unit
    return float(max(bound_in + bound_out, min(bound_in, bound_out) + untried_cost))


@inline_kernel
def _bound_children(
    context: JobContext,
    table: SplitTable,
    root: int,
    children: tuple[RowSubset, RowSubset],
    bounds: Float64Array,
    buffer: Int32Array,
) -> None:
    """Fill `bounds` with the strongest of the similarity, stump, size and memoised bounds."""
    unit = context.rounded.unit
    for side in range(2):
        child = children[side]
        two_split_bound = compute_size_bound(context, child, int64(2))
        stump_bound = min(table.stump_costs[side, root] * unit, two_split_bound)
        size_bound = compute_size_bound(context, child, int64(1))
        bound = max(table.lower_bounds[side, root] * unit, stump_bound, size_bound)
        bounds[side], _ = load_known_tree(context, child, bound, buffer)


@inline_kernel
def _create_child_node(
    context: JobContext, node: Node, child: RowSubset, root: int, side: int, arena: Int64Array
) -> Node:
    context.work_counter.used += 3 * len(node.matrix.bits) * node.matrix.bits.shape[1]
    matrix = select_rows(node.matrix, root, side == 0, child.group_counts, arena)
    return create_node(context, matrix, node.condition_ids, to_boolean(True), arena)


@inline_kernel
def _memoise_result(
    context: JobContext, subset: RowSubset, cost: float, tree: Int32Array, is_exact: bool
) -> None:
    if not is_stopped(context):
        store_result(context.job_cache, subset.key, cost, tree)
        # A beam search would repeat most of its work on resuming, so it pauses only at the root.
        context.state.is_paused = is_exact and is_pause_due(context)


@kernel
def _write_stump(condition_ids: Int32Array, stump: Stump, tree: Int32Array) -> int:
    if stump.condition == NO_SPLIT:
        tree[0] = ~stump.output_in
        return 1
    tree[0], tree[1], tree[2] = condition_ids[stump.condition], ~stump.output_in, ~stump.output_out
    return 3
