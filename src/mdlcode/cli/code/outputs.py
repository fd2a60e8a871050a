"""The options that choose what is shown, and the printing and saving of it."""

import json
from collections.abc import Mapping
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from mdlcode.cli.output import check_output, print_text, write_text
from mdlcode.coding.workbench.codebook import Codebook
from mdlcode.coding.workbench.report import Drawing, Report


class OutputFormat(StrEnum):
    """A form in which a report is written."""

    text = "text"
    markdown = "markdown"
    latex = "latex"

    def render_report(self, report: Report) -> str:
        """Write `report` in this form."""
        if self is OutputFormat.text:
            return str(report)
        return report.to_markdown() if self is OutputFormat.markdown else report.to_latex()


Format = Annotated[
    OutputFormat, typer.Option("--format", case_sensitive=False, help="How to write it.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
Steps = Annotated[bool, typer.Option("--steps", help="Print the steps.")]
WithTree = Annotated[bool, typer.Option("--tree", help="Draw the code tree.")]
Svg = Annotated[Path | None, typer.Option(help="Write the code tree to this SVG file.")]
Save = Annotated[
    Path | None, typer.Option(help="Write the codewords to this file, for --code-file.")
]


def print_report(
    report: Report, output_format: OutputFormat, as_json: bool, data: dict[str, Any] | None = None
) -> None:
    """Print a report. Its JSON is `data`, or else its own tables and facts."""
    if as_json:
        print_json(report.to_dict() if data is None else data)
    else:
        print_text(output_format.render_report(report))


def print_code_report(
    code: Codebook[Any],
    report: Report,
    data: dict[str, Any],
    *,
    steps: Report | None,
    tree: bool,
    svg: Path | None,
    output_format: OutputFormat,
    as_json: bool,
) -> None:
    """Print a report on a code, after its steps and before its tree."""
    if steps:
        report, data = Report([steps, report]), data | {"steps": str(steps)}
    if tree:
        drawing = str(code.tree())
        report, data = Report([report, Drawing(drawing)]), data | {"tree": drawing}
    if svg:
        write_text([code.tree().to_svg()], svg)
    print_report(report, output_format, as_json, data)


def print_constructed_code(
    code: Codebook[Any],
    steps: bool,
    tree: bool,
    svg: Path | None,
    save: Path | None,
    output_format: OutputFormat,
    as_json: bool,
) -> None:
    """Print a code that was constructed, and save its codewords."""
    report, steps_report = code.report(), code.steps if steps else None
    data = report.to_dict() if as_json else {}
    if save:
        write_text([code.to_text()], save)
    print_code_report(
        code,
        report,
        data,
        steps=steps_report,
        tree=tree,
        svg=svg,
        output_format=output_format,
        as_json=as_json,
    )


def print_json(data: Mapping[str, object]) -> None:
    """Print `data` as one line of ASCII JSON."""
    print_text(json.dumps(data))


def declare_outputs(*paths: Path | None) -> None:
    """Create the parent directories of `paths`, and reject any that cannot be written."""
    for path in filter(None, paths):
        with suppress(OSError):  # `check_output` reports a missing directory
            path.parent.mkdir(parents=True, exist_ok=True)
        check_output(path)
