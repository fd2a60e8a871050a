"""The choice of a program under rate constraints, for hold-out tries and for a prefix code."""

from collections.abc import Iterator, Sequence
from math import inf

import numpy as np

from mdlcode.dataset import Sample
from mdlcode.errors import MDLCodeError
from mdlcode.model.rate_constraints import format_constraints, list_rate_constraints
from mdlcode.model.settings import Settings
from mdlcode.search.budget import Budget
from mdlcode.search.engines.registry import list_families
from mdlcode.search.objective import Objective
from mdlcode.search.problem import SearchProblem
from mdlcode.search.regularisation_path import PenaltyGrid, create_paths, find_simplest_solution
from mdlcode.search.row_sample import draw_row_sample
from mdlcode.selection.loss_evaluator import LossEvaluator
from mdlcode.selection.rates.statements import RateStatements, find_positive_rows
from mdlcode.selection.rules.base import (
    FamilySolution,
    Resources,
    RuleResult,
    SelectionTask,
    find_pareto_frontier,
)
from mdlcode.selection.rules.holdout_run import HoldoutRun
from mdlcode.selection.rules.rate_constrained.criterion import list_ranking_criteria
from mdlcode.selection.rules.rate_constrained.operating_points import OperatingPoints
from mdlcode.selection.rules.rate_constrained.point_testing import (
    CertifiedPoint,
    PointTester,
    Shortfall,
)
from mdlcode.tables import format_scalar
from mdlcode.vocabulary import OutputType

# The paths under a prefix code: more work finds better programs, and takes longer.
_WORK_PER_PATH, _WORK_PER_WORD, _WORK_PER_SECOND = 30_000_000, 30, 500_000_000
_MIN_PENALTY_INDEX = 2  # at lower penalties, a condition saves less than its bits add to a bound
_DEFAULT_MAX_SIZE = 200
_MIN_LARGE_ROWS = 5_000  # from here on, large trees can pay for their length
_MAX_FITTED_ROWS = 30_000


def check_output_type(settings: Settings) -> None:
    if settings.loss.output_type is not OutputType.LABEL:
        raise MDLCodeError(
            f"{format_constraints(list_rate_constraints(settings))} needs a program that outputs "
            'labels, and loss="brier" gives probabilities. Leave one of them out.'
        )


def select_holdout_point(
    task: SelectionTask, runs: Sequence[HoldoutRun], charged_bits: int
) -> RuleResult:
    """Set the threshold of each try's program on its certified rows, and return the better one."""
    certified, shortfalls = [], []
    for run in runs:
        result = run.get_result()
        statements = _create_statements(task.settings, result.evaluator.sample, is_holdout=True)
        points = OperatingPoints(
            result.selected, statements.pos_label, run.search.rows, run.search.problem
        )
        tester = PointTester(points, statements)
        if point := tester.find_holdout_point(charged_bits):
            certified.append((point, result))
        else:
            shortfalls.append(tester.estimate_shortfall(charged_bits, is_holdout=True))
    if not certified:
        raise _make_shortfall_error(task, shortfalls)
    (solution, *_), result = min(certified, key=lambda item: item[0].error_bound)
    return result._replace(selected=solution, frontier=[solution], families=[solution])


def select_prefix_code_point(
    task: SelectionTask, evaluator: LossEvaluator, objective: Objective | None, resources: Resources
) -> RuleResult:
    """Among programs that meet the constraints, minimise the other side of the trade-off.

    `objective` is applied to that side's error count. If it is None, its bound is minimised.
    """
    statements = _create_statements(task.settings, evaluator.sample, is_holdout=False)
    rows, budget = evaluator.sample.certified, Budget(resources.seconds, resources.n_threads)
    problems = [
        task.create_problem(evaluator.code, rows, criterion.build_matrix(evaluator, rows))
        for criterion in list_ranking_criteria(task.settings)
    ]
    certified: list[CertifiedPoint] = []
    shortfalls: list[Shortfall] = []

    def test_program(base: FamilySolution) -> None:
        points = OperatingPoints(base, statements.pos_label, rows, problems[0])
        tester = PointTester(points, statements)
        if point := tester.find_prefix_code_point(base.length_bits):
            certified.append(point)
        elif not certified:
            shortfalls.append(tester.estimate_shortfall(base.length_bits, is_holdout=False))

    def search_programs() -> None:
        tested = set()
        for base in _generate_path_solutions(task, problems, budget):
            if (key := (base.family.symbol, base.solution.tokens)) not in tested:
                tested.add(key)
                test_program(base)

    for family in list_families(task.grammar):
        test_program(FamilySolution(find_simplest_solution(problems[0], family), family))
    budget.run_supervised(
        search_programs,
        lambda: resources.progress.update(budget.activity, budget.get_used_fraction()),
    )
    if not certified:
        raise _make_shortfall_error(task, shortfalls)
    return _rank_points(list(certified), evaluator, objective, budget.interrupted)


