"""Each simulation selects the best of 64 hypotheses, and must fail without their 6 bits."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from mdlcode.bounds import auc_lower_bound, binomial_bound, recall_sample_size, wilks_rank

with_and_without_bits = pytest.mark.parametrize(("bits", "is_valid"), [(6, True), (0, False)])


@given(st.integers(1, 300) | st.integers(1, 10**9), st.floats(0.01, 0.999), st.floats(0, 5000))
def test_wilks_rank_is_the_least_certified_rank(m, coverage, bits):
    rank = wilks_rank(m, coverage, bits)
    if rank is None:
        assert binomial_bound(0, m, bits) > 1 - coverage
    else:
        assert binomial_bound(m - rank, m, bits) <= 1 - coverage
        assert binomial_bound(m - rank + 1, m, bits) > 1 - coverage


def test_wilks_rank_matches_the_tolerance_limit_tables():
    ranks = [wilks_rank(m, 0.95, 0) for m in (0, 58, 59, 92, 93, 124)]
    assert ranks == [None, None, 59, 92, 92, 122]


@pytest.mark.parametrize(
    ("bits", "offset", "is_valid"), [(6, 0, True), (0, 0, False), (6, 1, False)]
)
def test_narrowest_interval_has_its_coverage(bits, offset, is_valid):
    # A uniform residual equals its own coverage.
    residuals = np.sort(np.random.default_rng(0).random((400, 64, 150)))
    radii = residuals[:, :, wilks_rank(150, 0.9, bits) - 1 - offset].min(axis=1)
    assert ((radii < 0.9).mean() <= 0.05) == is_valid


@given(st.floats(0, 5000), st.floats(1e-6, 0.999))
def test_recall_sample_size_is_the_least_that_suffices(bits, miss_rate):
    m = recall_sample_size(bits, miss_rate)
    assert binomial_bound(0, m, bits) <= miss_rate
    assert m == 1 or binomial_bound(0, m - 1, bits) > miss_rate


@with_and_without_bits
def test_insufficient_recall_is_rarely_certified(bits, is_valid):
    m = recall_sample_size(bits, miss_rate=0.1)
    miss_counts = np.random.default_rng(0).binomial(m, 0.105, size=(4000, 64))
    assert ((miss_counts == 0).any(axis=1).mean() <= 0.05) == is_valid


@with_and_without_bits
def test_highest_sample_auc_is_covered(bits, is_valid):
    # The worst case: each positive is above all negatives with probability 0.7, or else below.
    sample_aucs = np.random.default_rng(0).binomial(80, 0.7, size=(1000, 64)).max(axis=1) / 80
    n_failures = sum(auc_lower_bound(auc, 80, 5000, bits) > 0.7 for auc in sample_aucs)
    assert (n_failures <= 0.05 * 1000) == is_valid


def test_auc_bound_fails_if_all_pairs_count_as_independent():
    rng = np.random.default_rng(0)
    true_auc = stats.norm.cdf(1 / math.sqrt(2))
    sample_aucs = (rng.normal(1, size=(400, 40, 1)) > rng.normal(size=(400, 1, 60))).mean((1, 2))
    assert np.mean([auc_lower_bound(auc, 40, 60, 0) > true_auc for auc in sample_aucs]) <= 0.05
    assert np.mean([auc_lower_bound(auc, 2400, 2400, 0) > true_auc for auc in sample_aucs]) > 0.2


@given(st.floats(0, 1), st.integers(1, 10**9), st.floats(0, 5000))
def test_auc_bound_is_between_the_additive_bound_and_the_sample_auc(auc, n_positives, bits):
    deviation = math.sqrt((bits * math.log(2) + math.log(20)) / (2 * n_positives))
    assert max(0, auc - deviation - 1e-12) <= auc_lower_bound(auc, n_positives, 10**9, bits) <= auc


def test_auc_bound_is_zero_without_both_classes():
    assert auc_lower_bound(1, 0, 100, 0) == 0
