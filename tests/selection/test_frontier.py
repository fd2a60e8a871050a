"""The default rule shows the longer programs that a user may prefer to its own."""

import numpy as np
import pandas as pd
import pytest

import mdlcode


def create_churn_table(n_rows=3500):
    """Three conjunctions explain most of the 14% who leave, but each saves too little for MDL."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.random((n_rows, 12)).round(2)).add_prefix("x")
    leaves = table.eval(
        "(x0 > 0.83 and x1 < 0.21) or (x2 > 0.72 and x3 > 0.66 and x4 < 0.37)"
        " or (x5 < 0.16 and x6 > 0.78)"
    )
    return table.assign(churn=np.where(leaves ^ (rng.random(n_rows) < 0.04), "yes", "no"))


@pytest.fixture(scope="module")
def churn_result():
    return mdlcode.select(create_churn_table(), "churn", "provable")


def test_frontier_reaches_the_compress_optimum(churn_result):
    compressed = mdlcode.select(create_churn_table(), "churn", "provable", rule="compress")
    assert churn_result.size == 0
    assert min(item.n_errors for item in churn_result.frontier) <= 1.05 * compressed.n_errors
    assert min(item.bound for item in churn_result.frontier) <= 1.02 * compressed.bound


def test_summary_names_the_better_candidate_and_no_rare_class(churn_result):
    bounds = [item.bound for item in churn_result.frontier]
    index, text = bounds.index(min(bounds)), " ".join(str(churn_result).split())
    assert f"Candidate {index} has the lowest bound" in text
    assert f"--candidate {index} or select_candidate({index})" in text
    assert "rare" not in text
    assert "has the lowest bound" not in str(churn_result.select_candidate(index))


def test_rare_class_is_named_when_no_program_does_better():
    rng = np.random.default_rng(0)
    result = mdlcode.select(rng.random((800, 3)), rng.random(800) < 0.1, "tree")
    assert "Alternative" not in str(result)
    assert any("class is rare" in note for note in result.notes)
