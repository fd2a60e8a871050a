"""The combinatorial number system: a bijection between subsets of one size and their ranks."""

from bisect import bisect_right
from collections.abc import Iterable
from math import comb


def rank_subset(indices: Iterable[int]) -> int:
    """Return the rank of increasing `indices` among the subsets of their size."""
    return sum(comb(index, size) for size, index in enumerate(indices, 1))


def unrank_subset(rank: int, n_items: int, size: int) -> list[int]:
    """Invert `rank_subset` for a subset of ``range(n_items)`` with `size` members."""
    indices: list[int] = []
    for _ in range(size):
        index = bisect_right(range(n_items), rank, key=lambda n: comb(n, size - len(indices))) - 1
        rank -= comb(index, size - len(indices))
        indices.append(index)
    return indices[::-1]
