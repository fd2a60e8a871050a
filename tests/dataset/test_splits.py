"""Row splits, their seed, and the dates that a certificate names."""

from datetime import date, timedelta

import numpy as np
import pytest

import mdlcode
from mdlcode.dataset import load_dataset, splits
from mdlcode.options import DatasetOptions


def load_units(**options):
    rng = np.random.default_rng(0)
    units = rng.integers(60, size=500)
    options = DatasetOptions.from_keywords({"groups": units} | options)
    return load_dataset(rng.random((500, 2)), rng.integers(2, size=500), options)


def assert_units_are_whole(rows, row_indices):
    others = splits.find_other_rows(rows, row_indices)
    assert len(row_indices)
    assert set(rows.unit_ids[row_indices]).isdisjoint(rows.unit_ids[others])


@pytest.mark.parametrize("pilot", [None, 10, 0.5, [0, 1, 2]], ids=str)
def test_the_pilot_takes_whole_units(pilot):
    dataset = load_units(pilot=pilot)
    assert_units_are_whole(dataset.rows, dataset.draw_pilot_indices())


def test_folds_partition_the_rows_by_unit():
    rows = load_units().rows
    for folds in (
        splits.draw_random_folds(rows, 4, seed=0),
        splits.draw_stratified_folds(rows, rows.labels.codes, 4, 0),
    ):
        folds = list(folds)
        assert sorted(np.concatenate(folds)) == list(range(500))
        for fold in folds:
            assert_units_are_whole(rows, fold)


def test_a_sorted_table_of_few_distinct_rows_gets_a_fresh_recorded_seed():
    features, labels = np.zeros((80, 1)), np.arange(80) < 7
    first, second = (mdlcode.select(features, labels, "stump", rule="tight") for _ in range(2))
    assert first.settings.seed != second.settings.seed
    assert first.verify(features, labels)
    assert (
        mdlcode.select(features, labels, "stump", rule="tight", seed=first.settings.seed).bound
        == first.bound
    )


def test_any_other_table_keeps_its_seed():
    labels = np.random.default_rng(0).random(80) < 0.3
    assert mdlcode.select(np.zeros((80, 1)), labels, "stump").settings.seed == 0


def test_the_certificate_names_its_period_and_the_report_shows_the_error_by_period():
    days = [date(2023, 1, 1) + timedelta(index % 365) for index in range(2000)]
    level = np.random.default_rng(0).random(2000)
    labels = (level > 0.5) ^ (
        np.array([day.month == 12 for day in days]) & (np.arange(2000) % 3 == 0)
    )
    result = mdlcode.select({"opened": days, "level": level}, labels, "stump")
    assert "opened from 2023-01-01 to 2023-12-31" in " ".join(str(result).split())
    losses = [period.mean_loss for period in result.time_range.periods]
    assert len(losses) == 12
    assert max(losses[:11]) < 0.05 < 0.25 < losses[11]
    assert "2023-12-01" in result.report()
