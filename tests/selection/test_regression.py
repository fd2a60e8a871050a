"""Regression: its task, its two guarantees, and awkward targets."""

import json

import numpy as np
import polars as pl
import pytest

import mdlcode
from mdlcode import MDLCodeError
from tests.selection.simulation import fails_too_often

DELTA = 0.2


def draw_table(seed, n_rows=400, noise="normal"):
    rng = np.random.default_rng(seed)
    area, region = rng.integers(20, 200, n_rows), rng.choice(["north", "south"], n_rows)
    errors = rng.standard_cauchy(n_rows) if noise == "cauchy" else rng.normal(size=n_rows)
    rent = 500 + 300 * (area > 90) + 150 * (region == "south") + 20 * errors
    return pl.DataFrame({"area": area, "region": region, "rent": rent.round(2)})


@pytest.mark.parametrize("noise", ["normal", "cauchy"])
@pytest.mark.parametrize("loss", ["absolute", "squared"])
@pytest.mark.parametrize("rule", ["tight", "compress"])
def test_both_guarantees_hold(rule, loss, noise):
    new = draw_table(1000, 20_000, noise)
    loss_failures, coverage_failures = [], []
    for seed in range(6):
        result = mdlcode.select(
            draw_table(seed, noise=noise),
            "rent",
            "tree",
            rule=rule,
            loss=loss,
            delta=DELTA,
            max_depth=2,
        )
        residuals = np.abs(result.predict(new) - new["rent"].to_numpy())
        capped_loss = np.minimum(
            residuals ** (1 if loss == "absolute" else 2), result.loss_cap
        ).mean()
        assert result.evaluate(new).loss == pytest.approx(capped_loss)
        low, high = result.predict_interval(new).T
        loss_failures.append(capped_loss > result.bound)
        coverage_failures.append(
            new["rent"].is_between(pl.Series(low), pl.Series(high)).mean() < 0.9
        )
    assert not fails_too_often(loss_failures, DELTA)
    assert not fails_too_often(coverage_failures, DELTA)


def test_the_simulation_catches_an_interval_from_the_plain_quantile():
    rng = np.random.default_rng(0)
    failures, plain_failures = [], []
    for _ in range(40):
        targets = rng.standard_cauchy(300)
        result = mdlcode.select(
            np.zeros((300, 1)), targets, "tree", rule="mdl", max_depth=0, pilot=range(50)
        )
        [centre] = result.predict([[0]])

        def compute_coverage(radius, centre=centre):
            return (np.arctan(centre + radius) - np.arctan(centre - radius)) / np.pi

        failures.append(compute_coverage(result.interval_radius) < 0.9)
        plain_failures.append(compute_coverage(np.quantile(abs(targets[50:] - centre), 0.9)) < 0.9)
    assert not fails_too_often(failures, 0.05)
    assert fails_too_often(plain_failures, 0.05)


@pytest.mark.parametrize("rule", [None, "mdl", "compress", mdlcode.Penalty(1, 100)], ids=str)
def test_a_model_saves_verifies_and_exports_under_every_rule(rule, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = draw_table(0).with_columns(customer=np.arange(400) // 2, weight=1 + np.arange(400) % 3)
    table.write_csv("rents.csv")
    result = mdlcode.select(
        "rents.csv", "rent", rule=rule, sample_weight="weight", max_size=5, monotonic={"area": 1}
    )
    result.save("model.json")
    assert (result.settings.task, result.settings.rule) == ("regression", rule or "tight")
    assert "area" in result.program.columns
    assert cli("verify", "model.json", "rents.csv").status == 0
    assert json.loads(cli("evaluate", "model.json", "rents.csv", "--json").out)["r_squared"] > 0.7
    printed = cli("predict", "model.json", "rents.csv").out.split()[1:]
    assert list(map(float, printed)) == result.predict(table).tolist()
    for command in (["show"], ["report"], ["export", "--to", "sql"], ["export", "--to", "python"]):
        assert "area" in cli(command[0], "model.json", *command[1:]).out


def test_only_the_pilot_sets_the_cap():
    table = draw_table(0)
    with_outlier = table.with_columns(pl.Series("rent", [*table["rent"][:-1], 1e300]))
    results = [
        mdlcode.select(rows, "rent", "tree", rule="mdl", pilot=range(60))
        for rows in (table, with_outlier)
    ]
    assert results[0].loss_cap == results[1].loss_cap
    assert results[1].tally.loss <= results[0].tally.loss + results[0].loss_cap


@pytest.mark.parametrize("rule", ["tight", "mdl", "compress"])
def test_a_constant_target_gives_that_constant(rule):
    table = draw_table(0).with_columns(rent=pl.lit(12.5))
    result = mdlcode.select(table, "rent", task="regression", rule=rule)
    assert (str(result.program), result.tally.loss, result.interval_radius) == ("12.5", 0, 0)


def test_missing_targets_are_left_out():
    table = draw_table(0).with_columns(pl.when(pl.col("area") % 10 > 0).then("rent"))
    assert mdlcode.select(table, "rent", "tree").n_unlabelled == table["rent"].null_count()


def test_few_rows_give_an_infinite_interval():
    result = mdlcode.select(draw_table(0, 25), "rent", "tree")
    assert np.isinf(result.predict_interval(draw_table(1, 3))).all()
    assert "too few" in str(result)


def test_many_integer_classes_point_to_the_option():
    table = draw_table(0).with_columns(rent=pl.col("area") // 10)
    assert "--task regression" in " ".join(str(mdlcode.select(table, "rent", "stump")).split())


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"task": "regression", "loss": "balanced"}, "does not apply"),
        ({"min_recall": 0.9}, "applies to classification"),
        ({"pilot": 0}, "needs a pilot|pilot size"),
        ({"task": "classification"}, "regression"),
    ],
)
def test_an_option_that_does_not_fit_is_refused(options, cause):
    with pytest.raises(MDLCodeError, match=cause):
        mdlcode.select(draw_table(0), "rent", "tree", **options)
