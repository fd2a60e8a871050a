"""SQL that parses numbers, timestamps and durations from text.

It uses only functions that SQLite, DuckDB and PostgreSQL share, so no regular expression, and it
does not depend on the collation or the time zone. Text is validated before every cast, because
SQLite casts any text to 0 and the others raise an error.
"""

import sys
from collections.abc import Callable
from typing import NamedTuple

from mdlcode.export.sql.dialects import Dialect
from mdlcode.export.sql.patterns import (
    DIGITS,
    LAST_PATTERN_STAGE,
    PatternParser,
    format_case,
    is_digits,
    join_conditions,
)
from mdlcode.export.sql.query import LINE_BREAK
from mdlcode.tables import ColumnFormat

_NUMBER_PUNCTUATION = " +-−.,'’%()$€£¥₹₽₩"
_DAYS_BEFORE_1970 = 719_469  # counted as `_count_days` does, from 1 March of the year 0
_IS_SQLITE = "CAST(TRUE AS TEXT) = '1'"


class ParsedValue(NamedTuple):
    name: str
    is_unreadable: str  # holds where the library may read a value although `name` is NULL


class TextParser:
    def __init__(
        self,
        dialect: Dialect,
        column_format: ColumnFormat,
        source: str,
        text: str,
        define_name: Callable[[str, str, int], str],
    ) -> None:
        """`source` is the table's column and `text` the name of its trimmed text."""
        self._dialect, self._format = dialect, column_format
        self._source, self._text = source, text
        self._define_name = define_name
        self._patterns = PatternParser(dialect, column_format, text, define_name)

    def parse_number(self) -> ParsedValue:
        text = self._remove_separators(self._remove_affixes())
        is_signed = f"SUBSTR({text}, 1, 1) IN ('+', '-')"
        unsigned_sql = f"LOWER(SUBSTR({text}, CASE WHEN {is_signed} THEN 2 ELSE 1 END))"
        unsigned = self._define_name("unsigned", unsigned_sql, 4)
        sign = f"CASE WHEN {text} LIKE '-%' THEN -1 ELSE 1 END"
        values_by_condition = {
            _is_plain_number(unsigned): self._cast_to_double(text),
            # The largest double stands for infinity, which has no portable literal.
            f"{unsigned} IN ('inf', 'infinity')": f"{sys.float_info.max!r} * {sign}",
            f"LOWER({self._text}) = 'true'": "1",
            f"LOWER({self._text}) = 'false'": "0",
        }
        has_units = self._format.value_type in ("time", "duration")
        if has_units:
            seconds = self._patterns.parse_seconds()
            values_by_condition[f"{seconds} IS NOT NULL"] = seconds
        sql = format_case(values_by_condition)
        number = self._define_name("number", sql, LAST_PATTERN_STAGE + 1 if has_units else 5)
        return _make_parsed_value(number, self._may_be_number())

    def parse_time(self) -> ParsedValue:
        """Parse ISO 8601, after converting the column's other patterns to it."""
        text, stage = self._patterns.convert_to_iso(), LAST_PATTERN_STAGE + 1
        tail = f"SUBSTR({text}, 12)"
        zone = f"LTRIM({tail}, '0123456789:.')"
        clock_sql = f"SUBSTR({tail}, 1, LENGTH({tail}) - LENGTH({zone}))"
        clock = self._define_name("clock", clock_sql, stage)
        zone = self._define_name("zone", f"UPPER(TRIM(REPLACE({zone}, ':', '')))", stage)
        digits = self._define_name("digits", _extract_timestamp_digits(text, clock), stage + 1)
        offset = self._define_name("offset", _parse_offset_minutes(zone), stage + 1)
        year, month, day, hour, minute, microsecond = (
            self._define_name(
                name, f"CAST(SUBSTR({digits}, {start}, {width}) AS BIGINT)", stage + 2
            )
            for name, start, width in _TIMESTAMP_FIELDS
        )
        is_valid = join_conditions(
            f"{month} BETWEEN 1 AND 12 AND {hour} < 24 AND {minute} < 60",
            f"{day} BETWEEN 1 AND {_count_month_days(year, month)}",
        )
        minutes = f"({_count_days(year, month, day)} * 24 + {hour}) * 60 + {minute} - {offset}"
        sql = format_case({is_valid: f"({minutes}) * 60000000 + {microsecond}"})
        time = self._define_name("time", sql, stage + 3)
        return _make_parsed_value(time, self._may_be_time())

    def _remove_affixes(self) -> str:
        text, quote = self._text, self._dialect.format_literal
        if prefix := self._format.prefix:
            has_prefix = f"SUBSTR({text}, 1, {len(prefix)}) = {quote(prefix)}"
            sql = format_case({has_prefix: f"LTRIM(SUBSTR({text}, {len(prefix) + 1}))"}, text)
            text = self._define_name("without_prefix", sql, 1)
        if suffix := self._format.suffix:
            length = f"LENGTH({text}) - {len(suffix)}"
            has_suffix = f"{length} > 0 AND SUBSTR({text}, {length} + 1) = {quote(suffix)}"
            sql = format_case({has_suffix: f"RTRIM(SUBSTR({text}, 1, {length}))"}, text)
            text = self._define_name("without_suffix", sql, 2)
        return text

    def _remove_separators(self, text: str) -> str:
        """Remove thousands separators, and replace a decimal comma by a point."""
        decimal = self._format.decimal
        if decimal is None and not self._format.ambiguous_decimal:
            return text
        if decimal is None:
            conditions, replacement = [f"{text} LIKE '%_.___'"], "NULL"
        else:
            separator = "." if decimal == "," else ","
            conditions = [_is_validly_grouped(text, decimal, separator)]
            replacement = f"REPLACE(REPLACE({text}, '{separator}', ''), ',', '.')"
        if decimal != ".":  # the text of a typed number always has a decimal point
            is_text = self._dialect.render_template("is_text", self._source)
            conditions.append(self._define_name("is_text", is_text, 0))
        sql = format_case({join_conditions(*conditions): replacement}, text)
        return self._define_name("plain", sql, 3)

    def _cast_to_double(self, text: str) -> str:
        """SQLite prints a double with only 15 digits, so there the value itself is cast."""
        sql = f"CAST({text} AS DOUBLE PRECISION)"
        if self._dialect.name not in (None, "sqlite") or self._format.value_type:
            return sql
        value = self._define_name("value", self._source, 0)
        is_exact = f"{_IS_SQLITE} AND {text} = {self._text}"
        return f"CASE WHEN {is_exact} THEN CAST({value} AS DOUBLE PRECISION) ELSE {sql} END"

    def _may_be_number(self) -> str:
        text, column_format = self._text, self._format
        if column_format.value_type or column_format.prefix or column_format.suffix:
            return _has_digit(text)
        punctuation = self._dialect.format_literal(_NUMBER_PUNCTUATION)
        body = f"LTRIM({text}, {punctuation})"
        return join_conditions(
            f"{text} NOT LIKE '____-__-__'",
            f"LTRIM({body}, {DIGITS}) <> {body}",
            f"LTRIM(LOWER({body}), {DIGITS} || {punctuation} || 'e') = ''",
            f"LOWER({body}) NOT LIKE '%e'",
        )

    def _may_be_time(self) -> str:
        """Hold for text with a digit that is not a plain number."""
        is_not_number = f"LTRIM(LOWER({self._text}), '+-.e' || {DIGITS}) <> ''"
        has_two_separators = f"REPLACE(LTRIM({self._text}, '-'), '.', '-') LIKE '%-%-%'"
        has_exponent = f"LOWER({self._text}) LIKE '%e%'"
        conditions = [_has_digit(self._text)]
        if not self._format.value_type:
            conditions.append(f"({is_not_number} OR {has_two_separators} AND NOT {has_exponent})")
        return join_conditions(*conditions)


