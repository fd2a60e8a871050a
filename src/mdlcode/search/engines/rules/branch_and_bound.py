"""Depth-first branch and bound over literals. docs/families.md justifies each pruning rule.

All losses here are excess losses: an output's loss minus a lower bound that every program pays.
Their sum is non-negative over any row set that the conditions can select.
"""

import numpy as np

from mdlcode.kernels.arena import int64
from mdlcode.kernels.hashing import hash_bitset, mix_hash_fast
from mdlcode.kernels.jit import entry_kernel, inline_kernel, kernel
from mdlcode.kernels.struct_pointer import get_struct_pointer
from mdlcode.kernels.work_counter import StopReason, WorkCounter, is_work_exhausted, stop_work
from mdlcode.search.engines.rules.bitsets import (
    BitsetLayout,
    copy_bitset,
    count_condition_rows,
    count_rows,
    intersect_literal,
    subtract_subset,
    sum_condition_weights,
    sum_weights,
)
from mdlcode.search.engines.rules.code_lengths import UNLIMITED_COUNT
from mdlcode.search.engines.rules.records import NO_INDEX, ProgramCosts
from mdlcode.search.engines.rules.search_stack import ExactProblem, SearchStack
from mdlcode.utils.arrays import Float64Array

# The next move is the best of this many. More finds good programs sooner, at a cost per node.
_MOVE_WINDOW = 48
_PRUNED = -1.0  # in `SearchStack.removed_losses`


@entry_kernel
def run_branch_and_bound(
    arguments: tuple[BitsetLayout, ProgramCosts, ExactProblem, SearchStack],
    upper_bound: float,
    work_counter: WorkCounter,
) -> float:
    """Store in `best_steps` the best program with rules, if its cost is below `upper_bound`.

    Return the new upper bound. Nothing is proved if `work_counter` is exhausted, which it also is
    after a stack overflow.
    """
    layout, costs = get_struct_pointer(arguments[0]), get_struct_pointer(arguments[1])
    problem, stack = get_struct_pointer(arguments[2]), get_struct_pointer(arguments[3])
    frames, n_blocks = stack.frames, len(layout.blocks)
    n_outputs, n_words = len(costs.rules), stack.rows.shape[1]
    copy_bitset(layout.all_rows, stack.rows[0])
    frames[0].max_gain = np.inf
    depth, is_new_frame = int64(0), True
    while depth >= 0 and not is_work_exhausted(work_counter):
        frame = frames[depth]
        if is_new_frame:
            work_counter.used += _initialise_frame(layout, problem, stack, depth)
            is_new_frame = False
        if not frame.n_moves:
            frame.output += 1
            last_output = frames[depth - 1].output if frame.index_in_rule else n_outputs - 1
            if frame.output > last_output:
                depth -= 1
            elif costs.rules[frame.output] < np.inf:
                upper_bound = _generate_moves(costs, problem, stack, depth, upper_bound)
                work_counter.used += 30 + n_blocks * (100 + 20 * n_outputs) + 10 * frame.n_moves
            continue

        work_counter.used += 100 + n_words // 2
        if not _pop_move(stack, depth, upper_bound):
            continue
        if depth + 1 == len(frames):
            stop_work(work_counter, StopReason.STACK_EXHAUSTED)
            break
        move = stack.moves[depth, frame.n_moves]
        _push_literal(layout, costs, stack, depth, int64(move.literal))
        if move.ends_rule:
            _end_rule(costs, stack, depth)
            if _is_prefix_dominated(layout, costs, problem, stack, depth + 1):
                continue
        depth, is_new_frame = depth + 1, True
    return upper_bound


