"""The stages of the bitset tree engine: beam search, iterative deepening and bound raising."""

from collections.abc import Iterator, Sequence
from math import inf, log

import numpy as np

from mdlcode.grammar.tokens import IF, AnyToken
from mdlcode.kernels.work_counter import WorkCounter
from mdlcode.search.conditions.candidates import ConditionUse
from mdlcode.search.config import EngineConfig
from mdlcode.search.engines.tree.bitset.context import SplitInputs
from mdlcode.search.engines.tree.bitset.solver import TreeSolver
from mdlcode.search.engines.tree.cost_model import build_leaf_inputs
from mdlcode.search.engines.tree.encoding import EncodedTree
from mdlcode.search.engines.tree.stages import UNLIMITED_WIDTH, DepthEngine, SearchLimits, TreeBits
from mdlcode.search.objective import PenaltyWeights
from mdlcode.search.patterns import ConditionForm
from mdlcode.search.problem import SearchProblem, Size, Solution, Stage
from mdlcode.utils.arrays import Int64Array

_MAX_BEAM_WIDTH = 256  # a wider beam costs about as much as the exact search
_BEAM_WORK_GROWTH = 8  # the expected work ratio when the width doubles
_MAX_SINGLE_PASS_DEPTH = 4  # up to this depth, repeating a search at rising bounds does not pay

# Bound stages: larger steps repeat less work, but lose more of it when the budget ends.
_INITIAL_GAP_STEP = 0.1
_TARGET_WORK_RATIO = 4
_MIN_WORK_RATIO = 1.1
_MIN_STEP_FACTOR, _MAX_STEP_FACTOR = 0.5, 1.5
_MAX_PARTIAL_GAP_FRACTION = 0.92  # above this, the full search costs little more
_MIN_MEASURABLE_WORK = 1_000_000  # smaller stages say little about the growth rate

# The restricted search pays only if the trees so far use a small part of the conditions.
_MIN_RESTRICTION_RATIO = 8
_INITIAL_RESTRICTED_WIDTH = 4
_EXPLORATION_PENALTY_DIVISOR = 6  # a larger greedy tree reveals more conditions, and takes longer


