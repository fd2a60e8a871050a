"""A program's losses on the certified rows. Nothing here trusts the search."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mdlcode.dataset import Sample
from mdlcode.grammar import Program, ProgramCode
from mdlcode.grammar.outcomes import Decisions
from mdlcode.losses.base import Loss, RowScores
from mdlcode.losses.matrix import LossMatrix
from mdlcode.losses.statistics import LossStatistics
from mdlcode.model.record import Outcome


@dataclass(frozen=True, eq=False)
class LossEvaluator:
    sample: Sample
    code: ProgramCode
    loss: Loss

    @cached_property
    def loss_matrix(self) -> LossMatrix:
        return self.loss.build_matrix(self.sample.certified, self.sample.vocabulary)

    def score_rows(self, program: Program) -> RowScores:
        return self.loss.score_rows(program, self.sample.certified)

    def evaluate_program(self, program: Program) -> LossStatistics:
        return self.loss.collect_statistics(self.score_rows(program), self.sample)


def count_outcomes(program: Program, decisions: Decisions, scores: RowScores) -> list[Outcome]:
    """Count the rows and errors of each leaf or rule."""
    n_tokens = len(program.tokens)
    row_counts = np.bincount(decisions.token_indices, minlength=n_tokens).tolist()
    error_counts = [None] * n_tokens
    if scores.is_error is not None:
        error_counts = np.bincount(
            decisions.token_indices[scores.is_error], minlength=n_tokens
        ).tolist()
    return [Outcome(index, row_counts[index], error_counts[index]) for index in decisions.outputs]
