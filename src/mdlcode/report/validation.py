"""The report's section on labelled test rows."""

from html import escape

from mdlcode.dataset import LabelledRows
from mdlcode.model.certificate_text import format_guarantee_bound
from mdlcode.model.evaluation import Estimate, Evaluation, evaluate_rows
from mdlcode.model.importance import compute_importances
from mdlcode.model.record import ModelRecord
from mdlcode.report.certificate import describe_guarantees
from mdlcode.report.classification import render_classification
from mdlcode.report.elements import (
    format_loss,
    render_bar,
    render_metric_cards,
    render_note,
    render_table,
    render_text_table,
)
from mdlcode.report.observed_guarantees import describe_verdict, observe_guarantees
from mdlcode.report.regression import render_regression
from mdlcode.utils.formatting import format_confidence, format_count, format_rounded_up


def render_validation(record: ModelRecord, rows: LabelledRows, n_unlabelled: int) -> str:
    evaluation = evaluate_rows(record, rows, n_unlabelled, record.delta)
    parts = [render_note(_describe_rows(evaluation)), _render_metrics(evaluation)]
    if not record.withheld:
        parts.append(_render_guarantees(record, rows, evaluation))
    if record.settings.task == "regression":
        parts.append(render_regression(record, rows))
    else:
        parts.append(render_classification(record, rows, evaluation))
    if record.program.columns:
        parts.append(_render_importances(record, rows))
    return "".join(parts)


def _describe_rows(evaluation: Evaluation) -> str:
    text = format_count(evaluation.n_rows, "test row")
    if evaluation.n_groups < evaluation.n_rows:
        text += f" of {format_count(evaluation.n_groups, 'unit')}"
    if evaluation.n_unlabelled:
        text += f", leaving out {evaluation.n_unlabelled:,} with no label"
    return f"Measured on {text}. The figures are optimistic if training saw any of them."


def _render_metrics(evaluation: Evaluation) -> str:
    values_by_caption = {f"{evaluation.loss_name} on the test rows": format_loss(evaluation.loss)}
    if evaluation.n_errors is not None:
        values_by_caption["misclassified rows"] = f"{evaluation.n_errors:,}"
    if evaluation.uncapped_loss is not None:
        values_by_caption["without the cap"] = format_loss(evaluation.uncapped_loss)
    if evaluation.r_squared is not None:
        values_by_caption["R²"] = f"{evaluation.r_squared:.3f}"
    return render_metric_cards(values_by_caption)


def _render_guarantees(record: ModelRecord, rows: LabelledRows, evaluation: Evaluation) -> str:
    loss = Estimate(evaluation.loss, evaluation.interval)
    table = [
        ["metric", "guaranteed", "observed", "verdict", "interval"],
        [
            evaluation.loss_name,
            f"<= {format_rounded_up(record.bound)}",
            format_loss(evaluation.loss),
            describe_verdict(loss, record.bound, is_upper_bound=True),
            " to ".join(map(format_loss, loss.interval)),
        ],
    ]
    observations = observe_guarantees(record, rows)
    for name, (guarantee, estimate) in zip(describe_guarantees(record), observations, strict=True):
        is_observed = estimate.value is not None
        table.append(
            [
                name,
                format_guarantee_bound(guarantee),
                f"{estimate.value:.1%}" if is_observed else "–",
                describe_verdict(estimate, guarantee.bound, guarantee.is_upper_bound),
                "{:.1%} to {:.1%}".format(*estimate.interval) if is_observed else "–",
            ]
        )
    alert_indices = {index for index, row in enumerate(table) if row[3] == "contradicted"}
    note_html = render_note(
        f"The loss's interval has {format_confidence(record.delta)} confidence, as have any others "
        "together. A bound is contradicted if its entire interval violates it: most likely the "
        "test rows come from another distribution, or the training rows were not independent."
    )
    table_html = render_text_table(table, alert_indices)
    return f"<h3>Guarantees against the test rows</h3>{note_html}{table_html}"


def _render_importances(record: ModelRecord, rows: LabelledRows) -> str:
    importances = compute_importances(record, rows.table, rows.row_weights)
    max_share = max(importances.values()) or 1
    rows_html = (
        f'<tr><td class="text"><code>{escape(name)}</code><td>{share:.1%}'
        f'<td class="text">{render_bar(share / max_share)}'
        for name, share in sorted(importances.items(), key=lambda item: -item[1])
    )
    note_html = render_note(
        "Each column's share of the change in the program's output when its values are shuffled "
        "among the test rows. The program reads no other column."
    )
    return f"<h3>Column importance</h3>{note_html}{render_table(rows_html)}"
