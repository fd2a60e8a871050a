"""The SRM rule over a union of the user's own classes."""

from collections.abc import Callable, Iterable, Mapping, Sized
from copy import deepcopy
from dataclasses import KW_ONLY, dataclass
from functools import partial
from itertools import count
from math import inf
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mdlcode.bounds.nonuniform import halve_epsilon
from mdlcode.bounds.uniform import FiniteCapacity, VCCapacity
from mdlcode.errors import MDLCodeError
from mdlcode.srm.result import Result
from mdlcode.srm.rule import CandidateClass, FitResult, find_best_class, minimise_structural_risk
from mdlcode.srm.weights import DEFAULT_CLASS_LIMIT, MAX_CLASSES, WeightsLike, resolve_weights
from mdlcode.utils.arrays import Array
from mdlcode.utils.validation import check_count, check_delta


@dataclass(frozen=True)
class HypothesisClass:
    """A learner, with its class's `size` or an upper bound `vc` on its VC dimension.

    The learner is a function from (x, y) to a hypothesis, or a scikit-learn classifier. A
    hypothesis is a function from x to labels, or has `predict`. `exact` asserts that the
    learner minimises the errors over the class.
    """

    learner: Any
    _: KW_ONLY
    size: int | None = None
    vc: int | None = None
    name: str | None = None
    exact: bool = False

    def __post_init__(self) -> None:
        if not callable(self.learner) and not hasattr(self.learner, "fit"):
            raise MDLCodeError(f"learner must be a function or have `fit`, not {self.learner!r}.")
        self.create_capacity()

    def create_capacity(self) -> FiniteCapacity | VCCapacity:
        """Return the measure of the class that sets its penalty."""
        if self.vc is None and self.size is not None:
            return FiniteCapacity(self.size)
        if self.size is None and self.vc is not None:
            return VCCapacity(self.vc)
        raise MDLCodeError("A HypothesisClass needs exactly one of size and vc.")


def singletons(hypotheses: Iterable[Any] | Mapping[str, Any]) -> Iterable[HypothesisClass]:
    """Make each hypothesis a class of its own. A mapping names them; a generator stays lazy."""

    def create_singleton(name: str | None, hypothesis: Any) -> HypothesisClass:
        return HypothesisClass(lambda x, y: hypothesis, size=1, name=name, exact=True)

    if isinstance(hypotheses, Mapping):
        return [create_singleton(name, hypothesis) for name, hypothesis in hypotheses.items()]
    classes = (create_singleton(None, hypothesis) for hypothesis in hypotheses)
    return list(classes) if isinstance(hypotheses, Sized) else classes


def minimise(
    classes: Iterable[HypothesisClass] | Callable[[int], HypothesisClass],
    x: Any,
    y: ArrayLike,
    *,
    weights: WeightsLike = "basel",
    delta: float = 0.05,
    epsilon: float = 0.1,
    growing: bool = False,
    max_classes: int | None = None,
    min_classes: int = 0,
) -> Result:
    """Choose the hypothesis with the least sample error plus penalty, over a union of classes.

    `classes` is a list, a generator, or a function from n = 1, 2, ... to class n. They and the
    weights must be fixed without looking at (x, y), whose rows must be i.i.d. `growing` asserts
    that no class is smaller than one before it, which lets the search stop far sooner. The first
    `min_classes` are fitted even if they cannot be selected, for example for a plot.

    >>> x = np.arange(2000) % 100
    >>> rules = {"never": lambda x: x < 0, "x ≥ 50": lambda x: x >= 50}
    >>> minimise(singletons(rules), x, x >= 45)
    <SRM result: x ≥ 50, bound 0.08733>
    """
    delta = check_delta(delta)
    halve_epsilon(epsilon)
    labels = _check_labels(x, y)
    if callable(classes):
        classes = map(classes, count(1))
    if not isinstance(classes, Iterable):
        raise MDLCodeError("classes must be a list, a generator, or a function of n.")
    n_classes = len(classes) if isinstance(classes, Sized) else None
    if n_classes == 0:
        raise MDLCodeError("The union has no classes.")
    if max_classes is not None:
        class_limit = check_count("max_classes", max_classes, 1, MAX_CLASSES)
        n_classes = min(class_limit, n_classes or class_limit)
    class_weights = resolve_weights(weights, n_classes)
    is_binary = len(set(labels.tolist())) <= 2
    candidates = (
        _create_candidate(n, hypothesis_class, x, labels, is_binary)
        for n, hypothesis_class in enumerate(classes, 1)
    )
    search = minimise_structural_risk(
        "union",
        candidates,
        class_weights,
        len(labels),
        delta,
        is_growing=growing,
        max_classes=DEFAULT_CLASS_LIMIT if class_weights.n_classes == inf else inf,
        min_classes=min_classes,
    )
    choice = find_best_class(search.classes)
    hypothesis = choice.build_hypothesis()
    if _count_errors(hypothesis, x, labels, choice.name) != choice.n_errors:
        raise MDLCodeError(
            f"The hypothesis of {choice.name} has changed since it was fitted. Each learner must "
            "return an object of its own, which always gives a row the same label."
        )
    return Result(
        choice=choice,
        table=tuple(search.classes),
        hypothesis=hypothesis,
        n_errors=choice.n_errors,
        n_rows=len(labels),
        delta=delta,
        epsilon=epsilon,
        weights=class_weights.name,
        complete=search.is_complete,
        stopped=search.stop_reason,
        predictor=partial(_predict_labels, hypothesis),
    )


def _check_labels(x: Any, y: ArrayLike) -> Array:
    labels = np.asarray(y)
    if labels.ndim != 1 or not len(labels):
        raise MDLCodeError("y must be a list of labels, one for each row.")
    n_rows = x.shape[0] if hasattr(x, "shape") else len(x) if isinstance(x, Sized) else None
    if n_rows != len(labels):
        raise MDLCodeError(f"There are {len(labels)} labels, so x must have as many rows.")
    return labels


def _create_candidate(
    n: int, hypothesis_class: HypothesisClass, x: Any, y: Array, is_binary: bool
) -> CandidateClass:
    if not isinstance(hypothesis_class, HypothesisClass):
        raise MDLCodeError(f"Class {n} must be a HypothesisClass, not {hypothesis_class!r}.")
    name = f"class {n}" if hypothesis_class.name is None else str(hypothesis_class.name)
    if hypothesis_class.vc is not None and not is_binary:
        raise MDLCodeError(f"{name} has a VC dimension, which applies to two labels only.")

    def fit() -> FitResult:
        learner = hypothesis_class.learner
        if hasattr(learner, "fit"):
            hypothesis = deepcopy(learner)
            hypothesis.fit(x, y)
        else:
            hypothesis = learner(x, y)
        return FitResult(
            lambda: hypothesis, _count_errors(hypothesis, x, y, name), hypothesis_class.exact
        )

    return CandidateClass(name, hypothesis_class.create_capacity(), fit)


def _count_errors(hypothesis: Any, x: Any, y: Array, name: str) -> int:
    predictions = _predict_labels(hypothesis, x)
    if predictions.shape != y.shape:
        raise MDLCodeError(
            f"The hypothesis of {name} must give one label for each of the {len(y)} rows, "
            f"not an array of shape {predictions.shape}."
        )
    return int((predictions != y).sum())


def _predict_labels(hypothesis: Any, x: Any) -> Array:
    function = getattr(hypothesis, "predict", hypothesis)
    if not callable(function):
        raise MDLCodeError(
            f"A hypothesis must be a function or have `predict`, not {hypothesis!r}."
        )
    return np.asarray(function(x))
