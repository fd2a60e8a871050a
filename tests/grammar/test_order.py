from collections import Counter
from itertools import islice, pairwise, takewhile

import numpy as np
import pytest
from hypothesis import given, settings

from mdlcode import Grammar, MDLCodeError
from mdlcode.grammar import as_grammar
from mdlcode.grammar.syntax.loader import list_built_in_names
from mdlcode.vocabulary import OutputType
from tests.grammar.strategies import decode_all_codewords, grammars

BOOLEAN_DATA = np.array([[False, True], [True, True]]), np.array([False, True])
PENGUINS = "examples/data/penguins.csv"


@settings(max_examples=25)
@given(grammars())
def test_enumeration_is_complete_ordered_and_agrees_with_the_counts(grammar):
    code = grammar.bind(*BOOLEAN_DATA)
    expected = decode_all_codewords(code, 10)
    listed = list(
        takewhile(lambda program: code.length_bits(program) <= 10, code.programs(escapes=True))
    )
    assert Counter(listed) == Counter(expected.keys())
    assert [expected[program] for program in listed] == sorted(expected.values())
    assert code.counts(10, escapes=True) == Counter(expected.values())
    assert [code.rank(program, escapes=True) for program in listed[:30]] == list(
        range(len(listed))
    )[:30]


def check_enumeration(code, n):
    programs = list(islice(code.programs(), n))
    codewords = [code.encode(program).to01() for program in programs]
    lengths = list(map(len, codewords))
    assert lengths == sorted(lengths)
    assert not any(
        successor.startswith(codeword) for codeword, successor in pairwise(sorted(codewords))
    )
    max_bits = max(lengths[-1] - 1, 0)
    assert code.counts(max_bits) == Counter(bits for bits in lengths if bits <= max_bits)
    for rank in range(0, len(programs), 17):
        assert code.unrank(rank) == programs[rank]
        assert code.rank(programs[rank]) == rank
        assert code.decode(codewords[rank]) == programs[rank]
        # x > 0 may be parsed as the condition, where that is shorter than the comparison.
        parsed = code.parse(str(programs[rank]))
        assert code.length_bits(parsed) <= lengths[rank]
        assert str(parsed).replace("is true", "> 0").replace("is false", "<= 0") == (
            str(programs[rank]).replace("is true", "> 0").replace("is false", "<= 0")
        )


@settings(max_examples=25)
@given(grammars())
def test_codewords_are_prefix_free_and_ranks_follow_enumeration(grammar):
    check_enumeration(grammar.bind(*BOOLEAN_DATA), 120)


@pytest.mark.parametrize("name", list_built_in_names())
def test_built_in_grammars_list_and_parse_their_programs(name):
    grammar = as_grammar(name)
    if OutputType.LABEL in grammar.output_types:
        code = grammar.bind(PENGUINS, "species", pilot=12)
    else:
        code = grammar.bind(PENGUINS, "body_mass_g", pilot=12, task="regression")
    check_enumeration(code, 200)
    for program in code.sample(15, max_bits=48) + code.sample(15, escapes=True):
        assert code.parse(str(program)) == program


def test_large_ranks_agree_with_enumeration():
    code = as_grammar("formula").bind(PENGUINS, "species")
    for rank, program in islice(enumerate(code.programs()), 0, 200_000, 9_973):
        assert code.unrank(rank) == program
    assert code.rank(code.unrank(10**30)) == 10**30


def test_enumeration_terminates_despite_cycle_of_unit_productions():
    code = Grammar.from_text("a: b | LABEL\nb: a | LABEL").bind(*BOOLEAN_DATA)
    assert sorted(map(str, code.programs())) == ["false", "true"]
    with pytest.raises(MDLCodeError, match="there are 2 programs"):
        code.unrank(2)


def test_a_program_with_an_escape_is_ranked_only_on_request():
    code = as_grammar("stump").bind(*BOOLEAN_DATA)
    program = code.parse("if x0 is missing then true else false")
    with pytest.raises(MDLCodeError, match="escape"):
        code.rank(program)
    assert code.unrank(code.rank(program, escapes=True), escapes=True) == program


@pytest.mark.parametrize("escapes", [False, True])
def test_samples_follow_the_prior(escapes):
    code = Grammar.from_text("a: LABEL | if(CONDITION, LABEL, a) | LABEL").bind(*BOOLEAN_DATA)
    masses = {bits: n / 2**bits for bits, n in code.counts(9, escapes=escapes).items()}
    drawn = Counter(map(code.length_bits, code.sample(1500, max_bits=9, escapes=escapes)))
    for bits, mass in masses.items():
        assert drawn[bits] / 1500 == pytest.approx(mass / sum(masses.values()), abs=0.03)


@pytest.mark.parametrize("escapes", [False, True])
def test_sample_size_above_limit_is_refused(escapes):
    with pytest.raises(MDLCodeError, match="1,000,000"):
        as_grammar("tree").bind(*BOOLEAN_DATA).sample(10**12, escapes=escapes)
