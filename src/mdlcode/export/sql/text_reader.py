"""Reads columns of any type by parsing their text, in SQLite, DuckDB and PostgreSQL."""

import re
import sys
from datetime import datetime
from functools import partial

from mdlcode.errors import MDLCodeError
from mdlcode.export.columns import ColumnToken, InputColumn
from mdlcode.export.sql.dialects import format_number
from mdlcode.export.sql.patterns import DIGITS
from mdlcode.export.sql.query import LINE_BREAK, QueryBuilder
from mdlcode.export.sql.text_parsing import TextParser, is_number_or_date
from mdlcode.model.reading import reads_times
from mdlcode.tables.column import EXACT_FLOATS, EXACT_INTEGERS, MISSING_MARKERS, encode_sort_key
from mdlcode.vocabulary.terms import Threshold

_MAX_NAME_LENGTH = 32  # leaves room for a suffix within PostgreSQL's 63 bytes
_MAX_INTEGER_DIGITS = len(str(EXACT_INTEGERS))


class TextReader:
    """Each `read_*` method defines a value of the column once, and returns its SQL name."""

    def __init__(self, query: QueryBuilder) -> None:
        self._query, self._dialect = query, query.dialect
        self._numbers: dict[InputColumn, str] = {}
        self._times: dict[InputColumn, str] = {}
        # Each holds where the library may read a number or a time that the query cannot.
        self.unreadable_conditions: dict[str, None] = {}

    def define_name(self, column: InputColumn, suffix: str, sql: str, stage: int) -> str:
        stem = re.sub(r"[^a-z0-9]+", "_", column.name.lower())[:_MAX_NAME_LENGTH].strip("_")
        name = f"{stem or 'column'}_{suffix}" if suffix else stem or "column"
        return self._query.define_name(name, sql, stage)

    def is_parsed(self, column: InputColumn, token: ColumnToken) -> bool:
        """Return whether the value that `token` compares is parsed from text of any type."""
        return True

    def read_text(self, column: InputColumn) -> str:
        """Read the trimmed text, which is empty for NULL."""
        sql = self._dialect.render_template("read_text", self._query.reference_source(column.name))
        is_ordered = column.profile.numbers or column.profile.times
        return self.define_name(column, "text" if is_ordered else "", sql, stage=0)

    def read_is_missing(self, column: InputColumn) -> str:
        text = self._dialect.render_template("read_text", self._query.reference_source(column.name))
        lowercase = self._dialect.render_template("case_sensitive", f"LOWER({text})")
        markers = ", ".join(map(self._dialect.format_literal, ["", *sorted(MISSING_MARKERS)]))
        sql = f"{lowercase}{LINE_BREAK}  IN ({markers})"
        return self.define_name(column, "is_missing", sql, stage=0)

    def read_number(self, column: InputColumn) -> str:
        return self.read_any_number(column)

    def read_any_number(self, column: InputColumn) -> str:
        """Read a number from a column that may also hold text."""
        if column not in self._numbers:
            self._numbers[column], is_unreadable = self._make_parser(column).parse_number()
            self.unreadable_conditions[is_unreadable] = None
        return self._numbers[column]

    def read_time(self, column: InputColumn) -> str:
        """Read a timestamp as microseconds since 1970 in UTC."""
        if column not in self._times:
            self._times[column], is_unreadable = self._make_parser(column).parse_time()
            self.unreadable_conditions[is_unreadable] = None
        return self._times[column]

    def read_ordered_value(self, column: InputColumn, token: ColumnToken) -> str:
        return self.read_time(column) if reads_times(token) else self.read_number(column)

    def detect_number_or_date(self, column: InputColumn) -> str | None:
        """Return the condition that a category column holds a plain number or an ISO date."""
        return is_number_or_date(self.read_text(column))

    def read_operand(self, column: InputColumn) -> str:
        """Read a number for arithmetic. Engines differ on infinities, so those are unreadable."""
        number = self.read_number(column)
        self.unreadable_conditions[f"ABS({number}) >= {sys.float_info.max!r}"] = None
        return number

    def compare_threshold(self, column: InputColumn, operator: str, threshold: Threshold) -> str:
        if isinstance(threshold, datetime):
            return self._compare_time(column, operator, threshold)
        if EXACT_FLOATS <= abs(threshold) < EXACT_INTEGERS:
            return self._compare_long_integer(column, operator, int(threshold))
        return f"{self.read_number(column)} {operator} {format_number(threshold)}"

    def _compare_time(self, column: InputColumn, operator: str, threshold: datetime) -> str:
        microseconds = int(encode_sort_key(threshold).real)
        return f"{self.read_time(column)} {operator} {microseconds} /* {threshold} */"

    def _compare_long_integer(self, column: InputColumn, operator: str, threshold: int) -> str:
        """Compare digits near a threshold at which doubles cannot distinguish integers."""
        number, nearest = self.read_number(column), float(threshold)
        digits = f"LTRIM({self.read_text(column)}, '+-')"
        padded = f"SUBSTR('{'0' * _MAX_INTEGER_DIGITS}' || {digits}, LENGTH({digits}) + 1)"
        operands = [padded, f"'{abs(threshold):0{_MAX_INTEGER_DIGITS}}'"]
        exact = f" {operator} ".join(operands if threshold > 0 else reversed(operands))
        is_near = f"ABS({number} / {nearest:.17e} - 1) < 1e-9 AND LTRIM({digits}, {DIGITS}) = ''"
        if nearest > threshold:
            operator = {">": ">=", "<=": "<"}[operator]
        return f"CASE WHEN {is_near} THEN {exact} ELSE {number} {operator} {nearest:.17e} END"

    def _make_parser(self, column: InputColumn) -> TextParser:
        if not self._dialect.can_parse_text:
            raise MDLCodeError(
                f"on_unknown='null' must distinguish numbers from text in column {column.name!r}, "
                f"which is supported for sqlite, duckdb and postgres, not for {self._dialect.name}."
            )
        return TextParser(
            self._dialect,
            column.column_format,
            self._query.reference_source(column.name),
            self.read_text(column),
            partial(self.define_name, column),
        )
