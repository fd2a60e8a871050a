"""The executor interface, and its default implementation on local processes."""

import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Protocol

from mdlcode.batch.job import Result, Task
from mdlcode.batch.worker_pool import WorkerPool


class ExecutorLostError(Exception):
    """The executor can run no more tasks, and its unfinished futures will never complete."""


class Executor(Protocol):
    """Runs tasks and returns their results. It never accesses the output directory."""

    def get_capacity(self) -> int:
        """Return the current number of concurrent tasks, or raise `ExecutorLostError`."""

    def submit_task(self, task: Task) -> Future[Result]:
        """Start or queue a task."""

    def close(self) -> None:
        """Terminate the running tasks."""


class LocalExecutor:
    """Runs tasks in child processes, with at most one thread per core in total."""

    def __init__(self, n_tasks: int, n_workers: int | None, imports: Sequence[str]) -> None:
        from joblib import cpu_count  # respects a container's CPU quota

        self._n_cores = max(int(cpu_count()), n_workers or 1)
        self._n_workers = min(n_workers or self._n_cores, n_tasks)
        self._threads_per_worker = self._n_cores // self._n_workers
        self._worker_pool = WorkerPool(self._threads_per_worker, imports)
        self._supervisor_threads = ThreadPoolExecutor(self._n_workers)
        self._free_cores = threading.Semaphore(self._n_cores)
        self._reservation_lock = threading.Lock()
        self._closed_event = threading.Event()

    def get_capacity(self) -> int:
        return self._n_workers

    def submit_task(self, task: Task) -> Future[Result]:
        return self._supervisor_threads.submit(self._run_task, task)

    def close(self) -> None:
        self._closed_event.set()
        self._supervisor_threads.shutdown(cancel_futures=True)
        self._worker_pool.close()

    def _run_task(self, task: Task) -> Result:
        n_threads = min(task.job.n_jobs or self._threads_per_worker, self._n_cores)
        with self._reserve_cores(n_threads):
            return self._worker_pool.run_task(task, n_threads, self._closed_event.is_set)

    @contextmanager
    def _reserve_cores(self, n_cores: int) -> Iterator[None]:
        with self._reservation_lock:  # two partial reservations could deadlock
            for _ in range(n_cores):
                self._free_cores.acquire()
        try:
            yield
        finally:
            self._free_cores.release(n_cores)
