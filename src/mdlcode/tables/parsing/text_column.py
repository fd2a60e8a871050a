"""A column of text, split into plain numbers and distinct texts that need further parsing."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from itertools import chain

import numpy as np
import polars as pl

from mdlcode.tables.column import BOOLEANS, MISSING_MARKERS, Column
from mdlcode.tables.parsing.arrays import factorise_texts, to_floats, to_mask
from mdlcode.tables.parsing.numbers import add_residuals, convert_full_width_digits
from mdlcode.utils.arrays import Array, Float64Array, Int32Array, Int64Array, Mask

# Short columns are concatenated up to this size, which spreads the cost of a polars call.
_SCAN_BATCH_SIZE = 1 << 19
_N_PROBED_ROWS = 1_000
_ZERO_PADDED = r"^0\d+$"  # a category as well as a number


class TextColumn:
    """The result of the one pass over all rows. Further parsing works on distinct texts.

    Attributes
    ----------
    values : the text of each row.
    plain_numbers : each row's value if it is a float literal, else NaN.
    codes : each row's index in `texts`, or -1 for a null or a plain number. None if all are -1.
    texts : the distinct other values, trimmed.
    candidates : those of `texts` that contain a digit, and so may be a number or a date.
    """

    def __init__(
        self,
        values: pl.Series,
        plain_numbers: Float64Array,
        is_text: Mask,
        parses_numbers: bool = True,
    ) -> None:
        self.values, self.plain_numbers = values, plain_numbers
        self.codes: Int32Array | None = None
        self.texts = self.candidates = values.clear()
        self._candidate_indices: Int64Array = np.empty(0, np.int64)
        self._is_plain_text: Mask = np.empty(0, np.bool_)
        if not is_text.any():
            return
        if is_text.all():
            self.codes, texts = factorise_texts(values)
        else:
            self.codes = np.full(len(values), -1, np.int32)
            self.codes[is_text], texts = factorise_texts(values.filter(is_text))
        self.texts = convert_full_width_digits(_normalise_texts(texts))
        trimmed_numbers = to_floats(self.texts) if parses_numbers else np.full(len(texts), np.nan)
        if not (is_unparsed := np.isnan(trimmed_numbers)).all():
            by_row = np.append(trimmed_numbers, np.nan)[self.codes]
            self.plain_numbers = np.where(is_text, by_row, plain_numbers)
        # The second alternative is the zero of the accounting format.
        is_candidate = is_unparsed & to_mask(self.texts.str.contains(r"\d|^\p{Sc}\s*-$"))
        self._is_plain_text = ~is_unparsed
        self._candidate_indices = np.flatnonzero(is_candidate)
        self.candidates = self.texts.filter(is_candidate)

    @cached_property
    def n_plain_numbers(self) -> int:
        return len(self.values) - int(np.count_nonzero(np.isnan(self.plain_numbers)))

    @cached_property
    def candidate_counts(self) -> Int64Array:
        """The number of rows of each candidate."""
        return self._text_counts[self._candidate_indices]

    def count_present_values(self) -> int:
        """Count the rows that are neither empty nor a missing-value marker."""
        is_missing = self.texts.str.to_lowercase().is_in(["", *MISSING_MARKERS])
        is_text = ~to_mask(is_missing) & ~self._is_plain_text
        return self.n_plain_numbers + int(self._text_counts[is_text].sum())

    def expand_to_rows(self, candidate_values: Float64Array) -> Float64Array:
        """Give each row the value of its candidate, and NaN to the other rows."""
        assert self.codes is not None
        value_by_code = np.full(len(self.texts) + 1, np.nan)
        value_by_code[self._candidate_indices] = candidate_values
        return value_by_code[self.codes]

    def build_column(self, numbers: Float64Array, times: Float64Array | None) -> Column:
        """Combine the parsed values of the rows with the remaining texts, as categories."""
        exact_numbers = add_residuals(self.values, numbers)
        codes, categories = self._encode_categories(numbers, times)
        for value, text in enumerate(BOOLEANS):
            if text in categories:
                exact_numbers = np.where(codes == categories.index(text), value, exact_numbers)
        return Column(
            len(self.values),
            _drop_if_empty(exact_numbers),
            _drop_if_empty(times),
            codes,
            categories,
        )

    @cached_property
    def _text_counts(self) -> Int64Array:
        assert self.codes is not None
        return np.bincount(self.codes + 1, minlength=len(self.texts) + 1)[1:]

    def _encode_categories(
        self, numbers: Float64Array, times: Float64Array | None
    ) -> tuple[Int32Array | None, list[str]]:
        if self.codes is None:
            return None, []
        is_parsed = np.zeros(len(self.texts) + 1, np.bool_)
        is_parsed[self.codes[~np.isnan(numbers)]] = True
        if times is not None:
            is_parsed[self.codes[~np.isnan(times)]] = True
        # Python is faster here than polars, whose fixed cost per call dominates in a wide table.
        indices = np.flatnonzero(~is_parsed[:-1] | self._is_plain_text)
        texts = self.texts if len(indices) == len(self.texts) else self.texts.gather(indices)
        code_by_category: dict[str, int] = {}
        new_code_by_code = np.full(len(self.texts) + 1, -1, np.int32)
        new_code_by_code[indices] = [
            code_by_category.setdefault(
                text.lower() if text.lower() in BOOLEANS else text, len(code_by_category)
            )
            if text and (not is_number or _is_zero_padded(text))
            else -1
            for text, is_number in zip(texts.to_list(), is_parsed[indices].tolist(), strict=True)
        ]
        return new_code_by_code[self.codes] if code_by_category else None, list(code_by_category)


def scan_columns(columns: Sequence[pl.Series]) -> list[TextColumn]:
    """Scan text columns of equal length, on as many threads as polars has."""
    step = max(_SCAN_BATCH_SIZE // max(len(columns[0]), 1), 1)
    batches = [columns[start : start + step] for start in range(0, len(columns), step)]
    if len(batches) == 1:
        return _scan_batch(columns)
    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        return list(chain.from_iterable(pool.map(_scan_batch, batches)))


def scan_without_numbers(values: pl.Series) -> TextColumn:
    """Scan a column in which digits such as 20240131 are left to a declared pattern."""
    no_numbers = np.full(len(values), np.nan)
    return TextColumn(values, no_numbers, to_mask(values.is_not_null()), parses_numbers=False)


def build_category_column(values: pl.Series) -> Column:
    """Return a column in which every value is a category, even if it looks like a number."""
    codes, texts = factorise_texts(values)
    category_codes, categories = factorise_texts(_normalise_texts(texts).replace("", None))
    codes = np.append(category_codes, np.int32(-1))[codes]
    return Column(len(values), codes=codes, texts=categories.to_list())


def _scan_batch(columns: Sequence[pl.Series]) -> list[TextColumn]:
    values = pl.concat(columns, rechunk=len(columns) > 1)
    # In a column of text, the few numbers are found faster among its distinct values.
    is_text_column = len(columns) == 1 and np.isnan(to_floats(values.head(_N_PROBED_ROWS))).all()
    plain_numbers = np.full(len(values), np.nan) if is_text_column else to_floats(values)
    is_text = np.isnan(plain_numbers)
    if not is_text.all():
        # The prefix test is several times faster than the regular expression.
        starts_with_zero = to_mask(values.str.starts_with("0"))
        is_padded = values.filter(starts_with_zero).str.contains(_ZERO_PADDED)
        is_text[starts_with_zero] |= to_mask(is_padded)
    if values.has_nulls():
        is_text &= to_mask(values.is_not_null())
    shape = (len(columns), len(columns[0]))
    return list(map(TextColumn, columns, plain_numbers.reshape(shape), is_text.reshape(shape)))


def _is_zero_padded(text: str) -> bool:
    return len(text) > 1 and text[0] == "0" and text.isdecimal()


def _normalise_texts(texts: pl.Series) -> pl.Series:
    """The vectorised form of `names.normalise_text`."""
    return texts.str.strip_chars().str.normalize("NFC")


def _drop_if_empty(values: Array | None) -> Array | None:
    return None if values is None or np.isnan(values).all() else values
