"""The guarantees about `pos_label` under a rate constraint, and their shares of δ."""

import numpy as np
from msgspec.structs import replace

from mdlcode.dataset import LabelledRows, Sample
from mdlcode.grammar import Program
from mdlcode.model.guarantees import TRY_BITS, ErrorRate, Metric
from mdlcode.model.rate_constraints import list_optimised_metrics, list_rate_constraints
from mdlcode.model.settings import Settings
from mdlcode.selection.error_rates import build_rate_histograms
from mdlcode.tables import Scalar, format_scalar
from mdlcode.utils.arrays import Mask

# A constraint's share decides which programs qualify. The others only widen a reported bound.
_CONSTRAINED_SHARE = 0.9
_OPTIMISED_SHARE = 0.06


def find_positive_rows(rows: LabelledRows, pos_label: Scalar) -> Mask:
    text = format_scalar(pos_label)
    is_positive = np.array([format_scalar(label) == text for label in rows.labels.values], np.bool_)
    return is_positive[rows.labels.codes]


class RateStatements:
    """Counts the constrained and the optimised rates of programs on the certified rows.

    `is_holdout` says that the program is an operating point that the fixed-sequence tests chose.
    """

    def __init__(self, settings: Settings, sample: Sample, is_holdout: bool) -> None:
        assert settings.pos_label is not None
        self.settings, self.sample, self.pos_label = settings, sample, settings.pos_label
        self.constraints = list_rate_constraints(settings)
        self.is_positive = find_positive_rows(sample.certified, self.pos_label)
        self.delta_shares: dict[Metric, float] = {
            **dict.fromkeys(list_optimised_metrics(settings), _OPTIMISED_SHARE),
            **{
                item.metric: _CONSTRAINED_SHARE / len(self.constraints) for item in self.constraints
            },
        }
        self._is_holdout = is_holdout

    @property
    def is_threshold_set_by_one_class(self) -> bool:
        return len(self.constraints) == 1 and self.constraints[0].metric != "precision"

    def select_rows(self, metric: Metric, is_flagged: Mask) -> Mask:
        """Return the rows that `metric` conditions on."""
        if metric == "precision":
            return is_flagged
        return self.is_positive if metric == "recall" else ~self.is_positive

    def count_rate(self, metric: Metric, is_flagged: Mask) -> ErrorRate:
        """Count the errors of a program that predicts `pos_label` where `is_flagged` is true."""
        mask, is_error = self.select_rows(metric, is_flagged), is_flagged != self.is_positive
        rate = ErrorRate(
            metric,
            self.pos_label,
            int(np.count_nonzero(mask)),
            int(np.count_nonzero(mask & is_error)),
            self.delta_shares.get(metric, 0),
            histograms=build_rate_histograms(self.sample, is_error, lambda: mask),
        )
        if not self._is_holdout or metric == "precision":
            return rate
        for constraint in self.constraints:
            if constraint.metric == metric:
                return replace(rate, charged_bits=TRY_BITS, tested_limit=constraint.limit)
        # Given the labels, independent rows of the other class have no part in the threshold.
        is_independent = self.is_threshold_set_by_one_class and not rate.histograms
        return replace(rate, charged_bits=TRY_BITS) if is_independent else rate

    def merge_rates(self, program: Program, other_rates: list[ErrorRate]) -> list[ErrorRate]:
        """Add the rates of `pos_label` to `other_rates`, which share what remains of δ."""
        is_flagged = program.predict_indices(self.sample.certified.table, [self.pos_label]) == 0
        metrics = dict.fromkeys([*self.delta_shares, "recall", "false_positive_rate"])
        text = format_scalar(self.pos_label)
        rates = [self.count_rate(metric, is_flagged) for metric in metrics] + [
            rate
            for rate in other_rates
            if rate.metric not in metrics or rate.label is None or format_scalar(rate.label) != text
        ]
        n_reserved = len(self.delta_shares)
        # The certified rows can withdraw a statement, so `rates` must not decide the count.
        n_statements = 1 / other_rates[0].delta_share + len(metrics) - n_reserved
        share = (1 - sum(self.delta_shares.values())) / n_statements
        return rates[:n_reserved] + [
            replace(rate, delta_share=share) for rate in rates[n_reserved:]
        ]


def apply_rate_constraints(
    rates: list[ErrorRate], program: Program, settings: Settings, sample: Sample, is_holdout: bool
) -> list[ErrorRate]:
    """Return a program's `rates`, with δ divided anew if `settings` has a rate constraint."""
    if not list_rate_constraints(settings):
        return rates
    return RateStatements(settings, sample, is_holdout).merge_rates(program, rates)
