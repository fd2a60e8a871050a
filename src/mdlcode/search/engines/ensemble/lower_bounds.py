"""Lower bounds on any ensemble's length and loss, which let other families' optima be proved."""

import numpy as np

from mdlcode.grammar.rules import Rule
from mdlcode.search.problem import SearchProblem
from mdlcode.utils.arrays import Int64Array
from mdlcode.vocabulary.reals import REAL_LENGTH_BITS

# With more distinct rows than this, the irreducible loss is too small to be worth computing.
_MAX_DISTINCT_FRACTION = 0.9


def compute_min_bits(problem: SearchProblem, symbol: str) -> int:
    """Return a lower bound on the length of a label ensemble that is not constant.

    It has a threshold, a term with a nonzero weight, and two labels.
    """
    rules = problem.code.rules
    (_, constant_bits), (template, root_bits) = rules[symbol].list_alternatives()
    score = rules[str(template[2])]
    term = rules[str(score.templates[0][0])]
    choice_bits = (
        root_bits + constant_bits + _get_min_choice_bits(score) + _get_min_choice_bits(term)
    )
    real_bits = int(REAL_LENGTH_BITS.min()) + int(REAL_LENGTH_BITS[1:].min())
    return choice_bits + real_bits + 2 * int(problem.output_bits.min())


def _get_min_choice_bits(rule: Rule) -> int:
    return min(bits for _, bits in rule.list_alternatives())


def compute_min_loss(problem: SearchProblem) -> float:
    """Return a lower bound on the loss of any program that gives equal rows one label."""
    losses, row_ids = problem.losses, _number_equal_rows(problem)
    if row_ids is None:
        return 0
    totals = np.full(int(row_ids.max()) + 1, np.inf)
    for output_losses in losses.T:
        totals = np.minimum(totals, np.bincount(row_ids, output_losses[problem.group_ids]))
    return float(totals.sum())


def _number_equal_rows(problem: SearchProblem) -> Int64Array | None:
    row_ids, n_ids = np.zeros(problem.n_rows, np.int64), 1
    for name in problem.code.vocabulary.columns:
        column = problem.conditions.get_column(name)
        for values in (column.numbers, column.times, column.codes):
            if values is None:
                continue
            distinct, value_ids = np.unique(values, return_inverse=True)
            row_ids, n_ids = row_ids * len(distinct) + value_ids, n_ids * len(distinct)
            if n_ids > problem.n_rows**1.5:
                distinct, row_ids = np.unique(row_ids, return_inverse=True)
                if (n_ids := len(distinct)) > _MAX_DISTINCT_FRACTION * problem.n_rows:
                    return None
    numbered: Int64Array = np.unique(row_ids, return_inverse=True)[1]
    return numbered
