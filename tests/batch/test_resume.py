import csv
import json
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import mdlcode
from mdlcode import MDLCodeError, batch
from mdlcode.batch.job import create_task
from mdlcode.batch.task_execution import execute_task

TREE_GRAMMAR = "tree: LABEL | if(CONDITION, tree, tree)\n"
STORED_V1_DIRECTORY = Path(__file__).with_name("stored_v1")


def test_a_job_saves_the_model_of_select(make_job, output_directory, executed_names, tmp_path):
    options = {"delta": 0.1, "seed": 3, "drop": ["other"], "loss": "balanced", "pilot": 30}
    row = batch.run([make_job(**options)], output_directory)["job"]
    expected = mdlcode.select(make_job()["data"], "left", "tree", max_depth=2, **options)
    expected.save(tmp_path / "direct.json")
    assert (output_directory / "job/model.json").read_bytes() == (
        tmp_path / "direct.json"
    ).read_bytes()
    assert (row.bound, row.n_errors, row.n_rows) == (expected.bound, expected.n_errors, 90)


def test_the_summary_has_a_row_for_every_job(make_job, output_directory, executed_names):
    jobs = [
        make_job("=good"),
        make_job("column", target="nope"),
        make_job("file", data=output_directory / "absent.csv"),
    ]
    summary = batch.run(jobs, output_directory)
    rows = json.loads((output_directory / "summary.json").read_text())["jobs"]
    with (output_directory / "summary.csv").open(newline="") as file:
        lines = list(csv.DictReader(file))
    assert [row["status"] for row in rows] == ["done", "failed", "failed"]
    assert [line["name"] for line in lines] == ["'=good", "column", "file"]
    assert "no column 'nope'" in lines[1]["cause"]
    assert "no file" in lines[2]["cause"]
    assert (
        float(lines[0]["bound"])
        == rows[0]["bound"]
        == mdlcode.load(output_directory / rows[0]["model"]).bound
    )
    assert not summary.ok


def test_only_changed_content_reruns_a_job(
    make_job, write_table, output_directory, executed_names, tmp_path
):
    (tmp_path / "mine.grammar").write_text('model: use("inner.grammar")\n')
    (tmp_path / "inner.grammar").write_text(TREE_GRAMMAR)
    (tmp_path / "schema.json").write_text('{"age": "number"}')
    (tmp_path / "costs.json").write_text('{"yes": {"no": 2}}')
    jobs = [
        make_job("same"),
        make_job("option", seed=1),
        make_job("data", data=write_table("other.csv", seed=1)),
        make_job("grammar", grammar=tmp_path / "mine.grammar"),
        make_job("schema", schema=tmp_path / "schema.json"),
        make_job("loss", loss=tmp_path / "costs.json"),
        make_job("damaged", seed=5),
    ]
    assert batch.run(jobs, output_directory).ok
    executed_names.clear()

    equivalent_options = {
        "delta": 0.05,
        "n_jobs": 1,
        "timeout": 99,
        "max_depth": 2.0,
        "rule": "mdl",
    }
    jobs[0] = make_job("same", data=write_table("moved.csv"), **equivalent_options)
    assert (batch.run(jobs, output_directory).n_reused, executed_names) == (7, [])

    jobs[1] = make_job("option", seed=2)
    write_table("other.csv", seed=2)
    (tmp_path / "inner.grammar").write_text(
        TREE_GRAMMAR.replace("LABEL", "LABEL @1").replace(")", ") @2")
    )
    (tmp_path / "schema.json").write_text('{"age": {"min": 0, "max": 9}}')
    (tmp_path / "costs.json").write_text('{"yes": {"no": 3}}')
    (output_directory / "damaged/model.json").write_text("{")
    assert [row.status for row in batch.plan(jobs, output_directory).jobs] == ["done"] + [
        "pending"
    ] * 6
    assert batch.run(jobs, output_directory).ok
    assert executed_names == ["option", "data", "grammar", "schema", "loss", "damaged"]


def test_renamed_jobs_are_not_run_again(make_job, output_directory, executed_names):
    batch.run([make_job("a", seed=1), make_job("b", seed=2)], output_directory)
    renamed = [make_job("b", seed=1), make_job("a", seed=2), make_job("c", seed=2)]
    assert [row.status for row in batch.plan(renamed, output_directory).jobs] == ["done"] * 3
    assert (batch.run(renamed, output_directory).n_reused, executed_names) == (3, ["a", "b"])
    assert [
        mdlcode.load(output_directory / name / "model.json").settings.seed for name in "bac"
    ] == [1, 2, 2]


def test_previous_model_of_a_failed_job_is_restored_on_revert(
    make_job, output_directory, executed_names
):
    batch.run([make_job()], output_directory)
    model = (output_directory / "job/model.json").read_bytes()
    for _ in range(2):
        assert not batch.run([make_job(drop="nope")], output_directory).ok
    assert not (output_directory / "job/model.json").exists()
    assert (batch.run([make_job()], output_directory).n_reused, len(executed_names)) == (1, 3)
    assert (output_directory / "job/model.json").read_bytes() == model


def test_table_modified_during_a_run_fails_its_job(make_job, write_table):
    task = create_task(batch.read_jobs([make_job()])[0])
    write_table(seed=1)
    with pytest.raises(MDLCodeError, match="changed during the run"):
        execute_task(task, 1)


