"""`on_unknown` acts on the values that a row's decision path reads, and on no others."""

import random
from contextlib import nullcontext

import polars as pl
import pytest

from mdlcode.grammar.primitives import ValueType
from mdlcode.grammar.tokens import AND, IF, OR
from mdlcode.model.reading import find_unknown_values, read_with_training_formats
from mdlcode.tables import ReadOptions
from mdlcode.tables.profiles import ColumnProfile, hash_category
from mdlcode.vocabulary import ColumnValue, Constant, Cut, Equals, Label, Missing, Subset
from tests.export.programs import (
    generate_expression,
    get_text_options,
    predict_in_python,
    replace_program,
)

HIGH_INCOME, NOT_EAST = Cut("income", ">", 40), Equals("region", "east", negated=True)
APPLICANTS = pl.DataFrame(
    [(50, "north"), (50, "east"), (50, None), (50, "NA"), (50, "west"), (20, None), (None, "east")],
    ["income", "region"],
    orient="row",
)


def make_model(model, tokens):
    return replace_program(model, tokens, profiles=model.profiles)


@pytest.mark.parametrize(
    ("tokens", "expected"),
    [
        ([IF, HIGH_INCOME, IF, NOT_EAST, Label(1), Label(0), Label(0)], "10---0-"),
        ([IF, AND, HIGH_INCOME, NOT_EAST, Label(1), Label(0)], "10---0-"),
        ([IF, OR, HIGH_INCOME, NOT_EAST, Label(1), Label(0)], "11111--"),
        ([IF, Missing("region"), Label(1), IF, NOT_EAST, Label(2), Label(0)], "2011-10"),
    ],
)
def test_null_withholds_the_prediction(loan_model, database, tokens, expected):
    model = make_model(loan_model, tokens)
    expected = [None if character == "-" else int(character) for character in expected]
    database.load_frame("data", APPLICANTS)
    assert database.predict(model, on_unknown="null") == expected
    assert database.predict(model, on_unknown="null", **get_text_options(database)) == expected
    assert predict_in_python(model, APPLICANTS, on_unknown="null") == expected


def test_null_recognises_categories_by_their_hashes(loan_model, database):
    # The lengths lie on both sides of each boundary in the padding of SHA-256.
    categories = ["north", "東京", *("x" * length for length in (55, 56, 63, 64, 119, 120, 200))]
    profile = ColumnProfile(categories=tuple(map(hash_category, categories)))
    tokens = [IF, NOT_EAST, Label(1), Label(0)]
    model = replace_program(loan_model, tokens, profiles={"region": profile})
    frame = pl.DataFrame({"region": [*categories, "west", "x" * 57, None]})
    expected = [1] * len(categories) + [None] * 3
    database.load_frame("data", frame)
    assert database.predict(model, on_unknown="null") == expected
    assert database.predict(model, on_unknown="null", **get_text_options(database)) == expected
    assert predict_in_python(model, frame, on_unknown="null") == expected
    assert "north" not in model.export("sql", dialect=database.dialect, on_unknown="null")


@pytest.mark.parametrize("seed", range(8))
def test_sql_and_python_withhold_the_same_rows_of_random_programs(loan_model, database, seed):
    conditions = [HIGH_INCOME, NOT_EAST, Missing("income"), Subset("region", ("north", ""))]
    numbers = [ColumnValue("income"), Constant(30)]
    rng = random.Random(seed)
    tokens = generate_expression(rng, ValueType.LABEL, 4, conditions, "if", numbers)
    tokens = [
        ColumnValue("income") if token == ColumnValue("select") else token for token in tokens
    ]
    model = make_model(loan_model, tokens)
    incomes = pl.DataFrame({"income": ["20", "50", "?", "high", None]})
    regions = pl.DataFrame({"region": ["east", "EAST", "south", "SOUTH", "west", "7", None]})
    frame = incomes.join(regions, how="cross")
    database.load_frame("data", frame)
    expected = predict_in_python(model, frame, on_unknown="null")
    assert database.predict(model, on_unknown="null", text_columns=True) == expected, model.program


def test_an_unseen_type_is_an_error_only_on_the_decision_path(loan_model, database):
    model = make_model(loan_model, [IF, AND, NOT_EAST, HIGH_INCOME, Label(1), Label(0)])
    frame = pl.DataFrame({"income": ["high", "NA", "high"], "region": ["east", "north", "north"]})
    database.load_frame("data", frame[:2])
    assert database.predict(model, dialect=None) == predict_in_python(model, frame[:2]) == [0, 0]

    database.load_frame("data", frame)
    assert database.predict(model, dialect=None, on_unknown="predict") == [0, 0, 0]
    assert predict_in_python(model, frame, on_unknown="predict") == [0, 0, 0]
    with pytest.raises(database.error_type):
        database.predict(model, dialect=None)
    with pytest.raises(database.error_type, match="income has a type that training never saw"):
        database.predict(model, text_columns=True)
    with pytest.raises(ValueError, match="'income' has the text value 'high'"):
        predict_in_python(model, frame)


@pytest.mark.parametrize("condition", [HIGH_INCOME, NOT_EAST], ids=str)
@pytest.mark.parametrize("text", ["east", "East", "SOUTH", "west", "7", "2024-01-31", "NA", None])
def test_python_classifies_values_as_the_library_does(loan_model, condition, text):
    frame = pl.DataFrame({"income": [text], "region": [text]}).cast(pl.String)
    ((_, table),) = read_with_training_formats(loan_model, frame, ReadOptions())
    masks = find_unknown_values(loan_model, table)[condition.column]
    model = make_model(loan_model, [IF, condition, Label(1), Label(0)])
    is_unknown = masks.unseen_type | masks.missing | masks.unseen_category
    assert (predict_in_python(model, frame, on_unknown="null") == [None]) == is_unknown[0]
    with pytest.raises(ValueError, match="never saw") if masks.unseen_type[0] else nullcontext():
        predict_in_python(model, frame)


def test_a_number_in_a_category_column_is_an_error(loan_model, database):
    model = make_model(loan_model, [IF, NOT_EAST, Label(1), Label(0)])
    frame = pl.DataFrame({"region": ["north", "7.5"]})
    database.load_frame("data", frame)
    with pytest.raises(database.error_type, match="region has a type"):
        database.predict(model, text_columns=True)
    with pytest.raises(ValueError, match="'region' has the number value"):
        predict_in_python(model, frame)


def test_the_typed_query_fails_on_text_that_is_not_a_number(loan_model, database):
    database.load_frame("data", pl.DataFrame({"income": ["high"], "region": ["north"]}))
    with pytest.raises(database.error_type, match="high"):
        database.predict(loan_model)
