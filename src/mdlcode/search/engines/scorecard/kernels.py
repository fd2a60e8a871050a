"""Exhaustive search for the best terms to add to a scorecard.

Scores are stored as level sets: ``level_sets[t]`` is the bitset of the rows that score t or more.
Adding a condition of p points turns it into ``level_sets[t] | level_sets[t - p] & condition``.
"""

from typing import NamedTuple

import numpy as np

from mdlcode.kernels.jit import entry_kernel, inline_kernel, kernel
from mdlcode.kernels.simd import popcount
from mdlcode.kernels.work_counter import WorkCounter, is_work_exhausted
from mdlcode.utils.arrays import Array, Float64Array, Int64Array, Mask, UInt64Array

TERM_DTYPE = np.dtype([("condition", np.int64), ("points_index", np.int64)])
# The frame at depth d chooses added term number d. `cost` and `max_score` exclude that term.
FRAME_DTYPE = np.dtype([*TERM_DTYPE.descr, ("cost", np.float64), ("max_score", np.int64)])


class TermCosts(NamedTuple):
    """The available terms, and their costs. Conditions are in order of increasing cost."""

    bitsets: UInt64Array
    condition_costs: Float64Array
    is_excluded: Mask  # conditions that the last added term must not use
    allow_repeats: bool  # whether added terms may share a condition
    points: Int64Array
    points_costs: Float64Array
    min_points_cost: float
    threshold_costs: Float64Array
    min_threshold: int
    max_threshold: int
    group_bitsets: UInt64Array
    loss_changes: Float64Array  # for a row of each group, if it reaches the threshold
    min_change: float  # a lower bound on the total loss change plus the threshold's cost


class ExtensionWorkspace(NamedTuple):
    frames: Array  # of FRAME_DTYPE
    level_sets: UInt64Array  # [depth, score, word]
    group_level_sets: UInt64Array  # [score * n_groups + group, word]
    level_changes: Float64Array  # the loss change over each level set
    condition_changes: Float64Array  # the same, restricted to one condition
    best_terms: Array  # of TERM_DTYPE


class Extension(NamedTuple):
    cost: float
    threshold: int
    n_terms: int


@entry_kernel
def count_intersections(bitsets: UInt64Array, masks: UInt64Array, counts: Int64Array) -> None:
    """Set ``counts[i, j]`` to the number of rows in both ``bitsets[i]`` and ``masks[j]``."""
    for condition in range(len(bitsets)):
        for mask in range(len(masks)):
            counts[condition, mask] = _count_common_rows(bitsets, condition, masks, mask)


@entry_kernel
def extend_scorecard(
    costs: TermCosts, workspace: ExtensionWorkspace, upper_bound: float, work_counter: WorkCounter
) -> Extension:
    """Add 1 to ``len(frames)`` terms to the scorecard in ``level_sets[0]`` and ``frames[0]``.

    Write the best terms to `best_terms`. `n_terms` is 0 if no cost is below `upper_bound`.
    """
    frames, best_terms = workspace.frames, workspace.best_terms
    best, depth = Extension(upper_bound, 0, 0), 0
    while depth >= 0 and not is_work_exhausted(work_counter):
        # Terms are added in sorted order, so each scorecard is visited once.
        frame, first_condition, first_points_index = frames[depth], 0, 0
        if depth and costs.allow_repeats:
            first_condition = frames[depth - 1].condition
            first_points_index = frames[depth - 1].points_index
        elif depth:
            first_condition = frames[depth - 1].condition + 1
        frame.condition = first_condition
        cost, threshold = _choose_last_term(
            costs, workspace, depth, best.cost - frame.cost, work_counter
        )
        if threshold:
            best = Extension(frame.cost + cost, threshold, depth + 1)
            for index in range(depth + 1):
                best_terms[index].condition = frames[index].condition
                best_terms[index].points_index = frames[index].points_index
        frame.condition, frame.points_index = first_condition, first_points_index - 1
        while depth >= 0 and not _advance_inner_term(costs, frames, depth, best.cost):
            depth -= 1
        if depth >= 0:
            _push_term(costs, workspace, depth)
            depth += 1
    return best


@inline_kernel
def _advance_inner_term(costs: TermCosts, frames: Array, depth: int, upper_bound: float) -> bool:
    """Move the frame to the next term that, with one more term, can cost below `upper_bound`."""
    frame = frames[depth]
    while depth + 1 < len(frames):
        frame.points_index += 1
        if frame.points_index == len(costs.points):
            frame.condition, frame.points_index = frame.condition + 1, 0
        if frame.condition >= len(costs.bitsets):
            break
        lower_bound = frame.cost + 2 * costs.condition_costs[frame.condition]
        lower_bound = lower_bound + costs.min_points_cost + costs.min_change
        if lower_bound + costs.points_costs[frame.points_index] < upper_bound:
            return True
        if lower_bound + costs.min_points_cost >= upper_bound:
            break
    return False