def _create_statements(settings: Settings, sample: Sample, is_holdout: bool) -> RateStatements:
    if settings.min_precision is not None and sample.copies is not None:
        raise MDLCodeError(
            f"min_precision cannot be certified: {sample.copies.n_copies:,} rows are copies of "
            "others, which distorts the class proportions. Remove the copies."
        )
    return RateStatements(settings, sample, is_holdout)


def _generate_path_solutions(
    task: SelectionTask, problems: list[SearchProblem], budget: Budget
) -> Iterator[FamilySolution]:
    families, max_size = list_families(task.grammar), task.settings.max_size
    samples = [draw_row_sample(problem, _MAX_FITTED_ROWS).problem for problem in problems]
    for family in families:
        budget.activity = f"Searching {family.name}"
        for problem in samples:
            if budget.is_expired():
                return
            for path in create_paths(
                problem,
                family,
                PenaltyGrid(problem, family),
                _DEFAULT_MAX_SIZE if max_size is None else max_size,
                problem.n_rows >= _MIN_LARGE_ROWS,
            ):
                work: float = _WORK_PER_PATH + _WORK_PER_WORD * path.engine.n_words
                if budget.seconds is not None:
                    work = budget.seconds * _WORK_PER_SECOND / (len(families) * len(problems))
                path.fit_path(budget.create_fixed_work_counter(work), _MIN_PENALTY_INDEX)
                yield from (FamilySolution(solution, family) for solution in path.list_solutions())


def _rank_points(
    points: list[CertifiedPoint],
    evaluator: LossEvaluator,
    objective: Objective | None,
    is_interrupted: bool,
) -> RuleResult:
    """Return the best point, with a frontier whose every program meets the constraints."""

    def compute_value(point: CertifiedPoint) -> tuple[float, int]:
        item, value = point.solution, point.error_bound
        if objective is not None:
            value = objective.evaluate(point.n_errors, item.length_bits, item.solution.n_branches)
        return value, item.length_bits

    ranked = [
        FamilySolution(point.solution.solution._replace(loss=point.n_errors), point.solution.family)
        for point in sorted(points, key=compute_value)
    ]
    best_by_family = {item.family.symbol: item for item in reversed(ranked)}
    family_bests = list(reversed(best_by_family.values()))
    return RuleResult(
        evaluator, ranked[0], find_pareto_frontier(ranked), family_bests, is_interrupted
    )


def _make_shortfall_error(task: SelectionTask, shortfalls: list[Shortfall]) -> MDLCodeError:
    settings, shortfall = task.settings, min(shortfalls, key=lambda item: item.factor)
    constraints = list_rate_constraints(settings)
    assert settings.pos_label is not None
    names, label = format_constraints(constraints), repr(format_scalar(settings.pos_label))
    if shortfall.factor == inf:
        cause = "conflict" if len(constraints) > 1 else "is not attainable"
        return MDLCodeError(
            f"{names} {cause} for {label}: no program that the search found complies even on the "
            "certified rows, so no row count can be estimated. Relax a limit, or add columns."
        )
    is_negative = shortfall.constraint.metric == "false_positive_rate"
    n_rows = np.count_nonzero(
        find_positive_rows(task.dataset.rows, settings.pos_label) != is_negative
    )
    return MDLCodeError(
        f"No program can be certified for {names} at delta={settings.delta:g}. "
        f"{shortfall.constraint} would take about {shortfall.n_class_rows:,} rows of "
        f"{'classes other than' if is_negative else 'class'} {label}, and the table has {n_rows:,}."
    )
