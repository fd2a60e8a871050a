"""Each learner against a reference implementation, and each bound on adversarial streams."""

import json
import math
import pickle
from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mdlcode import MDLCodeError, online

seeds = st.integers(0, 10**6)
SIZES = [1, 2, 63, 64, 65, 200]  # both sides of a word boundary


@pytest.mark.parametrize("size", SIZES)
def test_halving_follows_the_majority_of_the_consistent_experts(size):
    rng = np.random.default_rng(size)
    learner, is_consistent = online.Halving(size), np.ones(size, bool)
    for advice in rng.random((60, size)) < rng.random((60, 1)) ** 3:
        expected = 2 * (advice & is_consistent).sum() >= is_consistent.sum()
        assert learner.predict(advice) == learner.predict(online.pack(advice)) == expected
        assert learner.update(advice, advice[-1]).prediction == expected
        is_consistent &= advice == advice[-1]
        assert learner.version_space == np.flatnonzero(is_consistent).tolist()
    assert learner.mistakes <= learner.bound == int(math.log2(size))


@given(seeds, st.integers(1, 40), st.integers(1, 7))
def test_version_space_learners_keep_their_bounds_against_an_adversary(seed, size, n_points):
    rng = np.random.default_rng(seed)
    concepts = online.ConceptClass(rng.random((size, n_points)) < rng.random())
    for learner in online.Halving(concepts), online.StandardOptimal(concepts):
        for x in rng.integers(n_points, size=20).tolist():
            opposite_label = not learner.predict(x)
            is_possible = opposite_label in concepts.table[learner.version_space, x]
            learner.update(x, opposite_label if is_possible else not opposite_label)
        assert learner.mistakes <= learner.bound


def test_bits_past_the_last_expert_are_ignored():
    learner = online.Halving(3)
    assert not learner.predict(np.array([2**64 - 8], np.uint64))


@pytest.fixture(params=["numpy", "compiled"])
def _each_implementation(request, monkeypatch):
    if request.param == "compiled":
        monkeypatch.setattr(online.majority, "_MIN_EXPERTS_TO_COMPILE", 1)


@pytest.mark.usefixtures("_each_implementation")
@pytest.mark.parametrize("beta", [0.5, 0.25, 2.0**-600])
@pytest.mark.parametrize("size", SIZES)
def test_weighted_majority_matches_exact_arithmetic(size, beta):
    rng = np.random.default_rng(size)
    bits = rng.integers(8, 14, size)
    learner = online.WeightedMajority(online.Experts(size, length_bits=bits), beta)
    weights, mistake_counts = (
        np.array([Fraction(1, 2 ** int(b)) for b in bits]),
        np.zeros(size, int),
    )
    for advice, label in zip(rng.random((25, size)) < 0.5, rng.random(25) < 0.5, strict=True):
        vote_margin = (weights[advice].sum() - weights[~advice].sum()) / weights.sum()
        step = learner.update(advice, label)
        assert step.prediction == (vote_margin >= 0) or 0 < abs(vote_margin) < 1e-14
        weights[advice != label] *= Fraction(beta)
        mistake_counts += advice != label
        assert weights[learner.best_expert_index] == weights.max()
    assert learner.expert_mistakes.tolist() == mistake_counts.tolist()
    assert learner.weights == pytest.approx((weights / weights.sum()).astype(float))


@settings(max_examples=60)
@given(seeds, st.integers(1, 80), st.floats(1e-9, 0.999), st.booleans(), st.booleans())
def test_weighted_majority_keeps_its_bound_at_every_step(
    seed, size, beta, is_coded, is_adversarial
):
    rng = np.random.default_rng(seed)
    bits = -np.log2(rng.dirichlet(np.ones(size + 1))[1:]) if is_coded else None
    experts = online.Experts(size, length_bits=bits)
    deterministic = online.WeightedMajority(experts, beta)
    randomised = online.RandomisedWeightedMajority(experts, beta, seed)
    for advice in rng.random((50, size)) < 0.5:
        label = (
            not deterministic.predict(advice)
            if is_adversarial
            else advice[0] ^ (rng.random() < 0.1)
        )
        step = deterministic.update(advice, label)
        assert step.mistakes <= step.bound
        randomised.update(advice, label)
        assert randomised.expected_mistakes <= randomised.bound


def test_the_factor_2_4_is_broken_and_the_true_factor_is_not():
    """Each round the heaviest experts err, as few as hold more than half the weight."""
    learner = online.WeightedMajority(1024)
    for _ in range(9713):
        mistake_counts = learner.expert_mistakes
        order = np.argsort(mistake_counts, kind="stable")
        cumulative_weights = np.cumsum(0.5 ** (mistake_counts[order] - mistake_counts.min()))
        advice = np.zeros(1024, bool)
        advice[
            order[
                : np.searchsorted(cumulative_weights, cumulative_weights[-1] / 2, side="right") + 1
            ]
        ] = True
        learner.update(advice, False)
    k = learner.expert_mistakes.min()
    assert (learner.mistakes, k) == (9713, 4037)
    assert 2.4 * (k + 10) < learner.mistakes <= learner.bound


