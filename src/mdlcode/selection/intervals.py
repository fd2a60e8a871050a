"""The radius of a regression model's prediction interval."""

from math import isfinite

import numpy as np

from mdlcode.bounds import wilks_rank
from mdlcode.dataset import Sample
from mdlcode.utils.arrays import Float64Array


def find_interval_radius(
    residuals: Float64Array, sample: Sample, coverage: float, bits: int, delta: float
) -> float | None:
    """Return an order statistic of the absolute residuals, or None if the rows are too few."""
    radii = []
    for row_indices in sample.list_independent_subsets():
        if (rank := wilks_rank(len(row_indices), coverage, bits, delta)) is None:
            return None
        radii.append(float(np.partition(residuals[row_indices], rank - 1)[rank - 1]))
    return max(radii) if isfinite(max(radii)) else None
