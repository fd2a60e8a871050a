"""Huffman's algorithm, with two queues in place of a heap (van Leeuwen, 1976).

Stored models depend on the exact codewords, so the tie rule must never change.
"""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from math import inf, lcm
from typing import Any, TypeVar

from mdlcode.coding.finite import FiniteCode, canonical_code
from mdlcode.errors import MDLCodeError

T = TypeVar("T")


def huffman_code(weights: Mapping[T, float | Fraction]) -> FiniteCode[T]:
    """Build the canonical code of minimum expected length. `weights` need not sum to 1.

    Ties merge leaves before internal nodes, which minimises the variance of the length, and later
    symbols before earlier ones. A symbol of weight 0 gets a codeword, and a single symbol gets
    the empty codeword.

    >>> huffman_code({"a": 1, "b": 1, "c": 1})
    FiniteCode({'a': '0', 'b': '10', 'c': '11'})
    """
    lengths = compute_leaf_depths(
        compute_huffman_merges(_normalise_weight_types(weights)), len(weights)
    )
    return canonical_code(dict(zip(weights, lengths, strict=True)))


def compute_huffman_merges(
    weights: Sequence[float], radix: int = 2, *, groups_first: bool = False
) -> list[list[int]]:
    """Return the child nodes of each merge, in increasing order of weight.

    Nodes 0 to n-1 are the symbols, and merge i creates node n+i. The arity of the first merge is
    chosen so that all later merges have `radix` children, which replaces dummy symbols.
    """
    n_symbols = len(weights)
    leaf_stack = sorted(range(n_symbols), key=weights.__getitem__, reverse=True)
    merges: list[list[int]] = []
    group_weights: list[float] = []
    next_group = 0
    arity = 2 + (n_symbols - 2) % (radix - 1)
    for n_groups in range((n_symbols + radix - 3) // (radix - 1)):
        nodes = []
        group_weight: float = 0
        for _ in range(arity):
            if next_group == n_groups or (
                leaf_stack
                and (weight := weights[leaf_stack[-1]]) <= group_weights[next_group]
                and not (groups_first and weight == group_weights[next_group])
            ):
                nodes.append(leaf_stack.pop())
                group_weight += weights[nodes[-1]]
            else:
                nodes.append(n_symbols + next_group)
                group_weight += group_weights[next_group]
                next_group += 1
        merges.append(nodes)
        group_weights.append(group_weight)
        arity = radix
    return merges


def compute_leaf_depths(merges: Sequence[Sequence[int]], n_symbols: int) -> list[int]:
    """Return the depth of each symbol in the tree that `merges` build."""
    depths = [0] * (n_symbols + len(merges))
    for parent, nodes in zip(range(len(depths) - 1, -1, -1), reversed(merges), strict=False):
        for node in nodes:
            depths[node] = depths[parent] + 1
    return depths[:n_symbols]


def _normalise_weight_types(weights: Mapping[T, Any]) -> list[float]:
    """Validate `weights` and return all floats or all Python ints, which cannot overflow."""
    for symbol, weight in weights.items():
        try:
            is_valid = 0 <= weight < inf
        except (TypeError, ArithmeticError):
            is_valid = False
        if not is_valid:
            raise MDLCodeError(
                f"The weight of {symbol!r} must be a finite number, 0 or more, not {weight!r}."
            )
    values = list(weights.values())
    if set(map(type, values)) in ({int}, {float}):
        return values
    ratios = [
        value.as_integer_ratio() if hasattr(value, "as_integer_ratio") else (int(value), 1)
        for value in values
    ]
    scale = lcm(*(denominator for _, denominator in ratios))
    return [numerator * (scale // denominator) for numerator, denominator in ratios]
