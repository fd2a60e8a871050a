"""Gini purity, the score by which heuristics rank splits. No proof depends on it.

The purity of a set of rows is Σ (class weight)² / total weight, which is its total weight minus its
weighted Gini impurity. Row groups with the same best output count as one class.
"""

from typing import NamedTuple

import numpy as np

from mdlcode.kernels.jit import kernel
from mdlcode.utils.arrays import Array, Float64Array, Int64Array

MIN_TOTAL_WEIGHT = 1e-300  # added to a total, so that an empty set has purity 0


class GiniClasses(NamedTuple):
    """Row groups sorted by class. `is_class_end` is 1 at the last group of each class."""

    groups: Int64Array
    is_class_end: Int64Array


def build_gini_classes(class_by_group: Int64Array) -> GiniClasses:
    groups = class_by_group.argsort(kind="stable")
    classes, is_class_end = class_by_group[groups], np.ones(len(groups), np.int64)
    is_class_end[:-1] = classes[1:] != classes[:-1]
    return GiniClasses(groups, is_class_end)


@kernel
def compute_purity(sum_of_squares: float, total_weight: float) -> float:
    return sum_of_squares / total_weight


@kernel
def compute_split_purity(
    classes: GiniClasses, weights: Float64Array, side_counts: Array, group_counts: Int64Array
) -> float:
    """Return the summed purity of both sides of a split.

    One side has `side_counts[g]` of the `group_counts[g]` rows of group g, each of `weights[g]`.
    """
    total_in = total_out = MIN_TOTAL_WEIGHT
    squares_in = squares_out = class_in = class_out = 0.0
    for index in range(len(classes.groups)):
        group = np.uint64(classes.groups[index])
        weight_in = weights[group] * side_counts[group]
        class_in += weight_in
        class_out += weights[group] * group_counts[group] - weight_in
        if classes.is_class_end[index]:
            total_in, squares_in = total_in + class_in, squares_in + class_in * class_in
            total_out, squares_out = total_out + class_out, squares_out + class_out * class_out
            class_in = class_out = 0.0
    return compute_purity(squares_in, total_in) + compute_purity(squares_out, total_out)
