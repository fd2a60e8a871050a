"""Optimal codeword lengths under a limit, by package-merge (Larmore and Hirschberg, 1990)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from mdlcode.coding.kraft import KraftError, ceil_log_ratio


class Item(NamedTuple):
    """A leaf, or a package of items from the level below."""

    weight: int
    is_package: bool


@dataclass(frozen=True)
class Level:
    """The items at one depth in increasing order of weight. The first `n_taken` are selected."""

    items: list[Item]
    n_taken: int


def run_package_merge(
    weights: Sequence[int], max_length: int, radix: int = 2
) -> tuple[list[int], list[Level]]:
    """Return optimal lengths of at most `max_length`, and the levels from depth 1 down.

    >>> run_package_merge([8, 4, 2, 1, 1], 3)[0]
    [1, 3, 3, 3, 3]
    """
    n_symbols = len(weights)
    if max_length < (min_length := ceil_log_ratio(n_symbols, 1, radix)):
        raise KraftError(
            f"There are only {radix**max_length} codewords of length {max_length}, too few for "
            f"{n_symbols} symbols. The limit must be at least {min_length}."
        )
    n_dummies = (1 - n_symbols) % (radix - 1)  # a full tree needs them
    order = sorted(range(n_symbols), key=weights.__getitem__, reverse=True)[::-1]
    leaves = [Item(0, False)] * n_dummies + [Item(weights[index], False) for index in order]
    items_by_level = []
    items: list[Item] = []
    for _ in range(min(max_length, n_symbols - 1)):
        groups = zip(*(items[offset::radix] for offset in range(radix)), strict=False)
        items = sorted(
            leaves + [Item(sum(item.weight for item in group), True) for group in groups]
        )
        items_by_level.append(items)

    lengths = [0] * n_symbols
    levels = []
    n_taken = radix * (len(leaves) - 1) // (radix - 1)
    for items in reversed(items_by_level):
        levels.append(Level(items, n_taken))
        n_packages = sum(item.is_package for item in items[:n_taken])
        for index in order[: max(0, n_taken - n_packages - n_dummies)]:
            lengths[index] += 1
        n_taken = radix * n_packages
    return lengths, levels
