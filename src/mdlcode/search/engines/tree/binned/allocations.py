"""How a split divides the size limit and the range of outputs between its sides.

Both sides are first solved as if each could have everything. If the two subtrees conflict, the
allocations are divided into two sets that each exclude that pair, and those are solved in turn.
"""

from mdlcode.kernels.jit import inline_kernel, kernel
from mdlcode.kernels.work_counter import StopReason, stop_work
from mdlcode.search.engines.tree.binned.context import JobContext, Subproblem
from mdlcode.utils.arrays import Int32Array, Int64Array

# A set of allocations is a row of four limits. Side 0 gets between MIN_SIZE and MAX_SIZE splits.
# A rank between MIN_RANK and MAX_RANK separates the outputs of the lower and the higher side.
MIN_SIZE, MAX_SIZE, MIN_RANK, MAX_RANK = range(4)
STACK_SHAPE = (128, 4)


@inline_kernel
def push_all_allocations(problem: Subproblem, stack: Int64Array) -> None:
    stack[0, MIN_SIZE], stack[0, MAX_SIZE] = 0, problem.max_size - 1
    stack[0, MIN_RANK], stack[0, MAX_RANK] = problem.min_rank, problem.max_rank


@kernel
def create_side_problem(
    problem: Subproblem, limits: Int64Array, n_true: int, sign: int, side: int
) -> Subproblem:
    """Return the subproblem that allows a side everything that any of the allocations does."""
    middle, side_sign = problem.start + n_true, -sign if side else sign
    return Subproblem(
        middle if side else problem.start,
        problem.stop if side else middle,
        problem.max_depth - 1,
        problem.max_size - 1 - limits[MIN_SIZE] if side else limits[MAX_SIZE],
        limits[MIN_RANK] if side_sign > 0 else problem.min_rank,
        limits[MAX_RANK] if side_sign < 0 else problem.max_rank,
    )


@kernel
def divide_allocations(
    context: JobContext,
    problem: Subproblem,
    sign: int,
    subtrees: tuple[Int32Array, Int32Array],
    stack: Int64Array,
) -> bool:
    """If the `subtrees` conflict, replace ``stack[0]`` by two sets and return True."""
    # The conflict is that `needed` is above `available`.
    needed, available = len(subtrees[0]) // 2, problem.max_size - 1 - len(subtrees[1]) // 2
    min_field, max_field = MIN_SIZE, MAX_SIZE
    if needed <= available and sign:
        needed = _find_rank_range(context, subtrees[1 if sign > 0 else 0])[1]
        available = _find_rank_range(context, subtrees[0 if sign > 0 else 1])[0]
        min_field, max_field = MIN_RANK, MAX_RANK
    if needed <= available:
        return False
    if len(stack) < 3:
        stop_work(context.work_counter, StopReason.STACK_EXHAUSTED)
    for field in range(stack.shape[1]):
        stack[1, field] = stack[0, field]
    middle = (needed + available) // 2
    stack[0, max_field], stack[1, min_field] = middle, middle + 1
    return True


@kernel
def _find_rank_range(context: JobContext, tree: Int32Array) -> tuple[int, int]:
    ranks = context.outputs.ranks
    min_rank, max_rank = len(ranks), -1
    for node in tree:
        if node < 0:
            min_rank, max_rank = min(min_rank, ranks[~node]), max(max_rank, ranks[~node])
    return min_rank, max_rank
