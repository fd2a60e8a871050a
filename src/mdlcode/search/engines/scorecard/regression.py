"""Starting scorecards of every size, from forward stepwise logistic regression."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mdlcode.search.engines.scorecard.kernels import count_intersections
from mdlcode.search.engines.scorecard.logistic import compute_newton_step, predict_probabilities
from mdlcode.search.engines.scorecard.terms import Scorecard, Term, TermCatalogue
from mdlcode.utils.arrays import Float64Array, Int64Array, Mask, UInt64Array, pack_bits

_MAX_STEPS = 48  # more allows longer scorecards; a step's time grows with the number of terms
_MAX_SAMPLE_WORDS = 256  # of 64 rows; enough to estimate a few dozen small integers
_N_BIT_PLANES = 6  # the precision of the gain estimates; each plane is one pass over the bitsets
# Shrinkage keeps a rare condition from taking the largest coefficient, which sets the scale.
_RIDGE, _INTERCEPT_RIDGE = 3.0, 1e-3
_NATS_PER_BIT = 0.7  # the penalty on a condition's length, about ln 2
_MIN_GAIN_NATS = 0.3  # lower extends the path with conditions that mostly fit noise
_N_NEWTON_STEPS = 2  # enough from a warm start, since the coefficients are rounded anyway
_MAX_NEWTON_STEP = 4  # per coefficient; damping prevents divergence on separable data
# Rounding makes symmetric conditions tie exactly, so that the lower index wins.
_COEFFICIENT_DECIMALS, _GAIN_DECIMALS = 4, 6


class RoundedScorecard(NamedTuple):
    scorecard: Scorecard
    loss_change: float  # estimated on the sample


class RegressionStep(NamedTuple):
    roundings: list[RoundedScorecard]
    work: int


class _LogisticModel:
    """A regression on an intercept (feature 0) and on `conditions`."""

    def __init__(self, targets: Mask, weights: Float64Array) -> None:
        self._targets, self._weights = targets, weights
        self.conditions: list[int] = []
        self.features = np.ones((1, len(targets)), np.uint8)
        self.coefficients: Float64Array = np.zeros(1)
        self._refit_coefficients()

    def add_condition(self, condition: int, bitset: UInt64Array) -> None:
        """Add a feature and refit. Then remove those whose coefficient is not positive."""
        values = np.unpackbits(bitset.view(np.uint8), count=len(self._targets), bitorder="little")
        self.conditions.append(condition)
        self.features = np.vstack([self.features, values])
        self.coefficients = np.append(self.coefficients, 0)
        self._refit_coefficients()
        is_kept = np.append(True, self.coefficients[1:] > 0)
        if not is_kept.all():
            self.conditions = np.array(self.conditions)[is_kept[1:]].tolist()
            self.features, self.coefficients = self.features[is_kept], self.coefficients[is_kept]
            self._refit_coefficients()

    def estimate_gains(self, bitsets: UInt64Array) -> Float64Array:
        """Estimate by a score test the nats that each condition gains with positive points."""
        residuals, curvatures = self._compute_derivatives()
        gradients, hessians = (
            _sum_quantised(bitsets, residuals),
            _sum_quantised(bitsets, curvatures),
        )
        total_curvature = curvatures.sum()
        gradients -= residuals.sum() * hessians / total_curvature
        variances = np.maximum(hessians * (1 - hessians / total_curvature), 0)
        gains: Float64Array = np.square(np.maximum(gradients, 0)) / (2 * (variances + _RIDGE))
        return np.round(gains, _GAIN_DECIMALS)

    def _compute_derivatives(self) -> tuple[Float64Array, Float64Array]:
        """Return each row's weighted residual and curvature."""
        probabilities = predict_probabilities(self.features, self.coefficients)
        residuals = self._weights * (self._targets - probabilities)
        return residuals, self._weights * probabilities * (1 - probabilities)

    def _refit_coefficients(self) -> None:
        ridge = np.append(_INTERCEPT_RIDGE, np.full(len(self.conditions), _RIDGE))
        for _ in range(_N_NEWTON_STEPS):
            derivatives = self._compute_derivatives()
            step = compute_newton_step(self.features, self.coefficients, ridge, *derivatives)
            self.coefficients += step / max(1, np.abs(step).max() / _MAX_NEWTON_STEP)
        self.coefficients = np.round(self.coefficients, _COEFFICIENT_DECIMALS)


