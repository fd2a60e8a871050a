"""A model's performance on new labelled rows, compared with its certificate."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from math import ceil, floor, isfinite
from textwrap import fill

import msgspec
import numpy as np

from mdlcode.dataset import LabelledRows
from mdlcode.losses.rates import Interval, MeanCounts
from mdlcode.losses.zero_one import ZeroOneLoss
from mdlcode.model.certificate_text import WIDTH
from mdlcode.model.evaluation_counts import (
    ClassificationCounts,
    EvaluationCounts,
    RegressionCounts,
    count_rows,
)
from mdlcode.model.record import ModelRecord
from mdlcode.tables import Scalar
from mdlcode.utils.formatting import align_columns, format_confidence, format_rounded_up
from mdlcode.vocabulary.terms import format_value


class Estimate(msgspec.Struct, frozen=True):
    """A rate with its confidence interval. `value` is None if no row bears on it."""

    value: float | None
    interval: Interval

    def __str__(self) -> str:
        return (
            "-"
            if self.value is None
            else f"{self.value:.3f} ({_format_interval(self.interval, 3)})"
        )


class ClassMetrics(msgspec.Struct, frozen=True):
    """One class against all the others. Sensitivity is also called recall."""

    label: Scalar
    sensitivity: Estimate
    specificity: Estimate
    precision: Estimate


class Evaluation(msgspec.Struct, frozen=True, kw_only=True):
    """``confusion[i][j]`` rows have the label ``labels[i]`` and were predicted ``labels[j]``.

    `loss` is the quantity that the certificate bounds, named by `loss_name`. It is the mean over
    `strata` of their total loss divided by their total weight. Each interval holds with
    probability 1 − `delta`.
    """

    n_rows: int
    n_groups: int
    n_unlabelled: int
    loss_name: str
    loss: float
    interval: Interval
    strata: dict[str, tuple[float, float]]
    delta: float
    bound: float
    contradicts: bool
    # Classification
    labels: list[Scalar] = msgspec.field(default_factory=list)
    confusion: list[list[int]] = msgspec.field(default_factory=list)
    n_errors: int | None = None
    error_rate: float | None = None
    error_interval: Interval | None = None
    class_metrics: list[ClassMetrics] = msgspec.field(default_factory=list)
    # Regression
    uncapped_loss: float | None = None
    r_squared: float | None = None
    coverage: Estimate | None = None

    def __str__(self) -> str:
        paragraphs = "\n".join(fill(sentence, WIDTH) for sentence in self._list_sentences())
        return "\n\n".join([*map("\n".join, self._list_tables()), paragraphs])

    def _list_tables(self) -> Iterator[list[str]]:
        if not self.labels:
            return
        names, counts = list(map(format_value, self.labels)), np.array(self.confusion)
        predicted = np.flatnonzero(counts.any(axis=0))
        rows = [["true \\ predicted", *(names[index] for index in predicted)]]
        for index in np.flatnonzero(counts.any(axis=1)):
            rows.append([names[index], *(f"{count:,}" for count in counts[index, predicted])])
        yield align_columns(rows, left_aligned=[0])
        rows = [["class", "sensitivity", "specificity", "precision"]]
        for label, *estimates in map(msgspec.structs.astuple, self.class_metrics):
            rows.append([format_value(label), *map(str, estimates)])
        yield align_columns(rows, left_aligned=range(4))

    def _list_sentences(self) -> Iterator[str]:
        confidence = f"{format_confidence(self.delta)} interval"
        is_plain = self.loss_name == ZeroOneLoss.display_name and self.n_groups == self.n_rows
        units = f" of {self.n_groups:,} units" * (self.n_groups < self.n_rows)
        if self.error_interval is not None:
            yield f"{self.n_errors:,} errors in {self.n_rows:,} rows{units}" + (
                "."
                if units
                else (
                    f": an error rate of {self.error_rate:.4f}, exact {confidence} "
                    f"{_format_interval(self.error_interval)}."
                )
            )
        if not is_plain:
            yield (
                f"The {self.loss_name} is {self.loss:.4f}, {confidence}"
                f" {_format_interval(self.interval)}."
            )
        if self.uncapped_loss is not None:
            r_squared = "" if self.r_squared is None else f", and R² is {self.r_squared:.4f}"
            yield (
                f"Without the cap it is {self.uncapped_loss:.4g} on these {self.n_rows:,}"
                f" rows{r_squared}."
            )
        if self.coverage is not None:
            yield f"The fraction of rows inside their prediction interval is {self.coverage}."
        if self.n_unlabelled:
            yield f"{self.n_unlabelled:,} rows have no label and were left out."
        claim = (
            f"the certificate, which bounds the {self.loss_name} by"
            f" {format_rounded_up(self.bound)}."
        )
        if self.contradicts:
            yield (
                f"These rows contradict {claim} Most likely they come from another distribution "
                "than the training rows, or those were not independent."
            )
        else:
            yield f"These rows do not contradict {claim}"


def evaluate_rows(
    record: ModelRecord, rows: LabelledRows, n_unlabelled: int, delta: float
) -> Evaluation:
    return build_evaluation(record, count_rows(record, rows), n_unlabelled, delta)


def build_evaluation(
    record: ModelRecord, counts: EvaluationCounts, n_unlabelled: int, delta: float
) -> Evaluation:
    loss, max_loss = record.settings.loss, counts.max_loss
    n_classes = len(record.tally.class_rows)
    low, high = loss.compute_interval(list(counts.strata.values()), n_classes, delta)
    strata = {name: (max_loss * item.total, item.weight) for name, item in counts.strata.items()}
    evaluation = Evaluation(
        n_rows=counts.n_rows,
        n_groups=counts.n_units,
        n_unlabelled=n_unlabelled,
        loss_name="weighted " * counts.is_weighted
        + "capped " * (record.loss_cap is not None)
        + loss.display_name,
        loss=_average_strata(strata.values()),
        interval=(max_loss * low, max_loss * high),
        strata=strata,
        delta=delta,
        bound=record.bound,
        contradicts=max_loss * low > record.bound,
    )
    if counts.classification is not None:
        return _add_classification_metrics(evaluation, counts.classification)
    assert counts.regression is not None
    return _add_regression_metrics(evaluation, record, counts.regression)


def _add_classification_metrics(evaluation: Evaluation, counts: ClassificationCounts) -> Evaluation:
    labels, confusion, delta = list(counts.rates), counts.confusion, evaluation.delta
    n_errors = sum(count for (true, predicted), count in confusion.items() if true != predicted)
    present = {label for pair in confusion for label in pair}
    return msgspec.structs.replace(
        evaluation,
        labels=labels,
        confusion=[[confusion[true, predicted] for predicted in labels] for true in labels],
        n_errors=n_errors,
        error_rate=n_errors / evaluation.n_rows,
        error_interval=counts.errors.compute_interval(delta),
        class_metrics=[
            ClassMetrics(label, *(_estimate_rate(rate, delta) for rate in rates))
            for label, rates in counts.rates.items()
            if label in present
        ],
    )


def _add_regression_metrics(
    evaluation: Evaluation, record: ModelRecord, counts: RegressionCounts
) -> Evaluation:
    has_r_squared = counts.squared_deviation and isfinite(counts.squared_error)
    has_interval = record.interval_radius is not None
    return msgspec.structs.replace(
        evaluation,
        uncapped_loss=counts.uncapped_loss / counts.weight,
        r_squared=1 - counts.squared_error / counts.squared_deviation if has_r_squared else None,
        coverage=_estimate_rate(counts.covered, evaluation.delta) if has_interval else None,
    )


def _estimate_rate(counts: MeanCounts, delta: float) -> Estimate:
    return Estimate(counts.mean, counts.compute_interval(delta))


def pool_evaluations(evaluations: list[Evaluation]) -> tuple[float, int | None, int]:
    """Return the loss, error count and row count of disjoint test sets taken together."""
    strata: defaultdict[str, tuple[float, float]] = defaultdict(lambda: (0.0, 0.0))
    for evaluation in evaluations:
        for name, (loss, weight) in evaluation.strata.items():
            strata[name] = strata[name][0] + loss, strata[name][1] + weight
    error_counts = [item.n_errors for item in evaluations if item.n_errors is not None]
    n_rows = sum(evaluation.n_rows for evaluation in evaluations)
    return _average_strata(strata.values()), sum(error_counts) if error_counts else None, n_rows


def _average_strata(strata: Iterable[tuple[float, float]]) -> float:
    means = [loss / weight for loss, weight in strata if weight]
    return sum(means) / len(means)


def _format_interval(interval: Interval, n_digits: int = 4) -> str:
    """Round outwards."""
    scale = 10**n_digits
    return (
        f"{floor(interval[0] * scale) / scale:.{n_digits}f} to"
        f" {ceil(interval[1] * scale) / scale:.{n_digits}f}"
    )