class BitsetTreeEngine(DepthEngine):
    def __init__(
        self,
        problem: SearchProblem,
        grammar_bits: TreeBits,
        forms: Sequence[ConditionForm],
        config: EngineConfig,
    ) -> None:
        candidates = problem.conditions.build_candidates(forms, ConditionUse.SPLIT, config)
        self._candidates, self._split_lengths = candidates, candidates.lengths + grammar_bits.split
        work_growth_factor = max(len(self._split_lengths) / 4, 2)
        super().__init__(
            problem, grammar_bits, self._split_lengths, work_growth_factor, problem.output_bits
        )
        self._leaf_inputs = build_leaf_inputs(problem, self._leaf_lengths)
        self._solver = self._create_solver(slice(None), config.n_threads)
        self._used_conditions: set[int] = set()  # those of all trees found so far
        self._next_exploration_penalty = PenaltyWeights(inf)
        self._full_search_work = 0
        self.min_loss = self._solver.min_loss
        self.has_all_conditions = candidates.is_complete or not self._max_depth
        self.is_refinable = candidates.is_refinable
        self.n_words = candidates.bitsets.size

    def create_stage_queues(self, is_budget_limited: bool) -> list[Iterator[Stage]]:
        beam_stages = self._generate_beam_stages()
        if not is_budget_limited:
            return [beam_stages, self._generate_depth_stages((2, 3, 4))]
        if self._max_depth <= _MAX_SINGLE_PASS_DEPTH:
            return [beam_stages, self._generate_depth_stages((1, 2, 3))]
        depth_stages = self._generate_depth_stages(range(1, 7))
        partial_stages = (stage for stage in depth_stages if stage.min_unsearched_size)
        return [beam_stages, partial_stages, self._generate_bound_stages()]

    def solve_penalised(
        self,
        limits: SearchLimits,
        penalty_weights: PenaltyWeights,
        upper_bound: float,
        work_counter: WorkCounter,
    ) -> Solution | None:
        start_work = int(work_counter.used)
        tree = self._solver.find_best_tree(penalty_weights, limits, upper_bound, work_counter)
        if limits == SearchLimits(self._max_depth):
            self._full_search_work += int(work_counter.used) - start_work
        self._record_conditions(tree)
        if limits.width == 2 and penalty_weights < self._next_exploration_penalty:
            self._explore_conditions(penalty_weights, work_counter)
        max_used = len(self._split_lengths) // _MIN_RESTRICTION_RATIO
        if limits.width != UNLIMITED_WIDTH and 1 < len(self._used_conditions) < max_used:
            work = (int(work_counter.used) - start_work) // 2
            cost = tree.cost if tree else upper_bound
            tree = self._search_used_conditions(penalty_weights, cost, work, work_counter) or tree
        return tree and self._decode_tree(tree, penalty_weights)

    def _create_solver(self, indices: Int64Array | slice, n_threads: int) -> TreeSolver:
        splits = SplitInputs(
            self._candidates.bitsets[indices],
            self._split_lengths[indices],
            self._candidates.threshold_group_ids[indices],
        )
        return TreeSolver(self._problem, self._leaf_inputs, splits, self._max_depth, n_threads)

    def _generate_beam_stages(self) -> Iterator[Stage]:
        width = 1
        while width <= min(_MAX_BEAM_WIDTH, len(self._split_lengths)):
            yield Stage(SearchLimits(self._max_depth, width), work_growth_factor=_BEAM_WORK_GROWTH)
            width *= 2

    def _generate_bound_stages(self) -> Iterator[Stage]:
        """Search all trees under rising upper bounds, adapting the step to the measured work."""
        # On a large table even a low bound is slow, so the trees of depth three go first.
        delay = self.n_words * self._work_growth_factor**2 / 4
        full_stage = self._create_exact_stage(self._max_depth, None)
        full_stage = full_stage._replace(work_growth_factor=1, start_delay_work=delay)
        gap_fraction, step, previous_work = 0.0, _INITIAL_GAP_STEP, 0
        while (gap_fraction := gap_fraction + step) < _MAX_PARTIAL_GAP_FRACTION:
            start_work = self._full_search_work
            yield full_stage._replace(target_gap_fraction=gap_fraction)
            work = self._full_search_work - start_work
            if work > _MIN_MEASURABLE_WORK:
                ratio = max(work / max(previous_work, _MIN_MEASURABLE_WORK), _MIN_WORK_RATIO)
                factor = log(_TARGET_WORK_RATIO) / log(ratio)
                step *= min(max(factor, _MIN_STEP_FACTOR), _MAX_STEP_FACTOR)
            previous_work = work
        yield full_stage

    def _record_conditions(self, tree: EncodedTree | None) -> None:
        if tree:
            self._used_conditions.update(tree.nodes[tree.nodes >= 0].tolist())

    def _explore_conditions(self, weights: PenaltyWeights, work_counter: WorkCounter) -> None:
        """Record the conditions of a greedy tree that is pruned less than `weights` would."""
        self._next_exploration_penalty = PenaltyWeights(*(weight / 2 for weight in weights))
        reduced = PenaltyWeights(*(weight / _EXPLORATION_PENALTY_DIVISOR for weight in weights))
        greedy = SearchLimits(self._max_depth, 1)
        self._record_conditions(self._solver.find_best_tree(reduced, greedy, inf, work_counter))

    def _search_used_conditions(
        self, weights: PenaltyWeights, upper_bound: float, work: int, work_counter: WorkCounter
    ) -> EncodedTree | None:
        """Run widening beams over the conditions used so far, for about `work` units.

        A greedy tree with the wrong root split often has the right conditions at lower levels.
        """
        conditions, work_limit = np.array(sorted(self._used_conditions)), work_counter.used + work
        solver, width, best = self._create_solver(conditions, 1), _INITIAL_RESTRICTED_WIDTH, None
        while width < 2 * len(conditions) and work_counter.used < min(
            work_limit, work_counter.limit
        ):
            limits = SearchLimits(self._max_depth, width)
            if tree := solver.find_best_tree(weights, limits, upper_bound, work_counter):
                upper_bound, nodes = tree
                nodes = np.where(nodes >= 0, conditions[np.maximum(nodes, 0)], nodes)
                best = EncodedTree(upper_bound, nodes)
            width *= 2
        return best

    def _decode_tree(self, tree: EncodedTree, penalty_weights: PenaltyWeights) -> Solution:
        tokens: list[AnyToken] = []
        bits = 0
        for node in tree.nodes.tolist():
            if node >= 0:
                tokens += (IF, *self._candidates.tokens[node])
                bits += self._split_lengths.item(node)
            else:
                tokens.append(self._problem.output_tokens[~node])
                bits += self._leaf_lengths.item(~node)
        size = Size(bits, len(tree.nodes) // 2)
        return self._problem.make_solution(tree.cost, penalty_weights, size, tuple(tokens))
