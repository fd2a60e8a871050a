"""Parallel jobs whose results and counted work do not depend on the number of threads."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from threading import Lock
from typing import Generic, TypeVar

from mdlcode.kernels.work_counter import (
    StopReason,
    WorkCounter,
    create_work_counter,
    is_work_exhausted,
    stop_work,
)

Item = TypeVar("Item")
Result = TypeVar("Result")
Workspace = TypeVar("Workspace")

_POLL_INTERVAL_SECONDS = 0.005  # cancellation latency against wake-ups


class WorkspacePool(Generic[Workspace]):
    """Reusable buffers: one is created for each job that runs concurrently."""

    def __init__(self, create_workspace: Callable[[], Workspace]) -> None:
        self._create_workspace = create_workspace
        self._idle: list[Workspace] = []
        self._lock = Lock()

    @contextmanager
    def acquire_workspace(self) -> Iterator[Workspace]:
        with self._lock:
            workspace = self._idle.pop() if self._idle else self._create_workspace()
        yield workspace
        self._idle.append(workspace)


def map_in_threads(
    function: Callable[[Item], Result], items: Sequence[Item], n_threads: int
) -> list[Result]:
    """Return `function` of each item. The calls start in order, and must be independent."""
    if min(n_threads, len(items)) <= 1:
        return list(map(function, items))
    with ThreadPoolExecutor(min(n_threads, len(items))) as executor:
        return list(executor.map(function, items))


def run_parallel_jobs(
    jobs: Sequence[Callable[[WorkCounter], Result]], work_counter: WorkCounter, n_threads: int
) -> list[tuple[Result, bool]]:
    """Return each job's result, and whether it finished within its work limit.

    Each job gets its own counter with an equal share of the work that remains on `work_counter`.
    A job must not read what another writes, so that the execution order has no effect.
    """
    job_limit = (int(work_counter.limit) - int(work_counter.used)) // len(jobs) + 1
    counters = [create_work_counter(job_limit) for _ in jobs]
    with ThreadPoolExecutor(min(n_threads, len(jobs))) as executor:
        futures = list(map(executor.submit, jobs, counters))
        while wait(futures, _POLL_INTERVAL_SECONDS).not_done:
            if reason := StopReason(work_counter.stop_reason):
                for counter in counters:
                    stop_work(counter, reason)
    work_counter.used += sum(int(counter.used) for counter in counters)
    return [
        (future.result(), not is_work_exhausted(counter))
        for future, counter in zip(futures, counters, strict=True)
    ]
