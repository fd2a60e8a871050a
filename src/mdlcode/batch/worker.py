"""The worker process: it executes tasks one at a time, and exits when its supervisor does."""

import faulthandler
import os
import sys
import threading
import time
import traceback
from collections.abc import Callable
from functools import partial
from importlib import import_module
from queue import Empty, SimpleQueue
from typing import IO

from mdlcode.batch import task_execution
from mdlcode.batch.compile_lock import CacheUpdated, install_compile_lock
from mdlcode.batch.job import Failure, Result
from mdlcode.batch.messages import (
    TaskRequest,
    WorkerEvent,
    WorkerReady,
    receive_messages,
    send_message,
)
from mdlcode.errors import MDLCodeError

_STDIN, _STDOUT, _STDERR = range(3)
# Trades the memory of an idle worker, as on a Dask cluster, against the time to start a new one.
_IDLE_TIMEOUT_SECONDS = 120
# Imported before the first job, so that the imports do not count towards its timeout.
_PRELOADED_MODULES = (
    "mdlcode.selection.pipeline",
    "mdlcode.grammar.syntax.grammar_parser",
    "mdlcode.tables.parsing.table_parser",
    "mdlcode.tables.io.files",
)


def main() -> None:
    """Serve the requests on standard input. The arguments name modules to import first."""
    request_pipe, reply_pipe = _detach_standard_streams()
    faulthandler.enable()
    send_reply = partial(send_message, reply_pipe)
    send_reply(WorkerReady(os.getpid()))
    requests: SimpleQueue[TaskRequest] = SimpleQueue()
    threading.Thread(target=_read_requests, args=(request_pipe, requests), daemon=True).start()
    for module_name in (*_PRELOADED_MODULES, *sys.argv[1:]):
        import_module(module_name)
    install_compile_lock(send_reply)
    while True:
        try:
            request = requests.get(timeout=_IDLE_TIMEOUT_SECONDS)
        except Empty:
            return
        send_reply(_serve_request(request, send_reply))


def _detach_standard_streams() -> tuple[IO[bytes], IO[bytes]]:
    """Move the request and reply pipes to private descriptors.

    A stray print then cannot corrupt a reply. And on Windows, loading an extension module
    deadlocks while another thread is blocked reading standard input (numpy issue 24290).
    """
    request_pipe, reply_pipe = os.fdopen(os.dup(_STDIN), "rb"), os.fdopen(os.dup(_STDOUT), "wb")
    null_descriptor = os.open(os.devnull, os.O_RDONLY)
    os.dup2(null_descriptor, _STDIN)
    os.close(null_descriptor)
    os.dup2(_STDERR, _STDOUT)
    return request_pipe, reply_pipe


def _read_requests(pipe: IO[bytes], requests: SimpleQueue[TaskRequest]) -> None:
    for request in receive_messages(pipe):
        requests.put(request)
    os._exit(0)  # the supervisor has exited


def _serve_request(request: TaskRequest, report_event: Callable[[WorkerEvent], None]) -> Result:
    while True:
        report_event(WorkerEvent.STARTED)
        start_time = time.monotonic()
        try:
            return task_execution.execute_task(request.task, request.n_threads)
        except CacheUpdated:
            continue
        except MDLCodeError as error:
            return Failure(str(error), time.monotonic() - start_time)
        except Exception as error:
            cause = f"Crashed with {type(error).__name__}: {error}"
            if isinstance(error, MemoryError):
                cause = f"Ran out of memory. {error}"
            return Failure(cause, time.monotonic() - start_time, traceback.format_exc())


if __name__ == "__main__":
    exit_status = 0
    try:
        main()
    except BaseException:
        traceback.print_exc()
        exit_status = 1
    os._exit(exit_status)  # a normal shutdown would wait for the pipe that a thread is reading
