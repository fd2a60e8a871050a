"""Conversion between messages and arrays of symbol indices."""

from collections.abc import Iterable, Sequence
from enum import IntEnum
from functools import cached_property
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np

from mdlcode.coding.array_encoder import MAX_ORDINAL, get_ordinals, is_ordinal_array
from mdlcode.coding.workbench.notation import format_symbol
from mdlcode.errors import MDLCodeError
from mdlcode.utils.arrays import Int32Array

MAX_ALPHABET_SIZE = 1 << 21  # covers Unicode
MAX_BYTE = 255

Message: TypeAlias = str | bytes | list[Any]


class MessageType(IntEnum):
    """The Python type of a decoded message. Stream headers store the first four values."""

    TEXT = 0
    BYTES = 1
    INTEGER_LIST = 2
    STRING_LIST = 3
    OBJECT_LIST = 4


class Alphabet:
    """Distinct symbols in a fixed order."""

    def __init__(self, symbols: Iterable[Any], message_type: MessageType | None = None) -> None:
        self.symbols = list(as_sequence(symbols, "alphabet"))
        if len(self.symbols) > MAX_ALPHABET_SIZE:
            raise MDLCodeError(f"An alphabet may have at most {MAX_ALPHABET_SIZE:,} symbols.")
        self._index_by_symbol = {symbol: index for index, symbol in enumerate(self.symbols)}
        for index, symbol in enumerate(self.symbols):
            if self._index_by_symbol[symbol] != index:
                raise MDLCodeError(f"The alphabet lists the symbol {symbol!r} twice.")
        if message_type is None:
            if isinstance(symbols, bytes | bytearray):
                message_type = MessageType.BYTES
            elif all(map(_is_character, self.symbols)):
                message_type = MessageType.TEXT
            else:
                message_type = MessageType.OBJECT_LIST
        self.message_type = message_type

    @classmethod
    def from_message(cls, message: Sequence[Any]) -> "Alphabet":
        """Return the sorted distinct symbols of `message`, which are all integers or all str."""
        if _has_ordinals(message):
            ordinals = np.flatnonzero(np.bincount(get_ordinals(message))).tolist()
            if isinstance(message, str):
                return cls(map(chr, ordinals), MessageType.TEXT)
            is_bytes = isinstance(message, bytes | bytearray)
            return cls(ordinals, MessageType.BYTES if is_bytes else MessageType.INTEGER_LIST)
        try:
            symbols = set(message)
        except TypeError as error:
            raise MDLCodeError(f"Each symbol of the message must be hashable: {error}.") from None
        if all(isinstance(symbol, Integral | np.bool_) for symbol in symbols):
            return cls(sorted(map(int, symbols)), MessageType.INTEGER_LIST)
        if all(isinstance(symbol, str) for symbol in symbols):
            return cls(sorted(map(str, symbols)), MessageType.STRING_LIST)
        raise MDLCodeError(
            "The symbols of the message are neither all integers nor all strings, "
            "so `alphabet` or `probabilities` must list them."
        )

    def __len__(self) -> int:
        return len(self.symbols)

    def to_indices(self, message: Sequence[Any]) -> Int32Array:
        """Return the index of each symbol of `message`."""
        if _has_ordinals(message):
            table = self._index_by_character if isinstance(message, str) else self._index_by_integer
            indices = table.take(get_ordinals(message), mode="clip")
            if indices.min(initial=0) >= 0:
                return indices
        try:
            return np.fromiter(map(self._index_by_symbol.__getitem__, message), np.int32)
        except (KeyError, TypeError):
            position, symbol = next(item for item in enumerate(message) if item[1] not in self)
            raise MDLCodeError(
                f"The symbol {symbol!r}, at position {position} of the message, "
                "is not in the alphabet or has probability 0."
            ) from None

    def __contains__(self, symbol: object) -> bool:
        try:
            return symbol in self._index_by_symbol
        except TypeError:
            return False

    def to_message(self, indices: Int32Array) -> Message:
        """Return the message whose symbols have these `indices`."""
        if self.message_type is MessageType.TEXT:
            code_points = np.fromiter(map(ord, self.symbols), "<u4")
            return code_points[indices].tobytes().decode("utf-32-le", "surrogatepass")
        if self._are_bytes:
            data = np.array(self.symbols, np.uint8).take(indices).tobytes()
            return data if self.message_type is MessageType.BYTES else list(data)
        symbols: list[Any] = np.fromiter(self.symbols, object)[indices].tolist()
        return symbols

    def format_phrase(self, indices: Iterable[int]) -> str:
        """Format a sequence of symbols for a table. The empty sequence is ε."""
        symbols = [self.symbols[index] for index in indices]
        if not symbols:
            return "ε"
        if self.message_type is MessageType.TEXT:
            return format_symbol("".join(symbols))
        return " ".join(map(format_symbol, symbols))

    @cached_property
    def _are_bytes(self) -> bool:
        return all(type(symbol) is int and 0 <= symbol <= MAX_BYTE for symbol in self.symbols)

    @cached_property
    def _index_by_character(self) -> Int32Array:
        items = self._index_by_symbol.items()
        return _build_table({ord(key): index for key, index in items if _is_character(key)})

    @cached_property
    def _index_by_integer(self) -> Int32Array:
        items = self._index_by_symbol.items()
        return _build_table({int(key): index for key, index in items if _is_ordinal(key)})


def as_sequence(values: Iterable[Any], name: str = "message") -> Any:
    """Return `values` as a str, bytes, list or array of ordinals."""
    if not isinstance(values, Iterable):
        raise MDLCodeError(f"{name} must be a str, bytes or a list of symbols, not {values!r}.")
    if isinstance(values, list) or (name == "message" and _has_ordinals(values)):
        return values
    return values.tolist() if isinstance(values, np.ndarray) else list(values)


def _has_ordinals(message: Any) -> bool:
    return isinstance(message, str | bytes | bytearray) or is_ordinal_array(message)


def _is_character(symbol: object) -> bool:
    return isinstance(symbol, str) and len(symbol) == 1


def _is_ordinal(symbol: object) -> bool:
    return isinstance(symbol, Integral) and 0 <= int(symbol) <= MAX_ORDINAL


def _build_table(index_by_ordinal: dict[int, int]) -> Int32Array:
    """Return a lookup table with -1 for other ordinals, also in the last entry, for clipping."""
    table = np.full(max(index_by_ordinal, default=0) + 2, -1, np.int32)
    table[list(index_by_ordinal)] = list(index_by_ordinal.values())
    return table
