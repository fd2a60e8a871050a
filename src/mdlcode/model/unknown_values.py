"""What `on_unknown` does with the rows whose decision path reads a value unlike any in training."""

from typing import Literal, get_args

import numpy as np

from mdlcode.errors import MDLCodeError
from mdlcode.grammar.decision_path import find_rows_reading
from mdlcode.model.reading import find_unknown_values
from mdlcode.model.record import ModelRecord
from mdlcode.tables import Source, Table
from mdlcode.tables.series import as_text
from mdlcode.utils.arrays import Mask
from mdlcode.vocabulary import ColumnValue, Condition, Equals, Missing, Subset

OnUnknown = Literal["error", "predict", "null"]

_MAX_EXAMPLE_LENGTH = 40


def check_on_unknown(on_unknown: str) -> None:
    if on_unknown not in get_args(OnUnknown):
        raise MDLCodeError(f"on_unknown must be 'error', 'predict' or 'null', not {on_unknown!r}.")


def find_withheld_rows(record: ModelRecord, table: Table) -> Mask:
    """Mark the rows that get no prediction under on_unknown="null"."""
    masks_by_column = find_unknown_values(record, table)

    def get_mask(token: Condition | ColumnValue) -> Mask | bool:
        missing = False if _tests_missing(token) else table[token.column].is_missing()
        if (masks := masks_by_column.get(token.column)) is None:
            return missing
        return masks.unseen_type | masks.unseen_category | (masks.missing & missing)

    return find_rows_reading(record.program.tokens, table, get_mask)


def refuse_unseen_types(record: ModelRecord, source: Source, table: Table, first_row: int) -> None:
    """`first_row` is the index of this batch's first row in the whole table."""
    for name, masks in find_unknown_values(record, table).items():
        is_read = _find_rows_reading_column(record, table, name, masks.unseen_type)
        if is_read.any():
            row = int(is_read.argmax())
            value = as_text(source.get_series(name))[row]
            raise MDLCodeError(
                f"In row {first_row + row + 1:,}, column {name!r} has the value "
                f"{value[:_MAX_EXAMPLE_LENGTH]!r}, of a type that training never saw there. "
                "Correct it, or set on_unknown (--on-unknown) to null or predict."
            )


def _find_rows_reading_column(record: ModelRecord, table: Table, name: str, mask: Mask) -> Mask:
    if not mask.any():
        return np.zeros(table.n_rows, np.bool_)
    tokens = record.program.tokens
    return find_rows_reading(tokens, table, lambda token: token.column == name and mask)


def _tests_missing(token: Condition | ColumnValue) -> bool:
    if isinstance(token, Equals | Subset):
        return "" in (token.texts if isinstance(token, Subset) else [token.text])
    return isinstance(token, Missing)
