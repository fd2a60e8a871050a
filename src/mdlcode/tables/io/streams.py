"""Binary streams over files and standard input, decompressed within a limit."""

import bz2
import gzip
import io
import lzma
import sys
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO, Any

from mdlcode.errors import MDLCodeError
from mdlcode.utils.input_guard import record_input

STANDARD_INPUT = "-"
# Real tables compress by a factor of 3 to 30. Below the size, even a higher ratio is harmless.
MAX_COMPRESSION_RATIO = 200
MAX_UNCHECKED_BYTES = 64 << 20

_HEAD_BYTES = 512
_DECOMPRESSORS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"\xfd7zXZ\0": lzma.open,
    **{b"BZh%d1AY" % level: bz2.open for level in range(1, 10)},
}
_WORKBOOK_MEMBERS = {"[Content_Types].xml", "mimetype"}


@dataclass(frozen=True)
class InputStream:
    """The content of a file, after decompression.

    Attributes
    ----------
    head : the first bytes, which `stream` has not consumed.
    suffix : the lower-case extension, without that of the compression.
    label : the file's name in messages.
    path : the file, if a native reader can open it directly.
    """

    stream: IO[bytes]
    head: bytes
    suffix: str
    label: str
    path: Path | None = None

    def get_random_access(self) -> Path | io.BytesIO:
        return self.path or io.BytesIO(self.stream.read())


class _CountingReader(io.RawIOBase):
    """Counts the bytes read from `source`, and passes the total to `check`."""

    def __init__(self, source: IO[bytes], check: Callable[[int], None] | None = None) -> None:
        self._source, self._check = source, check
        self.n_bytes = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        n_read: int = self._source.readinto(buffer)  # type: ignore[attr-defined]
        self.n_bytes += n_read
        if self._check:
            self._check(self.n_bytes)
        return n_read


def get_file_label(path: Path) -> str:
    return "standard input" if str(path) == STANDARD_INPUT else repr(str(path))


def check_expansion(n_bytes: int, n_compressed_bytes: int, label: str) -> None:
    """Refuse a decompression bomb."""
    if n_bytes > max(MAX_UNCHECKED_BYTES, MAX_COMPRESSION_RATIO * n_compressed_bytes):
        raise MDLCodeError(
            f"{label} expands to more than {MAX_COMPRESSION_RATIO} times its size. That is the "
            f"limit for compressed content over {MAX_UNCHECKED_BYTES >> 20} MiB. If the file is "
            "genuine, save it uncompressed."
        )


@contextmanager
def open_input(path: Path) -> Iterator[InputStream]:
    """Open a file or standard input. The compression is identified by content, not by name."""
    label = get_file_label(path)
    with ExitStack() as stack:
        if str(path) == STANDARD_INPUT:
            file = sys.stdin.buffer
        else:
            record_input(path)
            file = stack.enter_context(path.open("rb"))
        counter = _CountingReader(file)
        native_path = path if path.is_file() and str(path) != STANDARD_INPUT else None
        outer = _make_input(counter, path.suffix, label, native_path)
        if outer.head.startswith(b"PK\3\4"):
            yield _open_archive(outer, stack)
            return
        for signature, decompress in _DECOMPRESSORS.items():
            if outer.head.startswith(signature):
                content = _CountingReader(
                    stack.enter_context(decompress(outer.stream)),
                    lambda n_bytes: check_expansion(n_bytes, counter.n_bytes, label),
                )
                yield _make_input(content, Path(path.stem).suffix, label)
                return
        yield outer


def _make_input(
    raw: io.RawIOBase, suffix: str, label: str, path: Path | None = None
) -> InputStream:
    stream = io.BufferedReader(raw)
    return InputStream(stream, stream.peek(_HEAD_BYTES)[:_HEAD_BYTES], suffix.lower(), label, path)


def _open_archive(outer: InputStream, stack: ExitStack) -> InputStream:
    """Return the only file of a zip archive, or the archive itself if it is a workbook."""
    source = outer.get_random_access()
    archive = stack.enter_context(zipfile.ZipFile(source))
    size = source.stat().st_size if isinstance(source, Path) else len(source.getvalue())
    check_expansion(sum(member.file_size for member in archive.infolist()), size, outer.label)
    if _WORKBOOK_MEMBERS.intersection(archive.namelist()):
        if isinstance(source, Path):
            return outer
        return _make_input(_CountingReader(io.BytesIO(source.getvalue())), "", outer.label)
    names = [
        name
        for name in archive.namelist()
        if not name.endswith("/") and not PurePosixPath(name).name.startswith(".")
    ]
    if len(names) != 1:
        raise MDLCodeError(
            f"The zip archive {outer.label} holds {len(names):,} files, not one. Extract the table."
        )
    try:
        member = stack.enter_context(archive.open(names[0]))
    except RuntimeError as error:  # encrypted, or an unsupported compression method
        raise MDLCodeError(f"Cannot read {outer.label}: {error}. Extract the table.") from None
    return _make_input(_CountingReader(member), PurePosixPath(names[0]).suffix, outer.label)
