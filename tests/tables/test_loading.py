"""Frames, targets, options, limits and the digest."""

import subprocess
import sys
from datetime import date, time, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from mdlcode import MDLCodeError
from mdlcode.tables import (
    BinaryTable,
    NumericTargets,
    ReadOptions,
    load_labelled,
    open_source,
    read_schema,
)
from mdlcode.tables.loader import read_numeric_targets
from mdlcode.tables.options import check_read_options

COLUMNS = {
    "size": [1.5, None, 1234.0],
    "count": [2**60 + 1, 2, None],
    "colour": ["red", "é", None],
    "day": [date(2024, 1, 31), None, date(2023, 2, 1)],
    "flag": [True, False, True],
    "kind": ["a", "b", "a"],
}
FRAME = pl.DataFrame(COLUMNS)
PANDAS = FRAME.to_pandas().assign(count=pd.array(COLUMNS["count"], "Int64"))
CONTAINERS = {
    "mapping": COLUMNS,
    "records": FRAME.to_dicts(),
    "lazy": FRAME.lazy(),
    "arrow": pa.table(COLUMNS),
    "reversed": FRAME.select(reversed(FRAME.columns)),
    "stored categories": FRAME.cast({"colour": pl.Enum(["x", "é", "red"]), "kind": pl.Categorical}),
    "decimals": FRAME.with_columns(size=pl.Series([Decimal("1.5"), None, Decimal(1234)])),
    "pandas": PANDAS,
    "pandas categories": PANDAS.astype({"colour": "category", "kind": "category"}),
    "pandas objects": PANDAS.astype(object),
    "pandas nullable": PANDAS.convert_dtypes(),
    "pandas on arrow": FRAME.to_pandas(use_pyarrow_extension_array=True),
    "pandas zoned": PANDAS.assign(day=PANDAS.day.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")),
    "pandas sparse": PANDAS.astype({"size": pd.SparseDtype(float)}),
}


@pytest.mark.parametrize("container", CONTAINERS)
def test_digest_is_independent_of_the_container(container):
    assert (
        load_labelled(CONTAINERS[container], "kind").digest == load_labelled(FRAME, "kind").digest
    )


def test_digest_is_independent_of_spelling(tmp_path):
    (tmp_path / "t.csv").write_text(
        "kind;size;count;colour;day;flag;\n"
        f"a;1,50;{2**60 + 1};red ;31.01.2024;TRUE;\nb;NA;2,0;e\u0301;?;false;\n"
        "a;1.234;;;1 Feb 2023;1;\n",
        encoding="utf-8",
    )
    FRAME.write_parquet(tmp_path / "t.parquet")
    digests = {load_labelled(data, "kind").digest for data in (FRAME, *tmp_path.iterdir())}
    assert len(digests) == 1


@pytest.mark.parametrize("name", COLUMNS)
def test_any_changed_value_changes_the_digest(name):
    changed = COLUMNS | {name: [COLUMNS[name][1], *COLUMNS[name][1:]]}
    assert load_labelled(changed, "kind").digest != load_labelled(COLUMNS, "kind").digest


def test_binary_table_has_the_digest_of_its_file(tmp_path):
    matrix = np.random.default_rng(0).integers(0, 2, (40, 3))
    frame = pl.DataFrame(matrix, ["x0", "x1", "y"])
    frame.write_csv(tmp_path / "t.csv")
    tables = [load_labelled(data, "y") for data in (frame, frame.to_pandas(), frame.cast(bool))]
    tables.append(load_labelled(matrix[:, :2], matrix[:, 2]))
    assert all(isinstance(loaded.table, BinaryTable) for loaded in tables)
    assert {loaded.digest for loaded in tables} == {load_labelled(tmp_path / "t.csv", "y").digest}


@pytest.fixture
def load_labels(tmp_path):
    def read(*texts, declared=None):
        path = tmp_path / "t.csv"
        path.write_text("x,y\n" + "".join(f"0,{text}\n" for text in texts), encoding="utf-8")
        loaded = load_labelled(path, "y", schema=declared and {"y": declared})
        return [loaded.labels.values[code] for code in loaded.labels.codes], loaded.n_unlabelled

    return read


def test_labels_keep_their_spelling(load_labels):
    assert load_labels("+1", " -1 ", "") == (["+1", "-1"], 1)
    assert load_labels("01", "1") == (["01", "1"], 0)
    assert load_labels("e\u0301", "é") == (["é", "é"], 0)


def test_na_is_no_label_among_numbers_and_a_label_among_words(load_labels):
    assert load_labels("0", "NA", "1") == (["0", "1"], 1)
    assert load_labels("mild", "None") == (["mild", "None"], 0)
    assert load_labels("mild", "None", declared=["mild"]) == (["mild"], 1)
    assert load_labels("0", "NA", declared="text") == (["0", "NA"], 0)
    with pytest.raises(MDLCodeError, match="schema"):
        load_labels("0", "NA", "many")


@pytest.mark.parametrize(
    "spellings", [("yes", "Yes"), ("yes", "yes."), ("1", "1.0"), ("a", "\uff41")]
)
def test_one_label_in_two_spellings_is_refused_unless_both_are_declared(load_labels, spellings):
    with pytest.raises(MDLCodeError, match="holds both"):
        load_labels(*spellings)
    assert load_labels(*spellings, declared=list(spellings))[0] == list(spellings)


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (["North", "north"], "'North' and 'north'"),
        ([*"12345", "NA", "l0"], "1 cell is text among numbers: 'l0'"),
    ],
)
def test_likely_typing_errors_are_logged(caplog, texts, message):
    load_labelled({"x": texts}, [0] * len(texts))
    assert message in caplog.text


