"""The search problems of one hold-out try. They contain no trace of its certified rows."""

from collections.abc import Iterator
from dataclasses import replace
from math import inf

import numpy as np

from mdlcode.dataset import LabelledRows
from mdlcode.dataset.rows import number_by_first_row
from mdlcode.dataset.splits import draw_stratified_folds, find_other_rows
from mdlcode.kernels.work_counter import WorkCounter
from mdlcode.search.budget import Budget
from mdlcode.search.engines.registry import Family, list_families
from mdlcode.search.problem import SearchProblem
from mdlcode.search.regularisation_path import PenaltyGrid, RegularisationPath, create_paths
from mdlcode.search.row_sample import draw_row_sample
from mdlcode.selection.loss_evaluator import LossEvaluator
from mdlcode.selection.rules.base import SelectionTask
from mdlcode.selection.rules.holdout_plan import HoldoutPlan
from mdlcode.selection.rules.validation_criteria import Fold, ValidationCriterion
from mdlcode.tables import BinaryTable, Column, Labels, Table
from mdlcode.utils.arrays import Int64Array

N_FOLDS = 4  # more choose the size more reliably, and take proportionally longer

# The work of one regularisation path: more of it finds better programs of each size.
_WORK_PER_FIT = 120_000_000
_WORK_PER_WORD = 150
_WORK_PER_SECOND = 500_000_000


class PilotSearch:
    """`problem` has all of the pilot's `rows`. `sample` has fewer, if they are many."""

    def __init__(
        self,
        task: SelectionTask,
        plan: HoldoutPlan,
        evaluator: LossEvaluator,
        criterion: ValidationCriterion,
        budget: Budget,
    ) -> None:
        self._task, self.plan, self.criterion, self.budget = task, plan, criterion, budget
        self.families = list_families(task.grammar)
        self.rows = _isolate_rows(evaluator.sample.pilot)
        loss_matrix = criterion.build_matrix(evaluator, self.rows)
        self.problem = task.create_problem(evaluator.code, self.rows, loss_matrix)
        self.sample = self._draw_sample(self.problem, 1)
        self.folds = list(map(self._create_fold, self._generate_validation_indices()))

    def create_paths(
        self, problem: SearchProblem, family: Family, grid: PenaltyGrid
    ) -> list[RegularisationPath]:
        return create_paths(problem, family, grid, self.plan.max_size, self.plan.uses_large_trees)

    def create_work_counter(self, path: RegularisationPath, multiple: float = 1) -> WorkCounter:
        # The work is fixed and counted. A clock, or what the other try left over, would let the
        # certified rows influence the program, and `verify` could not repeat the fit.
        work: float = _WORK_PER_FIT + _WORK_PER_WORD * path.engine.n_words
        if (seconds := self._task.settings.time_limit) is not None:
            n_fits = self.plan.n_tries * len(self.families) * (len(self.folds) + 1)
            allowance = seconds * _WORK_PER_SECOND / n_fits
            # Enumerating engines keep improving with more work, so the limit may raise theirs.
            is_open_ended = self.plan.concentrates_work and path.engine.budget_multiplier > 1
            work = allowance if is_open_ended and seconds < inf else min(work, allowance)
        return self.budget.create_fixed_work_counter(int(multiple * work))

    def _generate_validation_indices(self) -> Iterator[Int64Array]:
        rows = self.rows
        if rows.n_units < 2 * N_FOLDS:
            return
        n_used_folds = N_FOLDS if rows.n_units <= self.plan.max_units_for_all_folds else 1
        for repeat in range(self.plan.count_fold_repeats(rows.n_rows)):
            folds = draw_stratified_folds(rows, rows.target_keys, N_FOLDS, repeat)
            yield from list(folds)[:n_used_folds]

    def _create_fold(self, validation_indices: Int64Array) -> Fold:
        training_indices = find_other_rows(self.rows, validation_indices)
        training, validation = map(self.rows.take_rows, (training_indices, validation_indices))
        task, matrix = self._task, self.problem.loss_matrix
        code = task.build_code(task.dataset.build_vocabulary(training))
        training_problem = task.create_problem(code, training, matrix.take_rows(training_indices))
        return Fold(
            training,
            self._draw_sample(training_problem, 1 - 1 / N_FOLDS),
            validation,
            task.create_problem(code, validation, matrix.take_rows(validation_indices)),
        )

    def _draw_sample(self, problem: SearchProblem, pilot_fraction: float) -> SearchProblem:
        n_rows = self.plan.max_fitted_rows
        return draw_row_sample(problem, int(pilot_fraction * n_rows)).problem if n_rows else problem


def _isolate_rows(rows: LabelledRows) -> LabelledRows:
    """Remove all traces of other rows: the labels and the value types that only those have."""
    labels, table = rows.labels, rows.table
    values = [labels.values[code] for code in dict.fromkeys(labels.codes.tolist())]
    if not isinstance(table, BinaryTable):
        table = Table(
            {name: _drop_unused_types(column) for name, column in table.items()}, table.n_rows
        )
    return replace(
        rows,
        table=table,
        labels=Labels(number_by_first_row(labels.codes), values, labels.is_boolean),
    )


def _drop_unused_types(column: Column) -> Column:
    numbers, times = (
        None if values is None or np.isnan(values).all() else values
        for values in (column.numbers, column.times)
    )
    return replace(column, numbers=numbers, times=times)
