"""PAC-Bayes bounds for the prior P(h) = 2^−|h| (Seeger 2002; Maurer 2004).

They hold on a different event from the Occam bounds: to report the smaller of the two, split δ.
"""

from collections.abc import Sequence
from math import exp, fsum, log
from typing import NamedTuple

from mdlcode.bounds.tails import LN2, kl_inverse
from mdlcode.utils.validation import (
    check_count,
    check_delta,
    check_list,
    check_number,
    check_rows,
    check_total_weight,
)


class Posterior(NamedTuple):
    """A distribution Q on hypotheses, its mean error count, and KL(Q‖P) in nats."""

    weights: list[float]
    mean_errors: float
    kl: float


def pac_bayes_bound(risk: float, kl: float, m: int, delta: float = 0.05) -> float:
    """The true error of a randomised classifier with sample error `risk`, `kl` nats from the prior.

    Assumes i.i.d. rows, a loss in [0, 1] and a prior fixed in advance. It covers a fresh draw
    from the posterior for each prediction, not any single hypothesis.

    >>> round(pac_bayes_bound(0.1, 25, 2000), 4)
    0.1625
    """
    m = check_rows(m)
    nats = check_number("kl", kl) + LN2 + log(m) / 2 - log(check_delta(delta))
    return kl_inverse(check_number("risk", risk, 0, 1), nats / m)


def gibbs_posterior(errors: Sequence[int], bits: Sequence[float], lam: float) -> Posterior:
    """Weigh distinct codewords by 2^−bits·exp(−lam·errors). The prior is never renormalised.

    >>> [round(weight, 3) for weight in gibbs_posterior([4, 4], [1, 2], lam=1).weights]
    [0.667, 0.333]
    """
    error_counts = [check_count("errors", count) for count in check_list("errors", errors)]
    lengths = [
        check_number("bits", length) for length in check_list("bits", bits, len(error_counts))
    ]
    check_total_weight("The prior weights 2^-bits", (2**-length for length in lengths))
    lam, min_errors = check_number("lam", lam), min(error_counts)
    energies = [
        length * LN2 + lam * (count - min_errors)
        for count, length in zip(error_counts, lengths, strict=True)
    ]
    min_energy = min(energies)
    masses = [exp(min_energy - energy) for energy in energies]
    total_mass = fsum(masses)
    weights = [mass / total_mass for mass in masses]
    # Summed term by term: −lam·errors − ln Z is the same, but cancels when lam·errors is large.
    kl = fsum(q * (log(q) + length * LN2) for q, length in zip(weights, lengths, strict=True) if q)
    mean_errors = min_errors + fsum(
        q * (count - min_errors) for q, count in zip(weights, error_counts, strict=True)
    )
    return Posterior(weights, min(mean_errors, max(error_counts)), max(kl, 0.0))


def gibbs_bound(
    errors: Sequence[int], bits: Sequence[float], lam: float, m: int, delta: float = 0.05
) -> float:
    """The true error of a fresh draw from the Gibbs posterior for each prediction.

    Assumes i.i.d. rows, and distinct codewords of a prefix code fixed in advance. The codewords
    and `lam` may be chosen on the rows. It certifies no single codeword.

    >>> round(gibbs_bound([30, 28, 35, 22], [12, 15, 9, 31], lam=0.7, m=500), 4)
    0.1344
    """
    m = check_rows(m)
    error_counts = [check_count("errors", count, 0, m) for count in check_list("errors", errors)]
    posterior = gibbs_posterior(error_counts, bits, lam)
    return pac_bayes_bound(posterior.mean_errors / m, posterior.kl, m, delta)


def vote_bound(
    errors: Sequence[int], bits: Sequence[float], lam: float, m: int, delta: float = 0.05
) -> float:
    """The true error of the Gibbs posterior's plurality vote: twice `gibbs_bound`, at most 1.

    Assumes what `gibbs_bound` does.

    >>> round(vote_bound([30, 28, 35, 22], [12, 15, 9, 31], lam=0.7, m=500), 4)
    0.2689
    """
    return min(1.0, 2 * gibbs_bound(errors, bits, lam, m, delta))
