"""Large and wide tables: `select` as a whole process, beside reading and fitting LightGBM.

    python benchmarks/scale.py [--quick] [--data DIRECTORY] [--no-rival] [CASE ...]

Each table has a planted rule of five conditions, and 5% of its labels are replaced by wrong ones.
LightGBM must be installed, unless --no-rival is given.
Tables are kept in DIRECTORY for later runs. 100 million rows take about 5 GB there.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

NOISE_RATE = 0.05
PART_ROWS = 1_000_000
RIVAL_SCRIPT = """
import sys, lightgbm, polars as pl
table, target = pl.read_csv(sys.argv[1], try_parse_dates=True), sys.argv[2]
table = table.with_columns(pl.col(pl.String).cast(pl.Categorical).to_physical())
features = table.drop(target).select(pl.all().to_physical().cast(pl.Float32)).to_numpy()
estimator = lightgbm.LGBMClassifier if target == "label" else lightgbm.LGBMRegressor
estimator(verbose=-1).fit(features, table[target].to_numpy())
"""
TABLES = {
    "small.csv": {"n_rows": 3_000},
    "100k.csv": {"n_rows": 100_000},
    "1m.csv": {"n_rows": 1_000_000},
    "1m-numeric.csv": {"n_rows": 1_000_000, "is_numeric": True},
    "wide.csv": {"n_rows": 2_000, "n_columns": 5_000},
    "categories.csv": {"n_rows": 300_000, "n_categories": 100_000},
    "classes.csv": {"n_rows": 100_000, "n_classes": 50},
    "10m.csv": {"n_rows": 10_000_000},
    "2m-parts": {"n_rows": 2_000_000},
    "10m-parts": {"n_rows": 10_000_000},
    "100m-parts": {"n_rows": 100_000_000},
}
STREAMED = ("--memory-limit", "2GB")


class Case(NamedTuple):
    table: str
    flags: tuple[str, ...] = ()
    target: str = "label"


CASES = {
    "small": Case("small.csv"),
    "100k": Case("100k.csv"),
    "million": Case("1m.csv"),
    "tight": Case("1m.csv", ("--rule", "tight")),
    "compress": Case("1m.csv", ("--rule", "compress")),
    "regression": Case("1m-numeric.csv", target="amount"),
    "wide": Case("wide.csv"),
    "categories": Case("categories.csv"),
    "classes": Case("classes.csv"),
    "2m-parts": Case("2m-parts", STREAMED),
    "10m-parts": Case("10m-parts", STREAMED),
    "100m-parts": Case("100m-parts", STREAMED),
    "10m-csv": Case("10m.csv", STREAMED),
}


class Measurement(NamedTuple):
    output: bytes
    seconds: float
    cpu_seconds: float
    peak_gigabytes: float


def make_mixed_columns(rng, n_rows, n_columns):
    categories = pl.Series([f"kind {index}" for index in range(8)])
    generators = [
        lambda: rng.normal(50, 15, n_rows).round(3),
        lambda: categories.gather(rng.integers(len(categories), size=n_rows)),
        lambda: rng.integers(0, 1000, n_rows),
        lambda: rng.random(n_rows) < 0.4,
        lambda: pl.Series(rng.exponential(3, n_rows).round(2)).scatter(range(0, n_rows, 11), None),
        lambda: np.datetime64("2015-01-01") + rng.integers(0, 3000, n_rows),
    ]
    return pl.DataFrame(
        {f"c{index}": generators[index % len(generators)]() for index in range(n_columns)}
    )


def make_planted_table(n_rows, n_columns=30, n_categories=0, n_classes=2, is_numeric=False, seed=0):
    rng = np.random.default_rng(seed)
    table = make_mixed_columns(rng, n_rows, n_columns)
    subtree = pl.when(pl.col("c3")).then(pl.col("c2") > 617).otherwise(pl.col("c1") == "kind 3")
    rule = pl.when(pl.col("c0") > 53.7).then(subtree).otherwise(pl.col("c6") <= 47.123)
    labels = table.select(rule).to_series().to_numpy().astype(int)
    if n_categories:
        towns = "t" + pl.Series(rng.integers(n_categories, size=n_rows)).cast(str)
        table = table.with_columns(town=towns)
    if is_numeric:
        return table.with_columns(amount=(10 * labels + rng.normal(size=n_rows)).round(3))
    if n_classes > 2:
        labels += 2 * (table["c8"].to_numpy() * (n_classes // 2) // 1000)
    wrong_labels = (labels + rng.integers(1, n_classes, n_rows)) % n_classes
    return table.with_columns(label=np.where(rng.random(n_rows) < NOISE_RATE, wrong_labels, labels))


def measure_python(*arguments):
    start = time.perf_counter()
    with subprocess.Popen([sys.executable, *arguments], stdout=subprocess.PIPE) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"The command {arguments} failed.")
    seconds, cpu_seconds = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
    return Measurement(output, seconds, cpu_seconds, usage.ru_maxrss * 1024 / 1e9)


def write_table(path):
    """Write one CSV file, or a directory of Parquet parts, in bounded memory."""
    parameters, partial_path = TABLES[path.name], path.with_name(f"{path.name}.partial")
    n_rows = parameters["n_rows"]
    parts = (
        make_planted_table(**parameters | {"n_rows": min(n_rows - start, PART_ROWS)}, seed=index)
        for index, start in enumerate(range(0, n_rows, PART_ROWS))
    )
    if path.suffix == ".csv":
        with partial_path.open("wb") as file:
            for index, part in enumerate(parts):
                part.write_csv(file, include_header=index == 0)
    else:
        partial_path.mkdir(exist_ok=True)
        for index, part in enumerate(parts):
            part.write_parquet(partial_path / f"part-{index:03}.parquet")
    partial_path.rename(path)


def measure_case(name, directory, has_rival):
    case = CASES[name]
    if not (path := directory / case.table).exists():
        # A separate process writes the table, so that the measured ones do not inherit its memory.
        measure_python(__file__, "--write", path)
    run = measure_python(
        "-m", "mdlcode", "select", path, "--target", case.target, "--json", *case.flags
    )
    result = json.loads(run.output)
    row = f"{name:<12}{run.seconds:8.1f}{run.cpu_seconds:8.1f}{run.peak_gigabytes:6.2f}"
    row += f"{result['length_bits']:6}{result['bound']:8.4f}"
    if not has_rival or case.flags == STREAMED:
        return row
    rival = measure_python("-c", RIVAL_SCRIPT, path, case.target)
    return f"{row}{rival.seconds:12.1f}{rival.peak_gigabytes:6.2f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    in_memory = [name for name, case in CASES.items() if case.flags != STREAMED]
    parser.add_argument("cases", nargs="*", default=in_memory, help=", ".join(CASES))
    parser.add_argument("--quick", action="store_true", help="run only the case of a million rows")
    parser.add_argument("--data", type=Path, metavar="DIRECTORY", help="keep the tables here")
    parser.add_argument("--no-rival", action="store_true", help="do not run LightGBM")
    parser.add_argument("--write", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.write:
        write_table(arguments.write)
        return
    print(f"{'case':<12}{'s':>8}{'CPU s':>8}{'GB':>6}{'bits':>6}{'bound':>8}  LightGBM s    GB")
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = arguments.data or Path(temporary_directory)
        directory.mkdir(parents=True, exist_ok=True)
        measure_case("small", directory, has_rival=False)  # fills the kernel cache
        for name in ["million"] if arguments.quick else arguments.cases:
            print(measure_case(name, directory, not arguments.no_rival), flush=True)


if __name__ == "__main__":
    main()
