"""The guarded, atomic output path and the escaping of terminal text."""

import ast
import json
import shutil
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

import mdlcode.cli
from mdlcode.cli.output import print_json, print_text
from mdlcode.utils.atomic_write import write_atomically
from mdlcode.utils.input_guard import OutputIsInputError, guard_inputs, record_input

STORED_DIRECTORY = Path(__file__).parents[1] / "batch/stored_v1"
SELECT = "select rows.csv --target left"
UNGUARDED_METHODS = {"echo", "secho", "write_text", "write_bytes", "write_csv"}


@pytest.fixture(autouse=True)
def create_input_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(STORED_DIRECTORY / "rows.csv", tmp_path)
    shutil.copy(STORED_DIRECTORY / "results/kept/model.json", tmp_path)
    pl.read_csv("rows.csv").write_parquet("rows.parquet")
    Path("outer.grammar").write_text('model: use("inner.grammar")\n')
    Path("inner.grammar").write_text("tree: LABEL | if(CONDITION, tree, tree)\n")
    Path("costs.json").write_text('{"yes": {"no": 2}}')
    Path("schema.json").write_text('{"age": "number"}')


@pytest.mark.parametrize("create_link", [None, Path.symlink_to, Path.hardlink_to])
@pytest.mark.parametrize(
    ("command", "input_name"),
    [
        (SELECT, "rows.csv"),
        ("select rows.parquet --target left", "rows.parquet"),
        (f"{SELECT} --grammar outer.grammar", "outer.grammar"),
        (f"{SELECT} --grammar outer.grammar", "inner.grammar"),
        (f"{SELECT} --loss costs.json", "costs.json"),
        (f"{SELECT} --schema schema.json", "schema.json"),
        ("predict model.json rows.csv", "rows.csv"),
        ("predict model.json rows.csv", "model.json"),
        ("predict model.json rows.parquet", "rows.parquet"),
        ("export model.json --to sql", "model.json"),
        ("report model.json", "model.json"),
    ],
)
def test_output_never_replaces_an_input(cli, command, input_name, create_link):
    expected_content, output_path = Path(input_name).read_bytes(), Path(input_name)
    if create_link:
        output_path = Path("link")
        create_link(output_path, input_name)
    outcome = cli(*command.split(), "--out", output_path)
    assert (outcome.status, "is also an input" in outcome.err) == (2, True)
    assert Path(input_name).read_bytes() == expected_content


def test_output_never_replaces_the_file_on_standard_input():
    expected_content = Path("rows.csv").read_bytes()
    command = [sys.executable, "-m", "mdlcode", "predict", "model.json", "-", "--out", "rows.csv"]
    with Path("rows.csv").open() as file:
        process = subprocess.run(command, stdin=file, capture_output=True, text=True)
    assert (process.returncode, "is also an input" in process.stderr) == (2, True)
    assert Path("rows.csv").read_bytes() == expected_content


def test_earlier_output_is_replaced(cli):
    Path("out.csv").write_text("old")
    assert cli("predict", "model.json", "rows.csv", "--out", "out.csv").status == 0
    assert Path("out.csv").read_text().startswith("prediction")


def test_input_opened_during_the_write_is_kept_and_no_partial_file_remains(tmp_path):
    def write_while_reading():
        with write_atomically("costs.json") as file:
            file.write(b"partial")
            record_input("costs.json")

    expected_files = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with guard_inputs(), pytest.raises(OutputIsInputError):
        write_while_reading()
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == expected_files


def test_control_characters_are_escaped_in_text_and_json(capsys):
    text = "δ\x1b[2J\r\x9b\u202e\t\n"
    print_text(text, newline=False)
    assert capsys.readouterr().out == "δ\\x1b[2J\\r\\x9b\\u202e\t\n"
    print_json(text)
    json_text = capsys.readouterr().out
    assert (json.loads(json_text), json_text.strip().isprintable()) == (text, True)


def test_commands_write_only_through_the_output_module():
    directory = Path(mdlcode.cli.__file__).parent
    unguarded_calls = [
        f"{path.relative_to(directory)}:{node.lineno}"
        for path in set(directory.rglob("*.py")) - {directory / "output.py"}
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.Call)
        and (
            getattr(node.func, "id", None) == "print"
            or (
                getattr(node.func, "attr", None) in UNGUARDED_METHODS
                and ast.unparse(node.func.value) != "output"
            )
        )
    ]
    assert unguarded_calls == []
