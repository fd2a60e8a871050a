"""Parametric search: minimises a concave objective through a sequence of linear problems.

The programs that beat a given value lie below a convex level curve in the (bits, loss) plane. Each
linear solve gives a line below which no program lies. When those lines cover the curve, the value
is optimal. The next slope to try is that of an edge of the known programs' lower convex hull.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from mdlcode.search.objective import ConcaveObjective, LinearObjective, Objective, PenaltyWeights
from mdlcode.search.problem import Size
from mdlcode.utils.arrays import Float64Array

RELATIVE_TOLERANCE = 1e-11  # objective values that are closer than this count as equal

Point = tuple[float, float]  # bits, loss


class CostLine(NamedTuple):
    """A penalised loss: a lower bound on all programs, or the upper bound of a query."""

    penalty_weights: PenaltyWeights
    cost: float


class FeasibleRegion(NamedTuple):
    """The known constraints on the size and loss of the programs that remain to be searched."""

    min_size: Size
    max_bits: float
    min_loss: float
    lower_bounds: Sequence[CostLine]
    has_integer_losses: bool

    def compute_min_losses(self, bits: Float64Array) -> Float64Array:
        losses = np.full(len(bits), self.min_loss, np.float64)
        for penalty_weights, cost in self.lower_bounds:
            np.maximum(losses, cost - penalty_weights.per_bit * bits, out=losses)
        return losses


def find_next_query(
    objective: Objective, value: float, known_points: Iterable[Point], region: FeasibleRegion
) -> CostLine | None:
    """Return a linear problem whose solution may beat `value`, or None if none in `region` can."""
    if isinstance(objective, LinearObjective):
        upper_bound = value * (1 - RELATIVE_TOLERANCE)
        is_proved = compute_lower_bound(objective, value, region) >= upper_bound
        return None if is_proved else CostLine(objective.penalty_weights, upper_bound)

    assert isinstance(objective, ConcaveObjective)
    max_bits = min(region.max_bits, objective.get_max_bits(value))
    bits = np.arange(region.min_size.bits, max_bits + 2, dtype=np.float64)
    if len(bits) < 2:
        return None
    curve = objective.compute_level_curve(bits, value)
    margin = RELATIVE_TOLERANCE * max(curve[0], 1)
    max_losses = np.floor(curve - margin) if region.has_integer_losses else curve - margin
    open_indices = np.flatnonzero(max_losses[:-1] >= region.compute_min_losses(bits[:-1]))
    if not len(open_indices):
        return None
    start, stop = open_indices[0], open_indices[-1] + 1
    points = [*known_points, (bits[stop], curve[stop])]
    bit_penalty, edge_end_bits = _find_hull_edge((bits[start], curve[start]), points)
    covered = open_indices[bits[open_indices] <= edge_end_bits]
    upper_bound = (max_losses[covered] + bit_penalty * bits[covered]).max() + margin / 2
    return CostLine(PenaltyWeights(bit_penalty), float(upper_bound))


def compute_lower_bound(objective: Objective, value: float, region: FeasibleRegion) -> float:
    """Return a lower bound on the objective in `region`, capped at `value`."""
    if isinstance(objective, LinearObjective):
        size_bound = objective.evaluate(region.min_loss, *region.min_size)
        return float(min(value, max([size_bound, *(line.cost for line in region.lower_bounds)])))
    assert isinstance(objective, ConcaveObjective)
    max_bits = objective.get_max_bits(value) if region.lower_bounds else region.min_size.bits
    bits = np.arange(region.min_size.bits, max_bits + 1, dtype=np.float64)
    return float(objective.evaluate(region.compute_min_losses(bits), bits, 0).min(initial=value))


def _find_hull_edge(start: Point, points: Iterable[Point]) -> tuple[float, float]:
    """Return the loss decrease per bit along the hull edge from `start`, and its final bits."""
    start_bits, start_loss = start
    slope, end_bits = max(
        ((start_loss - loss) / (bits - start_bits), bits)
        for bits, loss in points
        if bits > start_bits
    )
    return max(float(slope), 0.0), end_bits
