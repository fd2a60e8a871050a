"""The capacity of polynomials, threshold networks and hyperplanes with a margin."""

from math import ceil, comb, e, log, log2, sqrt

from mdlcode.bounds.tails import LN2
from mdlcode.bounds.uniform import compute_confidence_nats
from mdlcode.errors import MDLCodeError
from mdlcode.utils.validation import check_count, check_number, check_positive, check_rows

# Python refuses to print an integer of over 4,300 digits.
_MAX_DIGITS = 4000


def polynomial_vc(features: int, degree: int) -> int:
    """The VC dimension of the signs of polynomials: C(features + degree, degree).

    Assumes real variables, and every monomial up to that total degree.

    >>> polynomial_vc(2, 3)
    10
    """
    features, degree = check_count("features", features, 1), check_count("degree", degree)
    min_argument = min(features, degree)
    max_digits = min_argument * log(e * (features + degree) / max(1, min_argument), 10)
    if max_digits > _MAX_DIGITS:
        raise MDLCodeError(
            f"features={features} and degree={degree} exceed the limit of {_MAX_DIGITS:,} digits."
        )
    return comb(features + degree, degree)


def network_vc(r: int, s: int) -> float:
    """An upper bound on the VC dimension of a network: 2(r + 1)·s·log2(e·s).

    Assumes a layered network of s ≥ 2 threshold units with at most r inputs each, and one output
    (Baum and Haussler 1989).

    >>> round(network_vc(225, 12))
    27270
    """
    r, s = check_count("r", r, 1), check_count("s", s, 2)
    return 2 * (r + 1) * s * log2(e * s)


def network_vc_ln(r: int, s: int) -> float:
    """Not a proven bound: `network_vc` with a natural logarithm, as it is often misquoted.

    Assumes the same network. The proof needs base 2, so use this for comparison only.

    >>> round(network_vc_ln(225, 12))
    18902
    """
    return network_vc(r, s) * LN2


def margin_vc(radius: float, gamma: float, features: int) -> int:
    """The most points in a ball that hyperplanes shatter with margin γ: min(⌈R²/γ²⌉, p) + 1.

    Assumes γ is the distance to the nearest point, half the band's width. At a margin seen on
    the rows this is a heuristic: put into a VC bound it certifies nothing.

    >>> margin_vc(1, 0.75, 2)
    3
    """
    ratio = check_positive("radius", radius) / check_positive("gamma", gamma)
    return max(1, ceil(min(ratio * ratio, check_count("features", features, 1)))) + 1


def margin_bound(
    margin_errors: int,
    m: int,
    sum_sq_norms: float,
    gamma: float,
    share: float = 1.0,
    delta: float = 0.05,
) -> float:
    """The true error of a hyperplane with `margin_errors` rows wrong or nearer than γ.

    Assumes i.i.d. rows, and γ, its `share` of δ and the features' scaling all fixed in advance.
    Each row has a constant 1 appended, which `sum_sq_norms` includes, and (w, b) has length 1
    (Mohri, Rostamizadeh and Talwalkar 2018, chapter 5).

    >>> round(margin_bound(500, 50_000, 100_000, gamma=0.25, share=0.125), 4)
    0.0834
    """
    m = check_rows(m)
    rate = check_count("margin_errors", margin_errors, 0, m) / m
    sum_sq_norms = check_number("sum_sq_norms", sum_sq_norms)
    nats = compute_confidence_nats(delta) - log(check_positive("share", share, 1))
    return rate + compute_margin_penalty(m, sum_sq_norms, check_positive("gamma", gamma), nats)


def compute_margin_penalty(m: int, sum_sq_norms: float, gamma: float, nats: float) -> float:
    """Return what `margin_bound` adds to the rate, at a confidence of `nats` = ln(1/δ)."""
    return 2 * sqrt(sum_sq_norms) / m / gamma + 3 * sqrt((LN2 + nats) / (2 * m))
