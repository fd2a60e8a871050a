"""Prefix codes with finitely many codewords."""

from bisect import bisect_right
from collections.abc import Collection, Iterable, Mapping
from fractions import Fraction
from functools import cached_property
from itertools import pairwise
from os.path import commonprefix
from typing import Any, TypeVar

from bitarray import bitarray, decodetree

from mdlcode.coding.kraft import assign_canonical_codewords, check_kraft_inequality
from mdlcode.coding.prefix import PrefixCode, StreamError, as_bits, make_truncation_error
from mdlcode.errors import MDLCodeError

T = TypeVar("T")

_MAX_DECODE_TREE_DEPTH = 256  # a limit of bitarray
# The array encoder is faster per symbol, but first builds a table entry for each codeword.
_ARRAY_ENCODER_MIN_SYMBOLS = 20_000
_ARRAY_ENCODER_SYMBOLS_PER_CODEWORD = 16


class FiniteCode(PrefixCode[T]):
    """A binary prefix code, given by the codeword of each symbol. Symbols are any hashables.

    >>> code = FiniteCode({"a": "0", "b": "10", "c": "11"})
    >>> code.encode("b")
    bitarray('10')
    >>> code.read(bitarray("0110"), 1)
    ('c', 3)
    """

    def __init__(self, words: Mapping[T, str]) -> None:
        if not words:
            raise MDLCodeError("A code needs at least one symbol.")
        if set(map(type, words.values())) != {str}:
            raise MDLCodeError("Each codeword must be a str, such as '010'.")
        self.words: Mapping[T, str] = dict(words)
        self._sorted_codewords = sorted(words.values())
        self.lengths: Mapping[T, int] = dict(zip(words, map(len, words.values()), strict=True))
        self._kraft_sum = check_kraft_inequality(self.lengths.values())
        if invalid_digits := "".join(self._sorted_codewords).strip("01"):
            raise MDLCodeError(f"A binary codeword holds only 0 and 1, not {invalid_digits[0]!r}.")
        for codeword, successor in pairwise(self._sorted_codewords):
            if successor.startswith(codeword):
                raise MDLCodeError(f"Not a prefix code: {codeword!r} is a prefix of {successor!r}.")

    @property
    def kraft_sum(self) -> Fraction:
        return self._kraft_sum

    def encode(self, symbol: T, /) -> bitarray:
        return bitarray(self._get_codeword(symbol))

    def length_bits(self, symbol: T, /) -> int:
        return len(self._get_codeword(symbol))

    def read(self, bits: bitarray, start: int = 0) -> tuple[T, int]:
        window = bits[start : start + self._max_length].to01()
        # Only the last codeword that sorts at or before the window can be its prefix.
        codeword = self._sorted_codewords[bisect_right(self._sorted_codewords, window) - 1]
        if window.startswith(codeword):
            return self._symbol_by_codeword[codeword], start + len(codeword)
        raise make_stream_error(self._sorted_codewords, window, start)

    def encode_message(self, message: Iterable[T]) -> bitarray:
        if not self._max_length:
            return super().encode_message(message)
        symbols = message if isinstance(message, Collection) else list(message)
        if len(symbols) >= _ARRAY_ENCODER_MIN_SYMBOLS + _ARRAY_ENCODER_SYMBOLS_PER_CODEWORD * len(
            self
        ):
            from mdlcode.coding.array_encoder import encode_array  # loads NumPy

            if (packed := encode_array(self.words, symbols)) is not None:
                return packed
        bits = bitarray()
        try:
            bits.encode(self._bitarray_by_symbol, symbols)
        except ValueError:
            raise make_unknown_symbol_error(symbols, self.words) from None
        return bits

    def decode_message(self, stream: bitarray | str) -> list[T]:
        if not 0 < self._max_length <= _MAX_DECODE_TREE_DEPTH:
            return super().decode_message(stream)
        bits = as_bits(stream)
        message: list[T] = []
        try:
            message.extend(bits.decode(self._decode_tree))
        except ValueError:
            start = sum(map(self.lengths.__getitem__, message))
            window = bits[start : start + self._max_length].to01()
            raise make_stream_error(self._sorted_codewords, window, start) from None
        return message

    def __contains__(self, symbol: object) -> bool:
        return symbol in self.words

    def __len__(self) -> int:
        return len(self.words)

    def __repr__(self) -> str:
        return f"FiniteCode({self.words!r})"

    def _get_codeword(self, symbol: T) -> str:
        try:
            return self.words[symbol]
        except KeyError:
            raise MDLCodeError(f"The code has no codeword for {symbol!r}.") from None

    @cached_property
    def _max_length(self) -> int:
        return max(self.lengths.values())

    @cached_property
    def _symbol_by_codeword(self) -> dict[str, T]:
        return {codeword: symbol for symbol, codeword in self.words.items()}

    @cached_property
    def _bitarray_by_symbol(self) -> dict[Any, bitarray]:
        # Short codewords are the most frequent. Allocated consecutively, they share cache lines.
        by_length = sorted(self.words, key=self.lengths.__getitem__)
        return {symbol: bitarray(self.words[symbol]) for symbol in by_length}

    @cached_property
    def _decode_tree(self) -> decodetree:
        return decodetree(self._bitarray_by_symbol)

    def __getstate__(self) -> dict[str, Any]:
        # A decodetree cannot be pickled.
        return {name: value for name, value in vars(self).items() if name != "_decode_tree"}


def make_stream_error(
    words: Iterable[str], window: str, start: int, unit: str = "bit"
) -> StreamError:
    """Return the error for a `window`, read from `start`, that has no codeword as a prefix."""
    n_matched = max(len(commonprefix([codeword, window])) for codeword in words)  # noqa: RUF071
    if n_matched == len(window):
        return make_truncation_error(start + n_matched, start, unit)
    return StreamError(
        f"The stream is invalid at {unit} {start + n_matched}: no codeword begins with "
        f"{window[: n_matched + 1]}, read from {unit} {start}.",
        start + n_matched,
    )


def make_unknown_symbol_error(message: Iterable[T], words: Mapping[T, str]) -> MDLCodeError:
    """Return the error for the first symbol of `message` that is not in `words`."""
    index, symbol = next(item for item in enumerate(message) if item[1] not in words)
    return MDLCodeError(
        f"The code has no codeword for {symbol!r}, at position {index} of the message."
    )


def canonical_code(lengths: Mapping[T, int]) -> FiniteCode[T]:
    """Build the canonical prefix code: consecutive codewords by length, then by mapping order.

    Raises `KraftError` if no prefix code has these lengths.

    >>> canonical_code({"a": 2, "b": 1, "c": 2})
    FiniteCode({'a': '10', 'b': '0', 'c': '11'})
    """
    return FiniteCode(
        dict(zip(lengths, assign_canonical_codewords(list(lengths.values())), strict=True))
    )
