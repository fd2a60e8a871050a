"""Growing and refining one rule. Its gain on a row is the row's old loss minus its new loss."""

from typing import NamedTuple

import numpy as np

from mdlcode.kernels.arena import int64
from mdlcode.kernels.jit import kernel
from mdlcode.search.engines.regression_rules.evaluation import (
    compute_row_loss,
    fit_output,
    list_covered_rows,
    sum_losses,
)
from mdlcode.search.engines.regression_rules.records import (
    RegressionCosts,
    RegressionData,
    Workspace,
)
from mdlcode.search.engines.rules.records import NO_INDEX
from mdlcode.search.engines.rules.rule_builder import RuleLimits, remove_literal

_MAX_UNHELPFUL_LITERALS = 2  # growth stops after this many: rules that need them against time
_GROWTH_COST_WEIGHT = 0.1  # low, so that a first literal need not pay for itself


class _Criterion(NamedTuple):
    """Growth scores ``(gain - n * mean gain) / sqrt(1 + precision_weight * n / total rows)``.

    It admits only literals that are true on `seed_row`. Without one, the score is the net gain.
    """

    seed_row: int
    precision_weight: float


@kernel
def grow_rule(
    data: RegressionData,
    costs: RegressionCosts,
    workspace: Workspace,
    limits: RuleLimits,
    seed_row: int,
    precision_weight: float,
) -> None:
    """Append literals to `workspace.rule`, then keep the prefix of highest net gain."""
    rule, criterion = workspace.rule, _Criterion(seed_row, precision_weight)
    best_length, best_gain, best_output, size_cost = 0, -np.inf, rule.output, 0.0
    max_length = rule.n_literals + _MAX_UNHELPFUL_LITERALS
    n_rows = list_covered_rows(data, workspace, rule, int64(NO_INDEX), workspace.reaching_rows)
    while rule.n_literals < min(limits.max_literals, max_length):
        literal = _find_best_literal(data, costs, workspace, limits, criterion, n_rows)
        if literal == NO_INDEX:
            break
        rule.literals[rule.n_literals] = literal
        rule.n_literals += 1
        size_cost += costs.literals[literal] + costs.size_penalty
        n_rows = list_covered_rows(data, workspace, rule, int64(NO_INDEX), workspace.reaching_rows)
        output = fit_output(data, workspace, n_rows, rule.output)
        gain = -size_cost - sum_losses(data, workspace, n_rows, output)
        for index in range(n_rows):
            gain += workspace.old_losses[np.uint64(workspace.row_indices[index])]
        if gain > best_gain:
            best_length, best_gain, best_output = rule.n_literals, gain, output
            max_length = best_length + _MAX_UNHELPFUL_LITERALS
    rule.n_literals, rule.output = best_length, best_output


@kernel
def refine_rule(
    data: RegressionData, costs: RegressionCosts, workspace: Workspace, limits: RuleLimits
) -> None:
    """Replace or remove each literal of `workspace.rule` once, then try to append one."""
    rule, criterion = workspace.rule, _Criterion(int64(NO_INDEX), 0.0)
    for index in range(rule.n_literals - 1, NO_INDEX - 1, -1):  # NO_INDEX stands for appending
        if index == NO_INDEX and rule.n_literals >= limits.max_literals:
            break
        n_rows = list_covered_rows(data, workspace, rule, index, workspace.reaching_rows)
        literal = _find_best_literal(data, costs, workspace, limits, criterion, n_rows)
        if literal != NO_INDEX:
            rule.literals[rule.n_literals if index == NO_INDEX else index] = literal
            rule.n_literals += index == NO_INDEX
        elif index != NO_INDEX and rule.n_literals > 1:
            remove_literal(rule, index)


@kernel
def _find_best_literal(
    data: RegressionData,
    costs: RegressionCosts,
    workspace: Workspace,
    limits: RuleLimits,
    criterion: _Criterion,
    n_rows: int,
) -> int:
    """Return the literal that best restricts the listed rows, or NO_INDEX if none helps."""
    total_gain, histogram = _fill_histogram(data, workspace, n_rows), workspace.histogram
    is_growing, best_literal, best_score = criterion.seed_row != NO_INDEX, int64(NO_INDEX), 0.0
    mean_gain, coverage_weight = total_gain / n_rows, criterion.precision_weight / n_rows
    for feature in range(len(data.offsets) - 1):
        low_gain = n_low = 0.0
        seed_bin = data.bins[criterion.seed_row, feature]
        for condition in range(data.offsets[feature], data.offsets[feature + 1] - 1):
            low_gain, n_low = low_gain + histogram[condition, 0], n_low + histogram[condition, 1]
            for is_low in range(2):
                literal = 2 * condition + is_low
                gain = low_gain if is_low else total_gain - low_gain
                count = n_low if is_low else n_rows - n_low
                cost = costs.literals[literal] + costs.size_penalty
                score = gain - total_gain - cost
                if is_growing:
                    score = gain - count * mean_gain - _GROWTH_COST_WEIGHT * cost
                    if score <= 0 or (seed_bin <= condition) != is_low:
                        continue
                    score *= score / (1 + coverage_weight * count)
                is_forbidden = data.literal_directions[literal] & limits.forbidden_directions
                if score > best_score and costs.min_rows <= count < n_rows and not is_forbidden:
                    best_literal, best_score = literal, score
    return best_literal


@kernel
def _fill_histogram(data: RegressionData, workspace: Workspace, n_rows: int) -> float:
    """Sum the gains and the counts of the listed rows by bin. Return the total gain."""
    histogram, bins, output, total_gain = workspace.histogram, data.bins, workspace.rule.output, 0.0
    for bin_index in range(len(histogram)):
        histogram[bin_index, 0] = histogram[bin_index, 1] = 0
    for index in range(n_rows):
        row = np.uint64(workspace.row_indices[index])
        gain = workspace.old_losses[row] - compute_row_loss(data, row, output)
        total_gain += gain
        for feature in range(bins.shape[1]):
            bin_id = np.uint64(bins[row, feature])
            histogram[bin_id, 0] += gain
            histogram[bin_id, 1] += 1
    workspace.work_counter.used += 100 + n_rows * (3 + bins.shape[1]) + 8 * len(histogram)
    return total_gain
