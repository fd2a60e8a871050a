"""Removes the rows of a text file or a sheet that are not data, and logs what it removed."""

import logging
from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np
import polars as pl

from mdlcode.tables.io.annotations import (
    N_EDGE_ROWS,
    TOTAL,
    count_trailing_annotations,
    count_unit_rows,
)
from mdlcode.tables.io.header import Row, is_present, is_quantity
from mdlcode.tables.options import ReadOptions
from mdlcode.utils.arrays import Array

_MAX_REPEATED_HEADER_SHARE = 0.1  # more copies than this are data, unless they are among numbers
_MIN_SUMMED_ROWS = 4  # fewer rows add up to the last one by chance
_NO_ROWS = np.empty(0, np.int64)

_log = logging.getLogger("mdlcode")


def filter_rows(
    header: Row, frames: Iterable[pl.DataFrame], label: str, options: ReadOptions
) -> Iterator[pl.DataFrame]:
    """Yield `frames` without empty rows, repeated headers, units, totals and footnotes."""
    if len(header) == 1:  # where an empty row is a missing value
        yield from frames
        return
    row_filter = _RowFilter(header, label, removes_annotations=options.reader_version > 1)
    iterator = iter(frames)
    frame = next(iterator)
    for next_frame in iterator:
        yield row_filter.filter_frame(frame, is_last=False)
        frame = next_frame
    yield row_filter.filter_frame(frame, is_last=True)
    row_filter.log_counts()


