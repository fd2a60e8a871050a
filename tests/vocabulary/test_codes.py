"""The terminal codes are complete, prefix-free, and depend only on the pilot."""

from datetime import datetime
from fractions import Fraction
from itertools import islice, pairwise, product

import numpy as np
import polars as pl
import pytest
from bitarray import bitarray
from hypothesis import example, given
from hypothesis import strategies as st

import mdlcode
from mdlcode import MDLCodeError
from mdlcode.grammar import as_grammar
from mdlcode.vocabulary import ColumnValue, Constant, Cut, Equals, Interval, Label, Missing, Subset
from mdlcode.vocabulary.scales import NUMBERS, TIMES
from mdlcode.vocabulary.thresholds import ThresholdCode

TREE = as_grammar("tree")
PILOT = list(range(40))

numbers = st.floats(allow_nan=False, allow_infinity=False) | st.integers(-(10**22), 10**22)
suffixes = st.text("01", max_size=8).map(bitarray)
columns = st.sampled_from(["size", "colour", "day", "flag", "blank"])
thresholds = numbers | st.datetimes()
conditions = (
    st.builds(Cut, columns, st.sampled_from([">", "<="]), thresholds)
    | st.builds(Equals, columns, st.text(max_size=5) | st.just("red"))
    | st.builds(Missing, columns)
)
TOKENS = {
    "CONDITION": conditions,
    "LITERAL": conditions | conditions.map(lambda condition: condition.get_opposite()),
    "INTERVAL": st.builds(Interval, columns, numbers, numbers),
    "SUBSET": st.builds(Subset, columns, st.tuples(st.just("red"), st.text(max_size=3))),
    "LABEL": st.builds(Label, st.text(max_size=5) | st.just("yes")),
    "COLUMN": st.builds(ColumnValue, columns),
    "REAL": st.builds(Constant, st.floats(allow_nan=False, allow_infinity=False)),
    "INT": st.builds(Constant, st.integers()),
}


def make_mixed_table(seed, n_rows=120):
    rng = np.random.default_rng(seed)
    size = rng.normal(50, 20, n_rows).round(1)
    return pl.DataFrame(
        {
            "size": [None if rng.random() < 0.1 else value for value in size.tolist()],
            "colour": rng.choice(["red", "green", "blue"], n_rows),
            "day": np.datetime64("2021-01-01") + rng.integers(0, 900, n_rows),
            "flag": rng.random(n_rows) < 0.5,
            "blank": pl.Series([None] * n_rows, dtype=pl.String),
            "y": np.where(size > 55, "yes", "no"),
        }
    )


@pytest.fixture(scope="module", params=[PILOT, 0], ids=["pilot", "no pilot"])
def code(request):
    return TREE.bind(make_mixed_table(0), "y", pilot=request.param)


@pytest.mark.parametrize("terminal", TOKENS)
@given(data=st.data(), suffix=suffixes)
def test_any_token_has_a_codeword_and_the_decoder_stops_at_its_end(code, terminal, data, suffix):
    terminal_code, token = code.vocabulary[terminal], data.draw(TOKENS[terminal])
    codeword = terminal_code.encode(token)
    assert len(codeword) == terminal_code.length_bits(token)
    assert terminal_code.read(codeword + suffix) == (token, len(codeword))


@pytest.mark.parametrize("terminal", TOKENS)
def test_encode_gives_the_shortest_of_a_tokens_codewords(code, terminal):
    terminal_code, shortest = code.vocabulary[terminal], {}
    for bits in map(bitarray, product([0, 1], repeat=11)):
        try:
            token, length = terminal_code.read(bits)
        except MDLCodeError:
            continue
        shortest[token] = min(length, shortest.get(token, length))
    assert shortest
    assert {token: terminal_code.length_bits(token) for token in shortest} == shortest


def test_codewords_of_programs_are_prefix_free_and_decode():
    code = TREE.bind(make_mixed_table(0), "y")
    programs = list(islice(code.programs(), 2000))
    codewords = list(map(code.encode, programs))
    assert list(map(code.decode, codewords)) == programs
    assert not any(
        b.startswith(a) for a, b in pairwise(sorted(codeword.to01() for codeword in codewords))
    )
    assert sum(Fraction(1, 2 ** len(codeword)) for codeword in codewords) <= 1


@given(st.lists(numbers, max_size=3, unique=True), numbers)
@example([], 1_700_000_000_000_000_041)
@example([1e-9], 5e-324)
def test_any_number_is_encodable_with_any_base_thresholds(bases, number):
    code = ThresholdCode(NUMBERS, [NUMBERS.to_position(base) for base in bases])
    assert code.read(code.encode(number))[0] == number


@given(st.datetimes(), st.datetimes())
@example(datetime.min, datetime.max)
def test_any_time_is_encodable_with_any_base_threshold(base, timestamp):
    code = ThresholdCode(TIMES, [TIMES.to_position(base)])
    assert code.read(code.encode(timestamp))[0] == timestamp


def make_table_with_same_pilot():
    """The pilot's rows, and then others with new values, value types and labels."""
    others = make_mixed_table(1, 300).with_columns(
        size=pl.col("size") * 1000, colour=pl.lit("violet"), blank=pl.lit("7"), y=pl.lit("maybe")
    )
    return pl.concat([make_mixed_table(0)[PILOT], others])


def test_the_code_is_unchanged_when_all_but_the_pilots_rows_change():
    first, second = (
        TREE.bind(data, "y", pilot=PILOT)
        for data in (make_mixed_table(0), make_table_with_same_pilot())
    )
    rng = np.random.default_rng(0)
    for terminal in TOKENS:
        assert list(islice(first.vocabulary[terminal].list_unescaped_tokens(), 500)) == list(
            islice(second.vocabulary[terminal].list_unescaped_tokens(), 500)
        )
    n_read = 0
    for _ in range(500):
        bits = bitarray((rng.random(300) < 0.4).tolist())
        try:
            program = first.read(bits)
        except MDLCodeError:
            continue
        assert second.read(bits) == program
        n_read += 1
    assert n_read > 200


def test_select_uses_the_code_that_bind_gives():
    result = mdlcode.select(make_mixed_table(0), "y", "tree", seed=3)
    assert TREE.bind(make_mixed_table(0), "y", seed=3).encode(result.program) == result.codeword


@pytest.mark.parametrize("start", [1_700_000_000, 1_700_000_000_000_000_000, -5])
@pytest.mark.parametrize("pilot", [None, 0])
def test_search_finds_threshold_between_adjacent_values(start, pilot):
    timestamps = np.arange(start, start + 3000)
    table = pl.DataFrame({"timestamp": timestamps, "late": timestamps > start + 1776})
    result = mdlcode.select(table, "late", "tree", rule=mdlcode.Penalty(per_bit=0.001), pilot=pilot)
    assert result.n_errors == 0
    assert result.predict(table[[1770, 1780]]).tolist() == [False, True]


def test_binary_table_has_the_code_of_any_other_table():
    flags = np.random.default_rng(0).integers(0, 2, (200, 5))
    labels = flags[:, 1] ^ flags[:, 3]
    for pilot in (None, 0):
        fast, general = (
            mdlcode.select(data, labels, pilot=pilot) for data in (flags, flags.astype(object))
        )
        assert (fast.codeword, fast.digest) == (general.codeword, general.digest)
