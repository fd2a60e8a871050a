"""The Brier score of programs that output probabilities."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from mdlcode.dataset import LabelledRows
from mdlcode.grammar import Program
from mdlcode.losses.base import Loss, ResidualCode, RowScores
from mdlcode.losses.matrix import LossMatrix
from mdlcode.losses.row_loss import BrierRowLoss
from mdlcode.losses.zero_one import score_errors
from mdlcode.tables import Scalar, format_scalar
from mdlcode.utils.arrays import Float64Array
from mdlcode.vocabulary import OutputType, Probabilities, Vocabulary

# The outputs that a matrix offers. More give better leaves, and slow the search in proportion.
_MAX_MIXED_CLASSES = 5
_BINARY_TENTHS = range(1, 10)
_MULTICLASS_TENTHS = (3, 5, 7)


class BrierLoss(Loss, frozen=True, tag="brier"):
    """Half the squared distance between the probabilities and the true class's indicator."""

    display_name = "Brier score"
    output_type = OutputType.PROBABILITIES

    def score_rows(self, program: Program, rows: LabelledRows) -> RowScores:
        probabilities = program.predict_values(
            rows.table, list_all_labels(rows.labels.values, program)
        )
        losses = BrierRowLoss(rows.labels.codes, rows.labels.values, None).compute_losses(
            probabilities
        )
        return RowScores(np.nan_to_num(losses, nan=1), 1.0, score_errors(program, rows).is_error)

    def build_unweighted_matrix(self, rows: LabelledRows, vocabulary: Vocabulary) -> LossMatrix:
        labels = rows.labels
        frequent = [
            labels.values[index] for index in np.argsort(-labels.count_classes(), kind="stable")
        ]
        outputs = [Probabilities.from_items([(label, 1)]) for label in labels.values]
        for first, second in combinations(frequent[:_MAX_MIXED_CLASSES], 2):
            outputs += (
                Probabilities.from_items([(first, tenths / 10), (second, (10 - tenths) / 10)])
                for tenths in (_BINARY_TENTHS if len(frequent) == 2 else _MULTICLASS_TENTHS)
            )
        values = np.column_stack(
            [_compute_class_losses(output, list(labels.values)) for output in outputs]
        )
        row_loss = BrierRowLoss(labels.codes, labels.values, None)
        return LossMatrix(labels.codes, values, outputs, is_exact=False, row_loss=row_loss)

    def describe_residual_code(self, rows: LabelledRows, vocabulary: Vocabulary) -> ResidualCode:
        return ResidualCode(power=2, resolution=1 / rows.n_rows)


def list_all_labels(classes: Sequence[Scalar], program: Program) -> list[Scalar]:
    """Return `classes`, followed by any other label that the program names."""
    texts = set(map(format_scalar, classes))
    return [*classes, *(label for label in program.labels if format_scalar(label) not in texts)]


def _compute_class_losses(output: Probabilities, classes: list[Scalar]) -> Float64Array:
    probability_by_label = dict(output.list_items())
    vector = np.array([probability_by_label.get(label, 0) for label in classes], np.float64)
    losses: Float64Array = ((vector**2).sum() + 1) / 2 - vector
    return np.maximum(losses, 0)
