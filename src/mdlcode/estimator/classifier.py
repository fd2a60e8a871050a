"""`select` as a scikit-learn classifier."""

from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from mdlcode.estimator.base import MDLEstimator
from mdlcode.model.prediction import apply_to_rows
from mdlcode.model.scoring import Scorer
from mdlcode.model.unknown_values import OnUnknown
from mdlcode.tables import Table, format_scalar
from mdlcode.utils.arrays import Array


class MDLClassifier(ClassifierMixin, MDLEstimator):  # type: ignore[misc]
    """A small readable program with a bound on its error. The parameters are those of `select`.

    Values may be numbers, text, dates or missing, so no encoder or imputer is needed. Behind a
    fitted pipeline step the bound is withheld: pass that step as `transformer` instead. If T
    settings are tried, as in a grid search, give each ``delta / T``.

    Attributes
    ----------
    selection_ : the `Selection`, with the program, its bound, `save`, `export` and `report`.
    classes_, n_features_in_, feature_names_in_ : as in scikit-learn.

    >>> ages = [[age] for age in range(200)]
    >>> MDLClassifier().fit(ages, [age >= 60 for [age] in ages]).predict([[20], [150]]).tolist()
    [False, True]
    """

    _task = "classification"

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:  # noqa: N803
        """Select a program on the rows of `X` and their labels `y`."""
        self._check_targets_given(y)
        labels = _convert_labels(y)
        check_classification_targets(labels)
        self.classes_ = np.unique(labels)
        self._fit_selection(X, labels, sample_weight, groups)
        return self

    def predict(self, X: Any, on_unknown: OnUnknown = "error") -> Array:  # noqa: N803
        """Return the program's label for each row. This is what the bound applies to."""
        features, selection = self._read_features(X), self.selection_

        def predict_labels(table: Table) -> Array:
            indices = selection.program.predict_indices(table, self.classes_.tolist())
            labels: Array = self.classes_.take(indices)
            return labels

        read_options = selection.settings.read_options
        return apply_to_rows(predict_labels, selection, features, read_options, on_unknown)

    def predict_proba(self, X: Any, on_unknown: OnUnknown = "error") -> Array:  # noqa: N803
        """Return each row's probabilities, in the order of `classes_`."""
        features = self._read_features(X)
        return self._reorder_columns(self.selection_.predict_proba(features, on_unknown=on_unknown))

    def decision_function(self, X: Any, on_unknown: OnUnknown = "error") -> Array:  # noqa: N803
        """Return a score that rises toward ``classes_[1]``, or else the probabilities."""
        features = self._read_features(X)
        label = Scorer.from_record(self.selection_).positive_label
        if label is None or len(self.classes_) != 2:
            return self.predict_proba(X, on_unknown)
        scores = self.selection_.decision_function(features, on_unknown=on_unknown)
        return (
            scores if format_scalar(label) == format_scalar(self.classes_.tolist()[1]) else -scores
        )

    def _reorder_columns(self, probabilities: Array) -> Array:
        """A class that only the transformer's rows had gets probability 0."""
        index_by_text = {
            format_scalar(label): index for index, label in enumerate(self.selection_.classes)
        }
        indices = [index_by_text.get(format_scalar(label), -1) for label in self.classes_.tolist()]
        return np.pad(probabilities, [(0, 0), (0, 1)])[:, indices]


def _convert_labels(y: Any) -> Array:
    # scikit-learn would turn pandas' nullable integers and Booleans into floats.
    if (
        hasattr(numpy_dtype := getattr(getattr(y, "dtype", None), "numpy_dtype", None), "kind")
        and not y.hasnans
    ):
        y = y.to_numpy(numpy_dtype)
    labels: Array = check_array(
        column_or_1d(y, warn=True), ensure_2d=False, dtype=None, input_name="y"
    )
    return labels
