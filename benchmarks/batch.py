"""A batch's overhead over its `select` calls, and its speed-up on two cores. Linux only.

The jobs are 1,000 seeds of a tree of depth 2 on a CSV file of 200 rows. Each run is the whole
command, from start to exit, pinned to one core or to two. With --kills N, the runner or a worker is
also killed N times at random, and the output is compared with an uninterrupted run's.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import psutil

import mdlcode

OPTIONS = {"target": "y", "grammar": "tree", "max_depth": 2}
N_DIRECT_CALLS = 200


class Measurement(NamedTuple):
    seconds: float
    first_result_seconds: float
    cpu_seconds: float
    megabytes: list[tuple[float, float]]  # RSS of the runner and its largest worker


def write_table(path):
    rng, lines = random.Random(0), ["a,b,c,y"]
    for _ in range(200):
        a, b, c = (rng.randrange(30) for _ in range(3))
        lines.append(f"{a},{b},{c},{(a > 10 and b < 20) != (rng.random() < 0.1)}")
    path.write_text("\n".join(lines) + "\n")


def measure_select_seconds(table):
    """Return the mean CPU time of one `select` call in a warm process."""
    mdlcode.select(table, **OPTIONS)
    start_time = time.process_time()
    for seed in range(N_DIRECT_CALLS):
        mdlcode.select(table, **OPTIONS, seed=seed, n_jobs=1)
    return (time.process_time() - start_time) / N_DIRECT_CALLS


def start_batch(job_file, output_directory, cores):
    command = [sys.executable, "-m", "mdlcode", "batch", job_file, "--out", output_directory]
    os.sched_setaffinity(0, cores)
    return psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)


def measure_batch(job_file, n_jobs, output_directory, cores):
    start_time, start_cpu_seconds, first_result_seconds, megabytes = (
        time.monotonic(),
        sum(os.times()[2:4]),
        None,
        [],
    )
    process = start_batch(job_file, output_directory, cores)
    for count, _ in enumerate(process.stderr, 1):
        first_result_seconds = first_result_seconds or time.monotonic() - start_time
        if count % (n_jobs // 10) == n_jobs // 20:
            worker_rss = max(child.memory_info().rss for child in process.children())
            megabytes.append((process.memory_info().rss / 1e6, worker_rss / 1e6))
    assert process.wait() == 0
    return Measurement(
        time.monotonic() - start_time,
        first_result_seconds,
        sum(os.times()[2:4]) - start_cpu_seconds,
        megabytes,
    )


def read_models(output_directory):
    return {path.parent.name: path.read_bytes() for path in output_directory.glob("*/model.json")}


def get_model_mtimes(output_directory):
    return {path: path.stat().st_mtime_ns for path in output_directory.glob("*/model.json")}


def kill_at_random(job_file, output_directory, cores, n_kills, first_result_seconds):
    rng, mtimes = random.Random(0), {}
    for kill_index in range(n_kills):
        process = start_batch(job_file, output_directory, cores)
        if kill_index % 4:
            process.stderr.readline()
        time.sleep(rng.uniform(0, 0.2 if kill_index % 4 else first_result_seconds))
        if kill_index % 2 and process.children():
            rng.choice(process.children()).kill()
            time.sleep(rng.uniform(0, 0.1))
        process.kill()
        process.communicate()
        for path in output_directory.rglob("*.json"):
            json.loads(path.read_bytes())
        assert mtimes.items() <= get_model_mtimes(output_directory).items(), (
            "a finished job was lost or redone"
        )
        mtimes = get_model_mtimes(output_directory)
    start_batch(job_file, output_directory, cores).communicate()
    assert mtimes.items() <= get_model_mtimes(output_directory).items(), (
        "a finished job was lost or redone"
    )
    assert not list(output_directory.rglob("*.tmp"))
    return len(mtimes)


def print_report(n_jobs, select_seconds, one_core, two_cores):
    print(f"{n_jobs:,} jobs; one select call takes {select_seconds * 1e3:.1f} ms")
    for label, run in (("one core ", one_core), ("two cores", two_cores)):
        print(
            f"{label}  {run.seconds:.1f} s, the first result after "
            f"{run.first_result_seconds:.1f} s, {run.cpu_seconds:.1f} s of CPU"
        )
    wall_ms = 1e3 * (one_core.seconds / n_jobs - select_seconds)
    cpu_ms = 1e3 * (one_core.cpu_seconds / n_jobs - select_seconds)
    print(f"beyond select, with start-up: {wall_ms:.1f} ms a job ({cpu_ms:.1f} ms of CPU)")
    speedup = one_core.seconds / two_cores.seconds
    steady_seconds = [run.seconds - run.first_result_seconds for run in (one_core, two_cores)]
    steady_speedup = steady_seconds[0] / steady_seconds[1]
    print(f"two cores: {speedup:.2f}×, and {steady_speedup:.2f}× after start-up")
    for index, label in enumerate(("runner", "worker")):
        initial_mb, final_mb = one_core.megabytes[0][index], one_core.megabytes[-1][index]
        print(f"{label} memory: {initial_mb:.0f} MB at 5% of the jobs, {final_mb:.0f} MB at 95%")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=1000)
    parser.add_argument("--kills", type=int, default=0)
    arguments = parser.parse_args()
    n_jobs, cores = arguments.jobs, sorted(os.sched_getaffinity(0))[:2]
    os.sched_setaffinity(0, cores[:1])
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        write_table(directory / "table.csv")
        select_seconds = measure_select_seconds(directory / "table.csv")
        job_file, keys = (
            directory / "jobs.toml",
            OPTIONS | {"data": "table.csv", "seed": [*range(n_jobs)]},
        )
        lines = (f"{key} = {json.dumps(value)}" for key, value in keys.items())
        job_file.write_text("\n".join(["[[job]]", *lines]))

        one_core = measure_batch(job_file, n_jobs, directory / "one", cores[:1])
        two_cores = measure_batch(job_file, n_jobs, directory / "two", cores)
        assert read_models(directory / "one") == read_models(directory / "two")
        start_time = time.monotonic()
        start_batch(job_file, directory / "two", cores).communicate()
        resume_seconds = time.monotonic() - start_time

        print_report(n_jobs, select_seconds, one_core, two_cores)
        print(f"a second run, with nothing to do: {resume_seconds:.1f} s")
        if arguments.kills:
            n_kept = kill_at_random(
                job_file,
                directory / "killed",
                cores,
                arguments.kills,
                two_cores.first_result_seconds,
            )
            assert read_models(directory / "killed") == read_models(directory / "one")
            print(f"{arguments.kills} kills: {n_kept} finished jobs kept, and the same models")


if __name__ == "__main__":
    main()
