"""The input and the stack of the branch and bound."""

from typing import NamedTuple

import numpy as np

from mdlcode.utils.arrays import Array, Float64Array, Int32Array, Int64Array, UInt32Array

# The frame at depth d chooses the program's literal number d.
FRAME_DTYPE = np.dtype(
    [
        ("index_in_rule", np.int64),
        ("n_earlier_rules", np.int64),
        ("output", np.int64),
        ("literal", np.int64),
        ("n_moves", np.int64),
        ("prefix_cost", np.float64),  # size cost and loss of the earlier rules
        ("literals_cost", np.float64),  # of the current rule's earlier literals
        ("max_gain", np.float64),  # in a set, the gain of the previous rule
    ]
)
MOVE_DTYPE = np.dtype(
    [("literal", np.int32), ("ends_rule", np.bool_), ("lower_bound", np.float64)], align=True
)
PREFIX_DTYPE = np.dtype(
    [("hash_low", np.uint64), ("hash_high", np.uint64), ("cost", float), ("max_gain", float)]
)
# One literal of a program. The last step is the default, with `index_in_rule` equal to NO_INDEX.
STEP_DTYPE = np.dtype([("output", np.int64), ("index_in_rule", np.int64), ("literal", np.int64)])


class ExactProblem(NamedTuple):
    """``weights[j, g]`` is the excess loss of output j on a row of group g.

    With n > 2 outputs, ``weights[n + j, g]`` is the gain of output j: the largest loss that it
    can save on that row. With two outputs, the gain is the other output's excess loss.
    With `min_rows`, the last weight is 1, which counts the rows.

    The search is divided into `n_jobs` parts by the program's first condition.
    """

    weights: Float64Array
    max_conditions: int  # in the program
    min_rule_cost: float
    min_default_cost: float
    margin: float  # by which a literal's or rule's benefit must exceed its size cost
    tolerance: float
    forbidden_directions: Int64Array  # by output
    job_index: int = 0
    n_jobs: int = 1


class SearchStack(NamedTuple):
    """The first six fields are indexed by depth."""

    frames: Array  # of FRAME_DTYPE
    rows: UInt32Array  # those that reach the current rule and satisfy its earlier literals
    totals: Float64Array  # [depth, weight index]: the sum of the weights over `rows`
    sums: Float64Array  # [depth, weight index, condition]: the same where the condition holds
    removed_losses: Float64Array  # [depth, literal]: the loss that the literal excludes
    moves: Array  # of MOVE_DTYPE
    prefix_cache: Array  # a direct-mapped hash table of PREFIX_DTYPE
    word_indices: UInt32Array
    group_counts: Int64Array
    condition_counts: Int32Array
    best_steps: Array  # of STEP_DTYPE
