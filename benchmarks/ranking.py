"""Rule ensembles beside FIGS, LightGBM and FasterRisk: ``python benchmarks/ranking.py DATA``.

Each figure is a mean over the tables, on the test rows of one 80/20 split. A time is the CPU
seconds of a warm `select` or `fit` call on one thread. FasterRisk needs numpy<2.3, so it runs in
the interpreter that --fasterrisk names. A rival that is not installed is left out.
"""

import argparse
import json
import subprocess
import tempfile
import time
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from sklearn.metrics import r2_score, roc_auc_score

import mdlcode

BINARY_TABLES = [
    "tables/pima.csv",
    "tables/german.csv",
    "tables/australian.csv",
    "tables/heart.csv",
    "tables/credit.csv",
    "continuous/wilt.csv.gz",
    "medium/magic.csv.gz",
    "medium/eeg.csv.gz",
    "medium/adult.csv.gz",
    "medium/credit-card.csv.gz",
]
N_QUICK_TABLES = 3
N_CALIBRATION_BINS = 10
N_SCORECARD_TERMS = 7

FASTERRISK_SCRIPT = """
import json, sys, time
import numpy as np
from fasterrisk.fasterrisk import RiskScoreClassifier, RiskScoreOptimizer

arrays = np.load(sys.argv[1])
start = time.process_time()
optimizer = RiskScoreOptimizer(X=arrays["train"], y=2.0 * arrays["labels"] - 1, k=int(sys.argv[2]))
optimizer.optimize()
seconds = time.process_time() - start
model = RiskScoreClassifier(*(values[0] for values in optimizer.get_models()))
print(json.dumps([model.predict_prob(arrays["test"]).tolist(), seconds]))
"""


class Split(NamedTuple):
    """`matrix` is `features` with one-hot categories and median-filled numbers, for the rivals."""

    features: pl.DataFrame
    matrix: np.ndarray
    targets: np.ndarray
    train: np.ndarray
    test: np.ndarray
    is_regression: bool


