"""The programs along one ROC curve. Each predicts `pos_label` wherever the previous one does."""

from itertools import pairwise
from math import floor

import numpy as np

from mdlcode.dataset import LabelledRows
from mdlcode.errors import MDLCodeError
from mdlcode.grammar import Program, ProgramCode
from mdlcode.grammar.tokens import Tokens
from mdlcode.search.problem import SearchProblem, Solution
from mdlcode.selection.rates.rankers import create_ranker
from mdlcode.selection.rates.statements import find_positive_rows
from mdlcode.selection.rules.base import FamilySolution
from mdlcode.tables import Scalar, Table
from mdlcode.utils.arrays import Int64Array
from mdlcode.vocabulary import Label

# These bits index the points. More points lie closer to a limit, and widen the other bounds.
OPERATING_POINT_BITS = 7
_N_QUANTILES_PER_CLASS = 2 ** (OPERATING_POINT_BITS - 1) - 1
_DECIMAL_COUNTS = range(-3, 10)


class OperatingPoints:
    """Point 0 never predicts `pos_label` and the last always does. Only `rows` determine them."""

    def __init__(
        self, base: FamilySolution, pos_label: Scalar, rows: LabelledRows, problem: SearchProblem
    ) -> None:
        self._family, self._problem, self._pos_label = base.family, problem, pos_label
        self._code = ProgramCode(problem.code.rules, base.family.symbol, problem.code.vocabulary)
        self._ranker = create_ranker(base.program, pos_label, rows)
        is_positive = find_positive_rows(rows, pos_label)
        negative_counts = np.bincount(rows.labels.codes[~is_positive])
        self._negative_label = (
            rows.labels.values[int(negative_counts.argmax())] if len(negative_counts) else None
        )
        scores = self._ranker.compute_scores(rows.table)
        levels = np.linspace(0, 1, _N_QUANTILES_PER_CLASS)
        quantiles = [
            np.quantile(class_scores, levels, method="lower")
            for class_scores in (scores[is_positive], scores[~is_positive])
            if len(class_scores)
        ]
        values = np.unique(np.concatenate(quantiles)).tolist()
        thresholds = (_find_short_decimal(low, high) for low, high in pairwise(values))
        self._thresholds = [threshold for threshold in thresholds if threshold is not None]

    def __len__(self) -> int:
        return len(self._thresholds) + 2

    def compute_ranks(self, table: Table) -> Int64Array:
        """Return, for each row, the first point that predicts `pos_label`."""
        n_reached = np.searchsorted(self._thresholds, self._ranker.compute_scores(table), "right")
        return len(self) - 1 - n_reached

    def build_solution(self, index: int) -> FamilySolution | None:
        """Return a point's program, unless its family or the constraints exclude it."""
        tokens, pattern = self._build_tokens(index), self._family.pattern
        if tokens is None or not pattern.is_allowed(tokens):
            return None
        try:
            bits = self._code.length_bits(Program(tokens))
        except MDLCodeError:
            return None
        if self._problem.measure_violations(Program(tokens)):
            return None
        solution = Solution(0, bits, pattern.count_branches(tokens), tokens)
        return FamilySolution(solution, self._family)

    def _build_tokens(self, index: int) -> Tokens | None:
        if index == 0:
            return None if self._negative_label is None else (Label(self._negative_label),)
        if index == len(self) - 1:
            return (Label(self._pos_label),)
        return self._ranker.build_tokens(self._thresholds[-index])


def _find_short_decimal(low: float, high: float) -> float | None:
    """Return a number in (`low`, `high`] with few digits.

    >>> _find_short_decimal(0.213, 0.57), _find_short_decimal(2, 3)
    (0.5, 3.0)
    """
    for n_decimals in _DECIMAL_COUNTS if abs(high) < 1e15 else ():
        value = round(floor(high * 10.0**n_decimals) / 10.0**n_decimals, n_decimals)
        if low < value <= high:
            return value
    return None
