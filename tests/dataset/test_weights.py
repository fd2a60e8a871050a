"""Sample weights."""

import numpy as np
import polars as pl
import pytest

import mdlcode
from mdlcode import MDLCodeError
from tests.selection.simulation import fails_too_often


def draw_table(seed, n_rows=1500):
    """Where `level` is high, a third of the rows are "ill", and those weigh 8."""
    rng = np.random.default_rng(seed)
    level = rng.random(n_rows).round(3)
    is_ill = (level > 0.5) & (rng.random(n_rows) < 1 / 3)
    return pl.DataFrame(
        {"level": level, "weight": np.where(is_ill, 8.0, 1.0), "y": np.where(is_ill, "ill", "well")}
    )


@pytest.mark.parametrize("rule", ["mdl", "compress", "tight"])
@pytest.mark.parametrize("grammar", ["tree", "rule_list", "rule_set", "scorecard", "stump"])
def test_weights_steer_every_engine(grammar, rule):
    table = draw_table(0)
    result = mdlcode.select(table, "y", grammar, rule=rule, sample_weight="weight")
    assert result.predict({"level": [0.2, 0.8]}).tolist() == ["well", "ill"]
    assert result.weight_cap == 8
    assert "weighted error rate" in " ".join(str(result).split())


def test_the_bound_is_on_the_weighted_error():
    new = draw_table(100, 50_000)
    failures, unweighted_failures = [], []
    for seed in range(10):
        table = draw_table(seed, 600)
        result = mdlcode.select(
            table, "y", "tree", max_depth=0, sample_weight=np.where(table["y"] == "ill", 3, 1)
        )
        true_error = result.evaluate(new, sample_weight=np.where(new["y"] == "ill", 3, 1)).loss
        assert true_error == pytest.approx(3 / 8, abs=0.01)
        failures.append(result.bound < true_error)
        unweighted_failures.append(
            mdlcode.bounds.binomial_bound(result.n_errors, result.n_rows, result.length_bits)
            < true_error
        )
    assert not any(failures)
    assert fails_too_often(unweighted_failures, 0.05)


def test_only_the_pilot_sets_the_cap():
    weights = np.where(np.arange(1500) == 900, 1e6, 1 + np.arange(1500) % 2)
    result = mdlcode.select(draw_table(0), "y", "stump", sample_weight=weights, pilot=range(100))
    assert result.weight_cap == 2


def test_rounded_weights_claim_no_optimum_and_verify():
    table = draw_table(0)
    assert mdlcode.select(table, "y", "tree", sample_weight="weight").optimal
    table = table.with_columns(pl.col("weight") * (1 + pl.col("level")))
    result = mdlcode.select(table, "y", "tree", sample_weight="weight")
    assert not result.optimal
    assert result.verify(table)
    assert not result.verify(table.with_columns(pl.col("weight") + 1))


@pytest.mark.parametrize(
    ("weights", "cause"),
    [
        ([1, -1] * 50, "negative in 50"),
        ([1, None] * 50, "missing"),
        ([1, np.inf] * 50, "infinite"),
        ([0] * 100, "all zero"),
        ([1, 2], "100 values"),
        ("wieght", "Did you mean 'weight'"),
        ("y", "both name"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_invalid_weights_are_refused(weights, cause):
    with pytest.raises(MDLCodeError, match=cause):
        mdlcode.select(draw_table(0, 100), "y", sample_weight=weights)
