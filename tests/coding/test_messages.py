from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mdlcode import MDLCodeError
from mdlcode.coding import Codebook, StreamError, canonical_code, construct
from mdlcode.coding.array_encoder import encode_array

LONG_MESSAGE_LENGTH = 40_000


@given(st.text(min_size=1), st.sampled_from([2, 3, 16]))
def test_message_round_trips_through_saved_code(text, radix):
    code = construct(dict.fromkeys(text + "ab", 1), radix=radix)
    saved = Codebook(code.to_text(), radix)
    assert "".join(saved.decode_message(code.encode_message(text))) == text


@pytest.mark.parametrize("max_length", [1, 7, 32, 63, 64, 65])
@pytest.mark.parametrize("form", [bytes, np.array, lambda numbers: "".join(map(chr, numbers))])
def test_long_messages_give_the_same_bits_in_every_form(max_length, form):
    lengths = [*range(1, max_length + 1), max_length]
    symbols = list(form(list(range(len(lengths)))))
    code = canonical_code(dict(zip(symbols, lengths, strict=True)))
    message = form(
        np.random.default_rng(max_length).integers(len(lengths), size=LONG_MESSAGE_LENGTH).tolist()
    )
    assert code.encode_message(message).to01() == "".join(code.words[s] for s in message)
    assert (encode_array(code.words, message) is None) == (max_length > 64)


@given(st.lists(st.integers(0, 2), min_size=1))
def test_packing_is_correct_across_slot_boundaries(message):
    words = {0: "1", 1: "0" + "1" * 31, 2: "00" + "1" * 62}
    assert encode_array(words, bytes(message)).to01() == "".join(map(words.get, message))


@pytest.mark.parametrize("unknown_symbol", [-1, 1, 3, 2**40])
def test_a_symbol_with_no_codeword_is_found_in_a_long_message(unknown_symbol):
    message = np.zeros(LONG_MESSAGE_LENGTH, int)
    message[-2] = unknown_symbol
    with pytest.raises(MDLCodeError, match=f"position {LONG_MESSAGE_LENGTH - 2}"):
        canonical_code({0: 1, 2: 1}).encode_message(message)


@pytest.mark.parametrize(
    ("words", "stream", "position", "message"),
    [
        ("0 10 110", "01011", 5, "cut at bit 5, inside the codeword that starts at bit 3"),
        ("0 10 110", "010111", 5, "invalid at bit 5"),
        ("0 10 110", "01 0x", 3, "invalid at bit 3: 'x'"),
        ("0 1 20", "021", 2, "invalid at digit 2"),
        ("0 01 10", "10010", 2, "ambiguous from bit 2"),
        ("0 01 11", "111", 3, "cut at bit 3"),
    ],
)
def test_a_bad_stream_reports_position(words, stream, position, message):
    with pytest.raises(StreamError, match=message) as caught:
        Codebook(words).decode_message(stream)
    assert caught.value.position == position


def test_a_code_that_is_not_prefix_free_still_decodes():
    code = Codebook("10 00 11 110")
    for message in product("abcd", repeat=4):
        assert code.decode_message(code.encode_message(message)) == list(message)


def test_the_empty_codeword_cannot_carry_a_message():
    with pytest.raises(MDLCodeError, match="empty codeword"):
        construct({"a": 1}).encode_message("aaa")
