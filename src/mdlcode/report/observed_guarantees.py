"""Each guarantee of a model beside the value that it takes on test rows."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mdlcode.bounds.ranks import auc_lower_bound
from mdlcode.dataset import LabelledRows
from mdlcode.grammar.outcomes import find_decisions
from mdlcode.losses.rates import count_mean
from mdlcode.model.evaluation import Estimate
from mdlcode.model.guarantees import Guarantee
from mdlcode.model.ranking import compute_auc
from mdlcode.model.record import ModelRecord
from mdlcode.model.scoring import Scorer
from mdlcode.tables import Labels, Scalar, format_scalar
from mdlcode.utils.arrays import Int32Array, Mask


class Observation(NamedTuple):
    guarantee: Guarantee
    estimate: Estimate


def observe_guarantees(record: ModelRecord, rows: LabelledRows) -> list[Observation]:
    """Estimate each guaranteed metric, with intervals that hold together at the model's δ."""
    guarantees = record.guarantees
    estimator = _MetricEstimator(record, rows, record.delta / max(len(guarantees), 1))
    return [Observation(item, estimator.estimate_metric(item)) for item in guarantees]


def describe_verdict(estimate: Estimate, bound: float, is_upper_bound: bool) -> str:
    """A bound is contradicted only if the entire interval of `estimate` violates it."""
    if estimate.value is None:
        return "no rows"
    low, high = estimate.interval
    if low > bound if is_upper_bound else high < bound:
        return "contradicted"
    is_met = estimate.value <= bound if is_upper_bound else estimate.value >= bound
    return "met" if is_met else "within sampling error"


def _find_class_rows(labels: Labels, label: Scalar) -> Mask:
    is_class = [format_scalar(value) == format_scalar(label) for value in labels.values]
    mask: Mask = np.array(is_class)[labels.codes]
    return mask


@dataclass(frozen=True, eq=False)
class _MetricEstimator:
    record: ModelRecord
    rows: LabelledRows
    delta: float

    def estimate_metric(self, guarantee: Guarantee) -> Estimate:
        if guarantee.metric == "coverage":
            return self._estimate_coverage()
        assert guarantee.label is not None
        is_class = _find_class_rows(self.rows.labels, guarantee.label)
        if guarantee.metric == "auc":
            return self._estimate_auc(is_class)
        if guarantee.metric == "leaf_error":
            is_event, mask = ~is_class, self._leaf_indices == guarantee.token_index
        else:
            is_predicted = _find_class_rows(self._predicted_labels, guarantee.label)
            is_event, mask = {
                "recall": (is_predicted, is_class),
                "precision": (is_class, is_predicted),
                "false_positive_rate": (is_predicted, ~is_class),
            }[guarantee.metric]
        return self._estimate_rate(self.rows, is_event, mask)

    @cached_property
    def _predicted_labels(self) -> Labels:
        values = self.rows.labels.values
        return Labels(self.record.program.predict_indices(self.rows.table, values), values)

    @cached_property
    def _leaf_indices(self) -> Int32Array:
        return find_decisions(self.record.program, self.rows.table).token_indices

    def _estimate_coverage(self) -> Estimate:
        rows, radius = replace(self.rows, weights=None), self.record.interval_radius
        assert radius is not None
        residuals = rows.numeric_targets - self.record.program.predict_values(rows.table)
        return self._estimate_rate(rows, abs(residuals) <= radius, np.ones(rows.n_rows, np.bool_))

    def _estimate_auc(self, is_positive: Mask) -> Estimate:
        rows = self.rows
        positives, negatives = rows.row_weights * is_positive, rows.row_weights * ~is_positive
        if not (positives.any() and negatives.any()):
            return Estimate(None, (0, 1))
        scores = Scorer.from_record(self.record).predict_scores(rows.table)
        auc = compute_auc(scores, positives, negatives)
        if not rows.is_uniform:  # Hoeffding's bound needs independent, unweighted rows
            return Estimate(auc, (0, 1))
        class_counts = int(is_positive.sum()), int((~is_positive).sum())
        low, reversed_low = (
            auc_lower_bound(value, *class_counts, 0, self.delta / 2) for value in (auc, 1 - auc)
        )
        return Estimate(auc, (low, 1 - reversed_low))

    def _estimate_rate(self, rows: LabelledRows, is_event: Mask, mask: Mask) -> Estimate:
        counts = count_mean(rows, is_event, mask)
        return Estimate(counts.mean, counts.compute_interval(self.delta))
