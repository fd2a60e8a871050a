"""A column in which each value is a number, a date, a category or empty."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cached_property
from typing import Self

import numpy as np

from mdlcode.utils.arrays import Array, Int64Array, Mask

MISSING_MARKERS = frozenset(
    {"na", "n/a", "n.a.", "nan", "nat", "null", "none", "nil", "missing", "<na>", "\\n"}
    | {"?", "-", "--", "–", "—", ".", "#n/a", "#na", "#div/0!", "#value!", "#num!", "#null!"}
)
BOOLEANS = ("false", "true")

EXACT_FLOATS = 2**53  # float64 represents every integer below this
EXACT_INTEGERS = 10**22  # a `Column` represents every integer below this
EPOCH = datetime(1970, 1, 1)
MICROSECOND = timedelta(microseconds=1)

_LOW_BITS_MODULUS = 4096  # a 64-bit integer without these bits is exact in float64


def is_missing_marker(text: str) -> bool:
    """Return whether a trimmed text is a common spelling of a missing value, such as NA."""
    return text.lower() in MISSING_MARKERS


def encode_sort_key(value: float | datetime) -> float | complex:
    """Return a number or a date in the representation that `Column` uses."""
    if isinstance(value, datetime):
        return float((value - EPOCH) // MICROSECOND)
    nearest = float(value)
    return nearest if nearest == value else complex(nearest, value - int(nearest))


def decode_sort_key(key: float | complex) -> float:
    """Invert `encode_sort_key` for a number. The result is an int if no float represents it."""
    return int(key.real) + int(key.imag) if key.imag else key.real


@dataclass(frozen=True, eq=False)
class Column:
    """The values of one column. An array is None if no row has a value of its type.

    Attributes
    ----------
    numbers : NaN in rows of another type. If some integer is too large for float64, the array is
        complex, with the rounding error as the imaginary part. NumPy orders complex numbers by
        their real part first, so comparisons stay exact.
    times : microseconds since 1970, NaN in rows of another type.
    codes : indices into `texts`, or -1. ``007`` and ``true`` are both numbers and texts.
    """

    n_rows: int
    numbers: Array | None = None
    times: Array | None = None
    codes: Array | None = None
    texts: Sequence[str] = field(default_factory=tuple)

    @classmethod
    def from_array(cls, values: Array, is_null: Mask | None = None) -> Self:
        """Wrap an array of Booleans, integers, floats or datetimes."""
        dtype_kind = values.dtype.kind
        if dtype_kind == "M":
            microseconds = values.astype("datetime64[us]").astype(np.int64)
            return cls(len(values), times=np.where(np.isnat(values), np.nan, microseconds))
        numbers = values.astype(np.float64, copy=False)
        if (
            dtype_kind in "iu"
            and len(values)
            and max(numbers.max(), -numbers.min()) >= EXACT_FLOATS
        ):
            low_bits = values % _LOW_BITS_MODULUS
            numbers = numbers + 1j * (((values - low_bits).astype(np.float64) - numbers) + low_bits)
        codes = values.astype(np.int8) if dtype_kind == "b" else None
        if is_null is not None:
            numbers = np.where(is_null, np.nan, numbers)
            codes = None if codes is None else np.where(is_null, -1, codes)
        return cls(len(values), numbers, codes=codes, texts=BOOLEANS if dtype_kind == "b" else ())

    def take_rows(self, row_indices: Array) -> "Column":
        numbers, times, codes = (
            None if values is None else values[row_indices]
            for values in (self.numbers, self.times, self.codes)
        )
        return Column(len(row_indices), numbers, times, codes, self.texts)

    def get_ordered_values(self, times: bool = False) -> Array:
        """Return the numbers, or the dates if `times`, with NaN in all other rows."""
        values = self.times if times else self.numbers
        return np.full(self.n_rows, np.nan) if values is None else values

    def is_ordered(self) -> Mask:
        """Mark the rows that hold a number or a date."""
        mask = np.zeros(self.n_rows, np.bool_)
        for values in (self.numbers, self.times):
            if values is not None:
                mask |= ~np.isnan(values)
        return mask

    def is_among(self, texts: frozenset[str]) -> Mask:
        """Mark the rows that hold one of `texts`, in which "" stands for an empty value."""
        mask = np.zeros(self.n_rows, np.bool_)
        for text in texts if self.codes is not None else ():
            if text in self._code_by_text:
                mask |= self.codes == self._code_by_text[text]
        return mask | self.is_empty() if "" in texts else mask

    def is_empty(self) -> Mask:
        mask = ~self.is_ordered()
        return mask if self.codes is None else mask & (self.codes < 0)

    def is_missing(self) -> Mask:
        """Mark the rows that are empty or hold a missing-value marker."""
        return self.is_empty() | self.is_among(frozenset(filter(is_missing_marker, self.texts)))

    def count_codes(self, mask: Mask) -> Int64Array:
        """Count, for each of `texts`, its rows among those that `mask` selects."""
        if self.codes is None:
            return np.zeros(0, np.int64)
        return np.bincount(self.codes[mask] + 1, minlength=len(self.texts) + 1)[1:]

    def count_texts(self) -> dict[str, int]:
        """Count the rows of each text that occurs, in order of first occurrence."""
        if self.codes is None:
            return {}
        codes, first_rows, counts = np.unique(
            self.codes[self.codes >= 0], return_index=True, return_counts=True
        )
        order = np.argsort(first_rows)
        pairs = zip(codes[order].tolist(), counts[order].tolist(), strict=True)
        return {self.texts[code]: count for code, count in pairs}

    def describe_value(self, row_index: int) -> str:
        """Return one value with its type, for an error message."""
        if self.codes is not None and self.codes[row_index] >= 0:
            return f"the text {self.texts[self.codes[row_index]][:60]!r}"
        if self.times is not None and not np.isnan(self.times[row_index]):
            return f"the date {np.datetime64(int(self.times[row_index]), 'us').astype('M8[s]')}"
        if self.numbers is not None and not np.isnan(self.numbers[row_index]):
            number = decode_sort_key(self.numbers[row_index].item())
            return f"the number {str(number).removesuffix('.0')}"
        return "an empty value"

    @cached_property
    def _code_by_text(self) -> dict[str, int]:
        return {text: code for code, text in enumerate(self.texts)}
