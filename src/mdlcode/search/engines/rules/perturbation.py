"""The random move of the iterated local search. The seed is fixed, so a run is repeatable."""

from enum import IntEnum

import numpy as np

from mdlcode.kernels.arena import int64
from mdlcode.kernels.bit_matrix import get_condition_word
from mdlcode.kernels.hashing import mix_hash_fast
from mdlcode.kernels.jit import kernel
from mdlcode.search.engines.rules.bitsets import BitsetLayout
from mdlcode.search.engines.rules.program_edits import (
    ProgramWorkspace,
    copy_program,
    count_literals,
    count_rules,
    find_affected_rows,
    find_rule_limits,
    splice_program,
)
from mdlcode.search.engines.rules.records import NO_INDEX, ProgramCosts, RuleArray
from mdlcode.search.engines.rules.rule_builder import RuleWorkspace, grow_rule
from mdlcode.utils.arrays import UInt64Array

# Larger perturbations leave a local optimum more often, and make the next descent longer.
_MAX_REMOVED_RULES = _MAX_INSERTED_RULES = 2
_N_PRECISION_WEIGHTS = 6  # the powers of 4 from 1/4 to 256
_RNG_INCREMENT = np.uint64(0xD1B54A32D192ED03)


class _RuleSeed(IntEnum):
    """The first literal of a random rule. The other draws below _N_SEED_DRAWS give none."""

    EXISTING_LITERAL = 0
    COMPLEMENT = 1


_N_SEED_DRAWS = 4


@kernel
def perturb_program(
    layout: BitsetLayout,
    costs: ProgramCosts,
    buffers: RuleWorkspace,
    workspace: ProgramWorkspace,
    program: RuleArray,
) -> None:
    """Remove and insert random rules, whatever the effect on the cost."""
    rng_state, rule, candidate = workspace.rng_state, workspace.rule, workspace.candidate
    n_removed = draw_random_int(rng_state, int64(_MAX_REMOVED_RULES + 1))
    is_full = count_literals(program) >= costs.max_size
    for _ in range(max(n_removed, int64(is_full))):
        n_rules = count_rules(program)
        if n_rules:
            removed_index = draw_random_int(rng_state, n_rules)
            splice_program(program, removed_index, rule, int64(NO_INDEX), candidate)
            copy_program(candidate, program)
    for _ in range(1 + draw_random_int(rng_state, int64(_MAX_INSERTED_RULES))):
        n_rules = count_rules(program)
        if n_rules == costs.max_rules or count_literals(program) >= costs.max_size:
            break
        index = build_random_rule(layout, costs, buffers, workspace, program)
        if rule.n_literals:
            splice_program(program, int64(NO_INDEX), rule, index, candidate)
            copy_program(candidate, program)


@kernel
def build_random_rule(
    layout: BitsetLayout,
    costs: ProgramCosts,
    buffers: RuleWorkspace,
    workspace: ProgramWorkspace,
    program: RuleArray,
) -> int:
    """Set `workspace.rule` to a random, possibly empty, rule. Return an index to insert it at."""
    rng_state, rule, n_rules = workspace.rng_state, workspace.rule, count_rules(program)
    index = draw_random_int(rng_state, n_rules + 1)
    donor = program[draw_random_int(rng_state, max(n_rules, 1))]
    output = draw_random_int(rng_state, len(costs.rules))
    while costs.rules[output] == np.inf:
        output = (output + 1) % len(costs.rules)
    rule.output, rule.n_literals = output, 0
    limits = find_rule_limits(costs, program, output, index, index)
    seed = draw_random_int(rng_state, int64(_N_SEED_DRAWS))
    is_complement = seed == _RuleSeed.COMPLEMENT.value
    if n_rules and (is_complement or seed == _RuleSeed.EXISTING_LITERAL.value):
        literal = donor.literals[draw_random_int(rng_state, donor.n_literals)] ^ is_complement
        is_forbidden = costs.literal_directions[literal] & limits.forbidden_directions != 0
        rule.literals[0] = literal
        rule.n_literals = costs.literals[literal] < np.inf and not is_forbidden
    # In a list, the complement alone factors out a literal that the later rules share.
    if not (costs.is_ordered and is_complement and rule.n_literals):
        find_affected_rows(layout, buffers, workspace, program, index, index)
        precision_weight = 4.0 ** (draw_random_int(rng_state, int64(_N_PRECISION_WEIGHTS)) - 1)
        word, bit = _draw_improvable_row(layout, buffers, rng_state)
        literal_costs = workspace.literal_costs
        for condition in range(len(layout.bitsets)):  # allow only the literals true on that row
            is_true = (int64(get_condition_word(layout.blocks, condition, word)) >> bit) & 1
            literal = 2 * condition + 1 - is_true
            literal_costs[literal], literal_costs[literal ^ 1] = costs.literals[literal], np.inf
        buffers.work_counter.used += 100 + len(literal_costs)
        grow_rule(layout, costs, buffers, rule, limits, literal_costs, precision_weight)
    return index


@kernel
def _draw_improvable_row(
    layout: BitsetLayout, buffers: RuleWorkspace, rng_state: UInt64Array
) -> tuple[int, int]:
    """Return the word and bit of a random affected row, preferring large loss decreases."""
    affected_rows, best_group, best_score = buffers.affected_rows, 0, -1.0
    for group, decrease in enumerate(buffers.group_decreases):
        score = decrease * buffers.group_counts[group] * draw_random_int(rng_state, int64(64))
        if score > best_score:
            best_group, best_score = group, score
    start = layout.starts[best_group]
    n_words = layout.starts[best_group + 1] - start
    row = draw_random_int(rng_state, 32 * n_words)
    word, bit = row >> 5, row & 31
    for _ in range(n_words):
        if not affected_rows[start + word]:
            word = (word + 1) % n_words
    word += start
    while affected_rows[word] and not (affected_rows[word] >> bit) & 1:
        bit = (bit + 1) & 31
    return word, bit


@kernel
def draw_random_int(rng_state: UInt64Array, stop: int) -> int:
    rng_state[0] += _RNG_INCREMENT
    return int64(mix_hash_fast(mix_hash_fast(rng_state[0])) % np.uint64(stop))
