"""What `monotonic` means for rules: the direction of each literal, and the order of the outputs.

A rule with a rising literal needs an output whose score is at least that of every later output,
and one with a falling literal an output whose score is at most that.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mdlcode.grammar.monotonicity import count_monotonicity_faults
from mdlcode.grammar.tokens import Tokens
from mdlcode.search.conditions.candidates import NO_CONDITION, CandidateConditions
from mdlcode.search.constraints import Constraints
from mdlcode.search.engines.rules.records import FALLING, RISING
from mdlcode.search.problem import SearchProblem
from mdlcode.tables import format_scalar
from mdlcode.utils.arrays import Float64Array, Int64Array, UInt8Array


def find_directions(conditions: Sequence[Tokens], constraints: Constraints) -> UInt8Array:
    """Return the RISING and FALLING flags of each condition."""
    directions = np.zeros(len(conditions), np.uint8)
    for index, tokens in enumerate(conditions if constraints.monotonic else ()):
        column = getattr(tokens[-1], "column", "")
        if sign := constraints.get_sign(column):
            can_rise = count_monotonicity_faults(tokens, column, -sign, None) > 0
            can_fall = count_monotonicity_faults(tokens, column, sign, None) > 0
            directions[index] = RISING * can_rise | FALLING * can_fall
    return directions


def compute_output_scores(problem: SearchProblem) -> Float64Array:
    """Return 1 for `pos_label` and 0 for the others. Without it, the outputs are ranks."""
    outputs, pos_label = problem.loss_matrix.outputs, problem.constraints.pos_label
    if not problem.constraints.monotonic:
        return np.zeros(len(outputs))
    if pos_label is None:
        return np.array(outputs, np.float64)
    return np.array([format_scalar(label) == format_scalar(pos_label) for label in outputs], float)


def pair_complements(
    candidates: CandidateConditions, directions: UInt8Array, n_rows: int
) -> Int64Array:
    """Like `candidates.pair_complements`, but a condition replaces only one of its direction."""
    if not directions.any():
        return candidates.pair_complements(n_rows)
    # A cut and its complement have opposite directions, and exactly one is true on row 0.
    is_reversed = (candidates.bitsets[:, 0] & np.uint64(1) == 0) & np.isin(
        directions, (RISING, FALLING)
    )
    keys = np.where(is_reversed, directions ^ (RISING | FALLING), directions)
    parts = []
    for key in np.unique(keys):
        indices = np.flatnonzero(keys == key)
        part = replace(
            candidates, lengths=candidates.lengths[indices], bitsets=candidates.bitsets[indices]
        )
        parts.append(np.append(indices, NO_CONDITION)[part.pair_complements(n_rows)])
    return np.concatenate(parts)
