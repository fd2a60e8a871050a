"""The description of how a column's text is converted to values, as stored in model files."""

from typing import Literal

import msgspec

ValueType = Literal["date", "time", "duration"]
DEFAULT_FIRST_YEAR = 1970


class DurationPattern(msgspec.Struct, frozen=True):
    """A duration's text with ``#`` for each unsigned number, and the seconds per unit of each."""

    template: str
    unit_seconds: tuple[float, ...]


class ColumnFormat(msgspec.Struct, frozen=True, omit_defaults=True):
    """How to read one column, in addition to the default spellings of numbers and dates.

    Attributes
    ----------
    decimal : the decimal mark of ``1,234`` and ``1.234``, or None if it is undetermined.
    dayfirst : the field order of ``01/02/2024``, or None if it is undetermined.
    percent : some training value ends in ``%``. It is used only for a warning.
    value_type : with "date", any date that dateutil recognises is read. With "time" (of day) or
        "duration", clock times and durations are read as a number of seconds.
    prefix, suffix : the currency or unit that is removed from each number.
    declared_pattern : the strptime pattern from the schema, which takes precedence.
    dotted_monthfirst : ``01.02.2024`` follows `dayfirst`. By default its day comes first.
    first_year : a two-digit year is in the hundred years that start here.
    ambiguous_decimal : ``1.234`` has no default reading, because the pilot and the certified rows
        indicate different decimal marks.
    time_patterns, duration_patterns, month_names : the non-default patterns and the (word, English
        month) pairs that occurred in training, for the exports. The library derives them from each
        value alone, and does not read these fields.
    """

    decimal: str | None = None
    dayfirst: bool | None = None
    percent: bool = False
    value_type: ValueType | None = None
    prefix: str = ""
    suffix: str = ""
    declared_pattern: str | None = None
    dotted_monthfirst: bool = False
    first_year: int = DEFAULT_FIRST_YEAR
    ambiguous_decimal: bool = False
    time_patterns: tuple[str, ...] = ()
    duration_patterns: tuple[DurationPattern, ...] = ()
    month_names: tuple[tuple[str, str], ...] = ()


def has_date_fields(pattern: str) -> bool:
    """Return whether a strptime pattern describes a date, rather than only a time of day."""
    return any(directive in pattern for directive in ("%Y", "%y", "%G", "%s", "%F", "%D"))
