"""What a certificate needs to know of a program's losses on a sample."""

from collections import defaultdict

import msgspec
import numpy as np

from mdlcode.bounds import betting_bound
from mdlcode.dataset import LabelledRows
from mdlcode.utils.arrays import Float64Array, Int64Array, Mask

# Grid points lie at (i/n)². Finer grids give a larger model file and barely a lower bound.
_N_LOSS_INTERVALS = 32
_N_WEIGHT_INTERVALS = 12


class LossHistogram(msgspec.Struct, frozen=True, omit_defaults=True):
    """`counts[i]` units have the mean loss `losses[i]` and the weight `weights[i]`, both in [0, 1].

    Its bounds are on the weighted mean loss. `extra_bits` is its share of δ, as a code length.
    """

    losses: list[float]
    weights: list[float]
    counts: list[float]
    extra_bits: int = 0

    def compute_mean(self) -> float | None:
        masses = np.multiply(self.weights, self.counts)
        return float((masses * self.losses).sum() / masses.sum()) if masses.any() else None

    def compute_upper_bound(self, bits: float, delta: float) -> float:
        return self._invert_betting_test(self.losses, bits, delta)

    def compute_lower_bound(self, bits: float, delta: float) -> float:
        return 1 - self._invert_betting_test([1 - loss for loss in self.losses], bits, delta)

    def merge(self, other: "LossHistogram") -> "LossHistogram":
        """Add the counts of other units. All histograms share one fixed grid."""
        counts: defaultdict[tuple[float, float], float] = defaultdict(float)
        for item in (self, other):
            for loss, weight, count in zip(item.losses, item.weights, item.counts, strict=True):
                counts[loss, weight] += count
        points = sorted(counts)
        return LossHistogram(
            [loss for loss, _ in points],
            [weight for _, weight in points],
            [counts[point] for point in points],
            self.extra_bits,
        )

    def scale_counts(self, factor: float) -> "LossHistogram":
        return msgspec.structs.replace(self, counts=[count * factor for count in self.counts])

    def _invert_betting_test(self, losses: list[float], bits: float, delta: float) -> float:
        if not losses:
            return 1.0
        return betting_bound(losses, bits + self.extra_bits, delta, self.counts, self.weights)


class CopyStatistics(msgspec.Struct, frozen=True):
    """For each class: its losses on distinct rows unseen by the pilot, and its frequency."""

    class_losses: list[LossHistogram]
    class_frequencies: list[LossHistogram]


class LossStatistics(msgspec.Struct, frozen=True, omit_defaults=True):
    """A program's total loss on some rows, with the rows and errors of each class.

    Weights are scaled to a mean of 1 in `loss`. `max_loss` is the program's largest possible loss
    on a row. `histograms` hold losses divided by it, and are empty where the counts suffice.
    """

    loss: float
    class_rows: tuple[int, ...]
    class_errors: tuple[int, ...]
    max_loss: float = 1.0
    histograms: tuple[LossHistogram, ...] = ()
    copies: CopyStatistics | None = None
    uncapped_loss: float | None = None  # regression: the total loss without the cap `max_loss`

    @property
    def n_rows(self) -> int:
        return sum(self.class_rows)

    @property
    def n_errors(self) -> int | None:
        """None under a loss that has no notion of an error."""
        return sum(self.class_errors) if self.class_errors else None

    @property
    def mean_loss(self) -> float:
        return self.loss / self.n_rows


def build_histogram(
    rows: LabelledRows,
    row_losses: Float64Array | Mask,
    mask: Mask | None = None,
    extra_bits: int = 0,
) -> LossHistogram:
    """Summarise the losses, in [0, 1], of the rows in `mask`, by unit.

    Each unit is split between neighbouring grid points so that its mean stays the same. The
    betting bound's log-capital is concave in the loss and in the weight, so that only raises it.
    """
    row_weights = rows.row_weights if mask is None else rows.row_weights * mask
    unit_weights = rows.sum_by_unit(row_weights)
    is_present = unit_weights > 0
    unit_weights = unit_weights[is_present]
    unit_losses = rows.sum_by_unit(row_weights * row_losses)[is_present] / unit_weights
    shape = (_N_LOSS_INTERVALS + 1, _N_WEIGHT_INTERVALS + 1)
    counts = np.zeros(shape[0] * shape[1])
    weight_parts = _split_between_grid_points(unit_weights, _N_WEIGHT_INTERVALS)
    for loss_indices, loss_shares in _split_between_grid_points(unit_losses, _N_LOSS_INTERVALS):
        for weight_indices, weight_shares in weight_parts:
            flat_indices = loss_indices * shape[1] + weight_indices
            counts += np.bincount(flat_indices, loss_shares * weight_shares, len(counts))
    occupied = np.flatnonzero(counts)
    loss_indices, weight_indices = np.divmod(occupied, shape[1])
    return LossHistogram(
        ((loss_indices / _N_LOSS_INTERVALS) ** 2).tolist(),
        ((weight_indices / _N_WEIGHT_INTERVALS) ** 2).tolist(),
        counts[occupied].tolist(),
        extra_bits,
    )


def _split_between_grid_points(
    values: Float64Array, n_intervals: int
) -> list[tuple[Int64Array, Float64Array]]:
    """Return the indices of the grid points below and above each value, with their shares."""
    scaled = np.clip(values, 0, 1) * n_intervals**2
    lower = np.minimum(np.sqrt(scaled).astype(np.int64), n_intervals - 1)
    upper_shares = np.clip((scaled - lower**2) / (2 * lower + 1), 0, 1)
    parts = [(lower, 1 - upper_shares), (lower + 1, upper_shares)]
    return [(indices, shares) for indices, shares in parts if shares.any()]
