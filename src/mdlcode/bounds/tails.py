"""Inverses of the binomial tail and of its Chernoff bound. Arguments are not validated.

Both run Newton's method on the log-odds t of p. In t the divergence is convex and the log tail
is concave, so iterates that start above the root decrease towards it and never cross it. Log-odds
also keep p and 1 − p to full relative precision.
"""

from math import exp, expm1, lgamma, log, log1p, pi, sqrt

LN2 = log(2)

# About 2e-13: well above the rounding error of the inverses, so that results err upwards.
_ROUND_UP_FACTOR = 1 + 2**-42
# Newton's error squares at each step, so the step after one this small is below rounding error.
_STEP_TOLERANCE = 1e-9
_RELATIVE_PRECISION = 1e-15
# Beyond these log-odds, p is 1 in double precision.
_MAX_LOG_ODDS = 1000.0
# From this n, five terms of Stirling's series are more accurate than `lgamma`.
_MIN_STIRLING_SERIES_N = 16


def kl_inverse(rate: float, budget_nats: float) -> float:
    """Return the largest p ≥ `rate` with kl(rate‖p) ≤ `budget_nats`, rounded up."""
    if rate >= 1:
        return 1.0
    if rate <= 0:
        return round_probability_up(-expm1(-budget_nats))
    return round_probability_up(_to_probability(_solve_kl_log_odds(rate, 1 - rate, budget_nats)))


def binomial_inverse(errors: int, m: int, budget_nats: float) -> float:
    """Return the largest p with ln P(Binomial(m, p) ≤ errors) ≥ −`budget_nats`, rounded up."""
    if errors >= m:
        return 1.0
    if errors == 0:
        return kl_inverse(0, budget_nats / m)
    if budget_nats >= LN2:
        log_odds = _solve_tail_log_odds(errors, m, budget_nats)
    else:
        # The tail has over half the mass, so solve for its complement, which counts correct rows.
        log_odds = -_solve_tail_log_odds(m - errors - 1, m, -log(-expm1(-budget_nats)))
    return round_probability_up(_to_probability(log_odds))


def round_probability_up(probability: float) -> float:
    """Add a relative margin that exceeds the rounding error of a computed `probability`."""
    return min(1.0, probability * _ROUND_UP_FACTOR)


def _to_probability(log_odds: float) -> float:
    if log_odds > 0:
        return 1 / (1 + exp(-log_odds))
    odds = exp(log_odds)
    return odds / (1 + odds)


def _compute_divergence(rate: float, complement: float, log_odds: float) -> tuple[float, float]:
    """Return kl(rate‖p) and its derivative in t, which is p − rate. `complement` is 1 − rate."""
    if log_odds > 0:
        gap = complement - _to_probability(-log_odds)
    else:
        gap = _to_probability(log_odds) - rate
    if gap < complement / 2:
        log_complement_ratio = log1p(-gap / complement)
    else:
        log_complement_ratio = -log_odds - log1p(exp(-log_odds)) - log(complement)
    log_rate_ratio = log1p(gap / rate) if gap < rate else log(rate + gap) - log(rate)
    return -rate * log_rate_ratio - complement * log_complement_ratio, gap


def _solve_kl_log_odds(rate: float, complement: float, budget_nats: float) -> float:
    # Start from an upper bound: kl ≥ gap²/2p, or kl ≥ −complement·ln(1 − p) − entropy.
    max_gap = sqrt(2 * rate * budget_nats) + 2 * budget_nats
    if max_gap < complement / 2:
        log_odds = log((rate + max_gap) / (complement - max_gap))
    else:
        log_odds = (budget_nats - rate * log(rate)) / complement - log(complement)
    if log_odds > _MAX_LOG_ODDS:
        return _MAX_LOG_ODDS
    while True:
        divergence, gap = _compute_divergence(rate, complement, log_odds)
        if gap <= 0 or divergence <= budget_nats:
            return log_odds
        step = (divergence - budget_nats) / gap
        log_odds -= step
        if _has_converged(step, gap / min(rate, complement), log_odds):
            return log_odds


def _has_converged(step: float, scale: float, log_odds: float) -> bool:
    """Whether the next step is negligible. The slope changes over a distance of about `scale`."""
    resolution = _RELATIVE_PRECISION * max(1.0, abs(log_odds))
    return step < max(_STEP_TOLERANCE * min(1.0, sqrt(scale)), resolution)


def _solve_tail_log_odds(errors: int, m: int, budget_nats: float) -> float:
    """Solve for a tail of at most one half, whose root lies between errors/m and the kl bound."""
    if errors == 0:
        return log(expm1(budget_nats / m))
    n_correct = m - errors
    rate, complement = errors / m, n_correct / m
    # ln P(Binomial = errors) is this minus m·kl. Unlike three log-gammas, it does not cancel.
    log_peak = (
        _compute_stirling_error(m)
        - _compute_stirling_error(errors)
        - _compute_stirling_error(n_correct)
        - log(2 * pi * errors * complement) / 2
    )
    log_odds = _solve_kl_log_odds(rate, complement, budget_nats / m)
    while log_odds < _MAX_LOG_ODDS:
        divergence, gap = _compute_divergence(rate, complement, log_odds)
        p, q = _to_probability(log_odds), _to_probability(-log_odds)
        slope = _compute_tail_slope(errors, n_correct, p, q, excess=m * gap + p)
        log_tail = log_peak - m * divergence + log(n_correct * p / slope)
        step = -(log_tail + budget_nats) / slope
        log_odds -= step
        if _has_converged(step, slope / min(errors, n_correct), log_odds):
            break
    return log_odds


def _compute_tail_slope(errors: int, n_correct: int, p: float, q: float, excess: float) -> float:
    """Return −d/dt ln P(Binomial ≤ errors), which is n_correct·p·P(= errors) / P(≤ errors).

    This is the continued fraction of the incomplete beta function I(a, b) in the form of DiDonato
    and Morris (1992), evaluated by Lentz's method, with `excess` = (m + 1)p − errors and
    q = 1 − p. Every term is positive, so there is no cancellation.
    """
    a, b = float(n_correct), errors + 1.0
    value = numerator_ratio = excess * a / (a + 1)
    denominator_ratio = 0.0
    for n in range(1, errors + 1):
        divisor = a + 2 * n - 1
        common_term = n * (b - n) * q / divisor
        numerator = common_term * q * (a + n - 1) * (a + b + n - 1) / divisor
        denominator = n + common_term + (a + n) * (excess + n * (1 + p)) / (divisor + 2)
        numerator_ratio = denominator + numerator / numerator_ratio
        denominator_ratio = 1 / (denominator + numerator * denominator_ratio)
        factor = numerator_ratio * denominator_ratio
        value *= factor
        if abs(factor - 1) < _RELATIVE_PRECISION:
            break
    return value


def _compute_stirling_error(n: int) -> float:
    """Return ln n! minus Stirling's approximation of it."""
    if n < _MIN_STIRLING_SERIES_N:
        return lgamma(n + 1) - (n + 0.5) * log(n) + n - log(2 * pi) / 2
    x = 1 / (n * n)
    return (1 / 12 - x * (1 / 360 - x * (1 / 1260 - x * (1 / 1680 - x / 1188)))) / n
