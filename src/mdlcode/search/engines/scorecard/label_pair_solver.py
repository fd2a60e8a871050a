"""The search among scorecards with one fixed pair of outputs."""

from collections.abc import Iterator
from functools import cached_property
from itertools import count
from typing import NamedTuple

import numpy as np

from mdlcode.kernels.work_counter import WorkCounter, is_work_exhausted
from mdlcode.search.engines.scorecard.kernels import (
    FRAME_DTYPE,
    TERM_DTYPE,
    ExtensionWorkspace,
    TermCosts,
    extend_scorecard,
)
from mdlcode.search.engines.scorecard.regression import RegressionStep, generate_regression_path
from mdlcode.search.engines.scorecard.terms import Scorecard, Term, TermCatalogue
from mdlcode.search.local_search import find_local_optimum
from mdlcode.search.objective import PenaltyWeights
from mdlcode.search.problem import Size
from mdlcode.utils.arrays import Float64Array, Mask, UInt64Array, pack_bits

COST_TOLERANCE = 1e-9

# Along the regression path. More steps find terms that only help together, and take longer.
_MAX_STEPS_WITHOUT_IMPROVEMENT = 8
_WORK_PER_CALL = 60_000
_WORK_PER_PATH_STEP = 20_000


class CostedScorecard(NamedTuple):
    cost: float
    scorecard: Scorecard


class _ChangeGroups(NamedTuple):
    """The distinct nonzero loss changes, and the rows that have each."""

    bitsets: UInt64Array
    loss_changes: Float64Array


