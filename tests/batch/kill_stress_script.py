"""Kill many runs at random times, and check the output directory after each.

Results are computed once and then replayed, so that a run spends all of its time writing, where a
kill can do harm. Each run is a fork of this script, to avoid repeating the imports.
"""

import json
import os
import random
import signal
import sys
import time
from concurrent.futures import Future
from pathlib import Path

from mdlcode import batch
from mdlcode.batch import runner
from mdlcode.batch.job import create_task
from mdlcode.batch.task_execution import execute_task

N_TRIALS = 12

data, base_directory = map(Path, sys.argv[1:])
jobs = [{"data": data, "target": "left", "grammar": "tree", "max_depth": 1, "seed": range(12)}]
results = {job.name: execute_task(create_task(job), 1) for job in batch.read_jobs(jobs)}


class ReplayExecutor:
    def __init__(self, *_):
        pass

    def get_capacity(self):
        return 1

    def submit_task(self, task):
        future = Future()
        future.set_result(results[task.job.name])
        return future

    def close(self):
        pass


def read_files(directory):
    paths = filter(Path.is_file, directory.rglob("*"))
    return {path.relative_to(directory): path.read_bytes() for path in paths}


def get_model_mtimes(directory):
    return {path: path.stat().st_mtime_ns for path in directory.glob("*/model.json")}


runner.LocalExecutor = ReplayExecutor
start_time = time.monotonic()
batch.run(jobs, base_directory / "uninterrupted")
seconds_per_job = (time.monotonic() - start_time) / len(results)

rng, n_partial_runs = random.Random(0), 0
for trial in range(N_TRIALS):
    output_directory = base_directory / str(trial)
    if not (pid := os.fork()):
        batch.run(jobs, output_directory)
        os._exit(0)
    n_models_before_kill = rng.randrange(len(results))
    while len(get_model_mtimes(output_directory)) < n_models_before_kill:
        time.sleep(0.0005)
    time.sleep(rng.uniform(0, seconds_per_job))
    os.kill(pid, signal.SIGKILL)
    os.waitpid(pid, 0)

    mtimes = get_model_mtimes(output_directory)
    n_partial_runs += 0 < len(mtimes) < len(results)
    for path in output_directory.rglob("*.json"):
        json.loads(path.read_bytes())
    assert batch.run(jobs, output_directory).n_reused == len(mtimes)
    assert mtimes.items() <= get_model_mtimes(output_directory).items()
    assert read_files(output_directory) == read_files(base_directory / "uninterrupted")
assert n_partial_runs
