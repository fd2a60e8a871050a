"""Properties of all formulas, and validation of their arguments."""

import json
import math
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mdlcode import MDLCodeError, bounds
from mdlcode.bounds.catalogue import list_formulas
from mdlcode.bounds.solve import find_min_integer
from mdlcode.utils.formatting import format_rounded_up

CASES = json.loads(Path(__file__).with_name("reference_values.json").read_text())
VALID_ARGUMENTS = {case["formula"]: case["args"] for case in CASES} | {
    "mdl_cutoff_bits": {"objective": 0.3, "m": 100, "delta": 0.05},
    "srm_finite_epsilon": {"size": 5, "m": 100, "delta": 0.05, "kind": "basel", "n": 2},
    "betting_bound": {"losses": [0.1, 0.5], "bits": 3, "delta": 0.05, "counts": [7, 2]},
    "wilks_rank": {"m": 1000, "coverage": 0.9, "bits": 3, "delta": 0.05},
    "recall_sample_size": {"bits": 3, "miss_rate": 0.1, "delta": 0.05},
    "auc_lower_bound": {"auc": 0.9, "positives": 10**8, "negatives": 10**9, "bits": 3},
    "realisable_sample_size": {"size": 973, "epsilon": 0.1, "delta": 0.05},
    "agnostic_sample_size": {"size": 973, "epsilon": 0.1, "delta": 0.05},
    "perceptron_bound": {"radius": 2, "gamma": 0.5, "deviation": 1},
    "winnow_bound": {"variables": 8, "relevant": 2, "attribute_errors": 1},
    "find_s_bound": {"variables": 4},
    "randomised_wm_bound": {"k": 1, "n": 4, "beta": 0.5},
}
each_formula = pytest.mark.parametrize("formula", list_formulas(), ids=lambda formula: formula.name)


@each_formula
def test_each_formula_states_its_assumptions(formula):
    assert formula.assumptions.startswith("Assumes")


@each_formula
def test_each_argument_is_checked(formula):
    arguments = VALID_ARGUMENTS[formula.name]
    for name, valid_value in arguments.items():
        for invalid_value in -1, math.nan, math.inf, "3", True:
            argument = (
                [invalid_value] * len(valid_value)
                if isinstance(valid_value, list)
                else invalid_value
            )
            with pytest.raises(MDLCodeError):
                formula.function(**arguments | {name: argument})


@each_formula
def test_each_formula_is_finite_at_a_billion_rows_and_a_million_bits(formula):
    arguments = dict(VALID_ARGUMENTS[formula.name])
    for name, extreme_value in {
        "m": 10**9,
        "bits": 10**6,
        "size": 2**10**6,
        "delta": 1e-300,
    }.items():
        if name in arguments:
            is_list = isinstance(arguments[name], list)
            arguments[name] = [extreme_value] * len(arguments[name]) if is_list else extreme_value
    assert 0 < formula.function(**arguments) < math.inf


@given(st.integers(0, 10**5), st.floats(1e-3, 0.99), st.floats(1e-9, 0.5))
def test_sample_sizes_are_the_least_that_suffice(d, epsilon, delta):
    for compute_sample_size, compute_epsilon, capacity in [
        (bounds.vc_sample_size, bounds.vc_epsilon, d),
        (bounds.finite_sample_size, bounds.finite_epsilon, d + 1),
    ]:
        m = compute_sample_size(capacity, epsilon, delta)
        assert compute_epsilon(capacity, m, delta) <= epsilon
        assert m == 1 or compute_epsilon(capacity, m - 1, delta) > epsilon


@pytest.mark.parametrize("kind", ["basel", "geometric", "elias"])
def test_weights_sum_to_just_under_one(kind):
    assert 0.999 < math.fsum(bounds.weight(kind, n) for n in range(1, 4096)) <= 1 + 1e-15


@given(st.integers(0, 50), st.floats(0, 100), st.floats(1e-4, 0.9))
def test_solving_for_m_gives_the_least_m(errors, bits, target):
    m = bounds.solve_for_m(bounds.binomial_bound, target, errors=errors, bits=bits)
    assert bounds.binomial_bound(errors, m, bits) <= target
    assert m == 1 or bounds.binomial_bound(errors, m - 1, bits) > target


@given(st.integers(-5, 120), st.integers(0, 100), st.integers(0, 100))
def test_bisection_agrees_with_linear_search(threshold, start, limit):
    expected = next((n for n in range(start, limit + 1) if n >= threshold), None)
    assert find_min_integer(lambda n: n >= threshold, start, limit) == expected


def test_a_class_with_no_rows_contributes_its_full_share():
    bound = bounds.balanced_hoeffding_bound([0, 0], [10**9, 0], 0)
    assert bound == pytest.approx(0.5, abs=1e-4)
    assert bounds.balanced_kl_bound([0, 0], [10**9, 0], 0) >= 0.5
    assert bounds.balanced_binomial_bound([0, 0], [10**9, 0], 0) >= 0.5


def test_gibbs_refuses_lengths_that_no_prefix_code_has():
    with pytest.raises(MDLCodeError, match=r"sum to 1\.5"):
        bounds.gibbs_bound([1, 1, 1], [1, 1, 1], lam=1, m=10)


@given(st.floats(0, 1e20))
def test_a_displayed_bound_is_never_below_the_bound(value):
    assert value <= float(format_rounded_up(value)) <= value * 1.001 + 1e-320