def load_split(path):
    frame = pl.read_csv(path, infer_schema_length=None).drop("rownames", strict=False)
    target = frame["Status" if "Status" in frame.columns else "label"]
    features, is_regression = frame.drop(target.name), path.parent.name == "regression"
    targets = target if is_regression else (target == target.unique().sort()[1]).cast(pl.Int64)
    encoded = features.to_dummies(pl.selectors.string()).cast(pl.Float64)
    matrix = encoded.select(pl.all().fill_null(pl.all().median())).to_numpy()
    train, test = np.split(np.random.default_rng(0).permutation(len(frame)), [len(frame) * 4 // 5])
    return Split(features, matrix, targets.to_numpy(), train, test, is_regression)


def run_mdlcode(split, grammar, rule, size):
    targets = split.targets[split.train]
    if rule == "penalty":  # fits all training rows, as the rivals do, up to the size limit
        rule = mdlcode.Penalty(per_bit=1e-4 * targets.var())
    task = {"task": "regression", "loss": "squared"} if split.is_regression else {"loss": "brier"}
    start = time.process_time()
    result = mdlcode.select(
        split.features[split.train], targets, grammar, rule=rule, max_size=size, n_jobs=1, **task
    )
    seconds, test = time.process_time() - start, split.features[split.test]
    if split.is_regression:
        return result.predict(test), seconds
    return result.predict_proba(test)[:, list(result.classes).index(1)], seconds


def run_estimator(split, model):
    start = time.process_time()
    model.fit(split.matrix[split.train], split.targets[split.train])
    seconds, test = time.process_time() - start, split.matrix[split.test]
    return model.predict(test) if split.is_regression else model.predict_proba(test)[:, 1], seconds


def run_figs(split, size):
    from imodels import FIGSClassifier, FIGSRegressor

    estimator_class = FIGSRegressor if split.is_regression else FIGSClassifier
    return run_estimator(split, estimator_class(max_rules=size))


def run_lightgbm(split):
    from lightgbm import LGBMClassifier, LGBMRegressor

    estimator_class = LGBMRegressor if split.is_regression else LGBMClassifier
    return run_estimator(split, estimator_class(n_jobs=1, verbose=-1))


def run_fasterrisk(split, interpreter):
    """Its features are up to 10 quantile thresholds of each column."""
    conditions = np.column_stack(
        [
            column <= threshold
            for column in split.matrix.T
            for threshold in np.unique(np.quantile(column[split.train], np.arange(1, 11) / 11))
            if threshold < column[split.train].max()
        ]
    ).astype(float)
    with tempfile.TemporaryDirectory() as directory:
        path, labels = Path(directory) / "arrays.npz", split.targets[split.train]
        np.savez(path, train=conditions[split.train], test=conditions[split.test], labels=labels)
        command = [interpreter, "-c", FASTERRISK_SCRIPT, path, str(N_SCORECARD_TERMS)]
        output = subprocess.run(command, capture_output=True, check=True, text=True).stdout
    probabilities, seconds = json.loads(output.splitlines()[-1])
    return np.array(probabilities), seconds


def compute_metrics(split, predictions):
    targets = split.targets[split.test]
    if split.is_regression:
        return {"R²": r2_score(targets, predictions)}
    bins = np.minimum(predictions * N_CALIBRATION_BINS, N_CALIBRATION_BINS - 1).astype(int)
    return {
        "AUC": roc_auc_score(targets, predictions),
        "Brier": np.mean((predictions - targets) ** 2),
        "ECE": np.abs(np.bincount(bins, predictions - targets)).sum() / len(targets),
    }


def list_models(sizes, has_scorecards, fasterrisk_interpreter):
    models = {}
    for size in sizes:
        for rule in ("penalty", "tight"):
            run = partial(run_mdlcode, grammar="rule_ensemble", rule=rule, size=size)
            models[f"rule_ensemble {rule} {size}"] = run
        if find_spec("imodels"):
            models[f"FIGS {size}"] = partial(run_figs, size=size)
    if find_spec("lightgbm"):
        models["LightGBM"] = run_lightgbm
    if has_scorecards:
        run = partial(run_mdlcode, grammar="scorecard", rule="penalty", size=N_SCORECARD_TERMS)
        models[f"scorecard penalty {N_SCORECARD_TERMS}"] = run
        if fasterrisk_interpreter:
            models["FasterRisk"] = partial(run_fasterrisk, interpreter=fasterrisk_interpreter)
    return models


def compare_models(paths, models, name_filters):
    splits = list(map(load_split, paths))
    print("\nTables:", *(path.name.split(".")[0] for path in paths))
    for name, run_model in models.items():
        if name_filters and not any(text in name for text in name_filters):
            continue
        run_model(splits[0])  # loads modules and kernels
        predictions, seconds = zip(*map(run_model, splits), strict=True)
        metrics = pl.DataFrame(map(compute_metrics, splits, predictions))
        means = "  ".join(f"{column.name} {column.mean():.3f}" for column in metrics)
        times = (
            f"{np.exp(np.log(seconds).mean()):.2f} s (geometric mean), at most {max(seconds):.1f} s"
        )
        print(f"{name:<26}{means}  {times}")
        print(f"{'':<26}by table:", *(f"{value:.3f}" for value in metrics[:, 0]), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--quick", action="store_true", help="a few tables, in under a minute")
    parser.add_argument("--fasterrisk", metavar="PYTHON", help="a Python that has fasterrisk")
    parser.add_argument("--only", nargs="+", metavar="TEXT", help="models whose name has TEXT")
    options = parser.parse_args()
    n_tables = N_QUICK_TABLES if options.quick else None
    binary = [options.data / name for name in BINARY_TABLES][:n_tables]
    compare_models(binary, list_models((15, 31), True, options.fasterrisk), options.only)
    regression = sorted((options.data / "regression").iterdir())[:n_tables]
    compare_models(regression, list_models((7, 15, 31), False, None), options.only)


if __name__ == "__main__":
    main()
