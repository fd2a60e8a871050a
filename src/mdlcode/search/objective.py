"""What the search minimises: a function of a program's loss, its bits and its branches."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from math import log, sqrt
from typing import Any, NamedTuple

import numpy as np

from mdlcode.search.portable_log import compute_log2
from mdlcode.utils.arrays import Float64Array

_MIN_BITS_PER_ERROR = 1e-4  # keeps the two-part objective strictly increasing in the loss


class PenaltyWeights(NamedTuple):
    """The penalty for one bit and for one branch, in units of loss."""

    per_bit: float
    per_branch: float = 0.0


class Objective(ABC):
    """Increasing in loss and in bits, and concave."""

    @abstractmethod
    def evaluate(self, loss: Any, bits: Any, n_branches: int) -> Any:
        """Return the objective value. `loss` and `bits` may be scalars or arrays."""

    @abstractmethod
    def get_min_bit_penalty(self, value: float) -> float:
        """Return the minimum loss per bit along the level curves at or below `value`."""


@dataclass(frozen=True)
class LinearObjective(Objective):
    penalty_weights: PenaltyWeights

    def evaluate(self, loss: Any, bits: Any, n_branches: int) -> Any:
        return (
            loss
            + self.penalty_weights.per_bit * bits
            + self.penalty_weights.per_branch * n_branches
        )

    def get_min_bit_penalty(self, value: float) -> float:
        return self.penalty_weights.per_bit


class ConcaveObjective(Objective):
    """An objective of loss and bits alone, which parametric search minimises."""

    @abstractmethod
    def compute_level_curve(self, bits: Float64Array, value: float) -> Float64Array:
        """Return the loss at which programs of these lengths reach `value`. The curve is convex."""

    @abstractmethod
    def get_max_bits(self, value: float) -> float:
        """Return the length at which a program with zero loss reaches `value`."""


@dataclass(frozen=True)
class MDLObjective(ConcaveObjective):
    """loss / total + √((bits + ln(2/δ)) / 2m). Under the 0-1 loss, total = m = the row count."""

    total: float
    m: float
    delta: float

    @property
    def _confidence_term(self) -> float:
        return log(2) - log(self.delta)

    def evaluate(self, loss: Any, bits: Any, n_branches: int) -> Any:
        square_root = np.sqrt if isinstance(bits, np.ndarray) else sqrt
        return loss / self.total + square_root((bits + self._confidence_term) / (2 * self.m))

    def compute_level_curve(self, bits: Float64Array, value: float) -> Float64Array:
        losses: Float64Array = self.total * (value - self.evaluate(0, bits, 0))
        return losses

    def get_max_bits(self, value: float) -> float:
        return 2 * self.m * value * value - self._confidence_term

    def get_min_bit_penalty(self, value: float) -> float:
        return self.total / (4 * self.m * value)


class TwoPartObjective(ConcaveObjective):
    """The program's bits, plus the bits that encode its errors: their count, rows and labels.

    Under another loss, `n_rows` is the effective number of rows, and `per_error` the loss that
    counts as one error. More errors than chance never shorten the code.
    """

    def __init__(self, n_rows: int, n_classes: int, per_error: float = 1) -> None:
        errors = np.arange(1, n_rows + 1)
        ratios = (n_rows + 1 - errors) / errors * max(n_classes - 1, 1)
        increments = compute_log2(np.concatenate([[n_rows + 1], ratios]))
        self._losses = per_error * np.arange(n_rows + 1)
        self._bits = np.maximum(increments, _MIN_BITS_PER_ERROR).cumsum()

    def evaluate(self, loss: Any, bits: Any, n_branches: int) -> Any:
        return bits + np.interp(loss, self._losses, self._bits)

    def compute_level_curve(self, bits: Float64Array, value: float) -> Float64Array:
        # Linear extrapolation at both ends of the table, which keeps the curve convex.
        error_bits, (low, high) = value - bits, self._bits[[0, -1]]
        above = np.maximum(error_bits - high, 0) / (high - self._bits[-2])
        below = np.minimum(error_bits - low, 0) / (self._bits[1] - low)
        losses: Float64Array = np.interp(error_bits, self._bits, self._losses)
        losses += (above + below) * self._losses[1]
        return losses

    def get_max_bits(self, value: float) -> float:
        return float(value - self._bits[0])

    def get_min_bit_penalty(self, value: float) -> float:
        return float(self._losses[1] / (self._bits[1] - self._bits[0]))


@dataclass(frozen=True)
class _InflatedObjective(ConcaveObjective):
    """`objective`, with each bit counted `factor` times."""

    objective: ConcaveObjective
    factor: float

    def evaluate(self, loss: Any, bits: Any, n_branches: int) -> Any:
        return self.objective.evaluate(loss, self.factor * bits, n_branches)

    def compute_level_curve(self, bits: Float64Array, value: float) -> Float64Array:
        return self.objective.compute_level_curve(self.factor * bits, value)

    def get_max_bits(self, value: float) -> float:
        return self.objective.get_max_bits(value) / self.factor

    def get_min_bit_penalty(self, value: float) -> float:
        return self.factor * self.objective.get_min_bit_penalty(value)


def multiply_penalty(objective: Objective, factor: float) -> Objective:
    """Return the objective in which a program counts as `factor` times its size."""
    if isinstance(objective, LinearObjective):
        per_bit, per_branch = objective.penalty_weights
        return LinearObjective(PenaltyWeights(factor * per_bit, factor * per_branch))
    assert isinstance(objective, ConcaveObjective)
    return objective if factor == 1 else _InflatedObjective(objective, factor)
