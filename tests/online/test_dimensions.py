import math
from functools import cache
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mdlcode import MDLCodeError, online
from mdlcode.online import ConceptClass


@st.composite
def draw_class(draw):
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    shape = rng.integers(1, 30), rng.integers(1, 8)
    return ConceptClass(rng.random(shape) < rng.uniform(0.1, 0.9))


def iterate_splits(subset):
    for x in range(len(next(iter(subset)))):
        true_subset = frozenset(concept for concept in subset if concept[x])
        if true_subset and true_subset != subset:
            yield subset - true_subset, true_subset


@cache
def compute_reference_littlestone(subset):
    return max(
        (1 + min(map(compute_reference_littlestone, sides)) for sides in iterate_splits(subset)),
        default=0,
    )


@cache
def compute_reference_halving(subset, tie):
    max_mistakes = 0
    for false_subset, true_subset in iterate_splits(subset):
        prediction = (
            tie if len(true_subset) == len(false_subset) else len(true_subset) > len(false_subset)
        )
        max_mistakes = max(
            max_mistakes,
            compute_reference_halving(false_subset, tie) + prediction,
            compute_reference_halving(true_subset, tie) + (not prediction),
        )
    return max_mistakes


def is_shattered(table, points):
    return len({tuple(row) for row in table[:, list(points)]}) == 2 ** len(points)


@settings(max_examples=200)
@given(draw_class(), st.booleans())
def test_the_chain_holds_and_each_dimension_matches_its_definition(concepts, tie):
    chain, table = online.chain(concepts, tie), concepts.table
    subset = frozenset(map(tuple, table.tolist()))
    assert chain.vc <= chain.littlestone <= chain.halving <= math.log2(len(subset))
    assert is_shattered(table, chain.shattered)
    assert not any(is_shattered(table, s) for s in combinations(concepts.points, chain.vc + 1))
    assert (
        chain.littlestone
        == online.littlestone_dim(concepts)
        == compute_reference_littlestone(subset)
    )
    assert chain.halving == compute_reference_halving(subset, tie)


@given(draw_class())
def test_every_path_of_the_mistake_tree_is_labelled_by_its_leaf(concepts):
    def check_subtree(tree, path):
        if tree.concept is not None:
            assert len(path) == online.littlestone_dim(concepts)
            assert all(tree.concept[x] == label for x, label in path)
        else:
            check_subtree(tree.if_false, [*path, (tree.point, "0")])
            check_subtree(tree.if_true, [*path, (tree.point, "1")])

    check_subtree(online.mistake_tree(concepts), [])


@given(draw_class())
def test_the_adversary_forces_opt_mistakes_with_labels_from_the_class(concepts):
    for learner_type in online.Halving, online.StandardOptimal, online.WeightedMajority:
        learner = learner_type(concepts)
        attack = online.force_mistakes(learner, concepts)
        assert learner.mistakes == attack.mistakes == online.littlestone_dim(concepts)
        assert all(attack.target[x] == "01"[label] for x, label in attack.stream)


def test_the_adversary_plays_find_s():
    learner = online.FindS(3)
    assert online.force_mistakes(learner, ConceptClass.conjunctions(3)).mistakes == 4
    assert learner.mistakes == 4


@pytest.mark.parametrize(
    ("concepts", "expected"),
    [
        (ConceptClass.thresholds(7), (1, 3, 3, 3)),
        (ConceptClass.singletons(8), (1, 1, 1, 3)),
        (ConceptClass.thresholds(255), (1, 8, 8, 8)),
        (["0"], (0, 0, 0, 0)),
    ],
)
def test_known_chains(concepts, expected):
    chain = online.chain(concepts)
    assert (chain.vc, chain.littlestone, chain.halving, chain.log2_size) == expected


@pytest.mark.parametrize(
    "function",
    [online.vc_dim, online.littlestone_dim, online.halving_worst_case, online.StandardOptimal],
)
def test_a_class_too_large_for_the_work_allowed_is_refused(function):
    table = np.random.default_rng(0).random((1000, 200)) < 0.3
    with pytest.raises(online.ClassTooLargeError, match="Raise max_work"):
        function(table, max_work=2000)


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda: ConceptClass.thresholds(10**9), "too large"),
        (lambda: ConceptClass([]), "at least one concept"),
        (lambda: ConceptClass(["01", "011"]), "one length"),
        (lambda: ConceptClass(["0x"]), "only True or False"),
        (lambda: ConceptClass(["01"], points="aa"), "each once"),
        (lambda: online.Halving(ConceptClass(["01"])).predict(2), "not one of"),
    ],
)
def test_bad_classes_are_refused(action, message):
    with pytest.raises(MDLCodeError, match=message):
        action()
