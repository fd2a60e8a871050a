"""Four certificates for a maximum-margin hyperplane. Each is a family of classes.

The features, and their scaling to unit variance, must have been fixed without these rows.
"""

from collections.abc import Sequence
from functools import cached_property
from math import inf, log, sqrt
from typing import NamedTuple

import numpy as np

from mdlcode.bounds import binomial_bound, compression_bound
from mdlcode.bounds.capacity import compute_margin_penalty
from mdlcode.bounds.nonuniform import compute_log_binomial, compute_weight_nats
from mdlcode.bounds.tails import LN2
from mdlcode.bounds.uniform import VCCapacity
from mdlcode.srm.hyperplanes import FeatureSample, Hyperplane, fit_bias, fit_soft_margin
from mdlcode.srm.rule import CandidateClass, ClassResult, FitResult, minimise_structural_risk
from mdlcode.srm.weights import Weights, resolve_weights
from mdlcode.utils.arrays import Float64Array

# Finer grids find tighter bounds and need more fits. The size of `SVM_COSTS` also enters the
# compression bound, and a later margin gets a smaller weight.
SVM_COSTS = tuple(10.0**power for power in range(-3, 7))
DEFAULT_MARGINS = tuple(2 ** (-step / 2) for step in range(24))
_MAX_INTEGER_WEIGHTS = (1, 2, 3, 5, 7, 11, 15, 23, 31, 63, 127, 255, 1023)
# A rounded bias is a multiple of 1/4, so that it can fall between sums of a few unit weights.
_BIAS_DENOMINATOR = 4
# The regularisation path ends when the fit changes by less than this fraction of its norm.
_PATH_TOLERANCE = 0.003
# A support vector has a functional margin of at most 1, plus a tolerance for the solver.
_MAX_SUPPORT_MARGIN = 1.001


class MarginCapacity(NamedTuple):
    """Hyperplanes of norm 1, with an error for each row that is wrong or nearer than `gamma`."""

    gamma: float
    sum_sq_norms: float

    def compute_epsilon(self, m: int, nats: float) -> float:
        return compute_margin_penalty(m, self.sum_sq_norms, self.gamma, nats)


class _CertifiedPlane(NamedTuple):
    plane: Hyperplane
    n_errors: int
    error_rate: float
    bound: float
    weight_nats: float


