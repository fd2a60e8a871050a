"""A scorecard's table from score to observed rate."""

from math import log

from mdlcode.bounds.tails import binomial_inverse
from mdlcode.model.frequencies import stack_counts
from mdlcode.model.record import ModelRecord
from mdlcode.model.scoring import Scorer
from mdlcode.utils.formatting import format_confidence
from mdlcode.vocabulary.terms import format_value


def list_score_rows(record: ModelRecord) -> list[list[str]]:
    """Return a header and one row per score or range of scores, or nothing if there is no score.

    The Clopper-Pearson intervals describe the training rows, and do not allow for the selection.
    """
    if not record.class_counts or record.class_counts[0].token_index is not None:
        return []
    label = Scorer.from_record(record).positive_label
    assert label is not None
    counts = stack_counts(record.class_counts, len(record.classes))
    budget_nats = log(2 / record.delta)
    interval_name = f"{format_confidence(record.delta)} interval"
    rows = [["score", "rows", f"rate of {format_value(label)}", interval_name]]
    for cell, total, positives in zip(
        record.class_counts, counts.sum(axis=1), counts[:, record.classes.index(label)], strict=True
    ):
        if total == 0:
            continue
        n_rows = max(1, round(total))
        n_positives = round(n_rows * positives / total)
        low = 1 - binomial_inverse(n_rows - n_positives, n_rows, budget_nats)
        high = binomial_inverse(n_positives, n_rows, budget_nats)
        scores = dict.fromkeys(f"{score:.4g}" for score in (cell.min_score, cell.max_score))
        rate = f"{positives / total:.1%}"
        rows.append([" to ".join(scores), f"{n_rows:,}", rate, f"{low:.1%} to {high:.1%}"])
    return rows
