"""Optimal regression trees beside STreeD: ``python benchmarks/regression_trees.py DATA [--quick]``.

DATA/regression holds tables with a column "label". Both solvers get the same 0/1 columns, from 20
quantiles of each column, and minimise SSE/SST + 0.002 per split at depth 4. A time is that of the
whole `select` or `fit` call on one thread, warm, in CPU seconds. The first row is the pilot that
the code of numbers needs, so neither solver fits it.
"""

import argparse
import math
import statistics
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from trees import measure_call

import mdlcode

MAX_DEPTH, N_THRESHOLDS, SPLIT_PENALTY = 4, 20, 0.002
RIVAL_TIME_LIMIT_SECONDS = 60
QUICK_TABLES = ["airfoil", "auction", "auto-mpg", "energy", "insurance", "real-estate", "yacht"]


def read_table(path):
    frame = pl.read_csv(path, infer_schema_length=None)
    shares = np.arange(1, N_THRESHOLDS + 1) / (N_THRESHOLDS + 1)
    columns = frame.drop("label").to_numpy().astype(float).T
    masks = [x > cut for x in columns for cut in np.unique(np.quantile(x, shares)) if cut < x.max()]
    return np.column_stack(masks), frame["label"].to_numpy().astype(float)


def compute_objective(predictions, targets, n_splits):
    return np.mean((predictions - targets) ** 2) / targets.var() + SPLIT_PENALTY * n_splits


def run_mdlcode(features, targets):
    rule = mdlcode.Penalty(per_branch=SPLIT_PENALTY * targets[1:].var() * len(targets[1:]))
    options = {"loss": "squared", "max_depth": MAX_DEPTH, "pilot": [0], "n_jobs": 1}
    select = partial(mdlcode.select, features, targets, "tree", rule=rule, **options)
    select(time_limit=0.3)  # compiles the kernels
    seconds, result = measure_call(partial(select, time_limit=math.inf))
    assert result.optimal
    return seconds, compute_objective(result.predict(features[1:]), targets[1:], result.n_branches)


def run_streed(features, targets):
    from pystreed import STreeDRegressor

    def fit():
        model = STreeDRegressor(
            max_depth=MAX_DEPTH, cost_complexity=SPLIT_PENALTY, time_limit=RIVAL_TIME_LIMIT_SECONDS
        )
        model.fit(integers, targets)
        return model

    integers = features.astype(np.int32)
    seconds, model = measure_call(fit)
    return seconds, compute_objective(model.predict(integers), targets, model.get_n_leaves() - 1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--quick", action="store_true", help="leave out seoul-bike")
    arguments, ratios = parser.parse_args(), []
    print("| Table | mdlcode: s, objective | STreeD: s, objective | Ratio |\n|---|---|---|--:|")
    for name in QUICK_TABLES + ["seoul-bike"] * (not arguments.quick):
        table = read_table(arguments.data / "regression" / f"{name}.csv.gz")
        ours, rival = run_mdlcode(*table), run_streed(*(part[1:] for part in table))
        ratios.append(rival[0] / ours[0])
        cells = (f"{seconds:.3f}, {objective:.6f}" for seconds, objective in (ours, rival))
        print(f"| {name} | {' | '.join(cells)} | {ratios[-1]:.1f} |", flush=True)
    print(f"Geometric mean ratio: {statistics.geometric_mean(ratios):.1f}")


if __name__ == "__main__":
    main()
