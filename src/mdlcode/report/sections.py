"""The sections of the report. All text that derives from user input is escaped."""

from collections.abc import Sequence
from html import escape
from typing import NamedTuple

from mdlcode.grammar.formatter import format_program
from mdlcode.grammar.points_table import build_points_table, format_points_table
from mdlcode.losses.zero_one import ZeroOneLoss
from mdlcode.model.certificate_text import format_outcome_counts
from mdlcode.model.record import Candidate, ModelRecord
from mdlcode.model.score_table import list_score_rows
from mdlcode.options import Penalty
from mdlcode.report.chart import Axis, Chart, Guide, render_figures
from mdlcode.report.diagram_html import render_diagram
from mdlcode.report.elements import (
    format_loss,
    render_bar,
    render_definition_list,
    render_details,
    render_metric_cards,
    render_note,
    render_preformatted,
    render_table,
    render_text_table,
)
from mdlcode.report.frontier import LENGTH_TITLE, list_frontier_series
from mdlcode.utils.formatting import format_count, format_rounded_up
from mdlcode.vocabulary import Constant, Label

_MIN_LENGTH_AXIS_BITS = 5  # a shorter axis would have fractional ticks


class _LengthComponent(NamedTuple):
    """The bits of the codeword that encode one part of the program."""

    name_html: str
    length_bits: int
    colour_index: int


def render_metrics(record: ModelRecord) -> str:
    loss_name = "capped " * (record.loss_cap is not None) + record.settings.loss.display_name
    bound = "none" if record.withheld else format_rounded_up(record.bound, 3)
    rows = format_count(record.n_rows, "certified row")
    conditions = format_count(record.program.n_conditions, "condition")
    values_by_caption = {
        f"bound on the {loss_name}, at δ\u00a0=\u00a0{record.delta:g}": bound,
        f"{loss_name} on {rows}": format_loss(record.tally.mean_loss, 3),
        f"{record.family}, {conditions}": format_count(record.length_bits, "bit"),
    }
    return render_metric_cards(values_by_caption)


def render_program(record: ModelRecord) -> str:
    text = format_program(record.program.tokens, format_outcome_counts(record))
    return (
        render_note("Counts are of certified rows.")
        + render_diagram(record)
        + render_details("As text", render_preformatted(text))
        + _render_points(record)
        + _render_score_rates(record)
    )


def render_frontier(record: ModelRecord) -> str:
    html = render_note("The best program that the search found at each length.")
    if record.frontier:
        html += _render_frontier_charts(record)
    html += _render_candidates(record.frontier, record)
    if len(record.families) > 1:
        html += f"<p>The best of each family:</p>{_render_candidates(record.families, record)}"
    return html


def render_description_length(record: ModelRecord) -> str:
    components = _list_length_components(record)
    max_length_bits = max(component.length_bits for component in components) or 1
    rows_html = [
        f'<tr><td class="text">{name_html}<td>{length_bits:,}'
        f'<td class="text">{render_bar(length_bits / max_length_bits, colour_index)}'
        for name_html, length_bits, colour_index in components
    ]
    rows_html.append(
        f'<tr class="highlighted"><td class="text">total<td>{record.length_bits:,}<td>'
    )
    complexity_term = f"The bound's complexity term counts {record.charged_bits:,} bits."
    if record.is_holdout:
        complexity_term = (
            f"The bound's complexity term counts only {format_count(record.charged_bits, 'bit')}, "
            "since the program was selected on other rows."
        )
    codeword_html = f"<code>{record.codeword.to01()}</code>"
    note_html = render_note(f"The codeword is {codeword_html}. {complexity_term}")
    return note_html + render_table(rows_html)


