"""The form in which the search receives any loss."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import inf
from typing import Any

import numpy as np

from mdlcode.losses.row_loss import ResidualRowLoss, RowLoss
from mdlcode.utils.arrays import Float64Array, Int64Array

# More row groups approximate weights better, but the search takes time in proportion to them.
_MAX_WEIGHTED_GROUPS = 8
_MIN_WEIGHT_LEVELS = 2


@dataclass(frozen=True, eq=False)
class LossMatrix:
    """Predicting ``outputs[j]`` for row i costs ``values[group_ids[i], j]``.

    A row group is a set of rows with equal losses, such as a class. `values` is non-negative and
    has shape (n_groups, n_outputs). It need not be square, nor zero on its diagonal.
    """

    group_ids: Int64Array
    values: Float64Array
    outputs: Sequence[Any]  # labels, or else tokens for numbers or probabilities
    is_exact: bool = True  # False if it rounds the rows' losses or offers only some outputs
    row_loss: RowLoss | None = None  # the exact loss, where the outputs are numeric

    @cached_property
    def group_counts(self) -> Int64Array:
        return np.bincount(self.group_ids, minlength=len(self.values))

    @cached_property
    def total_max_loss(self) -> float:
        """The total loss if every row gets its worst output."""
        return float((self.values.max(axis=1) * self.group_counts).sum())

    @cached_property
    def loss_per_error(self) -> float:
        """The loss as noisy as one 0-1 error: the self-weighted mean of the worst losses."""
        square_sum = float((self.values.max(axis=1) ** 2 * self.group_counts).sum())
        return square_sum / self.total_max_loss if self.total_max_loss else 1.0

    def take_rows(self, row_indices: Int64Array) -> "LossMatrix":
        row_loss = self.row_loss and self.row_loss.take_rows(row_indices)
        return replace(self, group_ids=self.group_ids[row_indices], row_loss=row_loss)

    def remove_cap(self) -> "LossMatrix":
        if not isinstance(self.row_loss, ResidualRowLoss):
            return self
        return replace(self, row_loss=replace(self.row_loss, cap=inf))

    def apply_row_weights(self, weights: Float64Array) -> "LossMatrix":
        """Split each group by weight. With many distinct weights, similar ones share their mean."""
        n_levels = max(_MAX_WEIGHTED_GROUPS // len(self.values), _MIN_WEIGHT_LEVELS)
        levels, is_exact = np.zeros(len(weights), np.int64), self.is_exact
        for group_id in np.flatnonzero(self.group_counts):
            rows = np.flatnonzero(self.group_ids == group_id)
            distinct, ranks, counts = np.unique(
                weights[rows], return_inverse=True, return_counts=True
            )
            if len(distinct) > n_levels:
                # Levels get equal sums of √weight, to resolve both common and large weights.
                masses = counts * np.sqrt(distinct)
                midpoints = (masses.cumsum() - masses / 2) / masses.sum()
                ranks, is_exact = (n_levels * midpoints).astype(np.int64)[ranks], False
            levels[rows] = ranks
        keys, group_ids = np.unique(
            self.group_ids * np.int64(n_levels) + levels, return_inverse=True
        )
        mean_weights = np.bincount(group_ids, weights) / np.bincount(group_ids)
        values = mean_weights[:, None] * self.values[keys // n_levels]
        row_loss = self.row_loss and replace(self.row_loss, weights=weights)
        return LossMatrix(group_ids, values, self.outputs, is_exact, row_loss)
