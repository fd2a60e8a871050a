"""Tests of operating points against the rate constraints, on the certified rows."""

from collections.abc import Iterator
from itertools import takewhile
from math import ceil, inf, log
from typing import NamedTuple

import numpy as np

from mdlcode.model.guarantees import TRY_BITS, Metric
from mdlcode.model.rate_constraints import RateConstraint, list_optimised_metrics
from mdlcode.selection.rates.statements import RateStatements, find_positive_rows
from mdlcode.selection.rules.base import FamilySolution
from mdlcode.selection.rules.rate_constrained.operating_points import OperatingPoints
from mdlcode.utils.arrays import Float64Array

# The kl approximation screens points before the exact test. This slack keeps those that the
# binomial bound, or a shorter codeword after relabelling, would still pass.
_SCREENING_SLACK_NATS, _SCREENING_LENGTH_FRACTION = 4, 0.7
_MIN_SHORTFALL_FACTOR = 1.1  # the approximation may call a table sufficient that was not


class CertifiedPoint(NamedTuple):
    """A program that meets the constraints, and the other side of its trade-off."""

    solution: FamilySolution
    error_bound: float
    n_errors: int


class Shortfall(NamedTuple):
    """`factor` times as many rows would certify a program. It is infinite if none qualifies."""

    factor: float
    constraint: RateConstraint  # the one that needs the most rows
    n_class_rows: int  # in the whole table


