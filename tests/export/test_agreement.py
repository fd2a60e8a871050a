"""Exports give the library's prediction on every row, for every kind of token and primitive."""

import random
from datetime import datetime, time, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest

import mdlcode
from mdlcode.grammar.primitives import BUILT_IN_PRIMITIVES, PRIMITIVES, ValueType
from mdlcode.grammar.tokens import ADD, IF, Call
from mdlcode.vocabulary import ColumnValue, Constant, Cut, Label, Probabilities
from tests.export.programs import (
    FRAME,
    TEXT_CONDITIONS,
    TYPED_CONDITIONS,
    generate_expression,
    get_text_options,
    load_module,
    make_stump,
    predict_in_python,
    replace_program,
)

TEXT_FRAME = FRAME.cast(pl.String)


@pytest.fixture(scope="module")
def loaded_database(database):
    database.load_frame("typed", FRAME)
    database.load_frame("texts", TEXT_FRAME)
    return database


def assert_exports_agree(model, database, has_typed_columns=True):
    expected = model.predict(FRAME).tolist()
    text_options = get_text_options(database)
    cases = [("texts", text_options), ("typed", text_options)]
    if has_typed_columns:
        cases.append(("typed", {}))
    for table, options in cases:
        assert database.predict(model, table, **options) == expected, (
            table,
            options,
            model.program,
        )
    if database.dialect == "sqlite":
        for frame in (FRAME, TEXT_FRAME):
            assert predict_in_python(model, frame) == expected, model.program


def encode_as_bits(conditions):
    """Return a numeric program whose result has one bit for each condition."""
    tokens = []
    for index, condition in enumerate(conditions):
        tokens += [ADD, IF, condition, Constant(2**index), Constant(0)]
    return [*tokens, Constant(0)]


@pytest.mark.parametrize("start", range(0, len(TYPED_CONDITIONS), 8))
def test_conditions_on_typed_columns(loan_model, loaded_database, start):
    tokens = encode_as_bits(TYPED_CONDITIONS[start : start + 8])
    assert_exports_agree(replace_program(loan_model, tokens), loaded_database)


def test_conditions_on_text_columns(loan_model, loaded_database):
    model = replace_program(loan_model, encode_as_bits(TEXT_CONDITIONS))
    assert_exports_agree(model, loaded_database, has_typed_columns=False)