@kernel
def _initialise_frame(
    layout: BitsetLayout, problem: ExactProblem, stack: SearchStack, depth: int
) -> int:
    """Compute `totals` and `sums` at `depth`, and reset its frame. Return the work done."""
    rows, start, n_blocks = stack.rows[depth], int64(0), len(layout.blocks)
    weights, counts = problem.weights, stack.condition_counts
    count_rows(layout.starts, rows, stack.group_counts)
    n_words = count_condition_rows(layout, rows, start, n_blocks, stack.word_indices, counts)
    for index in range(len(weights)):
        stack.totals[depth, index] = sum_weights(weights[index], stack.group_counts)
        sum_condition_weights(counts, weights[index], start, n_blocks, stack.sums[depth, index])
    frame = stack.frames[depth]
    frame.output = (stack.frames[depth - 1].output if frame.index_in_rule else 0) - 1
    frame.n_moves = 0
    return 50 + len(rows) + n_blocks * (n_words * layout.work_per_word + 3 * weights.size)


@kernel
def _generate_moves(
    costs: ProgramCosts, problem: ExactProblem, stack: SearchStack, depth: int, upper_bound: float
) -> float:
    """List the moves for the frame's output, and store any program below `upper_bound`.

    Return the new upper bound.
    """
    # A constant argument gives each case its own loop. One shared loop is about 15% slower.
    if costs.min_rows or costs.is_monotonic or (depth == 0 and problem.n_jobs > 1):
        return _scan_literals(costs, problem, stack, depth, upper_bound, np.bool_(True))
    return _scan_literals(costs, problem, stack, depth, upper_bound, np.bool_(False))


@inline_kernel
def _scan_literals(
    costs: ProgramCosts,
    problem: ExactProblem,
    stack: SearchStack,
    depth: int,
    upper_bound: float,
    is_restricted: np.bool_,
) -> float:
    """Unless `is_restricted`, no constraint and no division into jobs excludes a literal."""
    frame, sums, totals = stack.frames[depth], stack.sums[depth], stack.totals[depth]
    output, n_outputs, margin = frame.output, len(costs.rules), problem.margin
    gain_index = 1 - output if n_outputs == 2 else n_outputs + output
    rule_totals = stack.totals[depth - frame.index_in_rule]  # over the rows that reach the rule
    n_conditions_left = problem.max_conditions - depth - 1
    n_literals_left = min(costs.max_literals - frame.index_in_rule - 1, n_conditions_left)
    n_rules_left = min(costs.max_rules - frame.n_earlier_rules - 1, n_conditions_left)
    rule_cost = frame.literals_cost + costs.rules[output]
    removed_losses, parent_removed = stack.removed_losses[depth], stack.removed_losses[depth - 1]
    has_parent, parent_literal = frame.index_in_rule > 0, stack.frames[depth - 1].literal
    cost_limit = upper_bound - frame.prefix_cost - rule_cost - problem.min_default_cost
    min_rows, has_gain_order = costs.min_rows if is_restricted else 0, _has_gain_order(costs)
    forbidden_directions = problem.forbidden_directions[output] if is_restricted else 0
    for literal in range(np.uint64(len(removed_losses))):
        condition, is_complement = literal >> np.uint64(1), literal & np.uint64(1)
        literal_cost, loss = costs.literals[literal], sums[output, condition]
        loss = totals[output] - loss if is_complement else loss
        if n_literals_left:
            removed_losses[literal] = _PRUNED
        elif literal_cost + loss >= cost_limit:
            continue
        gain, removed_loss = sums[gain_index, condition], totals[output] - loss
        gain = totals[gain_index] - gain if is_complement else gain
        # Under `min_rows`, a literal may serve only to leave enough rows for the later rules.
        is_useless = removed_loss <= literal_cost + margin and not min_rows
        if is_useless or gain <= rule_cost + literal_cost + margin:
            continue
        if forbidden_directions and costs.literal_directions[literal] & forbidden_directions:
            continue
        can_end_rule = True
        if min_rows:
            n_covered = totals[-1] - sums[-1, condition] if is_complement else sums[-1, condition]
            if not min_rows <= n_covered < totals[-1]:
                continue
            can_end_rule = rule_totals[-1] - n_covered >= min_rows
            removed_loss = max(removed_loss, 0.0)
        if has_parent and not _can_follow(parent_removed, parent_literal, int64(literal)):
            continue
        removed_losses[literal] = removed_loss
        if is_restricted and not depth and int64(condition) % problem.n_jobs != problem.job_index:
            continue

        # The remaining cost if the default follows this rule, and a bound if more rules follow.
        default_cost, default = np.inf, 0
        for candidate in range(n_outputs):
            covered = sums[candidate, condition]
            covered = totals[candidate] - covered if is_complement else covered
            candidate_cost = costs.defaults[candidate] + rule_totals[candidate] - covered
            if candidate != output and candidate_cost < default_cost:
                default_cost, default = candidate_cost, candidate
        suffix_cost = problem.min_rule_cost + problem.min_default_cost if n_rules_left else np.inf
        if n_rules_left and has_gain_order:
            max_gain = min(gain, frame.max_gain)
            suffix_cost = problem.min_default_cost + _bound_covering_cost(
                rule_totals[gain_index] - max_gain, max_gain, problem.min_rule_cost, n_rules_left
            )

        cost = frame.prefix_cost + rule_cost + literal_cost
        if can_end_rule and cost + loss + default_cost < upper_bound:
            upper_bound = cost + loss + default_cost - problem.tolerance
            frame.literal = literal
            _store_best_program(stack, depth, int64(default))
        is_in_order = gain <= frame.max_gain + problem.tolerance
        if can_end_rule and cost + loss + suffix_cost < upper_bound and is_in_order:
            _add_move(stack, depth, int64(literal), np.bool_(True), cost + loss + suffix_cost)
        net_gain = gain - rule_cost - literal_cost
        max_benefit = net_gain if min_rows else min(loss, net_gain)
        if n_literals_left and max_benefit > costs.min_literal_cost + margin:
            lower_bound = cost + min(default_cost, suffix_cost)
            lower_bound += _bound_covering_cost(
                loss, removed_loss, costs.min_literal_cost, n_literals_left
            )
            if lower_bound < upper_bound:
                _add_move(stack, depth, int64(literal), np.bool_(False), lower_bound)
    return upper_bound


