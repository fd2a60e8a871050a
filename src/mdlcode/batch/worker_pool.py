"""Supervision of worker processes: start-up, reuse, timeouts, memory limits and crashes."""

import logging
import os
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from math import inf
from queue import Empty, SimpleQueue
from time import monotonic

import psutil

from mdlcode.batch.job import Failure, Job, Result, Task
from mdlcode.batch.messages import (
    TaskRequest,
    WorkerEvent,
    WorkerMessage,
    WorkerReady,
    receive_messages,
    send_message,
)

# Trades the supervisor's CPU time against how far a job can overshoot its memory limit.
_POLL_INTERVAL_SECONDS = 0.02
# A larger idle worker is replaced. This trades retained memory against start-up time.
_MAX_WORKER_RSS_BYTES = 1_500_000_000
_THREAD_COUNT_VARIABLES = (
    "MKL_NUM_THREADS",
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "POLARS_MAX_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)

_logger = logging.getLogger("mdlcode")


@cache
def _log_compilation_once() -> None:
    _logger.warning("Compiling for this machine. Later runs skip this wait.")


class WorkerProcess:
    """One child process. It does not use `multiprocessing`, which a Dask worker cannot start."""

    def __init__(self, n_threads: int, imports: Sequence[str]) -> None:
        environment = os.environ | dict.fromkeys(_THREAD_COUNT_VARIABLES, str(n_threads))
        environment["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, sys.path))
        self._stderr_file = tempfile.TemporaryFile()  # noqa: SIM115 (closed with the process)
        self._process = psutil.Popen(
            [sys.executable, "-P", "-m", "mdlcode.batch.worker", *imports],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._stderr_file,
            env=environment,
            # Only the runner receives Ctrl-C. The first applies on POSIX, the second on Windows.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        self._interpreter_process: psutil.Process = self._process  # until `WorkerReady` arrives
        self._messages: SimpleQueue[WorkerEvent | Result | None] = SimpleQueue()  # None is EOF
        self._has_retained_memory = False
        self._is_stopped = False
        self.should_retry = False
        threading.Thread(target=self._read_messages, daemon=True).start()

    def is_reusable(self) -> bool:
        is_alive = not self._is_stopped and self._process.poll() is None
        return is_alive and self._get_rss_bytes() < _MAX_WORKER_RSS_BYTES

    def run_task(self, task: Task, n_threads: int, is_cancelled: Callable[[], bool]) -> Result:
        """Wait for the result. Start-up and compilation do not count towards the job's limits."""
        with suppress(OSError):  # a dead process is detected below, by EOF
            send_message(self._process.stdin, TaskRequest(task, n_threads))
        seconds, is_timing, timeout = 0.0, False, task.job.timeout or inf
        while not is_cancelled():
            wait_start_time = monotonic()
            try:
                message = self._messages.get(timeout=min(_POLL_INTERVAL_SECONDS, timeout - seconds))
            except Empty:
                message = WorkerEvent.RESUMED if is_timing else WorkerEvent.PAUSED  # no change
            if is_timing:
                seconds += monotonic() - wait_start_time
            if message is None:
                return self._handle_crash(seconds)
            if not isinstance(message, WorkerEvent):
                self._has_retained_memory = True
                return message
            if message is WorkerEvent.STARTED:
                seconds = 0
            elif message is WorkerEvent.COMPILING:
                self._has_retained_memory = True
                _log_compilation_once()
            is_timing = message in (WorkerEvent.STARTED, WorkerEvent.RESUMED)
            if cause := self._check_resource_limits(task.job, seconds, is_timing):
                self.kill_processes()
                return Failure(cause, seconds)
        self.kill_processes()
        return Failure("The run was stopped.", seconds)

    def kill_processes(self) -> None:
        """Kill the process and its descendants."""
        self._is_stopped = True
        processes: list[psutil.Process] = [self._process]
        with suppress(psutil.Error):
            processes += self._process.children(recursive=True)
        for process in processes:
            with suppress(psutil.Error):
                process.kill()
        self._process.wait()
        with suppress(OSError):
            self._process.stdin.close()
        self._stderr_file.close()

    def _read_messages(self) -> None:
        message: WorkerMessage
        with self._process.stdout as pipe:
            for message in receive_messages(pipe):
                if isinstance(message, WorkerReady):
                    with suppress(psutil.Error):
                        self._interpreter_process = psutil.Process(message.pid)
                else:
                    self._messages.put(message)
        self._messages.put(None)

    def _get_rss_bytes(self) -> int:
        try:
            return int(self._interpreter_process.memory_info().rss)
        except psutil.Error:
            return 0

    def _check_resource_limits(self, job: Job, seconds: float, is_timing: bool) -> str | None:
        """Return the cause of failure if `job` has exceeded a limit."""
        if job.timeout is not None and seconds >= job.timeout:
            return f"Exceeded its time limit (timeout = {job.timeout:g} s)."
        if is_timing and job.memory_limit and (rss := self._get_rss_bytes()) > job.memory_limit:
            # Memory retained from earlier jobs or from the compiler is not this job's.
            self.should_retry = self._has_retained_memory
            limit = f"{job.memory_limit / 1e6:,.0f} MB"
            return f"Exceeded its memory limit of {limit}, at {rss / 1e6:,.0f} MB."
        return None

    def _handle_crash(self, seconds: float) -> Failure:
        self.should_retry = True
        exit_status = int(self._process.wait() or 0)
        self._stderr_file.seek(0)
        stderr_text = self._stderr_file.read().decode(errors="replace").strip()
        self.kill_processes()
        return Failure(_describe_crash(exit_status, stderr_text), seconds, stderr_text)


def _describe_crash(exit_status: int, stderr_text: str) -> str:
    if exit_status >= 0:
        last_line = stderr_text.rpartition("\n")[2]
        return f"Crashed: its process exited with status {exit_status}. {last_line}".strip()
    number = -exit_status
    cause = f"Crashed: its process was killed by signal {number} ({signal.strsignal(number)})."
    return f"{cause} The system may have run out of memory." if number == signal.SIGKILL else cause


class WorkerPool:
    """Reuses idle worker processes. `run_task` is thread-safe."""

    def __init__(self, n_threads: int, imports: Sequence[str]) -> None:
        self._n_threads = n_threads
        self._imports = imports
        self._idle_workers: SimpleQueue[WorkerProcess] = SimpleQueue()

    def run_task(self, task: Task, n_threads: int, is_cancelled: Callable[[], bool]) -> Result:
        """Run `task`, and retry it once in a new process if the failure may not be its own."""
        worker = self._acquire_worker()
        result = worker.run_task(task, n_threads, is_cancelled)
        if worker.should_retry and not is_cancelled():
            worker = WorkerProcess(self._n_threads, self._imports)
            result = worker.run_task(task, n_threads, is_cancelled)
        if worker.is_reusable():
            self._idle_workers.put(worker)
        else:
            worker.kill_processes()
        return result

    def close(self) -> None:
        while not self._idle_workers.empty():
            self._idle_workers.get().kill_processes()

    def _acquire_worker(self) -> WorkerProcess:
        with suppress(Empty):
            while not (worker := self._idle_workers.get_nowait()).is_reusable():
                worker.kill_processes()
            return worker
        return WorkerProcess(self._n_threads, self._imports)
