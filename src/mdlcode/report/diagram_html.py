"""A program's decision diagram as nested HTML elements, which the browser lays out."""

from html import escape

from mdlcode.export.diagram import DecisionNode, LeafNode, build_diagram
from mdlcode.model.record import ModelRecord
from mdlcode.report.elements import format_colour_style


def render_diagram(record: ModelRecord) -> str:
    colour_indices = {label: index for index, label in enumerate(record.program.labels)}
    subtree_html: dict[int, str] = {}
    for index, node in reversed(build_diagram(record).items()):
        if isinstance(node, LeafNode):
            colour_index = 0 if node.label is None else colour_indices[node.label]
            subtree_html[index] = _render_leaf(node, colour_index)
        else:
            true_html = subtree_html.pop(node.true_index)
            false_html = subtree_html.pop(node.false_index)
            subtree_html[index] = _render_decision(node, true_html) + false_html
    return f'<div class="scrollable"><div class="diagram">{subtree_html[0]}</div></div>'


def _render_leaf(node: LeafNode, colour_index: int) -> str:
    return (
        f'<div class="box leaf" style="{format_colour_style(colour_index)}">'
        f"<b>{escape(node.text)}</b><small>{node.outcome_text}</small></div>"
    )


def _render_decision(node: DecisionNode, true_html: str) -> str:
    lines_html = "<br>".join(
        f"<code>{escape(line.text)}</code> <small>{line.outcome_text}</small>"
        for line in node.lines
    )
    true_text, false_text = node.edge_texts
    return (
        f'<div class="decision"><div class="condition"><div class="box">{lines_html}</div></div>'
        f'<small class="yes">{true_text}</small><div class="branch">{true_html}</div>'
        f'<small class="no">{false_text}</small></div>'
    )
