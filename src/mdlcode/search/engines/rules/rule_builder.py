"""Greedy construction and refinement of one rule, with the rest of the program fixed.

A rule's affected rows are those whose loss it would change by covering them.
"""

from typing import NamedTuple

import numpy as np

from mdlcode.kernels.arena import int64
from mdlcode.kernels.jit import kernel
from mdlcode.kernels.simd import LANES
from mdlcode.kernels.work_counter import WorkCounter, is_work_exhausted
from mdlcode.search.engines.rules.bitsets import (
    BitsetLayout,
    copy_bitset,
    count_condition_rows,
    count_rows,
    intersect_literal,
    sum_condition_weights,
    sum_counts,
    sum_weights,
)
from mdlcode.search.engines.rules.records import NO_INDEX, ProgramCosts, RuleRecord
from mdlcode.utils.arrays import Float64Array, Int32Array, Int64Array, UInt32Array

COST_TOLERANCE = 1e-11

# Low, so that size cost mostly breaks ties while a rule grows. The final prefix pays it in full.
_GROWTH_COST_WEIGHT = 0.02
_LITERAL_MASK = 2**22 - 1  # the memory limit on candidate conditions keeps literals below this


class ScoreWeights(NamedTuple):
    """A literal with loss decrease d, loss increase i and size cost c has the score

    ``(decrease * d - increase * i - size_cost * c) / sqrt(1 + coverage * (d + i))``.
    """

    decrease: float
    increase: float
    size_cost: float
    coverage: float


class LossChange(NamedTuple):
    """The total loss decrease and increase on a set of affected rows."""

    decrease: float
    increase: float


class RuleLimits(NamedTuple):
    """What the constraints allow one rule, given the rest of the program."""

    max_literals: int
    forbidden_directions: int  # RISING and FALLING flags


class RuleWorkspace(NamedTuple):
    """The affected rows of the current rule, and buffers to score literals on them."""

    affected_rows: UInt32Array
    group_decreases: Float64Array  # per affected row of each group
    group_increases: Float64Array
    covered_rows: UInt32Array
    word_indices: UInt32Array
    group_counts: Int64Array
    condition_counts: Int32Array
    condition_decreases: Float64Array
    condition_increases: Float64Array
    allowed_costs: Float64Array  # by literal; infinite where it breaks a constraint
    work_counter: WorkCounter


@kernel
def intersect_rule(
    bitsets: UInt32Array,
    rule: RuleRecord,
    skipped_index: int,
    source: UInt32Array,
    target: UInt32Array,
) -> None:
    """Write to `target` the rows of `source` that satisfy all literals but `skipped_index`."""
    copy_bitset(source, target)
    for index in range(rule.n_literals):
        if index != skipped_index:
            intersect_literal(bitsets, rule.literals[index], target, target)


@kernel
def remove_literal(rule: RuleRecord, index: int) -> None:
    rule.n_literals -= 1
    rule.literals[index] = rule.literals[rule.n_literals]


@kernel
def grow_rule(
    layout: BitsetLayout,
    costs: ProgramCosts,
    workspace: RuleWorkspace,
    rule: RuleRecord,
    limits: RuleLimits,
    literal_costs: Float64Array,
    precision_weight: float,
) -> None:
    """Append literals that raise the rule's precision, then keep the prefix of highest net gain.

    A higher `precision_weight` prefers precision to coverage.
    """
    best_length, best_gain, size_cost = rule.n_literals, -np.inf, 0.0
    while not is_work_exhausted(workspace.work_counter):
        change = _cover_affected_rows(layout, workspace, rule, int64(NO_INDEX))
        decrease, increase = change
        if rule.n_literals and decrease - increase - size_cost > best_gain:
            best_length, best_gain = rule.n_literals, decrease - increase - size_cost
        can_improve = decrease - size_cost - costs.min_literal_cost > max(best_gain, 0.0)
        if rule.n_literals >= limits.max_literals or not can_improve or increase == 0:
            break
        total = decrease + increase
        cost_weight = _GROWTH_COST_WEIGHT * min(decrease, increase) / total
        weights = ScoreWeights(
            increase / total, decrease / total, cost_weight, precision_weight / total
        )
        literal, _ = _find_best_literal(
            layout, costs, limits, literal_costs, workspace, change, weights, int64(NO_INDEX)
        )
        if literal == NO_INDEX:
            break
        rule.literals[rule.n_literals] = literal
        rule.n_literals += 1
        size_cost += literal_costs[literal]
    rule.n_literals = best_length


