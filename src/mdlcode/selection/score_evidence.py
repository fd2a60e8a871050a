"""What a classifier's probabilities and its AUC guarantee need from the training rows."""

from math import ceil, log2

import numpy as np

from mdlcode.dataset import Sample
from mdlcode.grammar import Program
from mdlcode.grammar.outcomes import Decisions, find_decisions
from mdlcode.model.frequencies import ClassCounts, count_by_leaf, count_by_score
from mdlcode.model.guarantees import ErrorRate
from mdlcode.model.ranking import compute_auc
from mdlcode.model.scoring import Scorer
from mdlcode.vocabulary import OutputType


def count_classes(scorer: Scorer, decisions: Decisions, sample: Sample) -> list[ClassCounts]:
    """Count all rows by score or by leaf. `decisions` are those of the certified rows."""
    parts = [sample.certified, sample.pilot]
    if scorer.margin is not None:
        program = Program(scorer.margin.sum_tokens)
        sums = np.concatenate([program.predict_values(rows.table) for rows in parts])
        return count_by_score(np.nan_to_num(sums), parts, scorer.classes)
    if scorer.program.output_type is OutputType.PROBABILITIES:
        return []
    pilot_indices = find_decisions(scorer.program, sample.pilot.table).token_indices
    token_indices = np.concatenate([decisions.token_indices, pilot_indices])
    return count_by_leaf(token_indices, parts, scorer.classes)


def measure_auc(
    scorer: Scorer, decisions: Decisions, sample: Sample, delta_share: float
) -> list[ErrorRate]:
    """Measure the AUC of two classes, if the rows are independent and unweighted."""
    rows, label = sample.certified, scorer.positive_label
    if label is None or not rows.is_uniform or sample.copies is not None:
        return []
    is_positive = np.array([value == label for value in rows.labels.values])[rows.labels.codes]
    n_positives = int(np.count_nonzero(is_positive))
    n_pairs = min(n_positives, rows.n_rows - n_positives)
    if not n_pairs:
        return []
    extra_bits = 0
    if scorer.margin is None and scorer.program.output_type is OutputType.LABEL:
        # The certified rows helped to rank the L leaves, so the bound covers all L^L rankings.
        n_leaves = len(decisions.outputs)
        extra_bits = ceil(n_leaves * log2(n_leaves))
    auc = compute_auc(scorer.predict_scores(rows.table), is_positive, ~is_positive)
    return [ErrorRate("auc", label, n_pairs, 0, delta_share, auc=auc, extra_bits=extra_bits)]
