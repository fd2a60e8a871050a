import pytest
from bitarray import bitarray
from hypothesis import example, given
from hypothesis import strategies as st

from mdlcode import MDLCodeError
from mdlcode.coding import (
    EliasDelta,
    EliasGamma,
    EliasOmega,
    Fibonacci,
    TruncatedBinary,
    check,
    huffman_code,
)
from mdlcode.coding.workbench.integer_names import parse_integer_code


@pytest.mark.parametrize("code", [EliasGamma(), EliasDelta(), EliasOmega(), Fibonacci()], ids=repr)
@given(number=st.integers(min_value=1), tail=st.text("01"))
@example(number=2**64, tail="")
def test_reading_stops_at_the_end_of_the_codeword(code, number, tail):
    word = code.encode(number)
    assert len(word) == code.length_bits(number)
    assert code.read(bitarray("0") + word + bitarray(tail), 1) == (number, 1 + len(word))
    with pytest.raises(MDLCodeError, match=f"cut at bit {len(word) - 1}"):
        code.read(word[:-1])


@pytest.mark.parametrize("n", range(1, 20))
def test_truncated_binary_is_the_huffman_code_of_equal_weights(n):
    code, huffman = TruncatedBinary(n), huffman_code(dict.fromkeys(range(n), 1))
    assert code.kraft_sum == 1
    for number in range(n):
        assert code.encode(number) == huffman.encode(number)
        assert code.read(code.encode(number) + bitarray("1")) == (number, huffman.lengths[number])


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("unary", "0 10 110 1110"),
        ("gamma", "1 010 011 00100"),
        ("delta", "1 0100 0101 01100"),
        ("omega", "0 100 110 101000"),
        ("fibonacci", "11 011 0011 1011"),
        ("golomb:3", "00 010 011 100"),
        ("rice:1", "00 01 100 101"),
    ],
)
def test_first_codewords_are_the_textbook_ones_and_fill_most_of_the_kraft_sum(name, words):
    code = parse_integer_code(name)
    numbers = list(range(code.min_value, 512))
    listed = [code.encode(number).to01() for number in numbers]
    assert listed[:4] == words.split()
    assert code.decode_message(code.encode_message(numbers)) == numbers
    verdict = check(listed)
    assert verdict.prefix_free
    assert 0.85 < verdict.kraft_sum < code.kraft_sum == 1
