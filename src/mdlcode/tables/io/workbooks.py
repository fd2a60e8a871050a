"""Reads the data sheet of a workbook into a frame of text."""

import io
import logging
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from typing import Any

import polars as pl
from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from mdlcode.errors import MDLCodeError, suggest_name
from mdlcode.tables.io.batch import FileBatch
from mdlcode.tables.io.header import (
    MAX_HEADER_ROW,
    Row,
    count_expected_names,
    find_header,
    generate_missing_header,
    log_skipped_lines,
)
from mdlcode.tables.io.row_filter import filter_rows
from mdlcode.tables.io.streams import InputStream
from mdlcode.tables.options import ReadOptions
from mdlcode.tables.series import disambiguate_decimal_point

_SERIAL_EPOCH = datetime(1899, 12, 31)
_FICTITIOUS_LEAP_DAY = 60  # spreadsheets count 29 February 1900
# A sheet with this many times fewer rows than another, and other columns, summarises it.
_SUMMARY_RATIO = 5
_MAX_SUMMARY_ROWS = 1_000  # a longer sheet is accepted without loading the later ones

_log = logging.getLogger("mdlcode")


@dataclass(frozen=True)
class _Sheet:
    """`rows` hold typed cells, and `first_rows` the text of the first ones."""

    name: str
    rows: list[list[Any]]
    first_rows: list[Row]
    header_index: int
    n_expected_names: int

    @property
    def header(self) -> Row:
        return self.first_rows[self.header_index]


def read_workbook(
    file: InputStream, options: ReadOptions, expected_names: Collection[str]
) -> FileBatch:
    """Read the sheet that `options` names, or else the first visible one that holds the data."""
    try:
        with CalamineWorkbook.from_filelike(io.BytesIO(file.stream.read())) as workbook:
            names = _list_sheet_names(workbook, options, file.label)
            sheets = _load_sheets(workbook, names, options, expected_names)
            n_sheets = len(workbook.sheet_names)
    except CalamineError as error:
        raise MDLCodeError(f"Cannot read {file.label}: {error}") from None
    if not sheets:
        raise MDLCodeError(f"{file.label} is empty.")
    sheet = _choose_sheet(sheets, options)
    if options.sheet is None and n_sheets > 1:
        _log.warning(f"Read the sheet {sheet.name!r} of {file.label}. Choose another with --sheet.")
    start = sheet.header_index
    log_skipped_lines(sheet.first_rows[:start], "above the header", file.label)
    header = None
    if options.reader_version > 1:
        header = generate_missing_header(sheet.first_rows[start:], expected_names, file.label)
    body = sheet.rows[start + (header is None) :]
    return _build_batch(header or list(sheet.header), body, options, file.label)


def _list_sheet_names(workbook: CalamineWorkbook, options: ReadOptions, label: str) -> list[str]:
    if options.sheet is not None:
        if options.sheet not in workbook.sheet_names:
            suggestion = suggest_name(options.sheet, workbook.sheet_names)
            raise MDLCodeError(f"{label} has no sheet {options.sheet!r}. {suggestion}")
        return [options.sheet]
    return [
        sheet.name
        for sheet in workbook.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet
        and (sheet.visible == SheetVisibleEnum.Visible or options.reader_version == 1)
    ]


def _load_sheets(
    workbook: CalamineWorkbook,
    names: Sequence[str],
    options: ReadOptions,
    expected_names: Collection[str],
) -> list[_Sheet]:
    sheets = []
    for name in names:
        try:
            worksheet = workbook.get_sheet_by_name(name, load_merged_cells=True)
        except MergedCellsNotSupported:  # OpenDocument
            worksheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
        rows = worksheet.to_python()
        last_merged_row = _fill_merged_cells(worksheet, rows) if options.reader_version > 1 else {}
        first_rows: list[Row] = [
            [_format_cell(cell, options.reader_version).strip() for cell in row]
            for row in rows[:MAX_HEADER_ROW]
        ]
        if not any(map(any, first_rows)):
            continue
        header_index = find_header(first_rows, expected_names)
        # In a header of two rows, the lower one has the names.
        header_index = min(last_merged_row.get(header_index, header_index), len(first_rows) - 1)
        n_names = count_expected_names(first_rows[header_index], expected_names)
        sheets.append(_Sheet(name, rows, first_rows, header_index, n_names))
        if n_names == len(expected_names) and len(rows) > _MAX_SUMMARY_ROWS:
            break
    return sheets


