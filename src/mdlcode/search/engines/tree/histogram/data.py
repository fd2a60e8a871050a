"""The rows, limits and workspace from which a tree is grown."""

from typing import NamedTuple

import numpy as np

from mdlcode.losses.row_loss import BrierRowLoss
from mdlcode.search.conditions.bins import BinnedFeatures
from mdlcode.search.engines.outputs import describe_targets, find_positive_dimension
from mdlcode.search.engines.tree.binned.chains import find_condition_sign
from mdlcode.search.portable_log import compute_log2
from mdlcode.search.problem import SearchProblem
from mdlcode.utils.arrays import Array, Float64Array, Int32Array, Int64Array, Mask

MAX_DEPTH = 48  # bounds the recursion and the workspace
N_QUANTILE_RANGES = 3  # a feature offers its best split in each: diversity against near-duplicates
_ENTROPY_STEPS_PER_ROW = 4  # where weights differ: the table's precision against its size

# Nodes are in preorder, so the true branch follows its parent. Each owns ``rows[start:stop]``.
NODE_DTYPE = np.dtype(
    [("split_bin", "i8"), ("false_child", "i8"), ("start", "i8"), ("stop", "i8"), ("loss", "f8")]
)
SPLIT_DTYPE = np.dtype([("gain", "f8"), ("feature", "i8"), ("bin", "i8"), ("middle", "f8")])

# How a leaf's loss follows from its rows.
MATRIX_LOSS, ABSOLUTE_LOSS, SQUARED_LOSS = range(3)


class TreeData(NamedTuple):
    """See `BinnedFeatures` and `RowTargets`. Kernels receive it through `get_struct_pointer`."""

    bins: Int32Array
    offsets: Int64Array
    dimensions: Int64Array
    values: Float64Array
    weights: Float64Array
    loss_kind: int
    impurity_scale: float  # converts a sum of squares, or an entropy, to about a loss
    # For classes, x·log2(x)/2 at each weight x that is a multiple of 1/`entropy_steps`.
    entropy_terms: Float64Array
    entropy_steps: float
    group_ids: Int64Array
    group_losses: Float64Array
    split_costs: Float64Array  # by bin: the penalty of a split and its extra leaf
    min_split_cost: float
    signs: Int64Array  # by feature: 1 if the true branch must have the higher mean, -1 the lower
    is_allowed: Mask  # by feature
    is_monotonic: bool
    positive_dimension: int
    min_leaf_rows: int
    rows: Int64Array
    row_counts: Int32Array  # by bin; zero between calls, like `histogram`
    histogram: Float64Array  # (n_bins, n_dimensions), and a column of weights for numbers
    totals: Float64Array  # of the current node's histogram columns
    buffer: Float64Array
    present_dimensions: Array
    splits: Array  # (MAX_DEPTH + 1, N_QUANTILE_RANGES * n_features) of SPLIT_DTYPE
    nodes: Array


def create_tree_data(problem: SearchProblem, features: BinnedFeatures) -> TreeData:
    """Return data whose split costs are not yet set."""
    targets, row_loss = describe_targets(problem), problem.loss_matrix.row_loss
    values, loss_kind, scale = targets.values, SQUARED_LOSS, 0.5
    entropy_terms, entropy_steps, n_columns = np.empty(0), 0.0, targets.n_dimensions
    if row_loss is None or isinstance(row_loss, BrierRowLoss):
        entropy_terms, entropy_steps = _tabulate_entropy(targets.weights)
        loss_kind, scale = (MATRIX_LOSS, 1.0) if row_loss is None else (loss_kind, scale)
    else:
        values, scale, n_columns = values - np.median(values), 1.0, 2  # centring keeps precision
        if row_loss.power == 1:
            loss_kind, scale = ABSOLUTE_LOSS, 1 / (float(values.std()) or 1)
    n_bins, constraints = int(features.offsets[-1]), problem.constraints
    signs = [find_condition_sign(features.tokens[i], constraints) for i in features.offsets[:-1]]
    return TreeData(
        bins=features.bins,
        offsets=features.offsets,
        dimensions=targets.dimensions,
        values=values,
        weights=targets.weights,
        loss_kind=loss_kind,
        impurity_scale=scale,
        entropy_terms=entropy_terms,
        entropy_steps=entropy_steps,
        group_ids=problem.group_ids.astype(np.int64),
        group_losses=np.ascontiguousarray(problem.losses),
        split_costs=np.zeros(n_bins),
        min_split_cost=0.0,
        signs=np.array([sign or 0 for sign in signs], np.int64),
        is_allowed=np.array([sign is not None for sign in signs], np.bool_),
        is_monotonic=any(signs),
        positive_dimension=find_positive_dimension(problem),
        min_leaf_rows=constraints.min_samples_leaf or 1,
        rows=np.arange(problem.n_rows),
        row_counts=np.zeros(n_bins, np.int32),
        histogram=np.zeros((n_bins, n_columns)),
        totals=np.zeros(n_columns),
        buffer=np.zeros(max(n_columns, problem.losses.shape[1])),
        present_dimensions=np.zeros(n_columns, np.uint64),
        splits=np.zeros((MAX_DEPTH + 1, N_QUANTILE_RANGES * features.n_features), SPLIT_DTYPE),
        nodes=np.zeros(2 * problem.n_rows + 1, NODE_DTYPE),
    )


def _tabulate_entropy(weights: Float64Array) -> tuple[Float64Array, float]:
    n_steps = len(weights) * (_ENTROPY_STEPS_PER_ROW if np.ptp(weights) else 1)
    steps_per_weight, steps = n_steps / (float(weights.sum()) or 1), np.arange(n_steps + 2.0)
    return steps * compute_log2(np.maximum(steps, 1)) / (2 * steps_per_weight), steps_per_weight
