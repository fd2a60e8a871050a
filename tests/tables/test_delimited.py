"""Delimited text as people save it gives the same rows, or an error that names the line."""

import csv
import io
import sys

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mdlcode import MDLCodeError
from mdlcode.tables import ReadOptions, load_labelled, open_batches, open_source
from mdlcode.tables.io import delimited

HEADER, BODY = "size,colour,kind\n", "1.5,red,a\n2,,b\n3,dark blue,a\n"
CLEAN = HEADER + BODY
ROWS = [("1.5", "red", "a"), ("2", "", "b"), ("3", "dark blue", "a")]
VARIANTS = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces": 'size  colour kind\n1.5 red a\n  2 "" b\n3 "dark blue"   a \n',
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "utf-16": CLEAN.encode("utf-16"),
    "no final newline": CLEAN.rstrip(),
    "blank lines": "\n\n" + CLEAN.replace("\n", "\n\n") + "  \n",
    "bare separators": CLEAN.replace("b\n", "b\n,,\n") + ",,\n,,\n",
    "padding": CLEAN.replace(",", ", ").replace("dark blue", '"dark blue"'),
    "trailing separators": HEADER + BODY.replace("\n", ",\n"),
    "title": "Sales, by kind\n\n" + CLEAN,
    "padded title": "Report,,\n,,\n" + CLEAN,
    "metadata": "Target,kind,\nExported,2024-01-01,\n" + CLEAN,
    "group names": "Features,,Result\n" + CLEAN,
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "code fence": "```csv\n" + CLEAN + "```\n",
    "footer": CLEAN + "\n(3 rows)\nSource: the shop\n",
    "footer with comma": CLEAN + "\nSource: the shop, 2024\n",
    "quoted footer": CLEAN + '\n"Measured by hand, in May"\n',
    "padded footer": CLEAN + ",,\nMeasured by hand,,\n* in May,,\n",
    "units": HEADER + "cm,,\n" + BODY,
    "bracketed units": HEADER + "[cm],name,class\n" + BODY,
    "totals": CLEAN + "6.5,Total,\n",
    "totals and footer": CLEAN + "Total,3,\nAverage,1,\n\nSource: the shop\n",
    "subtotals": CLEAN.replace("b\n", "b\nSubtotal,2,\n"),
    "repeated header": CLEAN.replace("b\n", "b\n" + HEADER),
    "other case": CLEAN.replace("kind", "Kind"),
}


@pytest.fixture
def read_rows(tmp_path):
    def read(text, expected_names=("kind",), **options):
        path = tmp_path / "table.csv"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        source = open_source(path, ReadOptions(**options), expected_names)
        rows = [tuple((cell or "").strip() for cell in row) for row in source.frame.rows()]
        return source.names, rows

    return read


@pytest.mark.parametrize("variant", VARIANTS)
def test_each_variant_gives_the_same_rows(read_rows, variant):
    assert read_rows(VARIANTS[variant]) == (["size", "colour", "kind"], ROWS)


@pytest.mark.parametrize(
    ("variant", "message"),
    [
        ("title", "'Sales by kind' above the header"),
        ("footer", "'(3 rows)' and 1 more at the end"),
        ("repeated header", "1 repeat of the header"),
        ("bare separators", "1 empty row inside"),
        ("units", "as units"),
        ("totals", "'6.5 Total'"),
        ("other case", "'Kind' for 'kind'"),
    ],
)
def test_skipped_rows_and_aliases_are_logged(read_rows, caplog, variant, message):
    read_rows(VARIANTS[variant])
    assert message in caplog.text


def test_clean_file_logs_nothing(read_rows, caplog):
    read_rows(CLEAN + "\n,,\n")
    assert not caplog.text


def test_unlabelled_sums_are_skipped(read_rows):
    body = "".join(f"{number},{2 * number},a\n" for number in range(1, 7))
    assert len(read_rows(f"x,z,kind\n{body}21,42,\n")[1]) == 6
    assert len(read_rows(f"x,z,kind\n{body}21,41,\n")[1]) == 7


@pytest.mark.parametrize(
    "text",
    [
        HEADER + "unknown,,\n" + BODY,
        HEADER + "big,red,a\n" + BODY,
        CLEAN + "not measured,,\n",
        "brand,size,kind\nTotal,1,a\nShell,2,b\nEsso,3,a\nTotal,4,\n",
        "town,size,kind\nRome,1,a\nOslo,2,b\nBonn,3,a\nRio de Janeiro,,\n",
    ],
)
def test_data_rows_that_resemble_annotations_are_kept(read_rows, text):
    assert len(read_rows(text)[1]) == 4


def test_reader_version_1_keeps_annotation_rows(read_rows):
    assert len(read_rows(HEADER + "cm,,\n" + BODY + "Total,3,\n", reader_version=1)[1]) == 5


@pytest.mark.parametrize("stray_row", ["", '5",b\r\n'])
def test_line_ends_inside_quotes_are_kept_from_version_2(read_rows, stray_row):
    text = f'x,kind\r\n"a\r\nb",a\r\n"a\rb",a\r\n{stray_row}'
    assert read_rows(text)[1][:2] == [("a\r\nb", "a"), ("a\rb", "a")]
    assert read_rows(text, reader_version=1)[1][:2] == [("a\nb", "a")] * 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "4,red\n5,red,b\n", "Line 5 .* 2 cells"),
        (CLEAN + "\n4,red\n5\n6,red,b\n", "Line 6 .* 2 cells"),
        (CLEAN + "4,red", "Line 5 .* 2 cells"),
        (CLEAN + "4", "Line 5 .* 1 cell,"),
        ("Title\n" + CLEAN + "4,5,red,b\n", "Line 6 .* 4 cells"),
        ("size,kind\n1,5,a\n2,5,b\n3,5,a\n", "Line 2 .* 3 cells"),
        (CLEAN + '4,"red,a\n5,red,b\n', "Line 5 .* quote"),
        (CLEAN + '4,"red,a\n5,"red",b\n', "Line 5 .* quote"),
        (CLEAN + '4,red,"a', "Line 5 .* quote"),
        ("", "empty"),
        (",,\n \n", "empty"),
        (CLEAN.replace("red", "rosé").encode("cp1252"), "--encoding"),
        (BODY, "no header"),
    ],
)
def test_malformed_file_is_refused_with_the_cause(read_rows, text, message):
    with pytest.raises(MDLCodeError, match=message):
        read_rows(text)


