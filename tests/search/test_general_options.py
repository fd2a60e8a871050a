"""The general engine with constraints, with REAL, and beyond the reach of exact enumeration."""

from unittest.mock import patch

import numpy as np
import pytest

import mdlcode
from mdlcode import Grammar
from mdlcode.search.config import TUNING
from mdlcode.search.engines.general import engine


@pytest.fixture(autouse=True)
def limit_work():
    with patch.object(TUNING, "default_work", 60_000_000):
        yield


def draw_parity():
    columns = dict(zip("abcd", np.random.default_rng(0).random((4, 600)) < 0.5, strict=True))
    return columns, columns["a"] ^ columns["b"] ^ columns["c"]


def test_max_size():
    columns, labels = draw_parity()
    result = mdlcode.select(columns, labels, "parity", max_size=2)
    assert result.program.size <= 2
    assert mdlcode.select(columns, labels, "parity", max_size=3).n_errors == 0


def test_constrained_optimum_is_claimed_only_if_true():
    columns, _ = draw_parity()
    labels = columns["a"] & (columns["b"] | columns["c"] | columns["d"])
    result = mdlcode.select(columns, labels, "formula", rule="compress", max_size=1)
    assert result.program.columns == ["a"]


def test_monotonic_and_min_samples_leaf():
    values = np.random.default_rng(0).integers(-20, 21, 600)
    labels = abs(values) > 17
    options = {"rule": "compress", "pos_label": True}
    free = mdlcode.select({"x": values}, labels, "arithmetic", **options)
    assert free.n_errors == 0
    monotone = mdlcode.select({"x": values}, labels, "arithmetic", monotonic={"x": 1}, **options)
    assert (np.diff(monotone.predict({"x": np.arange(-40, 41)}).astype(int)) >= 0).all()
    large = mdlcode.select({"x": values}, labels, "arithmetic", min_samples_leaf=150, **options)
    assert np.unique(large.predict({"x": values}), return_counts=True)[1].min() >= 150


def test_real_threshold_is_found_and_never_called_optimal():
    values = np.random.default_rng(0).random(600).round(3)
    grammar = Grammar.from_text("model: if(le(COLUMN, REAL), LABEL, LABEL)")
    short = mdlcode.select({"x": values}, values <= 0.37, grammar, rule="compress")
    assert "x <= 0.37" in str(short.program)
    assert short.n_errors == 0
    # The best threshold has more digits than the enumeration lists.
    shifted = 1000 + values
    assert not mdlcode.select({"x": shifted}, shifted <= 1000.5, grammar, rule="compress").optimal


def test_screening_finds_an_expression_that_exact_enumeration_does_not_reach():
    a, b, c, d = values = np.random.default_rng(0).integers(-9, 10, (4, 2000))
    columns, labels = dict(zip("abcd", values, strict=True)), (a * b - c) * (d + a) <= 3
    with patch.object(engine, "_BEAM_WIDTHS", ()):
        assert mdlcode.select(columns, labels, "arithmetic", rule="compress").n_errors == 0
        with patch.object(engine, "find_screenable_scorer", return_value=None):
            assert mdlcode.select(columns, labels, "arithmetic", rule="compress").n_errors > 0
