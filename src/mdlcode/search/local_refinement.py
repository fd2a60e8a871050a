"""Refinement on many rows: each edit reads only the rows whose output it can change."""

from math import inf, sqrt

import numpy as np

from mdlcode.errors import MDLCodeError
from mdlcode.grammar import Program, ProgramCode
from mdlcode.grammar.tokens import IF, Tokens, find_subtree_ends
from mdlcode.search.budget import Budget
from mdlcode.search.engines.outputs import OutputFitter
from mdlcode.search.engines.registry import Family
from mdlcode.search.objective import Objective
from mdlcode.search.problem import SearchProblem, Solution
from mdlcode.search.refinement import (
    ThresholdLosses,
    compute_threshold_losses,
    compute_token_losses,
    count_evaluation_work,
    find_best_cut,
    generate_pruned_programs,
)
from mdlcode.search.row_sample import partition_rows
from mdlcode.tables.column import encode_sort_key
from mdlcode.utils.arrays import Array, Float64Array, Int64Array
from mdlcode.vocabulary import Constant, Cut, Label, Probabilities
from mdlcode.vocabulary.scales import get_scale

# All of these trade time against convergence.
_MAX_PASSES = 2
_BASE_WORK_LIMIT, _WORK_LIMIT_PER_ROW = 500_000_000, 1_000
_WINDOW_FRACTION, _MIN_WINDOW_ROWS = 0.02, 2_000  # on each side of a threshold
_N_QUANTILE_ROWS = 2_000
# Pruning is tried first on this many rows, and rejected if it loses more than its bits can save.
_N_SCREENING_ROWS = 4_000
_SCREENING_STANDARD_ERRORS = 2
_MAX_BITS_PER_TOKEN = 16