# Name, start and width in the text YYYYMMDDhhmmssffffff. The last field includes the seconds.
_TIMESTAMP_FIELDS = (
    ("year", 1, 4),
    ("month", 5, 2),
    ("day", 7, 2),
    ("hour", 9, 2),
    ("minute", 11, 2),
    ("microsecond", 13, 8),
)


def _make_parsed_value(name: str, may_be_value: str) -> ParsedValue:
    """Use CASE, since DuckDB evaluates both operands of AND on every row."""
    return ParsedValue(name, format_case({f"{name} IS NULL": may_be_value}))


def is_number_or_date(text: str) -> str:
    is_number = _is_plain_number(f"LTRIM(LOWER({text}), '+-')")
    date_digits = f"REPLACE(SUBSTR({text}, 1, 10), '-', '')"
    return f"{is_number}{LINE_BREAK}  OR {text} LIKE '____-__-__%' AND {is_digits(date_digits)}"


def _has_digit(text: str) -> str:
    return "(" + " OR ".join(f"{text} LIKE '%{digit}%'" for digit in range(10)) + ")"


def _is_plain_number(unsigned: str) -> str:
    """Match digits with at most one decimal point and one exponent."""
    start = f"LTRIM(SUBSTR({unsigned}, 1, 2), '.')"
    return join_conditions(
        f"RTRIM(LTRIM({unsigned}, '.0123456789'), {DIGITS}) IN ('', 'e', 'e+', 'e-')",
        f"LTRIM({start}, {DIGITS}) <> {start}",
        f"RTRIM({unsigned}, 'e+-') = {unsigned} AND {unsigned} NOT LIKE '%.%.%'",
    )


