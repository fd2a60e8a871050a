"""The tree search beside its rivals: ``python benchmarks/trees.py DATA [-c numeric] [-t bank]``.

DATA holds binary/ and continuous/, with tables that have a column "label". A time is
that of the whole `select` or `fit` call on one thread, warm: CPU seconds, the best of a few runs.
Only the thread comparison uses wall time. The split penalty approximates that of the MDL rule.
"""

import argparse
import importlib
import math
import statistics
import time
import warnings
from functools import partial
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
import polars as pl

import mdlcode
from mdlcode.search.engines.tree.stages import DepthEngine

TIME_LIMIT_SECONDS = 20
MIN_TOTAL_SECONDS = 2  # a call is repeated until it has run for this long, up to five times


class Table(NamedTuple):
    name: str
    features: np.ndarray
    labels: np.ndarray
    penalty: int


class Outcome(NamedTuple):
    seconds: float
    objective: float
    lower_bound: float = 0


def read_tables(directory, names, defaults=None):
    for path in sorted(directory.glob("*.csv*")):
        name = path.name.split(".")[0]
        if name in (names or defaults or [name]):
            frame = pl.read_csv(path, infer_schema_length=None)
            features = frame.drop("label").to_numpy()
            labels = np.unique(frame["label"].to_numpy(), return_inverse=True)[1]
            features = features.astype(bool if directory.name == "binary" else float)
            yield add_penalty(name, features, labels)


def add_penalty(name, features, labels):
    bits = math.log2(features.shape[1]) + 3 if features.dtype == bool else 14
    return Table(name, features, labels, int(math.sqrt(len(labels) / 400) * bits))


def binarise_table(table, n_cuts=8):
    """Cut each numeric column at a few quantiles."""
    shares = np.arange(1, n_cuts + 1) / (n_cuts + 1)
    masks = [x > cut for x in table.features.T for cut in np.unique(np.quantile(x, shares))]
    return add_penalty(table.name, np.column_stack(masks), table.labels)


def measure_call(call, clock=time.process_time):
    times = []
    while len(times) < 5 and sum(times) < MIN_TOTAL_SECONDS:
        start = clock()
        result = call()
        times.append(clock() - start)
    return min(times), result


def select(table, grammar="tree", **options):
    defaults = {
        "rule": mdlcode.Penalty(per_branch=table.penalty),
        "time_limit": math.inf,
        "n_jobs": 1,
    }
    labels = table.labels.astype(bool) if table.labels.max() == 1 else table.labels
    return mdlcode.select(table.features, labels, grammar, **{"pilot": 0, **defaults, **options})


def run_mdlcode(table, **options):
    select(table, **options | {"time_limit": 0.3})  # compiles the kernels
    seconds, result = measure_call(partial(select, table, **options))
    return Outcome(seconds, result.objective, result.lower_bound)


def count_errors(model, table, features):
    return int((model.predict(features) != table.labels).sum())


def run_contree(table, depth):
    from pycontree import ConTree

    cost = table.penalty / len(table.labels)
    seconds, model = measure_call(lambda: ConTree(depth, cost).fit(table.features, table.labels))
    splits = model.get_num_branching_nodes()
    return Outcome(seconds, count_errors(model, table, table.features) + table.penalty * splits)


def run_streed(table, depth):
    from pystreed import STreeDClassifier

    def fit():
        cost = table.penalty / len(table.labels)
        model = STreeDClassifier("cost-complex-accuracy", depth, cost_complexity=cost)
        model.fit(features, table.labels)
        return model

    features = table.features.astype(np.int32)
    seconds, model = measure_call(fit)
    splits = model.get_n_leaves() - 1
    return Outcome(seconds, count_errors(model, table, features) + table.penalty * splits)


def run_fast_small_tree(table, time_limit):
    from imodels import FastSmallTreeClassifier

    features, n_rows = table.features.astype(np.uint8), len(table.labels)
    model = partial(FastSmallTreeClassifier, table.penalty / n_rows)
    with warnings.catch_warnings(action="ignore"):
        model(0.3).fit(features, table.labels)  # compiles its kernels
        seconds, fitted = measure_call(lambda: model(time_limit).fit(features, table.labels))
    # It charges for each leaf, and a tree has one more leaf than it has splits.
    objective, lower_bound = (
        round(rate * n_rows - table.penalty, 3) for rate in (fitted.objective_, fitted.lowerbound_)
    )
    return Outcome(seconds, objective, objective if fitted.optimal_ else lower_bound)


def is_installed(module, package):
    try:
        importlib.import_module(module)
    except ImportError:
        print(f"{package} is not installed, so its times are missing: pip install {package}")
        return False
    return True


def report_mean(ratios):
    if ratios:
        print(f"mean {statistics.geometric_mean(ratios):.1f}×, minimum {min(ratios):.1f}×")


def compare_with_rival(title, tables, rival, depth):
    """Time both proofs at one depth. Theirs must not be a better tree."""
    print(f"\n{title}\n{'table':20}{'objective':>10}{'ours, s':>10}{'rival, s':>10}{'ratio':>8}")
    ratios = []
    for table in tables:
        own_run = run_mdlcode(table, max_depth=depth)
        assert own_run.lower_bound == own_run.objective
        line = f"{table.name:20}{own_run.objective:10g}{own_run.seconds:10.4f}"
        if rival:
            rival_run = rival(table, depth)
            # The rivals round their split penalty, which can cost them an error or two.
            assert 0 <= rival_run.objective - own_run.objective <= 2, (
                table.name,
                own_run,
                rival_run,
            )
            ratios.append(rival_run.seconds / own_run.seconds)
            line += f"{rival_run.seconds:10.3f}{ratios[-1]:8.1f}"
            line += f"  (rival: {rival_run.objective:g})" * (
                rival_run.objective != own_run.objective
            )
        print(line, flush=True)
    report_mean(ratios)


