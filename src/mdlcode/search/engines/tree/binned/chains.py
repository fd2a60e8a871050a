"""Candidate conditions as chains of nested splits, so that a row has one entry per chain."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mdlcode.grammar.tokens import Tokens
from mdlcode.search.conditions.candidates import CandidateConditions
from mdlcode.search.constraints import Constraints
from mdlcode.utils.arrays import Int64Array, Mask, UInt32Array, UInt64Array, pack_bits
from mdlcode.vocabulary import Cut, Missing


class SplitChains(NamedTuple):
    """Within a chain, each split is true on a subset of the rows of the split before it.

    Row r has the entries from `entry_starts[r]` to `entry_starts[r + 1]`: for each chain in order,
    the last split that is true on it, if any.
    """

    condition_ids: Int64Array
    is_negated: Mask  # the split is true where its condition is false
    signs: Int64Array  # 1 if the true side needs the higher outputs, -1 the lower, 0 neither
    chain_ids: Int64Array
    bitsets: UInt64Array
    entry_starts: Int64Array
    entries: UInt32Array


def build_split_chains(
    candidates: CandidateConditions, constraints: Constraints, n_rows: int
) -> SplitChains:
    counts = np.bitwise_count(candidates.bitsets).sum(axis=1).tolist()
    signs = [find_condition_sign(tokens, constraints) for tokens in candidates.tokens]
    useful = [i for i, count in enumerate(counts) if 0 < count < n_rows and signs[i] is not None]
    condition_ids: list[int] = []
    is_negated: list[bool] = []
    chain_ids: list[int] = []
    for chain_id, chain in enumerate(_generate_chains(candidates.bitsets, useful, signs)):
        chain.sort(key=lambda index: -counts[index])
        # A row on which all splits are false needs no entry, so that should be the larger end.
        is_reversed = counts[chain[-1]] > n_rows - counts[chain[0]]
        condition_ids += chain[::-1] if is_reversed else chain
        is_negated += [is_reversed] * len(chain)
        chain_ids += [chain_id] * len(chain)
    negated, chains = np.array(is_negated, np.bool_), np.array(chain_ids, np.int64)
    bitsets = candidates.bitsets[condition_ids]
    bitsets[negated] ^= pack_bits(np.ones(n_rows, np.bool_))
    split_signs = np.array([signs[index] for index in condition_ids], np.int64)
    return SplitChains(
        np.array(condition_ids, np.int64),
        negated,
        np.where(negated, -split_signs, split_signs),
        chains,
        bitsets,
        *_list_entries(bitsets, chains, n_rows),
    )


def find_condition_sign(tokens: Tokens, constraints: Constraints) -> int | None:
    """Return the sign that `monotonic` gives to a condition, or None if it forbids it."""
    [condition] = tokens
    sign = constraints.get_sign(getattr(condition, "column", ""))
    if not sign or isinstance(condition, Missing):
        return 0
    if isinstance(condition, Cut):
        return sign if condition.op == ">" else -sign
    return None


def _generate_chains(
    bitsets: UInt64Array, indices: list[int], signs: list[int | None]
) -> Iterator[list[int]]:
    """Yield runs of nested conditions. That also finds the thresholds of a binarised column."""
    previous, following = bitsets[indices[:-1]], bitsets[indices[1:]]
    is_shrinking = np.logical_not((following & ~previous).any(axis=1)).tolist()
    is_growing = np.logical_not((previous & ~following).any(axis=1)).tolist()
    start, shrinks, grows = 0, True, True
    for position in range(len(indices) - 1):
        shrinks, grows = shrinks and is_shrinking[position], grows and is_growing[position]
        if not (shrinks or grows) or signs[indices[position]] != signs[indices[position + 1]]:
            yield indices[start : position + 1]
            start, shrinks, grows = position + 1, True, True
    if indices:
        yield indices[start:]


def _list_entries(
    bitsets: UInt64Array, chain_ids: Int64Array, n_rows: int
) -> tuple[Int64Array, UInt32Array]:
    starts = np.flatnonzero(np.diff(chain_ids, prepend=-1)).tolist()
    n_true = np.empty((n_rows, len(starts)), np.uint32)
    for chain_id, (start, stop) in enumerate(zip(starts, [*starts[1:], None], strict=False)):
        bits = np.unpackbits(bitsets[start:stop].view(np.uint8), 1, n_rows, bitorder="little")
        n_true[:, chain_id] = bits.sum(axis=0, dtype=np.uint32)
    has_entry = n_true > 0
    entries = (n_true + np.array(starts, np.uint32))[has_entry] - np.uint32(1)
    return np.concatenate([[0], has_entry.sum(axis=1).cumsum()]), entries
