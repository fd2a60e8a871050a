"""Kernels that list a rule's rows, fit its output, and evaluate a program."""

import numpy as np

from mdlcode.kernels.arena import int64
from mdlcode.kernels.jit import inline_kernel, kernel
from mdlcode.kernels.simd import popcount
from mdlcode.search.engines.regression_rules.records import (
    RegressionCosts,
    RegressionData,
    Workspace,
)
from mdlcode.search.engines.rules.bitsets import copy_bitset, subtract_subset
from mdlcode.search.engines.rules.program_edits import copy_rule, count_rules
from mdlcode.search.engines.rules.records import FALLING, NO_INDEX, RISING, RuleArray, RuleRecord
from mdlcode.search.engines.rules.rule_builder import intersect_rule
from mdlcode.utils.arrays import UInt32Array


@inline_kernel
def compute_row_loss(data: RegressionData, row: np.uint64, output: float) -> float:
    residual = abs(data.targets[row] - output)
    loss = residual * residual if data.power == 2 else residual
    return float(data.weights[row] * min(loss, data.cap))


@kernel
def list_covered_rows(
    data: RegressionData,
    workspace: Workspace,
    rule: RuleRecord,
    skipped_index: int,
    source: UInt32Array,
) -> int:
    """Put the rows of `source` that satisfy `rule` in `covered_rows` and `row_indices`.

    Return their count. The literal at `skipped_index` is ignored.
    """
    covered_rows, row_indices, n_rows = workspace.covered_rows, workspace.row_indices, int64(0)
    intersect_rule(data.bitsets, rule, skipped_index, source, covered_rows)
    for index in range(len(covered_rows)):
        word = np.uint64(covered_rows[index])
        while word:
            lower_bits = word - np.uint64(1)
            row_indices[n_rows] = 32 * index + popcount(lower_bits & ~word)
            word, n_rows = word & lower_bits, n_rows + 1
    workspace.work_counter.used += 30 + len(source) * (8 + rule.n_literals) // 8 + 2 * n_rows
    return n_rows


@kernel
def sum_losses(data: RegressionData, workspace: Workspace, n_rows: int, output: float) -> float:
    """Return the loss of `output` on the first `n_rows` of `row_indices`."""
    loss = 0.0
    for index in range(n_rows):
        loss += compute_row_loss(data, np.uint64(workspace.row_indices[index]), output)
    workspace.work_counter.used += 2 * n_rows
    return loss


@kernel
def fit_output(data: RegressionData, workspace: Workspace, n_rows: int, output: float) -> float:
    """Return the mean or the median of the listed rows whose loss at `output` is below the cap."""
    radius, total, total_weight = np.sqrt(data.cap) if data.power == 2 else data.cap, 0.0, 0.0
    workspace.work_counter.used += 3 * n_rows
    for index in range(n_rows):
        row = np.uint64(workspace.row_indices[index])
        residual = data.targets[row] - output
        weight = data.weights[row] * (abs(residual) < radius)
        total, total_weight = total + weight * residual, total_weight + weight
    if data.power == 2 or not total_weight:
        return output + total / total_weight if total_weight else output
    lower_weight = 0.0
    for index in range(n_rows):
        row = np.uint64(workspace.row_indices[index])
        lower_weight += data.weights[row] * (abs(data.targets[row] - output) < radius)
        if 2 * lower_weight >= total_weight:
            return float(data.targets[row])
    return output


@kernel
def evaluate_program(
    data: RegressionData, costs: RegressionCosts, workspace: Workspace, program: RuleArray
) -> float:
    """Refit the outputs under `monotonic`, remove rules that break `min_rows`, and return the cost.

    The cost excludes `size_penalty`.
    """
    uncovered_rows, n_uncovered = workspace.uncovered_rows, len(data.targets)
    copy_bitset(data.all_rows, uncovered_rows)
    cost, n_kept, min_output, max_output = 0.0, 0, -np.inf, np.inf
    for rule_index in range(count_rules(program) + 1):
        rule = program[rule_index]
        n_rows = list_covered_rows(data, workspace, rule, int64(NO_INDEX), uncovered_rows)
        if rule.n_literals and min(n_rows, n_uncovered - n_rows) < costs.min_rows:
            continue
        subtract_subset(uncovered_rows, workspace.covered_rows, uncovered_rows)
        output = fit_output(data, workspace, n_rows, rule.output)
        rule.output = min(max(output, min_output), max_output)
        cost += costs.rule + sum_losses(data, workspace, n_rows, rule.output)
        directions = 0
        for index in range(rule.n_literals):
            cost += costs.literals[rule.literals[index]]
            directions |= data.literal_directions[rule.literals[index]]
        max_output = rule.output if directions & RISING else max_output
        min_output = rule.output if directions & FALLING else min_output
        copy_rule(rule, program[n_kept])
        n_kept, n_uncovered = n_kept + 1, n_uncovered - n_rows
    return cost


@kernel
def find_reaching_rows(
    data: RegressionData, workspace: Workspace, program: RuleArray, start: int
) -> None:
    """Fill `reaching_rows`, `old_outputs` and `old_losses` for a rule inserted at index `start`."""
    uncovered_rows = workspace.uncovered_rows
    copy_bitset(data.all_rows, uncovered_rows)
    for rule_index in range(count_rules(program) + 1):
        rule = program[rule_index]
        if rule_index == start:
            copy_bitset(uncovered_rows, workspace.reaching_rows)
        n_rows = list_covered_rows(data, workspace, rule, int64(NO_INDEX), uncovered_rows)
        subtract_subset(uncovered_rows, workspace.covered_rows, uncovered_rows)
        for index in range(n_rows if rule_index >= start else 0):
            row = np.uint64(workspace.row_indices[index])
            workspace.old_outputs[row] = rule.output
            workspace.old_losses[row] = compute_row_loss(data, row, rule.output)
