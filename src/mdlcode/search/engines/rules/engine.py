"""The search stages for rule lists and rule sets."""

from collections.abc import Iterator
from typing import NamedTuple

from mdlcode.kernels.work_counter import WorkCounter
from mdlcode.search.config import EngineConfig
from mdlcode.search.engines.rules.code_lengths import UNLIMITED_COUNT, RuleCodeLengths
from mdlcode.search.engines.rules.exact_search import ExactSearch
from mdlcode.search.engines.rules.local_search import LocalSearch
from mdlcode.search.engines.rules.program_space import EncodedProgram, ProgramSpace
from mdlcode.search.objective import PenaltyWeights
from mdlcode.search.problem import Engine, SearchProblem, Size, Solution, Stage

# One heuristic stage each. A higher ratio repeats less work, and adapts less to the budget.
_PERTURBATION_COUNTS, _PERTURBATION_RATIO = (0, 8, 32, 128, 512, 2048, 8192), 4
# The exact stages before the unrestricted one. Each proves a partial result in case the budget
# ends. With an unlimited budget, one is enough to supply an upper bound.
_CONDITION_LIMITS, _UNLIMITED_BUDGET_CONDITION_LIMITS = (1, 2, 3, 4, 5, 6, 8), (2,)
_UNLIMITED_BUDGET_WORK_GROWTH = 8  # low, so that the final proof starts early


class HeuristicSetting(NamedTuple):
    n_perturbations: int


class ExactSetting(NamedTuple):
    max_conditions: int  # in the program


class RuleEngine(Engine):
    def __init__(self, code: RuleCodeLengths, problem: SearchProblem, config: EngineConfig) -> None:
        self._space = space = ProgramSpace(code, problem, config)
        self._local_search, self._exact_search = (
            LocalSearch(space),
            ExactSearch(space, config),
        )
        self.display_name = "rule lists" if code.is_ordered else "rule sets"
        self.full_scope = self._describe_scope(space.max_size)
        self.min_loss, self.n_words = self._exact_search.min_loss, space.literals.n_words
        label_bits = int(problem.output_bits.min())
        rule_bits = code.overhead_bits + code.rule_bits + code.literal_bits + label_bits
        self.min_size_with_condition = Size(rule_bits + label_bits, 1)
        # No candidate is always true, and with one a grammar could have a shorter constant.
        self.has_all_conditions = space.literals.is_complete and code.leaf_bits <= rule_bits + 1
        # The exact search orders only two outputs.
        self.has_all_conditions &= space.n_outputs <= 2 or not problem.constraints.monotonic
        self.is_refinable = space.literals.is_refinable

    def create_stage_queues(self, is_budget_limited: bool) -> list[Iterator[Stage]]:
        heuristic_stages = (
            Stage(HeuristicSetting(count), work_growth_factor=_PERTURBATION_RATIO)
            for count in _PERTURBATION_COUNTS
        )
        return [heuristic_stages, self._generate_size_stages(is_budget_limited)]

    def solve_penalised(
        self,
        setting: HeuristicSetting | ExactSetting,
        weights: PenaltyWeights,
        upper_bound: float,
        work_counter: WorkCounter,
    ) -> Solution | None:
        programs, local_search = list(self._space.constants), self._local_search
        if isinstance(setting, HeuristicSetting):
            programs += local_search.find_programs(setting.n_perturbations, weights, work_counter)
        else:
            cost_limit = min(upper_bound, *(program.compute_cost(weights) for program in programs))
            programs += self._solve_exactly(setting, weights, cost_limit, work_counter)
        best = min(programs, key=lambda program: (program.compute_cost(weights), program.bits))
        is_improvement = best.compute_cost(weights) < upper_bound
        return self._space.build_solution(best) if is_improvement else None

    def _solve_exactly(
        self,
        setting: ExactSetting,
        weights: PenaltyWeights,
        upper_bound: float,
        work_counter: WorkCounter,
    ) -> Iterator[EncodedProgram]:
        """Yield feasible programs, among them the optimum if its cost is below `upper_bound`.

        `min_samples_leaf` disables two pruning rules, so the first attempt ignores it.
        """
        for is_relaxed in (True, False) if setting.max_conditions else ():
            min_cost = upper_bound
            for result in self._exact_search.find_programs(
                setting.max_conditions, weights, upper_bound, work_counter, is_relaxed
            ):
                program = self._local_search.prune_rules(result.rules, result.costs, work_counter)
                min_cost, upper_bound = result.cost, min(upper_bound, program.compute_cost(weights))
                yield program
            is_attained = upper_bound <= min_cost + 2 * self._exact_search.tolerance
            if is_attained or not self._space.problem.constraints.min_samples_leaf:
                return

    def _generate_size_stages(self, is_budget_limited: bool) -> Iterator[Stage]:
        space, estimate_growth = self._space, self._exact_search.estimate_work_growth
        for limit in _CONDITION_LIMITS if is_budget_limited else _UNLIMITED_BUDGET_CONDITION_LIMITS:
            min_rules = -(-(limit + 1) // space.max_literals)
            if min_rules > space.code.max_rules or limit >= space.max_size:
                break
            # `rule_bits` can be negative, so the shortest program may have the most rules.
            min_bits = min(space.compute_min_bits(n, limit + 1) for n in (min_rules, limit + 1))
            yield Stage(
                ExactSetting(limit),
                exact_scope=self._describe_scope(limit),
                min_unsearched_size=Size(min_bits, min_rules),
                work_growth_factor=estimate_growth(limit),
            )
        growth = estimate_growth(space.max_size)
        yield Stage(
            ExactSetting(space.max_size),
            exact_scope=self.full_scope,
            work_growth_factor=growth if is_budget_limited else _UNLIMITED_BUDGET_WORK_GROWTH,
        )

    def _describe_scope(self, max_conditions: int) -> str:
        scope, rule_limit = self.display_name, self._space.problem.max_conditions
        if max_conditions < UNLIMITED_COUNT:
            scope += f" of ≤ {_format_condition_count(max_conditions)}"
        if rule_limit is not None and rule_limit < max_conditions:
            scope += f" with ≤ {_format_condition_count(rule_limit)} to a rule"
        return scope


def _format_condition_count(count: int) -> str:
    return f"{count} condition{'s' * (count != 1)}"
