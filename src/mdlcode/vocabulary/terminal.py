"""The interface of a terminal's code, and the building blocks that those codes share."""

from abc import abstractmethod
from collections.abc import Iterable
from fractions import Fraction
from operator import itemgetter
from typing import TypeVar

import numpy as np
from bitarray import bitarray
from bitarray.util import ba2int, int2ba

from mdlcode.coding import PrefixCode, StreamError, TruncatedBinary
from mdlcode.coding.prefix import make_truncation_error
from mdlcode.errors import MDLCodeError, suggest_name
from mdlcode.utils.arrays import Int64Array
from mdlcode.vocabulary.terms import Token

T = TypeVar("T", bound=Token)


class TerminalCode(PrefixCode[T]):
    """A prefix code over tokens: a sequence of choices, each in a code with Kraft sum ≤ 1."""

    @abstractmethod
    def accepts_token(self, token: Token) -> bool:
        """Return whether `token` has the type that this terminal derives."""

    @abstractmethod
    def list_unescaped_tokens(self) -> Iterable[tuple[T, int]]:
        """Return the tokens that need no escape, with their lengths in bits, shortest first."""

    @property
    def kraft_sum(self) -> Fraction:
        """An upper bound, because escapes leave some codewords unused."""
        return Fraction(1)

    def sort_by_length(self, tokens: Iterable[T]) -> list[tuple[T, int]]:
        """Pair `tokens` with their lengths in bits, shortest first. The sort is stable."""
        return sorted(((token, self.length_bits(token)) for token in tokens), key=itemgetter(1))


class FixedLengthCode(PrefixCode[int]):
    """The integers from 0 to `n_symbols` - 1, all in `width` bits."""

    def __init__(self, n_symbols: int) -> None:
        self.n_symbols = n_symbols
        self.width = (n_symbols - 1).bit_length()

    @property
    def kraft_sum(self) -> Fraction:
        return Fraction(self.n_symbols, 1 << self.width)

    def encode(self, symbol: int, /) -> bitarray:
        return int2ba(int(symbol), self.width) if self.width else bitarray()

    def read(self, bits: bitarray, start: int = 0) -> tuple[int, int]:
        end = start + self.width
        if end > len(bits):
            raise make_truncation_error(len(bits), start)
        symbol = ba2int(bitarray(bits[start:end], endian="big")) if self.width else 0
        if symbol >= self.n_symbols:
            raise StreamError(f"The codeword at bit {start} is unassigned.", start)
        return symbol, end


FLAG_CODE = FixedLengthCode(2)


class NameCode:
    """A uniform code over column names. With `has_escape`, one more codeword encodes None."""

    def __init__(self, names: list[str], has_escape: bool = False) -> None:
        self.names = names
        self.index_by_name = dict(zip(names, range(len(names)), strict=True))
        self._n_codewords = max(len(names) + has_escape, 1)
        self._index_code = TruncatedBinary(self._n_codewords)

    def get_index(self, name: str | None) -> int:
        if name is None:
            return len(self.names)
        if name not in self.index_by_name:
            raise MDLCodeError(f"The code has no column {name!r}. {suggest_name(name, self.names)}")
        return self.index_by_name[name]

    def get_length_bits(self, name: str | None) -> int:
        return self._index_code.length_bits(self.get_index(name))

    def list_lengths(self) -> Int64Array:
        """Return the codeword length of each name."""
        min_bits = self._n_codewords.bit_length() - 1
        n_short_codewords = (2 << min_bits) - self._n_codewords
        return min_bits + (np.arange(len(self.names)) >= n_short_codewords).astype(np.int64)

    def encode(self, name: str | None) -> bitarray:
        return self._index_code.encode(self.get_index(name))

    def read(self, bits: bitarray, start: int) -> tuple[str | None, int]:
        index, end = self._index_code.read(bits, start)
        return self.names[index] if index < len(self.names) else None, end

    def read_name(self, bits: bitarray, start: int) -> tuple[str, int]:
        """Like `read`, but raise `StreamError` in place of returning None."""
        name, end = self.read(bits, start)
        if name is None:
            raise StreamError(f"The codeword at bit {start} refers to no column.", start)
        return name, end
