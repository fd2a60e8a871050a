"""What the classifier and the regressor share."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.utils import _safe_indexing, check_array
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from mdlcode.api import select
from mdlcode.dataset import load_dataset
from mdlcode.dataset.splits import find_other_rows, get_default_pilot_size
from mdlcode.errors import MDLCodeError
from mdlcode.estimator.pipelines import find_fitted_steps
from mdlcode.model.derived_records import withhold_certificate
from mdlcode.model.importance import compute_importances
from mdlcode.model.reading import read_with_training_formats
from mdlcode.options import SelectOptions, Task, list_options
from mdlcode.tables import ReadOptions, Source, open_source
from mdlcode.tables.series import as_array
from mdlcode.utils.arrays import Array


@dataclass(eq=False, repr=False, kw_only=True)
class _Parameters(SelectOptions):
    transformer: Any = None


class MDLEstimator(_Parameters, BaseEstimator):  # type: ignore[misc]
    _task: ClassVar[Task]

    def _fit_selection(self, data: Any, targets: Array, sample_weight: Any, groups: Any) -> Source:
        """Set `selection_`, and return the features that it was selected on."""
        if self.task not in (None, self._task):
            raise MDLCodeError(f"{type(self).__name__} does {self._task}, not task={self.task!r}.")
        options = {name: getattr(self, name) for name in list_options(SelectOptions)}
        options.update(task=self._task, progress=bool(self.progress))
        for name, value in (("sample_weight", sample_weight), ("groups", groups)):
            options[name] = options[name] if value is None else value
        data = self._validate_features(data, reset=True)
        check_consistent_length(data, targets)
        self.transformer_ = None
        if self.transformer is not None:
            data, targets = self._fit_transformer(data, targets, options)
        source = open_source(data, ReadOptions())
        self._feature_names = source.names
        self.selection_ = select(source, targets, **options)
        self.feature_importances_ = self._compute_importances(source)
        if steps := find_fitted_steps():
            reason = (
                f"The pipeline fitted {', '.join(steps)} on the same rows, which invalidates it. "
                f"Use {type(self).__name__}(transformer=...), which fits such steps on other rows."
            )
            self.selection_ = withhold_certificate(self.selection_, reason)
            warnings.warn(f"No bound is given. {reason}", stacklevel=3)
        return source

    def _compute_importances(self, source: Source) -> Array:
        selection = self.selection_
        [(_, table)] = read_with_training_formats(
            selection, source, selection.settings.read_options
        )
        importances = compute_importances(selection, table)
        return np.array([importances.get(name, 0.0) for name in source.names])

    def _fit_transformer(
        self, data: Any, targets: Array, options: dict[str, Any]
    ) -> tuple[Any, Array]:
        """Fit it on a pilot of its own. Return the other rows, and restrict `options` to them."""
        if not isinstance(options["pilot"], int | float | None):
            raise MDLCodeError(
                "With a transformer, pilot must be a count or a fraction, not row indices."
            )
        dataset = load_dataset(data, targets, SelectOptions.from_keywords(options))
        rows = dataset.rows
        pilot_indices = replace(dataset, pilot=None).draw_pilot_indices(
            get_default_pilot_size(rows.n_units)
        )
        other_indices = find_other_rows(rows, pilot_indices)
        self.transformer_ = clone(self.transformer).fit(
            _safe_indexing(data, pilot_indices), targets[pilot_indices]
        )
        # The transformed table may lack the columns that these options name.
        options.update(
            groups=False if rows.unit_ids is None else rows.unit_ids[other_indices],
            sample_weight=None if rows.weights is None else rows.weights[other_indices],
        )
        return self._transform_features(_safe_indexing(data, other_indices)), targets[other_indices]

    def _read_features(self, data: Any) -> Source:
        check_is_fitted(self)
        features = self._transform_features(self._validate_features(data, reset=False))
        return Source(self._feature_names, open_source(features, ReadOptions()).frame)

    def _validate_features(self, data: Any, reset: bool) -> Any:
        """Check the input as scikit-learn does, but keep the types of a frame's columns."""
        data = data.collect() if hasattr(data, "collect") else data
        if not hasattr(data, "columns") or 0 in data.shape:
            rows = as_array(data) if isinstance(data, list | tuple) else data
            data = check_array(rows, dtype=None, ensure_all_finite=False, estimator=self)
        validate_data(self, data, reset=reset, skip_check_array=True)
        return data

    def _transform_features(self, data: Any) -> Any:
        if self.transformer_ is None:
            return data
        features = self.transformer_.transform(data)
        return features.toarray() if hasattr(features, "toarray") else features

    def _check_targets_given(self, targets: Any) -> None:
        if targets is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )

    @property
    def _repr_html_(self) -> Callable[[], str]:
        """A notebook shows a fitted estimator's program, unless `display` is set to "text"."""
        render_parameters: Callable[[], str] = super()._repr_html_
        return self.selection_._repr_html_ if self.__sklearn_is_fitted__() else render_parameters

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        bundle: dict[str, str] = super()._repr_mimebundle_(**options)
        return bundle | {"text/html": self._repr_html_()} if "text/html" in bundle else bundle

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.non_deterministic = self.time_limit is not None
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "selection_")
