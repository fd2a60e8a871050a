"""Misclassification costs that the user states."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from mdlcode.bounds import cost_bound
from mdlcode.dataset import LabelledRows, Sample
from mdlcode.errors import MDLCodeError, suggest_name
from mdlcode.grammar import Program
from mdlcode.losses.base import Loss, RowScores
from mdlcode.losses.matrix import LossMatrix
from mdlcode.losses.statistics import LossHistogram, LossStatistics
from mdlcode.tables import Scalar, format_scalar
from mdlcode.utils.arrays import Float64Array
from mdlcode.utils.validation import check_number
from mdlcode.vocabulary import Vocabulary

_MAX_COST = 1e12
_DEFAULT_COST = 1.0


class CostMatrixLoss(Loss, frozen=True, tag="costs", omit_defaults=True):
    """``costs[true][predicted]``, by the labels' text. Any other error costs 1.

    `declared_labels` lists every label that can occur, if a schema or the Boolean type says so.
    """

    costs: dict[str, dict[str, float]]
    declared_labels: list[str] | None = None

    display_name = "mean cost"

    def tabulate(self, true_labels: Sequence[Scalar], predicted: Sequence[Scalar]) -> Float64Array:
        predicted_texts = list(map(format_scalar, predicted))
        return np.array(
            [
                [
                    self.costs.get(true, {}).get(text, _DEFAULT_COST * (text != true))
                    for text in predicted_texts
                ]
                for true in map(format_scalar, true_labels)
            ]
        )

    def get_max_cost(self, predicted: Sequence[Scalar]) -> float:
        """Return the largest cost of predicting these labels, which no table may influence."""
        if self.declared_labels is not None:
            return float(self.tabulate(self.declared_labels, predicted).max())
        return max(float(self.tabulate(list(self.costs), predicted).max(initial=0)), _DEFAULT_COST)

    def score_rows(self, program: Program, rows: LabelledRows) -> RowScores:
        true_labels, codes = rows.labels.values, rows.labels.codes
        predicted = program.predict_indices(rows.table, program.labels)
        is_mismatch = np.not_equal.outer(
            *(
                np.array(list(map(format_scalar, labels)), object)
                for labels in (true_labels, program.labels)
            )
        )
        max_cost = self.get_max_cost(program.labels)
        costs = np.minimum(self.tabulate(true_labels, program.labels), max_cost)
        return RowScores(costs[codes, predicted], max_cost, is_mismatch[codes, predicted])

    def build_unweighted_matrix(self, rows: LabelledRows, vocabulary: Vocabulary) -> LossMatrix:
        labels = rows.labels.values
        return LossMatrix(rows.labels.codes, self.tabulate(labels, labels), labels)

    def get_effective_size(self, rows: LabelledRows) -> float:
        # The stated costs set the scale, so that multiplying them all selects the same program.
        max_cost = float(self.tabulate(rows.labels.values, rows.labels.values).max()) or 1
        return super().get_effective_size(rows) / max_cost**2

    def check_labels(self, labels: Sequence[Scalar]) -> None:
        """Refuse a misspelt label. A complete matrix may name more labels than the table has."""
        texts, named = set(map(format_scalar, labels)), set(self.costs).union(*self.costs.values())
        is_complete = all(named <= {true, *self.costs.get(true, ())} for true in named)
        if named - texts and not (is_complete and texts <= named):
            unknown = min(named - texts)
            raise MDLCodeError(
                f"The costs name {unknown!r}, which is not a label. {suggest_name(unknown, texts)}"
            )
        if len(texts) > 1 and not self.tabulate(labels, labels).any():
            raise MDLCodeError("Every cost is 0, so all programs have the same loss.")


class KLCostMatrixLoss(CostMatrixLoss, frozen=True, tag="costs with kl bound"):
    """Costs as model files of format 1 certify them: by the kl bound, scaled by `max_cost`."""

    max_cost: float = _DEFAULT_COST

    def get_max_cost(self, predicted: Sequence[Scalar]) -> float:
        return max(super().get_max_cost(predicted), self.max_cost)

    def build_histograms(self, scores: RowScores, sample: Sample) -> tuple[LossHistogram, ...]:
        return ()

    def bound_from_rows(self, statistics: LossStatistics, bits: float, delta: float) -> float:
        max_cost, n_rows = statistics.max_loss, statistics.n_rows
        return cost_bound(min(statistics.loss, n_rows * max_cost), max_cost, n_rows, bits, delta)


def read_costs(value: Any, labels: Sequence[Scalar] | None) -> dict[str, dict[str, float]]:
    """Normalise a mapping, a frame, or a matrix over the sorted `labels` (None if unknown)."""
    if hasattr(value, "to_dict") and hasattr(value, "index"):
        value = value.to_dict("index")
    elif not isinstance(value, Mapping):
        value = _name_matrix_entries(np.asarray(value, object), labels)
    costs: dict[str, dict[str, float]] = {}
    for key, entry in value.items():
        true, row = (key[0], {key[-1]: entry}) if isinstance(key, tuple) else (key, entry)
        if not isinstance(row, Mapping):
            raise MDLCodeError(
                f"loss must be {{true label: {{predicted label: cost}}}}, but {key!r} maps to"
                f" {row!r}."
            )
        for predicted, cost in row.items():
            checked_cost = check_number("A cost", cost, 0, _MAX_COST)
            costs.setdefault(format_scalar(true), {})[format_scalar(predicted)] = checked_cost
    return costs


def _name_matrix_entries(matrix: Any, labels: Sequence[Scalar] | None) -> dict[Scalar, Any]:
    names = sort_labels(range(len(np.atleast_1d(matrix))) if labels is None else labels)
    if matrix.shape != (len(names), len(names)):
        raise MDLCodeError(
            "A cost matrix needs a row (true) and a column (predicted) for each label, in the "
            f"order {names}. This one has shape {matrix.shape}."
        )
    rows = zip(names, matrix.tolist(), strict=True)
    return {true: dict(zip(names, row, strict=True)) for true, row in rows}


def sort_labels(labels: Sequence[Scalar]) -> list[Scalar]:
    try:
        return sorted(labels, key=float)
    except ValueError:
        return sorted(labels, key=str)
