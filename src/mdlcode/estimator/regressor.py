"""`select` as a scikit-learn regressor."""

from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils import check_array, column_or_1d

from mdlcode.estimator.base import MDLEstimator
from mdlcode.model.unknown_values import OnUnknown
from mdlcode.utils.arrays import Array


class MDLRegressor(RegressorMixin, MDLEstimator):  # type: ignore[misc]
    """A small readable program with a bound on its error. The parameters are those of `select`.

    Attributes
    ----------
    selection_ : the `Selection`, with the program, its `bound` and its `loss_cap`.
    n_features_in_, feature_names_in_ : as in scikit-learn.

    >>> ages = [[age] for age in range(200)]
    >>> fees = [30.0 if age >= 60 else 50.0 for [age] in ages]
    >>> MDLRegressor("tree").fit(ages, fees).predict([[20], [150]]).tolist()
    [50.0, 30.0]
    """

    _task = "regression"

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:  # noqa: N803
        """Select a program on the rows of `X` and their targets `y`."""
        self._check_targets_given(y)
        targets = check_array(
            column_or_1d(y, warn=True),
            ensure_2d=False,
            ensure_min_samples=2,
            dtype=np.float64,
            input_name="y",
        )
        self._fit_selection(X, targets, sample_weight, groups)
        return self

    def predict(self, X: Any, on_unknown: OnUnknown = "error") -> Array:  # noqa: N803
        features = self._read_features(X)
        return self.selection_.predict(features, on_unknown=on_unknown)

    def predict_interval(self, X: Any, on_unknown: OnUnknown = "error") -> Array:  # noqa: N803
        """Return the ends of each row's prediction interval, with shape (n_rows, 2)."""
        features = self._read_features(X)
        return self.selection_.predict_interval(features, on_unknown=on_unknown)
