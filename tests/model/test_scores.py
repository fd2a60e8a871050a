"""Probabilities, scores, explanations and unknown values, in the library and in the exports."""

import io
from functools import cache
from pathlib import Path

import duckdb
import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

import mdlcode
from mdlcode import MDLCodeError
from mdlcode.bounds import auc_lower_bound
from tests.selection.simulation import fails_too_often

FAMILIES = ["tree", "rule_list", "rule_set", "scorecard", "rule_ensemble"]
CASES = [
    *((family, None, "risk") for family in FAMILIES),
    *((family, "brier", "risk") for family in ("tree", "scorecard", "rule_ensemble")),
    *((family, loss, "grade") for family in ("tree", "rule_ensemble") for loss in (None, "brier")),
]


def draw_table(seed, n_rows=1500):
    rng = np.random.default_rng(seed)
    age, debt = rng.integers(20, 80, n_rows), rng.integers(0, 100, n_rows)
    region = rng.choice(["north", "south", "east"], n_rows)
    score = (age - 50) / 10 + 2.5 * (debt > 60) - 2 * (region == "east") + rng.logistic(size=n_rows)
    grade = np.array(["a", "b", "c"])[np.digitize(score, [-1.5, 1.5])]
    risk = np.where(score > 0, "yes", "no")
    return pl.DataFrame({"age": age, "debt": debt, "region": region, "risk": risk, "grade": grade})


@cache
def select_model(family, loss=None, target="risk", **options):
    table = draw_table(0).select("age", "debt", "region", target)
    return mdlcode.select(table, target, family, rule="compress", loss=loss, max_size=5, **options)


def load_module(model, **options):
    module = {"__name__": "model"}
    exec(model.export("python", **options), module)
    return module


@pytest.mark.parametrize(("family", "loss", "target"), CASES)
def test_the_saved_model_and_both_exports_agree_on_every_row(family, loss, target, tmp_path):
    model, new = select_model(family, loss, target), draw_table(1, 200)
    model.save(tmp_path / "model.json")
    probabilities, labels = model.predict_proba(new), model.predict(new).tolist()
    assert probabilities.sum(axis=1) == pytest.approx(1)
    assert np.array_equal(mdlcode.load(tmp_path / "model.json").predict_proba(new), probabilities)

    module, rows = load_module(model), new.to_dicts()
    assert [module["predict"](row) for row in rows] == labels
    assert [module["explain"](row) for row in rows] == model.explain(new).tolist()
    vectors = [[module["predict_proba"](row)[label] for label in model.classes] for row in rows]
    assert np.array(vectors) == pytest.approx(probabilities, abs=1e-12)

    query = model.export("sql", dialect="duckdb", table="new", proba=True, explain=True)
    result = duckdb.connect().register("new", new).sql(query).pl()
    assert result["prediction"].to_list() == labels
    columns = result.select(f"probability_{label}" for label in model.classes).cast(pl.Float64)
    assert columns.to_numpy() == pytest.approx(probabilities, abs=1e-12)
    if target == "risk":
        scores = model.decision_function(new)
        assert [module["decision_function"](row) for row in rows] == pytest.approx(scores)
        assert result["score"].cast(pl.Float64).to_numpy() == pytest.approx(scores)


@pytest.mark.parametrize("pos_label", ["yes", "no"])
@pytest.mark.parametrize("family", FAMILIES)
def test_the_probability_of_pos_label_rises_with_the_score_and_is_calibrated(family, pos_label):
    model, new = select_model(family, pos_label=pos_label), draw_table(1, 5000)
    scores, is_positive = model.decision_function(new), (new["risk"] == pos_label).to_numpy()
    probabilities = model.predict_proba(new)[:, model.classes.index(pos_label)]
    assert (np.diff(probabilities[np.argsort(scores)]) >= 0).all()
    assert np.array_equal(scores > 0, model.predict(new) == pos_label)
    for mask in (scores > 0, scores <= 0):
        assert probabilities[mask].mean() == pytest.approx(is_positive[mask].mean(), abs=0.05)
    [auc] = [guarantee for guarantee in model.guarantees if guarantee.metric == "auc"]
    assert 0.5 < auc.bound < roc_auc_score(is_positive, scores)
    assert auc.observed == pytest.approx(roc_auc_score(is_positive, scores), abs=0.04)


