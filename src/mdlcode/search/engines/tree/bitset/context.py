"""The data that all subproblems of one job share.

SIMD code works on costs that are rounded down to 32-bit multiples of a unit. Those only prune
trees: the cost of a tree that is kept is computed again in floating point.
"""

import math
from typing import NamedTuple, Protocol, cast

import numpy as np

from mdlcode.kernels.arena import allocate_array, int64
from mdlcode.kernels.gini import GiniClasses
from mdlcode.kernels.jit import allocating_kernel, inline_kernel, kernel
from mdlcode.kernels.work_counter import WorkCounter, is_work_exhausted
from mdlcode.search.engines.tree.bitset.subproblem_cache import SubproblemCache
from mdlcode.search.engines.tree.cost_model import TreeCostModel
from mdlcode.search.objective import PenaltyWeights
from mdlcode.utils.arrays import Float64Array, Int32Array, Int64Array, UInt64Array

MAX_ROUNDED_COST = 2**28  # so that a sum of a few rounded costs fits in 32 bits

_JOB_STATE_DTYPE = np.dtype(
    [("pause_at_work", np.int64), ("is_paused", np.int64), ("truncation_reason", np.int64)]
)


class JobState(Protocol):
    """A NumPy record. Kernels read its fields as attributes, and Python reads them by key."""

    pause_at_work: int
    is_paused: int
    truncation_reason: int  # a StopReason, if some trees were skipped as too deep

    def __getitem__(self, field: str) -> int: ...


class SplitInputs(NamedTuple):
    bitsets: UInt64Array  # (n_conditions, n_words), in the table's row order
    lengths: Int64Array  # the bits of a split on each condition
    threshold_group_ids: Int64Array


class SplitCosts(NamedTuple):
    by_condition: Float64Array
    min_stump_cost: float
    min_growth_cost: float  # of one more split and its extra leaf


class RoundedCosts(NamedTuple):
    unit: float
    max_weight_error: int  # the units that rounding can remove from a row's weight: 0 or 1
    weights: Int32Array
    gains: Int32Array
    split_costs: Int32Array
    leaf_costs: Int32Array


class JobContext(NamedTuple):
    """Kernels receive it through `get_struct_pointer`, and copy hot fields to local variables."""

    costs: TreeCostModel
    split_costs: SplitCosts
    rounded: RoundedCosts
    splits: SplitInputs
    gini_classes: GiniClasses
    minority_rows: UInt64Array
    min_error_loss: float
    job_cache: SubproblemCache
    shared_cache: SubproblemCache  # read-only: other jobs read it concurrently
    count_buffer: Int64Array  # the group counts of two leaves
    min_remaining_depth: int  # the remaining depth at the recursion limit
    state: JobState
    work_counter: WorkCounter


def create_job_state(pause_at_work: int, is_paused: bool) -> JobState:
    return cast(JobState, np.array([(pause_at_work, is_paused, 0)], _JOB_STATE_DTYPE)[0])


@inline_kernel
def is_stopped(context: JobContext) -> bool:
    return bool(is_work_exhausted(context.work_counter) or context.state.is_paused)


@inline_kernel
def is_pause_due(context: JobContext) -> bool:
    return bool(context.work_counter.used >= context.state.pause_at_work)


@inline_kernel
def round_cost(cost: float, unit: float) -> int:
    return int(min(cost / unit, MAX_ROUNDED_COST))


@kernel
def build_split_costs(
    costs: TreeCostModel, lengths: Int64Array, penalty_weights: PenaltyWeights, arena: Int64Array
) -> SplitCosts:
    split_costs = allocate_array(arena, (len(lengths),), np.float64)
    min_split = min_leaf = second_leaf = np.inf
    for index, length in enumerate(lengths):
        split_costs[index] = penalty_weights.per_bit * length + penalty_weights.per_branch
        min_split = min(min_split, split_costs[index])
    for cost in costs.leaf_costs:
        min_leaf, second_leaf = min(min_leaf, cost), min(second_leaf, max(min_leaf, cost))
    # A stump needs two different outputs, or else a leaf is better.
    return SplitCosts(split_costs, min_split + min_leaf + second_leaf, min_split + min_leaf)


@allocating_kernel
def build_rounded_costs(
    costs: TreeCostModel,
    split_costs: Float64Array,
    losses: Float64Array,
    group_counts: Int64Array,
    arena: Int64Array,
) -> RoundedCosts:
    n_groups, n_outputs = losses.shape
    total_weight = 0.0
    for group in range(n_groups):
        total_weight += costs.weights[group] * max(group_counts[group], 1)
    # The unit is the smallest power of two at which the total weight fits.
    mantissa, exponent = math.frexp(max(total_weight, 1e-200) / MAX_ROUNDED_COST)
    unit = math.ldexp(0.5 if mantissa == 0.5 else 1.0, exponent)
    weights = _round_costs(costs.weights, unit, arena)
    gains, max_weight_error = allocate_array(arena, (n_outputs, n_groups), np.int32), int64(0)
    for group in range(n_groups):
        max_weight_error |= weights[group] * unit != costs.weights[group]
        for output in range(n_outputs):
            gains[output, group] = weights[group] - int(losses[group, output] / unit)
    splits = _round_costs(split_costs, unit, arena)
    leaves = _round_costs(costs.leaf_costs, unit, arena)
    return RoundedCosts(unit, max_weight_error, weights, gains, splits, leaves)


@allocating_kernel
def _round_costs(costs: Float64Array, unit: float, arena: Int64Array) -> Int32Array:
    rounded: Int32Array = allocate_array(arena, (len(costs),), np.int32)
    for index, cost in enumerate(costs):
        rounded[index] = round_cost(cost, unit)
    return rounded
