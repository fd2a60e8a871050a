"""The compiled form of `weight_update`, for many experts. Arguments are not validated."""

import numpy as np

from mdlcode.kernels.jit import entry_kernel
from mdlcode.online.experts import WORD_BITS
from mdlcode.online.weight_update import MIN_WEIGHT, Vote
from mdlcode.utils.arrays import Float64Array, UInt32Array, UInt64Array


@entry_kernel
def update_weights_and_vote(
    weights: Float64Array,
    mistake_counts: UInt32Array,
    pending_mistakes: UInt64Array,
    beta: float,
    advice: UInt64Array,
) -> Vote:
    """Update and sum in one pass, since memory bandwidth is the limit at a million experts."""
    # A sum for each lane lets the loop vectorise without reordering any additions.
    false_sums, true_sums = np.zeros(WORD_BITS), np.zeros(WORD_BITS)
    false_word_index = true_word_index = max_false_key = max_true_key = 0
    low_bit = np.uint64(1)
    for word_index in range(len(advice)):
        mistake_word, advice_word = pending_mistakes[word_index], advice[word_index]
        false_key = true_key = 0
        for lane in range(WORD_BITS):
            factor = beta if (mistake_word >> np.uint64(lane)) & low_bit else 1.0
            weight = weights[word_index, lane] * factor
            weight = weight if weight > MIN_WEIGHT else 0.0
            weights[word_index, lane] = weight
            true_weight = weight if (advice_word >> np.uint64(lane)) & low_bit else 0.0
            true_sums[lane] += true_weight
            false_sums[lane] += weight - true_weight
            # Non-negative floats order as their bit patterns, and an integer maximum vectorises.
            true_key = max(true_key, int(np.float64(true_weight).view(np.int64)))
            false_key = max(false_key, int(np.float64(weight - true_weight).view(np.int64)))
        for lane in range(WORD_BITS):
            mistake_bit = (mistake_word >> np.uint64(lane)) & low_bit
            mistake_counts[word_index, lane] += np.uint32(mistake_bit)
        if false_key > max_false_key:
            false_word_index, max_false_key = word_index, false_key
        if true_key > max_true_key:
            true_word_index, max_true_key = word_index, true_key
    return Vote(false_sums.sum(), true_sums.sum(), false_word_index, true_word_index)
