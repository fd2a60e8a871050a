"""Kernels that find the rare condition for which ``if(condition, LABEL, LABEL)`` may be optimal.

``true_bits[j]`` and ``false_bits[j]`` are the bits of label j in each branch, beyond the shortest
label, or NOT_DERIVABLE. A program b bits longer than the minimum is promising if its loss is below
``limits[b]``, which is non-increasing.
"""

from typing import NamedTuple

import numpy as np

from mdlcode.kernels.arena import int64
from mdlcode.kernels.jit import allocating_kernel, entry_kernel, inline_kernel, kernel
from mdlcode.utils.arrays import Float64Array, Int64Array

NOT_DERIVABLE = -1

_N_BUCKETS = 128  # more buckets give fewer false positives, and a longer scan per value
_NAN_BUCKET = _N_BUCKETS
_BIT_PATTERN_OF_1 = np.float64(1).view(np.int64).item()
_KEY_LIMIT = 2**62


class _Histogram(NamedTuple):
    """One value's rows, in buckets of consecutive integers."""

    counts: Int64Array  # [group, bucket]
    minima: Float64Array  # by bucket
    maxima: Float64Array
    integers: Float64Array  # by row
    magnitudes: Float64Array  # by row
    keys: Int64Array  # a view of `magnitudes`, which ends up holding each row's bucket


@entry_kernel
def find_promising_condition(
    true_losses: Float64Array,
    start: int,
    total_losses: Float64Array,
    true_bits: Int64Array,
    false_bits: Int64Array,
    limits: Float64Array,
) -> int:
    """Return the first promising condition from `start`, or the number of conditions.

    ``true_losses[j, i]`` is the loss of label j on the rows where condition i is true.
    """
    n_labels = len(total_losses)
    if_true, if_false = np.empty(n_labels), np.empty(n_labels)
    for i in range(np.uint64(start), np.uint64(true_losses.shape[1])):
        min_if_true = min_if_false = np.inf
        for label in range(n_labels):
            loss, other_loss = true_losses[label, i], total_losses[label] - true_losses[label, i]
            min_if_true = loss if loss < min_if_true else min_if_true
            min_if_false = other_loss if other_loss < min_if_false else min_if_false
        if min_if_true + min_if_false < limits[0]:
            for label in range(n_labels):
                if_true[label] = true_losses[label, i]
                if_false[label] = total_losses[label] - true_losses[label, i]
            if _has_promising_labels(
                if_true, if_false, 0.0, true_bits, false_bits, limits, int64(0)
            ):
                return int64(i)
    return len(true_losses[0])


@entry_kernel
def find_promising_value(
    batch: Float64Array,
    start: int,
    value_bits: Int64Array,
    sign: float,
    is_greater: bool,
    group_starts: Int64Array,
    group_stops: Int64Array,
    losses: Float64Array,
    true_bits: Int64Array,
    false_bits: Int64Array,
    limits: Float64Array,
    bit_penalty: float,
    costs: Float64Array,
) -> int:
    """Return the first value from `start` with a promising threshold, or ``len(batch)``.

    The conditions are ``ceil(sign * value) > t`` if `is_greater`, or else ``<= t``, for integers t.
    A threshold inside a bucket is assumed to give each of its rows the best label. ``costs[i]``
    receives the minimum penalised loss over the thresholds between buckets.
    """
    n_groups, n_labels = losses.shape
    histogram = _allocate_histogram(n_groups, batch.shape[1])
    counts, minima, maxima = histogram.counts, histogram.minima, histogram.maxima
    if_true, if_false, min_losses = np.empty(n_labels), np.empty(n_labels), np.empty(n_groups)
    for group in range(n_groups):
        min_losses[group] = np.inf
        for label in range(n_labels):
            min_losses[group] = min(min_losses[group], losses[group, label])
    below, above = (if_false, if_true) if is_greater else (if_true, if_false)

    for i in range(start, len(batch)):
        _assign_buckets(batch, i, sign, histogram)
        _count_buckets(histogram, group_starts, group_stops)
        for label in range(n_labels):
            if_true[label] = if_false[label] = 0
        for group in range(n_groups):
            n_missing = counts[group, _NAN_BUCKET]
            n_present = group_stops[group] - group_starts[group] - n_missing
            for label in range(n_labels):
                if_false[label] += n_missing * losses[group, label]
                above[label] += n_present * losses[group, label]

        cost, is_promising, previous_max = np.inf, False, -np.inf
        minima[_NAN_BUCKET] = maxima[_NAN_BUCKET] = np.inf  # for the threshold above all values
        for bucket in range(_N_BUCKETS + 1):
            low, high = minima[bucket], maxima[bucket]
            if low > high:
                continue
            bits = value_bits[i] + _bound_integer_bits(previous_max, low - 1)
            loss = _compute_min_loss(if_true, if_false, true_bits, false_bits)
            cost = min(cost, loss + bit_penalty * bits)
            if loss < limits[min(bits, len(limits) - 1)]:
                is_promising |= _has_promising_labels(
                    if_true, if_false, 0.0, true_bits, false_bits, limits, bits
                )
            bucket_loss, previous_max = 0.0, high
            for group in range(n_groups):
                bucket_loss += counts[group, bucket] * min_losses[group]
                for label in range(n_labels):
                    above[label] -= counts[group, bucket] * losses[group, label]
            if low < high:
                bits = value_bits[i] + _bound_integer_bits(low, high - 1)
                loss = _compute_min_loss(if_true, if_false, true_bits, false_bits) + bucket_loss
                if loss < limits[min(bits, len(limits) - 1)]:
                    is_promising |= _has_promising_labels(
                        if_true, if_false, bucket_loss, true_bits, false_bits, limits, bits
                    )
            for group in range(n_groups):
                for label in range(n_labels):
                    below[label] += counts[group, bucket] * losses[group, label]
        costs[i] = cost
        if is_promising:
            return i
    return len(batch)


