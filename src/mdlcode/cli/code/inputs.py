"""The arguments that several subcommands share, and how they are read."""

import os
import re
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from mdlcode.coding.workbench.codebook import Codebook
from mdlcode.coding.workbench.distribution import Distribution
from mdlcode.coding.workbench.notation import parse_items
from mdlcode.errors import MDLCodeError

BYTES_HINT = "Save it as UTF-8, or add --bytes."

Radix = Annotated[int, typer.Option(help="The size of the code's alphabet, from 2 to 36.")]
OptionalRadix = Annotated[
    int | None,
    typer.Option(help="The size of the code's alphabet. By default, as the codewords show."),
]
AsBytes = Annotated[
    bool, typer.Option("--bytes", help="The symbols are bytes, 0 to 255, not UTF-8 characters.")
]
CodeFile = Annotated[
    Path | None, typer.Option(help="A file that holds the codewords, such as build --save writes.")
]


def join_arguments(arguments: list[str] | None) -> str:
    """Join shell arguments into one list string. An empty argument stays an empty item."""
    if options := [argument for argument in arguments or [] if argument.startswith("--")]:
        raise MDLCodeError(f"There is no option {options[0]}. --help lists the options.")
    return " ".join(argument or "''" for argument in arguments or [])


def require_exactly_one(description: str, **choices: object) -> None:
    """Raise unless exactly one of `choices` is set. `description` names the input."""
    if sum(value not in (None, []) for value in choices.values()) != 1:
        names = (name if name.isupper() else f"--{name.replace('_', '-')}" for name in choices)
        raise MDLCodeError(f"Give {description} in exactly one of these ways: {', '.join(names)}.")


def read_bytes(path: Path) -> bytes:
    """Return the contents of a file."""
    try:
        return path.read_bytes()
    except OSError as error:
        raise MDLCodeError(f"Cannot read {path}: {error.strerror}.") from None


def read_text(path: Path, hint: str = "Save it as UTF-8.", encoding: str = "utf-8-sig") -> str:
    """Return the characters of a file, with its line ends as they are."""
    try:
        return read_bytes(path).decode(encoding)
    except UnicodeDecodeError as error:
        raise MDLCodeError(f"{path} is not UTF-8 text, at byte {error.start}. {hint}") from None


def read_message(path: Path, as_bytes: bool) -> str | bytes:
    """Return the symbols of a file."""
    return read_bytes(path) if as_bytes else read_text(path, BYTES_HINT)


def read_code(words: list[str] | None, file: Path | None, radix: int | None) -> Codebook[str]:
    """Return the code that was typed, or that a file holds."""
    require_exactly_one("the words", WORDS=words, code_file=file)
    return Codebook(read_text(file) if file else join_arguments(words), radix)


def read_source(
    values: list[str] | None, text: str | None, file: Path | None, as_bytes: bool, normalize: bool
) -> Distribution[Any]:
    """Return the distribution that was typed, or that of the symbols of a text or a file."""
    argument_text = join_arguments(values)
    require_exactly_one("the distribution", PROBABILITIES=values, text=text, file=file)
    if file:
        return Distribution[Any].of(read_message(file, as_bytes))
    if text is not None:
        return Distribution[Any].of(os.fsencode(text) if as_bytes else text)
    return Distribution(argument_text, normalize=normalize)


def parse_byte_symbols(names: Iterable[str]) -> bytes:
    """Return the byte values of symbols that are written as 0 to 255."""
    value_by_name = {str(value): value for value in range(256)}
    try:
        return bytes(value_by_name[name] for name in names)
    except KeyError as error:
        raise MDLCodeError(f"With --bytes the symbols are 0 to 255, not {error}.") from None


def parse_symbol_list(text: str) -> list[str]:
    """Split `text` into symbols, which may be quoted and may contain an equals sign."""
    return [item if name is None else f"{name}={item}" for name, item in parse_items(text)]


def parse_alphabet(text: str, as_bytes: bool) -> Sequence[Any]:
    """Parse a list of symbols or, if `text` has no separator, the characters of `text`."""
    if as_bytes:
        return parse_byte_symbols(parse_symbol_list(text))
    return parse_symbol_list(text) if re.search(r"[\s,]", text) else text


def read_symbols(
    arguments: list[str], file: Path | None, as_bytes: bool, alphabet: Collection[Any] | None
) -> Sequence[Any]:
    """Return the message in `file` or in `arguments`, split into the symbols of `alphabet`."""
    if file:
        message = read_message(file, as_bytes)
    elif alphabet and all(argument in alphabet for argument in arguments):
        return arguments
    else:
        message = os.fsencode(" ".join(arguments)) if as_bytes else " ".join(arguments)
    if isinstance(message, bytes) or alphabet is None:
        return message
    if all(len(symbol) == 1 for symbol in alphabet):
        # Editors append a final newline. It is a symbol only if the alphabet has it.
        return message if "\n" in alphabet else message.rstrip("\r\n")
    return parse_symbol_list(message)
