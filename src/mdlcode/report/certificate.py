"""The report's section on the bound, the guarantees and the loss over time."""

from html import escape

from mdlcode.model.certificate_text import format_guarantee_bound, list_claims
from mdlcode.model.record import ModelRecord, TimeRange
from mdlcode.report.elements import (
    format_loss,
    render_definition_list,
    render_note,
    render_table,
    render_text_table,
)
from mdlcode.utils.formatting import format_confidence
from mdlcode.vocabulary.terms import format_value


def render_certificate(record: ModelRecord) -> str:
    html = render_definition_list(list_claims(record))
    if record.guarantees and not record.withheld:
        html += _render_guarantees(record)
    if record.time_range and record.time_range.periods:
        html += _render_periods(record.time_range, record.settings.loss.display_name)
    return html


def describe_guarantees(record: ModelRecord) -> list[str]:
    """Name each guarantee by its metric, its leaf's number and its label."""
    leaf_numbers = {outcome.token_index: n for n, outcome in enumerate(record.outcomes, 1)}
    names = []
    for guarantee in record.guarantees:
        name = "AUC" if guarantee.metric == "auc" else guarantee.metric.replace("_", " ")
        if guarantee.token_index in leaf_numbers:
            name += f" ({leaf_numbers[guarantee.token_index]})"
        names.append(
            name if guarantee.label is None else f"{name}: {format_value(guarantee.label)}"
        )
    return names


def _render_guarantees(record: ModelRecord) -> str:
    rows = [["metric", "observed", "guaranteed"]]
    for name, guarantee in zip(describe_guarantees(record), record.guarantees, strict=True):
        observed = "–" if guarantee.observed is None else f"{guarantee.observed:.1%}"
        rows.append([name, observed, format_guarantee_bound(guarantee)])
    note_html = render_note(
        f"These hold together with {format_confidence(record.delta)} confidence, as a claim "
        "separate from the bound. Leaves and rules are numbered in the order of the program's text."
    )
    return f"<h3>Guarantees</h3>{note_html}{render_text_table(rows)}"


def _render_periods(time_range: TimeRange, loss_name: str) -> str:
    rows_html = [f"<tr><th>from<th>rows<th>{loss_name}"]
    rows_html += [
        f"<tr><td>{period.start}<td>{period.n_rows:,}<td>{format_loss(period.mean_loss, 3)}"
        for period in time_range.periods
    ]
    note_html = render_note(
        f"The certified rows by <code>{escape(time_range.column)}</code>. A trend suggests that "
        "the distribution drifts, which the bound does not cover."
    )
    return f"<h3>Loss by period</h3>{note_html}{render_table(rows_html)}"
