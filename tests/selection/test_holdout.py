"""The rule "tight": its plan, its sizes and the isolation of its tries."""

import numpy as np
import pandas as pd
import pytest

import mdlcode
from mdlcode import bounds
from mdlcode.selection.rules.holdout import HoldoutRule


def create_noisy_table(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    is_ill = rng.random(n_rows) < 1 / 15
    level = (rng.normal(0, 1, n_rows) + 1.5 * is_ill).round(2)
    ages = rng.integers(20, 80, n_rows)
    return pd.DataFrame({"level": level, "age": ages, "y": np.where(is_ill, "ill", "well")})


def create_lookup_problem(n_rows):
    """A random function of 7 flags, whose tree has about 70 conditions."""
    flags = np.random.default_rng(0).random((n_rows, 7)) < 0.5
    return flags, np.random.default_rng(1).random(128)[flags @ 2 ** np.arange(7)] < 0.5


def test_bound_is_a_test_set_bound_at_half_of_delta():
    result = mdlcode.select(create_noisy_table(301), "y", "tree", rule="tight")
    assert (result.charged_bits, result.optimal, result.objective) == (1, False, result.bound)
    assert {result.n_rows, result.n_pilot_rows} == {150, 151}
    expected = bounds.holdout_bound(result.n_errors, result.n_rows, 0.025)
    assert result.bound == pytest.approx(expected)
    assert result.code.decode(result.codeword) == result.program


def test_default_size_and_pilot_follow_the_row_count():
    flags, labels = create_lookup_problem(6000)
    result = mdlcode.select(flags, labels, "tree", rule="tight")
    assert result.size > 31
    assert (result.n_pilot_rows, result.n_rows, result.n_errors) == (4500, 1500, 0)
    assert result.verify(flags, labels)


@pytest.mark.parametrize("max_size", [0, 1, 10, 45])
def test_max_size_limits_every_program(max_size):
    flags, labels = create_lookup_problem(2000)
    result = mdlcode.select(flags, labels, "tree", rule="tight", max_size=max_size)
    assert 0.7 * max_size <= result.size
    assert max(item.program.size for item in result.frontier + result.families) <= max_size


def test_try_learns_nothing_from_its_certified_rows(monkeypatch):
    monkeypatch.setattr(HoldoutRule, "list_pilots", lambda *_: [np.arange(300, 600)])
    table, other = create_noisy_table(600), create_noisy_table(600, seed=1).astype({"age": object})
    other.loc[:50, ["age", "y"]] = ["unknown", "new"]
    other.iloc[300:] = table.iloc[300:]
    first, second = (
        mdlcode.select(data, "y", rule="tight", loss="balanced") for data in (table, other)
    )
    assert first.size > 0
    assert first.codeword == second.codeword


def test_result_is_independent_of_the_thread_count():
    serial, parallel = (
        mdlcode.select(create_noisy_table(1200), "y", rule="tight", loss="balanced", n_jobs=n_jobs)
        for n_jobs in (1, 2)
    )
    assert (serial.codeword, serial.bound) == (parallel.codeword, parallel.bound)


@pytest.mark.parametrize("loss", ["absolute", "squared"])
def test_regression_resolves_steps_far_below_the_range_of_the_target(loss):
    rng = np.random.default_rng(0)
    flags = rng.random((600, 3)) < 0.5
    targets = flags @ [1000, 30, 3] + rng.normal(0, 0.1, 600)
    result = mdlcode.select(flags, targets, "tree", loss=loss)
    assert np.abs(result.predict(flags) - targets).mean() < 0.2
