"""Platt scaling: a logistic curve from a score to the probability of the positive class."""

import numpy as np

from mdlcode.utils.arrays import Float64Array

_N_NEWTON_STEPS = 60
_MAX_LOG_ODDS_STEP = 2.0  # a larger step converges sooner, but can overshoot on separable classes
_MIN_SLOPE = 1e-6  # the probability must rise with the score
_N_DIGITS = 6  # few enough to hide differences in rounding between processors


def fit_platt_scaling(
    scores: Float64Array,
    positives: Float64Array,
    negatives: Float64Array,
    max_offset: float = np.inf,
) -> tuple[float, float]:
    """Return a and b such that a·(score − b) is the log-odds, with a > 0 and |b| ≤ `max_offset`.

    `positives` and `negatives` are the counts at each score.

    >>> fit_platt_scaling(np.array([0, 2]), np.array([1e8, 9e8]), np.array([9e8, 1e8]))
    (2.19722, 1.0)
    """
    # Platt's targets stop short of 0 and 1, so that the slope is finite.
    n_positives, n_negatives = positives.sum(), negatives.sum()
    successes = positives * (n_positives + 1) / (n_positives + 2) + negatives / (n_negatives + 2)
    totals = positives + negatives
    slope, intercept = _fit_logistic(np.column_stack([scores, scores**0]), successes, totals)
    if slope < _MIN_SLOPE:
        slope, [intercept] = _MIN_SLOPE, _fit_logistic(scores[:, None] ** 0, successes, totals)
    offset = float(np.clip(-intercept / slope, -max_offset, max_offset))
    if abs(offset) == max_offset:
        [slope] = _fit_logistic(scores[:, None] - offset, successes, totals)
    return float(f"{max(slope, _MIN_SLOPE):.{_N_DIGITS}g}"), float(f"{offset:.{_N_DIGITS}g}")


def _fit_logistic(
    features: Float64Array, successes: Float64Array, totals: Float64Array
) -> Float64Array:
    coefficients = np.zeros(features.shape[1])
    for _ in range(_N_NEWTON_STEPS):
        probabilities = (1 + np.tanh(features @ coefficients / 2)) / 2
        hessian = features.T * (totals * probabilities * (1 - probabilities)) @ features
        step = np.linalg.lstsq(hessian, features.T @ (successes - totals * probabilities))[0]
        coefficients += step / max(1, np.abs(features @ step).max() / _MAX_LOG_ODDS_STEP)
    return coefficients
