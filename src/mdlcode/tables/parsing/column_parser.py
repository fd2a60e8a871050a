"""Parsing of one text column, given its value type and affixes."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from msgspec.structs import replace

from mdlcode.errors import MDLCodeError
from mdlcode.tables.column import Column
from mdlcode.tables.formats import ColumnFormat
from mdlcode.tables.options import ReadOptions
from mdlcode.tables.parsing import temporal
from mdlcode.tables.parsing.alternatives import Alternatives
from mdlcode.tables.parsing.arrays import to_floats, to_mask
from mdlcode.tables.parsing.default_dates import find_date_candidates
from mdlcode.tables.parsing.numbers import (
    DECIMAL_MARKS,
    find_number_candidates,
    parse_numbers,
    rewrite_numbers,
)
from mdlcode.tables.parsing.text_column import TextColumn
from mdlcode.utils.arrays import Float64Array, Mask

_POINT_OR_GROUP = r"^[+-]?[1-9]\d{0,2}\.\d{3}$"
_DOTTED_DAY = r"^\d\d?\. ?\d\d?\."


@dataclass(frozen=True)
class ParsedColumn:
    """`ambiguous_texts` maps fields of `ColumnFormat` to a text whose value depends on them."""

    column: Column
    column_format: ColumnFormat
    ambiguous_texts: dict[str, str] = field(default_factory=dict)


class ColumnParser:
    """Computes both readings of a column's numbers and dates, and then applies a choice.

    `default_dates` are the candidates' values in the default date spellings, by `dayfirst`.
    """

    def __init__(
        self,
        text: TextColumn,
        column_format: ColumnFormat,
        default_dates: dict[bool, Float64Array],
        read_options: ReadOptions,
    ) -> None:
        self._text, self._options = text, read_options
        self.column_format = column_format
        self._time_patterns: dict[bool, tuple[str, ...]] = {True: (), False: ()}
        self._number_texts = text.candidates
        self._is_number_candidate: Mask = np.zeros(0, np.bool_)
        self.dates: Alternatives[bool] | None = None
        if not len(text.candidates):
            return
        if read_options.reader_version == 1:
            self._is_number_candidate = find_number_candidates(self._number_texts)
        elif column_format.declared_pattern is None and np.isnan(default_dates[True]).any():
            self._number_texts = rewrite_numbers(text.candidates, column_format)
            self._is_number_candidate = find_number_candidates(self._number_texts)
        dates = default_dates
        if column_format.value_type == "date":
            dates = self._add_guessed_dates(default_dates)
        has_dates = not all(np.isnan(values).all() for values in dates.values())
        if has_dates or (
            read_options.reader_version == 1 and find_date_candidates(text.candidates).any()
        ):
            self.dates = Alternatives(dates, text.candidates)

    @property
    def has_formatted_numbers(self) -> bool:
        return bool(self._is_number_candidate.any())

    @property
    def has_numbers(self) -> bool:
        return self.has_formatted_numbers or self._text.n_plain_numbers > 0

    @cached_property
    def numbers(self) -> Alternatives[str]:
        """Each row's number under either decimal mark."""
        values, plain = self._text.values, self._text.plain_numbers
        numbers = dict.fromkeys(DECIMAL_MARKS, plain)
        has_point = to_mask(values.str.contains(".", literal=True)) & ~np.isnan(plain)
        if has_point.any():
            is_grouped = to_mask(values.str.strip_chars().str.contains(_POINT_OR_GROUP))
            without_points = np.where(has_point, np.nan, plain)
            numbers[","] = np.where(is_grouped, np.round(plain * 1000), without_points)
        if self.has_formatted_numbers:
            texts = self._number_texts.filter(self._is_number_candidate)
            for decimal in DECIMAL_MARKS:
                parsed = np.full(len(self._number_texts), np.nan)
                parsed[self._is_number_candidate] = parse_numbers(texts, decimal)
                numbers[decimal] = self._fill_rows(numbers[decimal], parsed)
        return Alternatives(numbers, values)

    def has_commas(self) -> bool:
        return bool(self._text.values.str.contains(",", literal=True).any())

    def apply_options(
        self, decimal: str | None, dayfirst: bool | None, compare_marks: bool, is_fixed: bool
    ) -> ParsedColumn:
        """Build the column with the chosen `decimal` and `dayfirst`.

        Without `compare_marks`, the decimal mark affects no value. With `is_fixed`, `first_year`
        is taken from the format and not inferred.
        """
        ambiguous_texts: dict[str, str | None] = {}
        numbers, times = self._text.plain_numbers, None
        if compare_marks:
            numbers = self.numbers.select_values(decimal)
            ambiguous_texts["decimal"] = self.numbers.ambiguous_text
        if self.column_format.value_type in ("time", "duration") and len(self._text.candidates):
            numbers = self._fill_rows(numbers, self._parse_seconds())
        if self.dates:
            ambiguous_texts["dayfirst"] = self.dates.ambiguous_text
            dates = self.dates.select_values(dayfirst)
            if self._options.reader_version > 1:
                dates, ambiguous_texts["first_year"] = self._resolve_centuries(dates, is_fixed)
            times = self._text.expand_to_rows(dates)
        column_format = replace(
            self.column_format,
            decimal=decimal,
            dayfirst=dayfirst,
            percent=self._has_percent_signs(),
            time_patterns=self._list_time_patterns(dayfirst),
        )
        return ParsedColumn(
            self._text.build_column(numbers, times),
            column_format,
            {name: text for name, text in ambiguous_texts.items() if text is not None},
        )

    def _add_guessed_dates(self, defaults: dict[bool, Float64Array]) -> dict[bool, Float64Array]:
        """Parse with the declared pattern, and parse the remaining candidates by their shape."""
        texts = self._text.candidates
        dates = {dayfirst: values.copy() for dayfirst, values in defaults.items()}
        is_dotted = to_mask(texts.str.contains(_DOTTED_DAY))
        is_pending = (np.isnan(dates[True]) & np.isnan(dates[False])) | is_dotted
        if pattern := self.column_format.declared_pattern:
            declared = temporal.parse_with_pattern(texts, pattern)
            is_declared = ~np.isnan(declared)
            dates[True][is_declared] = dates[False][is_declared] = declared[is_declared]
            is_pending &= ~is_declared
        if not is_pending.any():
            return dates
        translations = temporal.find_month_translations(texts.filter(is_pending))
        pending_texts = temporal.translate_months(texts.filter(is_pending), translations)
        guessed = {order: temporal.parse_guessed_times(pending_texts, order) for order in dates}
        is_dotted = is_dotted[is_pending]
        dotted_values = {order: parsed.values[is_dotted] for order, parsed in guessed.items()}
        evidence = Alternatives(dotted_values, pending_texts).evidence
        dotted_monthfirst = (
            self.column_format.dotted_monthfirst
            or False in evidence
            or (self._options.dayfirst is False and bool(is_dotted.any()) and not evidence)
        )
        if not dotted_monthfirst:
            guessed[False].values[is_dotted] = dotted_values[True]
        for dayfirst, parsed in guessed.items():
            is_unparsed = np.isnan(guessed[True].values) & np.isnan(guessed[False].values)
            dates[dayfirst][is_pending] = np.where(
                is_unparsed, dates[dayfirst][is_pending], parsed.values
            )
            self._time_patterns[dayfirst] = tuple(
                pattern
                for pattern in parsed.time_patterns
                if dotted_monthfirst or not pattern.startswith(("%m.%d", "%m. %d"))
            )
        self.column_format = replace(
            self.column_format,
            dotted_monthfirst=dotted_monthfirst,
            month_names=tuple(translations.items()),
        )
        return dates

    def _resolve_centuries(
        self, dates: Float64Array, is_fixed: bool
    ) -> tuple[Float64Array, str | None]:
        """Return the dates with two-digit years resolved, and a text whose century was open."""
        years = temporal.Years(self._text.candidates, dates)
        if not is_fixed:
            self.column_format = replace(self.column_format, first_year=years.infer_first_year())
        indices = np.flatnonzero(years.find_ambiguous())
        ambiguous_text = self._text.candidates[int(indices[0])] if len(indices) else None
        return years.apply_first_year(self.column_format.first_year), ambiguous_text

    def _parse_seconds(self) -> Float64Array:
        texts = self._text.candidates
        parsed = temporal.parse_seconds(texts)
        self._time_patterns = dict.fromkeys((True, False), parsed.time_patterns)
        self.column_format = replace(self.column_format, duration_patterns=parsed.duration_patterns)
        if pattern := self.column_format.declared_pattern:
            declared = temporal.parse_with_pattern(texts, pattern) / 1e6
            return np.where(np.isnan(declared), parsed.values, declared)
        # Beside 1:02:10, the text 59:30 is minutes and seconds rather than hours and minutes.
        n_colons = to_floats(texts.str.count_matches(":", literal=True))
        is_past_midnight = (n_colons == 1) & (parsed.values > 86_400)
        if is_past_midnight.any() and (n_colons == 2).any():
            raise MDLCodeError(
                f"{texts.filter(is_past_midnight)[0]!r} may be hours and minutes, or minutes and "
                "seconds. Write every duration with hours, minutes and seconds."
            )
        return parsed.values

    def _list_time_patterns(self, dayfirst: bool | None) -> tuple[str, ...]:
        """List the patterns in order of precedence. Those of an undetermined order are left out."""
        preferred = self._time_patterns[dayfirst is not False]
        other = self._time_patterns[dayfirst is False]
        patterns = [self.column_format.declared_pattern, *preferred, *other]
        if dayfirst is None and self.dates and self.dates.evidence:
            patterns = [self.column_format.declared_pattern, *sorted({*preferred} & {*other})]
        return tuple(dict.fromkeys(filter(None, patterns)))

    def _has_percent_signs(self) -> bool:
        if not self.has_formatted_numbers:
            return False
        return bool(self._number_texts.filter(self._is_number_candidate).str.ends_with("%").any())

    def _fill_rows(self, numbers: Float64Array, candidate_values: Float64Array) -> Float64Array:
        by_row = self._text.expand_to_rows(candidate_values)
        return np.where(np.isnan(by_row), numbers, by_row)