@inline_kernel
def _has_gain_order(costs: ProgramCosts) -> bool:
    """Test whether the rules can be sorted by gain. That changes the rows that each one decides."""
    return not (costs.is_ordered or costs.min_rows)


@inline_kernel
def _can_follow(removed_losses: Float64Array, previous: int, literal: int) -> bool:
    """Test the canonical order of a rule's literals: by removed loss, descending, then by index."""
    removed, limit = removed_losses[np.uint64(literal)], removed_losses[np.uint64(previous)]
    return bool(removed >= 0 and (removed < limit or (removed == limit and literal > previous)))


@kernel
def _bound_covering_cost(loss: float, max_step: float, part_cost: float, max_parts: int) -> float:
    """Bound size cost plus remaining `loss`, for 1 to `max_parts` parts that remove `max_step`."""
    if max_step <= part_cost:
        return part_cost + max(loss - max_step, 0.0)
    n_parts = min(max(np.floor(loss / max_step), 1.0), max_parts)
    remainder = max(loss - n_parts * max_step, 0.0)
    remainder = min(remainder, part_cost) if n_parts < max_parts else remainder
    return float(n_parts * part_cost + remainder)


@kernel
def _store_best_program(stack: SearchStack, depth: int, default: int) -> None:
    for index in range(depth + 1):
        step, frame = stack.best_steps[index], stack.frames[index]
        step.output, step.literal = frame.output, frame.literal
        step.index_in_rule = frame.index_in_rule
    step = stack.best_steps[depth + 1]
    step.output, step.index_in_rule = default, NO_INDEX


@inline_kernel
def _add_move(
    stack: SearchStack, depth: int, literal: int, ends_rule: np.bool_, lower_bound: float
) -> None:
    frame = stack.frames[depth]
    move = stack.moves[depth, frame.n_moves]
    move.literal, move.ends_rule, move.lower_bound = literal, ends_rule, lower_bound
    frame.n_moves += 1


