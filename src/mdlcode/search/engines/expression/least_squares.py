"""Least-squares kernels. They avoid BLAS, whose rounding depends on the processor."""

from enum import IntEnum

import numpy as np

from mdlcode.kernels.jit import entry_kernel, kernel
from mdlcode.search.engines.expression.evaluation import Op, differentiate_nodes, evaluate_nodes
from mdlcode.utils.arrays import Array, Float64Array, Int64Array

ROW_MULTIPLE = 4  # every row count is a multiple of this, so that loops can be unrolled

# Levenberg-Marquardt: lower damping converges sooner, and more often leaves the starting basin.
_INITIAL_DAMPING, _MIN_DAMPING, _MAX_DAMPING = 3e-3, 1e-13, 1e4
_DAMPING_DECREASE, _DAMPING_INCREASE = 0.15, 8.0
# A fit stops after this many steps that each remove under this fraction of the loss.
_MAX_SLOW_STEPS, _MIN_RELATIVE_DECREASE = 2, 4e-3
_COLLINEARITY_TOLERANCE = 1e-11  # of a squared norm
_BLOCK_SIZE = 128  # library entries whose sums fit in the first-level cache


class Role(IntEnum):
    """How `fit_parameters` treats a parameter."""

    FROZEN = 0
    EXPONENT = 1  # takes short steps, and is frozen if its base is not positive
    COEFFICIENT = 2
    LINEAR = 3  # the output is linear in it, so it is first solved in closed form


