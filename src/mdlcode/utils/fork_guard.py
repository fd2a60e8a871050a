"""Detection of a forked process in which polars would deadlock.

A child of `fork` inherits the state of polars' thread pool without its threads, so any parallel
operation waits for ever.
"""

import os
import sys
from pathlib import Path

from mdlcode.errors import MDLCodeError

_pool_was_running = False  # in the parent, at the time of the latest fork
_has_inherited_pool = False


def check_polars_is_usable() -> None:
    """Raise `MDLCodeError` if this process was forked after polars had started its threads."""
    if _has_inherited_pool:
        raise MDLCodeError(
            "This process was forked from one that had used polars, which deadlocks after a fork, "
            "and mdlcode needs polars to read files and text columns. Start workers with "
            'multiprocessing.get_context("spawn") or "forkserver", or use joblib.'
        )


def _is_pool_running() -> bool:
    if "polars" not in sys.modules:
        return False
    try:
        names = [path.read_text() for path in Path("/proc/self/task").glob("*/comm")]
    except OSError:
        return True
    # Without /proc the threads cannot be listed, so they are assumed to be running.
    return not names or any(name.startswith(("polars-0", "async-executor")) for name in names)


def _record_pool_state() -> None:
    global _pool_was_running
    _pool_was_running = _is_pool_running()


def _mark_child() -> None:
    global _has_inherited_pool
    _has_inherited_pool |= _pool_was_running


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_record_pool_state, after_in_child=_mark_child)
