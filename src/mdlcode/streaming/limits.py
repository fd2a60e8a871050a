"""How many table values a run may hold in memory."""

import logging
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any

from mdlcode.errors import MDLCodeError
from mdlcode.utils.memory_size import parse_memory_size

_BYTES_PER_VALUE = 60  # the peak of an in-memory run, with a margin for long texts
_FIXED_BYTES = 800_000_000  # the interpreter, the compiled kernels and one batch of the reader
_MIN_TABLE_FRACTION = 1 / 4  # of a limit that the fixed part nearly or fully uses
_DEFAULT_CLUSTER_LIMIT = "2 GB"
_CGROUP_LIMIT_PATHS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
# A larger sample makes the search slower, and rarely changes the program.
_MAX_SAMPLE_ROWS, _MAX_SAMPLE_VALUES = 1_000_000, 30_000_000
_MIN_SAMPLE_ROWS = 200

_log = logging.getLogger("mdlcode")


def find_max_values(data: Any, memory_limit: str | None, scheduler: str | None) -> int | None:
    """Return the number of values above which `data` is streamed, or None if it never is."""
    if scheduler is not None:
        check_is_streamable(data)
        memory_limit = memory_limit or _DEFAULT_CLUSTER_LIMIT
    if memory_limit is not None:
        n_bytes = parse_memory_size(memory_limit)
    elif _is_streamable(data):
        n_bytes = _read_machine_memory()
    else:
        return None
    return int(max(n_bytes - _FIXED_BYTES, n_bytes * _MIN_TABLE_FRACTION) // _BYTES_PER_VALUE)


def choose_sample_size(max_values: int, n_columns: int) -> int:
    """Return the rows to search. Drawing them takes up to twice their memory."""
    n_values = min(max_values // 2, _MAX_SAMPLE_VALUES)
    return min(max(n_values // n_columns, _MIN_SAMPLE_ROWS), _MAX_SAMPLE_ROWS)


def check_is_streamable(data: Any) -> None:
    if not _is_streamable(data):
        raise MDLCodeError(
            "With scheduler, or for a table that exceeds memory_limit, data must be the path of a "
            "file, a directory or a glob, since it is read several times. Write the table to "
            "Parquet or CSV, or raise memory_limit."
        )


def warn_if_limit_is_too_low(memory_limit: str | None) -> None:
    if memory_limit is not None and parse_memory_size(memory_limit) < _FIXED_BYTES:
        _log.warning(
            f"Streaming takes up to {_FIXED_BYTES / 1e6:.0f} MB apart from the sample, so it may "
            f"exceed memory_limit={memory_limit!r}."
        )


def warn_if_scheduler_is_unused(scheduler: str | None) -> None:
    if scheduler is not None:
        _log.warning("The table was read in memory on this machine, so scheduler was not used.")


def _is_streamable(data: Any) -> bool:
    if not isinstance(data, str | PathLike) or str(data) == "-":
        return False
    path = Path(data)
    return path.is_file() or path.is_dir() or not path.exists()  # the last may be a glob


def _read_machine_memory() -> int:
    """Return the installed memory or a container's limit. Free memory would not be repeatable."""
    import psutil

    limits = [psutil.virtual_memory().total]
    for path in _CGROUP_LIMIT_PATHS:
        with suppress(OSError, ValueError):
            limits.append(int(Path(path).read_text()))
    return min(limits)
