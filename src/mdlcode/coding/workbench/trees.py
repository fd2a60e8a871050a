"""The tree of a set of codewords, drawn for a terminal and as SVG. The root is on the left."""

from collections.abc import Callable, Mapping

from rich.cells import cell_len

from mdlcode.coding.workbench.notation import format_codeword
from mdlcode.coding.workbench.svg import (
    ACCENT_COLOUR,
    MUTED_COLOUR,
    SVG_CHARACTER_WIDTH,
    SVG_MARGIN,
    TEXT_COLOUR,
    draw_svg_text,
    make_svg_document,
)
from mdlcode.errors import MDLCodeError

MAX_NODES = 5_000

# SVG dimensions, in pixels.
_COLUMN_WIDTH = 72
_ROW_HEIGHT = 34

_CONFLICT_COLOUR = "#c0392b"


class Tree:
    """The prefixes of the codewords in `labels` and their unused siblings, in preorder.

    `format_probability` maps a prefix to the label that the SVG shows at a branching node.
    """

    def __init__(
        self,
        labels: Mapping[str, str],
        alphabet: str,
        format_probability: Callable[[str], str] | None = None,
    ) -> None:
        self._format_probability = format_probability
        self._labels = labels
        internal_nodes: set[str] = set()
        for codeword in labels:
            internal_nodes.update(codeword[:length] for length in range(len(codeword)))
            if len(internal_nodes) * len(alphabet) > MAX_NODES:
                raise MDLCodeError(f"The tree is too large to draw: over {MAX_NODES:,} nodes.")
        self._children: dict[str, list[str]] = {}
        pending = [("", False)]
        while pending:
            node, is_below_codeword = pending.pop()
            is_below_codeword = is_below_codeword or node in labels
            children = [node + digit for digit in alphabet] if node in internal_nodes else []
            if is_below_codeword:  # no descendant of a codeword is free
                children = [
                    child for child in children if child in internal_nodes or child in labels
                ]
            self._children[node] = children
            pending += [(child, is_below_codeword) for child in reversed(children)]

    def __repr__(self) -> str:
        lines = []
        margins = {"": ""}
        for node in self._children:
            branch = "●"
            if node:
                is_last_child = node == self._children[node[:-1]][-1]
                branch = f"{margins[node[:-1]]}{'└' if is_last_child else '├'}─{node[-1]}"
                margins[node] = margins[node[:-1]] + ("  " if is_last_child else "│ ")
            lines.append(f"{branch}  {self._get_caption(node)}".rstrip())
        return "\n".join(lines)

    def to_svg(self) -> str:
        """Return SVG with codewords filled, unused branches dashed, and prefix conflicts red."""
        positions = self._compute_positions()
        edges, node_elements = [], []
        width = 0.0
        for node, (x, y) in positions.items():
            caption, is_leaf = self._get_caption(node), not self._children[node]
            is_free = is_leaf and node not in self._labels
            colour = (
                MUTED_COLOUR
                if is_free
                else ACCENT_COLOUR
                if is_leaf
                else _CONFLICT_COLOUR
                if caption
                else TEXT_COLOUR
            )
            if node:
                edges.append(_draw_edge(positions[node[:-1]], (x, y), node[-1], is_free))
            node_elements.append(
                f'<circle cx="{x:g}" cy="{y:g}" r="{5.5 if caption else 3}" stroke="{colour}" '
                f'fill="{"white" if is_free else colour}"/>'
            )
            if caption:
                node_elements.append(draw_svg_text(x + 12, y + 5, caption, colour, "start"))
                width = max(width, x + 12 + SVG_CHARACTER_WIDTH * cell_len(caption) + SVG_MARGIN)
            elif self._format_probability and node and self._is_branching(node):
                node_elements.append(
                    draw_svg_text(
                        x - 7, y + 14, self._format_probability(node), MUTED_COLOUR, "end", size=10
                    )
                )
        height = max(y for _, y in positions.values()) + SVG_MARGIN
        return make_svg_document("Code tree", width, height, [*edges, *node_elements])

    def _repr_svg_(self) -> str:
        return self.to_svg()

    def _get_caption(self, node: str) -> str:
        if node in self._labels:
            return f"{format_codeword(node)}  {self._labels[node]}".rstrip()
        return "" if self._children[node] else f"{node}  (free)"

    def _is_branching(self, node: str) -> bool:
        used = (child in self._labels or self._children[child] for child in self._children[node])
        return sum(map(bool, used)) > 1

    def _compute_positions(self) -> dict[str, tuple[float, float]]:
        """Give each captioned node a row, and centre every other node on its children."""
        captioned = [node for node in self._children if self._get_caption(node)]
        rows = {node: float(row) for row, node in enumerate(captioned)}
        for node, children in reversed(self._children.items()):
            if node not in rows:
                rows[node] = (rows[children[0]] + rows[children[-1]]) / 2
        return {
            node: (SVG_MARGIN + _COLUMN_WIDTH * len(node), SVG_MARGIN + _ROW_HEIGHT * rows[node])
            for node in self._children
        }


def _draw_edge(
    parent: tuple[float, float], child: tuple[float, float], digit: str, is_free: bool
) -> str:
    (x0, y0), (x1, y1) = parent, child
    colour, dashes = (MUTED_COLOUR, ' stroke-dasharray="4 3"') if is_free else (TEXT_COLOUR, "")
    path = f'<path d="M{x0:g} {y0:g}V{y1:g}H{x1:g}" fill="none" stroke="{colour}"{dashes}/>'
    return path + draw_svg_text((x0 + x1) / 2, y1 - 5, digit, colour, "middle")
