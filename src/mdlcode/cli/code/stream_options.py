"""The command-line options of stream codes, and the construction of a code from them."""

import re
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from mdlcode import coding
from mdlcode.cli.code.inputs import parse_alphabet, parse_byte_symbols
from mdlcode.coding.workbench.notation import parse_numbers
from mdlcode.errors import MDLCodeError

if TYPE_CHECKING:
    from mdlcode.coding import StreamCode


def _make_option(help_text: str) -> Any:
    return typer.Option(help=help_text, rich_help_panel="Stream codes")


Probabilities = Annotated[
    str | None,
    _make_option('For arithmetic and tunstall: "a=1/2 b=1/2". By default, the message\'s counts.'),
]
AlphabetOption = Annotated[
    str | None,
    _make_option('The symbols in order: abc, or "sun rain". By default, those of the message.'),
]
Estimator = Annotated[str | None, _make_option("For adaptive: kt (the default) or laplace.")]
Order = Annotated[int | None, _make_option("For adaptive: the context length. By default, 0.")]
Window = Annotated[int | None, _make_option("For lz77: the largest offset. By default, 4096.")]
Lookahead = Annotated[
    int | None, _make_option("For lz77: the longest match plus 1. By default, 16.")
]
Length = Annotated[int | None, _make_option("The message length, if the stream has no header.")]
MaxSymbols = Annotated[
    int | None, _make_option("Refuse a longer message. By default, 50,000,000 symbols.")
]
IntervalSvg = Annotated[
    Path | None, _make_option("For arithmetic and adaptive: draw the intervals in this SVG file.")
]

_DECODER_OPTIONS = ("length", "max_symbols")
OPTIONS_BY_CODE = {
    "arithmetic": ("probabilities",),
    "adaptive": ("alphabet", "estimator", "order"),
    "lz77": ("alphabet", "window", "lookahead"),
    "lz78": ("alphabet",),
    "lzw": ("alphabet",),
    "tunstall": ("probabilities",),
}
_NAME_PATTERN = re.compile(rf"({'|'.join(OPTIONS_BY_CODE)})(?::([0-9]{{1,9}}))?")


@dataclass(frozen=True)
class StreamOptions:
    """The options of `encode` and `decode` that only stream codes take. None means unset."""

    probabilities: str | None = None
    alphabet: str | None = None
    estimator: str | None = None
    order: int | None = None
    window: int | None = None
    lookahead: int | None = None
    length: int | None = None
    max_symbols: int | None = None

    def get_values(self, names: tuple[str, ...]) -> dict[str, Any]:
        """Return the options in `names` that are set."""
        values = asdict(self)
        return {name: values[name] for name in names if values[name] is not None}

    def get_decoder_values(self) -> dict[str, Any]:
        return self.get_values(_DECODER_OPTIONS)

    def reject_others(self, names: tuple[str, ...], code_name: str) -> None:
        """Raise if an option outside `names` is set."""
        for name, value in asdict(self).items():
            if value is not None and name not in names:
                raise MDLCodeError(f"--{name.replace('_', '-')} does not apply to {code_name}.")


def create_stream_code(text: str, options: StreamOptions, as_bytes: bool) -> "StreamCode | None":
    """Return the stream code that `text` names, or None if it names none."""
    if not (match := _NAME_PATTERN.fullmatch(text.strip().lower())):
        return None
    name, parameter = match.groups()
    options.reject_others(OPTIONS_BY_CODE[name] + _DECODER_OPTIONS, name)
    arguments = options.get_values(OPTIONS_BY_CODE[name])
    if options.alphabet is not None:
        arguments["alphabet"] = parse_alphabet(options.alphabet, as_bytes)
    if options.probabilities is not None:
        values = parse_numbers(options.probabilities)
        symbols = parse_byte_symbols(values) if as_bytes else list(values)
        arguments["probabilities"] = dict(zip(symbols, values.values(), strict=True))
    if name == "tunstall":
        if parameter is None:
            raise MDLCodeError("The tunstall code needs its codeword length, as in tunstall:12.")
        return coding.TunstallCode(arguments.get("probabilities"), int(parameter))
    if parameter is not None:
        raise MDLCodeError(f"The {name} code takes no parameter.")
    code_classes: dict[str, type[StreamCode]] = {
        "arithmetic": coding.ArithmeticCode,
        "adaptive": coding.AdaptiveArithmeticCode,
        "lz77": coding.LZ77,
        "lz78": coding.LZ78,
        "lzw": coding.LZW,
    }
    return code_classes[name](**arguments)
