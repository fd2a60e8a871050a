"""exp, log and sin with the same result on every processor.

Library versions dispatch on the instruction set, and iterative fitting amplifies a difference in
the last bit. These use only correctly rounded operations, and their loops vectorise.
"""

from math import factorial

import numpy as np

from mdlcode.kernels.jit import entry_kernel, inline_kernel, kernel
from mdlcode.utils.arrays import Float64Array

HALF_PI = 1.5707963267948966

# Adding this rounds to an integer, which then occupies the lowest bits of the significand.
_ROUNDING_OFFSET = 1.5 * 2.0**52
# A multiple of each high part by a small integer is exact.
_LN_2_HIGH, _LN_2_LOW = 6.93147180369123816490e-01, 1.90821492927058770002e-10
_PI_HIGH, _PI_LOW = 3.14159265346825122833e00, 1.21542010130123844986e-10
_SQRT_HALF_PATTERN = np.float64(0.7071067811865476).view(np.int64).item()
_MAX_EXP_ARGUMENT, _MAX_SIN_ARGUMENT = 700.0, 1e6
# Taylor coefficients, highest degree first. The next terms are below 2**-52.
_EXP_SERIES = tuple(1 / factorial(degree) for degree in range(12, -1, -1))
_ATANH_SERIES = tuple(2 / degree for degree in range(19, 0, -2))
_SIN_SERIES = tuple((-1) ** (degree // 2) / factorial(degree) for degree in range(19, 0, -2))


@inline_kernel
def _evaluate_series(coefficients: tuple[float, ...], argument: float) -> float:
    total = 0.0
    for index in range(len(coefficients)):
        total = total * argument + coefficients[index]
    return total


@kernel
def write_exp(values: Float64Array, out: Float64Array) -> None:
    """Overflow gives NaN."""
    for row in range(len(out)):
        value = -_MAX_EXP_ARGUMENT if values[row] < -_MAX_EXP_ARGUMENT else values[row]
        shifted = value * (1 / (_LN_2_HIGH + _LN_2_LOW)) + _ROUNDING_OFFSET
        multiple = shifted - _ROUNDING_OFFSET
        remainder = value - multiple * _LN_2_HIGH - multiple * _LN_2_LOW
        scale = np.int64((np.float64(shifted).view(np.int64) + 1023) << 52).view(np.float64)
        result = _evaluate_series(_EXP_SERIES, remainder) * scale
        out[row] = result if value < _MAX_EXP_ARGUMENT else np.nan


@kernel
def write_log_magnitude(values: Float64Array, out: Float64Array) -> None:
    """Write ln|value|. Zero gives about −709."""
    for row in range(len(out)):
        magnitude = abs(values[row])
        pattern = np.float64(magnitude).view(np.int64)
        exponent = (pattern - _SQRT_HALF_PATTERN) >> 52
        mantissa = np.int64(pattern - (exponent << 52)).view(np.float64)
        ratio, multiple = (mantissa - 1) / (mantissa + 1), np.float64(np.int32(exponent))
        result = ratio * _evaluate_series(_ATANH_SERIES, ratio * ratio) + multiple * _LN_2_LOW
        out[row] = result + multiple * _LN_2_HIGH if magnitude < np.inf else np.nan


@kernel
def write_sin(values: Float64Array, phase: float, out: Float64Array) -> None:
    """Write sin(value + phase). An argument too large to reduce accurately gives NaN."""
    for row in range(len(out)):
        value = values[row] + phase
        shifted = value * (1 / (_PI_HIGH + _PI_LOW)) + _ROUNDING_OFFSET
        multiple = shifted - _ROUNDING_OFFSET
        remainder = value - multiple * _PI_HIGH - multiple * _PI_LOW
        result = remainder * _evaluate_series(_SIN_SERIES, remainder * remainder)
        result = -result if np.float64(shifted).view(np.int64) & 1 else result
        out[row] = result if abs(value) < _MAX_SIN_ARGUMENT else np.nan


def compute_exp(values: Float64Array) -> Float64Array:
    return _apply_function("exp", values)


def compute_log_magnitude(values: Float64Array) -> Float64Array:
    return _apply_function("log", values)


def compute_sin(values: Float64Array) -> Float64Array:
    return _apply_function("sin", values)


def _apply_function(name: str, values: Float64Array) -> Float64Array:
    out = np.empty(values.shape)
    _write_function(name == "exp", name == "log", values.astype(np.float64).ravel(), out.ravel())
    return out


@entry_kernel
def _write_function(is_exp: bool, is_log: bool, values: Float64Array, out: Float64Array) -> None:
    if is_exp:
        write_exp(values, out)
    elif is_log:
        write_log_magnitude(values, out)
    else:
        write_sin(values, 0.0, out)
