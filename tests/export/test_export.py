"""The options, layout and quoting of each export format."""

import json
import sqlite3
import subprocess
import sys
from datetime import datetime

import polars as pl
import pytest
import sqlglot
from sqlglot import exp

from mdlcode import MDLCodeError
from mdlcode.export.sql.dialects import DIALECT_NAMES
from mdlcode.grammar.primitives import BUILT_IN_PRIMITIVES, PRIMITIVES, Primitive, ValueType
from mdlcode.grammar.tokens import ADD, GE, IF, OR, Call
from mdlcode.tables import ColumnFormat
from mdlcode.vocabulary import ColumnValue, Constant, Cut, Equals, Label
from tests.export.programs import (
    CATEGORIES,
    LABELS,
    NUMBER_COLUMN,
    TEXT_COLUMN,
    TYPED_CONDITIONS,
    load_module,
    make_stump,
    replace_program,
)


@pytest.fixture
def model_directory(loan_model, loans, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    loan_model.save("model.json")
    loans.write_csv("loans.csv")


@pytest.mark.parametrize("dialect", DIALECT_NAMES)
def test_every_dialect_parses_and_keeps_user_text_intact(loan_model, dialect):
    conditions = [[condition] for condition in [*TYPED_CONDITIONS, Cut("duration", ">", 1)]]
    for primitive in map(PRIMITIVES.get, sorted(BUILT_IN_PRIMITIVES)):
        if primitive.gives is ValueType.NUMBER:
            arity = len(primitive.takes)
            conditions.append([GE, Call(primitive.name, arity), *[ColumnValue("x")] * (arity + 1)])
    tokens = [token for condition in conditions for token in (IF, *condition, LABELS[1])]
    formats = {"duration": ColumnFormat(value_type="duration")}
    model = replace_program(loan_model, [*tokens, LABELS[0]], column_formats=formats)
    (query,) = sqlglot.parse(model.export("sql", dialect=dialect, on_unknown="null"), dialect)
    literals = {literal.this for literal in query.find_all(exp.Literal)}
    assert {LABELS[0].value, LABELS[1].value, *CATEGORIES[:4]} <= literals
    assert {NUMBER_COLUMN, TEXT_COLUMN} <= {column.name for column in query.find_all(exp.Column)}


@pytest.mark.parametrize("dialect", DIALECT_NAMES)
def test_a_typed_scorecard_has_one_line_for_each_column_and_term(loan_model, dialect):
    terms = [(ADD, IF, Cut(name, ">", 0.3), Constant(2), Constant(0)) for name in "abcdef"]
    score = [token for term in terms for token in term]
    model = replace_program(loan_model, make_stump(GE, *score, Constant(0), Constant(5)))
    lines = model.export("sql", dialect=dialect).splitlines()
    assert len([line for line in lines if not line.startswith("--")]) <= 24


def test_mysql_compares_categories_as_bytes(loan_model):
    query = sqlglot.parse_one(loan_model.export("sql", dialect="mysql"), "mysql")
    (comparison,) = (node.parent for node in query.find_all(exp.Literal) if node.this == "east")
    assert comparison.left.is_type("binary")


def test_sql_gives_null_for_unreadable_values_and_keeps_ids(loan_model, database):
    conditions = [OR, Cut("x", ">", 1), Cut("day", ">", datetime(2000, 1, 1))]
    query = replace_program(loan_model, make_stump(*conditions)).export("sql", ids="id")
    values = [("$5", ""), ("", "31/01/2024"), ("2", "never"), ("1-2", ""), ("", "2023-02-29")]
    frame = pl.DataFrame(values, ["x", "day"], orient="row").with_columns(id=pl.Series(range(5)))
    database.load_frame("data", frame)
    assert database.fetch_rows(query) == [(0, None), (1, None), (2, "it's"), (3, None), (4, None)]


def test_sqlite_does_not_read_an_absent_column_as_a_string(loan_model, sqlite_database):
    sqlite_database.load_frame("data", pl.DataFrame({"income": [1]}))
    with pytest.raises(sqlite3.OperationalError, match="no such column"):
        sqlite_database.predict(loan_model)


def test_the_user_defines_a_custom_primitive(loan_model, sqlite_database, monkeypatch, caplog):
    odd = Primitive("odd", (ValueType.NUMBER,), ValueType.BOOLEAN, lambda value: value % 2 == 1)
    monkeypatch.setitem(PRIMITIVES, "odd", odd)
    model = replace_program(loan_model, [IF, Call("odd", 1), ColumnValue("x"), Label(1), Label(0)])
    module = load_module(model)
    module["PRIMITIVES"]["odd"] = odd.function
    assert [module["predict"]({"x": value}) for value in (3, 4, None)] == [1, 0, 0]
    sqlite_database.connection.create_function("odd", 1, odd.function)
    sqlite_database.load_frame("data", pl.DataFrame({"x": [3, 4]}))
    assert sqlite_database.predict(model) == [1, 0]
    assert caplog.text.count("'odd'") == 2


@pytest.mark.usefixtures("model_directory")
def test_the_module_runs_with_only_the_standard_library(cli):
    assert cli("export", "model.json", "--out", "model.py").status == 0
    command = [sys.executable, "-I", "-S", "model.py", "loans.csv"]
    process = subprocess.run(command, capture_output=True, text=True, check=True)
    assert process.stdout == cli("predict", "model.json", "loans.csv").out


@pytest.mark.usefixtures("model_directory")
def test_the_command_passes_its_options_on(cli, loan_model):
    flags = ["--dialect", "postgres", "--on-unknown", "null", "--text-columns", "--table", "a.b"]
    options = {"dialect": "postgres", "on_unknown": "null", "text_columns": True, "table": "a.b"}
    assert cli("export", "model.json", *flags).out == loan_model.export("sql", **options)


def test_graphviz_escapes_user_text(loan_model):
    condition = Equals("a&lt;\\N", '"]; x')
    graph = replace_program(loan_model, make_stump(condition)).export("graphviz")
    label = graph.split("n0 [label=")[1].split("];\n")[0]
    assert json.loads(label.replace('\\l"', '"')) == str(condition).replace("&", "&amp;")
    assert graph.count("->") == 2


@pytest.mark.parametrize(
    ("format_name", "options", "message"),
    [
        ("excel", {}, "'sql', 'python', 'graphviz'"),
        ("sql", {"dialect": "oracle"}, "Unknown SQL dialect 'oracle'"),
        ("sql", {"on_unknown": "skip"}, "on_unknown must be"),
        ("sql", {"ids": "Prediction"}, "two columns named 'Prediction'"),
        ("sql", {"table": "a\0"}, "NUL"),
        ("sql", {"dialect": "mysql", "text_columns": True}, "not for mysql"),
        ("python", {"dialect": "mysql"}, "applies only to SQL"),
        ("graphviz", {"on_unknown": "null"}, "not to graphviz"),
    ],
)
def test_invalid_options_are_refused(loan_model, format_name, options, message):
    with pytest.raises(MDLCodeError, match=message):
        loan_model.export(format_name, **options)
