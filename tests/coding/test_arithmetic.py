from fractions import Fraction
from math import fsum, log2
from random import Random
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mdlcode.coding import (
    AdaptiveArithmeticCode,
    ArithmeticCode,
    EliasGamma,
    compute_universal_lengths,
)

ROUNDING_BITS = 1e-6


def count_payload_bits(code, message):
    bits = code.encode(message)
    assert code.decode(bits) == message
    return len(bits) - EliasGamma().length_bits(len(message) + 1)


@given(
    weights=st.lists(st.integers(1, 10**6), min_size=1, max_size=9),
    length=st.integers(0, 40) | st.integers(250, 400),
    seed=st.integers(),
)
def test_fixed_model_is_within_two_bits_of_the_ideal_length(weights, length, seed):
    message = Random(seed).choices(range(len(weights)), k=length)
    ideal = fsum(log2(sum(weights) / weights[symbol]) for symbol in message)
    actual = count_payload_bits(ArithmeticCode(dict(enumerate(weights))), message)
    assert -ROUNDING_BITS <= actual - ideal < 2


@pytest.mark.parametrize(
    "probabilities", [[0.999999, 0.000001], [0.5, 0.25, 0.25], [1 / 256] * 256]
)
def test_rounding_does_not_accumulate_over_a_long_message(probabilities):
    message = Random(0).choices(range(len(probabilities)), probabilities, k=200_000)
    ideal = -fsum(log2(probabilities[symbol]) for symbol in message)
    actual = count_payload_bits(ArithmeticCode(dict(enumerate(probabilities))), message)
    assert -1e-3 <= actual - ideal < 2


def test_symbol_below_the_precision_round_trips():
    code = ArithmeticCode({"a": 1, "b": 10**40, "c": 1})
    assert code.decode(code.encode("abc" * 100)) == "abc" * 100


@pytest.mark.parametrize("estimator", ["kt", "laplace"])
@pytest.mark.parametrize("order", [0, 1, 3])
@pytest.mark.parametrize("length", [1, 2, 50, 900])
def test_adaptive_model_is_within_two_bits_of_its_universal_length(estimator, order, length):
    message = "".join(Random(length).choices("abcde", [9, 1, 3, 0, 2], k=length))
    ideal = compute_universal_lengths(message, order, alphabet="abcde").bits[estimator]
    code = AdaptiveArithmeticCode("abcde", estimator=estimator, order=order)
    assert -ROUNDING_BITS <= count_payload_bits(code, message) - ideal < 2


def test_interval_is_exact_and_any_point_of_it_decodes():
    code = ArithmeticCode({"a": 0.7, "b": 0.1, "c": 0.2})
    assert code.draw_intervals("abc").interval.bounds == (Fraction("0.546"), Fraction("0.56"))
    assert code.decode("10001101100", length=3) == "abc"  # 0.5527


def test_svg_escapes_symbols():
    svg = ArithmeticCode({"<b>": 1, "&": 1}).draw_intervals(["&", "<b>"]).to_svg()
    texts = {node.text for node in ElementTree.fromstring(svg).findall(".//{*}text")}
    assert {"<b>", "&", "0.5", "0.75"} <= texts


def test_steps_distinguish_the_ends_of_a_tiny_interval():
    last = ArithmeticCode([1, 3**200, 1]).explain("cab" * 20).to_dict()["steps"][-1]
    assert last["low"] != last["high"]
