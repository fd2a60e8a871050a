"""Absolute and squared error. They are certified up to a cap, since no mean of them has a bound."""

from math import inf
from typing import ClassVar, Self

import numpy as np
from msgspec.structs import replace

from mdlcode.dataset import LabelledRows
from mdlcode.grammar import Program
from mdlcode.losses.base import Loss, ResidualCode, RowScores
from mdlcode.losses.matrix import LossMatrix
from mdlcode.losses.row_loss import ResidualRowLoss
from mdlcode.utils.arrays import Float64Array
from mdlcode.utils.formatting import format_rounded_up
from mdlcode.vocabulary import OutputType, Vocabulary
from mdlcode.vocabulary.numeric_outputs import NumericOutputCode

# The cap is this multiple of this quantile of the pilot's residuals. A higher cap is closer to
# the uncapped loss, and widens the bound.
_CAP_QUANTILE = 0.95
_CAP_MULTIPLE = 1.5
_MIN_CAP_FRACTION = 1e-6  # of the previous cap, for a program that fits the pilot exactly
# The size of the matrix that stands in for the loss. The search takes time in proportion to it.
_N_TARGET_BINS = 8


class RegressionLoss(Loss, frozen=True):
    """``min(|residual| ** power, cap)``, where the pilot fixes `cap`."""

    cap: float | None = None

    output_type = OutputType.NUMBER
    power: ClassVar[int]

    @property
    def max_loss(self) -> float:
        assert self.cap is not None
        return self.cap

    def fit_pilot(self, pilot: LabelledRows, program: Program | None = None) -> Self:
        """Set the cap from the pilot's residuals around its median, or else around `program`."""
        targets = pilot.numeric_targets
        if program is None:
            residuals = np.abs(targets - np.median(targets))
            radius = (
                _find_typical_radius(residuals)
                or float(residuals.max())
                or float(abs(targets[0]))
                or 1
            )
        else:
            limit = self.max_loss ** (1 / self.power)
            residuals = np.fmin(np.abs(targets - program.predict_values(pilot.table)), limit)
            radius = min(
                max(_find_typical_radius(residuals) or residuals.max(), _MIN_CAP_FRACTION * limit),
                limit,
            )
        return replace(self, cap=float(format_rounded_up(float(radius) ** self.power, digits=2)))

    def with_cap(self, cap: float | None) -> Self:
        return replace(self, cap=cap)

    def score_rows(self, program: Program, rows: LabelledRows) -> RowScores:
        predictions = program.predict_values(rows.table)
        uncapped = self._create_row_loss(rows, inf).compute_losses(predictions)
        residuals = np.nan_to_num(np.abs(rows.numeric_targets - predictions), nan=inf, posinf=inf)
        return RowScores(
            np.minimum(uncapped, self.max_loss), self.max_loss, None, uncapped, residuals
        )

    def build_unweighted_matrix(self, rows: LabelledRows, vocabulary: Vocabulary) -> LossMatrix:
        """Bin the targets, and offer a short value near each bin's median as an output."""
        output_code, targets = vocabulary.output_code, rows.numeric_targets
        assert isinstance(output_code, NumericOutputCode)
        bin_ids = rows.bin_targets(_N_TARGET_BINS).codes
        outputs = {}
        for bin_id in range(int(bin_ids.max()) + 1):
            low, median, high = np.quantile(targets[bin_ids == bin_id], [0.25, 0.5, 0.75])
            roundings = output_code.list_roundings(float(median))
            value = next(
                (value for value, _ in roundings if low <= value <= high), roundings[-1].value
            )
            outputs[value] = output_code.make_token(value)
        row_loss, bin_counts = self._create_row_loss(rows, self.max_loss), np.bincount(bin_ids)
        values = [
            np.bincount(bin_ids, row_loss.compute_losses(np.array(value, np.float64))) / bin_counts
            for value in outputs
        ]
        return LossMatrix(
            bin_ids,
            np.column_stack(values),
            list(outputs.values()),
            is_exact=False,
            row_loss=row_loss,
        )

    def get_effective_size(self, rows: LabelledRows) -> float:
        return super().get_effective_size(rows) / self.max_loss**2

    def describe_residual_code(self, rows: LabelledRows, vocabulary: Vocabulary) -> ResidualCode:
        # Residuals this far below the cap are rounding error, and compress no further.
        return ResidualCode(self.power, resolution=self.max_loss * 1e-9**self.power)

    def _create_row_loss(self, rows: LabelledRows, cap: float) -> ResidualRowLoss:
        return ResidualRowLoss(rows.numeric_targets, None, self.power, cap, self.max_loss)


class AbsoluteLoss(RegressionLoss, frozen=True, tag="absolute"):
    display_name = "mean absolute error"
    power = 1


class SquaredLoss(RegressionLoss, frozen=True, tag="squared"):
    display_name = "mean squared error"
    power = 2


def _find_typical_radius(residuals: Float64Array) -> float:
    return _CAP_MULTIPLE * float(np.quantile(residuals, _CAP_QUANTILE))
