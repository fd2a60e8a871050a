"""The codewords of CONDITION for sets of categories, such as ``agent in {"a", "b", "c"}``.

An equality with a listed category has a short codeword, so the encoder never writes the escaped
one. That unused codeword starts a set whose first member is the category. The number of other
members follows, and then their rank among the subsets of the later categories. No other condition
changes its codeword, and the Kraft sum stays at most 1.
"""

from collections.abc import Collection, Mapping
from math import comb

from bitarray import bitarray

from mdlcode.coding import EliasGamma, StreamError
from mdlcode.errors import MDLCodeError
from mdlcode.vocabulary.subset_ranks import rank_subset, unrank_subset
from mdlcode.vocabulary.terminal import FixedLengthCode

MIN_SET_SIZE = 2  # a smaller set is an equality
_MIN_CATEGORIES = 3  # with fewer, the only set separates the categories from missing values
_COUNT_CODE = EliasGamma()


class CategorySetCode:
    """Encodes the sets of one column's `categories`. `prefixes` has the unused codeword of each."""

    def __init__(self, prefixes: Mapping[str, bitarray]) -> None:
        self._prefixes = prefixes
        self.categories = list(prefixes) if len(prefixes) >= _MIN_CATEGORIES else []
        self.index_by_category = {text: index for index, text in enumerate(self.categories)}

    def can_encode(self, members: Collection[str]) -> bool:
        return MIN_SET_SIZE <= len(members) == len(self.index_by_category.keys() & set(members))

    def encode(self, members: Collection[str]) -> bitarray:
        if not self.can_encode(members):
            raise MDLCodeError(
                f"A set needs {MIN_SET_SIZE} or more distinct categories from the pilot or the "
                f"schema, in a column with at least {_MIN_CATEGORIES}; got {list(members)}."
            )
        first, *others = sorted(map(self.index_by_category.__getitem__, members))
        rank_code = FixedLengthCode(comb(self._count_later(first), len(others)))
        rank = rank_subset(index - first - 1 for index in others)
        prefix = self._prefixes[self.categories[first]]
        return prefix + _COUNT_CODE.encode(len(others)) + rank_code.encode(rank)

    def read_members(
        self, first_member: str, bits: bitarray, start: int
    ) -> tuple[tuple[str, ...], int]:
        """Read what follows the prefix of `first_member`. Return the sorted members and the end."""
        first = self.index_by_category[first_member]
        n_later = self._count_later(first)
        # An Elias gamma codeword with this many leading zeros exceeds `n_later`.
        leading_bits = bits[start : start + n_later.bit_length()]
        if len(leading_bits) == n_later.bit_length() and not leading_bits.any():
            raise _make_size_error(start)
        n_others, position = _COUNT_CODE.read(bits, start)
        if n_others > n_later:
            raise _make_size_error(start)
        rank, end = FixedLengthCode(comb(n_later, n_others)).read(bits, position)
        others = (self.categories[first + 1 + i] for i in unrank_subset(rank, n_later, n_others))
        return tuple(sorted([first_member, *others])), end

    def _count_later(self, index: int) -> int:
        return len(self.categories) - index - 1


def _make_size_error(start: int) -> StreamError:
    # The position precedes the end of the input, which distinguishes this from a truncation.
    return StreamError(f"The set at bit {start} has more members than its column.", start - 1)