class PointTester:
    def __init__(self, points: OperatingPoints, statements: RateStatements) -> None:
        self._points, self._statements = points, statements
        self._delta, rows = statements.settings.delta, statements.sample.certified
        self._ranks = points.compute_ranks(rows.table)
        # Effective row counts, which approximate the exact tests under units, weights and copies.
        weights = rows.normalised_weights * rows.effective_fraction
        weights = weights * statements.sample.distinct_fraction
        self._true_positives, self._false_positives = (
            np.bincount(self._ranks, weights * mask, len(points)).cumsum()
            for mask in (statements.is_positive, ~statements.is_positive)
        )

    def find_holdout_point(self, charged_bits: int) -> CertifiedPoint | None:
        """Return the best point that passes, if the pilot alone determined all of them.

        The true recall and false positive rate are monotone in the index. Each is tested from its
        safe end until the first failure, so a false pass needs one particular point to pass.
        """
        indices = set(range(len(self._points)))
        for constraint in self._statements.constraints:
            if constraint.metric != "precision":
                indices &= self._test_in_sequence(constraint)
        if self._statements.is_threshold_set_by_one_class:  # the other class must have no say
            ordered = sorted(indices, reverse=self._statements.settings.min_recall is None)
        else:
            ordered = [index for index in self._sort_by_tradeoff() if index in indices]
        return next(self._generate_certified(ordered, charged_bits), None)

    def find_prefix_code_point(self, base_bits: int) -> CertifiedPoint | None:
        """Return the best point that passes when each is charged its own length."""
        bits = _SCREENING_LENGTH_FRACTION * base_bits - _SCREENING_SLACK_NATS / log(2)
        is_plausible = self._estimate_row_factors(bits, bits).max(axis=0) <= 1
        indices = [index for index in self._sort_by_tradeoff() if is_plausible[index]]
        return next(self._generate_certified(indices, None), None)

    def estimate_shortfall(self, charged_bits: int, is_holdout: bool) -> Shortfall:
        factors = self._estimate_row_factors(TRY_BITS if is_holdout else charged_bits, charged_bits)
        index = int(factors.max(axis=0).argmin())
        constraint = self._statements.constraints[int(factors[:, index].argmax())]
        factor = max(float(factors[:, index].max()), _MIN_SHORTFALL_FACTOR)
        if factor == inf:
            return Shortfall(inf, constraint, 0)
        sample, is_negative = self._statements.sample, constraint.metric == "false_positive_rate"
        n_all_rows, n_certified = (
            int((find_positive_rows(rows, self._statements.pos_label) != is_negative).sum())
            for rows in (sample.all_rows, sample.certified)
        )
        n_rows = factor * max(n_certified, 1) * sample.all_rows.n_rows / sample.certified.n_rows
        return Shortfall(factor, constraint, ceil(max(n_rows, _MIN_SHORTFALL_FACTOR * n_all_rows)))

    def _test_in_sequence(self, constraint: RateConstraint) -> set[int]:
        indices = range(len(self._points))[:: -1 if constraint.metric == "recall" else 1]
        return set(
            takewhile(lambda index: self._test_constraint(constraint, index, TRY_BITS), indices)
        )

    def _test_constraint(self, constraint: RateConstraint, index: int, bits: int) -> bool:
        rate = self._statements.count_rate(constraint.metric, self._ranks <= index)
        return constraint.is_met_by(rate.compute_guarantee(bits, self._delta))

    def _generate_certified(
        self, indices: list[int], charged_bits: int | None
    ) -> Iterator[CertifiedPoint]:
        """Yield the points that pass with `charged_bits`, or with their lengths if that is None."""
        for index in indices:
            if (solution := self._points.build_solution(index)) is None:
                continue
            bits = solution.length_bits if charged_bits is None else charged_bits
            if not all(
                self._test_constraint(item, index, bits) for item in self._statements.constraints
            ):
                continue
            error_bound, n_errors = 0.0, 0
            for metric in list_optimised_metrics(self._statements.settings):
                rate = self._statements.count_rate(metric, self._ranks <= index)
                guarantee = rate.compute_guarantee(bits, self._delta)
                # A fixed-sequence test reports its limit, which would make all points tie.
                if rate.tested_limit is not None:
                    error_bound += float(self._observe_errors(metric)[0][index])
                else:
                    error_bound += (
                        guarantee.bound if guarantee.is_upper_bound else 1 - guarantee.bound
                    )
                n_errors += rate.n_errors
            yield CertifiedPoint(solution, error_bound, n_errors)

    def _observe_errors(self, metric: Metric) -> tuple[Float64Array, Float64Array]:
        """Return each point's error rate, and the effective number of rows behind it."""
        true_positives, false_positives = self._true_positives, self._false_positives
        if metric == "precision":
            totals = true_positives + false_positives
            return false_positives / np.maximum(totals, 1e-300), totals
        total = (true_positives if metric == "recall" else false_positives)[-1]
        errors = total - true_positives if metric == "recall" else false_positives
        return errors / max(total, 1e-300), np.full(len(errors), total or 1)

    def _sort_by_tradeoff(self) -> list[int]:
        metrics = list_optimised_metrics(self._statements.settings)
        optimised = np.sum([self._observe_errors(metric)[0] for metric in metrics], axis=0)
        both = self._observe_errors("recall")[0] + self._observe_errors("false_positive_rate")[0]
        indices: list[int] = np.lexsort((both, optimised)).tolist()
        return indices

    def _estimate_row_factors(self, monotone_bits: float, precision_bits: float) -> Float64Array:
        """Return the multiple of the rows that each constraint needs at each point."""
        factors = []
        for constraint in self._statements.constraints:
            bits = precision_bits if constraint.metric == "precision" else monotone_bits
            delta = self._delta * self._statements.delta_shares[constraint.metric]
            rates, n_rows = self._observe_errors(constraint.metric)
            evidence = n_rows * compute_divergence(rates, constraint.max_error_rate)
            nats = bits * log(2) - log(delta)
            factors.append(np.where(evidence > 0, nats / np.maximum(evidence, 1e-100), inf))
        return np.array(factors)


def compute_divergence(rates: Float64Array, limit: float) -> Float64Array:
    """Return kl(rate ‖ `limit`) for the rates below `limit`, and 0 for the others."""
    clipped = np.clip(rates, 1e-300, limit)
    divergence = clipped * np.log(clipped / limit) + (1 - clipped) * (
        np.log1p(-clipped) - np.log1p(-limit)
    )
    return np.where(rates < limit, divergence, 0)
