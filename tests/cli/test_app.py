"""Global options, start-up and the reporting of stream errors."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import mdlcode
from mdlcode.cli.commands import COMMAND_NAMES

MODEL_PATH = Path(__file__).parents[1] / "batch/stored_v1/results/kept/model.json"
MAIN = "from mdlcode.cli.app import main; main()"


def run_python(script, *arguments, stdout=subprocess.PIPE, **variables):
    command = [sys.executable, "-c", script, *map(str, arguments)]
    return subprocess.run(
        command, stdout=stdout, stderr=subprocess.PIPE, env=os.environ | variables, encoding="utf-8"
    )


def test_version_is_printed(cli):
    assert cli("--version").out == f"mdlcode {mdlcode.__version__}\n"


@pytest.mark.parametrize("command", ["", *COMMAND_NAMES, "code check", "grammar sample"])
def test_short_help_flag_equals_long_one(cli, command):
    outcome = cli(*command.split(), "-h")
    assert (outcome.status, outcome.out) == (0, cli(*command.split(), "--help").out)


def test_flags_are_completed(cli, monkeypatch):
    monkeypatch.setenv("_MDLCODE_COMPLETE", "complete_bash")
    monkeypatch.setenv("COMP_WORDS", "mdlcode batch --dry")
    monkeypatch.setenv("COMP_CWORD", "2")
    assert cli().out.split() == ["--dry-run"]


def test_help_imports_no_numerical_library():
    script = f"import atexit, sys; atexit.register(lambda: print(*sys.modules)); {MAIN}"
    module_names = set(run_python(script, "--help").stdout.split())
    assert module_names & {"typer", "numpy", "numba", "polars", "sklearn"} == {"typer"}


def test_redirected_output_is_utf8_under_a_legacy_code_page():
    process = run_python(MAIN, "show", MODEL_PATH, PYTHONIOENCODING="cp1252")
    assert (process.returncode, process.stdout) == (0, f"{mdlcode.load(MODEL_PATH)}\n")


@pytest.mark.skipif(sys.platform != "linux", reason="requires /dev/full")
def test_full_device_is_reported_once():
    with Path("/dev/full").open("w") as file:
        process = run_python(MAIN, "--version", stdout=file)
    assert process.returncode == 2
    assert process.stderr == "error: Input or output failed: No space left on device.\n"


def test_closed_pipe_exits_silently():
    read_descriptor, write_descriptor = os.pipe()
    os.close(read_descriptor)
    process = run_python(MAIN, "--version", stdout=write_descriptor)
    os.close(write_descriptor)
    assert (process.returncode, process.stderr) == (1, "")


@pytest.mark.parametrize("module_name", ["typer", "numpy"])
def test_interrupt_during_an_import_exits_silently(module_name):
    script = f"""
import signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits SIG_IGN
def interrupt_import(event, arguments):
    if event == "import" and arguments[0] == {module_name!r}:
        signal.raise_signal(signal.SIGINT)
sys.addaudithook(interrupt_import)
{MAIN}
"""
    process = run_python(script, "show", MODEL_PATH)
    assert (process.returncode, process.stderr) == (130, "")
