"""Sample weights, and their cap."""

import numpy as np

from mdlcode.errors import MDLCodeError
from mdlcode.tables import Column
from mdlcode.utils.arrays import Float64Array


def read_weights(column: Column) -> Float64Array | None:
    """Check the weights of the labelled rows. Return None if they are all equal."""
    weights = read_weight_values(column)
    if not weights.any():
        raise MDLCodeError("sample_weight is all zero. At least one weight must be positive.")
    return None if weights.min() == weights.max() else weights


def read_weight_values(column: Column) -> Float64Array:
    weights: Float64Array = column.get_ordered_values().real.astype(np.float64)
    for is_invalid, fault in (
        (np.isnan(weights), "missing or not a number"),
        (np.isinf(weights), "infinite"),
        (weights < 0, "negative"),
    ):
        if is_invalid.any():
            raise MDLCodeError(
                f"sample_weight is {fault} in {int(is_invalid.sum()):,} labelled rows, first at "
                f"index {int(is_invalid.argmax()):,}. Each weight must be a finite number >= 0."
            )
    return weights


def find_weight_cap(pilot_weights: Float64Array) -> float:
    """Return the pilot's largest weight. The bound needs a cap that no certified row influences."""
    if not pilot_weights.any():
        raise MDLCodeError(
            f"sample_weight is capped at its maximum in the pilot, but none of the pilot's "
            f"{len(pilot_weights):,} rows has a positive weight. Raise pilot (--pilot), or remove "
            "the rows of weight zero."
        )
    return float(pilot_weights.max())
