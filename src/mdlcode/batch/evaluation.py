"""Estimates of a job's loss on a test table and by cross-validation. They are not certified."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np

from mdlcode.api import Selection, select
from mdlcode.dataset import load_dataset
from mdlcode.dataset.splits import draw_random_folds
from mdlcode.errors import MDLCodeError
from mdlcode.model.evaluation import Evaluation, pool_evaluations
from mdlcode.options import SelectOptions
from mdlcode.tables import Source, open_source


@dataclass(frozen=True)
class _Fold:
    training: Source
    held_out: Source


def evaluate_on_test_table(
    selection: Selection, path: str, memory_limit: str | None
) -> dict[str, Any]:
    """Return the ``test_*`` fields of `JobMetrics`."""
    try:
        result = _evaluate_model(selection, path, memory_limit)
    except MDLCodeError as error:
        raise MDLCodeError(f"In the test table: {error}") from None
    return {"test_errors": result.n_errors, "test_rows": result.n_rows, "test_loss": result.loss}


def cross_validate(
    selection: Selection, path: str, n_folds: int, keywords: Mapping[str, Any]
) -> dict[str, Any]:
    """Select once without each fold, and return the pooled ``cv_*`` fields of `JobMetrics`."""
    settings = selection.settings
    if settings.streamed_sample_size is not None:
        raise MDLCodeError("folds needs the table in memory. Raise memory_limit, or use test.")
    # A fold's training rows may lack a label, so the loss and the task are passed resolved.
    fold_keywords = {**keywords, "loss": settings.loss, "task": settings.task}
    evaluations = []
    for number, fold in enumerate(_generate_folds(selection, path, n_folds, keywords), 1):
        try:
            fold_selection = select(fold.training, settings.target, **fold_keywords)
            evaluations.append(_evaluate_model(fold_selection, fold.held_out))
        except MDLCodeError as error:
            raise MDLCodeError(f"In fold {number} of {n_folds}: {error}") from None
    loss, n_errors, n_rows = pool_evaluations(evaluations)
    return {"cv_errors": n_errors, "cv_rows": n_rows, "cv_loss": loss}


def _evaluate_model(
    selection: Selection, data: str | Source, memory_limit: str | None = None
) -> Evaluation:
    read_keywords = msgspec.to_builtins(selection.settings.read_options)
    return selection.evaluate(
        data, delta=selection.delta, memory_limit=memory_limit, **read_keywords
    )


def _generate_folds(
    selection: Selection, path: str, n_folds: int, keywords: Mapping[str, Any]
) -> Iterator[_Fold]:
    settings, options = selection.settings, SelectOptions.from_keywords(keywords)
    source = open_source(path, settings.read_options, [settings.target or ""])
    dataset = load_dataset(source, settings.target, options)
    labelled_indices = np.flatnonzero(dataset.has_label)
    for fold_indices in draw_random_folds(dataset.rows, n_folds, options.seed):
        yield _Fold(
            training=source.take_rows(np.delete(labelled_indices, fold_indices)),
            held_out=source.take_rows(labelled_indices[fold_indices]),
        )
