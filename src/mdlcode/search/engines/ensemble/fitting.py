"""One sum of terms: forward selection, refitting by Newton's method, and exchange moves."""

from math import sqrt
from typing import NamedTuple

import numpy as np

from mdlcode.kernels.work_counter import WorkCounter
from mdlcode.search.engines.ensemble.conjunctions import ConjunctionSearch
from mdlcode.search.engines.ensemble.linear_algebra import (
    compute_predictions,
    multiply_weighted,
    solve_ridge,
)
from mdlcode.search.engines.ensemble.linear_terms import LinearTermSearch
from mdlcode.search.engines.ensemble.surrogate_loss import SurrogateLoss
from mdlcode.search.engines.ensemble.terms import (
    NATS_PER_SEARCH_BIT,
    AnyTerm,
    Conjunction,
    Derivatives,
    LinearTerm,
)
from mdlcode.utils.arrays import Float64Array

# The precision of each weight's normal prior, in log-odds or in standard deviations of the target.
# More shrinks the weights of terms that affect few rows.
_PRIOR_PRECISION = 2.0
_MAX_LOGISTIC_STEP = 3.0  # damping prevents divergence on separable data
_STEP_TOLERANCE, _MAX_NEWTON_STEPS = 0.25, 8  # precise weights against passes over the rows
_MIN_GAIN_NATS = 0.2  # a term that gains less changes almost no prediction
# Without a size limit, a linear term counts as this many conditions. Its codeword is twice as long,
# but charging all of that would approximate straight lines by steps, which overfit.
_LINEAR_TERM_COST = 1.2
_WORK_PER_CALL, _WORK_PER_PRODUCT = 12_000, 0.3


class TermSpace(NamedTuple):
    """The terms that a sum may have."""

    conjunctions: ConjunctionSearch
    linear_terms: LinearTermSearch | None
    max_length: int
    is_size_limited: bool

    def evaluate_term(self, term: AnyTerm) -> Float64Array:
        if isinstance(term, Conjunction):
            return self.conjunctions.evaluate_term(term).astype(np.float64)
        assert self.linear_terms is not None
        return self.linear_terms.evaluate_term(term)


class Proposal(NamedTuple):
    term: AnyTerm
    priority: float  # positive if its gain is more than a search on noise would find


class FittedSum(NamedTuple):
    """`coefficients` are the intercept and then one for each term, as are `means`."""

    terms: tuple[AnyTerm, ...]
    coefficients: Float64Array
    means: Float64Array
    dispersion: float


