"""Large trees: look-ahead, pruning to a size, and the constraints."""

import numpy as np
import pytest

import mdlcode
from mdlcode.search.engines.tree.encoding import NO_SPLIT
from mdlcode.search.engines.tree.histogram.data import NODE_DTYPE
from mdlcode.search.engines.tree.histogram.pruning import prune_by_penalty, prune_to_size
from mdlcode.search.engines.tree.pattern import TreePattern


@pytest.fixture
def only_histogram_engine(monkeypatch):
    monkeypatch.setattr(TreePattern, "create_binned_engine", lambda *_: None)


def append_random_subtree(nodes, rng, loss, depth):
    """Return the (size, loss) of every pruning."""
    nodes.append(node := [NO_SPLIT, 0, 0, 0, loss])
    if not depth or rng.random() < 0.15:
        return [(0, loss)]
    true_loss, false_loss = loss * rng.dirichlet([1, 1, 0.4])[:2]
    true_prunings = append_random_subtree(nodes, rng, true_loss, depth - 1)
    node[:2] = 0, len(nodes)
    false_prunings = append_random_subtree(nodes, rng, false_loss, depth - 1)
    pairs = ((a, b) for a in true_prunings for b in false_prunings)
    return [(0, loss), *((1 + a[0] + b[0], a[1] + b[1]) for a, b in pairs)]


def measure_pruning(nodes, sizes, index=0):
    if not sizes[index]:
        return np.array([0, nodes[index]["loss"]])
    children = (index + 1, nodes[index]["false_child"])
    return np.array([1, 0]) + sum(measure_pruning(nodes, sizes, child) for child in children)


@pytest.mark.parametrize("seed", range(20))
def test_pruning_to_a_size_equals_enumeration(seed):
    rng, node_list, split_costs = np.random.default_rng(seed), [], np.array([0.3])
    prunings = append_random_subtree(node_list, rng, 100, 4)
    nodes, sizes = np.array(list(map(tuple, node_list)), NODE_DTYPE), np.empty(len(node_list), int)
    for limit in range(12):
        expected = min(loss + 0.3 * size for size, loss in prunings if size <= limit)
        prune_by_penalty(nodes, split_costs, sizes)
        assert prune_to_size(nodes, split_costs, sizes, limit) == pytest.approx(expected)
        size, loss = measure_pruning(nodes, sizes)
        assert size <= limit
        assert loss + 0.3 * size == pytest.approx(expected)


@pytest.mark.usefixtures("only_histogram_engine")
@pytest.mark.parametrize("loss", ["brier", "squared", "absolute"])
def test_look_ahead_finds_an_interaction_that_greedy_growth_misses(loss):
    rng = np.random.default_rng(0)
    features = rng.integers(2, size=(1500, 6))
    targets = features[:, 0] ^ features[:, 1]
    features[:, 2] = np.where(rng.random(1500) < 0.3, targets, features[:, 2])  # a greedy decoy
    options = {"loss": loss, "rule": mdlcode.Penalty(per_branch=3), "max_size": 3}
    result = mdlcode.select(features, targets, "tree", **options)
    assert (result.predict(features) == targets).all()


@pytest.mark.usefixtures("only_histogram_engine")
@pytest.mark.parametrize("max_size", [1, 7, 60, 200])
def test_a_large_tree_uses_its_size_and_keeps_the_constraints(max_size):
    rng = np.random.default_rng(1)
    features = rng.integers(40, size=(3000, 3))
    targets = features[:, 0] + 20 * np.sin(features[:, 1] / 3) + rng.normal(size=3000)
    limits = {"max_size": max_size, "min_samples_leaf": 4, "monotonic": {"x0": 1}}
    rule = mdlcode.Penalty(per_branch=1)
    result = mdlcode.select(features, targets, "tree", loss="squared", rule=rule, **limits)
    assert 0.9 * max_size <= result.program.size <= max_size
    predictions = result.predict(features)
    assert (result.predict(features + np.array([3, 0, 0])) >= predictions).all()
    assert np.unique(predictions, return_counts=True)[1].min() >= 4
