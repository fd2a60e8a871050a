"""The smooth losses that an ensemble's sums are fitted to."""

from dataclasses import dataclass
from math import inf, sqrt
from typing import NamedTuple

import numpy as np

from mdlcode.losses.row_loss import ResidualRowLoss
from mdlcode.search.engines.outputs import RowTargets, describe_targets, find_positive_dimension
from mdlcode.search.portable_log import compute_log2
from mdlcode.search.problem import SearchProblem
from mdlcode.utils.arrays import Float64Array

_MAX_CLASSES = 32  # each has a sum; rarer classes are never predicted
_LN_2 = 0.6931471805599453
_MIN_HESSIAN = 1e-9
_MIN_DISPERSION = 1e-24  # residuals this small are rounding errors
# The absolute loss is a parabola up to this quantile of the residuals. A lower one follows it more
# closely, and converges more slowly.
_HUBER_QUANTILE = 0.5
_N_QUANTILE_ROWS = 2_000


class RowDerivatives(NamedTuple):
    gradients: Float64Array  # negated
    hessians: Float64Array
    dispersion: float  # the variance of a gradient, per unit of Hessian


@dataclass(frozen=True, eq=False)
class SurrogateLoss:
    """The log loss if `power` is None, and else Huber's version of that power of the residual.

    A program's score is ``origin + scale * sum``.
    """

    targets: Float64Array
    weights: Float64Array
    origin: float = 0
    scale: float = 1
    power: int | None = None
    radius: float = inf  # where the squared loss is capped
    odds_factor: float = 1  # exp(origin), under the log loss

    @property
    def is_logistic(self) -> bool:
        return self.power is None

    def compute_derivatives(self, predictions: Float64Array) -> RowDerivatives:
        residuals = self.targets - predictions
        if self.is_logistic:
            hessians = predictions * (1 - predictions) + _MIN_HESSIAN
            return RowDerivatives(self.weights * residuals, self.weights * hessians, 1.0)
        hessians, knee = self.weights, self.radius
        if self.power == 1:
            sample = np.sort(np.abs(residuals[:: len(residuals) // _N_QUANTILE_ROWS + 1]))
            knee = max(sample.item(int(_HUBER_QUANTILE * len(sample))), float(sample.mean()) / 4)
        if 0 < knee < inf:  # iteratively reweighted least squares
            hessians = hessians / np.maximum(np.abs(residuals) / knee, 1)
        gradients = hessians * residuals
        dispersion = float((gradients * gradients).sum()) / (float(hessians.sum()) or 1)
        return RowDerivatives(gradients, hessians, max(dispersion, _MIN_DISPERSION))


def create_surrogate_losses(problem: SearchProblem) -> tuple[list[int], list[SurrogateLoss]]:
    """Return the classes, and the loss of each but the last against those that follow it.

    The classes are in order of increasing frequency, but `pos_label` is first. Regression has no
    classes and one loss.
    """
    targets, row_loss = describe_targets(problem), problem.loss_matrix.row_loss
    if isinstance(row_loss, ResidualRowLoss):
        return [], [_create_residual_loss(targets, row_loss)] if targets.weights.any() else []
    counts = np.bincount(targets.dimensions, targets.weights > 0, targets.n_dimensions)
    classes = [index for index in np.argsort(counts, kind="stable").tolist() if counts[index]]
    classes = classes[-_MAX_CLASSES:]
    if problem.constraints.pos_label is not None:
        positive = find_positive_dimension(problem)
        classes.sort(key=lambda index: index != positive)
    return classes, [_create_log_loss(targets, classes[rank:]) for rank in range(len(classes) - 1)]


def _scale_to_effective_size(weights: Float64Array) -> Float64Array:
    relative: Float64Array = weights / weights.max()
    return relative * float(relative.sum() / (relative * relative).sum())


def _create_residual_loss(targets: RowTargets, row_loss: ResidualRowLoss) -> SurrogateLoss:
    origin = float(np.median(targets.values))
    deviations = targets.values - origin
    scale = 1.25 * float(np.abs(deviations).mean()) or 1.0  # a normal's standard deviation
    weights, radius = _scale_to_effective_size(targets.weights), sqrt(row_loss.cap) / scale
    return SurrogateLoss(deviations / scale, weights, origin, scale, row_loss.power, radius)


def _create_log_loss(targets: RowTargets, classes: list[int]) -> SurrogateLoss:
    """The ratio of the two sides' mean weights only shifts the intercept.

    Fitting with unequal costs would instead let a few rows determine the weights.
    """
    weights = targets.weights * np.isin(targets.dimensions, classes)
    is_first = targets.dimensions == classes[0]
    first, rest = (float(weights[side & (weights > 0)].mean()) for side in (is_first, ~is_first))
    weights = _scale_to_effective_size(weights / np.where(is_first, first, rest))
    origin = _LN_2 * compute_log2(np.array([first / rest])).item()
    return SurrogateLoss(is_first.astype(np.float64), weights, origin, odds_factor=first / rest)
