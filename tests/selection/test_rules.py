"""The rules beside "mdl", the losses, the posterior and planning."""

import math

import numpy as np
import pandas as pd
import pytest

import mdlcode
from mdlcode import MDLCodeError, bounds


def rare_table(n_rows=1500, seed=0):
    """One row in fifteen is "ill", and mostly has a high level."""
    rng = np.random.default_rng(seed)
    ill = rng.random(n_rows) < 1 / 15
    level = (rng.normal(0, 1, n_rows) + 1.5 * ill).round(2)
    return pd.DataFrame(
        {"level": level, "age": rng.integers(20, 80, n_rows), "y": np.where(ill, "ill", "well")}
    )


def test_compress_minimises_the_two_part_length():
    result = mdlcode.select(rare_table(), "y", "tree", rule="compress")
    m, e = result.n_rows, result.n_errors
    assert result.objective == pytest.approx(
        result.length_bits + math.log2((m + 1) * math.comb(m, e))
    )
    assert result.bound == bounds.binomial_bound(e, m, result.length_bits)


@pytest.mark.parametrize("rule", ["mdl", "compress", "tight"])
@pytest.mark.parametrize("loss", ["balanced", {"ill": {"well": 14}}], ids=["balanced", "costs"])
@pytest.mark.parametrize("grammar", ["tree", "rule_list", "rule_set", "scorecard"])
def test_a_loss_finds_the_rare_class(grammar, loss, rule):
    result = mdlcode.select(
        rare_table(6000),
        "y",
        grammar,
        rule=rule,
        loss=loss,
        max_depth=2 if grammar == "tree" else None,
        time_limit=0.5,
    )
    new = pd.DataFrame({"level": [-1, 3], "age": [50, 50]})
    assert result.predict(new).tolist() == ["well", "ill"]


def test_a_constant_on_a_rare_class_comes_with_a_hint():
    result = mdlcode.select(rare_table(), "y")
    assert str(result.program) == '"well"'
    assert "--loss balanced" in str(result).replace("\n" + " " * 12, " ")


def test_the_bounds_are_those_of_the_losses():
    table = rare_table()
    costly = mdlcode.select(table, "y", "tree", loss=[[0, 14], [1, 0]], pilot=range(100))
    given, truth = costly.predict(table[100:]), table["y"][100:].to_numpy()
    costs = (given != truth) * np.where(truth == "ill", 14, 1)
    expected = 14 * bounds.betting_bound(costs / 14, costly.length_bits)
    assert expected <= costly.bound <= 1.001 * expected  # the model stores a histogram

    balanced = mdlcode.select(table, "y", "tree", loss="balanced", pilot=range(100))
    wrong = pd.Series(balanced.predict(table[100:]) != truth).groupby(truth)
    figures = (wrong.sum().tolist(), wrong.size().tolist(), balanced.length_bits)
    assert balanced.bound == pytest.approx(bounds.balanced_binomial_bound(*figures))


def test_costs_may_be_written_in_four_ways():
    forms = [
        [[0, 14], [1, 0]],
        {"ill": {"well": 14}},
        {("ill", "well"): 14, ("well", "ill"): 1},
        pd.DataFrame({"well": {"ill": 14, "well": 0}, "ill": {"ill": 0, "well": 1}}),
    ]
    assert len({mdlcode.select(rare_table(), "y", "tree", loss=form).bound for form in forms}) == 1


@pytest.mark.parametrize(
    ("loss", "cause"),
    [
        ("balance", "loss must be"),
        ([[0, 1]], "shape"),
        ([[0, -1], [1, 0]], "A cost"),
        ([[0, 0], [0, 0]], "Every cost is 0"),
        ({"il": {"well": 3}}, "Did you mean 'ill'"),
        ({"ill": 3}, "loss must be"),
    ],
)
def test_a_bad_loss_is_named(loss, cause):
    with pytest.raises(MDLCodeError, match=cause):
        mdlcode.select(rare_table(100), "y", loss=loss)


def test_the_posterior_draws_and_votes_by_its_weights():
    table = rare_table()
    result = mdlcode.select(table, "y", loss="balanced")
    posterior = result.posterior(lam=0)
    kept = {one.program: one for one in result.frontier + result.families}.values()
    figures = ([one.n_errors for one in kept], [one.length_bits for one in kept], 0, result.n_rows)
    assert posterior.bound == bounds.gibbs_bound(*figures) >= result.posterior().bound
    assert posterior.vote_bound == min(1, 2 * posterior.bound)
    chance = np.dot(posterior.weights, [one.predict(table) == "ill" for one in posterior.programs])
    assert ((posterior.vote(table) == "ill") == (chance > 0.5)).all()
    assert (posterior.predict(table, seed=0) == "ill").mean() == pytest.approx(
        chance.mean(), abs=0.03
    )


def test_planning_finds_where_the_bound_is_reached():
    result = mdlcode.select(rare_table(), "y", pilot=100)
    m = result.rows_needed(0.08) - 100

    def bound(m):
        return bounds.binomial_bound(math.ceil(result.n_errors / 1400 * m), m, result.length_bits)

    assert bound(m) <= 0.08 < bound(m - 1)
    with pytest.raises(MDLCodeError, match="No number of rows"):
        result.rows_needed(0.01)
