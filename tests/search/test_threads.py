"""Thread counts, child budgets and compiling processes."""

import os

import pytest

from mdlcode.search.budget import Budget
from mdlcode.search.precompile import CompileJob, run_compile_jobs
from mdlcode.utils.threads import count_cores


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, 16),
        ({"cpu.max": "max 100000\n"}, 16),
        ({"cpu.max": "250000 100000\n"}, 3),
        ({"cpu.max": "6400000 100000\n"}, 16),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 16),
        ({"cpu/cpu.cfs_quota_us": "50000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 1),
    ],
)
def test_container_quota_limits_the_core_count(tmp_path, monkeypatch, files, expected):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(16), raising=False)
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert count_cores(tmp_path) == expected


def test_work_of_a_child_counts_in_its_parent():
    parent = Budget()
    child = parent.create_child(0.25)
    work_counter = child.create_work_counter(1)
    work_counter.used = work_counter.limit
    assert (child.get_used_fraction(), parent.get_used_fraction()) == (1, 0.25)


def test_interrupt_cancels_the_work_of_children():
    parent = Budget()
    child = parent.create_child(0.5)
    counters = [child.create_work_counter(1), child.create_fixed_work_counter(10**9)]

    def wait_for_cancellation():
        while any(counter.limit for counter in counters):
            pass

    def raise_interrupt():
        raise KeyboardInterrupt

    parent.run_supervised(wait_for_cancellation, raise_interrupt)
    assert child.interrupted
    assert not any(counter.limit for counter in counters)


def test_failed_compile_job_is_reported(tmp_path):
    path = tmp_path / "finished"
    jobs = [CompileJob("raise ValueError", 2), CompileJob(f"open({str(path)!r}, 'w').close()", 1)]
    assert not run_compile_jobs(jobs, 2)
    assert path.exists()
