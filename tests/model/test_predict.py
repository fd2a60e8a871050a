import os
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from msgspec.structs import replace

import mdlcode
from mdlcode.grammar import Program
from mdlcode.grammar.tokens import IF
from mdlcode.tables.io import delimited
from mdlcode.vocabulary import Cut, Label


def test_columns_are_matched_by_name_and_only_those_used_are_needed(selection):
    new = {"Region": ["north", "east", "south"], "extra": [[1], [2], [3]], "income": [80, 80, 20]}
    assert selection.predict(new).tolist() == ["grant", "refuse", "refuse"]
    assert selection.predict(pl.DataFrame(new).clear()).tolist() == []


def test_every_missing_column_is_named(saved, cli):
    Path("new.csv").write_text("age,height\n1,2\n")
    outcome = cli("predict", "model.json", "new.csv")
    assert (outcome.status, outcome.out) == (2, "")
    assert "'income'" in outcome.err
    assert "'region'" in outcome.err


def test_unknown_values_are_counted_over_all_batches(saved, cli, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARS", 40)
    monkeypatch.setattr(delimited, "HEAD_CHARS", 20)
    Path("new.csv").write_text("income,region\n" + "lots,west\n50,north\n,7\n" * 10)
    outcome = cli("predict", "model.json", "new.csv", "--on-unknown", "predict")
    assert outcome.out.split() == ["prediction", *["refuse", "grant", "refuse"] * 10]
    assert sorted(outcome.err.splitlines()) == [
        "In column 'income', 10 cells are missing, and none was in training.",
        "In column 'income', 10 cells are text, where training had numbers: 'lots'.",
        "In column 'region', 10 cells are numbers, and none was in training.",
        "In column 'region', 10 cells are of a category that training never saw: 'west'.",
    ]


def test_numbers_in_another_unit_are_reported(selection, caplog):
    selection.predict({"income": [50_000, 200], "region": ["north"] * 2})
    assert "1 cell is over 100 times" in caplog.text
    selection.predict({"income": ["50%"], "region": ["north"]})
    assert "% signs here but not in training" in caplog.text


def test_ids_come_back_as_spelled_and_training_rows_draw_no_remark(saved, cli, selection, loans):
    outcome = cli("predict", "model.json", "loans.csv", "--id", "loan_id", "--out", "out.csv")
    assert (outcome.status, outcome.err) == (0, "")
    expected = zip(loans["loan_id"], selection.predict(loans), strict=True)
    assert pl.read_csv("out.csv", infer_schema=False).rows() == list(expected)


def test_a_failure_leaves_the_output_as_it_was(saved, cli):
    Path("out.csv").write_text("before")
    Path("new.csv").write_text("income,region\n1,2,3\n")
    assert cli("predict", "model.json", "new.csv", "--out", "out.csv").status == 2
    assert cli("predict", "model.json", "out.csv", "--out", "out.csv").status == 2
    assert Path("out.csv").read_text() == "before"


def test_cells_are_read_as_in_training():
    prices = [f"{number / 8}".replace(".", ",") for number in range(300)]
    model = mdlcode.select({"price": prices}, [number > 100 for number in range(300)], "tree")
    assert model.predict({"price": ["1,234", "1.234"]}).tolist() == [False, True]


def test_a_csv_for_a_spreadsheet_starts_no_formula(saved, cli, selection):
    program = Program((IF, Cut("x", ">", 0), Label("=1+1"), Label("-1")))
    replace(selection, program=program, token_bits=[0] * 4, profiles={}).save("model.json")
    Path("new.csv").write_text("@id,x\n+a,1\n-,0\n")
    command = ("predict", "model.json", "new.csv", "--id", "@id")
    exact, guarded = "@id,prediction\n+a,=1+1\n-,-1\n", "'@id,prediction\n'+a,'=1+1\n-,-1\n"
    assert (cli(*command).out, cli(*command, "--spreadsheet").out) == (exact, guarded)
    assert "--exact" in cli(*command, "--out", "out.csv").err
    assert Path("out.csv").read_text() == guarded


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a terminal")
def test_the_command_imports_no_compiler_and_shows_a_terminal_no_control_character(saved):
    Path("new.csv").write_text("id,income,region\n\x1b[2Jx,50,north\n")
    screen, terminal = os.openpty()
    python = [sys.executable, "-X", "importtime", "-m", "mdlcode"]
    command = ["predict", "model.json", "new.csv", "--id", "id"]
    run = subprocess.run(python + command, stdout=terminal, stderr=subprocess.PIPE)
    os.close(terminal)
    assert rb"\x1b[2Jx,grant" in os.read(screen, 1000)
    os.close(screen)
    imported = {line.split("|")[-1].strip() for line in run.stderr.decode().splitlines()}
    assert "polars" in imported
    assert not imported & {"numba", "sklearn", "pandas", "lark", "scipy"}
