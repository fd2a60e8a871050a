"""Cost matrices and the balanced loss."""

import numpy as np
import polars as pl
import pytest

import mdlcode
from mdlcode import MDLCodeError
from mdlcode.losses.registry import parse_loss


def draw_table(labels, n_rows=600, seed=0):
    level = np.random.default_rng(seed).random(n_rows)
    return pl.DataFrame({"level": level, "y": np.array(labels)[(level * len(labels)).astype(int)]})


@pytest.mark.parametrize(
    ("labels", "costs"),
    [("ab", {"a": {"b": 0.5}}), ("abc", {"a": {"b": 2}, "b": {"a": 2}})],
    ids=["one cost below 1", "symmetric pair"],
)
def test_any_other_error_costs_1(labels, costs):
    result = mdlcode.select(draw_table(list(labels)), "y", "tree", loss=costs)
    assert sorted(result.program.labels) == list(labels)
    wrong_rows = pl.DataFrame({"level": [0.0], "y": [labels[-1]]})
    assert result.evaluate(wrong_rows).loss == 1


def test_a_full_matrix_below_1_allows_for_unseen_labels():
    # A third label of frequency 1/600 is often absent, and alone costs that much on average.
    costs = {"a": {"b": 0.001}, "b": {"a": 0.001}}
    assert mdlcode.select(draw_table(["a", "b"]), "y", "tree", loss=costs).bound > 1 / 600
    declared = mdlcode.select(
        draw_table(["a", "b"]), "y", "tree", loss=costs, schema={"y": ["a", "b"]}
    )
    assert declared.bound < 0.001


def test_the_bound_is_at_most_the_cost_that_the_program_can_incur():
    result = mdlcode.select(
        draw_table(["a", "b"], 12), "y", "tree", loss={"a": {"b": 50}}, max_depth=0
    )
    assert str(result.program) == '"a"'
    assert result.bound <= 1


@pytest.mark.parametrize("rule", ["mdl", "tight"])
def test_the_balanced_loss_charges_a_declared_class_with_no_rows(rule):
    options = {"loss": "balanced", "rule": rule}
    assert (
        mdlcode.select(
            draw_table(["a", "b"]), "y", "tree", schema={"y": ["a", "b", "c"]}, **options
        ).bound
        > 1 / 3
    )
    assert mdlcode.select(draw_table([True]), "y", "tree", **options).bound > 1 / 2


def test_deeply_nested_costs_are_refused():
    with pytest.raises(MDLCodeError, match="loss must be"):
        parse_loss("[" * 100_000)
