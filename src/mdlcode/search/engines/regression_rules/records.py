"""The records of the regression rule search. Literals are numbered as in `rules/literals.py`."""

from typing import NamedTuple

import numpy as np

from mdlcode.kernels.work_counter import WorkCounter
from mdlcode.search.engines.rules.records import RuleRecord
from mdlcode.utils.arrays import (
    Array,
    Float64Array,
    Int32Array,
    Int64Array,
    UInt8Array,
    UInt32Array,
    UInt64Array,
)

MAX_LITERALS = 12  # per rule; longer rules are unreadable, and slow to refine

RULE_DTYPE = np.dtype(
    [("output", np.float64), ("n_literals", np.int64), ("literals", np.int64, MAX_LITERALS)]
)


class RegressionData(NamedTuple):
    """Condition b is true on the rows above bin b of its feature, as in `BinnedFeatures`.

    The rows are sorted by target, so a median takes one pass.
    """

    bins: Int32Array
    offsets: Int64Array
    bitsets: UInt32Array  # by condition, padded to a multiple of LANES words
    all_rows: UInt32Array
    literal_directions: UInt8Array  # RISING and FALLING flags
    targets: Float64Array
    weights: Float64Array
    power: int
    cap: float


class RegressionCosts(NamedTuple):
    """The size costs and the constraints. The search adds `size_penalty` for each literal."""

    literals: Float64Array
    rule: float
    size_penalty: float
    acceptance_margin: float  # the search continues from a program this much above its best
    max_literals: int
    max_size: int
    min_rows: int


class Workspace(NamedTuple):
    reaching_rows: UInt32Array  # those that no rule before the current one covers
    uncovered_rows: UInt32Array
    covered_rows: UInt32Array
    row_indices: Int32Array
    old_outputs: Float64Array  # by reaching row, without the current rule
    old_losses: Float64Array
    histogram: Float64Array  # [bin]: the gain and the row count
    candidate: Array  # of RULE_DTYPE
    remainder: Array  # of RULE_DTYPE: the program without the current rule
    rule: RuleRecord
    rng_state: UInt64Array
    work_counter: WorkCounter
