"""SHA-256 content hashes of values and files."""

from functools import lru_cache
from hashlib import file_digest, sha256
from os.path import relpath
from pathlib import Path
from typing import Any

import msgspec

from mdlcode.errors import MDLCodeError


def hash_value(value: Any) -> str:
    return sha256(msgspec.json.encode(value, order="sorted")).hexdigest()


def hash_file(path: str) -> str:
    """Hash a file, or the names and contents of the parts of a directory or glob."""
    try:
        parts = _list_files(path)
        if parts == [Path(path)]:
            return _hash_content(parts[0])
        return hash_value([(relpath(part, path), _hash_content(part)) for part in parts])
    except OSError as error:
        raise MDLCodeError(f"Cannot read {path!r}: {error.strerror}.") from None


def has_hash(path: str, expected_hash: str) -> bool:
    """Compare a file's hash with `expected_hash`. It is reread only if its metadata changed."""
    try:
        metadata = tuple(
            (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
            for status in map(Path.stat, _list_files(path))
        )
        return _hash_file_cached(path, metadata) == expected_hash
    except (OSError, MDLCodeError):
        return False


@lru_cache(maxsize=256)
def _hash_file_cached(path: str, _metadata: tuple[tuple[int, ...], ...]) -> str:
    return hash_file(path)


def _list_files(path: str) -> list[Path]:
    if Path(path).is_file():
        return [Path(path)]
    from mdlcode.tables.io.parts import list_parts

    if (parts := list_parts(Path(path))) != [Path(path)]:
        return parts
    exists = Path(path).exists()
    raise MDLCodeError(f"{path!r} is not a file." if exists else f"There is no file {path!r}.")


def _hash_content(path: Path) -> str:
    with path.open("rb") as file:
        return file_digest(file, sha256).hexdigest()
