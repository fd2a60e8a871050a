"""The hierarchy of half-spaces on a growing set of features."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice
from typing import Any, Unpack

import numpy as np

from mdlcode.bounds.nonuniform import compute_log_binomial
from mdlcode.bounds.uniform import VCCapacity
from mdlcode.errors import MDLCodeError, suggest_name
from mdlcode.srm.hyperplanes import FeatureSample, Hyperplane, fit_bias, fit_logistic, rank_features
from mdlcode.srm.models import Linear
from mdlcode.srm.result import Result
from mdlcode.srm.rule import CandidateClass, FitResult, find_best_class, minimise_structural_risk
from mdlcode.srm.task import BinaryTask, TowerOptions
from mdlcode.srm.terms import Term
from mdlcode.srm.weights import WeightsLike, resolve_weights
from mdlcode.utils.arrays import Float64Array
from mdlcode.utils.validation import check_count

ORDERS = ("pilot", "given", "data")


def feature_tower(
    data: Any,
    target: Any,
    columns: Iterable[str] | None = None,
    *,
    order: str | None = None,
    max_features: int | None = None,
    min_classes: int = 0,
    weights: WeightsLike = "basel",
    **options: Unpack[TowerOptions],
) -> Result:
    """Select the number of features of a half-space. Class n has VC dimension n + 1.

    With `order` "given" it uses the first n of `columns`, and with "pilot" the n that the pilot
    ranks first. With "data" the certified rows rank them, and the penalty covers that choice. The
    default is "pilot" unless there is none or `columns` are named. One feature is fitted exactly;
    more by logistic regression, with the bias then set to minimise the errors.
    """
    if order not in (None, *ORDERS):
        raise MDLCodeError(f"There is no order {order!r}. {suggest_name(str(order), ORDERS)}")
    task = BinaryTask(data, target, **options)
    if order is None:
        order = "pilot" if columns is None and task.pilot.n_rows else "given"
    if order == "pilot" and not task.pilot.n_rows:
        raise MDLCodeError('There is no pilot to order the features. Use order "given" or "data".')
    names = task.select_columns(columns)
    terms = task.build_terms(names if order == "given" else sorted(names))
    sample, n_classes = task.build_sample(terms), len(terms)
    if max_features is not None:
        n_classes = min(n_classes, check_count("max_features", max_features, 1))
    class_weights = resolve_weights(weights, n_classes if isinstance(weights, str) else None)
    ranking: Iterable[int] = range(n_classes)
    if order != "given":
        ranking = rank_features(
            task.build_sample(terms, of_pilot=True) if order == "pilot" else sample
        )
    search = minimise_structural_risk(
        "features",
        _generate_classes(sample, terms, islice(ranking, n_classes), order == "data"),
        class_weights,
        sample.n_rows,
        task.delta,
        is_growing=True,
        min_classes=min_classes,
    )
    model = Linear.from_hyperplane(find_best_class(search.classes).build_hypothesis(), terms)
    return task.build_result(search, model, class_weights.name, details={"order": order})


def _generate_classes(
    sample: FeatureSample, terms: list[Term], ranking: Iterable[int], is_any_subset: bool
) -> Iterator[CandidateClass]:
    """Yield class n: the first n features of `ranking` or, with `is_any_subset`, any n."""
    fitter = _NestedFitter(sample, is_any_subset)
    indices: list[int] = []
    for n, index in enumerate(ranking, 1):
        indices = [*indices, index]
        if is_any_subset:
            name, extra_nats = (
                f"any {n} of {len(terms)} features",
                compute_log_binomial(len(terms), n),
            )
        else:
            name = f"{n} features, to {terms[index]}" if n > 1 else f"{terms[index]} alone"
            extra_nats = 0
        yield CandidateClass(name, VCCapacity(n + 1), partial(fitter.fit, indices), extra_nats)


class _NestedFitter:
    """Fits nested classes in order. Each contains the previous, so the errors never increase."""

    def __init__(self, sample: FeatureSample, is_any_subset: bool) -> None:
        self._sample, self._is_any_subset = sample, is_any_subset
        self._subsample = sample.subsample_for_solver()
        self._best_plane = fit_bias(np.zeros(sample.n_features), sample)
        self._min_errors = sample.count_errors(self._best_plane)
        self._logistic_plane = Hyperplane(np.zeros(0), 0)

    def fit(self, indices: list[int]) -> FitResult:
        for direction in self._propose_directions(indices):
            plane = fit_bias(direction, self._sample)
            if (n_errors := self._sample.count_errors(plane)) < self._min_errors:
                self._best_plane, self._min_errors = plane, n_errors
        best_plane = self._best_plane
        return FitResult(lambda: best_plane, self._min_errors, is_exact=len(indices) == 1)

    def _propose_directions(self, indices: list[int]) -> Float64Array:
        if len(indices) == 1:
            axes = np.eye(self._sample.n_features)
            return axes if self._is_any_subset else axes[indices]
        previous = self._logistic_plane
        initial_weights = np.pad(previous.weights, (0, len(indices) - len(previous.weights)))
        self._logistic_plane = fit_logistic(
            self._subsample._replace(features=self._subsample.features[:, indices]),
            Hyperplane(initial_weights, previous.bias),
        )
        directions = np.zeros((1, self._sample.n_features))
        directions[0, indices] = self._logistic_plane.weights
        return directions
