"""The subcommands for Tunstall dictionaries, Markov sources and universal codes."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from mdlcode import coding
from mdlcode.cli.code.inputs import (
    AsBytes,
    join_arguments,
    parse_alphabet,
    read_source,
    read_symbols,
    read_text,
    require_exactly_one,
)
from mdlcode.cli.code.outputs import AsJson, Format, OutputFormat, Steps, print_report
from mdlcode.cli.code.sources import Normalize, Sample, SampleFile, Values
from mdlcode.cli.code.stream_options import AlphabetOption
from mdlcode.coding.workbench.report import Report
from mdlcode.errors import MDLCodeError

MessageArgument = Annotated[list[str] | None, typer.Argument(help="Text, or symbols.")]
MessageFile = Annotated[Path | None, typer.Option(help="Read the message from this file.")]


def build_tunstall_code(
    length: Annotated[int, typer.Option(help="The length of every codeword, in bits.")],
    values: Values = None,
    text: Sample = None,
    file: SampleFile = None,
    as_bytes: AsBytes = False,
    normalize: Normalize = False,
    steps: Steps = False,
    output_format: Format = OutputFormat.text,
    as_json: AsJson = False,
) -> None:
    """Build the Tunstall dictionary of a distribution, and give its rate."""
    code = coding.TunstallCode(read_source(values, text, file, as_bytes, normalize), length)
    print_report(Report([*([code.steps] if steps else []), code.report()]), output_format, as_json)


def analyse_markov_source(
    rows: Annotated[
        list[str] | None, typer.Argument(help='One row per state: "0.9 0.1" "0.5 0.5".')
    ] = None,
    file: Annotated[Path | None, typer.Option(help="A file with one row per line.")] = None,
    states: Annotated[
        str | None, typer.Option(help='The states in order: "sun rain". By default, a, b, c, ...')
    ] = None,
    length: Annotated[int, typer.Option(help="The length of the sample that is coded.")] = 10_000,
    seed: Annotated[int, typer.Option(help="The seed of that sample.")] = 0,
    normalize: Normalize = False,
    steps: Steps = False,
    output_format: Format = OutputFormat.text,
    as_json: AsJson = False,
) -> None:
    """Give a Markov source's stationary distribution and entropy rate, and each code's rate."""
    from mdlcode.coding.workbench.markov import split_rows  # loads NumPy

    require_exactly_one("the transition matrix", ROWS=rows, file=file)
    text = read_text(file) if file else ";".join(join_arguments([row]) for row in rows or [])
    transitions: Any = split_rows(text)
    if states is not None:
        names = parse_alphabet(states, as_bytes=False)
        if not len(names) == len(set(names)) == len(transitions):
            raise MDLCodeError(
                f"--states must name {len(transitions)} distinct states, one per row."
            )
        transitions = dict(zip(names, transitions, strict=True))
    source = coding.MarkovSource(transitions, normalize=normalize)
    blocks = [
        *([source.steps] if steps else []),
        source.report(),
        source.compare_codes(length, seed),
    ]
    print_report(Report(blocks), output_format, as_json)


def measure_universal_codes(
    message: MessageArgument = None,
    file: MessageFile = None,
    order: Annotated[int, typer.Option(help="The Markov order of the model.")] = 0,
    alphabet: AlphabetOption = None,
    as_bytes: AsBytes = False,
    steps: Steps = False,
    output_format: Format = OutputFormat.text,
    as_json: AsJson = False,
) -> None:
    """Give the two-part, Laplace, Krichevsky-Trofimov and NML code lengths, with their regret."""
    symbols, known_symbols = _read_input(message, file, as_bytes, alphabet)
    lengths = coding.compute_universal_lengths(symbols, order, alphabet=known_symbols)
    report = Report([*([lengths.steps] if steps else []), lengths.report()])
    print_report(report, output_format, as_json)


def select_order(
    message: MessageArgument = None,
    file: MessageFile = None,
    max_order: Annotated[int, typer.Option(help="The highest order to consider.")] = 4,
    method: Annotated[str, typer.Option(help="two-part, laplace, kt or nml.")] = "kt",
    alphabet: AlphabetOption = None,
    as_bytes: AsBytes = False,
    output_format: Format = OutputFormat.text,
    as_json: AsJson = False,
) -> None:
    """Select the Markov order of a message by minimum description length."""
    symbols, known_symbols = _read_input(message, file, as_bytes, alphabet)
    selection = coding.select_markov_order(symbols, max_order, method, alphabet=known_symbols)
    print_report(selection.report(), output_format, as_json)


def _read_input(
    message: list[str] | None, file: Path | None, as_bytes: bool, alphabet: str | None
) -> tuple[Sequence[Any], Sequence[Any] | None]:
    """Return the symbols of the message, and those of `alphabet`."""
    require_exactly_one("the message", MESSAGE=message, file=file)
    known_symbols = None if alphabet is None else list(parse_alphabet(alphabet, as_bytes))
    symbols = read_symbols(message or [], file, as_bytes, known_symbols)
    if isinstance(symbols, str) and known_symbols is None and "\n" not in symbols.rstrip("\r\n"):
        symbols = symbols.rstrip("\r\n")  # an editor's final newline would enlarge the alphabet
    return symbols, known_symbols
