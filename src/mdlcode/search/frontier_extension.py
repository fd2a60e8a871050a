"""Extends a frontier to longer programs, as far as the optimum of a more lenient objective."""

from collections.abc import Sequence
from itertools import islice

import numpy as np

from mdlcode.kernels.work_counter import WorkCounter, is_work_exhausted
from mdlcode.search.budget import Budget
from mdlcode.search.config import EngineConfig
from mdlcode.search.engines.factory import create_engines
from mdlcode.search.family_state import FamilyState
from mdlcode.search.objective import ConcaveObjective, LinearObjective, PenaltyWeights
from mdlcode.search.problem import SearchProblem, Solution
from mdlcode.search.repair import repair_solution

# All of these trade the quality of the longer programs against the time of a default run.
_WORK_PER_FAMILY, _WORK_PER_WORD = 15_000_000, 25
_N_BEST_FAMILIES, _BEST_FAMILY_WORK_MULTIPLE = 2, 3
_MAX_STAGES = 4
_PENALTY_RATIO = 2.5
_MAX_SOLVES_PER_STAGE = 6


class FamilyExtension:
    """`solutions` are the family's known programs, and those found at lower penalties."""

    def __init__(
        self, problem: SearchProblem, state: FamilyState, lenient: ConcaveObjective
    ) -> None:
        assert state.best is not None
        assert isinstance(state.objective, ConcaveObjective)
        self.family, self.solutions = state.family, list(state.solutions)
        self._problem, self._lenient = problem, lenient
        self._max_penalty = self._compute_bit_penalty(state.objective, state.best) / _PENALTY_RATIO
        config = EngineConfig(self._compute_bit_penalty(lenient, state.best))
        self._engine = create_engines(
            problem, self.family, config, is_large=False, needs_proof=False
        )[0]
        self._n_finished_stages = 0

    def compute_lenient_value(self, solution: Solution | None = None) -> float:
        """Return the lenient objective of `solution`, or by default the least one."""
        solutions = self.solutions if solution is None else [solution]
        return min(item.evaluate(self._lenient, self.family.bits) for item in solutions)

    def run_stages(self, budget: Budget, work_multiple: float, max_stages: int) -> None:
        work = work_multiple * (_WORK_PER_FAMILY + _WORK_PER_WORD * self._engine.n_words)
        work_counter = budget.create_fixed_work_counter(work)
        stages = self._engine.create_stage_queues(True)[0]
        for stage in islice(stages, self._n_finished_stages, max_stages):
            if budget.is_expired() or not self._descend_penalties(stage.setting, work_counter):
                return
            self._n_finished_stages += 1

    def _descend_penalties(self, setting: object, work_counter: WorkCounter) -> bool:
        """Solve down to the slope of the lenient objective. Return whether the work sufficed."""
        penalty = self._max_penalty
        for _ in range(_MAX_SOLVES_PER_STAGE):
            best = min(self.solutions, key=self.compute_lenient_value)
            min_penalty = self._compute_bit_penalty(self._lenient, best)
            weights = PenaltyWeights(max(penalty, min_penalty))
            cost = min(known.evaluate(LinearObjective(weights)) for known in self.solutions)
            solution = self._engine.solve_penalised(
                setting, weights, cost * (1 - 1e-9), work_counter
            )
            if solution and (solution := repair_solution(solution, self._problem, self.family)):
                self.solutions.append(solution)
            if is_work_exhausted(work_counter):
                return False
            if penalty <= min_penalty and not solution:
                break
            penalty /= _PENALTY_RATIO
        return True

    def _compute_bit_penalty(self, objective: ConcaveObjective, solution: Solution) -> float:
        """Return the loss that one more bit must save, on the level curve through `solution`."""
        bits = solution.bits + self.family.bits + np.arange(2.0)
        losses = objective.compute_level_curve(bits, solution.evaluate(objective, self.family.bits))
        return max(float(losses[0] - losses[1]), 0)


def extend_frontier(
    problem: SearchProblem, states: Sequence[FamilyState], lenient: ConcaveObjective, budget: Budget
) -> list[FamilyExtension]:
    """Run the first stage of every family, and further stages of those that then lead."""
    extensions = []
    for state in states:
        if state.best is not None and not budget.is_expired():
            extensions.append(FamilyExtension(problem, state, lenient))
            extensions[-1].run_stages(budget, 1, 1)
    for extension in sorted(extensions, key=FamilyExtension.compute_lenient_value)[
        :_N_BEST_FAMILIES
    ]:
        extension.run_stages(budget, _BEST_FAMILY_WORK_MULTIPLE, _MAX_STAGES)
    return extensions
