"""The fixed-sequence test reads ranks, so they must agree with each point's program."""

import numpy as np
import pandas as pd
import pytest

from mdlcode.dataset import load_dataset
from mdlcode.search.engines.registry import list_families
from mdlcode.search.problem import Solution
from mdlcode.selection.resolution import create_task
from mdlcode.selection.rules.base import FamilySolution
from mdlcode.selection.rules.rate_constrained.operating_points import (
    OPERATING_POINT_BITS,
    OperatingPoints,
)
from mdlcode.selection.validation import check_select_options

LINEAR_TERM = "0.7 * min(max(fill(a, 0), -9), 9)"
SUM = "(if a > 0 then 2 else 0) + (if b > 0 then 1 else 0)"


@pytest.mark.parametrize("pos_label", ["p", "q", "r"])
@pytest.mark.parametrize(
    ("grammar", "text"),
    [
        ("tree", 'if a > 0 then (if b > 0 then "p" else "q") else if b > 1 then "r" else "q"'),
        ("rule_list", 'if a > 1 and b > 0 then "p" else if b > 0 then "q" else "r"'),
        ("scorecard", f'if {SUM} >= 2 then "p" else "q"'),
        (
            "rule_ensemble",
            f'if {LINEAR_TERM} >= 0 then "p" else if {SUM} >= 1 then "q" else "r"',
        ),
    ],
)
def test_ranks_give_the_rows_that_each_point_flags(grammar, text, pos_label):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(0, 1, (600, 2)).round(2), columns=["a", "b"])
    labels = np.array(list("rqp"))[np.digitize(table.sum(axis=1) + rng.normal(0, 1, 600), [-1, 1])]
    table.iloc[::17, 0] = np.nan
    options = check_select_options({"grammar": grammar})
    task = create_task(load_dataset(table, labels, options), options)
    evaluator = task.create_evaluator(np.arange(300))
    pilot, rows = evaluator.sample.pilot, evaluator.sample.certified
    [family] = list_families(task.grammar)
    base = FamilySolution(Solution(0, 0, 0, evaluator.code.parse(text).tokens), family)
    problem = task.create_problem(evaluator.code, rows, evaluator.loss_matrix)
    points = OperatingPoints(base, pos_label, pilot, problem)
    ranks = points.compute_ranks(rows.table)
    assert 2 <= len(points) <= 2**OPERATING_POINT_BITS
    for index in range(len(points)):
        predictions = points.build_solution(index).program.predict_indices(rows.table, [pos_label])
        assert ((predictions == 0) == (ranks <= index)).all()
