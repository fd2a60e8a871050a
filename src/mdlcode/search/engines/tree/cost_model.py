"""The costs that both tree engines minimise: a tree's loss plus a penalty per leaf and split."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mdlcode.kernels.arena import allocate_array
from mdlcode.kernels.gini import GiniClasses, build_gini_classes
from mdlcode.kernels.jit import inline_kernel, kernel
from mdlcode.search.problem import SearchProblem
from mdlcode.utils.arrays import Array, Float64Array, Int64Array

# Numba compiles a kernel again for each literal argument, unless the literal is cast.
to_boolean: Callable[[bool], bool] = np.bool_  # type: ignore[assignment]


class LeafInputs(NamedTuple):
    """What a cost model needs that does not depend on the penalty."""

    losses: Float64Array  # (n_groups, n_outputs)
    lengths: Int64Array  # the bits of a leaf with each output
    gini_classes: GiniClasses


class TreeCostModel(NamedTuple):
    """Predicting output j for a row of group g costs ``weights[g] - gains[j, g]``."""

    weights: Float64Array  # each group's maximum loss
    gains: Float64Array  # (n_outputs, n_groups), non-negative
    is_diagonal: bool  # `gains` is the diagonal matrix of `weights`, which has fast paths
    leaf_costs: Float64Array
    min_leaf_cost: float
    max_weight: float


def build_leaf_inputs(problem: SearchProblem, leaf_lengths: Int64Array) -> LeafInputs:
    losses = np.ascontiguousarray(problem.losses, np.float64)
    return LeafInputs(losses, leaf_lengths, build_gini_classes(problem.best_output_by_group))


def count_cost_model_bytes(inputs: LeafInputs) -> int:
    """Return the arena size for a cost model and a rounded copy of it."""
    n_groups, n_outputs = inputs.losses.shape
    return int(16 * (n_groups + 32) * (n_outputs + 32))


@kernel
def build_cost_model(inputs: LeafInputs, bit_penalty: float, arena: Int64Array) -> TreeCostModel:
    losses = inputs.losses
    n_groups, n_outputs = losses.shape
    weights = allocate_array(arena, (n_groups,), np.float64)
    gains = allocate_array(arena, (n_outputs, n_groups), np.float64)
    is_diagonal, max_weight = n_groups == n_outputs, 0.0
    for group in range(n_groups):
        weight = 0.0
        for output in range(n_outputs):
            weight = max(weight, losses[group, output])
        weights[group], max_weight = weight, max(max_weight, weight)
        for output in range(n_outputs):
            gains[output, group] = weight - losses[group, output]
            is_diagonal &= gains[output, group] == (weight if output == group else 0)
    leaf_costs, min_leaf_cost = allocate_array(arena, (n_outputs,), np.float64), np.inf
    for output in range(n_outputs):
        leaf_costs[output] = bit_penalty * inputs.lengths[output]
        min_leaf_cost = min(min_leaf_cost, leaf_costs[output])
    return TreeCostModel(weights, gains, is_diagonal, leaf_costs, min_leaf_cost, max_weight)


@inline_kernel
def get_gaining_groups(costs: TreeCostModel, output: int) -> tuple[int, int]:
    """Return the range of the groups whose gain from `output` may be positive."""
    return (output, output + 1) if costs.is_diagonal else (0, len(costs.weights))


@inline_kernel
def get_gaining_outputs(costs: TreeCostModel, group: int) -> tuple[int, int]:
    """Return the range of the outputs whose gain on `group` may be positive."""
    return (group, group + 1) if costs.is_diagonal else (0, len(costs.leaf_costs))


@inline_kernel
def find_best_leaf(costs: TreeCostModel, group_counts: Array) -> tuple[float, int]:
    """Return the cost and output of the best leaf for rows with the given `group_counts`."""
    total_weight, best_cost, best_output = 0.0, np.inf, 0
    for group in range(len(group_counts)):
        total_weight += costs.weights[group] * group_counts[group]
    for output in range(len(costs.leaf_costs)):
        cost = costs.leaf_costs[output]
        for group in range(*get_gaining_groups(costs, output)):
            cost -= costs.gains[output, group] * group_counts[group]
        if cost < best_cost:
            best_cost, best_output = cost, output
    return total_weight + best_cost, best_output
