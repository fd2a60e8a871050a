"""Candidate conditions as binned features, for engines that work on histograms."""

from dataclasses import dataclass
from itertools import groupby

import numpy as np

from mdlcode.grammar.tokens import Tokens
from mdlcode.kernels.jit import entry_kernel
from mdlcode.search.conditions.candidates import NO_THRESHOLD_GROUP, CandidateConditions
from mdlcode.utils.arrays import Int32Array, Int64Array, UInt64Array


@dataclass(frozen=True, eq=False)
class BinnedFeatures:
    """A feature is a chain of nested conditions, and owns the bins from its offset to the next.

    `bins` has shape (n_rows, n_features). For each bin b but a feature's last, the condition
    `tokens[b]`, of `lengths[b]` bits, is true exactly on the feature's rows above bin b.
    """

    bins: Int32Array
    offsets: Int64Array
    tokens: list[Tokens]
    lengths: Int64Array

    @property
    def n_features(self) -> int:
        return len(self.offsets) - 1


def bin_candidates(candidates: CandidateConditions, n_rows: int) -> BinnedFeatures:
    true_counts = np.bitwise_count(candidates.bitsets).sum(axis=1).tolist()
    group_ids = candidates.threshold_group_ids.tolist()
    useful = (index for index, count in enumerate(true_counts) if 0 < count < n_rows)
    condition_by_bin: list[int] = []
    offsets = [0]
    for _, chain in groupby(
        useful, lambda index: ~index if group_ids[index] == NO_THRESHOLD_GROUP else group_ids[index]
    ):
        condition_by_bin += [*sorted(chain, key=lambda index: -true_counts[index]), -1]
        offsets.append(len(condition_by_bin))
    indices = np.array(condition_by_bin, np.int64)
    bins = np.empty((n_rows, len(offsets) - 1), np.int32)
    _fill_bins(np.ascontiguousarray(candidates.bitsets), indices, np.array(offsets), bins)
    tokens = [candidates.tokens[index] for index in condition_by_bin]
    return BinnedFeatures(bins, np.array(offsets), tokens, candidates.lengths[indices])


@entry_kernel
def _fill_bins(
    bitsets: UInt64Array, condition_by_bin: Int64Array, offsets: Int64Array, bins: Int32Array
) -> None:
    """Find each row's bin by bisection over a feature's nested conditions."""
    for row in range(len(bins)):
        word, bit = row >> 6, np.uint64(1) << np.uint64(row & 63)
        for feature in range(bins.shape[1]):
            low, high = offsets[feature], offsets[feature + 1] - 1
            while low < high:
                middle = (low + high) // 2
                is_true = (bitsets[condition_by_bin[middle], word] & bit) != 0
                low, high = (middle + 1, high) if is_true else (low, middle)
            bins[row, feature] = low
