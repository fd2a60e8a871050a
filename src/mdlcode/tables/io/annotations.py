"""Recognises rows that describe the data: units below the header, totals and footnotes.

Dropping a data row would shift every later prediction, so each rule needs two independent signs.
"""

import re
from collections.abc import Callable, Sequence

from mdlcode.tables.io.header import Row, is_numeric_column, is_present, is_quantity

N_EDGE_ROWS = 16  # examined at each end of a table
MAX_UNIT_ROWS = 2
TOTAL = (
    r"(?i)^\s*(?:(?:grand |sub-? ?|overall )?totals?|sum|average|mean|median|summe|totale|totaal"
    r"|gesamt(?:ergebnis|summe)?|total g[eé]n[eé]ral|итого|合计|合計)\s*(?::|\(.*\))?\s*$"
)

_FOOTNOTE = re.compile(
    r"(?i)((data )?sources?|(foot)?notes?|quelle|fuente|fonte)\s?:\s*\S|[*†©]+ ?\w+ "
)
_PLACEHOLDERS = frozenset(
    {"unknown", "unk", "pending", "tbd", "error", "refused", "n.d.", "nd", "true", "false"}
)
_MIN_PROSE_WORDS = 3

# Given a column index and a text, returns whether that text is in more than one row of the column.
RecurrenceTest = Callable[[int, str], bool]


def is_footnote_text(text: str) -> bool:
    return bool(_FOOTNOTE.match(text))


def is_prose(text: str) -> bool:
    return not is_quantity(text) and (len(text.split()) >= _MIN_PROSE_WORDS or ": " in text)


def count_unit_rows(first_rows: Sequence[Row], is_recurring: RecurrenceTest) -> int:
    """Count the leading rows that have words, and no number, above columns of numbers."""
    for index, row in enumerate(first_rows[:MAX_UNIT_ROWS]):
        body = first_rows[MAX_UNIT_ROWS:] or first_rows[index + 1 :]
        if any(map(is_quantity, row)) or not _is_unit_row(row, body, is_recurring):
            return index
    return min(MAX_UNIT_ROWS, len(first_rows))


def count_trailing_annotations(last_rows: Sequence[Row], is_recurring: RecurrenceTest) -> int:
    """Count the trailing rows that are totals, footnotes or empty."""
    stop = len(last_rows)
    while stop > 1:
        row, above = last_rows[stop - 1], last_rows[: stop - 1]
        if any(row) and not (
            _is_total_row(row, above, is_recurring) or _is_footnote_row(row, above, is_recurring)
        ):
            break
        stop -= 1
    return len(last_rows) - stop


def _is_unit_row(row: Row, body: Sequence[Row], is_recurring: RecurrenceTest) -> bool:
    columns = list(zip(*body, strict=True))
    indices = [index for index, cell in enumerate(row) if is_present(cell)] if body else []
    units = [row[index] for index in indices if is_numeric_column(columns[index])]
    if not units or any(unit.lower() in _PLACEHOLDERS for unit in units):
        return False
    # A single word among numbers may be a typing error, unless its row has no other data.
    is_bracketed = units[0].startswith(("(", "["))
    has_category_column = any(
        2 * len(set(columns[index])) <= len(body) and not is_numeric_column(columns[index])
        for index in indices
    )
    if len(units) == 1 and len(indices) > 1 and not (is_bracketed or has_category_column):
        return False
    return not any(is_recurring(index, row[index]) for index in indices)


def _is_total_row(row: Row, above: Sequence[Row], is_recurring: RecurrenceTest) -> bool:
    index = next((index for index, cell in enumerate(row) if re.match(TOTAL, cell)), None)
    if index is None:
        return False
    if _is_mostly_numeric([other[index] for other in above]):
        return True
    is_row_label = index == 0 or not all(row)
    return is_row_label and any(map(is_quantity, row)) and not is_recurring(index, row[index])


def _is_footnote_row(row: Row, above: Sequence[Row], is_recurring: RecurrenceTest) -> bool:
    index, *other_indices = (index for index, cell in enumerate(row) if cell)
    text = row[index]
    if is_quantity(text) or not is_present(text):
        return False
    is_alone = not other_indices
    is_among_numbers = _is_mostly_numeric([other[index] for other in above])
    n_filled_before = [sum(map(bool, other)) for other in above]
    while n_filled_before and n_filled_before[-1] == 1:  # earlier lines of the same note
        n_filled_before.pop()
    has_gap = n_filled_before[-1:] == [0] and 4 * n_filled_before.count(0) <= len(above) + 3
    is_note = is_footnote_text(text) or is_prose(text)
    n_signs = is_footnote_text(text) + is_alone + is_among_numbers + has_gap
    is_footnote = n_signs >= 2 if is_note else is_alone and has_gap and is_among_numbers
    return is_footnote and not is_recurring(index, text)


def _is_mostly_numeric(cells: Sequence[str]) -> bool:
    present_cells = list(filter(is_present, cells))
    return 2 * sum(map(is_quantity, present_cells)) > len(present_cells)
