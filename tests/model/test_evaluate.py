from pathlib import Path

import polars as pl
import pytest
from msgspec.structs import replace
from scipy.stats import binomtest

import mdlcode
from mdlcode.losses.balanced import BalancedLoss
from mdlcode.losses.cost_matrix import CostMatrixLoss

# The model grants the first four of these and refuses the rest.
NEW = pl.DataFrame(
    {
        "income": [80] * 4 + [20] * 4,
        "region": "north",
        "verdict": ["grant", "grant", "grant", "refuse", "refuse", "refuse", "defer", None],
    }
)


def replace_loss(loss, selection):
    return replace(selection, settings=replace(selection.settings, loss=loss))


def test_the_confusion_matrix_and_the_exact_interval(selection):
    result = selection.evaluate(NEW, delta=0.1)
    counts = {
        (true, predicted): count
        for true, row in zip(result.labels, result.confusion, strict=True)
        for predicted, count in zip(result.labels, row, strict=True)
        if count
    }
    assert counts == {
        ("grant", "grant"): 3,
        ("refuse", "grant"): 1,
        ("refuse", "refuse"): 2,
        ("defer", "refuse"): 1,
    }
    assert (result.n_errors, result.n_rows, result.n_unlabelled) == (2, 7, 1)
    assert result.interval == pytest.approx(tuple(binomtest(2, 7).proportion_ci(0.9)))


def test_only_enough_bad_rows_contradict_the_certificate(selection):
    assert not selection.evaluate(NEW).contradicts
    many = selection.evaluate(pl.concat([NEW] * 50))
    assert many.contradicts
    assert "These rows contradict" in str(many)


def test_the_loss_is_the_one_that_was_certified(selection):
    costly = replace_loss(CostMatrixLoss({"refuse": {"grant": 6}}), selection).evaluate(NEW)
    assert costly.interval[0] < costly.loss == pytest.approx(7 / 7)
    assert 1 < costly.interval[1] <= 6
    balanced = replace_loss(BalancedLoss(), selection)
    assert balanced.evaluate(NEW[:6]).loss == pytest.approx((0 + 1 / 3) / 2)
    # The class that is absent may be all wrong.
    assert balanced.evaluate(pl.concat([NEW[:3]] * 100)).interval[1] > 0.5


def test_labels_may_be_spelled_otherwise_than_in_training(saved):
    model = mdlcode.select({"x": range(200)}, [int(x > 99) for x in range(200)], "tree")
    Path("new.csv").write_text("x,y\n0,0.0\n199,1.0\n5,NA\n")
    result = model.evaluate("new.csv", "y")
    assert (result.n_errors, result.n_rows, result.n_unlabelled) == (0, 2, 1)


def test_sensitivity_specificity_and_precision_have_exact_intervals(selection):
    result = selection.evaluate(NEW)
    metrics = next(item for item in result.class_metrics if item.label == "grant")
    assert (metrics.sensitivity.value, metrics.specificity.value, metrics.precision.value) == (
        1,
        0.75,
        0.75,
    )
    assert metrics.precision.interval == pytest.approx(tuple(binomtest(3, 4).proportion_ci()))
    assert "specificity" in str(result)
