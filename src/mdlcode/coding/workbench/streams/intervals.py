"""Arithmetic coding in exact integer arithmetic, for short messages and for steps."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import accumulate
from typing import NamedTuple

from mdlcode.coding.workbench.streams.estimators import COUNT_SCALE


@dataclass(frozen=True)
class ProbabilityModel:
    """The integer weight of each symbol.

    Unless `order` is None, each occurrence adds COUNT_SCALE to the symbol's weight in its context,
    which is the preceding `order` symbols. The first `order` symbols are not counted.
    """

    weights: Sequence[int]
    order: int | None = None


class Interval(NamedTuple):
    """The half-open interval [low, low + width) / denominator."""

    low: int
    width: int
    denominator: int

    @property
    def bounds(self) -> tuple[Fraction, Fraction]:
        return Fraction(self.low, self.denominator), Fraction(
            self.low + self.width, self.denominator
        )


class ExactCoder:
    """Narrows the interval [0, 1) one symbol at a time."""

    def __init__(self, model: ProbabilityModel) -> None:
        self.interval = Interval(0, 1, 1)
        self.indices: list[int] = []
        self._model = model
        self._counts: dict[tuple[int, ...], Counter[int]] = defaultdict(Counter)
        self.cumulative_weights = [0, *accumulate(model.weights)]

    def push_symbol(self, symbol: int) -> None:
        """Replace the interval by its subinterval for `symbol`, and update the model."""
        start, stop = self.cumulative_weights[symbol : symbol + 2]
        low, width, denominator = self.interval
        total = self.cumulative_weights[-1]
        self.interval = Interval(
            low * total + width * start, width * (stop - start), denominator * total
        )
        if self._model.order is None:
            self.indices.append(symbol)
            return
        self._get_counts(self._model.order)[symbol] += COUNT_SCALE
        self.indices.append(symbol)
        weights = list(self._model.weights)
        for index, count in self._get_counts(self._model.order).items():
            weights[index] += count
        self.cumulative_weights = [0, *accumulate(weights)]

    def find_symbol(self, value: int, n_bits: int) -> int:
        """Return the symbol whose subinterval contains value / 2**n_bits."""
        low, width, denominator = self.interval
        offset = value * denominator - (low << n_bits)
        weight = offset * self.cumulative_weights[-1] // (width << n_bits)
        return bisect_right(self.cumulative_weights, weight) - 1

    def _get_counts(self, order: int) -> Counter[int]:
        # A context shorter than `order` occurs once, so its counts are never used.
        return self._counts[tuple(self.indices[max(0, len(self.indices) - order) :])]


def find_dyadic_subinterval(interval: Interval) -> tuple[int, int]:
    """Return (value, n_bits) for the first widest [value, value + 1) / 2**n_bits in `interval`.

    An interval of width w contains one with n_bits <= ceil(log2(1/w)) + 1 < log2(1/w) + 2.
    """
    low, width, denominator = interval
    n_bits = max(0, denominator.bit_length() - width.bit_length() - 1)
    while True:
        value = -(-(low << n_bits) // denominator)
        if (value + 1) * denominator <= (low + width) << n_bits:
            return value, n_bits
        n_bits += 1
