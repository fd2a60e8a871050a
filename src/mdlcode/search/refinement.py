"""Local search on any program: prune a subexpression, or move a threshold."""

from collections.abc import Iterator
from functools import partial
from itertools import chain
from math import inf
from typing import NamedTuple

import numpy as np

from mdlcode.errors import MDLCodeError
from mdlcode.grammar import Program, ProgramCode
from mdlcode.grammar.tokens import IF, Call, Tokens, find_argument_indices, find_subtree_ends
from mdlcode.search.budget import Budget
from mdlcode.search.conditions.thresholds import ThresholdEnumerator, ThresholdLengths
from mdlcode.search.engines.registry import Family
from mdlcode.search.local_search import find_local_optimum
from mdlcode.search.objective import Objective
from mdlcode.search.problem import SearchProblem, Solution
from mdlcode.utils.arrays import Array, Float64Array
from mdlcode.vocabulary import Cut, Vocabulary
from mdlcode.vocabulary.scales import get_scale

_PRUNABLE_OPERATORS = {"and", "or", "xor", "add"}
# The refiner's own work limit: time after the search against convergence on long programs.
_BASE_WORK_LIMIT, _WORK_LIMIT_PER_ROW = 400_000_000, 3_000
_WORK_PER_TOKEN = 5_000  # interpreter overhead, in addition to the work per row


class ThresholdLosses(NamedTuple):
    """The sorted values of the rows that a cut affects. `losses[k]` has k of them below it."""

    values: Array
    losses: Float64Array


class SolutionRefiner:
    """Improves programs of one family. All calls share one work limit."""

    def __init__(
        self, problem: SearchProblem, family: Family, objective: Objective, budget: Budget
    ) -> None:
        self._problem, self._family = problem, family
        self._objective, self._budget = objective, budget
        self._code = ProgramCode(problem.code.rules, family.symbol, problem.code.vocabulary)
        self._remaining_work = _BASE_WORK_LIMIT + _WORK_LIMIT_PER_ROW * problem.n_rows

    def refine_solution(self, solution: Solution, move_cuts: bool) -> Solution:
        """Return `solution`, or a program with a lower objective, or an equal and shorter one."""
        return find_local_optimum(
            solution,
            lambda current: len(current.tokens),
            partial(self._find_improvement, move_cuts=move_cuts),
            should_stop=lambda: self._remaining_work <= 0 or self._budget.is_expired(),
        )

    def _find_improvement(self, solution: Solution, index: int, move_cuts: bool) -> Solution | None:
        neighbours = generate_pruned_programs(solution.tokens, index)
        if move_cuts and isinstance(cut := solution.tokens[index], Cut):
            neighbours = chain(self._generate_moved_program(solution, index, cut), neighbours)
        pattern, prefix_bits = self._family.pattern, self._family.bits
        value = solution.evaluate(self._objective, prefix_bits)
        for tokens in filter(pattern.is_allowed, neighbours):
            loss = float(self._compute_row_losses(tokens).sum())
            n_branches = pattern.count_branches(tokens)
            if self._objective.evaluate(loss, 0, n_branches) > value:
                continue
            try:
                bits = self._code.length_bits(Program(tokens))
            except MDLCodeError:
                continue  # the grammar does not derive it
            neighbour = Solution(loss, bits, n_branches, tokens)
            is_better = (neighbour.evaluate(self._objective, prefix_bits), bits) < (
                value,
                solution.bits,
            )
            if is_better and not self._problem.measure_violations(Program(tokens)):
                return neighbour
        return None

    def _compute_row_losses(self, tokens: Tokens) -> Float64Array:
        self._remaining_work -= count_evaluation_work(tokens, self._problem.n_rows)
        return compute_token_losses(self._problem, tokens)

    def _generate_moved_program(self, solution: Solution, index: int, cut: Cut) -> Iterator[Tokens]:
        """Yield the program with `cut` at its best threshold, unless it is there already."""
        problem, tokens = self._problem, solution.tokens
        self._remaining_work -= 2 * count_evaluation_work(tokens, problem.n_rows)
        curve = compute_threshold_losses(problem, tokens, index, solution.loss)
        prefixed = solution._replace(bits=solution.bits + self._family.bits)
        moved = find_best_cut(problem.code.vocabulary, self._objective, prefixed, cut, curve)
        if moved != cut:
            yield (*tokens[:index], moved, *tokens[index + 1 :])


def count_evaluation_work(tokens: Tokens, n_rows: int) -> int:
    return len(tokens) * (_WORK_PER_TOKEN + n_rows // 10) + 4 * n_rows


def compute_token_losses(
    problem: SearchProblem, tokens: Tokens, overrides: dict[int, np.bool_] | None = None
) -> Float64Array:
    """Return each row's loss, from cached condition masks."""
    masks = problem.conditions.get_masks_by_index(tokens)
    return problem.compute_row_losses(Program(tokens), {**masks, **(overrides or {})})


def compute_threshold_losses(
    problem: SearchProblem, tokens: Tokens, index: int, loss: float
) -> ThresholdLosses:
    """Return the loss at each threshold of the cut at `index`, given the current `loss`."""
    cut, conditions = tokens[index], problem.conditions
    assert isinstance(cut, Cut)
    values = conditions.get_ordered_values(cut.column, get_scale(cut.threshold))
    changes = compute_token_losses(problem, tokens, {index: np.True_})
    changes = changes - compute_token_losses(problem, tokens, {index: np.False_})
    rows = np.flatnonzero((changes != 0) & ~np.isnan(values))
    rows = rows[np.argsort(values[rows], kind="stable")]  # ties sum in one order on any CPU
    prefix_sums = np.concatenate([[0], np.cumsum(changes[rows])])
    losses = prefix_sums if cut.op == "<=" else prefix_sums[-1] - prefix_sums
    losses += loss - changes[rows][conditions.get_mask(cut)[rows]].sum()
    return ThresholdLosses(values[rows], losses)


def find_best_cut(
    vocabulary: Vocabulary,
    objective: Objective,
    solution: Solution,
    cut: Cut,
    curve: ThresholdLosses,
) -> Cut:
    """Return `cut` at its best threshold. Here `solution.bits` includes the family's prefix."""
    scale = get_scale(cut.threshold)
    other_bits = solution.bits - vocabulary["LITERAL"].length_bits(cut) + 1

    def compute_value(loss: float, lengths: ThresholdLengths) -> float:
        if loss == inf:
            return inf
        bits = other_bits + lengths.greater
        return float(objective.evaluate(max(loss, 0), bits, solution.n_branches))

    enumerator = ThresholdEnumerator(vocabulary.conditions, cut.column, scale, curve.values, True)
    best = enumerator.find_best_threshold(curve.losses, compute_value)
    return Cut(cut.column, cut.op, scale.to_threshold(best.position))


def generate_pruned_programs(tokens: Tokens, index: int) -> Iterator[Tokens]:
    """Yield the program with the `if` or binary operator at `index` replaced by each operand."""
    token = tokens[index]
    if isinstance(token, Call) and (token == IF or token.name in _PRUNABLE_OPERATORS):
        ends = find_subtree_ends(tokens)
        for operand in find_argument_indices(index, ends)[-2:]:
            yield tokens[:index] + tokens[operand : ends[operand]] + tokens[ends[index] :]
