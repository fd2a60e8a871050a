"""The validation of a regression model: predictions, residuals and the interval's coverage."""

import numpy as np

from mdlcode.dataset import LabelledRows
from mdlcode.model.record import ModelRecord
from mdlcode.report.chart import Axis, Chart, Guide, Series, render_figures
from mdlcode.report.elements import render_note
from mdlcode.utils.arrays import Float64Array
from mdlcode.utils.formatting import format_count

_MAX_SCATTER_POINTS = 1_000  # more show the tails better, and make the page larger
_N_HISTOGRAM_BINS = 30
_N_COVERAGE_POINTS = 100
_TAIL_FRACTION = 0.005  # left off each end of an axis, so that an outlier does not flatten the rest


def render_regression(record: ModelRecord, rows: LabelledRows) -> str:
    predictions = record.program.predict_values(rows.table)
    residuals = rows.numeric_targets - predictions
    finite_indices = np.flatnonzero(np.isfinite(residuals))
    html = "<h3>Predictions and residuals</h3>"
    if n_missing := rows.n_rows - len(finite_indices):
        html += render_note(f"The program gives no number for {format_count(n_missing, 'row')}.")
    if not len(finite_indices):
        return html
    indices = np.random.default_rng(0).permutation(finite_indices)[:_MAX_SCATTER_POINTS]
    radius = record.interval_radius
    figures_html = [
        _render_predictions(predictions[indices], rows.numeric_targets[indices], rows.n_rows),
        _render_residuals(predictions[indices], residuals[indices], radius),
        _render_histogram(residuals[finite_indices]),
        _render_coverage(abs(residuals), radius, record.settings.coverage),
    ]
    return html + render_figures(figures_html)


def _render_predictions(predictions: Float64Array, targets: Float64Array, n_rows: int) -> str:
    values = [*predictions, *targets]
    chart = Chart(
        Axis.from_values("predicted", values),
        Axis.from_values("actual", values),
        [Series("", list(zip(predictions, targets, strict=True)), "scatter")],
        [Guide("diagonal")],
    )
    is_sample = len(targets) == _MAX_SCATTER_POINTS < n_rows
    return chart.render_figure(f"A random sample of {len(targets):,} rows." * is_sample)


def _render_residuals(
    predictions: Float64Array, residuals: Float64Array, radius: float | None
) -> str:
    limits = [0.0] if radius is None else [-radius, radius]
    chart = Chart(
        Axis.from_values("predicted", predictions),
        Axis.from_values("residual: actual − predicted", [*residuals, *limits]),
        [Series("", list(zip(predictions, residuals, strict=True)), "scatter")],
        [Guide("horizontal", limit) for limit in limits],
    )
    return chart.render_figure("" if radius is None else "Dashed: the prediction interval.")


def _render_histogram(residuals: Float64Array) -> str:
    low = np.quantile(residuals, _TAIL_FRACTION, method="lower")
    high = np.quantile(residuals, 1 - _TAIL_FRACTION, method="higher")
    x_axis = Axis.from_values("residual", [low, 0, high])
    counts, edges = np.histogram(residuals, _N_HISTOGRAM_BINS, (x_axis.ticks[0], x_axis.ticks[-1]))
    outline = list(zip(edges.repeat(2), np.pad(counts.repeat(2), 1), strict=True))
    chart = Chart(x_axis, Axis.from_values("rows", [0, *counts]), [Series("", outline, "area")])
    n_outside = len(residuals) - int(counts.sum())
    return chart.render_figure(
        f"Outside this range: {format_count(n_outside, 'row')}." * (n_outside > 0)
    )


def _render_coverage(distances: Float64Array, radius: float | None, coverage: float) -> str:
    """Plot the distribution function of `distances`, where NaN is never covered."""
    finite = np.sort(distances[np.isfinite(distances)])
    max_radius = max(np.quantile(finite, 1 - 2 * _TAIL_FRACTION), radius or 0)
    x_axis = Axis.from_values("radius", [0, max_radius])
    radii = np.linspace(0, x_axis.ticks[-1], _N_COVERAGE_POINTS)
    fractions = finite.searchsorted(radii, side="right") / len(distances)
    guides = [Guide("horizontal", coverage)]
    if radius is not None:
        guides.append(Guide("vertical", radius, "certified"))
    series = Series("", list(zip(radii, fractions, strict=True)))
    chart = Chart(x_axis, Axis.from_values("coverage", [0, 1]), [series], guides)
    return chart.render_figure("The fraction of rows within each radius of their prediction.")
