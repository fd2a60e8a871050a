"""Every example in the README and the manual runs, and prints what its page shows."""

import doctest
import re
import shlex
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r'^```(\w+)(?: title="([^"]+)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)
DOCTEST_FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def run_python(text, names, page):
    example = doctest.DocTestParser().get_doctest(text, names, page.name, str(page), 0)
    report = []
    runner = doctest.DocTestRunner(optionflags=DOCTEST_FLAGS)
    assert not runner.run(example, out=report.append, clear_globs=False).failed, "".join(report)
    names.update(example.globs)


def run_commands(text, cli):
    for step in re.split(r"^\$ ", text.replace("\\\n", ""), flags=re.MULTILINE)[1:]:
        line, expected = step.split("\n", 1)
        program, *arguments = shlex.split(line, comments=True)
        assert program == "mdlcode", line
        outcome = cli(*arguments)
        is_refused = expected.startswith("error:")
        assert outcome.status == (2 if is_refused else 0), (line, outcome.err)
        printed = outcome.err if is_refused else outcome.out
        matches = doctest.OutputChecker().check_output(expected, printed, DOCTEST_FLAGS)
        assert matches, f"$ {line}\n{printed}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_examples_print_what_the_page_shows(page, cli, tmp_path, monkeypatch):
    for directory in ("examples", "grammars"):
        shutil.copytree(ROOT / directory, tmp_path / directory)
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, title, text in BLOCK.findall(page.read_text(encoding="utf-8")):
        if title:
            Path(title).write_text(text, encoding="utf-8")
        elif language == "pycon":
            run_python(text, names, page)
        elif language == "console":
            run_commands(text, cli)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
