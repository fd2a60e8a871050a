"""The scorecard engine: rounded regressions, local search, and exhaustive search by size.

No result lists a condition twice, although the grammar derives such programs. The exact stages
search those too, so that their bounds hold for every program of the grammar. For the same
reason only the heuristics apply `monotonic` and `min_samples_leaf`.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import count, permutations
from typing import NamedTuple

import numpy as np

from mdlcode.kernels.work_counter import WorkCounter, is_work_exhausted
from mdlcode.search.conditions.candidates import ConditionUse
from mdlcode.search.config import EngineConfig
from mdlcode.search.engines.scorecard.label_pair_solver import (
    COST_TOLERANCE,
    CostedScorecard,
    LabelPairSolver,
)
from mdlcode.search.engines.scorecard.terms import Scorecard, ScorecardCodeLengths, TermCatalogue
from mdlcode.search.equivalent_points import compute_irreducible_loss
from mdlcode.search.objective import PenaltyWeights
from mdlcode.search.problem import Engine, SearchProblem, Size, Solution, Stage

_MAX_OUTPUTS = 24  # the pairs grow with its square; with more outputs, no result is optimal


class HeuristicSetting(NamedTuple):
    n_pairs: int  # of outputs
    n_starts: int  # of the local search, per pair


class ExactSetting(NamedTuple):
    max_terms: int


class _Result(NamedTuple):
    solver: LabelPairSolver
    cost: float
    scorecard: Scorecard


_HEURISTIC_SETTINGS = [HeuristicSetting(*counts) for counts in [(1, 0), (1, 1), (2, 2), (6, 6)]]
_HEURISTIC_WORK_GROWTH = 3


class ScorecardEngine(Engine):
    display_name = "scorecards"
    uses_surrogate_loss = True

    def __init__(
        self, code: ScorecardCodeLengths, problem: SearchProblem, config: EngineConfig
    ) -> None:
        self._problem = problem
        candidates = problem.conditions.build_candidates(
            code.condition_forms, ConditionUse.CLAUSE, config
        ).deduplicate_by_length()
        self._catalogue = TermCatalogue(problem, code, candidates)
        solvers = _create_solvers(self._catalogue)
        self._solvers = solvers if candidates.tokens and self._catalogue.max_terms != 0 else []
        n_outputs = len(problem.output_tokens)
        self.has_all_conditions = candidates.is_complete and n_outputs <= _MAX_OUTPUTS
        self.is_refinable, self.n_words = candidates.is_refinable, candidates.bitsets.size
        self.min_loss = min((solver.min_loss for solver in solvers), default=0)
        self.full_scope = self._describe_scope(self._catalogue.max_terms)
        min_label_bits = int(problem.output_bits.min())
        self.min_size_with_condition = Size(code.scorecard_bits + 2 * min_label_bits, 1)

    def create_stage_queues(self, is_budget_limited: bool) -> list[Iterator[Stage]]:
        heuristic_stages = (
            Stage(setting, work_growth_factor=_HEURISTIC_WORK_GROWTH)
            for setting in _HEURISTIC_SETTINGS
        )
        return [heuristic_stages, self._generate_size_stages()]

    def solve_penalised(
        self,
        setting: HeuristicSetting | ExactSetting,
        weights: PenaltyWeights,
        upper_bound: float,
        work_counter: WorkCounter,
    ) -> Solution | None:
        if isinstance(setting, ExactSetting):
            best = self._search_exactly(setting.max_terms, weights, upper_bound, work_counter)
        else:
            best = _find_best_pair(
                self._solvers[: setting.n_pairs],
                lambda solver, _: solver.search_heuristically(
                    setting.n_starts, weights, work_counter
                ),
                upper_bound,
                work_counter,
            )
        if best is None:
            return None
        solver, labels = best.solver, self._problem.output_tokens
        positive, negative = labels[solver.positive], labels[solver.negative]
        tokens = self._catalogue.build_tokens(best.scorecard, positive, negative)
        size = solver.compute_size(best.scorecard)
        return self._problem.make_solution(best.cost, weights, size, tokens)

    def _search_exactly(
        self, max_terms: int, weights: PenaltyWeights, upper_bound: float, work_counter: WorkCounter
    ) -> _Result | None:
        """Return the best scorecard with distinct conditions and at most `max_terms` terms."""

        def find_best(allow_repeats: bool) -> _Result | None:
            def solve_pair(solver: LabelPairSolver, cost_limit: float) -> CostedScorecard | None:
                return solver.add_terms(
                    Scorecard(), max_terms, weights, cost_limit, work_counter, allow_repeats
                )

            return _find_best_pair(self._solvers, solve_pair, upper_bound, work_counter)

        relaxed = find_best(allow_repeats=True)
        if relaxed is None or not relaxed.scorecard.has_repeated_condition:
            return relaxed
        best = find_best(allow_repeats=False)
        is_finished = not is_work_exhausted(work_counter)
        if is_finished and relaxed.cost < (best.cost if best else upper_bound) - COST_TOLERANCE:
            # The result is not optimal in the grammar. Nor need it be among distinct conditions:
            # a near copy of the repeated condition may have been pruned from the candidates.
            self.has_all_conditions = False
        return best

    def _generate_size_stages(self) -> Iterator[Stage]:
        catalogue, label_bits = self._catalogue, self._problem.output_bits.tolist()
        condition_bits = catalogue.condition_bits.tolist() or [0]
        points_bits = catalogue.points_bits.tolist()
        for n_terms in count(1):
            min_next_bits = (n_terms + 1) * (min(condition_bits) + min(points_bits))
            min_next_bits += 2 * min(label_bits) + catalogue.get_overhead_bits(1)
            max_bits = n_terms * (max(condition_bits) + max(points_bits)) + 2 * max(label_bits)
            is_last = n_terms == catalogue.max_terms or not self._solvers
            yield Stage(
                ExactSetting(n_terms),
                exact_scope=self.full_scope if is_last else self._describe_scope(n_terms),
                min_unsearched_size=None if is_last else Size(min_next_bits, n_terms + 1),
                work_growth_factor=max(len(condition_bits) * len(points_bits) / n_terms, 2),
                max_bits=max_bits + catalogue.get_overhead_bits(n_terms * catalogue.max_points),
            )
            if is_last:
                return

    def _describe_scope(self, max_terms: int | None) -> str:
        if max_terms is None:
            return self.display_name
        return f"{self.display_name} of ≤ {max_terms} term{'s' * (max_terms != 1)}"


def _find_best_pair(
    solvers: Sequence[LabelPairSolver],
    solve_pair: Callable[[LabelPairSolver, float], CostedScorecard | None],
    upper_bound: float,
    work_counter: WorkCounter,
) -> _Result | None:
    """Call ``solve_pair(solver, upper_bound)`` on `solvers`, which are sorted by `min_loss`."""
    best = None
    for solver in solvers:
        if solver.min_loss >= upper_bound or is_work_exhausted(work_counter):
            break
        if (result := solve_pair(solver, upper_bound)) and result.cost < upper_bound:
            best, upper_bound = _Result(solver, *result), result.cost
    return best


def _create_solvers(catalogue: TermCatalogue) -> list[LabelPairSolver]:
    """Sort the ordered pairs of outputs by minimum loss, then by the negative output's loss."""
    problem = catalogue.problem
    # Not dot products: BLAS rounds differently on each processor, which would reorder ties.
    group_losses = problem.group_counts[:, None] * problem.losses
    constant_losses = group_losses.sum(axis=0)
    outputs = np.argsort(constant_losses, kind="stable")[:_MAX_OUTPUTS].tolist()
    min_losses = {
        pair: float(group_losses[:, pair].min(axis=1).sum()) for pair in permutations(outputs, 2)
    }
    bound = compute_irreducible_loss(problem, catalogue.bitsets)
    irreducible_loss = float(group_losses.min(axis=1).sum())
    irreducible_loss += np.count_nonzero(bound.is_minority) * bound.minority_loss
    return [
        LabelPairSolver(catalogue, *pair, max(min_losses[pair], irreducible_loss))
        for pair in sorted(min_losses, key=lambda p: (min_losses[p], constant_losses[p[1]]))
    ]
