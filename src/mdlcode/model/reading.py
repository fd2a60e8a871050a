"""Reads new rows in the formats of the training table, and finds values that it did not cover."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any

from msgspec.structs import replace

from mdlcode.model.record import ModelRecord
from mdlcode.tables import ColumnFormat, ReadOptions, Source, Table, make_table, open_batches
from mdlcode.tables.drift import DriftCounter
from mdlcode.tables.names import make_category_key
from mdlcode.tables.options import list_text_columns
from mdlcode.tables.profiles import UnknownValueMasks, classify_values, match_categories
from mdlcode.vocabulary.terms import ColumnValue, Cut, Equals, Interval, Subset, Token

_log = logging.getLogger("mdlcode")


def get_read_options(record: ModelRecord, read_options: ReadOptions) -> ReadOptions:
    """Return `read_options` with the reader version that `record` was trained with."""
    return replace(read_options, reader_version=record.settings.read_options.reader_version)


def read_with_training_formats(
    record: ModelRecord,
    data: Any,
    read_options: ReadOptions,
    others: Sequence[str] = (),
    columns: Sequence[str] | None = None,
) -> Iterator[tuple[Source, Table]]:
    """Yield each batch of `data`, with a table of `columns`, by default those of the program.

    `data` must also have the columns `others`. After the last batch, values unlike those of
    training are logged.
    """
    read_options = get_read_options(record, read_options)
    names = record.program.columns if columns is None else columns
    required_names = list(dict.fromkeys([*names, *others]))
    text_columns = list_text_columns(record.settings.schema or {})
    formats = {name: record.column_formats.get(name, ColumnFormat()) for name in names}
    texts_by_key = {name: map_category_keys(record, name) for name in names}
    drift = DriftCounter()
    has_percent: dict[str, bool] = {}
    for index, source in enumerate(open_batches(data, read_options, required_names)):
        source.check_names(required_names)
        table = make_table(
            source, names, read_options, text_columns, formats, is_continuation=index > 0
        )
        matched = {name: match_categories(table[name], texts_by_key[name]) for name in names}
        table = Table(matched, table.n_rows, table.column_formats)
        for name, batch_format in table.column_formats.items() if table.n_rows else ():
            formats[name] = _carry_over_format(formats[name], batch_format)
            has_percent[name] = has_percent.get(name, False) or batch_format.percent
        for name, masks in find_unknown_values(record, table).items():
            drift.add_column(name, table[name], record.profiles[name], masks)
        yield source, table
    for message in (*drift.list_messages(), *_describe_percent_changes(record, has_percent)):
        _log.warning(message)


def find_unknown_values(record: ModelRecord, table: Table) -> dict[str, UnknownValueMasks]:
    """For each column of the program, mark the rows whose value training does not cover."""
    numeric_columns = {
        token.column
        for token in record.program.tokens
        if isinstance(token, Cut | Interval | ColumnValue) and not reads_times(token)
    }
    return {
        name: classify_values(
            table[name],
            profile,
            _list_program_texts(record, name),
            compares_numbers=name in numeric_columns,
            matches_keys=record.settings.read_options.reader_version > 1,
        )
        for name, profile in record.profiles.items()
        if name in table
    }


def map_category_keys(record: ModelRecord, column: str) -> dict[str, str]:
    """Map category keys to the program's texts, where no other training value had the same key."""
    profile = record.profiles.get(column)
    if profile is None or record.settings.read_options.reader_version == 1:
        return {}
    texts = [text for text in _list_program_texts(record, column) if text]
    keys = list(map(make_category_key, texts))
    return {
        key: text
        for key, text in zip(keys, texts, strict=True)
        if profile.is_unambiguous_key(key) and keys.count(key) == 1 and profile.may_contain(text)
    }


def reads_times(token: Token) -> bool:
    """Return whether `token` compares its column with a date."""
    if isinstance(token, Interval):
        return isinstance(token.low, datetime)
    return isinstance(token, Cut) and isinstance(token.threshold, datetime)


def _list_program_texts(record: ModelRecord, column: str) -> list[str]:
    texts: list[str] = []
    for token in record.program.tokens:
        if isinstance(token, Equals | Subset) and token.column == column:
            texts += token.texts if isinstance(token, Subset) else [token.text]
    return list(dict.fromkeys(texts))


def _carry_over_format(known: ColumnFormat, batch: ColumnFormat) -> ColumnFormat:
    """Return the format for later batches: what one batch determined holds for the rest."""
    return replace(
        known,
        decimal=batch.decimal or known.decimal,
        dayfirst=known.dayfirst if batch.dayfirst is None else batch.dayfirst,
        dotted_monthfirst=known.dotted_monthfirst or batch.dotted_monthfirst,
    )


def _describe_percent_changes(record: ModelRecord, has_percent: Mapping[str, bool]) -> list[str]:
    return [
        f"Column {name!r} has % signs "
        f"{'here but not in training' if is_percent else 'in training but not here'}, "
        "and 5% is read as 0.05."
        for name, is_percent in has_percent.items()
        if is_percent != record.column_formats.get(name, ColumnFormat()).percent
    ]
