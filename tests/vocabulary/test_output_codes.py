"""The codes of REAL, of numeric outputs and of probability vectors."""

import sys
from fractions import Fraction
from itertools import pairwise

import numpy as np
import pytest
from bitarray import bitarray
from hypothesis import example, given
from hypothesis import strategies as st

from mdlcode import MDLCodeError
from mdlcode.coding import StreamError
from mdlcode.vocabulary import Constant, Probabilities
from mdlcode.vocabulary.numeric_outputs import NumericOutputCode
from mdlcode.vocabulary.probabilities import DENOMINATORS, ProbabilityCode
from mdlcode.vocabulary.reals import RealCode, list_real_roundings, round_reals
from mdlcode.vocabulary.values import LabelCode

finite_floats = st.floats(allow_nan=False, allow_infinity=False)
suffixes = st.text("01", max_size=8).map(bitarray)
PRICES = np.random.default_rng(0).lognormal(12, 1, 200)


def make_probability_code(labels, is_closed=False):
    return ProbabilityCode(LabelCode(dict.fromkeys(labels, 1), is_closed, list(labels)))


def assert_round_trip(code, token, suffix):
    codeword = code.encode(token)
    assert code.read(codeword + suffix) == (token, len(codeword))


@pytest.mark.parametrize(
    ("code", "token", "expected"),
    [
        (RealCode(), Constant(0), "1110"),
        (RealCode(), Constant(-0.5), "01110100"),
        (RealCode(), Constant(25), "10000100001101"),
        (NumericOutputCode(range(100, 800)), Constant(400), "10111"),
        (make_probability_code("ab"), Probabilities(("b", "a"), (0.7, 0.3)), "00010"),
    ],
)
def test_codewords_are_stable(code, token, expected):
    assert code.encode(token).to01() == expected


@pytest.mark.parametrize(
    "code",
    [RealCode(), NumericOutputCode(PRICES), *map(make_probability_code, ["", "a", "ab", "abcd"])],
)
def test_exhaustive_decoding_agrees_with_encoding_and_kraft_inequality(code):
    shortest, prefixes = {}, [bitarray()]
    for prefix in prefixes:
        try:
            shortest.setdefault(code.read(prefix)[0], len(prefix))
        except StreamError as error:
            if error.position >= len(prefix) and len(prefix) < 12:
                prefixes += [prefix + "0", prefix + "1"]
    assert shortest
    assert {token: code.length_bits(token) for token in shortest} == shortest
    assert sum(Fraction(1, 2**bits) for bits in shortest.values()) <= code.kraft_sum <= 1
    listed = list(code.list_unescaped_tokens())
    assert len(dict(listed)) == len(listed)
    assert [code.length_bits(token) for token, _ in listed] == sorted(bits for _, bits in listed)


@given(finite_floats, suffixes)
@example(5e-324, bitarray())
@example(-sys.float_info.max, bitarray())
def test_every_float_has_a_real_codeword(value, suffix):
    assert_round_trip(RealCode(), Constant(value), suffix)
    assert float(str(Constant(value))) == value


@pytest.mark.parametrize("code", [RealCode(), NumericOutputCode(PRICES)])
@pytest.mark.parametrize("value", [np.inf, np.nan, 10**400, 10**30 + 1, "1"])
def test_value_that_is_not_a_float_is_refused(code, value):
    with pytest.raises(MDLCodeError, match="finite"):
        code.encode(Constant(value))


@pytest.mark.parametrize("n_digits", [1, 2, 3, 6, 14, 17])
def test_vectorised_rounding_matches_decimal_rounding_and_codeword_lengths(n_digits):
    rng = np.random.default_rng(n_digits)
    values = rng.normal(size=300) * 10.0 ** rng.integers(-30, 30, 300)
    values = np.append(values, [0, 1000, 999.9999999999999, 0.001, 5e-324])
    rounded, lengths = round_reals(values, n_digits)
    expected = [float(f"{value:.{n_digits - 1}e}") for value in values]
    assert rounded.tolist() == (expected if n_digits != 14 else pytest.approx(expected, rel=2e-13))
    assert lengths.tolist() == [RealCode().length_bits(Constant(v)) for v in rounded.tolist()]
    assert round_reals([np.nan, np.inf], n_digits)[1].tolist() == [-1, -1]


