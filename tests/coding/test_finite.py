from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
from bitarray import bitarray
from hypothesis import given
from hypothesis import strategies as st

from mdlcode import MDLCodeError
from mdlcode.coding import FiniteCode, KraftError, canonical_code, huffman_code, kraft_sum


@pytest.mark.parametrize(
    ("weights", "words"),
    [
        ([7], [""]),
        ([1, 1, 1, 1, 1], ["00", "01", "10", "110", "111"]),
        ([4, 2, 2, 1, 1], ["00", "01", "10", "110", "111"]),
        ([1, 1, 2, 2, 4], ["110", "111", "00", "01", "10"]),
        ([0, 3, 0, 3, 1, 1], ["11110", "0", "11111", "10", "110", "1110"]),
    ],
)
def test_the_codewords_that_stored_models_rely_on_never_change(weights, words):
    assert list(huffman_code(dict(enumerate(weights))).words.values()) == words


def test_symbols_are_never_compared():
    symbols = [object(), None, "a", 1j, (1, 2)]
    code = huffman_code(dict.fromkeys(symbols, 1))
    assert [code.read(code.encode(symbol))[0] for symbol in symbols] == symbols
    assert None in code
    assert "b" not in code


@pytest.mark.parametrize("kind", [float, Fraction, Decimal, np.uint8, np.float32])
def test_the_type_of_the_weights_does_not_matter(kind):
    weights = dict(enumerate([200, 200, 150, 150, 150, 9]))
    converted = {symbol: kind(weight) for symbol, weight in weights.items()}
    assert huffman_code(converted).words == huffman_code(weights).words


@pytest.mark.parametrize("weight", [-1, float("nan"), float("inf"), "1", None])
def test_a_bad_weight_raises_specific_error(weight):
    with pytest.raises(MDLCodeError, match="weight of 'b'"):
        huffman_code({"a": 1, "b": weight})


@given(st.lists(st.integers(0, 7), min_size=1, max_size=12), st.text("01"))
def test_lengths_have_a_code_exactly_when_kraft_allows(lengths, tail):
    total = sum(Fraction(1, 2**length) for length in lengths)
    assert kraft_sum(lengths) == total
    if total > 1:
        with pytest.raises(KraftError):
            canonical_code(dict(enumerate(lengths)))
        return
    code = canonical_code(dict(enumerate(lengths)))
    assert code.kraft_sum == total
    for symbol, length in enumerate(lengths):
        stream = bitarray("1") + code.encode(symbol) + bitarray(tail)
        assert code.read(stream, 1) == (symbol, 1 + length)


@pytest.mark.parametrize(
    ("stream", "message"),
    [("0", "cut at bit 1, where"), ("010", "cut at bit 3, inside"), ("0110", "invalid at bit 2")],
)
def test_a_bad_stream_reports_bit_position(stream, message):
    with pytest.raises(MDLCodeError, match=message):
        FiniteCode({"a": "0", "b": "100"}).read(bitarray(stream), 1)
