"""A scorecard's terms, grouped by column into ranges whose points all count toward one label."""

from collections import defaultdict
from decimal import Decimal
from itertools import pairwise
from typing import Any, NamedTuple

from mdlcode.grammar.additive import Term, find_score
from mdlcode.grammar.tokens import LOGISTIC, Tokens, find_subtree_ends
from mdlcode.tables import Scalar, format_scalar
from mdlcode.vocabulary import Condition, Constant, Cut, Label, Probabilities
from mdlcode.vocabulary.terms import format_column_name, format_value


class PointsRow(NamedTuple):
    condition: str
    points: Decimal


class PointsTable(NamedTuple):
    """A row's total is the sum of the points of the conditions that it satisfies.

    `label` is predicted if the total is at least `offset`, or above it if `is_strict`. If
    `is_logistic`, the log-odds of `label` are the total minus `offset`.
    """

    label: Scalar
    rows: list[PointsRow]
    offset: Decimal
    is_strict: bool
    is_logistic: bool


def build_points_table(tokens: Tokens, pos_label: Scalar | None = None) -> PointsTable | None:
    """Return None unless the program has two labels and sums single conditions."""
    score = find_score(tokens, find_subtree_ends(tokens))
    is_logistic = tokens[0] == LOGISTIC
    if score is None or len(tokens) != score.stop + (2 if is_logistic else 3):
        return None
    terms = [term for term in score.terms if term.body]
    labels = [label for token in tokens[-2:] for label in _list_labels(token)]
    if len(labels) != 2 or not terms or not all(map(_is_single_condition, terms)):
        return None
    is_reversed = pos_label is not None and format_scalar(labels[1]) == format_scalar(pos_label)
    sign, threshold = -1 if is_reversed else 1, tokens[score.stop]
    offset = Decimal(str(threshold.value if isinstance(threshold, Constant) else 0))
    offset -= sum(Decimal(str(term.weight)) for term in score.terms if not term.body)
    rows = _group_terms([(term.body[0], sign * Decimal(str(term.weight))) for term in terms])
    return PointsTable(labels[is_reversed], rows, sign * offset, is_reversed, is_logistic)


def format_points_table(table: PointsTable) -> list[str]:
    label, offset = format_value(table.label), table.offset.normalize() + 0
    width = max(len(row.condition) for row in table.rows)
    return [
        f"Points toward {label}:",
        *(f"    {text:<{width}}  {points.normalize() + 0:+f}" for text, points in table.rows),
        f"The log-odds of {label} are the total {'+' if offset <= 0 else '-'} {abs(offset):f}."
        if table.is_logistic
        else f"{label} if the total is {'above' if table.is_strict else 'at least'} {offset:f}.",
    ]


def _list_labels(token: object) -> list[Scalar]:
    if isinstance(token, Probabilities):
        return list(token.labels)
    return [token.value] if isinstance(token, Label) else []


def _is_single_condition(term: Term) -> bool:
    return len(term.body) == 1 and isinstance(term.body[0], Condition)


def _group_terms(terms: list[tuple[Any, Decimal]]) -> list[PointsRow]:
    """List each column's ranges, and then its other conditions. Columns keep their order."""
    rows = []
    for column in dict.fromkeys(condition.column for condition, _ in terms):
        cuts_by_scale: dict[bool, list[tuple[Cut, Decimal]]] = defaultdict(list)
        other_rows = []
        for condition, points in (term for term in terms if term[0].column == column):
            if isinstance(condition, Cut) and condition.threshold is not False:
                is_number = isinstance(condition.threshold, int | float)
                cuts_by_scale[is_number].append((condition, points))
            else:
                other_rows.append(PointsRow(str(condition), points))
        rows += [row for cuts in cuts_by_scale.values() for row in _list_ranges(cuts)] + other_rows
    return rows


def _list_ranges(cuts: list[tuple[Cut, Decimal]]) -> list[PointsRow]:
    """Partition one column's values at the thresholds of `cuts`."""
    thresholds: list[Any] = sorted({cut.threshold for cut, _ in cuts})
    name, texts = format_column_name(cuts[0][0].column), list(map(format_value, thresholds))
    ranges = [
        f"{name} <= {texts[0]}",
        *(f"{name} in ({low}, {high}]" for low, high in pairwise(texts)),
        f"{name} > {texts[-1]}",
    ]

    def sum_points(range_index: int) -> Decimal:
        return Decimal(
            sum(
                points
                for cut, points in cuts
                if (thresholds.index(cut.threshold) < range_index) == (cut.op == ">")
            )
        )

    return [PointsRow(text, sum_points(index)) for index, text in enumerate(ranges)]
