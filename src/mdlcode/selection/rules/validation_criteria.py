"""What a hold-out try fits, and how it compares programs on its validation rows."""

from typing import NamedTuple, Protocol

from mdlcode.dataset import LabelledRows
from mdlcode.grammar import Program
from mdlcode.losses.matrix import LossMatrix
from mdlcode.search.problem import SearchProblem
from mdlcode.selection.loss_evaluator import LossEvaluator


class Fold(NamedTuple):
    """A split of the pilot. `training` has a vocabulary of its own, which `validation` shares."""

    training_rows: LabelledRows
    training: SearchProblem
    validation_rows: LabelledRows
    validation: SearchProblem


class ValidationCriterion(Protocol):
    @property
    def is_training_loss(self) -> bool:
        """Whether it validates on the loss matrix, so that local search improves it too."""

    def build_matrix(self, evaluator: LossEvaluator, pilot: LabelledRows) -> LossMatrix:
        """Return the loss that the engines minimise."""

    def compute_fold_loss(self, program: Program, fold: Fold) -> float:
        """Return the total over the validation rows, in the units of the loss matrix."""


class LossCriterion:
    """The exact loss that will be certified."""

    is_training_loss = True

    def build_matrix(self, evaluator: LossEvaluator, pilot: LabelledRows) -> LossMatrix:
        return evaluator.loss.build_matrix(pilot, evaluator.code.vocabulary)

    def compute_fold_loss(self, program: Program, fold: Fold) -> float:
        return float(fold.validation.compute_row_losses(program).sum())
