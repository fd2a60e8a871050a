"""One linear solve. A long one runs in rounds, in which parallel jobs divide the root splits.

A job depends only on the results of earlier rounds, never on the thread count or the clock.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from mdlcode.kernels.arena import allocate_array, borrow_array, reset_arena
from mdlcode.kernels.bit_matrix import BitMatrix, build_bit_matrix
from mdlcode.kernels.irreducible_loss import find_minority_rows
from mdlcode.kernels.jit import allocating_kernel, entry_kernel
from mdlcode.kernels.simd import LANES, popcount
from mdlcode.kernels.struct_pointer import get_struct_pointer
from mdlcode.kernels.work_counter import (
    UNLIMITED_WORK,
    StopReason,
    WorkCounter,
    is_work_exhausted,
    stop_work,
)
from mdlcode.search.config import TUNING
from mdlcode.search.engines.tree.bitset.branch_and_bound import count_level_bytes, search_subtree
from mdlcode.search.engines.tree.bitset.context import (
    JobContext,
    JobState,
    SplitInputs,
    build_rounded_costs,
    build_split_costs,
    create_job_state,
)
from mdlcode.search.engines.tree.bitset.node import create_node
from mdlcode.search.engines.tree.bitset.root_queue import (
    RootQueue,
    create_full_queue,
    distribute_roots,
    list_open_roots,
)
from mdlcode.search.engines.tree.bitset.row_subset import create_row_subset
from mdlcode.search.engines.tree.bitset.subproblem_cache import (
    SubproblemCache,
    create_cache,
    merge_caches,
)
from mdlcode.search.engines.tree.cost_model import (
    LeafInputs,
    build_cost_model,
    count_cost_model_bytes,
    to_boolean,
)
from mdlcode.search.engines.tree.encoding import EncodedTree
from mdlcode.search.engines.tree.stages import UNLIMITED_WIDTH, SearchLimits
from mdlcode.search.objective import PenaltyWeights
from mdlcode.search.parallel import WorkspacePool, run_parallel_jobs
from mdlcode.search.problem import SearchProblem
from mdlcode.utils.arrays import Int32Array, Int64Array, UInt64Array

_MAX_RECURSION_DEPTH = 250  # fits the default stack of a thread
# Jobs per round: parallelism against the pruning lost while jobs do not share bounds. A solve gets
# more jobs once it has run so long that a round is a small part of it.
_MIN_JOBS, _MAX_JOBS, _WORK_PER_JOB = 8, 64, 100_000_000
_ROUNDS_PER_DOUBLING = 64  # of the total work: bound sharing against synchronisation
_WORK_PER_CACHE_ENTRY = 1_500  # sizes a job's cache: allocation time against evictions
# The arena holds this many full-size levels, plus extra bytes for the deeper, smaller ones.
_FULL_SIZE_LEVELS, _EXTRA_ARENA_BYTES = 6, 2**27


class _SolverInputs(NamedTuple):
    leaves: LeafInputs
    splits: SplitInputs
    group_starts: Int64Array
    group_counts: Int64Array
    minority_rows: UInt64Array
    min_error_loss: float


class _Round(NamedTuple):
    """The arguments that all jobs of a round share."""

    penalty_weights: PenaltyWeights
    limits: SearchLimits
    upper_bound: float
    root_bits: Int32Array
    root_condition_ids: Int32Array
    shared_cache: SubproblemCache
    job_work: int  # the work after which a job pauses


class _Workspace(NamedTuple):
    tree: Int32Array
    arena: Int64Array


class _JobResult(NamedTuple):
    tree: EncodedTree | None
    root_bits: Int32Array  # without dominated conditions; it points into the job's arena
    root_condition_ids: Int32Array
    root_queue: RootQueue
    cache: SubproblemCache
    truncation_reason: int
    work: int


class TreeSolver:
    """Finds optimal trees over a fixed set of conditions."""

    def __init__(
        self,
        problem: SearchProblem,
        leaves: LeafInputs,
        splits: SplitInputs,
        max_depth: int,
        n_threads: int,
    ) -> None:
        best_outputs = problem.best_output_by_group[problem.group_ids]
        self._bits, starts, group_counts, minority_rows, n_minority, level_bytes = _pack_problem(
            splits.bitsets, problem.group_ids, best_outputs, *leaves.losses.shape
        )
        self._inputs = _SolverInputs(
            leaves, splits, starts, group_counts, minority_rows, problem.min_error_loss
        )
        self.min_loss = n_minority * problem.min_error_loss
        self._condition_ids = np.arange(len(splits.lengths), dtype=np.int32)
        self._n_threads, self._empty_cache = n_threads, create_cache(1)
        arena_bytes = count_cost_model_bytes(leaves) + min(
            (min(max_depth, _MAX_RECURSION_DEPTH) + 2) * level_bytes,
            _FULL_SIZE_LEVELS * level_bytes + _EXTRA_ARENA_BYTES,
        )
        tree_size = 32 * problem.n_rows + 2**14
        self._workspaces = WorkspacePool(
            lambda: _Workspace(np.empty(tree_size, np.int32), np.empty(arena_bytes // 8, np.int64))
        )

    def find_best_tree(
        self,
        penalty_weights: PenaltyWeights,
        limits: SearchLimits,
        upper_bound: float,
        work_counter: WorkCounter,
    ) -> EncodedTree | None:
        """Return the best tree within `limits` whose cost is below `upper_bound`, if any.

        An exact search that skipped trees as too deep proves nothing, so it stops `work_counter`.
        """
        n_conditions, serial_work = len(self._condition_ids), TUNING.bitset_serial_work
        # If one subproblem exceeds the serial work, the first job only ranks the root splits.
        is_large = self._bits.size * n_conditions > LANES * serial_work
        current = _Round(
            PenaltyWeights(*map(float, penalty_weights)),
            limits,
            float(upper_bound),
            self._bits,
            self._condition_ids,
            self._empty_cache,
            job_work=0 if is_large else serial_work,
        )
        # Later jobs read the root node in the first job's workspace, so that stays acquired.
        with self._workspaces.acquire_workspace() as workspace:
            first = self._run_job(current, create_full_queue(n_conditions), work_counter, workspace)
            best, truncation_reason = self._run_rounds(current, first, work_counter)
        if truncation_reason and limits.width == UNLIMITED_WIDTH:
            stop_work(work_counter, StopReason(truncation_reason))
        return best

    def _run_rounds(
        self, current: _Round, first: _JobResult, work_counter: WorkCounter
    ) -> tuple[EncodedTree | None, int]:
        """Search the roots that `first` left open. Return the best tree and a truncation reason."""
        results, best, truncation_reason = [first], first.tree, first.truncation_reason
        start_work = int(work_counter.used) - first.work
        while not is_work_exhausted(work_counter):
            queues = [result.root_queue for result in results]
            if not len(roots := list_open_roots(queues)):
                break
            # A job pauses only between subproblems, so its work must be large relative to one.
            overrun = max(result.work for result in results) - current.job_work
            total_work = int(work_counter.used) - start_work
            default_work = total_work // _ROUNDS_PER_DOUBLING
            job_work = max(TUNING.min_round_work, first.root_bits.size, default_work, 2 * overrun)
            n_affordable = int(work_counter.limit - work_counter.used) // job_work
            max_jobs = min(max(total_work // _WORK_PER_JOB, _MIN_JOBS), _MAX_JOBS)
            n_jobs = min(max_jobs, len(roots), max(n_affordable, 2))
            caches = [result.cache for result in results]
            current = current._replace(
                upper_bound=best.cost if best else current.upper_bound,
                root_bits=first.root_bits,
                root_condition_ids=first.root_condition_ids,
                shared_cache=merge_caches(
                    current.shared_cache, caches, TUNING.max_shared_cache_entries
                ),
                job_work=job_work if n_jobs > 1 else UNLIMITED_WORK,
            )
            queues = distribute_roots(queues, roots, n_jobs)
            jobs = [partial(self._run_pooled_job, current, queue) for queue in queues]
            results = [pair[0] for pair in run_parallel_jobs(jobs, work_counter, self._n_threads)]
            for result in results:
                truncation_reason = truncation_reason or result.truncation_reason
                if result.tree and (not best or result.tree.cost < best.cost):
                    best = result.tree
        return best, truncation_reason

    def _run_pooled_job(
        self, current: _Round, root_queue: RootQueue, work_counter: WorkCounter
    ) -> _JobResult:
        with self._workspaces.acquire_workspace() as workspace:
            return self._run_job(current, root_queue, work_counter, workspace)

    def _run_job(
        self, current: _Round, queue: RootQueue, work_counter: WorkCounter, workspace: _Workspace
    ) -> _JobResult:
        start_work, n_entries = int(work_counter.used), current.job_work // _WORK_PER_CACHE_ENTRY
        cache = create_cache(min(n_entries + 8, TUNING.max_job_cache_entries))
        state = create_job_state(start_work + current.job_work, is_paused=not current.job_work)
        cost, length, bits, condition_ids = _search_from_root(
            self._inputs, current, cache, queue, state, work_counter, *workspace
        )
        tree = EncodedTree(cost, workspace.tree[:length].copy()) if length else None
        work = int(work_counter.used) - start_work
        return _JobResult(tree, bits, condition_ids, queue, cache, state["truncation_reason"], work)


@entry_kernel
def _pack_problem(
    bitsets: UInt64Array,
    group_ids: Int64Array,
    best_outputs: Int64Array,
    n_groups: int,
    n_outputs: int,
) -> tuple[Int32Array, Int64Array, Int64Array, UInt64Array, int, int]:
    """Return the `BitMatrix` fields, the minority rows, their count, and the bytes per level."""
    bits, starts, group_counts = build_bit_matrix(bitsets.view(np.uint32), group_ids, n_groups)
    minority_rows, n_minority = find_minority_rows(bitsets, best_outputs, n_outputs), 0
    for word in minority_rows:
        n_minority += popcount(word)
    level_bytes = count_level_bytes(bits, n_groups, n_outputs, bitsets.shape[1])
    return bits, starts, group_counts, minority_rows, n_minority, level_bytes


@allocating_kernel
def _create_full_bitset(group_counts: Int64Array, n_words: int, arena: Int64Array) -> UInt64Array:
    n_rows = 0
    for count in group_counts:
        n_rows += count
    bitset: UInt64Array = allocate_array(arena, (n_words,), np.uint64)
    for word in range(n_words):
        bitset[word] = ~np.uint64(0) >> np.uint64(max(64 * (word + 1) - n_rows, 0))
    return bitset


@entry_kernel
def _search_from_root(
    inputs: _SolverInputs,
    current: _Round,
    job_cache: SubproblemCache,
    root_queue: RootQueue,
    state: JobState,
    work_counter: WorkCounter,
    tree: Int32Array,
    arena: Int64Array,
) -> tuple[float, int, Int32Array, Int32Array]:
    """Return the `SearchResult` fields, and the root node's bits and condition ids."""
    reset_arena(arena)
    leaves, limits, group_counts = inputs.leaves, current.limits, borrow_array(inputs.group_counts)
    costs = build_cost_model(leaves, current.penalty_weights.per_bit, arena)
    split_costs = build_split_costs(costs, inputs.splits.lengths, current.penalty_weights, arena)
    context = get_struct_pointer(
        JobContext(
            costs,
            split_costs,
            build_rounded_costs(
                costs, split_costs.by_condition, leaves.losses, group_counts, arena
            ),
            inputs.splits,
            leaves.gini_classes,
            inputs.minority_rows,
            inputs.min_error_loss,
            job_cache,
            current.shared_cache,
            allocate_array(arena, (2, len(group_counts)), np.int64),
            limits.depth - _MAX_RECURSION_DEPTH,
            state,
            work_counter,
        )
    )
    all_rows = _create_full_bitset(group_counts, len(inputs.minority_rows), arena)
    subset = create_row_subset(context, all_rows, group_counts, limits.depth)
    bits, starts = borrow_array(current.root_bits), borrow_array(inputs.group_starts)
    matrix = BitMatrix(bits, starts, group_counts)
    node = create_node(context, matrix, current.root_condition_ids, to_boolean(False), arena)
    cost, length = search_subtree(
        context, node, subset, limits, current.upper_bound, root_queue, tree, arena
    )
    return cost, length, node.matrix.bits, node.condition_ids
