from types import SimpleNamespace

import pytest
from filelock import FileLock, Timeout

from mdlcode.batch import compile_lock
from mdlcode.batch.messages import WorkerEvent

COMPILER_LOCK_EVENT = SimpleNamespace(kind="numba:compiler_lock")


def make_compile_event(cache_directory):
    dispatcher = SimpleNamespace(stats=SimpleNamespace(cache_path=str(cache_directory)))
    return SimpleNamespace(kind="numba:compile", data={"dispatcher": dispatcher})


def test_lock_is_held_until_the_cache_is_written(tmp_path):
    events, other_lock = [], FileLock(tmp_path / "compiling.lock")
    listener = compile_lock.CompileLockListener(events.append)
    for numba_event in (COMPILER_LOCK_EVENT, make_compile_event(tmp_path), COMPILER_LOCK_EVENT):
        listener.on_start(numba_event)
    for numba_event in (COMPILER_LOCK_EVENT, make_compile_event(tmp_path)):
        listener.on_end(numba_event)
    with pytest.raises(Timeout):
        other_lock.acquire(blocking=False)
    listener.on_end(COMPILER_LOCK_EVENT)
    with other_lock.acquire(blocking=False):
        assert events == [WorkerEvent.PAUSED, WorkerEvent.COMPILING, WorkerEvent.RESUMED]


def test_worker_that_waited_for_the_lock_does_not_compile(tmp_path, monkeypatch):
    other_lock = FileLock(tmp_path / "compiling.lock")

    class LockReleasedOnWait(FileLock):
        def __enter__(self):
            other_lock.release()
            return super().__enter__()

    monkeypatch.setattr(compile_lock, "FileLock", LockReleasedOnWait)
    events = []
    other_lock.acquire()
    with pytest.raises(compile_lock.CacheUpdated):
        compile_lock.CompileLockListener(events.append).on_start(make_compile_event(tmp_path))
    assert events == []
