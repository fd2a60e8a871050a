"""Programs that return numbers or probability vectors."""

from collections import Counter
from itertools import takewhile

import msgspec
import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal

import mdlcode
from mdlcode import Grammar, MDLCodeError
from mdlcode.grammar import Program, ProgramCode, as_grammar
from mdlcode.grammar.outcomes import find_decisions
from mdlcode.grammar.type_checker import check_program
from mdlcode.tables import read_prediction_table
from mdlcode.vocabulary import OutputType, Vocabulary
from mdlcode.vocabulary.numeric_outputs import NumericOutputCode
from mdlcode.vocabulary.probabilities import ProbabilityCode
from tests.grammar.strategies import decode_all_codewords

FRAME = pl.DataFrame({"x": [-1.0, 0.0, 4.0, 800.0, None], "y": ["no", "no", "yes", "yes", "1"]})
TABLE = read_prediction_table(FRAME, ["x"])
VOCABULARY = as_grammar("tree").bind(FRAME, "y", pilot=[0, 1, 2, 3]).vocabulary
FORMULAS = """
e: COLUMN | REAL | LABEL | add(e, e) | mul(e, e) | if(CONDITION, e, e)
 | sqrt(e) | exp(e) | log(e) | sin(e) | cos(e) | square(e)
"""
NUMBER, PROBABILITIES = OutputType.NUMBER, OutputType.PROBABILITIES


def build_code(source, output_type):
    grammar = Grammar.from_text(source) if ":" in source else as_grammar(source)
    output_codes = {
        NUMBER: NumericOutputCode([1.5, 2, 2, 3.25, 10, 40]),
        PROBABILITIES: ProbabilityCode(VOCABULARY.labels),
    }
    vocabulary = Vocabulary(
        VOCABULARY.columns, VOCABULARY.labels, (), output_codes.get(output_type)
    )
    return ProgramCode(grammar.rules, grammar.start, vocabulary)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('a: use("auto")', "label number probabilities"),
        ("a: if(gt(sqrt(COLUMN), REAL), LABEL, LABEL)", "label number probabilities"),
        ("a: if(CONDITION, 1, LABEL)", "label number"),
        ('a: if(CONDITION, "yes", LABEL)', "label"),
        ('a: use("tree") | if(CONDITION, b, 0)\nb: mul(LABEL, COLUMN)', "number"),
        (FORMULAS, "number"),
    ],
)
def test_grammar_binds_to_exactly_its_output_types(text, expected):
    assert sorted(Grammar.from_text(text).output_types) == expected.split()
    for output_type in OutputType:
        if output_type in expected.split():
            assert (
                build_code(text, output_type).sample(1, max_bits=20)[0].output_type is output_type
            )
        else:
            with pytest.raises(MDLCodeError, match="the task needs"):
                build_code(text, output_type)


@pytest.mark.parametrize(
    ("source", "output_type"),
    [
        *((name, NUMBER) for name in ("tree", "rule_list", "rule_set", "scorecard", FORMULAS)),
        *((name, PROBABILITIES) for name in ("tree", "rule_list", "rule_set", "scorecard")),
    ],
)
def test_programs_survive_codeword_text_and_json(source, output_type):
    code = build_code(source, output_type)
    for program in code.sample(25, max_bits=36) + code.sample(40, escapes=True):
        check_program(program.tokens, output_type)
        assert code.decode(code.encode(program)) == code.parse(str(program)) == program
        loaded = msgspec.json.decode(msgspec.json.encode(program), type=Program)
        assert (loaded, str(loaded)) == (program, str(program))
        assert len(program.predict_values(TABLE)) == len(program.predict(FRAME)) == TABLE.n_rows
        with pytest.raises(MDLCodeError, match="needs a label"):
            check_program(program.tokens)


