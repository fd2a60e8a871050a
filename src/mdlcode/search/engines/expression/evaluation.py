"""Kernels that evaluate a tape of nodes on all rows, and differentiate it in reverse mode."""

from enum import IntEnum

import numpy as np

from mdlcode.kernels.jit import kernel
from mdlcode.search.engines.expression.elementary import (
    HALF_PI,
    write_exp,
    write_log_magnitude,
    write_sin,
)
from mdlcode.utils.arrays import Array, Float64Array


class Op(IntEnum):
    """A node's operation. `left` and `right` are indices of earlier nodes, unless stated."""

    INPUT = 0  # inputs[index]
    CONSTANT = 1  # parameters[index]
    MONOMIAL = 2  # parameters[index] * exp(sum(parameters[index + 1 + i] * logs[i]))
    POWER = 3  # left ** parameters[index]
    ADD = 4
    SUB = 5
    MUL = 6
    DIV = 7
    MAX = 8
    MASK = 9  # left where right is nonzero, and else 0
    EXP = 10
    LOG = 11
    SIN = 12
    COS = 13


NODE_DTYPE = np.dtype([(name, np.int32) for name in ("op", "left", "right", "index")])


@kernel
def evaluate_nodes(
    nodes: Array,
    parameters: Float64Array,
    inputs: Float64Array,
    logs: Float64Array,
    values: Float64Array,
    scratch: Float64Array,
) -> None:
    """Write ``values[node, row]``. `inputs` and `logs` may have further rows."""
    n_rows = values.shape[1]
    for node_index in range(len(nodes)):
        node, out = nodes[node_index], values[node_index]
        op, left, right = node.op, values[node.left], values[node.right]
        if op == Op.INPUT.value:
            for row in range(n_rows):
                out[row] = inputs[node.index, row]
        elif op <= Op.MONOMIAL.value:
            coefficient = parameters[node.index]
            if op == Op.MONOMIAL.value and _sum_logs(parameters, node.index + 1, logs, scratch):
                write_exp(scratch, out)
                for row in range(n_rows):
                    out[row] *= coefficient
            else:
                for row in range(n_rows):
                    out[row] = coefficient
        elif op == Op.POWER.value:
            _write_power(left, parameters[node.index], out, scratch)
        elif op <= Op.SUB.value:
            sign = 1.0 if op == Op.ADD.value else -1.0
            for row in range(n_rows):
                out[row] = left[row] + sign * right[row]
        elif op == Op.MUL.value:
            for row in range(n_rows):
                out[row] = left[row] * right[row]
        elif op == Op.DIV.value:
            for row in range(n_rows):
                out[row] = left[row] / right[row] if right[row] != 0 else np.nan
        elif op <= Op.MASK.value:
            for row in range(n_rows):
                if op == Op.MASK.value:
                    out[row] = left[row] if right[row] != 0 else 0.0
                else:
                    out[row] = (left[row] if left[row] > right[row] else right[row]) + 0 * left[row]
        elif op == Op.EXP.value:
            write_exp(left, out)
        elif op == Op.LOG.value:
            write_log_magnitude(left, out)
            for row in range(n_rows):
                out[row] = out[row] if left[row] > 0 else np.nan
        else:
            write_sin(left, HALF_PI if op == Op.COS.value else 0.0, out)


@kernel
def _sum_logs(parameters: Float64Array, start: int, logs: Float64Array, out: Float64Array) -> bool:
    """Write the logarithm of a monomial. Return whether any of its exponents is nonzero."""
    has_column = False
    for row in range(len(out)):
        out[row] = 0
    for column in range(len(logs)):
        exponent = parameters[start + column]
        if exponent != 0:
            has_column = True
            for row in range(len(out)):
                out[row] += exponent * logs[column, row]
    return has_column


@kernel
def _write_power(
    bases: Float64Array, power: float, out: Float64Array, scratch: Float64Array
) -> None:
    if power in (1.0, 2.0):
        for row in range(len(out)):
            out[row] = bases[row] if power == 1 else bases[row] * bases[row]
        return
    write_log_magnitude(bases, out)
    for row in range(len(out)):
        scratch[row] = power * out[row]
    write_exp(scratch, out)
    parity = power - 2 * np.floor(power / 2)
    negative_sign = 1.0 if parity == 0 else -1.0 if parity == 1 else np.nan
    zero_result = 0.0 if power > 0 else np.nan
    for row in range(len(out)):
        result = out[row] * negative_sign if bases[row] < 0 else out[row]
        out[row] = zero_result if bases[row] == 0 else result


@kernel
def differentiate_nodes(
    nodes: Array,
    parameters: Float64Array,
    jacobian_indices: Array,
    logs: Float64Array,
    weights: Float64Array,
    values: Float64Array,
    adjoints: Float64Array,
    jacobian: Float64Array,
    scratch: Float64Array,
) -> None:
    """Write the derivatives of the weighted output by each node and by each free parameter.

    Parameter i has ``jacobian[jacobian_indices[i]]``, or a negative index if it is frozen. The
    nodes must form a tree.
    """
    n_rows = values.shape[1]
    for row in range(n_rows):
        adjoints[len(nodes) - 1, row] = weights[row]
    for node_index in range(len(nodes) - 1, -1, -1):
        node, out, adjoint = nodes[node_index], values[node_index], adjoints[node_index]
        op, left, right = node.op, values[node.left], values[node.right]
        to_left, to_right = adjoints[node.left], adjoints[node.right]
        if op == Op.INPUT.value:
            continue
        if op <= Op.MONOMIAL.value:
            index = jacobian_indices[node.index]
            if index >= 0:
                coefficient = parameters[node.index]
                for row in range(n_rows):
                    factor = out[row] / coefficient if op == Op.MONOMIAL.value else 1.0
                    jacobian[index, row] = adjoint[row] * factor
            for column in range(len(logs) * (op == Op.MONOMIAL.value)):
                index = jacobian_indices[node.index + 1 + column]
                if index >= 0:
                    for row in range(n_rows):
                        jacobian[index, row] = adjoint[row] * out[row] * logs[column, row]
        elif op == Op.POWER.value:
            power = parameters[node.index]
            for row in range(n_rows):
                to_left[row] = adjoint[row] * (1.0 if power == 1 else power * out[row] / left[row])
            index = jacobian_indices[node.index]
            if index >= 0:
                write_log_magnitude(left, scratch)
                for row in range(n_rows):
                    jacobian[index, row] = adjoint[row] * out[row] * scratch[row]
        elif op <= Op.SUB.value:
            sign = 1.0 if op == Op.ADD.value else -1.0
            for row in range(n_rows):
                to_left[row], to_right[row] = adjoint[row], sign * adjoint[row]
        elif op == Op.MUL.value:
            for row in range(n_rows):
                to_left[row], to_right[row] = adjoint[row] * right[row], adjoint[row] * left[row]
        elif op <= Op.MASK.value:
            for row in range(n_rows):
                if op == Op.DIV.value:
                    to_left[row] = adjoint[row] / right[row]
                    to_right[row] = -to_left[row] * out[row]
                else:
                    is_left = right[row] != 0 if op == Op.MASK.value else left[row] > right[row]
                    to_left[row] = adjoint[row] if is_left else 0.0
                    to_right[row] = adjoint[row] - to_left[row]
        else:
            if op >= Op.SIN.value:
                write_sin(left, 2 * HALF_PI if op == Op.COS.value else HALF_PI, scratch)
            for row in range(n_rows):
                slope = out[row] if op == Op.EXP.value else scratch[row]
                to_left[row] = adjoint[row] * (1 / left[row] if op == Op.LOG.value else slope)
