"""Test specificity at a guaranteed recall of 90%, beside logistic regression and CART.

    python benchmarks/recall.py DATA [--quick] [--rule tight|mdl] [--tables NAME ...]

The positive class is the rarer one, and δ = 0.05. A rival is fitted on half of the training rows,
and takes its threshold from an order statistic of the other half's positives. Each figure is the
mean over 80/20 splits. `time` is the CPU time relative to the same call without `min_recall`.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import binom
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import mdlcode

MIN_RECALL, DELTA = 0.9, 0.05
QUICK_TABLES = ["pima", "australian", "credit"]
TABLES = [*QUICK_TABLES, "german", "wisconsin", "titanic", "magic", "adult"]
TARGETS = {"titanic": "Survived", "credit": "Status"}


def read_table(data_directory, name):
    table = pd.read_csv(next(data_directory.glob(f"[tm]*/{name}.csv*")))
    labels = table.pop(TARGETS.get(name, "label"))
    is_positive = (labels == labels.value_counts().index[-1]).to_numpy()
    return table.drop(columns="rownames", errors="ignore"), is_positive


def flag_with_rival(model, features, is_positive, training_rows, test_rows):
    fitted_rows, calibration_rows = np.array_split(training_rows, 2)
    scores = model.fit(features[fitted_rows], is_positive[fitted_rows]).predict_proba(features)[
        :, 1
    ]
    positive_scores = np.sort(scores[calibration_rows[is_positive[calibration_rows]]])
    tails = binom.cdf(np.arange(len(positive_scores)), len(positive_scores), 1 - MIN_RECALL)
    max_misses = np.count_nonzero(tails <= DELTA) - 1
    return scores[test_rows] >= (positive_scores[max_misses] if max_misses >= 0 else -np.inf)


def measure_split(table, is_positive, seed, rule, is_timed):
    rows = np.random.default_rng(seed).permutation(len(table))
    training_rows, test_rows = np.split(rows, [len(rows) * 4 // 5])
    arguments, truth = (
        (table.iloc[training_rows], is_positive[training_rows]),
        is_positive[test_rows],
    )
    start = time.process_time()
    result = mdlcode.select(*arguments, rule=rule, min_recall=MIN_RECALL, n_jobs=1)
    seconds = time.process_time() - start
    is_flagged = result.predict(table.iloc[test_rows])
    figures = {"recall": is_flagged[truth].mean(), "mdlcode": 1 - is_flagged[~truth].mean()}
    encoded = pd.get_dummies(table.drop(columns="Name", errors="ignore"))
    features = encoded.fillna(encoded.median()).to_numpy(float)
    rivals = {
        "logistic": make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000)),
        "CART": DecisionTreeClassifier(max_leaf_nodes=16, random_state=0),
    }
    for name, model in rivals.items():
        is_flagged = flag_with_rival(model, features, is_positive, training_rows, test_rows)
        figures[name] = 1 - is_flagged[~truth].mean()
    figures |= {"size": result.size, "seconds": seconds}
    if is_timed:
        start = time.process_time()
        mdlcode.select(*arguments, rule=rule, n_jobs=1)
        figures["time"] = seconds / (time.process_time() - start)
    return figures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_directory", type=Path)
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--rule", default="tight")
    parser.add_argument("--tables", nargs="+")
    arguments = parser.parse_args()
    figures = {}
    for name in arguments.tables or (QUICK_TABLES if arguments.quick else TABLES):
        table, is_positive = read_table(arguments.data_directory, name)
        figures[name] = pd.DataFrame(
            measure_split(table, is_positive, seed, arguments.rule, is_timed=seed == 0)
            for seed in range(1 if arguments.quick else 2)
        ).mean()
    frame = pd.DataFrame(figures).T
    frame.loc["mean"] = frame.mean()
    print(frame.round(3).to_string())


if __name__ == "__main__":
    main()