@pytest.mark.parametrize("loss", [None, "brier"])
def test_the_auc_bound_holds_on_noise_and_fails_without_its_length_term(loss):
    rng, delta = np.random.default_rng(0), 0.2
    mutant_failures = []
    for _ in range(8):
        features, labels = rng.random((120, 400)) < 0.5, rng.integers(2, size=120)
        options = {"rule": mdlcode.Penalty(per_branch=0.1), "max_depth": 2, "pilot": 20}
        model = mdlcode.select(features, labels, "tree", loss=loss, delta=delta, **options)
        [auc] = [guarantee for guarantee in model.guarantees if guarantee.metric == "auc"]
        assert auc.bound <= 0.5
        mutant_failures.append(
            auc_lower_bound(auc.observed, *model.tally.class_rows, 0, delta) > 0.5
        )
    assert fails_too_often(mutant_failures, delta)


def test_a_tree_explains_a_row_by_its_path():
    table = {"age": list(range(100)) * 3, "old": [age >= 60 for age in range(100)] * 3}
    model = mdlcode.select(table, "old", "stump", pilot=range(100), groups=False)
    condition = str(model.program.tokens[1])
    assert sorted(model.explain({"age": [10, 90]})) == [condition, f"not ({condition})"]


def test_a_sum_explains_a_row_by_its_largest_terms():
    model = select_model("rule_ensemble")
    rows = {"age": [79, 20], "debt": [0, 0], "region": ["north", "north"]}
    old, young = model.explain(rows)
    assert "per unit of age above" in old.split(";")[0]
    assert "per unit of age below" in young.split(";")[0]
    assert {old[0], young[0]} == {"+", "-"}


def test_a_scorecard_prints_the_observed_rate_at_each_score():
    lines = str(select_model("scorecard")).split("Observed rate by score")[1].split("\n\n")[0]
    row_counts = [int(line.split()[1].replace(",", "")) for line in lines.splitlines()[2:]]
    assert len(row_counts) > 2
    assert sum(row_counts) == 1500


def test_a_model_of_format_1_says_that_it_has_no_probabilities():
    path = Path(__file__).parent / "models" / "format-1-tree.json"
    with pytest.raises(MDLCodeError, match="format 1"):
        mdlcode.load(path).predict_proba(path.with_name("orders.csv"))


@pytest.mark.parametrize("family", FAMILIES)
def test_unknown_values_matter_on_the_decision_path_only_as_in_the_python_export(family):
    model, rng = select_model(family), np.random.default_rng(0)
    values = {"age": ["25", "75", "", "old"], "debt": ["5", "95", "", "high"]}
    values["region"] = ["east", "north", "west", ""]
    new = pl.DataFrame({name: rng.choice(texts, 150) for name, texts in values.items()})
    for on_unknown in ("null", "predict"):
        predict = load_module(model, on_unknown=on_unknown)["predict"]
        expected = [predict(row) for row in new.to_dicts()]
        assert model.predict(new, on_unknown=on_unknown).tolist() == expected
        assert (None in expected) == (on_unknown == "null")
    with pytest.raises(MDLCodeError, match=r"In row \d+, column '(age|debt)' has the value"):
        model.predict(new)


def test_the_command_prints_probabilities_reasons_and_withheld_rows(cli, tmp_path):
    model, paths = select_model("scorecard"), [tmp_path / "model.json", tmp_path / "new.csv"]
    new = draw_table(1, 20).with_columns(pl.col("age").shift(1))
    model.save(paths[0])
    new.write_csv(paths[1])
    outcome = cli("predict", *paths, "--proba", "--explain", "--on-unknown", "null")
    printed = pl.read_csv(io.StringIO(outcome.out))
    assert printed.row(0) == (None,) * 5
    assert printed["probability_yes"][1:].to_list() == model.predict_proba(new[1:])[:, 1].tolist()
    assert printed["explanation"][1:].to_list() == model.explain(new[1:]).tolist()
    assert "needs a regression model" in cli("predict", *paths, "--interval").err