def generate_regression_path(
    catalogue: TermCatalogue, loss_changes: Float64Array, is_excluded: Mask
) -> Iterator[RegressionStep]:
    """Add one condition per step. Row i's loss changes by ``loss_changes[i]`` if it is positive."""
    stride = -(-catalogue.bitsets.shape[1] // _MAX_SAMPLE_WORDS)
    bitsets = np.ascontiguousarray(catalogue.bitsets[:, ::stride])
    changes = loss_changes[np.arange(len(loss_changes)) // 64 % stride == 0]
    if not (changes.min() < 0 < changes.max()):
        return
    weights = np.abs(changes)
    changes *= np.abs(loss_changes).sum() / weights.sum()
    # The weights are scaled to sum to the effective sample size.
    model = _LogisticModel(changes < 0, weights * (weights.sum() / np.square(weights).sum()))
    is_used = is_excluded.copy()
    scan_work = 400_000 + 2 * _N_BIT_PLANES * len(bitsets) * (6 + bitsets.shape[1] // 5)
    for _ in range(_MAX_STEPS):
        gains = model.estimate_gains(bitsets)
        is_eligible = (gains > _MIN_GAIN_NATS) & ~is_used
        if not is_eligible.any():
            return
        net_gains = gains - _NATS_PER_BIT * catalogue.condition_bits
        condition = int(np.where(is_eligible, net_gains, -np.inf).argmax())
        is_used[condition] = True
        model.add_condition(condition, bitsets[condition])
        roundings = list(_round_coefficients(model, changes, catalogue.points))
        fit_work = len(changes) * (150 + 25 * len(model.conditions))
        yield RegressionStep(roundings, scan_work + fit_work)


def _sum_quantised(bitsets: UInt64Array, values: Float64Array) -> Float64Array:
    """Sum `values` over each bitset, with one popcount per two's complement bit plane."""
    max_integer = 2 ** (_N_BIT_PLANES - 1) - 1
    unit = max(np.abs(values).max() / max_integer, 1e-12)
    # Error diffusion: each row's rounding error is carried to the next, so it cannot accumulate.
    integers = np.diff(np.round(np.cumsum(values / unit)), prepend=0)
    integers = integers.clip(-max_integer, max_integer).astype(np.int8)
    planes = pack_bits((integers >> np.arange(_N_BIT_PLANES, dtype=np.int8)[:, None]) & 1 == 1)
    counts = np.empty((len(bitsets), _N_BIT_PLANES), np.int64)
    count_intersections(bitsets, planes, counts)
    plane_weights = np.append(2 ** np.arange(_N_BIT_PLANES - 1), -max_integer - 1)
    sums: Float64Array = unit * (counts @ plane_weights).astype(np.float64)
    return sums


def _round_coefficients(
    model: _LogisticModel, loss_changes: Float64Array, points: Int64Array
) -> Iterator[RoundedScorecard]:
    """Scale the largest coefficient to each of `points`, round, and choose the best threshold."""
    coefficients, allowed_points = model.coefficients[1:], np.append(0, points)
    features = model.features[1:].astype(np.float32)  # sums of small integers are exact
    for max_points in points.tolist():
        scaled = coefficients * (max_points / coefficients.max(initial=1e-9))
        choices = np.abs(scaled[:, None] - allowed_points).argmin(axis=1)
        pairs = zip(model.conditions, choices.tolist(), strict=True)
        if terms := tuple(Term(condition, choice - 1) for condition, choice in pairs if choice):
            scores = (allowed_points[choices].astype(np.float32) @ features).astype(np.int64)
            changes = np.bincount(scores, loss_changes, minlength=2)[:0:-1].cumsum()[::-1]
            index = int(changes.round(_GAIN_DECIMALS).argmin())  # of threshold index + 1
            yield RoundedScorecard(Scorecard(terms, index + 1), float(changes[index]))
