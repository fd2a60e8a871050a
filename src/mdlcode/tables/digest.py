"""A hash of a table's values, independent of their spelling and of the column names and order.

Model files store it, so the bytes that are hashed must never change.
"""

from hashlib import sha256

import numpy as np

from mdlcode.tables.column import Column, is_missing_marker
from mdlcode.tables.table import BinaryTable, Table
from mdlcode.tables.targets import Labels, NumericTargets
from mdlcode.utils.arrays import Array, UInt8Array


def compute_digest(table: Table, targets: Labels | NumericTargets) -> str:
    if isinstance(table, BinaryTable):
        column_hashes = [_hash_bits(bits) for bits in np.packbits(table.matrix, axis=1)]
    else:
        column_hashes = [_hash_column(column) for column in table.values()]
    if isinstance(targets, NumericTargets):
        target_bytes = b"numeric" + _canonicalise_floats(targets.values).tobytes()
    else:
        target_bytes = _renumber_codes(targets.codes, len(targets.values))[0].tobytes()
    return sha256(b"".join(sorted(column_hashes)) + target_bytes).hexdigest()


def _hash_bits(packed_bits: UInt8Array) -> bytes:
    return sha256(b"flags" + packed_bits.tobytes()).digest()


def _hash_column(column: Column) -> bytes:
    numbers = column.get_ordered_values()
    if ((numbers == 0) | (numbers == 1)).all():
        return _hash_bits(np.packbits(numbers == 1))
    hasher = sha256()
    residuals = numbers.imag if numbers.dtype.kind == "c" and numbers.imag.any() else None
    for tag, values in ((b"n", numbers.real), (b"r", residuals), (b"t", column.times)):
        if values is not None and not np.isnan(values).all():
            hasher.update(tag)
            hasher.update(_canonicalise_floats(values).data)
    if column.codes is not None:
        is_missing = np.array([*map(is_missing_marker, column.texts), True])[column.codes]
        category_codes = np.where(is_missing | column.is_ordered(), -1, column.codes)
        new_codes, old_codes = _renumber_codes(category_codes, len(column.texts))
        if old_codes:
            hasher.update(new_codes.data)
            texts = "\0".join(column.texts[code] for code in old_codes)
            hasher.update(texts.encode(errors="replace"))
    return hasher.digest()


def _canonicalise_floats(values: Array) -> Array:
    """Give every NaN one bit pattern, and replace -0.0 by 0.0."""
    return np.where(np.isnan(values), np.nan, values + 0.0).astype("<f8", copy=False)


def _renumber_codes(codes: Array, n_codes: int) -> tuple[Array, list[int]]:
    """Renumber by first occurrence, keeping -1. Also return the old codes in the new order."""
    first_rows = np.full(n_codes + 1, len(codes))
    np.minimum.at(first_rows, codes, np.arange(len(codes)))
    old_codes = np.argsort(first_rows[:-1])[: np.count_nonzero(first_rows[:-1] < len(codes))]
    new_code_by_code = np.full(n_codes + 1, -1, "<i4")
    new_code_by_code[old_codes] = np.arange(len(old_codes))
    return new_code_by_code[codes], old_codes.tolist()
