"""min_recall, min_precision and max_false_positive_rate, through the library."""

import numpy as np
import pandas as pd
import pytest

import mdlcode
from mdlcode import MDLCodeError


def create_table(n_rows, seed=0, prevalence=0.3, separation=1.6):
    rng = np.random.default_rng(seed)
    is_ill = rng.random(n_rows) < prevalence
    features = rng.normal(0, 1, (n_rows, 2)) + separation * is_ill[:, None]
    table = pd.DataFrame(features.round(4), columns=["level", "pulse"])
    return table.assign(y=np.where(is_ill, "ill", "well"))


def get_bounds(result):
    guarantees = (item for item in result.guarantees if item.metric != "leaf_error")
    return {item.metric: item.bound for item in guarantees if item.label == "ill"}


def assert_bounds_hold(result):
    table, bounds = create_table(20_000, seed=99), get_bounds(result)
    is_flagged, is_ill = result.predict(table) == "ill", table["y"] == "ill"
    assert is_flagged[is_ill].mean() >= bounds["recall"]
    assert is_flagged[~is_ill].mean() <= bounds["false_positive_rate"]
    assert is_ill[is_flagged].mean() >= bounds.get("precision", 0)


@pytest.mark.parametrize("rule", ["mdl", "tight"])
@pytest.mark.parametrize("grammar", ["tree", "rule_list", "rule_set", "scorecard", "rule_ensemble"])
def test_every_family_certifies_a_recall(grammar, rule):
    table = create_table(6500)
    result = mdlcode.select(
        table, "y", grammar, rule=rule, min_recall=0.9, pos_label="ill", max_size=8
    )
    bounds = get_bounds(result)
    assert bounds["recall"] >= 0.9
    assert bounds["false_positive_rate"] < 0.7
    assert not result.optimal
    assert sum(rate.delta_share for rate in result.rates) <= 1 + 1e-12
    assert_bounds_hold(result)


@pytest.mark.parametrize("rule", ["compress", "tight"])
@pytest.mark.parametrize(
    "limits",
    [
        {"min_precision": 0.8},
        {"max_false_positive_rate": 0.1},
        {"min_recall": 0.7, "min_precision": 0.55, "max_false_positive_rate": 0.25},
    ],
)
def test_limits_hold_for_every_candidate_and_survive_saving(limits, rule, tmp_path):
    table = create_table(6500)
    result = mdlcode.select(table, "y", "tree", rule=rule, pos_label="ill", max_size=8, **limits)
    assert get_bounds(result)["recall"] > 0.4
    assert_bounds_hold(result)
    for index in range(len(result.frontier)):
        bounds = get_bounds(result.select_candidate(index))
        assert bounds["recall"] >= limits.get("min_recall", 0)
        assert bounds["precision"] >= limits.get("min_precision", 0)
        assert bounds["false_positive_rate"] <= limits.get("max_false_positive_rate", 1)
    result.save(tmp_path / "model.json")
    loaded = mdlcode.load(tmp_path / "model.json")
    assert loaded.guarantees == result.guarantees
    assert loaded.verify(table)
    assert 'Certified   With 95% confidence, for "ill" on new rows:' in str(loaded)


@pytest.mark.parametrize("rule", ["mdl", "tight"])
@pytest.mark.parametrize("kind", ["groups", "weights", "copies", "three classes"])
def test_recall_with_other_sampling_models(kind, rule):
    table, options = create_table(5000), {}
    if kind == "groups":
        options["groups"] = np.arange(5000) // 2
    elif kind == "weights":
        options["sample_weight"] = 1 + np.arange(5000) % 2
    elif kind == "copies":
        table = pd.concat([table, table[:1000]], ignore_index=True)
    else:
        table.loc[(table["y"] == "well") & (table["pulse"] < -1), "y"] = "fit"
    result = mdlcode.select(
        table, "y", "tree", rule=rule, min_recall=0.85, pos_label="ill", max_size=6, **options
    )
    assert get_bounds(result)["recall"] >= 0.85
    assert get_bounds(result)["false_positive_rate"] < 0.6
    assert_bounds_hold(result)


@pytest.mark.parametrize("rule", ["mdl", "tight"])
def test_too_few_rows_are_counted(rule):
    table = create_table(200, prevalence=0.1)
    n_ill = (table["y"] == "ill").sum()
    with pytest.raises(MDLCodeError, match=rf"about \d+ rows of class 'ill'.* has {n_ill}\."):
        mdlcode.select(table, "y", "tree", rule=rule, min_recall=0.95, pos_label="ill")


@pytest.mark.parametrize("rule", ["mdl", "tight"])
def test_conflicting_limits_are_named(rule):
    limits = {"min_recall": 0.95, "max_false_positive_rate": 0.02, "pos_label": "ill"}
    with pytest.raises(
        MDLCodeError, match=r"min_recall=0.95 and max_false_positive_rate=0.02 confl"
    ):
        mdlcode.select(create_table(2000, separation=0.5), "y", "tree", rule=rule, **limits)


def test_constant_program_is_explained():
    result = mdlcode.select(create_table(400), "y", "tree", min_recall=0.9, pos_label="ill")
    assert result.size == 0
    assert "Only a constant was certified for min_recall=0.9" in result.notes[-1]


def test_probability_outputs_are_refused():
    with pytest.raises(MDLCodeError, match="needs a program that outputs labels"):
        mdlcode.select(create_table(200), "y", loss="brier", min_recall=0.9, pos_label="ill")