@pytest.mark.usefixtures("_each_implementation")
def test_an_expert_whose_weight_underflowed_can_recover():
    learner = online.WeightedMajority(2)
    learner.run([([0, 1], 0)] * 1500 + [([0, 1], 1)] * 1600)
    assert (learner.mistakes, learner.best_expert_index) == (1501, 1)


@pytest.mark.usefixtures("_each_implementation")
def test_beta_zero_is_halving():
    advice = np.random.default_rng(0).random((30, 500)) < 0.5
    traces = [
        learner.run(advice, advice[:, 7])
        for learner in (online.WeightedMajority(500, beta=0), online.Halving(500))
    ]
    assert [step.prediction for step in traces[0]] == [step.prediction for step in traces[1]]


def test_randomised_mistakes_average_to_their_expectation():
    advice = np.random.default_rng(0).random((40, 5)) < 0.5
    traces = [
        online.RandomisedWeightedMajority(5, 0.8, seed).run(advice, advice[:, 0])
        for seed in range(150)
    ]
    mean = np.mean([trace.mistakes for trace in traces])
    assert mean == pytest.approx(traces[0].expected_mistakes, abs=0.6)


@pytest.mark.parametrize("n", [1, 4, 100])
def test_find_s_can_be_made_to_reach_its_bound(n):
    stream = [(np.arange(n) < ones, True) for ones in range(n + 1)]
    trace = online.FindS(n).run(stream)
    assert trace.mistakes == trace.bound == n + 1


def is_covered(conjunction, point):
    return all(point["abc".index(name)] == value for name, value in conjunction.items())


@given(seeds)
def test_the_boundaries_are_those_of_the_enumerated_version_space(seed):
    rng = np.random.default_rng(seed)
    attributes = {"a": [0, 1], "b": [0, 1, 2], "c": [0, 1, 2]}
    points = list(product(*attributes.values()))
    version_space = [
        {name: value for name, value in zip("abc", values, strict=True) if value is not None}
        for values in product(*([None, *values] for values in attributes.values()))
    ]
    target, learner = (
        version_space[rng.integers(len(version_space))],
        online.CandidateElimination(attributes),
    )
    for index in rng.integers(len(points), size=12):
        label = is_covered(target, points[index])
        step = learner.update(points[index], label)
        assert label or not step.is_mistake
        version_space = [h for h in version_space if is_covered(h, points[index]) == label]
        most_general = [
            h for h in version_space if not any(g.items() < h.items() for g in version_space)
        ]
        assert sorted(map(str, learner.general)) == sorted(map(str, most_general))
        assert learner.specific in (None, max(version_space, key=len))
        for point in points:
            votes = {is_covered(h, point) for h in version_space} | (
                {False} if learner.specific is None else set()
            )
            assert learner.consensus(point) == (votes.pop() if len(votes) == 1 else None)
    assert learner.mistakes <= learner.bound == 4


def test_a_huge_g_boundary_is_refused_and_recovers():
    learner = online.CandidateElimination(40)
    learner.update([1] * 40, True)
    learner.run((np.arange(40) // 2 != pair, False) for pair in range(20))
    with pytest.raises(MDLCodeError, match="G boundary grew"):
        _ = learner.general
    learner.update(np.arange(40) % 2, True)
    assert learner.general == [learner.specific]


@pytest.mark.parametrize(
    "create_learner",
    [
        lambda: online.FindS(2),
        lambda: online.CandidateElimination(2),
        lambda: online.Halving(online.ConceptClass.conjunctions(2)),
        lambda: online.StandardOptimal(online.ConceptClass.conjunctions(2)),
        lambda: online.WeightedMajority(online.ConceptClass.conjunctions(2), beta=0),
    ],
)
def test_an_inconsistent_stream_names_the_example_and_keeps_the_state(create_learner):
    learner = create_learner()
    before = learner.run([((0, 0), False), ((0, 1), True)])
    with pytest.raises(online.InconsistentStreamError, match=r"Example 3 \(\(1, 0\)") as caught:
        learner.update((1, 0), True)
    assert learner.trace == before
    assert pickle.loads(pickle.dumps(caught.value)).step == 3
    assert json.loads(json.dumps(before.to_dict()))["n_examples"] == 2


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda: online.WeightedMajority(3, beta=1), "beta must be below 1"),
        (lambda: online.WeightedMajority(3, beta=-0.1), "beta must be"),
        (lambda: online.Halving(0), "number of experts"),
        (lambda: online.Halving([1, 2]), "must be callable"),
        (lambda: online.Halving(3).predict([1, 0]), "need 3 predictions"),
        (lambda: online.Halving(2).predict([0.3, 1]), "only True or False"),
        (lambda: online.Halving(2).update([0, 1], "yes"), "label must be"),
        (lambda: online.Halving(2).run([[0, 1]], [1, 1]), "more labels"),
        (lambda: online.Halving([str]).predict(1), "An expert's prediction"),
        (lambda: online.Experts(3, length_bits=[1, 1, 1]), "sum to 1.5"),
        (lambda: online.FindS(2).predict((1, 2)), "not a value of 'x2'"),
        (lambda: online.FindS(2).predict((1,)), "needs 2 values"),
    ],
)
def test_bad_input_is_refused(action, message):
    with pytest.raises(MDLCodeError, match=message):
        action()
