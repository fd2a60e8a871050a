"""The training loss and the validation criterion that suit a rate constraint."""

from dataclasses import dataclass
from math import prod

import numpy as np

from mdlcode.dataset import LabelledRows
from mdlcode.grammar import Program
from mdlcode.losses.matrix import LossMatrix
from mdlcode.model.rate_constraints import RateConstraint, list_rate_constraints
from mdlcode.model.settings import Settings
from mdlcode.selection.loss_evaluator import LossEvaluator
from mdlcode.selection.rates.rankers import create_ranker
from mdlcode.selection.rates.statements import find_positive_rows
from mdlcode.selection.rules.validation_criteria import Fold
from mdlcode.utils.arrays import Float64Array

# A constrained class outweighs the others by the odds of its limit to this power. The mild cost
# suits programs with many thresholds; the strict one lets a program with few meet the limit.
_MILD_EXPONENT, _STRICT_EXPONENT = 0.3, 0.9
_CONFUSION_COST = 0.25  # between two other labels, relative to a false positive
# Validation averages over the ROC curve up to this multiple of the allowed error rate, and over
# this many further rows: a wider range is less noisy, and less specific.
_RANGE_MULTIPLE, _RANGE_EXTRA_ROWS = 2, 15
_MIN_RATE = 1e-4


@dataclass(frozen=True)
class RankingCriterion:
    """Fits misclassification costs, and validates the ROC curve near the limits."""

    settings: Settings
    exponent: float

    is_training_loss = False

    def build_matrix(self, evaluator: LossEvaluator, pilot: LabelledRows) -> LossMatrix:
        assert self.settings.pos_label is not None
        labels, is_positive = pilot.labels, find_positive_rows(pilot, self.settings.pos_label)
        constraints, prevalence = list_rate_constraints(self.settings), self._get_prevalence(pilot)
        miss_costs = [self._compute_miss_cost(item, prevalence) for item in constraints]
        costs = np.full((len(labels.values), len(labels.values)), _CONFUSION_COST)
        positive_codes = labels.codes[is_positive][:1]
        costs[:, positive_codes] = 1
        costs[positive_codes] = round(prod(miss_costs) ** (1 / len(miss_costs)), 6)
        np.fill_diagonal(costs, 0)
        matrix = LossMatrix(labels.codes, costs, labels.values)
        return matrix if pilot.is_uniform else matrix.apply_row_weights(pilot.normalised_weights)

    def compute_fold_loss(self, program: Program, fold: Fold) -> float:
        pos_label, rows = self.settings.pos_label, fold.validation_rows
        assert pos_label is not None
        scores = create_ranker(program, pos_label, fold.training_rows).compute_scores(rows.table)
        is_positive, weights = find_positive_rows(rows, pos_label), rows.row_weights
        positives = scores[is_positive], weights[is_positive]
        negatives = scores[~is_positive], weights[~is_positive]
        areas = []
        for constraint in list_rate_constraints(self.settings):
            limit = constraint.max_error_rate
            if constraint.metric == "recall":
                areas.append(_compute_partial_area(*positives, *negatives, limit))
                continue
            if constraint.metric == "precision":  # the false positive rate at a recall of 1/2
                limit = _to_odds(limit) * _to_odds(self._get_prevalence(rows)) / 2
            areas.append(
                _compute_partial_area(
                    -negatives[0], negatives[1], -positives[0], positives[1], limit
                )
            )
        return sum(areas) / len(areas) * fold.validation.loss_matrix.total_max_loss / 2

    def _get_prevalence(self, rows: LabelledRows) -> float:
        assert self.settings.pos_label is not None
        return float(
            (rows.normalised_weights * find_positive_rows(rows, self.settings.pos_label)).mean()
        )

    def _compute_miss_cost(self, constraint: RateConstraint, prevalence: float) -> float:
        """Return the cost of a false negative, relative to a false positive."""
        odds = _to_odds(constraint.max_error_rate)
        if constraint.metric == "precision":
            return odds * _STRICT_EXPONENT / self.exponent
        sign = -1 if constraint.metric == "recall" else 1
        return float(odds ** (sign * self.exponent)) / _to_odds(prevalence)


def list_ranking_criteria(settings: Settings) -> list[RankingCriterion]:
    return [RankingCriterion(settings, exponent) for exponent in (_MILD_EXPONENT, _STRICT_EXPONENT)]


def _to_odds(rate: float) -> float:
    return max(rate, _MIN_RATE) / max(1 - rate, _MIN_RATE)


def _compute_partial_area(
    scores: Float64Array,
    weights: Float64Array,
    other_scores: Float64Array,
    other_weights: Float64Array,
    limit: float,
) -> float:
    """Return the mean fraction of `other_scores` at or above each of the lowest `scores`."""
    if not (weights.any() and other_weights.any()):
        return 0
    order, other_order = np.argsort(scores, kind="stable"), np.argsort(other_scores, kind="stable")
    fraction = min(_RANGE_MULTIPLE * limit + _RANGE_EXTRA_ROWS / len(scores), 1)
    masses = np.diff(np.minimum(weights[order].cumsum() / weights.sum(), fraction), prepend=0)
    below = np.append(0, other_weights[other_order].cumsum()) / other_weights.sum()
    n_below = np.searchsorted(other_scores[other_order], scores[order])
    return max(1 - float((masses * below[n_below]).sum()) / fraction, 0)
