"""Mistake bounds of online learners (Littlestone 1988; Littlestone and Warmuth 1994).

They hold on every sequence of examples with two labels: nothing is assumed to be random.
"""

from math import inf, log, log1p

from mdlcode.bounds.tails import LN2
from mdlcode.errors import MDLCodeError
from mdlcode.utils.validation import check_count, check_number, check_positive

# A tight bound can be an integer, and rounding must not take it below the mistake count.
_ROUND_UP_FACTOR = 1 + 2**-49


def find_s_bound(variables: int) -> int:
    """The mistake bound of FIND-S: variables + 1.

    Assumes that some conjunction of the variables gives every label.

    >>> find_s_bound(6)
    7
    """
    return check_count("variables", variables) + 1


def halving_bound(size: int) -> int:
    """The mistake bound of Halving: ⌊log2 size⌋.

    Assumes that one of the `size` concepts gives every label.

    >>> halving_bound(1000)
    9
    """
    return check_count("size", size, 1, inf).bit_length() - 1


def check_beta(beta: object) -> float:
    """Accept the factor by which Weighted Majority multiplies the weight of a wrong expert."""
    if (factor := check_number("beta", beta, 0, 1)) == 1:
        raise MDLCodeError("beta must be below 1, or no expert ever loses weight.")
    return factor


def _compute_expert_loss_nats(k: int, n: int | None, beta: float, bits: float | None) -> float:
    """Return ln(1/weight) for an expert after k mistakes, where the initial weights sum to 1."""
    k = check_count("k", k)
    if (n is None) == (bits is None):
        raise MDLCodeError("Give either n, the number of experts, or bits, one expert's length.")
    if k and not beta:
        raise MDLCodeError("With beta = 0 there is a bound only for an expert with k = 0.")
    prior_nats = check_number("bits", bits) * LN2 if n is None else log(check_count("n", n, 1, inf))
    return (prior_nats - (k * log(beta) if k else 0)) * _ROUND_UP_FACTOR


def wm_bound(k: int, n: int | None = None, beta: float = 0.5, bits: float | None = None) -> float:
    """The mistake bound of Weighted Majority: (ln n + k·ln(1/β)) / ln(2/(1 + β)).

    Assumes that one of n equal experts makes k mistakes; or, with `bits` in place of n, that one
    with starting weight 2^−bits does. At β = 1/2 the factor is 2.40942; 2.4 is too small.

    >>> round(wm_bound(4037, 1024), 1)
    9750.9
    """
    beta = check_beta(beta)
    return _compute_expert_loss_nats(k, n, beta, bits) / log1p((1 - beta) / (1 + beta))


def randomised_wm_bound(
    k: int, n: int | None = None, beta: float = 0.5, bits: float | None = None
) -> float:
    """The expected mistake bound of randomised Weighted Majority: (ln n + k·ln(1/β)) / (1 − β).

    Assumes what `wm_bound` does, and that no label depends on the random draw of its own round.

    >>> round(randomised_wm_bound(4037, 1024), 1)
    5610.3
    """
    beta = check_beta(beta)
    return _compute_expert_loss_nats(k, n, beta, bits) / (1 - beta)


def perceptron_bound(radius: float, gamma: float, deviation: float = 0) -> float:
    """The mistake bound of the Perceptron: ((radius + deviation) / γ)².

    Assumes examples x of norm at most `radius` with labels y = ±1, and a vector u of norm at most 1
    whose shortfalls max(0, γ − y·u·x) have Euclidean norm at most `deviation`. That is 0 if u
    separates the examples with margin γ (Novikoff 1962; Freund and Schapire 1999).

    >>> round(perceptron_bound(radius=3, gamma=0.5), 6)
    36.0
    """
    numerator = check_number("radius", radius) + check_number("deviation", deviation)
    ratio = numerator / check_positive("gamma", gamma)
    return ratio * ratio * _ROUND_UP_FACTOR


def winnow_bound(variables: int, relevant: int, attribute_errors: int = 0) -> int:
    """The mistake bound of Winnow: 3(relevant·⌈log2 variables⌉ + attribute_errors) + 1.

    Assumes a threshold of `variables`, weights that double or halve, and that a disjunction of
    `relevant` of the variables gives every label once `attribute_errors` values are flipped.

    >>> winnow_bound(1024, 3)
    91
    """
    variables = check_count("variables", variables, 1)
    max_doublings = check_count("relevant", relevant, 0, variables) * (variables - 1).bit_length()
    return 3 * (max_doublings + check_count("attribute_errors", attribute_errors)) + 1
