"""From what a rule selected to a certified model. Every figure is computed again from the rows."""

import dataclasses
from collections.abc import Callable
from math import inf

from msgspec.structs import asdict, replace

from mdlcode.grammar import Program
from mdlcode.grammar.outcomes import find_decisions
from mdlcode.losses.cost_matrix import sort_labels
from mdlcode.model.frequencies import ClassCounts
from mdlcode.model.record import Candidate, Evidence, ModelRecord
from mdlcode.model.scoring import Scorer
from mdlcode.selection.codeword import count_bits_by_token
from mdlcode.selection.diagnostics import generate_notes
from mdlcode.selection.error_rates import count_error_rates
from mdlcode.selection.intervals import find_interval_radius
from mdlcode.selection.loss_evaluator import LossEvaluator, count_outcomes
from mdlcode.selection.rates.statements import apply_rate_constraints
from mdlcode.selection.rules.base import FamilySolution, RuleResult, SelectionRule, SelectionTask
from mdlcode.selection.score_evidence import count_classes
from mdlcode.selection.time_range import summarise_time_range
from mdlcode.tables import ColumnFormat
from mdlcode.tables.profiles import profile_columns
from mdlcode.version import RECIPE, VERSION

RecordBuilder = Callable[[SelectionTask, SelectionRule, RuleResult], ModelRecord]


def build_record(task: SelectionTask, rule: SelectionRule, result: RuleResult) -> ModelRecord:
    return assemble_record(task, rule, result, certify_candidates(task, rule, result))


def assemble_record(
    task: SelectionTask,
    rule: SelectionRule,
    result: RuleResult,
    candidates: dict[Program, Candidate],
) -> ModelRecord:
    settings, sample = task.settings, result.evaluator.sample
    selected = candidates[result.selected.program]
    assert selected.evidence is not None
    left_out = [*settings.drop, *sample.left_out]
    table = sample.all_rows.table
    columns = dict.fromkeys(
        name for item in (result.selected, *result.frontier) for name in item.program.columns
    )
    return ModelRecord(
        **asdict(selected.evidence),
        program=selected.program,
        family=selected.family,
        length_bits=selected.length_bits,
        try_bits=rule.get_try_bits(task),
        n_branches=selected.n_branches,
        n_errors=selected.n_errors,
        n_rows=sample.certified.n_rows,
        n_groups=sample.certified.n_units,
        objective_name=rule.objective_name,
        objective=selected.objective,
        lower_bound=min(
            selected.objective, inf if result.lower_bound is None else result.lower_bound
        ),
        optimal=result.lower_bound is None,
        proved=result.proved + _describe_left_out(left_out),
        bound=selected.bound,
        classes=[] if settings.task == "regression" else sort_labels(sample.all_rows.labels.values),
        frontier=[
            replace(candidates[item.program], family=item.family.name) for item in result.frontier
        ],
        families=[
            replace(candidates[item.program], family=item.family.name, evidence=None)
            for item in result.families
        ],
        n_pilot_rows=sample.pilot.n_rows,
        n_unlabelled=task.dataset.n_unlabelled,
        left_out=left_out,
        notes=list(
            generate_notes(
                task, sample, selected.program, selected.evidence.tally, list(candidates.values())
            )
        ),
        settings=settings,
        column_formats={
            name: value for name, value in table.column_formats.items() if value != ColumnFormat()
        },
        profiles=profile_columns(table, columns),
        digest=task.dataset.digest,
        recipe=RECIPE,
        written_by=VERSION,
        group_column=task.dataset.group_column,
        weight_cap=sample.weight_cap,
        code=result.evaluator.code,
    )


def certify_candidates(
    task: SelectionTask, rule: SelectionRule, result: RuleResult
) -> dict[Program, Candidate]:
    evaluator, delta, try_bits = result.evaluator, task.settings.delta, rule.get_try_bits(task)
    objective = rule.create_objective(evaluator, delta)

    def certify_candidate(item: FamilySolution) -> Candidate:
        evidence = _collect_evidence(
            task, evaluator, item.program, try_bits, item is result.selected
        )
        statistics, length_bits, n_branches = (
            evidence.tally,
            len(evidence.codeword),
            item.solution.n_branches,
        )
        bound = evaluator.loss.compute_bound(statistics, evidence.charged_bits, delta)
        loss = (
            statistics.loss if rule.uses_loss_cap else statistics.uncapped_loss or statistics.loss
        )
        return Candidate(
            item.program,
            item.family.name,
            length_bits,
            n_branches,
            statistics.n_errors,
            statistics.loss,
            float(objective.evaluate(loss, length_bits, n_branches)) if objective else bound,
            bound,
            evidence,
        )

    candidates: dict[Program, Candidate] = {}
    for item in (result.selected, *result.frontier, *result.families):
        if item.program not in candidates:
            candidates[item.program] = certify_candidate(item)
    return candidates


def _collect_evidence(
    task: SelectionTask,
    evaluator: LossEvaluator,
    program: Program,
    try_bits: int,
    is_selected: bool,
) -> Evidence:
    sample, codeword = evaluator.sample, evaluator.code.encode(program)
    scores, decisions = (
        evaluator.score_rows(program),
        find_decisions(program, sample.certified.table),
    )
    charged_bits = try_bits if try_bits and is_selected else len(codeword) + try_bits
    settings, radius = task.settings, None
    if scores.residuals is not None:
        radius = find_interval_radius(
            scores.residuals, sample, settings.coverage, charged_bits, settings.delta
        )
    rates = []
    class_counts: tuple[ClassCounts, ...] = ()
    if scores.is_error is not None:
        scorer = Scorer(program, sort_labels(sample.all_rows.labels.values), settings)
        class_counts = tuple(count_classes(scorer, decisions, sample))
        scorer = dataclasses.replace(scorer, class_counts=class_counts)
        rates = count_error_rates(scorer, decisions, scores.is_error, sample)
        is_holdout = bool(try_bits) and is_selected
        rates = apply_rate_constraints(rates, program, settings, sample, is_holdout)
    return Evidence(
        codeword,
        count_bits_by_token(evaluator.code, codeword),
        charged_bits,
        evaluator.loss.collect_statistics(scores, sample),
        count_outcomes(program, decisions, scores),
        rates,
        summarise_time_range(sample.certified, scores.losses),
        radius,
        class_counts,
    )


def _describe_left_out(names: list[str]) -> str:
    if not names:
        return ""
    return f", without the column{'s' * (len(names) > 1)} {', '.join(map(repr, names))}"
