"""New rows are read in the formats of training, and values that it did not cover are marked."""

import numpy as np
import pytest

import mdlcode
from mdlcode import MDLCodeError
from mdlcode.model.reading import find_unknown_values, read_with_training_formats
from mdlcode.tables import ReadOptions
from mdlcode.tables.io import delimited


def train_model(positive_values, negative_values):
    values = [*positive_values, *negative_values] * 30
    labels = ([1] * len(positive_values) + [0] * len(negative_values)) * 30
    return mdlcode.select({"x": values}, labels, "stump", progress=False)


def classify_rows(model, values):
    [(_, table)] = read_with_training_formats(model, {"x": values}, ReadOptions())
    masks = vars(find_unknown_values(model, table)["x"])
    return [
        " ".join(name for name, mask in masks.items() if mask[row]) for row in range(len(values))
    ]


@pytest.mark.parametrize(
    ("positive_values", "negative_values", "new_values"),
    [
        (["North"], ["South", "East"], ["NORTH", "south"]),
        (["04101"], ["02134", "10001"], [4101, 2134]),
        (["04101"], ["02134", "00501"], ["4101", "501"]),
        (["R$ 900,50", "R$ 1.200,00"], ["R$ 1,25"], ["1.100", "R$ 2"]),
        (["9,5", "8,5"], ["1,25"], ["9.5", "1.250"]),
        (["2020-05-01", "2021-05-01"], ["2001-01-01"], ["Friday, July 29, 2022", "Jan 1999"]),
        (["1995-01-27"], ["1958-11-26", "1961-01-01"], ["09/23/99", "09/23/55"]),
        (["21:18", "19:00"], ["05:16"], ["9:30 PM", "04:00:10"]),
        ([0.4, 0.5], [0.1, 0.2, 0.3], np.float32([0.4, 0.3])),
    ],
)
def test_new_values_may_be_spelled_differently(positive_values, negative_values, new_values):
    model = train_model(positive_values, negative_values)
    assert model.predict({"x": new_values}).tolist() == [1, 0]
    assert classify_rows(model, new_values) == ["", ""]


def test_program_without_its_model_reads_units_as_numbers_and_as_categories():
    numeric = train_model(["8 kg", "9 kg"], ["1 kg", "2 kg"]).program
    assert numeric.predict({"x": ["20 kg", "0 kg"]}).tolist() == [1, 0]
    categorical = train_model(["36 months"], ["60 months"]).program
    assert categorical.predict({"x": ["36 months", "60 months", "9 months"]}).tolist()[:2] == [1, 0]


def test_categories_that_training_distinguished_are_not_matched():
    assert classify_rows(train_model(["North"], ["north", "South"]), ["NORTH"]) == [
        "unseen_category"
    ]
    assert train_model(["01"], ["1", "a", "b"]).predict({"x": ["01", "1"]}).tolist() == [1, 0]


@pytest.mark.parametrize(
    ("training_values", "expected"),
    [
        (["5", "9"], ["", "unseen_type", "unseen_type", "missing", "missing"]),
        (["2020-01-01", "2024-01-01"], ["unseen_type", "", "unseen_type", "missing", "missing"]),
        (["a", "b"], ["unseen_type", "unseen_type", "unseen_category", "missing", "missing"]),
        (
            ["01", "02", "03"],
            ["unseen_category", "unseen_type", "unseen_category", "missing", "missing"],
        ),
    ],
)
def test_unknown_values_are_classified(training_values, expected):
    model = train_model(training_values[1:2], training_values[::2])
    assert classify_rows(model, ["7", "2022-01-01", "c", "", "NA"]) == expected


def test_separator_that_contradicts_the_decimal_mark_is_refused(tmp_path):
    path = tmp_path / "new.csv"
    for model, text in [
        (train_model([5000], [100]), "x;z\n1.755;1\n"),
        (train_model(["9,5"], ["1,5"]), "x,z\n1.755,1\n"),
    ]:
        path.write_text(text)
        with pytest.raises(MDLCodeError, match="--decimal"):
            model.predict(path)
        assert model.predict(path, decimal=".").tolist() == [0]


def test_later_batch_cannot_change_the_decimal_mark(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARS", 40)
    monkeypatch.setattr(delimited, "HEAD_CHARS", 20)
    path = tmp_path / "new.csv"
    path.write_text("x\tz\n" + "1.250\t1\n" * 30 + "7.5\t1\n1.250\t1\n")
    with pytest.raises(MDLCodeError, match="--decimal"):
        train_model(["9,5"], ["1,5"]).predict(path)
