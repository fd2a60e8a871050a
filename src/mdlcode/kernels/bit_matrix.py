"""Condition bitsets, interleaved so that one SIMD instruction processes a block of conditions.

`bits[block, word, lane]` value 32 rows of condition ``block * LANES + lane``. Rows are sorted by
group, and group g fills the words ``starts[g]:starts[g + 1]`` densely. Unused bits and lanes are 0.
"""

from typing import Any, NamedTuple

import numpy as np

from mdlcode.kernels.arena import allocate_array, create_arena
from mdlcode.kernels.jit import allocating_kernel, kernel
from mdlcode.kernels.simd import (
    LANES,
    broadcast_scalar,
    count_ones,
    expand_bits,
    load_vector,
    popcount,
    store_vector,
)
from mdlcode.utils.arrays import Array, Int32Array, Int64Array, UInt32Array

WORD = 32
FULL_WORD = 2**WORD - 1
_N_SHIFT_STAGES = 5  # a bit moves by the sum of some of 1, 2, 4, 8 and 16 positions
_TILE_WORDS = 64  # words copied per pass: few enough that long columns stay in the CPU cache


class BitMatrix(NamedTuple):
    """Conditions on a set of rows. `group_counts[g]` counts the rows of group g."""

    bits: Int32Array
    starts: Int64Array
    group_counts: Int64Array


@kernel
def count_blocks(n_conditions: int) -> int:
    return (n_conditions + LANES - 1) // LANES


