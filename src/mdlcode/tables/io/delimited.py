"""Reads delimited text into frames of text, one block at a time.

polars reads a block whose quoting and row lengths are regular. Any other block goes through the
standard `csv` module, which accepts hand-typed text and can report the line of an error.
"""

import csv
import re
from collections.abc import Collection, Iterator
from typing import IO

import numpy as np
import polars as pl

from mdlcode.errors import MDLCodeError
from mdlcode.tables.io.annotations import is_footnote_text, is_prose
from mdlcode.tables.io.header import (
    MAX_HEADER_ROW,
    Row,
    count_used_cells,
    generate_missing_header,
    log_skipped_lines,
)
from mdlcode.tables.io.layout import SEPARATORS, find_layout, read_records
from mdlcode.tables.options import ReadOptions

# Larger blocks spread the cost of a polars call; smaller ones bound memory when streaming.
BLOCK_CHARS = 1 << 24
HEAD_CHARS = 1 << 20  # the text in which the separator and the header are looked for
MAX_ROW_CHARS = 1 << 26

_QUOTE, _NEWLINE, _RETURN = b'"\n\r'


class DelimitedReader:
    """Reads a text stream. `label` is the file's name in messages."""

    def __init__(
        self, stream: IO[str], label: str, options: ReadOptions, expected_names: Collection[str]
    ) -> None:
        csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_CHARS))
        self._stream, self._label, self._version = stream, label, options.reader_version
        text = stream.read(max(BLOCK_CHARS, HEAD_CHARS))
        if not text.lstrip(f'{SEPARATORS}"\r\n '):
            raise MDLCodeError(f"{label} is empty.")
        head = text[: text.find("\n", HEAD_CHARS) + 1 or None]
        layout = find_layout(head, options.separator, expected_names)
        self.separator = layout.separator
        rows, n_preamble_rows = [record.cells for record in layout.records], layout.header_index
        log_skipped_lines(rows[:n_preamble_rows], "above the header", label)
        generated_names = None
        if self._version > 1:
            generated_names = generate_missing_header(rows[n_preamble_rows:], expected_names, label)
        self.header = generated_names or rows[n_preamble_rows]
        consumed = layout.records[: n_preamble_rows + (generated_names is None)]
        self._n_lines = consumed[-1].n_lines if consumed else 0
        self._pending = text[consumed[-1].stop :] if consumed else text
        self._schema = {str(index): pl.String for index in range(len(self.header))}

    def read_frames(self) -> Iterator[pl.DataFrame]:
        """Yield the rows below the header, in at least one frame."""
        while len(block := self._stream.read(BLOCK_CHARS)) == BLOCK_CHARS:
            yield self._consume_rows(is_last=False)
            if len(self._pending) > MAX_ROW_CHARS:
                raise self._make_error(0, f"is over the limit of {MAX_ROW_CHARS:,} characters.")
            self._pending += block
        self._pending = self._remove_footer(self._pending + block)
        yield self._consume_rows(is_last=True)

    def _remove_footer(self, text: str) -> str:
        """Remove the last lines if they are blank, or are notes that do not fit the header."""
        text = text.rstrip("\r\n ")
        footer: list[Row] = []
        while text and count_used_cells(self.header) > 1 and len(footer) < MAX_HEADER_ROW:
            start = text.rfind("\n") + 1
            start = text.rfind("\r", start) + 1 or start
            if not self._is_footer_line(text[start:], text[max(start - 4, 0) : start]):
                break
            footer.append([text[start:].strip()])
            text = text[:start].rstrip("\r\n ")
        log_skipped_lines(footer[::-1], "at the end", self._label)
        return text and text + "\n"

    def _is_footer_line(self, line: str, preceding_text: str) -> bool:
        # A line that starts with a digit is more likely a truncated row.
        if line.count('"') % 2 or line[0].isdigit():
            return False
        if self.separator not in line:
            return True
        cells = next(read_records(line, self.separator)).cells
        if self._version == 1 or len(cells) == len(self.header):
            return False
        follows_blank_line = preceding_text.replace("\r\n", "\n").endswith("\n\n")
        return is_footnote_text(cells[0]) or (follows_blank_line and is_prose(cells[0]))

    def _consume_rows(self, is_last: bool) -> pl.DataFrame:
        """Parse the complete rows of the pending text, and leave the rest pending."""
        frame = self._consume_regular_rows(is_last)
        if frame is None:
            frame = pl.DataFrame(list(self._consume_any_rows(is_last)), self._schema, orient="row")
        return frame

    def _consume_regular_rows(self, is_last: bool) -> pl.DataFrame | None:
        """Return None unless every row is blank or has one correctly quoted value per column."""
        separator, width = self.separator, len(self.header)
        if not separator.isascii() or separator == " " or width == 1:
            return None
        # A header of ours keeps polars from taking the first bytes for a compression signature.
        header = separator.join(self._schema) + "\n"
        block = (header + self._pending).encode()
        size, n_separators = _measure_complete_rows(block, separator)
        if size <= len(header) or (is_last and size < len(block)):
            return None
        try:
            frame = pl.read_csv(block[:size], separator=separator, schema=self._schema)
        except pl.exceptions.ComputeError:
            return None
        # polars rejects a long row but pads a short one, which the separator count reveals.
        if n_absent := (frame.height + 1) * (width - 1) - n_separators:
            unquoted = re.sub(rb'"[^"]*"', b"-", block[:size])
            if n_absent != len(re.findall(rb"\n(?=\r?\n)", unquoted)) * (width - 1):
                return None
        self._n_lines += block.count(b"\n", len(header), size) if b'"' in block else frame.height
        self._pending = block[size:].decode()
        return frame

    def _consume_any_rows(self, is_last: bool) -> Iterator[list[str]]:
        text, width, min_width = self._pending, len(self.header), count_used_cells(self.header)
        start = n_lines = 0
        try:
            for record in read_records(text, self.separator):
                is_final = record.stop == len(text)
                if is_final and not is_last:
                    break
                if is_final or record.n_lines > n_lines + 1:
                    next(read_records(text[start : record.stop], self.separator, strict=True))
                cells = record.cells
                if not min_width <= len(cells) <= width and any(map(str.strip, cells)):
                    self._check_row_length(cells, n_lines)
                yield cells[:width] + [""] * (width - len(cells))
                start, n_lines = record.stop, record.n_lines
        except csv.Error:
            message = "opens a quote that is not closed at the end of a cell."
            raise self._make_error(n_lines, message) from None
        self._pending = text[start:]
        self._n_lines += n_lines

    def _check_row_length(self, cells: list[str], line_offset: int) -> None:
        min_width = count_used_cells(self.header)
        if len(cells) < min_width:
            hint = f"Add a {self.separator!r} for each empty cell, or delete the line."
        elif any(map(str.strip, cells[len(self.header) :])):
            hint = f"Quote any cell that contains a {self.separator!r}, or give --sep."
        else:
            return
        count = f"{len(cells):,} cell{'s' * (len(cells) > 1)}"
        raise self._make_error(
            line_offset, f"has {count}, and the header has {min_width:,}. {hint}"
        )

    def _make_error(self, line_offset: int, message: str) -> MDLCodeError:
        return MDLCodeError(f"Line {self._n_lines + line_offset + 1:,} of {self._label} {message}")


def _measure_complete_rows(block: bytes, separator: str) -> tuple[int, int]:
    """Return the size of the complete rows of `block`, and their number of unquoted separators.

    The size is 0 if a quote is inside an unquoted value, or a line ends in a bare CR.
    """
    characters = np.frombuffer(block, np.uint8)
    is_separator = characters == ord(separator)
    size = block.rfind(b"\n") + 1
    if b"\r" in block and block.count(b"\r", 0, size) != block.count(b"\r\n"):
        return 0, 0
    if b'"' in block:
        is_quote, is_newline = characters == _QUOTE, characters == _NEWLINE
        is_unquoted = ~np.logical_xor.accumulate(is_quote)
        is_bare = is_unquoted & ~(is_separator | is_newline | is_quote | (characters == _RETURN))
        row_stops = np.flatnonzero(is_newline & is_unquoted)
        if (is_bare[1:] & is_quote[:-1]).any() or (is_bare[:-1] & is_quote[1:]).any():
            return 0, 0
        is_separator &= is_unquoted
        size = int(row_stops[-1]) + 1
    return size, int(np.count_nonzero(is_separator[:size]))
