"""The class-balanced error rate."""

import numpy as np

from mdlcode import bounds
from mdlcode.dataset import LabelledRows, Sample
from mdlcode.grammar import Program
from mdlcode.losses.base import Loss, RowScores
from mdlcode.losses.matrix import LossMatrix
from mdlcode.losses.rates import Interval, MeanCounts
from mdlcode.losses.statistics import CopyStatistics, LossHistogram, LossStatistics
from mdlcode.losses.zero_one import score_errors
from mdlcode.tables import format_scalar
from mdlcode.utils.arrays import Float64Array, Int64Array, Mask
from mdlcode.vocabulary import Vocabulary

# The hypothetical program on which the three formulas are compared.
_TYPICAL_ROWS_PER_ERROR = 8
_TYPICAL_BITS = 10


class BalancedLoss(Loss, frozen=True, tag="balanced"):
    """The mean of the classes' error rates. A declared class with no rows counts as all wrong."""

    display_name = "class-balanced error rate"
    is_rate = True

    def score_rows(self, program: Program, rows: LabelledRows) -> RowScores:
        return score_errors(program, rows)

    def build_unweighted_matrix(self, rows: LabelledRows, vocabulary: Vocabulary) -> LossMatrix:
        values = _compute_class_weights(rows)[:, None] * (1 - np.eye(len(rows.labels.values)))
        return LossMatrix(rows.labels.codes, values, rows.labels.values)

    def compute_total_loss(self, row_losses: Float64Array, rows: LabelledRows) -> float:
        row_weights = _compute_class_weights(rows)[rows.labels.codes] * rows.normalised_weights
        return float(row_weights[row_losses > 0].sum())

    def get_effective_size(self, rows: LabelledRows) -> float:
        class_counts = [count for count in rows.labels.count_classes().tolist() if count]
        harmonic_size = len(class_counts) ** 2 / sum(1 / count for count in class_counts)
        return float(harmonic_size * rows.effective_fraction)

    def list_strata(self, rows: LabelledRows) -> dict[str, Mask]:
        labels = enumerate(rows.labels.values)
        return {format_scalar(label): rows.labels.codes == index for index, label in labels}

    def list_classes(self, sample: Sample) -> Int64Array:
        return np.arange(len(sample.all_rows.labels.values))

    def build_histograms(self, scores: RowScores, sample: Sample) -> tuple[LossHistogram, ...]:
        if sample.certified.is_uniform:
            return ()
        return tuple(self.build_class_histograms(sample.certified, scores.losses, sample))

    def bound_from_rows(self, statistics: LossStatistics, bits: float, delta: float) -> float:
        if statistics.histograms:
            return super().bound_from_rows(statistics, bits, delta)
        # No formula is always best. The proofs condition on the labels, so the class sizes may
        # choose among them, but the errors and the length may not.
        class_counts = statistics.class_rows
        typical_errors = [count // _TYPICAL_ROWS_PER_ERROR for count in class_counts]
        formula = min(
            (
                bounds.balanced_binomial_bound,
                bounds.balanced_kl_bound,
                bounds.balanced_hoeffding_bound,
            ),
            key=lambda formula: formula(typical_errors, class_counts, _TYPICAL_BITS, delta),
        )
        return min(1.0, formula(statistics.class_errors, class_counts, bits, delta))

    def bound_from_distinct_rows(self, copies: CopyStatistics, bits: float, delta: float) -> float:
        class_bounds = [losses.compute_upper_bound(bits, delta) for losses in copies.class_losses]
        return sum(class_bounds) / len(class_bounds)

    def compute_interval(self, strata: list[MeanCounts], n_classes: int, delta: float) -> Interval:
        present = [counts for counts in strata if counts.weight]
        intervals = [counts.compute_interval(delta / len(present)) for counts in present]
        # The mean is over the training classes. One that is absent here may have any error rate,
        # and if there are more classes here, any of them may be the new ones.
        intervals += [(0.0, 1.0)] * (n_classes - len(intervals))
        lows, highs = map(sorted, zip(*intervals, strict=True))
        return sum(lows[:n_classes]) / n_classes, sum(highs[-n_classes:]) / n_classes


def _compute_class_weights(rows: LabelledRows) -> Float64Array:
    """Return the factors that give each class with any rows the same total weight."""
    totals = np.bincount(rows.labels.codes, rows.normalised_weights, len(rows.labels.values))
    equal_total = rows.n_rows / (int(np.count_nonzero(totals)) or 1)
    return np.divide(equal_total, totals, out=np.zeros(len(totals)), where=totals > 0)
