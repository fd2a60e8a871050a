"""The token of a program that decides each row."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from mdlcode.grammar.program import Program, evaluate_tokens
from mdlcode.grammar.tokens import (
    IF,
    OR,
    AnyToken,
    Tokens,
    find_chain_indices,
    find_output_indices,
    find_subtree_ends,
)
from mdlcode.tables import Table
from mdlcode.utils.arrays import Int32Array


class Decisions(NamedTuple):
    """Row i is decided by the token at `token_indices[i]`, and gets `outputs[token_indices[i]]`.

    An output is a `Label`, `Probabilities` or `Constant`, or else the root token of a formula.
    """

    token_indices: Int32Array
    outputs: dict[int, Any]


def find_decisions(program: Program, table: Table) -> Decisions:
    """Assign each row to its output or, if an `or` selects that, to the first true operand."""
    tokens, ends = program.tokens, find_subtree_ends(program.tokens)
    outputs = {index: tokens[index] for index in find_output_indices(tokens, ends)}
    forced: dict[int, Any] = {index: np.int32(index) for index in outputs}
    for index, token in enumerate(tokens):
        if token == IF and tokens[index + 1] == OR and (branch := ends[index + 1]) in outputs:
            operands = find_chain_indices(OR, index + 1, tokens, ends)
            outputs |= dict.fromkeys(operands, outputs.pop(branch))
            forced[branch] = np.int32(operands[-1])
            for operand in reversed(operands[:-1]):
                mask = evaluate_tokens(tokens[operand : ends[operand]], table, {})
                forced[branch] = np.where(mask, np.int32(operand), forced[branch])
    token_indices = np.broadcast_to(evaluate_tokens(tokens, table, {}, forced), table.n_rows)
    return Decisions(token_indices, dict(sorted(outputs.items())))


def replace_outputs(tokens: Tokens, create_output: Callable[[int, AnyToken], AnyToken]) -> Tokens:
    """Give each deciding token of `find_decisions` an output of its own.

    `create_output` gets that token's index and the root of its present output. To make room,
    ``if a or b then x`` becomes ``if a then x else if b then x``.
    """
    ends = find_subtree_ends(tokens)
    result: list[AnyToken] = []
    index = 0
    while index < len(tokens):
        if tokens[index] != IF:
            result.append(create_output(index, tokens[index]))
            index = ends[index]
        elif tokens[index + 1] == OR and tokens[branch := ends[index + 1]] != IF:
            for operand in find_chain_indices(OR, index + 1, tokens, ends):
                output = create_output(operand, tokens[branch])
                result += (IF, *tokens[operand : ends[operand]], output)
            index = ends[branch]
        else:
            result += tokens[index : ends[index + 1]]
            index = ends[index + 1]
    return tuple(result)
