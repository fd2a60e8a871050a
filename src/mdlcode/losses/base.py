"""The interface that a loss offers to the search, the certificate and evaluation."""

import sys
from typing import ClassVar, NamedTuple, Self

import msgspec
import numpy as np

from mdlcode.dataset import LabelledRows, Sample
from mdlcode.grammar import Program
from mdlcode.losses.matrix import LossMatrix
from mdlcode.losses.rates import Interval, MeanCounts, count_mean
from mdlcode.losses.statistics import CopyStatistics, LossHistogram, LossStatistics, build_histogram
from mdlcode.utils.arrays import Float64Array, Int64Array, Mask
from mdlcode.vocabulary import Label, OutputType, Vocabulary


class RowScores(NamedTuple):
    """A program's unweighted loss on each row, in [0, `max_loss`]."""

    losses: Float64Array
    max_loss: float
    is_error: Mask | None  # None in regression
    uncapped_losses: Float64Array | None = None  # regression only
    residuals: Float64Array | None = None  # regression only: absolute, and infinite if missing


class ResidualCode(NamedTuple):
    """Rows are encoded in (1/`power`)·log₂(1 + mean loss / `resolution`) bits each."""

    power: int
    resolution: float


class ErrorCode(NamedTuple):
    """Rows are encoded by listing the errors, each of loss `per_error`, among `n_rows`."""

    n_rows: float
    per_error: float


