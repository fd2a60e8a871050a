"""Cross-validation of each engine and penalty within a pilot."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf, sqrt

import numpy as np

from mdlcode.grammar import Program
from mdlcode.search.engines.registry import Family
from mdlcode.search.problem import SearchProblem, Solution
from mdlcode.search.regularisation_path import (
    PenaltyGrid,
    RegularisationPath,
    find_simplest_solution,
)
from mdlcode.selection.rules.pilot_search import N_FOLDS, PilotSearch
from mdlcode.selection.rules.validation_criteria import Fold
from mdlcode.utils.arrays import Float64Array, Int64Array

_ERRORS_PER_CONDITION = 0.25  # prefers the smaller of two near ties
# In standard deviations. Of near ties, the fit of a smooth loss is more often the better.
_SURROGATE_LOSS_BONUS = 0.3
# A family that trails by this many standard deviations skips its remaining folds. A smaller margin
# saves more time, and eliminates more families by chance.
_ELIMINATION_MARGIN = 2


@dataclass
class Validation:
    """One engine's losses on the folds, at each of `penalty_indices`."""

    family: Family
    engine_index: int
    grid: PenaltyGrid
    penalty_indices: range
    uses_surrogate_loss: bool
    errors: Float64Array  # on as many new rows as the pilot has; for numeric outputs, their loss
    fold_solutions: list[Solution]  # those of the first fold

    def choose_penalty(self, solutions: list[Solution], pilot: SearchProblem) -> tuple[float, int]:
        """Return the least score and its penalty index, given the solution at each penalty."""
        errors, size_penalties = self.errors, _ERRORS_PER_CONDITION * measure_sizes(solutions)
        if self.grid.is_numeric:  # a row's mean loss takes the role of one error
            scores = errors * (1 + size_penalties / pilot.n_rows)
        else:
            scores = errors + size_penalties
            scores -= _SURROGATE_LOSS_BONUS * self.uses_surrogate_loss * np.sqrt(errors)
        return float(scores.min()), self.penalty_indices[int(scores.argmin())]


class CrossValidator:
    def __init__(self, search: PilotSearch) -> None:
        self._search = search
        self._min_errors = [inf] * len(search.folds)  # of any family, after each fold

    def validate_family(self, family: Family) -> list[Validation]:
        search = self._search
        grid, simplest = (
            PenaltyGrid(search.sample, family),
            find_simplest_solution(search.sample, family),
        )
        indices = grid.list_indices(simplest)
        if not search.folds:
            errors, solutions = np.zeros(len(indices)), [simplest] * len(indices)
            return [Validation(family, 0, grid, indices, False, errors, solutions)]
        validations: list[Validation] = []
        for fold_index, fold in enumerate(search.folds):
            paths = search.create_paths(fold.training, family, grid)
            validations = validations or [
                Validation(
                    family,
                    index,
                    grid,
                    indices,
                    path.engine.uses_surrogate_loss,
                    np.zeros(len(indices)),
                    [],
                )
                for index, path in enumerate(paths)
            ]
            for validation, path in zip(validations, paths, strict=True):
                self._add_fold(validation, path, fold)
            if search.plan.concentrates_work and self._is_eliminated(validations, fold_index):
                for validation in validations:
                    validation.errors *= len(search.folds) / (fold_index + 1)
                break
        return validations

    def _add_fold(self, validation: Validation, path: RegularisationPath, fold: Fold) -> None:
        search, grid = self._search, validation.grid
        path.fit_path(search.create_work_counter(path))
        solutions = list(map(path.get_solution, validation.penalty_indices))
        losses = {
            solution: search.criterion.compute_fold_loss(Program(solution.tokens), fold)
            for solution in set(solutions)
        }
        unit = 1 if grid.is_numeric else grid.unit
        validation.errors += [
            losses[item] * N_FOLDS / len(search.folds) / unit for item in solutions
        ]
        validation.fold_solutions = validation.fold_solutions or solutions

    def _is_eliminated(self, validations: list[Validation], fold_index: int) -> bool:
        """Return whether the family trails clearly, on the folds up to `fold_index`."""
        errors = min(float(validation.errors.min()) for validation in validations)
        min_errors = self._min_errors[fold_index] = min(self._min_errors[fold_index], errors)
        folds = self._search.folds
        n_events = errors * len(folds) / N_FOLDS
        if validations[0].grid.is_numeric:
            n_events = sum(fold.validation.n_rows for fold in folds[: fold_index + 1])
        return errors - min_errors > _ELIMINATION_MARGIN * errors / sqrt(n_events or 1)


def measure_sizes(solutions: Sequence[Solution]) -> Int64Array:
    return np.array([Program(solution.tokens).size for solution in solutions])
