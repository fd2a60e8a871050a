"""A logarithm with the same result on every processor.

`np.log2` dispatches to SIMD code whose last bit varies. The objective determines the penalties that
are tried, so that bit can change which programs are found.
"""

import numpy as np

from mdlcode.utils.arrays import Float64Array

_SQRT_HALF = 0.7071067811865476
_TWO_OVER_LN_2 = 2.8853900817779268
_N_TERMS = 11  # the next term of the series is below 2**-60


def compute_log2(values: Float64Array) -> Float64Array:
    """Return log2 of positive `values` to a few ulps, using only correctly rounded operations."""
    mantissas, exponents = np.frexp(values)
    is_small = mantissas < _SQRT_HALF
    mantissas *= 1 + is_small
    # ln m = 2 atanh(r) = 2 (r + r³/3 + r⁵/5 + ...), where r = (m − 1) / (m + 1).
    ratios = (mantissas - 1) / (mantissas + 1)
    squares, series = ratios * ratios, np.zeros_like(ratios)
    for power in range(2 * _N_TERMS - 1, 0, -2):
        series *= squares
        series += 1 / power
    logarithms: Float64Array = (exponents - is_small) + _TWO_OVER_LN_2 * ratios * series
    return logarithms