@kernel
def _pop_move(stack: SearchStack, depth: int, upper_bound: float) -> bool:
    """Pop the best move of the last window to ``moves[depth, n_moves]``.

    If no move in the window is below `upper_bound`, discard the window and return False.
    """
    frame, moves = stack.frames[depth], stack.moves[depth]
    window_start, best_index, lower_bound = max(frame.n_moves - _MOVE_WINDOW, 0), 0, np.inf
    for index in range(window_start, frame.n_moves):
        if moves[index].lower_bound < lower_bound:
            best_index, lower_bound = index, moves[index].lower_bound
    if lower_bound >= upper_bound:
        frame.n_moves = window_start
        return False
    frame.n_moves -= 1
    best, last = moves[best_index], moves[frame.n_moves]
    best.literal, last.literal = last.literal, best.literal
    best.ends_rule, last.ends_rule = last.ends_rule, best.ends_rule
    best.lower_bound = last.lower_bound
    return True


@kernel
def _push_literal(
    layout: BitsetLayout, costs: ProgramCosts, stack: SearchStack, depth: int, literal: int
) -> None:
    """Choose `literal` at `depth`, and set up the next frame to continue the same rule."""
    frame, child = stack.frames[depth], stack.frames[depth + 1]
    frame.literal = literal
    intersect_literal(layout.bitsets, literal, stack.rows[depth], stack.rows[depth + 1])
    child.index_in_rule, child.n_earlier_rules = frame.index_in_rule + 1, frame.n_earlier_rules
    child.prefix_cost, child.max_gain = frame.prefix_cost, frame.max_gain
    child.literals_cost = frame.literals_cost + costs.literals[literal]


@kernel
def _end_rule(costs: ProgramCosts, stack: SearchStack, depth: int) -> None:
    """After `_push_literal`, make the next frame start a new rule on the uncovered rows."""
    frame, child, rows = stack.frames[depth], stack.frames[depth + 1], stack.rows[depth + 1]
    loss = _get_covered_weight(stack, depth, frame.output)
    child.prefix_cost += child.literals_cost + costs.rules[frame.output] + loss
    child.index_in_rule, child.literals_cost = 0, 0
    child.n_earlier_rules += 1
    if _has_gain_order(costs):
        child.max_gain = _get_covered_weight(stack, depth, 1 - frame.output)
    subtract_subset(stack.rows[depth - frame.index_in_rule], rows, rows)


@kernel
def _get_covered_weight(stack: SearchStack, depth: int, weight_index: int) -> float:
    """Return the weight of the rows that the rule covers, including the literal at `depth`."""
    literal = stack.frames[depth].literal
    weight = stack.sums[depth, weight_index, literal >> 1]
    return float(stack.totals[depth, weight_index] - weight if literal & 1 else weight)


@kernel
def _is_prefix_dominated(
    layout: BitsetLayout, costs: ProgramCosts, problem: ExactProblem, stack: SearchStack, depth: int
) -> bool:
    """Test whether a cached prefix left the same rows, at no higher cost and no tighter limits.

    If none did, cache this prefix.
    """
    frame = stack.frames[depth]
    hash_low, hash_high = hash_bitset(layout.salts, stack.rows[depth])
    hash_low += np.uint64(depth if problem.max_conditions < UNLIMITED_COUNT else 0)
    hash_high += np.uint64(frame.n_earlier_rules if costs.max_rules < UNLIMITED_COUNT else 0)
    entry = stack.prefix_cache[mix_hash_fast(hash_low) & np.uint64(len(stack.prefix_cache) - 1)]
    has_same_rows = (entry.hash_low == hash_low) & (entry.hash_high == hash_high)
    has_lower_cost = entry.cost <= frame.prefix_cost + problem.tolerance
    if has_same_rows & has_lower_cost & (entry.max_gain >= frame.max_gain):
        return True
    entry.hash_low, entry.hash_high = hash_low, hash_high
    entry.cost, entry.max_gain = frame.prefix_cost, frame.max_gain
    return False