def compare_numeric(data, names):
    rival = is_installed("pycontree", "pycontree") and run_contree
    compare_with_rival(
        "Every numeric cut, depth 3: ConTree", read_tables(data / "continuous", names), rival, 3
    )


def compare_boolean(data, names, depth=4, defaults=None):
    rival = is_installed("pystreed", "pystreed") and run_streed
    tables = read_tables(data / "binary", names, defaults)
    compare_with_rival(f"Boolean columns, depth {depth}: STreeD", tables, rival, depth)


def compare_deep(data, names):
    defaults = ["anneal", "diabetes", "heart-cleveland", "hypothyroid", "kr-vs-kp", "tic-tac-toe"]
    compare_boolean(data, names, 5, defaults)


def compare_classes(data, names):
    rival = is_installed("pystreed", "pystreed") and run_streed
    tables = map(binarise_table, read_tables(data / "continuous", names, ["page", "segment"]))
    compare_with_rival("Several classes, 8 cuts to a column, depth 4: STreeD", tables, rival, 4)


def compare_unlimited(data, names):
    present = is_installed("imodels", "imodels")
    print(f"\nNo depth limit, {TIME_LIMIT_SECONDS} s at most: FastSmallTree\n{'table':20}", end="")
    print(f"{'ours: bound':>12}{'tree':>7}{'s':>9}{'rival: bound':>14}{'tree':>7}{'s':>9}   ratio")
    ratios = []
    for table in read_tables(data / "binary", names):
        own_run = run_mdlcode(table, time_limit=TIME_LIMIT_SECONDS)
        line = f"{table.name:20}{own_run.lower_bound:12.1f}{own_run.objective:7g}"
        line += f"{own_run.seconds:9.3f}"
        if present:
            rival_run = run_fast_small_tree(table, TIME_LIMIT_SECONDS)
            assert (
                max(own_run.lower_bound, rival_run.lower_bound)
                <= min(own_run.objective, rival_run.objective) + 1e-3
            )
            line += f"{rival_run.lower_bound:14.1f}{rival_run.objective:7g}{rival_run.seconds:9.3f}"
            if rival_run.lower_bound == rival_run.objective:
                ratios.append(rival_run.seconds / own_run.seconds)
                line += f"{ratios[-1]:8.1f}"
        print(line, flush=True)
    report_mean(ratios)


def compare_mdl(data, names):
    print(f"\nrule='mdl', to the proof\n{'table':20}{'depth':>6}{'s':>10}{'linear solves':>15}")
    for directory, depth in (("binary", 4), ("continuous", 2)):
        for table in read_tables(data / directory, names):
            options = {"rule": "mdl", "max_depth": depth, "pilot": None}
            seconds, n_solves = (
                run_mdlcode(table, **options).seconds,
                count_solves(table, **options),
            )
            print(f"{table.name:20}{depth:6}{seconds:10.4f}{n_solves:15}", flush=True)


def count_solves(table, **options):
    engines = DepthEngine.__subclasses__()
    spies = [
        patch.object(engine, "solve_penalised", autospec=True, side_effect=engine.solve_penalised)
        for engine in engines
    ]
    started = [spy.start() for spy in spies]
    select(table, **options)
    patch.stopall()
    return sum(spy.call_count for spy in started)


def compare_threads(data, names):
    print(f"\nThreads, by the clock\n{'search':36}{'one, s':>8}{'two, s':>8}{'ratio':>8}")
    searches = [
        ("binary", "german-credit", "depth 5", {"max_depth": 5}),
        ("binary", "splice-1", "depth 4", {"max_depth": 4}),
        ("binary", "yeast", "default budget", {"time_limit": None}),
        ("binary", "splice-1", "auto", {"grammar": "auto", "rule": "mdl", "time_limit": None}),
        ("continuous", "rice", "depth 4", {"max_depth": 4}),
    ]
    for directory, name, description, options in searches:
        for table in read_tables(data / directory, [name]) if name in (names or [name]) else ():
            select(table, **options | {"time_limit": 0.3})
            (serial_seconds, first), (parallel_seconds, second) = (
                measure_call(partial(select, table, n_jobs=n_jobs, **options), time.perf_counter)
                for n_jobs in (1, 2)
            )
            assert (first.program, first.lower_bound) == (second.program, second.lower_bound)
            print(
                f"{name + ', ' + description:36}{serial_seconds:8.2f}"
                f"{parallel_seconds:8.2f}{serial_seconds / parallel_seconds:8.2f}"
            )


COMPARISONS = {
    "numeric": compare_numeric,
    "unlimited": compare_unlimited,
    "boolean": compare_boolean,
    "deep": compare_deep,
    "classes": compare_classes,
    "mdl": compare_mdl,
    "threads": compare_threads,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("-c", "--comparisons", nargs="+", choices=COMPARISONS, default=COMPARISONS)
    parser.add_argument("-t", "--tables", nargs="+")
    arguments = parser.parse_args()
    for name in arguments.comparisons:
        COMPARISONS[name](arguments.data, arguments.tables)


if __name__ == "__main__":
    main()