def _fill_merged_cells(worksheet: Any, rows: list[list[Any]]) -> dict[int, int]:
    """Copy each merged value down its range. Return the last row of a range by its first row."""
    last_row_by_first_row = {}
    top, left = worksheet.start or (0, 0)
    for (first_row, column), (last_row, _) in worksheet.merged_cell_ranges or ():
        start, stop, index = first_row - top, last_row - top + 1, column - left
        if 0 <= start < min(len(rows), stop - 1) and 0 <= index < len(rows[0]):
            for row in rows[start + 1 : stop]:
                row[index] = rows[start][index]
            last_row_by_first_row[start] = stop - 1
    return last_row_by_first_row


def _choose_sheet(sheets: Sequence[_Sheet], options: ReadOptions) -> _Sheet:
    """Return the first sheet with the most expected names that is no pivot table or codebook."""
    max_names = max(sheet.n_expected_names for sheet in sheets)
    candidates = [sheet for sheet in sheets if sheet.n_expected_names == max_names]
    if options.reader_version == 1:
        return candidates[0]
    longest = max(candidates, key=lambda sheet: len(sheet.rows))

    def is_data_sheet(sheet: _Sheet) -> bool:
        if set(sheet.header) == set(longest.header):
            return True
        # A codebook lists the names of the data sheet's columns down a column.
        names = set(filter(None, longest.header))
        columns = zip(*sheet.first_rows, strict=True)
        is_codebook = any(len(names.intersection(column)) > 1 for column in columns)
        return not is_codebook and _SUMMARY_RATIO * len(sheet.rows) > len(longest.rows)

    return next(filter(is_data_sheet, candidates))


def _build_batch(
    header: list[str], body: Sequence[Sequence[Any]], options: ReadOptions, label: str
) -> FileBatch:
    version = options.reader_version
    columns = list(zip(*body, strict=True)) or [()] * len(header)
    frame = pl.DataFrame(
        {str(index): _format_column(cells, version) for index, cells in enumerate(columns)}
    )
    [frame] = filter_rows(header, [frame], label, options)
    if version > 1:
        # Number cells are not parsed again, so the decimal mark of text cells cannot affect them.
        frame = frame.with_columns(
            pl.nth(index).cast(pl.Float64, strict=False)
            for index, cells in enumerate(columns)
            if _holds_only_numbers(cells)
        )
    return FileBatch(header, frame, from_text=True)


def _holds_only_numbers(cells: Sequence[Any]) -> bool:
    types = {type(cell) for cell in cells if cell != ""}
    return types == {float}


def _format_column(cells: Sequence[Any], version: int) -> pl.Series:
    texts = [cell if type(cell) is str else _format_cell(cell, version) for cell in cells]
    if version > 1 and not _holds_only_numbers(cells):
        texts = list(map(disambiguate_decimal_point, cells, texts))
    return pl.Series(texts, dtype=pl.String)


def _format_cell(cell: Any, version: int) -> str:
    if isinstance(cell, float):
        return str(int(cell)) if cell.is_integer() else repr(cell)
    if isinstance(cell, bool):
        return str(cell).lower()
    if isinstance(cell, time):
        cell = datetime.combine(_SERIAL_EPOCH, cell) - _SERIAL_EPOCH
    if isinstance(cell, timedelta):
        if version > 1:
            return _format_duration(cell)
        cell = _SERIAL_EPOCH + cell - timedelta(days=cell.days >= _FICTITIOUS_LEAP_DAY)
    if isinstance(cell, datetime):
        return cell.isoformat(" ", "milliseconds" if cell.microsecond else "seconds")
    return f"{cell} 00:00:00" if isinstance(cell, date) else str(cell)


def _format_duration(duration: timedelta) -> str:
    minutes, seconds = divmod(abs(duration).total_seconds(), 60)
    sign = "-" if duration < timedelta() else ""
    return f"{sign}{minutes // 60:02.0f}:{minutes % 60:02.0f}:{seconds:06.3f}".removesuffix(".000")
