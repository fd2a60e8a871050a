"""How often each class occurred at each leaf, rule or score of a program. None is certified."""

from collections.abc import Sequence

import msgspec
import numpy as np

from mdlcode.dataset import LabelledRows
from mdlcode.tables import Scalar, format_scalar
from mdlcode.utils.arrays import Array, Float64Array

# More bins show finer steps in the score table, with wider intervals and a larger model file.
_MAX_SCORE_BINS = 24


class ClassCounts(msgspec.Struct, frozen=True, array_like=True):
    """Rows of the classes `class_indices` that a leaf or rule decided, or that had a score range.

    The counts are weighted if the rows were.
    """

    class_indices: list[int]
    counts: list[float]
    token_index: int | None = None
    min_score: float = 0
    mean_score: float = 0
    max_score: float = 0


def stack_counts(cells: Sequence[ClassCounts], n_classes: int) -> Float64Array:
    """Return a matrix with one row per cell."""
    matrix = np.zeros((len(cells), n_classes))
    for row, cell in zip(matrix, cells, strict=True):
        row[cell.class_indices] = cell.counts
    return matrix


def count_by_leaf(
    token_indices: Array, parts: Sequence[LabelledRows], classes: Sequence[Scalar]
) -> list[ClassCounts]:
    """`token_indices` has the deciding token of each row of `parts`, one part after the other."""
    is_used = np.bincount(token_indices) > 0
    counts = _count_classes((is_used.cumsum() - 1)[token_indices], parts, classes)
    return [
        ClassCounts(*_list_nonzero(row), token_index)
        for token_index, row in zip(np.flatnonzero(is_used).tolist(), counts, strict=True)
    ]


def count_by_score(
    scores: Float64Array, parts: Sequence[LabelledRows], classes: Sequence[Scalar]
) -> list[ClassCounts]:
    """Give each score its own cell or, if there are many, each quantile bin."""
    ordered = np.sort(scores)
    starts = np.unique(ordered)
    if len(starts) > _MAX_SCORE_BINS:
        starts = np.unique(ordered[np.arange(_MAX_SCORE_BINS) * len(scores) // _MAX_SCORE_BINS])
    counts = _count_classes(starts.searchsorted(scores, "right") - 1, parts, classes)
    bins = np.split(ordered, ordered.searchsorted(starts[1:]))
    return [
        ClassCounts(*_list_nonzero(row), None, *map(float, (values[0], values.mean(), values[-1])))
        for row, values in zip(counts, bins, strict=True)
    ]


def _count_classes(
    cell_indices: Array, parts: Sequence[LabelledRows], classes: Sequence[Scalar]
) -> Array:
    index_by_text = {format_scalar(label): index for index, label in enumerate(classes)}
    class_indices = np.concatenate(
        [
            np.array([index_by_text[format_scalar(label)] for label in rows.labels.values])[
                rows.labels.codes
            ]
            for rows in parts
        ]
    )
    weights = None
    if not all(rows.is_uniform for rows in parts):
        weights = np.concatenate([rows.row_weights for rows in parts])
    n_cells = int(cell_indices.max()) + 1
    keys = cell_indices.astype(np.int64) * len(classes) + class_indices
    return np.bincount(keys, weights, n_cells * len(classes)).reshape(n_cells, len(classes))


def _list_nonzero(counts: Array) -> tuple[list[int], list[float]]:
    indices = np.flatnonzero(counts)
    return indices.tolist(), counts[indices].tolist()
