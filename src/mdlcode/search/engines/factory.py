"""The engines and baseline programs of a family, for a given loss and constraints."""

from collections.abc import Iterable

from mdlcode.losses.row_loss import ResidualRowLoss
from mdlcode.search.config import EngineConfig
from mdlcode.search.engines.outputs import list_constant_programs
from mdlcode.search.engines.registry import Family
from mdlcode.search.engines.regression_rules.engine import RegressionRuleEngine
from mdlcode.search.engines.rules.pattern import RulePattern
from mdlcode.search.engines.stand_in import StandIn, StandInEngine
from mdlcode.search.engines.tree.pattern import TreePattern
from mdlcode.search.problem import Engine, SearchProblem, Solution


def list_baseline_solutions(problem: SearchProblem, family: Family) -> Iterable[Solution]:
    if problem.loss_matrix.row_loss is None or family.pattern.handles_row_loss:
        return family.pattern.get_baseline_solutions(problem)
    if isinstance(family.pattern, TreePattern | RulePattern):
        return list_constant_programs(problem, family.symbol)
    stand_in = StandIn(problem, family.symbol)
    baselines = family.pattern.get_baseline_solutions(stand_in.problem)
    return [stand_in.refit_solution(min(baselines, key=lambda solution: solution[:2]), 0)]


def create_engines(
    problem: SearchProblem,
    family: Family,
    config: EngineConfig,
    is_large: bool,
    needs_proof: bool = True,
) -> list[Engine]:
    """Return the family's engines. `is_large` says that exact search may not reach far enough.

    Without `needs_proof`, an engine whose only use is to prove optimality is left out.
    """
    pattern, is_numeric = family.pattern, problem.loss_matrix.row_loss is not None
    is_regression = isinstance(problem.loss_matrix.row_loss, ResidualRowLoss)
    if is_regression and isinstance(pattern, RulePattern) and pattern.code.is_ordered:
        return [RegressionRuleEngine(pattern.code, problem, config)]
    engines: list[Engine] = []
    if isinstance(pattern, TreePattern) and (is_numeric or is_large or problem.constraints):
        engines += filter(None, [pattern.create_histogram_engine(problem)])
    if not is_numeric or pattern.handles_row_loss:
        engines.append(pattern.create_engine(problem, config))
    elif not engines:
        engines.append(StandInEngine(StandIn(problem, family.symbol), pattern, config))
    if isinstance(pattern, TreePattern) and needs_proof and (is_numeric or problem.constraints):
        engines += filter(None, [pattern.create_binned_engine(problem, config)])
    return engines
