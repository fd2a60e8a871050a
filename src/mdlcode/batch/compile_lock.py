"""A file lock on Numba's cache, so that only one of the workers compiles each kernel."""

import threading
from collections.abc import Callable
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout
from numba.core import event

from mdlcode.batch.messages import WorkerEvent

# Numba holds its compiler lock while it reads the cache, compiles and writes the cache. The
# compile event occurs inside that interval, after a cache miss.
_COMPILER_LOCK_EVENT = "numba:compiler_lock"
_COMPILE_EVENT = "numba:compile"
_LOCK_FILE = "compiling.lock"


class CacheUpdated(BaseException):
    """Another process has finished compiling into the cache.

    Numba does not check its cache again after a miss, so the job must restart to load the kernel.
    """


class CompileLockListener(event.Listener):  # type: ignore[misc]
    def __init__(self, report_event: Callable[[WorkerEvent], None]) -> None:
        self._report_event = report_event
        self._depth_lock = threading.Lock()
        self._nesting_depth = 0
        self._file_lock: BaseFileLock | None = None

    def on_start(self, numba_event: event.Event) -> None:
        if numba_event.kind == _COMPILE_EVENT:
            self._acquire_file_lock(numba_event.data["dispatcher"].stats.cache_path)
            return
        with self._depth_lock:
            self._nesting_depth += 1
            if self._nesting_depth == 1:
                self._report_event(WorkerEvent.PAUSED)

    def on_end(self, numba_event: event.Event) -> None:
        if numba_event.kind == _COMPILE_EVENT:
            return
        with self._depth_lock:
            self._nesting_depth -= 1
            if self._nesting_depth == 0:
                if self._file_lock is not None:
                    self._file_lock.release()
                    self._file_lock = None
                self._report_event(WorkerEvent.RESUMED)

    def _acquire_file_lock(self, cache_directory: str | None) -> None:
        if cache_directory is None or self._file_lock is not None:
            return
        file_lock = FileLock(Path(cache_directory) / _LOCK_FILE, thread_local=False)
        try:
            file_lock.acquire(blocking=False)
        except Timeout:
            with file_lock:
                raise CacheUpdated from None
        except OSError:
            return  # the cache is not writable, so each worker compiles for itself
        self._file_lock = file_lock
        self._report_event(WorkerEvent.COMPILING)


def install_compile_lock(report_event: Callable[[WorkerEvent], None]) -> None:
    """Compile only while holding the lock, and report when Numba starts and stops working."""
    listener = CompileLockListener(report_event)
    event.register(_COMPILER_LOCK_EVENT, listener)
    event.register(_COMPILE_EVENT, listener)
