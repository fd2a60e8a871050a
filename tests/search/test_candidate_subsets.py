"""Search quality on tables with more thresholds than fit in the candidate set."""

import numpy as np
import pytest

import mdlcode
from mdlcode.grammar.tokens import IF
from mdlcode.vocabulary import Cut, Label


@pytest.mark.parametrize("grammar", ["tree", "rule_list"])
def test_every_boundary_between_many_bands_is_found(grammar):
    features = np.random.default_rng(0).integers(1000, size=(20_000, 12)).astype(float)
    features[::50, 1] = np.nan
    bands = (features[:, 0] // 67).astype(int)
    assert mdlcode.select(features, bands, grammar, rule="compress").n_errors == 0


def test_a_tree_whose_top_splits_gain_little_is_found():
    rng = np.random.default_rng(0)
    features = rng.random((8_000, 30)).round(4)
    columns = iter(range(30))

    def build_full_tree(depth, label):
        if not depth:
            return (Label(label),)
        cut = Cut(f"x{next(columns)}", ">", 0.5)
        return (IF, cut, *build_full_tree(depth - 1, 0), *build_full_tree(depth - 1, 1))

    clean = mdlcode.Program(build_full_tree(3, 0)).predict(features)
    result = mdlcode.select(features, clean ^ (rng.random(len(clean)) < 0.05), "tree")
    assert result.n_branches == 7
    assert (result.predict(features) != clean).mean() < 0.01
