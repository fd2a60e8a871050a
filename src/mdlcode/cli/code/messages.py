"""The subcommands that encode and decode messages."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

import typer
from bitarray import bitarray
from bitarray.util import deserialize, serialize

from mdlcode.cli.code.codecs import load_codec
from mdlcode.cli.code.inputs import (
    AsBytes,
    CodeFile,
    OptionalRadix,
    read_bytes,
    read_text,
    require_exactly_one,
)
from mdlcode.cli.code.outputs import (
    AsJson,
    Format,
    OutputFormat,
    Steps,
    declare_outputs,
    print_json,
)
from mdlcode.cli.code.stream_options import (
    AlphabetOption,
    Estimator,
    IntervalSvg,
    Length,
    Lookahead,
    MaxSymbols,
    Order,
    Probabilities,
    StreamOptions,
    Window,
)
from mdlcode.cli.output import print_text, write_bytes, write_text
from mdlcode.coding.workbench.report import Report
from mdlcode.errors import MDLCodeError

CodeOption = Annotated[
    str | None,
    typer.Option(
        help='Codewords, such as "a=0 b=10 c=11"; an integer code, such as gamma or golomb:3; or a '
        "stream code: arithmetic, adaptive, lz77, lz78, lzw or tunstall:BITS."
    ),
]
Out = Annotated[Path | None, typer.Option(help="Write the result to this file.")]
Packed = Annotated[
    bool, typer.Option("--packed", help="The stream's file holds eight bits to a byte, not digits.")
]


def encode_message(
    message: Annotated[list[str] | None, typer.Argument(help="Text, symbols or numbers.")] = None,
    code: CodeOption = None,
    code_file: CodeFile = None,
    file: Annotated[Path | None, typer.Option(help="Encode this file.")] = None,
    out: Out = None,
    packed: Packed = False,
    as_bytes: AsBytes = False,
    radix: OptionalRadix = None,
    probabilities: Probabilities = None,
    alphabet: AlphabetOption = None,
    estimator: Estimator = None,
    order: Order = None,
    window: Window = None,
    lookahead: Lookahead = None,
    steps: Steps = False,
    svg: IntervalSvg = None,
    output_format: Format = OutputFormat.text,
    as_json: AsJson = False,
) -> None:
    """Encode a message with a symbol code, an integer code or a stream code."""
    require_exactly_one("the message", MESSAGE=message, file=file)
    declare_outputs(out, svg)
    options = StreamOptions(probabilities, alphabet, estimator, order, window, lookahead)
    codec = load_codec(code, code_file, radix, as_bytes, options)
    if packed and not (out and codec.is_binary):
        raise MDLCodeError("--packed needs a binary code, and a file to write: --out.")
    symbols = codec.read_message(message or [], file)
    steps_report = codec.explain_message(symbols) if steps else None
    drawing = codec.draw_svg(symbols) if svg else None
    stream = codec.encode_message(symbols)
    if drawing:
        write_text([drawing], svg)
    data: dict[str, object] = {"symbols": len(symbols), "length": len(stream)}
    if packed:
        write_bytes([serialize(bitarray(stream, "big"))], out)
        _print_result(steps_report, output_format, data if as_json else None, None)
        return
    digits = stream if isinstance(stream, str) else stream.to01()
    if out:
        write_text([digits, "\n"], out)
    else:
        data["stream"] = digits
    _print_result(steps_report, output_format, data if as_json else None, None if out else digits)


def decode_stream(
    stream: Annotated[list[str] | None, typer.Argument(help="Digits. Spaces are skipped.")] = None,
    code: CodeOption = None,
    code_file: CodeFile = None,
    file: Annotated[Path | None, typer.Option(help="Decode this file.")] = None,
    out: Out = None,
    packed: Packed = False,
    as_bytes: AsBytes = False,
    radix: OptionalRadix = None,
    probabilities: Probabilities = None,
    alphabet: AlphabetOption = None,
    estimator: Estimator = None,
    order: Order = None,
    window: Window = None,
    lookahead: Lookahead = None,
    length: Length = None,
    max_symbols: MaxSymbols = None,
    steps: Steps = False,
    output_format: Format = OutputFormat.text,
    as_json: AsJson = False,
) -> None:
    """Decode a stream, or report the zero-based position where it is truncated or invalid."""
    require_exactly_one("the stream", STREAM=stream, file=file)
    declare_outputs(out)
    options = StreamOptions(
        probabilities, alphabet, estimator, order, window, lookahead, length, max_symbols
    )
    codec = load_codec(code, code_file, radix, as_bytes, options)
    if packed and not file:
        raise MDLCodeError("--packed needs a file to read: --file.")
    digits = _read_stream(file, packed) if file else "".join(stream or [])
    symbols = codec.decode_stream(digits)
    steps_report = codec.explain_stream(digits, symbols) if steps else None
    message = codec.format_message(symbols)
    data: dict[str, object] = {"symbols": len(symbols)}
    if out:
        _write_message(message, out)
    elif as_json:
        data["message"] = list(symbols)
    _print_result(steps_report, output_format, data if as_json else None, None if out else message)


def _read_stream(file: Path, packed: bool) -> bitarray | str:
    if not packed:
        return read_text(file, "If it was written with --packed, add that.")
    contents = read_bytes(file)
    try:
        return deserialize(contents)
    except ValueError:
        raise MDLCodeError(f"{file} was not written with --packed.") from None


def _print_result(
    steps_report: Report | None,
    output_format: OutputFormat,
    data: Mapping[str, object] | None,
    result: str | bytes | None,
) -> None:
    """Print `steps_report`, if given, and then `data` as JSON or else `result`."""
    if data is not None:
        print_json({**data, **(steps_report.to_dict() if steps_report else {})})
        return
    if steps_report:
        print_text(output_format.render_report(steps_report) + "\n")
    if result is not None:
        _write_message(result if isinstance(result, bytes) else result + "\n", None)


def _write_message(message: str | bytes, output_path: Path | None) -> None:
    if isinstance(message, bytes):
        write_bytes([message], output_path)
    else:
        write_text([message], output_path)
