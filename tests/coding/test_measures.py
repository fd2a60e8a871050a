from fractions import Fraction
from math import log2

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mdlcode import MDLCodeError
from mdlcode.coding import (
    Distribution,
    block_coding,
    compare,
    construct,
    entropy,
    measure,
    mismatch,
    shannon_lengths,
)

counts = st.lists(st.integers(1, 50), min_size=3, max_size=3)


@pytest.mark.parametrize(
    "values",
    [
        "1/2 3/10 1/5",
        "0.5, 0.3, 0.2",
        "[.5;.3;.2]",
        "50% 30 % 2e1%",
        "{'a': 5, 'b': 3, 'c': 2}",
        "a = ½\r\nb = 3 / 10\r\nc = 0.2\r\n",
        [0.5, 0.3, 0.2],
        [Fraction(1, 2), 0.3, "1/5"],
        np.array([0.5, 0.3, 0.2]),
        np.array([0.5, 0.3, 0.2], np.float32),
        np.array([250, 150, 100], np.uint8),
        pd.Series({"a": 5, "b": 3, "c": 2}),
    ],
    ids=repr,
)
def test_every_notation_gives_the_same_distribution(values):
    tenth = Fraction(1, 10)
    assert Distribution(values).probabilities == {"a": 5 * tenth, "b": 3 * tenth, "c": 2 * tenth}


def test_floats_mean_the_fractions_that_they_round():
    assert shannon_lengths([1 / 3, 1 / 9, 5 / 9], radix=3) == [1, 2, 1]
    assert shannon_lengths([0.5, 0.25, 0.123456789, 0.126543211]) == [1, 2, 4, 3]


def test_arbitrary_floats_keep_their_values():
    probabilities = np.random.default_rng(0).dirichlet(np.full(50, 0.1))
    assert list(Distribution(probabilities).probabilities.values()) == pytest.approx(
        probabilities, 1e-14, 0
    )
    assert entropy(probabilities) == pytest.approx(-probabilities @ np.log2(probabilities))


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ("0.5 0.4", "add up to 9/10"),
        ("0.333 0.333 0.333", "add up to 999/1000"),
        ([0.5, 0.6], "add up to 11/10"),
        ("50% 40%", "not 1"),
        ("0,5 0,5", "one number or two"),
        ("0 0", "Every probability is 0"),
        ([2, -1], "'b' is negative"),
        ([0.5, float("nan")], "'b'.*not a number"),
        ("1/0", "divides by zero"),
        ("a=1 a=2", "given twice"),
        ("a=1 2", "has no symbol"),
        ("", "no symbols"),
        ([1.0, 1e-310], "300 digits"),
    ],
)
def test_bad_probabilities_raise_specific_errors(values, message):
    with pytest.raises(MDLCodeError, match=message):
        Distribution(values)


def test_normalize_rescales():
    assert Distribution("0.3 0.1", normalize=True).probabilities["a"] == Fraction(3, 4)


@given(counts)
def test_redundancy_is_mismatch_plus_unused_codewords(source):
    facts = measure(source, "0 100 11").to_dict()
    assert facts["lost_to_unused_words"] == pytest.approx(log2(8 / 7))
    lost = facts["lost_to_mismatch"] + facts["lost_to_unused_words"]
    assert facts["redundancy"] == pytest.approx(lost)


@given(counts, counts)
def test_the_wrong_code_costs_the_relative_entropy(true, assumed):
    p, q = np.array(true) / sum(true), np.array(assumed) / sum(assumed)
    facts = mismatch(true, assumed).to_dict()
    assert facts["relative_entropy"] == pytest.approx(p @ np.log2(p / q), abs=1e-12)
    excess = Fraction(facts["shannon_for_assumed"]) - facts["cross_entropy"]
    assert -1e-12 <= excess < 1


def test_zero_assumed_probability_gives_infinite_divergence():
    assert mismatch([1, 1], [1, 0]).to_dict()["relative_entropy"] == "infinite"


@given(counts, st.integers(2, 3))
def test_block_code_length_converges_to_entropy(source, radix):
    lower_bound = entropy(source, radix)
    rows = block_coding(source, 4, radix=radix).to_dict()["blocks"]
    for size, row in enumerate(rows, 1):
        assert lower_bound - 1e-12 <= row["huffman"] <= row["shannon"] < lower_bound + 1 / size
    pairs = construct([a * b for a in source for b in source], radix=radix)
    assert rows[1]["huffman"] == pytest.approx(pairs.expected_length() / 2)


def test_blocks_past_the_limit_are_refused():
    with pytest.raises(MDLCodeError, match="at most 18"):
        block_coding([1, 2], 19)


def test_compare_lists_each_method():
    rows = compare("15 7 6 6 5", max_length=3).to_dict()["methods"]
    totals = {row["method"]: round(39 * row["expected_length"]) for row in rows}
    assert totals == {
        "huffman": 87,
        "fano": 89,
        "shannon": 102,
        "shannon-fano-elias": 141,
        "fixed-length": 117,
        "length-limited": 87,
    }
