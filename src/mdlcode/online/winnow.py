"""Winnow (Littlestone 1988), for monotone disjunctions of a few of many Boolean features."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mdlcode.bounds import winnow_bound
from mdlcode.online.learner import check_labels
from mdlcode.online.linear import LinearLearner
from mdlcode.utils.arrays import Array, Float64Array, Mask


class Winnow(LinearLearner):
    """Predict True if the weights of the true features sum to at least the number of features.

    Weights start at 1. A missed positive doubles the weights of its true features, and a missed
    negative halves them. `bound` holds on any stream, with or without noise.

    >>> learner = Winnow(4)
    >>> learner.run([([1, 0, 0, 1], True), ([0, 1, 1, 1], False)] * 3).mistakes
    3
    >>> learner.weights.tolist()
    [4.0, 0.5, 0.5, 2.0]
    """

    name = "Winnow"

    def __init__(self, features: int | Sequence[str]) -> None:
        super().__init__(features)
        # Exponents are stored too, so that a weight that underflows to 0 can recover.
        self._exponents = np.zeros(self.n_features, np.int64)
        self._weights = np.ones(self.n_features)
        self._comparator_indices: list[int] = []
        self._n_attribute_errors = 0
        self._state = self._format_weights(self._weights)

    @property
    def weights(self) -> Float64Array:
        return self._weights.copy()

    def _encode_values(self, values: Any) -> Array:
        return np.array(check_labels(values, "An example"), ndmin=1)

    def _predict_vector(self, vector: Array) -> bool:
        return bool(self._weights[vector].sum() >= self.n_features)

    def _correct_mistake(self, vector: Array, label: bool) -> None:
        self._exponents[vector] += 1 if label else -1
        self._weights[vector] = np.ldexp(1.0, self._exponents[vector])
        self._state = self._format_weights(self._weights)

    def _add_comparator_loss(self, vector: Array, label: bool) -> None:
        n_true = int(np.count_nonzero(vector[self._comparator_indices]))
        self._n_attribute_errors += n_true == 0 if label else n_true

    def _fit_comparator(self, vectors: Array, labels: Mask) -> None:
        """Greedy set cover: add the feature that lowers the bound most, while any does."""
        uncovered, negative_counts = vectors[labels], vectors[~labels].sum(axis=0)
        feature_costs = negative_counts + (self.n_features - 1).bit_length()
        gains = uncovered.sum(axis=0) - feature_costs
        indices: list[int] = []
        while gains.max() > 0:
            indices.append(int(gains.argmax()))
            is_covered = uncovered[:, indices[-1]]
            gains -= uncovered[is_covered].sum(axis=0)
            uncovered = uncovered[~is_covered]
        n_errors = len(uncovered) + int(negative_counts[indices].sum())
        if winnow_bound(self.n_features, len(indices), n_errors) < self.bound:
            self._comparator_indices, self._n_attribute_errors = indices, n_errors

    @property
    def bound(self) -> int:
        n_relevant = len(self._comparator_indices)
        return winnow_bound(self.n_features, n_relevant, self._n_attribute_errors)

    @property
    def guarantee(self) -> str:
        return (
            f"The bound is winnow_bound(variables = {self.n_features}, "
            f"relevant = {len(self._comparator_indices)}, "
            f"attribute_errors = {self._n_attribute_errors}), on any stream."
        )

    @property
    def state(self) -> str:
        return self._state
