"""The equivalent-points lower bound: rows that agree on every condition get the same output.

Label each row with its best output. In a set of equivalent rows, any output differs from the label
of at least as many rows as are outside the majority, and each costs at least the minimum error
loss. This holds for any non-negative loss matrix, square or not.
"""

import numpy as np

from mdlcode.kernels.arena import int64
from mdlcode.kernels.jit import allocating_kernel, kernel
from mdlcode.utils.arrays import Array, Float64Array, Int64Array, UInt64Array

# Adjacent conditions are often nested thresholds, so a large prime stride separates rows sooner.
_CONDITION_STRIDE = 1_000_003


def compute_min_error_loss(losses: Float64Array) -> float:
    """Return the minimum of ``losses[group, output]`` outside each group's best output."""
    return float(np.sort(losses, axis=1)[:, 1].min()) if losses.shape[1] > 1 else 0.0


@allocating_kernel
def find_minority_rows(bitsets: UInt64Array, labels: Array, n_classes: int) -> UInt64Array:
    """Return the bitset of the rows whose label is not the majority among their equivalent rows.

    `bitsets` has shape (n_conditions, n_words). No condition separates equivalent rows, so the set
    bits within any subset that conditions select are the minimum error count on that subset.
    """
    n_conditions, n_rows = len(bitsets), len(labels)
    minority_rows = np.empty(bitsets.shape[1], np.uint64)
    for word in range(len(minority_rows)):
        minority_rows[word] = 0
    rows, buffer = np.empty(n_rows, np.int64), np.empty(n_rows, np.int64)
    for row in range(n_rows):
        rows[row] = row
    votes = np.empty(n_classes, np.int64)
    stride = _CONDITION_STRIDE if n_conditions % _CONDITION_STRIDE else 1
    stack = [(0, n_rows, 0)]
    while stack:
        start, stop, n_applied = stack.pop()
        if _has_one_label(rows[start:stop], labels):
            continue
        middle = start
        while n_applied < n_conditions and not start < middle < stop:
            bitset = bitsets[n_applied * stride % n_conditions]
            middle = start + _partition_rows(rows[start:stop], bitset, buffer)
            n_applied += 1
        if start < middle < stop:
            stack.append((start, middle, n_applied))
            stack.append((middle, stop, n_applied))
        else:
            _mark_minority(rows[start:stop], labels, votes, minority_rows)
    return minority_rows


@kernel
def _has_one_label(rows: Int64Array, labels: Array) -> bool:
    index = 1
    while index < len(rows) and labels[rows[index]] == labels[rows[0]]:
        index += 1
    return index >= len(rows)


@kernel
def _partition_rows(rows: Int64Array, bitset: UInt64Array, buffer: Int64Array) -> int:
    """Move the rows in `bitset` to the front, stably, and return their count."""
    n_true = n_false = 0
    for index in range(len(rows)):
        row = rows[n_true] = buffer[n_false] = rows[index]
        is_set = int64(bitset[row >> 6] >> np.uint64(row & 63)) & 1
        n_true, n_false = n_true + is_set, n_false + 1 - is_set
    for index in range(n_false):
        rows[n_true + index] = buffer[index]
    return n_true


@kernel
def _mark_minority(rows: Int64Array, labels: Array, votes: Int64Array, bitset: UInt64Array) -> None:
    for row in rows:
        votes[labels[row]] = 0
    majority = labels[rows[0]]
    for row in rows:
        label = labels[row]
        votes[label] += 1
        majority = label if votes[label] > votes[majority] else majority
    for row in rows:
        bitset[row >> 6] |= np.uint64(labels[row] != majority) << np.uint64(row & 63)
