"""Threshold accepting over rule lists: random moves, each on one rule. The seed is fixed."""

from enum import IntEnum

from mdlcode.kernels.arena import int64
from mdlcode.kernels.jit import entry_kernel, kernel
from mdlcode.kernels.struct_pointer import get_struct_pointer
from mdlcode.kernels.work_counter import is_work_exhausted
from mdlcode.search.engines.regression_rules.evaluation import (
    evaluate_program,
    find_reaching_rows,
    list_covered_rows,
)
from mdlcode.search.engines.regression_rules.records import (
    RegressionCosts,
    RegressionData,
    Workspace,
)
from mdlcode.search.engines.regression_rules.rule_builder import grow_rule, refine_rule
from mdlcode.search.engines.rules.perturbation import draw_random_int
from mdlcode.search.engines.rules.program_edits import (
    copy_program,
    copy_rule,
    count_literals,
    count_rules,
    splice_program,
)
from mdlcode.search.engines.rules.records import FALLING, NO_INDEX, RISING, RuleArray
from mdlcode.search.engines.rules.rule_builder import RuleLimits, remove_literal


class _Move(IntEnum):
    INSERT = 0
    SPLIT = 1  # insert a rule with one more literal before an existing one
    REPLACE = 2
    REFINE = 3
    REORDER = 4
    SHORTEN = 5  # remove one literal, and reorder
    REMOVE = 6


_N_MOVES = len(_Move)
_N_SEED_DRAWS = 3  # the seed row has the highest loss of this many: large errors against diversity
_N_STEP_SIZES = 3  # a new output starts 1, 1/2 or 1/4 of the way to the seed row's target
_N_PRECISION_WEIGHTS = 4  # the powers of 8 from 1/8 to 64


@entry_kernel
def improve_program(
    arguments: tuple[RegressionData, RegressionCosts, Workspace],
    current: RuleArray,
    best: RuleArray,
    n_moves: int,
) -> float:
    """Make `n_moves` from `current`, and keep in `best` the program of least cost. Return the cost.

    `costs.size_penalty` guides the moves, and is not part of that cost.
    """
    data, costs = get_struct_pointer(arguments[0]), get_struct_pointer(arguments[1])
    workspace = get_struct_pointer(arguments[2])
    candidate, best_cost = workspace.candidate, evaluate_program(data, costs, workspace, best)
    current_cost = evaluate_program(data, costs, workspace, current)
    min_cost = current_cost = current_cost + costs.size_penalty * count_literals(current)
    for _ in range(n_moves):
        if is_work_exhausted(workspace.work_counter):
            break
        if not _propose_candidate(data, costs, workspace, current):
            continue
        cost = evaluate_program(data, costs, workspace, candidate)
        if cost < best_cost:
            copy_program(candidate, best)
            best_cost = cost
        cost += costs.size_penalty * count_literals(candidate)
        if cost < max(current_cost, min_cost + costs.acceptance_margin):
            copy_program(candidate, current)
            current_cost, min_cost = cost, min(cost, min_cost)
    return best_cost


@kernel
def _propose_candidate(
    data: RegressionData, costs: RegressionCosts, workspace: Workspace, program: RuleArray
) -> bool:
    """Write a random neighbour of `program` to `workspace.candidate`. Return whether one exists."""
    rng_state, rule, remainder = workspace.rng_state, workspace.rule, workspace.remainder
    n_rules = count_rules(program)
    move = draw_random_int(rng_state, int64(_N_MOVES)) if n_rules else _Move.INSERT.value
    is_addition = move <= _Move.SPLIT.value
    index = draw_random_int(rng_state, n_rules + is_addition)
    copy_rule(program[index], rule)
    if move == _Move.REMOVE.value:
        splice_program(program, index, rule, int64(NO_INDEX), workspace.candidate)
        return True
    splice_program(
        program, int64(NO_INDEX) if is_addition else index, rule, int64(NO_INDEX), remainder
    )
    if move != _Move.SPLIT.value and move != _Move.REFINE.value:
        index = draw_random_int(rng_state, count_rules(remainder) + 1)
    if move == _Move.INSERT.value or move == _Move.REPLACE.value:
        rule.n_literals = 0
    if move == _Move.SHORTEN.value and rule.n_literals > 1:
        remove_literal(rule, draw_random_int(rng_state, rule.n_literals))
    max_literals = min(costs.max_literals, costs.max_size - count_literals(remainder))
    is_grown = move <= _Move.REPLACE.value
    if rule.n_literals + is_grown > max_literals or count_rules(remainder) + 1 == len(program):
        return False
    find_reaching_rows(data, workspace, remainder, index)
    if is_grown and not _grow_random_rule(data, costs, workspace, index, max_literals):
        return False
    refine_rule(data, costs, workspace, _find_rule_limits(workspace, index, max_literals))
    splice_program(remainder, int64(NO_INDEX), rule, index, workspace.candidate)
    return True


@kernel
def _grow_random_rule(
    data: RegressionData,
    costs: RegressionCosts,
    workspace: Workspace,
    index: int,
    max_literals: int,
) -> bool:
    """Extend `workspace.rule` around a random row that it covers. Return whether it grew."""
    rng_state, rule = workspace.rng_state, workspace.rule
    n_rows = list_covered_rows(data, workspace, rule, int64(NO_INDEX), workspace.reaching_rows)
    if not n_rows:
        return False
    seed_row = int64(NO_INDEX)
    for _ in range(_N_SEED_DRAWS):
        row = int64(workspace.row_indices[draw_random_int(rng_state, n_rows)])
        if seed_row == NO_INDEX or workspace.old_losses[row] > workspace.old_losses[seed_row]:
            seed_row = row
    old_output = workspace.old_outputs[seed_row]
    step_size = 1 / (1 << draw_random_int(rng_state, int64(_N_STEP_SIZES)))
    rule.output = old_output + step_size * (data.targets[seed_row] - old_output)
    precision_weight = (1 << 3 * draw_random_int(rng_state, int64(_N_PRECISION_WEIGHTS))) / 8
    limits = _find_rule_limits(workspace, index, max_literals)
    grow_rule(data, costs, workspace, limits, seed_row, precision_weight)
    return rule.n_literals > 0


@kernel
def _find_rule_limits(workspace: Workspace, start: int, max_literals: int) -> RuleLimits:
    """Return the limits on `workspace.rule` at index `start` of `workspace.remainder`."""
    forbidden_directions = int64(0)
    for index in range(start, count_rules(workspace.remainder) + 1):
        difference = workspace.rule.output - workspace.remainder[index].output
        forbidden_directions |= RISING * (difference < 0) | FALLING * (difference > 0)
    return RuleLimits(max_literals, forbidden_directions)
