"""Parsing of a table's text columns, which share evidence on the decimal mark and date order."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from mdlcode.errors import MDLCodeError
from mdlcode.tables.formats import ColumnFormat
from mdlcode.tables.options import Range, ReadOptions, Schema
from mdlcode.tables.parsing.alternatives import collect_evidence, get_only_option
from mdlcode.tables.parsing.arrays import factorise_texts
from mdlcode.tables.parsing.column_parser import ColumnParser, ParsedColumn
from mdlcode.tables.parsing.default_dates import find_date_candidates, parse_default_dates
from mdlcode.tables.parsing.text_column import TextColumn, scan_columns, scan_without_numbers
from mdlcode.tables.parsing.value_types import get_declared_format, infer_value_type
from mdlcode.utils.arrays import Float64Array

_HINTS = {
    "decimal": "Give the decimal mark, with --decimal . or --decimal ,",
    "dayfirst": "Give the order, with --dayfirst or --monthfirst.",
    "first_year": "Write its year with four digits, or give a larger --pilot.",
}


@dataclass(frozen=True)
class ParseContext:
    """What is known about the columns apart from their values.

    Attributes
    ----------
    training_formats : the formats to read new rows in, or None to infer formats.
    separator : the field separator, if the columns come from delimited text.
    is_continuation : earlier rows of the same table were already read in `training_formats`.
    """

    read_options: ReadOptions
    schema: Schema = field(default_factory=dict)
    training_formats: Mapping[str, ColumnFormat] | None = None
    separator: str | None = None
    is_continuation: bool = False


@dataclass(frozen=True)
class ParsedTable:
    """`inferred_names` are the columns whose format could differ on a subset of the rows."""

    columns: dict[str, ParsedColumn]
    inferred_names: list[str]


def parse_table(values: Mapping[str, pl.Series], context: ParseContext) -> ParsedTable:
    """Parse text columns. Call `check_resolved` before using their values."""
    texts = dict(zip(values, scan_columns(list(values.values())), strict=True))
    fixed_formats = {name: _get_fixed_format(name, context) for name in values}
    for name, fixed_format in fixed_formats.items():
        if fixed_format and fixed_format.declared_pattern:
            texts[name] = scan_without_numbers(values[name])
    default_dates = _parse_default_dates(texts)
    parsers = {}
    columns = {}
    name = ""
    try:
        for name, text in texts.items():
            dates = default_dates.get(name, {})
            column_format = fixed_formats[name] or _infer_format(
                text, dates, context.schema.get(name)
            )
            parsers[name] = ColumnParser(text, column_format, dates, context.read_options)
        resolver = _OptionResolver(parsers, context)
        for name, parser in parsers.items():
            columns[name] = parser.apply_options(
                resolver.resolve_decimal(name),
                resolver.resolve_dayfirst(name),
                compare_marks=name in resolver.decimal_names,
                is_fixed=context.training_formats is not None,
            )
    except MDLCodeError as error:
        raise MDLCodeError(f"In column {name!r}: {error}") from None
    inferred_names = [
        name for name in texts if name in default_dates or name in resolver.decimal_names
    ]
    return ParsedTable(columns, inferred_names)


def check_resolved(name: str, parsed: ParsedColumn) -> None:
    """Raise `MDLCodeError` if a value depends on an option that is undetermined."""
    for option, text in parsed.ambiguous_texts.items():
        if getattr(parsed.column_format, option) is None:
            raise make_ambiguity_error(name, text, option)


def make_ambiguity_error(name: str, text: str, option: str, reason: str = "") -> MDLCodeError:
    return MDLCodeError(
        f"In column {name!r}, {text!r} can be read in two ways{reason}. {_HINTS[option]}"
    )


class _OptionResolver:
    """Chooses `decimal` and `dayfirst`: from the options, else the column, else the table."""

    def __init__(self, parsers: Mapping[str, ColumnParser], context: ParseContext) -> None:
        self._parsers, self._context, self._options = parsers, context, context.read_options
        # Separators are evidence from version 2: semicolons usually accompany decimal commas.
        self._separator = context.separator if self._options.reader_version > 1 else None
        self.decimal_names = {
            name for name, parser in parsers.items() if parser.has_formatted_numbers
        }
        if self._may_have_decimal_commas():
            self.decimal_names = {name for name, parser in parsers.items() if parser.has_numbers}
        self._decimals = collect_evidence(parsers[name].numbers for name in self.decimal_names)
        self._orders = collect_evidence(parser.dates for parser in parsers.values())

    def resolve_decimal(self, name: str) -> str | None:
        parser = self._parsers[name]
        training_mark = parser.column_format.decimal
        if self._options.decimal is not None or name not in self.decimal_names:
            return self._options.decimal or training_mark
        numbers = parser.numbers
        if len(numbers.evidence) == 1 and not self._context.is_continuation:
            return min(numbers.evidence)
        evidence = numbers.evidence or self._decimals
        decimals = evidence | {training_mark} if training_mark else evidence
        if numbers.ambiguous_text is None or parser.has_commas():
            return get_only_option(decimals)
        # Only points are ambiguous here, as in 1.234.
        if not decimals:
            is_open = self._separator == ";" or parser.column_format.ambiguous_decimal
            return None if is_open else "."
        if self._separator == "," and not evidence and not self._context.is_continuation:
            return None if training_mark == "," else training_mark
        return get_only_option(decimals)

    def resolve_dayfirst(self, name: str) -> bool | None:
        parser = self._parsers[name]
        training_order = parser.column_format.dayfirst
        if self._options.dayfirst is not None:
            return self._options.dayfirst
        if parser.dates is None:
            return training_order
        evidence = parser.dates.evidence or self._orders
        return get_only_option(evidence if training_order is None else evidence | {training_order})

    def _may_have_decimal_commas(self) -> bool:
        formats = [parser.column_format for parser in self._parsers.values()]
        formatted = (self._parsers[name].numbers for name in self.decimal_names)
        return (
            self._options.decimal == ","
            or self._separator == ";"
            or any(known.decimal == "," or known.ambiguous_decimal for known in formats)
            or any("," in numbers.evidence or numbers.ambiguous_text for numbers in formatted)
        )


def _get_fixed_format(name: str, context: ParseContext) -> ColumnFormat | None:
    """Return the format that training or the schema gives, or None if it must be inferred."""
    if context.training_formats is not None:
        return context.training_formats.get(name, ColumnFormat())
    if context.read_options.reader_version == 1:
        return ColumnFormat()
    return get_declared_format(context.schema.get(name))


def _infer_format(
    text: TextColumn, default_dates: dict[bool, Float64Array], declaration: object
) -> ColumnFormat:
    if not default_dates:
        return ColumnFormat()
    is_default_date = ~(np.isnan(default_dates[True]) & np.isnan(default_dates[False]))
    is_numeric = declaration == "number" or isinstance(declaration, Range)
    return infer_value_type(text, is_default_date, is_numeric)


def _parse_default_dates(texts: Mapping[str, TextColumn]) -> dict[str, dict[bool, Float64Array]]:
    """Parse the candidates of all columns in one call, which has a fixed cost of milliseconds."""
    candidates = {name: text.candidates for name, text in texts.items() if len(text.candidates)}
    if not candidates:
        return {}
    concatenated = pl.concat(candidates.values())
    is_date_candidate = find_date_candidates(concatenated)
    dates = {dayfirst: np.full(len(concatenated), np.nan) for dayfirst in (True, False)}
    if is_date_candidate.any():
        codes, distinct = factorise_texts(concatenated.filter(is_date_candidate))
        for dayfirst, values in parse_default_dates(distinct).items():
            dates[dayfirst][is_date_candidate] = values[codes]
    stops = np.cumsum([len(series) for series in candidates.values()])
    return {
        name: {dayfirst: values[stop - len(series) : stop] for dayfirst, values in dates.items()}
        for (name, series), stop in zip(candidates.items(), stops, strict=True)
    }
