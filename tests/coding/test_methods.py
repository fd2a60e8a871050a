from fractions import Fraction
from itertools import combinations_with_replacement
from operator import mul

import komm
import numpy as np
import pytest
from bitarray.util import huffman_code as bitarray_huffman
from hypothesis import given
from hypothesis import strategies as st

from mdlcode import MDLCodeError
from mdlcode.coding import KraftError, construct, from_lengths, huffman_code
from mdlcode.coding.workbench.methods import METHODS

few_counts = st.lists(st.integers(1, 12), min_size=2, max_size=6)
many_counts = st.lists(st.integers(1, 10**6), min_size=2, max_size=40)
radices = st.integers(2, 4)


def solve_by_brute_force(counts, radix, max_length):
    """Return the least total length, and the least total squared length that goes with it."""
    counts = sorted(counts, reverse=True)
    return min(
        (sum(map(mul, counts, lengths)), sum(map(mul, counts, map(mul, lengths, lengths))))
        for lengths in combinations_with_replacement(range(1, max_length + 1), len(counts))
        if sum(radix ** (max_length - length) for length in lengths) <= radix**max_length
    )


@given(st.lists(st.integers(0, 5), min_size=1, max_size=10), radices)
def test_lengths_have_a_code_exactly_when_kraft_allows(lengths, radix):
    if sum(Fraction(1, radix**length) for length in lengths) > 1:
        with pytest.raises(KraftError):
            from_lengths(lengths, radix)
    else:
        code = from_lengths(lengths, radix)
        assert (list(code.lengths.values()), code.prefix_pair) == (lengths, None)


@given(few_counts, radices)
def test_huffman_equals_brute_force_and_has_least_variance(counts, radix):
    total, squares = solve_by_brute_force(counts, radix, len(counts))
    mean = Fraction(total, sum(counts))
    for method in ("huffman", "canonical"):
        code = construct(counts, method, radix=radix)
        assert code.expected_length() == mean
        assert code.variance() == Fraction(squares, sum(counts)) - mean**2
    assert construct(counts, radix=radix, least_variance=False).expected_length() == mean


@given(few_counts, radices, st.integers(1, 4))
def test_length_limited_equals_brute_force(counts, radix, limit):
    if radix**limit < len(counts):
        with pytest.raises(KraftError, match="at least"):
            construct(counts, radix=radix, max_length=limit)
        return
    code = construct(counts, radix=radix, max_length=limit)
    assert max(code.lengths.values()) <= limit
    assert code.expected_length() * sum(counts) == solve_by_brute_force(counts, radix, limit)[0]


@pytest.mark.parametrize(
    ("method", "low", "high"),
    [("huffman", 0, 1), ("shannon", 0, 1), ("fano", 0, 1), ("shannon-fano-elias", 1, 2)],
)
@given(counts=many_counts, radix=radices)
def test_expected_length_is_within_one_of_the_entropy(method, low, high, counts, radix):
    radix = 2 if method == "fano" else radix
    code = construct(counts, method, radix=radix)
    probabilities = np.array(counts) / sum(counts)
    entropy = -(probabilities @ np.log(probabilities)) / np.log(radix)
    assert code.prefix_pair is None
    assert entropy + low - 1e-12 <= code.expected_length() < entropy + high


@given(many_counts)
def test_optimal_lengths_agree_with_komm_and_bitarray(counts):
    weights = dict(enumerate(counts))
    codes = [
        construct(weights).words,
        huffman_code(weights).words,
        bitarray_huffman(weights),
        komm.HuffmanCode(np.array(counts) / sum(counts)).codewords,
    ]
    assert len({sum(n * len(code[symbol]) for symbol, n in weights.items()) for code in codes}) == 1
    assert construct(weights, "canonical").words == codes[1]


@pytest.mark.parametrize(
    ("source", "method", "words"),
    [
        ("15 7 6 6 5", "fano", "00 01 10 110 111"),
        ("15 7 6 6 5", "shannon", "00 011 100 101 110"),
        ("0.25 0.5 0.125 0.125", "shannon-fano-elias", "001 10 1101 1111"),
    ],
)
def test_textbook_codes(source, method, words):
    assert list(construct(source, method).words.values()) == words.split()


def test_the_tie_rule_decides_the_variance():
    source = "0.4 0.2 0.2 0.1 0.1"
    assert construct(source).variance() == Fraction(4, 25)
    assert construct(source, least_variance=False).variance() == Fraction(34, 25)


@pytest.mark.parametrize("method", METHODS)
def test_impossible_symbols_get_no_codeword_and_a_certain_one_the_empty_codeword(method):
    limit = {"max_length": 4} if method == "length-limited" else {}
    code = construct("1/2 0 1/2", method, **limit)
    assert list(code.words) == ["a", "c"]
    single_symbol_code = construct("0 1", method, **limit)
    assert single_symbol_code.words == {"b": "1" if method == "shannon-fano-elias" else ""}
    assert all(
        str(renderable)
        for renderable in (
            code,
            code.steps,
            single_symbol_code,
            single_symbol_code.steps,
            single_symbol_code.tree(),
        )
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "hufman"}, "Did you mean 'huffman'"),
        ({"method": "fano", "radix": 3}, "only binary"),
        ({"method": "length-limited"}, "needs a limit"),
        ({"method": "shannon", "max_length": 3}, "takes no length limit"),
        ({"radix": 1}, "from 2 to 36"),
    ],
)
def test_bad_options_raise_specific_errors(options, message):
    with pytest.raises(MDLCodeError, match=message):
        construct([1, 2], **options)
