"""Prepares the inputs of the kernels on sorted rows, and decodes their trees."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from mdlcode.grammar.tokens import IF
from mdlcode.kernels.work_counter import WorkCounter, create_work_counter, is_work_exhausted
from mdlcode.search.config import TUNING, EngineConfig
from mdlcode.search.engines.tree.cost_model import build_leaf_inputs
from mdlcode.search.engines.tree.sorted.branch_and_bound import (
    NO_SPLIT,
    TREE_NODE_DTYPE,
    SearchMode,
    SortedInputs,
    count_arena_bytes,
    search_ranges,
)
from mdlcode.search.engines.tree.sorted.ranges import RANGE_DTYPE
from mdlcode.search.engines.tree.sorted.rows import RANK_SHIFT, CutCosts
from mdlcode.search.engines.tree.sorted.sorted_features import (
    MAX_SORTED_ENTRIES,
    SortedFeature,
    build_sorted_features,
)
from mdlcode.search.engines.tree.stages import DepthEngine, SearchLimits, TreeBits
from mdlcode.search.objective import PenaltyWeights
from mdlcode.search.parallel import WorkspacePool, run_parallel_jobs
from mdlcode.search.problem import SearchProblem, Solution, Stage
from mdlcode.utils.arrays import Array, Int64Array, Mask

_SAMPLE_SIZE = 2_000  # rows in which distinct values are counted: accuracy against time
# Above either limit, a candidate subset on bitsets gives a good tree much sooner.
_MAX_FAST_DEPTH_TWO_SIZE = 50_000_000  # rows × columns²
_MAX_FAST_THRESHOLD_COUNT = 25_000
_MAX_JOBS = 32  # load balance against the pruning lost while jobs do not share bounds

_ALL_RANGES = np.empty(0, RANGE_DTYPE)
_EXHAUSTIVE = SearchMode(is_greedy=False, is_single_pass=False)


class _PassResult(NamedTuple):
    cost: float
    tree: Array
    open_ranges: Array


def create_sorted_engine(
    problem: SearchProblem, grammar_bits: TreeBits, config: EngineConfig
) -> "SortedTreeEngine | None":
    """Return the engine if the depth limit is low and the columns have many distinct values."""
    conditions, n_columns = problem.conditions, len(problem.code.vocabulary.columns)
    if not problem.max_depth or problem.max_depth > TUNING.sorted_max_depth or conditions.is_binary:
        return None
    if problem.n_rows * n_columns > MAX_SORTED_ENTRIES:
        return None
    columns = conditions.iterate_ordered_columns()
    n_distinct = sum(len(np.unique(values[:_SAMPLE_SIZE])) for _, _, values in columns)
    if n_distinct < TUNING.sorted_min_distinct_values * n_columns:
        return None
    if config.is_budget_limited and _is_slow_to_start(problem, config):
        return None
    features = build_sorted_features(problem, config)
    if not features or n_distinct < TUNING.sorted_min_distinct_values * len(features) // 2:
        return None
    return SortedTreeEngine(problem, grammar_bits, config, features)


def _is_slow_to_start(problem: SearchProblem, config: EngineConfig) -> bool:
    n_columns = len(problem.code.vocabulary.columns)
    n_values = problem.n_rows * n_columns
    # Dominance leaves about one threshold per four bits' worth of rows.
    rows_per_bit = config.min_bit_penalty / (problem.max_loss or 1)
    n_thresholds = n_values / max(4 * rows_per_bit, 1) if rows_per_bit else 0
    relative_size = max(
        n_values * n_columns / _MAX_FAST_DEPTH_TWO_SIZE, n_thresholds / _MAX_FAST_THRESHOLD_COUNT
    )
    return relative_size > config.threshold_resolution


def _sort_rows(features: list[SortedFeature], group_ids: Array) -> Int64Array:
    """Return all rows in the layout of `rows.py`."""
    by_group = np.argsort(group_ids, kind="stable")
    ranks = np.array([feature.ranks[by_group] for feature in features], np.int64)
    keys = np.sort(ranks << RANK_SHIFT | np.arange(len(by_group)))
    rows: Int64Array = keys >> RANK_SHIFT << RANK_SHIFT | by_group[keys.astype(np.uint32)]
    return rows


class SortedTreeEngine(DepthEngine):
    def __init__(
        self,
        problem: SearchProblem,
        grammar_bits: TreeBits,
        config: EngineConfig,
        features: list[SortedFeature],
    ) -> None:
        self._features, self._n_threads = features, config.n_threads
        self._split_bits = grammar_bits.split
        lengths = [feature.lengths[: None if config.min_bit_penalty else 0] for feature in features]
        self._cut_lengths = np.concatenate(lengths) + grammar_bits.split
        self._feature_offsets = np.cumsum([0, *map(len, lengths)])
        super().__init__(
            problem, grammar_bits, self._cut_lengths, 8 * len(features), problem.output_bits
        )
        self._leaf_inputs = build_leaf_inputs(problem, self._leaf_lengths)
        self._group_ids = problem.group_ids.astype(np.int32)
        self._rows = _sort_rows(features, self._group_ids)
        self.n_words = 4 * self._rows.size
        n_bytes = count_arena_bytes(
            self._leaf_inputs, len(features), problem.n_rows, self._max_depth
        )
        self._workspaces = WorkspacePool(
            lambda: (np.empty(problem.n_rows, np.uint32), np.empty(n_bytes // 8, np.int64))
        )

    def create_stage_queues(self, is_budget_limited: bool) -> list[Iterator[Stage]]:
        if not is_budget_limited:  # the exact search starts with the greedy split anyway
            return [self._generate_depth_stages((3,))]
        greedy_stage = Stage(SearchLimits(self._max_depth, width=1))
        return [iter([greedy_stage]), self._generate_depth_stages((1, 2, 3))]

    def solve_penalised(
        self,
        limits: SearchLimits,
        penalty_weights: PenaltyWeights,
        upper_bound: float,
        work_counter: WorkCounter,
    ) -> Solution | None:
        inputs, is_greedy = self._build_inputs(penalty_weights), limits.width == 1
        mode = SearchMode(is_greedy, is_single_pass=not is_greedy and limits.depth > 2)
        run_pass = partial(self._run_pass, inputs, self._rows, limits.depth, mode)
        start_work = int(work_counter.used)
        best = run_pass(upper_bound, _ALL_RANGES, work_counter)
        open_ranges = best.open_ranges
        while len(open_ranges) and not is_work_exhausted(work_counter):
            run_job = partial(run_pass, min(best.cost, upper_bound))
            if work_counter.used - start_work < TUNING.sorted_serial_work:
                results = [run_job(open_ranges, work_counter)]
            else:
                results = self._run_parallel_pass(run_job, open_ranges, work_counter)
            best = min([best, *results], key=lambda result: result.cost)
            open_ranges = np.concatenate([result.open_ranges for result in results])
        if best.cost >= upper_bound:
            return None
        return self._decode_tree(inputs, np.ones(self._problem.n_rows, np.bool_), best.tree)

    def _build_inputs(self, penalty_weights: PenaltyWeights) -> SortedInputs:
        per_bit, per_branch = map(float, penalty_weights)
        costs = self._cut_lengths * per_bit + per_branch
        min_cost = float(costs.min()) if len(costs) else per_branch
        cut_costs = CutCosts(costs, self._feature_offsets, min_cost)
        return SortedInputs(self._leaf_inputs, per_bit, cut_costs, self._group_ids)

    def _run_parallel_pass(
        self,
        run_job: Callable[[Array, WorkCounter], _PassResult],
        ranges: Array,
        work_counter: WorkCounter,
    ) -> list[_PassResult]:
        """Divide `ranges` among jobs. All ranges of a job that runs out of work stay open."""
        parts = np.array_split(ranges, min(len(ranges), _MAX_JOBS))
        jobs = [partial(run_job, part) for part in parts]
        outcomes = run_parallel_jobs(jobs, work_counter, self._n_threads)
        return [
            result if is_finished else result._replace(open_ranges=part)
            for (result, is_finished), part in zip(outcomes, parts, strict=True)
        ]

    def _run_pass(
        self,
        inputs: SortedInputs,
        rows: Int64Array,
        depth: int,
        mode: SearchMode,
        upper_bound: float,
        ranges: Array,
        work_counter: WorkCounter,
    ) -> _PassResult:
        tree = np.empty(2 ** (depth + 1) - 1, TREE_NODE_DTYPE)
        with self._workspaces.acquire_workspace() as workspace:
            cost, open_ranges = search_ranges(
                inputs,
                rows,
                depth,
                float(upper_bound),
                mode,
                ranges,
                tree,
                work_counter,
                *workspace,
            )
        return _PassResult(cost, tree, open_ranges)

    def _decode_tree(self, inputs: SortedInputs, mask: Mask, tree: Array) -> Solution:
        """Return the program of `tree`, which the rows in `mask` reach."""
        feature_index, low_rank, high_rank = tree.item(0)
        if feature_index == NO_SPLIT:
            return self._find_leaf(inputs, mask)
        feature = self._features[feature_index]
        condition = feature.find_condition(low_rank, high_rank)
        is_above, (below_tree, above_tree) = feature.ranks > low_rank, tree[1:].reshape(2, -1)
        below = self._decode_child(inputs, mask & ~is_above, below_tree)
        above = self._decode_child(inputs, mask & is_above, above_tree)
        if_true, if_false = (above, below) if condition.is_true_above else (below, above)
        return Solution(
            if_true.loss + if_false.loss,
            self._split_bits + condition.bits + if_true.bits + if_false.bits,
            1 + if_true.n_branches + if_false.n_branches,
            (IF, *condition.tokens, *if_true.tokens, *if_false.tokens),
        )

    def _decode_child(self, inputs: SortedInputs, mask: Mask, tree: Array) -> Solution:
        if len(tree) > 1 and tree[0]["feature"] == NO_SPLIT:  # a stump that was not stored
            rows = self._rows[mask[self._rows.astype(np.uint32)]].reshape(len(self._rows), -1)
            counter = create_work_counter()
            tree = self._run_pass(inputs, rows, 1, _EXHAUSTIVE, np.inf, _ALL_RANGES, counter).tree
        return self._decode_tree(inputs, mask, tree)

    def _find_leaf(self, inputs: SortedInputs, mask: Mask) -> Solution:
        problem, lengths = self._problem, self._leaf_lengths
        group_counts = np.bincount(self._group_ids[mask], minlength=len(problem.losses))
        losses = problem.compute_constant_losses(group_counts)
        output = int(np.lexsort((lengths, losses + lengths * inputs.bit_penalty))[0])
        tokens = (problem.output_tokens[output],)
        return Solution(losses.item(output), lengths.item(output), 0, tokens)
