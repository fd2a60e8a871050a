"""The executor for Dask distributed.

Each Dask task supervises a child process, as a local run does, so that limits and crashes behave
the same and no job can terminate a Dask worker. Results are returned as messages. A table is
uploaded only if a worker does not find it on its own disk.
"""

import logging
import tempfile
import threading
import warnings
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from time import monotonic
from typing import Any
from uuid import uuid4
from weakref import WeakValueDictionary

from msgspec.structs import replace

from mdlcode.batch.executors import ExecutorLostError
from mdlcode.batch.hashing import has_hash
from mdlcode.batch.job import Failure, Result, Task
from mdlcode.batch.worker_pool import WorkerPool
from mdlcode.utils.dask_client import connect_to_scheduler
from mdlcode.version import VERSION

DaskFuture = Any

# Trades requests to the scheduler against the delay in using new workers.
_CAPACITY_REFRESH_SECONDS = 2
# Trades the delay in detecting a hung scheduler against giving up on one that is only busy.
_SCHEDULER_TIMEOUT_SECONDS = 60
# Trades an orderly disconnection against the delay in exiting if the scheduler is gone.
_CLOSE_TIMEOUT_SECONDS = 5

_logger = logging.getLogger("mdlcode")


@dataclass(frozen=True)
class _Request:
    """The arguments of a Dask task, except the contents of the uploaded tables."""

    task: Task
    imports: tuple[str, ...]
    client_version: str
    dask_key: str
    uploaded_paths: list[str]


@dataclass(frozen=True)
class _MissingTables:
    """A worker's reply that it needs these tables uploaded."""

    paths: list[str]


class DaskExecutor:
    def __init__(self, address: str, imports: Sequence[str]) -> None:
        self._client = connect_to_scheduler(address)
        self._address = address
        self._imports = tuple(imports)
        self._submit_lock = threading.Lock()
        self._paths_to_upload: set[str] = set()
        # Dask releases a result once no future refers to it. These references keep each running
        # task and its tables alive; the weak ones let tasks share an upload.
        self._futures_by_key: dict[str, list[DaskFuture]] = {}
        self._upload_by_path: WeakValueDictionary[str, DaskFuture] = WeakValueDictionary()
        self._n_threads: int | None = None
        self._next_refresh_time = 0.0

    def get_capacity(self) -> int:
        if not self._is_connected():
            raise ExecutorLostError(f"Lost the connection to the Dask scheduler {self._address!r}.")
        if monotonic() >= self._next_refresh_time:
            n_threads = self._count_threads()
            if n_threads == 0 and self._n_threads != 0:
                _logger.warning("The Dask scheduler has no workers. Waiting for one.")
            self._n_threads = n_threads
            self._next_refresh_time = monotonic() + _CAPACITY_REFRESH_SECONDS
        return self._n_threads or 1

    def submit_task(self, task: Task) -> Future[Result]:
        result_future: Future[Result] = Future()
        self._submit_to_dask(task, result_future)
        return result_future

    def close(self) -> None:
        with suppress(OSError):  # includes TimeoutError
            self._client.close(timeout=_CLOSE_TIMEOUT_SECONDS)

    def _is_connected(self) -> bool:
        return bool(self._client.status == "running")

    def _count_threads(self) -> int:
        try:
            return sum(self._client.nthreads(callback_timeout=_SCHEDULER_TIMEOUT_SECONDS).values())
        except Exception as error:  # the type depends on how far the client has shut down
            raise ExecutorLostError(
                f"The Dask scheduler {self._address!r} does not respond ({type(error).__name__})."
            ) from None

    def _submit_to_dask(self, task: Task, result_future: Future[Result]) -> None:
        key = f"mdlcode-{uuid4().hex}"
        try:
            with self._submit_lock:
                paths = [path for path in task.hash_by_path if path in self._paths_to_upload]
                uploads = list(map(self._upload_table, paths))
                request = _Request(task, self._imports, VERSION, key, paths)
                dask_future = self._client.submit(_run_request, request, *uploads, key=key)
                self._futures_by_key[key] = [dask_future, *uploads]
        except Exception as error:
            if self._is_connected():
                result_future.set_exception(error)
        else:
            dask_future.add_done_callback(
                lambda done_future: self._handle_reply(done_future, task, result_future)
            )

    def _upload_table(self, path: str) -> DaskFuture:
        """Upload as a task, since scattered data is lost with the worker that holds it."""
        if (upload := self._upload_by_path.get(path)) is None:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Sending large graph")
                upload = self._client.submit(bytes, Path(path).read_bytes(), pure=False)
            self._upload_by_path[path] = upload
        return upload

    def _handle_reply(
        self, dask_future: DaskFuture, task: Task, result_future: Future[Result]
    ) -> None:
        if not self._is_connected():
            return  # the job stays pending, and `get_capacity` reports the lost connection
        try:
            reply = dask_future.result(timeout=_SCHEDULER_TIMEOUT_SECONDS)
        except BaseException as error:
            reply = Failure(f"Dask could not run the job. {type(error).__name__}: {error}")
        for path in reply.paths if isinstance(reply, _MissingTables) else ():
            if not Path(path).is_file():
                reply = Failure(f"A Dask worker does not see {path!r}. Only a file is uploaded.")
        if isinstance(reply, _MissingTables):
            self._paths_to_upload.update(reply.paths)
            self._submit_to_dask(task, result_future)
        else:
            result_future.set_result(reply)
        del self._futures_by_key[dask_future.key]


def _run_request(request: _Request, *table_contents: bytes) -> Result | _MissingTables:
    """Run a task on a Dask worker."""
    from distributed import get_worker

    if request.client_version != VERSION:
        return Failure(
            f"A Dask worker has mdlcode {VERSION}, and the client has {request.client_version}."
        )
    task = request.task
    if missing_paths := [
        path
        for path, expected_hash in task.hash_by_path.items()
        if path not in request.uploaded_paths and not has_hash(path, expected_hash)
    ]:
        return _MissingTables(missing_paths)
    dask_worker = get_worker()

    def is_cancelled() -> bool:
        task_state = dask_worker.state.tasks.get(request.dask_key)
        is_closing = dask_worker.status.name in ("closing", "closed")
        return is_closing or task_state is None or task_state.state == "cancelled"

    with tempfile.TemporaryDirectory(dir=dask_worker.local_directory) as directory:
        copy_by_path = {}
        for index, path in enumerate(request.uploaded_paths):
            copy_by_path[path] = f"{directory}/{index}-{Path(path).name}"
            Path(copy_by_path[path]).write_bytes(table_contents[index])
        result = _get_worker_pool(request.imports).run_task(
            _replace_paths(task, copy_by_path), task.job.n_jobs or 1, is_cancelled
        )
    if isinstance(result, Failure):
        for path, copy_path in copy_by_path.items():
            result = replace(result, cause=result.cause.replace(copy_path, path))
    return result


@cache
def _get_worker_pool(imports: tuple[str, ...]) -> WorkerPool:
    return WorkerPool(1, imports)


def _replace_paths(task: Task, copy_by_path: dict[str, str]) -> Task:
    def get_local_path(path: str) -> str:
        return copy_by_path.get(path, path)

    job = task.job
    return Task(
        replace(job, data=get_local_path(job.data), test=job.test and get_local_path(job.test)),
        {get_local_path(path): file_hash for path, file_hash in task.hash_by_path.items()},
    )
