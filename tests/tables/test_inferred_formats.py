"""Formats that are inferred per column, and columns that no format fits."""

import subprocess
import sys
from datetime import datetime, timedelta

import numpy as np
import pytest
from babel.dates import format_date

from mdlcode import MDLCodeError
from mdlcode.tables import ReadOptions, load_labelled, read_schema
from mdlcode.tables.column import encode_sort_key

N_ROWS = 48
DATETIMES = [datetime(2011, 3, 5, 0, 7) + timedelta(days=47 * n, minutes=31 * n) for n in range(48)]
AMOUNTS = [round((-1) ** n * (n * 131.37 + 0.25), 2) for n in range(N_ROWS)]


def load_column(texts, declaration=None, **options):
    schema = declaration and read_schema({"x": declaration})
    return load_labelled({"x": texts}, [0] * len(texts), ReadOptions(**options), schema).table["x"]


@pytest.mark.parametrize(
    "pattern",
    [
        *("%d.%m.%y", "%m.%d.%y", "%m.%d.%Y", "%d. %m. %Y", "%d.%m.%y %H:%M", "%Y-%m", "%Y/%m"),
        *("%m/%Y", "%b %Y", "%B %Y", "%b-%y", "%b-%Y", "%Y %b", "%YM%m", "%d%b%Y", "%d%b%y"),
        *("%d%b%Y:%H:%M:%S", "%d/%b/%Y:%H:%M:%S +0000", "%m/%d/%Y, %I:%M:%S %p", "%Y-%b-%d"),
        *("%d/%m/%Y, %H:%M", "%A, %B %d, %Y", "%a, %d %b %Y %H:%M:%S GMT", "%a %d/%m/%Y"),
        *("%a %b %d %H:%M:%S %Y", "%a %b %d %H:%M:%S UTC %Y", "%b %d, %Y at %I:%M %p", "%d %b %y"),
        *("%Y年%m月%d日", "%Y%m%dT%H%M%SZ", "%Y-%m-%d %H:%M:%S,250", "%d %b, %Y", "%B %dth, %Y"),
        *("%H:%M %d/%m/%Y", "%Y-%m-%d %H.%M.%S", "%Y_%m_%d", "%d %m %Y", "%Y. %m. %d."),
    ],
)
def test_date_pattern_is_inferred(pattern):
    texts = [moment.strftime(pattern) for moment in DATETIMES]
    expected = [datetime.strptime(text, pattern.replace("250", "%f")) for text in texts]
    assert load_column(texts).times.tolist() == list(map(encode_sort_key, expected))
    assert load_column([text.upper() for text in texts]).times is not None


@pytest.mark.parametrize("locale", ["de", "fr", "es", "pt", "it", "nl", "pl"])
@pytest.mark.parametrize("width", ["long", "d MMM y"])
def test_month_names_are_translated(locale, width):
    texts = [format_date(moment, width, locale) for moment in DATETIMES]
    expected = [encode_sort_key(moment.replace(hour=0, minute=0)) for moment in DATETIMES]
    assert load_column(texts).times.tolist() == expected


@pytest.mark.parametrize(("first_year", "last_year"), [(1940, 2005), (1995, 2040), (1975, 2024)])
def test_two_digit_years_form_one_range(first_year, last_year):
    dates = [datetime(year, 1, 31) for year in range(first_year, last_year)]
    column = load_column([date.strftime("%m/%d/%y") for date in dates])
    assert column.times.tolist() == list(map(encode_sort_key, dates))


@pytest.mark.parametrize(
    "seconds_by_text",
    [
        {"08:15": 29_700, "8:15:30": 29_730, "23:59:59.5": 86_399.5},
        {"8:15 PM": 72_900, "12:05 am": 300, "12:05:01 PM": 43_501},
        {"36:10:00": 130_200, "-0:30:00": -1_800},
        {"2 days 03:00:00": 183_600, "1 day, 0:00:01": 86_401, "-1 days +23:00:00": -3_600},
        {"PT1H30M": 5_400, "P1DT2H": 93_600, "PT45S": 45},
        {"1h 30m": 5_400, "45m": 2_700, "2 hrs 5 mins": 7_500},
        {"5 min": 300, "2 h": 7_200, "30 s": 30},
    ],
)
def test_times_and_durations_are_read_as_seconds(seconds_by_text):
    assert load_column(list(seconds_by_text)).numbers.tolist() == list(seconds_by_text.values())