@kernel
def get_condition_word(bits: Int32Array, condition: int, word: int) -> Any:
    index = np.uint64(condition)  # unsigned, so that Numba adds no code for negative indices
    return np.uint32(bits[index // np.uint64(LANES), np.uint64(word), index % np.uint64(LANES)])


@kernel
def get_row_mask(matrix: BitMatrix, group: int, word: int) -> Any:
    """Return the mask of the bits that represent rows, in one word of one group."""
    n_rows = matrix.group_counts[group] - (word - matrix.starts[group]) * WORD
    return np.uint32(FULL_WORD >> max(WORD - n_rows, 0))


@kernel
def count_shared(
    bits: Int32Array, block: int, condition: int, start_word: int, stop_word: int
) -> Any:
    """Count, for each lane of a block, the rows where it and `condition` are both true."""
    base = block * bits.shape[1]
    total = broadcast_scalar(0)
    for word in range(start_word, stop_word):
        total = total + count_ones(
            load_vector(bits, base + word) & get_condition_word(bits, condition, word)
        )
    return total


@kernel
def _compute_group_starts(group_counts: Int64Array, starts: Int64Array) -> int:
    """Fill in the first word of each group, and return the number of words."""
    starts[0] = 0
    for group, n_rows in enumerate(group_counts):
        starts[group + 1] = starts[group] + (n_rows + WORD - 1) // WORD
    return int(starts[len(group_counts)])


@kernel
def _pack_rows(
    bits: Int32Array,
    words: Int64Array,
    masks: UInt32Array,
    group_stops: Int64Array,
    packed: Int32Array,
    arena: Int64Array,
) -> None:
    """Pack the rows that ``masks[i]`` selects from word ``words[i]`` densely, group by group.

    The entries of group g end at ``group_stops[g]``.
    """
    n_groups = len(group_stops)
    moves = allocate_array(
        arena, (_N_SHIFT_STAGES, count_blocks(group_stops[-1]) * LANES), np.int32
    )
    _plan_moves(masks, group_stops[-1], moves)
    for block in range(len(bits)):
        source, target, entry = block * bits.shape[1], block * packed.shape[1], 0
        for group in range(n_groups):
            pending, n_pending = broadcast_scalar(0), 0
            while entry < group_stops[group]:
                rows = load_vector(bits, source + words[entry]) & masks[entry]
                for stage in range(_N_SHIFT_STAGES):
                    moving = rows & moves[stage, np.uint64(entry)]
                    rows = (rows ^ moving) | (moving >> (1 << stage))
                pending = pending | (rows << n_pending)
                n_new = popcount(masks[entry])
                if n_pending + n_new >= WORD:
                    store_vector(packed, target, pending)
                    target += 1
                    pending = (rows >> 1) >> (WORD - 1 - n_pending)  # a shift by 32 is undefined
                n_pending = (n_pending + n_new) % WORD
                entry += 1
            if n_pending:
                store_vector(packed, target, pending)
                target += 1


@kernel
def _plan_moves(masks: UInt32Array, n_masks: int, moves: Int32Array) -> None:
    """For each stage and mask, mark the bits that move down by 2**stage positions.

    A selected bit moves by the number of gaps below it. Stage s moves the bits for which that
    number has binary digit s set, which is the running parity of every 2**s-th gap.
    """
    n_blocks = count_blocks(n_masks)
    for entry in range(n_blocks * LANES):
        moves[0, entry] = masks[entry] if entry < n_masks else 0
    for block in range(n_blocks):
        selected = load_vector(moves, block)
        gaps = (selected ^ -1) << 1
        for stage in range(_N_SHIFT_STAGES):
            parity = gaps
            for doubling in range(_N_SHIFT_STAGES):
                parity = parity ^ (parity << (1 << doubling))
            moving = parity & selected
            store_vector(moves, stage * n_blocks + block, moving)
            selected = (selected ^ moving) | (moving >> (1 << stage))
            gaps = gaps & (parity ^ -1)


@kernel
def select_rows(
    matrix: BitMatrix, condition: int, value: bool, group_counts: Int64Array, arena: Int64Array
) -> BitMatrix:
    """Return the same conditions on the rows where `condition` equals `value`."""
    n_groups = len(matrix.group_counts)
    words = allocate_array(arena, (matrix.bits.shape[1],), np.int64)
    masks = allocate_array(arena, (matrix.bits.shape[1],), np.uint32)
    group_stops = allocate_array(arena, (n_groups,), np.int64)
    n_entries = 0
    for group in range(n_groups):
        for word in range(matrix.starts[group], matrix.starts[group + 1]):
            mask = get_condition_word(matrix.bits, condition, word)
            words[n_entries] = word
            masks[n_entries] = mask if value else mask ^ get_row_mask(matrix, group, word)
            n_entries += masks[n_entries] != 0
        group_stops[group] = n_entries
    starts = allocate_array(arena, (n_groups + 1,), np.int64)
    packed = allocate_array(
        arena, (len(matrix.bits), _compute_group_starts(group_counts, starts), LANES), np.int32
    )
    _pack_rows(matrix.bits, words, masks, group_stops, packed, arena)
    return BitMatrix(packed, starts, group_counts)


@kernel
def gather_conditions(
    bits: Int32Array, kept: Int32Array, n_kept: int, gathered: Int32Array
) -> None:
    """Copy the conditions ``kept[:n_kept]``, which ascend, to `gathered`. It may be `bits`."""
    n_blocks, n_words = count_blocks(n_kept), bits.shape[1]
    for start in range(0, n_words, _TILE_WORDS):
        for index in range(n_kept):
            block, lane, source = index // LANES, index % LANES, kept[index]
            for word in range(start, min(start + _TILE_WORDS, n_words)):
                gathered[np.uint64(block), np.uint64(word), np.uint64(lane)] = get_condition_word(
                    bits, source, word
                )
    lane_mask = 0 - expand_bits(FULL_WORD >> -n_kept % LANES)
    for word in range(max(n_blocks - 1, 0) * n_words, n_blocks * n_words):
        store_vector(gathered, word, load_vector(gathered, word) & lane_mask)


@allocating_kernel
def build_bit_matrix(bitsets: UInt32Array, group_ids: Array, n_groups: int) -> BitMatrix:
    """Convert `bitsets` of shape (n_conditions, n_words), given each row's group."""
    n_conditions, n_words = bitsets.shape
    bits = np.empty((count_blocks(n_conditions), n_words, LANES), np.int32)
    for block in range(len(bits)):
        for word in range(n_words):
            store_vector(bits, block * n_words + word, broadcast_scalar(0))
            for lane in range(min(LANES, n_conditions - block * LANES)):
                bits[block, word, lane] = bitsets[block * LANES + lane, word]

    # Each group gets one entry for every word in which it has a row.
    last_word = np.empty(n_groups, np.int64)
    group_stops = np.empty(n_groups, np.int64)
    group_counts, starts = np.empty(n_groups, np.int64), np.empty(n_groups + 1, np.int64)
    for group in range(n_groups):
        last_word[group], group_stops[group], group_counts[group] = -1, 0, 0
    for row, group in enumerate(group_ids):
        group_counts[group] += 1
        group_stops[group] += last_word[group] != row // WORD
        last_word[group] = row // WORD
    n_entries = 0
    for group in range(n_groups):
        group_stops[group], n_entries = n_entries, n_entries + group_stops[group]
        last_word[group] = -1
    words, masks = np.empty(n_entries, np.int64), np.empty(n_entries, np.uint32)
    for row, group in enumerate(group_ids):
        if last_word[group] != row // WORD:
            last_word[group] = words[group_stops[group]] = row // WORD
            masks[group_stops[group]] = 0
            group_stops[group] += 1
        masks[group_stops[group] - 1] |= 1 << (row % WORD)
    packed = np.empty((len(bits), _compute_group_starts(group_counts, starts), LANES), np.int32)
    arena = create_arena(4 * _N_SHIFT_STAGES * (n_entries + LANES))
    _pack_rows(bits, words, masks, group_stops, packed, arena)
    return BitMatrix(packed, starts, group_counts)