class LabelPairSolver:
    """Rows that reach the threshold get the output `positive`, and the others get `negative`."""

    def __init__(
        self, catalogue: TermCatalogue, positive: int, negative: int, min_loss: float
    ) -> None:
        self.positive, self.negative, self.min_loss = positive, negative, min_loss
        self._catalogue, self._problem = catalogue, catalogue.problem
        losses = self._problem.losses
        self._group_changes = losses[:, positive] - losses[:, negative]
        self._base_loss = float((self._problem.group_counts * losses[:, negative]).sum())
        self._label_bits = int(self._problem.output_bits[[positive, negative]].sum())
        self._path: list[RegressionStep] = []

    def compute_size(self, scorecard: Scorecard) -> Size:
        bits = self._catalogue.get_overhead_bits(scorecard.threshold) + self._label_bits
        bits += sum(map(self._catalogue.get_term_bits, scorecard.terms))
        return Size(bits, len(scorecard.terms))

    def search_heuristically(
        self, n_starts: int, weights: PenaltyWeights, work_counter: WorkCounter
    ) -> CostedScorecard | None:
        """Run local search from `n_starts` rounded regressions. With 0, return the best of them."""
        results = []
        for start in sorted(self._list_starts(weights, work_counter))[: n_starts or 1]:
            result = self._optimise_threshold(start.scorecard.terms, weights)
            results.append(
                self._run_local_search(result, weights, work_counter) if n_starts else result
            )
        return min(results, default=None)

    def add_terms(
        self,
        base: Scorecard,
        max_terms: int,
        weights: PenaltyWeights,
        upper_bound: float,
        work_counter: WorkCounter,
        allow_repeats: bool = False,
        is_constrained: bool = False,
    ) -> CostedScorecard | None:
        """Return the best extension of `base` by 1 to `max_terms` terms, if below `upper_bound`.

        If `base` has terms, `max_terms` must be 1, and only nearby thresholds are tried. If
        `is_constrained`, the new terms satisfy `monotonic` and `min_samples_leaf`.
        """
        workspace = self._create_workspace(base, max_terms)
        costs = self._compute_costs(base, workspace.level_sets.shape[1] - 1, weights, allow_repeats)
        if is_constrained:
            costs.is_excluded[self._is_infeasible] = True
        base_cost = self._base_loss + self._compute_size_cost(base, weights)
        base_cost -= costs.threshold_costs[base.threshold]
        work_counter.used += _WORK_PER_CALL + workspace.level_sets.size * (len(base.terms) + 1)
        extension = extend_scorecard(costs, workspace, upper_bound - base_cost, work_counter)
        if not extension.n_terms:
            return None
        added = (Term(*fields) for fields in workspace.best_terms[: extension.n_terms].tolist())
        scorecard = Scorecard((*base.terms, *added), extension.threshold)
        return CostedScorecard(base_cost + extension.cost, scorecard)

    def _list_starts(
        self, weights: PenaltyWeights, work_counter: WorkCounter
    ) -> list[CostedScorecard]:
        """Return the best rounding at each step of the regression path, with estimated costs."""
        starts: list[CostedScorecard] = []
        max_terms = self._catalogue.max_terms or np.inf
        for index, step in enumerate(self._iterate_path(work_counter)):
            roundings = [
                CostedScorecard(
                    self._base_loss + change + self._compute_size_cost(scorecard, weights),
                    scorecard,
                )
                for scorecard, change in step.roundings
                if len(scorecard.terms) <= max_terms
            ]
            starts += [min(roundings)] if roundings else []
            if starts and index - starts.index(min(starts)) >= _MAX_STEPS_WITHOUT_IMPROVEMENT:
                break
        return starts

    def _iterate_path(self, work_counter: WorkCounter) -> Iterator[RegressionStep]:
        """Yield the regression steps. They do not depend on the penalty, so they are cached."""
        for index in count():
            if index == len(self._path):
                if is_work_exhausted(work_counter):
                    return
                if (step := next(self._remaining_path, None)) is None:
                    return
                self._path.append(step)
                work_counter.used += step.work
            work_counter.used += _WORK_PER_PATH_STEP
            yield self._path[index]

    def _run_local_search(
        self, start: CostedScorecard, weights: PenaltyWeights, work_counter: WorkCounter
    ) -> CostedScorecard:
        """Add, replace or remove one term at a time. Index ``len(terms)`` stands for adding."""

        def find_improvement(current: CostedScorecard, index: int) -> CostedScorecard | None:
            terms = current.scorecard.terms
            base = current.scorecard._replace(terms=terms[:index] + terms[index + 1 :])
            moves: list[CostedScorecard | None] = [current]
            if 0 < len(base.terms) < len(terms):
                moves.append(self._optimise_threshold(base.terms, weights))
            if len(base.terms) != self._catalogue.max_terms:
                moves.append(
                    self.add_terms(
                        base, 1, weights, current.cost, work_counter, is_constrained=True
                    )
                )
            best = min(filter(None, moves))
            return best if best.cost < current.cost - COST_TOLERANCE else None

        return find_local_optimum(
            start,
            lambda current: len(current.scorecard.terms) + 1,
            find_improvement,
            should_stop=lambda: is_work_exhausted(work_counter),
            start_index=1,
            retry_improved_index=False,
        )

    def _optimise_threshold(
        self, terms: tuple[Term, ...], weights: PenaltyWeights
    ) -> CostedScorecard:
        """Return `terms` with their best threshold, and the exact cost on all rows."""
        groups, level_sets = self._change_groups, self._compute_level_sets(terms)[1:]
        counts = np.bitwise_count(level_sets[:, None] & groups.bitsets).sum(axis=2)
        changes = (counts * groups.loss_changes).sum(axis=1)
        bits = self._catalogue.list_overhead_bits(len(level_sets))[1 : len(level_sets) + 1]
        index = int((changes + weights.per_bit * bits).argmin())
        scorecard, loss = Scorecard(terms, index + 1), self._base_loss + changes.item(index)
        return CostedScorecard(loss + self._compute_size_cost(scorecard, weights), scorecard)

    def _compute_level_sets(self, terms: tuple[Term, ...]) -> UInt64Array:
        """Return, for each score from 0, the bitset of the rows that reach it."""
        catalogue = self._catalogue
        term_points = [catalogue.points.item(term.points_index) for term in terms]
        level_sets = np.zeros((sum(term_points) + 1, len(catalogue.all_rows)), np.uint64)
        level_sets[0] = catalogue.all_rows
        for term, points in zip(terms, term_points, strict=True):
            level_sets[points:] |= level_sets[:-points] & catalogue.bitsets[term.condition]
            level_sets[:points] |= catalogue.bitsets[term.condition]
        return level_sets

    def _compute_size_cost(self, scorecard: Scorecard, weights: PenaltyWeights) -> float:
        size = self.compute_size(scorecard)
        return weights.per_bit * size.bits + weights.per_branch * size.n_branches

    def _compute_costs(
        self, base: Scorecard, max_score: int, weights: PenaltyWeights, allow_repeats: bool
    ) -> TermCosts:
        catalogue, radius = self._catalogue, self._catalogue.max_points // 2
        is_excluded = np.zeros(len(catalogue.bitsets), np.bool_)
        is_excluded[[term.condition for term in base.terms]] = not allow_repeats
        points_costs = float(weights.per_bit) * catalogue.points_bits
        threshold_costs = weights.per_bit * catalogue.list_overhead_bits(max_score).astype(float)
        return TermCosts(
            bitsets=catalogue.bitsets,
            condition_costs=float(weights.per_bit) * catalogue.condition_bits + weights.per_branch,
            is_excluded=is_excluded,
            allow_repeats=allow_repeats,
            points=catalogue.points,
            points_costs=points_costs,
            min_points_cost=float(points_costs.min()),
            threshold_costs=threshold_costs,
            min_threshold=max(base.threshold - radius, 1) if base.terms else 1,
            max_threshold=base.threshold + radius + 1 if base.terms else max_score,
            group_bitsets=self._change_groups.bitsets,
            loss_changes=self._change_groups.loss_changes,
            min_change=float(self.min_loss - self._base_loss + threshold_costs[1]),
        )

    def _create_workspace(self, base: Scorecard, max_terms: int) -> ExtensionWorkspace:
        base_level_sets = self._compute_level_sets(base.terms)
        n_base_levels, n_words = base_level_sets.shape
        n_levels = n_base_levels + max_terms * self._catalogue.max_points
        n_groups = len(self._change_groups.loss_changes)
        workspace = ExtensionWorkspace(
            frames=np.zeros(max_terms, FRAME_DTYPE),
            level_sets=np.empty((max_terms, n_levels, n_words), np.uint64),
            group_level_sets=np.empty((n_levels * n_groups, n_words), np.uint64),
            level_changes=np.empty(n_levels),
            condition_changes=np.empty(n_levels),
            best_terms=np.empty(max_terms, TERM_DTYPE),
        )
        workspace.frames["max_score"] = n_base_levels - 1
        workspace.level_sets[0, :n_base_levels] = base_level_sets
        return workspace

    @cached_property
    def _remaining_path(self) -> Iterator[RegressionStep]:
        row_changes = self._group_changes[self._problem.group_ids]
        return generate_regression_path(self._catalogue, row_changes, self._is_infeasible)

    @cached_property
    def _is_infeasible(self) -> Mask:
        labels = self._problem.output_tokens
        return self._catalogue.find_infeasible_conditions(
            labels[self.positive], labels[self.negative]
        )

    @cached_property
    def _change_groups(self) -> _ChangeGroups:
        changes = np.unique(self._group_changes[self._group_changes != 0])
        row_changes = self._group_changes[self._problem.group_ids]
        bitsets = np.empty((len(changes), len(self._catalogue.all_rows)), np.uint64)
        for bitset, change in zip(bitsets, changes, strict=True):
            bitset[:] = pack_bits(row_changes == change)
        return _ChangeGroups(bitsets, changes)
