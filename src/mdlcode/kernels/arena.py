"""A bump allocator for short-lived arrays, so that a subproblem needs no heap allocation.

An arena is an int64 array whose first element is the offset of its first free byte. Its arrays do
not own their memory: they are valid until it is rewound or freed.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array

from mdlcode.kernels.jit import allocating_kernel, kernel
from mdlcode.utils.arrays import Int64Array

# Casts that keep Numba from compiling a kernel once for each integer type it is called with.
int32: Callable[[Any], int] = np.int32  # type: ignore[assignment]
int64: Callable[[Any], int] = np.int64  # type: ignore[assignment]
# An unsigned index needs no code for negative values.
uint64: Callable[[Any], int] = np.uint64  # type: ignore[assignment]

_CACHE_LINE_BYTES = 64


@allocating_kernel
def create_arena(n_bytes: int) -> Int64Array:
    arena = np.empty((n_bytes + 3 * _CACHE_LINE_BYTES) // 8, np.int64)
    reset_arena(arena)
    return arena


@kernel
def reset_arena(arena: Int64Array) -> None:
    """Free all arrays. Allocation starts at a cache line, so that no vector spans two."""
    arena[0] = _CACHE_LINE_BYTES - np.int64(arena.ctypes.data) % _CACHE_LINE_BYTES


@kernel
def get_arena_offset(arena: Int64Array) -> int:
    return int64(arena[0])


@kernel
def rewind_arena(arena: Int64Array, offset: int) -> None:
    """Free the arrays that were allocated since `get_arena_offset` returned `offset`."""
    arena[0] = offset


@kernel
def count_free_bytes(arena: Int64Array) -> int:
    return int64(8 * len(arena) - arena[0])


@intrinsic  # type: ignore[untyped-decorator]
def allocate_array(_: Any, arena: Any, shape: Any, dtype: Any) -> Any:
    """Return an uninitialised array of the given shape (a tuple) and NumPy scalar type."""
    result = types.Array(dtype.instance_type, len(shape), "C")

    def generate_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def make_constant(value: int) -> Any:
            return context.get_constant(types.intp, value)

        buffer = context.make_array(arena)(context, builder, values[0])
        sizes = [
            context.cast(builder, size, size_type, types.intp)
            for size, size_type in zip(cgutils.unpack_tuple(builder, values[1]), shape, strict=True)
        ]
        strides = [make_constant(result.dtype.bitwidth // 8)]
        for size in reversed(sizes):
            strides.insert(0, builder.mul(strides[0], size))
        n_bytes = builder.and_(
            builder.add(strides[0], make_constant(_CACHE_LINE_BYTES - 1)),
            make_constant(-_CACHE_LINE_BYTES),
        )
        start = builder.load(buffer.data)
        stop = builder.add(start, n_bytes)
        with cgutils.if_unlikely(
            builder, builder.icmp_signed(">", stop, builder.mul(buffer.nitems, make_constant(8)))
        ):
            context.call_conv.return_user_exc(builder, MemoryError, ("The arena is full.",))
        builder.store(stop, buffer.data)
        array = context.make_array(result)(context, builder)
        data = cgutils.pointer_add(builder, buffer.data, start, array.data.type)
        populate_array(array, data, sizes, strides[1:], strides[-1], meminfo=None)
        return array._getvalue()

    return result(arena, shape, dtype), generate_code


@intrinsic  # type: ignore[untyped-decorator]
def borrow_array(_: Any, array: Any) -> Any:
    """Return a view without reference counting. The caller must keep `array` alive."""

    def generate_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        view = context.make_array(array)(context, builder, values[0])
        view.meminfo = cgutils.get_null_value(view.meminfo.type)
        return view._getvalue()

    return array(array), generate_code
