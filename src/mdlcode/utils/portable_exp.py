"""An exponential with the same result on every processor.

`np.exp` dispatches to SIMD code whose last bit varies, and that bit can change which programs a
search finds. This uses only correctly rounded operations, in NumPy and in kernels alike.
"""

from typing import Any

# More squarings need fewer terms, and amplify rounding. These give a relative error below 1e-12
# for exponents up to 30 in magnitude, beyond which a logistic function is saturated.
_N_SQUARINGS, _N_TAYLOR_TERMS = 10, 7


def compute_exp(exponent: Any) -> Any:
    """Return the exponential of a number or an array within [-700, 700]."""
    reduced, result = exponent / (1 << _N_SQUARINGS), 1.0
    for order in range(_N_TAYLOR_TERMS, 0, -1):
        result = 1 + result * reduced * (1 / order)
    for _ in range(_N_SQUARINGS):
        result *= result
    return result
