"""The structure of the sums inside scorecards and rule ensembles."""

from typing import NamedTuple

from mdlcode.grammar.tokens import (
    ADD,
    FILL,
    GE,
    IF,
    LOGISTIC,
    MAX,
    MIN,
    MUL,
    Tokens,
    find_argument_indices,
    find_chain_indices,
)
from mdlcode.vocabulary import ColumnValue, Constant


class ClippedColumn(NamedTuple):
    """A column limited to [low, high], after missing values are replaced with `fill_value`."""

    column: str
    fill_value: float
    low: float
    high: float

    def build_tokens(self) -> Tokens:
        return (MIN, MAX, FILL, ColumnValue(self.column), *map(Constant, self[1:]))


class Term(NamedTuple):
    """`weight` times `body`: a condition, a number, or nothing in the case of an intercept."""

    token_index: int
    weight: float
    body: Tokens
    is_linear: bool = False


class Score(NamedTuple):
    """The sum at ``tokens[start:stop]``. A threshold, if there is one, is ``tokens[stop]``."""

    start: int
    stop: int
    terms: list[Term]


def find_score(tokens: Tokens, ends: list[int], index: int = 0) -> Score | None:
    """Return the sum that the expression at `index` thresholds, takes as log-odds, or returns."""
    if tokens[index : index + 2] == (IF, GE) and isinstance(tokens[ends[index + 2]], Constant):
        start = index + 2
    elif tokens[index] in (LOGISTIC, ADD):
        start = index + (tokens[index] == LOGISTIC)
    else:
        return None
    terms = []
    for term_index in find_chain_indices(ADD, start, tokens, ends):
        if (term := _match_term(tokens, ends, term_index)) is None:
            return None
        terms.append(term)
    # A formula such as 2 * x + 1 reads better on one line.
    is_formula = tokens[index] != LOGISTIC and not any(
        match_clipped_column(term.body) if term.is_linear else term.body for term in terms
    )
    return None if is_formula else Score(start, ends[start], terms)


def list_scores(tokens: Tokens, ends: list[int]) -> list[Score]:
    """Return a program's sums: one, or with several classes one in each last branch."""
    scores: list[Score] = []
    index = 0
    while (score := find_score(tokens, ends, index)) is not None:
        scores.append(score)
        if score.start == index:
            break
        index = find_argument_indices(index, ends)[-1]
    return scores


def match_clipped_column(tokens: Tokens) -> ClippedColumn | None:
    match tokens[3:]:
        case (
            ColumnValue(column),
            Constant(int() | float() as fill_value),
            Constant(int() | float() as low),
            Constant(int() | float() as high),
        ) if tokens[:3] == (MIN, MAX, FILL):
            return ClippedColumn(column, fill_value, low, high)
    return None


def _match_term(tokens: Tokens, ends: list[int], index: int) -> Term | None:
    match tokens[index : ends[index]]:
        case (Constant(int() | float() as weight),):
            return Term(index, weight, ())
        case (head, Constant(int() | float() as weight), *body) if head == MUL:
            return Term(index, weight, tuple(body), is_linear=True)
        case (head, *body, Constant(int() | float() as weight), Constant(0)) if head == IF and (
            ends[index + 1] == ends[index] - 2
        ):
            return Term(index, weight, tuple(body))
    return None
