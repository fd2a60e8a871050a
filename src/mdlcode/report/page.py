"""The layout of the report page and of the notebook view."""

from html import escape
from importlib.resources import files

from mdlcode.model.certificate_text import describe_certificate
from mdlcode.model.record import ModelRecord
from mdlcode.report import sections
from mdlcode.report.certificate import render_certificate
from mdlcode.report.diagram_html import render_diagram
from mdlcode.report.elements import render_details, render_note

# A notebook shows these sections too, collapsed.
_DETAIL_RENDERERS = {
    "Frontier": sections.render_frontier,
    "Description length": sections.render_description_length,
}


def render_report(record: ModelRecord, validation_html: str = "") -> str:
    """Return a self-contained page, which loads no resource and runs no script."""
    target = record.settings.target
    title = "A model" if record.withheld else "A certified model"
    title = escape(f"{title} of {target}" if target else title)
    html_by_heading = {
        "Program": sections.render_program(record),
        "Certificate": render_certificate(record),
        "Validation": validation_html,
        **{heading: render(record) for heading, render in _DETAIL_RENDERERS.items()},
        "Provenance": sections.render_provenance(record),
    }
    sections_html = "\n".join(
        f"<h2>{heading}</h2>\n{html}" for heading, html in html_by_heading.items() if html
    )
    return f"""<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{title}</title>
{_render_style()}
</head>
<body class="mdlcode" style="margin: 2rem auto; padding: 0 1rem">
<h1>{title}</h1>
{sections.render_metrics(record)}
{sections_html}
</body>
</html>
"""


def render_notebook_view(record: ModelRecord) -> str:
    """Return a fragment with scoped styles, whose longer sections are collapsed."""
    notes_html = "".join(render_note(escape(note)) for note in record.notes)
    sections_html = "".join(
        render_details(heading, render(record)) for heading, render in _DETAIL_RENDERERS.items()
    )
    return (
        f'{_render_style()}<div class="mdlcode tex2jax_ignore mathjax_ignore">'
        f"{render_diagram(record)}{sections.render_metrics(record)}"
        f"<p>{escape(describe_certificate(record))}</p>{notes_html}{sections_html}</div>"
    )


def _render_style() -> str:
    return f"<style>\n{files(__package__).joinpath('style.css').read_text('utf-8')}</style>"
