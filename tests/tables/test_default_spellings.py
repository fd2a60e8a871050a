"""The spellings of numbers, dates and missing values that every column accepts."""

from datetime import datetime
from math import inf, nan

import polars as pl
import pytest

from mdlcode import MDLCodeError
from mdlcode.tables import ReadOptions, make_table, open_source
from mdlcode.tables.column import decode_sort_key, encode_sort_key
from mdlcode.tables.targets import is_number

NUMBERS = {
    "12": 12, " +1.5 ": 1.5, "-.5": -0.5, "1.": 1, "1E-9": 1e-9, "007": 7, "0,5": 0.5, "−3": -3,
    "1,234.5": 1234.5, "1.234,5": 1234.5, "1,234,567": 1234567, "1.234.567": 1234567,
    "1 234": 1234, "1\u00a0234,5": 1234.5, "1'234": 1234, "$5": 5, "-$1,200.50": -1200.5,
    "3,20 €": 3.2, "12.5%": 0.125, "(1.50)": -1.5, "TRUE": 1, "false": 0, "-inf": -inf,
    "9007199254740993": 2**53 + 1, "-9,007,199,254,740,993": -(2**53) - 1,
    "9.007.199.254.740.993": 2**53 + 1, "9007199254740993.0": 2**53 + 1,
    "\uff11\uff12.5": 12.5, "1.700000000000000123e+18": 1700000000000000123, "10²": nan,
    "NaN": nan, "1_000": nan, "1-2": nan, "1,2,3": nan, "12 kg": nan, "": nan,
}  # fmt: skip
VERSION_2_NUMBERS = {
    "(923)": -923, "$(938.13)": -938.13, "$  (1,200.50)": -1200.5, "$   38.69": 38.69, "$ -": 0,
    "141.64-": -141.64, "1.234,50- €": -1234.5, "(5) €": -5, "(12%)": -0.12, "2,73,150": 273150,
    "₹1,23,45,678.50": 12345678.5, "-10,93,982": -1093982,
}  # fmt: skip
DAY, AFTERNOON = datetime(2024, 1, 31), datetime(2024, 1, 31, 13, 5)
DATES = dict.fromkeys(
    ["2024-01-31", "2024/1/31", "31.01.2024", "31/01/2024", "1/31/24", "31-01-2024", "31-Jan-24"],
    DAY,
) | {
    "31 January 2024": DAY,
    "Jan 31, 2024": DAY,
    "2024-01-31T13:05:00Z": AFTERNOON,
    "2024-01-31 14:35+01:30": AFTERNOON,
    "1/31/2024 1:05 PM": AFTERNOON,
    "2024-01-31 13:05:00.25": AFTERNOON.replace(microsecond=250_000),
}


def read_table(columns, **options):
    source = open_source(pl.DataFrame(columns), ReadOptions())
    return make_table(source, source.names, ReadOptions(**options))


def read_number(text, **options):
    return decode_sort_key(read_table({"x": [text]}, **options)["x"].get_ordered_values().item())


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("text", NUMBERS)
def test_number_has_its_exact_value(text, version):
    assert str(read_number(text, reader_version=version)).removesuffix(".0") == str(NUMBERS[text])


@pytest.mark.parametrize("text", VERSION_2_NUMBERS)
def test_accounting_notation_is_read_from_version_2(text):
    assert read_number(text) == VERSION_2_NUMBERS[text]
    assert read_table({"x": [text]}, reader_version=1)["x"].numbers is None


def test_labels_and_features_share_the_number_parser():
    for text, expected in (NUMBERS | VERSION_2_NUMBERS).items():
        assert is_number(text) == (expected is not nan), text


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("text", DATES)
def test_date_has_its_exact_value(text, version):
    column = read_table({"x": [text]}, reader_version=version)["x"]
    assert column.times[0] == encode_sort_key(DATES[text])


def test_invalid_dates_stay_text():
    texts = ["2024-02-30", "1.2.3", "a-b-1", "2024-13-01 00:00:00"]
    column = read_table({"x": texts})["x"]
    assert (column.times, column.texts) == (None, texts)


def test_missing_values_and_categories_are_normalised():
    column = read_table({"x": ["NA", " ", None, "?", "e\u0301 ", "é", "007", "7"]})["x"]
    assert column.is_missing().tolist() == [True] * 4 + [False] * 4
    assert column.count_texts() == {"NA": 1, "?": 1, "é": 2, "007": 1}


@pytest.mark.parametrize(
    ("columns", "options", "expected"),
    [
        ({"x": ["1.234", "2"]}, {}, 1.234),
        ({"x": ["1.234", "2,5"]}, {}, 1234),
        ({"x": ["1,234", "2.5"]}, {}, 1234),
        ({"x": ["1,234", "2,73,150"]}, {}, 1234),
        ({"x": ["1,234", "2"], "other": ["0,5", "1"]}, {}, 1.234),
        ({"x": ["1.234", "2"], "other": ["0,5", "1"]}, {}, 1234),
        ({"x": ["1,234"]}, {"decimal": ","}, 1.234),
        ({"x": ["1.234"]}, {"decimal": ","}, 1234),
    ],
)
def test_other_values_or_an_option_determine_the_decimal_mark(columns, options, expected):
    assert read_table(columns, **options)["x"].numbers[0] == expected


@pytest.mark.parametrize(
    ("texts", "option"),
    [
        (["1,234"], "--decimal"),
        (["01/02/2024"], "--dayfirst"),
        (["01/02/2024", "13/01/2024", "01/13/2024"], "--dayfirst"),
        (["01.02.2024", "13.01.2024", "01.13.2024"], "--dayfirst"),
    ],
)
def test_ambiguous_value_is_refused(texts, option):
    with pytest.raises(MDLCodeError, match=f"'x', '{texts[0]}'.*{option}"):
        read_table({"x": texts})


def test_each_column_keeps_its_own_date_order(monkeypatch):
    monkeypatch.setattr("mdlcode.tables.parsing.text_column._SCAN_BATCH_SIZE", 2)  # uses threads
    table = read_table(
        {
            "day first": ["01/02/2024", "13/02/2024"],
            "month first": ["01/02/2024", "02/13/2024"],
            "dotted": ["01.02.2024", "01.02.2024"],
            "dotted month first": ["01.02.2024", "02.13.2024"],
        }
    )
    expected = [datetime(2024, 2, 1), datetime(2024, 1, 2)] * 2
    assert [column.times[0] for column in table.values()] == list(map(encode_sort_key, expected))
