"""Iterated local search over rule lists and rule sets."""

import numpy as np

from mdlcode.kernels.arena import int64
from mdlcode.kernels.jit import entry_kernel, kernel
from mdlcode.kernels.struct_pointer import get_struct_pointer
from mdlcode.kernels.work_counter import is_work_exhausted
from mdlcode.search.engines.rules.bitsets import BitsetLayout
from mdlcode.search.engines.rules.perturbation import build_random_rule, perturb_program
from mdlcode.search.engines.rules.program_edits import (
    ProgramWorkspace,
    copy_program,
    copy_rule,
    count_literals,
    count_rules,
    evaluate_program,
    find_affected_rows,
    find_rule_limits,
    splice_program,
)
from mdlcode.search.engines.rules.records import NO_INDEX, ProgramCosts, RuleArray
from mdlcode.search.engines.rules.rule_builder import (
    COST_TOLERANCE,
    RuleWorkspace,
    grow_rule,
    refine_rule,
    remove_literal,
)

# Higher values grow small precise rules; lower values grow large rules with more errors.
_DEFAULT_PRECISION_WEIGHT = 30.0
# The search continues from a program this many literal costs above the best, to cross plateaus.
_ACCEPTANCE_MARGIN = 0.5
# A pass over a long program tries this many random rules per existing one. More reach a large size
# in fewer passes, and leave the rules less refined.
_INSERTIONS_PER_RULE = 2
# It converges once a pass gains less than the cost of this many literals: quality against time.
_MIN_GAINED_LITERALS = 3


@entry_kernel
def improve_program(
    arguments: tuple[BitsetLayout, ProgramCosts, RuleWorkspace, ProgramWorkspace],
    best: RuleArray,
    current: RuleArray,
    perturbed: RuleArray,
    n_descents: int,
) -> float:
    """Improve `best` in place and return its loss. `current` and `perturbed` are workspaces.

    Each descent but the first follows a perturbation. The result has no redundant rule or
    literal, even if `n_descents` is 0 or the work counter is exhausted.
    """
    layout, costs = get_struct_pointer(arguments[0]), get_struct_pointer(arguments[1])
    buffers, workspace = get_struct_pointer(arguments[2]), get_struct_pointer(arguments[3])
    best_cost = current_cost = np.inf
    copy_program(best, current)
    for iteration in range(n_descents):
        copy_program(current, perturbed)
        if iteration:
            perturb_program(layout, costs, buffers, workspace, perturbed)
        cost = _descend_to_local_optimum(layout, costs, buffers, workspace, perturbed)
        if cost < best_cost:
            copy_program(perturbed, best)
            best_cost = cost
        if cost < max(current_cost, best_cost + _ACCEPTANCE_MARGIN * costs.min_literal_cost):
            copy_program(perturbed, current)
            current_cost = cost
        if is_work_exhausted(buffers.work_counter):
            break
    n_literals = -1
    while True:
        best_cost, loss = evaluate_program(layout, costs, buffers, workspace, best)
        previous_count, n_literals = n_literals, count_literals(best)
        if n_literals == previous_count:
            return loss
        _prune_program(layout, costs, buffers, workspace, best, best_cost, np.bool_(True))


@kernel
def _descend_to_local_optimum(
    layout: BitsetLayout,
    costs: ProgramCosts,
    buffers: RuleWorkspace,
    workspace: ProgramWorkspace,
    program: RuleArray,
) -> float:
    """Refine, remove, insert and reorder rules until the cost stops falling. Return the cost."""
    cost, previous_cost = evaluate_program(layout, costs, buffers, workspace, program)[0], np.inf
    rule, work_counter = workspace.rule, buffers.work_counter
    while cost < previous_cost - COST_TOLERANCE and not is_work_exhausted(work_counter):
        previous_cost = cost
        for index in range(count_rules(program)):
            if is_work_exhausted(work_counter):
                return cost
            if index < count_rules(program):  # `min_rows` can remove rules
                copy_rule(program[index], rule)
                cost = _try_rule(layout, costs, buffers, workspace, program, index, cost)
        if is_work_exhausted(work_counter):
            return cost
        cost = _prune_program(layout, costs, buffers, workspace, program, cost, np.bool_(False))
        for output in range(len(costs.rules)):
            for is_first in range(2 if costs.is_ordered else 1):
                n_rules = count_rules(program)
                can_insert = costs.rules[output] < np.inf and n_rules < costs.max_rules
                if can_insert and not is_work_exhausted(work_counter):
                    rule.output, rule.n_literals = output, 0
                    index = 0 if is_first else n_rules
                    cost = _try_rule(layout, costs, buffers, workspace, program, index, cost)
        if count_rules(program) > workspace.max_thorough_rules:
            cost = _insert_random_rules(layout, costs, buffers, workspace, program, cost)
            if cost > previous_cost - costs.min_literal_cost * _MIN_GAINED_LITERALS:
                break
        elif costs.is_ordered and cost >= previous_cost - COST_TOLERANCE:
            cost = _reorder_rules(layout, costs, buffers, workspace, program, cost)
    return cost


