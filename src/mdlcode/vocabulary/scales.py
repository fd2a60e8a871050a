"""The roundest value in an interval, for numbers and for timestamps.

Repeated bisection at the roundest value reaches every value. That gives each threshold a path, and
so a codeword, independently of the data. Stored codewords depend on every constant here.
"""

import sys
from abc import ABC, abstractmethod
from datetime import datetime
from math import floor, inf, log10, nextafter, sqrt

from mdlcode.tables.column import EPOCH, EXACT_INTEGERS, MICROSECOND
from mdlcode.vocabulary.terms import Threshold


class Scale(ABC):
    """An ordered set of thresholds. Each has a position: itself, or microseconds since 1970."""

    is_temporal: bool
    origin: float  # the base threshold of a column that has no other
    unit: float  # the initial step away from a single base threshold
    min_position: float
    max_position: float

    @abstractmethod
    def find_roundest_value(self, low: float, high: float) -> float | None:
        """Return a round position near the middle of the finite interval (low, high), if any."""

    @abstractmethod
    def to_position(self, threshold: Threshold) -> float: ...

    @abstractmethod
    def to_threshold(self, position: float) -> Threshold: ...

    def bisect_interval(self, low: float, high: float) -> float | None:
        """Like `find_roundest_value`, but geometric if the interval spans orders of magnitude."""
        return self.find_roundest_value(low, high)

    def in_gap(self, low: float, high: float) -> float:
        """Return a round position p with `low` <= p < `high`, or `low` if they are equal."""
        middle = self.find_roundest_value(low, high)
        if middle is None:
            return low
        # Between neighbours on a grid, such as 3 and 4, prefer the lower endpoint to 3.5.
        endpoint_precision = max(map(self._measure_precision, (low, high)))
        return low if self._measure_precision(middle) > endpoint_precision else middle

    @abstractmethod
    def _measure_precision(self, position: float) -> int: ...


class _NumericScale(Scale):
    """
    >>> NUMBERS.find_roundest_value(37.2, 41.9), NUMBERS.find_roundest_value(2.1e-9, 3.9e-9)
    (40, 3e-09)
    >>> NUMBERS.in_gap(3, 4)
    3
    """

    is_temporal = False
    origin = 0
    unit = 1
    min_position, max_position = -sys.float_info.max, sys.float_info.max

    def find_roundest_value(self, low: float, high: float) -> float | None:
        if low < 0 < high and min(-low, high) * 3 >= max(-low, high):
            return 0
        is_integral = low == int(low) and high == int(high) and max(-low, high) <= EXACT_INTEGERS
        if is_integral and int(high) - int(low) > 1:
            middle: float = (int(low) + int(high)) // 2
            tolerance: float = (int(high) - int(low) + 1) // 4
        else:
            middle, tolerance = low / 2 + high / 2, high / 4 - low / 4
        # Round the middle to ever more decimals, until it stays in the central half.
        min_decimals = -floor(log10(tolerance or high - low or 1)) - 2
        for n_decimals in range(min_decimals, min_decimals + 4):
            try:
                rounded = self.to_position(round(middle, n_decimals))
            except OverflowError:
                continue
            if low < rounded < high and abs(rounded - middle) <= tolerance:
                return rounded
        inside = (value for value in (middle, nextafter(low, inf)) if low < value < high)
        return next(map(self.to_position, inside), None)

    def bisect_interval(self, low: float, high: float) -> float | None:
        if low < 0 < high:
            return 0
        if high <= 0:
            mirrored = self.bisect_interval(-high, -low)
            return None if mirrored is None else -mirrored
        if low == 0 and high <= 0.1:  # squaring reaches the smallest floats in few steps
            target = max(high * high, 5e-324)
        elif 0 < low < high / 50 or (low == 0 and high > 1e9):
            target = sqrt(low or 1) * sqrt(high)
        else:
            return self.find_roundest_value(low, high)
        rounded = self.to_position(float(f"{target:.0e}"))
        return rounded if low < rounded < high else None

    def to_position(self, threshold: Threshold) -> float:
        assert not isinstance(threshold, datetime)
        if abs(threshold) >= EXACT_INTEGERS:
            return float(threshold)
        return int(threshold) if threshold == int(threshold) else threshold

    def to_threshold(self, position: float) -> Threshold:
        return position

    def _measure_precision(self, position: float) -> int:
        return len(repr(position))


class _TemporalScale(Scale):
    # A day, an hour, a minute, a second, a millisecond and a microsecond.
    _STEPS = (86_400 * 10**6, 3_600 * 10**6, 60 * 10**6, 10**6, 10**3, 1)

    is_temporal = True
    origin = (datetime(2020, 1, 1) - EPOCH) // MICROSECOND
    unit = 365 * _STEPS[0]
    min_position, max_position = (
        (datetime.min - EPOCH) // MICROSECOND,
        (datetime.max - EPOCH) // MICROSECOND,
    )

    def find_roundest_value(self, low: float, high: float) -> float | None:
        for step in self._STEPS:
            rounded = (int(low) + int(high) + step) // (2 * step) * step
            if low < rounded < high:
                return rounded
        return None

    def to_position(self, threshold: Threshold) -> float:
        if isinstance(threshold, datetime):
            return (threshold - EPOCH) // MICROSECOND
        return int(min(max(threshold, self.min_position), self.max_position))

    def to_threshold(self, position: float) -> Threshold:
        return EPOCH + int(position) * MICROSECOND

    def _measure_precision(self, position: float) -> int:
        return sum(position % step != 0 for step in self._STEPS)


NUMBERS: Scale = _NumericScale()
TIMES: Scale = _TemporalScale()


def get_scale(threshold: Threshold) -> Scale:
    return TIMES if isinstance(threshold, datetime) else NUMBERS
