"""Local search over derivations, for programs that are too long to enumerate.

A move replaces one subexpression, or wraps it in a call with one new operand. The rest of the
program reduces to a loss change per row, so a beam search on bitsets can build the new part.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import permutations
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from mdlcode.grammar.primitives import ValueType, get_primitive
from mdlcode.grammar.tokens import IF, find_argument_indices, find_subtree_ends
from mdlcode.search.engines.general.beam import BeamSearch
from mdlcode.search.engines.general.condition_builder import BEAM_PENALTY_FRACTION, ConditionBuilder
from mdlcode.search.engines.general.expression_cache import ExpressionCache
from mdlcode.search.engines.general.frontier import Frontier
from mdlcode.search.engines.general.productions import (
    ROOT,
    Derivation,
    DerivationGetter,
    NormalisedGrammar,
    derive_expansion,
    get_tokens,
)
from mdlcode.search.engines.general.rows import RowLayout
from mdlcode.search.engines.general.scorers import Scorer, ThresholdScorer
from mdlcode.search.engines.general.work import WorkAccount
from mdlcode.search.local_search import find_local_optimum
from mdlcode.utils.arrays import Array, Float64Array, Int64Array

# Neighbourhood sizes. Larger ones find better optima, with one evaluation or beam search each.
_REPLACEMENTS_PER_WIDTH = 8
_N_BRANCH_CANDIDATES = 32
_N_EXTRA_STARTS, _N_EXTRA_BRANCH_PAIRS = 2, 3  # added to the beam width
_RELATIVE_TOLERANCE = 1e-9
_SENTINEL_LABEL = np.int16(-2)  # marks the rows whose output comes from one subexpression


class SearchContext(NamedTuple):
    """The state that the searches of one engine share."""

    grammar: NormalisedGrammar
    cache: ExpressionCache
    rows: RowLayout
    scorers: Sequence[Scorer]
    frontier: Frontier
    account: WorkAccount


class _CostedDerivation(NamedTuple):
    cost: float
    derivation: Derivation


class _BranchOption(NamedTuple):
    derivation: Derivation
    row_losses: Float64Array


_BY_COST = attrgetter("cost")


class LocalSearch:
    """Adds every program that it scores to the frontier of `context`."""

    def __init__(self, context: SearchContext, bit_penalty: float, width: int) -> None:
        self._grammar, self._cache, self._rows = context.grammar, context.cache, context.rows
        self._scorers, self._frontier = context.scorers, context.frontier
        self._account, self._bit_penalty, self._width = context.account, bit_penalty, width
        self._beam = BeamSearch(self._grammar, self._cache, self._rows, self._account, width)
        self._builder = ConditionBuilder(self._beam, bit_penalty, self._account)

    def run(self) -> None:
        """Descend from the best program, and from the best few with one new condition."""
        for scorer in self._scorers:
            if isinstance(scorer, ThresholdScorer):
                self._beam.explore_symbol(scorer.symbol, partial(self._score_numbers, scorer))
        frontier = self._frontier
        best_bits, min_bits = frontier.find_best_length(self._bit_penalty), min(frontier.entries)
        starts = [self._score_program(frontier.entries[best_bits].derivation)]
        branched = self._generate_branchings(frontier.entries[min_bits].derivation, 0, ROOT)
        starts += sorted(map(self._score_program, branched), key=_BY_COST)
        for start in sorted(dict.fromkeys(starts[: _N_EXTRA_STARTS + self._width]), key=_BY_COST):
            find_local_optimum(
                start,
                lambda current: len(current.derivation),
                self._find_improvement,
                start_index=-1,
                step=-1,
            )

    def _find_improvement(self, current: _CostedDerivation, index: int) -> _CostedDerivation | None:
        neighbours = map(self._score_program, self._generate_neighbours(current.derivation, index))
        best = min(neighbours, key=_BY_COST, default=current)
        return best if best.cost < current.cost * (1 - _RELATIVE_TOLERANCE) else None

    def _score_program(self, program: Derivation) -> _CostedDerivation:
        loss = float(self._compute_row_losses(program).sum())
        bits = self._grammar.count_bits(program)
        self._frontier.add_program(loss, bits, lambda: program)
        return _CostedDerivation(loss + self._bit_penalty * bits, program)

    def _score_numbers(
        self,
        scorer: ThresholdScorer,
        values: Float64Array,
        lengths: Int64Array,
        get_derivation: DerivationGetter,
    ) -> Float64Array:
        bit_penalty = BEAM_PENALTY_FRACTION * self._bit_penalty
        costs, work = scorer.score_values(values, lengths, get_derivation, bit_penalty)
        self._account.charge_work(work)
        return costs

    def _evaluate_derivation(
        self, derivation: Derivation, overrides: dict[int, Any] | None = None
    ) -> Array:
        n_rows = self._rows.n_rows
        self._account.charge_work(30_000 + 6 * n_rows + len(derivation) * (4_000 + n_rows / 3))
        return self._rows.evaluate_tokens(get_tokens(derivation), overrides)

    def _compute_row_losses(
        self, program: Derivation, overrides: dict[int, Any] | None = None
    ) -> Float64Array:
        return self._rows.compute_row_losses(self._evaluate_derivation(program, overrides))

    def _generate_neighbours(self, program: Derivation, index: int) -> Iterator[Derivation]:
        """Yield `program` with another subexpression at `index`."""
        symbol = self._grammar.list_symbols(program)[index]
        ends, value_type = find_subtree_ends(get_tokens(program)), self._grammar.types[symbol]
        subtree = program[index : ends[index]]
        operands = (program[start : ends[start]] for start in find_argument_indices(index, ends))
        replacements = [
            operand for operand in operands if self._grammar.can_derive(symbol, operand)
        ]
        if value_type is ValueType.BOOLEAN:
            replacements += self._generate_conditions(program, index, symbol, subtree)
        elif value_type is ValueType.LABEL or len(subtree) == 1:
            replacements += self._list_shortest(symbol, _REPLACEMENTS_PER_WIDTH * self._width)
        for replacement in replacements:
            if replacement != subtree:
                yield program[:index] + replacement + program[ends[index] :]
        if value_type is ValueType.LABEL:
            yield from self._generate_branchings(program, index, symbol)

    def _list_shortest(self, symbol: str, max_per_source: int) -> list[Derivation]:
        derivations = (
            operands.source.get_derivation(index)
            for operands in self._beam.get_operand_sources(symbol)
            for index in range(min(operands.size, max_per_source))
        )
        return list(dict.fromkeys(derivations))

    def _generate_conditions(
        self, program: Derivation, index: int, symbol: str, subtree: Derivation
    ) -> Iterator[Derivation]:
        """Yield a new condition, an extension of `subtree`, and `subtree` joined to a new one."""
        grammar, find_condition = self._grammar, self._builder.find_condition
        changes = self._compute_row_losses(program, {index: np.True_})
        changes = changes - self._compute_row_losses(program, {index: np.False_})
        for seed in (None, subtree) if grammar.has_calls(symbol) else (None,):
            if condition := find_condition(symbol, changes, seed):
                yield condition
        for expansion in self._cache.expansions[symbol]:
            if expansion.call is None or len(expansion.symbols) != 2:
                continue
            for old_index, new_index in permutations((0, 1)):
                operand = expansion.symbols[new_index]
                can_grow = grammar.types[operand] is ValueType.BOOLEAN and grammar.has_calls(
                    operand
                )
                if not can_grow or not grammar.can_derive(expansion.symbols[old_index], subtree):
                    continue
                order, values = 1 if new_index else -1, self._evaluate_derivation(subtree)
                join = get_primitive(expansion.call.name).function
                if_true, if_false = (join(*(values, new)[::order]) for new in (np.True_, np.False_))
                if condition := find_condition(operand, changes * if_true - changes * if_false):
                    yield derive_expansion(expansion, (subtree, condition)[::order])

    def _generate_branchings(
        self, program: Derivation, index: int, symbol: str
    ) -> Iterator[Derivation]:
        """Yield `program` with an `if` that replaces or wraps the label expression at `index`."""
        end = find_subtree_ends(get_tokens(program))[index]
        subtree, n_options = program[index:end], self._width + _N_EXTRA_BRANCH_PAIRS
        is_reached = self._evaluate_derivation(program, {index: _SENTINEL_LABEL}) == _SENTINEL_LABEL

        def list_options(branch_symbol: str) -> list[_BranchOption]:
            branches = self._list_shortest(branch_symbol, _N_BRANCH_CANDIDATES)
            branches += [subtree] if self._grammar.can_derive(branch_symbol, subtree) else []
            options = (
                _BranchOption(branch, self._compute_row_losses(branch) * is_reached)
                for branch in dict.fromkeys(branches)
            )
            return sorted(options, key=lambda option: option.row_losses.sum())[:n_options]

        for expansion in self._cache.expansions[symbol]:
            if expansion.call != IF:
                continue
            condition_symbol, true_symbol, false_symbol = expansion.symbols
            false_options = list_options(false_symbol)
            pairs = [
                (if_true, if_false)
                for if_true in list_options(true_symbol)
                for if_false in false_options
                if (if_true.row_losses < if_false.row_losses).any()
            ]
            pairs.sort(key=lambda pair: np.minimum(pair[0].row_losses, pair[1].row_losses).sum())
            for if_true, if_false in pairs[:n_options]:
                changes = if_true.row_losses - if_false.row_losses
                if condition := self._builder.find_condition(condition_symbol, changes):
                    arguments = (condition, if_true.derivation, if_false.derivation)
                    yield program[:index] + derive_expansion(expansion, arguments) + program[end:]
