"""A terminal's tokens, indexed by codeword length."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import count
from math import inf
from typing import Any, Protocol

from bitarray import bitarray

from mdlcode.coding import StreamError
from mdlcode.errors import MDLCodeError
from mdlcode.grammar.tokens import AnyToken
from mdlcode.vocabulary import Constant, TerminalCode
from mdlcode.vocabulary.values import rank_integer, unrank_integer

_MAX_OPEN_PREFIXES = 2**20  # limits the time and memory of enumerating escapes


class TokenIndex(Protocol):
    """Tokens with lengths from `min_bits` to `max_bits`, numbered from 0 within each length."""

    min_bits: float
    max_bits: float

    def count_tokens(self, bits: int) -> int: ...

    def get_tokens(self, bits: int) -> Iterable[AnyToken]: ...

    def get_token(self, bits: int, index: int) -> AnyToken: ...

    def get_index(self, bits: int, token: Any) -> int: ...


class FiniteTokenIndex:
    """An index of explicit (token, bits) pairs."""

    def __init__(self, tokens: Iterable[tuple[AnyToken, int]]) -> None:
        self._tokens_by_bits: dict[int, list[AnyToken]] = defaultdict(list)
        self._index_by_token: dict[AnyToken, int] = {}
        self.bits_by_token: dict[AnyToken, int] = {}
        for token, bits in tokens:
            self._add_token(token, bits)
        self.min_bits = min(self._tokens_by_bits, default=inf)
        self.max_bits = max(self._tokens_by_bits, default=-inf)

    def count_tokens(self, bits: int) -> int:
        return len(self.get_tokens(bits))

    def get_tokens(self, bits: int) -> list[AnyToken]:
        return self._tokens_by_bits.get(bits, [])

    def get_token(self, bits: int, index: int) -> AnyToken:
        return self.get_tokens(bits)[index]

    def get_index(self, bits: int, token: AnyToken) -> int:
        return self._index_by_token[token]

    def _add_token(self, token: AnyToken, bits: int) -> None:
        if token not in self._index_by_token:
            self._index_by_token[token] = len(self._tokens_by_bits[bits])
            self.bits_by_token[token] = bits
            self._tokens_by_bits[bits].append(token)


class EscapedTokenIndex(FiniteTokenIndex):
    """Every token of `code`, found on demand by breadth-first search of its code tree."""

    def __init__(self, code: TerminalCode[Any]) -> None:
        super().__init__(())
        self._code, self._open_prefixes, self._searched_bits = code, [bitarray()], -1
        self.max_bits = inf
        while self._open_prefixes and not self._tokens_by_bits:
            self._search_next_length()
        self.min_bits = min(self._tokens_by_bits, default=inf)

    def get_tokens(self, bits: int) -> list[AnyToken]:
        while self._open_prefixes and self._searched_bits < bits:
            self._search_next_length()
        return super().get_tokens(bits)

    def _search_next_length(self) -> None:
        if len(self._open_prefixes) > _MAX_OPEN_PREFIXES:
            raise MDLCodeError(
                f"A terminal has too many escapes of over {self._searched_bits} bits to enumerate. "
                "Lower max_bits, or omit the escapes."
            )
        prefixes, self._open_prefixes = self._open_prefixes, []
        self._searched_bits += 1
        for prefix in prefixes:
            try:
                token, _ = self._code.read(prefix, 0)
            except StreamError as error:
                if error.position >= len(prefix):  # truncated, not invalid
                    self._open_prefixes += (prefix + bitarray("0"), prefix + bitarray("1"))
                continue
            if self._code.encode(token) == prefix:
                self._add_token(token, len(prefix))
        if not self._open_prefixes:
            self.max_bits = self._searched_bits


class IntegerTokenIndex:
    """The tokens of INT other than `excluded`, in closed form.

    The Elias gamma codewords of 2k + 1 bits are those of the ranks in [2^k, 2^(k+1)).
    """

    min_bits: float = 1
    max_bits = inf

    def __init__(self, excluded: Iterable[Any] = ()) -> None:
        self._excluded_ranks = sorted(rank_integer(token.value) for token in excluded)
        self.min_bits = next(bits for bits in count(1) if self.count_tokens(bits))

    def count_tokens(self, bits: int) -> int:
        if bits < 1 or bits % 2 == 0:
            return 0
        return self._compact_rank(2 << bits // 2) - self._compact_rank(1 << bits // 2)

    def get_tokens(self, bits: int) -> Iterator[Constant]:
        return (self.get_token(bits, index) for index in range(self.count_tokens(bits)))

    def get_token(self, bits: int, index: int) -> Constant:
        rank = self._compact_rank(1 << bits // 2) + index
        for excluded_rank in self._excluded_ranks:
            rank += excluded_rank <= rank
        return Constant(unrank_integer(rank))

    def get_index(self, bits: int, token: Any) -> int:
        return self._compact_rank(rank_integer(token.value)) - self._compact_rank(1 << bits // 2)

    def _compact_rank(self, rank: int) -> int:
        """Return `rank` minus the number of excluded ranks below it."""
        return rank - bisect_left(self._excluded_ranks, rank)