def _is_validly_grouped(text: str, decimal: str, separator: str) -> str:
    """Match text with no `separator`, or with separators only before groups of three digits."""
    unsigned = f"LTRIM({text}, '+-')"
    leading_digits = f"LENGTH({unsigned}) - LENGTH(LTRIM({unsigned}, {DIGITS}))"
    is_grouped = join_conditions(
        f"({text} LIKE '%_{separator}___' OR {text} LIKE '%_{separator}___{decimal}%')",
        f"{text} NOT LIKE '%{decimal}%{separator}%' AND LOWER({text}) NOT LIKE '%e%'",
        f"{text} NOT LIKE '%{separator}__{separator}%'",
        f"{text} NOT LIKE '%{separator}_{separator}%'",
        f"{unsigned} NOT LIKE '0%' AND {leading_digits} BETWEEN 1 AND 3",
    )
    return f"({text} NOT LIKE '%{separator}%' OR {is_grouped})"


def _extract_timestamp_digits(text: str, clock: str) -> str:
    date = f"REPLACE(SUBSTR({text}, 1, 10), '-', '')"
    is_iso = join_conditions(
        f"{text} LIKE '____-__-__%' AND LENGTH({date}) = 8 AND {is_digits(date)}",
        f"UPPER(SUBSTR({text}, 11, 1)) IN ('', ' ', 'T')",
        f"({clock} = '' OR {clock} LIKE '__:__' OR {clock} LIKE '__:__:__'"
        f" OR {clock} LIKE '__:__:__.%')",
    )
    time = f"REPLACE(REPLACE({clock}, ':', ''), '.', '')"
    return format_case({is_iso: f"{date} || {time} || '000000000000'"})


def _parse_offset_minutes(zone: str) -> str:
    is_offset = join_conditions(
        f"SUBSTR({zone}, 1, 1) IN ('+', '-') AND LENGTH({zone}) IN (3, 5)",
        is_digits(f"SUBSTR({zone}, 2)"),
    )
    hours = f"CAST(SUBSTR({zone}, 1, 3) AS INTEGER)"
    minutes = f"CAST(SUBSTR({zone}, 1, 1) || '0' || SUBSTR({zone}, 4) AS INTEGER)"
    return format_case({f"{zone} IN ('', 'Z', 'UTC')": "0", is_offset: f"{hours} * 60 + {minutes}"})


def _count_month_days(year: str, month: str) -> str:
    is_leap_year = f"{year} % 4 = 0 AND ({year} % 100 <> 0 OR {year} % 400 = 0)"
    days_by_condition = {
        f"{month} IN (4, 6, 9, 11)": "30",
        f"{month} <> 2": "31",
        is_leap_year: "29",
    }
    return format_case(days_by_condition, "28")


def _count_days(year: str, month: str, day: str) -> str:
    """Count days since 1970. Years start in March here, so that a leap day ends its year."""
    march_year = f"({year} - CASE WHEN {month} < 3 THEN 1 ELSE 0 END)"
    terms = [
        f"365 * {march_year}",
        _floor_divide(march_year, 4),
        f"-{_floor_divide(march_year, 100)}",
        _floor_divide(march_year, 400),
        _floor_divide(f"(153 * (({month} + 9) % 12) + 2)", 5),
        f"{day} - {_DAYS_BEFORE_1970}",
    ]
    return f"CAST({f'{LINE_BREAK}    + '.join(terms)} AS BIGINT)"


def _floor_divide(dividend: str, divisor: int) -> str:
    """Remove the remainder first, since `/` truncates in two engines but not in DuckDB."""
    return f"({dividend} - {dividend} % {divisor}) / {divisor}"