@pytest.mark.parametrize(
    "template",
    ["R$ {}", "USD {}", "CHF{}", "kr {}", "Rs. {}", "US${}", "{} EUR", "{} zł", "{}kg", "{} °C",
     "{} km/h", "{} m2", "{} sq ft", "${}/h"],
)  # fmt: skip
@pytest.mark.parametrize("separators", [",.", ".,"])
def test_affixes_are_removed(template, separators):
    numbers = [f"{amount:,.2f}".translate(str.maketrans(",.", separators)) for amount in AMOUNTS]
    assert load_column(list(map(template.format, numbers))).numbers.tolist() == AMOUNTS


def test_signs_and_plurals_combine_with_affixes():
    assert load_column(["-R$ 5", "(R$ 6)", "R$ (7)", "R$ 8-"]).numbers.tolist() == [-5, -6, -7, -8]
    assert load_column(["1 year", "2 years", "3 years"]).numbers.tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    "make_text",
    [
        lambda n: f"kind {n}",
        lambda n: f"R{n}",
        lambda n: f"SKU-{n:02}-{n * 7 % 100:02}",
        lambda n: f"{n}{'ABCDEF'[n % 6]}",
        lambda n: f"{n}-{n + 4}",
        lambda n: f"555-{100 + n}-{4000 + n}",
        lambda n: f"10.0.{n}.{n * 3}",
        lambda n: f"Toy Story {n} ({1970 + n})",
        lambda n: f"{n} {chr(65 + n % 26)}ale Road",
        lambda n: f"{n + 4}th",
        lambda n: f"{36 + 24 * (n % 2)} months",
    ],
)
def test_codes_and_names_stay_categories(make_text):
    assert not load_column(list(map(make_text, range(N_ROWS)))).is_ordered().any()


@pytest.mark.parametrize(
    "make_text",
    [
        lambda n: f"{n}.5 {'kg' if n % 2 else 'lb'}",
        lambda n: f"{n}.5k" if n % 3 else str(900 + n),
        lambda n: f"{'USD' if n % 2 else 'EUR'} {n}",
        lambda n: f"{2000 + n // 4}Q{n % 4 + 1}",
        lambda n: f"2024-W{n + 1:02}",
        lambda n: DATETIMES[n].strftime("%d %b"),
        lambda n: DATETIMES[n].strftime("%Y-%m-%d %H:%M EST"),
    ],
)
def test_column_that_no_format_fits_is_refused_unless_declared(make_text):
    texts = list(map(make_text, range(N_ROWS)))
    with pytest.raises(MDLCodeError, match=r"Column 'x' .* no format fits '.+' .*--schema"):
        load_column(texts)
    assert load_column(texts, "text").texts == texts


def test_schema_gives_the_format():
    assert load_column(["24-01-31"], "%y-%m-%d").times[0] == encode_sort_key(datetime(2024, 1, 31))
    assert load_column(["01021970"], "%d%m%Y").times[0] == 31 * 86_400e6
    assert load_column(["8h15"], "%Hh%M").numbers[0] == 29_700
    assert load_column(["ca. 5 St"], "ca. # St").numbers[0] == 5
    with pytest.raises(MDLCodeError, match="'x'"):
        load_column(["8"], "%Q")
    with pytest.raises(MDLCodeError, match="no format fits 'soon'"):
        load_column(["soon"], "date")


def test_durations_that_omit_their_hours_are_refused():
    with pytest.raises(MDLCodeError, match="'59:30' may be"):
        load_column(["59:30", "1:02:10"])


def test_reader_version_1_infers_no_format():
    for texts in (["31.01.24"], ["08:15"], ["Jan 2024"], ["R$ 1.234,56"]):
        assert load_column(texts, reader_version=1).texts == texts


def test_float32_is_read_as_its_shortest_decimal():
    generator = np.random.default_rng(0)
    values = (generator.normal(size=2000) * 10.0 ** generator.integers(-30, 7, 2000)).astype("f4")
    values = np.append(values[np.abs(values) < 2**23], np.float32([0.3, 0.1, 1e-5, 0, np.nan]))
    np.testing.assert_array_equal(load_column(values).numbers, values.astype(str).astype(float))
    np.testing.assert_array_equal(load_column(values, reader_version=1).numbers, values)


def test_clean_file_loads_no_format_library(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("a,b,c,y\n" + "".join(f"{n}.5,kind {n},2024-01-{n},a\n" for n in range(10, 30)))
    code = (
        f"import sys; from mdlcode.tables import load_labelled; load_labelled({str(path)!r}, 'y');"
        "print({'pandas', 'babel', 'dateutil', 'scipy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
