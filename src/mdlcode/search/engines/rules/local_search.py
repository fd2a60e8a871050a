"""The heuristic search: its starting points, its workspaces, and the programs it has found."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import permutations

import numpy as np

from mdlcode.kernels.work_counter import WorkCounter, is_work_exhausted
from mdlcode.search.engines.rules.code_lengths import UNLIMITED_COUNT
from mdlcode.search.engines.rules.local_search_kernel import improve_program
from mdlcode.search.engines.rules.program_edits import ProgramWorkspace
from mdlcode.search.engines.rules.program_space import (
    EncodedProgram,
    EncodedRules,
    OutputAssignment,
    ProgramSpace,
    encode_rule,
)
from mdlcode.search.engines.rules.records import RULE_DTYPE, ProgramCosts
from mdlcode.search.engines.rules.rule_builder import RuleWorkspace
from mdlcode.search.objective import PenaltyWeights

# Limits on the programs that it builds. Larger ones are unreadable, and slow to reorder.
_MAX_RULES, _MAX_LITERALS = 100, 24
# `max_size` raises the limit on rules up to this, at 16 kB of workspace each.
_MAX_REQUESTED_RULES = 4096
# Under `max_size`, a longer program grows by random insertions, and skips the moves whose work is
# cubic in its length. A higher limit finds better short programs, and reaches a large size later.
_MAX_THOROUGH_RULES = 12
# The size penalty falls by this factor per descent. A lower one spends literals better, but slower.
_SIZE_PENALTY_DECAY = 1.6
_MIN_SIZE_PENALTY = 0.2  # in units of the maximum loss of one row
# More starting points cover more outputs, and each adds at least one descent per solve.
_MAX_LIST_STARTS, _MAX_SET_STARTS = 2, 6
_PERTURBATION_DECAY = 3  # each start gets this many times fewer perturbations than the one before
_TIE_BREAK_PENALTY = 1e-6  # per bit, relative to the maximum loss, when bits have no penalty
# Prime sizes of the hash set of failed moves. A short search would not repay clearing a large one.
_SMALL_HASH_SET, _LARGE_HASH_SET, _MAX_DESCENTS_FOR_SMALL_SET = 509, 16381, 10
_WORK_PER_CALL = 150_000


@dataclass
class _SizePath:
    """The last program of a sequence of descents, at a falling `penalty` per literal."""

    program: EncodedProgram
    penalty: float


class LocalSearch:
    """Stores the programs that it finds, and restarts from the best under new penalty weights."""

    def __init__(self, space: ProgramSpace) -> None:
        self._space = space
        self._programs: dict[OutputAssignment, set[EncodedProgram]] = {
            assignment: set() for assignment in self._choose_assignments()
        }
        self._rng_state = np.zeros(1, np.uint64)
        self._size_paths = {
            assignment: _SizePath(constant, penalty=constant.loss)
            for assignment in self._programs
            for constant in [space.constants[assignment.default]]
        }

    def find_programs(
        self, n_perturbations: int, weights: PenaltyWeights, work_counter: WorkCounter
    ) -> Iterator[EncodedProgram]:
        """Yield one program per starting point. Better starting points get more perturbations."""
        space = self._space
        per_bit = weights.per_bit or _TIE_BREAK_PENALTY * space.problem.max_loss
        weights = weights._replace(per_bit=per_bit)

        def get_sort_key(program: EncodedProgram) -> tuple[float, EncodedProgram]:
            return program.compute_cost(weights), program

        starts = {
            assignment: min(programs, key=get_sort_key, default=space.constants[assignment.default])
            for assignment, programs in self._programs.items()
        }
        for rank, assignment in enumerate(sorted(starts, key=lambda k: get_sort_key(starts[k]))):
            if not is_work_exhausted(work_counter):
                costs = space.compute_costs(weights, assignment)
                n_descents = 1 + n_perturbations // _PERTURBATION_DECAY**rank
                start = starts[assignment]
                if space.max_size < UNLIMITED_COUNT:
                    n_descents = (n_descents + 1) // 2
                    fitted = self._fit_max_size(assignment, costs, n_descents - 1, work_counter)
                    start = min(start, fitted, key=get_sort_key)
                program = self._run_local_search(start.rules, costs, n_descents, work_counter)
                if len(program.rules) > 1:
                    self._programs[assignment].add(program)
                yield program

    def prune_rules(
        self, rules: EncodedRules, costs: ProgramCosts, work_counter: WorkCounter
    ) -> EncodedProgram:
        """Remove every rule and literal whose removal does not raise the cost."""
        return self._run_local_search(rules, costs, 0, work_counter)

    def _fit_max_size(
        self,
        assignment: OutputAssignment,
        costs: ProgramCosts,
        n_descents: int,
        work_counter: WorkCounter,
    ) -> EncodedProgram:
        """Lower a Lagrange multiplier on the size until the program has `max_size` literals.

        At the true costs, the first rules would take all the literals for small gains.
        """
        path, space = self._size_paths[assignment], self._space
        min_penalty = max(costs.min_literal_cost, _MIN_SIZE_PENALTY * space.problem.max_loss)

        def improve_path(count: int) -> None:
            literal_costs = costs.literals + path.penalty
            penalised = costs._replace(
                literals=literal_costs, min_literal_cost=costs.min_literal_cost + path.penalty
            )
            rules = path.program.rules
            path.program = self._run_local_search(rules, penalised, count, work_counter)

        while path.penalty > min_penalty and path.program.size < space.max_size:
            if is_work_exhausted(work_counter):
                return path.program
            path.penalty /= _SIZE_PENALTY_DECAY
            improve_path(1)
        if n_descents:
            improve_path(n_descents)
        return path.program

    def _choose_assignments(self) -> list[OutputAssignment]:
        space = self._space
        if space.code.is_ordered:
            return [OutputAssignment(output) for output in space.ranked_outputs[:_MAX_LIST_STARTS]]
        pairs = permutations(space.ranked_outputs[:_MAX_SET_STARTS], 2)
        assignments = (OutputAssignment(*pair) for pair in pairs)
        return sorted(assignments, key=space.compute_min_loss)[:_MAX_SET_STARTS]

    def _run_local_search(
        self, rules: EncodedRules, costs: ProgramCosts, n_descents: int, work_counter: WorkCounter
    ) -> EncodedProgram:
        max_literals = max(_MAX_LITERALS, *(rule.n_literals for rule in rules))
        has_max_size = costs.max_size < UNLIMITED_COUNT
        max_rules = min(costs.max_size, _MAX_REQUESTED_RULES) if has_max_size else _MAX_RULES
        costs = costs._replace(
            max_literals=min(costs.max_literals, max_literals),
            max_rules=min(costs.max_rules, max(max_rules, len(rules))),
        )
        best, current, perturbed, candidate = np.empty((4, costs.max_rules + 1), RULE_DTYPE)
        outputs, lengths, literals = best["output"], best["n_literals"], best["literals"]
        for index, rule in enumerate(rules):
            outputs[index], lengths[index], literals[index, : rule.n_literals] = rule
        layout, is_short = self._space.literals.layout, n_descents <= _MAX_DESCENTS_FOR_SMALL_SET
        workspace = ProgramWorkspace(
            losses=self._space.losses,
            uncovered_rows=np.empty_like(layout.all_rows),
            candidate=candidate,
            rule=np.empty(1, RULE_DTYPE)[0],
            literal_costs=np.empty_like(costs.literals),
            failed_move_hashes=np.full(_SMALL_HASH_SET if is_short else _LARGE_HASH_SET, -1),
            rng_state=self._rng_state,
            max_thorough_rules=_MAX_THOROUGH_RULES if has_max_size else UNLIMITED_COUNT,
        )
        work_counter.used += _WORK_PER_CALL + 5 * len(layout.bitsets)
        arguments = (layout, costs, self._create_rule_workspace(work_counter), workspace)
        loss = improve_program(arguments, best, current, perturbed, n_descents)
        improved = []
        for index, length in enumerate(lengths):
            improved.append(encode_rule(outputs.item(index), literals[index, :length].tolist()))
            if not length:
                break
        return self._space.encode_program(loss, tuple(improved))

    def _create_rule_workspace(self, work_counter: WorkCounter) -> RuleWorkspace:
        n_conditions, n_words = self._space.literals.layout.bitsets.shape
        n_groups = self._space.losses.shape[1]
        return RuleWorkspace(
            affected_rows=np.empty(n_words, np.uint32),
            group_decreases=np.empty(n_groups),
            group_increases=np.empty(n_groups),
            covered_rows=np.empty(n_words, np.uint32),
            word_indices=np.empty(n_words, np.uint32),
            group_counts=np.empty(n_groups, np.int64),
            condition_counts=np.empty((n_groups, n_conditions), np.int32),
            condition_decreases=np.empty(n_conditions),
            condition_increases=np.empty(n_conditions),
            allowed_costs=np.empty(2 * n_conditions),
            work_counter=work_counter,
        )