def test_file_without_a_header_has_the_column_names_of_an_array(read_rows):
    assert read_rows(BODY, ["x2"]) == (["x0", "x1", "x2"], ROWS)
    assert read_rows("1.5 7 a\n2.5 8 b\n", ["x2"])[1] == [("1.5", "7", "a"), ("2.5", "8", "b")]


@pytest.mark.parametrize("separator", [",", " ", "\t"])
def test_row_names_of_r_become_an_unnamed_column(read_rows, separator):
    text = '"x","kind"\n"Fiat",5,"a"\n"Audi",6,"b"\n'.replace(",", separator)
    assert read_rows(text) == (
        ["Unnamed: 0", "x", "kind"],
        [("Fiat", "5", "a"), ("Audi", "6", "b")],
    )


def test_inch_marks_do_not_join_rows(read_rows):
    rows = read_rows('size,kind\n5" nail,a\n6" nail,b\n')[1]
    assert rows == [('5" nail', "a"), ('6" nail', "b")]


def test_rows_that_equal_the_header_are_kept_if_they_are_data(read_rows):
    assert read_rows("0,1\n0,1\n1,1\n0,1\n", ["1"])[1] == [("0", "1"), ("1", "1"), ("0", "1")]
    assert len(read_rows("smoker,spam\n" + "smoker,spam\nother,ham\n" * 20, ["spam"])[1]) == 40


def test_label_is_not_taken_for_the_header(read_rows):
    assert read_rows("x,kind\n1,spam\n2,ham\n3,spam\n", ["spam"])[0] == ["x", "kind"]


def test_single_column_keeps_missing_values_commas_and_spaces(read_rows):
    expected = (["x"], [("1,5",), ("",), ("2,5",), ("",)])
    assert read_rows('x\n1,5\n\n2,5\n""\n\n', ["x"]) == expected
    assert read_rows("full name\nAda Byron\n", ["full name"])[1] == [("Ada Byron",)]


def test_separator_is_found_among_decimal_commas(read_rows):
    text = "size, cm;kind\n1,5;a\n2,5;b\n"
    assert read_rows(text) == (["size, cm", "kind"], [("1,5", "a"), ("2,5", "b")])
    assert read_rows("a;b\n1,5;2,5\n", [])[0] == ["a", "b"]


def test_options_give_the_separator_and_the_encoding(read_rows):
    text = CLEAN.replace(",", "§").encode("cp1252")
    assert read_rows(text, sep="§", encoding="cp1252")[1] == ROWS


def test_standard_input_is_read_and_left_open(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CLEAN.encode())))
    assert open_source("-", ReadOptions()).n_rows == 3
    assert not sys.stdin.closed


def test_unnamed_columns_are_left_out_unless_kept(tmp_path, caplog):
    path = tmp_path / "table.csv"
    path.write_text(",x,kind,\n0,5,a,\n1,6,b,\n")
    assert list(load_labelled(path, "kind").table) == ["x"]
    assert caplog.text.count("has no name") == 1
    assert list(load_labelled(path, "kind", keep=["Unnamed: 0"]).table) == ["Unnamed: 0", "x"]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    rows=st.lists(st.lists(st.text('a,"\r\n é', max_size=4), min_size=2, max_size=2), max_size=30),
    block_chars=st.integers(12, 60),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    has_stray_quote=st.booleans(),
)
def test_no_block_boundary_loses_a_row(
    tmp_path_factory, rows, block_chars, quoting, has_stray_quote
):
    rows = [[str(index), *row] for index, row in enumerate(rows)]
    text = io.StringIO()
    csv.writer(text, quoting=quoting).writerows(rows)
    path = tmp_path_factory.getbasetemp() / "blocks.csv"
    path.write_bytes(("n,x,kind\n" + '-1,5",b\n' * has_stray_quote + text.getvalue()).encode())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "BLOCK_CHARS", block_chars)
        patch.setattr(delimited, "HEAD_CHARS", 8)
        actual = open_source(path, ReadOptions(), ["kind"]).frame.rows()
    expected = [["-1", '5"', "b"]] * has_stray_quote + rows
    assert [[(cell or "").strip() for cell in row] for row in actual] == [
        [cell.strip() for cell in row] for row in expected
    ]


def test_large_file_is_read_in_batches_and_lines_are_counted_across_them(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARS", 50)
    monkeypatch.setattr(delimited, "HEAD_CHARS", 20)
    path = tmp_path / "table.csv"
    pl.DataFrame({"x": range(100), "kind": "a"}).write_csv(path)
    batch_sizes = [batch.n_rows for batch in open_batches(path, ReadOptions())]
    assert sum(batch_sizes) == 100
    assert max(batch_sizes) < 40
    path.write_text(path.read_text() + "1,2,3\n")
    with pytest.raises(MDLCodeError, match="Line 102"):
        open_source(path, ReadOptions())
