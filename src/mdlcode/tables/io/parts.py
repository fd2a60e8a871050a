"""A directory or glob of files as one table."""

import glob
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import polars as pl

from mdlcode.errors import MDLCodeError
from mdlcode.tables.io.batch import FileBatch
from mdlcode.tables.io.files import COMPRESSED_SUFFIXES, PARQUET_SUFFIXES, read_file
from mdlcode.tables.io.streams import STANDARD_INPUT, get_file_label
from mdlcode.tables.options import ReadOptions

_PART_SUFFIXES = {*PARQUET_SUFFIXES, *COMPRESSED_SUFFIXES, ".csv", ".tsv", ".arrow", ".feather"}
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def list_parts(path: Path) -> list[Path]:
    """Return the files of a directory or glob, sorted by name, or else `path` itself."""
    if str(path) != STANDARD_INPUT and path.is_dir():
        # Spark and Dask write metadata under names that start with "_" or ".".
        parts = [
            part
            for part in path.rglob("*")
            if part.suffix.lower() in _PART_SUFFIXES
            and not any(name.startswith(("_", ".")) for name in part.relative_to(path).parts)
        ]
        message = f"The directory {str(path)!r} holds no CSV or Parquet file."
    elif not path.exists() and glob.has_magic(str(path)):
        parts = list(map(Path, glob.glob(str(path), recursive=True)))  # noqa: PTH207
        message = f"There is no file that matches {str(path)!r}."
    else:
        return [path]
    if not (files := sorted(part for part in parts if part.is_file())):
        raise MDLCodeError(message)
    return files


class PartReader:
    """Reads the parts of `path`, and checks each against the columns of those read before it."""

    def __init__(self, path: Path, options: ReadOptions, expected_names: Collection[str]) -> None:
        self.path, self.parts = path, list_parts(path)
        self._options, self._expected_names = options, expected_names
        self._first: FileBatch | None = None
        self._dtypes: dict[str, pl.DataType] = {}

    def read_part(self, index: int) -> Iterator[FileBatch]:
        """Yield batches with their columns in the order of the first part, which is read first."""
        part = self.parts[index]
        partition = parse_partition(part, self.path)
        names_in_file = [name for name in self._expected_names if name not in partition]
        for batch in read_file(part, self._options, names_in_file):
            batch = _add_partition_columns(batch, partition)
            if self._first is None:
                self._first = replace(batch, frame=batch.frame.clear())
            if len(self.parts) > 1:
                labels = get_file_label(part), get_file_label(self.parts[0])
                batch = _align_columns(batch, self._first, *labels)
                _check_dtypes(batch, self._dtypes, labels[0])
            yield batch


def read_parts(
    path: Path, options: ReadOptions, expected_names: Collection[str]
) -> Iterator[FileBatch]:
    reader = PartReader(path, options, expected_names)
    for index in range(len(reader.parts)):
        yield from reader.read_part(index)


def parse_partition(part: Path, path: Path) -> dict[str, str | None]:
    """Return the values that Hive-style ``name=value`` directories below `path` encode."""
    directories = [name for name in part.parent.parts if "=" in name and name not in path.parts]
    pairs = (map(unquote, directory.split("=", 1)) for directory in directories)
    return {name: None if value == _NULL_PARTITION else value for name, value in pairs}


def _add_partition_columns(batch: FileBatch, partition: dict[str, str | None]) -> FileBatch:
    added = {name: value for name, value in partition.items() if name not in batch.names}
    if not added:
        return batch
    columns = (pl.lit(value, pl.String).alias(f"{name}=") for name, value in added.items())
    return replace(batch, names=[*batch.names, *added], frame=batch.frame.with_columns(columns))


def _align_columns(batch: FileBatch, first: FileBatch, label: str, first_label: str) -> FileBatch:
    if batch.from_text != first.from_text:
        raise MDLCodeError(f"The parts {label} and {first_label} are in different file formats.")
    frame = batch.frame
    if batch.names != first.names:
        differences = [f"lacks {name!r}" for name in first.names if name not in batch.names]
        differences += [f"also has {name!r}" for name in batch.names if name not in first.names]
        if differences or len(set(batch.names)) != len(first.names):
            raise MDLCodeError(
                f"The columns of the part {label} differ from those of {first_label}: it "
                f"{', '.join(differences[:8]) or 'repeats a name'}."
            )
        frame = frame[:, [batch.names.index(name) for name in first.names]]
    frame = frame.rename(dict(zip(frame.columns, first.frame.columns, strict=True)))
    return replace(batch, names=first.names, frame=frame)


def _check_dtypes(batch: FileBatch, dtypes: dict[str, pl.DataType], label: str) -> None:
    """Compare with `dtypes`, those of the earlier parts, and add to it."""
    for name, series in zip(batch.names, batch.frame, strict=True):
        if series.null_count() < len(series):
            expected = dtypes.setdefault(name, series.dtype)
            if _get_dtype_family(series.dtype) != _get_dtype_family(expected):
                raise MDLCodeError(
                    f"Column {name!r} has the type {series.dtype} in the part {label}, and "
                    f"{expected} in an earlier part."
                )


def _get_dtype_family(dtype: pl.DataType) -> object:
    if dtype.is_numeric():
        return "number"
    return pl.String if dtype in (pl.Categorical, pl.Enum) else dtype.base_type()
