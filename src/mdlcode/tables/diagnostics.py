"""Checks that a training table was read as its author meant. They never change a value."""

import logging
from collections.abc import Sequence

from mdlcode.errors import MDLCodeError
from mdlcode.tables.column import Column, is_missing_marker
from mdlcode.tables.formats import ColumnFormat
from mdlcode.tables.options import ReadOptions, Schema, get_declared_type, list_text_columns
from mdlcode.tables.parsing.unparsed import find_unparsed_example
from mdlcode.tables.table import Table
from mdlcode.tables.targets import make_label_key

_MAX_COMPARED_CATEGORIES = 1_000

_log = logging.getLogger("mdlcode")


def check_columns(table: Table, schema: Schema, read_options: ReadOptions) -> None:
    """Refuse a column of numbers or dates that no format fits, and log likely mistakes."""
    text_columns = list_text_columns(schema)
    for name, column in table.items():
        texts = column.texts[:_MAX_COMPARED_CATEGORIES]
        categories = [text for text in texts if not is_missing_marker(text)]
        if categories and name not in text_columns and read_options.reader_version > 1:
            _check_is_parsed(name, column, get_declared_type(schema.get(name)))
        message = categories and (_describe_stray_texts(column) or _describe_duplicate(categories))
        if message := message or _describe_unit(table.column_formats.get(name, ColumnFormat())):
            _log.warning(f"In column {name!r}, {message}.")


def _check_is_parsed(name: str, column: Column, declared_type: object) -> None:
    example = find_unparsed_example(column)
    if example is None and declared_type in ("number", "date") and not column.is_ordered().any():
        example = next(text for text in column.texts if not is_missing_marker(text))
    if example is not None:
        raise MDLCodeError(
            f"Column {name!r} seems to hold numbers or dates, but no format fits {example[:60]!r} "
            'and its other values. With --schema, give its format, such as "%d.%m.%y", "time" or '
            '"# kg", or declare it as "text". Or leave it out with --drop.'
        )


def _describe_stray_texts(column: Column) -> str | None:
    if column.codes is None or (column.numbers is None and column.times is None):
        return None
    is_ordered = column.is_ordered()
    is_stray = ~is_ordered & ~column.is_missing()
    n_stray = int(is_stray.sum())
    if not 0 < n_stray < is_ordered.sum() / 4:
        return None
    count = f"{n_stray:,} cell{'s are' if n_stray > 1 else ' is'}"
    example = column.texts[column.codes[is_stray.argmax()]][:40]
    return f"{count} text among {'numbers' if column.times is None else 'dates'}: {example!r}"


def _describe_duplicate(categories: Sequence[str]) -> str | None:
    first_text_by_key: dict[str, str] = {}
    for text in categories:
        first_text = first_text_by_key.setdefault(make_label_key(text), text)
        if first_text != text and len(text) > 1:
            return f"{first_text!r} and {text!r} count as two categories"
    return None


def _describe_unit(column_format: ColumnFormat) -> str | None:
    if column_format.value_type == "time":
        return "times are compared as seconds since midnight"
    return "durations are compared in seconds" if column_format.value_type == "duration" else None
