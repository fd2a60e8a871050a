"""One try of the rule "tight": a program chosen by cross-validation within a pilot."""

from collections.abc import Iterator
from dataclasses import replace
from math import inf
from typing import NamedTuple

from mdlcode.errors import MDLCodeError
from mdlcode.grammar import Program, ProgramCode
from mdlcode.search.budget import Budget
from mdlcode.search.engines.registry import Family
from mdlcode.search.local_refinement import LocalRefiner
from mdlcode.search.objective import LinearObjective, Objective
from mdlcode.search.problem import Solution
from mdlcode.search.refinement import SolutionRefiner
from mdlcode.search.regularisation_path import RegularisationPath, find_simplest_solution
from mdlcode.search.repair import repair_solution
from mdlcode.search.row_sample import transfer_solution
from mdlcode.selection.loss_evaluator import LossEvaluator
from mdlcode.selection.rules.base import FamilySolution, RuleResult, find_pareto_frontier
from mdlcode.selection.rules.cross_validation import CrossValidator, Validation, measure_sizes
from mdlcode.selection.rules.holdout_plan import SMALL_PILOT_SIZE
from mdlcode.selection.rules.pilot_search import PilotSearch

_WINNER_WORK_MULTIPLE = 3  # only one path per try is fitted on the whole pilot
_BINDING_SIZE_FRACTION = 0.8  # of max_size; such a program underfits, so more search improves it
_MAX_REFINED_SIZE = 31  # local search takes time quadratic in the size
_EXACT_FORMULA_LOSS_RATIO = 0.05  # more digits cannot fit this much noise at an equal size


class _ScoredSolution(NamedTuple):
    validation_score: float
    solution: FamilySolution


