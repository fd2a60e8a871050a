"""Bounds of `tight` beside the hold-out bounds of CART, at equal sizes and for regression.

    python benchmarks/sizes.py DATA [--quick] [--part sizes regression] [--tables NAME ...]

Each table is split 80/20 once, and δ = 0.05. CART is fitted on 75% of the training rows and
certified on the rest. In regression its size is tuned by cross-validation, and it is certified by
the same formula with the same cap. Seconds are CPU time on one thread.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import GridSearchCV
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import mdlcode
from mdlcode.bounds import betting_bound, holdout_bound

DELTA = 0.05
SIZES = [10, 30, 100, 300]
QUICK_TABLES = {"sizes": ["eeg"], "regression": ["auto-mpg", "airfoil"]}
DIRECTORY_BY_PART = {"sizes": "medium", "regression": "regression"}


def split_table(path):
    table = pd.read_csv(path).sample(frac=1, random_state=0, ignore_index=True)
    n_training_rows = len(table) * 4 // 5
    features = pd.get_dummies(table.drop(columns="label")).to_numpy(float)
    rival_parts = [
        (features[rows], table["label"].to_numpy()[rows])
        for rows in np.split(np.arange(len(table)), [n_training_rows * 3 // 4, n_training_rows])
    ]
    return table[:n_training_rows], table[n_training_rows:], rival_parts


def select_timed(training, **options):
    start = time.process_time()
    result = mdlcode.select(training, "label", rule="tight", n_jobs=1, **options)
    return result, time.process_time() - start


def measure_sizes(path):
    training, test, (fitted, certified, tested) = split_table(path)
    for size in SIZES:
        result, seconds = select_timed(training, max_size=size)
        tree = DecisionTreeClassifier(max_leaf_nodes=size + 1, random_state=0).fit(*fitted)
        n_errors = int((tree.predict(certified[0]) != certified[1]).sum())
        cart_bound = holdout_bound(n_errors, len(certified[1]), DELTA)
        yield {
            "max_size": size,
            "family": result.family,
            "size": result.size,
            "error": (result.predict(test) != test["label"]).mean(),
            "CART error": 1 - tree.score(*tested),
            "bound": result.bound,
            "CART bound": cart_bound,
            "bound / CART's": result.bound / cart_bound,
            "seconds": seconds,
        }


def measure_regression(path):
    training, test, (fitted, certified, _) = split_table(path)
    result, seconds = select_timed(training, task="regression")
    grid, cap = {"max_leaf_nodes": [4, 8, 16, 32, 64, 128, 256, 512]}, result.loss_cap
    search = GridSearchCV(
        DecisionTreeRegressor(random_state=0), grid, cv=4, scoring="neg_mean_absolute_error"
    ).fit(*fitted)
    losses = np.minimum(np.abs(search.predict(certified[0]) - certified[1]), cap)
    cart_bound = cap * betting_bound(losses / cap, 0, DELTA)
    test_loss = np.minimum(np.abs(result.predict(test) - test["label"]), cap).mean()
    yield {
        "family": result.family,
        "size": result.size,
        "bound": result.bound,
        "bound / test loss": result.bound / test_loss,
        "bound / CART's": result.bound / cart_bound,
        "seconds": seconds,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_directory", type=Path)
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--part", nargs="+", default=list(DIRECTORY_BY_PART))
    parser.add_argument("--tables", nargs="+")
    arguments = parser.parse_args()
    for part in arguments.part:
        names = arguments.tables or (QUICK_TABLES[part] if arguments.quick else None)
        measure = measure_sizes if part == "sizes" else measure_regression
        frame = pd.DataFrame(
            {"table": name, **row}
            for path in sorted((arguments.data_directory / DIRECTORY_BY_PART[part]).iterdir())
            for name in [path.name.split(".")[0]]
            if names is None or name in names
            for row in measure(path)
        )
        print(frame.round(4).to_string(index=False))
        print("Geometric means:", np.exp(np.log(frame.filter(like="/")).mean()).round(3).to_dict())


if __name__ == "__main__":
    main()
