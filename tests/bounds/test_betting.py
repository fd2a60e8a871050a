import math
from decimal import Decimal, localcontext

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from mdlcode import MDLCodeError
from mdlcode.bounds import betting_bound, kl_bound

BET_FRACTIONS = [2.0**-power for power in range(1, 13)] + [3 / 4, 7 / 8, 15 / 16, 1]


def compute_exact_log_wealth(losses, counts, mean, weights=None):
    weights = weights or [1] * len(losses)
    with localcontext(prec=60, Emin=-(10**15), Emax=10**15):
        payoffs = [
            1 - Decimal(weight) + Decimal(weight) * (1 - Decimal(loss)) / (1 - Decimal(mean))
            for loss, weight in zip(losses, weights, strict=True)
        ]
        wealths = [
            math.prod((1 - c + c * payoff) ** n for payoff, n in zip(payoffs, counts, strict=True))
            for c in map(Decimal, BET_FRACTIONS)
        ]
        return (sum(wealths) / len(wealths)).ln()


@settings(max_examples=200)
@given(
    st.dictionaries(st.floats(0, 1), st.integers(1, 9) | st.integers(1, 10**9), min_size=1),
    st.sampled_from([0, 1, 40, 5000, 10**6]),
    st.sampled_from([1e-300, 0.05, 0.999]),
)
@example({0.0: 1}, 0, 0.05)
@example({0.0: 10**9}, 0, 0.05)
@example({1.0: 10**9}, 5000, 0.05)
@example({0.3: 10**9}, 0, 0.999)
@example({0.3: 10**12}, 0, 0.05)
@example({0.0: 1, 1.0: 10**9}, 0, 0.05)
@example({1 - 2**-53: 3, 1.0: 1}, 0, 0.05)
def test_bound_is_at_or_just_above_the_exact_root(histogram, bits, delta):
    losses, counts = list(histogram), list(histogram.values())
    bound = betting_bound(losses, bits, delta, counts)
    budget_nats = Decimal(bits) * Decimal(2).ln() - Decimal(delta).ln()
    assert bound == 1 or compute_exact_log_wealth(losses, counts, bound) >= budget_nats
    assert compute_exact_log_wealth(losses, counts, bound * (1 - 1e-11)) < budget_nats


@given(st.lists(st.tuples(st.floats(0, 1), st.floats(0, 1), st.integers(1, 10**6)), min_size=1))
@example([(1 - 2**-53, 1 - 2**-53, 1), (0.0, 1.0, 100)])
def test_weighted_bound_is_at_or_just_above_the_exact_root(entries):
    losses, weights, counts = zip(*entries, strict=True)
    bound, budget_nats = (
        betting_bound(losses, 0, 0.05, counts, weights),
        -Decimal.from_float(0.05).ln(),
    )
    assert bound == 1 or compute_exact_log_wealth(losses, counts, bound, weights) >= budget_nats
    assert compute_exact_log_wealth(losses, counts, bound * (1 - 1e-11), weights) < budget_nats


@pytest.mark.parametrize("uses_row_weights", [True, False])
def test_weighted_mean_is_covered_only_if_each_row_keeps_its_weight(uses_row_weights):
    """Rare heavy rows carry the loss. Passing weights as counts understates their variance."""
    losses, weights, probabilities = np.array([[0, 1], [0.01, 1], [0.99, 0.01]])
    true_mean = probabilities @ (weights * losses) / (probabilities @ weights)
    n_failures = 0
    for counts in np.random.default_rng(0).multinomial(200, probabilities, size=200):
        if uses_row_weights:
            bound = betting_bound(losses, 0, 0.05, counts, weights)
        else:
            bound = betting_bound(losses, 0, 0.05, 200 * counts * weights / (counts @ weights))
        n_failures += bound < true_mean
    assert (n_failures <= 0.05 * 200) == uses_row_weights


def test_bound_is_one_without_rows_or_weight():
    assert betting_bound([], 0) == betting_bound([0.1], 0, counts=[0]) == 1
    assert betting_bound([0.1, 0.2], 0, weights=[0, 0]) == 1


def test_fractional_counts_interpolate():
    bounds = [betting_bound([0.1], 0, counts=[count]) for count in (21, 20.5, 20)]
    assert bounds[0] < bounds[1] < bounds[2]


def test_counts_are_equivalent_to_repeated_losses():
    rng = np.random.default_rng(0)
    losses, counts = rng.random(9000), rng.integers(0, 3, 9000)
    expected = betting_bound(np.repeat(losses, counts), 20)
    assert betting_bound(losses, 20, counts=counts) == pytest.approx(expected, rel=1e-12)


def test_bound_is_tighter_than_kl_at_low_variance():
    losses = np.minimum(np.random.default_rng(0).normal(size=1000) ** 2 / 16, 1)
    assert betting_bound(losses, 40) < 0.75 * kl_bound(losses.sum(), 1000, 40)


@pytest.mark.parametrize(("bits", "is_valid"), [(10, True), (0, False)])
def test_best_of_1024_hypotheses_is_covered_only_with_its_code_length(bits, is_valid):
    rng = np.random.default_rng(0)
    losses, probabilities = np.array([0, 0.25, 1]), np.array([0.5, 0.3, 0.2])
    n_failures = 0
    for histograms in rng.multinomial(200, probabilities, size=(200, 1024)):
        counts = histograms[(histograms @ losses).argmin()]
        n_failures += betting_bound(losses, bits, 0.05, counts) < probabilities @ losses
    assert (n_failures <= 0.05 * 200) == is_valid


@pytest.mark.parametrize(
    ("losses", "counts", "message"),
    [
        ([[0.1], [0.1, 0.2]], None, "losses must be a list"),
        ([0.5, 1.5], None, "from 0 to 1, not 1.5"),
        ([0.5], [1, 2], "one item per loss"),
        ([0.5], [-1], "counts must be from 0"),
    ],
)
def test_invalid_histogram_is_refused(losses, counts, message):
    with pytest.raises(MDLCodeError, match=message):
        betting_bound(losses, 0, counts=counts)