@pytest.mark.parametrize("name", sorted(BUILT_IN_PRIMITIVES))
def test_random_programs_of_each_primitive(loan_model, loaded_database, name):
    rng, value_type = random.Random(name), PRIMITIVES[name].gives or ValueType.BOOLEAN
    conditions = rng.sample(TYPED_CONDITIONS, 4)
    tokens = []
    for index in range(4):
        condition = generate_expression(rng, value_type, 1 + index // 2, conditions, name)
        if value_type is not ValueType.BOOLEAN:
            condition = [Call("gt", 2), *condition, Constant(index / 2)]
        tokens += [IF, conditions[index], IF, *condition, Label(2 * index), Label(2 * index + 1)]
    assert_exports_agree(replace_program(loan_model, [*tokens, Label(-1)]), loaded_database)


def test_constant_program(loan_model, loaded_database):
    assert_exports_agree(replace_program(loan_model, [Label(True)]), loaded_database)


def test_float_sums_keep_their_order_of_evaluation(loan_model, loaded_database):
    terms = [(ADD, IF, condition, Constant(0.1), Constant(0.7)) for condition in TYPED_CONDITIONS]
    tokens = [token for term in terms[:8] for token in term]
    assert_exports_agree(replace_program(loan_model, [*tokens, Constant(0.2)]), loaded_database)


def test_probability_vectors_give_a_column_for_each_label(loan_model, database):
    low, high = Probabilities(("no", "yes"), (0.9, 0.1)), Probabilities(("yes",), (1.0,))
    model = replace_program(loan_model, [IF, Cut("x", ">", 1), high, low], classes=["no", "yes"])
    database.load_frame("data", pl.DataFrame({"x": [1, 2]}))
    query = model.export("sql", dialect=database.dialect)
    assert database.fetch_rows(query) == [("no", 0.9, 0.1), ("yes", 0, 1)]
    assert '"probability_yes"' in query
    module = load_module(model)
    assert module["predict"]({"x": 1}) == "no"
    assert module["predict_proba"]({"x": 2}) == {"no": 0, "yes": 1}


def test_a_prediction_interval_gives_two_columns(loan_model, database):
    tokens = [IF, Cut("x", ">", 1), Constant(2.5), Constant(10)]
    model = replace_program(loan_model, tokens, interval_radius=0.25)
    database.load_frame("data", pl.DataFrame({"x": [1, 2]}))
    rows = database.fetch_rows(model.export("sql", dialect=database.dialect))
    assert rows == [(10, 9.75, 10.25), (2.5, 2.25, 2.75)]
    assert load_module(model)["predict_interval"]({"x": 2}) == (2.25, 2.75)


def test_a_missing_operand_gives_a_missing_numeric_prediction(loan_model, database):
    model = replace_program(loan_model, [Call("sqrt", 1), ColumnValue("x")])
    frame = pl.DataFrame({"x": [6.25, -1, None]})
    database.load_frame("data", frame)
    assert database.predict(model) == [2.5, None, None]
    np.testing.assert_equal(predict_in_python(model, frame), [2.5, np.nan, np.nan])


def test_32_bit_floats_are_read_as_their_shortest_decimal(loan_model, database):
    model = replace_program(loan_model, [IF, Cut("dose", ">", 0.3), Label(1), Label(0)])
    frame = pl.DataFrame({"dose": [0.3, 0.30000004]}, {"dose": pl.Float32})
    assert load_module(model)["predict"]({"dose": np.float32(0.3)}) == 0
    if database.dialect != "sqlite":  # which has no 32-bit floats
        database.load_frame("data", frame)
        assert database.predict(model) == database.predict(model, dialect=None) == [0, 1]


START = datetime(2023, 12, 1)
COLUMN_GENERATORS = {
    "duration": lambda step: timedelta(hours=97 * step - 50, microseconds=step),
    "time of day": lambda step: time(step // 10, step % 10 * 6),
    "dotted date": lambda step: f"{START + timedelta(step):%d.%m.%y}",
    "unpadded date": lambda step: "{0.month}/{0.day}/{0.year}".format(START + timedelta(step)),
    "month": lambda step: f"{START + timedelta(10 * step):%b %Y}",
    "offset": lambda step: f"{START + timedelta(hours=step):%Y-%m-%dT%H:%M}+05:30",
    "clock": lambda step: f"{START + timedelta(minutes=6 * step):%H:%M}",
    "12-hour clock": lambda step: f"{START + timedelta(minutes=6 * step):%I:%M %p}",
    "currency": lambda step: f"R$ {step + 1}.234,56",
    "unit": lambda step: f"{step / 2} kg",
}


@pytest.fixture(scope="module", params=COLUMN_GENERATORS)
def formatted_column(request):
    """A frame of one column, its labels, and a model that separates them."""
    steps = np.random.default_rng(0).permutation(240)
    frame = pl.DataFrame({"value": list(map(COLUMN_GENERATORS[request.param], steps.tolist()))})
    model = mdlcode.select(frame, (steps > 150).astype(int), "stump")
    assert model.program.n_conditions == 1
    return frame, model


def test_column_formats_in_sql(formatted_column, database):
    frame, model = formatted_column
    database.load_frame("data", frame)
    expected = model.predict(frame).tolist()
    assert database.predict(model, **get_text_options(database)) == expected
    assert database.predict(model, text_columns=frame["value"].dtype == pl.String) == expected


def test_column_formats_in_python(formatted_column):
    frame, model = formatted_column
    assert predict_in_python(model, frame) == model.predict(frame).tolist()


def test_pandas_durations_of_over_a_year_in_duckdb(duckdb_database):
    frame = pd.DataFrame({"value": pd.to_timedelta(np.arange(300, 900), "D")})
    model = mdlcode.select(frame, np.arange(600) > 450, "stump")
    duckdb_database.connection.register("data", frame)
    for dialect in (None, "duckdb"):
        assert duckdb_database.predict(model, dialect=dialect) == model.predict(frame).tolist()


def test_timestamps_are_converted_to_microseconds_exactly(loan_model, database):
    rng = random.Random(0)
    for _ in range(3):
        threshold = datetime(1900, 1, 1) + timedelta(days=rng.uniform(0, 73_000))
        model = replace_program(loan_model, make_stump(Cut("x", ">", threshold)))
        frame = pl.DataFrame({"x": [str(threshold), str(threshold + timedelta.resolution)]})
        database.load_frame("data", frame)
        assert database.predict(model, dialect=None) == model.predict(frame).tolist()


def test_categories_match_across_case_and_leading_zeros(database):
    training = pl.DataFrame({"code": ["04101", "Zürich", "ab", "AB", "other"] * 80})
    model = mdlcode.select(training, np.arange(400) % 5, "tree")
    values = ["04101", "4101", "004101", "ZÜRICH", "zürich", "ab", "AB", "Ab", "OTHER", "0", None]
    frame = pl.DataFrame({"code": values})
    expected = model.predict(frame).tolist()
    assert expected[:5] == [0, 0, 0, 1, 1]
    database.load_frame("data", frame)
    assert database.predict(model) == predict_in_python(model, frame) == expected
