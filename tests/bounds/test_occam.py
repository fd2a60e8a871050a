import math
import subprocess
import sys
from decimal import Decimal, localcontext

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy import stats

from mdlcode import MDLCodeError, bounds

deltas = st.sampled_from([1e-300, 1e-9, 0.01, 0.05, 0.5, 0.51, 0.9, 1 - 1e-12])
lengths = st.one_of(st.just(0), st.floats(0, 200), st.floats(0, 1e6))


@st.composite
def draw_sample(draw, max_errors=10**9):
    m = draw(st.integers(1, 10 ** draw(st.integers(0, 9))))
    errors = draw(st.integers(0, min(m, max_errors)))
    return (m - errors if m <= max_errors and draw(st.booleans()) else errors), m


def compute_exact_log_tail(errors, m, p):
    with localcontext(prec=60, Emin=-(10**15), Emax=10**15):
        p = Decimal(p)
        term = total = Decimal(1)
        for i in range(errors):
            term *= (m - i) * p / ((i + 1) * (1 - p))
            total += term
        return total.ln() + m * (1 - p).ln()


def compute_exact_kl(errors, m, p):
    with localcontext(prec=60):
        q, p = Decimal(errors) / m, Decimal(p)
        return sum(a * (a / b).ln() for a, b in [(q, p), (1 - q, 1 - p)] if a)


def compute_exact_budget(bits, delta):
    return Decimal(bits) * Decimal(2).ln() - Decimal(delta).ln()


@settings(max_examples=400)
@given(draw_sample(max_errors=2000), lengths, deltas)
def test_binomial_bound_is_never_below_the_exact_root_and_barely_above(sample, bits, delta):
    bound, budget = bounds.binomial_bound(*sample, bits, delta), compute_exact_budget(bits, delta)
    assert bound == 1 or compute_exact_log_tail(*sample, bound) <= -budget
    assert compute_exact_log_tail(*sample, bound * (1 - 1e-12)) > -budget or sample[0] == sample[1]


@settings(max_examples=400)
@given(draw_sample(), lengths, deltas)
@example((3, 6), 0, 0.9999999999991951)
def test_kl_bound_is_never_below_the_exact_root_and_barely_above(sample, bits, delta):
    errors, m = sample
    bound, budget = bounds.kl_bound(errors, m, bits, delta), compute_exact_budget(bits, delta) / m
    assert bound == 1 or compute_exact_kl(errors, m, bound) >= budget
    below = bound * (1 - 1e-12)
    assert below < errors / m or compute_exact_kl(errors, m, below) < budget


@given(draw_sample(), st.floats(0, 300), st.floats(1e-6, 0.999))
@example((5 * 10**8, 10**9), 0, 0.5)
def test_binomial_bound_is_a_beta_quantile(sample, bits, delta):
    errors, m = sample
    expected = stats.beta.isf(delta * 2**-bits, errors + 1, m - errors) if errors < m else 1
    if not math.isnan(expected):  # SciPy returns NaN for some far tails
        assert bounds.binomial_bound(errors, m, bits, delta) == pytest.approx(expected, rel=1e-7)


@settings(max_examples=400)
@given(draw_sample(), lengths, deltas)
@example((499_960_000, 10**9), 0, 0.05)
def test_the_four_bounds_are_ordered(sample, bits, delta):
    formulas = [bounds.binomial_bound, bounds.kl_bound, bounds.hoeffding_bound, bounds.mdl_bound]
    values = [formula(*sample, bits, delta) for formula in formulas]
    assert values == sorted(values)


@given(draw_sample(), lengths, deltas)
def test_binomial_bound_grows_with_errors_and_bits(sample, bits, delta):
    errors, m = sample
    bound = bounds.binomial_bound(errors, m, bits, delta)
    assert bounds.binomial_bound(min(m, errors + 1), m, bits, delta) >= bound
    assert bounds.binomial_bound(errors, m, bits + 1, delta) >= bound


def test_numpy_scalars_are_read_in_double_precision():
    arguments = np.int16(20), np.int16(30000), np.float32(60)
    for formula in bounds.binomial_bound, bounds.kl_bound, bounds.mdl_bound:
        assert formula(*arguments) == formula(20, 30000, 60)


@pytest.mark.parametrize("delta", [0, 1, -0.1, 5, math.nan, math.inf, "0.05", None, True, 10**400])
def test_delta_outside_the_open_interval_is_refused(delta):
    with pytest.raises(MDLCodeError, match="delta must be"):
        bounds.check_delta(delta)


@pytest.mark.parametrize(
    ("arguments", "parameter"),
    [
        ((11, 10, 1), "errors"),
        ((-1, 10, 1), "errors"),
        ((0.5, 10, 1), "errors"),
        ((0, 0, 1), "m"),
        ((0, math.nan, 1), "m"),
        ((0, 10**16, 1), "m"),
        ((0, 10, -1), "bits"),
        ((0, 10, math.inf), "bits"),
    ],
)
def test_arguments_outside_the_assumptions_are_refused(arguments, parameter):
    with pytest.raises(MDLCodeError, match=f"^{parameter} must be"):
        bounds.binomial_bound(*arguments)


def test_import_loads_no_numerical_library():
    script = "import sys, mdlcode.bounds; print({'numpy', 'scipy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
