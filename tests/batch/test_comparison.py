from math import log2

import polars as pl
import pytest
from scipy.stats import beta

import mdlcode
from mdlcode import batch


def get_try_counts(summary):
    return [group.n_tries for group in summary.groups]


def test_first_t_tries_each_get_delta_over_t_plus_1(make_job, output_directory, executed_names):
    summary = batch.run([make_job(seed=range(5))], output_directory)
    expected = {
        row.name: beta.isf(
            0.05 / 6 / 2**row.length_bits, row.n_errors + 1, row.n_rows - row.n_errors
        )
        for row in summary.jobs
    }
    (group,) = summary.groups
    assert {row.name: row.corrected_bound for row in summary.jobs} == pytest.approx(expected)
    assert group.best == min(expected, key=expected.get)
    assert group.corrected_bound == summary[group.best].corrected_bound > summary[group.best].bound
    assert [row.name for row in summary.jobs if row.best] == [group.best]


def test_other_tables_and_targets_are_counted_separately(
    make_job, write_table, output_directory, executed_names
):
    jobs = [
        make_job("a"),
        make_job("b", target="other"),
        make_job("c", data=write_table("more.csv", seed=1)),
    ]
    summary = batch.run(jobs, output_directory)
    assert get_try_counts(summary) == [1, 1, 1]
    assert [row.corrected_delta for row in summary.jobs] == [0.025] * 3


def test_a_failed_try_counts_and_a_repeated_one_does_not(
    make_job, output_directory, executed_names
):
    jobs = [make_job("a"), make_job("twin", n_jobs=1), make_job("failed", pilot=500)]
    assert get_try_counts(batch.run(jobs, output_directory)) == [2]


def test_rerun_t_gets_delta_over_t_times_t_plus_1(make_job, output_directory, executed_names):
    rows = [batch.run([make_job(seed=seed)], output_directory)["job"] for seed in (0, 1, 2, 0)]
    assert [row.n_tries for row in rows] == [1, 2, 3, 3]
    assert [0.05 / row.corrected_delta for row in rows] == pytest.approx([2, 6, 12, 2])
    for row in rows:
        tail = row.corrected_delta / 2**row.length_bits
        expected = beta.isf(tail, row.n_errors + 1, row.n_rows - row.n_errors)
        assert row.corrected_bound == pytest.approx(expected)


def test_failed_try_of_an_earlier_run_counts(make_job, output_directory, executed_names):
    assert not batch.run([make_job(pilot=500)], output_directory).ok
    assert batch.run([make_job()], output_directory)["job"].corrected_delta == 0.05 / 6


def test_same_table_is_recognised_in_any_file(make_job, output_directory, executed_names, tmp_path):
    frame = pl.read_csv(make_job()["data"])
    frame.reverse().write_csv(tmp_path / "reversed.csv")
    frame.select(reversed(frame.columns)).write_parquet(tmp_path / "rows.parquet")
    jobs = [
        make_job("a"),
        make_job("b", data=tmp_path / "rows.parquet"),
        make_job("c", drop="other", group="g"),
    ]
    assert get_try_counts(batch.run(jobs, output_directory)) == [3]
    assert get_try_counts(
        batch.run(
            [*jobs, make_job("d", data=tmp_path / "reversed.csv", group="g")], output_directory
        )
    ) == [4]


def test_losses_share_tries_and_the_minimum_delta_but_do_not_compete(
    make_job, output_directory, executed_names
):
    summary = batch.run(
        [make_job(loss=[None, "balanced", {"yes": {"no": 3}}], delta=[0.1, 0.01])], output_directory
    )
    assert [(group.n_tries, group.delta, len(group.jobs)) for group in summary.groups] == [
        (6, 0.01, 2)
    ] * 3
    for group in summary.groups:
        model = mdlcode.load(output_directory / summary[group.best].model)
        bits = model.charged_bits + log2(7)
        assert group.corrected_bound == model.settings.loss.compute_bound(model.tally, bits, 0.01)
