"""Programs of 1,000 conditions export with linear size, and run."""

import polars as pl
import pytest

from mdlcode.grammar.tokens import ADD, AND, GE, IF, NOT, OR, Call
from mdlcode.tables.profiles import ColumnProfile
from mdlcode.vocabulary import ColumnValue, Constant, Cut, Label
from tests.export.programs import make_stump, predict_in_python, replace_program

FRAME = pl.DataFrame({"x": [-1.0, 0.5, 1.5, 2.5, 118.5, 119.5, 700.5, 998.5, 2000]})
PROFILES = {"x": ColumnProfile(numbers=True, magnitude=4)}


def repeat_tokens(make_tokens, count):
    return [token for index in range(count) for token in make_tokens(index)]


def nest_in_true_branch(size):
    tokens = repeat_tokens(lambda index: [IF, Cut("x", ">", index)], size)
    return tokens + [Label(index) for index in range(size + 1)]


def nest_in_false_branch(size):
    return [
        *repeat_tokens(lambda index: [IF, Cut("x", "<=", index), Label(index)], size),
        Label(-1),
    ]


def nest_in_both_branches(size, start=0):
    if not size:
        return [Label(start)]
    middle = size // 2
    above = nest_in_both_branches(size - middle - 1, start + middle + 1)
    return [IF, Cut("x", ">", start + middle), *above, *nest_in_both_branches(middle, start)]


def nest_disjunction_on_the_left(size):
    return make_stump(*[OR] * (size - 1), *(Cut("x", ">", index) for index in range(size)))


def alternate_operators(size):
    tokens = repeat_tokens(lambda index: [(AND, OR)[index % 2], Cut("x", ">", index), NOT], size)
    return make_stump(*tokens, Cut("x", ">", 0))


def sum_weighted_conditions(size):
    terms = repeat_tokens(
        lambda index: [ADD, IF, Cut("x", ">", index), Constant(0.1), Constant(0)], size
    )
    return make_stump(GE, *terms, Constant(0), Constant(11.9))


def nest_minimum(size):
    tokens = repeat_tokens(lambda index: [Call("min", 2), Constant(index + 100)], size // 10)
    return make_stump(GE, *tokens, ColumnValue("x"), Constant(2))


GENERATORS = [
    nest_in_true_branch,
    nest_in_false_branch,
    nest_in_both_branches,
    nest_disjunction_on_the_left,
    alternate_operators,
    sum_weighted_conditions,
    nest_minimum,
]


@pytest.mark.parametrize("generate", GENERATORS)
def test_size_is_linear(loan_model, generate):
    small, large = (replace_program(loan_model, generate(size)) for size in (150, 300))
    for format_name in ("sql", "python"):
        sizes = [len(model.export(format_name, on_unknown="null")) for model in (small, large)]
        assert sizes[1] < 2.4 * sizes[0]


@pytest.mark.parametrize("generate", GENERATORS)
def test_deep_programs_run(loan_model, generate, sqlite_database, duckdb_database):
    model = replace_program(loan_model, generate(1000), profiles=PROFILES)
    expected = model.predict(FRAME).tolist()
    assert predict_in_python(model, FRAME) == expected
    for database in (sqlite_database, duckdb_database):
        database.load_frame("data", FRAME)
        assert database.predict(model) == database.predict(model, dialect=None) == expected
