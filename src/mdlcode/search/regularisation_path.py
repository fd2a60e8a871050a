"""Programs of increasing size: one linear solve at each penalty of a geometric grid."""

from itertools import islice
from math import ceil, log

from mdlcode.grammar import Program
from mdlcode.kernels.work_counter import WorkCounter, is_work_exhausted
from mdlcode.search.config import EngineConfig
from mdlcode.search.engines.factory import create_engines, list_baseline_solutions
from mdlcode.search.engines.registry import Family
from mdlcode.search.objective import LinearObjective, PenaltyWeights
from mdlcode.search.problem import Engine, SearchProblem, Solution
from mdlcode.search.repair import repair_solution

# The grid: a finer or longer one gives more program sizes, and needs more solves.
_PENALTY_RATIO = 1.5
_MIN_LABEL_PENALTY_INDEX = -3
_MIN_NUMERIC_PENALTY_INDEX = -68  # about 1e-12, where the digits of an exact formula pay
# A numeric loss ends the path once the penalty is below this multiple of the mean loss of a row,
# which is about what a condition saves on pure noise.
_NOISE_PENALTY_RATIO = 0.7
_N_BISECTIONS = 2  # between the last acceptable penalty and the first with too large a program
_TYPICAL_CONDITION_BITS = 8
_MAX_HEURISTIC_STAGES = 2  # further stages mostly fit noise
# Where the size limit binds, they do not: more of both find a better program, and take longer.
_MAX_INTENSIFIED_STAGES, _N_INTENSIFIED_INDICES = 5, 3
_CANDIDATE_ERRORS_PER_BIT = 2  # a higher value keeps fewer, shorter thresholds
_NUMERIC_CANDIDATE_LOSS_PER_BIT = 0.1  # the same, relative to the mean loss of a constant


class PenaltyGrid:
    """At index k, a condition must reduce the loss by about ``unit * 1.5**k``.

    `unit` is the loss of one error or, for numeric outputs, the mean loss of the best constant.
    """

    def __init__(self, problem: SearchProblem, family: Family) -> None:
        self.is_numeric = problem.loss_matrix.row_loss is not None
        self.unit, self.min_index = problem.loss_matrix.loss_per_error, _MIN_LABEL_PENALTY_INDEX
        self.candidate_bit_penalty = _CANDIDATE_ERRORS_PER_BIT * self.unit
        if self.is_numeric:
            self.unit = find_simplest_solution(problem, family).loss / problem.n_rows or 1
            self.min_index = _MIN_NUMERIC_PENALTY_INDEX
            self.candidate_bit_penalty = _NUMERIC_CANDIDATE_LOSS_PER_BIT * self.unit

    def get_condition_penalty(self, index: float) -> float:
        penalty: float = self.unit * _PENALTY_RATIO**index
        return penalty

    def get_penalty_weights(self, index: float) -> PenaltyWeights:
        return PenaltyWeights(self.get_condition_penalty(index) / _TYPICAL_CONDITION_BITS)

    def list_indices(self, simplest: Solution) -> range:
        """Return descending indices, starting with one whose solution is `simplest`."""
        max_index = ceil(log(max(simplest.loss / self.unit / 2, 1), _PENALTY_RATIO))
        return range(max_index + 1, self.min_index - 1, -1)


