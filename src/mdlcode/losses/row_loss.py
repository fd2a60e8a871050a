"""Exact per-row losses of numeric outputs, for engines that optimise those outputs directly."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mdlcode.tables import Scalar
from mdlcode.utils.arrays import Float64Array, Int64Array


@dataclass(frozen=True, eq=False)
class ResidualRowLoss:
    """Row i costs ``weights[i] * min(abs(targets[i] - prediction) ** power, cap)``.

    `cap` may be infinite. A missing prediction costs `missing_loss` before weighting.
    """

    targets: Float64Array
    weights: Float64Array | None
    power: int
    cap: float
    missing_loss: float

    def compute_losses(self, predictions: Float64Array) -> Float64Array:
        with np.errstate(over="ignore"):
            losses = np.minimum(np.abs(self.targets - predictions) ** self.power, self.cap)
        losses = np.where(np.isnan(losses), self.missing_loss, losses)
        return losses if self.weights is None else losses * self.weights

    def take_rows(self, row_indices: Int64Array) -> "ResidualRowLoss":
        weights = None if self.weights is None else self.weights[row_indices]
        return replace(self, targets=self.targets[row_indices], weights=weights)


@dataclass(frozen=True, eq=False)
class BrierRowLoss:
    """Row i costs `weights[i]` times half the squared distance to its class's indicator vector.

    With two classes that is the usual (p − y)². It lies in [0, 1] with any number.
    """

    class_ids: Int64Array
    classes: Sequence[Scalar]
    weights: Float64Array | None

    def compute_losses(self, probabilities: Float64Array) -> Float64Array:
        """The columns of `probabilities` follow `classes`; any further ones are other labels."""
        own = probabilities[np.arange(len(probabilities)), self.class_ids]
        losses: Float64Array = np.clip(((probabilities**2).sum(axis=1) + 1) / 2 - own, 0, 1)
        return losses if self.weights is None else losses * self.weights

    def take_rows(self, row_indices: Int64Array) -> "BrierRowLoss":
        weights = None if self.weights is None else self.weights[row_indices]
        return replace(self, class_ids=self.class_ids[row_indices], weights=weights)


RowLoss = ResidualRowLoss | BrierRowLoss
