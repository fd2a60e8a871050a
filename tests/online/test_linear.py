"""The Perceptron and Winnow against reference implementations and adaptive adversaries."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import Perceptron as ReferencePerceptron

from mdlcode import MDLCodeError, bounds, online
from mdlcode.online import linear

seeds = st.integers(0, 10**6)


def run_adversary(learner, examples, labels, max_rounds=400):
    """Present a misclassified example in every round, while there is one."""
    for _ in range(max_rounds):
        pairs = zip(examples, labels, strict=True)
        mistake = next(((x, label) for x, label in pairs if learner.predict(x) != label), None)
        if mistake is None:
            return
        step = learner.update(*mistake)
        assert step.is_mistake
        assert step.mistakes <= step.bound


@settings(max_examples=15)
@given(seeds, st.integers(1, 6), st.floats(0.05, 0.5))
def test_perceptron_keeps_novikoffs_bound_against_an_adversary(seed, n_features, gamma):
    rng = np.random.default_rng(seed)
    direction = rng.normal(size=n_features)
    direction /= np.linalg.norm(direction)
    examples, signs = rng.uniform(-1, 1, (30, n_features)), rng.choice([-1, 1], 30)
    examples += np.outer(signs * gamma - examples @ direction, direction)  # exactly on the margin
    learner = online.Perceptron(n_features, fit_intercept=False)
    run_adversary(learner, examples, signs > 0)
    radius = np.linalg.norm(examples, axis=1).max()
    assert learner.mistakes <= bounds.perceptron_bound(radius, gamma)


def test_perceptron_attains_its_bound_on_orthogonal_examples():
    trace = online.Perceptron(25, fit_intercept=False).run(np.eye(25), [False] * 25)
    assert trace.mistakes == 25 <= trace.bound < 25.001
    assert bounds.perceptron_bound(1, 0.2) == pytest.approx(25)


@settings(max_examples=25)
@given(seeds, st.integers(1, 200), st.integers(0, 4))
def test_winnow_keeps_its_bound_against_an_adversary(seed, n_features, n_relevant):
    rng, n_relevant = np.random.default_rng(seed), min(n_relevant, n_features)
    examples = rng.random((60, n_features)) < rng.random((60, 1))
    examples[:, :n_relevant] = rng.integers(-n_relevant, n_relevant + 1, (60, 1)) == np.arange(
        n_relevant
    )
    learner = online.Winnow(n_features)
    run_adversary(learner, examples, examples[:, :n_relevant].any(axis=1))
    assert learner.mistakes <= bounds.winnow_bound(n_features, n_relevant)


def test_winnow_needs_a_logarithmic_number_of_mistakes_per_relevant_feature():
    learner = online.Winnow(1024)
    run_adversary(learner, np.eye(3, 1024), [True] * 3)
    assert learner.mistakes == 3 * 10


@settings(max_examples=10)
@given(seeds, st.integers(1, 12))
@pytest.mark.parametrize("learner_type", [online.Perceptron, online.Winnow])
def test_bound_holds_when_every_prediction_is_contradicted(learner_type, seed, n_features):
    learner = learner_type(n_features)
    for example in np.random.default_rng(seed).random((100, n_features)) < 0.4:
        step = learner.update(example, not learner.predict(example))
        assert step.number == step.mistakes <= step.bound


@pytest.mark.parametrize("learner_type", [online.Perceptron, online.Winnow])
def test_bound_counts_noise_after_the_comparator_is_fixed(learner_type, monkeypatch):
    monkeypatch.setattr(linear, "_MAX_STORED_EXAMPLES", 40)
    learner, examples = learner_type(4), np.random.default_rng(0).random((600, 4)) < 0.5
    noiseless_bound = learner.run(examples[:100], examples[:100, 0]).bound
    trace = learner.run((example, not learner.predict(example)) for example in examples[100:])
    assert noiseless_bound < trace.mistakes <= trace.bound


def test_perceptron_agrees_with_scikit_learn():
    rng = np.random.default_rng(0)
    examples = rng.normal(size=(200, 5))
    labels = examples[:, 0] + rng.normal(size=200) > 0.5
    labels[0] = False  # the two differ on a tie, which occurs only in the first round
    reference = ReferencePerceptron(shuffle=False).partial_fit(examples, labels, [False, True])
    learner = online.Perceptron(5)
    learner.run(examples, labels)
    assert [*learner.weights, learner.bias] == pytest.approx(
        [*reference.coef_[0], *reference.intercept_]
    )


def test_winnow_weight_recovers_from_underflow():
    learner = online.Winnow(["a", "b"])
    learner.run([([1, 0], True), ([1, 1], False)] * 1100)
    assert learner.weights[1] == 0
    learner.run([({"b": 1, "a": 0}, True)] * 1200)
    assert learner.weights[1] == 2


@pytest.mark.parametrize(
    ("learner_type", "example", "message"),
    [
        (online.Perceptron, [1], "needs 2 values"),
        (online.Perceptron, [1, np.nan], "finite numbers"),
        (online.Perceptron, [1, "red"], "must hold numbers"),
        (online.Perceptron, {"x1": 1}, "no value for 'x2'"),
        (online.Winnow, [1, 0.5], "only True or False"),
        (online.Winnow, [1, 0, 1], "needs 2 values"),
    ],
)
def test_invalid_example_is_refused_and_changes_nothing(learner_type, example, message):
    learner = learner_type(2)
    with pytest.raises(MDLCodeError, match=message):
        learner.update(example, False)
    assert learner.trace == learner_type(2).trace
