"""The candidate conditions, paired with their complements and laid out for the kernels."""

from typing import NamedTuple

import numpy as np

from mdlcode.grammar.tokens import Tokens
from mdlcode.kernels.simd import LANES
from mdlcode.search.conditions.candidates import (
    NO_CONDITION,
    NO_THRESHOLD_GROUP,
    CandidateConditions,
    ConditionUse,
)
from mdlcode.search.config import EngineConfig
from mdlcode.search.engines.rules.bitsets import BitsetLayout, build_blocks
from mdlcode.search.engines.rules.monotonicity import find_directions, pair_complements
from mdlcode.search.equivalent_points import compute_irreducible_loss
from mdlcode.search.patterns import ConditionForm
from mdlcode.search.problem import SearchProblem
from mdlcode.utils.arrays import (
    Float64Array,
    Int32Array,
    Int64Array,
    UInt8Array,
    UInt32Array,
    pack_bits,
)

# The local search scans this many thresholds per column, then the rest of the best column. More
# chooses the column more reliably and more slowly. With few conditions, it scans them all.
_N_COARSE_THRESHOLDS, _MAX_CONDITIONS_ALL_COARSE = 10, 128
_CACHE_SIZES = (2**21, 2**23, 2**24, 2**25, 2**26)  # bytes; exceeding each adds work per word
_TRANSPOSE_BATCH_WORDS = 1024  # fits the processor's cache


class LiteralTable(NamedTuple):
    """Literal 2c is condition c of `layout`, and literal 2c + 1 is its complement.

    Each group of the loss matrix is split in two here: its minority rows, and the others.
    """

    layout: BitsetLayout
    candidate_indices: Int64Array  # by literal, into `tokens`; NO_CONDITION if not in the grammar
    tokens: list[Tokens]
    lengths: Float64Array  # by literal; infinite if it is not in the grammar
    directions: UInt8Array  # by literal: RISING and FALLING flags
    loss_groups: Int64Array  # by group: its row of the loss matrix
    irreducible_losses: Float64Array  # by group: each row's share of the equivalent-points bound
    group_counts: Int64Array
    is_complete: bool
    is_refinable: bool
    n_words: int


def get_literal_table(
    problem: SearchProblem, forms: tuple[ConditionForm, ...], config: EngineConfig
) -> LiteralTable:
    """Return the table, which the list and set engines of one problem share."""
    if problem.constraints.min_samples_leaf:
        # Replacing a condition by a shorter and similar one can leave a rule with too few rows.
        config = config._replace(min_bit_penalty=0)

    def build_table() -> LiteralTable:
        candidates = problem.conditions.build_candidates(forms, ConditionUse.CLAUSE, config)
        return _build_literal_table(problem, candidates)

    return problem.conditions.get_cached("literals", (forms, config), build_table)


def _build_literal_table(problem: SearchProblem, candidates: CandidateConditions) -> LiteralTable:
    directions = find_directions(candidates.tokens, problem.constraints)
    pairs = pair_complements(candidates, directions, problem.n_rows)
    pairs, n_coarse = _sort_coarse_first(pairs, candidates)
    bitsets = candidates.bitsets[pairs[:, 0]]
    bound = compute_irreducible_loss(problem, bitsets)
    row_keys = 2 * problem.group_ids.astype(np.int32) + bound.is_minority
    is_present = np.bincount(row_keys) > 0
    loss_groups, is_minority = np.divmod(np.flatnonzero(is_present), 2)
    group_ids = (is_present.cumsum() - 1).astype(np.int32)[row_keys]
    blocks, starts, counts = build_blocks(bitsets.view(np.uint32), group_ids, len(loss_groups))
    del bitsets  # before `_build_layout` makes another copy

    threshold_groups = candidates.threshold_group_ids[pairs[:, 0]]
    layout = _build_layout(blocks, starts, counts, threshold_groups, n_coarse)
    padding = np.full(2 * (len(layout.bitsets) - len(pairs)), NO_CONDITION)
    candidate_indices = np.concatenate([pairs.ravel(), padding])
    return LiteralTable(
        layout,
        candidate_indices,
        tokens=candidates.tokens,
        lengths=np.append(candidates.lengths, np.inf)[candidate_indices],
        directions=np.append(directions, np.uint8(0))[candidate_indices],
        loss_groups=loss_groups,
        irreducible_losses=bound.min_group_losses[loss_groups] + is_minority * bound.minority_loss,
        group_counts=counts,
        is_complete=candidates.is_complete,
        is_refinable=candidates.is_refinable,
        n_words=candidates.bitsets.size,
    )


def _sort_coarse_first(
    pairs: Int64Array, candidates: CandidateConditions
) -> tuple[Int64Array, int]:
    """Move all but each column's shortest thresholds to the end. Return how many stay in front."""
    pairs = pairs[np.argsort(pairs[:, 0])]
    groups = candidates.threshold_group_ids[pairs[:, 0]]
    order = np.lexsort((candidates.lengths[pairs[:, 0]], groups))
    ranks = np.empty(len(order), np.int64)
    ranks[order] = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
    is_fine = (ranks >= _N_COARSE_THRESHOLDS) & (groups != NO_THRESHOLD_GROUP)
    is_fine &= len(pairs) > _MAX_CONDITIONS_ALL_COARSE
    return pairs[np.argsort(is_fine, kind="stable")], len(pairs) - int(is_fine.sum())


def _build_layout(
    blocks: Int32Array,
    starts: Int64Array,
    group_counts: Int64Array,
    threshold_groups: Int64Array,
    n_coarse: int,
) -> BitsetLayout:
    n_words = -(-int(starts[-1]) // LANES) * LANES
    is_row = np.zeros(32 * n_words, np.bool_)
    for start, count in zip(32 * starts[:-1], group_counts, strict=True):
        is_row[start : start + count] = True
    fine_starts = n_coarse + threshold_groups[n_coarse:].searchsorted(threshold_groups, "left")
    fine_stops = n_coarse + threshold_groups[n_coarse:].searchsorted(threshold_groups, "right")
    has_fine_thresholds = fine_starts < fine_stops
    coarse_bytes = blocks.nbytes * n_coarse / max(len(threshold_groups), 1)
    return BitsetLayout(
        blocks,
        bitsets=_transpose_blocks(blocks, n_words),
        starts=starts,
        all_rows=pack_bits(is_row).view(np.uint32),
        salts=np.random.PCG64(0).random_raw((2, n_words)),
        fine_block_starts=fine_starts // LANES * has_fine_thresholds,
        fine_block_stops=-(-fine_stops // LANES) * has_fine_thresholds,
        n_coarse_blocks=-(-n_coarse // LANES),
        work_per_word=1 + sum(coarse_bytes > size for size in _CACHE_SIZES),
    )


def _transpose_blocks(blocks: Int32Array, n_words: int) -> UInt32Array:
    """Return one bitset per lane of `blocks`, padded with zeros to `n_words`."""
    bitsets = np.zeros((len(blocks), LANES, n_words), np.uint32)
    for start in range(0, blocks.shape[1], _TRANSPOSE_BATCH_WORDS):
        batch = blocks[:, start : start + _TRANSPOSE_BATCH_WORDS].view(np.uint32)
        bitsets[:, :, start : start + batch.shape[1]] = batch.transpose(0, 2, 1)
    return bitsets.reshape(len(blocks) * LANES, n_words)
