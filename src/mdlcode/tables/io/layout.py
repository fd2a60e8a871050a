"""Finds the separator and the header of delimited text."""

import csv
import io
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from mdlcode.tables.io.header import (
    MAX_HEADER_ROW,
    count_expected_names,
    count_used_cells,
    find_header,
    is_data_row,
    is_quantity,
)

SEPARATORS = ",;\t|"


class Record(NamedTuple):
    """A row of delimited text, with the offset of its end and the number of lines up to there."""

    cells: list[str]
    stop: int
    n_lines: int


class _Score(NamedTuple):
    """How well a separator explains the text. The fields are in order of priority."""

    n_expected_names: int
    split_share: float  # `fitting_share` if the header is split and most rows fit it, else 0
    splits_first_row: bool
    fitting_share: float
    n_columns: int
    negated_header_index: int


@dataclass(frozen=True)
class Layout:
    """The first records under one separator, trimmed, and the index of the header among them."""

    separator: str
    records: list[Record]
    header_index: int
    score: _Score


def read_records(text: str, separator: str, strict: bool = False) -> Iterator[Record]:
    lines = io.StringIO(text, newline="")
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    return (Record(cells, lines.tell(), reader.line_num) for cells in reader)


def find_layout(head: str, separator: str | None, expected_names: Collection[str]) -> Layout:
    """Return the best layout of `head`, the start of a file that has some non-empty row."""
    layouts = [_build_layout(head, option, expected_names) for option in separator or SEPARATORS]
    best = max(layouts, key=lambda layout: layout.score)
    if separator is not None or best.score.split_share:
        return best
    # Spaces also occur inside values, so they separate columns only on positive evidence.
    spaced = _build_layout(head, " ", expected_names)
    if spaced.score.n_expected_names != best.score.n_expected_names:
        return max(best, spaced, key=lambda layout: layout.score.n_expected_names)
    first, *body = (record.cells for record in spaced.records[spaced.header_index :])
    is_numeric_table = bool(first) and is_quantity(first[0]) and is_data_row(first, body)
    is_headerless = is_numeric_table and not best.score.n_expected_names
    return spaced if is_headerless and spaced.score.split_share == 1 else best


def _build_layout(head: str, separator: str, expected_names: Collection[str]) -> Layout:
    margin = len(head) - len(head.lstrip(f"{SEPARATORS}\r\n "))
    n_records = MAX_HEADER_ROW + head.count("\n", 0, margin)
    records = [
        record._replace(cells=list(map(str.strip, record.cells)))
        for record in islice(read_records(head, separator), n_records)
    ]
    if _has_row_names(head, separator, records, expected_names):
        records[0].cells.insert(0, "")
    rows = [record.cells for record in records]
    header_index = find_header(rows, expected_names) if any(map(any, rows)) else 0
    header, body = rows[header_index], list(filter(any, rows[header_index + 1 :]))
    width = count_used_cells(header)
    n_fitting = sum(len(row) >= width and count_used_cells(row) <= len(header) for row in body)
    fitting_share = n_fitting / len(body) if body else 0.5
    score = _Score(
        n_expected_names=count_expected_names(header, expected_names),
        split_share=fitting_share if width > 1 and fitting_share >= 0.5 else 0,
        splits_first_row=width > 1 and header_index == 0,
        fitting_share=fitting_share,
        n_columns=len(header),
        negated_header_index=-header_index,
    )
    return Layout(separator, records, header_index, score)


def _has_row_names(
    head: str, separator: str, records: list[Record], expected_names: Collection[str]
) -> bool:
    """Detect R's `write.table`, whose rows start with a unique name that has no header cell."""
    header, *body = (record.cells for record in records)
    body = list(filter(any, body))
    if not body or any(len(row) != len(header) + 1 for row in body):
        return False
    if len({row[0] for row in body}) < len(body) or not any(row[-1] for row in body):
        return False
    n_names = count_expected_names(header, expected_names)
    if count_expected_names(body[0], expected_names) > n_names:  # the first row is a title
        return False
    is_quoted = head.startswith('"') and head.startswith('"', records[0].stop)
    if is_quoted and (n_names or is_quantity(body[0][0])):
        return True
    # With commas or spaces, the extra field may be part of an unquoted value.
    is_numbered = [row[0] for row in body] == [str(index + 1) for index in range(len(body))]
    return (
        separator != "," and len(header) > 1 and (is_numbered or (separator != " " and n_names > 0))
    )
