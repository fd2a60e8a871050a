"""Array type aliases, and bit packing."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]  # only where the dtype varies
Mask = NDArray[np.bool_]
Float64Array = NDArray[np.float64]
Int32Array = NDArray[np.int32]
Int64Array = NDArray[np.int64]
UInt8Array = NDArray[np.uint8]
UInt32Array = NDArray[np.uint32]
UInt64Array = NDArray[np.uint64]


def pack_bits(mask: Mask) -> UInt64Array:
    """Pack the last axis into uint64 words, first element in the lowest bit, with pad bits 0."""
    packed = np.zeros((*mask.shape[:-1], (mask.shape[-1] + 63) // 64 * 8), np.uint8)
    packed[..., : (mask.shape[-1] + 7) // 8] = np.packbits(mask, axis=-1, bitorder="little")
    return packed.view("<u8")
