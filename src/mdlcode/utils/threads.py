"""How many threads to use."""

import os
from contextlib import suppress
from functools import cache
from math import ceil
from pathlib import Path

_CGROUP_DIRECTORY = Path("/sys/fs/cgroup")
# The files that hold a CPU quota and its period, in cgroup versions 2 and 1.
_QUOTA_FILES = (("cpu.max",), ("cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"))


def resolve_thread_count(n_jobs: int | None) -> int:
    """Interpret `n_jobs` as joblib does: -1 is every core and -2 all but one. None is -1."""
    n_jobs = n_jobs or -1
    return n_jobs if n_jobs > 0 else max(count_cores() + 1 + n_jobs, 1)


@cache
def count_cores(cgroup_directory: Path = _CGROUP_DIRECTORY) -> int:
    """Count the cores that the affinity mask and any container quota allow.

    `joblib.cpu_count` does the same, but importing it takes a tenth of a small selection's time.
    """
    n_cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    for names in _QUOTA_FILES:
        with suppress(OSError, ValueError):  # no such file, or the quota is "max"
            text = " ".join((cgroup_directory / name).read_text() for name in names)
            quota, period = map(int, text.split())
            if quota > 0:
                return min(n_cores or 1, ceil(quota / period))
    return n_cores or 1
