import math

import numpy as np
import pytest

import mdlcode
from mdlcode import MDLCodeError
from mdlcode.batch import read_jobs
from mdlcode.batch.options import JOB_KEYS
from mdlcode.options import SelectOptions, list_options

JOB = '[[job]]\nname = "churn"\ndata = "rows.csv"\ntarget = "left"\ngrammar = "tree"\n'


@pytest.fixture
def read_job_text(tmp_path):
    def write_and_read(text):
        (tmp_path / "jobs.toml").write_text(text, encoding="utf-8")
        return read_jobs(tmp_path / "jobs.toml")

    return write_and_read


def test_every_option_of_select_is_a_key():
    assert set(list_options(SelectOptions)) <= set(JOB_KEYS)
    assert {"sep", "encoding", "sheet", "decimal", "dayfirst"} <= set(JOB_KEYS)


def test_a_job_overrides_the_defaults_and_paths_follow_the_file(read_job_text, tmp_path):
    (job,) = read_job_text(
        f"[defaults]\ndelta = 0.01\nseed = 3\n{JOB}seed = 4\nmemory_limit = '2 GiB'"
    )
    assert (job.data, job.options) == (str(tmp_path / "rows.csv"), {"delta": 0.01, "seed": 4})
    assert job.memory_limit == 2**31


def test_a_file_saved_on_windows_gives_the_same_jobs(read_job_text):
    assert read_job_text("\ufeff" + JOB.replace("\n", "\r\n")) == read_job_text(JOB)


def test_lists_expand_in_an_order_that_the_lines_do_not_change(read_job_text):
    jobs = read_job_text(JOB + 'seed = [1, 2]\nmax_depth = [2, "default"]')
    assert {job.name: job.options for job in jobs} == {
        "churn-max_depth=2-seed=1": {"max_depth": 2, "seed": 1},
        "churn-max_depth=2-seed=2": {"max_depth": 2, "seed": 2},
        "churn-max_depth=default-seed=1": {"seed": 1},
        "churn-max_depth=default-seed=2": {"seed": 2},
    }
    assert jobs == read_job_text(JOB + 'max_depth = [2, "default"]\nseed = [1, 2]')


@pytest.mark.parametrize(
    ("line", "key", "values"),
    [
        ('drop = ["a", "b"]', "drop", [["a", "b"]]),
        ('drop = [[], ["a"]]', "drop", [None, ["a"]]),
        ("loss = [[0, 1], [5, 0]]", "loss", [[[0, 1], [5, 0]]]),
        ('loss = ["default", [[0, 1], [5, 0]]]', "loss", [None, [[0, 1], [5, 0]]]),
        (
            "loss = [[[0, 1], [2, 0]], [[0, 2], [1, 0]]]",
            "loss",
            [[[0, 1], [2, 0]], [[0, 2], [1, 0]]],
        ),
        ("loss = {yes = {no = 5}}", "loss", [{"yes": {"no": 5}}]),
        ("pilot = [0.1, 20]", "pilot", [0.1, 20]),
        ("pilot = [[0, 1, 2]]", "pilot", [[0, 1, 2]]),
        ("per_branch = [1, 2]", "rule", [{"per_bit": 0, "per_branch": n} for n in (1, 2)]),
        ("rule = {per_bit = 2}", "rule", [{"per_bit": 2, "per_branch": 0}]),
    ],
)
def test_a_list_is_a_grid_unless_it_is_one_value(read_job_text, line, key, values):
    assert [job.options.get(key) for job in read_job_text(JOB + line)] == values


def test_globs_name_jobs_by_the_part_that_varies(read_job_text, write_table, tmp_path):
    for name in ("north/train.csv", "south/train.csv", "odd[1].csv", "a.csv", "a.tsv", "~$a.csv"):
        write_table(name)

    def get_names(pattern):
        return [job.name for job in read_job_text(JOB.replace("rows.csv", pattern))]

    assert get_names("*/train.csv") == ["churn-north_train", "churn-south_train"]
    assert get_names("odd[1].csv") == ["churn"]
    assert len(set(get_names("*a.?sv"))) == 2
    first, second = read_job_text(JOB.replace("rows.csv", "*.csv") + 'test = "new/{data}.csv"')
    assert first.test == str(tmp_path / "new/a.csv")
    assert second.test == str(tmp_path / "new/odd[1].csv")