def test_concurrent_runs_execute_each_job_once(make_job, output_directory, executed_names):
    with ThreadPoolExecutor(2) as pool:
        runs = [
            pool.submit(batch.run, [make_job(seed=range(6))], output_directory) for _ in range(2)
        ]
    first, second = (run.result() for run in runs)
    assert first.jobs == second.jobs
    assert (sorted([first.n_reused, second.n_reused]), len(executed_names)) == ([0, 6], 6)


def test_nothing_is_written_through_a_link_or_over_a_table(
    make_job, write_table, output_directory, executed_names, tmp_path
):
    (tmp_path / "elsewhere").mkdir()
    output_directory.mkdir()
    (output_directory / "job").symlink_to(tmp_path / "elsewhere")
    assert "link" in batch.run([make_job()], output_directory)["job"].cause
    assert list((tmp_path / "elsewhere").iterdir()) == []
    with pytest.raises(MDLCodeError, match="is also an input"):
        batch.run([make_job(data=write_table("summary.csv"))], tmp_path)


def test_format_version_1_resumes(output_directory, executed_names):
    shutil.copytree(STORED_V1_DIRECTORY / "results", output_directory)
    summary = batch.run(STORED_V1_DIRECTORY / "jobs.toml", output_directory)
    assert (summary.ok, summary.n_reused, executed_names) == (True, 1, [])
    assert summary.groups[0].n_tries == 2
    # The order of its two tries is unknown, so each gets the share of the second.
    assert summary["kept"].corrected_delta == pytest.approx(0.05 / 6)
    assert batch.run(STORED_V1_DIRECTORY / "jobs.toml", output_directory) == summary


def test_history_format_version_2_resumes(output_directory, executed_names):
    shutil.copytree(STORED_V1_DIRECTORY / "results", output_directory)
    shutil.copy(Path(__file__).with_name("stored_tries_v2.json"), output_directory / ".tries.json")
    row = batch.run(STORED_V1_DIRECTORY / "jobs.toml", output_directory)["kept"]
    assert (row.n_tries, row.corrected_delta, executed_names) == (2, 0.05 / 2, [])


@pytest.mark.parametrize("file_name", ["summary.json", "job/model.json", "job/error.txt"])
@pytest.mark.parametrize(
    ("key", "content"),
    [("loss", '{"yes": {"no": 2}}'), ("grammar", TREE_GRAMMAR), ("test", "age,left\n1,no\n")],
)
def test_output_never_replaces_an_input(make_job, output_directory, file_name, key, content):
    path = output_directory / file_name
    path.parent.mkdir(parents=True)
    path.write_text(content)
    with pytest.raises(MDLCodeError, match="is also an input"):
        batch.run([make_job(**{key: path})], output_directory)
    assert path.read_text() == content


@pytest.mark.parametrize("flags", [[], ["--dry-run"]])
def test_control_characters_are_escaped(cli, output_directory, executed_names, tmp_path, flags):
    (tmp_path / "rows.csv").write_text(
        "x,y\x1b[2J\n" + "".join(f"{x % 9},{x % 9 > 4}\n" for x in range(60))
    )
    job_file = tmp_path / "jobs.toml"
    job_file.write_text('[[job]]\ndata = "rows.csv"\ngrammar = "tree"\ntarget = "y\\u001b[2J"')
    outcome = cli("batch", job_file, "--out", output_directory, *flags)
    assert "y\\x1b[2J" in outcome.out
    assert "\x1b" not in outcome.out + outcome.err


def test_later_format_version_is_refused(make_job, output_directory, executed_names):
    batch.run([make_job()], output_directory)
    (output_directory / "job/job.json").write_text('{"version": 3}')
    with pytest.raises(MDLCodeError, match="later release"):
        batch.run([make_job()], output_directory)


def test_the_command_reports_through_its_status(
    cli, write_table, output_directory, executed_names, tmp_path
):
    write_table()
    file = tmp_path / "jobs.toml"
    valid_entry = '[[job]]\ndata = "rows.csv"\ngrammar = "tree"\nmax_depth = 1\ntarget = ["left"]\n'
    file.write_text(valid_entry + valid_entry.replace("left", "nope") + "sede = 1")
    assert cli("batch", file, "--out", output_directory).status == 2
    file.write_text(valid_entry + valid_entry.replace("left", "nope"))
    dry_run = cli("batch", file, "--out", output_directory, "--dry-run")
    assert (dry_run.status, dry_run.out.count("pending"), output_directory.exists()) == (
        0,
        2,
        False,
    )

    outcome = cli("batch", file, "--out", output_directory)
    assert outcome.status == 1
    assert outcome.out.startswith("1 of 2 done, 1 failed.")
    assert "[2/2] failed  rows-nope: The table has no column" in outcome.err
    file.write_text(valid_entry)
    outcome = cli("batch", file, "--out", output_directory, "--json")
    assert outcome.status == 0
    assert json.loads(outcome.out) == json.loads((output_directory / "summary.json").read_text())


def test_a_terminal_gets_a_bar_instead_of_lines(
    make_job, output_directory, executed_names, capsys, monkeypatch
):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    batch.run([make_job(), make_job("[bad]", target="nope")], output_directory)
    stderr_text = capsys.readouterr().err
    assert "2/2" in stderr_text
    assert "failed  [bad]: The table has no column" in stderr_text
    assert "done " not in stderr_text