def render_provenance(record: ModelRecord) -> str:
    settings = record.settings
    rule = settings.rule
    if isinstance(rule, Penalty):
        rule = f"{rule.per_bit:g} errors per bit and {rule.per_branch:g} per branch"
    limits = {"max_depth": settings.max_depth, "max_conditions": settings.max_conditions}
    definitions = {
        "Grammar": settings.grammar,
        "Rule": rule,
        "Loss": "" if settings.loss == ZeroOneLoss() else settings.loss.display_name,
        "Costs": str(getattr(settings.loss, "costs", "")),
        "Limits": ", ".join(
            f"{name} {limit}" for name, limit in limits.items() if limit is not None
        ),
        "Seed": str(settings.seed),
        "Excluded columns": ", ".join(map(repr, record.left_out)),
        "Table digest": record.digest,
        "Written by": f"mdlcode {record.written_by}, recipe {record.recipe}",
    }
    grammars_html = "".join(map(render_preformatted, settings.grammar_texts.values()))
    return (
        render_definition_list((term, text) for term, text in definitions.items() if text)
        + render_details("Grammar source", grammars_html)
        + "<p>To check the figures, run <code>mdlcode verify MODEL TABLE</code>.</p>"
    )


def _render_points(record: ModelRecord) -> str:
    table = build_points_table(record.program.tokens, record.settings.pos_label)
    if table is None:
        return ""
    title, *_, decision = format_points_table(table)
    rows = [[condition, f"{points.normalize() + 0:+f}"] for condition, points in table.rows]
    return (
        f"<h3>{escape(title.removesuffix(':'))}</h3>{render_note(escape(decision))}"
        + render_text_table([["condition", "points"], *rows])
    )


def _render_score_rates(record: ModelRecord) -> str:
    if not (rows := list_score_rows(record)):
        return ""
    note_html = render_note(
        "The sum in the diagram, on the training rows. The intervals are not certified, since the "
        "program was selected on the same rows."
    )
    return f"<h3>Observed rate by score</h3>{note_html}{render_text_table(rows)}"


def _render_frontier_charts(record: ModelRecord) -> str:
    lengths_bits = [record.length_bits, *(item.length_bits for item in record.frontier)]
    x_axis = Axis.from_values(LENGTH_TITLE, [0, _MIN_LENGTH_AXIS_BITS, *lengths_bits])
    guides = [Guide("vertical", record.length_bits, "selected")]
    figures_html, n_series = [], 0
    for group in list_frontier_series(record):
        values = [value for series in group for _, value in series.points]
        y_axis = Axis.from_values(group[0].name, [0, *values])
        figures_html.append(Chart(x_axis, y_axis, group, guides, n_series).render_figure())
        n_series += len(group)
    return render_figures(figures_html)


def _render_candidates(candidates: Sequence[Candidate], record: ModelRecord) -> str:
    loss_title = "mean loss" if record.n_errors is None else "errors"
    rows_html = [f'<tr><th>bits<th>{loss_title}<th>objective<th>bound<th class="text">program']
    for candidate in candidates:
        is_selected = candidate.program == record.program and candidate.family == record.family
        summary = f"{candidate.family} (selected)" if is_selected else candidate.family
        program_html = render_details(summary, render_preformatted(str(candidate.program)))
        mean_loss = format_loss(candidate.loss / record.n_rows)
        loss = mean_loss if candidate.n_errors is None else f"{candidate.n_errors:,}"
        bound = "–" if record.withheld else format_rounded_up(candidate.bound)
        rows_html.append(
            f'<tr class="{"highlighted" if is_selected else ""}"><td>{candidate.length_bits:,}'
            f"<td>{loss}<td>{candidate.objective:.4f}"
            f'<td>{bound}<td class="text">{program_html}'
        )
    return render_table(rows_html)


def _list_length_components(record: ModelRecord) -> list[_LengthComponent]:
    components = []
    n_labels = label_bits = 0
    for token, length_bits in zip(record.program.tokens, record.token_bits, strict=True):
        if isinstance(token, Label):
            n_labels += 1
            label_bits += length_bits
        elif length_bits:
            prefix = "the constant " if isinstance(token, Constant) else ""
            name_html = f"{prefix}<code>{escape(str(token))}</code>"
            components.append(_LengthComponent(name_html, length_bits, colour_index=0))
    if n_labels:
        name_html = format_count(n_labels, "label")
        components.append(_LengthComponent(name_html, label_bits, colour_index=1))
    structure_bits = record.length_bits - sum(record.token_bits)
    name_html = "structure: the choices among the grammar's productions"
    return [*components, _LengthComponent(name_html, structure_bits, colour_index=2)]
