"""Weighted ridge logistic regression on binary features, bit-identical on every processor.

Its coefficients steer the search. BLAS, LAPACK and `np.exp` round differently on each processor,
so these kernels use only IEEE 754 arithmetic, in a fixed order.
"""

import numpy as np

from mdlcode.kernels.jit import entry_kernel, inline_kernel, kernel
from mdlcode.utils.arrays import Float64Array, UInt8Array
from mdlcode.utils.portable_exp import compute_exp

_MAX_LOGIT = 30.0

_compute_exp = inline_kernel(compute_exp)


@entry_kernel
def predict_probabilities(features: UInt8Array, coefficients: Float64Array) -> Float64Array:
    """Return the probability of each row. `features` has shape (n_features, n_rows)."""
    logits = np.empty(features.shape[1])
    for row in range(len(logits)):
        logits[row] = 0
    for feature in range(len(features)):
        for row in range(len(logits)):
            logits[row] += coefficients[feature] * features[feature, row]
    for row in range(len(logits)):
        logits[row] = compute_logistic(logits[row])
    return logits


@entry_kernel
def compute_newton_step(
    features: UInt8Array,
    coefficients: Float64Array,
    ridge: Float64Array,
    residuals: Float64Array,
    curvatures: Float64Array,
) -> Float64Array:
    """Solve ``(X diag(curvatures) X' + diag(ridge)) step = X residuals - ridge * coefficients``."""
    n_features = len(features)
    hessian, gradient = np.empty((n_features, n_features)), np.empty(n_features)
    active = np.empty(n_features, np.uint64)
    for i in range(n_features):
        gradient[i] = -ridge[i] * coefficients[i]
        for j in range(n_features):
            hessian[i, j] = ridge[i] if i == j else 0
    for row in range(features.shape[1]):
        n_active, residual, curvature = np.uint64(0), residuals[row], curvatures[row]
        for feature in range(n_features):
            active[n_active] = feature
            n_active += np.uint64(features[feature, row])
        for first in range(n_active):
            gradient[active[first]] += residual
            for second in range(first, n_active):
                hessian[active[first], active[second]] += curvature
    _solve_positive_definite(hessian, gradient)
    return gradient


@inline_kernel
def compute_logistic(logit: float) -> float:
    probability: float = 1 / (1 + _compute_exp(-min(max(logit, -_MAX_LOGIT), _MAX_LOGIT)))
    return probability


@kernel
def _solve_positive_definite(matrix: Float64Array, vector: Float64Array) -> None:
    """Overwrite `vector` with the solution, by Gaussian elimination on the upper triangle."""
    size = len(vector)
    for pivot in range(size):
        for i in range(pivot + 1, size):
            factor = matrix[pivot, i] / matrix[pivot, pivot]
            vector[i] -= factor * vector[pivot]
            for j in range(i, size):
                matrix[i, j] -= factor * matrix[pivot, j]
    for i in range(size - 1, -1, -1):
        for j in range(i + 1, size):
            vector[i] -= matrix[i, j] * vector[j]
        vector[i] /= matrix[i, i]
