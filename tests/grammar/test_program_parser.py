import re
from contextlib import suppress
from datetime import datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mdlcode import Grammar, MDLCodeError
from mdlcode.grammar import as_grammar
from mdlcode.grammar.formatter import format_program

ALL_CONSTRUCTS = """
a: LABEL | if(t, a, a)
t: LITERAL | INTERVAL | SUBSET | and(t, t) | or(t, t) | not(t) | lt(n, n) | eq(n, n) | ge(n, INT)
n: COLUMN | INT | -0.5 | add(n, n) | sub(n, n) | mul(n, n) | mod(n, n) | min(n, n)
 | neg(n) | if(t, n, n)
"""
TABLE = pd.DataFrame(
    {
        "x": [1.5, -2, None, 4] * 3,
        "if": [True, False, True, False] * 3,
        'a `b` "c"\\': ["é\t", 'say "hi"', "#", None] * 3,
        "नाम": [datetime(2020, 1, day, day % 2) for day in range(1, 13)],
    }
)
CODE = Grammar.from_text(ALL_CONSTRUCTS).bind(TABLE, ["u", "v w", "1"] * 4, pilot=8)


def test_printed_programs_parse_back():
    for program in CODE.sample(150, max_bits=64) + CODE.sample(150, escapes=True):
        assert CODE.parse(str(program)) == program


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("rule_set", 'if x > 1 and x <= 3\nor x is missing\nthen "u"\nelse "1"'),
        (
            "scorecard",
            'score\n    +2 if x > 1\n    +1 if x <= -3\nif score >= 3 then "u"\nelse "1"',
        ),
    ],
)
def test_rule_sets_and_scorecards_have_a_line_per_rule_or_term(name, text):
    code = as_grammar(name).bind(TABLE, ["u", "1"] * 6)
    program = code.parse(text)
    assert str(program) == text
    annotated = format_program(program.tokens, dict.fromkeys(range(len(program.tokens)), "3 rows"))
    assert annotated.count("# 3 rows") == 4
    assert code.parse(annotated) == program


def test_parsed_arithmetic_follows_standard_precedence():
    program = CODE.parse('if x - 1 -2 * -x < 3 then "u" else "1"')
    assert str(program).startswith("if (x - 1) - 2 * neg(x) < 3")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('if x > 1 then "u"', "end of text"),
        ('if x >> 1 then "u" else "1"', "line 1: Invalid syntax"),
        ('if x >= 1 then "u" else "1"', "x > 3, x <= 3"),
        ('if X > 1 then "u" else "1"', "Did you mean 'x'"),
        ("if x > 1 then u else v", "double quotes"),
        ('if x then "u" else "1"', "needs a Boolean"),
        ("if " + "not " * 6_000 + 'x > 1 then "u" else "1"', "nested 5,000 deep"),
    ],
    ids=range(7),
)
def test_parse_error_names_the_cause(text, message):
    with pytest.raises(MDLCodeError, match=message):
        as_grammar("tree").bind(TABLE, ["u", "1"] * 6).parse(text)


def generate_mutants(texts, seed):
    """Splice the lexemes of valid texts with program another and with invalid ones."""
    rng = np.random.default_rng(seed)
    lexeme_lists = [re.findall(r'"[^"]*"|\w+|\W', text) for text in texts]
    invalid = [
        "1e999",
        "\\",
        "\x00",
        "\ud800",
        "٣",
        "9" * 500,
        "2021-13-45",
        "@",
        "~",
        "use",
        "`",
        '""',
    ]
    replacements = [lexeme for lexemes in lexeme_lists for lexeme in lexemes] + invalid * 5
    for _ in range(1_500):
        lexemes = list(lexeme_lists[rng.integers(len(lexeme_lists))])
        for index in rng.integers(len(lexemes), size=rng.integers(1, 4)):
            lexemes[index] = ["", lexemes[index]][rng.integers(2)] + replacements[
                rng.integers(len(replacements))
            ]
        yield "".join(lexemes)


def collect_accepted(read, inputs):
    results = []
    for value in inputs:
        with suppress(MDLCodeError):
            results.append(read(value))
    return results


def test_mutated_grammars_load_or_are_refused():
    texts = [
        ALL_CONSTRUCTS,
        'a: use("tree") ~2 | if(eq(column("x"), "r"), 1, "b") ~1',
        "a: LABEL @1|a @2",
    ]
    assert 20 < len(collect_accepted(Grammar.from_text, generate_mutants(texts, 0))) < 1_500


def test_mutated_programs_parse_or_are_refused():
    texts = [str(program) for program in CODE.sample(300, max_bits=48) if len(program.tokens) > 1]
    programs = collect_accepted(CODE.parse, generate_mutants(texts, 1))
    assert 20 < len(programs) < 1_500
    assert all(len(program.predict(TABLE)) == len(TABLE) for program in programs)


@settings(max_examples=150)
@given(st.text(), st.binary(max_size=60))
def test_any_text_or_bits_give_a_result_or_a_clear_error(text, raw):
    bits = "".join(f"{byte:08b}" for byte in raw)
    collect_accepted(Grammar.from_text, [text])
    prefixes = collect_accepted(
        CODE.decode, [text, *(bits[:end] for end in range(0, len(bits), 3))]
    )
    for program in prefixes + collect_accepted(CODE.parse, [text]):
        assert CODE.decode(CODE.encode(program)) == program


def test_the_decoder_refuses_codewords_exceeding_limits():
    with pytest.raises(MDLCodeError, match="nested"):
        as_grammar("parity").bind(TABLE[["x"]], ["u"] * 12).decode("1" + "1" * 10**6)
    code = Grammar.from_text("a: if(gt(INT, 0), 1, 1)").bind([[0], [1]], [1, 1])
    with pytest.raises(MDLCodeError, match="binary digits"):
        code.decode("0" * 20_000 + "1" * 20_001)
