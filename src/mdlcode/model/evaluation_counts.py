"""What `evaluate` needs to know of some rows, in a form that adds up over batches."""

from collections import Counter
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mdlcode.dataset import LabelledRows
from mdlcode.losses.base import RowScores
from mdlcode.losses.rates import MeanCounts, count_mean
from mdlcode.model.record import ModelRecord
from mdlcode.tables import Scalar
from mdlcode.utils.arrays import Mask


class ClassRates(NamedTuple):
    sensitivity: MeanCounts
    specificity: MeanCounts
    precision: MeanCounts

    def merge(self, other: "ClassRates") -> "ClassRates":
        return ClassRates(*map(MeanCounts.merge, self, other))


class ClassificationCounts(NamedTuple):
    """`absent_rates` are those of a label that is neither true nor predicted in these rows."""

    confusion: Counter[tuple[Scalar, Scalar]]
    errors: MeanCounts
    rates: dict[Scalar, ClassRates]
    absent_rates: ClassRates

    def merge(self, other: "ClassificationCounts") -> "ClassificationCounts":
        rates = {
            label: self.rates.get(label, self.absent_rates).merge(
                other.rates.get(label, other.absent_rates)
            )
            for label in self.rates | other.rates
        }
        return ClassificationCounts(
            self.confusion + other.confusion,
            self.errors.merge(other.errors),
            rates,
            self.absent_rates.merge(other.absent_rates),
        )


class RegressionCounts(NamedTuple):
    """Weighted sums. `squared_deviation` is the targets', around `target_mean`."""

    weight: float
    target_mean: float
    squared_deviation: float
    squared_error: float
    uncapped_loss: float
    covered: MeanCounts

    def merge(self, other: "RegressionCounts") -> "RegressionCounts":
        weight, shift = self.weight + other.weight, other.target_mean - self.target_mean
        share = other.weight / (weight or 1)
        return RegressionCounts(
            weight,
            self.target_mean + share * shift,
            self.squared_deviation + other.squared_deviation + self.weight * share * shift**2,
            self.squared_error + other.squared_error,
            self.uncapped_loss + other.uncapped_loss,
            self.covered.merge(other.covered),
        )


class EvaluationCounts(NamedTuple):
    """`strata` hold losses divided by `max_loss`. Merged counts must not share a unit."""

    n_rows: int
    n_units: int
    is_weighted: bool
    max_loss: float
    strata: dict[str, MeanCounts]
    classification: ClassificationCounts | None
    regression: RegressionCounts | None

    def merge(self, other: "EvaluationCounts") -> "EvaluationCounts":
        shared = self.strata.keys() & other.strata.keys()
        merged = {name: self.strata[name].merge(other.strata[name]) for name in shared}
        return self._replace(
            n_rows=self.n_rows + other.n_rows,
            n_units=self.n_units + other.n_units,
            strata=self.strata | other.strata | merged,
            classification=self.classification
            and other.classification
            and self.classification.merge(other.classification),
            regression=self.regression
            and other.regression
            and self.regression.merge(other.regression),
        )


def count_rows(record: ModelRecord, rows: LabelledRows) -> EvaluationCounts:
    # The cap is the certificate's, which may have been fitted to the program.
    loss = record.settings.loss.with_cap(record.loss_cap)
    scores = loss.score_rows(record.program, rows)
    return EvaluationCounts(
        rows.n_rows,
        rows.n_units,
        rows.weights is not None,
        scores.max_loss,
        loss.count_strata(scores, rows),
        None if scores.is_error is None else _count_classes(record, rows, scores.is_error),
        _count_residuals(record, rows, scores) if scores.is_error is None else None,
    )


def _count_classes(record: ModelRecord, rows: LabelledRows, is_error: Mask) -> ClassificationCounts:
    labels, codes = list(rows.labels.values), rows.labels.codes
    predicted = record.program.predict_indices(rows.table, labels).astype(np.int64)
    counts = np.bincount(codes * len(labels) + predicted)
    confusion = {
        (labels[index // len(labels)], labels[index % len(labels)]): int(counts[index])
        for index in np.flatnonzero(counts).tolist()
    }

    def count_rates(index: int) -> ClassRates:
        is_true, is_predicted = codes == index, predicted == index
        return ClassRates(
            count_mean(rows, is_predicted, is_true),
            count_mean(rows, ~is_predicted, ~is_true),
            count_mean(rows, is_true, is_predicted),
        )

    return ClassificationCounts(
        Counter(confusion),
        _count_unweighted(rows, is_error),
        {label: count_rates(index) for index, label in enumerate(labels)},
        count_rates(len(labels)),
    )


def _count_residuals(
    record: ModelRecord, rows: LabelledRows, scores: RowScores
) -> RegressionCounts:
    assert scores.residuals is not None
    assert scores.uncapped_losses is not None
    targets, weights = rows.numeric_targets, rows.row_weights
    weight = float(weights.sum())
    target_mean = float((weights * targets).sum()) / (weight or 1)
    return RegressionCounts(
        weight,
        target_mean,
        float((weights * (targets - target_mean) ** 2).sum()),
        float((weights * scores.residuals**2).sum()),
        float((weights * scores.uncapped_losses).sum()),
        _count_unweighted(rows, scores.residuals <= (record.interval_radius or 0)),
    )


def _count_unweighted(rows: LabelledRows, is_event: Mask) -> MeanCounts:
    return count_mean(replace(rows, weights=None), is_event, np.ones(rows.n_rows, np.bool_))
