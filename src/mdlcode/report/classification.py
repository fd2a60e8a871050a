"""The validation of a classifier: its confusion matrix, ROC curves and calibration."""

from html import escape
from typing import NamedTuple

import numpy as np

from mdlcode.dataset import LabelledRows
from mdlcode.model.evaluation import Evaluation
from mdlcode.model.ranking import compute_auc, compute_roc_curve
from mdlcode.model.record import ModelRecord
from mdlcode.model.scoring import Scorer
from mdlcode.report.chart import Axis, Chart, Guide, Series, render_figures
from mdlcode.report.elements import N_COLOURS, render_note, render_table, render_text_table
from mdlcode.utils.arrays import Float64Array
from mdlcode.utils.formatting import format_confidence
from mdlcode.vocabulary.terms import format_value

_MAX_MATRIX_CLASSES = 20  # the matrix grows with the square of this
_MAX_SHADE_PERCENT = 45  # a darker cell would hide its count
_N_CALIBRATION_BINS = 10  # more show finer detail, but each observed rate is noisier
_ROC_RESOLUTION = 500  # the curve keeps a point per step of 1 / this, which bounds the page's size


class _ClassScores(NamedTuple):
    """One class against the rest. Each row's weight is in `positives` or in `negatives`."""

    name: str
    scores: Float64Array
    probabilities: Float64Array
    positives: Float64Array
    negatives: Float64Array


def render_classification(record: ModelRecord, rows: LabelledRows, evaluation: Evaluation) -> str:
    return (
        f"<h3>Confusion matrix</h3>{_render_confusion(evaluation)}"
        f"{_render_class_metrics(evaluation)}"
        f"<h3>ROC and calibration</h3>{_render_curves(Scorer.from_record(record), rows)}"
    )


def compute_calibration_curve(
    probabilities: Float64Array, positives: Float64Array, negatives: Float64Array
) -> tuple[Float64Array, Float64Array, Float64Array]:
    """Return the mean probability, the observed rate and the weight of each quantile bin.

    Rows with equal probabilities share a bin.
    """
    edges = np.unique(probabilities)
    if len(edges) > _N_CALIBRATION_BINS:
        edges = np.quantile(probabilities, np.arange(1, _N_CALIBRATION_BINS) / _N_CALIBRATION_BINS)
    bins, weights = edges.searchsorted(probabilities), positives + negatives
    predicted, observed, totals = (
        np.bincount(bins, values) for values in (weights * probabilities, positives, weights)
    )
    predicted, observed, totals = (values[totals > 0] for values in (predicted, observed, totals))
    return predicted / totals, observed / totals, totals.astype(np.float64)


def _render_confusion(evaluation: Evaluation) -> str:
    counts = np.array(evaluation.confusion)
    frequencies = counts.sum(axis=0) + counts.sum(axis=1)
    n_classes = np.count_nonzero(frequencies)
    indices = np.sort(
        np.argsort(-frequencies, kind="stable")[: min(n_classes, _MAX_MATRIX_CLASSES)]
    )
    names_html = [escape(format_value(evaluation.labels[index])) for index in indices]
    rows_html = ["<th>".join(['<tr><th class="text">true \\ predicted', *names_html])]
    for index, name_html in zip(indices, names_html, strict=True):
        shades = _MAX_SHADE_PERCENT * counts[index] / max(counts[index].sum(), 1)
        cells_html = "".join(
            f'<td class="shaded" style="--shade:{shades[other]:.0f}%">{counts[index, other]:,}'
            for other in indices
        )
        rows_html.append(f'<tr><th class="text">{name_html}{cells_html}')
    note = "Counts of rows, shaded by their share of the true class."
    if n_classes > len(indices):
        note += f" These are the {len(indices)} most frequent of {n_classes:,} classes."
    return render_note(note) + render_table(rows_html)


def _render_class_metrics(evaluation: Evaluation) -> str:
    rows = [["class", "recall", "specificity", "precision"]]
    rows += (
        [format_value(item.label), *map(str, (item.sensitivity, item.specificity, item.precision))]
        for item in evaluation.class_metrics
    )
    note = f"Each class against the rest, with {format_confidence(evaluation.delta)} intervals."
    return render_note(note) + render_text_table(rows)


def _render_curves(scorer: Scorer, rows: LabelledRows) -> str:
    if not scorer.has_probabilities:
        return render_note("This model file has format 1, which holds no class frequencies.")
    classes = _list_class_scores(scorer, rows)
    if not classes:
        return render_note("These curves need test rows of a training class and of another class.")
    scope = "Each class against the rest."
    if scorer.positive_label is not None:
        scope = ""
    elif len(scorer.classes) > N_COLOURS:
        scope = f"Up to {N_COLOURS} of the most frequent classes, each against the rest."
    plots = [
        ("false positive rate", "true positive rate", _create_roc_series, scope),
        (
            "predicted probability",
            "observed rate",
            _create_calibration_series,
            "ECE, the expected calibration error, is the mean distance from the diagonal.",
        ),
    ]
    return render_figures(
        Chart(
            Axis.from_values(x_title, (0, 1)),
            Axis.from_values(y_title, (0, 1)),
            list(map(create_series, classes)),
            [Guide("diagonal")],
        ).render_figure(caption)
        for x_title, y_title, create_series, caption in plots
    )


def _list_class_scores(scorer: Scorer, rows: LabelledRows) -> list[_ClassScores]:
    """Return the positive class of two, or else the most frequent ones in the diagram's order."""
    labels, weights, is_binary = rows.labels, rows.row_weights, scorer.positive_label is not None
    class_weights = np.bincount(labels.codes, weights, len(labels.values))
    if np.count_nonzero(class_weights) < 2:
        return []
    eligible = [scorer.positive_label] if is_binary else scorer.classes
    class_weights *= [label in eligible for label in labels.values]
    frequent_codes = np.argsort(-class_weights, kind="stable")[:N_COLOURS]
    all_probabilities = np.nan_to_num(scorer.predict_probabilities(rows.table))
    classes = []
    for code in sorted(frequent_codes[class_weights[frequent_codes] > 0]):
        label, is_positive = labels.values[code], labels.codes == code
        probabilities = all_probabilities[:, scorer.classes.index(label)]
        scores = scorer.predict_scores(rows.table) if is_binary else probabilities
        positives, negatives = weights * is_positive, weights * ~is_positive
        classes.append(
            _ClassScores(format_value(label), scores, probabilities, positives, negatives)
        )
    return classes


def _create_roc_series(item: _ClassScores) -> Series:
    points = np.column_stack(compute_roc_curve(item.scores, item.positives, item.negatives))
    points = np.unique(np.round(points * _ROC_RESOLUTION), axis=0) / _ROC_RESOLUTION
    auc = compute_auc(item.scores, item.positives, item.negatives)
    return Series(f"{item.name}: AUC {auc:.3f}", points.tolist())


def _create_calibration_series(item: _ClassScores) -> Series:
    predicted, observed, weights = compute_calibration_curve(
        item.probabilities, item.positives, item.negatives
    )
    error = np.average(abs(predicted - observed), weights=weights)
    points = list(zip(predicted, observed, strict=True))
    return Series(f"{item.name}: ECE {error:.3f}", points, "markers")
