"""Rule lists with numeric outputs."""

import numpy as np
import pytest

import mdlcode
from mdlcode import Penalty
from tests.search.suite import override_tuning


def select_list(features, targets, **options):
    with override_tuning(default_work=40_000_000):
        return mdlcode.select(features, targets, "rule_list", task="regression", **options)


def make_planted_table(n_rows=1500):
    rng = np.random.default_rng(0)
    features = rng.integers(10, size=(n_rows, 5))
    x0, x1, x2, x3, _ = features.T
    means = np.select([(x0 > 6) & (x1 <= 3), x2 > 7, (x1 > 4) & (x3 > 4)], [90, 10, 55], 40)
    return rng, features, means


@pytest.mark.parametrize("loss", ["absolute", "squared"])
def test_planted_list_is_recovered(loss):
    rng, features, means = make_planted_table()
    result = select_list(features, means + rng.normal(0, 1, len(means)), loss=loss, rule="compress")
    assert result.size == 5
    assert np.abs(result.predict(features) - means).max() < 0.5
    assert result.length_bits == len(result.codeword)
    assert not result.optimal


def test_outliers_do_not_move_outputs_under_the_absolute_loss():
    rng, features, means = make_planted_table()
    targets = means + np.where(rng.random(len(means)) < 0.03, 1e6, rng.normal(0, 1, len(means)))
    result = select_list(features, targets, loss="absolute", rule=Penalty(5), min_samples_leaf=30)
    assert np.abs(result.predict(features) - means).max() < 1


@pytest.mark.parametrize("max_size", [0, 1, 12, 60])
def test_max_size_is_reached_and_not_exceeded(max_size):
    rng = np.random.default_rng(1)
    features = rng.integers(30, size=(400, 3))
    result = select_list(features, rng.normal(size=400), rule=Penalty(), max_size=max_size)
    assert 0.9 * max_size <= result.size <= max_size


@pytest.mark.parametrize("is_constant", ["features", "target"])
def test_constant_inputs_give_a_constant(is_constant):
    values = np.arange(200.0)
    features = np.ones((200, 1)) if is_constant == "features" else values[:, None]
    targets = values if is_constant == "features" else np.full(200, 2.5)
    assert select_list(features, targets, rule="compress").size == 0