class LocalRefiner:
    """Moves thresholds, prunes, and refits leaves, from the root down. Losses stay exact."""

    def __init__(
        self, problem: SearchProblem, family: Family, objective: Objective, budget: Budget
    ) -> None:
        self._problem, self._family = problem, family
        self._objective, self._budget = objective, budget
        self._code = ProgramCode(problem.code.rules, family.symbol, problem.code.vocabulary)
        self._remaining_work = _BASE_WORK_LIMIT + _WORK_LIMIT_PER_ROW * problem.n_rows

    def refine_solution(self, solution: Solution) -> Solution:
        """Return `solution`, whose loss must be that on all rows, or a better program."""
        for _ in range(_MAX_PASSES):
            previous, solution = solution, self._run_pass(solution)
            if solution is previous:
                break
        return solution

    def _should_stop(self) -> bool:
        return self._remaining_work <= 0 or self._budget.is_expired()

    def _run_pass(self, solution: Solution) -> Solution:
        """Visit each branch and output in prefix order, with the rows that reach it."""
        start, pending_rows = 0, [np.arange(self._problem.n_rows)]
        while pending_rows and not self._should_stop():
            rows, index = pending_rows.pop(), start
            ends = find_subtree_ends(solution.tokens)
            # The node's own tokens end before its first branch.
            while index < ends[start + (solution.tokens[start] == IF)]:
                subtree = slice(start, ends[start])
                improved = self._improve_token(solution, subtree, index - start, rows)
                is_pruned = improved is not None and len(improved.tokens) < len(solution.tokens)
                solution, index = improved or solution, index + (not is_pruned)
                if is_pruned:
                    ends = find_subtree_ends(solution.tokens)
            if solution.tokens[start] == IF:
                condition = solution.tokens[start + 1 : index]
                pending_rows += reversed(partition_rows(self._problem, condition, rows))
            start = index
        return solution

    def _improve_token(
        self, solution: Solution, subtree: slice, offset: int, rows: Int64Array
    ) -> Solution | None:
        tokens = solution.tokens[subtree]
        if self._should_stop():
            return None
        if isinstance(tokens[offset], Cut):
            return self._move_cut(solution, subtree, offset, rows)
        if len(tokens) == 1 and isinstance(tokens[0], Label | Constant | Probabilities):
            return self._refit_leaf(solution, subtree, rows)
        for pruned in generate_pruned_programs(tokens, offset):
            if self._may_prune(solution, tokens, pruned, rows):
                change = float(self._compute_changes(tokens, pruned, rows).sum())
                if improved := self._try_edit(solution, subtree, pruned, change):
                    return improved
        return None

    def _move_cut(
        self, solution: Solution, subtree: slice, offset: int, rows: Int64Array
    ) -> Solution | None:
        tokens, problem = solution.tokens[subtree], self._problem
        cut = tokens[offset]
        assert isinstance(cut, Cut)
        values = problem.conditions.get_ordered_values(cut.column, get_scale(cut.threshold))
        values = values if len(rows) == problem.n_rows else values.take(rows)
        low, high = _find_window(values, encode_sort_key(cut.threshold))
        with np.errstate(invalid="ignore"):
            rows = rows.compress((values > low) & (values < high))
        self._remaining_work -= 2 * count_evaluation_work(tokens, len(rows)) + 4 * len(values)
        window = problem.restrict_to(tokens, rows)
        curve = compute_threshold_losses(window, tokens, offset, solution.loss)
        # The loss beyond the window is unknown, so it counts as infinite.
        curve = ThresholdLosses(
            np.concatenate([[low], curve.values, [high]]),
            np.concatenate([[inf], curve.losses, [inf]]),
        )
        prefixed = solution._replace(bits=solution.bits + self._family.bits)
        moved = find_best_cut(problem.code.vocabulary, self._objective, prefixed, cut, curve)
        n_below = int(curve.values.searchsorted(encode_sort_key(moved.threshold), "right"))
        if moved == cut or curve.losses[n_below] == inf:
            return None
        edited = (*tokens[:offset], moved, *tokens[offset + 1 :])
        return self._try_edit(solution, subtree, edited, curve.losses[n_below] - solution.loss)

    def _refit_leaf(self, solution: Solution, subtree: slice, rows: Int64Array) -> Solution | None:
        problem, tokens = self._problem, solution.tokens[subtree]
        if not len(rows):
            return None
        fitter = problem.conditions.get_cached("fitter", None, lambda: OutputFitter(problem))
        outputs = fitter.list_outputs(rows)
        other_loss = (
            solution.loss - compute_token_losses(problem.restrict_to(tokens, rows), tokens).sum()
        )
        best = min(
            outputs,
            key=lambda output: self._evaluate_at(
                solution, other_loss + output.loss, solution.bits + output.bits
            ),
        )
        if best.token == tokens[0]:
            return None
        change = float(self._compute_changes(tokens, (best.token,), rows).sum())
        return self._try_edit(solution, subtree, (best.token,), change)

    def _may_prune(
        self, solution: Solution, tokens: Tokens, pruned: Tokens, rows: Int64Array
    ) -> bool:
        step = len(rows) // _N_SCREENING_ROWS + 1
        changes = self._compute_changes(tokens, pruned, rows[::step])
        margin = _SCREENING_STANDARD_ERRORS * sqrt(np.square(changes).sum()) * (step > 1)
        min_loss = solution.loss + step * (changes.sum() - margin)
        n_removed = len(tokens) - len(pruned)
        min_bits = max(solution.bits - _MAX_BITS_PER_TOKEN * n_removed, 0)
        smaller = solution._replace(n_branches=max(solution.n_branches - n_removed, 0))
        return self._evaluate_at(smaller, min_loss, min_bits) <= self._evaluate_at(
            solution, *solution[:2]
        )

    def _compute_changes(self, tokens: Tokens, edited: Tokens, rows: Int64Array) -> Float64Array:
        """Return each row's increase in loss. `edited` reads no column that `tokens` do not."""
        self._remaining_work -= count_evaluation_work(tokens + edited, len(rows))
        problem = self._problem.restrict_to(tokens, rows)
        return compute_token_losses(problem, edited) - compute_token_losses(problem, tokens)

    def _evaluate_at(self, solution: Solution, loss: float, bits: int) -> float:
        edited = solution._replace(loss=max(loss, 0), bits=bits)
        return edited.evaluate(self._objective, self._family.bits)

    def _try_edit(
        self, solution: Solution, subtree: slice, replacement: Tokens, loss_change: float
    ) -> Solution | None:
        """Return the edited solution if it is better, in the grammar and within the constraints."""
        tokens = solution.tokens[: subtree.start] + replacement + solution.tokens[subtree.stop :]
        pattern, program = self._family.pattern, Program(tokens)
        self._remaining_work -= count_evaluation_work(tokens, 0)
        try:
            bits = self._code.length_bits(program)
        except MDLCodeError:
            return None  # the grammar does not derive it
        loss = max(float(solution.loss + loss_change), 0)
        edited = Solution(loss, bits, pattern.count_branches(tokens), tokens)
        rank = self._evaluate_at(edited, loss, bits), bits
        if rank >= (self._evaluate_at(solution, *solution[:2]), solution.bits):
            return None
        if self._problem.constraints.min_samples_leaf is not None:
            self._remaining_work -= count_evaluation_work(tokens, self._problem.n_rows)
        is_valid = pattern.is_allowed(tokens) and not self._problem.measure_violations(program)
        return edited if is_valid else None


def _find_window(values: Array, key: float | complex) -> tuple[float, float]:
    """Return `low` ≤ `key` < `high`, with a small fraction of `values` between them."""
    step = len(values) // _N_QUANTILE_ROWS + 1
    quantiles = np.sort(values[::step][~np.isnan(values[::step])])
    radius = int(max(_WINDOW_FRACTION * len(values), _MIN_WINDOW_ROWS)) // step + 1
    rank = int(quantiles.searchsorted(key, "right"))
    return (
        quantiles[rank - radius] if rank >= radius else -inf,
        quantiles[rank + radius] if rank + radius < len(quantiles) else inf,
    )