@given(finite_floats)
def test_real_roundings_have_true_lengths_and_include_the_value(value):
    roundings = list_real_roundings(value)
    assert value in [rounding.value for rounding in roundings]
    assert all(RealCode().length_bits(Constant(v)) == bits for v, bits in roundings)


@given(st.lists(st.floats(), max_size=12), finite_floats, suffixes)
def test_every_float_has_an_output_codeword_for_any_pilot(targets, value, suffix):
    assert_round_trip(NumericOutputCode(targets), Constant(value), suffix)


def test_frequent_target_value_has_a_short_codeword():
    assert NumericOutputCode([0.123456] * 9).length_bits(Constant(0.123456)) == 1
    assert NumericOutputCode([*PRICES, *[0] * 100]).length_bits(Constant(0)) <= 4


@pytest.mark.parametrize("value", [-5, 20_000, 163_412.77, 4e7])
def test_output_roundings_are_the_pareto_frontier_of_the_grid(value):
    code = NumericOutputCode(PRICES)
    values, lengths = code.list_values(max_bits=14)
    assert lengths.tolist() == [code.length_bits(code.make_token(v)) for v in values]
    for max_bits in range(4, 15):
        nearest = code.list_roundings(value, max_bits)[-1]
        assert abs(nearest.value - value) == np.abs(values - value)[lengths <= max_bits].min()
    assert code.list_roundings(value)[-1].value == value


def test_output_grid_covers_the_range_at_the_resolution():
    values, _ = NumericOutputCode(PRICES).list_values(low=90_001, high=199_999, resolution=2_000)
    assert values[0] <= 90_001 < values[1]
    assert values[-2] < 199_999 <= values[-1]
    assert np.diff(values).max() <= 2_000


@given(st.integers(0, 2**32), st.sampled_from(DENOMINATORS), st.integers(0, 60), suffixes)
def test_every_grid_vector_has_a_codeword(seed, denominator, n_listed, suffix):
    rng = np.random.default_rng(seed)
    labels = [f"class {index}" for index in range(n_listed + 1)]  # the last needs an escape
    counts = rng.multinomial(denominator, rng.dirichlet(np.full(len(labels), 0.2)))
    token = Probabilities.from_items(zip(labels, counts / denominator, strict=True))
    assert_round_trip(make_probability_code(labels[:-1]), token, suffix)


def test_sparse_vector_over_many_classes_is_short():
    code = make_probability_code([f"c{index}" for index in range(1000)])
    assert code.length_bits(Probabilities(("c7",), (1.0,))) == 12
    assert code.length_bits(Probabilities(("c7", "c500"), (0.8, 0.2))) == 27


@pytest.mark.parametrize(
    ("labels", "probabilities", "message"),
    [
        ("ab", (0.6, 0.3), "sum to 1"),
        ("ab", (0.8765, 0.1235), "multiples of 0.001"),
        ("ab", (1.5, -0.5), "sum to 1"),
        ("ab", (0.3, 0.7), "must come first"),
        ("aa", (0.5, 0.5), "one entry per label"),
        ("", (), "sum to 1"),
        ("z", (1.0,), "'z'"),
    ],
)
def test_invalid_vector_is_refused(labels, probabilities, message):
    with pytest.raises(MDLCodeError, match=message):
        make_probability_code("ab", True).encode(Probabilities(tuple(labels), probabilities))


@pytest.mark.parametrize("seed", range(5))
def test_probability_roundings_are_the_pareto_frontier_of_the_grid(seed):
    code = make_probability_code("abc")
    target = dict(zip("abc", np.random.default_rng(seed).dirichlet([1, 1, 1]), strict=True))

    def measure_distance(token):
        vector = dict(token.list_items())
        return sum((vector.get(label, 0) - target[label]) ** 2 for label in target)

    roundings, grid = code.list_roundings(target), code.list_vectors(max_bits=12)
    assert all(a[1] < b[1] for a, b in pairwise(roundings))
    for max_bits in range(4, 13):
        actual, expected = (
            min(measure_distance(token) for token, bits in vectors if bits <= max_bits)
            for vectors in (roundings, grid)
        )
        assert actual == pytest.approx(expected)
