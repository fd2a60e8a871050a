"""Kernels for refitting. BLAS is avoided, because its rounding depends on the processor."""

import numpy as np

from mdlcode.kernels.jit import entry_kernel
from mdlcode.search.engines.scorecard.logistic import compute_logistic
from mdlcode.utils.arrays import Float64Array

# A dot product keeps this many partial sums, so that it vectorises with a fixed rounding order.
_N_LANES = 64
_MIN_PIVOT_RATIO = 1e-11  # to its diagonal entry; below it a column counts as dependent


@entry_kernel
def multiply_weighted(
    left: Float64Array, weights: Float64Array, right: Float64Array, product: Float64Array
) -> None:
    """Set `product` to ``left @ diag(weights) @ right.T``. One array twice halves the work."""
    n_rows, is_symmetric = len(weights), left.ctypes.data == right.ctypes.data
    weighted, lanes = np.empty(n_rows), np.empty(_N_LANES)
    for i in range(len(left)):
        for row in range(n_rows):
            weighted[row] = left[i, row] * weights[row]
        for j in range(i + 1 if is_symmetric else len(right)):
            for lane in range(_N_LANES):
                lanes[lane] = 0
            for start in range(0, n_rows, _N_LANES):
                for lane in range(min(_N_LANES, n_rows - start)):
                    index = np.uint64(start + lane)
                    lanes[lane] += weighted[index] * right[j, index]
            total = 0.0
            for lane in range(_N_LANES):
                total += lanes[lane]
            product[i, j] = total
            if is_symmetric:
                product[j, i] = total


@entry_kernel
def compute_predictions(
    design: Float64Array, coefficients: Float64Array, is_logistic: bool, predictions: Float64Array
) -> None:
    """Set `predictions` to ``coefficients @ design``, or to its logistic function."""
    for row in range(len(predictions)):
        predictions[row] = 0
    for index in range(len(coefficients)):
        coefficient = coefficients[index]
        for row in range(len(predictions)):
            predictions[row] += coefficient * design[index, row]
    if is_logistic:
        for row in range(len(predictions)):
            predictions[row] = compute_logistic(predictions[row])


@entry_kernel
def solve_ridge(gram: Float64Array, ridge: float, vectors: Float64Array) -> None:
    """Overwrite each of `vectors` with its solution. The first coefficient has no ridge."""
    size = len(gram)
    upper = np.empty((size, size))
    for i in range(size):
        for j in range(size):
            upper[i, j] = gram[i, j] + (ridge if 0 < i == j else 0)
    for pivot in range(size):
        if not upper[pivot, pivot] > _MIN_PIVOT_RATIO * gram[pivot, pivot]:
            upper[pivot, pivot] = np.inf  # its coefficient becomes 0
        for i in range(pivot + 1, size):
            factor = upper[pivot, i] / upper[pivot, pivot]
            for j in range(i, size):
                upper[i, j] -= factor * upper[pivot, j]
            for index in range(len(vectors)):
                vectors[index, i] -= factor * vectors[index, pivot]
    for index in range(len(vectors)):
        for i in range(size - 1, -1, -1):
            total = vectors[index, i]
            for j in range(i + 1, size):
                total -= upper[i, j] * vectors[index, j]
            vectors[index, i] = total / upper[i, i]
