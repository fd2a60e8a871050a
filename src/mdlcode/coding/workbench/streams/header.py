"""The header of a stream: the message length, then whatever the decoder was not given.

Each number n >= 0 is stored as the Elias gamma codeword of n + 1. Stored streams depend on this
format.
"""

from dataclasses import dataclass
from typing import Any

from bitarray import bitarray

from mdlcode.coding.array_encoder import MAX_ORDINAL
from mdlcode.coding.integers import EliasGamma
from mdlcode.coding.prefix import StreamError
from mdlcode.coding.workbench.distribution import Distribution
from mdlcode.coding.workbench.streams.alphabet import (
    MAX_ALPHABET_SIZE,
    MAX_BYTE,
    Alphabet,
    MessageType,
)

_GAMMA = EliasGamma()


@dataclass(frozen=True)
class Header:
    """What a decoder knows before it reads the payload."""

    length: int
    alphabet: Alphabet
    source: Distribution[Any] | None  # only for the codes that use probabilities


def make_invalid_error(position: int, reason: str) -> StreamError:
    """Return the error for a stream that is invalid at bit `position`."""
    return StreamError(f"The stream is invalid at bit {position}: {reason}.", position)


def encode_numbers(numbers: list[int]) -> bitarray:
    """Return the concatenated codewords of non-negative `numbers`."""
    return _GAMMA.encode_message(number + 1 for number in numbers)


def describe_alphabet(alphabet: Alphabet) -> list[int]:
    """Return the numbers that store a sorted `alphabet`: its type, its size and its symbols."""
    numbers = [int(alphabet.message_type), len(alphabet)]
    if alphabet.message_type is MessageType.STRING_LIST:
        for symbol in alphabet.symbols:
            numbers += [len(symbol), *map(ord, symbol)]
        return numbers
    is_text = alphabet.message_type is MessageType.TEXT
    ordinals = list(map(ord, alphabet.symbols)) if is_text else alphabet.symbols
    previous = -1
    if alphabet.message_type is MessageType.INTEGER_LIST:
        shift = max(0, -min(ordinals, default=0))
        numbers.append(shift)
        previous -= shift
    for ordinal in ordinals:
        numbers.append(ordinal - previous - 1)
        previous = ordinal
    return numbers


class HeaderReader:
    """Reads and validates the numbers of a header. `position` is the next bit."""

    def __init__(self, bits: bitarray) -> None:
        self._bits = bits
        self.position = 0

    def read_number(self, name: str, low: int = 0, high: int | None = None) -> int:
        """Read a number from `low` to `high`. `name` describes it in the error."""
        start = self.position
        successor, self.position = _GAMMA.read(self._bits, start)
        if successor <= low or (high is not None and successor > high + 1):
            raise make_invalid_error(start, f"{name} is out of range")
        return successor - 1

    def read_alphabet(self, length: int) -> Alphabet:
        """Read the alphabet of a message of `length` symbols."""
        message_type = MessageType(self.read_number("the message type", 0, MessageType.STRING_LIST))
        size = self.read_number("the alphabet size", min(1, length), min(length, MAX_ALPHABET_SIZE))
        if message_type is MessageType.STRING_LIST:
            return Alphabet(self._read_strings(size), message_type)
        max_ordinal = {MessageType.TEXT: MAX_ORDINAL, MessageType.BYTES: MAX_BYTE}.get(message_type)
        ordinal = -1
        if message_type is MessageType.INTEGER_LIST:
            ordinal -= self.read_number("the first symbol")
        ordinals = []
        for _ in range(size):
            max_gap = None if max_ordinal is None else max_ordinal - ordinal - 1
            ordinal += 1 + self.read_number("a symbol of the alphabet", 0, max_gap)
            ordinals.append(ordinal)
        is_text = message_type is MessageType.TEXT
        return Alphabet(map(chr, ordinals) if is_text else ordinals, message_type)

    def read_counts(self, alphabet_size: int, length: int) -> list[int]:
        """Read the positive symbol counts. The last is not stored: they sum to `length`."""
        counts = []
        for n_later_symbols in range(alphabet_size - 1, 0, -1):
            counts.append(self.read_number("a symbol count", 1, length - n_later_symbols))
            length -= counts[-1]
        return [*counts, length]

    def _read_strings(self, size: int) -> list[str]:
        strings: list[str] = []
        for _ in range(size):
            start = self.position
            n_characters = self.read_number("the length of a symbol")
            ordinals = (
                self.read_number("a character", 0, MAX_ORDINAL) for _ in range(n_characters)
            )
            strings.append("".join(map(chr, ordinals)))
            if len(strings) > 1 and strings[-1] <= strings[-2]:
                raise make_invalid_error(start, "the symbols of the alphabet are not sorted")
        return strings
