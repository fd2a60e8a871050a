"""Weighted sums over the set bits of many bitsets."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mdlcode.search.engines.general.kernels import SEGMENT_DTYPE, add_weighted_popcounts
from mdlcode.utils.arrays import Float64Array, UInt64Array


class MaskSegment(NamedTuple):
    """A mask that is zero outside `words`, which begin at the word index `start`."""

    start: int
    words: UInt64Array


class WeightedPopcount:
    """Each set bit under ``masks[m]`` contributes the vector ``weights[m]``."""

    def __init__(self, masks: Sequence[MaskSegment], weights: Float64Array) -> None:
        sizes = np.array([len(mask.words) for mask in masks], np.int64)
        self._segments = np.empty(len(masks), SEGMENT_DTYPE)
        self._segments["value_start"] = [mask.start for mask in masks]
        self._segments["mask_start"], self._segments["n_words"] = np.cumsum(sizes) - sizes, sizes
        self._words = np.concatenate([np.empty(0, np.uint64), *(mask.words for mask in masks)])
        self._weights = np.ascontiguousarray(weights, np.float64)
        self.work_per_value = 0.25 * len(self._words) + 5 * len(masks) + weights.size / 2

    def compute_sums(self, values: UInt64Array) -> Float64Array:
        """Return the sums, with shape (vector length, number of `values`)."""
        sums = np.zeros((self._weights.shape[1], len(values)))
        add_weighted_popcounts(values, self._segments, self._words, self._weights, sums)
        return sums
