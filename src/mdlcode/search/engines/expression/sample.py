"""The rows and numeric columns on which formulas are searched."""

from math import inf

import numpy as np

from mdlcode.losses.row_loss import ResidualRowLoss
from mdlcode.search.engines.expression.least_squares import ROW_MULTIPLE
from mdlcode.search.engines.expression.tape import FitRows
from mdlcode.search.problem import SearchProblem
from mdlcode.utils.arrays import Float64Array
from mdlcode.vocabulary import ColumnValue

MISSING_LOSS = 4.0  # of a row without a prediction, in the units of `create_fit_rows`

# More rows give more accurate constants and comparisons, in proportionally more time.
_MAX_ROWS, _MAX_SEARCH_ROWS = 2048, 256
_MAX_COLUMNS = 12  # more columns dilute the search
_N_RELEVANCE_BINS = 8
_NO_COLUMNS = np.empty((0, 0))
# Beyond this many median deviations a target is down-weighted: robustness against efficiency.
_OUTLIER_DEVIATIONS = 3
_RELATIVE_PRECISION = 1e-11  # residuals below this fraction of the targets count as zero


class Sample:
    """Rows in random order, so each prefix is a sample too. Padding rows have weight 0.

    `columns` has the most relevant numeric columns, with NaN for missing values.
    """

    def __init__(self, problem: SearchProblem) -> None:
        keys = np.random.PCG64(0).random_raw(problem.n_rows)
        indices = np.argsort(keys, kind="stable")[:_MAX_ROWS]
        n_real_rows, self.has_all_rows = len(indices), len(indices) == problem.n_rows
        indices = np.resize(indices, n_real_rows + -n_real_rows % ROW_MULTIPLE)
        self.problem = problem.take_rows(indices)
        row_loss = self.problem.loss_matrix.row_loss
        assert isinstance(row_loss, ResidualRowLoss)
        self.row_loss, self.targets = row_loss, row_loss.targets
        self.is_real = np.arange(len(indices)) < n_real_rows
        weights = 1.0 if row_loss.weights is None else row_loss.weights
        self.weights = np.where(self.is_real, weights, 0.0)
        self.n_search_rows = min(len(indices), _MAX_SEARCH_ROWS)

        self.median = float(np.median(self.targets))
        deviations = np.abs(self.targets - self.median)
        self.spread = float(np.median(deviations) or deviations.max() or abs(self.median) or 1)
        self.resolution = _RELATIVE_PRECISION * max(self.spread, abs(self.median))
        self._robust_weights = 1 / np.maximum(deviations, _OUTLIER_DEVIATIONS * self.spread)
        self.columns = self._select_columns()

    def create_fit_rows(
        self,
        inputs: Float64Array = _NO_COLUMNS,
        logs: Float64Array = _NO_COLUMNS,
        missing_loss: float = inf,
    ) -> FitRows:
        """Return all rows, weighted so that a constant costs at most about 1 per row."""
        weights = np.sqrt(self.weights / self.weights.mean()) * self._robust_weights
        relative_resolution = self.resolution / self.spread
        min_loss = self.n_search_rows * relative_resolution * relative_resolution
        return FitRows(inputs, logs, self.targets, weights, min_loss, missing_loss)

    def _select_columns(self) -> dict[str, Float64Array]:
        columns = {}
        for token, _ in self.problem.code.vocabulary["COLUMN"].list_unescaped_tokens():
            assert isinstance(token, ColumnValue)
            values = np.array(self.problem.conditions.evaluate_tokens((token,), {}), np.float64)
            is_finite = np.isfinite(values)
            if is_finite.any() and (np.ptp(values[is_finite]) > 0 or not is_finite.all()):
                columns[token.column] = np.where(is_finite, values, np.nan)
        if len(columns) <= _MAX_COLUMNS:
            return columns
        names = self._rank_columns(columns)
        return {name: values for name, values in columns.items() if name in names}

    def _rank_columns(self, columns: dict[str, Float64Array]) -> list[str]:
        """Forward selection for an additive model of step functions."""
        residuals = (self.targets - self.median) * self._robust_weights
        bins = {}
        for name, values in columns.items():
            ranks = np.searchsorted(np.sort(values), values)
            bins[name] = ranks * _N_RELEVANCE_BINS // len(ranks)

        def fit_steps(name: str) -> Float64Array:
            counts = np.maximum(np.bincount(bins[name]), 1)
            means: Float64Array = np.bincount(bins[name], residuals) / counts
            return means[bins[name]]

        def measure_relevance(name: str) -> float:
            return float(np.square(fit_steps(name)).sum())

        remaining = sorted(columns, key=measure_relevance, reverse=True)[: 4 * _MAX_COLUMNS]
        selected: list[str] = []
        while len(selected) < _MAX_COLUMNS:
            selected.append(max(remaining, key=measure_relevance))
            remaining.remove(selected[-1])
            residuals = residuals - fit_steps(selected[-1])
        return selected