@kernel
def _insert_random_rules(
    layout: BitsetLayout,
    costs: ProgramCosts,
    buffers: RuleWorkspace,
    workspace: ProgramWorkspace,
    program: RuleArray,
    cost: float,
) -> float:
    """Grow rules around random rows, and keep each one that lowers `cost`. Return the new cost."""
    rule = workspace.rule
    for _ in range(_INSERTIONS_PER_RULE * count_rules(program)):
        is_full = (
            count_rules(program) == costs.max_rules or count_literals(program) >= costs.max_size
        )
        if is_full or is_work_exhausted(buffers.work_counter):
            break
        index = build_random_rule(layout, costs, buffers, workspace, program)
        if rule.n_literals:
            splice_program(program, int64(NO_INDEX), rule, index, workspace.candidate)
            cost = _accept_if_better(layout, costs, buffers, workspace, program, cost)
    return cost


@kernel
def _try_rule(
    layout: BitsetLayout,
    costs: ProgramCosts,
    buffers: RuleWorkspace,
    workspace: ProgramWorkspace,
    program: RuleArray,
    index: int,
    cost: float,
) -> float:
    """Optimise `workspace.rule` at `index`, and keep it if that lowers `cost`. Return the cost.

    An empty rule is grown and inserted. Any other is refined, and replaces the rule at `index`.
    """
    rule, failed_hashes, old_cost = workspace.rule, workspace.failed_move_hashes, cost
    is_new = rule.n_literals == 0
    stop = index if is_new else index + 1
    limits = find_rule_limits(costs, program, rule.output, index, stop)
    if not limits.max_literals:
        return cost
    move_hash = find_affected_rows(layout, buffers, workspace, program, index, stop)
    move_hash ^= costs.max_literals - limits.max_literals  # it may succeed with more literals
    if failed_hashes[move_hash % len(failed_hashes)] == move_hash:
        return cost
    if is_new:
        grow_rule(layout, costs, buffers, rule, limits, costs.literals, _DEFAULT_PRECISION_WEIGHT)
    if rule.n_literals and (refine_rule(layout, costs, buffers, rule, limits) or is_new):
        splice_program(program, NO_INDEX if is_new else index, rule, index, workspace.candidate)
        cost = _accept_if_better(layout, costs, buffers, workspace, program, cost)
    if cost == old_cost:
        failed_hashes[move_hash % len(failed_hashes)] = move_hash
    return cost


@kernel
def _prune_program(
    layout: BitsetLayout,
    costs: ProgramCosts,
    buffers: RuleWorkspace,
    workspace: ProgramWorkspace,
    program: RuleArray,
    cost: float,
    is_final: np.bool_,
) -> float:
    """Remove each rule whose removal does not raise `cost`. Return the new cost.

    If `is_final`, ignore the work limit, and remove single literals too unless the program is long.
    """
    rule = workspace.rule
    prunes_literals = is_final and count_rules(program) <= workspace.max_thorough_rules
    for rule_index in range(count_rules(program) - 1, -1, -1):
        last_index = program[rule_index].n_literals - 1 if prunes_literals else NO_INDEX
        for index in range(last_index, NO_INDEX - 1, -1):  # NO_INDEX stands for the entire rule
            if rule_index >= count_rules(program) or index >= program[rule_index].n_literals:
                break  # `min_rows` removed rules
            copy_rule(program[rule_index], rule)
            if index != NO_INDEX:
                remove_literal(rule, index)
            if rule.n_literals and (is_final or not is_work_exhausted(buffers.work_counter)):
                inserted_index = NO_INDEX if index == NO_INDEX else rule_index
                splice_program(program, rule_index, rule, inserted_index, workspace.candidate)
                limit = np.nextafter(cost, np.inf)  # accept a tie
                new_cost = _accept_if_better(layout, costs, buffers, workspace, program, limit)
                cost = min(cost, new_cost)
    return cost


@kernel
def _reorder_rules(
    layout: BitsetLayout,
    costs: ProgramCosts,
    buffers: RuleWorkspace,
    workspace: ProgramWorkspace,
    program: RuleArray,
    cost: float,
) -> float:
    """Try each rule at the index of each rule with another output. Return the new cost."""
    n_rules = count_rules(program)
    for source in range(n_rules):
        for target in range(n_rules):
            if count_rules(program) < n_rules:  # `min_rows` removed rules
                return cost
            has_other_output = program[source].output != program[target].output
            if has_other_output and not is_work_exhausted(buffers.work_counter):
                splice_program(program, source, program[source], target, workspace.candidate)
                cost = _accept_if_better(layout, costs, buffers, workspace, program, cost)
    return cost


@kernel
def _accept_if_better(
    layout: BitsetLayout,
    costs: ProgramCosts,
    buffers: RuleWorkspace,
    workspace: ProgramWorkspace,
    program: RuleArray,
    cost: float,
) -> float:
    """Copy `workspace.candidate` to `program` if its cost is below `cost`. Return the minimum."""
    candidate_cost = evaluate_program(layout, costs, buffers, workspace, workspace.candidate)[0]
    if candidate_cost >= cost:
        return cost
    copy_program(workspace.candidate, program)
    return candidate_cost
