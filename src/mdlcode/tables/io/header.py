"""Finds the header among the first rows of a file."""

import logging
from collections import Counter
from collections.abc import Collection, Sequence

from mdlcode.errors import MDLCodeError
from mdlcode.tables.column import is_missing_marker
from mdlcode.tables.names import make_array_column_names, make_match_key

MAX_HEADER_ROW = 100

Row = Sequence[str]  # trimmed values

_log = logging.getLogger("mdlcode")


def find_header(rows: Sequence[Row], expected_names: Collection[str]) -> int:
    """Return the index of the first row that spans the table and names an expected column.

    If there is none, return the first row that spans the table. Some row must be non-empty.
    """
    widths = [count_used_cells(row) for row in rows]
    modal_width = Counter(filter(None, reversed(widths))).most_common(1)[0][0]
    margin = min(next(index for index, cell in enumerate(row) if cell) for row in rows if any(row))
    spanning_indices = [
        index
        for index, row in enumerate(rows)
        if widths[index] >= modal_width and 2 * sum(map(bool, row)) >= modal_width - margin
    ]
    default_index = spanning_indices[0] if spanning_indices else widths.index(modal_width)
    keys = set(map(make_match_key, expected_names))
    # A narrower row is considered too, so that rows that are too wide are reported as errors.
    for index in (*spanning_indices, *range(default_index)) if keys else ():
        # Further down, a name may be a value, which then recurs in its column.
        is_below = index > default_index
        others = [row for row in rows[default_index:] if row != rows[index]] if is_below else []
        for column, cell in enumerate(rows[index]):
            if make_match_key(cell) in keys and not any(
                cell in row[column : column + 1] for row in others
            ):
                return index
    return default_index


def generate_missing_header(
    rows: Sequence[Row], expected_names: Collection[str], label: str
) -> list[str] | None:
    """Return the names x0, x1, ... if `rows` start with data, or None if with a header."""
    first, *body = rows
    if count_expected_names(first, expected_names) or not is_data_row(first, body):
        return None
    names = make_array_column_names(len(first))
    if absent_names := [name for name in expected_names if name not in names]:
        raise MDLCodeError(
            f"{label} has no column {absent_names[0]!r}, and seems to have no header: its first "
            f"row starts with {first[0][:40]!r}. Add a header row, or refer to the columns as x0 "
            f"to {names[-1]}."
        )
    # With no name to go by, a header of integers, such as years, is not taken for data.
    has_fraction = any(is_quantity(cell) and "." in cell for cell in first)
    return names if expected_names or has_fraction else None


def is_data_row(row: Row, body: Sequence[Row]) -> bool:
    """Return whether `row` resembles the rows of `body`, as a header does not."""
    n_similar = 0
    for cell, column in zip(row, zip(*filter(any, body), strict=False), strict=False):
        is_numeric = is_numeric_column(column)
        if is_numeric and is_present(cell) and not is_quantity(cell):
            return False
        n_similar += bool(cell) and (is_numeric or cell in column)
    return 2 * n_similar >= len(row) > 0


def is_present(cell: str) -> bool:
    return bool(cell) and not is_missing_marker(cell)


def is_quantity(cell: str) -> bool:
    """Return whether `cell` starts like a number or a numeric date. It does not parse it."""
    return cell.lstrip("+-−($€£¥. ")[:1].isdigit() or cell.lstrip("+-").lower() == "inf"


def is_numeric_column(cells: Sequence[str]) -> bool:
    present_cells = list(filter(is_present, cells))
    return bool(present_cells) and all(map(is_quantity, present_cells))


def count_used_cells(row: Row) -> int:
    """Count the cells up to the last non-empty one."""
    return next((index + 1 for index in reversed(range(len(row))) if row[index]), 0)


def count_expected_names(row: Row, expected_names: Collection[str]) -> int:
    return len(set(map(make_match_key, expected_names)).intersection(map(make_match_key, row)))


def log_skipped_lines(rows: Sequence[Row], position: str, label: str) -> None:
    if texts := [" ".join(filter(None, row)) for row in rows if any(row)]:
        more = f" and {len(texts) - 1:,} more" if len(texts) > 1 else ""
        _log.warning(f"Skipped the line {texts[0][:60]!r}{more} {position} of {label}.")
