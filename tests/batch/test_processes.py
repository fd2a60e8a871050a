"""Real workers, signals and a real cluster. Tests wait for events, and never for a set time."""

import json
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil
import pytest

from mdlcode import MDLCodeError, batch
from mdlcode.batch.job import create_task
from mdlcode.batch.task_execution import execute_task

FAULT_MODULES = ["fault_injection"]
LOOPBACK = {"protocol": "tcp", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
TIMEOUT_SECONDS = 240  # a first run compiles, perhaps on a busy machine


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return value


def wait_for_worker(pid_path, has_run_ended):
    wait_until(lambda: pid_path.exists() or has_run_ended())
    return psutil.Process(int(pid_path.read_text()))


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def read_models(output_directory):
    return {path.parent.name: path.read_bytes() for path in output_directory.glob("*/model.json")}


def compute_expected_models(jobs):
    return {job.name: execute_task(create_task(job), 1).model_json for job in batch.read_jobs(jobs)}


@pytest.fixture(autouse=True)
def make_faults_importable(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parent)


@pytest.fixture
def start_python(tmp_path):
    """Start Python with some arguments. Whatever is left is killed after the test."""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    with ExitStack() as stack:

        def start_process(*arguments):
            command = [sys.executable, *map(str, arguments)]
            process = stack.enter_context(subprocess.Popen(command, env=environment, cwd=tmp_path))
            stack.callback(process.kill)
            return process

        yield start_process


@pytest.fixture
def start_batch(start_python, output_directory, tmp_path):
    """Start `mdlcode batch` with fault injection in its workers."""
    script = (
        "import functools, mdlcode.batch as batch, mdlcode.cli.app as app;"
        f"batch.run = functools.partial(batch.run, imports={FAULT_MODULES}); app.main()"
    )

    def start_command(jobs, *flags):
        lines = []
        for job in jobs:
            lines += ["[[job]]", *(f"{key} = {json.dumps(job[key], default=str)}" for key in job)]
        (tmp_path / "jobs.toml").write_text("\n".join(lines))
        return start_python("-c", script, "batch", "jobs.toml", "--out", output_directory, *flags)

    return start_command


def read_statuses(output_directory):
    rows = json.loads((output_directory / "summary.json").read_text())["jobs"]
    return [row["status"] for row in rows]


def test_memory_limit_measures_the_interpreter_behind_a_launcher(
    make_job, output_directory, tmp_path, monkeypatch
):
    launcher = tmp_path / "launcher"  # like a Windows venv's, it runs Python as a child process
    launcher.write_text(f'#!/bin/sh\n"{sys.executable}" "$@"\nexit $?\n')
    launcher.chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(launcher))
    jobs = [make_job("allocates", memory_limit="500 MB", timeout=TIMEOUT_SECONDS / 4)]
    summary = batch.run(jobs, output_directory, imports=FAULT_MODULES)
    assert "memory limit of 500 MB" in summary["allocates"].cause


def test_each_fault_fails_its_job_alone(make_job, output_directory):
    valid_jobs = [make_job("good", seed=range(4), n_jobs=[1, 2]), make_job("dies_once", seed=9)]
    expected = compute_expected_models(valid_jobs)
    faulty_jobs = [
        make_job("raises"),
        make_job("waits_for_numba", timeout=1.5),
        make_job("dies"),
        make_job("reads_stdin", timeout=TIMEOUT_SECONDS / 4),
        make_job("hangs", timeout=0.2),
        make_job("allocates", memory_limit="500 MB"),
    ]
    summary = batch.run(
        faulty_jobs + valid_jobs, output_directory, workers=2, imports=FAULT_MODULES
    )
    assert read_models(output_directory) == expected
    assert summary["raises"].cause == "Crashed with ZeroDivisionError: in a kernel"
    assert "Traceback" in (output_directory / "raises/error.txt").read_text()
    assert summary["reads_stdin"].cause == "stdin has b''"  # it is not the request pipe
    assert "signal 9" in summary["dies"].cause
    assert "time limit" in summary["hangs"].cause
    assert "memory limit of 500 MB" in summary["allocates"].cause
    assert summary["waits_for_numba"].cause == "completed"