@kernel
def refine_rule(
    layout: BitsetLayout,
    costs: ProgramCosts,
    workspace: RuleWorkspace,
    rule: RuleRecord,
    limits: RuleLimits,
) -> bool:
    """Replace, remove and append literals until none lowers the cost. Return whether any did."""
    net_gain_weights = ScoreWeights(1.0, 1.0, 1.0, 0.0)
    # Index `rule.n_literals` stands for appending. It comes first, and initialises `rule_gain`.
    index, n_without_improvement, has_changed, rule_gain = rule.n_literals, 0, False, np.inf
    while n_without_improvement <= rule.n_literals:
        if is_work_exhausted(workspace.work_counter):
            break
        change = _cover_affected_rows(layout, workspace, rule, index)
        gain_without_literal, old_literal = change.decrease - change.increase, int64(NO_INDEX)
        keep_score = remove_score = replace_score = -np.inf
        if index < rule.n_literals:
            old_literal = rule.literals[index]
            keep_score = rule_gain - costs.literals[old_literal]
            remove_score = gain_without_literal if rule.n_literals > 1 else -np.inf
        else:
            keep_score = rule_gain = gain_without_literal
        new_literal, new_gain = int64(NO_INDEX), 0.0
        max_score = change.decrease - costs.min_literal_cost
        if index < limits.max_literals and max_score > max(keep_score, remove_score):
            new_literal, new_gain = _find_best_literal(
                layout,
                costs,
                limits,
                costs.literals,
                workspace,
                change,
                net_gain_weights,
                old_literal,
            )
            if new_literal != NO_INDEX:
                replace_score = new_gain - costs.literals[new_literal]
        n_without_improvement += 1
        if remove_score >= max(keep_score, replace_score):
            remove_literal(rule, index)
            rule_gain, n_without_improvement, has_changed = remove_score, 0, True
        elif replace_score > keep_score + COST_TOLERANCE * (1 + change.decrease):
            rule.n_literals, rule.literals[index] = max(rule.n_literals, index + 1), new_literal
            rule_gain, n_without_improvement, has_changed = new_gain, 1, True
        index = (index + 1) % (rule.n_literals + 1)
    return has_changed


@kernel
def _cover_affected_rows(
    layout: BitsetLayout, workspace: RuleWorkspace, rule: RuleRecord, skipped_index: int
) -> LossChange:
    """Set `workspace.covered_rows` to the affected rows that `rule` covers."""
    covered_rows, group_counts = workspace.covered_rows, workspace.group_counts
    intersect_rule(layout.bitsets, rule, skipped_index, workspace.affected_rows, covered_rows)
    count_rows(layout.starts, covered_rows, group_counts)
    workspace.work_counter.used += 40 + len(covered_rows) * (rule.n_literals + 3) // 16
    return LossChange(
        sum_weights(workspace.group_decreases, group_counts),
        sum_weights(workspace.group_increases, group_counts),
    )


