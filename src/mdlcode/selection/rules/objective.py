"""The rules that minimise one objective on the certified rows: "mdl", "compress" and `Penalty`."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence

from mdlcode.losses.base import ResidualCode
from mdlcode.model.rate_constraints import list_rate_constraints
from mdlcode.options import Penalty
from mdlcode.search.budget import Budget
from mdlcode.search.engines.registry import list_families
from mdlcode.search.family_state import FamilyState
from mdlcode.search.frontier_extension import extend_frontier
from mdlcode.search.objective import (
    ConcaveObjective,
    LinearObjective,
    MDLObjective,
    Objective,
    PenaltyWeights,
    TwoPartObjective,
)
from mdlcode.search.problem import SearchProblem
from mdlcode.search.sampled_search import create_search
from mdlcode.selection.loss_evaluator import LossEvaluator
from mdlcode.selection.rules.base import (
    FamilySolution,
    Resources,
    RuleResult,
    SelectionRule,
    SelectionTask,
    find_pareto_frontier,
)
from mdlcode.selection.rules.rate_constrained.selection import (
    check_output_type,
    select_prefix_code_point,
)
from mdlcode.selection.rules.residual_objective import ResidualObjective
from mdlcode.utils.arrays import Int64Array

# On more rows the MDL minimiser is already long, and another pass over them is slow.
_MAX_EXTENDED_ROWS = 40_000


class ObjectiveRule(SelectionRule):
    @abstractmethod
    def create_objective(self, evaluator: LossEvaluator, delta: float) -> Objective: ...

    def create_tradeoff_objective(self, evaluator: LossEvaluator, delta: float) -> Objective | None:
        """Return what to minimise under a rate constraint, or None for the other side's bound."""
        return self.create_objective(evaluator, delta)

    def extend_frontier(
        self,
        evaluator: LossEvaluator,
        problem: SearchProblem,
        states: Sequence[FamilyState],
        budget: Budget,
    ) -> Iterator[FamilySolution]:
        """Yield further programs that a user may prefer to the selected one."""
        yield from ()

    def list_pilots(self, task: SelectionTask) -> Iterator[Int64Array]:
        yield task.dataset.draw_pilot_indices()

    def select_program(self, task: SelectionTask, resources: Resources) -> RuleResult:
        evaluator = task.create_evaluator(next(self.list_pilots(task)))
        if list_rate_constraints(task.settings):
            check_output_type(task.settings)
            tradeoff = self.create_tradeoff_objective(evaluator, task.settings.delta)
            return select_prefix_code_point(task, evaluator, tradeoff, resources)
        loss_matrix = (
            evaluator.loss_matrix if self.uses_loss_cap else evaluator.loss_matrix.remove_cap()
        )
        problem = task.create_problem(evaluator.code, evaluator.sample.certified, loss_matrix)
        objective = self.create_objective(evaluator, task.settings.delta)
        budget = Budget(resources.seconds, resources.n_threads)
        search = create_search(problem, list_families(task.grammar), objective, budget)
        extensions: list[FamilySolution] = []

        def run_search() -> None:
            search.run()
            for item in self.extend_frontier(evaluator, problem, search.family_states, budget):
                # A lower objective than the selected program's would contradict the selection.
                if item.solution.evaluate(objective, item.family.bits) >= search.incumbent_value:
                    extensions.append(item)

        budget.run_supervised(
            run_search,
            lambda: resources.progress.update(budget.activity, budget.get_used_fraction()),
        )

        states, best_state = search.family_states, search.best_family_state
        family_bests = [FamilySolution(state.best, state.family) for state in states if state.best]
        selected = next(item for item in family_bests if item.family is best_state.family)
        solutions = (
            FamilySolution(solution, state.family)
            for state in states
            for solution in state.solutions
        )
        frontier = find_pareto_frontier([selected, *solutions, *extensions])
        result = RuleResult(evaluator, selected, frontier, family_bests, budget.interrupted)
        # With a row loss, an engine claims a proof only for the exact losses.
        if not loss_matrix.is_exact and loss_matrix.row_loss is None:
            return result
        is_optimal = search.lower_bound == best_state.objective_value
        lower_bound = None if is_optimal else float(search.lower_bound)
        return result._replace(
            lower_bound=lower_bound, proved=_describe_proof(states) or result.proved
        )


class MDLRule(ObjectiveRule):
    objective_name = "MDL objective"
    suggests_alternatives = True

    def extend_frontier(
        self,
        evaluator: LossEvaluator,
        problem: SearchProblem,
        states: Sequence[FamilyState],
        budget: Budget,
    ) -> Iterator[FamilySolution]:
        """Reach the optimum of "compress", and on the way the program of least bound."""
        if problem.n_rows > _MAX_EXTENDED_ROWS:
            return
        two_part = create_two_part_objective(evaluator)
        budget.activity = "Extending the frontier"
        for extension in extend_frontier(problem, states, two_part, budget):
            yield from (FamilySolution(item, extension.family) for item in extension.solutions)

    def create_tradeoff_objective(self, evaluator: LossEvaluator, delta: float) -> None:
        return None

    def create_objective(self, evaluator: LossEvaluator, delta: float) -> Objective:
        sample = evaluator.sample
        effective_size = (
            evaluator.loss.get_effective_size(sample.certified) * sample.distinct_fraction
        )
        return MDLObjective(sample.certified.n_rows, effective_size, delta)


class CompressionRule(ObjectiveRule):
    objective_name = "two-part length in bits"
    uses_loss_cap = False

    def create_objective(self, evaluator: LossEvaluator, delta: float) -> Objective:
        return create_two_part_objective(evaluator)


class PenaltyRule(ObjectiveRule):
    uses_loss_cap = False

    def __init__(self, penalty: Penalty) -> None:
        self._weights = PenaltyWeights(penalty.per_bit, penalty.per_branch)
        self.objective_name = (
            f"loss + {penalty.per_bit:g} per bit + {penalty.per_branch:g} per branch"
        )

    def create_objective(self, evaluator: LossEvaluator, delta: float) -> Objective:
        return LinearObjective(self._weights)


def create_two_part_objective(evaluator: LossEvaluator) -> ConcaveObjective:
    sample, rows = evaluator.sample, evaluator.sample.certified
    code = evaluator.loss.describe_residual_code(rows, sample.vocabulary)
    fraction = rows.effective_fraction * sample.distinct_fraction
    if isinstance(code, ResidualCode):
        return ResidualObjective(fraction * rows.n_rows / code.power, rows.n_rows * code.resolution)
    n_classes = len(evaluator.loss.list_classes(sample))
    effective_size = max(round(code.n_rows * fraction), 1) if n_classes > 1 else rows.n_rows
    return TwoPartObjective(effective_size, n_classes, code.per_error / fraction)


def _describe_proof(states: Iterable[FamilyState]) -> str:
    return "; ".join(
        f"all {state.proved_scope}"
        + ("" if state.has_all_conditions else " over a subset of the conditions")
        for state in states
        if state.proved_scope
    )