@pytest.mark.parametrize(
    ("data", "target", "message"),
    [
        (np.zeros((2, 20_001)), [0, 1], "limit is 20,000"),
        (np.zeros((1001, 1)), [f"c{n}" for n in range(1001)], "limit is 1,000"),
        (np.zeros((50, 1)), np.arange(50) / 7, "classifier"),
        (np.zeros((5000, 1)), np.arange(5000), "classifier"),
        (np.zeros((2, 1)), [0, np.inf], "infinite"),
        (np.zeros((2, 1)), [0], "one for each row"),
        (np.zeros((2, 1)), [None, np.nan], "No row has a label"),
        (np.zeros(2), [0, 1], "2-D"),
        ([[1, 2], [3]], [0, 1], "differ in length"),
        (pd.DataFrame([[1, 2, 3]], columns=["x", "x ", "y"]), "y", "2 columns are named 'x'"),
        (FRAME, "knid", "Did you mean 'kind'"),
        (FRAME.clear(), "kind", "no rows"),
        ("absent.csv", "y", "no file"),
    ],
)
def test_invalid_input_is_refused_with_the_cause(data, target, message):
    with pytest.raises(MDLCodeError, match=message):
        load_labelled(data, target)


def test_digest_of_format_1_is_unchanged(tmp_path):
    path = tmp_path / "table.csv"
    path.write_bytes(
        b'a,b,c,d,y\r\nkg,,,,\r\n1.5,31.01.24,"x\r\ny",(5),5%\r\n2,01.02.2024,08:15,007,NA\r\n'
        b"Total,,3,,6%\r\n"
    )
    assert load_labelled(path, "y", ReadOptions(reader_version=1)).digest == (
        "02f6aabd8055932014a1e1ed60819dc9ae9659539b19734c53b74da283c12a11"
    )


@pytest.mark.parametrize(
    ("values", "value_type"),
    [
        (pd.Series([time(0, 1), time(1, 0)]), "time"),
        (pl.Series([time(0, 1), time(1, 0)]), "time"),
        (pd.Series([timedelta(minutes=1), timedelta(hours=1)], dtype=object), "duration"),
        (pl.Series([timedelta(minutes=1), timedelta(hours=1)]), "duration"),
    ],
)
def test_typed_times_and_durations_are_seconds(values, value_type):
    table = load_labelled(values.to_frame("x"), [0, 1]).table
    assert table["x"].numbers.tolist() == [60, 3600]
    assert table.column_formats["x"].value_type == value_type


