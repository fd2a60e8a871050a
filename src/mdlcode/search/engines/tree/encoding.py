"""Trees as int32 arrays, the format of the exact searches.

A tree is in prefix order: a split's index, then the subtree for the rows on which it is true, then
the other subtree. A leaf is ``~output``.
"""

from typing import NamedTuple

from mdlcode.kernels.jit import kernel
from mdlcode.utils.arrays import Array, Int32Array

NO_SPLIT = -1


class SearchResult(NamedTuple):
    """The cost and array length of a tree. With length 0, `cost` is a lower bound."""

    cost: float
    length: int


class EncodedTree(NamedTuple):
    cost: float
    nodes: Array


@kernel
def join_subtrees(tree: Int32Array, start: int, middle: int, stop: int, first_side: int) -> int:
    """Move two adjacent subtrees to just after the root, side 0 first. Return the tree's length."""
    if first_side:
        for index in range(start, middle):
            tree[index + stop - start] = tree[index]
    offset = middle if first_side else start
    for index in range(stop - start):
        tree[1 + index] = tree[offset + index]
    return 1 + stop - start
