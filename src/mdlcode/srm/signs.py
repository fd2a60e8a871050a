"""The minimum errors of a classifier on a line with at most k label changes, for all k.

Take the prefix sums over the sorted values, of +1 for a positive row and −1 for a negative one. A
classifier's accuracy is set by the increase of the sum over its positive intervals, so the best
ones change label at local extrema. The best way to remove two changes is to cancel the adjacent
pair of extrema with the least persistence (height difference), which adds that many errors. One
pass with a stack finds all such pairs, so all k together take O(m log m) time.
"""

from itertools import product
from typing import NamedTuple

import numpy as np

from mdlcode.utils.arrays import Array, Float64Array, Int64Array, Mask
from mdlcode.vocabulary.scales import NUMBERS, Scale

# A pair of extrema: their height difference, and their two positions.
_PAIR_DTYPE = np.dtype([("persistence", np.int64), ("left", np.int64), ("right", np.int64)])


class _Extremum(NamedTuple):
    position: int
    height: int


class _BoundaryCase(NamedTuple):
    """The classifiers with given first and last labels."""

    starts_positive: bool
    required_changes: list[int]  # one position if the two labels differ
    pairs: Array  # of `_PAIR_DTYPE`, by decreasing persistence
    extra_errors: Int64Array  # extra_errors[j] is the cost of keeping only j pairs


class _Solution(NamedTuple):
    extra_errors: int
    n_changes: int
    n_pairs: int
    case: _BoundaryCase


class SignPattern(NamedTuple):
    """The leftmost label, and the two adjacent values around each label change."""

    starts_positive: bool
    gaps: list[tuple[float, float]]


def compute_prefix_sums(
    x: Float64Array, positive: Mask, negative: Mask
) -> tuple[Float64Array, Int64Array]:
    """Return the distinct values, and positives minus negatives before each and after the last."""
    values, codes = np.unique(x, return_inverse=True)
    positive_counts, negative_counts = (
        np.bincount(codes[mask], minlength=len(values)) for mask in (positive, negative)
    )
    return values, np.concatenate([[0], np.cumsum(positive_counts - negative_counts)])


def choose_threshold(low: float, high: float, scale: Scale = NUMBERS) -> float:
    """Return a round value near the midpoint, with low ≤ value < high.

    >>> choose_threshold(1.27, 1.61), choose_threshold(-3, 5), choose_threshold(1.0, 1 + 2**-52)
    (1.4, 0.0, 1.0)
    """
    value = scale.find_roundest_value(scale.to_position(low), scale.to_position(high))
    return float(value) if value is not None and low <= float(value) < high else float(low)


class SignChangeSolver:
    """Exact fits to `positive` and `negative` rows at the points x.

    >>> x, labels = np.arange(6.0), np.array([0, 1, 1, 0, 0, 1], bool)
    >>> solver = SignChangeSolver(x, labels, ~labels)
    >>> [solver.count_errors(k) for k in range(4)]
    [3, 2, 1, 0]
    >>> solver.find_pattern(2)
    SignPattern(starts_positive=False, gaps=[(0.0, 1.0), (2.0, 3.0)])
    """

    def __init__(self, x: Float64Array, positive: Mask, negative: Mask) -> None:
        self._values, heights = compute_prefix_sums(x, positive, negative)
        # A row with neither label is an error of every classifier.
        self.min_errors = len(x) - int(negative.sum() + np.diff(heights).clip(0).sum())
        positions = _find_extrema(heights)
        extrema = list(map(_Extremum, positions.tolist(), heights[positions].tolist()))
        inner_pairs, unpaired = _cancel_pairs(extrema)
        # An end that is this far above or below the others can never be cancelled.
        end_height = 2 * len(x) + 1
        self._cases = [
            _build_boundary_case(inner_pairs, unpaired, starts_positive, ends_positive, end_height)
            for starts_positive, ends_positive in product((False, True), repeat=2)
        ]

    def _find_solution(self, max_changes: int) -> _Solution:
        solutions = []
        for case in self._cases:
            n_required = len(case.required_changes)
            if max_changes >= n_required:
                n_pairs = min((max_changes - n_required) // 2, len(case.pairs))
                extra_errors = int(case.extra_errors[n_pairs])
                solutions.append(_Solution(extra_errors, n_required + 2 * n_pairs, n_pairs, case))
        return min(solutions, key=lambda solution: (solution.extra_errors, solution.n_changes))

    def count_errors(self, max_changes: int) -> int:
        """Return the minimum errors with at most `max_changes` label changes."""
        return self.min_errors + self._find_solution(max_changes).extra_errors

    def find_pattern(self, max_changes: int) -> SignPattern:
        """Return a classifier that attains `count_errors`."""
        solution, values = self._find_solution(max_changes), self._values
        case, pairs = solution.case, solution.case.pairs[: solution.n_pairs]
        positions = sorted(case.required_changes + pairs["left"].tolist() + pairs["right"].tolist())
        gaps = [
            (float(values[position - 1]), float(values[position]))
            for position in positions
            if 0 < position < len(values)
        ]
        return SignPattern(case.starts_positive != (0 in positions), gaps)


def _find_extrema(heights: Int64Array) -> Int64Array:
    """Return the positions of the start, the local extrema and the end. A plateau counts once."""
    steps = np.flatnonzero(np.diff(heights))
    is_increase = heights[steps + 1] > heights[steps]
    extrema = steps[1:][is_increase[1:] != is_increase[:-1]]
    return np.concatenate([[0], extrema, [len(heights) - 1] if len(steps) else extrema[:0]])


def _cancel_pairs(extrema: list[_Extremum]) -> tuple[Array, list[_Extremum]]:
    """Cancel each pair with no more persistence than its neighbours. Return those and the rest."""
    pairs = []
    stack: list[_Extremum] = []
    for extremum in extrema:
        while len(stack) >= 3:
            previous, left, right = stack[-3:]
            persistence = abs(right.height - left.height)
            if persistence > abs(extremum.height - right.height):
                break
            if persistence > abs(left.height - previous.height):
                break
            pairs.append((persistence, left.position, right.position))
            del stack[-2:]
        stack.append(extremum)
    return np.array(pairs, _PAIR_DTYPE), stack


def _build_boundary_case(
    inner_pairs: Array,
    unpaired: list[_Extremum],
    starts_positive: bool,
    ends_positive: bool,
    end_height: int,
) -> _BoundaryCase:
    """Force the end labels with two sentinel extrema, and cancel the remaining pairs."""
    points = [
        _Extremum(-1, -end_height if starts_positive else end_height),
        *unpaired,
        _Extremum(-1, end_height if ends_positive else -end_height),
    ]
    indices = _find_extrema(np.array([point.height for point in points]))
    outer_pairs, remaining = _cancel_pairs([points[index] for index in indices])
    # Of two equal pairs the one cancelled later encloses the other, so it must be kept first.
    pairs = np.concatenate([inner_pairs, outer_pairs])[::-1]
    pairs = pairs[np.argsort(-pairs["persistence"], kind="stable")]
    extra_errors = np.append(np.cumsum(pairs["persistence"][::-1])[::-1], 0)
    required_changes = [extremum.position for extremum in remaining[1:-1]]
    return _BoundaryCase(starts_positive, required_changes, pairs, extra_errors)
