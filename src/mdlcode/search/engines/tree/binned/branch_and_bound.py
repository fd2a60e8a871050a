"""Branch and bound over splits, for one penalty. docs/search.md justifies each bound."""

import numpy as np

from mdlcode.kernels.arena import (
    allocate_array,
    count_free_bytes,
    get_arena_offset,
    int64,
    rewind_arena,
)
from mdlcode.kernels.hashing import mix_hash
from mdlcode.kernels.jit import inline_kernel, kernel
from mdlcode.kernels.work_counter import StopReason, is_work_exhausted, stop_work
from mdlcode.search.engines.tree.binned.allocations import (
    STACK_SHAPE,
    create_side_problem,
    divide_allocations,
    push_all_allocations,
)
from mdlcode.search.engines.tree.binned.bounds import bound_splits
from mdlcode.search.engines.tree.binned.context import JobContext, Subproblem, find_best_leaf
from mdlcode.search.engines.tree.binned.node import (
    Node,
    count_node_bytes,
    create_node,
    get_side_sum,
    partition_rows,
    propagate_bounds,
    select_split,
)
from mdlcode.search.engines.tree.bitset.subproblem_cache import (
    SubproblemKey,
    load_result,
    store_result,
)
from mdlcode.search.engines.tree.encoding import NO_SPLIT, SearchResult, join_subtrees
from mdlcode.utils.arrays import Array, Float64Array, Int32Array, Int64Array

# A root queue has one record per split of the problem. Below the root it is empty.
ROOT_DTYPE = np.dtype([("priority", "f8"), ("bound_in", "f8"), ("bound_out", "f8")])
UNRANKED = -np.inf  # a root's priority before the first job; infinite if it is not to be searched

_MAX_SIZE_EXPONENT = 40


@kernel
def search_subtree(
    context: JobContext,
    problem: Subproblem,
    totals: Float64Array,
    upper_bound: float,
    root_queue: Array,
    tree: Int32Array,
    arena: Int64Array,
) -> SearchResult:
    """Write the best tree with a cost below `upper_bound` to the front of `tree`.

    `totals` are the rows' channel sums. Candidate subtrees are built in the rest of `tree`.
    """
    problem = _tighten_limits(context, problem)
    leaf_cost, output = find_best_leaf(context, totals, problem)
    tree[0] = ~output
    if problem.max_depth == 0 or min(leaf_cost, upper_bound) <= context.min_stump_cost:
        cost = min(leaf_cost, context.min_stump_cost) if problem.max_depth else leaf_cost
        return SearchResult(cost, int64(leaf_cost < upper_bound))
    key = _compute_key(context, problem)
    cost, length = _load_known_tree(context, key, tree)
    if length > 0 or cost >= upper_bound or not _has_memory(context, problem, tree, arena):
        return SearchResult(cost, length if cost < upper_bound else 0)

    best = SearchResult(min(leaf_cost, upper_bound), int64(leaf_cost < upper_bound))
    arena_offset = get_arena_offset(arena)
    node = create_node(context, problem, totals, arena)
    bound_splits(context, node, problem, arena)
    _load_root_queue(root_queue, node)
    stack = allocate_array(arena, STACK_SHAPE, np.int64)
    side_costs = allocate_array(arena, (len(stack), 2), np.float64)  # exact, or lower bounds
    side_totals = allocate_array(arena, (2, len(totals)), np.float64)
    for _ in range(len(node.costs)):
        index = _select_next_split(context, node, best.cost, root_queue)
        if index == NO_SPLIT:
            break
        split, top, is_relaxed = node.split_ids[index], 0, True
        n_true = _prepare_sides(context, node, problem, index, side_totals, side_costs[0])
        push_all_allocations(problem, stack)
        # The smaller side goes first: it is faster, and its cost tightens the other's upper bound.
        first_side, sign = (
            int64(2 * n_true > problem.stop - problem.start),
            context.chains.signs[split],
        )
        while top >= 0 and not is_work_exhausted(context.work_counter):
            costs, n_solved = side_costs[top], 0
            start = middle = stop = best.length + 1
            for side in (first_side, 1 - first_side):
                cost_limit = best.cost - node.costs[index] - costs[1 - side]
                if costs[side] >= cost_limit:
                    break
                child = create_side_problem(problem, stack[top], n_true, sign, side)
                cost, length = search_subtree(
                    context,
                    child,
                    side_totals[side],
                    cost_limit,
                    root_queue[:0],
                    tree[stop:],
                    arena,
                )
                costs[side] = cost if length else max(cost, costs[side])
                middle, stop, n_solved = stop, stop + length, n_solved + (length > 0)
                if not length:
                    break
            if is_relaxed and not is_work_exhausted(context.work_counter):
                propagate_bounds(context, node, index, costs)
            cost, is_relaxed = node.costs[index] + costs[0] + costs[1], False
            if n_solved == 2 and cost < best.cost:
                subtrees = (tree[start:middle], tree[middle:stop])
                subtrees = (subtrees[first_side], subtrees[1 - first_side])
                if divide_allocations(context, problem, sign, subtrees, stack[top:]):
                    top += 1
                    side_costs[top, 0], side_costs[top, 1] = costs[0], costs[1]
                    continue
                tree[0] = split
                best = SearchResult(cost, join_subtrees(tree, start, middle, stop, first_side))
            top -= 1
        if not is_work_exhausted(context.work_counter):
            node.priorities[index] = np.inf
    rewind_arena(arena, arena_offset)
    return _record_result(context, node, key, leaf_cost, best, root_queue, tree)


