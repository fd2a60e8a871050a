"""The protocol between a worker process and its supervisor: pickled objects on two pipes."""

import pickle
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto
from typing import IO, Any

from mdlcode.batch.job import Result, Task


@dataclass(frozen=True)
class TaskRequest:
    task: Task
    n_threads: int


@dataclass(frozen=True)
class WorkerReady:
    """A worker's first message. On Windows its `pid` differs from that of the venv launcher."""

    pid: int


class WorkerEvent(Enum):
    """What a worker reports between receiving a task and sending its result."""

    STARTED = auto()  # the job's timer is reset
    PAUSED = auto()  # Numba is loading or compiling a kernel, or waiting for the compile lock
    RESUMED = auto()
    COMPILING = auto()


WorkerMessage = WorkerReady | WorkerEvent | Result


def send_message(pipe: IO[bytes], message: TaskRequest | WorkerMessage) -> None:
    pipe.write(pickle.dumps(message))
    pipe.flush()


def receive_messages(pipe: IO[bytes]) -> Iterator[Any]:
    """Yield messages until the pipe is closed. A truncated last message is dropped."""
    with suppress(EOFError, OSError, pickle.UnpicklingError):
        while True:
            yield pickle.load(pipe)
