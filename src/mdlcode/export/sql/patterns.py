"""SQL that matches text against the date, time and duration patterns of a column's format.

A match consumes one field in each stage of the query. The remainder is NULL after a mismatch, and
empty after a complete match.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from string import ascii_lowercase
from typing import NamedTuple

from mdlcode.export.sql.dialects import Dialect, format_number
from mdlcode.export.sql.query import FIRST_PROGRAM_STAGE, LINE_BREAK, indent_continuation
from mdlcode.tables import ColumnFormat
from mdlcode.tables.formats import DurationPattern

DIGITS = "'0123456789'"
LAST_PATTERN_STAGE = FIRST_PROGRAM_STAGE - 10

_DECIMAL_CHARACTERS = "'0123456789.'"
_LETTERS = f"'{ascii_lowercase}'"
_MAX_FIELDS = 32
_MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
# The units by which DuckDB and PostgreSQL print an interval, as DuckDB converts a duration to one.
_INTERVAL_UNIT_SECONDS = {"year": 360 * 86_400, "mon": 30 * 86_400, "day": 86_400}


class _FieldType(NamedTuple):
    characters: str
    min_width: int
    max_width: int


_NUMBER_FIELD = _FieldType(_DECIMAL_CHARACTERS, 1, 30)
_FIELD_TYPES = {
    **dict.fromkeys(("%d", "%m", "%H", "%I", "%M", "%S"), _FieldType(DIGITS, 1, 2)),
    **dict.fromkeys(("%b", "%B", "%a", "%A"), _FieldType(_LETTERS, 3, 9)),
    "%Y": _FieldType(DIGITS, 4, 4),
    "%y": _FieldType(DIGITS, 2, 2),
    "%f": _FieldType(DIGITS, 1, 6),
    "%p": _FieldType(_LETTERS, 2, 2),
}


def format_case(values_by_condition: Mapping[str, str], default: str | None = None) -> str:
    clauses = [f"WHEN {condition} THEN {value}" for condition, value in values_by_condition.items()]
    clauses += [f"ELSE {default}"] if default else []
    return f"CASE{indent_continuation(LINE_BREAK + LINE_BREAK.join(clauses))}{LINE_BREAK}END"


def join_conditions(*conditions: str) -> str:
    return f"{LINE_BREAK}  AND ".join(conditions)


def is_digits(text: str) -> str:
    return f"LTRIM({text}, {DIGITS}) = ''"


class _Match(NamedTuple):
    is_complete: str
    fields: list[str]


class PatternParser:
    def __init__(
        self,
        dialect: Dialect,
        column_format: ColumnFormat,
        text: str,
        define_name: Callable[[str, str, int], str],
    ) -> None:
        self._quote, self._format = dialect.format_literal, column_format
        self._text, self._define_name = text, define_name

    def convert_to_iso(self) -> str:
        """Return the text in ISO 8601 where a pattern matches, and unchanged elsewhere."""
        timestamps = {}
        for pattern in self._list_date_patterns():
            if match := self._match_strptime(pattern):
                is_complete, fields = match
                date = self._format_date(fields)
                if date is not None:
                    timestamps[is_complete] = f"{date} || ' ' || {_format_clock(fields)}"
        if not timestamps:
            return self._text
        return self._define_name("iso", format_case(timestamps, self._text), LAST_PATTERN_STAGE)

    def parse_seconds(self) -> str:
        """Return a time of day or a duration in seconds."""
        seconds = {}
        for pattern in self._format.time_patterns:
            if match := self._match_strptime(pattern):
                is_complete, fields = match
                sql = format_case({is_complete: _format_clock(fields)})
                clock = self._define_name("clock", sql, LAST_PATTERN_STAGE - 1)
                parts = [f"SUBSTR({clock}, 1, 2)", f"SUBSTR({clock}, 4, 2)", f"SUBSTR({clock}, 7)"]
                seconds[is_complete] = _sum_units(parts, (3600, 60, 1))
        for duration in self._format.duration_patterns:
            seconds |= self._parse_duration(duration, f"LOWER({self._text})", stage=1)
        seconds |= self._parse_interval()
        return self._define_name("seconds", format_case(seconds), LAST_PATTERN_STAGE)

    def _list_date_patterns(self) -> list[str]:
        patterns = [pattern.replace("%Z", "UTC") for pattern in self._format.time_patterns]
        if self._format.dayfirst is not None:
            order = "%d/%m" if self._format.dayfirst else "%m/%d"
            patterns += [f"{order}/%y", f"{order}/%Y", f"{order}/%Y %H:%M", f"{order}/%Y %H:%M:%S"]
        return list(dict.fromkeys(patterns))

    def _match_strptime(self, pattern: str) -> tuple[str, dict[str, str]] | None:
        """Return the match condition and each directive's text, or None if one is unsupported."""
        parts = re.split(r"(%.)", pattern)
        literals, directives = parts[::2], parts[1::2]
        if not set(directives) <= set(_FIELD_TYPES) or len(directives) > _MAX_FIELDS:
            return None
        field_types = [_FIELD_TYPES[directive] for directive in directives]
        if words := "".join(word for word, _ in self._format.month_names):
            letters = self._quote("".join(sorted(set(ascii_lowercase + words.lower()))))
            field_types = [
                _FieldType(letters, 3, len(words) + 9) if directive in ("%b", "%B") else field_type
                for directive, field_type in zip(directives, field_types, strict=True)
            ]
        match = self._match_fields(f"LOWER({self._text})", literals, field_types, stage=1)
        return match.is_complete, dict(zip(directives, match.fields, strict=True))

    def _parse_duration(self, pattern: DurationPattern, text: str, stage: int) -> dict[str, str]:
        literals = pattern.template.split("#")
        if len(literals) > _MAX_FIELDS:
            return {}
        match = self._match_fields(text, literals, [_NUMBER_FIELD] * (len(literals) - 1), stage)
        return {match.is_complete: _sum_units(match.fields, pattern.unit_seconds)}

    def _parse_interval(self) -> dict[str, str]:
        """Parse the text of a typed INTERVAL or TIME, such as `1 month 2 days -03:00:00.5`."""
        remainder, counts = f"LOWER({self._text})", []
        for stage, unit in enumerate(_INTERVAL_UNIT_SECONDS, 1):
            unsigned = f"LTRIM({remainder}, '+-')"
            tail = f"LTRIM({unsigned}, {DIGITS})"
            has_unit = f"{tail} LIKE ' {unit}%' AND LENGTH({remainder}) - LENGTH({unsigned}) < 2"
            count = f"SUBSTR({remainder}, 1, LENGTH({remainder}) - LENGTH({tail}))"
            has_unit += f" AND {tail} <> {unsigned}"
            counts.append(self._define_name(unit, format_case({has_unit: count}, "'0'"), stage))
            rest = f"LTRIM(LTRIM(LTRIM({tail}), {_LETTERS}), ', ')"
            remainder = self._define_name("rest", format_case({has_unit: rest}, remainder), stage)
        whole_days = _sum_units(counts, list(_INTERVAL_UNIT_SECONDS.values()))
        clock_pattern = DurationPattern("#:#:#", (3600, 60, 1))
        stage = len(_INTERVAL_UNIT_SECONDS) + 1
        clocks = self._parse_duration(clock_pattern, f"LTRIM({remainder}, '+-')", stage)
        sign = f"CASE WHEN {remainder} LIKE '-%' THEN -1 ELSE 1 END"
        return {
            f"{remainder} = '' AND {self._text} <> ''": whole_days,
            **{match: f"{whole_days} + {sign} * ({clock})" for match, clock in clocks.items()},
        }

    def _match_fields(
        self, text: str, literals: Sequence[str], field_types: Sequence[_FieldType], stage: int
    ) -> _Match:
        """Match literals[0], field_types[0], literals[1] and so on, from `stage` onwards."""
        remainder = text
        if literals[0]:
            sql = format_case(self._skip_literal(text, literals[0], []))
            remainder = self._define_name("rest", sql, stage)
            stage += 1
        fields = []
        for index, field_type in enumerate(field_types):
            characters, min_width, max_width = field_type
            literal, following = literals[index + 1], field_types[index + 1 : index + 2]
            width = f"LENGTH({remainder}) - LENGTH(LTRIM({remainder}, {characters}))"
            conditions = [f"{width} BETWEEN {min_width} AND {max_width}"]
            if not literal and following and following[0].characters == characters:
                conditions, width = [f"{width} > {max_width}"], str(max_width)  # as in %Y%m%d
            field = f"SUBSTR({remainder}, 1, {width})"
            if characters == _DECIMAL_CHARACTERS:
                conditions.append(f"{field} NOT LIKE '%.%.%' AND {field} <> '.'")
            fields.append(self._define_name("field", field, stage + index))
            tail = f"SUBSTR({remainder}, {width} + 1)"
            sql = format_case(self._skip_literal(tail, literal, conditions))
            remainder = self._define_name("rest", sql, stage + index)
        return _Match(f"{remainder} = ''", fields)

    def _skip_literal(self, text: str, literal: str, conditions: Sequence[str]) -> dict[str, str]:
        if not literal:
            return {join_conditions(*conditions): text}
        has_literal = f"SUBSTR({text}, 1, {len(literal)}) = {self._quote(literal.lower())}"
        return {join_conditions(*conditions, has_literal): f"SUBSTR({text}, {len(literal) + 1})"}

    def _format_date(self, fields: Mapping[str, str]) -> str | None:
        if "%Y" in fields:
            year = fields["%Y"]
        elif "%y" in fields:
            first_year = self._format.first_year
            offset = f"(CAST({fields['%y']} AS INTEGER) + {-first_year % 100}) % 100"
            year = f"CAST({first_year} + {offset} AS TEXT)"
        else:
            return None
        month = _pad_to_two_digits(fields.get("%m", "'1'"))
        if month_name := fields.get("%b") or fields.get("%B"):
            month = self._convert_month_name(month_name)
        day = _pad_to_two_digits(fields.get("%d", "'1'"))
        return f"{year} || '-' || {month} || '-' || {day}"

    def _convert_month_name(self, field: str) -> str:
        numbers_by_condition = {}
        for number, name in enumerate(_MONTHS, 1):
            words = [word for word, month in self._format.month_names if month.lower() == name[:3]]
            spellings = ", ".join(map(self._quote, [name[:3], name, *map(str.lower, words)]))
            numbers_by_condition[f"{field} IN ({spellings})"] = f"'{number:02}'"
        return format_case(numbers_by_condition)


def _format_clock(fields: Mapping[str, str]) -> str:
    """Return the fields as hh:mm:ss.ffffff."""
    hour = fields.get("%H") or fields.get("%I", "'0'")
    if "%I" in fields and "%p" in fields:
        hour_of_half = f"CAST({hour} AS INTEGER) % 12"
        half = f"CASE {fields['%p']} WHEN 'am' THEN 0 WHEN 'pm' THEN 12 END"
        hour = f"CAST({hour_of_half} + {half} AS TEXT)"
    parts = (hour, fields.get("%M", "'0'"), fields.get("%S", "'0'"))
    clock = " || ':' || ".join(map(_pad_to_two_digits, parts))
    return f"{clock} || '.' || {fields['%f']}" if "%f" in fields else clock


def _pad_to_two_digits(digits: str) -> str:
    if digits.startswith("'"):
        return f"'0{digits[1:]}"
    return f"SUBSTR('00' || {digits}, LENGTH({digits}) + 1)"


def _sum_units(counts: Sequence[str], unit_seconds: Sequence[float]) -> str:
    return " + ".join(
        f"CAST({count} AS DOUBLE PRECISION) * {format_number(seconds)}"
        for count, seconds in zip(counts, unit_seconds, strict=True)
    )
