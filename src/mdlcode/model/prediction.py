"""Running a model on new rows."""

from collections.abc import Callable, Iterator, Sequence
from math import inf
from typing import Any, NamedTuple

import numpy as np

from mdlcode.errors import MDLCodeError
from mdlcode.model.reading import read_with_training_formats
from mdlcode.model.record import ModelRecord
from mdlcode.model.unknown_values import (
    OnUnknown,
    check_on_unknown,
    find_withheld_rows,
    refuse_unseen_types,
)
from mdlcode.tables import ReadOptions, Source, Table
from mdlcode.utils.arrays import Array, Float64Array, Mask


class Batch(NamedTuple):
    """Consecutive new rows. `is_withheld` is None unless on_unknown is "null"."""

    source: Source
    table: Table
    is_withheld: Mask | None


def read_batches(
    record: ModelRecord,
    data: Any,
    read_options: ReadOptions,
    on_unknown: OnUnknown,
    other_columns: Sequence[str] = (),
) -> Iterator[Batch]:
    check_on_unknown(on_unknown)
    first_row = 0
    for source, table in read_with_training_formats(record, data, read_options, other_columns):
        if on_unknown == "error":
            refuse_unseen_types(record, source, table, first_row)
        first_row += table.n_rows
        yield Batch(
            source, table, find_withheld_rows(record, table) if on_unknown == "null" else None
        )


def apply_to_rows(
    function: Callable[[Table], Array],
    record: ModelRecord,
    data: Any,
    read_options: ReadOptions,
    on_unknown: OnUnknown,
) -> Array:
    """Return `function`'s value for each row. A withheld float is NaN, and any other value None."""
    results = []
    for _, table, is_withheld in read_batches(record, data, read_options, on_unknown):
        values = function(table)
        if is_withheld is not None:
            values = values.astype(np.float64 if values.dtype.kind == "f" else object)
            values[is_withheld] = None
        results.append(values)
    return results[0] if len(results) == 1 else np.concatenate(results)


def predict_intervals(record: ModelRecord, table: Table) -> Float64Array:
    if record.settings.task != "regression":
        raise MDLCodeError("predict_interval needs a regression model, and this is a classifier.")
    radius = inf if record.interval_radius is None else record.interval_radius
    return np.add.outer(record.program.predict_values(table), [-radius, radius])
