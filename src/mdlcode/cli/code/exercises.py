"""The subcommands that set and mark exercises."""

from pathlib import Path
from typing import Annotated

import typer

from mdlcode import coding
from mdlcode.cli.code.inputs import read_bytes, read_text
from mdlcode.cli.code.outputs import (
    AsJson,
    Format,
    OutputFormat,
    declare_outputs,
    print_json,
    print_report,
)
from mdlcode.cli.output import print_text, write_text
from mdlcode.errors import MDLCodeError

_SUFFIXES = {OutputFormat.text: "txt", OutputFormat.markdown: "md", OutputFormat.latex: "tex"}

Kinds = Annotated[
    list[str] | None,
    typer.Option(
        "--kind",
        help="kraft, prefix, complete, decodable, message, integers, entropy, shannon, fano, "
        "huffman, limited, mismatch, price and mdl, which are the default; arithmetic, "
        "lz77, lz78, lzw, tunstall, markov, universal, order; or all. Repeat it for several.",
    ),
]
Count = Annotated[int | None, typer.Option(help="How many problems. By default, one of each kind.")]


def create_exercises(
    seed: Annotated[int, typer.Option(help="The same seed gives the same sheet.")] = 0,
    kinds: Kinds = None,
    count: Count = None,
    solutions: Annotated[
        bool, typer.Option("--solutions", help="Print the worked solutions instead.")
    ] = False,
    out: Annotated[
        Path | None,
        typer.Option(
            help="Write the problems, the solutions and an answer form to this directory."
        ),
    ] = None,
    output_format: Format = OutputFormat.text,
    as_json: AsJson = False,
) -> None:
    """Make a problem sheet, with separate worked solutions."""
    sheet = coding.Sheet(seed, kinds, count)
    if out is None:
        report = sheet.solutions() if solutions else sheet.questions()
        print_report(report, output_format, as_json, sheet.to_dict(solutions=solutions))
        return
    files = {
        out / f"{name}.{_SUFFIXES[output_format]}": (
            report.to_latex_document()
            if output_format is OutputFormat.latex
            else output_format.render_report(report)
        )
        + "\n"
        for name, report in (("problems", sheet.questions()), ("solutions", sheet.solutions()))
    }
    files[out / "answers.txt"] = sheet.form()
    for path, contents in files.items():
        if path.exists() and read_bytes(path) != contents.encode():
            raise MDLCodeError(f"{path} holds other work. Remove it, or choose another directory.")
    new_paths = [path for path in files if not path.exists()]
    declare_outputs(*new_paths)
    for path in new_paths:
        write_text([files[path]], path)
    paths = list(map(str, files))
    if as_json:
        print_json({"files": paths})
    else:
        print_text("\n".join(paths))


def mark_answers(
    answers: Annotated[Path, typer.Argument(help="A filled-in form, with lines like 1a: 7/8.")],
    seed: Annotated[
        int | None, typer.Option(help="Mark against this sheet, whichever one the form names.")
    ] = None,
    kinds: Kinds = None,
    count: Count = None,
    output_format: Format = OutputFormat.text,
    as_json: AsJson = False,
) -> None:
    """Mark answers. Any right answer is accepted, and a wrong one is told what is wrong."""
    if seed is None and (kinds or count is not None):
        raise MDLCodeError("--kind and --count describe a sheet together with its --seed.")
    form = read_text(answers)
    sheet = coding.Sheet.from_form(form) if seed is None else coding.Sheet(seed, kinds, count)
    print_report(sheet.mark(form).report(), output_format, as_json)
