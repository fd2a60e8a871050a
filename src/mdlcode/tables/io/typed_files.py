"""Readers of the formats that have column types: Parquet, Arrow, JSON, ARFF, Stata and SAS."""

import io
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec
import polars as pl

from mdlcode.errors import MDLCodeError
from mdlcode.tables.io.batch import FileBatch
from mdlcode.tables.io.streams import InputStream

PARQUET_BATCH_VALUES = 1 << 23
# Run-length encoding stores a constant column in almost no space. Real tables need over 0.01
# bytes per value, and a table below the second limit fits in memory anyway.
MAX_PARQUET_VALUES_PER_BYTE = 200
MAX_UNCHECKED_PARQUET_VALUES = 1 << 26


def read_parquet(file: InputStream) -> Iterator[FileBatch]:
    source = file.get_random_access()
    if isinstance(source, Path):
        source, n_bytes = source.resolve(), source.stat().st_size
    else:
        n_bytes = len(source.getvalue())
    scan = pl.scan_parquet(source, glob=False, hive_partitioning=False)
    names, n_rows = scan.collect_schema().names(), scan.select(pl.len()).collect().item()
    _check_value_count(n_rows * len(names), n_bytes, file.label)
    batch_size = max(PARQUET_BATCH_VALUES // max(len(names), 1), 1)
    for start in range(0, n_rows or 1, batch_size):
        yield FileBatch(names, scan.slice(start, batch_size).collect())


def read_arrow(file: InputStream) -> FileBatch:
    """Read an Arrow IPC file, which is Feather version 2, or an Arrow IPC stream."""
    content = file.stream.read()
    if content.startswith(b"ARROW1"):
        scan = pl.scan_ipc(content)
        n_values = scan.select(pl.len()).collect().item() * len(scan.collect_schema())
        _check_value_count(n_values, len(content), file.label)
        frame = scan.collect()
    else:
        frame = pl.read_ipc_stream(content)
    return FileBatch(frame.columns, frame)


def read_json(text: str, label: str) -> FileBatch:
    """Read JSON Lines, an array of records, or an object of columns."""
    with _translate_errors(label, "JSON"):
        try:
            document = msgspec.json.decode(text)
        except msgspec.DecodeError:
            document = msgspec.json.Decoder().decode_lines(text)
        return _build_batch(_extract_json_columns(document))


def read_arff(text: str, label: str) -> FileBatch:
    from scipy.io import arff

    with _translate_errors(label, "ARFF"):
        records, _ = arff.loadarff(io.StringIO(text, newline=None))
        return _build_batch(
            {
                name: [None if value == b"?" else value for value in records[name].tolist()]
                for name in records.dtype.names
            }
        )


def read_stata(file: InputStream) -> FileBatch:
    import pandas as pd

    with _translate_errors(file.label, "Stata"):
        return _convert_pandas(pd.read_stata(file.get_random_access()))


def read_sas(file: InputStream) -> FileBatch:
    import pandas as pd

    with _translate_errors(file.label, "SAS"):
        sas_format = "xport" if file.suffix == ".xpt" else "sas7bdat"
        return _convert_pandas(pd.read_sas(file.get_random_access(), format=sas_format))


def _check_value_count(n_values: int, n_bytes: int, label: str) -> None:
    if n_values > max(MAX_UNCHECKED_PARQUET_VALUES, MAX_PARQUET_VALUES_PER_BYTE * n_bytes):
        raise MDLCodeError(
            f"{label} holds {n_values:,} values in {n_bytes:,} bytes. The limit is "
            f"{MAX_PARQUET_VALUES_PER_BYTE} values per byte, in a file of over "
            f"{MAX_UNCHECKED_PARQUET_VALUES:,} values. If the file is genuine, split it into parts."
        )


@contextmanager
def _translate_errors(label: str, format_name: str) -> Iterator[None]:
    try:
        yield
    except MDLCodeError:
        raise
    except Exception as error:  # these libraries raise many unrelated types on malformed input
        reason = str(error).partition("\n")[0].rstrip(".") or type(error).__name__
        raise MDLCodeError(
            f"Cannot read {label} as {format_name}: {reason}. Save the table as CSV."
        ) from None


def _extract_json_columns(document: Any) -> Mapping[str, list[Any]]:
    if isinstance(document, dict):
        values = list(document.values())
        if {"columns", "data"} <= document.keys():  # pandas' orient="split"
            document = [
                dict(zip(document["columns"], row, strict=True)) for row in document["data"]
            ]
        elif len(record_arrays := list(filter(_is_record_array, values))) == 1:
            document = record_arrays[0]
        elif all(isinstance(value, list) for value in values):
            return document
        elif all(isinstance(value, dict) for value in values):  # pandas' default orientation
            keys = dict.fromkeys(key for column in values for key in column)
            return {name: list(map(column.get, keys)) for name, column in document.items()}
        else:
            document = [document]
    if not _is_record_array(document):
        raise ValueError("expected one object per row")
    names = dict.fromkeys(name for record in document for name in record)
    return {name: [record.get(name) for record in document] for name in names}


def _is_record_array(value: Any) -> bool:
    return isinstance(value, list) and set(map(type, value)) == {dict}


def _convert_pandas(frame: Any) -> FileBatch:
    """Convert without pyarrow, which is not a dependency."""
    return _build_batch(
        {
            name: column.to_numpy()
            if column.dtype.kind in "iufM"
            else column.astype(object).where(column.notna(), None).tolist()
            for name, column in frame.items()
        }
    )


def _build_batch(columns: Mapping[str, Any]) -> FileBatch:
    frame = pl.DataFrame(
        {str(index): _build_series(values) for index, values in enumerate(columns.values())}
    )
    return FileBatch(list(columns), frame)


def _build_series(values: Any) -> pl.Series:
    types = set(map(type, values)) if isinstance(values, list) else set()
    if types & {list, dict}:  # the content is not needed: nested columns are left out
        return pl.repeat(None, len(values), dtype=pl.List(pl.Null), eager=True)
    series = pl.Series(values, strict=False)
    if series.dtype.is_float():
        # These formats store integer labels as floats.
        series = series.fill_nan(None)
        integers = series.cast(pl.Int32, strict=False)
        return integers if integers.eq_missing(series).all() else series
    return series.cast(pl.String) if series.dtype == pl.Binary else series
