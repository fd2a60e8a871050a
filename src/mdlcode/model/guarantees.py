"""Bounds on recall, precision and leaf errors, from the counts that a model stores."""

from math import log
from typing import Literal

import msgspec

from mdlcode.bounds.ranks import auc_lower_bound
from mdlcode.bounds.tails import binomial_inverse
from mdlcode.losses.statistics import LossHistogram
from mdlcode.tables import Scalar

Metric = Literal["recall", "precision", "auc", "coverage", "false_positive_rate", "leaf_error"]

TRY_BITS = 1  # identifies one of the at most two tries of the rule "tight"

_UPPER_BOUNDED_METRICS = ("false_positive_rate", "leaf_error")


class Guarantee(msgspec.Struct, frozen=True, omit_defaults=True):
    """A bound on `metric`, and its `observed` value on the certified rows.

    `token_index` identifies the leaf or rule of a "leaf_error", and `label` is what it predicts.
    """

    metric: Metric
    label: Scalar | None
    bound: float
    observed: float | None = None
    token_index: int | None = None

    @property
    def is_upper_bound(self) -> bool:
        return self.metric in _UPPER_BOUNDED_METRICS


class ErrorRate(msgspec.Struct, frozen=True, omit_defaults=True):
    """The errors among the certified rows that `metric` conditions on, and its share of δ.

    Without a histogram the errors are binomial. With several, the largest bound counts.
    `charged_bits` replaces the program's own, if the choice of its threshold is free for this rate.
    `tested_limit` is the limit of a fixed-sequence test, which proves nothing beyond that limit.
    """

    metric: Metric
    label: Scalar | None
    n_rows: int
    n_errors: int
    delta_share: float
    token_index: int | None = None
    histograms: tuple[LossHistogram, ...] = ()
    auc: float | None = None  # for that metric, `n_rows` is the size of the smaller class
    extra_bits: int = 0
    charged_bits: int | None = None
    tested_limit: float | None = None

    def compute_guarantee(self, charged_bits: int, delta: float) -> Guarantee:
        bits = charged_bits if self.charged_bits is None else self.charged_bits
        if self.auc is not None:
            bits, share = charged_bits + self.extra_bits, delta * self.delta_share
            bound = auc_lower_bound(self.auc, self.n_rows, self.n_rows, bits, share)
            return Guarantee(self.metric, self.label, bound, self.auc)
        bound = self._bound_error_rate(bits, delta * self.delta_share)
        observed = self.n_errors / self.n_rows if self.n_rows else None
        if self.histograms:
            observed = self.histograms[0].compute_mean()
        if self.metric not in _UPPER_BOUNDED_METRICS:
            bound, observed = 1 - bound, None if observed is None else 1 - observed
        if self.tested_limit is not None:
            take_weaker = max if self.metric in _UPPER_BOUNDED_METRICS else min
            bound = take_weaker(bound, self.tested_limit)
        return Guarantee(self.metric, self.label, bound, observed, self.token_index)

    def _bound_error_rate(self, bits: int, delta: float) -> float:
        if self.histograms:
            return max(histogram.compute_upper_bound(bits, delta) for histogram in self.histograms)
        return (
            binomial_inverse(self.n_errors, self.n_rows, bits * log(2) - log(delta))
            if self.n_rows
            else 1.0
        )
