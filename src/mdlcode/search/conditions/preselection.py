"""Supervised choice of thresholds and categories, for columns that exceed their quota.

The thresholds are those of one greedy tree that considers every threshold.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mdlcode.kernels.gini import MIN_TOTAL_WEIGHT, compute_purity
from mdlcode.kernels.jit import entry_kernel, kernel
from mdlcode.losses.matrix import LossMatrix
from mdlcode.tables import Column, Table
from mdlcode.utils.arrays import Array, Float64Array, Int64Array, UInt32Array
from mdlcode.vocabulary import Vocabulary
from mdlcode.vocabulary.columns import CUT_KINDS
from mdlcode.vocabulary.scales import Scale

_MIN_ROWS = 4_000  # below this, evenly spaced thresholds miss a boundary by only a few rows
# These three trade the time for the greedy tree against the number of boundaries that it finds.
_MAX_SAMPLED_VALUES = 1_500_000
_MAX_SPLITS = 512
_MAX_PASSES = 24
# In units of one row's impurity: about the gain of the best of many uninformative thresholds.
_MIN_SIGNIFICANT_GAIN = 16
_WEIGHT_LEVELS = 32  # integer weights sum exactly, so the order of ties cannot change the result

# The values on both sides of each boundary, by column name and scale.
ClassBoundaries = dict[tuple[str, Scale], list[tuple[float, float]]]

_SPLIT_DTYPE = np.dtype([("feature", np.int64), ("low", np.float64), ("high", np.float64)])


class _Sample(NamedTuple):
    values: Float64Array  # (n_features, n_rows)
    orders: UInt32Array  # each feature's rows in ascending order; a node is one range of all
    group_ids: UInt32Array
    class_by_group: UInt32Array
    weight_by_group: Float64Array


class _Workspace(NamedTuple):
    node_ranges: Int64Array
    is_high: UInt32Array
    high_rows: UInt32Array
    low_weights: Float64Array  # by class
    node_weights: Float64Array


def iterate_ordered_columns(
    table: Table, vocabulary: Vocabulary
) -> Iterator[tuple[str, Scale, Array]]:
    for name in vocabulary.columns:
        column = table[name]
        for scale in CUT_KINDS:
            if (values := column.times if scale.is_temporal else column.numbers) is not None:
                yield name, scale, values


def rank_informative_categories(
    loss_matrix: LossMatrix, column: Column, texts: list[str]
) -> list[str]:
    """Return the `texts` that are significantly associated with the row groups, strongest first."""
    if column.codes is None:
        return []
    n_groups, is_text = len(loss_matrix.values), column.codes >= 0
    pairs = column.codes[is_text].astype(np.int64) * n_groups + loss_matrix.group_ids[is_text]
    pairs, pair_counts = np.unique(pairs, return_counts=True)
    codes, groups = np.divmod(pairs, n_groups)
    shares, weights = loss_matrix.group_counts / column.n_rows, loss_matrix.values.max(axis=1) ** 2
    row_counts = np.bincount(codes, pair_counts)
    # Σ weight · (observed − expected)² / rows over the groups, without a dense contingency table.
    terms = weights[groups] * pair_counts * (pair_counts / row_counts[codes] - 2 * shares[groups])
    gains = np.bincount(codes, terms) + row_counts * (weights * shares**2).sum()
    min_gain = _MIN_SIGNIFICANT_GAIN * (weights * shares * (1 - shares)).sum()
    significant_codes = np.flatnonzero(gains > min_gain).tolist()
    gain_by_text = {column.texts[code]: gains[code] for code in significant_codes}
    significant = [text for text in texts if text in gain_by_text]
    return sorted(significant, key=gain_by_text.__getitem__, reverse=True)


def find_class_boundaries(
    table: Table, vocabulary: Vocabulary, loss_matrix: LossMatrix
) -> ClassBoundaries:
    features = list(iterate_ordered_columns(table, vocabulary))
    step = table.n_rows * len(features) // _MAX_SAMPLED_VALUES + 1
    if not features or table.n_rows // step < _MIN_ROWS:
        return {}
    values = np.array([column_values[::step].real for _, _, column_values in features])
    values[np.isnan(values)] = -np.inf
    losses, n_rows = loss_matrix.values, values.shape[1]
    sample = _Sample(
        values,
        np.argsort(values).astype(np.uint32),
        loss_matrix.group_ids[::step].astype(np.uint32),
        losses.argmin(axis=1).astype(np.uint32),
        np.ceil(_WEIGHT_LEVELS * losses.max(axis=1) / (losses.max() or 1)),
    )
    workspace = _Workspace(
        np.zeros((2 * _MAX_SPLITS + 1, 2), np.int64),
        *np.empty((2, n_rows), np.uint32),
        *np.empty((2, losses.shape[1])),
    )
    splits = np.zeros(_MAX_SPLITS, _SPLIT_DTYPE)
    n_splits = _grow_greedy_tree(sample, workspace, splits)
    boundaries = defaultdict(list)
    for feature, low, high in splits[:n_splits].tolist():
        if np.isfinite(low):
            name, scale, _ = features[feature]
            boundaries[name, scale].append((low, high))
    return boundaries


@entry_kernel
def _grow_greedy_tree(sample: _Sample, workspace: _Workspace, splits: Array) -> int:
    """Split by Gini impurity in breadth-first order. Fill `splits` and return their count."""
    node_ranges, n_rows = workspace.node_ranges, len(sample.group_ids)
    node_ranges[0, 1] = n_rows
    n_splits, node, remaining_rows = 0, 0, _MAX_PASSES * n_rows
    while node <= 2 * n_splits and n_splits < len(splits) and remaining_rows > 0:
        start, stop = node_ranges[node, 0], node_ranges[node, 1]
        node, remaining_rows = node + 1, remaining_rows - (stop - start)
        best_gain, best_feature, middle = 0.0, 0, start
        for feature in range(len(sample.orders)):
            order = sample.orders[feature, start:stop]
            gain, n_low = _find_best_cut(sample, sample.values[feature], order, workspace)
            if gain > best_gain:
                best_gain, best_feature, middle = gain, feature, start + n_low
        if middle == start:
            continue
        split, order = splits[n_splits], sample.orders[best_feature]
        split.feature = best_feature
        split.low = sample.values[best_feature, order[middle - 1]]
        split.high = sample.values[best_feature, order[middle]]
        for index in range(start, stop):
            workspace.is_high[order[index]] = index >= middle
        for feature in range(len(sample.orders)):
            _partition_order(sample.orders[feature, start:stop], workspace)
        n_splits += 1
        node_ranges[2 * n_splits - 1, 0], node_ranges[2 * n_splits - 1, 1] = start, middle
        node_ranges[2 * n_splits, 0], node_ranges[2 * n_splits, 1] = middle, stop
    return n_splits


@kernel
def _partition_order(order: UInt32Array, workspace: _Workspace) -> None:
    """Move the rows marked in `workspace.is_high` to the end, stably."""
    n_high = 0
    for index in range(len(order)):
        row = order[index]
        order[index - n_high] = workspace.high_rows[n_high] = row
        n_high += workspace.is_high[row]
    for index in range(n_high):
        order[len(order) - n_high + index] = workspace.high_rows[index]


@kernel
def _find_best_cut(
    sample: _Sample, values: Float64Array, order: UInt32Array, workspace: _Workspace
) -> tuple[float, int]:
    """Return the best cut's purity above the significance level, and the row count below it."""
    low_weights, node_weights = workspace.low_weights, workspace.node_weights
    for label in range(len(node_weights)):
        low_weights[label] = node_weights[label] = 0
    for row in order:
        group = sample.group_ids[row]
        node_weights[sample.class_by_group[group]] += sample.weight_by_group[group]
    total = squares = MIN_TOTAL_WEIGHT
    for weight in node_weights:
        total, squares = total + weight, squares + weight * weight
    impurity = total - compute_purity(squares, total)
    if impurity < 1e-9 * total:
        return 0.0, 0
    min_purity = total - impurity + _MIN_SIGNIFICANT_GAIN * impurity / len(order)
    best_purity, n_low, low, low_squares, high_squares = min_purity, 0, 0.0, 0.0, squares
    for index in range(len(order) - 1):
        group = sample.group_ids[order[index]]
        label, weight = sample.class_by_group[group], sample.weight_by_group[group]
        low_squares += weight * (2 * low_weights[label] + weight)
        high_squares -= weight * (2 * (node_weights[label] - low_weights[label]) - weight)
        low_weights[label] += weight
        low += weight
        high = total - low
        is_purer = low_squares * high + high_squares * low > best_purity * low * high  # no division
        if is_purer and low * high > 0 and values[order[index]] < values[order[index + 1]]:
            best_purity = compute_purity(low_squares, low) + compute_purity(high_squares, high)
            n_low = index + 1
    return best_purity - min_purity, n_low
