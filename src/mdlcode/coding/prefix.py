"""The interface of binary prefix codes, and the errors of decoding."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from fractions import Fraction
from typing import Generic, TypeVar

from bitarray import bitarray

from mdlcode.errors import MDLCodeError

T = TypeVar("T")

EMPTY_CODEWORD_MESSAGE = (
    "The code has the empty codeword, so a stream does not determine the number of symbols. "
    "To encode messages, give that symbol a non-empty codeword, such as 0."
)


class StreamError(MDLCodeError):
    """A stream is truncated or invalid at the zero-based `position`."""

    def __init__(self, message: str, position: int = 0) -> None:
        super().__init__(message)
        self.position = position


def make_truncation_error(end: int, start: int, unit: str = "bit") -> StreamError:
    """Return the error for a stream of length `end` whose codeword at `start` is incomplete."""
    if start >= end:
        return StreamError(
            f"The stream is cut at {unit} {end}, where a codeword should start.", end
        )
    return StreamError(
        f"The stream is cut at {unit} {end}, inside the codeword that starts at {unit} {start}.",
        end,
    )


def parse_digits(text: str, alphabet: str = "01") -> str:
    """Return `text` without whitespace. Raise `StreamError` at a digit outside `alphabet`."""
    digits = "".join(text.split())
    if invalid_digits := digits.translate(dict.fromkeys(map(ord, alphabet))):
        position = digits.index(invalid_digits[0])
        raise StreamError(
            f"The stream is invalid at {get_digit_name(alphabet)} {position}: "
            f"{invalid_digits[0]!r} is not one of {', '.join(alphabet)}.",
            position,
        )
    return digits


def get_digit_name(alphabet: str) -> str:
    """Return "bit" for the binary `alphabet` and "digit" for any other."""
    return "bit" if alphabet == "01" else "digit"


def as_bits(stream: bitarray | str) -> bitarray:
    """Convert `stream`, which may be a string of 0s and 1s, to a bitarray."""
    return bitarray(parse_digits(stream)) if isinstance(stream, str) else stream


class PrefixCode(ABC, Generic[T]):
    """A binary code in which no codeword is a prefix of another.

    A subclass defines `encode`, `read` and `kraft_sum`.
    """

    @abstractmethod
    def encode(self, symbol: T, /) -> bitarray:
        """Return the codeword of `symbol`, as a new array that the caller may extend."""

    @abstractmethod
    def read(self, bits: bitarray, start: int = 0) -> tuple[T, int]:
        """Return the symbol whose codeword starts at bit `start`, and the index after it."""

    @property
    @abstractmethod
    def kraft_sum(self) -> Fraction:
        """The sum of 2**-length over all codewords: at most 1."""

    def length_bits(self, symbol: T, /) -> int:
        """Return the length of the codeword of `symbol`."""
        return len(self.encode(symbol))

    def encode_message(self, message: Iterable[T]) -> bitarray:
        """Return the concatenated codewords of the symbols of `message`."""
        bits = bitarray()
        for symbol in message:
            if not (codeword := self.encode(symbol)):
                raise MDLCodeError(EMPTY_CODEWORD_MESSAGE)
            bits += codeword
        return bits

    def decode_message(self, stream: bitarray | str) -> list[T]:
        """Return all symbols of `stream`. Raise `StreamError` if it is truncated or invalid."""
        bits = as_bits(stream)
        message = []
        position = 0
        while position < len(bits):
            symbol, end = self.read(bits, position)
            if end == position:
                raise MDLCodeError(EMPTY_CODEWORD_MESSAGE)
            message.append(symbol)
            position = end
        return message