class RegularisationPath:
    """One engine's solutions over a grid. Each has at most `max_size` and keeps the constraints."""

    def __init__(
        self,
        problem: SearchProblem,
        family: Family,
        engine: Engine,
        grid: PenaltyGrid,
        max_size: int,
    ) -> None:
        self.engine = engine
        self._problem, self._family, self._grid, self._max_size = problem, family, grid, max_size
        self._simplest = find_simplest_solution(problem, family)
        self._solution_by_index: dict[int, Solution] = {}
        self._n_fitted_stages = 0

    def get_solution(self, penalty_index: int) -> Solution:
        """Return the solution at `penalty_index`, or else at the nearest higher penalty."""
        indices = [index for index in self._solution_by_index if index >= penalty_index]
        return self._solution_by_index[min(indices)] if indices else self._simplest

    def list_solutions(self) -> list[Solution]:
        return list(dict.fromkeys([self._simplest, *self._solution_by_index.values()]))

    def fit_path(self, work_counter: WorkCounter, min_index: int | None = None) -> None:
        """Run the engine's first stages down to `min_index`, until `work_counter` is exhausted."""
        indices = [
            index
            for index in self._grid.list_indices(self._simplest)[1:]
            if min_index is None or index >= min_index
        ]
        remaining_heuristics = 1 if self.engine.uses_surrogate_loss else _MAX_HEURISTIC_STAGES
        for stage in self.engine.create_stage_queues(True)[0]:
            remaining_heuristics -= stage.exact_scope is None
            expected_work = work_counter.used * stage.work_growth_factor
            if remaining_heuristics < 0 or expected_work >= work_counter.limit:
                return
            self._fit_stage(stage.setting, indices, work_counter)
            self._n_fitted_stages += not is_work_exhausted(work_counter)

    def intensify_search(self, work_counter: WorkCounter, index: int) -> None:
        """Run the stages that `fit_path` left out, at the penalties just above `index`."""
        indices = list(range(index + _N_INTENSIFIED_INDICES - 1, index - 1, -1))
        stages = self.engine.create_stage_queues(True)[0]
        for stage in islice(stages, self._n_fitted_stages, _MAX_INTENSIFIED_STAGES):
            if is_work_exhausted(work_counter):
                return
            self._fit_stage(stage.setting, indices, work_counter)

    def _fit_stage(self, setting: object, indices: list[int], work_counter: WorkCounter) -> None:
        best = self._simplest
        for index in indices:
            objective = LinearObjective(self._grid.get_penalty_weights(index))
            best = min(best, self.get_solution(index), key=lambda known: known.evaluate(objective))
            solution = self._solve_at(setting, index, best, work_counter)
            if solution is None:
                self._solution_by_index[index] = self._bisect_penalty(
                    setting, index, best, work_counter
                )
                return
            self._solution_by_index[index] = best = solution
            if self._is_saturated(best, index) or is_work_exhausted(work_counter):
                return

    def _is_saturated(self, solution: Solution, index: int) -> bool:
        """Return whether a lower penalty than that of `index` can only fit noise."""
        noise_penalty = _NOISE_PENALTY_RATIO * solution.loss / self._problem.n_rows
        return solution.loss <= self.engine.min_loss or (
            self._grid.is_numeric and self._grid.get_condition_penalty(index) < noise_penalty
        )

    def _bisect_penalty(
        self, setting: object, index: int, best: Solution, work_counter: WorkCounter
    ) -> Solution:
        """Find a program within the size limit between penalty `index` and the next higher one."""
        low, high = float(index), index + 1.0
        for _ in range(_N_BISECTIONS):
            middle = (low + high) / 2
            solution = self._solve_at(setting, middle, best, work_counter)
            low, high, best = (low, middle, solution) if solution else (middle, high, best)
        return best

    def _solve_at(
        self, setting: object, index: float, incumbent: Solution, work_counter: WorkCounter
    ) -> Solution | None:
        """Return the best program at penalty `index`, or None if it exceeds `max_size`."""
        weights = self._grid.get_penalty_weights(index)
        upper_bound = float(incumbent.evaluate(LinearObjective(weights)))
        solution = self.engine.solve_penalised(setting, weights, upper_bound, work_counter)
        if solution is None:
            return incumbent
        if Program(solution.tokens).size > self._max_size:
            return None
        return repair_solution(solution, self._problem, self._family) or incumbent


def create_paths(
    problem: SearchProblem, family: Family, grid: PenaltyGrid, max_size: int, is_large: bool
) -> list[RegularisationPath]:
    """Return an unfitted path for each of the family's engines."""
    engines = create_engines(
        problem, family, EngineConfig(grid.candidate_bit_penalty), is_large, needs_proof=False
    )
    return [RegularisationPath(problem, family, engine, grid, max_size) for engine in engines]


def find_simplest_solution(problem: SearchProblem, family: Family) -> Solution:
    baselines = list_baseline_solutions(problem, family)
    return min(baselines, key=lambda solution: (solution.loss, solution.bits))
