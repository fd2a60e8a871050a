"""All output of commands: text for people, JSON, data on standard output, and files.

Commands do not call `print`, `typer.echo` or `open` for writing.
"""

import logging
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from mdlcode.errors import MDLCodeError
from mdlcode.utils.atomic_write import write_atomically
from mdlcode.utils.input_guard import record_input, record_output
from mdlcode.utils.terminal import CONTROL_CHARACTERS, escape_control_characters

if TYPE_CHECKING:
    from mdlcode.api import Selection


class _EscapingFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return escape_control_characters(super().format(record))


def configure_logging() -> None:
    """Send warnings to standard error, with control characters escaped."""
    handler = logging.StreamHandler()
    handler.setFormatter(_EscapingFormatter())
    logging.basicConfig(handlers=[handler], force=True)


def check_output(path: Path | None, inputs: Iterable[Path | None] = ()) -> None:
    """Declare an output file before any work, so that an unusable `path` fails early.

    Files that Python opens are recorded as inputs automatically. `inputs` adds others.
    """
    if path is None:
        return
    if path.is_dir():
        raise MDLCodeError(f"Cannot write {str(path)!r}: it is a directory.")
    if not path.parent.is_dir():
        raise MDLCodeError(
            f"Cannot write {str(path)!r}: there is no directory {str(path.parent)!r}."
        )
    for input_path in filter(None, inputs):
        record_input(input_path)
    record_output(path)


def write_bytes(chunks: Iterable[bytes], output_path: Path | None) -> None:
    """Write data atomically to a file or, if `output_path` is None, to standard output.

    The bytes are unchanged, except that a terminal gets control characters as escape sequences.
    """
    if output_path is not None:
        with write_atomically(output_path) as file:
            file.writelines(chunks)
    elif sys.stdout and sys.stdout.isatty():
        for chunk in chunks:
            print_text(chunk.decode(errors="backslashreplace"), newline=False)
    else:
        for chunk in chunks:
            typer.echo(chunk, nl=False)


def write_text(chunks: Iterable[str], output_path: Path | None) -> None:
    """Write data as UTF-8, like `write_bytes`."""
    write_bytes((chunk.encode(errors="backslashreplace") for chunk in chunks), output_path)


def print_text(text: object, *, stderr: bool = False, newline: bool = True) -> None:
    """Print text for people. Control characters are escaped even in a pipe, which may be a log."""
    typer.echo(escape_control_characters(str(text)), err=stderr, nl=newline)


def print_json(value: Any) -> None:
    import msgspec

    text = msgspec.json.format(msgspec.json.encode(value), indent=2).decode()
    # JSON requires escapes for C0 controls only.
    typer.echo(CONTROL_CHARACTERS.sub(lambda match: f"\\u{ord(match[0]):04x}", text))


def print_result(result: Any, as_json: bool) -> None:
    if as_json:
        print_json(result)
    else:
        print_text(result)


def print_selection(selection: "Selection", as_json: bool) -> None:
    if not as_json:
        print_text(selection)
        return
    from mdlcode.model.file import as_record

    record = as_record(selection)
    record.update(program=str(selection.program), delta=selection.delta)
    record.update(size=selection.program.size, guarantees=selection.guarantees)
    for name in ("frontier", "families"):
        for entry, candidate in zip(record[name], getattr(selection, name), strict=True):
            entry["program"] = str(candidate.program)
            entry.pop("evidence", None)
    print_json(record)
    for note in selection.notes:
        print_text(note, stderr=True)
