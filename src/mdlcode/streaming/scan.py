"""The files of a streamed table, which every pass reads in the same batches."""

import logging
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from copy import copy
from functools import partial
from hashlib import file_digest, sha256
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from mdlcode.errors import MDLCodeError
from mdlcode.streaming.executors import PartExecutor
from mdlcode.tables import ReadOptions, Source
from mdlcode.tables.io.opening import rename_aliases
from mdlcode.tables.io.parts import PartReader, parse_partition
from mdlcode.utils.arrays import Int64Array

_ROW_BITS = 40  # of a position; the higher bits hold the part's index

_is_rereading = ContextVar("is_rereading", default=False)
logging.getLogger("mdlcode").addFilter(lambda _: not _is_rereading.get())


class Batch(NamedTuple):
    """Consecutive rows. `positions` identify them within the table, and increase."""

    source: Source
    positions: Int64Array


class _FileState(NamedTuple):
    n_bytes: int
    modified_ns: int


class TableScan:
    """Opening it hashes every file. It can be sent to workers that see the same paths."""

    def __init__(
        self,
        data: Any,
        read_options: ReadOptions,
        expected_names: Collection[str],
        executor: PartExecutor,
    ) -> None:
        self.read_options = read_options
        self._reader = PartReader(Path(data).absolute(), read_options, expected_names)
        with suppress_repeated_warnings():
            first = next(self._reader.read_part(0))
        self._header = Source(first.names, first.frame.clear(), first.from_text, first.separator)
        rename_aliases(self._header, expected_names, logs_warning=False)
        self.n_parts = len(self._reader.parts)
        hashed = list(executor.map_parts(partial(_hash_part, self._reader), self.n_parts))
        self._states = [state for _, state in hashed]
        self.digest = sha256(b"".join(digest for digest, _ in hashed)).hexdigest()

    @property
    def names(self) -> list[str]:
        return self._header.names

    def check_names(self, names: Collection[str]) -> None:
        self._header.check_names(names)

    def get_byte_fraction(self, part_index: int) -> float:
        return self._states[part_index].n_bytes / sum(state.n_bytes for state in self._states)

    def wrap_frame(self, frame: pl.DataFrame) -> Source:
        """Return rows that were taken from batches as a source with the table's column names."""
        source = copy(self._header)
        source.frame, source.n_rows = frame, frame.height
        return source

    def read_batches(self, part_index: int) -> Iterator[Batch]:
        start = part_index << _ROW_BITS
        for batch in self._reader.read_part(part_index):
            if n_rows := batch.frame.height:
                yield Batch(self.wrap_frame(batch.frame), np.arange(start, start + n_rows))
            start += n_rows
        part = self._reader.parts[part_index]
        if _read_file_state(part) != self._states[part_index]:
            raise MDLCodeError(f"{str(part)!r} changed while it was being read. Run again.")


@contextmanager
def suppress_repeated_warnings() -> Iterator[None]:
    """Drop this thread's warnings about a file, which the first pass reports."""
    token = _is_rereading.set(True)
    try:
        yield
    finally:
        _is_rereading.reset(token)


def _read_file_state(path: Path) -> _FileState:
    status = path.stat()
    return _FileState(status.st_size, status.st_mtime_ns)


def _hash_part(reader: PartReader, part_index: int) -> tuple[bytes, _FileState]:
    part = reader.parts[part_index]
    try:
        state = _read_file_state(part)
        with part.open("rb") as file:
            hasher = file_digest(file, sha256)
    except OSError as error:
        raise MDLCodeError(
            f"Cannot read {str(part)!r}: {error.strerror}. With scheduler, every worker must see "
            "the table at the same path."
        ) from None
    hasher.update(repr(parse_partition(part, reader.path)).encode())
    return hasher.digest(), state
