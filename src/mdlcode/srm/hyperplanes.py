"""Half-spaces on a feature matrix, and the solvers that fit them."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from mdlcode.srm.signs import choose_threshold, compute_prefix_sums
from mdlcode.utils.arrays import Array, Float64Array, Mask

# Limits on a solver's input, which trade the quality of a fit for time. Errors are always counted
# on all rows.
_MAX_SOLVER_ROWS = 20_000
_MAX_SOLVER_VALUES = 2_000_000
_MAX_SOLVER_ITERATIONS = 200
_SVM_TOLERANCE = 1e-4
# Just enough regularisation to keep the weights finite on separable rows.
_LOGISTIC_COST = 1e3
# A feature with less than this fraction of its variance left is collinear with the selected ones.
_MIN_RESIDUAL_VARIANCE = 1e-9


@dataclass(frozen=True, eq=False)
class Hyperplane:
    """Predicts positive where weights·x + bias > 0."""

    weights: Float64Array
    bias: float

    def compute_scores(self, features: Float64Array) -> Float64Array:
        # Column by column, because the rounding of a matrix product depends on the row's index.
        scores = np.zeros(len(features))
        for index in np.flatnonzero(self.weights):
            scores += self.weights[index] * features[:, index]
        return scores + self.bias

    def predict(self, features: Float64Array) -> Mask:
        return self.compute_scores(features) > 0

    @property
    def norm(self) -> float:
        return float(np.hypot(np.linalg.norm(self.weights), self.bias))


class FeatureSample(NamedTuple):
    """Rows of features. A row that is neither `positive` nor `negative` is always an error."""

    features: Float64Array
    positive: Mask
    negative: Mask

    @property
    def n_rows(self) -> int:
        return len(self.features)

    @property
    def n_features(self) -> int:
        return int(self.features.shape[1])

    @property
    def signs(self) -> Float64Array:
        return np.where(self.positive, 1.0, np.where(self.negative, -1.0, 0.0))

    def take_rows(self, indices: Array) -> "FeatureSample":
        return FeatureSample(self.features[indices], self.positive[indices], self.negative[indices])

    def find_errors(self, plane: Hyperplane) -> Mask:
        return ~np.where(plane.predict(self.features), self.positive, self.negative)

    def count_errors(self, plane: Hyperplane) -> int:
        return int(self.find_errors(plane).sum())

    def subsample_for_solver(self) -> "FeatureSample":
        """Return rows with one of the two labels, within the solver limits."""
        indices = np.flatnonzero(self.positive | self.negative)
        max_rows = min(_MAX_SOLVER_ROWS, _MAX_SOLVER_VALUES // self.n_features)
        if len(indices) > max_rows:
            indices = np.random.default_rng(0).choice(indices, max_rows, replace=False)
        return self.take_rows(indices)


def fit_bias(direction: Float64Array, sample: FeatureSample) -> Hyperplane:
    """Return the half-space with the minimum errors among all that are normal to `direction`."""
    scores = Hyperplane(direction, 0).compute_scores(sample.features)
    values, prefix_sums = compute_prefix_sums(scores, sample.positive, sample.negative)
    # The gains over always predicting negative, with the positive side above or below.
    total = prefix_sums[-1]
    gain_above, gain_below = total - prefix_sums.min(), prefix_sums.max()
    if max(gain_above, gain_below) <= max(total, 0):
        return Hyperplane(np.zeros_like(direction), 1.0 if total > 0 else -1.0)
    if gain_above >= gain_below:
        index = prefix_sums.argmin()
        return Hyperplane(direction, -choose_threshold(values[index - 1], values[index]))
    index = prefix_sums.argmax()
    return Hyperplane(-direction, -choose_threshold(-values[index], -values[index - 1]))


def fit_soft_margin(sample: FeatureSample, cost: float) -> Hyperplane:
    """Fit a soft margin, which approaches the maximum margin as `cost` grows.

    The bias is a weight on a constant 1, as the margin bound requires. The result depends only on
    `sample` and `cost`, as the compression bound requires.
    """
    from sklearn.svm import LinearSVC

    tolerance = _SVM_TOLERANCE / max(1, cost)
    solver = LinearSVC(C=cost, dual=False, tol=tolerance, max_iter=_MAX_SOLVER_ITERATIONS)
    return _run_solver(solver, sample)


def fit_logistic(sample: FeatureSample, initial_plane: Hyperplane) -> Hyperplane:
    """Fit a logistic regression, starting from `initial_plane`."""
    from sklearn.linear_model import LogisticRegression

    solver = LogisticRegression(C=_LOGISTIC_COST, max_iter=_MAX_SOLVER_ITERATIONS, warm_start=True)
    solver.coef_, solver.intercept_ = initial_plane.weights[None], np.array([initial_plane.bias])
    return _run_solver(solver, sample)


def _run_solver(solver: Any, sample: FeatureSample) -> Hyperplane:
    if not (sample.positive.any() and sample.negative.any()):
        return Hyperplane(np.zeros(sample.n_features), 1.0 if sample.positive.any() else -1.0)
    with warnings.catch_warnings():
        # An unconverged fit loosens a bound, but does not invalidate it.
        warnings.simplefilter("ignore")
        solver.fit(sample.features, sample.positive)
    return Hyperplane(solver.coef_[0], float(solver.intercept_[0]))


def rank_features(sample: FeatureSample) -> Iterator[int]:
    """Yield the feature indices in the order of forward selection for a least-squares fit."""
    subsample = sample.subsample_for_solver()
    centred = np.column_stack([subsample.features, subsample.signs])
    centred -= centred.sum(axis=0) / max(1, subsample.n_rows)
    gram = centred.T @ centred
    min_variances = _MIN_RESIDUAL_VARIANCE * gram.diagonal()[:-1] + 1e-300
    is_unused = np.ones(sample.n_features, bool)
    while (is_candidate := is_unused & (gram.diagonal()[:-1] > min_variances)).any():
        gains = gram[-1, :-1] ** 2 / np.maximum(gram.diagonal()[:-1], min_variances)
        yield (index := int(np.where(is_candidate, gains, -1).argmax()))
        is_unused[index] = False
        gram -= np.outer(gram[index], gram[index] / gram[index, index])
    yield from np.flatnonzero(is_unused).tolist()