@pytest.mark.parametrize(
    ("line", "key", "expected_message"),
    [
        ("detla = 0.1", "detla", "Did you mean 'delta'"),
        ("delta = [0.1, 5]", "delta", "between 0 and 1"),
        ("seed = []", "seed", "empty list"),
        ('seed = "one"', "seed", "integer"),
        ("seed = false", "seed", "integer"),
        ("seed = 2024-01-01", "seed", "date"),
        ('rule = "tigth"', "rule", "'tight'"),
        ("rule = {per_leaf = 1}", "rule", "per_branch"),
        ('rule = "compress"\nper_bit = 1', "per_bit", "not both"),
        ("max_conditions = 2", "max_conditions", "no meaning"),
        ("max_depth = -1", "max_depth", "not -1"),
        ('loss = "balance"', "loss", "balanced"),
        ("loss = {yes = {no = -1}}", "loss", "cost"),
        ("loss = 5", "loss", "matrix"),
        ("pilot = 1.5", "pilot", "fraction"),
        ("pilot = [[1, 2]]\nfolds = 3", "folds", "row numbers"),
        ('schema = {age = "colour"}', "schema", "'age'"),
        ('schema = "absent.toml"', "schema", "absent.toml"),
        ("drop = true", "drop", "text"),
        ('decimal = ";"', "decimal", "';'"),
        ("folds = 1", "folds", "from 2"),
        ("timeout = 0", "timeout", "above 0"),
        ("time_limit = nan", "time_limit", "number"),
        ("memory_limit = 2000", "memory_limit", "unit"),
        ("n_jobs = 0", "n_jobs", "not be 0"),
    ],
)
def test_error_names_its_job_and_key(read_job_text, line, key, expected_message):
    with pytest.raises(
        MDLCodeError, match=rf"^Job 2 \('churn'\), key '{key}': .*{expected_message}"
    ):
        read_job_text(JOB.replace("churn", "fine") + JOB + line)


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("", "no jobs"),
        (JOB.replace("[[job]]", "[job]"), "double brackets"),
        (JOB.replace("[[job]]", "[[jobs]]"), "not 'jobs'"),
        (JOB + "seed =", "not valid TOML"),
        (JOB.replace("rows.csv", r"C:\data\rows.csv"), "paths with /"),
        (JOB.replace('target = "left"\n', ""), "key 'target': every job needs"),
        (JOB.replace("rows.csv", "none/*.csv"), "key 'data': no file matches"),
        (JOB.replace('"tree"', '"tre"'), "key 'grammar': .*'tree'"),
        (JOB + JOB.replace("churn", "Churn"), "two jobs are named"),
        ("[defaults]\ndelta = 2\n" + JOB, r"key 'delta' \(from \[defaults\]\)"),
        ("[defaults]\nsede = 2\n" + JOB, r"\[defaults\], key 'sede'"),
        (JOB + "delta = 2\n" + JOB + "seed = 0.5", "(?s)Job 1.*'delta'.*Job 2.*'seed'"),
        (JOB + f"seed = {[*range(400)]}\npilot = {[*range(400)]}", "160,000 jobs; the limit"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(read_job_text, text, expected_message):
    with pytest.raises(MDLCodeError, match=expected_message):
        read_job_text(text)


@pytest.mark.parametrize(
    "name",
    [
        "..",
        "../up",
        "/tmp/x",
        "a/b",
        r"a\b",
        "C:x",
        "",
        ".lock",
        "Summary.CSV",
        "nul",
        "a\0",
        "x" * 300,
    ],
    ids=lambda name: repr(name[:12]),
)
def test_name_must_be_a_single_directory_name(make_job, name):
    with pytest.raises(MDLCodeError, match="key 'name'"):
        read_jobs([make_job(name)])


def test_grid_values_are_sanitised_in_names(make_job):
    names = [job.name for job in read_jobs([make_job(None, target=["../../a", "/", "e\u0301 b"])])]
    assert (names[0], names[2]) == ("rows-a", "rows-é_b")
    assert "/" not in names[1]


def test_python_values_give_the_jobs_of_the_file(read_job_text, tmp_path):
    file_jobs = read_job_text(
        JOB + "seed = [0, 1]\nper_bit = 1\ntime_limit = inf\nloss = {yes = {no = 5}}\n"
        "schema = {age = {min = 0, max = 9}}\ndelta = [0.1]"
    )
    python_job = {
        "name": "churn",
        "data": tmp_path / "rows.csv",
        "target": "left",
        "grammar": "tree",
        "seed": range(2),
        "rule": mdlcode.Penalty(per_bit=1),
        "time_limit": math.inf,
        "loss": {("yes", "no"): 5},
        "schema": {"age": (0, 9)},
        "delta": np.array([0.1]),
    }
    assert read_jobs([python_job]) == file_jobs
