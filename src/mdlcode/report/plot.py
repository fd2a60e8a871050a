"""A model's program or frontier, drawn with matplotlib."""

from textwrap import fill
from typing import TYPE_CHECKING, Literal, NamedTuple

from mdlcode.errors import MDLCodeError
from mdlcode.export.diagram import DecisionNode, LeafNode, build_diagram
from mdlcode.model.record import ModelRecord
from mdlcode.report.frontier import LENGTH_TITLE, list_frontier_series
from mdlcode.utils.plotting import create_axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes

PlotKind = Literal["program", "frontier"]

# The diagram is laid out in units of the font size, for a monospace font.
_CHARACTER_WIDTH, _LINE_HEIGHT, _PADDING = 0.61, 1.3, 0.5
_COLUMN_GAP, _ROW_GAP = 4.0, 2.0
_MAX_LINE_LENGTH = 80
_FONT_POINTS, _POINTS_PER_INCH = 10, 72
_MAX_FIGURE_INCHES = 60  # a larger diagram gets a smaller font, which bounds the image's memory


class _Box(NamedTuple):
    text: str
    left: float
    top: float
    width: float
    height: float


def plot_record(record: ModelRecord, kind: PlotKind, ax: "Axes | None") -> "Axes":
    if kind == "program":
        return _plot_program(record, ax)
    if kind == "frontier":
        return _plot_frontier(record, ax or create_axes())
    raise MDLCodeError(f"kind must be 'program' or 'frontier', not {kind!r}.")


def _plot_frontier(record: ModelRecord, ax: "Axes") -> "Axes":
    for series in list_frontier_series(record)[0]:
        ax.plot(*zip(*series.points, strict=True), marker="o", markersize=4, label=series.name)
    ax.axvline(record.length_bits, color="gray", linestyle="--", label="selected")
    ax.set(xlabel=LENGTH_TITLE, ylim=(0, None))
    ax.legend()
    return ax


def _plot_program(record: ModelRecord, ax: "Axes | None") -> "Axes":
    nodes = build_diagram(record)
    boxes = _lay_out_boxes(nodes)
    width = max(box.left + box.width for box in boxes.values()) + 2 * _PADDING
    height = max(box.top + box.height for box in boxes.values()) + 2 * _PADDING
    if ax is None:
        scale = min(_FONT_POINTS / _POINTS_PER_INCH, _MAX_FIGURE_INCHES / max(width, height))
        ax = create_axes((width * scale, height * scale))
        ax.set_position((0, 0, 1, 1))
    ax.set(xlim=(-_PADDING, width - _PADDING), ylim=(height - _PADDING, -_PADDING), aspect="equal")
    ax.set_axis_off()
    font_points = ax.get_window_extent().width / width * _POINTS_PER_INCH / ax.figure.dpi
    labels = record.program.labels
    for index, node in nodes.items():
        colour = "gray"
        if isinstance(node, DecisionNode):
            _draw_edges(ax, node, boxes[index], boxes[node.false_index].top, font_points)
        else:
            colour = f"C{0 if node.label is None else labels.index(node.label)}"
        _draw_box(ax, boxes[index], colour, font_points)
    return ax


def _lay_out_boxes(nodes: dict[int, DecisionNode | LeafNode]) -> dict[int, _Box]:
    """Put each true branch to the right of its condition, and each false branch below both."""
    boxes: dict[int, _Box] = {}
    lefts, tops, bottom = {0: 0.0}, {0: 0.0}, 0.0
    for index, node in nodes.items():
        lines = _list_text_lines(node)
        box = boxes[index] = _Box(
            "\n".join(lines),
            lefts[index],
            tops.get(index, bottom + _ROW_GAP),
            _CHARACTER_WIDTH * max(map(len, lines)) + 2 * _PADDING,
            _LINE_HEIGHT * len(lines) + 2 * _PADDING,
        )
        bottom = max(bottom, box.top + box.height)
        if isinstance(node, DecisionNode):
            lefts[node.true_index] = box.left + box.width + _COLUMN_GAP
            tops[node.true_index], lefts[node.false_index] = box.top, box.left
    return boxes


def _list_text_lines(node: DecisionNode | LeafNode) -> list[str]:
    if isinstance(node, LeafNode):
        texts = [*node.text.split("\n"), *filter(None, [node.outcome_text])]
    else:
        texts = [line.format_with_outcome() for line in node.lines]
    wrapped = (fill(text, _MAX_LINE_LENGTH, subsequent_indent="    ") for text in texts)
    return "\n".join(wrapped).split("\n")


def _draw_box(ax: "Axes", box: _Box, colour: str, font_points: float) -> None:
    from matplotlib.patches import Rectangle

    corner = (box.left, box.top)
    ax.add_patch(Rectangle(corner, box.width, box.height, fc=(colour, 0.12), ec=colour))
    ax.text(
        box.left + _PADDING,
        box.top + box.height / 2,
        box.text,
        fontsize=font_points,
        family="monospace",
        verticalalignment="center",
        parse_math=False,  # a column name or a label may contain dollar signs
        usetex=False,
    )


def _draw_edges(
    ax: "Axes", node: DecisionNode, box: _Box, false_top: float, font_points: float
) -> None:
    right, bottom = box.left + box.width, box.top + box.height
    x, y = box.left + 2 * _PADDING, box.top + _PADDING + _LINE_HEIGHT
    true_text, false_text = node.edge_texts
    ax.plot([right, right + _COLUMN_GAP], [y, y], [x, x], [bottom, false_top], c="gray", lw=1)
    ax.text(right + _COLUMN_GAP / 2, y - _PADDING, true_text, size=font_points, ha="center")
    ax.text(x + _PADDING, bottom + _LINE_HEIGHT, false_text, size=font_points)
