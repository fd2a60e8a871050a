"""Why a row got its prediction: the conditions on its path, or the largest terms of its score."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from mdlcode.grammar import Program
from mdlcode.grammar.additive import Term, list_scores
from mdlcode.grammar.formatter import format_inline
from mdlcode.grammar.outcomes import replace_outputs
from mdlcode.grammar.tokens import (
    ADD,
    FILL,
    IF,
    MUL,
    NOT,
    OR,
    Call,
    Tokens,
    find_argument_indices,
    find_chain_indices,
    find_subtree_ends,
)
from mdlcode.model.record import ModelRecord
from mdlcode.tables import Table
from mdlcode.utils.arrays import Array
from mdlcode.vocabulary import Constant, Label
from mdlcode.vocabulary.terms import format_value

MAX_REASONS = 3
REASON_SEPARATOR = "; "
NO_REASON = "no term applies"

_MAX_PATH_LENGTH = 12  # keeps a reason readable, and an export linear in the program's size
_RULE_FAMILIES = ("rule_list", "rule_set")


class Contribution(NamedTuple):
    """`tokens` compute what the term `text` adds to a row's score."""

    text: str
    tokens: Tokens


def create_explainer(record: ModelRecord) -> Callable[[Table], Array]:
    """Return a function that gives one string for each row."""
    if contributions := list_contributions(record.program.tokens):
        return partial(_list_largest_terms, contributions)
    return Program(derive_path_tokens(record)).predict


def _list_largest_terms(contributions: list[Contribution], table: Table) -> Array:
    sizes = np.column_stack(
        [np.nan_to_num(abs(Program(item.tokens).predict_values(table))) for item in contributions]
    )
    largest = np.argsort(-sizes, axis=1, kind="stable")[:, :MAX_REASONS]
    largest[np.take_along_axis(sizes, largest, axis=1) == 0] = len(contributions)
    shape = (len(contributions) + 1,) * largest.shape[1]
    keys, key_indices = np.unique(np.ravel_multi_index(largest.T, shape), return_inverse=True)
    explanations = [
        REASON_SEPARATOR.join(
            contributions[index].text for index in row if index < len(contributions)
        )
        or NO_REASON
        for row in zip(*np.unravel_index(keys, shape), strict=True)
    ]
    return np.array(explanations, object)[key_indices]


def list_contributions(tokens: Tokens) -> list[Contribution]:
    """Return the terms of the program's sums. The list is empty if it has none."""
    scores = list_scores(tokens, find_subtree_ends(tokens))
    return [
        Contribution(f"score {number}: " * (len(scores) > 1) + text, term_tokens)
        for number, score in enumerate(scores, 1)
        for term in score.terms
        if term.body
        for text, term_tokens in _split_term(term)
    ]


def derive_path_tokens(record: ModelRecord) -> Tokens:
    """Return a program whose labels are the conditions that lead to each leaf or rule."""
    tokens = record.program.tokens
    ends = find_subtree_ends(tokens)
    is_rule_based = record.family in _RULE_FAMILIES  # where only the rule that fires is of interest
    paths: dict[int, list[str]] = {0: []}
    stack = [0]
    while stack:
        index = stack.pop()
        if tokens[index] != IF:
            continue
        condition, when_true, when_false = find_argument_indices(index, ends)
        path, test = paths[index], tokens[condition:when_true]
        if len(path) >= _MAX_PATH_LENGTH:
            path = ["...", *path[2 - _MAX_PATH_LENGTH :]]
        for operand in find_chain_indices(OR, condition, tokens, ends):
            paths[operand] = [*path, format_inline(tokens[operand : ends[operand]])]
        paths[when_true] = [*path, format_inline(test)]
        paths[when_false] = path if is_rule_based else [*path, format_inline((NOT, *test))]
        stack += (when_true, when_false)
    default_text = "no rule applies" if tokens[0] == IF else format_inline(tokens)
    return replace_outputs(
        tokens, lambda index, _: Label(REASON_SEPARATOR.join(paths[index]) or default_text)
    )


def _split_term(term: Term) -> list[Contribution]:
    """A linear term counts from the value that fills a missing cell, upward or downward."""
    weight = Constant(term.weight)
    if not term.is_linear:
        text = f"{_format_signed(term.weight)} if {format_inline(term.body)}"
        return [Contribution(text, (IF, *term.body, weight, Constant(0)))]
    value, centre = term.body, 0.0
    for index, token in enumerate(term.body[:-2]):
        if token == FILL and isinstance(default := term.body[index + 2], Constant):
            value, centre = term.body[index + 1 : index + 2], float(default.value)
    distance = (ADD, *term.body, Constant(-centre))
    return [
        Contribution(
            f"{_format_signed(sign * term.weight)} per unit of {format_inline(value)} {side} "
            + format_value(centre).removesuffix(".0"),
            (MUL, weight, Call(function, 2), *distance, Constant(0)),
        )
        for sign, side, function in ((1, "above", "max"), (-1, "below", "min"))
    ]


def _format_signed(weight: float) -> str:
    return "+" * (weight > 0) + format_value(weight)
