from collections import Counter
from fractions import Fraction
from itertools import combinations, permutations, product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mdlcode import MDLCodeError
from mdlcode.coding import check

MAX_SEARCH_LENGTH = 12


def find_shortest_ambiguous_length(words):
    """Count the parses of every concatenation of up to MAX_SEARCH_LENGTH digits."""
    parses = [Counter({"": 1})]
    for length in range(1, MAX_SEARCH_LENGTH + 1):
        parses.append(Counter())
        for word in words:
            if len(word) <= length:
                for start, count in parses[length - len(word)].items():
                    parses[length][start + word] += count
        if max(parses[length].values(), default=0) > 1:
            return length
    return None


def assert_agrees_with_search(words):
    verdict, shortest = check(words), find_shortest_ambiguous_length(words)
    if shortest is None:
        assert verdict.uniquely_decodable or len(verdict.ambiguous_string) > MAX_SEARCH_LENGTH
    else:
        assert len(verdict.ambiguous_string) == shortest
    has_codeword_suffix = any({"", *words} & set(actual) for actual in verdict.suffix_sets)
    assert verdict.uniquely_decodable == (not has_codeword_suffix)
    if verdict.uniquely_decodable:
        assert verdict.kraft_sum <= 1
    else:
        first, second = verdict.parses
        assert "".join(first) == "".join(second) == verdict.ambiguous_string
        assert {*first, *second} <= set(words)
        assert first != second or words.count(first[0]) > 1


def test_sardinas_patterson_equals_exhaustive_search_on_all_small_codes():
    pool = ["".join(digits) for n in (1, 2, 3) for digits in product("01", repeat=n)]
    for size in (1, 2, 3, 4):
        for words in combinations(pool, size):
            assert_agrees_with_search(words)


@given(st.lists(st.text("012", min_size=1, max_size=5), min_size=1, max_size=4))
def test_sardinas_patterson_equals_exhaustive_search_on_ternary_codes(words):
    assert_agrees_with_search(words)


@given(st.lists(st.text("01", min_size=1, max_size=5), min_size=1, max_size=5))
def test_prefix_codes_obey_kraft_and_their_free_codewords_complete_them(words):
    verdict = check(words)
    assert verdict.prefix_free == (not any(b.startswith(a) for a, b in permutations(words, 2)))
    if verdict.prefix_free:
        assert verdict.kraft_sum == sum(Fraction(1, 2 ** len(word)) for word in words) <= 1
        assert verdict.complete == (not verdict.free_words)
        completed = check(words + verdict.free_words)
        assert (completed.prefix_free, completed.kraft_sum) == (True, 1)
    else:
        assert verdict.prefix_pair[1].startswith(verdict.prefix_pair[0])


def test_letters_can_be_the_alphabet():
    verdict = check("a c ad abb bad deb bbcde")
    assert verdict.ambiguous_string == "abbcdebad"
    assert verdict.suffix_sets[:3] == [["d", "bb"], ["eb", "cde"], ["de"]]


@pytest.mark.parametrize(
    ("words", "prefix_free", "complete", "ambiguous"),
    [
        (["0"], True, False, None),
        ([""], True, True, ""),
        (["", "0"], False, False, ""),
        (["10", "0", "10"], False, False, "10"),
        (["0", "01", "11"], False, True, None),
    ],
)
def test_edge_cases(words, prefix_free, complete, ambiguous):
    verdict = check(words)
    assert (verdict.prefix_free, verdict.complete) == (prefix_free, complete)
    assert verdict.ambiguous_string == ambiguous
    assert "Kraft sum" in str(verdict.steps)


@pytest.mark.parametrize(
    ("words", "radix", "message"),
    [([], None, "no codewords"), (["0", "2"], 2, "holds '2'"), ([0, 1], None, "must be a str")],
)
def test_bad_codewords_raise_specific_errors(words, radix, message):
    with pytest.raises(MDLCodeError, match=message):
        check(words, radix)
