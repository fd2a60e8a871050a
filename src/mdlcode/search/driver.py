"""The search driver: runs the families in parallel rounds, under one budget and one incumbent.

Within a round each family has its own part of the budget and reads nothing that another writes.
The result therefore does not depend on the number of threads.
"""

from collections.abc import Sequence
from math import inf

from mdlcode.errors import MDLCodeError
from mdlcode.search.budget import Budget
from mdlcode.search.config import EngineConfig
from mdlcode.search.engines.factory import list_baseline_solutions
from mdlcode.search.engines.registry import Family
from mdlcode.search.family_search import FamilySearch
from mdlcode.search.family_state import FamilyState
from mdlcode.search.hull import RELATIVE_TOLERANCE
from mdlcode.search.objective import Objective
from mdlcode.search.parallel import map_in_threads
from mdlcode.search.problem import SearchProblem

# A search that finishes early restarts with more thresholds: fewer restarts against larger steps.
_RESOLUTION_GROWTH = 8
_MAX_FRACTION_FOR_RESTART = 0.5
_STAGE_BUDGET_FRACTION = 0.93  # the stages against refinement and frontier sampling
_SAMPLE_BUDGET_MULTIPLIER = 0.3  # most of a full budget goes to proofs, which a sample cannot give
# Above this, exact tree search reaches so little depth that a look-ahead tree joins it.
_MIN_LARGE_ROWS = 50_000
# A round runs the stages up to a priority. More rounds share the incumbent and the unused budget
# sooner, and leave threads idle more often. Beyond a fraction of the budget, all stages may run.
_FIRST_ROUND_PRIORITY, _ROUND_PRIORITY_GROWTH = 3_000_000, 8
_MAX_ROUND_PRIORITY_FRACTION = 0.05


class SearchState:
    """The best programs and bounds so far. They are valid at every moment, from any thread."""

    family_states: list[FamilyState]

    @property
    def best_family_state(self) -> FamilyState:
        return min(self.family_states, key=lambda state: state.objective_value)

    @property
    def incumbent_value(self) -> float:
        return self.best_family_state.objective_value

    @property
    def lower_bound(self) -> float:
        bound, value = min(state.lower_bound for state in self.family_states), self.incumbent_value
        return value if bound >= value * (1 - 10 * RELATIVE_TOLERANCE) else bound


class Search(SearchState):
    """An anytime search of all rows.

    With `is_sample`, they stand for a larger table. The caller then moves the thresholds.
    """

    def __init__(
        self,
        problem: SearchProblem,
        families: Sequence[Family],
        objective: Objective,
        budget: Budget,
        is_sample: bool = False,
    ) -> None:
        self.problem, self.objective, self.budget = problem, objective, budget
        self._is_sample = is_sample
        searches = [
            FamilySearch(problem, FamilyState(family, objective), budget) for family in families
        ]
        for search in searches:
            for solution in list_baseline_solutions(problem, search.family_state.family):
                search.add_solution(solution)
        # A family may have no program within the constraints, such as a stump under max_size=0.
        self._searches = [search for search in searches if search.family_state.best]
        self.family_states = [search.family_state for search in self._searches]
        if not self.family_states:
            raise MDLCodeError(
                "The grammar's simplest programs already break max_size, min_samples_leaf or "
                "monotonic. Relax those, or use a grammar that has a constant program."
            )

    def run(self) -> None:
        pending, resolution = self._searches, 1
        while pending:
            self._start_engines(pending, resolution)
            self._run_rounds(pending)
            self._share_incumbent()
            map_in_threads(FamilySearch.refine_solutions, pending, self.budget.n_threads)
            if resolution == 1:
                self._searches[self.family_states.index(self.best_family_state)].sample_frontier()
            if (
                self._is_sample
                or not all(search.is_exhausted for search in pending)
                or self.budget.get_used_fraction() >= _MAX_FRACTION_FOR_RESTART
            ):
                return
            pending = [search for search in pending if search.is_refinable]
            resolution *= _RESOLUTION_GROWTH

    def _share_incumbent(self) -> None:
        value = self.incumbent_value
        for search in self._searches:
            search.shared_value = value

    def _start_engines(self, searches: list[FamilySearch], resolution: int) -> None:
        budget = self.budget
        bit_penalty = self.objective.get_min_bit_penalty(self.incumbent_value)
        config = EngineConfig(bit_penalty, resolution, budget.is_limited, budget.n_threads)
        is_large = resolution == 1 and (self._is_sample or self.problem.n_rows > _MIN_LARGE_ROWS)

        def start_engines(search: FamilySearch) -> None:
            if budget.is_expired():
                return
            search.create_engines(config, is_large, needs_proof=not self._is_sample)
            # Building the other families' conditions could take all of a short time limit.
            if budget.is_timed and len(searches) > 1 and search is searches[0]:
                search.run_stages(budget.create_child(0.5), max_priority=0)

        self._share_incumbent()
        map_in_threads(start_engines, searches, budget.n_threads)
        if resolution == 1 and (engines := [item for s in searches for item in s.engines]):
            budget.scale_to_problem(
                max(engine.n_words for engine in engines),
                max(engine.budget_multiplier for engine in engines)
                * (_SAMPLE_BUDGET_MULTIPLIER if self._is_sample else 1),
            )

    def _run_rounds(self, searches: list[FamilySearch]) -> None:
        max_priority = 0.0
        while self.budget.get_used_fraction() < _STAGE_BUDGET_FRACTION:
            self._share_incumbent()
            if len(searches) > 1:
                for search in searches:
                    search.update_lower_bounds()
            active = [search for search in searches if search.n_queues]
            if len(active) <= 1:
                for search in active:
                    search.run_stages(self.budget, _STAGE_BUDGET_FRACTION)
                return
            max_priority = max(
                _ROUND_PRIORITY_GROWTH * max_priority,
                _FIRST_ROUND_PRIORITY,
                min(search.next_priority for search in active),
            )
            if max_priority > _MAX_ROUND_PRIORITY_FRACTION * self.budget.expected_work:
                max_priority = inf
            self._run_round([s for s in active if s.next_priority <= max_priority], max_priority)

    def _run_round(self, searches: list[FamilySearch], max_priority: float) -> None:
        budget = self.budget
        n_queues = [search.n_queues for search in searches]
        total_queues = sum(search.n_queues for search in self._searches)
        remaining = _STAGE_BUDGET_FRACTION - budget.get_used_fraction()

        def run_family(index: int) -> None:
            fraction = remaining * n_queues[index] / total_queues
            if budget.is_timed:  # threads use the same seconds, and earlier families may leave some
                n_later_queues = total_queues - sum(n_queues[:index])
                share = min(budget.n_threads * n_queues[index] / n_later_queues, 1)
                fraction = share * (_STAGE_BUDGET_FRACTION - budget.get_used_fraction())
            searches[index].run_stages(budget.create_child(fraction), max_priority=max_priority)

        map_in_threads(run_family, range(len(searches)), budget.n_threads)
