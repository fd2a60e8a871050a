"""Fills the kernel cache on several cores. Numba compiles serially, so each needs a process."""

import os
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from mdlcode.kernels.jit import get_cache_directory, log_compile_notice
from mdlcode.search.engines.registry import Family
from mdlcode.search.engines.rules.pattern import RulePattern
from mdlcode.search.engines.tree.pattern import TreePattern

# A killed parent cannot clean up, so the child polls for it. Blocking on a pipe instead can
# deadlock the import of SciPy on Windows.
_PARENT_WATCHDOG_SCRIPT = """
import os, sys, threading, time, psutil
parent = psutil.Process(int(sys.argv[1]))
def exit_with_parent():
    try:
        while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.1)
    finally:
        os._exit(1)
threading.Thread(target=exit_with_parent, daemon=True).start()
"""

_JOB_PREAMBLE = """
import gc
gc.disable()
import numpy as np, mdlcode
def run(grammar, n_rows=350, n_values=7, is_numeric=False, **options):
    rows = np.random.default_rng(0).integers(n_values, size=(n_rows, 3))
    a, b, c = rows.T / n_values
    target = a + b * c if is_numeric else (a > 0.3) & (b > 0.3) ^ (np.arange(n_rows) % 17 == 0)
    mdlcode.select(rows, target, grammar, n_jobs=1, **options)
"""
_DEFAULT_SEARCH_MARKER = "default-search-compiled"


class CompileJob(NamedTuple):
    """Python statements that call some kernels, and roughly how long they take to compile."""

    script: str
    relative_time: float


_DEFAULT_SEARCH_JOBS = (
    CompileJob('run("tree")', 18),
    CompileJob('run("rule_list")', 10),
    CompileJob('run("scorecard")', 3),
    CompileJob('run("rule_ensemble")', 2),
)
SEARCH_JOBS = (
    CompileJob('run("tree"); run("tree", 6000, 1000, rule="compress", max_depth=6)', 20),
    *_DEFAULT_SEARCH_JOBS[1:],
    CompileJob('run("tree", 600, 1000, max_depth=2)', 10),
    CompileJob('run("auto", is_numeric=True, task="regression", rule="compress")', 12),
    CompileJob('run("expression", is_numeric=True, task="regression", rule="compress")', 8),
    CompileJob('run("formula", n_values=2); run("arithmetic", n_values=50)', 8),
)


def start_child_script(script: str) -> subprocess.Popen[bytes]:
    """Run `script` in a silent Python process that exits when this process does."""
    command = [sys.executable, "-P", "-c", _PARENT_WATCHDOG_SCRIPT + script, str(os.getpid())]
    devnull = subprocess.DEVNULL
    return subprocess.Popen(command, stdin=devnull, stdout=devnull, stderr=devnull)


def run_compile_jobs(jobs: Sequence[CompileJob], n_processes: int) -> bool:
    """Divide `jobs` among processes and wait for them. Return whether all succeeded."""
    groups: list[list[CompileJob]] = [[] for _ in range(min(n_processes, len(jobs)))]
    for job in sorted(jobs, key=lambda job: -job.relative_time):
        min(groups, key=lambda group: sum(item.relative_time for item in group)).append(job)
    processes = []
    try:
        for group in groups:
            script = _JOB_PREAMBLE + "\n".join(job.script for job in group)
            processes.append(start_child_script(script))
        exit_statuses = [process.wait() for process in processes]
        return not any(exit_statuses)
    finally:
        for process in processes:
            process.kill()
            process.wait()


def mark_default_search_compiled() -> None:
    if (directory := get_cache_directory()) is not None:
        with suppress(OSError):
            (directory / _DEFAULT_SEARCH_MARKER).touch()


def precompile_families(families: Sequence[Family], n_threads: int) -> None:
    """Before the first search of both trees and rules, compile their kernels in parallel.

    Any kernel that is still missing afterwards is compiled when the search first calls it.
    """
    directory, pattern_types = get_cache_directory(), {type(item.pattern) for item in families}
    if n_threads == 1 or directory is None or not {TreePattern, RulePattern} <= pattern_types:
        return
    if not (directory / _DEFAULT_SEARCH_MARKER).exists():
        log_compile_notice()
        with suppress(OSError):
            run_compile_jobs(_DEFAULT_SEARCH_JOBS, n_threads)
        mark_default_search_compiled()
