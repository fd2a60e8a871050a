"""Beam search for one subexpression: keep the best few values, and wrap each in one more call."""

from collections.abc import Callable, Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from mdlcode.grammar.primitives import ValueType
from mdlcode.search.engines.general.batches import Batch, ValueSource, generate_batches
from mdlcode.search.engines.general.expression_cache import ExpressionCache
from mdlcode.search.engines.general.productions import (
    Derivation,
    DerivationGetter,
    Expansion,
    NormalisedGrammar,
    get_tokens,
)
from mdlcode.search.engines.general.rows import RowLayout
from mdlcode.search.engines.general.work import WORK_PER_BATCH, WorkAccount
from mdlcode.utils.arrays import Array, Float64Array, Int64Array

# Takes values, their lengths and their derivations, and returns a cost for each value.
CostFunction = Callable[[Array, Int64Array, DerivationGetter], Float64Array]


class _OperandQuota(NamedTuple):
    """How many of a symbol's shortest values are tried, per unit of beam width."""

    terminal: int
    nonterminal: int


# Higher limits find longer expressions and operands, and make each round slower.
_MAX_ROUNDS = 12
_MAX_EXTRA_OPERAND_BITS = 24  # beyond the symbol's shortest value
_OPERAND_QUOTAS = {
    ValueType.BOOLEAN: _OperandQuota(16_000, 256),
    ValueType.NUMBER: _OperandQuota(32, 160),
    ValueType.LABEL: _OperandQuota(1_000, 2),
}
_MAX_PRODUCT_RATIO = 8  # operand tuples per expansion at width 1, relative to the terminal quota


class OperandSource(NamedTuple):
    """The first `size` values of `source`, and their lengths as this operand."""

    source: ValueSource
    size: int
    lengths: Int64Array


class _Move(NamedTuple):
    expansion: Expansion
    bits: int
    operands: tuple[OperandSource, ...]


class _BeamEntry(NamedTuple):
    cost: float
    value: Array
    derivation: Derivation


class _BeamValues:
    """Beam entries as a `ValueSource`."""

    def __init__(self, value_type: ValueType, entries: list[_BeamEntry]) -> None:
        self.value_type, self._entries = value_type, entries
        self.values = np.array([entry.value for entry in entries])

    def get_derivation(self, index: int) -> Derivation:
        return self._entries[index].derivation


