"""The error rate."""

import numpy as np

from mdlcode.bounds import binomial_bound
from mdlcode.dataset import LabelledRows, Sample
from mdlcode.grammar import Program
from mdlcode.losses.base import Loss, RowScores
from mdlcode.losses.matrix import LossMatrix
from mdlcode.losses.statistics import LossHistogram, LossStatistics
from mdlcode.vocabulary import Vocabulary


class ZeroOneLoss(Loss, frozen=True, tag="plain"):
    """Every error costs 1."""

    display_name = "error rate"
    is_rate = True

    def score_rows(self, program: Program, rows: LabelledRows) -> RowScores:
        return score_errors(program, rows)

    def build_unweighted_matrix(self, rows: LabelledRows, vocabulary: Vocabulary) -> LossMatrix:
        labels = rows.labels
        return LossMatrix(labels.codes, 1 - np.eye(len(labels.values)), labels.values)

    def build_histograms(self, scores: RowScores, sample: Sample) -> tuple[LossHistogram, ...]:
        return () if sample.certified.is_uniform else super().build_histograms(scores, sample)

    def bound_from_rows(self, statistics: LossStatistics, bits: float, delta: float) -> float:
        if statistics.histograms:
            return super().bound_from_rows(statistics, bits, delta)
        return binomial_bound(sum(statistics.class_errors), statistics.n_rows, bits, delta)


def score_errors(program: Program, rows: LabelledRows) -> RowScores:
    is_error = program.predict_indices(rows.table, rows.labels.values) != rows.labels.codes
    return RowScores(is_error.astype(np.float64), 1.0, is_error)
