"""How fast tables load and saved models predict. Run: python benchmarks/predicting.py

Each time is the minimum of a few runs, as wall-clock time and as CPU time over all threads.
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import mdlcode
from mdlcode.tables import load_labelled

RNG = np.random.default_rng(0)
PRINT_STATUS_AT_EXIT = (
    "import atexit; "
    "atexit.register(lambda: print(open('/proc/self/status').read(), file=sys.stderr))"
)


def get_cpu_seconds():
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def measure_min_seconds(function, n_repeats):
    wall_seconds, cpu_seconds = [], []
    for _ in range(n_repeats):
        start_times = time.perf_counter(), get_cpu_seconds()
        function()
        wall_seconds.append(time.perf_counter() - start_times[0])
        cpu_seconds.append(get_cpu_seconds() - start_times[1])
    return min(wall_seconds), min(cpu_seconds)


def benchmark_process(name, code, directory, n_repeats):
    """Time some code, start-up included, with its bytecode cached as after an installation."""
    environment = os.environ | {"PYTHONPYCACHEPREFIX": str(directory / "bytecode")}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    command = [sys.executable, "-c", f"import sys; {PRINT_STATUS_AT_EXIT}; {code}"]
    runs = []

    def run_process():
        options = {"cwd": directory, "env": environment, "capture_output": True, "text": True}
        runs.append(subprocess.run(command, check=True, **options))

    wall_seconds, cpu_seconds = measure_min_seconds(run_process, n_repeats)
    megabytes = int(runs[-1].stderr.split("VmHWM:")[1].split()[0]) / 1024
    print(f"{name:44}{wall_seconds:7.2f} s{cpu_seconds:7.2f} s of CPU{megabytes:7.0f} MB")


def make_mixed_table(n_rows):
    columns = {f"real{n}": RNG.normal(size=n_rows).round(4) for n in range(12)}
    columns |= {f"integer{n}": RNG.integers(0, 1000, n_rows) for n in range(7)}
    for n in range(8):
        categories = pl.Series([f"kind {category}" for category in range(3 + 5 * n)])
        columns[f"category{n}"] = categories.gather(RNG.integers(0, len(categories), n_rows))
    columns["day"] = np.datetime64("2020-01-01") + RNG.integers(0, 1500, n_rows)
    missing_indices = np.flatnonzero(RNG.random(n_rows) < 0.1)
    columns["with_missing"] = (
        pl.Series(RNG.normal(size=n_rows).round(2)).cast(str).scatter(missing_indices, "NA")
    )
    is_positive = np.where(
        columns["integer0"] > 500, columns["real0"] > 0.3, columns["real1"] > -0.5
    )
    return pl.DataFrame(columns | {"y": np.where(is_positive, "yes", "no")})


def benchmark_in_memory(model, table):
    numeric = table.select(pl.selectors.numeric())
    calls = {
        "predict, polars frame": partial(model.predict, numeric),
        "predict, pandas frame": partial(model.predict, numeric.to_pandas()),
        'predict, on_unknown="null"': partial(model.predict, numeric, on_unknown="null"),
        "predict_proba": partial(model.predict_proba, numeric),
        "decision_function": partial(model.decision_function, numeric),
        "explain": partial(model.explain, numeric),
    }
    for label, call in calls.items():
        wall_seconds, _ = measure_min_seconds(call, 7)
        print(f"{label:44}{len(table) / wall_seconds / 1e6:7.1f} million rows a second")
    wall_seconds, cpu_seconds = measure_min_seconds(partial(model.report, test=table), 2)
    print(f"{'report on 1M test rows':44}{wall_seconds:7.2f} s{cpu_seconds:7.2f} s of CPU")
    features, labels = RNG.random((435, 48)) < 0.5, RNG.random(435) < 0.5
    wall_seconds, _ = measure_min_seconds(lambda: load_labelled(features, labels).digest, 200)
    print(f"{'load and hash 435 x 48 Booleans':44}{wall_seconds * 1e6:7.0f} microseconds")


def main():
    table = make_mixed_table(1_000_000)
    model = mdlcode.select(table.head(5_000), "y", "tree")
    print(f"A tree of {model.program.n_conditions} conditions")
    benchmark_in_memory(model, table)
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        model.save(directory / "model.json")
        table.head(100).write_csv(directory / "small.csv")
        table.write_csv(directory / "large.csv")
        with (directory / "huge.csv").open("wb") as file:
            for count in range(4):
                table.write_csv(file, include_header=not count)
        wide = pl.DataFrame(RNG.normal(size=(500, 5_000)).round(3))
        wide.with_columns(y=pl.nth(0) > 0).write_csv(directory / "wide.csv")
        predict = "sys.argv[1:] = 'predict model.json {} --out out.csv'.split(); "
        predict += "from mdlcode.cli.app import main; main()"
        load = "from mdlcode.tables import load_labelled; load_labelled('{}', 'y').digest"
        benchmark_process("mdlcode predict, 100 rows", predict.format("small.csv"), directory, 8)
        benchmark_process("mdlcode predict, 1M x 30", predict.format("large.csv"), directory, 2)
        benchmark_process("mdlcode predict, 4M x 30", predict.format("huge.csv"), directory, 1)
        benchmark_process("load, type and hash 1M x 30", load.format("large.csv"), directory, 2)
        benchmark_process("load, type and hash 500 x 5,000", load.format("wide.csv"), directory, 2)
        plain = "import polars; polars.read_csv('large.csv', null_values='NA')"
        benchmark_process("for scale: polars.read_csv, 1M x 30", plain, directory, 2)


if __name__ == "__main__":
    main()
