import numpy as np
import polars as pl
import pytest

from mdlcode.grammar import Program, as_grammar
from mdlcode.grammar.formatter import format_program
from mdlcode.grammar.points_table import build_points_table
from mdlcode.grammar.syntax.program_parser import parse_program
from mdlcode.utils.portable_exp import compute_exp
from mdlcode.vocabulary import OutputType

ROWS = pl.DataFrame(
    [(age, job) for age in [20, 30, 31, 50, 51, None] for job in ("clerk", "nurse")],
    schema=["age", "job"],
    orient="row",
)
SCORECARD = """score
    +2 if age > 50
    +1 if job = "nurse"
    +1 if age <= 30
if score >= 2 then "no"
else "yes\""""


def parse_scorecard(text):
    return as_grammar("scorecard").bind(ROWS, ["no", "yes"] * 6, pilot=4).parse(text)


def test_points_are_grouped_by_range_toward_pos_label_and_the_text_parses():
    program = parse_scorecard(SCORECARD)
    text = format_program(program.tokens, pos_label="yes")
    assert text.removeprefix(SCORECARD).splitlines()[1:] == [
        '# Points toward "yes":',
        "#     age <= 30        -1",
        "#     age in (30, 50]  +0",
        "#     age > 50         -2",
        '#     job = "nurse"    -1',
        '# "yes" if the total is above -2.',
    ]
    assert parse_scorecard(text) == program


@pytest.mark.parametrize("pos_label", ["no", "yes"])
def test_points_table_predicts_as_the_program_does(pos_label):
    program = parse_scorecard(SCORECARD)
    table = build_points_table(program.tokens, pos_label)
    totals = sum(
        Program(parse_program(f"if {text} then {points} else 0", OutputType.NUMBER)[0]).predict(
            ROWS
        )
        for text, points in table.rows
    )
    is_positive = totals > table.offset if table.is_strict else totals >= table.offset
    assert is_positive.tolist() == (program.predict(ROWS) == pos_label).tolist()


def test_points_table_of_log_odds_includes_the_intercept():
    text = 'score +1.5 if job = "nurse" -0.4 always with log-odds score {"no": 1} else {"yes": 1}'
    tokens = parse_program(text, OutputType.PROBABILITIES)[0]
    assert format_program(tokens, pos_label="yes").splitlines()[-2:] == [
        '#     job = "nurse"  -1.5',
        '# The log-odds of "yes" are the total + 0.4.',
    ]


@pytest.mark.parametrize("name", ["age", "clipped", "`two words`"])
def test_linear_term_is_clipped_filled_and_printed_as_parsed(name):
    text = (
        f"score\n    -2 times {name} clipped to [-3, 40] (missing: 25)\n    +1 always\nreturn score"
    )
    program = Program(parse_program(text, OutputType.NUMBER)[0])
    assert str(program) == text
    rows = pl.DataFrame({name.strip("`"): [-9, 10, 1000, None]})
    assert program.predict(rows).tolist() == [7, -19, -79, -49]


def test_variants_of_a_grammar_map_to_each_other():
    assert as_grammar("auto").for_output(OutputType.NUMBER).name == "auto_regression"
    assert as_grammar("auto_brier").for_output(OutputType.LABEL).name == "auto"
    assert as_grammar("tree").for_output(OutputType.PROBABILITIES).name == "tree"


def test_portable_exponential_is_accurate():
    exponents = np.linspace(-30, 30, 1001)
    assert compute_exp(exponents) == pytest.approx(np.exp(exponents), rel=1e-12, abs=0)
