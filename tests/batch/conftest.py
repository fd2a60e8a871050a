import random
from concurrent.futures import Future

import pytest

from mdlcode import MDLCodeError
from mdlcode.batch import runner
from mdlcode.batch.job import Failure
from mdlcode.batch.task_execution import execute_task

collect_ignore = ["fault_injection.py", "kill_stress_script.py"]  # they run in other processes


@pytest.fixture
def write_table(tmp_path):
    """Return a function that writes a small table whose label mostly follows its first column."""

    def write_csv(name="rows.csv", seed=0, n_rows=120):
        rng = random.Random(seed)
        lines = ["age,colour,left,other"]
        for _ in range(n_rows):
            age = rng.randrange(10)
            label = "yes" if (age > 4) != (rng.random() < 0.1) else "no"
            lines.append(f"{age},{rng.choice('rg')},{label},{rng.choice('ab')}")
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_text("\n".join(lines) + "\n")
        return path

    return write_csv


@pytest.fixture
def make_job(write_table):
    """Return a function that describes a fast job on such a table."""
    defaults = {"data": write_table(), "target": "left", "grammar": "tree", "max_depth": 2}
    return lambda name="job", **overrides: defaults | {"name": name} | overrides


@pytest.fixture
def output_directory(tmp_path):
    return tmp_path / "results"


@pytest.fixture
def executed_names(monkeypatch):
    """Execute jobs in this process instead of in workers, and list their names."""
    names = []

    class InProcessExecutor:
        def __init__(self, *_):
            pass

        def get_capacity(self):
            return 1

        def submit_task(self, task):
            names.append(task.job.name)
            future = Future()
            try:
                future.set_result(execute_task(task, 1))
            except MDLCodeError as error:
                future.set_result(Failure(str(error)))
            return future

        def close(self):
            pass

    monkeypatch.setattr(runner, "LocalExecutor", InProcessExecutor)
    return names