@inline_kernel
def _tighten_limits(context: JobContext, problem: Subproblem) -> Subproblem:
    """Lower each limit to what the others imply, so that equal subproblems have equal keys."""
    max_leaves = max((problem.stop - problem.start) // context.statistics.min_leaf_rows, 1)
    size = min(
        problem.max_size, max_leaves - 1, (1 << min(problem.max_depth, _MAX_SIZE_EXPONENT)) - 1
    )
    start, stop, depth, _, min_rank, max_rank = problem
    return Subproblem(start, stop, min(depth, size), size, min_rank, max_rank)


@kernel
def _compute_key(context: JobContext, problem: Subproblem) -> SubproblemKey:
    low = high = np.uint64(0)
    for limit in (problem.max_depth, problem.max_size, problem.min_rank, problem.max_rank):
        low = mix_hash(low + np.uint64(limit + 1))
        high = mix_hash(high ^ low)
    row_hashes = context.row_hashes
    for row in context.rows[problem.start : problem.stop]:
        low, high = low + row_hashes[row, 0], high + row_hashes[row, 1]
    context.work_counter.used += 100 + problem.stop - problem.start
    return int64(low), int64(high)


@inline_kernel
def _load_known_tree(context: JobContext, key: SubproblemKey, tree: Int32Array) -> SearchResult:
    cost, length = load_result(context.job_cache, key, tree)
    if length < 0:
        cost, length = load_result(context.shared_cache, key, tree)
    return SearchResult(cost if length >= 0 else -np.inf, max(length, 0))


@inline_kernel
def _has_memory(
    context: JobContext, problem: Subproblem, tree: Int32Array, arena: Int64Array
) -> bool:
    """Return whether another level fits, and stop the search if it does not."""
    n_bytes = count_node_bytes(len(context.split_costs), len(context.statistics.values))
    if n_bytes > count_free_bytes(arena) or len(tree) < 8 * problem.max_size + 32:
        stop_work(context.work_counter, StopReason.OUT_OF_MEMORY)
        return False
    return True


@inline_kernel
def _select_next_split(context: JobContext, node: Node, cost: float, root_queue: Array) -> int:
    work_counter = context.work_counter
    is_paused = len(root_queue) and work_counter.used >= context.pause_at_work
    if is_paused or is_work_exhausted(work_counter):
        return NO_SPLIT
    work_counter.used += 50 + len(node.costs)
    return select_split(node, cost)


@kernel
def _prepare_sides(
    context: JobContext,
    node: Node,
    problem: Subproblem,
    index: int,
    side_totals: Float64Array,
    side_costs: Float64Array,
) -> int:
    """Fill both sides' sums and bounds, partition the rows, and return the size of side 0."""
    for side in range(2):
        side_costs[side] = node.side_bounds[side, index]
        for channel in range(len(node.totals)):
            side_totals[side, channel] = get_side_sum(node, channel, index, side)
    if problem.max_depth > 1:  # a leaf needs only its sums
        partition_rows(context, problem, node.split_ids[index])
    return int(node.sums[context.statistics.count_channel, index])


@kernel
def _load_root_queue(root_queue: Array, node: Node) -> None:
    for index in range(len(node.split_ids) if len(root_queue) else 0):
        root, side_bounds = root_queue[node.split_ids[index]], node.side_bounds[:, index]
        if root.priority != UNRANKED:
            node.priorities[index] = root.priority
            side_bounds[0], side_bounds[1] = root.bound_in, root.bound_out
            bound = node.costs[index] + root.bound_in + root.bound_out
            node.bounds[index] = max(node.bounds[index], bound)


@kernel
def _record_result(
    context: JobContext,
    node: Node,
    key: SubproblemKey,
    leaf_cost: float,
    best: SearchResult,
    root_queue: Array,
    tree: Int32Array,
) -> SearchResult:
    """Update the root queue or the cache. Without a tree, return the strongest lower bound."""
    if len(root_queue):
        for index, split in enumerate(node.split_ids):
            root = root_queue[split]
            root.priority = node.priorities[index] if node.bounds[index] < best.cost else np.inf
            root.bound_in, root.bound_out = node.side_bounds[0, index], node.side_bounds[1, index]
    elif not is_work_exhausted(context.work_counter):
        if not best.length:
            lower_bound = leaf_cost
            for bound in node.bounds:
                lower_bound = min(lower_bound, bound)
            best = SearchResult(max(best.cost, lower_bound), int64(0))
        store_result(context.job_cache, key, best.cost, tree[: best.length])
    return best
