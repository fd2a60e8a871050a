"""Makes every format a function of the pilot rows alone, as the certificate requires.

The pilot is drawn from a digest of the parsed values, so formats are first inferred from all rows.
They are then inferred again from the pilot. Where the two differ, the pilot's format is applied,
or the table is refused if that would misread or lose a column.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import msgspec
import polars as pl

from mdlcode.errors import MDLCodeError
from mdlcode.tables.column import Column
from mdlcode.tables.formats import ColumnFormat
from mdlcode.tables.parsing.column_parser import ParsedColumn
from mdlcode.tables.parsing.table_parser import ParseContext, make_ambiguity_error, parse_table
from mdlcode.tables.parsing.unparsed import find_unparsed_example
from mdlcode.tables.table import Table
from mdlcode.utils.arrays import Array

_PILOT_REASON = ", and the pilot rows alone do not determine which"


@dataclass(frozen=True, eq=False)
class PilotFormatResolver:
    """Holds the text of the columns whose formats were inferred.

    Attributes
    ----------
    ambiguous_texts : for each column, as in `ParsedColumn`.
    row_indices : the table's rows among `values`, or None for all of them.
    """

    values: Mapping[str, pl.Series]
    ambiguous_texts: Mapping[str, Mapping[str, str]]
    context: ParseContext
    row_indices: Array | None = None

    def take_rows(self, row_indices: Array) -> "PilotFormatResolver":
        return replace(self, row_indices=self._map_rows(row_indices))

    def apply_pilot_formats(self, table: Table, pilot_indices: Array) -> Table:
        rows = self._map_rows(pilot_indices)
        pilot_values = {name: values.gather(rows) for name, values in self.values.items()}
        columns, formats = dict(table), dict(table.column_formats)
        for name, pilot in parse_table(pilot_values, self.context).columns.items():
            ambiguous_texts = self.ambiguous_texts[name]
            if _needs_parsing_again(formats[name], pilot.column_format):
                parsed = self._parse_again(name, pilot.column_format)
                _check_not_lost(name, table, parsed.column, formats[name], len(pilot_indices))
                columns[name], formats[name] = parsed.column, parsed.column_format
                ambiguous_texts = parsed.ambiguous_texts
            formats[name] = _merge_formats(
                name, formats[name], pilot.column_format, ambiguous_texts
            )
        return Table({name: columns[name] for name in table}, table.n_rows, formats)

    def _map_rows(self, row_indices: Array) -> Array:
        return row_indices if self.row_indices is None else self.row_indices[row_indices]

    def _parse_again(self, name: str, pilot_format: ColumnFormat) -> ParsedColumn:
        values = self.values[name]
        if self.row_indices is not None:
            values = values.gather(self.row_indices)
        context = replace(self.context, training_formats={name: pilot_format})
        return parse_table({name: values}, context).columns[name]


def _get_conversion(column_format: ColumnFormat) -> tuple[str | None, str, str]:
    """Return the fields that select the parser. Times and durations share one."""
    value_type = "time" if column_format.value_type == "duration" else column_format.value_type
    return value_type, column_format.prefix, column_format.suffix


def _needs_parsing_again(table_format: ColumnFormat, pilot_format: ColumnFormat) -> bool:
    if _get_conversion(table_format) == _get_conversion(pilot_format):
        return False
    has_only_default_dates = table_format.value_type == "date" and not table_format.time_patterns
    return not (has_only_default_dates and _get_conversion(pilot_format) == (None, "", ""))


def _check_not_lost(
    name: str, table: Table, column: Column, table_format: ColumnFormat, n_pilot_rows: int
) -> None:
    """Refuse if the pilot's format turns numbers or dates into categories that cannot serve."""
    example = find_unparsed_example(column)
    if example is None and name in table:  # a regression target is not among the columns
        return
    entry = table_format.value_type or f"{table_format.prefix} # {table_format.suffix}".strip()
    entry = {"duration": "time", "#": "text"}.get(entry, entry)
    raise MDLCodeError(
        f"The format of column {name!r}{f', as in {example!r},' if example else ''} must come "
        f"from the pilot, and its {n_pilot_rows:,} rows do not show it. Declare the column as "
        f'"{entry}" with --schema, give a larger --pilot, or leave it out with --drop.'
    )


def _merge_formats(
    name: str,
    table_format: ColumnFormat,
    pilot_format: ColumnFormat,
    ambiguous_texts: Mapping[str, str],
) -> ColumnFormat:
    """Return the pilot's choices. All rows may only make a choice undetermined, or refuse."""
    is_same_order = table_format.dayfirst == pilot_format.dayfirst
    is_same = {
        # The point is a fixed default, so it needs no evidence.
        "decimal": (table_format.decimal or ".") == (pilot_format.decimal or "."),
        "dayfirst": is_same_order
        and table_format.dotted_monthfirst == pilot_format.dotted_monthfirst,
        "first_year": table_format.first_year == pilot_format.first_year,
    }
    for option, text in ambiguous_texts.items():
        if not is_same[option] or getattr(table_format, option) is None:
            raise make_ambiguity_error(name, text, option, _PILOT_REASON)
    is_same_type = _get_conversion(table_format) == _get_conversion(pilot_format)
    return msgspec.structs.replace(
        table_format,
        value_type=table_format.value_type if is_same_type else pilot_format.value_type,
        decimal=table_format.decimal if is_same["decimal"] else None,
        ambiguous_decimal=not is_same["decimal"],
        dayfirst=table_format.dayfirst if is_same["dayfirst"] else None,
        first_year=pilot_format.first_year,
    )
