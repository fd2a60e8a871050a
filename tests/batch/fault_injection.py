"""Imported by workers in tests. A job's name selects the fault that is injected into it."""

import os
import signal
import sys
import time
from pathlib import Path

from numba.core import event

from mdlcode.batch import task_execution
from mdlcode.batch.job import Failure
from mdlcode.batch.task_execution import execute_task

HANG_SECONDS = 600


def execute_task_with_fault(task, n_threads):
    name = task.job.name
    pid_path = Path(task.job.data).with_name(f"{name}.pid")
    is_first_attempt = not pid_path.exists()
    pid_path.with_suffix(".tmp").write_text(str(os.getpid()))
    pid_path.with_suffix(".tmp").replace(pid_path)
    if name == "raises":
        raise ZeroDivisionError("in a kernel")
    if name == "dies" or (name == "dies_once" and is_first_attempt):
        os.kill(os.getpid(), signal.SIGKILL)
    if name == "hangs" or (name == "hangs_once" and is_first_attempt):
        time.sleep(HANG_SECONDS)
    if name == "allocates":
        _allocation = b"x" * 600_000_000
        time.sleep(HANG_SECONDS)
    if name == "waits_for_numba":
        with event.trigger_event("numba:compiler_lock"):
            time.sleep(1.5 * task.job.timeout)
        return Failure("completed")
    if name == "reads_stdin":
        return Failure(f"stdin has {os.read(0, 1)!r}")
    print("a stray line")
    return execute_task(task, n_threads)


if Path(sys.argv[0]).name == "worker.py":
    task_execution.execute_task = execute_task_with_fault
