"""Properties that every stream code has."""

import hashlib
from random import Random

import numpy as np
import pytest
from bitarray import bitarray
from hypothesis import example, given, settings
from hypothesis import strategies as st

from mdlcode import MDLCodeError
from mdlcode.coding import (
    LZ77,
    LZ78,
    LZW,
    AdaptiveArithmeticCode,
    ArithmeticCode,
    EliasGamma,
    StreamError,
    TunstallCode,
)
from mdlcode.coding.workbench.streams import dispatch
from mdlcode.coding.workbench.streams.precompile import compile_stream_kernels

PROBABILITIES = {"a": 0.7, "b": 0.2, "c": 0.1}
SELF_DESCRIBING = {
    "arithmetic": ArithmeticCode(),
    "adaptive": AdaptiveArithmeticCode(order=1),
    "lz77": LZ77(),
    "lz78": LZ78(),
    "lzw": LZW(),
    "tunstall": TunstallCode(None, 6),
}
WITH_ALPHABET = {
    "arithmetic-abc": ArithmeticCode(PROBABILITIES),
    "adaptive-abc": AdaptiveArithmeticCode("abc", estimator="laplace", order=2),
    "lz77-abc": LZ77("abc", window=6, lookahead=11),
    "lz78-abc": LZ78("abc"),
    "lzw-abc": LZW("abc"),
    "tunstall-abc": TunstallCode(PROBABILITIES, 4),
}
CODES = SELF_DESCRIBING | WITH_ALPHABET
for_each_code = pytest.mark.parametrize("code", CODES.values(), ids=CODES)


def sample_text(length, seed=0):
    return "".join(Random(seed).choices("abc", [7, 2, 1], k=length))


@pytest.mark.parametrize("code", SELF_DESCRIBING.values(), ids=SELF_DESCRIBING)
@settings(max_examples=30)
@given(
    message=st.text(max_size=40)
    | st.binary(max_size=40)
    | st.lists(st.integers(), max_size=40)
    | st.lists(st.text(max_size=3), max_size=40)
)
@example(message="")
@example(message=b"")
@example(message=[])
@example(message="\ud800")
@example(message=b"\xff" * 300)
def test_message_round_trips_with_its_type(code, message):
    assert code.decode(code.encode(message)) == message


@for_each_code
def test_round_trip_at_boundary_lengths(code):
    for length in [0, 1, 2, 3, 255, 256, 257, 1000]:
        for message in ("a" * length, "c" * length, sample_text(length, length)):
            assert code.decode(code.encode(message)) == message


@pytest.mark.parametrize(
    "code", [ArithmeticCode({"a": 1, "b": 0}), TunstallCode({"a": 1}, 2), LZW("a")]
)
@pytest.mark.parametrize("length", [0, 1, 5, 300])
def test_single_symbol_alphabet_round_trips(code, length):
    assert code.decode(code.encode("a" * length)) == "a" * length


def test_message_containers_give_the_same_stream():
    code, values = LZW(range(4)), [0, 3, 3, 1]
    forms = [values, tuple(values), iter(values), bytes(values), np.array(values, np.int8)]
    assert len({code.encode(form).to01() for form in forms}) == 1
    assert code.decode(bitarray(code.encode(values), endian="little")) == values


