"""One interface over symbol codes, integer codes and stream codes, for `encode` and `decode`."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bitarray import bitarray

from mdlcode.cli.code.inputs import (
    BYTES_HINT,
    parse_byte_symbols,
    read_symbols,
    read_text,
    require_exactly_one,
)
from mdlcode.cli.code.stream_options import OPTIONS_BY_CODE, StreamOptions, create_stream_code
from mdlcode.cli.output import print_text
from mdlcode.coding.integers import IntegerCode
from mdlcode.coding.workbench.codebook import Codebook
from mdlcode.coding.workbench.integer_names import is_integer_code_name, parse_integer_code
from mdlcode.coding.workbench.notation import MAX_DIGITS, format_symbol, parse_integers
from mdlcode.coding.workbench.report import Report, Symbol, Table
from mdlcode.errors import MDLCodeError

if TYPE_CHECKING:
    from mdlcode.coding import StreamCode


class Codec(ABC):
    """A code, with the way in which its messages are read and written."""

    is_binary = True

    @abstractmethod
    def read_message(self, arguments: list[str], file: Path | None) -> Sequence[Any]: ...

    @abstractmethod
    def encode_message(self, symbols: Sequence[Any]) -> bitarray | str: ...

    @abstractmethod
    def decode_stream(self, stream: bitarray | str) -> Sequence[Any]: ...

    @abstractmethod
    def explain_message(self, symbols: Sequence[Any]) -> Report: ...

    def explain_stream(self, stream: bitarray | str, symbols: Sequence[Any]) -> Report:
        """Return the steps by which `stream` decodes to `symbols`."""
        return self.explain_message(symbols)

    def format_message(self, symbols: Sequence[Any]) -> str | bytes:
        """Return a decoded message in the form in which it is read."""
        if isinstance(symbols, str | bytes):
            return symbols
        return " ".join(map(format_symbol, symbols))

    def draw_svg(self, symbols: Sequence[Any]) -> str:
        raise MDLCodeError("--svg applies only to the arithmetic and adaptive codes.")


class _SymbolCodec(Codec):
    def __init__(self, code: Codebook[Any], as_bytes: bool) -> None:
        if as_bytes:
            items = zip(parse_byte_symbols(code.words), code.words.values(), strict=True)
            code = Codebook(dict(items), code.radix)
        self._code, self._as_bytes = code, as_bytes
        self.is_binary = code.alphabet == "01"

    def read_message(self, arguments: list[str], file: Path | None) -> Sequence[Any]:
        return read_symbols(arguments, file, self._as_bytes, self._code.words)

    def encode_message(self, symbols: Sequence[Any]) -> str:
        stream = self._code.encode_message(symbols)
        if self._code.prefix_pair and len(self._code.find_parses(stream)) > 1:
            warning = "warning: another message gives the same stream, so it cannot be decoded."
            print_text(warning, stderr=True)
        return stream

    def decode_stream(self, stream: bitarray | str) -> Sequence[Any]:
        symbols = self._code.decode_message(stream)
        if self._as_bytes:
            return bytes(symbols)
        return "".join(symbols) if all(len(key) == 1 for key in self._code.words) else symbols

    def explain_message(self, symbols: Sequence[Any]) -> Report:
        return _list_codewords(symbols, [self._code.encode_message([item]) for item in symbols])


class _IntegerCodec(Codec):
    def __init__(self, code: IntegerCode) -> None:
        self._code = code

    def read_message(self, arguments: list[str], file: Path | None) -> Sequence[Any]:
        return parse_integers(read_text(file) if file else " ".join(arguments))

    def encode_message(self, symbols: Sequence[Any]) -> bitarray:
        return self._code.encode_message(symbols)

    def decode_stream(self, stream: bitarray | str) -> Sequence[Any]:
        numbers = self._code.decode_message(stream)
        if max(numbers, default=0) >= 10**MAX_DIGITS:
            raise MDLCodeError(f"The stream holds a number of more than {MAX_DIGITS} digits.")
        return numbers

    def explain_message(self, symbols: Sequence[Any]) -> Report:
        return _list_codewords(symbols, [self._code.encode(number).to01() for number in symbols])


class _StreamCodec(Codec):
    def __init__(self, code: "StreamCode", as_bytes: bool, options: StreamOptions) -> None:
        self._code, self._as_bytes, self._options = code, as_bytes, options

    def read_message(self, arguments: list[str], file: Path | None) -> Sequence[Any]:
        alphabet = self._code.alphabet
        if file and alphabet is None and not self._as_bytes:
            return read_text(file, BYTES_HINT, "utf-8")  # keeps a byte order mark
        return read_symbols(arguments, file, self._as_bytes, alphabet.symbols if alphabet else None)

    def encode_message(self, symbols: Sequence[Any]) -> bitarray:
        return self._code.encode(symbols)

    def decode_stream(self, stream: bitarray | str) -> Sequence[Any]:
        message = self._code.decode(stream, **self._options.get_decoder_values())
        if not isinstance(message, list):
            return message
        if self._as_bytes and self._code.alphabet:
            return bytes(message)
        if any(isinstance(item, int) and abs(item) >= 10**MAX_DIGITS for item in set(message)):
            raise MDLCodeError(f"The stream holds a number of more than {MAX_DIGITS} digits.")
        return message

    def explain_message(self, symbols: Sequence[Any]) -> Report:
        return self._code.explain(symbols)

    def explain_stream(self, stream: bitarray | str, symbols: Sequence[Any]) -> Report:
        return self._code.explain_stream(stream, length=self._options.length)

    def draw_svg(self, symbols: Sequence[Any]) -> str:
        from mdlcode.coding.workbench.streams.arithmetic import IntervalCode  # loads NumPy

        if isinstance(self._code, IntervalCode):
            return self._code.draw_intervals(symbols).to_svg()
        return super().draw_svg(symbols)


def load_codec(
    text: str | None, file: Path | None, radix: int | None, as_bytes: bool, options: StreamOptions
) -> Codec:
    """Return the code that `--code` (`text`) or `--code-file` (`file`) specifies."""
    require_exactly_one("the code", code=text, code_file=file)
    if text and (stream_code := create_stream_code(text, options, as_bytes)):
        if radix not in (None, 2):
            raise MDLCodeError("A stream code is binary, so it takes no --radix.")
        return _StreamCodec(stream_code, as_bytes, options)
    if text and is_integer_code_name(text):
        code = parse_integer_code(text, other_names=OPTIONS_BY_CODE)
        options.reject_others((), "an integer code")
        if as_bytes or radix not in (None, 2):
            raise MDLCodeError("An integer code takes neither --bytes nor --radix.")
        return _IntegerCodec(code)
    options.reject_others((), "a symbol code")
    return _SymbolCodec(Codebook[str](read_text(file) if file else text or "", radix), as_bytes)


def _list_codewords(symbols: Sequence[Any], codewords: Sequence[str]) -> Report:
    rows = []
    start = 0
    for symbol, codeword in zip(symbols, codewords, strict=True):
        rows.append([start, codeword, Symbol(symbol)])
        start += len(codeword)
    return Report([Table(["from", "word", "symbol"], rows, "steps")])
