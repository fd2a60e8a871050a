"""Row sets as bitsets, and the number of their rows on which each condition holds."""

from typing import NamedTuple

import numpy as np

from mdlcode.kernels.arena import int64
from mdlcode.kernels.bit_matrix import build_bit_matrix
from mdlcode.kernels.jit import entry_kernel, kernel
from mdlcode.kernels.simd import (
    LANES,
    broadcast_scalar,
    count_ones,
    load_vector,
    popcount,
    store_vector,
)
from mdlcode.utils.arrays import Float64Array, Int32Array, Int64Array, UInt32Array, UInt64Array


class BitsetLayout(NamedTuple):
    """The condition bitsets in two layouts. Row group g fills words ``starts[g]:starts[g + 1]``.

    Every row bitset has the shape of `all_rows`, whose length is a multiple of LANES.
    """

    blocks: Int32Array  # as `BitMatrix.bits`, to count LANES conditions per instruction
    bitsets: UInt32Array  # one row bitset per condition
    starts: Int64Array
    all_rows: UInt32Array
    salts: UInt64Array  # for `hash_bitset`
    fine_block_starts: Int64Array  # per condition, the blocks with its column's fine thresholds
    fine_block_stops: Int64Array
    n_coarse_blocks: int  # the leading blocks, which hold all conditions but the fine thresholds
    work_per_word: int  # for counting one word of one block


@entry_kernel
def build_blocks(
    bitsets: UInt32Array, group_ids: Int32Array, n_groups: int
) -> tuple[Int32Array, Int64Array, Int64Array]:
    """Return the blocks, the first word of each group, and the row count of each group."""
    blocks, starts, group_counts = build_bit_matrix(bitsets, group_ids, n_groups)
    return blocks, starts, group_counts


@kernel
def copy_bitset(source: UInt32Array, target: UInt32Array) -> None:
    for index in range(len(source) // LANES):
        store_vector(target, index, load_vector(source, index))


@kernel
def intersect_literal(
    bitsets: UInt32Array, literal: int, source: UInt32Array, target: UInt32Array
) -> None:
    """Write to `target` the rows of `source` on which `literal` holds."""
    n_vectors = len(source) // LANES
    start, complement_mask = (literal >> 1) * n_vectors, -(literal & 1)
    for index in range(n_vectors):
        literal_rows = load_vector(bitsets, start + index) ^ complement_mask
        store_vector(target, index, load_vector(source, index) & literal_rows)


@kernel
def subtract_subset(source: UInt32Array, subset: UInt32Array, target: UInt32Array) -> None:
    """Write `source` minus `subset` to `target`. `subset` must be contained in `source`."""
    for index in range(len(source) // LANES):
        store_vector(target, index, load_vector(source, index) ^ load_vector(subset, index))


@kernel
def count_rows(starts: Int64Array, rows: UInt32Array, group_counts: Int64Array) -> None:
    for group in range(len(group_counts)):
        count = 0
        for word in range(np.uint64(starts[group]), np.uint64(starts[group + 1])):
            count += popcount(rows[word])
        group_counts[group] = count


@kernel
def sum_counts(group_counts: Int64Array) -> int:
    total = 0
    for group in range(len(group_counts)):
        total += group_counts[group]
    return total


@kernel
def sum_weights(weights: Float64Array, group_counts: Int64Array) -> float:
    total = 0.0
    for group in range(len(group_counts)):
        total += weights[group] * group_counts[group]
    return total


@kernel
def count_condition_rows(
    layout: BitsetLayout,
    rows: UInt32Array,
    start_block: int,
    stop_block: int,
    word_indices: UInt32Array,
    counts: Int32Array,
) -> int:
    """Fill ``counts[group, condition]`` for a range of blocks. Return the nonzero words of `rows`.

    `word_indices` is a workspace with the shape of `rows`.
    """
    blocks, starts, n_nonzero_words = layout.blocks, layout.starts, 0
    for group in range(len(counts)):
        n_words = np.uint64(0)
        for word in range(np.uint64(starts[group]), np.uint64(starts[group + 1])):
            word_indices[n_words] = word
            n_words += np.uint64(rows[word] != 0)
        for block in range(start_block, stop_block):
            offset, total = block * blocks.shape[1], broadcast_scalar(0)
            for index in range(n_words):
                total = total + count_ones(
                    load_vector(blocks, offset + word_indices[index]) & rows[word_indices[index]]
                )
            store_vector(counts, group * len(blocks) + block, total)
        n_nonzero_words += int64(n_words)
    return n_nonzero_words


@kernel
def sum_condition_weights(
    counts: Int32Array, weights: Float64Array, start_block: int, stop_block: int, sums: Float64Array
) -> None:
    """Set ``sums[condition]`` to ``weights @ counts[:, condition]``, for a range of blocks."""
    start, stop = np.uint64(start_block * LANES), np.uint64(stop_block * LANES)
    for condition in range(start, stop):
        sums[condition] = 0
    for group in range(len(counts)):
        weight = weights[group]
        for condition in range(start, stop if weight else start):
            sums[condition] += weight * counts[group, condition]