@for_each_code
@pytest.mark.parametrize("length", [0, 1, 30, 260])
def test_truncated_or_extended_stream_reports_its_position(code, length):
    bits = code.encode(sample_text(length))
    for stop in {*range(0, len(bits), 1 + length // 8), *range(len(bits))[-12:]}:
        with pytest.raises(StreamError, match=f"cut at bit {stop},") as caught:
            code.decode(bits[:stop])
        assert caught.value.position == stop
    for tail in ("0", "1", "1" * 100):
        with pytest.raises(StreamError, match=f"invalid at bit {len(bits)}:"):
            code.decode(bits + bitarray(tail))


@for_each_code
def test_corrupted_stream_decodes_or_raises_stream_error(code):
    bits, positions = code.encode(sample_text(40)), []
    for index in range(len(bits)):
        corrupted = bits.copy()
        corrupted.invert(index)
        try:
            code.decode(corrupted, max_symbols=300)
        except StreamError as error:
            positions.append(error.position)
    assert positions
    assert max(positions) <= len(bits)


@pytest.mark.parametrize(
    ("code", "payload", "position"),
    [
        (LZ77("ab", window=2, lookahead=2), "000 110", 3),  # an offset before the start
        (LZ78("abc"), "00 1 11", 2),  # symbol 3
        (LZW("ab"), "0 11", 1),  # entry 3 of 3
        (TunstallCode(PROBABILITIES, 2), "01 11", 2),  # an unused codeword
    ],
)
def test_invalid_token_reports_its_first_bit(code, payload, position):
    with pytest.raises(StreamError, match=f"invalid at bit {position}:"):
        code.decode(payload, length=3)


@for_each_code
def test_length_above_limit_is_refused(code):
    for length in (50_000_001, 10**5000):
        with pytest.raises(StreamError, match="limit of 50,000,000"):
            code.decode(EliasGamma().encode(length + 1))
    bits = code.encode("a" * 10)
    assert code.decode(bits, max_symbols=10) == "a" * 10
    with pytest.raises(StreamError, match="limit of 9"):
        code.decode(bits, max_symbols=9)


@for_each_code
def test_compiled_and_interpreted_loops_agree(code, monkeypatch):
    message = sample_text(3000) + "c" * 100
    interpreted = code.encode(message)
    monkeypatch.setattr(dispatch, "MIN_COMPILED_LENGTH", 0)
    assert code.encode(message) == interpreted
    assert code.decode(interpreted) == message
    with pytest.raises(StreamError, match="cut at"):
        code.decode(interpreted[:-200])


def test_precompiling_covers_every_loop():
    compile_stream_kernels()
    n_loops = dispatch._compile_loop.cache_info().currsize
    for code in CODES.values():
        code.decode(code.encode("a" * dispatch.MIN_COMPILED_LENGTH))
    assert dispatch._compile_loop.cache_info().currsize == n_loops > 0


def test_stream_format_never_changes():
    messages = ["abacab", sample_text(256), sample_text(257), sample_text(2000)]
    streams = [code.encode(message).to01() for code in CODES.values() for message in messages]
    streams += [LZW().encode(message).to01() for message in (b"ab", [-3, 8], ["to", "be"])]
    assert hashlib.sha256(" ".join(streams).encode()).hexdigest()[:16] == "f5b9346baab62472"


@for_each_code
def test_steps_render_in_every_format(code):
    for message in ("", "a", "abacab"):
        steps = code.explain(message)
        assert steps.to_dict()["header"] + steps.to_dict()["payload"] == code.encode(message).to01()
        assert all(
            "Payload" in text for text in (str(steps), steps.to_markdown(), steps.to_latex())
        )


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda: LZ78("aba"), "'a' twice"),
        (lambda: LZ78(""), "at least one symbol"),
        (lambda: LZ78().encode(5), "message must be"),
        (lambda: LZ78().encode([1, "a"]), "must list them"),
        (lambda: LZ78().encode([[1]]), "hashable"),
        (lambda: LZ78().decode(b"01"), "must be a bitarray"),
        (lambda: LZ78().decode("01", length=1), "needs its alphabet"),
        (lambda: LZ77(window=0), "window"),
        (lambda: ArithmeticCode({"a": 1, "b": 0}).encode("ab"), "'b', at position 1"),
        (lambda: AdaptiveArithmeticCode(order=30).encode("ab"), "lower order"),
        (lambda: TunstallCode(PROBABILITIES, 21), "from 1 to 20"),
    ],
)
def test_bad_argument_raises_specific_error(action, message):
    with pytest.raises(MDLCodeError, match=message):
        action()
