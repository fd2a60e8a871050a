"""No certified row changes how a program reads a value: it can only cause a refusal."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

import mdlcode
from mdlcode import MDLCodeError
from mdlcode.tables import ColumnFormat, load_labelled, read_prediction_table, read_schema

TEXTS = [
    *("1.500", "1.5", "0,5", "1,500", "7", "", "a", "01/02/2024", "13/02/2024", "02/13/2024"),
    *("01.02.2024", "02.13.2024", "13.02.24", "1/13/55", "1/13/85", "Jan 2024", "08:15"),
    *("1 kg", "2 kg", "3.500 kg", "4 lb", "USD 5"),
]


def apply_pilot(columns, n_pilot_rows, schema=None):
    n_rows = len(next(iter(columns.values())))
    columns = columns | {"row": range(n_rows)}  # so that no row is taken for units
    table = load_labelled(columns, [0] * n_rows, schema=schema and read_schema(schema)).table
    return table.apply_pilot_formats(np.arange(n_pilot_rows))


def read_value(text, column_format):
    """Return what `text` means in `column_format`, or None if it is refused."""
    try:
        table = read_prediction_table({"x": [text]}, ["x"], training_formats={"x": column_format})
    except MDLCodeError:
        return None
    return table["x"].describe_value(0)


def test_one_certified_value_cannot_change_the_decimal_mark():
    columns = {"x": ["1.500", "2.250", "1.500"], "other": ["0,5", "1", "2"]}
    assert apply_pilot(columns, 2)["x"].numbers[0] == 1500
    columns["x"][2] = "1.5"
    with pytest.raises(MDLCodeError, match=r"'1.500' .* pilot .*--decimal"):
        apply_pilot(columns, 2)


def test_date_order_that_only_certified_rows_show_is_refused():
    data = {"x": ["01/02/2024"] * 20 + ["13/02/2024"], "y": ["a"] * 21}
    grammar = mdlcode.Grammar.from_text("model: LABEL | if(CONDITION, LABEL, LABEL)")
    with pytest.raises(MDLCodeError, match="--dayfirst"):
        grammar.bind(data, "y", pilot=[0, 1])
    assert list(grammar.bind(data, "y", pilot=[0, 20]).vocabulary.columns) == ["x"]


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.lists(st.tuples(*[st.sampled_from(TEXTS)] * 2), min_size=9, max_size=9))
def test_tables_with_one_pilot_read_every_value_alike(rows):
    formats = []
    for certified_rows in (rows[3:6], rows[6:]):
        columns = dict(
            zip("xz", map(list, zip(*rows[:3], *certified_rows, strict=True)), strict=True)
        )
        try:
            column_format = apply_pilot(columns, 3).column_formats.get("x", ColumnFormat())
        except MDLCodeError:
            return
        formats.append(replace(column_format, percent=False, time_patterns=()))
    for text in TEXTS if formats[0] != formats[1] else ():
        assert len({read_value(text, column_format) for column_format in formats} - {None}) <= 1


def test_pilot_format_is_applied_where_it_loses_nothing():
    table = apply_pilot({"x": ["1 kg", "2 kg", "3 kg"]}, 2)
    assert (table["x"].numbers, table.column_formats["x"].suffix) == (None, "")


@pytest.mark.parametrize(
    ("template", "entry"), [("{} kg", "# kg"), ("Jan 20{}", "date"), ("08:{}", "time")]
)
def test_without_a_pilot_the_schema_must_give_the_format(template, entry):
    columns = {"x": [template.format(number) for number in range(10, 40)]}
    with pytest.raises(MDLCodeError, match=f'Declare the column as "{entry}"'):
        apply_pilot(columns, 0)
    assert apply_pilot(columns, 0, {"x": entry})["x"].is_ordered().all()


def test_one_row_does_not_change_the_spelling_of_other_labels(tmp_path):
    path = tmp_path / "table.csv"
    for last_label in ("é", "e\u0301"):
        path.write_text(f"x,y\n1,e\u0301\n2,{last_label}\n", encoding="utf-8")
        assert load_labelled(path, "y").labels.values == ["é"]


def test_one_boolean_object_does_not_change_the_integers_after_it():
    values = pd.Series([True, 1, 0], dtype=object)
    loaded = load_labelled(values.to_frame("x"), values)
    assert loaded.table["x"].count_texts() == {"true": 1}
    assert [repr(loaded.labels.values[code]) for code in loaded.labels.codes] == ["True", "1", "0"]


def test_typed_numbers_ignore_the_decimal_mark_of_text():
    frame = pd.DataFrame({"x": [1.234, "NA"], "other": ["0,5", "1"]})
    assert load_labelled(frame, [0, 0]).table["x"].numbers[0] == 1.234
