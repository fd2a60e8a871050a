"""HTML elements that several sections use. Parameters named `*_html` are already escaped."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from html import escape

N_COLOURS = 6  # --c0 to --c5 in style.css

_MAX_BAR_WIDTH_EM = 8


def format_loss(value: float, n_digits: int = 4) -> str:
    """Round to `n_digits` significant digits, and write ordinary magnitudes without an exponent.

    >>> format_loss(21460.4), format_loss(0.038771, 3)
    ('21,460', '0.0388')
    """
    return f"{float(f'{value:.{n_digits}g}'):,.12g}"


def format_colour_style(colour_index: int) -> str:
    """Return the inline style that gives an element one colour of the palette."""
    return f"--hue:var(--c{colour_index % N_COLOURS})"


def render_definition_list(definitions: Iterable[tuple[str, str]]) -> str:
    items = (f"<dt>{escape(term)}</dt><dd>{escape(text)}</dd>" for term, text in definitions)
    return f"<dl>{''.join(items)}</dl>"


def render_table(rows_html: Iterable[str]) -> str:
    return f'<div class="scrollable"><table>{"".join(rows_html)}</table></div>'


def render_text_table(rows: Sequence[Sequence[str]], alert_indices: Collection[int] = ()) -> str:
    """Escape a header and its rows. The rows at `alert_indices` are emphasised."""
    rows_html = []
    for index, (name, *values) in enumerate(rows):
        tag, row_class = "td" if index else "th", ' class="alert"' * (index in alert_indices)
        values_html = "".join(f"<{tag}>{escape(value)}" for value in values)
        rows_html.append(f'<tr{row_class}><{tag} class="text">{escape(name)}{values_html}')
    return render_table(rows_html)


def render_bar(fraction: float, colour_index: int = 0) -> str:
    style = f"width:{_MAX_BAR_WIDTH_EM * fraction:.2f}em;{format_colour_style(colour_index)}"
    return f'<span class="bar" style="{style}"></span>'


def render_metric_cards(values_by_caption: Mapping[str, str]) -> str:
    cards_html = "".join(
        f"<div><b>{escape(value)}</b><small>{escape(caption)}</small></div>"
        for caption, value in values_by_caption.items()
    )
    return f'<div class="metrics">{cards_html}</div>'


def render_details(summary: str, content_html: str) -> str:
    return f"<details><summary>{escape(summary)}</summary>{content_html}</details>"


def render_preformatted(text: str) -> str:
    return f"<pre>{escape(text)}</pre>"


def render_note(content_html: str) -> str:
    return f'<p class="note">{content_html}</p>'
