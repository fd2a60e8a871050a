"""The two-part objective for numeric outputs."""

from dataclasses import dataclass
from math import log
from typing import Any

import numpy as np

from mdlcode.search.objective import ConcaveObjective
from mdlcode.search.portable_log import compute_log2
from mdlcode.utils.arrays import Float64Array


@dataclass(frozen=True)
class ResidualObjective(ConcaveObjective):
    """bits + scale · log₂(1 + loss / min_loss): the program, then its residuals.

    With scale = m/2 and squared errors that is a Gaussian code, and with scale = m and absolute
    errors a Laplace code, for residuals rounded to the resolution that `min_loss` stands for.
    """

    scale: float
    min_loss: float

    def evaluate(self, loss: Any, bits: Any, n_branches: int) -> Any:
        logarithms = compute_log2(1 + np.atleast_1d(loss) / self.min_loss)
        return bits + self.scale * (logarithms if np.ndim(loss) else float(logarithms[0]))

    def compute_level_curve(self, bits: Float64Array, value: float) -> Float64Array:
        losses: Float64Array = self.min_loss * np.expm1(log(2) * (value - bits) / self.scale)
        return losses

    def get_max_bits(self, value: float) -> float:
        return value

    def get_min_bit_penalty(self, value: float) -> float:
        return self.min_loss * log(2) / self.scale
