"""Weighted Majority's update in NumPy, for too few experts to justify loading Numba.

`weights` and `mistake_counts` have shape (n_words, 64), and lane j of a row is bit j of that
word. Lanes after the last expert have weight 0.
"""

from typing import NamedTuple

import numpy as np

from mdlcode.online.experts import WORD_BITS, unpack_bits
from mdlcode.utils.arrays import Float64Array, UInt32Array, UInt64Array

# Smaller weights are flushed to 0, since subnormal numbers are slow. The counts restore them.
MIN_WEIGHT = 2.0**-900


class Vote(NamedTuple):
    """For each label, the total weight that predicts it and the word of its heaviest expert."""

    false_weight: float
    true_weight: float
    false_word_index: int
    true_word_index: int


def update_weights_and_vote(
    weights: Float64Array,
    mistake_counts: UInt32Array,
    pending_mistakes: UInt64Array,
    beta: float,
    advice: UInt64Array,
) -> Vote:
    """Apply the previous round's `pending_mistakes` in place, and sum the weights by `advice`."""
    is_wrong = unpack_bits(pending_mistakes[:, None], WORD_BITS)
    mistake_counts += is_wrong
    weights *= np.array([1, beta]).take(is_wrong.view(np.uint8))
    weights *= weights > MIN_WEIGHT
    true_weights = weights * unpack_bits(advice[:, None], WORD_BITS)
    false_weights = weights - true_weights
    return Vote(
        float(false_weights.sum()),
        float(true_weights.sum()),
        int(false_weights.argmax()) // WORD_BITS,
        int(true_weights.argmax()) // WORD_BITS,
    )
