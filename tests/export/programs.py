"""A table of difficult values, and random programs over it."""

import random
from datetime import UTC, date, datetime

import polars as pl
from msgspec.structs import replace

from mdlcode.grammar import Program
from mdlcode.grammar.primitives import BUILT_IN_PRIMITIVES, PRIMITIVES, ValueType
from mdlcode.grammar.tokens import IF, Call
from mdlcode.tables import ColumnFormat
from mdlcode.vocabulary import ColumnValue, Constant, Cut, Equals, Interval, Label, Missing, Subset

NUMBER_COLUMN, TEXT_COLUMN = 'a "b"); DROP TABLE data; --', "it's\n{ü}\\"
LONG_INTEGER = 2**60
MIDNIGHT = datetime(2024, 1, 31)
TIMES = [MIDNIGHT, MIDNIGHT.replace(microsecond=1), datetime(1999, 7, 1), datetime(2024, 1, 30, 23)]
CATEGORIES = ["o'k", 'say "hi"', "a\\n\nb", "c\r\nd", "007", "NA", "", "%_", "École"]

TYPED_VALUES = {
    NUMBER_COLUMN: [0.1, -2.5, 3.0, 0.0, 1e-9, 0.30000000000000004, 7e22, float("nan")],
    "select": [-7, 0, 2, 3, 100_000],
    TEXT_COLUMN: [*CATEGORIES, " o'k ", "O'K", "TRUE", "7", "ÉCOLE", "ecole"],
    "long": [sign * LONG_INTEGER + offset for sign in (1, -1) for offset in (-1, 0, 1, 2)],
    "flag": [True, False],
    "naive": TIMES,
    "aware": [time.replace(tzinfo=UTC) for time in TIMES],
    "day": [date(2024, 1, 31), date(2024, 2, 29), date(1969, 12, 31)],
}
TEXT_VALUES = {
    "mixed": ["1.5", "NA", "?", "", "12 kg", "-.5", "+2", "1E3", "5.", "e5", "1e", "-", "true"],
    "infinite": ["inf", "-Infinity", "3"],
    "comma": ["1,5", "1.234", "-1.234,5", "0,25", "12"],
}
_rng = random.Random(0)
FRAME = pl.DataFrame(
    {
        name: _rng.choices([*values, None], k=80)
        for name, values in (TYPED_VALUES | TEXT_VALUES).items()
    }
)

OPERATORS = (">", "<=")
TYPED_CONDITIONS = [
    *(Cut(NUMBER_COLUMN, op, value) for op in OPERATORS for value in (0.1, 0.3, -3, 5e-10)),
    *(Cut("long", op, LONG_INTEGER + offset) for op in OPERATORS for offset in (-1, 0, 1)),
    *(Cut("long", op, -LONG_INTEGER - 1) for op in OPERATORS),
    *(Cut("flag", op, False) for op in OPERATORS),
    *(Cut(name, op, MIDNIGHT) for op in OPERATORS for name in ("naive", "aware", "day")),
    *(Equals(TEXT_COLUMN, text, flag) for text in [*CATEGORIES, "true"] for flag in (False, True)),
    *(Missing(name, flag) for name in (NUMBER_COLUMN, TEXT_COLUMN) for flag in (False, True)),
    Interval(NUMBER_COLUMN, 0, 3),
    Interval("flag", 0, 1),
    Interval("aware", datetime(2000, 1, 1), MIDNIGHT),
    Subset(TEXT_COLUMN, ("o'k", "")),
    Subset(TEXT_COLUMN, ("007", "École")),
]
TEXT_CONDITIONS = [
    *(Cut(name, ">", value) for name in TEXT_VALUES for value in (-1, 1.4, 100)),
    Missing("mixed"),
    Cut(NUMBER_COLUMN, "<=", MIDNIGHT),
]
LABELS = [Label("it's"), Label('"""\n\\'), Label("--")]
NUMBERS = [*map(ColumnValue, (NUMBER_COLUMN, "select")), *map(Constant, (0, -3, 2, 0.1))]
INTEGERS = [ColumnValue("select"), *map(Constant, (0, -3, 2))]


def generate_expression(rng, value_type, depth, conditions, name=None, numbers=NUMBERS):
    """Return random tokens, whose root is the primitive `name` if that is given."""
    if name is None and (depth <= 0 or rng.random() < 0.2):
        terminals = {ValueType.LABEL: LABELS, ValueType.BOOLEAN: conditions}
        return [rng.choice(terminals.get(value_type, numbers))]
    names = [name for name in BUILT_IN_PRIMITIVES if PRIMITIVES[name].gives in (value_type, None)]
    primitive = PRIMITIVES[name or rng.choice(sorted(names))]
    if primitive.name == "mod":  # PostgreSQL's is exact only for integers
        depth, numbers = 1, INTEGERS
    tokens = [Call(primitive.name, len(primitive.takes))]
    for argument_type in primitive.takes:
        argument_type = argument_type or value_type
        tokens += generate_expression(rng, argument_type, depth - 1, conditions, None, numbers)
    return tokens


def make_stump(*condition):
    return [IF, *condition, *LABELS[:2]]


def replace_program(model, tokens, **changes):
    defaults = {"profiles": {}, "outcomes": [], "column_formats": {"comma": ColumnFormat(",")}}
    return replace(model, program=Program(tuple(tokens)), **defaults | changes)


def get_text_options(database):
    """Return the options of a query that reads columns of any type."""
    return {"text_columns": True} if database.dialect == "postgres" else {"dialect": None}


def load_module(model, **options):
    namespace = {"__name__": "exported"}
    exec(model.export("python", **options), namespace)
    return namespace


def predict_in_python(model, frame, **options):
    return list(map(load_module(model, **options)["predict"], frame.to_dicts()))
