"""Search on a sample and refinement on all rows, with the size limits lowered."""

import math

import numpy as np
import polars as pl
import pytest

import mdlcode
from mdlcode.search import sampled_search
from mdlcode.search.config import TUNING

N_ROWS, SAMPLE_ROWS = 30_000, 1_000


@pytest.fixture
def searches(monkeypatch):
    """Collect each `SampledSearch`. It keeps its first sample unless a category needs another."""
    monkeypatch.setattr(TUNING, "sample_rows", SAMPLE_ROWS)
    monkeypatch.setattr(TUNING, "max_unsampled_values", 0)
    monkeypatch.setattr(TUNING, "default_work", 30_000_000)
    monkeypatch.setattr(sampled_search, "_ROWS_PER_BIT", 1)
    instances, run = [], sampled_search.SampledSearch.run
    monkeypatch.setattr(
        sampled_search.SampledSearch, "run", lambda self: (instances.append(self), run(self))
    )
    return instances


def make_table(seed=0, noise_rate=0.0):
    rng = np.random.default_rng(seed)
    a, b = rng.integers(10_000, size=(2, N_ROWS))
    label = ((a > 6_173) & (b <= 7_391)) ^ (rng.random(N_ROWS) < noise_rate)
    return pl.DataFrame({"a": a, "b": b, "label": label.astype(int)})


def assert_exact_losses(search):
    for state in search.family_states:
        for solution in state.solutions:
            row_losses = search.problem.compute_row_losses(mdlcode.Program(solution.tokens))
            assert solution.loss == pytest.approx(row_losses.sum())
            assert state.lower_bound <= state.objective_value


@pytest.mark.parametrize("grammar", ["tree", "rule_list", "rule_set"])
def test_thresholds_are_exact_on_all_rows(searches, grammar):
    result = mdlcode.select(make_table(), "label", grammar, rule=mdlcode.Penalty(per_bit=0.1))
    assert result.n_errors == 0
    assert not result.optimal
    assert_exact_losses(searches[0])


@pytest.mark.parametrize("loss", [None, "balanced", "brier"])
def test_stored_losses_are_those_of_all_rows(searches, loss):
    table = make_table(noise_rate=0.2)
    result = mdlcode.select(table, "label", "tree", rule="compress", loss=loss)
    assert result.program.size == 2
    assert_exact_losses(searches[0])


def test_regression_leaves_are_fitted_on_all_rows(searches):
    noise = np.random.default_rng(1).normal(size=N_ROWS)
    table = make_table().with_columns(label=5.5 * pl.col("label") + noise)
    result = mdlcode.select(table, "label", "tree", rule="compress", task="regression")
    assert np.mean((result.predict(table) - table["label"].to_numpy()) ** 2) < noise.var() + 0.002
    assert_exact_losses(searches[0])


def test_rare_class_is_kept(searches):
    table = make_table().with_columns(label=pl.when(pl.col("a") < 6).then(2).otherwise("label"))
    result = mdlcode.select(table, "label", "tree", loss="balanced")
    assert searches
    assert set(result.predict(table.filter(pl.col("label") == 2))) == {2}


def test_rare_categories_are_kept(searches):
    towns = "t" + pl.Series(np.random.default_rng(2).integers(600, size=N_ROWS)).cast(str)
    is_special = pl.col("town").is_in(["t1", "t2", "t3"])
    table = make_table().with_columns(town=towns)
    table = table.with_columns(label=pl.when(is_special).then(1).otherwise("label"))
    result = mdlcode.select(table, "label", "rule_list", rule=mdlcode.Penalty(per_bit=0.2))
    assert set(result.predict(table.filter(is_special))) == {1}
    assert_exact_losses(searches[0])


def test_min_samples_leaf_holds_on_all_rows(searches):
    table = make_table()
    result = mdlcode.select(table, "label", "tree", min_samples_leaf=4_000)
    assert result.program.size
    assert not searches[0].problem.measure_violations(result.program)


def test_sample_grows_to_all_rows_for_a_long_program(searches, monkeypatch):
    monkeypatch.setattr(sampled_search, "_ROWS_PER_BIT", N_ROWS)
    table = make_table(noise_rate=0.1).with_columns(pl.col("a", "b") // 2_000)
    grown = mdlcode.select(table, "label", "tree")
    exact = mdlcode.select(table, "label", "tree", time_limit=math.inf)
    assert len(searches) == 1  # an unlimited search takes no sample
    assert grown.optimal
    assert grown.objective == exact.objective


def test_result_does_not_depend_on_the_thread_count(searches):
    table = make_table(noise_rate=0.1)
    for rows in (table, table.head(800)):
        first, second = (mdlcode.select(rows, "label", n_jobs=n_jobs) for n_jobs in (1, 5))
        assert (first.codeword, first.lower_bound) == (second.codeword, second.lower_bound)
        assert first.frontier == second.frontier
    assert len(searches) == 2
