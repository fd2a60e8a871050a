"""A node's loss as a leaf, and the impurity gain of its splits: entropy, or variance."""

import numpy as np

from mdlcode.kernels.arena import uint64
from mdlcode.kernels.jit import inline_kernel, kernel
from mdlcode.search.engines.tree.histogram.data import (
    ABSOLUTE_LOSS,
    MATRIX_LOSS,
    N_QUANTILE_RANGES,
    TreeData,
)
from mdlcode.utils.arrays import Array

_SUM, _WEIGHT = range(2)  # the histogram's columns for numbers
_MIN_RELATIVE_WEIGHT = 1e-9  # a side with less weight has no usable mean


@kernel
def compute_leaf_loss(data: TreeData, start: int, stop: int) -> float:
    """Return the rows' loss as one leaf, and leave their sums in `data.totals`."""
    totals, losses, rows = data.totals, data.buffer, data.rows[start:stop]
    weights, values, dimensions = data.weights, data.values, data.dimensions
    for index in range(len(totals)):
        totals[index] = 0
    square_sum = weight = 0.0
    for row in rows:
        value = weights[uint64(row)] * values[uint64(row)]
        totals[uint64(dimensions[uint64(row)])] += value
        weight, square_sum = weight + weights[uint64(row)], square_sum + value * values[uint64(row)]
    weight, loss = max(weight, 1e-300), 0.0
    if data.loss_kind == MATRIX_LOSS:
        group_ids, group_losses, loss = data.group_ids, data.group_losses, np.inf
        for output in range(group_losses.shape[1]):
            losses[output] = 0
        for row in rows:
            for output in range(group_losses.shape[1]):
                losses[output] += group_losses[uint64(group_ids[uint64(row)]), output]
        for output in range(group_losses.shape[1]):
            loss = min(loss, losses[output])
    elif data.loss_kind == ABSOLUTE_LOSS:
        for row in rows:
            loss += weights[row] * abs(values[row] - totals[_SUM] / weight)
    else:
        for total in totals:
            square_sum -= total**2 / weight
        loss = max(square_sum, 0) * data.impurity_scale
    if not len(data.entropy_terms):
        totals[_WEIGHT] = weight
    return loss


@kernel
def score_splits(
    data: TreeData, start: int, stop: int, splits: Array, low: float, high: float
) -> int:
    """Store each feature's best split in each quantile range of the rows, and return the work.

    The means of `positive_dimension` must stay within [`low`, `high`], which keeps a tree monotone.
    """
    _fill_histogram(data, start, stop)
    histogram, row_counts, totals, below = data.histogram, data.row_counts, data.totals, data.buffer
    present, n_present = data.present_dimensions, 0
    for dimension in range(len(totals)):
        present[n_present] = dimension
        n_present += totals[dimension] != 0 or not len(data.entropy_terms)
    present, n_rows, n_occupied = present[:n_present], stop - start, 0
    split_costs, max_below = data.split_costs, n_rows - data.min_leaf_rows
    for dimension in present:
        below[dimension] = 0
    unsplit = _compute_purity(data, present)
    for feature in range(data.bins.shape[1]):
        first, n_below, quantile_range = N_QUANTILE_RANGES * feature, 0, 0
        for index in range(first, first + N_QUANTILE_RANGES):
            splits[index].gain = -np.inf
        for dimension in range(len(totals)):
            below[dimension] = 0
        min_below = data.min_leaf_rows if data.is_allowed[feature] else n_rows
        for bin_index in range(uint64(data.offsets[feature]), uint64(data.offsets[feature + 1])):
            if row_counts[bin_index] == 0:
                continue
            n_below, n_occupied = n_below + row_counts[bin_index], n_occupied + 1
            row_counts[bin_index] = 0
            for dimension in present:
                below[dimension] += histogram[bin_index, dimension]
                histogram[bin_index, dimension] = 0
            if not min_below <= n_below <= max_below:
                continue
            gain = (_compute_purity(data, present) - unsplit) * data.impurity_scale
            gain -= split_costs[bin_index] - data.min_split_cost
            while N_QUANTILE_RANGES * n_below > (quantile_range + 1) * n_rows:
                quantile_range += 1
            split = splits[uint64(first + quantile_range)]
            if gain > split.gain:
                middle = _find_middle(data, feature, low, high) if data.is_monotonic else 0.0
                if not np.isnan(middle):
                    split.gain, split.feature, split.bin = gain, feature, bin_index
                    split.middle = middle
    row_work = n_rows * (data.bins.shape[1] + 6 + len(totals))
    return int(row_work + len(row_counts) + n_occupied * (6 + 2 * n_present))


@inline_kernel
def _fill_histogram(data: TreeData, start: int, stop: int) -> None:
    histogram, row_counts, is_number = data.histogram, data.row_counts, not len(data.entropy_terms)
    bins, weights, values, dimensions = data.bins, data.weights, data.values, data.dimensions
    for row in data.rows[start:stop]:
        dimension, weight = uint64(dimensions[uint64(row)]), weights[uint64(row)]
        value = weight * values[uint64(row)]
        for feature in range(bins.shape[1]):
            row_bin = np.uint32(bins[uint64(row), feature])
            row_counts[row_bin] += 1
            histogram[row_bin, dimension] += value
            if is_number:
                histogram[row_bin, _WEIGHT] += weight


@inline_kernel
def _compute_purity(data: TreeData, present: Array) -> float:
    """Return the negated impurity, up to a constant, of the sums in `buffer` and of the rest."""
    terms, steps, below, totals = data.entropy_terms, data.entropy_steps, data.buffer, data.totals
    if not len(terms):
        min_weight = _MIN_RELATIVE_WEIGHT * totals[_WEIGHT]
        purity = below[_SUM] ** 2 / max(below[_WEIGHT], min_weight)
        above_weight = max(totals[_WEIGHT] - below[_WEIGHT], min_weight)
        return float(purity + (totals[_SUM] - below[_SUM]) ** 2 / above_weight)
    purity = below_steps = above_steps = 0.0
    for dimension in present:
        n_below, n_above = steps * below[dimension], steps * (totals[dimension] - below[dimension])
        purity += terms[np.uint32(n_below + 0.5)] + terms[np.uint32(n_above + 0.5)]
        below_steps, above_steps = below_steps + n_below, above_steps + n_above
    return float(purity - terms[np.uint32(below_steps + 0.5)] - terms[np.uint32(above_steps + 0.5)])


@kernel
def _find_middle(data: TreeData, feature: int, low: float, high: float) -> float:
    """Return the value between both sides' means, or NaN if those would break `monotonic`."""
    below, totals, positive = data.buffer, data.totals, data.positive_dimension
    below_weight = weight = 0.0
    for column in range(0 if len(data.entropy_terms) else _WEIGHT, len(totals)):
        below_weight, weight = below_weight + below[column], weight + totals[column]
    if min(below_weight, weight - below_weight) <= _MIN_RELATIVE_WEIGHT * weight:
        return np.nan
    below_mean = below[positive] / below_weight
    above_mean = (totals[positive] - below[positive]) / (weight - below_weight)
    is_ordered = data.signs[feature] * (above_mean - below_mean) >= 0
    is_within = low <= min(below_mean, above_mean) and max(below_mean, above_mean) <= high
    return float(below_mean + above_mean) / 2 if is_ordered and is_within else np.nan
