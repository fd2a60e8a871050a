"""Guarantees from order and rank statistics: prediction intervals, recall and AUC."""

from math import nextafter

from mdlcode.bounds.occam import compute_budget_nats
from mdlcode.bounds.solve import find_min_integer, find_min_sample_size
from mdlcode.bounds.tails import binomial_inverse, kl_inverse
from mdlcode.utils.validation import check_count, check_fraction, check_number


def wilks_rank(m: int, coverage: float, bits: float, delta: float = 0.05) -> int | None:
    """The least k such that the k-th smallest of m scores covers a new one at rate `coverage`.

    Assumes i.i.d. rows and a prefix code fixed in advance (Wilks 1941). k counts from 1, and is
    None if m is too small. With absolute residuals as scores, it gives a prediction interval.

    >>> wilks_rank(1000, 0.9, bits=0), wilks_rank(28, 0.9, bits=0)
    (916, None)
    """
    m, miss_rate = check_count("m", m), 1 - check_fraction("coverage", coverage)
    budget_nats = compute_budget_nats(bits, delta)

    def is_certified(rank: int) -> bool:
        miss_bound = binomial_inverse(m - rank, m, budget_nats)
        return miss_bound <= miss_rate and miss_bound < 1

    return find_min_integer(is_certified, limit=m)


def recall_sample_size(bits: float, miss_rate: float, delta: float = 0.05) -> int:
    """The least row count of a class at which a recall of 1 − `miss_rate` can be certified.

    Assumes i.i.d. rows, a prefix code fixed in advance, and no error on any row of the class.

    >>> recall_sample_size(0, 0.05), recall_sample_size(40, 0.05)
    (59, 599)
    """
    miss_rate = check_fraction("miss_rate", miss_rate)
    budget_nats = compute_budget_nats(bits, delta)
    return find_min_sample_size(lambda m: binomial_inverse(0, m, budget_nats) <= miss_rate)


def auc_lower_bound(
    auc: float, positives: int, negatives: int, bits: float, delta: float = 0.05
) -> float:
    """A lower bound on the true AUC, from the sample `auc` and the row counts of the two classes.

    Assumes i.i.d. rows within each class and a prefix code fixed in advance. Tied scores count
    one half (Hoeffding 1963, section 5b). It is 0 if a class has no rows.

    >>> round(auc_lower_bound(0.9, 200, 5000, bits=60), 4)
    0.6027
    """
    misranked_rate = 1 - check_number("auc", auc, 0, 1)
    n_pairs = min(check_count("positives", positives), check_count("negatives", negatives))
    budget_nats = compute_budget_nats(bits, delta)
    if not n_pairs:
        return 0.0
    return nextafter(1 - kl_inverse(misranked_rate, budget_nats / n_pairs), 0)
