"""Records the files that a command reads, so that none of its outputs replaces one.

Files are compared by device and inode, which sees through symbolic and hard links. Outside a
guard, nothing is recorded or refused: a library user may load a model and save over it.
"""

import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache
from typing import Any

FileReference = str | os.PathLike[str] | int  # a path or a file descriptor
_FileId = tuple[int, int]  # device and inode

_STDIN_DESCRIPTOR = 0


class OutputIsInputError(Exception):
    """An output path refers to an input file.

    It is raised from inside `open`, so it is not a `ValueError` or an `OSError`: readers would
    report those as a fault in the file.
    """

    def __init__(self, path: FileReference) -> None:
        super().__init__(f"The output {str(path)!r} is also an input. Write to another file.")


@dataclass
class _Registry:
    input_ids: set[_FileId] = field(default_factory=set)
    output_paths: dict[_FileId, FileReference] = field(default_factory=dict)


_process_registry: _Registry | None = None
_context_registry: ContextVar[_Registry | None] = ContextVar("input_registry", default=None)


@contextmanager
def guard_process_inputs() -> Iterator[None]:
    """Record standard input, and every file that any thread opens, until the block ends."""
    global _process_registry
    _install_open_hook()
    _process_registry = _Registry()
    try:
        record_input(_STDIN_DESCRIPTOR)
        yield
    finally:
        _process_registry = None


@contextmanager
def guard_inputs() -> Iterator[None]:
    """Record this thread's calls of `record_input`, for library code. It installs no audit hook."""
    outer_registry = _get_registry() or _Registry()
    token = _context_registry.set(_Registry(set(outer_registry.input_ids)))
    try:
        yield
    finally:
        _context_registry.reset(token)


def _get_registry() -> _Registry | None:
    return _context_registry.get() or _process_registry


@cache
def _install_open_hook() -> None:
    """Record every file that Python opens for reading. An audit hook cannot be removed."""

    def record_opened_file(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and not arguments[2] & (os.O_WRONLY | os.O_CREAT):
            record_input(arguments[0])

    sys.addaudithook(record_opened_file)


def record_input(file: FileReference) -> None:
    """Record an input. Call this for files that native code opens, such as Parquet files."""
    registry = _get_registry()
    if registry is not None and (file_id := _get_file_id(file)):
        if file_id in registry.output_paths:
            raise OutputIsInputError(registry.output_paths[file_id])
        registry.input_ids.add(file_id)


def record_output(path: FileReference) -> None:
    """Refuse `path` if it is a recorded input, or as soon as it becomes one."""
    check_not_input(path)
    if (registry := _get_registry()) and (file_id := _get_file_id(path)):
        registry.output_paths[file_id] = path


def check_not_input(path: FileReference) -> None:
    if (registry := _get_registry()) and _get_file_id(path) in registry.input_ids:
        raise OutputIsInputError(path)


def _get_file_id(file: FileReference) -> _FileId | None:
    """Return None unless `file` is an existing regular file."""
    try:
        status = os.stat(file)  # noqa: PTH116 (Path does not take a descriptor)
    except (OSError, ValueError):
        return None
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None