class MarginCertifier:
    """Fits hyperplanes to `sample`, and certifies them by each family at the level `delta`."""

    def __init__(self, sample: FeatureSample, delta: float) -> None:
        self._sample, self._m, self._delta = sample, sample.n_rows, delta
        # Dividing by this makes a row's mean squared norm about 1, like that of the constant.
        self._scale = sqrt(sample.n_features)

    def _fit_plane(self, sample: FeatureSample, cost: float) -> Hyperplane:
        plane = fit_soft_margin(sample._replace(features=sample.features / self._scale), cost)
        return Hyperplane(plane.weights / self._scale, plane.bias)

    @cached_property
    def _plane_by_cost(self) -> dict[float, Hyperplane]:
        """The regularisation path: the fit at each cost, until it converges."""
        subsample, plane_by_cost, previous = self._sample.subsample_for_solver(), {}, None
        for cost in SVM_COSTS:
            plane_by_cost[cost] = plane = self._fit_plane(subsample, cost)
            if previous is not None:
                change = Hyperplane(plane.weights - previous.weights, plane.bias - previous.bias)
                if self._compute_norm(change) <= _PATH_TOLERANCE * self._compute_norm(plane):
                    break
            previous = plane
        return plane_by_cost

    def _compute_norm(self, plane: Hyperplane) -> float:
        return Hyperplane(plane.weights * self._scale, plane.bias).norm

    def _compute_functional_margins(self, plane: Hyperplane) -> Float64Array:
        return self._sample.signs * plane.compute_scores(self._sample.features)

    def _compute_margins(self, plane: Hyperplane) -> Float64Array:
        """Return each row's signed distance from `plane`, with (w, b) scaled to norm 1."""
        return self._compute_functional_margins(plane) / (self._compute_norm(plane) or 1)

    def compute_max_margin(self) -> float:
        """Return the largest margin of any fit, which is ≤ 0 if none separates the rows."""
        planes = self._plane_by_cost.values()
        return max(float(self._compute_margins(plane).min()) for plane in planes)

    @cached_property
    def squared_norms(self) -> Float64Array:
        """Each row's squared norm, with the constant 1 appended."""
        features = self._sample.features
        unscaled: Float64Array = np.einsum("ij,ij->i", features, features)
        return unscaled / self._scale**2 + 1

    @cached_property
    def _most_accurate_plane(self) -> Hyperplane:
        planes = [*reversed(self._plane_by_cost.values())]
        shifted_planes = [fit_bias(plane.weights, self._sample) for plane in planes]
        return min(planes + shifted_planes, key=self._sample.count_errors)

    def certify_by_vc(self) -> list[ClassResult]:
        """Ignore the margin: hyperplanes in p features have VC dimension p + 1."""
        plane, dimension = self._most_accurate_plane, self._sample.n_features + 1
        fit = FitResult(lambda: plane, self._sample.count_errors(plane), is_exact=dimension == 2)
        name = f"any hyperplane, VC {dimension}"
        candidates = [CandidateClass(name, VCCapacity(dimension), lambda: fit)]
        return minimise_structural_risk(
            "vc", candidates, resolve_weights([1], 1), self._m, self._delta, is_growing=True
        ).classes

    def certify_by_margin(self, gammas: Sequence[float], weights: Weights) -> list[ClassResult]:
        """Count the rows nearer than each of the `gammas`, which are fixed in advance."""
        planes = [*self._plane_by_cost.values(), self._most_accurate_plane]
        margins_by_plane = [self._compute_margins(plane) for plane in planes]
        sum_sq_norms = float(self.squared_norms.sum())

        def create_candidate(gamma: float) -> CandidateClass:
            def fit() -> FitResult:
                error_counts = [int((~(margins >= gamma)).sum()) for margins in margins_by_plane]
                plane = planes[error_counts.index(min(error_counts))]
                return FitResult(lambda: plane, min(error_counts), is_exact=False)

            return CandidateClass(f"margin {gamma:.4g}", MarginCapacity(gamma, sum_sq_norms), fit)

        return minimise_structural_risk(
            "margin", map(create_candidate, gammas), weights, self._m, self._delta, is_growing=False
        ).classes

    def certify_by_compression(self) -> list[ClassResult]:
        """Encode a cost and k support vectors, and refit the hyperplane on those rows alone."""
        sample, m, best_bound = self._sample, self._m, inf
        support_by_cost = {
            cost: np.flatnonzero(
                (sample.signs != 0)
                & (self._compute_functional_margins(plane) < _MAX_SUPPORT_MARGIN)
            )
            for cost, plane in self._plane_by_cost.items()
        }
        results: list[ClassResult] = []
        for cost in sorted(support_by_cost, key=lambda cost: len(support_by_cost[cost])):
            k = len(support := support_by_cost[cost])
            # The weight is that of class k + 1, since k may be 0.
            nats = compute_log_binomial(m, k) + compute_weight_nats("basel", k + 1)
            nats += log(len(SVM_COSTS))
            if compression_bound(0, m, k, nats / LN2, self._delta) >= best_bound:
                break
            # Sorted by value, so that the row order carries no information to the solver.
            support_sample = sample.take_rows(support)
            order = np.lexsort([*support_sample.features.T, support_sample.positive])
            plane = self._fit_plane(support_sample.take_rows(order), cost)
            n_errors = int(np.delete(sample.find_errors(plane), support).sum())
            bound = compression_bound(n_errors, m, k, nats / LN2, self._delta)
            certified = _CertifiedPlane(plane, n_errors, n_errors / max(1, m - k), bound, nats)
            name = f"{k} support vectors"
            results.append(self._create_result("compression", len(results) + 1, name, certified))
            best_bound = min(best_bound, bound)
        return results

    def certify_by_rounding(self) -> list[ClassResult]:
        """Round the weights to integers, encode each by Elias gamma, and recount the errors."""
        min_errors, best_bound = self._sample.count_errors(self._most_accurate_plane), inf
        results: list[ClassResult] = []
        for n, max_weight in enumerate(_MAX_INTEGER_WEIGHTS, 1):
            planes = self._plane_by_cost.values()
            roundings = sorted({_round_weights(plane.weights, max_weight) for plane in planes})
            certified = min(map(self._certify_rounding, roundings), key=lambda item: item.bound)
            bits = certified.weight_nats / LN2
            name = f"weights within ±{max_weight}, {round(bits)} bits"
            results.append(self._create_result("rounded", n, name, certified))
            best_bound = min(best_bound, certified.bound)
            if binomial_bound(min_errors, self._m, bits, self._delta) >= best_bound:
                break
        return results

    def _certify_rounding(self, integer_weights: tuple[float, ...]) -> _CertifiedPlane:
        unrounded = fit_bias(np.array(integer_weights), self._sample)
        numerator = float(np.floor(unrounded.bias * _BIAS_DENOMINATOR))
        planes = [
            Hyperplane(unrounded.weights, value / _BIAS_DENOMINATOR)
            for value in (numerator, numerator + 1)
        ]
        n_errors_by_plane = {plane: self._sample.count_errors(plane) for plane in planes}
        plane = min(planes, key=n_errors_by_plane.__getitem__)
        n_errors = n_errors_by_plane[plane]
        bits = compute_code_length([*plane.weights, plane.bias * _BIAS_DENOMINATOR])
        bound = binomial_bound(n_errors, self._m, bits, self._delta)
        return _CertifiedPlane(plane, n_errors, n_errors / self._m, bound, bits * LN2)

    def _create_result(
        self, family: str, n: int, name: str, certified: _CertifiedPlane
    ) -> ClassResult:
        return ClassResult(
            family=family,
            n=n,
            name=name,
            n_errors=certified.n_errors,
            error=certified.error_rate,
            penalty=certified.bound - certified.error_rate,
            exact=certified.n_errors == 0,
            weight_nats=certified.weight_nats,
            delta=self._delta,
            capacity=None,
            build_hypothesis=lambda: certified.plane,
        )


def _round_weights(weights: Float64Array, max_weight: int) -> tuple[float, ...]:
    return tuple(np.round(weights * max_weight / (np.abs(weights).max() or 1)).tolist())


def compute_code_length(integers: Sequence[float]) -> int:
    """Return the bits of a known number of integers, as Elias gamma codewords of 0, 1, −1, 2, ...

    >>> [compute_code_length(integers) for integers in ([0], [1], [-1], [0, 2])]
    [1, 3, 3, 6]
    """
    return sum(2 * (2 * abs(int(value)) + 1).bit_length() - 1 for value in integers)
