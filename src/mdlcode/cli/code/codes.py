"""The subcommands that start from codewords, lengths or the name of a code."""

from typing import Annotated

import typer

from mdlcode import coding
from mdlcode.cli.code.inputs import CodeFile, OptionalRadix, Radix, join_arguments, read_code
from mdlcode.cli.code.outputs import (
    AsJson,
    Format,
    OutputFormat,
    Save,
    Steps,
    Svg,
    WithTree,
    declare_outputs,
    print_code_report,
    print_constructed_code,
    print_report,
)
from mdlcode.cli.output import write_text
from mdlcode.coding.workbench.integer_names import parse_integer_code
from mdlcode.coding.workbench.notation import parse_integers
from mdlcode.coding.workbench.report import Drawing, Report

Words = Annotated[
    list[str] | None,
    typer.Argument(help="Such as 0 10 11, or a=0 b=10 c=11. The empty codeword is '' or ε."),
]


def check_code(
    words: Words = None,
    code_file: CodeFile = None,
    radix: OptionalRadix = None,
    steps: Steps = False,
    tree: WithTree = False,
    svg: Svg = None,
    output_format: Format = OutputFormat.text,
    as_json: AsJson = False,
) -> None:
    """Say whether codewords are prefix-free, complete and uniquely decodable, with the evidence."""
    declare_outputs(svg)
    verdict = coding.check(read_code(words, code_file, radix))
    print_code_report(
        verdict.code,
        verdict.report(),
        verdict.to_dict(),
        steps=verdict.steps if steps else None,
        tree=tree,
        svg=svg,
        output_format=output_format,
        as_json=as_json,
    )


def build_from_lengths(
    lengths: Annotated[list[str], typer.Argument(help="Such as 1 2 3 3, or a=1 b=2 c=2.")],
    radix: Radix = 2,
    steps: Steps = False,
    tree: WithTree = False,
    svg: Svg = None,
    save: Save = None,
    output_format: Format = OutputFormat.text,
    as_json: AsJson = False,
) -> None:
    """Build a prefix code with the given lengths, by the converse of Kraft's inequality."""
    declare_outputs(svg, save)
    code = coding.from_lengths(join_arguments(lengths), radix)
    print_constructed_code(code, steps, tree, svg, save, output_format, as_json)


def list_integer_codewords(
    name: Annotated[
        str, typer.Argument(help="unary, gamma, delta, omega, fibonacci, golomb:DIVISOR or rice:K.")
    ],
    numbers: Annotated[list[str] | None, typer.Argument(help="By default, the first ten.")] = None,
    output_format: Format = OutputFormat.text,
    as_json: AsJson = False,
) -> None:
    """List codewords of a code for integers, with its Kraft sum."""
    code = parse_integer_code(name)
    values = parse_integers(join_arguments(numbers)) or range(code.min_value, code.min_value + 10)
    print_report(coding.tabulate(code, values), output_format, as_json)


def draw_tree(
    words: Words = None,
    code_file: CodeFile = None,
    radix: OptionalRadix = None,
    svg: Svg = None,
    output_format: Format = OutputFormat.text,
) -> None:
    """Draw the tree of some codewords, with its free branches."""
    declare_outputs(svg)
    code_tree = read_code(words, code_file, radix).tree()
    if svg:
        write_text([code_tree.to_svg()], svg)
    print_report(Report([Drawing(str(code_tree))]), output_format, as_json=False)
