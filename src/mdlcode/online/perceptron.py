"""The Perceptron (Rosenblatt 1958), with the mistake bound of Freund and Schapire (1999)."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from math import sqrt
from typing import Any

import numpy as np

from mdlcode.bounds import perceptron_bound
from mdlcode.errors import MDLCodeError
from mdlcode.online.linear import LinearLearner
from mdlcode.utils.arrays import Array, Float64Array, Mask
from mdlcode.utils.formatting import format_rounded_up

# Squared norms stay finite below this magnitude.
_MAX_MAGNITUDE = 1e100
# Soft-margin costs tried for the comparator, on examples scaled to radius 1. Each is one fit.
_SVM_COSTS = (1.0, 1e1, 1e2, 1e3, 1e5)
_SVM_MAX_ITERATIONS = 50
# Covers the rounding of sums over the stream, so that an attained bound is not reported below it.
_ROUND_UP_FACTOR = 1 + 1e-12


@dataclass
class _Comparator:
    """A vector of norm at most 1, a margin, and the sum of squared shortfalls from that margin."""

    direction: Float64Array
    gamma: float
    squared_deviation: float = 0.0

    def add_loss(self, signed_vectors: Float64Array) -> None:
        shortfalls = np.maximum(self.gamma - signed_vectors @ self.direction, 0)
        self.squared_deviation += float((shortfalls * shortfalls).sum())

    def compute_bound(self, radius: float) -> float:
        return perceptron_bound(radius, self.gamma, sqrt(self.squared_deviation))


class Perceptron(LinearLearner):
    """Predict True if weights·x + bias ≥ 0. After a mistake add (x, 1), or for False subtract it.

    With `fit_intercept` false, `bias` stays 0. `bound` holds on any stream, separable or not.

    >>> learner = Perceptron(2)
    >>> learner.run([([2, 1], True), ([1, 3], False), ([3, 0], True)] * 3).mistakes
    2
    >>> learner.weights.tolist(), learner.bias
    ([2.0, -3.0], 0.0)
    """

    name = "Perceptron"

    def __init__(self, features: int | Sequence[str], fit_intercept: bool = True) -> None:
        super().__init__(features)
        self._constant_feature = 1.0 if fit_intercept else 0.0
        # Vectors here have the constant feature appended, so the last coefficient is the bias.
        self._coefficients = np.zeros(self.n_features + 1)
        self._radius = 0.0
        self._comparator = _Comparator(np.zeros(self.n_features + 1), gamma=1.0)
        self._state = self._format_state()

    @property
    def weights(self) -> Float64Array:
        return self._coefficients[:-1].copy()

    @property
    def bias(self) -> float:
        return float(self._coefficients[-1])

    def _encode_values(self, values: Any) -> Array:
        try:
            vector = np.array(values, np.float64, ndmin=1)
        except (TypeError, ValueError, OverflowError):
            raise MDLCodeError(f"An example must hold numbers, not {values!r}.") from None
        if not (np.abs(vector) <= _MAX_MAGNITUDE).all():
            raise MDLCodeError(
                f"An example must hold finite numbers of magnitude at most {_MAX_MAGNITUDE:g}."
            )
        return vector

    def _encode_example(self, example: Any) -> Array:
        return np.concatenate([super()._encode_example(example), [self._constant_feature]])

    def _predict_vector(self, vector: Array) -> bool:
        # A matrix product would round differently on different processors.
        return bool((self._coefficients * vector).sum() >= 0)

    def _correct_mistake(self, vector: Array, label: bool) -> None:
        self._coefficients += vector if label else -vector
        self._state = self._format_state()

    def _add_comparator_loss(self, vector: Array, label: bool) -> None:
        self._radius = max(self._radius, sqrt(vector @ vector))
        self._comparator.add_loss(vector if label else -vector)

    def _fit_comparator(self, vectors: Array, labels: Mask) -> None:
        signed_vectors = np.where(labels[:, None], vectors, -vectors)
        for cost in _SVM_COSTS if self._radius else ():
            normal = _fit_soft_margin(signed_vectors / self._radius, cost)
            if norm := sqrt(normal @ normal):
                candidate = _Comparator(normal / norm, gamma=self._radius / norm)
                candidate.add_loss(signed_vectors)
                self._comparator = min(
                    self._comparator, candidate, key=lambda item: item.compute_bound(self._radius)
                )

    @property
    def bound(self) -> float:
        return self._comparator.compute_bound(self._radius) * _ROUND_UP_FACTOR

    @property
    def guarantee(self) -> str:
        deviation = sqrt(self._comparator.squared_deviation)
        return (
            f"The bound is perceptron_bound(radius = {format_rounded_up(self._radius)}, "
            f"gamma = {self._comparator.gamma:.4g}, deviation = {format_rounded_up(deviation)}), "
            "on any stream."
        )

    @property
    def state(self) -> str:
        return self._state

    def _format_state(self) -> str:
        return f"bias {self.bias:.4g}; {self._format_weights(self.weights)}"


def _fit_soft_margin(signed_vectors: Float64Array, cost: float) -> Float64Array:
    """Minimise ‖u‖²/2 + cost·Σ max(0, 1 − u·z)² over the rows z, whose terms match the bound's."""
    from sklearn.svm import LinearSVC

    # The solver needs two classes. A zero row of the other class adds only a constant.
    rows = np.vstack([signed_vectors, np.zeros(signed_vectors.shape[1])])
    solver = LinearSVC(C=cost, dual=False, fit_intercept=False, max_iter=_SVM_MAX_ITERATIONS)
    with warnings.catch_warnings():
        # An unconverged comparator loosens the bound, but does not invalidate it.
        warnings.simplefilter("ignore")
        solver.fit(rows, np.arange(len(rows)) < len(signed_vectors))
    normal: Float64Array = solver.coef_[0]
    return normal
