"""The data that all subproblems of one job share, and the best leaf for given sums."""

from typing import NamedTuple

import numpy as np

from mdlcode.kernels.arena import int64
from mdlcode.kernels.jit import inline_kernel, kernel
from mdlcode.kernels.work_counter import WorkCounter
from mdlcode.search.engines.tree.binned.chains import SplitChains
from mdlcode.search.engines.tree.bitset.subproblem_cache import SubproblemCache
from mdlcode.utils.arrays import Float64Array, Int64Array, UInt32Array, UInt64Array

WEIGHT, WEIGHTED_TARGET = range(2)  # the first channels under the squared loss
BASE_LOSS = -1  # the last channel


class RowStatistics(NamedTuple):
    """Channels whose sums over a leaf give its loss: the base loss minus its output's gain.

    With labels, channel j is the gain of output j. Under the squared loss, the value v gains
    ``v * (2 * WEIGHTED_TARGET - v * WEIGHT)``.
    """

    values: Float64Array  # (n_channels, n_rows)
    is_squared: bool
    count_channel: int  # it is 1 on every row
    n_paired_channels: int  # the first channels, which suffice to compare splits
    min_weight: float  # replaces a total weight of 0 as a divisor
    min_leaf_rows: int


class LeafOutputs(NamedTuple):
    """The outputs that a leaf chooses from. Numbers are ascending.

    Without `values`, a numeric leaf has the exact mean, and output 0 stands for it.
    """

    values: Float64Array
    costs: Float64Array
    ranks: Int64Array  # the order that `monotonic` constrains; a number's rank is its index
    shorter_neighbours: Int64Array  # [0] below and [1] above: the nearest shorter number


class JobContext(NamedTuple):
    """Kernels receive it through `get_struct_pointer`."""

    chains: SplitChains
    statistics: RowStatistics
    outputs: LeafOutputs
    split_costs: Float64Array
    min_leaf_cost: float
    min_stump_cost: float
    row_hashes: UInt64Array  # (n_rows, 2), random
    rows: UInt32Array  # a permutation in which each subproblem's rows are contiguous
    pair_buffer: Float64Array
    job_cache: SubproblemCache
    shared_cache: SubproblemCache  # read-only: other jobs read it concurrently
    pause_at_work: int
    work_counter: WorkCounter


class Subproblem(NamedTuple):
    """The best tree for ``rows[start:stop]`` whose outputs have ranks within both limits."""

    start: int
    stop: int
    max_depth: int
    max_size: int
    min_rank: int
    max_rank: int


@kernel
def find_best_leaf(
    context: JobContext, sums: Float64Array, subproblem: Subproblem
) -> tuple[float, int]:
    """Return the cost and output of the best leaf for rows with the channel `sums`."""
    outputs, best_cost, best_output = context.outputs, np.inf, int64(0)
    if context.statistics.is_squared:
        return _find_best_number(context, sums, subproblem)
    for output in range(len(outputs.costs)):
        cost = outputs.costs[output] - sums[output]
        if cost < best_cost and subproblem.min_rank <= outputs.ranks[output] <= subproblem.max_rank:
            best_cost, best_output = cost, output
    return sums[BASE_LOSS] + best_cost, best_output


@inline_kernel
def _find_best_number(
    context: JobContext, sums: Float64Array, subproblem: Subproblem
) -> tuple[float, int]:
    """Walk outward from the mean in both directions, visiting only ever shorter numbers."""
    values, costs, _, shorter_neighbours = context.outputs
    mean = sums[WEIGHTED_TARGET] / max(sums[WEIGHT], context.statistics.min_weight)
    loss = max(sums[BASE_LOSS] - mean * sums[WEIGHTED_TARGET], 0.0)
    if len(values) == 0:
        return loss, int64(0)
    low, high = subproblem.min_rank, subproblem.max_rank + 1
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if values[middle] < mean else (low, middle)
    best_cost, best_output = np.inf, int64(0)
    for direction in range(2):
        output = low - 1 + direction
        while subproblem.min_rank <= output <= subproblem.max_rank:
            cost = costs[output] + sums[WEIGHT] * (values[output] - mean) ** 2
            if cost < best_cost:
                best_cost, best_output = cost, output
            output = shorter_neighbours[direction, output]
    return loss + best_cost, best_output
