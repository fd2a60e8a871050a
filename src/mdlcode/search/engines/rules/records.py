"""The records that the local search and the branch and bound share."""

from typing import Any, NamedTuple, Protocol

import numpy as np

from mdlcode.utils.arrays import Array, Float64Array, Int64Array, UInt8Array

NO_INDEX = -1
# Flags: a literal can become true, or false, as a monotonic column moves toward a higher score.
RISING, FALLING = 1, 2
MAX_LITERALS = 512  # the capacity of a rule record, and the deepest branch and bound

RULE_DTYPE = np.dtype(
    [("output", np.int64), ("n_literals", np.int64), ("literals", np.int64, MAX_LITERALS)]
)


class RuleRecord(Protocol):
    """An element of an array of RULE_DTYPE. Only ``literals[:n_literals]`` is initialised."""

    output: Any  # an index, or in a regression list the number itself
    n_literals: int
    literals: Int64Array


# An array of RULE_DTYPE. The first rule with no literals is the default, and ends the program.
RuleArray = Array


class ProgramCosts(NamedTuple):
    """The size costs that are added to a program's loss. A forbidden part costs infinity."""

    literals: Float64Array
    rules: Float64Array  # by output
    defaults: Float64Array  # by output
    min_literal_cost: float
    max_literals: int  # per rule
    max_rules: int
    is_ordered: bool
    max_size: int  # literals in the program
    min_rows: int  # that each rule and the default decide; 0 without `min_samples_leaf`
    is_monotonic: bool
    literal_directions: UInt8Array  # RISING and FALLING flags
    output_scores: Float64Array  # the values that `monotonic` orders
