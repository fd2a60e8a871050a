"""Converts the columns of a `Source` to a `Table`."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from mdlcode.errors import MDLCodeError
from mdlcode.tables.column import Column
from mdlcode.tables.formats import ColumnFormat
from mdlcode.tables.io.opening import open_source
from mdlcode.tables.io.sources import Source
from mdlcode.tables.options import ReadOptions, Schema
from mdlcode.tables.series import (
    as_text,
    convert_series,
    get_value_type,
    is_numeric_dtype,
    is_pandas,
)
from mdlcode.tables.table import BinaryTable, Table
from mdlcode.utils.arrays import Array

if TYPE_CHECKING:
    import polars as pl

DEFAULT_READ_OPTIONS = ReadOptions()

_N_PROBED_ROWS = 64  # of the first column, before the whole table is tested for 0 and 1


def read_prediction_table(
    data: Any,
    names: Sequence[str],
    read_options: ReadOptions = DEFAULT_READ_OPTIONS,
    text_columns: Collection[str] = (),
    training_formats: Mapping[str, ColumnFormat] | None = None,
) -> Table:
    """Read the columns `names` of a path, frame or array. A `Table` is returned unchanged.

    Without `training_formats`, it is unknown whether training read ``36 months`` as a number or as
    a category. Such a value is then both.
    """
    if isinstance(data, Table):
        return data
    source = open_source(data, read_options, names)
    if training_formats is not None:
        return make_table(source, names, read_options, text_columns, training_formats)
    schema: Schema = dict.fromkeys(names, "number")
    table = make_table(source, names, read_options, text_columns, schema=schema)
    plain_formats = {
        name: ColumnFormat(inferred.decimal, inferred.dayfirst)
        for name, inferred in table.column_formats.items()
        if inferred.prefix
        or inferred.suffix
        or inferred.time_patterns
        or inferred.duration_patterns
    }
    columns = dict(table)
    plain_table = make_table(source, list(plain_formats), read_options, (), plain_formats)
    for name, plain in plain_table.items():
        columns[name] = replace(columns[name], codes=plain.codes, texts=plain.texts)
    return Table(columns, table.n_rows, table.column_formats)


def make_table(
    source: Source,
    names: Sequence[str],
    read_options: ReadOptions = DEFAULT_READ_OPTIONS,
    text_columns: Collection[str] = (),
    training_formats: Mapping[str, ColumnFormat] | None = None,
    *,
    schema: Schema | None = None,
    is_continuation: bool = False,
) -> Table:
    """Convert the columns `names`. The values of `text_columns` all become categories.

    Text is read in `training_formats`, or else in formats inferred from `schema` and the values.
    `is_continuation` says that earlier rows of the same table were read in `training_formats`.
    """
    source.check_names(names)
    version = read_options.reader_version
    columns: dict[str, Column] = {}
    formats: dict[str, ColumnFormat] = {}
    unparsed: dict[str, pl.Series] = {}
    for name in names:
        series = source.get_series(name)
        converted = _convert_column(name, series, name in text_columns, version)
        if isinstance(converted, Column):
            columns[name] = converted
        else:
            unparsed[name] = converted
        if version > 1 and name not in text_columns and (value_type := get_value_type(series)):
            formats[name] = ColumnFormat(value_type=value_type)
    if not unparsed:
        return Table(columns, source.n_rows, formats)

    from mdlcode.tables.parsing.pilot_formats import PilotFormatResolver
    from mdlcode.tables.parsing.table_parser import ParseContext, check_resolved, parse_table

    context = ParseContext(
        read_options, schema or {}, training_formats, source.separator, is_continuation
    )
    parsed_table = parse_table(unparsed, context)
    for name, parsed in parsed_table.columns.items():
        check_resolved(name, parsed)
        columns[name] = parsed.column
        formats.setdefault(name, parsed.column_format)
    resolver = None
    if parsed_table.inferred_names and training_formats is None and version > 1:
        resolver = PilotFormatResolver(
            {name: unparsed[name] for name in parsed_table.inferred_names},
            {name: parsed.ambiguous_texts for name, parsed in parsed_table.columns.items()},
            context,
        )
    return Table({name: columns[name] for name in names}, source.n_rows, formats, resolver)


def make_binary_table(source: Source, names: Sequence[str]) -> BinaryTable | None:
    """Return the columns as one matrix, or None unless they share a dtype and hold only 0 and 1."""
    if not names or source.from_text:
        return None
    series = source.get_series(names[0])
    first_values = np.asarray((series.array if is_pandas(series) else series)[:_N_PROBED_ROWS])
    if not (is_numeric_dtype(first_values.dtype) and _is_binary(first_values)):
        return None
    source.check_names(names)
    matrix = source.stack_numeric_columns(names)
    if matrix is None or not (matrix.dtype.kind == "b" or _is_binary(matrix)):
        return None
    return BinaryTable(names, np.ascontiguousarray(matrix != 0), matrix.dtype.kind == "b")


def _convert_column(name: str, series: Any, is_text: bool, version: int) -> "Column | pl.Series":
    try:
        if not is_text:
            return convert_series(series, version)
        from mdlcode.tables.parsing.text_column import build_category_column

        return build_category_column(as_text(series, version))
    except MDLCodeError as error:
        raise MDLCodeError(f"Cannot use the column {name!r}. {error}") from None


def _is_binary(values: Array) -> bool:
    return bool(((values == 0) | (values == 1)).all())
