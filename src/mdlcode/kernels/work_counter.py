"""Deterministic work accounting. One unit of work takes about a nanosecond."""

from enum import IntEnum
from operator import itemgetter
from typing import Any, cast

import numpy as np
from numba.extending import register_jitable

UNLIMITED_WORK = 2**62


class StopReason(IntEnum):
    """Why a computation was stopped before it reached its work limit."""

    NONE = 0
    CANCELLED = 1  # by a deadline or by Ctrl-C
    STACK_EXHAUSTED = 2
    OUT_OF_MEMORY = 3


def _define_field(name: str) -> Any:
    def set_field(record: Any, value: int) -> None:
        record[name] = value

    return property(itemgetter(name), set_field)


class WorkCounter(np.void):  # type: ignore[misc]
    """A NumPy record that kernels and other threads update in place.

    The fields are properties because `np.record` attribute access is several times slower.
    """

    used: int = _define_field("used")
    limit: int = _define_field("limit")
    stop_reason: int = _define_field("stop_reason")


_WORK_COUNTER_DTYPE = np.dtype(
    (WorkCounter, [("used", np.int64), ("limit", np.int64), ("stop_reason", np.int64)])
)


def create_work_counter(limit: float = UNLIMITED_WORK) -> WorkCounter:
    """Return a new counter. `limit` is capped at UNLIMITED_WORK, so it may be infinite."""
    fields = (0, int(min(limit, UNLIMITED_WORK)), 0)
    return cast(WorkCounter, np.array([fields], _WORK_COUNTER_DTYPE)[0])


@register_jitable(_nrt=False)  # type: ignore[untyped-decorator]
def is_work_exhausted(work_counter: WorkCounter) -> bool:
    """Return whether the limit was reached or `stop_work` was called. Works in Python too."""
    return bool(work_counter.used >= work_counter.limit)


@register_jitable(_nrt=False)  # type: ignore[untyped-decorator]
def stop_work(work_counter: WorkCounter, reason: StopReason) -> None:
    """Record `reason` and revoke the remaining work, so inner loops need only one comparison."""
    work_counter.stop_reason = reason.value
    work_counter.limit = 0
