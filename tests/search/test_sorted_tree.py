"""The engine on sorted rows: against brute force on tiny tables, and bitsets on larger ones."""

import math
from contextlib import contextmanager
from datetime import datetime, timedelta
from unittest.mock import patch

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mdlcode
from mdlcode import Penalty
from mdlcode.search.engines.tree.sorted.engine import SortedTreeEngine
from tests.search import brute_force
from tests.search.suite import check_engine, override_tuning
from tests.search.test_tree import RENAMED_TREE_GRAMMAR

COSTS = [[0, 1, 2.5], [0.3, 0, 1], [1, 4, 0.5]]


@contextmanager
def spy_on_sorted_engine(**overrides):
    """Yield a spy on the engine's solves."""
    spy = patch.object(
        SortedTreeEngine,
        "solve_penalised",
        autospec=True,
        side_effect=SortedTreeEngine.solve_penalised,
    )
    with override_tuning(**{"sorted_min_distinct_values": 0} | overrides), spy as solve:
        yield solve


def make_mixed_table(seed, n_rows=80):
    """Columns with ties, missing values, times and text, and three classes that depend on them."""
    rng = np.random.default_rng(seed)
    size, weight, hours = rng.normal(size=(3, n_rows))
    category = rng.choice(["a", "b", "c"], n_rows)
    is_missing = rng.random(n_rows) < 0.2
    labels = np.where(
        is_missing, 2, (size > 0.3) + ((weight > 0) ^ (category == "a")) * (hours > -0.5)
    )
    table = {
        "size": size.round(2),
        "weight": pl.Series(np.where(is_missing, np.nan, weight.round(1))).fill_nan(None),
        "time": [datetime(2024, 1, 1) + timedelta(hours=int(hour * 9)) for hour in hours],
        "category": category,
    }
    noisy = rng.random(n_rows) < 0.15
    return pl.DataFrame(table), np.where(noisy, rng.integers(3, size=n_rows), labels)


@settings(max_examples=40)
@given(brute_force.draw_cases(), st.integers(1, 4), st.sampled_from([0, 10**9]))
def test_sorted_rows_match_brute_force(case, depth, serial_work):
    with spy_on_sorted_engine(sorted_serial_work=serial_work):
        check_engine(
            case,
            "tree",
            lambda code: brute_force.enumerate_trees(case, code, depth),
            max_depth=depth,
        )


@settings(max_examples=10)
@given(brute_force.draw_cases())
def test_a_copy_with_other_bits_matches_brute_force(case):
    with spy_on_sorted_engine():
        check_engine(
            case,
            RENAMED_TREE_GRAMMAR,
            lambda code: brute_force.enumerate_trees(case, code, 3, 3, 2),
            max_depth=3,
        )


@pytest.mark.parametrize("loss", [None, "balanced", COSTS], ids=["plain", "balanced", "costs"])
@pytest.mark.parametrize("rule", ["mdl", Penalty(0.1, 0.5), Penalty(0, 1.5), Penalty()], ids=str)
@pytest.mark.parametrize("depth", [2, 3])
def test_sorted_rows_agree_with_packed_bits(loss, rule, depth):
    table, labels = make_mixed_table(depth)
    options = {"rule": rule, "loss": loss, "max_depth": depth, "time_limit": math.inf}
    options["pilot"] = 0 if depth == 3 else 30
    with spy_on_sorted_engine() as solve:
        sorted_result = mdlcode.select(table, labels, "tree", **options)
    with spy_on_sorted_engine(sorted_max_depth=0):
        bitset_result = mdlcode.select(table, labels, "tree", **options)
    assert solve.called
    assert sorted_result.optimal
    assert sorted_result.objective == pytest.approx(bitset_result.objective, rel=1e-9)


def test_unpenalised_threshold_is_the_shortest_in_its_interval():
    values = np.concatenate([np.linspace(0, 37.2, 50), np.linspace(41.9, 90, 50)])
    options = {"rule": Penalty(per_branch=1), "max_depth": 2, "pilot": 0}
    with spy_on_sorted_engine(sorted_min_distinct_values=32) as solve:
        unpenalised = mdlcode.select(values[:, None], values > 40, "tree", **options)
    penalised = mdlcode.select(
        values[:, None], values > 40, "tree", **options | {"rule": Penalty(1e-3)}
    )
    assert solve.called
    assert (unpenalised.n_errors, unpenalised.program) == (0, penalised.program)


def test_integers_too_long_for_floats_are_left_to_packed_bits():
    features = [[2**70 + row] for row in range(60)]
    options = {"rule": Penalty(), "max_depth": 1, "pilot": 0}
    with spy_on_sorted_engine() as solve:
        mdlcode.select(features, [row < 20 for row in range(60)], "tree", **options)
    assert not solve.called


def test_result_is_independent_of_thread_count():
    table, labels = make_mixed_table(0, 400)
    with spy_on_sorted_engine(sorted_serial_work=0):
        results = [
            mdlcode.select(table, labels, "tree", rule=Penalty(0, 2), max_depth=3, n_jobs=n_jobs)
            for n_jobs in (1, 3)
        ]
    assert results[0].program == results[1].program
