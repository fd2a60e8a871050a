"""A search for the linear terms of greatest Newton gain, over columns and clipping ranges."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from mdlcode.grammar.additive import ClippedColumn
from mdlcode.kernels.jit import entry_kernel
from mdlcode.kernels.work_counter import WorkCounter
from mdlcode.search.engines.ensemble.terms import NATS_PER_SEARCH_BIT, Derivatives, LinearTerm
from mdlcode.search.problem import SearchProblem
from mdlcode.utils.arrays import Float64Array, Int64Array, UInt8Array
from mdlcode.vocabulary.reals import normalise_number
from mdlcode.vocabulary.scales import NUMBERS

# A range ends at two knots, each a round number between two quantiles. More knots fit curves more
# closely, and the scan is quadratic in their number.
_KNOT_BANDS = (
    (0.005, 0.025),
    (0.04, 0.08),
    *((decile / 10 - 0.03, decile / 10 + 0.03) for decile in range(1, 10)),
    (0.92, 0.96),
    (0.975, 0.995),
)
_MAX_KNOTS = len(_KNOT_BANDS) + 2
# The outer knots include all values up to this many times the inner knots' range beyond those.
_MAX_TAIL_RATIO = 1.0
_INNER_KNOT_BITS = 3  # the evidence that clipping must show, for each end
_MAX_COLUMNS = 200  # each takes 9 bytes a row
_MAX_MAGNITUDE, _MIN_RANGE = 1e100, 1e-100  # beyond these, weights could overflow
_N_PROPOSALS = 7  # more columns help where they are correlated, and each takes a pass per term
_WORK_PER_SCAN, _WORK_PER_COLUMN, _WORK_PER_VALUE = 40_000, 1_500, 3


class _KnottedColumn(NamedTuple):
    name: str
    fill_value: float
    knots: list[float]
    values: Float64Array  # with missing values filled, and clipped to the outer knots

    def normalise_values(self, values: Float64Array) -> Float64Array:
        return (values - self.fill_value) / (self.knots[-1] - self.knots[0])


class LinearTermSearch:
    def __init__(self, problem: SearchProblem) -> None:
        self._columns = columns = list(islice(_generate_columns(problem), _MAX_COLUMNS))
        self._values_by_name = {column.name: column.values for column in columns}
        self._signs = np.array([problem.constraints.get_sign(c.name) for c in columns], np.int64)
        self._values = np.empty((problem.n_rows, len(columns)))
        self._intervals = np.empty(self._values.shape, np.uint8)
        self._knots = np.zeros((len(columns), _MAX_KNOTS))
        self._search_bits = np.full((len(columns), _MAX_KNOTS, _MAX_KNOTS), np.inf)
        for index, column in enumerate(columns):
            knots, n_knots = np.array(column.knots, np.float64), len(column.knots)
            intervals = np.searchsorted(knots, column.values, side="right") - 1
            self._intervals[:, index] = intervals
            self._values[:, index] = column.normalise_values(column.values)
            self._knots[index, :n_knots] = column.normalise_values(knots)
            bits = _count_range_bits(column.values, knots, intervals)
            self._search_bits[index, :n_knots, :n_knots] = bits + len(columns).bit_length()
        self._terms: dict[tuple[int, int, int], LinearTerm] = {}

    def evaluate_term(self, term: LinearTerm) -> Float64Array:
        name, _, low, high = term.clipped
        values = np.minimum(np.maximum(self._values_by_name[name], float(low)), float(high))
        return (values - term.origin) / term.scale

    def propose_terms(
        self, derivatives: Derivatives, direction: int, work_counter: WorkCounter
    ) -> list[LinearTerm]:
        """Return the best range of each of the best columns."""
        if not self._columns:
            return []
        gains, ends = np.full(len(self._columns), -np.inf), np.empty((len(self._columns), 2), int)
        _score_ranges(
            self._values,
            self._intervals,
            self._knots,
            self._search_bits,
            direction * self._signs,
            *derivatives,
            gains,
            ends,
        )
        work_counter.used += _WORK_PER_SCAN + _WORK_PER_COLUMN * len(gains)
        work_counter.used += _WORK_PER_VALUE * self._values.size
        ranked = np.argsort(-gains, kind="stable")[:_N_PROPOSALS].tolist()
        return [self._get_term(i, *ends[i].tolist()) for i in ranked if gains[i] > -np.inf]

    def _get_term(self, index: int, low_index: int, high_index: int) -> LinearTerm:
        key, column = (index, low_index, high_index), self._columns[index]
        if key not in self._terms:
            low, high = column.knots[low_index], column.knots[high_index]
            values = np.clip(column.values, float(low), float(high))
            # On this scale a weight is comparable with that of a condition, so one ridge fits both.
            scale = max(2 * float(values.std()), (high - low) / 4)
            self._terms[key] = LinearTerm(
                ClippedColumn(column.name, column.fill_value, low, high),
                float(values.mean()),
                scale,
                int(self._search_bits[key]),
                self._signs.item(index),
            )
        return self._terms[key]


def _generate_columns(problem: SearchProblem) -> Iterator[_KnottedColumn]:
    for name, scale, values in problem.conditions.iterate_ordered_columns():
        is_present = np.isfinite(values)
        present = np.sort(values.real[is_present])
        if scale.is_temporal or np.count_nonzero(np.diff(present)) < 2:
            continue
        knots = _choose_knots(present)
        if knots[-1] - knots[0] > _MIN_RANGE and max(map(abs, knots)) < _MAX_MAGNITUDE:
            fill_value = _find_round_quantile(present, 0.4, 0.6)
            filled = np.where(is_present, values.real, float(fill_value))
            clipped = np.clip(filled, float(knots[0]), float(knots[-1]))
            yield _KnottedColumn(name, fill_value, knots, clipped)


def _find_round_value(low: float, high: float) -> float:
    return normalise_number(NUMBERS.in_gap(*map(NUMBERS.to_position, (float(low), float(high)))))


def _find_round_quantile(sorted_values: Float64Array, low: float, high: float) -> float:
    last = len(sorted_values) - 1
    return _find_round_value(*(sorted_values.item(round(rank * last)) for rank in (low, high)))


def _choose_knots(sorted_values: Float64Array) -> list[float]:
    knots = sorted({_find_round_quantile(sorted_values, *band) for band in _KNOT_BANDS})
    lowest, highest, span = sorted_values.item(0), sorted_values.item(-1), knots[-1] - knots[0]
    if span > _MAX_MAGNITUDE:
        return knots
    margin = span / 4  # room for a round number, and for new rows a little further out
    if 0 < knots[0] - lowest <= _MAX_TAIL_RATIO * span:
        knots.insert(0, _find_round_value(lowest - margin, lowest))
    if 0 < highest - knots[-1] <= _MAX_TAIL_RATIO * span:
        knots.append(_find_round_value(highest, highest + margin))
    return knots


def _count_range_bits(
    values: Float64Array, knots: Float64Array, intervals: Int64Array
) -> Float64Array:
    """Return the bits of each pair of knots: infinite if a condition would do the same."""
    n_at_or_above = np.bincount(intervals, minlength=len(knots))[::-1].cumsum()[::-1]
    n_at = np.bincount(intervals[values == knots[intervals]], minlength=len(knots))
    has_inner_value = (n_at_or_above - n_at)[:, None] > n_at_or_above
    bits = np.full(has_inner_value.shape, 2.0 * _INNER_KNOT_BITS)
    bits[0] -= _INNER_KNOT_BITS
    bits[:, -1] -= _INNER_KNOT_BITS
    return np.where(has_inner_value, bits, np.inf)


@entry_kernel
def _score_ranges(
    values: Float64Array,
    intervals: UInt8Array,
    knots: Float64Array,
    search_bits: Float64Array,
    signs: Int64Array,
    gradients: Float64Array,
    hessians: Float64Array,
    total_hessian: float,
    ridge: float,
    nats_per_gain: float,
    gains: Float64Array,
    ends: Int64Array,
) -> None:
    """For each column, find the best two knots from the moments of the intervals between them."""
    n_rows, n_columns = values.shape
    moments = np.empty((n_columns, _MAX_KNOTS, 5))
    for column in range(n_columns):
        for interval in range(_MAX_KNOTS):
            for index in range(5):
                moments[column, interval, index] = 0
    for row in range(n_rows):
        gradient, hessian = gradients[row], hessians[row]
        for column in range(n_columns):
            value, sums = values[row, column], moments[column, intervals[row, column]]
            sums[0] += gradient
            sums[1] += hessian
            sums[2] += gradient * value
            sums[3] += hessian * value
            sums[4] += hessian * value * value
    for column in range(n_columns):
        for interval in range(_MAX_KNOTS - 2, -1, -1):  # to sums over the rows from each knot up
            for index in range(5):
                moments[column, interval, index] += moments[column, interval + 1, index]
        for low in range(_MAX_KNOTS):
            for high in range(low + 1, _MAX_KNOTS):
                # The term is value - start between the knots, `width` above them, and 0 below.
                lower, upper = moments[column, low], moments[column, high]
                start, width = knots[column, low], knots[column, high] - knots[column, low]
                hessian, linear = lower[1] - upper[1], lower[3] - upper[3]
                gradient = lower[2] - upper[2] - start * (lower[0] - upper[0]) + width * upper[0]
                first = linear - start * hessian + width * upper[1]
                second = lower[4] - upper[4] - start * (2 * linear - start * hessian)
                variance = second + width * width * upper[1] - first * first / total_hessian
                gain = nats_per_gain * gradient * gradient
                gain /= max(variance, 0) + (ridge / 4 + 1e-9) * width * width
                gain -= NATS_PER_SEARCH_BIT * search_bits[column, low, high]
                if gain > gains[column] and signs[column] * gradient >= 0:
                    gains[column], ends[column, 0], ends[column, 1] = gain, low, high