@pytest.mark.parametrize(
    ("source", "output_type"),
    [
        ("tree", NUMBER),
        ("tree", PROBABILITIES),
        ("e: INT | REAL | LABEL | 2", NUMBER),
        ("e: INT | neg(REAL)", NUMBER),
    ],
)
def test_enumeration_matches_exhaustive_decoding(source, output_type):
    code = build_code(source, output_type)
    expected = decode_all_codewords(code, 12)
    for escapes in (False, True):
        programs = code.programs(escapes=escapes)
        listed = list(takewhile(lambda program: code.length_bits(program) <= 12, programs))
        assert code.counts(12, escapes=escapes) == Counter(expected[item] for item in listed)
        assert [code.rank(item, escapes=escapes) for item in listed] == list(range(len(listed)))
    assert Counter(listed) == Counter(expected.keys())


@pytest.mark.parametrize(
    ("text", "expected", "size"),
    [
        ("sqrt(x)", [np.nan, 0, 2, 800**0.5, np.nan], 1),
        ("log(x)", [np.nan, np.nan, np.log(4), np.log(800), np.nan], 1),
        ("exp(x)", [np.exp(-1), 1, np.exp(4), np.nan, np.nan], 1),
        ("square(sin(x)) + square(cos(x))", [1, 1, 1, 1, np.nan], 2),
        ("if x > 2 then -0.5 * x else 1e-07", [1e-7, 1e-7, -2, -400, 1e-7], 2),
        ("2.5", [2.5] * 5, 0),
    ],
)
def test_numeric_program_predicts_with_missing_for_non_finite(text, expected, size):
    program = build_code(FORMULAS, NUMBER).parse(text)
    assert program.predict_values(TABLE).tolist() == pytest.approx(expected, nan_ok=True)
    assert program.size == size


def test_probability_program_predicts_vectors_and_most_probable_labels():
    text = 'if x > 2 then {"yes": 0.85, "no": 0.15}\nelse {"no": 1}'
    code = build_code("tree", PROBABILITIES)
    program = code.parse('if x > 2 then {"no": .15, "yes": .85} else {"yes": 0, "no": 1}')
    assert str(program) == text
    assert program.predict(FRAME).tolist() == ["no", "no", "yes", "yes", "no"]
    assert_array_equal(
        program.predict_values(TABLE, ["no", "other", "yes"])[1:3], [[1, 0, 0], [0.15, 0, 0.85]]
    )
    with pytest.raises(MDLCodeError, match="needs probabilities"):
        code.parse('"yes"')


@pytest.mark.parametrize(
    ("source", "output_type", "text", "expected"),
    [
        ("tree", PROBABILITIES, 'if x > 2 then {"yes": 1} else {"no": 1}', [3, 3, 2, 2, 3]),
        ("rule_set", NUMBER, "if x > 9 or x > 2 then 7 else 1", [5, 5, 3, 2, 5]),
        ("scorecard", NUMBER, "score +1 if x > 2 if score >= 1 then 1 else 0", [8, 8, 7, 7, 8]),
        (FORMULAS, NUMBER, "if x > 2 then x + 1 else 3", [5, 5, 2, 2, 5]),
    ],
)
def test_decisions_identify_the_output_of_each_row(source, output_type, text, expected):
    decisions = find_decisions(build_code(source, output_type).parse(text), TABLE)
    assert decisions.token_indices.tolist() == expected
    assert set(decisions.outputs) == set(expected)


@pytest.mark.parametrize(
    ("expression", "function"),
    [("sin(COLUMN), 0", np.sin), ("log(COLUMN), 0", np.log), ("COLUMN, REAL", lambda x: x - 2.5)],
)
def test_general_engine_searches_functions_and_reals(expression, function):
    values = np.random.default_rng(0).uniform(0.1, 9, (400, 1))
    grammar = Grammar.from_text(f"a: if(gt({expression}), LABEL, LABEL)")
    assert mdlcode.select(values, function(values[:, 0]) > 0, grammar).n_errors == 0
