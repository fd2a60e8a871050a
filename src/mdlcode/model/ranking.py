"""How well scores rank the rows of one class above the others."""

import numpy as np

from mdlcode.utils.arrays import Array, Float64Array


def compute_roc_curve(
    scores: Array, positive_weights: Array, negative_weights: Array
) -> tuple[Float64Array, Float64Array]:
    """Return the false and true positive rates as the threshold falls. Both classes must occur."""
    _, ranks = np.unique(-scores, return_inverse=True)
    negatives, positives = (
        np.append(0, np.bincount(ranks, weights).cumsum())
        for weights in (negative_weights, positive_weights)
    )
    return negatives / negatives[-1], positives / positives[-1]


def compute_auc(scores: Array, positive_weights: Array, negative_weights: Array) -> float:
    """Return the probability that a positive outranks a negative, with a tie counted as one half.

    >>> compute_auc(np.array([1, 2, 2, 3]), np.array([0, 0, 1, 1]), np.array([1, 1, 0, 0]))
    0.875
    """
    false_rates, true_rates = compute_roc_curve(scores, positive_weights, negative_weights)
    return min(1.0, float(np.trapezoid(true_rates, false_rates)))
