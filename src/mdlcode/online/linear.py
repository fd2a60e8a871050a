"""What the Perceptron and Winnow share: feature vectors, and a bound relative to a comparator.

Their mistake bounds hold on any stream for every fixed comparator, a hyperplane or a disjunction.
So the comparator can be fitted in hindsight. It affects the reported bound and no prediction.
"""

from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from mdlcode.errors import MDLCodeError
from mdlcode.online.learner import Learner
from mdlcode.online.trace import Trace, format_printable
from mdlcode.utils.arrays import Array, Mask
from mdlcode.utils.validation import check_count

MAX_FEATURES = 10**6
# Feature values stored for fitting the comparator. More can tighten the bound on a long stream,
# at a cost in memory and time. After that the comparator is fixed, and its loss is still counted.
_MAX_STORED_VALUES = 2**21
_MAX_STORED_EXAMPLES = 2**15
_MIN_STORED_EXAMPLES = 16
# The comparator is refitted whenever the example count grows by this factor. A smaller one
# tightens the bounds of intermediate rounds, and costs more fits.
_REFIT_GROWTH_FACTOR = 4
_MAX_DISPLAYED_WEIGHTS = 5


class LinearLearner(Learner):
    """A linear threshold learner on `features`: their number, or a list of their names.

    An example is a sequence of values in that order, or a mapping from the names.
    """

    def __init__(self, features: int | Sequence[str]) -> None:
        super().__init__()
        if isinstance(features, Iterable) and not isinstance(features, str):
            self._feature_names: list[str] | None = list(features)
            features = len(self._feature_names)
        else:
            self._feature_names = None
        self.n_features = check_count("The number of features", features, 1, MAX_FEATURES)
        self._capacity = min(
            _MAX_STORED_EXAMPLES, max(_MIN_STORED_EXAMPLES, _MAX_STORED_VALUES // self.n_features)
        )
        self._stored_vectors: list[Array] = []
        self._stored_labels: list[bool] = []
        self._n_fitted = 0

    @abstractmethod
    def _encode_values(self, values: Any) -> Array:
        """Validate the values of an example, and return a new feature vector."""

    @abstractmethod
    def _predict_vector(self, vector: Array) -> bool: ...

    @abstractmethod
    def _correct_mistake(self, vector: Array, label: bool) -> None: ...

    @abstractmethod
    def _add_comparator_loss(self, vector: Array, label: bool) -> None:
        """Count the current comparator's loss on one more example."""

    @abstractmethod
    def _fit_comparator(self, vectors: Array, labels: Mask) -> None:
        """Replace the comparator if another has a smaller bound on these, all examples so far."""

    def predict(self, example: Any) -> bool:
        return self._predict_vector(self._encode_example(example))

    def run(self, stream: Iterable[Any], labels: Iterable[object] | None = None) -> Trace:
        super().run(stream, labels)
        self._refit_comparator()
        return self.trace

    def _learn_example(self, example: Any, label: bool) -> bool:
        vector = self._encode_example(example)
        prediction = self._predict_vector(vector)
        if prediction != label:
            self._correct_mistake(vector, label)
        self._add_comparator_loss(vector, label)
        if self._n_fitted < self._capacity:
            self._stored_vectors.append(vector)
            self._stored_labels.append(label)
            next_fit_size = min(self._capacity, _REFIT_GROWTH_FACTOR * self._n_fitted)
            if len(self._stored_labels) >= next_fit_size:
                self._refit_comparator()
        return prediction

    def _refit_comparator(self) -> None:
        if len(self._stored_labels) > self._n_fitted:
            self._fit_comparator(np.array(self._stored_vectors), np.array(self._stored_labels))
            self._n_fitted = len(self._stored_labels)
        if self._n_fitted == self._capacity:
            self._stored_vectors, self._stored_labels = [], []

    def _encode_example(self, example: Any) -> Array:
        if isinstance(example, Mapping):
            names = self._feature_names or [f"x{index + 1}" for index in range(self.n_features)]
            if missing := [name for name in names if name not in example]:
                raise MDLCodeError(f"The example has no value for {missing[0]!r}.")
            example = [example[name] for name in names]
        vector = self._encode_values(example)
        if vector.shape != (self.n_features,):
            raise MDLCodeError(
                f"An example needs {self.n_features} values, not an array of shape {vector.shape}."
            )
        return vector

    def _get_feature_name(self, index: int) -> str:
        names = self._feature_names
        return f"x{index + 1}" if names is None else format_printable(names[index])

    def _format_weights(self, weights: Array) -> str:
        """List the weights of largest magnitude, by feature name."""
        indices = np.argsort(-np.abs(weights), kind="stable")[:_MAX_DISPLAYED_WEIGHTS].tolist()
        terms = [f"{self._get_feature_name(index)}: {weights[index]:.4g}" for index in indices]
        n_omitted = self.n_features - len(terms)
        return f"weights {', '.join(terms)}" + (f" and {n_omitted} more" if n_omitted else "")
