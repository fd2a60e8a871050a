"""The driver and both tree engines against brute force, on loss matrices of any shape."""

import math
from functools import cache

import numpy as np
import pytest

import mdlcode
from mdlcode import Program
from mdlcode.grammar.grammar import as_grammar
from mdlcode.grammar.tokens import IF
from mdlcode.losses.matrix import LossMatrix
from mdlcode.search.budget import Budget
from mdlcode.search.driver import Search
from mdlcode.search.engines.registry import list_families
from mdlcode.search.objective import LinearObjective, MDLObjective, PenaltyWeights
from mdlcode.search.problem import SearchProblem, Solution
from mdlcode.search.refinement import SolutionRefiner
from mdlcode.tables import Column, Table
from mdlcode.vocabulary import Cut, Label
from tests.search import brute_force
from tests.search.suite import override_tuning

SHAPES = [(1, 3), (2, 5), (6, 2), (7, 3), (3, 3), (4, 1), (40, 4)]
(TREE_FAMILY,) = list_families(as_grammar("tree"))


def make_problem(seed, n_groups, n_outputs, max_depth, n_rows=150):
    rng = np.random.default_rng(seed)
    features = rng.integers(3, size=(n_rows, 3)).astype(float)
    group_by_cell = rng.integers(n_groups, size=27)
    groups = group_by_cell[(features @ [1, 3, 9]).astype(int) // rng.choice([1, 3])]
    groups = np.where(rng.random(n_rows) < 0.2, rng.integers(n_groups, size=n_rows), groups)
    values = rng.choice([0, 0, 1, 2, 5] if seed % 2 else [0.1, 0.3, 1, 2.7], (n_groups, n_outputs))
    labels = np.arange(n_rows) % n_outputs
    code = mdlcode.select(features, labels, "tree", max_depth=0, pilot=40).code
    table = Table(
        {f"x{index}": Column.from_array(features[:, index]) for index in range(3)}, n_rows
    )
    loss_matrix = LossMatrix(groups, values.astype(float), list(range(n_outputs)))
    return SearchProblem(code, table, loss_matrix, max_depth), features


def enumerate_trees(problem, features):
    case = brute_force.Case(
        {f"x{index}": features[:, index].astype(int).tolist() for index in range(3)},
        [],
        0,
        None,
        None,
    )
    conditions = brute_force.list_shortest_conditions(case, problem.code)
    row_losses = problem.losses[problem.group_ids]

    @cache
    def enumerate_subtrees(rows, depth):
        losses = row_losses[list(rows)].sum(axis=0)
        trees = [
            (1 + bits, 0, loss) for bits, loss in zip(problem.output_bits, losses, strict=True)
        ]
        for inside, bits in conditions.items() if depth else ():
            if rows & inside and rows - inside:
                left, right = (
                    enumerate_subtrees(side, depth - 1) for side in (rows & inside, rows - inside)
                )
                trees += [
                    (1 + bits + a[0] + b[0], 0, left[a] + right[b]) for a in left for b in right
                ]
        return brute_force.keep_undominated(trees)

    return enumerate_subtrees(frozenset(range(problem.n_rows)), problem.max_depth or math.inf)


@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize(
    ("engine", "depth"), [("bitset", None), ("bitset", 2), ("sorted", 2), ("sorted", 3)]
)
@pytest.mark.parametrize("seed", [0, 1])
def test_search_matches_brute_force(shape, engine, depth, seed):
    problem, features = make_problem(seed, *shape, depth)
    trees = enumerate_trees(problem, features)
    objectives = [LinearObjective(PenaltyWeights(per_bit)) for per_bit in (0.02, 0.4)]
    for objective in [*objectives, MDLObjective(problem.n_rows, 10 * problem.n_rows, 0.05)]:
        optimum = min(objective.evaluate(loss, *size) for size, loss in trees.items())
        min_distinct = 0 if engine == "sorted" else 10**6
        with override_tuning(
            sorted_min_distinct_values=min_distinct, default_work=4_000, work_per_word=0
        ):
            full, limited = (
                Search(problem, [TREE_FAMILY], objective, Budget(seconds))
                for seconds in (math.inf, None)
            )
            full.run()
            limited.run()
        assert full.lower_bound == full.incumbent_value == pytest.approx(optimum)
        assert limited.lower_bound <= optimum + 1e-9 <= limited.incumbent_value + 2e-9
        for solution in full.best_family_state.solutions + limited.best_family_state.solutions:
            program = Program(solution.tokens)
            assert solution.loss == pytest.approx(
                problem.compute_row_losses(program).sum(), abs=1e-7
            )
            assert solution.bits == problem.code.length_bits(program)


def make_solution(problem, tokens):
    program = Program(tokens)
    loss, bits = problem.compute_row_losses(program).sum(), problem.code.length_bits(program)
    return Solution(loss, bits, TREE_FAMILY.pattern.count_branches(program.tokens), program.tokens)


def test_refinement_moves_a_threshold_and_prunes_a_useless_split():
    base, features = make_problem(0, 3, 2, None)
    losses = LossMatrix(features[:, 0].astype(int), np.array([[0.5, 3], [1, 2], [4, 1]]), [0, 1])
    problem = SearchProblem(base.code, base.table, losses)
    useless = (IF, Cut("x1", ">", 0), Label(0), Label(0))
    start = make_solution(problem, (IF, Cut("x0", ">", 0), Label(1), *useless))
    refiner = SolutionRefiner(problem, TREE_FAMILY, LinearObjective(PenaltyWeights(0.01)), Budget())
    pruned, moved = (refiner.refine_solution(start, move_cuts) for move_cuts in (False, True))
    assert pruned == make_solution(problem, (IF, Cut("x0", ">", 0), Label(1), Label(0)))
    assert moved == make_solution(problem, moved.tokens)
    assert (moved.n_branches, moved.loss) == (1, losses.values.min(axis=1) @ losses.group_counts)
