"""A codeword for every text: short for a listed text, and byte by byte for any other."""

from collections.abc import Mapping
from fractions import Fraction
from functools import cache, cached_property

from bitarray import bitarray

from mdlcode.coding import FiniteCode, PrefixCode, StreamError, canonical_code, huffman_code

_END = -1  # the symbol that terminates an escaped text
_END_BITS = 3
_DIGIT_BITS = 5  # the shortest codeword of any byte


@cache
def _get_byte_code() -> FiniteCode[int]:
    lengths = dict.fromkeys(range(256), 12) | {_END: _END_BITS}
    for first, last, bits in (("0", "9", _DIGIT_BITS), ("a", "z", 6), ("A", "Z", 8)):
        lengths |= dict.fromkeys(range(ord(first), ord(last) + 1), bits)
    return canonical_code(lengths)


def get_min_escape_bits(n_characters: int) -> int:
    """Return a lower bound on the length of an escaped text of `n_characters`."""
    return n_characters * _DIGIT_BITS + _END_BITS


class TextCode(PrefixCode[str]):
    """A Huffman code of `weights`. Unless `is_closed`, an escape encodes any other text."""

    def __init__(self, weights: Mapping[str, float], is_closed: bool = False) -> None:
        self.weights = weights
        self.is_closed = is_closed

    @cached_property
    def _listed_code(self) -> FiniteCode[str | None]:
        weights: dict[str | None, float] = dict(self.weights.items())
        return huffman_code(weights if self.is_closed else weights | {None: 0})

    @property
    def kraft_sum(self) -> Fraction:
        """An upper bound, because the byte code leaves some codewords unused."""
        return self._listed_code.kraft_sum

    def length_bits(self, symbol: str, /) -> int:
        if self.is_closed:
            return self._listed_code.length_bits(symbol)
        lengths = self._listed_code.lengths
        byte_lengths = _get_byte_code().lengths
        escaped_bits = lengths[None] + sum(map(byte_lengths.__getitem__, _list_bytes(symbol)))
        return min(escaped_bits, lengths.get(symbol, escaped_bits))

    def encode(self, symbol: str, /) -> bitarray:
        if self._listed_code.lengths.get(symbol) == self.length_bits(symbol):
            return self._listed_code.encode(symbol)
        return self._listed_code.encode(None) + _get_byte_code().encode_message(_list_bytes(symbol))

    def read(self, bits: bitarray, start: int = 0) -> tuple[str, int]:
        text, position = self._listed_code.read(bits, start)
        if text is not None:
            return text, position
        buffer = bytearray()
        byte, position = _get_byte_code().read(bits, position)
        while byte != _END:
            buffer.append(byte)
            byte, position = _get_byte_code().read(bits, position)
        try:
            return buffer.decode(errors="surrogatepass"), position
        except UnicodeDecodeError:
            raise StreamError(f"The text at bit {start} is not valid UTF-8.", start) from None


def _list_bytes(text: str) -> list[int]:
    return [*text.encode(errors="surrogatepass"), _END]
