"""Vectorised encoding of long messages of characters, bytes or small integers."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from bitarray import bitarray
from numpy.typing import NDArray

from mdlcode.utils.arrays import UInt64Array

_SLOT_BITS = 64
_CHUNK_SIZE = 1 << 14  # symbols at a time, so that every temporary array stays in the cache
MAX_ORDINAL = 0x10FFFF


def encode_array(codewords: Mapping[Any, str], message: Any) -> bitarray | None:
    """Return the concatenated codewords of `message`, or None if this encoder does not apply.

    It does not apply to other message types, unknown symbols or codewords of over 64 bits.
    """
    if isinstance(message, str):
        by_ordinal = {
            ord(symbol): codeword
            for symbol, codeword in codewords.items()
            if isinstance(symbol, str) and len(symbol) == 1
        }
    elif isinstance(message, bytes | bytearray) or is_ordinal_array(message):
        by_ordinal = {
            int(symbol): codeword
            for symbol, codeword in codewords.items()
            if isinstance(symbol, int | np.integer)
        }
    else:
        return None
    aligned, lengths = _build_lookup_tables(by_ordinal)
    bits = bitarray()
    for start in range(0, len(message), _CHUNK_SIZE):
        ordinals = get_ordinals(message[start : start + _CHUNK_SIZE])
        chunk_lengths = lengths.take(ordinals, mode="clip")
        if not chunk_lengths.min():
            return None
        bits += _concatenate_codewords(aligned.take(ordinals, mode="clip"), chunk_lengths)
    return bits


def is_ordinal_array(message: Any) -> bool:
    """Return whether `message` is a one-dimensional array of integers from 0 to MAX_ORDINAL."""
    if type(message) is not np.ndarray or message.ndim != 1 or message.dtype.kind not in "iu":
        return False
    return bool(message.min(initial=0) >= 0 and message.max(initial=0) <= MAX_ORDINAL)


def _build_lookup_tables(codewords: Mapping[int, str]) -> tuple[UInt64Array, UInt64Array]:
    """Return each ordinal's left-aligned codeword and length, which is 0 if it has no codeword.

    The last entry has length 0, so that clipped out-of-range ordinals are detected.
    """
    supported = {
        ordinal: codeword
        for ordinal, codeword in codewords.items()
        if 0 <= ordinal <= MAX_ORDINAL and len(codeword) <= _SLOT_BITS
    }
    aligned, lengths = np.zeros((2, int(max(supported, default=0)) + 2), np.uint64)
    ordinals = np.fromiter(supported, np.intp)
    lengths[ordinals] = np.fromiter(map(len, supported.values()), np.uint64)
    values = (int(codeword, 2) << _SLOT_BITS - len(codeword) for codeword in supported.values())
    aligned[ordinals] = np.fromiter(values, np.uint64)
    return aligned, lengths


def get_ordinals(chunk: Any) -> NDArray[np.intp]:
    """Return the code points of a str, the values of bytes, or an integer array, as indices."""
    if isinstance(chunk, str):
        chunk = np.frombuffer(chunk.encode("utf-32-le", "surrogatepass"), "<u4")
    elif not isinstance(chunk, np.ndarray):
        chunk = np.frombuffer(chunk, np.uint8)
    return np.asarray(chunk, np.intp)


def _concatenate_codewords(aligned: UInt64Array, lengths: UInt64Array) -> bitarray:
    ends = lengths.cumsum()
    offsets = (ends - lengths) & (_SLOT_BITS - 1)
    # No codeword is longer than a slot, so exactly one reaches or crosses each slot boundary.
    boundary_indices = np.flatnonzero(offsets + lengths >= _SLOT_BITS)
    # Codewords in a slot have disjoint bits, so sum equals OR. Overflow cancels in the difference.
    prefix_sums = (aligned >> offsets).cumsum()
    slots = np.diff(prefix_sums[boundary_indices], prepend=np.uint64(0), append=prefix_sums[-1])
    slots[1:] |= aligned[boundary_indices] << 1 << (_SLOT_BITS - 1 - offsets[boundary_indices])
    bits = bitarray(slots.astype(">u8").tobytes())
    del bits[int(ends[-1]) :]
    return bits
