"""The subcommands that start from a distribution."""

from pathlib import Path
from typing import Annotated, Any

import typer

from mdlcode import coding
from mdlcode.cli.code.inputs import (
    AsBytes,
    CodeFile,
    OptionalRadix,
    Radix,
    read_source,
    read_text,
)
from mdlcode.cli.code.outputs import (
    AsJson,
    Format,
    OutputFormat,
    Save,
    Steps,
    Svg,
    WithTree,
    declare_outputs,
    print_constructed_code,
    print_report,
)
from mdlcode.coding.workbench.distribution import Distribution
from mdlcode.coding.workbench.notation import parse_mapping, parse_numbers
from mdlcode.errors import MDLCodeError

Values = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[PROBABILITIES]...",
        help="Fractions, decimals, percentages or counts: 1/2 0.3 20%, or a=5 b=2 c=1.",
    ),
]
Sample = Annotated[str | None, typer.Option(help="Count the symbols of this text.")]
SampleFile = Annotated[Path | None, typer.Option(help="Count the symbols of this file.")]
Normalize = Annotated[bool, typer.Option("--normalize", help="Rescale the values to add up to 1.")]
MaxLength = Annotated[int | None, typer.Option(help="The maximum codeword length.")]


def build_code(
    values: Values = None,
    method: Annotated[
        str,
        typer.Option(
            help="huffman, canonical, length-limited, fano, shannon, shannon-fano-elias "
            "or fixed-length."
        ),
    ] = "huffman",
    radix: Radix = 2,
    max_length: MaxLength = None,
    least_variance: Annotated[
        bool,
        typer.Option(
            "--least-variance/--groups-first",
            help="Huffman's tie rule: of equal probabilities, merge symbols first or groups first.",
        ),
    ] = True,
    text: Sample = None,
    file: SampleFile = None,
    as_bytes: AsBytes = False,
    normalize: Normalize = False,
    steps: Steps = False,
    tree: WithTree = False,
    svg: Svg = None,
    save: Save = None,
    output_format: Format = OutputFormat.text,
    as_json: AsJson = False,
) -> None:
    """Build a code for a distribution: Huffman's, unless --method names another."""
    declare_outputs(svg, save)
    source = read_source(values, text, file, as_bytes, normalize)
    code = coding.construct(
        source, method, radix=radix, max_length=max_length, least_variance=least_variance
    )
    print_constructed_code(code, steps, tree, svg, save, output_format, as_json)


def measure_code(
    values: Values = None,
    code: Annotated[str | None, typer.Option(help='Codewords to measure: "0 10 11".')] = None,
    code_file: CodeFile = None,
    assumed: Annotated[
        str | None, typer.Option(help='The distribution that was wrongly coded for: "1/4 3/4".')
    ] = None,
    radix: OptionalRadix = None,
    text: Sample = None,
    file: SampleFile = None,
    as_bytes: AsBytes = False,
    normalize: Normalize = False,
    output_format: Format = OutputFormat.text,
    as_json: AsJson = False,
) -> None:
    """Give the entropy, what a code costs and implies, or the cost of a wrong distribution."""
    if sum(option is not None for option in (code, code_file, assumed)) > 1:
        raise MDLCodeError("Give at most one of --code, --code-file and --assumed.")
    source = read_source(values, text, file, as_bytes, normalize)
    symbols = {str(symbol): symbol for symbol in source.weights}

    def resolve_symbols(argument_text: dict[str, str]) -> dict[Any, str]:
        return {symbols.get(name, name): value for name, value in argument_text.items()}

    if assumed is not None:
        assumed_source = Distribution[Any](
            resolve_symbols(parse_numbers(assumed, list(symbols))), normalize=normalize
        )
        report = coding.mismatch(source, assumed_source, radix=2 if radix is None else radix)
    else:
        argument_text = read_text(code_file) if code_file else code
        words = (
            None
            if argument_text is None
            else resolve_symbols(parse_mapping(argument_text, list(symbols)))
        )
        report = coding.measure(source, words, radix=radix)
    print_report(report, output_format, as_json)


def compare_methods(
    values: Values = None,
    radix: Radix = 2,
    max_length: MaxLength = None,
    text: Sample = None,
    file: SampleFile = None,
    as_bytes: AsBytes = False,
    normalize: Normalize = False,
    output_format: Format = OutputFormat.text,
    as_json: AsJson = False,
) -> None:
    """Set the methods side by side on one distribution."""
    source = read_source(values, text, file, as_bytes, normalize)
    print_report(coding.compare(source, radix=radix, max_length=max_length), output_format, as_json)


def tabulate_block_codes(
    values: Values = None,
    up_to: Annotated[int | None, typer.Option(help="The largest block size.")] = None,
    radix: Radix = 2,
    text: Sample = None,
    file: SampleFile = None,
    as_bytes: AsBytes = False,
    normalize: Normalize = False,
    output_format: Format = OutputFormat.text,
    as_json: AsJson = False,
) -> None:
    """Show Shannon's theorem: longer blocks bring the length per symbol down to the entropy."""
    source = read_source(values, text, file, as_bytes, normalize)
    print_report(coding.block_coding(source, up_to, radix=radix), output_format, as_json)
