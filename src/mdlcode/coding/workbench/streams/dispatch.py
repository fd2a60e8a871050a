"""Runs a loop in the interpreter for a short message, and compiled for a long one.

The loops are plain functions over arrays and scalars, so both modes share one source, and Numba is
imported only when a long message needs it. Their integers must stay within int64.
"""

from collections.abc import Callable
from functools import cache
from types import FunctionType
from typing import Any, ParamSpec, TypeVar, cast

import numpy as np

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

# Below this many symbols, interpreting a loop takes less time than importing Numba.
MIN_COMPILED_LENGTH = 20_000


def select_loop(
    loop: Callable[Parameters, Result], message_length: int
) -> Callable[Parameters, Result]:
    """Return `loop` in the faster mode for a message of `message_length` symbols."""
    if message_length >= MIN_COMPILED_LENGTH:
        return cast(Callable[Parameters, Result], _compile_loop(loop, is_entry=True))

    def interpret_loop(*arguments: Any) -> Result:
        # A memoryview yields Python numbers, which are faster than NumPy scalars.
        views = (item.data if isinstance(item, np.ndarray) else item for item in arguments)
        return cast(Callable[..., Result], loop)(*views)

    return cast(Callable[Parameters, Result], interpret_loop)


@cache
def _compile_loop(loop: FunctionType, *, is_entry: bool) -> Callable[..., Any]:
    """Compile a copy of `loop` in which each function that it calls is also compiled."""
    from mdlcode.kernels.jit import entry_kernel, kernel

    namespace = dict(loop.__globals__)
    for name in loop.__code__.co_names:
        if isinstance(callee := namespace.get(name), FunctionType):
            namespace[name] = _compile_loop(callee, is_entry=False)
    copy = FunctionType(loop.__code__, namespace)
    return entry_kernel(copy) if is_entry else kernel(copy)
