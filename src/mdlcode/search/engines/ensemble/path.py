"""A path of growing ensembles. It does not depend on the penalty, so one serves every solve."""

from typing import NamedTuple

import numpy as np

from mdlcode.kernels.work_counter import WorkCounter
from mdlcode.losses.row_loss import ResidualRowLoss
from mdlcode.search.engines.ensemble.conjunctions import ConjunctionSearch
from mdlcode.search.engines.ensemble.fitting import FittedSum, Proposal, SumFitter, TermSpace
from mdlcode.search.engines.ensemble.linear_terms import LinearTermSearch
from mdlcode.search.engines.ensemble.surrogate_loss import create_surrogate_losses
from mdlcode.search.engines.ensemble.terms import AnyTerm
from mdlcode.search.engines.outputs import find_positive_dimension
from mdlcode.search.problem import SearchProblem

_MAX_SIZE = 200  # a step takes time quadratic in the number of terms
_MAX_RULE_LENGTH = 4  # longer conjunctions are slower to find, and harder to read
# All terms are exchanged whenever the size has grown by this factor, and at the size limit. More
# often gives better sums, and takes more work.
_EXCHANGE_GROWTH, _FIRST_EXCHANGE_SIZE, _N_FINAL_EXCHANGES = 2.5, 4, 2
_MAX_INSIGNIFICANT_TERMS = 3  # in a row; more find terms that only help together, or fit noise
_WORK_PER_CHECKPOINT, _WORK_PER_PROBABILITY = 60_000, 12


class Checkpoint(NamedTuple):
    sums: tuple[FittedSum, ...]
    loss: float  # before rounding; for labels it is smoothed
    bits: int  # an estimate
    n_terms: int


class EnsemblePath:
    def __init__(self, problem: SearchProblem, is_scorecard: bool) -> None:
        self._problem = problem
        self.classes, self.losses = create_surrogate_losses(problem)
        limits = [problem.constraints.max_size, problem.max_conditions if is_scorecard else None]
        self._max_size = min(limit for limit in [*limits, _MAX_SIZE] if limit is not None)
        space = TermSpace(
            ConjunctionSearch(problem),
            None if is_scorecard else LinearTermSearch(problem),
            1 if is_scorecard else min(problem.max_conditions or _MAX_SIZE, _MAX_RULE_LENGTH),
            is_size_limited=self._max_size < _MAX_SIZE,
        )
        is_rising = not self.classes or self.classes[0] == find_positive_dimension(problem)
        self._fitters = [SumFitter(space, loss, 1 if is_rising else -1) for loss in self.losses]
        self.checkpoints: list[Checkpoint] = []
        self.is_complete = not self._fitters
        self._proposals: dict[SumFitter, Proposal | None] = {}
        self._pending_exchanges: list[tuple[SumFitter, AnyTerm]] = []
        self._next_exchange_size: float = _FIRST_EXCHANGE_SIZE
        self._n_final_exchanges = self._n_insignificant_terms = 0

    @property
    def is_exchanging(self) -> bool:
        return bool(self._pending_exchanges)

    def take_step(self, work_counter: WorkCounter) -> None:
        """Fit the intercepts, exchange one term or add one, and record a checkpoint."""
        if not self.checkpoints:
            for fitter in self._fitters:
                fitter.refit_coefficients(work_counter)
        elif self._pending_exchanges:
            fitter, term = self._pending_exchanges.pop()
            if term in fitter.terms:
                fitter.exchange_term(term, self._max_size - self._size, work_counter)
                self._proposals.pop(fitter, None)
        elif not self._add_best_term(work_counter):
            self._finish_growth()
            return
        self._record_checkpoint(work_counter)

    @property
    def _size(self) -> int:
        return sum(fitter.size for fitter in self._fitters)

    def _add_best_term(self, work_counter: WorkCounter) -> bool:
        free_size = self._max_size - self._size
        if not free_size or self._n_insignificant_terms >= _MAX_INSIGNIFICANT_TERMS:
            return False
        options = []
        for fitter in self._fitters:
            proposal = self._proposals.get(fitter)
            if fitter not in self._proposals or (proposal and proposal.term.size > free_size):
                proposal = self._proposals[fitter] = fitter.propose_term(free_size, work_counter)
            options += [(proposal, fitter)] if proposal else []
        if not options:
            return False
        proposal, fitter = max(options, key=lambda option: option[0].priority)
        fitter.add_term(proposal.term, work_counter)
        del self._proposals[fitter]
        self._n_insignificant_terms = (
            0 if proposal.priority > 0 else self._n_insignificant_terms + 1
        )
        # Near the size limit, the final exchanges follow soon enough.
        if self._next_exchange_size <= self._size < self._max_size / 1.5:
            self._next_exchange_size = _EXCHANGE_GROWTH * self._size
            self._schedule_exchanges()
        return True

    def _finish_growth(self) -> None:
        is_converged = self._n_insignificant_terms >= _MAX_INSIGNIFICANT_TERMS
        self.is_complete = self._n_final_exchanges >= (1 if is_converged else _N_FINAL_EXCHANGES)
        if not self.is_complete:
            self._n_final_exchanges += 1
            self._schedule_exchanges()

    def _schedule_exchanges(self) -> None:
        """The oldest terms go first, since they were chosen with the least context."""
        pairs = [(fitter, term) for fitter in self._fitters for term in fitter.terms]
        self._pending_exchanges = pairs[::-1]

    def _record_checkpoint(self, work_counter: WorkCounter) -> None:
        terms = [term for fitter in self._fitters for term in fitter.terms]
        sums = tuple(fitter.get_fitted_sum() for fitter in self._fitters)
        bits = sum(term.bits for term in terms)
        self.checkpoints.append(Checkpoint(sums, self._compute_loss(), bits, len(terms)))
        work_counter.used += len(sums) * (
            _WORK_PER_CHECKPOINT + _WORK_PER_PROBABILITY * self._problem.n_rows
        )

    def _compute_loss(self) -> float:
        problem, row_loss = self._problem, self._problem.loss_matrix.row_loss
        if isinstance(row_loss, ResidualRowLoss):
            [loss], [fitter] = self.losses, self._fitters
            return float(
                row_loss.compute_losses(loss.origin + loss.scale * fitter.predictions).sum()
            )
        n_outputs = len(row_loss.classes) if row_loss else problem.losses.shape[1]
        probabilities, remainder = np.zeros((n_outputs, problem.n_rows)), np.ones(problem.n_rows)
        for index, fitter, loss in zip(self.classes, self._fitters, self.losses, strict=False):
            odds = loss.odds_factor * fitter.predictions / (1 - fitter.predictions)
            if row_loss is None:  # near the 0-1 loss, without its noise
                odds = np.square(np.square(np.minimum(odds, 1e50)))
            remainder = remainder / (1 + odds)
            probabilities[index] = odds * remainder
        probabilities[self.classes[-1]] = remainder
        if row_loss:
            return float(row_loss.compute_losses(probabilities.T).sum())
        return float((problem.losses.T.take(problem.group_ids, axis=1) * probabilities).sum())