class _RowFilter:
    def __init__(self, header: Row, label: str, removes_annotations: bool) -> None:
        self._header, self._label, self._removes_annotations = header, label, removes_annotations
        self._n_empty_rows = self._n_repeated_headers = 0
        self._is_first = True

    def filter_frame(self, frame: pl.DataFrame, is_last: bool) -> pl.DataFrame:
        if is_last and self._removes_annotations:
            frame = self._remove_trailing_annotations(frame)
        empty_indices = _find_equal_rows(frame, [""] * frame.width)
        header_indices = self._find_repeated_headers(frame)
        trailing_indices = np.arange(frame.height - len(empty_indices), frame.height)
        n_trailing = np.count_nonzero(empty_indices == trailing_indices) if is_last else 0
        self._n_empty_rows += len(empty_indices) - int(n_trailing)
        self._n_repeated_headers += len(header_indices)
        frame = _remove_rows(frame, np.append(empty_indices, header_indices))
        if not self._removes_annotations or not frame.height:
            return frame
        if self._is_first:
            first_rows = _list_rows(frame.head(N_EDGE_ROWS))
            n_unit_rows = count_unit_rows(first_rows, partial(_is_recurring, frame))
            frame = self._remove_and_log(frame, np.arange(n_unit_rows), "units")
        frame = self._remove_and_log(frame, _find_subtotals(frame), "subtotals")
        if self._is_first and is_last and _ends_with_sums(frame):
            frame = self._remove_and_log(frame, np.array([frame.height - 1]), "totals")
        self._is_first = False
        return frame

    def log_counts(self) -> None:
        if count := self._n_empty_rows:
            _log.warning(f"Skipped {count:,} empty row{'s' * (count > 1)} inside {self._label}.")
        if count := self._n_repeated_headers:
            _log.warning(
                f"Skipped {count:,} repeat{'s' * (count > 1)} of the header in {self._label}."
            )

    def _remove_trailing_annotations(self, frame: pl.DataFrame) -> pl.DataFrame:
        n_last_rows = N_EDGE_ROWS
        while not any(map(any, _list_rows(frame.tail(n_last_rows).head(N_EDGE_ROWS // 2)))):
            if n_last_rows >= frame.height:
                break
            n_last_rows *= 2  # a sheet may end with many empty rows
        rows = _list_rows(frame.tail(n_last_rows))
        count = count_trailing_annotations(rows, partial(_is_recurring, frame))
        indices = [frame.height + offset for offset in range(-count, 0) if any(rows[offset])]
        return self._remove_and_log(frame, np.array(indices, np.int64), "totals or a footnote")

    def _remove_and_log(self, frame: pl.DataFrame, indices: Array, reason: str) -> pl.DataFrame:
        if len(indices):
            [row] = _list_rows(frame.slice(int(indices[0]), 1))
            more = f" and {len(indices) - 1:,} more" if len(indices) > 1 else ""
            text = " ".join(filter(None, row))[:60]
            _log.warning(f"Skipped the row {text!r}{more} of {self._label}, as {reason}.")
        return _remove_rows(frame, indices)

    def _find_repeated_headers(self, frame: pl.DataFrame) -> Array:
        """Tell repeats from data that equals the header, as under the names smoker and spam."""
        indices = _find_equal_rows(frame, self._header)
        if not len(indices):
            return indices
        are_rare = len(indices) <= max(1, frame.height * _MAX_REPEATED_HEADER_SHARE)
        for values, name in zip(frame, self._header, strict=True):
            is_word = any(map(str.isalpha, name))
            if is_word and (values.str.strip_chars() == name).sum() == len(indices):
                has_numbers = values.cast(pl.Float64, strict=False).null_count() < len(values)
                if are_rare or has_numbers:
                    return indices
        return _NO_ROWS


def _list_rows(frame: pl.DataFrame) -> list[Row]:
    return [[(cell or "").strip() for cell in row] for row in frame.rows()]


def _is_recurring(frame: pl.DataFrame, column_index: int, text: str) -> bool:
    return bool((frame.to_series(column_index).str.strip_chars() == text).sum() > 1)


def _find_subtotals(frame: pl.DataFrame) -> Array:
    """Find rows that start with "Subtotal", or with "Total" in a column of numbers."""
    values = frame.to_series(0)
    indices = values.str.contains_any(["total"], ascii_case_insensitive=True).arg_true()
    if not len(indices):
        return _NO_ROWS
    texts = values.gather(indices)
    is_total = texts.str.contains(TOTAL)
    if 2 * values.str.contains(r"^\s*-?\d").sum() <= len(values):
        is_total &= texts.str.contains(r"(?i)^\s*sub")
    return indices.filter(is_total).to_numpy() if 2 * len(indices) < len(values) else _NO_ROWS


def _ends_with_sums(frame: pl.DataFrame) -> bool:
    """Return whether each number of the last row is its column's sum, and no category recurs."""
    if frame.height <= _MIN_SUMMED_ROWS:
        return False
    [row] = _list_rows(frame.tail(1))
    n_sums = 0
    for index, cell in enumerate(row):
        if is_quantity(cell):
            numbers = frame.to_series(index).cast(pl.Float64, strict=False).to_numpy()
            total, terms = numbers[-1], np.nan_to_num(numbers[:-1])
            if np.count_nonzero(terms) < _MIN_SUMMED_ROWS or not np.isclose(total, terms.sum()):
                return False
            n_sums += total != 0
        elif is_present(cell) and _is_recurring(frame, index, cell):
            return False
    return n_sums > 1 or (n_sums == 1 and not all(row))


def _find_equal_rows(frame: pl.DataFrame, cells: Row) -> Array:
    """Return the indices of the rows that equal `cells`. The first column usually excludes all."""
    indices = pl.arange(0, frame.height, eager=True)
    for column_index, cell in enumerate(cells):
        values = frame.to_series(column_index)
        values = values.gather(indices) if len(indices) < len(values) else values
        indices = indices.filter(values.str.strip_chars().fill_null("") == cell)
        if not len(indices):
            break
    return indices.to_numpy()


def _remove_rows(frame: pl.DataFrame, indices: Array) -> pl.DataFrame:
    if not len(indices):
        return frame
    is_kept = np.ones(frame.height, np.bool_)
    is_kept[indices] = False
    return frame.filter(is_kept)
