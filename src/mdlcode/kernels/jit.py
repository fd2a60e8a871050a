"""The Numba decorators, the disk cache of compiled kernels, and a clock that excludes compiling."""

import hashlib
import logging
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from platformdirs import user_cache_path

from mdlcode.kernels.link_only import LinkOnlyCompiler

Function = TypeVar("Function", bound=Callable[..., Any])

_logger = logging.getLogger("mdlcode.kernels")
_INTERNAL_OPTIONS = {
    "error_model": "numpy",
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
    "pipeline_class": LinkOnlyCompiler,
}


def kernel(function: Function) -> Function:
    """Compile a function that only other kernels call, and that allocates nothing on the heap.

    Reference counting is off, because its atomic increments take half of the search time. Any array
    that it returns must come from `allocate_array` or `borrow_array`, or it is freed twice.
    """
    return cast(Function, numba.njit(function, _nrt=False, **_INTERNAL_OPTIONS))


def inline_kernel(function: Function) -> Function:
    """Like `kernel`, but LLVM always inlines it: for a step of a hot loop with large arguments."""
    return cast(Function, numba.njit(function, _nrt=False, forceinline=True, **_INTERNAL_OPTIONS))


def allocating_kernel(function: Function) -> Function:
    """Compile a function that only other kernels call, and that may create or return arrays."""
    return cast(Function, numba.njit(function, _nrt=True, **_INTERNAL_OPTIONS))


def entry_kernel(function: Function) -> Function:
    """Compile a function that Python calls, and cache it on disk with the kernels that it calls."""
    dispatcher = numba.njit(function, nogil=True, error_model="numpy", no_cfunc_wrapper=True)
    directory = get_cache_directory()
    if directory is not None and (disk_cache := _open_disk_cache(function, directory)):
        dispatcher._cache = disk_cache  # what `enable_caching` sets; it takes no cache class
    return cast(Function, dispatcher)


def get_cache_directory() -> Path | None:
    """Return the directory of this version's compiled kernels, or None if none is writable."""
    return _create_cache_directory(compute_cache_key())


@cache
def compute_cache_key() -> str:
    """Hash the package's source. Numba itself detects an edit only in the entry kernel's file."""
    paths = sorted(Path(__file__).parents[1].rglob("*.py"))
    return hashlib.sha256(b"".join(map(Path.read_bytes, paths))).hexdigest()[:16]


@cache
def _create_cache_directory(cache_key: str) -> Path | None:
    """Return a writable directory for compiled kernels, or None if there is none."""
    directory = Path(numba.config.CACHE_DIR or user_cache_path("mdlcode")) / cache_key
    try:
        directory.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=directory).close()
    except OSError:
        _warn_cache_unwritable(directory)
        return None
    return directory


@cache
def _warn_cache_unwritable(directory: Path) -> None:
    _logger.warning(
        "Cannot write compiled kernels to %s, so every run compiles them again. "
        "Set NUMBA_CACHE_DIR to a writable directory.",
        directory,
    )


class _FaultTolerantCache(FunctionCache):  # type: ignore[misc]
    """Treats a damaged entry as a cache miss, and a failed write as a warning."""

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        try:
            # The base method imports all of Numba's registries, which only compiling needs.
            rtsys.initialize(target_context)
            return self._load_overload(signature, target_context)
        except Exception:  # unpickling a damaged file can raise any exception
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compile_result: Any) -> None:
        try:
            super().save_overload(signature, compile_result)
        except Exception:  # saving also reads the index, which may be damaged and read-only
            _warn_cache_unwritable(Path(self.cache_path).parent)


def _open_disk_cache(function: Callable[..., Any], directory: Path) -> _FaultTolerantCache | None:
    # Numba reads this setting when a cache is created, and has no per-function equivalent.
    previous_setting, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(directory)
    try:
        with suppress(RuntimeError):  # Numba found no writable location
            disk_cache = _FaultTolerantCache(function)
            # Numba's fallback locations lack the cache key, so they could hold stale kernels.
            if Path(disk_cache.cache_path).is_relative_to(directory):
                return disk_cache
    finally:
        numba.config.CACHE_DIR = previous_setting
    _warn_cache_unwritable(directory)
    return None


@cache
def log_compile_notice() -> None:
    """Tell the user, once, that the wait is for compiling."""
    _logger.warning("Compiling for this machine. Later runs skip this wait.")


class _FirstCompileNotice(event.Listener):  # type: ignore[misc]
    """Logs the notice at a cache miss of a kernel of this package."""

    def on_start(self, compile_event: Any) -> None:
        function = getattr(compile_event.data["dispatcher"], "py_func", None)
        if str(getattr(function, "__module__", "")).startswith("mdlcode."):
            log_compile_notice()

    def on_end(self, compile_event: Any) -> None:
        pass


class _SearchClock(event.Listener):  # type: ignore[misc]
    """A monotonic clock that is paused while Numba compiles or loads code."""

    def __init__(self) -> None:
        self._nesting_depth = 0
        # Total paused seconds, and the start of the current pause: one tuple, read without a lock.
        self._state: tuple[float, float | None] = (0.0, None)
        self._lock = threading.Lock()

    def on_start(self, _: Any) -> None:
        with self._lock:
            self._nesting_depth += 1
            if self._nesting_depth == 1:
                self._state = (self._state[0], time.monotonic())

    def on_end(self, _: Any) -> None:
        with self._lock:
            self._nesting_depth -= 1
            paused_seconds, pause_start = self._state
            if self._nesting_depth == 0 and pause_start is not None:
                self._state = (paused_seconds + time.monotonic() - pause_start, None)

    def read_seconds(self) -> float:
        paused_seconds, pause_start = self._state
        return (time.monotonic() if pause_start is None else pause_start) - paused_seconds


def read_search_clock() -> float:
    """Return the seconds since an arbitrary origin, excluding compile time."""
    return _CLOCK.read_seconds()


_CLOCK = _SearchClock()
event.register("numba:compiler_lock", _CLOCK)
event.register("numba:compile", _FirstCompileNotice())