class Loss(msgspec.Struct, frozen=True, tag_field="kind"):
    """A bounded loss. A subclass defines `score_rows` and `build_unweighted_matrix`.

    That gives it a certificate by the betting bound, with units, weights and copied rows.
    """

    display_name: ClassVar[str]
    is_rate: ClassVar[bool] = False  # printed as a percentage
    output_type: ClassVar[OutputType] = OutputType.LABEL

    def fit_pilot(self, pilot: LabelledRows, program: Program | None = None) -> Self:
        """Fix any parameter from the pilot, and from a `program` learnt on the pilot alone."""
        return self

    def with_cap(self, cap: float | None) -> Self:
        """Return the loss with the cap that a model stores, if it is a capped one."""
        return self

    def score_rows(self, program: Program, rows: LabelledRows) -> RowScores:
        raise NotImplementedError

    def build_unweighted_matrix(self, rows: LabelledRows, vocabulary: Vocabulary) -> LossMatrix:
        raise NotImplementedError

    def build_matrix(self, rows: LabelledRows, vocabulary: Vocabulary) -> LossMatrix:
        """Return the losses as the search receives them."""
        matrix = self.build_unweighted_matrix(rows, vocabulary)
        return matrix if rows.is_uniform else matrix.apply_row_weights(rows.normalised_weights)

    def compute_total_loss(self, row_losses: Float64Array, rows: LabelledRows) -> float:
        weighted = row_losses if rows.is_uniform else row_losses * rows.normalised_weights
        return float(weighted.sum())

    def get_effective_size(self, rows: LabelledRows) -> float:
        """Return the m of the MDL objective, for the mean loss of a row."""
        return rows.n_rows * rows.effective_fraction

    def describe_residual_code(
        self, rows: LabelledRows, vocabulary: Vocabulary
    ) -> ErrorCode | ResidualCode:
        """Return the second part of the two-part code, which corrects a program's outputs."""
        matrix = self.build_unweighted_matrix(rows, vocabulary)
        return ErrorCode(matrix.total_max_loss / matrix.loss_per_error, matrix.loss_per_error)

    def list_strata(self, rows: LabelledRows) -> dict[str, Mask]:
        """Return the sets of rows whose mean losses the loss averages, by name."""
        return {"": np.ones(rows.n_rows, np.bool_)}

    def list_classes(self, sample: Sample) -> Int64Array:
        """Return the indices of the classes that statistics are kept for."""
        return np.flatnonzero(sample.all_rows.labels.count_classes())

    def collect_statistics(self, scores: RowScores, sample: Sample) -> LossStatistics:
        """Summarise a program's scores on the sample's certified rows."""
        rows, classes = sample.certified, self.list_classes(sample)
        class_counts = rows.labels.count_classes()
        class_errors, uncapped_loss = [], None
        if scores.is_error is not None:
            error_counts = np.bincount(
                rows.labels.codes[scores.is_error], minlength=len(class_counts)
            )
            class_errors = error_counts[classes].tolist()
        if scores.uncapped_losses is not None:
            uncapped_loss = min(
                self.compute_total_loss(scores.uncapped_losses, rows), sys.float_info.max
            )
        return LossStatistics(
            self.compute_total_loss(scores.losses, rows),
            tuple(class_counts[classes].tolist()),
            tuple(class_errors),
            scores.max_loss,
            self.build_histograms(scores, sample),
            self._collect_copy_statistics(scores, sample),
            uncapped_loss,
        )

    def build_histograms(self, scores: RowScores, sample: Sample) -> tuple[LossHistogram, ...]:
        return (build_histogram(sample.certified, scale_losses(scores)),)

    def compute_bound(self, statistics: LossStatistics, bits: float, delta: float) -> float:
        """Bound the expected loss of a program that is charged `bits` bits."""
        bound = self.bound_from_rows(statistics, bits, delta)
        if statistics.copies is None:
            return bound
        distinct_bound = self.bound_from_distinct_rows(statistics.copies, bits, delta)
        return max(bound, statistics.max_loss * distinct_bound)

    def bound_from_rows(self, statistics: LossStatistics, bits: float, delta: float) -> float:
        bounds = [histogram.compute_upper_bound(bits, delta) for histogram in statistics.histograms]
        return statistics.max_loss * sum(bounds) / len(bounds)

    def bound_from_distinct_rows(self, copies: CopyStatistics, bits: float, delta: float) -> float:
        """Bound each class's scaled loss, and give the worst class all the unproven frequency."""
        class_bounds = [
            losses.compute_upper_bound(bits, delta / 2) for losses in copies.class_losses
        ]
        worst = max(class_bounds)
        return worst - sum(
            frequency.compute_lower_bound(0, delta / 2) * (worst - bound)
            for frequency, bound in zip(copies.class_frequencies, class_bounds, strict=True)
        )

    def count_strata(self, scores: RowScores, rows: LabelledRows) -> dict[str, MeanCounts]:
        """Summarise the losses of test rows, divided by their maximum."""
        values = scores.losses > 0 if self.is_rate else scale_losses(scores)
        return {
            name: count_mean(rows, values, mask) for name, mask in self.list_strata(rows).items()
        }

    def compute_interval(self, strata: list[MeanCounts], n_classes: int, delta: float) -> Interval:
        """Return an interval for the scaled loss of a model that was trained on `n_classes`."""
        return strata[0].compute_interval(delta)

    def build_class_histograms(
        self,
        rows: LabelledRows,
        row_losses: Float64Array | Mask,
        sample: Sample,
        mask: Mask | bool = True,
    ) -> list[LossHistogram]:
        """Return a histogram for each class. The label code divides δ, so any class is covered."""
        return [
            build_histogram(
                rows,
                row_losses,
                (rows.labels.codes == index) & mask,
                _get_label_bits(sample, index),
            )
            for index in self.list_classes(sample)
        ]

    def _collect_copy_statistics(self, scores: RowScores, sample: Sample) -> CopyStatistics | None:
        if (copies := sample.copies) is None:
            return None
        losses, distinct = scale_losses(scores), copies.distinct
        frequencies = [
            build_histogram(
                distinct, distinct.labels.codes == index, None, _get_label_bits(sample, index)
            )
            for index in self.list_classes(sample)
        ]
        return CopyStatistics(
            self.build_class_histograms(sample.certified, losses, sample, copies.is_unseen),
            frequencies,
        )


def scale_losses(scores: RowScores) -> Float64Array:
    return scores.losses / (scores.max_loss or 1)


def _get_label_bits(sample: Sample, class_index: int) -> int:
    if sample.all_rows.values is not None:  # regression has one class
        return 0
    return sample.vocabulary.labels.length_bits(Label(sample.all_rows.labels.values[class_index]))
