"""The counts behind a classifier's guarantees: its errors by class, prediction and leaf."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from mdlcode.dataset import Sample
from mdlcode.grammar import Program
from mdlcode.grammar.outcomes import Decisions
from mdlcode.grammar.tokens import Call
from mdlcode.losses.statistics import LossHistogram, build_histogram
from mdlcode.model.guarantees import ErrorRate, Metric
from mdlcode.model.scoring import Scorer
from mdlcode.selection.score_evidence import measure_auc
from mdlcode.tables import Scalar, format_scalar
from mdlcode.utils.arrays import Array, Mask


class _Part(NamedTuple):
    """The rows whose key equals `key`. `token_index` is set if they are those of one leaf."""

    label: Scalar
    key: int
    token_index: int | None = None


def count_error_rates(
    scorer: Scorer, decisions: Decisions, is_error: Mask, sample: Sample
) -> list[ErrorRate]:
    """Split δ equally among statements that the pilot and the program determine."""
    rates = count_additive_rates(scorer.program, decisions, is_error, sample)
    if len(_list_known_classes(scorer.program, sample)) == 2:
        rates += measure_auc(scorer, decisions, sample, rates[0].delta_share)
    return rates


def count_additive_rates(
    program: Program, decisions: Decisions, is_error: Mask, sample: Sample
) -> list[ErrorRate]:
    """Return the rates whose counts add up over batches, which are all but the AUC."""
    rows, classes = sample.certified, _list_known_classes(program, sample)
    has_auc = len(classes) == 2
    index_by_text = {format_scalar(label): index for index, label in enumerate(classes)}
    class_parts = [_Part(label, index) for index, label in enumerate(classes)]
    true_indices = np.array(
        [index_by_text.get(format_scalar(label), len(classes)) for label in rows.labels.values]
    )
    partitions: list[tuple[Metric, Array, list[_Part]]] = [
        ("recall", true_indices[rows.labels.codes], class_parts)
    ]
    if sample.copies is None:  # copying distorts the class proportions that these need
        outputs = decisions.outputs.items()
        leaves = [
            _Part(token.value, index, index)
            for index, token in outputs
            if not isinstance(token, Call)
        ]
        partitions.append(("precision", program.predict_indices(rows.table, classes), class_parts))
        partitions.append(("leaf_error", decisions.token_indices, leaves))
    delta_share = 1 / (2 * len(classes) + len(decisions.outputs) + has_auc)
    rates = []
    for metric, keys, parts in partitions:
        n_keys = max((part.key for part in parts), default=0) + 1
        row_counts = np.bincount(keys, minlength=n_keys).tolist()
        error_counts = np.bincount(keys[is_error], minlength=n_keys).tolist()
        for label, key, token_index in parts:
            histograms = build_rate_histograms(sample, is_error, partial(np.equal, keys, key))
            rates.append(
                ErrorRate(
                    metric,
                    label,
                    row_counts[key],
                    error_counts[key],
                    delta_share,
                    token_index,
                    histograms,
                )
            )
    return rates


def _list_known_classes(program: Program, sample: Sample) -> list[Scalar]:
    """Return the labels of the schema, the pilot or the program. No certified row adds one."""
    listed = [label.value for label, _ in sample.vocabulary.labels.list_unescaped_tokens()]
    return list({format_scalar(label): label for label in [*listed, *program.labels]}.values())


def build_rate_histograms(
    sample: Sample, is_error: Mask, get_mask: Callable[[], Mask]
) -> tuple[LossHistogram, ...]:
    """Return a histogram for each sampling model in question, or none if errors are binomial."""
    if sample.copies is None and sample.certified.is_uniform:
        return ()
    mask = get_mask()
    masks = [mask] if sample.copies is None else [mask, mask & sample.copies.is_unseen]
    return tuple(build_histogram(sample.certified, is_error, item) for item in masks)
