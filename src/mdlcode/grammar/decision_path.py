"""The rows on whose decision path a given kind of value is read."""

from collections.abc import Callable
from typing import Any

import numpy as np

from mdlcode.grammar.program import evaluate_tokens
from mdlcode.grammar.tokens import AND, IF, OR, Tokens, find_subtree_ends, fold_tokens
from mdlcode.tables import Table
from mdlcode.utils.arrays import Mask
from mdlcode.vocabulary import ColumnValue, Condition


def find_rows_reading(
    tokens: Tokens, table: Table, get_mask: Callable[[Condition | ColumnValue], Mask | bool]
) -> Mask:
    """Mark the rows that evaluate a token whose `get_mask` is true for them.

    An `if` evaluates one branch, and `and` and `or` stop at the first operand that decides them.
    """
    ends = find_subtree_ends(tokens)

    def combine_masks(index: int, masks: list[Any]) -> Any:
        token = tokens[index]
        if isinstance(token, Condition | ColumnValue):
            return get_mask(token)
        if token in (IF, AND, OR) and any(map(np.any, masks[1:])):
            first = evaluate_tokens(tokens[index + 1 : ends[index + 1]], table, {})
            if token == IF:
                return masks[0] | np.where(first, masks[1], masks[2])
            return masks[0] | (masks[1] & (first == (token == AND)))
        return np.logical_or.reduce(np.broadcast_arrays(False, *masks))

    return np.broadcast_to(fold_tokens(tokens, combine_masks), table.n_rows)