class HoldoutRun:
    """Learns from the pilot. Only `get_result` exposes the certified rows, to be counted."""

    def __init__(self, search: PilotSearch, evaluator: LossEvaluator) -> None:
        self.search, self._evaluator = search, evaluator
        self.completed_fraction = 0.0
        self._solutions: list[FamilySolution] = []
        # Fits on a fold stand in for the families that are not fitted on the whole pilot.
        self._fold_best_by_family = {
            family.symbol: _ScoredSolution(
                inf, FamilySolution(find_simplest_solution(search.problem, family), family)
            )
            for family in search.families
        }
        self._best_by_family: dict[str, _ScoredSolution] = {}

    def fit_families(self) -> None:
        """Choose an engine and a penalty by cross-validation, and fit them on the whole pilot."""
        search, validator = self.search, CrossValidator(self.search)
        validations: list[Validation] = []
        # Grammars list their most flexible family last. It is the likeliest to eliminate others.
        for family in reversed(search.families):
            if search.budget.interrupted:
                return
            family_validations = validator.validate_family(family)
            self._keep_fold_solution(min(family_validations, key=self._score_validation))
            validations[:0] = family_validations
            self.completed_fraction += 1 / (len(search.families) + 1)
        if search.folds and search.plan.concentrates_work:
            validations = [min(validations, key=self._score_validation)]
        for validation in validations:
            self._fit_pilot(validation)

    def get_result(self) -> RuleResult:
        scored = self._fold_best_by_family | self._best_by_family
        contenders = (self._best_by_family or scored).values()
        selected = min(contenders, key=lambda item: item.validation_score).solution
        loss = self._evaluator.loss.fit_pilot(self.search.rows, selected.program)
        return RuleResult(
            replace(self._evaluator, loss=loss),
            selected,
            find_pareto_frontier([selected, *self._solutions]),
            [item.solution for item in scored.values()],
            self.search.budget.interrupted,
        )

    def _score_validation(self, validation: Validation) -> float:
        return validation.choose_penalty(validation.fold_solutions, self.search.sample)[0]

    def _keep_fold_solution(self, validation: Validation) -> None:
        problem, family = self.search.problem, validation.family
        score, index = validation.choose_penalty(validation.fold_solutions, self.search.sample)
        solution = validation.fold_solutions[validation.penalty_indices.index(index)]
        code = ProgramCode(problem.code.rules, family.symbol, problem.code.vocabulary)
        try:
            solution = solution._replace(bits=code.length_bits(Program(solution.tokens)))
        except MDLCodeError:
            return  # it reads a column that the whole pilot leaves out
        if repaired := repair_solution(transfer_solution(solution, problem), problem, family):
            self._fold_best_by_family[family.symbol] = _ScoredSolution(
                score, FamilySolution(repaired, family)
            )

    def _fit_pilot(self, validation: Validation) -> None:
        search, family, grid = self.search, validation.family, validation.grid
        path = search.create_paths(search.sample, family, grid)[validation.engine_index]
        # An enumerating engine may find on the pilot an exact formula that the folds missed.
        may_be_exact = grid.is_numeric and path.engine.budget_multiplier > 1
        if search.folds and search.plan.concentrates_work:
            self._fit_winner(path, validation, may_be_exact)
        else:
            path.fit_path(search.create_work_counter(path))
        if search.budget.interrupted:
            return
        solutions = list(map(path.get_solution, validation.penalty_indices))
        score, index = validation.choose_penalty(solutions, search.sample)
        if may_be_exact and _is_exact_version(solutions[-1], path.get_solution(index)):
            index = validation.penalty_indices[-1]
        objective = LinearObjective(grid.get_penalty_weights(index))
        if refined := self._refine_solution(path, family, path.get_solution(index), objective):
            self._best_by_family[family.symbol] = _ScoredSolution(
                score, FamilySolution(refined, family)
            )
        self._solutions += (
            FamilySolution(repaired, family)
            for solution in _thin_solutions(solutions, search.plan.min_frontier_growth)
            if (repaired := repair_solution(solution, search.problem, family))
        )

    def _fit_winner(
        self, path: RegularisationPath, validation: Validation, fits_all_penalties: bool
    ) -> None:
        search, multiple = self.search, _WINNER_WORK_MULTIPLE * path.engine.budget_multiplier
        _, index = validation.choose_penalty(validation.fold_solutions, search.sample)
        path.fit_path(
            search.create_work_counter(path, multiple), None if fits_all_penalties else index
        )
        size = Program(path.get_solution(index).tokens).size
        is_size_binding = size >= _BINDING_SIZE_FRACTION * search.plan.max_size
        if is_size_binding and search.rows.n_rows > SMALL_PILOT_SIZE:
            path.intensify_search(search.create_work_counter(path, multiple), index)

    def _refine_solution(
        self, path: RegularisationPath, family: Family, solution: Solution, objective: Objective
    ) -> Solution | None:
        """Improve `solution` on the whole pilot. Return None if it breaks a constraint there."""
        problem = self.search.problem
        if is_sampled := self.search.sample is not problem:
            repaired = repair_solution(transfer_solution(solution, problem), problem, family)
            if repaired is None:
                return None
            solution = repaired
        if not self.search.criterion.is_training_loss:
            return solution
        if is_sampled:
            return LocalRefiner(problem, family, objective, Budget()).refine_solution(solution)
        if Program(solution.tokens).size > _MAX_REFINED_SIZE:
            return solution
        move_cuts = not path.engine.has_all_conditions and problem.n_rows > SMALL_PILOT_SIZE
        return SolutionRefiner(problem, family, objective, Budget()).refine_solution(
            solution, move_cuts
        )


def _is_exact_version(solution: Solution, rounded: Solution) -> bool:
    size, rounded_size = measure_sizes([solution, rounded]).tolist()
    return bool(size <= rounded_size and solution.loss < _EXACT_FORMULA_LOSS_RATIO * rounded.loss)


def _thin_solutions(solutions: list[Solution], min_growth: float) -> Iterator[Solution]:
    """Yield each solution that is at least `min_growth` times as large as the previous one."""
    min_size = 0.0
    for solution, size in zip(solutions, measure_sizes(solutions).tolist(), strict=True):
        if size >= min_size:
            min_size = min_growth * size
            yield solution
