"""Dates, clock times and durations in non-default formats, parsed by polars pattern by pattern."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import polars as pl

from mdlcode.errors import MDLCodeError
from mdlcode.tables.formats import DEFAULT_FIRST_YEAR, DurationPattern, has_date_fields
from mdlcode.tables.parsing.arrays import factorise_texts, to_floats, to_mask
from mdlcode.tables.parsing.locales import translate_month
from mdlcode.tables.parsing.patterns import (
    MAX_SHAPE_LENGTH,
    WORD,
    get_word_directive,
    guess_duration_pattern,
    guess_time_pattern,
)
from mdlcode.utils.arrays import Float64Array, Int32Array, Mask

EARLY_FIRST_YEAR = 1930  # the window that spreadsheets use for two-digit years

PatternT = TypeVar("PatternT")

_DAY_DIRECTIVES = ("%d", "%e", "%j", "%u", "%w", "%s", "%F", "%D")
_UNSIGNED_NUMBER = r"[0-9]+(?:\.[0-9]+)?"
_INVALID_CLOCK_FIELD = r":(?:[6-9]|\d(?:\D|$)|\d{3})"


@dataclass(frozen=True)
class ParsedTimes:
    """One value per text, NaN where none was parsed, and the patterns that parsed any."""

    values: Float64Array
    time_patterns: tuple[str, ...] = ()
    duration_patterns: tuple[DurationPattern, ...] = ()


def parse_with_pattern(texts: pl.Series, pattern: str) -> Float64Array:
    """Apply a strptime pattern. Return microseconds since 1970, or since midnight for a clock."""
    native_pattern = pattern.replace(",%f", ".%f").replace(".%f", "%.f").replace("%z", "%#z")
    if ",%f" in pattern:
        texts = texts.str.replace(r"(:\d\d),(\d)", "${1}.${2}")
    if not has_date_fields(pattern):
        texts, native_pattern = "1970-01-01 " + texts, f"%Y-%m-%d {native_pattern}"
    elif not any(directive in pattern for directive in _DAY_DIRECTIVES):
        texts, native_pattern = texts + " 01", f"{native_pattern} %d"
    try:
        datetimes = texts.str.to_datetime(native_pattern, time_unit="us", strict=False)
    except pl.exceptions.PolarsError as error:
        raise MDLCodeError(f"Cannot use the pattern {pattern!r}: {error}") from None
    return to_floats(datetimes.to_physical())


def parse_guessed_times(texts: pl.Series, dayfirst: bool, with_dates: bool = True) -> ParsedTimes:
    """Parse each text with the pattern of its shape: dates if `with_dates`, else clock times."""
    codes, shapes = factorise_texts(texts.str.replace_many(list("123456789"), ["0"] * 9))
    patterns = [guess_time_pattern(shape, dayfirst) for shape in shapes]
    values, used_patterns = np.full(len(texts), np.nan), []
    for pattern, mask in _group_by_pattern(codes, patterns):
        if has_date_fields(pattern) == with_dates:
            values[mask] = parse_with_pattern(texts.filter(mask), pattern)
            if not np.isnan(values[mask]).all():
                used_patterns.append(pattern)
    return ParsedTimes(values, tuple(used_patterns))


def parse_seconds(texts: pl.Series) -> ParsedTimes:
    """Parse clock times and durations as numbers of seconds."""
    seconds, used_patterns = np.full(len(texts), np.nan), []
    templates = texts.str.replace_all(_UNSIGNED_NUMBER, "#")
    is_invalid = to_mask(texts.str.contains(f"#|{_INVALID_CLOCK_FIELD}"))
    has_meridiem = to_mask(templates.str.contains("(?i)[ap]m$"))
    codes, distinct_templates = factorise_texts(templates)
    codes = np.where(is_invalid | has_meridiem, -1, codes)
    patterns = [guess_duration_pattern(template) for template in distinct_templates]
    for pattern, mask in _group_by_pattern(codes, patterns):
        fields = texts.filter(mask).str.extract_all(_UNSIGNED_NUMBER)
        seconds[mask] = sum(
            to_floats(fields.list.get(index)) * unit_seconds
            for index, unit_seconds in enumerate(pattern.unit_seconds)
        )
        used_patterns.append(pattern)
    clocks = parse_guessed_times(texts.filter(has_meridiem), False, with_dates=False)
    seconds[has_meridiem] = clocks.values / 1e6
    return ParsedTimes(seconds.round(9), clocks.time_patterns, tuple(used_patterns))


def find_month_translations(texts: pl.Series) -> dict[str, str]:
    """Map the month names in `texts` that strptime does not know to English abbreviations."""
    short_texts = texts.filter(texts.str.len_chars() <= MAX_SHAPE_LENGTH)
    words = short_texts.str.extract_all(WORD).explode().drop_nulls().unique().sort()
    unknown_words = (word for word in words if len(word) > 2 and not get_word_directive(word))
    return {word: month for word in unknown_words if (month := translate_month(word))}


def translate_months(texts: pl.Series, translations: dict[str, str]) -> pl.Series:
    for word, month in translations.items():
        texts = texts.str.replace(rf"(^|\P{{L}}){re.escape(word)}(\P{{L}}|$)", f"${{1}}{month}$2")
    return texts


class Years:
    """The years of parsed dates, in which a two-digit year is from 1970 to 2069."""

    def __init__(self, texts: pl.Series, times: Float64Array) -> None:
        self._times = times
        years = times.astype("datetime64[us]").astype("datetime64[Y]").astype(np.int64) + 1970
        self._years = np.where(np.isnan(times), np.nan, years)
        self._is_ambiguous: Mask = self._years >= EARLY_FIRST_YEAR + 100
        if self._is_ambiguous.any():
            has_full_year = pl.lit(texts).str.contains(
                pl.lit(pl.Series(years)).cast(str), literal=True
            )
            self._is_ambiguous &= ~to_mask(pl.select(has_full_year).to_series())

    def find_ambiguous(self) -> Mask:
        """Mark the dates whose century depends on `first_year`."""
        return self._is_ambiguous

    def infer_first_year(self) -> int:
        """Return 1930 if the years extend back into the 1900s rather than forward past 2029."""
        is_ambiguous = self.find_ambiguous()
        # 55 to 69 beside 70 to 99 continue those years; 30 to 54 alone may well be future years.
        has_1960s = (is_ambiguous & (self._years >= 2055)).any()
        has_future = (self._years >= EARLY_FIRST_YEAR + 100).any()
        is_early = (self._years < 2000).any() and (has_1960s or not has_future)
        return EARLY_FIRST_YEAR if is_early else DEFAULT_FIRST_YEAR

    def apply_first_year(self, first_year: int) -> Float64Array:
        if first_year == DEFAULT_FIRST_YEAR or not self._is_ambiguous.any():
            return self._times
        datetimes = pl.Series(self._times, nan_to_null=True).cast(pl.Int64).cast(pl.Datetime("us"))
        shifted = to_floats(datetimes.dt.offset_by("-100y").to_physical())
        return np.where(self._is_ambiguous, shifted, self._times)


def _group_by_pattern(
    codes: Int32Array, patterns: list[PatternT | None]
) -> Iterator[tuple[PatternT, Mask]]:
    """Yield each distinct pattern with the mask of its texts. `codes` index `patterns`."""
    for pattern in dict.fromkeys(patterns):
        if pattern is not None:
            mask = np.array([other == pattern for other in (*patterns, None)])[codes]
            if mask.any():
                yield pattern, mask
