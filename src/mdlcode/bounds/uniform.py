"""Uniform convergence: the gap between true and sample error over all members of a class.

Each ε is two-sided and holds with probability 1 − δ. A value of 1 or more is vacuous.
"""

from math import ceil, inf, log, log2, sqrt

from mdlcode.bounds.occam import round_sample_size_up
from mdlcode.bounds.solve import find_min_sample_size
from mdlcode.bounds.tails import LN2
from mdlcode.utils.validation import (
    MAX_ROWS,
    check_count,
    check_delta,
    check_fraction,
    check_positive,
    check_rows,
)


class FiniteCapacity:
    """A class of `size` hypotheses. In its methods, `nats` is ln(1/δ)."""

    def __init__(self, size: int) -> None:
        self.size = check_count("size", size, 1, inf)

    def compute_epsilon(self, m: int, nats: float) -> float:
        return sqrt((log(2 * self.size) + nats) / (2 * m))

    def compute_sample_size(self, epsilon: float, nats: float) -> int:
        return round_sample_size_up((log(2 * self.size) + nats) / 2 / epsilon / epsilon)


class VCCapacity:
    """A class of VC dimension at most `d`. In its methods, `nats` is ln(1/δ)."""

    def __init__(self, d: int) -> None:
        self.d = check_dimension(d)

    def compute_log_growth(self, n_points: int) -> float:
        """Bound the log of the number of labellings of `n_points` points, by Sauer's lemma."""
        if n_points <= self.d:
            return n_points * LN2
        return self.d * (1 + log(n_points / self.d)) if self.d else 0.0

    def compute_epsilon(self, m: int, nats: float) -> float:
        # A second sample shows a gap of ε − 1/m at least half the time, since a binomial's median
        # is within 1 of its mean. Serfling's inequality bounds that gap for each labelling.
        return (1 + sqrt((m + 1) * (self.compute_log_growth(2 * m) + 2 * LN2 + nats))) / m

    def compute_sample_size(self, epsilon: float, nats: float) -> int:
        return find_min_sample_size(
            lambda m: self.compute_epsilon(m, nats) <= epsilon, limit=MAX_ROWS**2
        )


def check_dimension(d: float) -> int:
    """Accept any upper bound on a VC dimension. A fractional one, like `network_vc`, rounds up."""
    if isinstance(d, float) and 0 < d < inf:
        d = ceil(d)
    return check_count("d", d, 0, inf)


def compute_confidence_nats(delta: float) -> float:
    """Check δ and return ln(1/δ)."""
    return -log(check_delta(delta))


def finite_epsilon(size: int, m: int, delta: float = 0.05) -> float:
    """The gap between true and sample error over a finite class: √(ln(2·size/δ) / 2m).

    Assumes i.i.d. rows, a loss in [0, 1] and a class fixed in advance.

    >>> round(finite_epsilon(1000, 2000), 4)
    0.0515
    """
    return FiniteCapacity(size).compute_epsilon(check_rows(m), compute_confidence_nats(delta))


def finite_sample_size(size: int, epsilon: float, delta: float = 0.05) -> int:
    """Rows after which `finite_epsilon` is at most ε, so that ERM is within 2ε of the best.

    Assumes i.i.d. rows, a loss in [0, 1] and a class fixed in advance.

    >>> finite_sample_size(1000, 0.1)
    530
    """
    return FiniteCapacity(size).compute_sample_size(
        check_positive("epsilon", epsilon, 1), compute_confidence_nats(delta)
    )


def realisable_sample_size(size: int, epsilon: float, delta: float = 0.05) -> int:
    """Rows after which a consistent learner has true error at most ε: ⌈ln(size/δ) / ε⌉.

    Assumes i.i.d. rows, a finite class fixed in advance, and a learner that returns a member with
    no errors on the rows (Blumer, Ehrenfeucht, Haussler and Warmuth 1987).

    >>> realisable_sample_size(973, 0.1)
    99
    """
    budget_nats = log(FiniteCapacity(size).size) + compute_confidence_nats(delta)
    return round_sample_size_up(budget_nats / check_positive("epsilon", epsilon, 1))


def agnostic_sample_size(size: int, epsilon: float, delta: float = 0.05) -> int:
    """Rows after which no true error exceeds its sample error by over ε: ⌈ln(size/δ) / 2ε²⌉.

    Assumes i.i.d. rows, a loss in [0, 1] and a finite class fixed in advance. It is the one-sided
    form of `finite_sample_size`.

    >>> agnostic_sample_size(973, 0.1)
    494
    """
    budget_nats = log(FiniteCapacity(size).size) + compute_confidence_nats(delta)
    epsilon = check_positive("epsilon", epsilon, 1)
    return round_sample_size_up(budget_nats / 2 / epsilon / epsilon)


def vc_epsilon(d: int, m: int, delta: float = 0.05) -> float:
    """The gap between true and sample error over a class of VC dimension at most d.

    Assumes i.i.d. rows, two labels, the 0-1 loss and a class fixed in advance.

    >>> round(vc_epsilon(3, 2000), 4)
    0.1209
    """
    return VCCapacity(d).compute_epsilon(check_rows(m), compute_confidence_nats(delta))


def vc_epsilon_classic(d: int, m: int, delta: float = 0.05) -> float:
    """The gap as Vapnik and Chervonenkis gave it in 1971, about 2.8 times `vc_epsilon`.

    Assumes i.i.d. rows, two labels, the 0-1 loss and a class fixed in advance.

    >>> round(vc_epsilon_classic(3, 2000), 4)
    0.3404
    """
    m = check_rows(m)
    return sqrt(
        8 * (VCCapacity(d).compute_log_growth(2 * m) + 2 * LN2 + compute_confidence_nats(delta)) / m
    )


def vc_sample_size(d: int, epsilon: float, delta: float = 0.05) -> int:
    """The least m at which `vc_epsilon` is at most ε.

    Assumes i.i.d. rows, two labels, the 0-1 loss and a class fixed in advance.

    >>> vc_sample_size(3, 0.1)
    3044
    """
    return VCCapacity(d).compute_sample_size(
        check_fraction("epsilon", epsilon), compute_confidence_nats(delta)
    )


def blumer_sample_size(d: int, epsilon: float, delta: float = 0.05) -> int:
    """Rows that suffice for error at most ε (Blumer, Ehrenfeucht, Haussler and Warmuth 1989).

    Assumes i.i.d. rows labelled by a member of the class, and a learner that fits them all.

    >>> blumer_sample_size(27270, 0.1)
    15320211
    """
    d, epsilon = check_count("d", check_dimension(d)), check_fraction("epsilon", epsilon)
    confidence_bits = 1 + compute_confidence_nats(delta) / LN2
    return round_sample_size_up(
        (4 * confidence_bits + 8 * d * (log2(13) - log2(epsilon))) / epsilon
    )
