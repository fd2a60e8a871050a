"""Atomic file output: write to a temporary file, then rename it."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from mdlcode.errors import MDLCodeError
from mdlcode.utils.input_guard import check_not_input

_RANDOM_BYTE_COUNT = 6
TEMPORARY_FILE_PATTERN = f".{'[0-9a-f]' * 2 * _RANDOM_BYTE_COUNT}.tmp"


@contextmanager
def write_atomically(path: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    """Yield a binary file that replaces `path` if the block succeeds, and is deleted otherwise.

    Inside a guard of `input_guard`, a `path` that refers to an input is refused.
    """
    check_not_input(path)
    with _open_replacement(Path(path)) as file:
        yield file
        check_not_input(path)  # a streamed input is first opened inside the block


def replace_file(path: Path, content: bytes) -> None:
    """Atomically replace a state file that the program also reads, so without the input guard."""
    with _open_replacement(path) as file:
        file.write(content)


@contextmanager
def _open_replacement(path: Path) -> Iterator[IO[bytes]]:
    try:
        if path.exists() and not path.is_file():  # a pipe or a device cannot be replaced
            with path.open("wb") as file:
                yield file
            return
        target_path = Path(os.path.realpath(path))
        temporary_path = target_path.with_name(f".{os.urandom(_RANDOM_BYTE_COUNT).hex()}.tmp")
        try:
            with temporary_path.open("xb") as file:
                # Before any content is written, since the target may be private.
                with suppress(FileNotFoundError):
                    temporary_path.chmod(stat.S_IMODE(target_path.stat().st_mode))
                yield file
                file.flush()
                os.fsync(file.fileno())
            temporary_path.replace(target_path)
        finally:
            temporary_path.unlink(missing_ok=True)
    except OSError as error:
        raise MDLCodeError(f"Cannot write {str(path)!r}: {error.strerror or error}.") from None
