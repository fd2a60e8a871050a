"""Rule lists under constraints: ``python benchmarks/rule_constraints.py DATA [--quick]``.

DATA contains medium/. The first table gives the test error beside CART's at equal size, on a
random third of the rows. The second gives each constraint's CPU time, relative to none.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.model_selection import train_test_split
from sklearn.tree import DecisionTreeClassifier

import mdlcode

SIZES, QUICK_SIZES = (10, 30, 100, 300, 1000), (30, 300)
TABLES, QUICK_TABLES = ("avila", "eeg", "magic"), ("avila", "magic")


def read_split(directory, name):
    frame = pl.read_csv(directory / "medium" / f"{name}.csv.gz", infer_schema_length=None)
    labels = np.unique(frame["label"].to_numpy(), return_inverse=True)[1]
    features = frame.drop("label").to_numpy().astype(float)
    return train_test_split(features, labels, test_size=1 / 3, random_state=0)


def time_selection(features, labels, **options):
    start = time.process_time()
    result = mdlcode.select(features, labels, "rule_list", n_jobs=1, **options)
    return result, time.process_time() - start


def compare_sizes(directory, names, sizes):
    print(f"{'table':10}{'max_size':>9}{'size':>6}{'error':>8}{'CART':>8}{'seconds':>9}")
    for name in names:
        features, test_features, labels, test_labels = read_split(directory, name)
        for size in sizes:
            penalty = mdlcode.Penalty(per_bit=0.001)
            result, seconds = time_selection(features, labels, rule=penalty, max_size=size)
            cart = DecisionTreeClassifier(max_leaf_nodes=size + 1, random_state=0)
            error, cart_error = (
                np.mean(model.predict(test_features) != test_labels)
                for model in (result, cart.fit(features, labels))
            )
            print(f"{name:10}{size:9}{result.size:6}{error:8.3f}{cart_error:8.3f}{seconds:9.2f}")


def compare_times(directory):
    features, _, labels, _ = read_split(directory, "magic")
    _, base_seconds = time_selection(features, labels, rule="compress")
    monotonic = {"monotonic": {"x0": 1, "x8": 1}, "pos_label": 1}
    for constraint in ({"max_size": 15}, {"min_samples_leaf": 200}, monotonic):
        _, seconds = time_selection(features, labels, rule="compress", **constraint)
        print(f"{next(iter(constraint)):18}{seconds / base_seconds:6.2f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--quick", action="store_true")
    arguments = parser.parse_args()
    values = np.arange(300)[:, None] % 7
    time_selection(values, values[:, 0] > 2, max_size=3)  # compiles the kernels
    names, sizes = (QUICK_TABLES, QUICK_SIZES) if arguments.quick else (TABLES, SIZES)
    compare_sizes(arguments.data, names, sizes)
    compare_times(arguments.data)


if __name__ == "__main__":
    main()
