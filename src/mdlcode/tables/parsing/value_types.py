"""Inference of a column's value type and affixes, from the majority of its values."""

import numpy as np
import polars as pl

from mdlcode.tables.formats import ColumnFormat, has_date_fields
from mdlcode.tables.parsing.affixes import infer_affixes
from mdlcode.tables.parsing.arrays import to_mask
from mdlcode.tables.parsing.locales import ENGLISH_MONTHS
from mdlcode.tables.parsing.numbers import find_number_candidates, rewrite_numbers
from mdlcode.tables.parsing.temporal import (
    find_month_translations,
    parse_guessed_times,
    parse_seconds,
    translate_months,
)
from mdlcode.tables.parsing.text_column import TextColumn
from mdlcode.utils.arrays import Float64Array, Mask

# Distinct values that are examined. More cost time in Python, and rarely change a majority.
_SAMPLE_SIZE = 200
# A necessary condition for a date or a duration, so that other columns load no library.
_MAY_BE_TEMPORAL = r"\d\D+\d|\p{L}{3}\W{0,2}\d\d|\d{4}\W?\p{L}{3}|\d ?[dhms]|^PT?\d"


def get_declared_format(declaration: object) -> ColumnFormat | None:
    """Return the format that a schema entry fixes, or None if it leaves the format to inference."""
    if declaration == "date":
        return ColumnFormat(value_type="date")
    if declaration == "time":
        return ColumnFormat(value_type="time")
    if isinstance(declaration, str) and "#" in declaration:
        prefix, _, suffix = declaration.partition("#")
        return ColumnFormat(prefix=prefix.strip(), suffix=suffix.strip())
    if isinstance(declaration, str) and "%" in declaration:
        is_date = has_date_fields(declaration)
        return ColumnFormat(value_type="date" if is_date else "time", declared_pattern=declaration)
    return None


def infer_value_type(
    column: TextColumn, is_default_date: Mask, is_declared_numeric: bool
) -> ColumnFormat:
    """Return a format with only `value_type`, `prefix` and `suffix` set.

    `is_default_date` marks the candidates of `column` that are dates in a default spelling.
    """
    counts = column.candidate_counts
    n_with_digits = counts.sum() + column.n_plain_numbers
    if 2 * counts[is_default_date].sum() > n_with_digits:
        return ColumnFormat(value_type="date")
    if 2 * counts.sum() <= n_with_digits:
        return ColumnFormat()
    indices = np.arange(0, len(counts), -(-len(counts) // _SAMPLE_SIZE))
    texts = column.candidates.gather(indices)
    shares = counts[indices] / counts[indices].sum() * counts.sum() / n_with_digits

    may_be_temporal = shares[to_mask(texts.str.contains(_MAY_BE_TEMPORAL))].sum() > 0.5
    is_number = find_number_candidates(rewrite_numbers(texts, ColumnFormat()))
    may_be_date = may_be_temporal and not _are_default_numbers(texts, is_number)
    if may_be_date and shares[is_default_date[indices] | _find_dates(texts)].sum() > 0.5:
        return ColumnFormat(value_type="date")
    if shares[is_number].sum() > 0.5:
        return ColumnFormat()
    has_bare_numbers = bool(column.n_plain_numbers or is_number.any())
    affixes = infer_affixes(
        texts.filter(~is_number).to_list(), has_bare_numbers, is_declared_numeric
    )
    if affixes and 2 * counts.sum() > column.count_present_values():
        return ColumnFormat(prefix=affixes.prefix, suffix=affixes.suffix)
    return _infer_time_type(texts, shares) if may_be_temporal else ColumnFormat()


def _are_default_numbers(texts: pl.Series, is_number: Mask) -> bool:
    """Return whether all `texts` look like numbers, and none like the date 31.01.24."""
    return bool(is_number.all()) and not texts.str.contains(r"^\d+[. ] ?\d\d?[. ]").any()


def _find_dates(texts: pl.Series) -> Mask:
    # Month names vary, so a column with one word, such as "kind 12", needs no library.
    words = texts.str.replace_all(r"\P{L}", "").unique()
    if len(words) > 1:
        texts = translate_months(texts, find_month_translations(texts))
    elif words[0][:3].title() not in ENGLISH_MONTHS and not texts.str.contains(r"\d\D+\d").any():
        return np.zeros(len(texts), np.bool_)
    day_first, month_first = (parse_guessed_times(texts, order).values for order in (True, False))
    is_date: Mask = ~(np.isnan(day_first) & np.isnan(month_first))
    return is_date


def _infer_time_type(texts: pl.Series, shares: Float64Array) -> ColumnFormat:
    parsed = parse_seconds(texts)
    templates = [pattern.template for pattern in parsed.duration_patterns]
    # Without hours or seconds beside it, the m of "6m" may stand for months or metres.
    has_clock_unit = any(set(template.lower()) & set(":hsti") for template in templates)
    if shares[~np.isnan(parsed.values)].sum() <= 0.5 or (templates and not has_clock_unit):
        return ColumnFormat()
    is_clock = set(templates) <= {"#:#", "#:#:#"} and np.nanmax(parsed.values) <= 86_400
    return ColumnFormat(value_type="time" if is_clock else "duration")
