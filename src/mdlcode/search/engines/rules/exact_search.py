"""The exact search: it sets up each branch and bound problem, and allocates its stack."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from mdlcode.kernels.simd import LANES
from mdlcode.kernels.work_counter import (
    UNLIMITED_WORK,
    StopReason,
    WorkCounter,
    create_work_counter,
    is_work_exhausted,
    stop_work,
)
from mdlcode.search.config import EngineConfig
from mdlcode.search.engines.rules.branch_and_bound import run_branch_and_bound
from mdlcode.search.engines.rules.program_space import (
    EncodedRules,
    OutputAssignment,
    ProgramSpace,
    encode_rule,
)
from mdlcode.search.engines.rules.records import (
    FALLING,
    MAX_LITERALS,
    NO_INDEX,
    RISING,
    ProgramCosts,
)
from mdlcode.search.engines.rules.search_stack import (
    FRAME_DTYPE,
    MOVE_DTYPE,
    PREFIX_DTYPE,
    STEP_DTYPE,
    ExactProblem,
    SearchStack,
)
from mdlcode.search.objective import PenaltyWeights
from mdlcode.search.parallel import run_parallel_jobs
from mdlcode.utils.arrays import Array

_MAX_STACK_BYTES = 96 * 2**20  # more allows proofs for longer programs on wide tables
# The prefix cache has 2**bits entries (at most 128 MB). A larger one prunes more, and takes longer
# to clear, so it is also limited to one entry per _WORK_PER_CACHE_ENTRY of the remaining work.
_MIN_CACHE_BITS, _MAX_CACHE_BITS, _WORK_PER_CACHE_ENTRY = 8, 22, 500
_RELATIVE_TOLERANCE = 1e-14  # of the maximum total loss
_WORK_PER_CALL = 50_000
# Without a work limit, a search longer than this is divided into jobs by its first condition. More
# jobs balance more threads, and share fewer cached prefixes.
_MAX_SERIAL_WORK, _MAX_JOBS = 30_000_000, 64
_MAX_JOB_CACHE_BITS = 18


class _Incumbent(NamedTuple):
    cost: float
    steps: Array  # of STEP_DTYPE


class ExactResult(NamedTuple):
    rules: EncodedRules
    costs: ProgramCosts
    cost: float


class ExactSearch:
    def __init__(self, space: ProgramSpace, config: EngineConfig) -> None:
        self._space, self._n_threads = space, config.n_threads
        # Jobs add work. One thread accepts that only where the result must be repeatable.
        self._uses_jobs = config.n_threads > 1 or not config.is_budget_limited
        self.tolerance = _RELATIVE_TOLERANCE * space.sum_losses(space.losses.max(axis=0))
        self.min_loss = space.sum_losses(space.literals.irreducible_losses)

    def estimate_work_growth(self, n_conditions: int) -> float:
        """Estimate the work for programs of `n_conditions`, relative to one condition fewer."""
        n_literals = len(self._space.literal_bits)
        if n_conditions > 2:
            return 2 + n_literals / 2
        # Few first literals are pruned, and each is expanded for two outputs in two ways.
        node_work = self._space.literals.layout.blocks.size / LANES + 5 * n_literals
        return 2 + 4 * n_literals * node_work / (node_work + _WORK_PER_CALL)

    def find_programs(
        self,
        max_conditions: int,
        weights: PenaltyWeights,
        upper_bound: float,
        work_counter: WorkCounter,
        is_relaxed: bool,
    ) -> Iterator[ExactResult]:
        """Yield programs with rules, by decreasing cost below `upper_bound`.

        The last is optimal unless `work_counter` is exhausted. If `is_relaxed`, the programs may
        break `min_samples_leaf`.
        """
        for assignment in self._generate_assignments(upper_bound):
            if is_work_exhausted(work_counter):
                return
            if result := self._solve_assignment(
                assignment, max_conditions, weights, upper_bound, work_counter, is_relaxed
            ):
                upper_bound = result.cost
                yield result

    def _generate_assignments(self, upper_bound: float) -> Iterator[OutputAssignment]:
        space = self._space
        if space.n_outputs < 2 or not len(space.literal_bits):
            return
        if space.code.is_ordered:
            yield OutputAssignment(0)
            return
        # On each row, min(a, b) = a + b - max(a, b) >= a + b - the row's maximum loss.
        max_loss = space.sum_losses(space.losses.max(axis=0))
        for default in space.ranked_outputs:
            for output in space.ranked_outputs:
                min_loss = space.constants[default].loss + space.constants[output].loss - max_loss
                if min_loss > upper_bound:
                    break
                if output != default:
                    yield OutputAssignment(default, output)

    def _solve_assignment(
        self,
        assignment: OutputAssignment,
        max_conditions: int,
        weights: PenaltyWeights,
        upper_bound: float,
        work_counter: WorkCounter,
        is_relaxed: bool,
    ) -> ExactResult | None:
        space = self._space
        outputs = list(range(space.n_outputs)) if space.code.is_ordered else assignment.outputs
        losses = space.losses[outputs]
        has_all_outputs = len(outputs) == space.n_outputs
        base_losses = space.literals.irreducible_losses if has_all_outputs else losses.min(axis=0)
        base_loss, row_weights = space.sum_losses(base_losses), losses - base_losses
        if len(outputs) > 2:
            row_weights = np.concatenate([row_weights, losses.max(axis=0) - losses])
        all_costs = space.compute_costs(weights, assignment)
        costs = all_costs._replace(
            rules=all_costs.rules[outputs],
            defaults=all_costs.defaults[outputs],
            min_rows=0 if is_relaxed else all_costs.min_rows,
        )
        if costs.min_rows:
            row_weights = np.concatenate([row_weights, np.ones_like(row_weights[:1])])
        scores = costs.output_scores[outputs]
        problem = ExactProblem(
            row_weights,
            max_conditions,
            min_rule_cost=costs.rules.min() + costs.min_literal_cost,
            min_default_cost=costs.defaults.min(),
            margin=self._compute_margin(weights),
            tolerance=self.tolerance,
            forbidden_directions=RISING * (scores < scores.max())
            | FALLING * (scores > scores.min()),
        )
        work_counter.used += _WORK_PER_CALL
        if base_loss + problem.min_rule_cost + problem.min_default_cost >= upper_bound:
            return None
        best = self._run_search(costs, problem, upper_bound - base_loss, work_counter)
        if best.steps["index_in_rule"][0] == NO_INDEX:
            return None
        return ExactResult(_decode_steps(best.steps, outputs), all_costs, best.cost + base_loss)

    def _run_search(
        self, costs: ProgramCosts, problem: ExactProblem, upper_bound: float, counter: WorkCounter
    ) -> _Incumbent:
        """Divide a long search into jobs. The result does not depend on the number of threads."""
        # With one literal per rule, the shared prefix cache saves more than threads would.
        if counter.limit < UNLIMITED_WORK or costs.max_literals == 1 or not self._uses_jobs:
            return self._run_job(costs, problem, upper_bound, counter)
        serial_counter = create_work_counter(_MAX_SERIAL_WORK)
        best = self._run_job(costs, problem, upper_bound, serial_counter)
        counter.used += int(serial_counter.used)
        if not is_work_exhausted(serial_counter):
            return best
        n_jobs = min(_MAX_JOBS, len(self._space.literals.layout.bitsets))
        jobs = [
            partial(self._run_job, costs, problem._replace(job_index=i, n_jobs=n_jobs), best.cost)
            for i in range(n_jobs)
        ]
        results = run_parallel_jobs(jobs, counter, self._n_threads)
        if not all(is_finished for _, is_finished in results) and not is_work_exhausted(counter):
            stop_work(counter, StopReason.STACK_EXHAUSTED)
        return min(best, *(result for result, _ in results), key=lambda result: result.cost)

    def _run_job(
        self, costs: ProgramCosts, problem: ExactProblem, upper_bound: float, counter: WorkCounter
    ) -> _Incumbent:
        stack = self._allocate_stack(problem, counter)
        arguments = (self._space.literals.layout, costs, problem, stack)
        return _Incumbent(run_branch_and_bound(arguments, upper_bound, counter), stack.best_steps)

    def _compute_margin(self, weights: PenaltyWeights) -> float:
        """Allow for removing a rule's only literal, or the only rule, which can save fewer bits."""
        code, min_label_bits = self._space.code, self._space.problem.output_bits.min()
        unsaved_bits = code.leaf_bits - code.overhead_bits - min(code.rule_bits, 0) - min_label_bits
        return float(self.tolerance - weights.per_bit * max(unsaved_bits, 0))

    def _allocate_stack(self, problem: ExactProblem, work_counter: WorkCounter) -> SearchStack:
        n_conditions, n_words = self._space.literals.layout.bitsets.shape
        n_weights, n_groups = problem.weights.shape
        frame_bytes = 4 * n_words + n_conditions * (8 * n_weights + 16 + 4 * MOVE_DTYPE.itemsize)
        depth = min(problem.max_conditions, MAX_LITERALS, max(_MAX_STACK_BYTES // frame_bytes, 2))
        n_prefixes = min(
            n_conditions ** min(problem.max_conditions - 1, 4),
            (int(work_counter.limit) - int(work_counter.used)) // _WORK_PER_CACHE_ENTRY,
        )
        max_cache_bits = _MAX_CACHE_BITS if problem.n_jobs == 1 else _MAX_JOB_CACHE_BITS
        cache_bits = min(max(n_prefixes.bit_length(), _MIN_CACHE_BITS), max_cache_bits)
        return SearchStack(
            frames=np.zeros(depth, FRAME_DTYPE),
            rows=np.empty((depth, n_words), np.uint32),
            totals=np.empty((depth, n_weights)),
            sums=np.empty((depth, n_weights, n_conditions)),
            removed_losses=np.empty((depth, 2 * n_conditions)),
            moves=np.empty((depth, 4 * n_conditions), MOVE_DTYPE),
            prefix_cache=np.zeros(2**cache_bits, PREFIX_DTYPE),
            word_indices=np.empty(n_words, np.uint32),
            group_counts=np.empty(n_groups, np.int64),
            condition_counts=np.empty((n_groups, n_conditions), np.int32),
            best_steps=np.full(depth + 1, NO_INDEX, STEP_DTYPE),
        )


def _decode_steps(steps: Array, outputs: list[int]) -> EncodedRules:
    """Group the STEP_DTYPE records of `steps` into rules. Their outputs index `outputs`."""
    rules: list[tuple[int, list[int]]] = []
    for output, index_in_rule, literal in steps.tolist():
        if index_in_rule in (0, NO_INDEX):
            literals: list[int] = []
            rules.append((outputs[output], literals))
        if index_in_rule == NO_INDEX:
            break
        literals.append(literal)
    return tuple(encode_rule(*rule) for rule in rules)
