"""A program's statistics on a batch, in a form that adds up over batches."""

import sys
from dataclasses import dataclass
from operator import add

import numpy as np
from msgspec.structs import replace

from mdlcode.bounds import wilks_rank
from mdlcode.dataset import Sample
from mdlcode.grammar import Program
from mdlcode.grammar.outcomes import find_decisions
from mdlcode.losses.base import Loss, RowScores
from mdlcode.losses.statistics import LossHistogram, LossStatistics
from mdlcode.model.guarantees import ErrorRate
from mdlcode.model.record import Evidence, Outcome
from mdlcode.model.settings import Settings
from mdlcode.selection.error_rates import count_additive_rates
from mdlcode.selection.loss_evaluator import count_outcomes
from mdlcode.selection.time_range import DailyLosses, build_time_range, sum_daily_losses
from mdlcode.utils.arrays import Float64Array, Int64Array

_N_RESIDUAL_EDGES = 10_000  # an interval covers about the inverse of this more than it must


@dataclass(frozen=True)
class Tally:
    """`stratum_sums` has a row for each stratum: its weight, loss and uncapped loss.

    `residual_counts[i]` rows have a residual above edge i − 1 and at most edge i.
    """

    statistics: LossStatistics
    stratum_sums: Float64Array
    outcomes: list[Outcome]
    rates: list[ErrorRate]
    daily_losses: DailyLosses | None
    residual_counts: Int64Array

    def merge(self, other: "Tally") -> "Tally":
        return Tally(
            _merge_statistics(self.statistics, other.statistics),
            self.stratum_sums + other.stratum_sums,
            list(map(_merge_outcomes, self.outcomes, other.outcomes)),
            list(map(_merge_rates, self.rates, other.rates)),
            None
            if self.daily_losses is None or other.daily_losses is None
            else self.daily_losses.merge(other.daily_losses),
            self.residual_counts + other.residual_counts,
        )


class ProgramCounter:
    """Counts one program on batches, and replaces its evidence from `sample` by the totals."""

    def __init__(self, program: Program, loss: Loss, sample: Sample) -> None:
        self.program, self._loss = program, loss
        self._time_column = sample.certified.event_time_column
        self._residual_edges = np.empty(0)
        if sample.certified.values is not None:
            residuals = loss.score_rows(program, sample.certified).residuals
            assert residuals is not None
            step = len(residuals) // _N_RESIDUAL_EDGES + 1
            self._residual_edges = np.unique(np.sort(residuals)[::-step])

    @property
    def columns(self) -> list[str]:
        return [*self.program.columns, *filter(None, [self._time_column])]

    def count_batch(self, batch: Sample) -> Tally:
        rows, program = batch.certified, self.program
        scores, decisions = (
            self._loss.score_rows(program, rows),
            find_decisions(program, rows.table),
        )
        residuals = np.empty(0) if scores.residuals is None else scores.residuals
        edges = self._residual_edges
        return Tally(
            self._loss.collect_statistics(scores, batch),
            self._sum_strata(scores, batch),
            count_outcomes(program, decisions, scores),
            []
            if scores.is_error is None
            else count_additive_rates(program, decisions, scores.is_error, batch),
            None
            if self._time_column is None
            else sum_daily_losses(rows.table, self._time_column, scores.losses),
            np.bincount(edges.searchsorted(residuals), minlength=len(edges) + 1),
        )

    def update_evidence(self, evidence: Evidence, tally: Tally, settings: Settings) -> Evidence:
        """Each statement keeps its share of δ. One that batches cannot count keeps its sample."""
        counted = {(rate.metric, rate.label, rate.token_index): rate for rate in tally.rates}
        rates = [
            replace(rate, n_rows=total.n_rows, n_errors=total.n_errors, histograms=total.histograms)
            if (total := counted.get((rate.metric, rate.label, rate.token_index)))
            else rate
            for rate in evidence.rates
        ]
        time_range = None
        if self._time_column is not None and tally.daily_losses is not None:
            time_range = build_time_range(self._time_column, tally.daily_losses)
        return replace(
            evidence,
            tally=_set_total_losses(tally),
            outcomes=tally.outcomes,
            rates=rates,
            time_range=time_range,
            interval_radius=self._find_radius(tally, evidence.charged_bits, settings),
        )

    def _sum_strata(self, scores: RowScores, batch: Sample) -> Float64Array:
        rows = batch.certified
        uncapped = scores.losses if scores.uncapped_losses is None else scores.uncapped_losses
        weights = rows.row_weights
        with np.errstate(invalid="ignore"):  # an infinite loss of weight zero counts as zero
            terms = weights, weights * scores.losses, np.where(weights > 0, weights * uncapped, 0)
        masks = self._loss.list_strata(rows).values()
        return np.array([[term.sum(where=mask) for term in terms] for mask in masks])

    def _find_radius(self, tally: Tally, bits: int, settings: Settings) -> float | None:
        """Round the order statistic up to an edge. A larger radius only covers more."""
        n_rows = int(tally.residual_counts.sum())
        rank = wilks_rank(n_rows, settings.coverage, bits, settings.delta) if n_rows else None
        if rank is None:
            return None
        index = tally.residual_counts.cumsum().searchsorted(rank)
        radius = float(np.append(self._residual_edges, np.inf)[index])
        return radius if np.isfinite(radius) else None


def _set_total_losses(tally: Tally) -> LossStatistics:
    """A batch scales its weights by its own mean, so its totals cannot be added."""
    statistics, sums = tally.statistics, tally.stratum_sums[tally.stratum_sums[:, 0] > 0]
    factors = statistics.n_rows / max(len(sums), 1) / sums[:, :1]
    loss, uncapped_loss = (factors * sums[:, 1:]).sum(axis=0).tolist()
    if statistics.uncapped_loss is None:
        return replace(statistics, loss=loss)
    return replace(statistics, loss=loss, uncapped_loss=min(uncapped_loss, sys.float_info.max))


def _merge_statistics(first: LossStatistics, second: LossStatistics) -> LossStatistics:
    return replace(
        first,
        class_rows=tuple(map(add, first.class_rows, second.class_rows)),
        class_errors=tuple(map(add, first.class_errors, second.class_errors)),
        histograms=tuple(map(LossHistogram.merge, first.histograms, second.histograms)),
    )


def _merge_outcomes(first: Outcome, second: Outcome) -> Outcome:
    n_errors = None if first.n_errors is None else first.n_errors + (second.n_errors or 0)
    return replace(first, n_rows=first.n_rows + second.n_rows, n_errors=n_errors)


def _merge_rates(first: ErrorRate, second: ErrorRate) -> ErrorRate:
    return replace(
        first,
        n_rows=first.n_rows + second.n_rows,
        n_errors=first.n_errors + second.n_errors,
        histograms=tuple(map(LossHistogram.merge, first.histograms, second.histograms)),
    )