class BeamSearch:
    def __init__(
        self,
        grammar: NormalisedGrammar,
        cache: ExpressionCache,
        rows: RowLayout,
        account: WorkAccount,
        width: int,
    ) -> None:
        self._grammar, self._cache, self._rows, self._account = grammar, cache, rows, account
        self._width = width
        self._sources: dict[str, list[OperandSource]] = {}

    def explore_symbol(
        self, symbol: str, compute_costs: CostFunction, seed: Derivation | None = None
    ) -> None:
        """Call `compute_costs` on ever longer values of `symbol`, while the best cost falls.

        The search starts from `seed`, or else from the shortest values.
        """
        value_type = self._grammar.types[symbol]
        if seed is None:
            identity, sources = Expansion(None, (symbol,)), self.get_operand_sources(symbol)
            moves = (_Move(identity, 0, (source,)) for source in sources)
            beam = self._select_beam(value_type, moves, compute_costs)
        else:
            value = self._rows.pack_values(value_type, self._rows.evaluate_tokens(get_tokens(seed)))
            beam = [_BeamEntry(np.inf, value, seed)]
        for _ in range(_MAX_ROUNDS):
            previous = beam
            beam = self._select_beam(value_type, self._generate_moves(symbol, beam), compute_costs)
            if not beam or beam[0].cost >= previous[0].cost:
                return

    def get_operand_sources(self, symbol: str) -> list[OperandSource]:
        """Return the terminals of `symbol`, and its shortest values if it has calls."""
        if symbol not in self._sources:
            quota = _OPERAND_QUOTAS[self._grammar.types[symbol]]
            sources = [
                self._build_source(expansion.symbols[0], bits, quota.terminal)
                for expansion, bits in self._cache.expansions[symbol].items()
                if not expansion.call
            ]
            if self._grammar.has_calls(symbol):
                sources.append(self._build_source(symbol, 0, quota.nonterminal))
            self._sources[symbol] = [source for source in sources if source.size]
        return self._sources[symbol]

    def _build_source(self, symbol: str, prefix_bits: int, quota: int) -> OperandSource:
        cache, max_size = self._cache.by_symbol[symbol], quota * self._width
        max_bits = self._cache.min_bits[symbol] + _MAX_EXTRA_OPERAND_BITS
        while cache.size < max_size and cache.completed_bits < max_bits and not self._cache.is_full:
            self._cache.advance_symbol(symbol)
        size = min(cache.size, max_size)
        return OperandSource(cache, size, cache.lengths[:size] + prefix_bits)

    def _generate_moves(self, symbol: str, beam: list[_BeamEntry]) -> Iterator[_Move]:
        """Yield each call of `symbol` with the `beam` as one operand."""
        grammar = self._grammar
        for expansion, bits in self._cache.expansions[symbol].items():
            operand_symbols = expansion.symbols[: 1 if expansion.is_symmetric else None]
            for beam_index, operand in enumerate(operand_symbols):
                entries = [entry for entry in beam if grammar.can_derive(operand, entry.derivation)]
                if expansion.call is None or not entries:
                    continue
                lengths = [grammar.count_bits(entry.derivation, operand) for entry in entries]
                values = _BeamValues(grammar.types[symbol], entries)
                beam_source = OperandSource(values, len(entries), np.array(lengths))
                options = [
                    [beam_source] if index == beam_index else self.get_operand_sources(name)
                    for index, name in enumerate(expansion.symbols)
                ]
                yield from (_Move(expansion, bits, operands) for operands in product(*options))

    def _select_beam(
        self, value_type: ValueType, moves: Iterator[_Move], compute_costs: CostFunction
    ) -> list[_BeamEntry]:
        beam: list[_BeamEntry] = []
        max_tuples = _OPERAND_QUOTAS[value_type].terminal * _MAX_PRODUCT_RATIO * self._width**2
        for expansion, bits, operands in moves:
            sizes = [operand.size for operand in operands]
            while np.prod(sizes, dtype=float) > max_tuples:
                sizes[sizes.index(max(sizes))] //= 2
            sources, ranges = [operand.source for operand in operands], [(0, n) for n in sizes]
            for batch in generate_batches(
                expansion, value_type, sources, [ranges], self._rows, is_symmetric=False
            ):
                columns = zip(operands, batch.operand_indices.T, strict=True)
                lengths = sum(
                    (source.lengths[indices] for source, indices in columns), np.array(bits)
                )
                costs = compute_costs(batch.values, lengths, batch.get_derivation)
                beam = self._merge_batch(beam, batch, costs)
                work = batch.work + WORK_PER_BATCH * (3 + self._width) + 10 * len(costs)
                self._account.charge_work(work)
        return beam

    def _merge_batch(
        self, beam: list[_BeamEntry], batch: Batch, costs: Float64Array
    ) -> list[_BeamEntry]:
        """Keep one entry per cost: ties are mostly equal values, which would fill the beam."""
        max_cost = beam[-1].cost if len(beam) == self._width else np.inf
        indices, entries = np.flatnonzero(costs < max_cost), list(beam)
        for _ in range(self._width):
            if not len(indices):
                break
            best = int(indices[costs[indices].argmin()])
            indices = indices[costs[indices] > costs[best]]
            if all(entry.cost != costs[best] for entry in entries):
                value = batch.values[best].copy()
                entries.append(_BeamEntry(costs[best], value, batch.get_derivation(best)))
        return sorted(entries, key=lambda entry: entry.cost)[: self._width]
