"""The SVG elements and colours that all drawings share."""

from collections.abc import Iterable
from html import escape

# In pixels.
SVG_MARGIN = 24
SVG_CHARACTER_WIDTH = 8.6

TEXT_COLOUR = "#1f2933"
ACCENT_COLOUR = "#1c64b4"
MUTED_COLOUR = "#7b8794"


def draw_svg_text(x: float, y: float, text: str, colour: str, anchor: str, size: int = 14) -> str:
    """Return a text element with `text` escaped."""
    return (
        f'<text x="{x:g}" y="{y:g}" fill="{colour}" text-anchor="{anchor}" font-size="{size}" '
        f'xml:space="preserve">{escape(text)}</text>'
    )


def make_svg_document(title: str, width: float, height: float, elements: Iterable[str]) -> str:
    """Return a standalone SVG document with `elements` on a white background."""
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" height="{height:.0f}"'
            f' viewBox="0 0 {width:.0f} {height:.0f}" role="img"'
            ' font-family="DejaVu Sans Mono, Menlo, Consolas, monospace">',
            f"<title>{title}</title>",
            '<rect width="100%" height="100%" fill="white"/>',
            *elements,
            "</svg>\n",
        ]
    )
