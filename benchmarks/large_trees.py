"""Test error at equal size: ``python benchmarks/large_trees.py DATA [--quick] [-m cart figs]``.

DATA/medium holds tables with a column "label". Each method learns on the same 80% of the rows, with
at most the given number of splits. `tight` is the whole rule, which learns on only a part of those
rows and may choose a smaller tree. `search` minimises the errors on all of them, as the rivals do.
A cell is the test error, then the CPU seconds.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import polars as pl

import mdlcode

SIZES = (10, 30, 100, 300)
TRAINING_FRACTION = 0.8
SEARCH_PENALTY = mdlcode.Penalty(per_branch=2)
LICKETY_THRESHOLDS, LICKETY_DEPTH, LICKETY_BISECTIONS = 10, 12, 5


def read_split(path):
    frame = pl.read_csv(path, infer_schema_length=None)
    features = frame.drop("label").to_numpy().astype(float)
    labels = np.unique(frame["label"].to_numpy(), return_inverse=True)[1]
    order = np.random.default_rng(0).permutation(len(labels))
    training, test = np.split(order, [int(TRAINING_FRACTION * len(order))])
    return features[training], labels[training], features[test], labels[test]


def predict_search(features, labels, size, test_features):
    options = {"rule": SEARCH_PENALTY, "max_size": size, "n_jobs": 1}
    return mdlcode.select(features, labels, "tree", **options).predict(test_features)


def predict_tight(features, labels, size, test_features):
    options = {"rule": "tight", "max_size": size, "n_jobs": 1}
    return mdlcode.select(features, labels, "tree", **options).predict(test_features)


def predict_cart(features, labels, size, test_features):
    from sklearn.tree import DecisionTreeClassifier

    model = DecisionTreeClassifier(max_leaf_nodes=size + 1, random_state=0)
    return model.fit(features, labels).predict(test_features)


def predict_figs(features, labels, size, test_features):
    from imodels import FIGSClassifier

    return FIGSClassifier(max_rules=size).fit(features, labels).predict(test_features)


def predict_lickety(features, labels, size, test_features):
    """Bisect the penalty for the largest tree within `size`, on quantile thresholds."""
    from licketysplit import LicketySPLITClassifier

    shares = np.arange(1, LICKETY_THRESHOLDS + 1) / (LICKETY_THRESHOLDS + 1)
    cuts = [(j, cut) for j, x in enumerate(features.T) for cut in np.unique(np.quantile(x, shares))]
    training, test = (
        np.column_stack([rows[:, j] > cut for j, cut in cuts]).astype(np.uint8)
        for rows in (features, test_features)
    )
    low, high = 1 / len(labels), 0.03
    predictions = np.full(len(test), np.bincount(labels).argmax())
    for _ in range(LICKETY_BISECTIONS):
        penalty = (low * high) ** 0.5
        model = LicketySPLITClassifier(lambda_leaf=penalty, depth_budget=min(size, LICKETY_DEPTH))
        model.fit(training, labels)
        if len(model.leaf_paths()) <= size + 1:
            high, predictions = penalty, model.predict(test)
        else:
            low = penalty
    return predictions


METHODS = {
    "search": predict_search,
    "tight": predict_tight,
    "cart": predict_cart,
    "figs": predict_figs,
    "lickety": predict_lickety,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--quick", action="store_true", help="only `search` and CART")
    parser.add_argument("-m", "--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("-s", "--sizes", nargs="+", type=int, default=SIZES)
    parser.add_argument("-t", "--tables", nargs="+")
    arguments = parser.parse_args()
    methods = ["search", "cart"] if arguments.quick else arguments.methods
    print(f"| Table | Size | {' | '.join(methods)} |\n|---|--:|" + "---|" * len(methods))
    for path in sorted((arguments.data / "medium").glob("*.csv*")):
        if (name := path.name.split(".")[0]) not in (arguments.tables or [name]):
            continue
        features, labels, test_features, test_labels = read_split(path)
        for size in arguments.sizes:
            cells = []
            for method in methods:
                start = time.process_time()
                predictions = METHODS[method](features, labels, size, test_features)
                error = np.mean(predictions != test_labels)
                cells.append(f"{error:.4f}, {time.process_time() - start:.1f}")
            print(f"| {name} | {size} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
