"""The number parser. Its functions take trimmed text, and give NaN for what is not a number."""

from collections.abc import Sequence
from decimal import Decimal

import numpy as np
import polars as pl

from mdlcode.tables.column import BOOLEANS, EXACT_FLOATS, EXACT_INTEGERS
from mdlcode.tables.formats import ColumnFormat
from mdlcode.tables.parsing.arrays import to_floats, to_mask
from mdlcode.tables.parsing.rewrites import list_number_rewrites
from mdlcode.utils.arrays import Array, Float64Array, Mask

DECIMAL_MARKS = (".", ",")

_CURRENCY_SIGN = r"^([+-]?)\p{Sc}\s?|\s?\p{Sc}$"
_NUMBER = (
    r"^[+-]?(?:(?:\d+|[1-9]\d{0,2}(?:[\s'’GROUP]\d{3})+)(?:[MARK]\d+)?|[MARK]\d+)(?:[eE][+-]?\d+)?$"
)
_NUMBER_CHARACTERS = r"^[\s\p{Sc}.,(+−-]*\d[\d\s\p{Sc}.,'’%)]*(?:[eE][+-]?\d+)?$"
_FULL_WIDTH_NUMBER = r"^[\d.,+\-\uff0b-\uff0e]*[\uff10-\uff19][\d.,\uff0c\uff0e]*$"


def convert_full_width_digits(texts: pl.Series) -> pl.Series:
    is_full_width = texts.str.contains(_FULL_WIDTH_NUMBER)
    if not is_full_width.any():
        return texts
    return texts.str.normalize("NFKC").zip_with(is_full_width, texts)


def rewrite_numbers(texts: pl.Series, column_format: ColumnFormat) -> pl.Series:
    """Remove the affixes of `column_format`, and normalise accounting notation."""
    rewrites = list_number_rewrites(column_format)
    if texts.str.contains("|".join(pattern for pattern, _ in rewrites)).any():
        for pattern, replacement in rewrites:
            texts = texts.str.replace_all(pattern, replacement)
    return texts


def find_number_candidates(texts: pl.Series) -> Mask:
    """Mark the texts that consist only of characters that occur in numbers."""
    return to_mask(texts.str.contains(_NUMBER_CHARACTERS))


def parse_numbers(texts: pl.Series, decimal: str) -> Float64Array:
    """Parse numbers with digit groups, a currency sign or a percent sign.

    >>> parse_numbers(pl.Series(["1.234,5", "−3 €", "12,5%", "(1,50)", "1,234.5"]), ",").tolist()
    [1234.5, -3.0, 0.125, -1.5, nan]
    """
    group = "," if decimal == "." else "."
    if texts.str.contains(r"[−(%\p{Sc}]").any():
        texts = texts.str.replace("−", "-").str.replace(r"^\((.*[.,\p{Sc}].*)\)$", "-$1")
        texts = texts.str.replace(_CURRENCY_SIGN, "$1").str.replace(r"\s?%$", "e-2")
    matches = texts.str.contains(_NUMBER.replace("GROUP", group).replace("MARK", decimal))
    digits = texts.filter(matches).str.replace_all(rf"[\s'’{group}]", "").str.replace(",", ".")
    numbers = np.full(len(texts), np.nan)
    numbers[to_mask(matches)] = to_floats(digits)
    return numbers


def parse_with_either_mark(texts: Sequence[str]) -> Float64Array:
    """Parse values without a column's context: with a decimal point, or else a decimal comma.

    >>> parse_with_either_mark(["5%", "1,5", "TRUE", "1_000"]).tolist()
    [0.05, 1.5, 1.0, nan]
    """
    series = convert_full_width_digits(pl.Series(texts, dtype=pl.String).str.strip_chars())
    numbers = to_floats(series.str.to_lowercase().replace(BOOLEANS, ["0", "1"]))
    if np.isnan(numbers).any():
        series = rewrite_numbers(series, ColumnFormat())
        for decimal in DECIMAL_MARKS:
            numbers = np.where(np.isnan(numbers), parse_numbers(series, decimal), numbers)
    return numbers


def add_residuals(texts: pl.Series, numbers: Float64Array) -> Array:
    """Store the rounding error of integers above 2**53 as an imaginary part: see `Column`."""
    magnitudes = np.abs(numbers)
    is_large = (magnitudes >= EXACT_FLOATS) & (magnitudes < EXACT_INTEGERS)
    if not is_large.any():
        return numbers
    digits = texts.filter(is_large).str.strip_chars().str.replace(r"[.,]0{1,2}$", "")
    # No float is printed with this many digits, so the text denotes an exact integer.
    scientific_indices = digits.str.contains(r"^[+-]?\d\.\d{17,}[eE]\+?\d\d$").arg_true()
    if len(scientific_indices):
        expanded = [format(Decimal(text).normalize(), "f") for text in digits[scientific_indices]]
        digits = digits.scatter(scientific_indices, expanded)
    integers = digits.str.replace_all(r"[\s'’,]|\.(\d{3})\b", "$1").cast(pl.Int128, strict=False)
    rounded = pl.Series(numbers[is_large]).cast(pl.Int128)
    residuals = (integers - rounded).cast(pl.Float64).fill_null(0)
    # A three-digit fraction was removed like a digit group, and gives an impossible residual.
    is_possible = residuals.abs() <= np.spacing(magnitudes[is_large])
    exact_numbers = numbers.astype(np.complex128)
    exact_numbers.imag[is_large] = np.where(is_possible, residuals, 0)
    return exact_numbers
