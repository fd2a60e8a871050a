"""The SRM rule: minimise sample error plus penalty over a lazily generated sequence of classes."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import islice
from math import exp, inf
from typing import Any, NamedTuple, Protocol

from mdlcode.bounds.nonuniform import halve_epsilon
from mdlcode.bounds.uniform import FiniteCapacity, VCCapacity, compute_confidence_nats
from mdlcode.errors import MDLCodeError
from mdlcode.srm.weights import Weights
from mdlcode.utils.validation import check_count

# The limit on `min_classes`, each of which is fitted and stored.
MAX_FORCED_CLASSES = 100_000
EXHAUSTED_MESSAGE = "Every class was tried or ruled out."


class Capacity(Protocol):
    """The penalty of a class on m rows, where `nats` is ln(1/δ)."""

    def compute_epsilon(self, m: int, nats: float) -> float: ...


class FitResult(NamedTuple):
    """The output of a class's learner. Only the selected class's hypothesis is built."""

    build_hypothesis: Callable[[], Any]
    n_errors: int
    is_exact: bool


class CandidateClass(NamedTuple):
    """One class. `extra_nats` divides its weight among several classes of the same capacity."""

    name: str
    capacity: Capacity
    fit: Callable[[], FitResult]
    extra_nats: float = 0.0


@dataclass(frozen=True, slots=True, kw_only=True)
class ClassResult:
    """A class that was fitted. The true error of its hypothesis is at most `objective`.

    `exact` means that no member of the class makes fewer than `n_errors` errors.
    """

    family: str
    n: int
    name: str
    n_errors: int
    error: float
    penalty: float
    exact: bool
    weight_nats: float
    delta: float = field(repr=False)
    capacity: Capacity | None = field(repr=False, compare=False)
    build_hypothesis: Callable[[], Any] = field(repr=False, compare=False)

    @property
    def objective(self) -> float:
        return self.error + self.penalty

    @property
    def weight(self) -> float:
        return exp(-self.weight_nats)

    def sample_size(self, epsilon: float) -> int | None:
        """Rows after which exact SRM is within ε of every member of this class.

        None for a class that is measured neither by its size nor by its VC dimension.
        """
        return self._compute_sample_size(epsilon, self.weight_nats)

    def nonuniform_cost(self, epsilon: float) -> int | None:
        """`sample_size` minus that of a learner that is given the class."""
        nonuniform, uniform = self.sample_size(epsilon), self._compute_sample_size(epsilon, 0)
        return None if nonuniform is None or uniform is None else nonuniform - uniform

    def _compute_sample_size(self, epsilon: float, weight_nats: float) -> int | None:
        if not isinstance(self.capacity, FiniteCapacity | VCCapacity):
            return None
        nats = compute_confidence_nats(self.delta) + weight_nats
        return self.capacity.compute_sample_size(halve_epsilon(epsilon), nats)

    def to_dict(self) -> dict[str, Any]:
        """Return the fields as JSON-compatible values."""
        names = "family n name weight n_errors error penalty objective exact"
        return {name: getattr(self, name) for name in names.split()}


class SearchResult(NamedTuple):
    """The fitted classes, why the search ended, and whether it ruled out all other classes."""

    classes: list[ClassResult]
    stop_reason: str
    is_complete: bool


def find_best_class(classes: Iterable[ClassResult]) -> ClassResult:
    """Return the first class with the minimum objective."""
    return min(classes, key=lambda fitted_class: fitted_class.objective)


def minimise_structural_risk(
    family: str,
    candidates: Iterable[CandidateClass],
    weights: Weights,
    m: int,
    delta: float,
    *,
    is_growing: bool,
    min_errors: int = 0,
    max_classes: float = inf,
    min_classes: int = 0,
) -> SearchResult:
    """Fit each class that could have the minimum objective, and stop when no later one can.

    `is_growing` asserts that capacities never decrease, and `min_errors` is a lower bound on the
    errors of all hypotheses. Neither affects the validity of a bound. The first `min_classes` are
    fitted even if they cannot be selected.
    """
    min_classes = check_count("min_classes", min_classes, 0, MAX_FORCED_CLASSES)
    max_classes = min(max_classes, weights.n_validated_classes)
    confidence_nats, min_error_rate = compute_confidence_nats(delta), min_errors / m
    results: list[ClassResult] = []
    best_objective, previous_penalty, n = inf, 0.0, 0
    candidates = islice(candidates, None if max_classes == inf else int(max_classes))
    for n, candidate in enumerate(candidates, 1):
        unweighted_penalty = _compute_monotone_penalty(candidate.capacity, m, confidence_nats)
        if is_growing and unweighted_penalty < previous_penalty:
            raise MDLCodeError(
                f"{candidate.name} is smaller than the previous class, so the union is not growing."
            )
        previous_penalty = unweighted_penalty
        upper_bound = best_objective if n > min_classes else inf
        min_capacity = candidate.capacity if is_growing else FiniteCapacity(1)
        min_nats = confidence_nats + weights.get_min_nats_from(n)
        if min_error_rate + _compute_monotone_penalty(min_capacity, m, min_nats) >= upper_bound:
            return SearchResult(results, f"No class from n = {n} on can win.", is_complete=True)
        weight_nats = weights.get_nats(n) + candidate.extra_nats
        penalty = candidate.capacity.compute_epsilon(m, confidence_nats + weight_nats)
        if min_error_rate + penalty >= upper_bound:
            continue
        fit = candidate.fit()
        results.append(
            ClassResult(
                family=family,
                n=n,
                name=candidate.name,
                n_errors=fit.n_errors,
                error=fit.n_errors / m,
                penalty=penalty,
                exact=fit.is_exact or fit.n_errors <= min_errors,
                weight_nats=weight_nats,
                delta=delta,
                capacity=candidate.capacity,
                build_hypothesis=fit.build_hypothesis,
            )
        )
        best_objective = min(best_objective, results[-1].objective)
    if not results:
        raise MDLCodeError("The union has no class with a weight above 0.")
    if n == max_classes < weights.n_classes:
        stop_reason = f"Stopped after {n:,} classes, and a later one might win."
        return SearchResult(results, stop_reason, is_complete=False)
    return SearchResult(results, EXHAUSTED_MESSAGE, is_complete=True)


def _compute_monotone_penalty(capacity: Capacity, m: int, nats: float) -> float:
    """Return a lower bound on the penalty of this class and of every larger one."""
    # Sauer's bound overshoots just below d = 2m, so a larger class can have a smaller penalty.
    return min(capacity.compute_epsilon(m, nats), VCCapacity(2 * m).compute_epsilon(m, nats))
