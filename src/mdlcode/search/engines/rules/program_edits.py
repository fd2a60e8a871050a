"""Kernels that copy, edit and evaluate the programs of the local search."""

from typing import NamedTuple

import numpy as np

from mdlcode.kernels.arena import int64
from mdlcode.kernels.hashing import hash_bitset, mix_hash_fast
from mdlcode.kernels.jit import kernel
from mdlcode.search.engines.rules.bitsets import (
    BitsetLayout,
    copy_bitset,
    count_rows,
    subtract_subset,
    sum_counts,
    sum_weights,
)
from mdlcode.search.engines.rules.records import (
    FALLING,
    NO_INDEX,
    RISING,
    ProgramCosts,
    RuleArray,
    RuleRecord,
)
from mdlcode.search.engines.rules.rule_builder import RuleLimits, RuleWorkspace, intersect_rule
from mdlcode.utils.arrays import Float64Array, Int64Array, UInt32Array, UInt64Array


class ProgramWorkspace(NamedTuple):
    """The state of the moves on programs."""

    losses: Float64Array  # [output, group]
    uncovered_rows: UInt32Array
    candidate: RuleArray
    rule: RuleRecord  # the rule being built
    literal_costs: Float64Array  # `ProgramCosts.literals`, with some literals forbidden
    failed_move_hashes: Int64Array  # a direct-mapped hash set
    rng_state: UInt64Array  # one element
    max_thorough_rules: int  # a program with more rules gets fewer moves per rule


@kernel
def count_rules(program: RuleArray) -> int:
    """Return the number of rules before the default."""
    n_rules = 0
    while program[n_rules].n_literals:
        n_rules += 1
    return n_rules


@kernel
def count_literals(program: RuleArray) -> int:
    n_literals = 0
    for index in range(count_rules(program)):
        n_literals += program[index].n_literals
    return n_literals


@kernel
def copy_rule(source: RuleRecord, target: RuleRecord) -> None:
    target.output, target.n_literals = source.output, source.n_literals
    for index in range(source.n_literals):
        target.literals[index] = source.literals[index]


@kernel
def splice_program(
    source: RuleArray, removed_index: int, rule: RuleRecord, inserted_index: int, target: RuleArray
) -> None:
    """Copy `source` without the rule at `removed_index`, and with `rule` at `inserted_index`.

    Either index may be NO_INDEX.
    """
    n_copied = 0
    for index in range(count_rules(source) + 1):
        if n_copied == inserted_index:
            copy_rule(rule, target[n_copied])
            n_copied += 1
        if index != removed_index:
            copy_rule(source[index], target[n_copied])
            n_copied += 1


@kernel
def copy_program(source: RuleArray, target: RuleArray) -> None:
    for index in range(count_rules(source) + 1):
        copy_rule(source[index], target[index])


@kernel
def _consume_rows(
    layout: BitsetLayout, rule: RuleRecord, uncovered_rows: UInt32Array, covered_rows: UInt32Array
) -> None:
    """Move the rows that satisfy `rule` from `uncovered_rows` to `covered_rows`."""
    intersect_rule(layout.bitsets, rule, int64(NO_INDEX), uncovered_rows, covered_rows)
    subtract_subset(uncovered_rows, covered_rows, uncovered_rows)


@kernel
def evaluate_program(
    layout: BitsetLayout,
    costs: ProgramCosts,
    buffers: RuleWorkspace,
    workspace: ProgramWorkspace,
    program: RuleArray,
) -> tuple[float, float]:
    """Assign each rule its best output, and return the program's cost and its loss.

    Rules are removed where `costs.min_rows` requires it, and the outputs respect `monotonic`.
    """
    if costs.min_rows:
        _remove_small_rules(layout, costs, buffers, workspace, program)
    losses, group_counts, n_words = workspace.losses, buffers.group_counts, len(layout.all_rows)
    copy_bitset(layout.all_rows, workspace.uncovered_rows)
    size_cost = loss = 0.0
    min_score, max_score = -np.inf, np.inf
    for rule_index in range(count_rules(program) + 1):
        rule = program[rule_index]
        _consume_rows(layout, rule, workspace.uncovered_rows, buffers.covered_rows)
        count_rows(layout.starts, buffers.covered_rows, group_counts)
        buffers.work_counter.used += 30 + losses.size + n_words * (rule.n_literals + 4) // 16
        output_costs = costs.rules if rule.n_literals else costs.defaults
        min_cost = np.inf
        # A constant program keeps its output, so that a search can start from any default.
        for output in range(len(output_costs) if program[0].n_literals else 0):
            cost = output_costs[output] + sum_weights(losses[output], group_counts)
            if cost < min_cost and min_score <= costs.output_scores[output] <= max_score:
                min_cost, rule.output = cost, output
        if program[0].n_literals and min_cost == np.inf:
            return np.inf, np.inf
        loss += sum_weights(losses[rule.output], group_counts)
        size_cost += output_costs[rule.output]
        directions = 0
        for index in range(rule.n_literals):
            size_cost += costs.literals[rule.literals[index]]
            directions |= costs.literal_directions[rule.literals[index]]
        max_score = costs.output_scores[rule.output] if directions & RISING else max_score
        min_score = costs.output_scores[rule.output] if directions & FALLING else min_score
    return loss + size_cost, loss


