"""Identifies the format of a file, and reads it in batches."""

import io
import json
import lzma
import zipfile
import zlib
from collections.abc import Collection, Iterator
from pathlib import Path

import polars as pl

from mdlcode.errors import MDLCodeError
from mdlcode.tables.io import typed_files
from mdlcode.tables.io.batch import FileBatch
from mdlcode.tables.io.delimited import DelimitedReader
from mdlcode.tables.io.row_filter import filter_rows
from mdlcode.tables.io.streams import InputStream, get_file_label, open_input
from mdlcode.tables.options import ReadOptions

WORKBOOK_SUFFIXES = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
PARQUET_SUFFIXES = {".parquet", ".pq"}
COMPRESSED_SUFFIXES = {".gz", ".bz2", ".xz", ".zip"}

_WORKBOOK_SIGNATURES = (b"PK\3\4", b"\xd0\xcf\x11\xe0")
_JSON_SUFFIXES = {".json", ".jsonl", ".ndjson"}
_UNSUPPORTED_BY_SIGNATURE = {
    b"\x28\xb5\x2f\xfd": "Zstandard",
    b"7z\xbc\xaf": "7-Zip",
    b"Rar!": "RAR",
    b"$FL2": "SPSS",
    b"$FL3": "SPSS",
    b"SQLite format": "SQLite",
    b"%PDF": "PDF",
    b"\x89HDF": "HDF5",
    b"\x93NUMPY": "NumPy",
    b"X\n\0": "R data",
    **dict.fromkeys((b"RDX2\n", b"RDX3\n"), "R data"),
    b"FEA1": "Feather version 1",
    b"Obj\1": "Avro",
    **dict.fromkeys((b"\x80\4", b"\x80\5"), "pickle"),
    **dict.fromkeys((b"<html", b"<HTML", b"<!DOCTYPE", b"<!doctype", b"<table"), "HTML"),
    b"<?xml": "XML",
}
_READ_ERRORS = (
    *(OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile),
    *(pl.exceptions.PolarsError, pl.exceptions.PanicException),
)


def read_file(
    path: Path, options: ReadOptions, expected_names: Collection[str]
) -> Iterator[FileBatch]:
    """Yield at least one batch. `expected_names` help to find the sheet, separator and header."""
    label = get_file_label(path)
    try:
        with open_input(path) as file:
            yield from _read_content(file, options, expected_names)
    except FileNotFoundError:
        raise MDLCodeError(f"There is no file {label}.") from None
    except UnicodeError:
        raise MDLCodeError(
            f"Cannot read {label}: it is not {options.encoding or 'UTF-8'} text. "
            "Give its encoding, such as --encoding cp1252."
        ) from None
    except _READ_ERRORS as error:
        reason = str(error).partition("\n")[0]
        raise MDLCodeError(f"Cannot read {label}: {reason}") from None


def _read_content(
    file: InputStream, options: ReadOptions, expected_names: Collection[str]
) -> Iterator[FileBatch]:
    if file.head.startswith(b"PAR1\x15") or file.suffix in PARQUET_SUFFIXES:
        yield from typed_files.read_parquet(file)
    elif file.head.startswith((b"ARROW1", b"\xff\xff\xff\xff")):
        yield typed_files.read_arrow(file)
    elif file.head.startswith(_WORKBOOK_SIGNATURES):
        from mdlcode.tables.io.workbooks import read_workbook

        yield read_workbook(file, options, expected_names)
    elif file.head.startswith(b"<stata_dta>") or file.suffix == ".dta":
        yield typed_files.read_stata(file)
    elif file.suffix in (".sas7bdat", ".xpt"):
        yield typed_files.read_sas(file)
    else:
        yield from _read_text(file, options, expected_names)


def _read_text(
    file: InputStream, options: ReadOptions, expected_names: Collection[str]
) -> Iterator[FileBatch]:
    encoding = options.encoding
    if encoding is None or encoding.lower() in ("utf8", "utf-8"):
        encoding = json.detect_encoding(file.head)  # UTF-8, UTF-16 or UTF-32, by byte order mark
    start = file.head.decode(encoding, "replace").lstrip()
    _check_is_text(file, start)
    # Version 1 translated line ends everywhere, including inside quoted values.
    text = io.TextIOWrapper(
        file.stream, encoding, newline="" if options.reader_version > 1 else None
    )
    if file.suffix in _JSON_SUFFIXES or "".join(start.split()).startswith(('{"', '[{"')):
        yield typed_files.read_json(text.read(), file.label)
    elif file.suffix == ".arff" or start.lower().startswith("@relation"):
        yield typed_files.read_arff(text.read(), file.label)
    else:
        reader = DelimitedReader(text, file.label, options, expected_names)
        for frame in filter_rows(reader.header, reader.read_frames(), file.label, options):
            yield FileBatch(reader.header, frame, True, reader.separator)


def _check_is_text(file: InputStream, start: str) -> None:
    head = file.head.removeprefix(b"\xef\xbb\xbf").lstrip()
    names = (name for key, name in _UNSUPPORTED_BY_SIGNATURE.items() if head.startswith(key))
    has_control_characters = "\0" in start[:8] or start.count("\0") > 8
    if format_name := next(names, "a binary" if has_control_characters else None):
        raise MDLCodeError(
            f"{file.label} is in {format_name} format, which mdlcode does not read. "
            "Save the table as CSV or Parquet."
        )
