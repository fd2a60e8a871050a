"""Copied rows and row counters."""

import numpy as np
import polars as pl
import pytest
from msgspec.structs import replace

import mdlcode
from mdlcode.bounds import binomial_bound
from tests.selection.simulation import fails_too_often


def draw_noise(seed, n_rows=100, positive_rate=0.5):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(n_rows, 4)).round(3), (rng.random(n_rows) < positive_rate).astype(int)


def compute_uncorrected_bound(result):
    statistics = replace(result.tally, copies=None)
    return result.settings.loss.compute_bound(statistics, result.charged_bits, result.delta)


@pytest.mark.parametrize("rule", ["mdl", "compress", "tight"])
def test_ten_copies_of_each_row_give_no_false_certificate(rule):
    samples = (draw_noise(seed, 60) for seed in range(3))
    results = [
        mdlcode.select(np.tile(x, (10, 1)), np.tile(y, 10), "tree", rule=rule, max_depth=3)
        for x, y in samples
    ]
    assert all(result.bound >= 0.5 and "exact copies" in str(result) for result in results)
    if rule == "tight":  # the other rules also select as if there were no copies
        assert fails_too_often(
            [compute_uncorrected_bound(result) < 0.5 for result in results], 0.05
        )


def test_an_oversampled_class_gives_no_false_certificate():
    failures, uncorrected_failures = [], []
    for seed in range(5):
        features, labels = draw_noise(seed, 400, positive_rate=0.02)
        rows = np.repeat(np.arange(400), np.where(labels, 50, 1))
        result = mdlcode.select(
            features[rows], labels[rows], "tree", rule="tight", loss="balanced", max_depth=4
        )
        failures.append(result.bound < 0.5)
        uncorrected_failures.append(compute_uncorrected_bound(result) < 0.5)
        assert {guarantee.metric for guarantee in result.guarantees} <= {"recall", "auc"}
    assert not any(failures)
    assert fails_too_often(uncorrected_failures, 0.05)


def test_copies_of_a_learnable_table_keep_a_useful_bound():
    features, _ = draw_noise(0, 1000)
    result = mdlcode.select(np.tile(features, (3, 1)), np.tile(features[:, 0] > 0, 3), "tree")
    assert result.tally.copies is not None
    assert result.bound < 0.1


@pytest.mark.parametrize("n_values", [(3, 4, 2), (60,), (40, 25)], ids=str)
def test_natural_duplicates_cost_nothing(n_values):
    rng = np.random.default_rng(0)
    features = rng.integers(n_values, size=(2000, len(n_values)))
    result = mdlcode.select(features, features[:, 0] > 1, "stump")
    assert result.bound == binomial_bound(result.n_errors, result.n_rows, result.length_bits)


@pytest.mark.parametrize("name", ["No", "sample", "case_number"])
@pytest.mark.parametrize("arrangement", ["sorted", "shuffled", "subset"])
def test_a_row_counter_is_left_out_and_named(name, arrangement):
    features, labels = draw_noise(0, 300)
    table = pl.DataFrame({name: np.arange(1001, 1301), "x": features[:, 0], "y": np.sort(labels)})
    if arrangement != "sorted":
        table = table.sample(fraction=1 if arrangement == "shuffled" else 0.6, shuffle=True, seed=0)
    result = mdlcode.select(table, "y", "stump")
    assert result.left_out == [name]
    assert f"{name!r} looks like a row counter" in str(result)
    assert result.bound > 0.5
    assert mdlcode.select(table, "y", "stump", keep=name).program.columns == [name]


def test_a_log_of_unix_seconds_stays_usable():
    seconds = 1_700_000_000 + np.arange(300)
    table = pl.DataFrame({"at": seconds, "site": ["a", "b"] * 150, "y": seconds > 1_700_000_120})
    assert mdlcode.select(table, "y", "stump").program.columns == ["at"]
