"""Kernels over batches of values, in the layout of rows.py.

Value i of a batch is computed from the rows ``operand_indices[i]`` of its operand arrays.
"""

from enum import IntEnum

import numpy as np

from mdlcode.kernels.hashing import GOLDEN_RATIO_64, get_first_slot, get_next_slot, mix_hash_fast
from mdlcode.kernels.jit import entry_kernel, kernel
from mdlcode.kernels.simd import popcount
from mdlcode.utils.arrays import Array, Float64Array, Int32Array, Int64Array, UInt64Array

EMPTY_SLOT = -1
# `n_words` words of a value from `value_start`, and as many of the masks from `mask_start`.
SEGMENT_DTYPE = np.dtype(
    [("value_start", np.uint64), ("mask_start", np.uint64), ("n_words", np.uint64)]
)
RANGE_DTYPE = np.dtype([("start", np.int64), ("stop", np.int64)])


# Each member is the upper-case name of a primitive. Kernels take its `value`, since Numba's
# dispatcher is much slower for an enum argument than for an integer.
class LogicOp(IntEnum):
    AND = 0
    OR = 1
    XOR = 2
    NOT = 3
    IF = 4


class ArithmeticOp(IntEnum):
    ADD = 0
    SUB = 1
    MUL = 2
    DIV = 3
    MOD = 4
    MIN = 5
    MAX = 6
    NEG = 7
    ABS = 8


class ComparisonOp(IntEnum):
    EQ = 0
    LT = 1
    LE = 2
    GT = 3
    GE = 4


@entry_kernel
def fill_operand_indices(
    ranges: Array, is_symmetric: bool, cursor: Int64Array, operand_indices: Int32Array
) -> int:
    """Fill `operand_indices` with the next tuples of some Cartesian products. Return their count.

    ``ranges[p, k]`` is the RANGE_DTYPE range of operand k in product p. `cursor` is an odometer:
    the product, then the index of each operand. If `is_symmetric`, pairs are in ascending order.
    """
    n_filled, last, position = 0, ranges.shape[1] - 1, cursor[1:]
    while n_filled < len(operand_indices) and cursor[0] < len(ranges):
        product = ranges[cursor[0]]
        start = max(position[last], position[0]) if is_symmetric else position[last]
        run_length = max(min(product[last].stop - start, len(operand_indices) - n_filled), 0)
        for offset in range(run_length):
            for operand in range(last):
                operand_indices[n_filled + offset, operand] = position[operand]
            operand_indices[n_filled + offset, last] = start + offset
        n_filled, position[last] = n_filled + run_length, start + run_length
        operand = last
        while operand >= 0 and position[operand] >= product[operand].stop:
            position[operand] = product[operand].start
            cursor[operand] += 1  # carry to the previous operand, or to the product
            operand -= 1
        if operand < 0 and cursor[0] < len(ranges):
            for operand in range(last + 1):
                position[operand] = ranges[cursor[0], operand].start
    return n_filled


@entry_kernel
def apply_logic(
    op: int,
    operand_indices: Int32Array,
    first: UInt64Array,
    second: UInt64Array,
    third: UInt64Array,
    out: UInt64Array,
) -> None:
    """Apply a `LogicOp` to bitsets. The branches of IF may have several bitsets each."""
    n_words, arity = first.shape[1], operand_indices.shape[1]
    for i in range(len(operand_indices)):
        x, y = np.uint64(operand_indices[i, 0]), np.uint64(operand_indices[i, min(1, arity - 1)])
        z = np.uint64(operand_indices[i, arity - 1])
        if op == LogicOp.AND.value:
            for word in range(n_words):
                out[i, word] = first[x, word] & second[y, word]
        elif op == LogicOp.OR.value:
            for word in range(n_words):
                out[i, word] = first[x, word] | second[y, word]
        elif op == LogicOp.XOR.value:
            for word in range(n_words):
                out[i, word] = first[x, word] ^ second[y, word]
        elif op == LogicOp.NOT.value:
            for word in range(n_words):
                out[i, word] = ~first[x, word]
        else:
            for offset in range(0, out.shape[1], n_words):
                for word in range(n_words):
                    index, mask = np.uint64(offset + word), first[x, word]
                    out[i, index] = mask & second[y, index] | ~mask & third[z, index]