@pytest.mark.parametrize(
    "signal_number",
    [signal.SIGINT, signal.SIGTERM, signal.SIGKILL],
    ids=lambda signal_number: signal_number.name,
)
def test_a_stopped_run_keeps_what_it_finished(
    signal_number, make_job, output_directory, start_batch, executed_names, tmp_path
):
    jobs = [make_job("first"), make_job("hangs", seed=1), make_job("last", seed=2)]
    runner_process = start_batch(jobs, "--workers", 1)
    worker = wait_for_worker(tmp_path / "hangs.pid", lambda: runner_process.poll() is not None)
    assert (
        wait_until(
            lambda: (output_directory / "first/model.json").exists() or runner_process.poll()
        )
        is True
    )
    runner_process.send_signal(signal_number)
    assert runner_process.wait(TIMEOUT_SECONDS / 10) == (
        -9 if signal_number == signal.SIGKILL else 128 + signal_number
    )
    wait_until(lambda: has_ended(worker))
    if signal_number != signal.SIGKILL:
        assert read_statuses(output_directory) == ["done", "pending", "pending"]
    assert (batch.run(jobs, output_directory).ok, executed_names) == (True, ["hangs", "last"])
    assert read_models(output_directory) == compute_expected_models(jobs)


def test_sigkill_at_random_moments_loses_nothing(make_job, start_python, tmp_path):
    assert (
        start_python(
            Path(__file__).with_name("kill_stress_script.py"), make_job()["data"], tmp_path
        ).wait(TIMEOUT_SECONDS)
        == 0
    )


@pytest.mark.skipif(sys.platform != "linux", reason="it uses /proc")
def test_dask_gives_the_same_models_without_a_shared_disk(
    make_job, write_table, output_directory, start_python, tmp_path, monkeypatch
):
    from distributed import LocalCluster

    # The Dask workers are in another directory, so they find no table at this path.
    unshared_path = "/proc/self/cwd/private.csv"
    monkeypatch.chdir(write_table("client/private.csv", seed=1).parent)
    with (
        ThreadPoolExecutor(1) as pool,
        LocalCluster(n_workers=0, **LOOPBACK, scheduler_kwargs={"dashboard": False}) as cluster,
    ):
        valid_jobs = [
            make_job("hangs_once"),
            make_job("shared", seed=[1, 2]),
            make_job("sent", data=unshared_path, seed=[1, 2]),
        ]
        expected = compute_expected_models(valid_jobs)
        address = cluster.scheduler_address
        options = ["--nthreads=1", "--no-nanny", "--no-dashboard"]
        options += [f"--{name.replace('_', '-')}={value}" for name, value in LOOPBACK.items()]
        command = ["-m", "distributed.cli.dask_worker", address, *options]
        first_dask_worker = start_python(*command, f"--local-directory={tmp_path}")
        jobs = [
            *valid_jobs,
            make_job("bad", data=unshared_path, target="nope"),
            make_job("hangs", timeout=0.2),
        ]
        run_future = pool.submit(
            batch.run, jobs, output_directory, scheduler=address, imports=FAULT_MODULES
        )
        orphaned_worker = wait_for_worker(tmp_path / "hangs_once.pid", run_future.done)
        first_dask_worker.kill()
        start_python(*command, f"--local-directory={tmp_path}")
        summary = run_future.result(TIMEOUT_SECONDS)
    assert read_models(output_directory) == expected
    assert "no column 'nope'" in summary["bad"].cause
    assert "time limit" in summary["hangs"].cause
    wait_until(lambda: has_ended(orphaned_worker))


def test_dead_scheduler_ends_the_run_and_keeps_finished_jobs(
    make_job, output_directory, start_python, start_batch, tmp_path
):
    scheduler_file = tmp_path / "scheduler.json"
    script = (
        "import sys, time, distributed;"
        "cluster = distributed.LocalCluster(n_workers=1, threads_per_worker=1, processes=False,"
        f"  **{LOOPBACK}, scheduler_kwargs=dict(dashboard=False, scheduler_file=sys.argv[1]));"
        f"time.sleep({TIMEOUT_SECONDS})"
    )
    scheduler = start_python("-c", script, scheduler_file)
    scheduler_text = wait_until(lambda: scheduler_file.exists() and scheduler_file.read_text())
    jobs = [make_job("first"), *(make_job(name, seed=1) for name in ("hangs", "hangs_once"))]
    runner_process = start_batch(jobs, "--scheduler", json.loads(scheduler_text)["address"])
    wait_until(lambda: read_models(output_directory) or runner_process.poll() is not None)
    scheduler.kill()
    assert runner_process.wait(TIMEOUT_SECONDS) == 1
    assert read_statuses(output_directory) == ["done", "pending", "pending"]


def test_a_bad_address_or_module_is_bad_input(make_job, output_directory):
    with pytest.raises(MDLCodeError, match="Cannot import 'absent'"):
        batch.run([make_job()], output_directory, imports=["absent"])
    with pytest.raises(MDLCodeError, match="Cannot reach a Dask scheduler"):
        batch.run([make_job()], output_directory, scheduler="no-such-protocol://")
