"""Search on a sample of a large table, and refine on all of its rows.

Every stored solution has its exact loss on all rows. A proof on a sample says nothing about the
table, so a family gets a lower bound only if the sample has grown to all rows.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from mdlcode.grammar.tokens import Tokens
from mdlcode.search.budget import Budget
from mdlcode.search.config import TUNING
from mdlcode.search.driver import Search, SearchState
from mdlcode.search.engines.registry import Family
from mdlcode.search.family_state import FamilyState
from mdlcode.search.local_refinement import LocalRefiner
from mdlcode.search.objective import Objective, multiply_penalty
from mdlcode.search.parallel import map_in_threads
from mdlcode.search.problem import SearchProblem, Solution
from mdlcode.search.repair import repair_solution
from mdlcode.search.row_sample import (
    RowSample,
    compute_partitioned_losses,
    draw_row_sample,
    find_rare_category_rows,
    transfer_solution,
)
from mdlcode.utils.arrays import Mask

_MIN_STRIDE = 3  # a denser first sample saves too little time
_BINARY_VALUES_PER_VALUE = 16  # a binary column gives one condition, not many

# A program of b bits overfits n rows by about b / n, so the sample grows to this many rows a bit.
# All four trade time against the objective.
_ROWS_PER_BIT = 150
_MIN_GROWTH = 4
_MIN_RELATIVE_GAIN = 0.002  # of a round, for another to follow
_COMPETITIVE_RATIO = 1.03  # families within it of the best are refined, and searched again
_MAX_NUMERIC_SAMPLE_ROWS = 200_000  # engines for numbers have no bitsets, and are slower per row

# On a sample, a bit must save this many sampled errors. A lower penalty would fit its noise.
_MIN_SAMPLED_ERRORS_PER_BIT = 0.5
# Where the objective's slope is taken while only constants are known.
_EXPECTED_LOSS_FRACTION, _EXPECTED_BITS = 0.25, 100

# Under a time limit: the table values that a second can search, and the two rounds' shares.
_VALUES_PER_SECOND = 500_000
_MIN_TIMED_ROWS = 2_000
_FIRST_ROUND_TIME_FRACTION, _LAST_ROUND_TIME_FRACTION = 0.3, 0.75

_MAX_FRONTIER_SOLUTIONS = 6  # each costs one pass over all rows


def create_search(
    problem: SearchProblem, families: Sequence[Family], objective: Objective, budget: Budget
) -> "Search | SampledSearch":
    """Return a search of all rows, or of samples if the table is large for `budget`."""
    n_rows, max_values = TUNING.sample_rows, float(TUNING.max_unsampled_values)
    if budget.is_timed:
        max_rows = _count_affordable_rows(problem, budget)
        n_rows = min(n_rows, max(max_rows // _MIN_GROWTH, _MIN_TIMED_ROWS))
        max_values = min(max_values, max_rows * _count_row_values(problem))
    if (
        budget.is_limited
        and problem.n_rows >= _MIN_STRIDE * n_rows
        and problem.n_rows * _count_row_values(problem) > max_values
    ):
        return SampledSearch(problem, families, objective, budget, n_rows)
    return Search(problem, families, objective, budget)


class SampledSearch(SearchState):
    def __init__(
        self,
        problem: SearchProblem,
        families: Sequence[Family],
        objective: Objective,
        budget: Budget,
        n_rows: int,
    ) -> None:
        self.problem, self.objective, self.budget = problem, objective, budget
        self._losses: dict[Tokens, float] = {}
        self._sample = draw_row_sample(problem, n_rows)
        self._is_required: Mask | None = None
        self.family_states = []
        for baseline in Search(self._sample.problem, families, objective, budget).family_states:
            state = FamilyState(baseline.family, objective)
            state.lower_bound = float(objective.evaluate(0, baseline.family.bits, 0))
            self._transfer_best(baseline, state)
            self.family_states += [state] if state.best else []
        if not self.family_states:  # no baseline of the sample keeps the constraints on all rows
            self.family_states = Search(problem, families, objective, budget).family_states

    def run(self) -> None:
        states, time_fraction = self.family_states, _FIRST_ROUND_TIME_FRACTION
        while self._sample.stride > 1:
            previous_value = self.incumbent_value
            multiplier = self._compute_penalty_multiplier()
            self._search_sample(states, multiplier, time_fraction)
            if self.budget.is_expired() or time_fraction == _LAST_ROUND_TIME_FRACTION:
                return
            has_gained = self.incumbent_value < (1 - _MIN_RELATIVE_GAIN) * previous_value
            if not self._grow_sample(has_gained, is_penalty_raised=multiplier > 1):
                return
            states = self._list_competitive_states(self.family_states)
            if self.budget.is_timed:
                time_fraction = _LAST_ROUND_TIME_FRACTION
        self._search_all_rows(self.family_states if self.budget.is_timed else states)

    def _grow_sample(self, has_gained: bool, is_penalty_raised: bool) -> bool:
        """Replace the sample if the choice is in doubt. Return whether it did."""
        problem, stride, best = self.problem, self._sample.stride, self.best_family_state.best
        assert best is not None
        n_rows = current_rows = problem.n_rows // stride
        row_losses = compute_partitioned_losses(problem, best.tokens)
        is_rare = find_rare_category_rows(problem, row_losses, stride)
        may_be_too_short = is_penalty_raised and (has_gained or is_rare is not None)
        may_overfit = has_gained and _ROWS_PER_BIT * best.bits > n_rows
        if may_be_too_short or may_overfit or self.budget.is_timed:
            n_rows = max(_MIN_GROWTH * n_rows, _ROWS_PER_BIT * best.bits)
        if problem.loss_matrix.row_loss is not None:
            n_rows = max(min(n_rows, _MAX_NUMERIC_SAMPLE_ROWS), current_rows)
        if self.budget.is_timed:
            n_rows = max(min(n_rows, _count_affordable_rows(problem, self.budget)), current_rows)
        if is_rare is not None and self._is_required is not None:
            is_rare = is_rare | self._is_required if (is_rare & ~self._is_required).any() else None
        if is_rare is None and problem.n_rows // n_rows == stride:
            return self.budget.is_timed
        self._is_required = self._is_required if is_rare is None else is_rare
        self._sample = draw_row_sample(problem, n_rows, self._is_required)
        return True

    def _compute_penalty_multiplier(self) -> float:
        """Return the factor that raises the table's penalty to one that the sample can resolve."""
        best, stride = self.best_family_state.best, self._sample.stride
        assert best is not None
        loss = best.loss * (1 if best.n_branches else _EXPECTED_LOSS_FRACTION)
        bits, evaluate = max(best.bits, _EXPECTED_BITS), self.objective.evaluate
        per_error = self.problem.loss_matrix.loss_per_error
        if self.problem.loss_matrix.row_loss is not None:
            per_error = loss / self.problem.n_rows / _EXPECTED_LOSS_FRACTION
        value = evaluate(loss, bits, 0)
        noise = evaluate(loss + _MIN_SAMPLED_ERRORS_PER_BIT * stride * per_error, bits, 0) - value
        penalty = (evaluate(loss, 2 * bits, bits // 10) - value) / bits
        return float(np.clip(noise / penalty, 1, stride)) if penalty else stride

    def _search_sample(
        self, states: list[FamilyState], multiplier: float, time_fraction: float
    ) -> None:
        budget = self._create_round_budget(time_fraction)
        objective = multiply_penalty(self.objective, multiplier)
        search = self._create_seeded_search(self._sample, states, objective, budget)
        search.run()
        self.budget.activity = "Refining on all rows"
        state_by_family = {id(state.family): state for state in states}
        ranked = sorted(search.family_states, key=lambda state: state.objective_value)
        for sampled in ranked:
            if sampled is ranked[0] or not self.budget.is_expired():
                self._transfer_best(sampled, state_by_family[id(sampled.family)])
        map_in_threads(self._refine_best, self._list_competitive_states(states), budget.n_threads)
        for solution in _list_frontier(ranked[0]):
            if not self.budget.is_expired():
                self._add_solution(solution, state_by_family[id(ranked[0].family)])

    def _search_all_rows(self, states: list[FamilyState]) -> None:
        budget = self._create_round_budget(1)
        search = self._create_seeded_search(self._sample, states, self.objective, budget)
        new_states = {id(state.family): state for state in search.family_states}
        self.family_states = [new_states.get(id(old.family), old) for old in self.family_states]
        search.run()

    def _create_round_budget(self, time_fraction: float) -> Budget:
        remaining = 1 - self.budget.get_used_fraction()
        return self.budget.create_child(time_fraction * remaining if self.budget.is_timed else 1)

    def _create_seeded_search(
        self, sample: RowSample, states: list[FamilyState], objective: Objective, budget: Budget
    ) -> Search:
        families, is_sample = [state.family for state in states], sample.stride > 1
        search = Search(sample.problem, families, objective, budget, is_sample)
        known_by_family = {id(state.family): state for state in states}
        for state in search.family_states:
            known = known_by_family[id(state.family)]
            if not is_sample:
                state.lower_bound = known.lower_bound
            for solution in filter(None, [known.best] if is_sample else known.solutions):
                state.add_solution(
                    transfer_solution(solution, sample.problem) if is_sample else solution
                )
        return search

    def _list_competitive_states(self, states: list[FamilyState]) -> list[FamilyState]:
        max_value = _COMPETITIVE_RATIO * self.incumbent_value
        return [state for state in states if state.objective_value <= max_value]

    def _transfer_best(self, sampled: FamilyState, state: FamilyState) -> None:
        """Add the best solution of `sampled` that keeps the constraints on all rows."""
        ranked = sorted(dict.fromkeys(sampled.solutions), key=sampled.compute_rank)
        any(map(partial(self._add_solution, state=state), ranked))

    def _add_solution(self, sampled: Solution, state: FamilyState) -> bool:
        if sampled.tokens not in self._losses:
            self._losses[sampled.tokens] = transfer_solution(sampled, self.problem).loss
        solution = sampled._replace(loss=self._losses[sampled.tokens])
        if (repaired := repair_solution(solution, self.problem, state.family)) is not None:
            state.add_solution(repaired)
        return repaired is not None

    def _refine_best(self, state: FamilyState) -> None:
        assert state.best is not None
        refiner = LocalRefiner(self.problem, state.family, self.objective, self.budget)
        state.add_solution(refiner.refine_solution(state.best))


def _list_frontier(state: FamilyState) -> list[Solution]:
    """Return a few of the solutions that have a lower loss than every shorter one."""
    frontier: list[Solution] = []
    for solution in sorted(state.solutions, key=lambda known: (known.bits, known.loss)):
        if not frontier or solution.loss < frontier[-1].loss:
            frontier.append(solution)
    return frontier[:: len(frontier) // (_MAX_FRONTIER_SOLUTIONS + 1) + 1]


def _count_row_values(problem: SearchProblem) -> float:
    n_columns = max(len(problem.code.vocabulary.columns), 1)
    return n_columns / (_BINARY_VALUES_PER_VALUE if problem.conditions.is_binary else 1)


def _count_affordable_rows(problem: SearchProblem, budget: Budget) -> int:
    """Return the rows of the largest sample that the time limit can search."""
    assert budget.seconds is not None
    return int(budget.seconds * _VALUES_PER_SECOND / _count_row_values(problem))
