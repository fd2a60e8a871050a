"""Permutation importance: how much a program's output depends on each of its columns."""

from collections.abc import Callable

import numpy as np

from mdlcode.model.record import ModelRecord
from mdlcode.model.scoring import Scorer
from mdlcode.tables import Table
from mdlcode.utils.arrays import Float64Array

_N_ROW_PAIRS = 8_192  # more give less sampling noise, and make every `fit` slower


def compute_importances(
    record: ModelRecord, table: Table, weights: Float64Array | None = None
) -> dict[str, float]:
    """Return each column's share of the mean absolute change in the program's output.

    The change comes from replacing the column's value with that of another random row. The output
    is the number or the class probabilities. The shares sum to 1, unless all are 0.
    """
    predict = _get_predictor(record)
    row_indices, donor_indices = np.random.default_rng(0).choice(
        table.n_rows, (2, _N_ROW_PAIRS), p=None if weights is None else weights / weights.sum()
    )
    columns = {name: table[name].take_rows(row_indices) for name in record.program.columns}
    outputs = predict(Table(columns, _N_ROW_PAIRS))
    changes = {}
    for name in columns:
        permuted = Table(columns | {name: table[name].take_rows(donor_indices)}, _N_ROW_PAIRS)
        changes[name] = float(np.nansum(np.abs(predict(permuted) - outputs) / _N_ROW_PAIRS))
    total = sum(changes.values()) or 1
    return {name: change / total for name, change in changes.items()}


def _get_predictor(record: ModelRecord) -> Callable[[Table], Float64Array]:
    if record.settings.task != "regression":
        scorer = Scorer.from_record(record)
        if scorer.has_probabilities:
            return scorer.predict_probabilities
    return record.program.predict_values
