"""The categories that determine the label are candidates even if the column exceeds its quota."""

import numpy as np
import pytest

import mdlcode
from mdlcode.search.conditions import candidate_builder


@pytest.mark.parametrize("grammar", ["tree", "rule_list", "rule_set", "scorecard"])
def test_the_rarest_category_is_found_when_it_decides_the_label(grammar, monkeypatch):
    monkeypatch.setattr(candidate_builder, "MAX_CANDIDATE_BYTES", 1)  # forces the minimum quota
    rng = np.random.default_rng(0)
    towns = rng.permutation(
        [f"town {index}" for index in range(12) for _ in range(900 - 30 * index)]
    )
    table = {"town": towns, "label": towns == "town 11"}
    result = mdlcode.select(table, target="label", grammar=grammar)
    assert result.n_errors == 0
    assert "town 11" in str(result.program)