@allocating_kernel
def _allocate_histogram(n_groups: int, n_rows: int) -> _Histogram:
    counts, magnitudes = np.empty((n_groups, _N_BUCKETS + 1), np.int64), np.empty(n_rows)
    minima, maxima = np.empty(_N_BUCKETS + 1), np.empty(_N_BUCKETS + 1)
    keys = magnitudes.view(np.int64)
    return _Histogram(counts, minima, maxima, np.empty(n_rows), magnitudes, keys)


@inline_kernel
def _assign_buckets(batch: Float64Array, index: int, sign: float, histogram: _Histogram) -> None:
    """Bucket by floating-point bit pattern, so buckets are narrow near 0 and wide far from it."""
    integers, keys, n_rows = histogram.integers, histogram.keys, batch.shape[1]
    for row in range(n_rows):
        integers[row] = np.ceil(sign * batch[index, row])
        histogram.magnitudes[row] = abs(integers[row]) + 1
    min_key, max_key = _KEY_LIMIT, -_KEY_LIMIT
    for row in range(n_rows):
        key = (keys[row] - _BIT_PATTERN_OF_1) >> 2
        keys[row] = key = -key if integers[row] < 0 else key
        is_present = integers[row] == integers[row]
        min_key = min(min_key, key if is_present else _KEY_LIMIT)
        max_key = max(max_key, key if is_present else -_KEY_LIMIT)
    shift = 0
    while max_key > min_key and (max_key - min_key) >> shift >= _N_BUCKETS:
        shift += 1
    for row in range(n_rows):
        is_present = integers[row] == integers[row]
        keys[row] = (keys[row] - min_key) >> shift if is_present else _NAN_BUCKET


@inline_kernel
def _count_buckets(histogram: _Histogram, starts: Int64Array, stops: Int64Array) -> None:
    counts, minima, maxima = histogram.counts, histogram.minima, histogram.maxima
    for bucket in range(_N_BUCKETS + 1):
        minima[bucket], maxima[bucket] = np.inf, -np.inf
    for group in range(len(counts)):
        for bucket in range(_N_BUCKETS + 1):
            counts[group, bucket] = 0
        for row in range(np.uint64(starts[group]), np.uint64(stops[group])):
            key, value = np.uint64(histogram.keys[row]), histogram.integers[row]
            counts[group, key] += 1
            minima[key] = minima[key] if minima[key] < value else value
            maxima[key] = maxima[key] if maxima[key] > value else value


@kernel
def _bound_integer_bits(low: float, high: float) -> int:
    """Return a lower bound on the codeword length, minus 1, of an integer in [`low`, `high`]."""
    exponent = int64(np.float64(max(low, -high, 0.0)).view(np.int64) >> 52)
    n_digits = max(exponent - 1022, 0)
    return int(2 * (n_digits - (n_digits > 53)))


@kernel
def _compute_min_loss(
    if_true: Float64Array, if_false: Float64Array, true_bits: Int64Array, false_bits: Int64Array
) -> float:
    min_if_true = min_if_false = np.inf
    for label in range(len(if_true)):
        true_loss = if_true[label] if true_bits[label] != NOT_DERIVABLE else np.inf
        false_loss = if_false[label] if false_bits[label] != NOT_DERIVABLE else np.inf
        min_if_true, min_if_false = min(min_if_true, true_loss), min(min_if_false, false_loss)
    return min_if_true + min_if_false


@kernel
def _has_promising_labels(
    if_true: Float64Array,
    if_false: Float64Array,
    other_loss: float,
    true_bits: Int64Array,
    false_bits: Int64Array,
    limits: Float64Array,
    bits: int,
) -> bool:
    """Test each pair of labels. `other_loss` is the loss of the rows in neither branch."""
    for true_label in range(len(if_true)):
        for false_label in range(len(if_false)):
            if min(true_bits[true_label], false_bits[false_label]) != NOT_DERIVABLE:
                length = min(
                    bits + true_bits[true_label] + false_bits[false_label], len(limits) - 1
                )
                if if_true[true_label] + if_false[false_label] + other_loss < limits[length]:
                    return True
    return False
