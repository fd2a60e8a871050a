"""The mean of a quantity in [0, 1] among some rows, from counts that add up over batches."""

from math import log
from typing import NamedTuple

import numpy as np

from mdlcode.bounds.tails import binomial_inverse
from mdlcode.dataset import LabelledRows
from mdlcode.losses.statistics import LossHistogram, build_histogram
from mdlcode.utils.arrays import Float64Array, Mask

Interval = tuple[float, float]


class MeanCounts(NamedTuple):
    """A weighted `total` and its `weight`. Without a histogram, they are binomial counts."""

    total: float
    weight: float
    histogram: LossHistogram | None

    @property
    def mean(self) -> float | None:
        return self.total / self.weight if self.weight else None

    def merge(self, other: "MeanCounts") -> "MeanCounts":
        histogram = self.histogram and other.histogram and self.histogram.merge(other.histogram)
        return MeanCounts(self.total + other.total, self.weight + other.weight, histogram)

    def compute_interval(self, delta: float) -> Interval:
        """Return a two-sided interval, which for binomial counts is that of Clopper and Pearson."""
        if (histogram := self.histogram) is not None:
            return histogram.compute_lower_bound(0, delta / 2), histogram.compute_upper_bound(
                0, delta / 2
            )
        n_events, n_rows, nats = round(self.total), round(self.weight), -log(delta / 2)
        if not n_rows:
            return 0.0, 1.0
        return 1 - binomial_inverse(n_rows - n_events, n_rows, nats), binomial_inverse(
            n_events, n_rows, nats
        )


def count_mean(rows: LabelledRows, values: Float64Array | Mask, mask: Mask) -> MeanCounts:
    """Summarise `values` over the rows in `mask`."""
    if rows.is_uniform and values.dtype == np.bool_:
        return MeanCounts(
            float(np.count_nonzero(values[mask])), float(np.count_nonzero(mask)), None
        )
    weights = rows.row_weights[mask]
    total = float((weights * values[mask]).sum())
    return MeanCounts(total, float(weights.sum()), build_histogram(rows, values, mask))
