import json
import math
from itertools import count

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Perceptron

from mdlcode import MDLCodeError, bounds, srm
from mdlcode.coding import kraft_sum

X = np.arange(1000) % 64
Y = X >= 21


def create_threshold_class(n):
    """The 2^n thresholds on a grid over 0..63, with their exact learner."""
    thresholds = np.arange(2**n) * 64 / 2**n if n < 7 else np.arange(64)

    def fit_threshold(x, y):
        threshold = thresholds[((x >= thresholds[:, None]) != y).sum(axis=1).argmin()]
        return lambda x: x >= threshold

    return srm.HypothesisClass(fit_threshold, size=2**n, exact=True)


@given(st.integers(0, 10**6), st.integers(1, 300), st.booleans())
def test_singletons_with_code_lengths_give_the_brute_force_minimiser(seed, m, is_sorted):
    rng = np.random.default_rng(seed)
    bits = np.ceil(-np.log2(rng.dirichlet(np.full(40, 0.1)) + 1e-60) - 1e-9).astype(int) + 1
    bits = np.sort(bits) if is_sorted else bits
    assert kraft_sum(bits.tolist()) <= 1
    y = rng.integers(3, size=m)
    table = np.where(rng.random((40, m)) < rng.random((40, 1)), y, 0)
    objectives = [
        (row != y).mean() + math.sqrt((length * math.log(2) + math.log(2 / 0.05)) / (2 * m))
        for row, length in zip(table, bits, strict=True)
    ]
    hypotheses = [row.take for row in table]
    result = srm.minimise(srm.singletons(hypotheses), range(m), y, weights=srm.CodeLengths(bits))
    assert result.choice.n == np.argmin(objectives) + 1
    assert result.objective == pytest.approx(min(objectives), rel=1e-12)
    assert result.optimal


@pytest.mark.parametrize("kind", ["basel", "geometric", "elias"])
def test_an_infinite_union_stops_at_the_minimiser_of_the_formula(kind):
    result = srm.minimise(create_threshold_class, X, Y, weights=kind, growing=True)
    objectives = [
        (create_threshold_class(n).learner(X, Y)(X) != Y).mean()
        + bounds.srm_finite_epsilon(2**n, 1000, kind=kind, n=n)
        for n in range(1, 60)
    ]
    assert result.objective == pytest.approx(min(objectives))
    assert [row.objective for row in result.table] == pytest.approx(objectives[: len(result.table)])
    assert result.optimal
    assert len(result.table) < 15
    n = result.choice.n
    assert result.sample_size == bounds.srm_finite_sample_size(2**n, 0.1, kind=kind, n=n)
    assert result.nonuniform_cost == pytest.approx(bounds.nonuniform_cost(0.1, kind, n), abs=1)
    assert (result.predict(X) != Y).sum() == result.n_errors
    assert json.loads(json.dumps(result.to_dict()))["choice"]["n"] == n


def test_a_small_late_class_is_found_unless_growing_is_set():
    late = srm.HypothesisClass(lambda x, y: lambda x: x >= 21, size=1, name="late", exact=True)
    classes = [create_threshold_class(6), create_threshold_class(500), late]
    result = srm.minimise(classes, X, Y, weights="uniform")
    assert [row.name for row in result.table] == ["class 1", "late"]
    assert result.choice.name == "late"
    with pytest.raises(MDLCodeError, match="not growing"):
        srm.minimise([create_threshold_class(2), late], X, Y, growing=True)


def test_a_truncated_search_does_not_claim_the_minimum():
    never = (lambda x: x < 0 for _ in count())
    result = srm.minimise(srm.singletons(never), X[:50], Y[:50])
    assert not result.complete
    assert not result.optimal
    assert "might win" in str(result)


def test_max_classes_makes_the_union_finite():
    result = srm.minimise(create_threshold_class, X, Y, weights="uniform", max_classes=3)
    assert [row.weight for row in result.table] == pytest.approx([1 / 3] * 3)
    assert result.optimal


def test_weights_as_a_list_a_function_or_lengths_agree():
    shares = [0.5**n for n in range(1, 30)]
    equivalent_weights = ["geometric", shares, lambda n: 0.5**n, srm.CodeLengths(lambda n: n)]
    results = [
        srm.minimise(create_threshold_class, X, Y, weights=w, growing=True)
        for w in equivalent_weights
    ]
    assert [r.objective for r in results] == pytest.approx([results[0].objective] * 4)
    assert all(result.optimal for result in results)


