"""Bounds on the true error of a hypothesis from its errors and the length of its codeword.

Unless it says otherwise, each holds for all hypotheses at once with probability 1 − δ, if the
m rows are i.i.d. and the prefix code was fixed before they were seen. They hold on one event,
binomial ≤ kl ≤ hoeffding ≤ mdl, so selecting by one and reporting another needs no split of δ.
A = bits·ln 2 + ln(1/δ) throughout. Additive bounds are not clipped to 1.
"""

from math import ceil, inf, log, sqrt

from mdlcode.bounds.tails import LN2, binomial_inverse, kl_inverse
from mdlcode.errors import MDLCodeError
from mdlcode.utils.validation import (
    check_count,
    check_delta,
    check_number,
    check_positive,
    check_rows,
)


def compute_budget_nats(bits: float, delta: float) -> float:
    """Check `bits` and `delta`, and return A. δ·2^−bits itself would underflow."""
    return check_number("bits", bits) * LN2 - log(check_delta(delta))


def round_sample_size_up(sample_size: float) -> int:
    """Return the least positive integer that is at least `sample_size`."""
    if sample_size == inf:
        raise MDLCodeError("The sample size is above 10^308. Increase epsilon.")
    return max(1, ceil(sample_size))


def _compute_mdl_numerator(bits: float, delta: float) -> float:
    """Check `bits` and `delta`, and return bits + ln(2/δ)."""
    return check_number("bits", bits) + LN2 - log(check_delta(delta))


def mdl_bound(errors: float, m: int, bits: float, delta: float = 0.05) -> float:
    """The MDL rule's objective: errors/m + √((bits + ln(2/δ)) / 2m).

    Assumes i.i.d. rows, a loss in [0, 1] and a prefix code fixed in advance. It is two-sided
    (Shalev-Shwartz and Ben-David 2014, Theorem 7.7).

    >>> round(mdl_bound(20, 200, 60), 4)
    0.499
    """
    m = check_rows(m)
    return check_number("errors", errors, 0, m) / m + sqrt(
        _compute_mdl_numerator(bits, delta) / (2 * m)
    )


def hoeffding_bound(errors: float, m: int, bits: float, delta: float = 0.05) -> float:
    """Hoeffding's inequality with Kraft's: errors/m + √(A / 2m).

    Assumes i.i.d. rows, a loss in [0, 1] and a prefix code fixed in advance.

    >>> round(hoeffding_bound(20, 200, 60), 4)
    0.4339
    """
    m = check_rows(m)
    bound = check_number("errors", errors, 0, m) / m + sqrt(
        compute_budget_nats(bits, delta) / (2 * m)
    )
    # Near a rate of 1/2 this equals the kl bound to the last digit, so it too must round up.
    return bound * (1 + 2**-50)


def kl_bound(errors: float, m: int, bits: float, delta: float = 0.05) -> float:
    """Chernoff's inequality with Kraft's: the largest p with kl(errors/m ‖ p) ≤ A/m.

    Assumes i.i.d. rows, a loss in [0, 1] and a prefix code fixed in advance.

    >>> round(kl_bound(20, 200, 60), 4)
    0.3973
    """
    # The minimum keeps the order of the bounds where they are closer than the safety margin.
    upper_bound = hoeffding_bound(errors, m, bits, delta)
    return min(
        upper_bound, kl_inverse(float(errors) / int(m), compute_budget_nats(bits, delta) / int(m))
    )


def binomial_bound(errors: int, m: int, bits: float, delta: float = 0.05) -> float:
    """The tightest Occam bound: the largest p with P(Binomial(m, p) ≤ errors) ≥ δ·2^−bits.

    Assumes i.i.d. rows, the 0-1 loss and a prefix code fixed in advance (Langford 2005).

    >>> round(binomial_bound(20, 200, 60), 4)
    0.3884
    """
    m = check_rows(m)
    return binomial_inverse(
        check_count("errors", errors, 0, m), m, compute_budget_nats(bits, delta)
    )


def holdout_bound(errors: int, m: int, delta: float = 0.05) -> float:
    """The test-set bound: the one-sided Clopper-Pearson limit.

    Assumes i.i.d. rows, the 0-1 loss, and one hypothesis chosen without these rows.

    >>> round(holdout_bound(0, 100), 4)
    0.0295
    """
    return binomial_bound(errors, m, 0, delta)


def consistent_bound(m: int, bits: float, delta: float = 0.05) -> float:
    """McAllester's bound for a hypothesis that makes no error: A/m.

    Assumes i.i.d. rows, no error on any of them, and a prefix code fixed in advance.

    >>> round(consistent_bound(1000, 20), 4)
    0.0169
    """
    return compute_budget_nats(bits, delta) / check_rows(m)


def consistent_sample_size(bits: float, epsilon: float, delta: float = 0.05) -> int:
    """Rows after which a hypothesis with no errors has true error at most ε: ⌈A/ε⌉.

    Assumes i.i.d. rows labelled by a target of `bits` bits, and a learner that returns a
    shortest consistent hypothesis.

    >>> consistent_sample_size(20, 0.1)
    169
    """
    return round_sample_size_up(
        compute_budget_nats(bits, delta) / check_positive("epsilon", epsilon, 1)
    )


def mdl_oracle_gap(m: int, bits: float, delta: float = 0.05) -> float:
    """How far the MDL rule's true error can exceed that of any hypothesis of `bits` bits.

    Assumes what `mdl_bound` does, and that its minimum was found exactly.

    >>> round(mdl_oracle_gap(2000, 60), 4)
    0.2524
    """
    return 2 * mdl_bound(0, m, bits, delta)


def mdl_sample_size(bits: float, epsilon: float, delta: float = 0.05) -> int:
    """Rows after which `mdl_oracle_gap` is at most ε: ⌈2(bits + ln(2/δ)) / ε²⌉.

    Assumes what `mdl_bound` does, and that its minimum is found exactly.

    >>> mdl_sample_size(60, 0.1)
    12738
    """
    epsilon = check_positive("epsilon", epsilon, 1)
    return round_sample_size_up(2 * _compute_mdl_numerator(bits, delta) / epsilon / epsilon)


def mdl_cutoff_bits(objective: float, m: int, delta: float = 0.05) -> float:
    """The length from which no hypothesis can improve on `objective`: 2m·objective² − ln(2/δ).

    Assumes that `objective` is a value of `mdl_bound` for the same m and δ.

    >>> round(mdl_cutoff_bits(mdl_bound(0, 200, 60), 200), 6)
    60.0
    """
    objective = check_number("objective", objective)
    return 2 * check_rows(m) * objective * objective - _compute_mdl_numerator(0, delta)


def compression_bound(errors: int, m: int, rows: int, bits: float, delta: float = 0.05) -> float:
    """The binomial bound for a codeword that names `rows` of the m rows by their indices.

    Assumes i.i.d. rows in an order that does not depend on their values, the 0-1 loss, and a
    decoder that reads the named rows and no others. `errors` counts the other rows' errors;
    counting those of all rows is safe.

    >>> round(compression_bound(20, 200, 5, 80), 4)
    0.4504
    """
    m = check_rows(m)
    n_unnamed_rows = m - check_count("rows", rows, 0, m)
    return binomial_inverse(
        check_count("errors", errors, 0, m), n_unnamed_rows, compute_budget_nats(bits, delta)
    )
