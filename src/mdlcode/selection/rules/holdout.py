"""The rule "tight": each try learns one program from its pilot, and certifies it on the other rows.

Given the pilot, the program is fixed and the other rows are i.i.d., so a try's bound at δ/2 is a
test-set bound. The bounds of at most two tries then hold together with probability 1 − δ, and the
smaller may be returned.
"""

from collections.abc import Iterator, Sequence
from itertools import cycle

from mdlcode.dataset.splits import find_other_rows, find_unit_rows
from mdlcode.errors import MDLCodeError
from mdlcode.model.guarantees import TRY_BITS
from mdlcode.model.rate_constraints import list_rate_constraints
from mdlcode.search.budget import Budget
from mdlcode.search.parallel import map_in_threads
from mdlcode.selection.rules.base import Resources, RuleResult, SelectionRule, SelectionTask
from mdlcode.selection.rules.holdout_plan import create_plan
from mdlcode.selection.rules.holdout_run import HoldoutRun
from mdlcode.selection.rules.pilot_search import PilotSearch
from mdlcode.selection.rules.rate_constrained.criterion import list_ranking_criteria
from mdlcode.selection.rules.rate_constrained.operating_points import OPERATING_POINT_BITS
from mdlcode.selection.rules.rate_constrained.selection import (
    check_output_type,
    select_holdout_point,
)
from mdlcode.selection.rules.validation_criteria import LossCriterion, ValidationCriterion
from mdlcode.utils.arrays import Int64Array


class HoldoutRule(SelectionRule):
    def get_try_bits(self, task: SelectionTask) -> int:
        # Under a rate constraint the certified rows also choose one of the try's thresholds.
        return TRY_BITS + OPERATING_POINT_BITS * bool(list_rate_constraints(task.settings))

    def list_pilots(self, task: SelectionTask) -> Iterator[Int64Array]:
        dataset, rows = task.dataset, task.dataset.rows
        plan = create_plan(task.settings, rows.n_units)
        pilot_indices = dataset.draw_pilot_indices(default_size=plan.n_pilot_units)
        if not 0 < len(pilot_indices) < rows.n_rows:
            raise MDLCodeError(
                f'rule="tight" requires 0 < pilot size < {rows.n_rows:,} (the labelled row count); '
                f"got {len(pilot_indices):,}."
            )
        yield pilot_indices
        if plan.n_tries == 1:
            return
        if dataset.pilot is None and 2 * plan.n_pilot_units > rows.n_units:
            yield find_unit_rows(rows, dataset.unit_order[-plan.n_pilot_units :])
        else:
            yield find_other_rows(rows, pilot_indices)

    def select_program(self, task: SelectionTask, resources: Resources) -> RuleResult:
        def compute_bound(result: RuleResult) -> float:
            evaluator = result.evaluator
            statistics = evaluator.evaluate_program(result.selected.program)
            return evaluator.loss.compute_bound(statistics, TRY_BITS, task.settings.delta)

        if list_rate_constraints(task.settings):
            check_output_type(task.settings)
            runs = self._run_tries(task, resources, list_ranking_criteria(task.settings))
            return select_holdout_point(task, runs, self.get_try_bits(task))
        runs = self._run_tries(task, resources, [LossCriterion()])
        return min((run.get_result() for run in runs), key=compute_bound)

    def _run_tries(
        self, task: SelectionTask, resources: Resources, criteria: Sequence[ValidationCriterion]
    ) -> list[HoldoutRun]:
        """Fit the tries. They share no state, so the number of threads changes no result."""
        budget = Budget(None, resources.n_threads)
        plan = create_plan(task.settings, task.dataset.rows.n_units)
        evaluators = map(task.create_evaluator, self.list_pilots(task))
        runs = [
            HoldoutRun(PilotSearch(task, plan, evaluator, criterion, budget), evaluator)
            for evaluator, criterion in zip(evaluators, cycle(criteria))
        ]

        def fit_runs() -> None:
            map_in_threads(HoldoutRun.fit_families, runs, resources.n_threads)

        def report_progress() -> None:
            fraction = sum(run.completed_fraction for run in runs) / len(runs)
            resources.progress.update("Learning from each pilot", fraction)

        budget.run_supervised(fit_runs, report_progress)
        return runs
