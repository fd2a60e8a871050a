"""Occam bounds for a cost matrix and for the class-balanced error.

The balanced error is Σ share·P(error | class). None of its three bounds is always the smallest,
so choose one in advance or split δ. A class with no rows contributes its full share.
"""

from collections.abc import Sequence
from math import fsum, log, sqrt
from typing import NamedTuple

from mdlcode.bounds.occam import compute_budget_nats
from mdlcode.bounds.tails import binomial_inverse, kl_inverse
from mdlcode.errors import MDLCodeError
from mdlcode.utils.validation import (
    check_count,
    check_list,
    check_number,
    check_positive,
    check_rows,
)


def cost_bound(
    total_cost: float, max_cost: float, m: int, bits: float, delta: float = 0.05
) -> float:
    """The expected cost of a row: the kl bound on costs divided by `max_cost`.

    Assumes i.i.d. rows, and costs in [0, max_cost] and a prefix code both fixed in advance.

    >>> round(cost_bound(430, 5, 2000, 30), 4)
    0.4084
    """
    m, max_cost = check_rows(m), check_positive("max_cost", max_cost)
    rate = check_number("total_cost", total_cost, 0, m * max_cost) / max_cost / m
    return max_cost * kl_inverse(rate, compute_budget_nats(bits, delta) / m)


class _ClassStatistics(NamedTuple):
    errors: int
    n_rows: int
    share: float


def _check_classes(
    errors: object, counts: object, shares: object
) -> tuple[list[_ClassStatistics], float]:
    """Return the classes that have rows and a share, and the total share of those without rows."""
    class_counts = [check_count("counts", count) for count in check_list("counts", counts)]
    if shares is None:
        shares = [1 / len(class_counts)] * len(class_counts)
    class_shares = [
        check_number("shares", share, 0, 1)
        for share in check_list("shares", shares, len(class_counts))
    ]
    if abs(fsum(class_shares) - 1) > 1e-9:
        raise MDLCodeError(f"shares must sum to 1, not {fsum(class_shares):.12g}.")
    classes = [
        _ClassStatistics(check_count("errors", n_errors, 0, n_rows), n_rows, share)
        for n_errors, n_rows, share in zip(
            check_list("errors", errors, len(class_counts)), class_counts, class_shares, strict=True
        )
    ]
    observed = [label_class for label_class in classes if label_class.n_rows and label_class.share]
    return observed, fsum(label_class.share for label_class in classes if not label_class.n_rows)


def _compute_sample_error(classes: list[_ClassStatistics]) -> float:
    return fsum(
        label_class.share * label_class.errors / label_class.n_rows for label_class in classes
    )


def balanced_hoeffding_bound(
    errors: Sequence[int],
    counts: Sequence[int],
    bits: float,
    delta: float = 0.05,
    shares: Sequence[float] | None = None,
) -> float:
    """The class-balanced error, by Hoeffding's inequality with 1/Σ(share²/count) rows.

    Assumes i.i.d. rows, none oversampled, and a prefix code and shares fixed in advance.

    >>> round(balanced_hoeffding_bound([90, 20], [1900, 100], 30), 4)
    0.3006
    """
    observed, empty_share = _check_classes(errors, counts, shares)
    variance_factor = fsum(label_class.share**2 / label_class.n_rows for label_class in observed)
    return (
        empty_share
        + _compute_sample_error(observed)
        + sqrt(compute_budget_nats(bits, delta) * variance_factor / 2)
    )


def balanced_kl_bound(
    errors: Sequence[int],
    counts: Sequence[int],
    bits: float,
    delta: float = 0.05,
    shares: Sequence[float] | None = None,
) -> float:
    """The class-balanced error, by the kl bound with min(count/share) rows.

    Assumes i.i.d. rows, none oversampled, and a prefix code and shares fixed in advance.

    >>> round(balanced_kl_bound([90, 20], [1900, 100], 30), 4)
    0.3354
    """
    observed, empty_share = _check_classes(errors, counts, shares)
    budget_nats = compute_budget_nats(bits, delta)
    if not observed:
        return 1.0
    observed_share = fsum(label_class.share for label_class in observed)
    effective_rows = min(
        label_class.n_rows * observed_share / label_class.share for label_class in observed
    )
    return min(
        1.0,
        empty_share
        + observed_share
        * kl_inverse(
            _compute_sample_error(observed) / observed_share, budget_nats / effective_rows
        ),
    )


def balanced_binomial_bound(
    errors: Sequence[int],
    counts: Sequence[int],
    bits: float,
    delta: float = 0.05,
    shares: Sequence[float] | None = None,
) -> float:
    """The class-balanced error, by a binomial bound for each class with δ split among them.

    Assumes i.i.d. rows, none oversampled, and a prefix code and shares fixed in advance.

    >>> round(balanced_binomial_bound([90, 20], [1900, 100], 30), 4)
    0.306
    """
    observed, empty_share = _check_classes(errors, counts, shares)
    budget_nats = compute_budget_nats(bits, delta) + log(len(counts))
    class_bounds = (
        label_class.share * binomial_inverse(label_class.errors, label_class.n_rows, budget_nats)
        for label_class in observed
    )
    return min(1.0, empty_share + fsum(class_bounds))
