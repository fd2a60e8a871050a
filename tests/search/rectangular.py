"""Random rectangular loss matrices, and a check of an engine on them against brute force."""

import math
from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import strategies as st

from mdlcode import Penalty
from mdlcode.dataset import load_dataset
from mdlcode.grammar import Program, ProgramCode, as_grammar
from mdlcode.losses.matrix import LossMatrix
from mdlcode.options.dataset import DatasetOptions
from mdlcode.search.budget import Budget
from mdlcode.search.driver import Search
from mdlcode.search.engines.registry import list_families
from mdlcode.search.objective import LinearObjective, PenaltyWeights
from mdlcode.search.problem import SearchProblem
from tests.search import brute_force


@dataclass
class RectangularCase(brute_force.Case):
    """`loss` is a LossMatrix whose outputs are `classes`. The pilot is empty."""

    def compute_row_losses(self, label):
        return self.loss.values[self.loss.group_ids, self.classes.index(label)].tolist()


@st.composite
def draw_rectangular_cases(draw, max_columns, max_patterns, branch_penalties=(0, 1)):
    case = draw(brute_force.draw_cases(max_columns, max_patterns))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    n_outputs, class_ids = len(case.classes), np.searchsorted(case.classes, case.labels)
    group_ids = 2 * class_ids + rng.integers(2, size=len(class_ids))
    match draw(st.sampled_from(["weights", "bins", "more groups", "fewer groups"])):
        case "weights":
            values = np.kron(1 - np.eye(n_outputs), [[0.5], [3]])
        case "bins":
            values = np.square(np.arange(2 * n_outputs)[:, None] / 2 - np.arange(n_outputs) - 0.1)
        case "more groups":
            values = rng.choice([0.25, 1, 2, 5], (2 * n_outputs + 1, n_outputs))
        case "fewer groups":
            group_ids = class_ids // 2
            values = rng.choice([0.0, 1, 2, 5], (group_ids.max() + 1, n_outputs))
    penalty = Penalty(rng.choice([0.05, 0.3, 1]), rng.choice(branch_penalties))
    loss_matrix = LossMatrix(group_ids, values, case.classes)
    return RectangularCase(case.columns, case.labels, 0, penalty, loss_matrix)


def check_rectangular_case(case, grammar, enumerate_programs, **limits):
    """`enumerate_programs(code)` returns the family's programs in the format of `brute_force`."""
    grammar, dataset = (
        as_grammar(grammar),
        load_dataset(case.data, case.labels, DatasetOptions().validate()),
    )
    sample = dataset.split_at_pilot(np.arange(0))
    code = ProgramCode(grammar.rules, grammar.start, sample.vocabulary)
    optimum = case.find_best_objective(enumerate_programs(code))
    problem = SearchProblem(code, sample.certified.table, case.loss, **limits)
    objective = LinearObjective(PenaltyWeights(case.rule.per_bit, case.rule.per_branch))
    search = Search(problem, list_families(grammar), objective, Budget(math.inf))
    search.run()
    assert search.incumbent_value == pytest.approx(optimum, rel=1e-9)
    assert search.lower_bound == search.incumbent_value
    for state in search.family_states:
        for solution in state.solutions:
            actual = problem.compute_row_losses(Program(solution.tokens)).sum()
            assert solution.loss == pytest.approx(actual, abs=1e-7)