class SumFitter:
    """`direction` is 1 or -1 if the sum rises or falls with the output that `monotonic` limits."""

    def __init__(self, space: TermSpace, loss: SurrogateLoss, direction: int) -> None:
        self._space, self._loss, self._direction = space, loss, direction
        self.terms: list[AnyTerm] = []
        self.predictions = np.zeros(len(loss.targets))  # of the last refit
        self._buffer = np.ones((1, len(loss.targets)))  # its first rows are the design matrix
        self._coefficients = np.zeros(1)
        self._derivatives = loss.compute_derivatives(self.predictions + loss.is_logistic / 2)
        # The Gram matrix is weighted by `_hessians`, which may be one Newton step old.
        self._hessians = self._derivatives.hessians
        self._gram = np.array([[self._hessians.sum()]])
        self._rejected_terms: set[AnyTerm] = set()

    @property
    def size(self) -> int:
        return sum(term.size for term in self.terms)

    def get_fitted_sum(self) -> FittedSum:
        means, dispersion = self._gram[0] / self._gram[0, 0], self._derivatives.dispersion
        return FittedSum(tuple(self.terms), self._coefficients, means, dispersion)

    def propose_term(
        self, max_length: int, work_counter: WorkCounter, removed: AnyTerm | None = None
    ) -> Proposal | None:
        """Return the best term after projecting out the present ones. It may be `removed`."""
        gradients, _, dispersion = self._derivatives
        total_hessian = self._gram.item(0, 0)
        gradients = gradients - self._hessians * (float(gradients.sum()) / total_hessian)
        derivatives = Derivatives(
            gradients, self._hessians, total_hessian, self._ridge, 0.5 / dispersion
        )
        terms = self._list_candidates(derivatives, max_length, removed, work_counter)
        if not terms:
            return None
        gains = self._compute_gains(terms, derivatives, work_counter).tolist()
        proposals = [
            Proposal(term, self._compute_priority(term, gain))
            for term, gain in zip(terms, gains, strict=True)
            if gain > _MIN_GAIN_NATS
        ]
        return max(proposals, key=lambda proposal: proposal.priority, default=None)

    def add_term(self, term: AnyTerm, work_counter: WorkCounter) -> None:
        size = len(self._design)
        if size == len(self._buffer):
            self._buffer = np.concatenate([self._buffer, np.empty_like(self._buffer)])
        self._buffer[size] = self._space.evaluate_term(term)
        self.terms.append(term)
        gram = np.empty((size + 1, size + 1))
        gram[:size, :size] = self._gram
        products = self._multiply(self._design[size:], self._hessians, work_counter)
        gram[size] = gram[:, size] = products[0]
        self._gram, self._coefficients = gram, np.append(self._coefficients, 0)
        self.refit_coefficients(work_counter)

    def exchange_term(self, term: AnyTerm, free_size: int, work_counter: WorkCounter) -> None:
        """Replace `term` with the best significant term, which may be `free_size` longer."""
        self._remove_term(term, work_counter)
        proposal = self.propose_term(term.size + free_size, work_counter, term)
        if proposal and proposal.priority > 0:
            self.add_term(proposal.term, work_counter)
        else:
            self.refit_coefficients(work_counter)

    def refit_coefficients(self, work_counter: WorkCounter) -> None:
        """Refit, and drop for good any term whose weight then has a sign that is not allowed."""
        for step_index in range(_MAX_NEWTON_STEPS):
            step_size = self._take_newton_step(work_counter)
            if step_index and step_size < _STEP_TOLERANCE * sqrt(self._derivatives.dispersion):
                break
            if self._hessians is not self._derivatives.hessians:
                self._hessians = self._derivatives.hessians
                self._gram = self._multiply(self._design, self._hessians, work_counter)
        for term, weight in zip(self.terms, self._coefficients[1:].tolist(), strict=True):
            if self._direction * term.required_sign * weight < 0:
                self._rejected_terms.add(term)
                self._remove_term(term, work_counter)
                self.refit_coefficients(work_counter)
                return

    @property
    def _design(self) -> Float64Array:
        return self._buffer[: len(self.terms) + 1]

    @property
    def _ridge(self) -> float:
        return _PRIOR_PRECISION * self._derivatives.dispersion

    def _list_candidates(
        self,
        derivatives: Derivatives,
        max_length: int,
        removed: AnyTerm | None,
        work_counter: WorkCounter,
    ) -> list[AnyTerm]:
        space, direction = self._space, self._direction
        terms: list[AnyTerm] = [removed] if removed else []
        seed = None if isinstance(removed, LinearTerm) else removed
        terms += space.conjunctions.propose_terms(
            derivatives, min(max_length, space.max_length), direction, seed, work_counter
        )
        if space.linear_terms and max_length:
            terms += space.linear_terms.propose_terms(derivatives, direction, work_counter)
        excluded = self._rejected_terms.union(self.terms)
        return [term for term in dict.fromkeys(terms) if term not in excluded]

    def _compute_gains(
        self, terms: list[AnyTerm], derivatives: Derivatives, work_counter: WorkCounter
    ) -> Float64Array:
        """Return the nats that each term would gain if all weights were refitted."""
        n_terms, n_rows = len(terms), len(self._hessians)
        columns, squares = np.empty((n_terms, n_rows)), np.empty((n_terms, 1))
        for index, term in enumerate(terms):
            columns[index] = self._space.evaluate_term(term)
            column = columns[index : index + 1]
            multiply_weighted(column, self._hessians, column, squares[index : index + 1])
        work_counter.used += n_terms * (_WORK_PER_CALL + 3 * n_rows)
        slopes = np.empty((1, n_terms))
        multiply_weighted(self._design[:1], derivatives.gradients, columns, slopes)
        products = self._multiply(columns, self._hessians, work_counter)
        solve_ridge(self._gram, self._ridge, projections := products.copy())
        variances = np.maximum(squares[:, 0] - (products * projections).sum(axis=1), 0)
        # The floor keeps rounding errors from making a dependent column look useful.
        variances += self._ridge + 1e-9 * squares[:, 0]
        signs = self._direction * np.array([term.required_sign for term in terms])
        gains = derivatives.nats_per_gain * slopes[0] * slopes[0] / variances
        return np.where(signs * slopes[0] < 0, 0, gains)

    def _compute_priority(self, term: AnyTerm, gain: float) -> float:
        gain -= NATS_PER_SEARCH_BIT * term.search_bits
        is_surcharged = isinstance(term, LinearTerm) and not self._space.is_size_limited
        cost = _LINEAR_TERM_COST if is_surcharged else term.size
        # cost ** 0.75: a higher power prefers shorter terms. `pow` is not portable.
        return gain / sqrt(cost * sqrt(cost)) if gain > 0 else gain

    def _remove_term(self, term: AnyTerm, work_counter: WorkCounter) -> None:
        """Set its weight to 0, and move the others to the minimum of the quadratic model."""
        index, last = self.terms.index(term) + 1, len(self.terms)
        inverse = np.zeros((1, last + 1))
        inverse[0, index] = 1
        solve_ridge(self._gram, self._ridge, inverse)
        coefficients = self._coefficients
        if inverse[0, index] > 0:
            coefficients = coefficients - inverse[0] * (coefficients[index] / inverse[0, index])
        order = [last if position == index else position for position in range(last)]
        self._buffer[index], self.terms[index - 1] = self._buffer[last], self.terms[-1]
        self.terms.pop()
        self._gram, self._coefficients = self._gram[np.ix_(order, order)], coefficients[order]
        self._update_derivatives(work_counter)
        self._take_newton_step(work_counter)

    def _take_newton_step(self, work_counter: WorkCounter) -> float:
        """Return the largest change of a coefficient."""
        step = np.empty((1, len(self._design)))
        multiply_weighted(self._derivatives.gradients[None], self._design[0], self._design, step)
        step[0, 1:] -= self._ridge * self._coefficients[1:]
        solve_ridge(self._gram, self._ridge, step)
        step_size = float(np.abs(step).max())
        damping = max(step_size / _MAX_LOGISTIC_STEP, 1) if self._loss.is_logistic else 1
        self._coefficients = self._coefficients + step[0] / damping
        self._update_derivatives(work_counter)
        return step_size

    def _update_derivatives(self, work_counter: WorkCounter) -> None:
        loss, design = self._loss, self._design
        compute_predictions(design, self._coefficients, loss.is_logistic, self.predictions)
        self._derivatives = loss.compute_derivatives(self.predictions)
        work_counter.used += 4 * _WORK_PER_CALL + design.size + 10 * len(self.predictions)

    def _multiply(
        self, columns: Float64Array, weights: Float64Array, work_counter: WorkCounter
    ) -> Float64Array:
        """Return the weighted products of `columns` with the design matrix."""
        design = self._design
        product = np.empty((len(columns), len(design)))
        multiply_weighted(columns, weights, design, product)
        n_products = product.size / (2 if np.may_share_memory(columns[0], design[0]) else 1)
        work_counter.used += int(_WORK_PER_PRODUCT * n_products * (len(weights) + 200))
        return product
