"""Argument checks. Each returns the value as a plain `int` or `float`, or raises."""

import math
import sys
from collections.abc import Iterable
from numbers import Real

from mdlcode.errors import MDLCodeError

# Counts up to here are exact as floats.
MAX_ROWS = 10**15


def check_number(name: str, value: object, low: float = 0, high: float = math.inf) -> float:
    """Accept a finite number from `low` to `high`, both included."""
    number = _convert_to_float(value)
    if not (low <= number <= high and math.isfinite(number)):
        raise MDLCodeError(
            f"{name} must be a number {_format_range(low, high)}, not {_format_value(value)}."
        )
    return number


def check_positive(name: str, value: object, high: float = math.inf) -> float:
    """Accept a finite number above 0 and at most `high`."""
    number = _convert_to_float(value)
    if not (0 < number <= high and math.isfinite(number)):
        limit = f" and at most {high:,}" if high < math.inf else ""
        raise MDLCodeError(f"{name} must be a number above 0{limit}, not {_format_value(value)}.")
    return number


def check_fraction(name: str, value: object) -> float:
    """Accept a number strictly between 0 and 1."""
    number = _convert_to_float(value)
    if not 0 < number < 1:
        raise MDLCodeError(
            f"{name} must be a number strictly between 0 and 1, not {_format_value(value)}."
        )
    return number


def check_count(name: str, value: object, low: int = 0, high: float = MAX_ROWS) -> int:
    """Accept an integer from `low` to `high`. A float such as 1e6 is accepted."""
    if type(value) is int and low <= value <= high:  # the hot path of the integer codes
        return value
    if isinstance(value, Real) and not isinstance(value, bool) and abs(value) < math.inf:  # type: ignore[operator]
        count = int(value)  # type: ignore[call-overload]
        if count == value and low <= count <= high:
            return int(count)
    raise MDLCodeError(
        f"{name} must be an integer {_format_range(low, high)}, not {_format_value(value)}."
    )


def check_delta(delta: object) -> float:
    """Return δ, the probability that a bound may fail, if it is a number strictly between 0 and 1.

    >>> check_delta(0.05)
    0.05
    >>> check_delta(5)
    Traceback (most recent call last):
    mdlcode.errors.MDLCodeError: delta must be a number strictly between 0 and 1, not 5.
    """
    return check_fraction("delta", delta)


def check_rows(m: object) -> int:
    """Accept a sample size."""
    return check_count("m", m, 1)


def check_list(name: str, values: object, length: int | None = None) -> list[object]:
    """Accept a non-empty collection, of `length` items if that is given."""
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise MDLCodeError(f"{name} must be a list of numbers, not {_format_value(values)}.")
    items = list(values)
    if not items:
        raise MDLCodeError(f"{name} is empty.")
    if length is not None and len(items) != length:
        raise MDLCodeError(f"{name} must have {length} items, not {len(items)}.")
    return items


def check_total_weight(description: str, weights: Iterable[float]) -> float:
    """Accept weights whose sum is at most 1, up to rounding error. Return the sum."""
    total = math.fsum(weights)
    if total > 1 + 1e-14:
        raise MDLCodeError(
            f"{description} sum to {total:.15g}, and the bound needs a sum of at most 1. "
            "Make them smaller."
        )
    return total


def _convert_to_float(value: object) -> float:
    """Return NaN for anything that is not a real number within the range of a float."""
    if isinstance(value, bool) or not isinstance(value, Real):
        return math.nan
    return math.nan if _exceeds_float_range(value) else float(value)


def _exceeds_float_range(value: object) -> bool:
    return isinstance(value, int) and abs(value) > sys.float_info.max


def _format_range(low: float, high: float) -> str:
    if high == math.inf:
        return f"of at least {low:,}"
    return f"from {low:,} to {'10^15' if high == MAX_ROWS else format(high, ',')}"


def _format_value(value: object) -> str:
    if _exceeds_float_range(value):
        return "a number of over 300 digits"
    return str(value) if isinstance(value, Real) else repr(value)
