"""Tree growth by rollout: each split is the one whose greedy, pruned subtrees cost least."""

from typing import NamedTuple

import numpy as np

from mdlcode.kernels.arena import int64
from mdlcode.kernels.jit import entry_kernel, kernel
from mdlcode.kernels.struct_pointer import get_struct_pointer
from mdlcode.kernels.work_counter import WorkCounter, is_work_exhausted
from mdlcode.search.engines.tree.encoding import NO_SPLIT
from mdlcode.search.engines.tree.histogram.data import TreeData
from mdlcode.search.engines.tree.histogram.scoring import compute_leaf_loss, score_splits
from mdlcode.utils.arrays import Array

# Greedy growth stops at a gain below this fraction of a split's cost: time against missed splits.
_MIN_GAIN_FRACTION = 0.35
# Look-ahead stops where even the best rollout loses this many splits' costs against a leaf.
_MAX_DEFICIT_SPLITS = 0.8


class _Task(NamedTuple):
    """The subtree for ``rows[start:stop]``, whose means must lie within [`low`, `high`]."""

    start: int
    stop: int
    depth: int  # that remains
    low: float
    high: float


@entry_kernel
def grow_tree(data: TreeData, max_depth: int, allowance: int, work_counter: WorkCounter) -> int:
    """Fill `data.nodes`, and return their number. Look-ahead takes about `allowance` of work."""
    task = _Task(int64(0), len(data.rows), max_depth, -np.inf, np.inf)
    return _grow_subtree(get_struct_pointer(data), task, int64(0), allowance, work_counter)[1]


@kernel
def _grow_subtree(
    data: TreeData, task: _Task, node_index: int, allowance: int, work_counter: WorkCounter
) -> tuple[float, int]:
    """Return the subtree's cost after pruning, and the index after its last node.

    Splits are tried in order of gain, each with greedy subtrees, while the node's share of the
    `allowance` lasts. The best is then grown again, and its sides divide what remains.
    """
    loss, start_work = compute_leaf_loss(data, task.start, task.stop), work_counter.used
    node, splits, n_rows = data.nodes[node_index], data.splits[task.depth], task.stop - task.start
    node.split_bin, node.start, node.stop, node.loss = NO_SPLIT, task.start, task.stop, loss
    if task.depth == 0 or loss <= data.min_split_cost or n_rows < 2 * data.min_leaf_rows:
        return loss, node_index + 1
    work_counter.used += score_splits(data, task.start, task.stop, splits, task.low, task.high)
    index, best, best_cost, trial_work = _find_best_split(splits), NO_SPLIT, np.inf, 0.0
    is_final = allowance <= 0 or is_work_exhausted(work_counter)
    min_gain = _MIN_GAIN_FRACTION * data.min_split_cost if is_final else -np.inf
    if index == NO_SPLIT or splits[index].gain < min_gain:
        return loss, node_index + 1
    while True:
        split = splits[index]
        true_task, false_task = _partition_rows(data, task, split)
        is_promising = is_final and best_cost < loss + _MAX_DEFICIT_SPLITS * data.min_split_cost
        stop_work = start_work + allowance if is_promising else 0
        share = (stop_work - work_counter.used) / n_rows * (true_task.stop - true_task.start)
        cost, false_child = _grow_subtree(data, true_task, node_index + 1, int(share), work_counter)
        cost, next_index = cost + data.split_costs[split.bin], false_child
        if is_final or cost < best_cost:
            remaining = stop_work - work_counter.used
            false_cost, next_index = _grow_subtree(
                data, false_task, false_child, remaining, work_counter
            )
            cost += false_cost
        if is_final:
            node.split_bin, node.false_child = split.bin, false_child
            return min(cost, loss), next_index
        if cost < best_cost:
            best, best_cost = index, cost
            trial_work = allowance * _get_root_share(next_index - node_index)
        split.gain = -np.inf
        index = _find_best_split(splits)
        is_spent = work_counter.used - start_work >= trial_work or is_work_exhausted(work_counter)
        if index == NO_SPLIT or is_spent:
            index, is_final = best, True


@kernel
def _get_root_share(n_nodes: int) -> float:
    """Return the part of a tree's look-ahead work that tries as many splits at each level."""
    n_levels = 0
    while n_nodes >> n_levels > 1:
        n_levels += 1
    return 2 / (n_levels + 2)


@kernel
def _find_best_split(splits: Array) -> int:
    best, best_gain = int64(NO_SPLIT), -np.inf
    for index in range(len(splits)):
        if splits[index].gain > best_gain:
            best, best_gain = index, splits[index].gain
    return best


@kernel
def _partition_rows(data: TreeData, task: _Task, split: Array) -> tuple[_Task, _Task]:
    """Move the rows on which `split` is true to the front, and return both sides' tasks."""
    start, stop, depth, low, high = task
    rows, bins, middle = data.rows, data.bins[:, split["feature"]], np.uint64(start)
    split_bin = split["bin"]
    for index in range(np.uint64(start), np.uint64(stop)):
        row = rows[index]
        rows[index] = rows[middle]
        rows[middle] = row
        middle += np.uint64(bins[np.uint64(row)] > split_bin)
    sign, mean = data.signs[split["feature"]], float(split["middle"])
    return (
        _Task(
            start, int64(middle), depth - 1, mean if sign > 0 else low, mean if sign < 0 else high
        ),
        _Task(
            int64(middle), stop, depth - 1, mean if sign < 0 else low, mean if sign > 0 else high
        ),
    )