@kernel
def _remove_small_rules(
    layout: BitsetLayout,
    costs: ProgramCosts,
    buffers: RuleWorkspace,
    workspace: ProgramWorkspace,
    program: RuleArray,
) -> None:
    """Remove each rule that decides under `min_rows` rows, or leaves fewer for the later ones."""
    uncovered_rows, covered_rows = workspace.uncovered_rows, buffers.covered_rows
    copy_bitset(layout.all_rows, uncovered_rows)
    count_rows(layout.starts, uncovered_rows, buffers.group_counts)
    n_uncovered, n_kept, n_rules = sum_counts(buffers.group_counts), 0, count_rules(program)
    for rule_index in range(n_rules):
        rule = program[rule_index]
        intersect_rule(layout.bitsets, rule, int64(NO_INDEX), uncovered_rows, covered_rows)
        count_rows(layout.starts, covered_rows, buffers.group_counts)
        buffers.work_counter.used += 30 + len(covered_rows) * (rule.n_literals + 4) // 16
        n_covered = sum_counts(buffers.group_counts)
        if min(n_covered, n_uncovered - n_covered) >= costs.min_rows:
            subtract_subset(uncovered_rows, covered_rows, uncovered_rows)
            copy_rule(rule, program[n_kept])
            n_uncovered, n_kept = n_uncovered - n_covered, n_kept + 1
    copy_rule(program[n_rules], program[n_kept])


@kernel
def find_rule_limits(
    costs: ProgramCosts, program: RuleArray, output: int, start: int, stop: int
) -> RuleLimits:
    """Return the limits on a rule with `output` that would replace ``program[start:stop]``."""
    n_free_literals, forbidden_directions = costs.max_size, int64(0)
    for index in range(count_rules(program) + 1):
        if not start <= index < stop:
            n_free_literals -= program[index].n_literals
        if index >= stop and costs.is_monotonic:
            difference = costs.output_scores[output] - costs.output_scores[program[index].output]
            forbidden_directions |= RISING * (difference < 0) | FALLING * (difference > 0)
    return RuleLimits(min(costs.max_literals, n_free_literals), forbidden_directions)


@kernel
def find_affected_rows(
    layout: BitsetLayout,
    buffers: RuleWorkspace,
    workspace: ProgramWorkspace,
    program: RuleArray,
    start: int,
    stop: int,
) -> int:
    """Find the affected rows of `workspace.rule`, if it replaced ``program[start:stop]``.

    Each affected row gets its group's mean loss change. That is an estimate if the later rules
    differ in their loss for that group. Return a hash of the rule and its affected rows.
    """
    output, affected_rows = workspace.rule.output, buffers.affected_rows
    decreases, group_counts = buffers.group_decreases, buffers.group_counts
    copy_bitset(layout.all_rows, workspace.uncovered_rows)
    subtract_subset(layout.all_rows, layout.all_rows, affected_rows)
    for group in range(len(decreases)):
        decreases[group] = 0
    for rule_index in range(count_rules(program) + 1):
        if start <= rule_index < stop:
            continue
        rule = program[rule_index]
        _consume_rows(layout, rule, workspace.uncovered_rows, buffers.covered_rows)
        buffers.work_counter.used += 30 + len(affected_rows) * (rule.n_literals + 5) // 16
        if rule_index < start or rule.output == output:
            continue
        count_rows(layout.starts, buffers.covered_rows, group_counts)
        for group in range(len(decreases)):
            decrease = workspace.losses[rule.output, group] - workspace.losses[output, group]
            if decrease:
                decreases[group] += decrease * group_counts[group]
                start_word = np.uint64(layout.starts[group])
                for word in range(start_word, np.uint64(layout.starts[group + 1])):
                    affected_rows[word] |= buffers.covered_rows[word]
    count_rows(layout.starts, affected_rows, group_counts)
    for group in range(len(decreases)):
        mean = decreases[group] / max(group_counts[group], 1)
        decreases[group], buffers.group_increases[group] = max(mean, 0.0), max(-mean, 0.0)
    return _hash_rule(workspace.rule, hash_bitset(layout.salts, affected_rows)[0])


@kernel
def _hash_rule(rule: RuleRecord, seed: np.uint64) -> int:
    """Return a non-negative hash."""
    key = mix_hash_fast(mix_hash_fast(seed + np.uint64(rule.output)) + np.uint64(rule.n_literals))
    for index in range(rule.n_literals):
        key = mix_hash_fast(key + np.uint64(rule.literals[index]))
    return int64(key >> np.uint64(1))
