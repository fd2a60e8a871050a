"""A model as text."""

from collections.abc import Sequence
from textwrap import fill

from mdlcode.grammar.formatter import format_program
from mdlcode.losses.zero_one import ZeroOneLoss
from mdlcode.model.certificate_text import (
    WIDTH,
    format_claims,
    format_guarantee_bound,
    format_outcome_counts,
    list_claims,
)
from mdlcode.model.rate_constraints import (
    index_label_guarantees,
    list_optimised_metrics,
    list_rate_constraints,
)
from mdlcode.model.record import Candidate, ModelRecord
from mdlcode.model.score_table import list_score_rows
from mdlcode.selection.alternatives import describe_alternatives
from mdlcode.selection.rules.registry import get_rule
from mdlcode.utils.formatting import align_columns, format_confidence, format_rounded_up
from mdlcode.vocabulary.terms import format_value

_MAX_SHOWN_CLASSES = 10

_RULE_HINT = (
    "This rule gives the shortest good program. One code covers every program above, so taking "
    "another (--candidate INDEX, or select_candidate) or running --rule compress costs no δ. "
    "--rule tight often has a lower bound, but splits the rows differently: to keep the better of "
    "that run and this one, halve --delta in each."
)


def summarise_record(record: ModelRecord) -> str:
    rule, claims = get_rule(record.settings.rule), list(list_claims(record))
    suggests_alternatives = rule.suggests_alternatives and not record.withheld
    if list_rate_constraints(record.settings) and not record.withheld:
        claims = [claim for claim in claims if claim[0] != "Objective"]  # it was not minimised
        claims.insert(0, ("Certified", _describe_rate_constraints(record)))
    elif suggests_alternatives:
        claims += (("Alternative", text) for text in describe_alternatives(record))
    parts = [annotated_program(record), format_claims(claims)]
    if score_rows := list_score_rows(record):
        title = "Observed rate by score, in all training rows (not certified)"
        parts.append("\n  ".join([title, *align_columns(score_rows, left_aligned=[3])]))
    if record.rates:
        parts.append(_format_class_guarantees(record))
    parts.append(_format_candidates("Frontier", record.frontier, record))
    if len(record.families) > 1:
        parts.append(_format_candidates("Best of each family", record.families, record))
    if suggests_alternatives:
        parts.append(fill(_RULE_HINT, WIDTH))
    return "\n\n".join(parts)


def annotated_program(selection: ModelRecord) -> str:
    """Format the program with the rows and errors of each leaf or rule."""
    program, pos_label = selection.program, selection.settings.pos_label
    if pos_label is None:
        pos_label = next(iter(program.labels), None)
    return format_program(program.tokens, format_outcome_counts(selection), pos_label)


def _describe_rate_constraints(record: ModelRecord) -> str:
    settings = record.settings
    assert settings.pos_label is not None
    by_metric = index_label_guarantees(record.guarantees, settings.pos_label)
    constrained = [constraint.metric for constraint in list_rate_constraints(settings)]
    bounds = [
        f"{metric.replace('_', ' ')} {format_guarantee_bound(by_metric[metric])}"
        for metric in dict.fromkeys([*constrained, *list_optimised_metrics(settings)])
    ]
    return (
        f"With {format_confidence(record.delta)} confidence, for "
        f"{format_value(settings.pos_label)} on new rows: {' and '.join(bounds)}."
    )


def _format_class_guarantees(record: ModelRecord) -> str:
    guarantees = [item for item in record.guarantees if item.metric != "leaf_error"]
    metrics = list(dict.fromkeys(item.metric for item in guarantees))
    labels = list(dict.fromkeys(item.label for item in guarantees))[:_MAX_SHOWN_CLASSES]
    bounds = {(item.label, item.metric): format_guarantee_bound(item) for item in guarantees}
    rows = [["class", *(metric.replace("_", " ") for metric in metrics)]]
    for label in labels:
        name = "all" if label is None else format_value(label)
        rows.append([name, *(bounds.get((label, metric), "") for metric in metrics)])
    title = (
        f"Guarantees, which hold together with {format_confidence(record.delta)} confidence,"
        " separately from the bound"
    )
    return "\n  ".join([title, *align_columns(rows, left_aligned=range(len(rows[0])))])


def _format_tradeoff_columns(
    candidates: Sequence[Candidate], record: ModelRecord
) -> dict[str, list[str]]:
    """Return each candidate's guarantee on the other side of a rate constraint, if it has one."""
    settings = record.settings
    columns: dict[str, list[str]] = {}
    for candidate in candidates if list_rate_constraints(settings) and not record.withheld else ():
        if (evidence := candidate.evidence) is None:
            return {}
        guarantees = (
            rate.compute_guarantee(evidence.charged_bits, record.delta) for rate in evidence.rates
        )
        by_metric = index_label_guarantees(guarantees, settings.pos_label)
        for metric in list_optimised_metrics(settings):
            columns.setdefault(metric.replace("_", " "), []).append(
                format_guarantee_bound(by_metric[metric])
            )
    return columns


def _format_candidates(title: str, candidates: Sequence[Candidate], record: ModelRecord) -> str:
    columns = {
        "index": list(map(str, range(len(candidates)))),
        "size": [f"{item.program.size:,}" for item in candidates],
        "bits": [f"{item.length_bits:,}" for item in candidates],
        "errors": [f"{item.n_errors or 0:,}" for item in candidates],
        "loss": [f"{item.loss / record.n_rows:.4g}" for item in candidates],
        "objective": [f"{item.objective:.4f}" for item in candidates],
        "bound": [format_rounded_up(item.bound) for item in candidates],
        **_format_tradeoff_columns(candidates, record),
        "family": [
            item.family
            + "  (selected)" * (item.program == record.program and item.family == record.family)
            for item in candidates
        ],
    }
    if candidates is not record.frontier:
        del columns["index"]
    if record.n_errors is None:
        del columns["errors"]
    elif record.settings.loss == ZeroOneLoss():
        del columns["loss"]
    if record.objective_name is None or list_rate_constraints(record.settings):
        del columns["objective"]
    if record.withheld:
        del columns["bound"]
    rows = [list(columns), *zip(*columns.values(), strict=True)]
    return "\n  ".join([title, *align_columns(rows, left_aligned=[len(columns) - 1])])
