"""The choice of sheet, and the values of workbook cells."""

from datetime import datetime, time

import pytest
import xlsxwriter

from mdlcode import MDLCodeError
from mdlcode.tables import ReadOptions, load_labelled

DATA = [["size", "colour", "kind"], *([index, "red", "a"] for index in range(30))]
VERSION_1 = ReadOptions(reader_version=1)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "table.xlsx"


def add_sheet(workbook, name, rows):
    sheet = workbook.add_worksheet(name)
    for index, row in enumerate(rows):
        sheet.write_row(index, 1, row)
    return sheet


def test_cells_keep_their_exact_values(path):
    with xlsxwriter.Workbook(path, {"default_date_format": "dd/mm/yyyy"}) as workbook:
        rows = [
            ["Title"],
            ["x", "mixed", "text", "day", "kind"],
            [1.25e-12, 1.234, "0,5", datetime(1970, 1, 2), "01"],
            [1.234, "NA", "1,5", None, 1],
        ]
        add_sheet(workbook, "Data", rows)
    loaded = load_labelled(path, "kind")
    assert loaded.table["x"].numbers.tolist() == [1.25e-12, 1.234]
    assert loaded.table["mixed"].numbers[0] == 1.234
    assert loaded.table["day"].times[0] == 86_400e6
    assert loaded.labels.values == ["01", "1"]


@pytest.mark.parametrize(
    "first_sheet",
    [
        [["Read me"]],
        [["kind", "Count of size"], ["a", 30], ["Grand Total", 30]],
        [["column", "meaning"], *([name, "as recorded"] for name in [*DATA[0], *"abcdefghij"])],
    ],
    ids=["notes", "pivot table", "codebook"],
)
def test_sheet_that_describes_the_data_is_passed_over(path, caplog, first_sheet):
    with xlsxwriter.Workbook(path) as workbook:
        add_sheet(workbook, "First", first_sheet)
        add_sheet(workbook, "Data", DATA)
    assert load_labelled(path, "kind").table.n_rows == 30
    assert "sheet 'Data'" in caplog.text
    with pytest.raises(MDLCodeError, match="Did you mean 'Data'"):
        load_labelled(path, "kind", ReadOptions(sheet="data"))


def test_hidden_sheet_is_read_only_by_name_or_by_version_1(path):
    with xlsxwriter.Workbook(path) as workbook:
        add_sheet(workbook, "Draft", DATA[:21]).hide()
        add_sheet(workbook, "Data", DATA).activate()
    options = [ReadOptions(), ReadOptions(sheet="Draft"), VERSION_1]
    assert [load_labelled(path, "kind", option).table.n_rows for option in options] == [30, 20, 20]


def test_merged_cell_applies_to_all_its_rows(path):
    with xlsxwriter.Workbook(path) as workbook:
        rows = [[size, None, kind] for size, _, kind in DATA[1:]]
        add_sheet(workbook, "Data", [DATA[0], *rows]).merge_range(1, 2, 10, 2, "blue")
    assert load_labelled(path, "kind").table["colour"].count_texts() == {"blue": 10}
    assert load_labelled(path, "kind", VERSION_1).table["colour"].count_texts() == {"blue": 1}


def test_time_and_duration_cells_are_seconds(path):
    with xlsxwriter.Workbook(path) as workbook:
        sheet = add_sheet(workbook, "Data", [["arrival", "elapsed", "kind"], [None, None, "a"]])
        sheet.write(1, 1, time(8, 15), workbook.add_format({"num_format": "hh:mm"}))
        sheet.write(1, 2, 1.5, workbook.add_format({"num_format": "[h]:mm"}))
    table = load_labelled(path, "kind").table
    assert (table["arrival"].numbers[0], table["elapsed"].numbers[0]) == (29_700, 129_600)
    legacy_table = load_labelled(path, "kind", VERSION_1).table
    assert legacy_table["arrival"].describe_value(0) == "the date 1899-12-31T08:15:00"


def test_footnotes_below_the_table_are_skipped(path):
    with xlsxwriter.Workbook(path) as workbook:
        add_sheet(
            workbook, "Data", [*DATA, ["Total", None, 30], [], ["Provisional"], ["Source: x"]]
        )
    assert load_labelled(path, "kind").has_label.tolist() == [True] * 30
