"""Histograms of losses, and the loss matrix under weights."""

import numpy as np
import pytest

from mdlcode.bounds import betting_bound
from mdlcode.dataset import LabelledRows
from mdlcode.losses.matrix import LossMatrix
from mdlcode.losses.statistics import build_histogram
from mdlcode.tables import Labels, Table


@pytest.mark.parametrize("seed", range(5))
def test_the_grid_keeps_the_mean_and_barely_raises_the_bound(seed):
    rng = np.random.default_rng(seed)
    losses, weights = rng.random(500) ** (1 + 2 * seed), rng.random(500)
    histogram = build_histogram(
        LabelledRows(Table({}, 500), Labels(np.zeros(500, int), [0]), None, weights), losses
    )
    assert histogram.compute_mean() == pytest.approx(np.average(losses, weights=weights))
    exact_bound = betting_bound(losses, 10, 0.05, weights=weights)
    assert exact_bound <= histogram.compute_upper_bound(10, 0.05) < exact_bound + 0.003


@pytest.mark.parametrize(("n_weights", "is_exact"), [(3, True), (100, False)])
def test_weights_split_the_row_groups_and_keep_their_totals(n_weights, is_exact):
    rng = np.random.default_rng(0)
    classes, weights = rng.integers(2, size=400), rng.integers(n_weights, size=400).astype(float)
    matrix = LossMatrix(classes, 1 - np.eye(2), ["a", "b"]).apply_row_weights(weights)
    assert matrix.is_exact == is_exact
    assert matrix.group_counts @ matrix.values == pytest.approx(np.bincount(1 - classes, weights))
