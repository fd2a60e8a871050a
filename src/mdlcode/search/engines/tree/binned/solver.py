"""One linear solve. A long one runs in rounds, in which parallel jobs divide the root splits.

A job depends only on the results of earlier rounds, never on the thread count or the clock.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from mdlcode.kernels.arena import reset_arena
from mdlcode.kernels.jit import entry_kernel
from mdlcode.kernels.struct_pointer import get_struct_pointer
from mdlcode.kernels.work_counter import StopReason, WorkCounter, is_work_exhausted, stop_work
from mdlcode.search.config import TUNING
from mdlcode.search.engines.tree.binned.branch_and_bound import ROOT_DTYPE, UNRANKED, search_subtree
from mdlcode.search.engines.tree.binned.chains import SplitChains
from mdlcode.search.engines.tree.binned.context import (
    JobContext,
    LeafOutputs,
    RowStatistics,
    Subproblem,
)
from mdlcode.search.engines.tree.binned.depth_two import count_pair_values
from mdlcode.search.engines.tree.binned.node import count_node_bytes
from mdlcode.search.engines.tree.bitset.subproblem_cache import (
    SubproblemCache,
    create_cache,
    merge_caches,
)
from mdlcode.search.engines.tree.encoding import EncodedTree
from mdlcode.search.parallel import WorkspacePool, run_parallel_jobs
from mdlcode.utils.arrays import Array, Float64Array, Int32Array, Int64Array

_MAX_LEVELS = 64  # of recursion, for which the arena is sized
_MAX_PAIR_VALUES = 2**24  # memory against the splits that the depth-two step can handle
_MAX_JOBS = 32  # parallelism against the pruning lost while jobs do not share bounds
_ROUNDS_PER_DOUBLING = 64  # of the total work: bound sharing against synchronisation
_WORK_PER_CACHE_ENTRY = 1_000  # sizes a job's cache: allocation time against evictions


class _Round(NamedTuple):
    """The arguments that all jobs of a round share."""

    outputs: LeafOutputs
    split_costs: Float64Array
    problem: Subproblem
    upper_bound: float
    shared_cache: SubproblemCache
    job_work: int  # the work after which a job pauses


class _Workspace(NamedTuple):
    pair_buffer: Float64Array
    tree: Int32Array
    arena: Int64Array


class _JobResult(NamedTuple):
    tree: EncodedTree | None
    root_queue: Array
    cache: SubproblemCache
    stop_reason: int
    work: int


class BinnedSolver:
    """Finds optimal trees over fixed splits and rows."""

    def __init__(self, chains: SplitChains, statistics: RowStatistics, n_threads: int) -> None:
        self._chains, self._statistics, self._n_threads = chains, statistics, n_threads
        (n_channels, n_rows), n_splits = statistics.values.shape, len(chains.chain_ids)
        self._totals = statistics.values.sum(axis=1)
        self._row_hashes = np.random.PCG64(0).random_raw((n_rows, 2))
        n_values = count_pair_values(n_splits, statistics.n_paired_channels)
        self._workspaces = WorkspacePool(
            lambda: _Workspace(
                np.zeros(min(n_values, _MAX_PAIR_VALUES)),
                np.empty(32 * n_rows + 2**14, np.int32),
                np.empty(_MAX_LEVELS * count_node_bytes(n_splits, n_channels) // 8, np.int64),
            )
        )

    def find_best_tree(
        self,
        outputs: LeafOutputs,
        split_costs: Float64Array,
        problem: Subproblem,
        upper_bound: float,
        work_counter: WorkCounter,
    ) -> EncodedTree | None:
        """Return the best tree for `problem` whose cost is below `upper_bound`, if any."""
        work = max(TUNING.bitset_serial_work, self._estimate_root_work(problem))
        current = _Round(outputs, split_costs, problem, upper_bound, create_cache(1), work)
        queue = np.full(len(split_costs), UNRANKED, ROOT_DTYPE)
        results = [self._run_job(current, queue, work_counter)]
        best, total_work = results[0].tree, results[0].work
        while not is_work_exhausted(work_counter):
            queues = _distribute_roots([result.root_queue for result in results])
            if not queues:
                break
            caches = [result.cache for result in results]
            work = max(TUNING.min_round_work, total_work // _ROUNDS_PER_DOUBLING)
            current = current._replace(
                upper_bound=best.cost if best else upper_bound,
                shared_cache=merge_caches(
                    current.shared_cache, caches, TUNING.max_shared_cache_entries
                ),
                job_work=work + self._estimate_root_work(problem),
            )
            jobs = [partial(self._run_job, current, queue) for queue in queues]
            results = [pair[0] for pair in run_parallel_jobs(jobs, work_counter, self._n_threads)]
            for result in results:
                total_work += result.work
                if result.tree and (not best or result.tree.cost < best.cost):
                    best = result.tree
                if result.stop_reason:
                    stop_work(work_counter, StopReason(result.stop_reason))
        return best

    def _estimate_root_work(self, problem: Subproblem) -> int:
        """Exceed the work of creating the root node, so that every job searches a split."""
        if problem.max_depth <= 2:
            return 2**60
        n_entries = len(self._chains.entries) + 4 * (problem.stop + len(self._chains.signs))
        return 1_000 + len(self._totals) * n_entries

    def _run_job(self, current: _Round, queue: Array, work_counter: WorkCounter) -> _JobResult:
        start_work = int(work_counter.used)
        n_entries = min(current.job_work // _WORK_PER_CACHE_ENTRY, TUNING.max_job_cache_entries)
        cache = create_cache(n_entries + 8 if current.problem.max_depth > 2 else 1024)
        min_leaf_cost = float(current.outputs.costs.min())
        with self._workspaces.acquire_workspace() as (pair_buffer, nodes, arena):
            context = JobContext(
                self._chains,
                self._statistics,
                current.outputs,
                current.split_costs,
                min_leaf_cost,
                float(current.split_costs.min(initial=np.inf)) + 2 * min_leaf_cost,
                self._row_hashes,
                np.arange(current.problem.stop, dtype=np.uint32),
                pair_buffer,
                cache,
                current.shared_cache,
                start_work + current.job_work,
                work_counter,
            )
            cost, length = _search_from_root(
                context, current.problem, self._totals, current.upper_bound, queue, nodes, arena
            )
            tree = EncodedTree(cost, nodes[:length].copy()) if length else None
        work = int(work_counter.used) - start_work
        return _JobResult(tree, queue, cache, int(work_counter.stop_reason), work)


def _distribute_roots(queues: list[Array]) -> list[Array]:
    """Assign the open roots round-robin to new queues, with the best bounds of `queues`."""
    stacked = np.stack(queues)
    priorities = stacked["priority"].min(axis=0)
    roots = np.flatnonzero(np.isfinite(priorities))
    roots = roots[priorities[roots].argsort(kind="stable")]
    new_queues = np.full((min(len(roots), _MAX_JOBS), len(priorities)), np.inf, ROOT_DTYPE)
    for field in ("bound_in", "bound_out"):
        new_queues[field] = stacked[field].max(axis=0)
    new_queues["priority"][np.arange(len(roots)) % _MAX_JOBS, roots] = priorities[roots]
    return list(new_queues)


@entry_kernel
def _search_from_root(
    context: JobContext,
    problem: Subproblem,
    totals: Float64Array,
    upper_bound: float,
    root_queue: Array,
    tree: Int32Array,
    arena: Int64Array,
) -> tuple[float, int]:
    reset_arena(arena)
    pointer = get_struct_pointer(context)
    cost, length = search_subtree(pointer, problem, totals, upper_bound, root_queue, tree, arena)
    return cost, length
