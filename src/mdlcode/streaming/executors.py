"""Runs one function on every part of a table, in this process or on a Dask cluster."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from mdlcode.errors import MDLCodeError
from mdlcode.utils.dask_client import connect_to_scheduler
from mdlcode.version import VERSION

Result = TypeVar("Result")

# More keep the workers busy behind a slow part, and hold more unmerged results on them.
_PENDING_TASKS_PER_THREAD = 4


class PartExecutor:
    """Results arrive in the order of the parts, so that their sums are the same everywhere."""

    def map_parts(self, function: Callable[[int], Result], n_parts: int) -> Iterator[Result]:
        return map(function, range(n_parts))


class DaskPartExecutor(PartExecutor):
    """Each task depends only on the files, so Dask repeats those of a lost worker."""

    def __init__(self, client: Any) -> None:
        self._client = client

    def map_parts(self, function: Callable[[int], Result], n_parts: int) -> Iterator[Result]:
        from distributed import KilledWorker

        pending: deque[Any] = deque()
        try:
            max_pending = _PENDING_TASKS_PER_THREAD * max(sum(self._client.nthreads().values()), 1)
            for index in range(n_parts):
                pending.append(self._client.submit(_run_part, function, index, VERSION, pure=False))
                if len(pending) >= max_pending:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        except (KilledWorker, OSError, *_list_cancellation_errors()) as error:
            raise MDLCodeError(f"The Dask cluster did not finish a part: {error}") from None


@contextmanager
def open_executor(scheduler: str | None) -> Iterator[PartExecutor]:
    if scheduler is None:
        yield PartExecutor()
        return
    with connect_to_scheduler(scheduler) as client:
        yield DaskPartExecutor(client)


def _list_cancellation_errors() -> tuple[type[BaseException], ...]:
    from distributed.client import ClosedClientError, FutureCancelledError

    return ClosedClientError, FutureCancelledError


def _run_part(function: Callable[[int], Result], part_index: int, client_version: str) -> Result:
    if client_version != VERSION:
        raise MDLCodeError(f"A Dask worker has mdlcode {VERSION}, and the client {client_version}.")
    return function(part_index)