def test_periods_are_dates_and_bytes_are_text():
    frame = pd.DataFrame({"month": pd.period_range("1970-01", periods=2, freq="M"), "b": b"sunny"})
    table = load_labelled(frame, [0, 1]).table
    assert table["month"].times.tolist() == [0, 31 * 86_400e6]
    assert table["b"].texts == ["sunny"]


def test_target_with_a_permuted_index_is_refused():
    with pytest.raises(MDLCodeError, match="index"):
        load_labelled(PANDAS, PANDAS["kind"][::-1])


@pytest.mark.parametrize("make_frame", [pd.DataFrame, pl.DataFrame])
def test_annotation_rows_of_a_frame_are_marked_and_not_trained_on(make_frame):
    frame = make_frame({"x": ["kg", *"12345", "Total"], "y": ["(class)", *"01010", "5"]})
    expected = [True] + [False] * 5 + [True]
    assert open_source(frame, ReadOptions()).find_annotation_rows().tolist() == expected
    loaded = load_labelled(frame, "y")
    assert ((~loaded.has_label).tolist(), loaded.labels.values) == (expected, ["0", "1"])


@pytest.mark.parametrize("task", ["regression", None])
def test_numeric_target_is_read_in_its_own_format(task):
    data = {"x": range(301), "y": [*(f"${n},5" for n in range(300)), "NA"]}
    loaded = load_labelled(data, "y", task=task)
    assert isinstance(loaded.labels, NumericTargets)
    assert loaded.labels.values.tolist() == [n + 0.5 for n in range(300)]
    assert (list(loaded.table), loaded.n_unlabelled) == (["x"], 1)
    source = open_source({"y": ["1.200"]}, ReadOptions())
    targets = read_numeric_targets(source, "y", ReadOptions(), loaded.table.column_formats)
    assert targets.values.tolist() == [1200]


@pytest.mark.parametrize(("value", "message"), [("many", "'many'"), (np.inf, "inf")])
def test_numeric_target_must_be_finite(value, message):
    with pytest.raises(MDLCodeError, match=f"row 2 holds .*{message}"):
        load_labelled(np.zeros((2, 1)), [1.5, value], task="regression")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sepp": ";"}, "no option 'sepp'. Did you mean 'sep'"),
        ({"sep": "::"}, "sep must be one character"),
        ({"encoding": "klingon"}, "encoding must"),
        ({"dayfirst": "yes"}, "dayfirst must be True or False, not 'yes'"),
    ],
)
def test_invalid_read_option_is_named(options, message):
    with pytest.raises(MDLCodeError, match=message):
        check_read_options(options)


@pytest.mark.parametrize(("name", "prefix"), [("s.json", '{"x": '), ("s.toml", "x = ")])
@pytest.mark.parametrize("depth", [300, 100_000])
def test_deeply_nested_schema_is_refused(tmp_path, name, prefix, depth):
    (tmp_path / name).write_text(prefix + "[" * depth + "]" * depth + "}" * ("{" in prefix))
    with pytest.raises(MDLCodeError, match="schema"):
        read_schema(tmp_path / name)


FORK_SCRIPT = """
import multiprocessing, sys
import numpy as np
from mdlcode import MDLCodeError
from mdlcode.tables import load_labelled

def count_rows(data, target):
    try:
        return load_labelled(data, target).table.n_rows
    except MDLCodeError as error:
        return "spawn" in str(error)

for _ in range(2):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        print(*pool.starmap(count_rows, [(sys.argv[1], "kind"), (np.eye(2), [0, 1])]))
    load_labelled(sys.argv[1], "kind")
"""


@pytest.mark.skipif(sys.platform != "linux", reason="uses fork")
def test_forked_worker_reads_or_fails_at_once(tmp_path):
    FRAME.write_csv(tmp_path / "table.csv")
    command = [sys.executable, "-c", FORK_SCRIPT, tmp_path / "table.csv"]
    assert subprocess.check_output(command, text=True, timeout=120).splitlines() == [
        "3 2",
        "True 2",
    ]
