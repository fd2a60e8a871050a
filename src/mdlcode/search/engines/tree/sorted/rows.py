"""What the kernels on sorted rows share: the costs, and the layout of a subproblem's rows.

A subproblem is an int64 array of shape (n_features, n_rows). For each feature it lists the same
rows, sorted by rank and then by group, as ``rank << 32 | row``. A cut's index is the number of rows
below it.
"""

from typing import Any, NamedTuple

import numpy as np

from mdlcode.kernels.arena import uint64
from mdlcode.kernels.gini import GiniClasses
from mdlcode.kernels.jit import inline_kernel, kernel
from mdlcode.kernels.work_counter import WorkCounter
from mdlcode.search.engines.tree.cost_model import TreeCostModel
from mdlcode.utils.arrays import Float64Array, Int32Array, Int64Array, UInt32Array

RANK_SHIFT = 32


class CutCosts(NamedTuple):
    by_cut: Float64Array  # for all features in turn; empty if every cut costs `min_cost`
    feature_offsets: Int64Array  # into `by_cut`
    min_cost: float


class SortedContext(NamedTuple):
    costs: TreeCostModel
    cut_costs: CutCosts
    gini_classes: GiniClasses
    group_ids: Int32Array
    row_masks: UInt32Array  # a buffer with one element per row of the table
    work_counter: WorkCounter


@kernel
def get_row(entry: int) -> Any:
    return np.uint32(entry)


@inline_kernel
def get_cut_cost(cut_costs: CutCosts, order: Int64Array, feature: int, index: int) -> float:
    """Return the minimum cost of a split at `index`, which is infinite between equal ranks."""
    low, high = order[uint64(index - 1)] >> RANK_SHIFT, order[uint64(index)] >> RANK_SHIFT
    if not len(cut_costs.by_cut):
        return cut_costs.min_cost if low < high else np.inf
    cost, offset = np.inf, cut_costs.feature_offsets[feature]
    for cut in range(offset + low, offset + high):
        cost = min(cost, cut_costs.by_cut[cut])
    return cost


@kernel
def count_group_rows(context: SortedContext, order: Int64Array, group_counts: Int64Array) -> None:
    for group in range(len(group_counts)):
        group_counts[group] = 0
    for entry in order:
        group_counts[context.group_ids[get_row(entry)]] += 1


@kernel
def select_side(
    context: SortedContext, rows: Int64Array, feature: int, start: int, selected: Int64Array
) -> None:
    """Fill `selected` with the subproblem of the rows from `start` in the order of `feature`."""
    is_selected, n_selected = context.row_masks, selected.shape[1]
    for position, entry in enumerate(rows[feature]):
        is_selected[get_row(entry)] = start <= position < start + n_selected
    for target_feature in range(len(rows)):
        source, target = rows[target_feature], selected[target_feature]
        n_read = n_written = uint64(0)
        while n_written < uint64(n_selected):
            target[n_written] = source[n_read]
            n_written += is_selected[get_row(source[n_read])]
            n_read += uint64(1)
    context.work_counter.used += rows.size
