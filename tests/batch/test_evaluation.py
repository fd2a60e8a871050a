import polars as pl
import pytest

import mdlcode
from mdlcode import batch


def test_a_test_table_is_scored_with_the_saved_model(
    make_job, write_table, output_directory, executed_names
):
    test_path = write_table("new/rows.csv", seed=7, n_rows=50)
    job = make_job(test=str(test_path.with_name("{data}.csv")), loss={"yes": {"no": 4}})
    row = batch.run([job], output_directory)["job"]
    true_labels = pl.read_csv(test_path)["left"].to_numpy()
    is_error = mdlcode.load(output_directory / row.model).predict(test_path) != true_labels
    assert (row.test_errors, row.test_rows) == (is_error.sum(), 50)
    assert row.test_loss == pytest.approx(
        (is_error.sum() + 3 * (true_labels[is_error] == "yes").sum()) / 50
    )

    write_table("new/rows.csv", seed=8, n_rows=40)
    summary = batch.run([job], output_directory)
    assert (summary["job"].test_rows, summary["job"].n_tries) == (40, 1)


def test_a_bad_test_table_is_named_as_the_cause(
    make_job, output_directory, executed_names, tmp_path
):
    (tmp_path / "test.csv").write_text("age,colour\n1,r\n")
    row = batch.run([make_job(test=tmp_path / "test.csv")], output_directory)["job"]
    assert row.cause.startswith("In the test table: The table has no column 'left'")


def test_no_fold_sees_the_rows_that_it_predicts(
    make_job, output_directory, executed_names, tmp_path
):
    # The labels are tied, so a constant fitted without one row always gets that row wrong.
    (tmp_path / "tied.csv").write_text("x,left\n" + "1,yes\n1,no\n" * 6 + "1,\n")
    tied_options = {
        "data": tmp_path / "tied.csv",
        "max_depth": 0,
        "schema": {"left": ["yes", "no"]},
    }
    summary = batch.run(
        [make_job(folds=12, **tied_options), make_job("many", folds=13, **tied_options)],
        output_directory,
    )
    row = summary["job"]
    assert (row.n_errors, row.cv_errors, row.cv_rows, row.cv_loss) == (6, 12, 12, 1)
    assert "12 labelled rows, too few for 13 folds" in summary["many"].cause


def test_the_balanced_loss_is_pooled_over_folds_that_lack_a_class(
    make_job, output_directory, executed_names, tmp_path
):
    (tmp_path / "rare.csv").write_text("x,left\n" + "1,no\n" * 19 + "1,yes\n")
    rare_options = {
        "data": tmp_path / "rare.csv",
        "max_depth": 0,
        "schema": {"left": ["no", "yes"]},
    }
    row = batch.run([make_job(folds=4, loss="balanced", **rare_options)], output_directory)["job"]
    # The one "yes" is always missed. Each fold of five "no" is all right or all wrong.
    assert row.cv_loss == pytest.approx((1 + (row.cv_errors - 1) / 19) / 2)


def test_folds_keep_each_unit_together(make_job, output_directory, executed_names, tmp_path):
    # Units have one label each, and the labels are tied, so leaving a unit out gets it all wrong.
    rows = "".join(f"1,u{unit},{'yes' if unit % 2 else 'no'}\n" * 3 for unit in range(8))
    (tmp_path / "units.csv").write_text("x,unit,left\n" + rows)
    options = {"data": tmp_path / "units.csv", "max_depth": 0, "schema": {"left": ["yes", "no"]}}
    jobs = [make_job(f"k{folds}", folds=folds, groups="unit", **options) for folds in (8, 9)]
    summary = batch.run(jobs, output_directory)
    assert (summary["k8"].cv_rows, summary["k8"].cv_loss) == (24, 1)
    assert "8 units, too few for 9 folds" in summary["k9"].cause