@entry_kernel
def apply_arithmetic(
    op: int, operand_indices: Int32Array, left: Float64Array, right: Float64Array, out: Float64Array
) -> None:
    """Apply an `ArithmeticOp`, with the semantics of grammar/primitives.py."""
    n_rows, is_min = out.shape[1], op == ArithmeticOp.MIN.value
    is_add, is_neg = op == ArithmeticOp.ADD.value, op == ArithmeticOp.NEG.value
    is_unary = is_neg or op == ArithmeticOp.ABS.value
    for i in range(len(operand_indices)):
        x, y = operand_indices[i, 0], operand_indices[i, operand_indices.shape[1] - 1]
        if is_add or op == ArithmeticOp.SUB.value:
            sign = 1.0 if is_add else -1.0
            for row in range(n_rows):
                out[i, row] = left[x, row] + sign * right[y, row]
        elif op == ArithmeticOp.MUL.value:
            for row in range(n_rows):
                out[i, row] = left[x, row] * right[y, row]
        elif op == ArithmeticOp.DIV.value:
            for row in range(n_rows):
                out[i, row] = left[x, row] / right[y, row]
        elif op == ArithmeticOp.MOD.value:
            for row in range(n_rows):
                out[i, row] = left[x, row] % right[y, row]
        elif is_unary:
            for row in range(n_rows):
                out[i, row] = -left[x, row] if is_neg else abs(left[x, row])
        else:  # MIN or MAX, which propagate NaN
            for row in range(n_rows):
                a, b = left[x, row], right[y, row]
                out[i, row] = a if ((a < b) == is_min) & (b == b) | (a != a) else b
        # Canonicalise NaN and zero, so that equal values have equal bit patterns.
        for row in range(n_rows):
            value = out[i, row]
            is_defined = (abs(value) < np.inf) | is_unary & (value == value)
            out[i, row] = value + 0.0 if is_defined else np.nan


@entry_kernel
def apply_comparison(
    op: int, operand_indices: Int32Array, left: Float64Array, right: Float64Array, out: UInt64Array
) -> None:
    """Apply a `ComparisonOp`. Each is false where an operand is NaN."""
    if_less = op in (ComparisonOp.LT.value, ComparisonOp.LE.value)
    if_greater = op in (ComparisonOp.GT.value, ComparisonOp.GE.value)
    if_equal = op not in (ComparisonOp.LT.value, ComparisonOp.GT.value)
    for i in range(len(operand_indices)):
        x, y = operand_indices[i, 0], operand_indices[i, 1]
        for word in range(out.shape[1]):
            bits = np.uint64(0)
            for bit in range(64):
                a, b = left[x, np.uint64(64 * word + bit)], right[y, np.uint64(64 * word + bit)]
                is_true = if_less & (a < b) | if_equal & (a == b) | if_greater & (a > b)
                bits |= np.uint64(is_true) << np.uint64(bit)
            out[i, word] = bits


@entry_kernel
def add_weighted_popcounts(
    batch: UInt64Array,
    segments: Array,
    masks: UInt64Array,
    weights: Float64Array,
    sums: Float64Array,
) -> None:
    """Add ``weights[s]`` to ``sums[:, i]`` for each bit of value i that segment s's mask keeps."""
    # Segments are the outer loop, so that the short loop over words has a predictable length.
    counts = np.empty(len(batch))
    for index in range(len(segments)):
        segment = segments[index]
        value_start, mask_start, n_words = segment.value_start, segment.mask_start, segment.n_words
        for i in range(len(batch)):
            count = 0
            for word in range(n_words):
                count += popcount(batch[i, value_start + word] & masks[mask_start + word])
            counts[i] = count
        for component in range(len(sums)):
            weight = weights[index, component]
            for i in range(len(batch)):
                sums[component, i] += counts[i] * weight


@entry_kernel
def insert_distinct_values(
    batch: UInt64Array,
    values: UInt64Array,
    hashes: Int64Array,
    slots: Int32Array,
    size: int,
    inserted_indices: Int64Array,
) -> int:
    """Append to ``values[:size]`` the new values of `batch`, list them, and return their count.

    `slots` is an open-addressing hash table of indices into `values` and `hashes`.
    """
    n_inserted, n_words = 0, batch.shape[1]
    for i in range(len(batch)):
        hash_value = _hash_value(batch, i)
        slot, is_duplicate = get_first_slot(hash_value, len(slots)), False
        while slots[slot] != EMPTY_SLOT and not is_duplicate:
            if hashes[slots[slot]] == hash_value:
                stored, differences = slots[slot], np.uint64(0)
                for word in range(n_words):
                    differences |= values[stored, word] ^ batch[i, word]
                is_duplicate = differences == 0
            slot = get_next_slot(slot, len(slots))
        if not is_duplicate:
            index = size + n_inserted
            for word in range(n_words):
                values[index, word] = batch[i, word]
            slots[slot], hashes[index], inserted_indices[n_inserted] = index, hash_value, i
            n_inserted += 1
    return n_inserted


@entry_kernel
def fill_hash_table(hashes: Int64Array, slots: Int32Array) -> None:
    for index in range(len(hashes)):
        slot = get_first_slot(hashes[index], len(slots))
        while slots[slot] != EMPTY_SLOT:
            slot = get_next_slot(slot, len(slots))
        slots[slot] = index


@kernel
def _hash_value(batch: UInt64Array, index: int) -> int:
    """Return a 40-bit hash. It is a sum over the words, so that the loop vectorises."""
    total = np.uint64(0)
    for word in range(batch.shape[1]):
        total += mix_hash_fast(batch[index, word] ^ np.uint64(word) * GOLDEN_RATIO_64)
    return int(np.int64(total * GOLDEN_RATIO_64 >> np.uint64(24)))