@kernel
def _compute_dot(first: Float64Array, second: Float64Array) -> float:
    sum_0 = sum_1 = sum_2 = sum_3 = 0.0
    for block in range(len(first) // ROW_MULTIPLE):
        row = ROW_MULTIPLE * block
        sum_0 += first[row] * second[row]
        sum_1 += first[row + 1] * second[row + 1]
        sum_2 += first[row + 2] * second[row + 2]
        sum_3 += first[row + 3] * second[row + 3]
    return (sum_0 + sum_1) + (sum_2 + sum_3)


@entry_kernel
def fit_parameters(
    nodes: Array,
    parameters: Float64Array,
    roles: Int64Array,
    inputs: Float64Array,
    logs: Float64Array,
    targets: Float64Array,
    weights: Float64Array,
    missing_loss: float,
    min_loss: float,
    max_steps: int,
    values: Float64Array,
    adjoints: Float64Array,
    jacobian: Float64Array,
) -> tuple[float, int, int]:
    """Minimise the sum of (weight × residual)² over `parameters`, in place.

    A row without a finite output costs `missing_loss`. Return the loss, the number of steps and
    the number of free parameters. With `max_steps` = 0, the last three arrays describe the result.
    """
    n_rows, n_parameters = len(targets), len(parameters)
    scratch, residuals = np.empty(n_rows), np.empty(n_rows)
    trial, step = np.empty(n_parameters), np.empty(n_parameters)
    gram, factor = (
        np.empty((n_parameters, n_parameters + 1)),
        np.empty((n_parameters, n_parameters)),
    )
    indices = np.empty(n_parameters, np.int64)
    output = values[len(nodes) - 1]

    evaluate_nodes(nodes, parameters, inputs, logs, values, scratch)
    loss = _write_residuals(output, targets, weights, missing_loss, residuals)
    _freeze_signed_powers(nodes, values, roles)
    n_free = _index_parameters(roles, Role.LINEAR.value if max_steps else 1, indices)
    is_linear_step, is_new_point = n_free > 0, True
    damping, n_steps, n_slow_steps = _INITIAL_DAMPING, 0, 0
    while loss < np.inf and n_slow_steps < _MAX_SLOW_STEPS and damping < _MAX_DAMPING:
        if is_new_point:
            if not is_linear_step:
                n_free = _index_parameters(roles, Role.EXPONENT.value, indices)
            differentiate_nodes(
                nodes, parameters, indices, logs, weights, values, adjoints, jacobian, scratch
            )
            _write_normal_equations(jacobian, n_free, output, residuals, gram)
        if n_steps >= max_steps or not n_free or loss <= min_loss:
            break
        n_steps += 1
        for parameter in range(n_parameters):
            index = indices[parameter]
            if index >= 0:
                scale = gram[index, index] + loss * (roles[parameter] == Role.EXPONENT.value)
                step[index] = scale * (_MIN_DAMPING if is_linear_step else damping)
        _solve_damped(gram, n_free, factor, step)
        for parameter in range(n_parameters):
            index = indices[parameter]
            trial[parameter] = parameters[parameter] + (step[index] if index >= 0 else 0.0)
        evaluate_nodes(nodes, trial, inputs, logs, values, scratch)
        trial_loss = _write_residuals(output, targets, weights, missing_loss, residuals)
        is_new_point = trial_loss < loss
        if is_new_point:
            is_slow = trial_loss > loss * (1 - _MIN_RELATIVE_DECREASE) and not is_linear_step
            n_slow_steps = n_slow_steps + 1 if is_slow else 0
            loss, damping = trial_loss, max(damping * _DAMPING_DECREASE, _MIN_DAMPING)
            for parameter in range(n_parameters):
                parameters[parameter] = trial[parameter]
        elif is_linear_step:  # the linear parameters were optimal already
            evaluate_nodes(nodes, parameters, inputs, logs, values, scratch)
            _write_residuals(output, targets, weights, missing_loss, residuals)
            is_new_point = True
        elif trial_loss < loss * (1 + _COLLINEARITY_TOLERANCE):
            break
        else:
            damping *= _DAMPING_INCREASE
        is_linear_step = False
    return loss, n_steps, n_free


@kernel
def _write_residuals(
    output: Float64Array,
    targets: Float64Array,
    weights: Float64Array,
    missing_loss: float,
    residuals: Float64Array,
) -> float:
    n_missing = 0
    for row in range(len(targets)):
        is_finite = abs(output[row]) < np.inf
        residuals[row] = weights[row] * (targets[row] - output[row]) if is_finite else 0.0
        n_missing += not is_finite
    return _compute_dot(residuals, residuals) + (n_missing * missing_loss if n_missing else 0.0)


@kernel
def _freeze_signed_powers(nodes: Array, values: Float64Array, roles: Int64Array) -> None:
    for index in range(len(nodes)):
        node = nodes[index]
        if node.op == Op.POWER.value:
            for row in range(values.shape[1]):
                if values[node.left, row] <= 0:
                    roles[node.index] = Role.FROZEN.value
                    break


@kernel
def _index_parameters(roles: Int64Array, min_role: int, indices: Int64Array) -> int:
    n_free = 0
    for parameter in range(len(roles)):
        indices[parameter] = n_free if roles[parameter] >= min_role else -1
        n_free += roles[parameter] >= min_role
    return n_free


@kernel
def _write_normal_equations(
    jacobian: Float64Array,
    n_free: int,
    output: Float64Array,
    residuals: Float64Array,
    gram: Float64Array,
) -> None:
    """Write the lower triangle of JJᵀ, with Jr in column `n_free`. Undefined slopes become 0."""
    for index in range(n_free):
        slopes = jacobian[index]
        for row in range(len(slopes)):
            slopes[row] = slopes[row] if abs(slopes[row]) + abs(output[row]) < np.inf else 0.0
        for other in range(index + 1):
            gram[index, other] = _compute_dot(slopes, jacobian[other])
        gram[index, n_free] = _compute_dot(slopes, residuals)


@kernel
def _solve_damped(gram: Float64Array, size: int, factor: Float64Array, step: Float64Array) -> None:
    """Solve by Cholesky decomposition. On entry, `step` holds the additions to the diagonal."""
    for index in range(size):
        for other in range(index + 1):
            total = gram[index, other] + (step[index] if other == index else 0.0)
            for inner in range(other):
                total -= factor[index, inner] * factor[other, inner]
            if other < index:
                factor[index, other] = total * factor[other, other]
            else:  # the diagonal holds reciprocals, and 0 for a redundant parameter
                factor[index, index] = 1 / np.sqrt(total) if total > 0 else 0.0
        total = gram[index, size]
        for inner in range(index):
            total -= factor[index, inner] * step[inner]
        step[index] = total * factor[index, index]
    for index in range(size - 1, -1, -1):
        step[index] *= factor[index, index]
        for inner in range(index):
            step[inner] -= factor[index, inner] * step[index]


@entry_kernel
def orthonormalise_vectors(vectors: Float64Array, triangle: Float64Array) -> None:
    """QR decomposition in place, into a zeroed `triangle`. A dependent vector becomes 0."""
    for index in range(len(vectors)):
        vector = vectors[index]
        initial_square = _compute_dot(vector, vector)
        for other in range(index):
            triangle[other, index] = projection = _compute_dot(vector, vectors[other])
            for row in range(len(vector)):
                vector[row] -= projection * vectors[other, row]
        square = _compute_dot(vector, vector)
        is_independent = square > _COLLINEARITY_TOLERANCE**2 * initial_square
        triangle[index, index] = norm = np.sqrt(square) if is_independent else 0.0
        for row in range(len(vector)):
            vector[row] = vector[row] / norm if is_independent else 0.0


@entry_kernel
def screen_entries(
    library: Float64Array,
    weights: Float64Array,
    basis: Float64Array,
    gains: Float64Array,
    slopes: Float64Array,
) -> None:
    """Regress the last vector of the orthonormal `basis` on the others and one weighted entry.

    `library` is indexed by [row, entry]. Write each entry's explained fraction, and its slope.
    """
    n_vectors, n_rows = basis.shape
    sums = np.empty((n_vectors + 1, _BLOCK_SIZE))
    for start in range(0, len(gains), _BLOCK_SIZE):
        size, squares = min(_BLOCK_SIZE, len(gains) - start), sums[n_vectors]
        for index in range(n_vectors + 1):
            for entry in range(size):
                sums[index, entry] = 0
        for row in range(0, n_rows, ROW_MULTIPLE):
            x_0, x_1 = library[row, start:], library[row + 1, start:]
            x_2, x_3 = library[row + 2, start:], library[row + 3, start:]
            w_0, w_1, w_2, w_3 = weights[row], weights[row + 1], weights[row + 2], weights[row + 3]
            for entry in range(size):
                y_0, y_1 = w_0 * x_0[entry], w_1 * x_1[entry]
                y_2, y_3 = w_2 * x_2[entry], w_3 * x_3[entry]
                squares[entry] += (y_0 * y_0 + y_1 * y_1) + (y_2 * y_2 + y_3 * y_3)
            for index in range(n_vectors):
                totals, vector = sums[index], basis[index]
                c_0, c_1 = w_0 * vector[row], w_1 * vector[row + 1]
                c_2, c_3 = w_2 * vector[row + 2], w_3 * vector[row + 3]
                for entry in range(size):
                    first_half = c_0 * x_0[entry] + c_1 * x_1[entry]
                    totals[entry] += first_half + (c_2 * x_2[entry] + c_3 * x_3[entry])
        for entry in range(size):
            square, product = squares[entry], sums[n_vectors - 1, entry]
            for index in range(n_vectors - 1):
                square -= sums[index, entry] * sums[index, entry]
            slope = product / square if square > _COLLINEARITY_TOLERANCE * squares[entry] else 0.0
            slopes[start + entry] = slope
            gains[start + entry] = slope * product if slope != 0 else 0.0
