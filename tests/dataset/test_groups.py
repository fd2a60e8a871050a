"""Rows that belong to units: detection, splits and the certificate."""

import numpy as np
import polars as pl
import pytest

import mdlcode
from mdlcode import MDLCodeError
from mdlcode.bounds import binomial_bound
from tests.selection.simulation import fails_too_often


def draw_patients(seed, n_patients=100, n_visits=20):
    """A patient has fixed measurements and a random label, so every true error is 1/2."""
    rng = np.random.default_rng(seed)
    patients = np.repeat(np.arange(n_patients), n_visits)
    return pl.DataFrame(
        {
            "patient_id": patients,
            **{
                name: rng.normal(size=n_patients).round(2)[patients]
                for name in ("height", "age", "marker")
            },
            "pulse": rng.normal(size=len(patients)),
            "outcome": rng.choice(["ill", "well"], n_patients)[patients],
        }
    )


def select_tree(table, **options):
    return mdlcode.select(table, "outcome", "tree", **{"max_depth": 3} | options)


@pytest.mark.parametrize(
    "loss", [None, "balanced", {"ill": {"well": 1}}], ids=["plain", "balanced", "costs"]
)
@pytest.mark.parametrize("rule", ["mdl", "compress", "tight"])
def test_the_bound_holds_over_units_and_fails_over_rows(rule, loss):
    tables = [draw_patients(seed, 40) for seed in range(3)]
    assert all(select_tree(table, rule=rule, loss=loss).bound >= 0.5 for table in tables)
    by_row = [
        select_tree(table, rule=rule, loss=loss, groups=False).bound < 0.5 for table in tables
    ]
    assert fails_too_often(by_row, 0.05)


@pytest.mark.parametrize("options", [{}, {"drop": "patient_id"}, {"groups": "patient_id"}], ids=str)
def test_whole_units_go_to_the_pilot_and_the_output_names_the_column(options):
    result = select_tree(draw_patients(0), **options)
    assert (result.n_groups, result.n_rows, result.n_pilot_rows) == (78, 78 * 20, 22 * 20)
    assert "patient_id" not in result.code.vocabulary.columns
    assert "'patient_id'" in str(result)
    assert result.verify(draw_patients(0))


def test_keep_makes_the_column_a_feature():
    result = select_tree(draw_patients(0), keep="patient_id")
    assert result.n_groups == result.n_rows
    assert "patient_id" in result.code.vocabulary.columns


def test_units_of_one_row_give_the_ungrouped_model():
    table = draw_patients(0, n_patients=300, n_visits=1).drop("patient_id")
    grouped = select_tree(table, groups=np.arange(300)[::-1])
    assert (grouped.codeword, grouped.bound) == (
        select_tree(table).codeword,
        select_tree(table).bound,
    )
    assert grouped.bound == binomial_bound(grouped.n_errors, grouped.n_rows, grouped.length_bits)


def test_all_rows_of_a_unit_tighten_the_bound():
    rng, ratios = np.random.default_rng(0), []
    for _ in range(5):
        level = rng.normal(size=3000)
        labels = (level > 0) ^ (rng.random(3000) < 0.1)
        table = pl.DataFrame({"unit": np.arange(3000) // 10, "level": level, "outcome": labels})
        ratios.append(
            select_tree(table, groups="unit").bound / select_tree(table[::10], groups="unit").bound
        )
    assert np.mean(ratios) < 0.9


def test_the_bound_is_on_a_random_row_of_a_new_unit():
    # One unit in ten has 50 rows, and is all wrong for the constant "well".
    sizes = np.where(np.arange(400) % 10 == 0, 50, 1)
    units = np.repeat(np.arange(400), sizes)
    table = pl.DataFrame({"customer": units, "outcome": np.where(sizes[units] > 1, "ill", "well")})
    result = select_tree(table)
    assert str(result.program) == '"well"'
    assert 0.1 < result.bound < 0.2
    assert result.evaluate(table).loss == pytest.approx(0.1)


@pytest.mark.parametrize(
    ("column", "cause"),
    [
        (pl.lit(np.arange(2000) % 50).alias("doctorID"), "all named like"),
        (pl.col("patient_id") % 5, "only 5 values"),
    ],
    ids=["two columns", "few units"],
)
def test_an_ambiguous_unit_column_is_refused_with_both_options(column, cause):
    table = draw_patients(0).with_columns(column)
    with pytest.raises(MDLCodeError, match=f"{cause}.*groups='patient_id'.*keep=.*groups=False"):
        select_tree(table)
    assert select_tree(table, groups=False, max_depth=0).n_groups == 2000 - 159


def test_a_missing_unit_is_refused():
    table = draw_patients(0).with_columns(pl.col("patient_id").replace(3, None))
    with pytest.raises(MDLCodeError, match="missing in 20 rows"):
        select_tree(table)


def test_groups_given_as_an_array_are_needed_again(tmp_path):
    table = draw_patients(0)
    units, table = table["patient_id"].to_numpy(), table.drop("patient_id")
    select_tree(table, groups=units).save(tmp_path / "model.json")
    model = mdlcode.load(tmp_path / "model.json")
    assert model.verify(table, groups=units)
    assert not model.verify(table, groups=units // 2)
    assert model.evaluate(table, groups=units).n_groups == 100
    with pytest.raises(MDLCodeError, match="Pass groups again"):
        model.verify(table)


def test_evaluation_widens_its_interval_for_units():
    model, new = select_tree(draw_patients(0)), draw_patients(1)
    assert np.ptp(model.evaluate(new).interval) > 3 * np.ptp(
        model.evaluate(new, groups=False).interval
    )
    with pytest.raises(MDLCodeError, match="groups=False"):
        model.evaluate(new.drop("patient_id"))


def test_the_command_takes_a_column_or_false(cli, tmp_path):
    draw_patients(0).write_csv(tmp_path / "visits.csv")
    command = ("select", tmp_path / "visits.csv", "--target", "outcome", "--grammar", "stump")
    assert "78 units" in cli(*command, "--groups", "patient_id").out
    assert "units" not in cli(*command, "--groups", "false").out
