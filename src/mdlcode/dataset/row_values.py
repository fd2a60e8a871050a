"""Options that give one value per row, as a column's name or as an array."""

from typing import Any

from mdlcode.errors import MDLCodeError
from mdlcode.tables import Column, ReadOptions, Source, make_table, open_source
from mdlcode.tables.loader import get_target_name, get_target_series
from mdlcode.utils.arrays import Mask


def read_row_values(
    option_name: str,
    value: Any,
    source: Source,
    read_options: ReadOptions,
    has_label: Mask,
    *,
    as_text: bool = False,
) -> Column:
    """Return the option's values on the labelled rows."""
    if (name := get_target_name(value)) is None:
        try:
            series = get_target_series(source, value)
        except MDLCodeError:
            raise MDLCodeError(
                f"{option_name} must be a column name or a one-dimensional array of "
                f"{source.n_rows:,} values, one per row."
            ) from None
        name, source = option_name, open_source({option_name: series}, read_options)
    column = make_table(source, [name], read_options, [name] if as_text else [])[name]
    return column if has_label.all() else column.take_rows(has_label.nonzero()[0])
