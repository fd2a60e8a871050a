"""The search of one family: its engines' stages, their proofs, and the final refinement."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from math import inf

import numpy as np

from mdlcode.grammar.tokens import AND
from mdlcode.kernels.work_counter import WorkCounter, is_work_exhausted
from mdlcode.search.budget import Budget
from mdlcode.search.config import EngineConfig
from mdlcode.search.engines.factory import create_engines
from mdlcode.search.family_state import FamilyState
from mdlcode.search.frontier_sampler import sample_frontier
from mdlcode.search.hull import CostLine, FeasibleRegion, compute_lower_bound, find_next_query
from mdlcode.search.objective import ConcaveObjective, LinearObjective, PenaltyWeights
from mdlcode.search.problem import Engine, SearchProblem, Size, Solution, Stage
from mdlcode.search.refinement import SolutionRefiner
from mdlcode.search.repair import repair_solution

_FRONTIER_BUDGET_FRACTION = 0.1  # more frontier points against time after the search
# A family within this ratio of the incumbent has several solutions refined: time against quality.
COMPETITIVE_RATIO = 1.1
_MAX_REFINED_SOLUTIONS = 3
# How quickly a stalled heuristic yields its work to the exact stages.
_BACKOFF_GROWTH = 3
_UNLIMITED_BUDGET_BACKOFF = 8
# A heuristic skips penalties that suit programs much longer than its incumbent.
_HEURISTIC_LENGTH_RATIO, _HEURISTIC_EXTRA_BITS = 3, 100

# Where a program breaks the constraints: smaller steps find larger feasible ones, in more solves.
_MIN_REPAIR_PENALTY, _REPAIR_PENALTY_GROWTH = 0.02, 1.6


class _StageOutcome(Enum):
    EXHAUSTIVE = auto()
    INFEASIBLE = auto()  # its best program breaks the constraints, so it proves no optimum
    OUT_OF_WORK = auto()


@dataclass
class _EngineState:
    """An engine, and what it has proved about all programs over its conditions."""

    engine: Engine
    lower_bounds: list[CostLine] = field(default_factory=list)
    min_unsearched_size: Size | None = field(default_factory=lambda: Size(0))  # None: exhausted
    has_exact_stage: bool = False


@dataclass
class _StageQueue:
    engine_state: _EngineState
    later_stages: Iterator[Stage]
    stage: Stage
    next_work: float
    work_used: float = 0
    backoff_factor: float = 1

    def get_priority(self) -> float:
        """The queue with the lowest value runs next."""
        return (self.work_used + self.next_work) * self.backoff_factor

    def advance_stage(self, stage_work: int) -> bool:
        """Move on from a stage that took `stage_work`. Return whether there is another."""
        if (stage := next(self.later_stages, None)) is None:
            return False
        self.stage, self.next_work = stage, stage.work_growth_factor * stage_work
        self.work_used += stage_work
        return True


class FamilySearch:
    """Writes only its own `family_state`, so that several families can run in parallel.

    It sees the other families only through `shared_value`, which the driver sets between rounds.
    """

    def __init__(self, problem: SearchProblem, family_state: FamilyState, budget: Budget) -> None:
        self.problem, self.family_state, self.budget = problem, family_state, budget
        self.objective = family_state.objective
        self.shared_value = inf
        self._engine_states: list[_EngineState] = []
        self._queues: list[_StageQueue] = []
        self._is_proved = False

    @property
    def incumbent_value(self) -> float:
        return min(self.shared_value, self.family_state.objective_value)

    @property
    def engines(self) -> list[Engine]:
        return [state.engine for state in self._engine_states]

    @property
    def n_queues(self) -> int:
        return len(self._queues)

    @property
    def next_priority(self) -> float:
        return min(map(_StageQueue.get_priority, self._queues), default=inf)

    @property
    def is_exhausted(self) -> bool:
        """Whether each engine has finished its proof, or has neither a proof nor more to search."""
        if self._queues:
            return False
        return self._is_proved or all(
            state.min_unsearched_size is None
            or not (state.has_exact_stage or state.engine.is_refinable)
            for state in self._engine_states
        )

    @property
    def is_refinable(self) -> bool:
        """Whether a restart with more thresholds could find a better program."""
        return not self._is_proved and any(engine.is_refinable for engine in self.engines)

    def add_solution(self, solution: Solution) -> bool:
        """Add `solution`, or its repair. Return whether it kept the constraints as it was."""
        repaired = repair_solution(solution, self.problem, self.family_state.family)
        if repaired is not None:
            self.family_state.add_solution(repaired)
        return repaired is solution

    def create_engines(self, config: EngineConfig, is_large: bool, needs_proof: bool) -> None:
        family = self.family_state.family
        engines = create_engines(self.problem, family, config, is_large, needs_proof)
        self._engine_states = list(map(_EngineState, engines))
        self._queues = [
            _StageQueue(state, stages, stage, stage.start_delay_work)
            for state in self._engine_states
            for stages in state.engine.create_stage_queues(self.budget.is_limited)
            if (stage := next(stages, None)) is not None
        ]

    def run_stages(self, budget: Budget, until: float = 1, max_priority: float = inf) -> None:
        """Run the stages up to `max_priority`, until the fraction `until` of `budget` is used."""
        while self._queues and budget.get_used_fraction() < until:
            queue = min(self._queues, key=_StageQueue.get_priority)
            if queue.get_priority() > max_priority:
                return
            work_counter = budget.create_work_counter(2 / (self.n_queues + 1), until)
            is_finished = self._run_queue(queue, work_counter)
            if not (is_finished and queue.advance_stage(int(work_counter.used))):
                self._queues.remove(queue)
            self._drop_exhausted_queues()

    def update_lower_bounds(self) -> None:
        """Tighten the bounds after another family has lowered `shared_value`."""
        for state in self._engine_states:
            self._update_lower_bound(state)
        self._drop_exhausted_queues()

    def sample_frontier(self) -> None:
        family_state, best = self.family_state, self.family_state.best
        if not isinstance(self.objective, ConcaveObjective) or best is None or not self.engines:
            return
        simplest = min(
            family_state.solutions, key=lambda known: (known.n_branches, known.loss, known.bits)
        )
        loss, loss_at_next_bit = self.objective.compute_level_curve(
            best.bits + family_state.family.bits + np.arange(2.0), family_state.objective_value
        )
        until = min(self.budget.get_used_fraction() + _FRONTIER_BUDGET_FRACTION, 1)
        work_counter = self.budget.create_work_counter(0.5, until)
        bit_penalty = float(loss - loss_at_next_bit)
        for solution in sample_frontier(self.engines[0], simplest, best, bit_penalty, work_counter):
            self.add_solution(solution)

    def refine_solutions(self) -> None:
        family_state, value = self.family_state, self.family_state.objective_value
        assert family_state.best is not None
        # With no penalty per bit, even an optimal program can contain a redundant condition.
        may_be_redundant = (
            self.objective.get_min_bit_penalty(value) == 0 and AND in family_state.best.tokens
        )
        if family_state.lower_bound >= value and not may_be_redundant:
            return
        self.budget.activity = "Refining"
        refiner = SolutionRefiner(self.problem, family_state.family, self.objective, self.budget)
        ranked = sorted(dict.fromkeys(family_state.solutions), key=family_state.compute_rank)
        move_cuts = not all(engine.has_all_conditions for engine in self.engines)
        is_competitive = move_cuts and value < COMPETITIVE_RATIO * self.incumbent_value
        for solution in ranked[: _MAX_REFINED_SOLUTIONS if is_competitive else 1]:
            family_state.add_solution(refiner.refine_solution(solution, move_cuts))

    def _drop_exhausted_queues(self) -> None:
        """Drop an exhausted engine's stages, and all others if its proof covers every condition."""
        for state in self._engine_states:
            if state.min_unsearched_size is None and state.engine.has_all_conditions:
                self._queues, self._is_proved = [], True
        self._queues = [
            queue for queue in self._queues if queue.engine_state.min_unsearched_size is not None
        ]

    def _run_queue(self, queue: _StageQueue, work_counter: WorkCounter) -> bool:
        """Run the queue's current stage and record its results. Return whether it finished."""
        state, stage = queue.engine_state, queue.stage
        family_state, previous_value = self.family_state, self.family_state.objective_value
        self.budget.activity = f"Searching {stage.exact_scope or state.engine.display_name}"
        outcome = self._run_stage(state, stage, work_counter)
        for solution in state.engine.get_incidental_solutions():
            if solution not in family_state.solutions:
                self.add_solution(solution)
        if stage.exact_scope is not None:
            state.has_exact_stage = True
            if outcome is _StageOutcome.EXHAUSTIVE and stage.target_gap_fraction == 1:
                self._record_exhausted_scope(state, stage)
        elif family_state.objective_value < previous_value:
            queue.backoff_factor = 1 if self.budget.is_limited else _UNLIMITED_BUDGET_BACKOFF
        else:
            queue.backoff_factor *= _BACKOFF_GROWTH
        self._update_lower_bound(state)
        return outcome is not _StageOutcome.OUT_OF_WORK

    def _run_stage(
        self, state: _EngineState, stage: Stage, work_counter: WorkCounter
    ) -> _StageOutcome:
        """Parametric search: solve at each penalty that may give a better program."""
        prefix_bits = self.family_state.family.bits
        covers_family = stage.exact_scope is not None and stage.min_unsearched_size is None
        lower_bounds = state.lower_bounds if covers_family else []
        target_value = self._compute_target_value(state, stage)
        while query := self._find_query(state, stage, target_value, lower_bounds):
            penalty_weights, cost = query
            upper_bound = cost - penalty_weights.per_bit * prefix_bits
            solution = state.engine.solve_penalised(
                stage.setting, penalty_weights, upper_bound, work_counter
            )
            is_feasible = solution is None or self.add_solution(solution)
            if solution is not None:
                cost = min(cost, solution.evaluate(LinearObjective(penalty_weights), prefix_bits))
            if is_work_exhausted(work_counter):
                return _StageOutcome.OUT_OF_WORK
            # The unconstrained optimum is a lower bound under the constraints too.
            lower_bounds.append(CostLine(penalty_weights, cost))
            if not is_feasible:
                self._search_higher_penalties(state, stage, penalty_weights, work_counter)
                return _StageOutcome.INFEASIBLE
        return _StageOutcome.EXHAUSTIVE

    def _search_higher_penalties(
        self, state: _EngineState, stage: Stage, weights: PenaltyWeights, work_counter: WorkCounter
    ) -> None:
        """Raise the penalty until the engine's program is small enough to keep the constraints."""
        family_state = self.family_state
        per_bit = max(weights.per_bit, self.problem.max_loss * _MIN_REPAIR_PENALTY)
        while not is_work_exhausted(work_counter):
            per_bit *= _REPAIR_PENALTY_GROWTH
            objective = LinearObjective(weights._replace(per_bit=per_bit))
            upper_bound = min(known.evaluate(objective) for known in family_state.solutions)
            solution = state.engine.solve_penalised(
                stage.setting, objective.penalty_weights, upper_bound, work_counter
            )
            if solution is None or self.add_solution(solution):
                return

    def _compute_target_value(self, state: _EngineState, stage: Stage) -> float:
        """Return the objective value to which the stage should raise the lower bound."""
        if stage.target_gap_fraction == 1:
            return inf
        prefix_bits = self.family_state.family.bits
        min_value: float = self.objective.evaluate(state.engine.min_loss, prefix_bits, 0)
        return min_value + stage.target_gap_fraction * (self.incumbent_value - min_value)

    def _find_query(
        self, state: _EngineState, stage: Stage, target_value: float, lower_bounds: list[CostLine]
    ) -> CostLine | None:
        family_state, prefix_bits = self.family_state, self.family_state.family.bits
        assert family_state.best is not None
        if stage.exact_scope:
            value, max_bits = min(self.incumbent_value, target_value), stage.max_bits + prefix_bits
            min_size = family_state.add_prefix(state.min_unsearched_size or Size(0))
        else:  # a heuristic improves its own family's best solution, even if another family leads
            value, min_size = family_state.objective_value, Size(prefix_bits)
            best_bits = family_state.best.bits + prefix_bits
            max_bits = _HEURISTIC_LENGTH_RATIO * best_bits + _HEURISTIC_EXTRA_BITS
        region = FeasibleRegion(
            min_size, max_bits, state.engine.min_loss, lower_bounds, self.problem.has_integer_losses
        )
        points = ((known.bits + prefix_bits, known.loss) for known in family_state.solutions)
        return find_next_query(self.objective, value, points, region)

    def _update_lower_bound(self, state: _EngineState) -> None:
        family_state, engine = self.family_state, state.engine
        bound = value = self.incumbent_value
        if state.min_unsearched_size is not None:
            min_size = family_state.add_prefix(state.min_unsearched_size)
            region = FeasibleRegion(
                min_size, inf, engine.min_loss, state.lower_bounds, self.problem.has_integer_losses
            )
            bound = compute_lower_bound(self.objective, value, region)
            if bound >= value:  # every unsearched program is too long to beat the incumbent
                self._record_exhausted_scope(state, Stage(None, engine.full_scope))
        if not engine.has_all_conditions:
            min_size = family_state.add_prefix(engine.min_size_with_condition)
            bound = min(bound, self.objective.evaluate(0, *min_size))
        family_state.lower_bound = max(family_state.lower_bound, bound)

    def _record_exhausted_scope(self, state: _EngineState, stage: Stage) -> None:
        state.min_unsearched_size = stage.min_unsearched_size
        family_state, covers_family = self.family_state, stage.min_unsearched_size is None
        # After a restart, a partial result over some conditions does not replace a full one.
        if state.engine.has_all_conditions or covers_family or not family_state.is_family_exhausted:
            family_state.proved_scope = stage.exact_scope
            family_state.is_family_exhausted = covers_family
            family_state.has_all_conditions = state.engine.has_all_conditions
