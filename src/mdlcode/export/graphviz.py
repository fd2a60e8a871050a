"""A program as a graph in the DOT language."""

from mdlcode.export.diagram import DecisionNode, LeafNode, build_diagram
from mdlcode.model.record import ModelRecord


def export_graphviz(record: ModelRecord) -> str:
    lines = [
        "digraph program {",
        '  node [shape=box, fontname="Helvetica"];',
        '  edge [fontname="Helvetica"];',
    ]
    for index, node in build_diagram(record).items():
        if isinstance(node, LeafNode):
            lines.append(_format_leaf(index, node))
        else:
            lines += _format_decision(index, node)
    return "\n".join([*lines, "}", ""])


def _format_leaf(index: int, node: LeafNode) -> str:
    texts = filter(None, [*node.text.split("\n"), node.outcome_text])
    label = "\\n".join(map(_escape_label, texts))
    return f'  n{index} [label="{label}", style="rounded,filled", fillcolor=gray92];'


def _format_decision(index: int, node: DecisionNode) -> list[str]:
    label = "".join(f"{_escape_label(line.format_with_outcome())}\\l" for line in node.lines)
    true_text, false_text = node.edge_texts
    return [
        f'  n{index} [label="{label}"];',
        f'  n{index} -> n{node.true_index} [label=" {true_text}"];',
        f'  n{index} -> n{node.false_index} [label=" {false_text}"];',
    ]


def _escape_label(text: str) -> str:
    """Escape `&` as well as quotes, since Graphviz expands HTML entities in a quoted label."""
    return text.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
