"""Opens a path, a frame or an array as a `Source`, whole or in batches."""

import logging
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from mdlcode.errors import MDLCodeError
from mdlcode.tables.io.sources import Source
from mdlcode.tables.names import find_aliases, make_array_column_names
from mdlcode.tables.options import ReadOptions
from mdlcode.tables.series import as_array, is_pandas
from mdlcode.utils.fork_guard import check_polars_is_usable

_log = logging.getLogger("mdlcode")


class TableTooLargeError(MDLCodeError):
    """The table has more values than the caller can hold in memory."""


@dataclass(frozen=True)
class SourceBatches:
    """Batches that are already open, to pass as `data`."""

    sources: Iterable[Source]


def open_source(
    data: Any,
    read_options: ReadOptions,
    expected_names: Collection[str] = (),
    max_values: int | None = None,
) -> Source:
    """Read all of a path, a pandas, polars or Arrow table, a mapping of columns or a 2-D array.

    A column is renamed to one of `expected_names` if it is the only other spelling of that name.
    """
    batches, n_values = [], 0
    for batch in open_batches(data, read_options, expected_names):
        n_values += batch.n_rows * len(batch.names)
        if max_values is not None and n_values > max_values:
            raise TableTooLargeError(
                f"The table has over {max_values:,} values, more than memory_limit allows."
            )
        batches.append(batch)
    source = batches[0]
    if len(batches) > 1:
        source.frame = concatenate_frames([batch.frame for batch in batches], repr(str(data)))
        source.n_rows = source.frame.height
    return source


def concatenate_frames(frames: list[Any], label: str) -> Any:
    """Join polars frames of the same columns. `label` names their table in an error."""
    import polars as pl

    try:
        return pl.concat(_unify_null_columns(frames), how="vertical_relaxed")
    except pl.exceptions.PolarsError as error:
        raise MDLCodeError(f"The parts of {label} cannot be joined: {error}") from None


def open_batches(
    data: Any, read_options: ReadOptions, expected_names: Collection[str] = ()
) -> Iterator[Source]:
    """Yield the rows of `open_source` in batches of bounded size, if `data` is a path."""
    for index, source in enumerate(_read_batches(data, read_options, expected_names)):
        rename_aliases(source, expected_names, logs_warning=index == 0)
        yield source


def rename_aliases(source: Source, expected_names: Collection[str], logs_warning: bool) -> None:
    for name, alias in find_aliases(expected_names, source.names).items():
        source.rename_column(alias, name)
        if logs_warning:
            _log.warning(f"Took the column {alias!r} for {name!r}.")


def _read_batches(
    data: Any, read_options: ReadOptions, expected_names: Collection[str]
) -> Iterator[Source]:
    if isinstance(data, Source):
        yield data
    elif isinstance(data, SourceBatches):
        yield from data.sources
    elif isinstance(data, str | PathLike):
        check_polars_is_usable()
        from mdlcode.tables.io.parts import read_parts

        for batch in read_parts(Path(data), read_options, expected_names):
            yield Source(batch.names, batch.frame, batch.from_text, batch.separator)
    elif is_pandas(data):
        frame = data if data.ndim == 2 else data.to_frame()
        yield Source(frame.columns.tolist(), frame)
    elif _has_column_names(data):
        frame = _convert_to_polars(data)
        yield Source(frame.columns, frame)
    else:
        matrix = data if type(data) is np.ndarray else as_array(data)
        if matrix.ndim != 2:
            raise MDLCodeError(
                "data must be a path, a pandas, polars or Arrow table, or a dense 2-D array, "
                f"not a {type(data).__name__} of shape {getattr(data, 'shape', matrix.shape)}."
            )
        yield Source(make_array_column_names(matrix.shape[1]), matrix)


def _unify_null_columns(frames: list[Any]) -> list[Any]:
    """Give all-null columns the null dtype, so that they do not change the other parts' dtype."""
    import polars as pl

    if all(frame.schema == frames[0].schema for frame in frames):
        return frames
    return [
        frame.with_columns(
            pl.lit(None).alias(series.name) for series in frame if series.is_null().all()
        )
        for frame in frames
    ]


def _convert_to_polars(data: Any) -> Any:
    check_polars_is_usable()
    import polars as pl

    try:
        if isinstance(data, pl.LazyFrame):
            return data.collect()
        return pl.DataFrame(data, strict=False, infer_schema_length=None)
    except (pl.exceptions.PolarsError, TypeError, ValueError) as error:
        raise MDLCodeError(f"Cannot read data as a table: {error}") from None


def _has_column_names(data: Any) -> bool:
    if isinstance(data, np.ndarray):
        return data.dtype.names is not None
    if isinstance(data, list):
        return bool(data) and isinstance(data[0], dict)
    return isinstance(data, dict) or hasattr(data, "__arrow_c_stream__") or hasattr(data, "collect")