@kernel
def _find_best_literal(
    layout: BitsetLayout,
    costs: ProgramCosts,
    limits: RuleLimits,
    literal_costs: Float64Array,
    workspace: RuleWorkspace,
    totals: LossChange,
    weights: ScoreWeights,
    old_literal: int,
) -> tuple[int, float]:
    """Return the literal of highest positive score on the covered rows, and its net loss decrease.

    Pass 0 scores the coarse conditions, pass 1 the fine thresholds of the best one's column, and
    pass 2 those of `old_literal`'s column. The literal is NO_INDEX if no score is positive.
    """
    decreases, increases = workspace.condition_decreases, workspace.condition_increases
    best_literal, best_key = int64(NO_INDEX), int64(0)
    start, stop = int64(0), layout.n_coarse_blocks
    is_constrained = costs.min_rows > 0 or limits.forbidden_directions != 0
    allowed_costs = workspace.allowed_costs if is_constrained else literal_costs
    for pass_index in range(3):
        if pass_index:
            neighbour = best_literal if pass_index == 1 else old_literal
            if neighbour == NO_INDEX:
                continue
            if pass_index == 2 and layout.fine_block_starts[neighbour >> 1] == start:
                continue
            start = layout.fine_block_starts[neighbour >> 1]
            stop = layout.fine_block_stops[neighbour >> 1]
            if start == stop:
                continue
        _compute_condition_changes(layout, workspace, start, stop)
        if is_constrained:
            _fill_allowed_costs(costs, limits, literal_costs, workspace, start, stop)
        for condition in range(np.uint64(start * LANES), np.uint64(stop * LANES)):
            literal = 2 * int64(condition)
            decrease, increase = decreases[condition], increases[condition]
            key = _compute_sort_key(decrease, increase, allowed_costs, weights, literal)
            decrease, increase = totals.decrease - decrease, totals.increase - increase
            opposite = _compute_sort_key(decrease, increase, allowed_costs, weights, literal + 1)
            best_key = max(best_key, max(key, opposite))
        best_literal = ~best_key & _LITERAL_MASK if best_key else NO_INDEX
    gain = decreases[best_literal >> 1] - increases[best_literal >> 1]
    return best_literal, totals.decrease - totals.increase - gain if best_literal & 1 else gain


@kernel
def _compute_condition_changes(
    layout: BitsetLayout, workspace: RuleWorkspace, start: int, stop: int
) -> None:
    """Fill `condition_decreases` and `condition_increases` for the blocks `start` to `stop`."""
    rows, counts = workspace.covered_rows, workspace.condition_counts
    n_words = count_condition_rows(layout, rows, start, stop, workspace.word_indices, counts)
    work_per_block = n_words * layout.work_per_word + 50 + 10 * len(counts)
    workspace.work_counter.used += 100 + len(rows) + (stop - start) * work_per_block
    decreases, increases = workspace.condition_decreases, workspace.condition_increases
    sum_condition_weights(counts, workspace.group_decreases, start, stop, decreases)
    sum_condition_weights(counts, workspace.group_increases, start, stop, increases)


@kernel
def _fill_allowed_costs(
    costs: ProgramCosts,
    limits: RuleLimits,
    literal_costs: Float64Array,
    workspace: RuleWorkspace,
    start: int,
    stop: int,
) -> None:
    """Exclude the literals with a forbidden direction or under `min_rows` affected rows."""
    counts, n_rows = workspace.condition_counts, sum_counts(workspace.group_counts)
    for condition in range(start * LANES, stop * LANES):
        n_true = 0
        for group in range(len(counts) if costs.min_rows else 0):
            n_true += counts[group, condition]
        for literal in range(2 * condition, 2 * condition + 2):
            has_rows = (n_rows - n_true if literal & 1 else n_true) >= costs.min_rows
            is_forbidden = costs.literal_directions[literal] & limits.forbidden_directions
            is_allowed = has_rows and not is_forbidden
            workspace.allowed_costs[literal] = literal_costs[literal] if is_allowed else np.inf
    workspace.work_counter.used += (stop - start) * LANES * (3 + len(counts) // 2)


@kernel
def _compute_sort_key(
    decrease: float,
    increase: float,
    literal_costs: Float64Array,
    weights: ScoreWeights,
    literal: int,
) -> int:
    """Return an integer that sorts as the score does, or 0 if the literal is useless.

    Its low bits are the complement of `literal`, so a vectorised max also finds the argmax.
    """
    cost = literal_costs[np.uint64(literal)]
    numerator = weights.decrease * decrease - weights.increase * increase - weights.size_cost * cost
    squared_score = numerator * numerator / (1 + weights.coverage * (decrease + increase))
    key = np.float64(squared_score).view(np.int64) | _LITERAL_MASK
    return int64((key - literal) * ((numerator > 0) & (decrease > cost)))
