from random import Random

import komm
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mdlcode.coding import LZ77, LZ78, LZW, TunstallCode, entropy

messages = st.lists(st.integers(0, 2), min_size=1, max_size=80)


def get_payload(code, message):
    return list(map(int, code.explain(message).to_dict()["payload"]))


def list_tokens(code, message, *fields):
    steps = code.explain(message).to_dict()["steps"]
    return [tuple(step[field] for field in fields) for step in steps]


def assert_lz77_agrees_with_komm(message, window, lookahead):
    # Filling komm's initial buffer with an unused symbol makes it equivalent to an empty one.
    rival = komm.LempelZiv77Code(
        search_size=window,
        lookahead_size=lookahead,
        source_cardinality=4,
        search_buffer=[3] * window,
    )
    expected = [
        (window - pointer if length else 0, length, symbol)
        for pointer, length, symbol in rival.source_to_tokens(message)
    ]
    code = LZ77(range(3), window=window, lookahead=lookahead)
    assert list_tokens(code, message, "offset", "length", "symbol") == expected


@given(messages, st.integers(1, 40), st.integers(2, 20))
def test_lz77_tokens_agree_with_komm(message, window, lookahead):
    assert_lz77_agrees_with_komm(message, window, lookahead)


@pytest.mark.parametrize("window", [64, 1000])
def test_lz77_finds_long_matches_like_komm(window):
    assert_lz77_agrees_with_komm(Random(0).choices(range(3), [12, 2, 1], k=4000), window, 32)


@given(messages)
def test_lz78_tokens_agree_with_komm_except_for_an_incomplete_phrase(message):
    expected = komm.LempelZiv78Code(3).source_to_tokens(message)
    actual = list_tokens(LZ78(range(3)), message, "prefix", "symbol")
    assert actual[:-1] == expected[:-1]
    assert actual[-1] == expected[-1] or actual[-1] == actual[expected[-1][0] - 1]


@given(messages)
def test_lzw_payload_agrees_with_komm(message):
    assert (
        get_payload(LZW(range(3)), message) == komm.LempelZivWelchCode(3).encode(message).tolist()
    )


@pytest.mark.parametrize("code", [LZ78(), LZW()], ids=["lz78", "lzw"])
@pytest.mark.parametrize("alphabet_size", [2, 16, 256])
def test_incompressible_message_fits_in_the_trie(code, alphabet_size):
    message = bytes(Random(0).choices(range(alphabet_size), k=5000))
    assert code.decode(code.encode(message)) == message


@pytest.mark.parametrize(
    ("probabilities", "length"), [([0.8, 0.1, 0.1], 3), ([0.61, 0.3, 0.09], 5)]
)
def test_tunstall_dictionary_agrees_with_komm(probabilities, length):
    rival = komm.TunstallCode(probabilities, length).dec_mapping
    expected = {"".join(map(str, bits)): list(phrase) for bits, phrase in rival.items()}
    assert TunstallCode(dict(enumerate(probabilities)), length).dictionary == expected


@given(st.lists(st.integers(1, 30), min_size=2, max_size=6), st.integers(3, 6))
def test_tunstall_rate_agrees_with_komm_and_exceeds_the_entropy(counts, length):
    probabilities = np.array(counts) / sum(counts)
    rate = TunstallCode(counts, length).rate
    rival_rate = komm.TunstallCode(probabilities, length).rate(probabilities)
    if (2**length - 1) % (len(counts) - 1):
        assert rate == pytest.approx(rival_rate)
    else:  # komm omits the expansion that would use the last codeword
        assert rate < rival_rate
    assert rate >= entropy(counts) - 1e-12
