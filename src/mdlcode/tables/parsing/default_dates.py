"""The date spellings that every column accepts. Models of format 1 depend on exactly this set."""

import numpy as np
import polars as pl

from mdlcode.tables.parsing.arrays import to_floats, to_mask
from mdlcode.utils.arrays import Float64Array, Mask

_MICROSECONDS_PER_DAY = 86_400e6
_DAY_AND_CLOCK = (
    r"(?i)^(?<day>.*?)(?:[T ]\s*(?<hour>\d\d?):(?<minute>\d\d)(?::(?<second>\d\d(?:\.\d+)?))?"
    r"\s?(?<meridiem>[AP]M)?\s?(?:Z|UTC|(?<zone_hour>[+-]\d\d):?(?<zone_minute>\d\d)?)?)?$"
)
_ISO_DATETIME = r"^\d{4}-\d\d-\d\d[ T]\d\d:\d\d:[0-5]\d(?:\.\d{1,6})?Z?$"
_EITHER_ORDER = r"^\d\d?[/-]\d\d?[/-](?:\d\d|\d{4})$"
_FOUR_DIGIT_YEAR = r"^\d{4}\D|\D\d{4}$"
_DAY_PATTERNS = (
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y"),
    *("%d %B %Y", "%d-%B-%Y", "%B %d, %Y", "%B %d %Y"),
)


def find_date_candidates(texts: pl.Series) -> Mask:
    return to_mask(texts.str.contains(r"^\w{1,9}[ ./-]\w{1,9},?[ ./-]\d"))


def parse_default_dates(texts: pl.Series) -> dict[bool, Float64Array]:
    """Return microseconds since 1970 in UTC, or NaN, for each value of `dayfirst`."""
    is_iso = to_mask(texts.str.contains(_ISO_DATETIME))
    iso_texts = texts.filter(is_iso).str.replace("T", " ", literal=True).str.strip_suffix("Z")
    datetimes = iso_texts.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", time_unit="us", strict=False)
    times = np.full(len(texts), np.nan)
    times[is_iso] = to_floats(datetimes.to_physical())
    times_by_order = {True: times, False: times.copy()}
    if not is_iso.all():
        fields = texts.filter(~is_iso).str.extract_groups(_DAY_AND_CLOCK).struct.unnest()
        clock, distinct_days = _compute_clock(fields), fields["day"].drop_nulls().unique()
        for dayfirst, times in times_by_order.items():
            day_numbers = _parse_days(distinct_days, dayfirst)
            days = fields["day"].replace_strict(distinct_days, day_numbers, default=None)
            times[~is_iso] = to_floats(days) * _MICROSECONDS_PER_DAY + clock
    return times_by_order


def _parse_days(texts: pl.Series, dayfirst: bool) -> pl.Series:
    """Return days since 1970."""
    text, order = pl.first(), "%d/%m/" if dayfirst else "%m/%d/"
    has_full_year = text.str.contains(_FOUR_DIGIT_YEAR)
    slashed = pl.when(text.str.contains(_EITHER_ORDER)).then(text.str.replace_all("-", "/"))
    dates = pl.coalesce(
        pl.when(condition).then(day).str.to_date(pattern, strict=False)
        for condition, day, pattern in [
            *((has_full_year, text, pattern) for pattern in _DAY_PATTERNS),
            (has_full_year, slashed, f"{order}%Y"),
            (~has_full_year, slashed, f"{order}%y"),
            (~has_full_year, text, "%d-%B-%y"),
        ]
    )
    return texts.to_frame().select(dates.cast(pl.Int32)).to_series()


def _compute_clock(fields: pl.DataFrame) -> Float64Array:
    """Return microseconds since midnight, minus the UTC offset."""
    hour, minute, second, zone_hour, zone_minute = (
        pl.col(name).cast(pl.Float64, strict=False)
        for name in ("hour", "minute", "second", "zone_hour", "zone_minute")
    )
    meridiem = pl.col("meridiem").str.to_uppercase()
    hour = pl.when(meridiem.is_null()).then(hour).otherwise(hour % 12 + 12 * (meridiem == "PM"))
    zone_sign = pl.when(pl.col("zone_hour").str.starts_with("-")).then(-1).otherwise(1)
    offset = zone_hour.fill_null(0) * 60 + zone_sign * zone_minute.fill_null(0)
    minutes = (hour * 60 + minute).fill_null(0) - offset
    microseconds = minutes * 60e6 + (second.fill_null(0) * 1e6).round()
    return fields.select(microseconds).to_series().to_numpy()
