"""The search stages for regression rule lists. All are heuristics."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple, cast

import numpy as np

from mdlcode.grammar.tokens import find_output_indices, find_subtree_ends
from mdlcode.kernels.work_counter import WorkCounter, is_work_exhausted
from mdlcode.search.config import EngineConfig
from mdlcode.search.engines.leaf_fitting import LeafFitter
from mdlcode.search.engines.regression_rules.literals import build_literals
from mdlcode.search.engines.regression_rules.moves import improve_program
from mdlcode.search.engines.regression_rules.records import (
    MAX_LITERALS,
    RULE_DTYPE,
    RegressionCosts,
    Workspace,
)
from mdlcode.search.engines.rules.code_lengths import UNLIMITED_COUNT, RuleCodeLengths
from mdlcode.search.objective import LinearObjective, PenaltyWeights
from mdlcode.search.problem import Engine, SearchProblem, Solution, Stage
from mdlcode.utils.arrays import Array, Float64Array
from mdlcode.vocabulary.numeric_outputs import NumericOutputCode

# One stage each. A higher ratio repeats less work, and adapts less to the budget.
_ROUND_COUNTS, _ROUND_RATIO = (2, 6, 18, 54, 162), 3
# A round has this many moves, plus some per rule. Shorter rounds adapt the size penalty sooner.
_MOVES_PER_ROUND, _MOVES_PER_RULE = 40, 2
_DEFAULT_MAX_RULES, _MAX_REQUESTED_RULES = 100, 4096  # the second applies under `max_size`
_TYPICAL_OUTPUT_BITS = 7  # the search assumes this length; outputs are rounded afterwards
_MONOTONIC_GRID_BITS = 11  # for the outputs that `monotonic` ties: precision against length
_ACCEPTED_BITS = 4  # a wider acceptance margin crosses more plateaus, and converges later
# Under `max_size` the size penalty changes by this factor per round, toward a program of that size.
_SIZE_PENALTY_STEP = 1.5
_MIN_PENALTY_FRACTION = 1e-9  # of the constant's loss: the penalty per bit when bits are free
_WORK_PER_ROUND, _WORK_PER_REFITTED_OUTPUT = 100_000, 400_000


class _FoundProgram(NamedTuple):
    solution: Solution
    rules: Array  # of RULE_DTYPE


class RegressionRuleEngine(Engine):
    display_name = full_scope = "rule lists"
    has_all_conditions = False

    def __init__(self, code: RuleCodeLengths, problem: SearchProblem, config: EngineConfig) -> None:
        self._code, self._problem, self._leaf_fitter = code, problem, LeafFitter(problem)
        self._literals = build_literals(problem, code.condition_forms, config)
        data, max_size = self._literals.data, problem.constraints.max_size
        self.n_words = data.bitsets.size
        self._max_size = UNLIMITED_COUNT if max_size is None else min(max_size, UNLIMITED_COUNT)
        self._capacity = 1 + min(max_size or _DEFAULT_MAX_RULES, _MAX_REQUESTED_RULES)
        self._rng_state = np.zeros(1, np.uint64)
        constant = np.zeros(self._capacity, RULE_DTYPE)
        constant["output"][0] = np.median(data.targets)
        self._programs = [self._round_outputs(constant, 0)]
        self._constant_loss = self._programs[0].solution.loss
        self._size_penalty = 0 if max_size is None else self._constant_loss / (max_size + 1) / 4

    def create_stage_queues(self, is_budget_limited: bool) -> list[Iterator[Stage]]:
        return [(Stage(count, work_growth_factor=_ROUND_RATIO) for count in _ROUND_COUNTS)]

    def solve_penalised(
        self, n_rounds: int, weights: PenaltyWeights, upper_bound: float, work_counter: WorkCounter
    ) -> Solution | None:
        objective = LinearObjective(weights)

        def get_cost(program: _FoundProgram) -> float:
            return program.solution.evaluate(objective)

        rules = self._run_rounds(min(self._programs, key=get_cost), n_rounds, weights, work_counter)
        self._programs.append(self._round_outputs(rules, weights.per_bit))
        work_counter.used += _WORK_PER_REFITTED_OUTPUT * (1 + _count_rules(rules))
        best = min(self._programs, key=get_cost)
        return best.solution if get_cost(best) < upper_bound else None

    def _run_rounds(
        self, start: _FoundProgram, n_rounds: int, weights: PenaltyWeights, counter: WorkCounter
    ) -> Array:
        """Return the best rules found. The size penalty is a Lagrange multiplier on `max_size`."""
        costs, workspace = self._compute_costs(weights), self._create_workspace(counter)
        current, best = start.rules.copy(), start.rules.copy()
        for _ in range(n_rounds):
            if is_work_exhausted(counter):
                break
            n_moves = _MOVES_PER_ROUND + _MOVES_PER_RULE * _count_rules(current)
            margin = costs.acceptance_margin + self._size_penalty / 4
            penalised = costs._replace(
                size_penalty=float(self._size_penalty), acceptance_margin=margin
            )
            improve_program((self._literals.data, penalised, workspace), current, best, n_moves)
            counter.used += _WORK_PER_ROUND
            size = current["n_literals"][: _count_rules(current)].sum()
            if size >= self._max_size:
                self._size_penalty = max(self._size_penalty, costs.acceptance_margin / 4)
                self._size_penalty = min(
                    self._size_penalty * _SIZE_PENALTY_STEP, self._constant_loss
                )
            else:
                self._size_penalty /= _SIZE_PENALTY_STEP ** (1 if 2 * size > self._max_size else 2)
        return best

    def _compute_costs(self, weights: PenaltyWeights) -> RegressionCosts:
        code, problem = self._code, self._problem
        per_bit = weights.per_bit or _MIN_PENALTY_FRACTION * (self._constant_loss or 1)
        return RegressionCosts(
            literals=per_bit * (self._literals.lengths + code.literal_bits),
            rule=float(per_bit * (code.rule_bits + _TYPICAL_OUTPUT_BITS) + weights.per_branch),
            size_penalty=0.0,
            acceptance_margin=float(per_bit * _ACCEPTED_BITS),
            max_literals=min(
                code.conjunction.max_items, problem.max_conditions or MAX_LITERALS, MAX_LITERALS
            ),
            max_size=self._max_size,
            min_rows=min(problem.constraints.min_samples_leaf or 1, problem.n_rows),
        )

    def _create_workspace(self, work_counter: WorkCounter) -> Workspace:
        data, n_rows = self._literals.data, self._problem.n_rows
        return Workspace(
            reaching_rows=np.empty_like(data.all_rows),
            uncovered_rows=np.empty_like(data.all_rows),
            covered_rows=np.empty_like(data.all_rows),
            row_indices=np.empty(n_rows, np.int32),
            old_outputs=np.empty(n_rows),
            old_losses=np.empty(n_rows),
            histogram=np.empty((len(data.bitsets), 2)),
            candidate=np.empty(self._capacity, RULE_DTYPE),
            remainder=np.empty(self._capacity, RULE_DTYPE),
            rule=np.empty(1, RULE_DTYPE)[0],
            rng_state=self._rng_state,
            work_counter=work_counter,
        )

    @cached_property
    def _monotonic_grid(self) -> Float64Array:
        output_code = cast(NumericOutputCode, self._problem.code.vocabulary.output_code)
        return output_code.list_values(_MONOTONIC_GRID_BITS).values

    def _round_outputs(self, rules: Array, per_bit: float) -> _FoundProgram:
        """Convert `rules` to a solution whose outputs have the best lengths for `per_bit`."""
        code, table, n_rules = self._code, self._literals, _count_rules(rules)
        output_code = cast(NumericOutputCode, self._problem.code.vocabulary.output_code)
        values = rules["output"][: n_rules + 1]
        if self._problem.constraints.monotonic:  # rounding to one grid keeps their order
            grid = self._monotonic_grid
            values = grid[np.abs(values[:, None] - grid).argmin(axis=1)]
        outputs = list(map(output_code.make_token, values.tolist()))
        literal_lists = [rule["literals"][: rule["n_literals"]] for rule in rules[:n_rules]]
        conjunctions = [
            [table.tokens[index] for index in sorted(table.candidate_indices[literals])]
            for literals in literal_lists
        ]
        tokens = code.build_tokens(conjunctions, outputs)
        indices = find_output_indices(tokens, find_subtree_ends(tokens))
        refitted = self._leaf_fitter.refit_outputs(tokens, indices, per_bit)
        bits = code.overhead_bits + n_rules * code.rule_bits + refitted.output_bits
        bits += sum(int((table.lengths[row] + code.literal_bits).sum()) for row in literal_lists)
        return _FoundProgram(Solution(refitted.loss, bits, n_rules, refitted.tokens), rules)


def _count_rules(rules: Array) -> int:
    return int((rules["n_literals"] == 0).argmax())
