"""The candidate thresholds of one column: the shortest codeword for each way to split its rows.

The threshold code has base thresholds, and reaches any other by bisecting an interval between them.
"""

import heapq
from bisect import bisect_left
from collections.abc import Callable, Iterable
from itertools import pairwise
from math import inf
from typing import NamedTuple

import numpy as np

from mdlcode.tables.column import encode_sort_key
from mdlcode.utils.arrays import Array, Float64Array
from mdlcode.vocabulary.columns import CUT_KINDS
from mdlcode.vocabulary.conditions import ConditionCode
from mdlcode.vocabulary.scales import Scale


class ThresholdLengths(NamedTuple):
    """The bits of a threshold's condition with the operator > and with <=."""

    greater: float
    at_most: float


class CandidateThreshold(NamedTuple):
    position: float
    n_below: int  # the number of values at or below it
    bits: ThresholdLengths


class ThresholdInterval(NamedTuple):
    """The result of `depth` bisections of a base interval. The most populated sorts first."""

    negated_row_count: int
    low: CandidateThreshold
    high: CandidateThreshold
    base_index: int
    depth: int


_NO_CODEWORD = ThresholdLengths(inf, inf)


class ThresholdEnumerator:
    """Traverses the threshold code of one column, given the column's sorted values."""

    def __init__(
        self, code: ConditionCode, name: str, scale: Scale, values: Array, is_literal: bool = False
    ) -> None:
        """With `is_literal`, both operators have the shorter one's length, as in a LITERAL."""
        self._values = values
        self._code = code.columns[name].thresholds[scale]
        self._is_literal = is_literal
        option_bits, kinds = code.get_option_bits(name), CUT_KINDS[scale]
        self._prefix_bits = [
            min(option_bits.get((kind, None), inf), code.get_escape_bits(name, kind))
            for kind in kinds
        ]
        positions = self._code.base_positions
        thresholds = list(map(scale.to_threshold, positions))
        base_bits = list(map(self._code.get_base_bits, range(len(positions))))
        bits_by_operator = (
            [
                min(option_bits.get((kind, threshold), inf), prefix_bits + bits)
                for threshold, bits in zip(thresholds, base_bits, strict=True)
            ]
            for kind, prefix_bits in zip(kinds, self._prefix_bits, strict=True)
        )
        lengths = map(self._make_lengths, *bits_by_operator)
        n_below = values.searchsorted(list(map(encode_sort_key, thresholds)), "right").tolist()
        self._base_thresholds = list(map(CandidateThreshold, positions, n_below, lengths))

    def select_thresholds(
        self, max_count: int, rows_per_bit: float, constants: bool
    ) -> tuple[list[CandidateThreshold], bool]:
        """Return up to `max_count` ascending thresholds, and whether all others are dominated.

        A saved bit is worth `rows_per_bit` rows. With `constants`, a threshold with all values on
        one side also counts as a split.
        """
        selected = sorted(self._base_thresholds, key=lambda threshold: threshold.bits)
        if len(selected) > max_count:
            return sorted(selected[:max_count]), False
        intervals = self._list_base_intervals()
        heapq.heapify(intervals)
        while intervals:
            interval = heapq.heappop(intervals)
            has_split = self._has_new_split(interval, constants)
            if not has_split or self._is_dominated(interval, rows_per_bit):
                continue
            if len(selected) >= max_count:
                return sorted(selected), False
            threshold, halves = self._bisect_interval(interval)
            selected += [threshold] if threshold else []
            for half in halves:
                heapq.heappush(intervals, half)
        return sorted(selected), True

    def add_boundaries(
        self, thresholds: list[CandidateThreshold], boundaries: Iterable[tuple[float, float]]
    ) -> list[CandidateThreshold]:
        """Return `thresholds` plus a short one in [low, high) for each pair in `boundaries`."""
        by_n_below = {threshold.n_below: threshold for threshold in thresholds}
        base_intervals = self._list_base_intervals()
        for low, high in boundaries:
            interval = base_intervals[bisect_left(self._code.base_positions, low)]
            threshold, halves = interval.high if interval.high.position < high else None, [interval]
            while halves and not (threshold and low <= threshold.position < high):
                interval = halves[-1] if halves[-1].low.position < low else halves[0]
                threshold, halves = self._bisect_interval(interval)
            if threshold:
                by_n_below.setdefault(threshold.n_below, threshold)
        return sorted({*thresholds, *by_n_below.values()})

    def find_best_threshold(
        self, losses: Float64Array, compute_value: Callable[[float, ThresholdLengths], float]
    ) -> CandidateThreshold:
        """Minimise ``compute_value(losses[n_below], bits)``, an increasing function.

        This is a branch and bound over intervals. Ties go to the shorter threshold.
        """

        def compute_rank(threshold: CandidateThreshold) -> tuple[float, ThresholdLengths]:
            return compute_value(losses[threshold.n_below], threshold.bits), threshold.bits

        best, intervals = min(self._base_thresholds, key=compute_rank), self._list_base_intervals()
        for interval in intervals:
            if not self._has_new_split(interval, constants=False):
                continue
            min_loss = losses[interval.low.n_below : interval.high.n_below + 1].min()
            min_bits = self._get_min_bits(interval)
            if (compute_value(min_loss, min_bits), min_bits) < compute_rank(best):
                threshold, halves = self._bisect_interval(interval)
                best = min(best, threshold or best, key=compute_rank)
                intervals += halves
        return best

    def _list_base_intervals(self) -> list[ThresholdInterval]:
        endpoints = [
            CandidateThreshold(-inf, 0, _NO_CODEWORD),
            *self._base_thresholds,
            CandidateThreshold(inf, len(self._values), _NO_CODEWORD),
        ]
        return [_make_interval(*pair, index, 0) for index, pair in enumerate(pairwise(endpoints))]

    def _get_min_bits(self, interval: ThresholdInterval) -> ThresholdLengths:
        """Return the lengths of the midpoint, the shortest threshold inside `interval`."""
        path_bits = self._code.get_path_bits(interval.base_index, interval.depth)
        greater_bits, at_most_bits = self._prefix_bits
        return self._make_lengths(greater_bits + path_bits, at_most_bits + path_bits)

    def _bisect_interval(
        self, interval: ThresholdInterval
    ) -> tuple[CandidateThreshold | None, list[ThresholdInterval]]:
        """Return the midpoint, unless it splits the rows as an endpoint does, and both halves."""
        _, low, high, base_index, depth = interval
        position = self._code.find_midpoint(low.position, high.position)
        if position is None:
            return None, []
        key = encode_sort_key(self._code.scale.to_threshold(position))
        n_below = int(self._values.searchsorted(key, "right"))
        midpoint = boundary = CandidateThreshold(position, n_below, self._get_min_bits(interval))
        for endpoint in (low, high):
            if endpoint.n_below == n_below and endpoint.bits.greater < inf:
                boundary = CandidateThreshold(position, n_below, endpoint.bits)
        pairs = [(low, boundary), (boundary, high)]
        halves = [_make_interval(*pair, base_index, depth + 1) for pair in pairs]
        return midpoint if boundary is midpoint else None, halves

    def _has_new_split(self, interval: ThresholdInterval, constants: bool) -> bool:
        """Return whether a threshold inside `interval` splits the rows as neither endpoint does."""
        start, stop = interval.low.n_below, interval.high.n_below
        if start == stop:
            return False
        if self._values[start] != self._values[stop - 1]:
            return True
        return constants and inf in (interval.low.bits.greater, interval.high.bits.greater)

    def _is_dominated(self, interval: ThresholdInterval, rows_per_bit: float) -> bool:
        """Return whether every threshold inside `interval` is no better than an endpoint."""
        lengths = (self._get_min_bits(interval), interval.low.bits, interval.high.bits)
        saved_bits = min(
            max(inside - low, 0) + max(inside - high, 0)
            for inside, low, high in zip(*lengths, strict=True)
        )
        return bool(-interval.negated_row_count <= rows_per_bit * saved_bits)

    def _make_lengths(self, greater_bits: float, at_most_bits: float) -> ThresholdLengths:
        if self._is_literal:
            greater_bits = at_most_bits = min(greater_bits, at_most_bits)
        return ThresholdLengths(greater_bits, at_most_bits)


def sort_present_values(values: Array) -> Array:
    """Sort a column's numbers or times, without the NaN of its other rows."""
    return np.sort(values[~np.isnan(values)])


def _make_interval(
    low: CandidateThreshold, high: CandidateThreshold, base_index: int, depth: int
) -> ThresholdInterval:
    return ThresholdInterval(low.n_below - high.n_below, low, high, base_index, depth)