def test_a_class_of_weight_zero_is_never_chosen():
    result = srm.minimise(
        [create_threshold_class(6), create_threshold_class(1)], X, Y, weights=[0, 1]
    )
    assert [row.n for row in result.table] == [2]


def test_a_scikit_learn_classifier_is_copied_and_counts_as_inexact():
    estimator = Perceptron(random_state=0)
    result = srm.minimise([srm.HypothesisClass(estimator, vc=2)], X[:, None] - 20.0, Y ^ (X == 3))
    assert not hasattr(estimator, "coef_")
    assert result.choice.penalty == pytest.approx(bounds.srm_vc_epsilon(2, 1000))
    assert (result.exact, result.optimal) == (False, False)


def test_a_hypothesis_that_a_later_learner_overwrites_is_refused():
    shared = {}

    def create_learner(threshold):
        return lambda x, y: (
            shared.update(threshold=threshold) or (lambda x: x >= shared["threshold"])
        )

    classes = [srm.HypothesisClass(create_learner(threshold), size=1) for threshold in (18, 50)]
    with pytest.raises(MDLCodeError, match="has changed"):
        srm.minimise(classes, X, Y)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weights": [0.6, 0.6]}, "sum to 1.2"),
        ({"weights": [1]}, "2 classes but 1 weights"),
        ({"weights": [-1, 1]}, "A weight must be"),
        ({"weights": [0, 0]}, "Every weight is 0"),
        ({"weights": srm.CodeLengths([0, 1])}, "sum to 1.5"),
        ({"weights": "bazel"}, "Did you mean 'basel'"),
        (
            {"classes": create_threshold_class, "weights": lambda n: 6 / (math.pi * n * n)},
            "A weight must be",
        ),
        ({"classes": create_threshold_class, "weights": lambda n: 0.11 / n}, "sum to 1.07"),
        ({"classes": create_threshold_class, "weights": "uniform"}, "needs a finite union"),
        ({"classes": create_threshold_class, "max_classes": 10**9}, "max_classes .* to 1,000,000"),
        ({"classes": []}, "no classes"),
        ({"classes": [len]}, "must be a HypothesisClass"),
        ({"classes": srm.singletons([lambda x: x[:, None] > 3])}, "one label for each"),
        ({"classes": [srm.HypothesisClass(len, vc=1)], "y": X % 3}, "two labels"),
        ({"y": Y[:5]}, "as many rows"),
        ({"delta": 1}, "delta must be"),
        ({"epsilon": 0}, "epsilon must be"),
    ],
)
def test_bad_input_is_refused(options, message):
    with pytest.raises(MDLCodeError, match=message):
        srm.minimise(
            **{"classes": [create_threshold_class(1), create_threshold_class(2)], "x": X, "y": Y}
            | options
        )


@pytest.mark.parametrize("capacity", [{}, {"size": 2, "vc": 1}, {"size": 0}, {"vc": -1}])
def test_a_class_needs_one_valid_capacity(capacity):
    with pytest.raises(MDLCodeError):
        srm.HypothesisClass(len, **capacity)


def test_the_bound_and_competitiveness_hold_in_simulation():
    """Labels are x ≥ 21, flipped a fifth of the time, so every true error is known exactly."""
    points, delta, n_failures = np.arange(64), 0.2, 0

    def compute_true_error(hypothesis):
        return 0.2 + 0.6 * (hypothesis(points) != (points >= 21)).mean()

    best = {
        n: compute_true_error(create_threshold_class(n).learner(points, points >= 21))
        for n in range(1, 9)
    }
    oracle_bound = min(best[n] + 2 * bounds.srm_finite_epsilon(2**n, 300, delta, n=n) for n in best)
    for seed in range(200):
        rng = np.random.default_rng(seed)
        x = rng.integers(64, size=300)
        y = (x >= 21) ^ (rng.random(300) < 0.2)
        result = srm.minimise(create_threshold_class, x, y, delta=delta, growing=True)
        n_failures += compute_true_error(result.hypothesis) > min(result.bound, oracle_bound)
        assert result.bound < 0.45
    assert n_failures <= delta * 200