@inline_kernel
def _push_term(costs: TermCosts, workspace: ExtensionWorkspace, depth: int) -> None:
    """Compute the level sets and the frame at ``depth + 1`` from the term at `depth`."""
    frame, child = workspace.frames[depth], workspace.frames[depth + 1]
    level_sets, bitsets = workspace.level_sets, costs.bitsets
    condition, max_score = frame.condition, frame.max_score
    points = costs.points[frame.points_index]
    for score in range(max_score + points + 1):
        for word in range(level_sets.shape[2]):
            raised = level_sets[depth, max(score - points, 0), word] & bitsets[condition, word]
            unchanged = level_sets[depth, score, word] if score <= max_score else np.uint64(0)
            level_sets[depth + 1, score, word] = unchanged | raised
    child.cost = frame.cost + costs.condition_costs[condition]
    child.cost += costs.points_costs[frame.points_index]
    child.max_score = max_score + points


@kernel
def _choose_last_term(
    costs: TermCosts,
    workspace: ExtensionWorkspace,
    depth: int,
    upper_bound: float,
    work_counter: WorkCounter,
) -> tuple[float, int]:
    """Set the frame to the best final term, searching from the frame's own condition onwards.

    Return its cost and its threshold, which is 0 if no cost is below `upper_bound`.
    """
    frame, masks = workspace.frames[depth], workspace.group_level_sets
    level_changes, condition_changes = workspace.level_changes, workspace.condition_changes
    n_groups, n_words, max_score = len(costs.loss_changes), masks.shape[1], frame.max_score
    low, high = max(costs.min_threshold - costs.points[-1], 0), min(costs.max_threshold, max_score)
    _split_level_sets(costs, workspace, depth, low, high)
    work_per_condition = (high - low + 1) * (n_groups * (4 + n_words // 5) + 2 * len(costs.points))
    work_counter.used += 4 * work_per_condition
    best_cost, best_threshold = upper_bound, 0
    for condition in range(frame.condition, len(costs.bitsets)):
        lower_bound = costs.condition_costs[condition] + costs.min_change
        if lower_bound >= best_cost or is_work_exhausted(work_counter):
            break
        work_counter.used += work_per_condition
        if costs.is_excluded[condition]:
            continue
        for score in range(low, high + 1):
            change = 0.0
            for group in range(n_groups):
                mask = (score - low) * n_groups + group
                count = _count_common_rows(costs.bitsets, condition, masks, mask)
                change += costs.loss_changes[group] * count
            condition_changes[score] = change
        for points_index, points in enumerate(costs.points):
            term_cost = costs.condition_costs[condition] + costs.points_costs[points_index]
            max_threshold = min(costs.max_threshold, max_score + points)
            for threshold in range(costs.min_threshold, max_threshold + 1):
                change = level_changes[threshold] + condition_changes[max(threshold - points, 0)]
                change -= condition_changes[threshold]
                cost = term_cost + costs.threshold_costs[threshold] + change
                if cost < best_cost:
                    best_cost, best_threshold = cost, threshold
                    frame.condition, frame.points_index = condition, points_index
    return best_cost, best_threshold


@inline_kernel
def _split_level_sets(
    costs: TermCosts, workspace: ExtensionWorkspace, depth: int, low: int, high: int
) -> None:
    """Fill `group_level_sets` and `level_changes` for the scores `low` to `high`, inclusive."""
    level_sets, masks = workspace.level_sets[depth], workspace.group_level_sets
    n_groups = len(costs.loss_changes)
    for score in range(low, workspace.frames[depth].max_score + costs.points[-1] + 1):
        workspace.level_changes[score] = workspace.condition_changes[score] = 0
    for score in range(low, high + 1):
        for group in range(n_groups):
            mask, count = (score - low) * n_groups + group, 0
            for word in range(masks.shape[1]):
                masks[mask, word] = level_sets[score, word] & costs.group_bitsets[group, word]
                count += popcount(masks[mask, word])
            workspace.level_changes[score] += costs.loss_changes[group] * count


@kernel
def _count_common_rows(
    left: UInt64Array, left_index: int, right: UInt64Array, right_index: int
) -> int:
    count = 0
    for word in range(left.shape[1]):
        count += popcount(left[left_index, word] & right[right_index, word])
    return count
