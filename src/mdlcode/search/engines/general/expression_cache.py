"""For each symbol, one shortest derivation of each distinct value on the rows.

A subexpression can be replaced by one that is no longer and has the same value, so these are the
only operands that a search needs. They are built lazily, one length at a time.
"""

from bisect import bisect_right
from collections.abc import Iterator, Mapping
from itertools import product
from math import inf

import numpy as np

from mdlcode.grammar.primitives import ValueType
from mdlcode.search.engines.general import kernels
from mdlcode.search.engines.general.batches import Batch, generate_batches, get_batch_size
from mdlcode.search.engines.general.productions import (
    Derivation,
    Expansion,
    NormalisedGrammar,
    Step,
    derive_terminal,
)
from mdlcode.search.engines.general.rows import RowLayout
from mdlcode.search.engines.general.terminals import TerminalBatch, TerminalEnumerator
from mdlcode.search.engines.general.work import WORK_PER_BATCH, CacheFullError, WorkAccount

MAX_CACHE_BYTES = 2**30  # memory against the length to which the enumeration can proceed
_OVERHEAD_BYTES_PER_VALUE = 64
_BYTES_PER_TOKEN = 100


class SymbolCache:
    """A symbol's first `size` values by length, including all of up to `completed_bits` bits."""

    def __init__(
        self, symbol: str, value_type: ValueType, rows: RowLayout, min_bits: float
    ) -> None:
        self.symbol, self.value_type = symbol, value_type
        self.values, self.lengths = rows.allocate_values(value_type, 0), np.empty(0, np.int64)
        self.size, self.completed_bits = 0, min_bits - 1
        self.range_by_length: dict[int, tuple[int, int]] = {}
        self.pending: Iterator[Batch | TerminalBatch] | None = None  # the next length's batches
        self._hashes, self._slots = np.empty(0, np.int64), np.full(1, kernels.EMPTY_SLOT, np.int32)
        self._batches: list[Batch | TerminalBatch] = []  # without their values
        self._batch_starts: list[int] = []

    def get_derivation(self, index: int) -> Derivation:
        steps: list[Step] = []
        stack: list[tuple[SymbolCache, int]] = [(self, index)]
        while stack:
            cache, index = stack.pop()
            batch_index = bisect_right(cache._batch_starts, index) - 1
            batch, offset = cache._batches[batch_index], index - cache._batch_starts[batch_index]
            if isinstance(batch, TerminalBatch):
                bits = cache.lengths.item(index)
                steps += derive_terminal(cache.symbol, batch.tokens[offset], bits)
                continue
            steps += [Step(batch.expansion, batch.expansion.call)] if batch.expansion.call else []
            operand_indices = batch.operand_indices[offset, ::-1].tolist()
            for source, operand_index in zip(batch.sources[::-1], operand_indices, strict=True):
                assert isinstance(source, SymbolCache)
                stack.append((source, operand_index))
        return tuple(steps)

    def set_capacity(self, capacity: int) -> None:
        # Resizing in place avoids a second copy. Nothing keeps a view of these arrays.
        for array in (self.values, self.lengths, self._hashes):
            array.resize((capacity, *array.shape[1:]), refcheck=False)
        self._slots = np.full(1 << (2 * capacity).bit_length(), kernels.EMPTY_SLOT, np.int32)
        kernels.fill_hash_table(self._hashes[: self.size], self._slots)

    def insert_batch(self, batch: Batch | TerminalBatch) -> int:
        """Store the new values of `batch`, with length `completed_bits` + 1. Return their count."""
        indices, start = np.empty(len(batch.values), np.int64), self.size
        words, stored_words = batch.values.view(np.uint64), self.values.view(np.uint64)
        n_inserted = kernels.insert_distinct_values(
            words, stored_words, self._hashes, self._slots, start, indices
        )
        if n_inserted:
            bits, indices = int(self.completed_bits) + 1, indices[:n_inserted]
            self.size += n_inserted
            self.lengths[start : self.size] = bits
            self.range_by_length[bits] = (self.range_by_length.get(bits, (start,))[0], self.size)
            if isinstance(batch, TerminalBatch):
                batch = batch._replace(tokens=[batch.tokens[index] for index in indices.tolist()])
            else:
                batch = batch._replace(operand_indices=batch.operand_indices[indices])
            self._batches.append(batch._replace(values=np.empty(0)))
            self._batch_starts.append(start)
        return n_inserted


class ExpressionCache:
    """The caches of all symbols. `expansions` omits those that derive nothing on this table."""

    def __init__(
        self,
        grammar: NormalisedGrammar,
        terminals: Mapping[str, TerminalEnumerator],
        rows: RowLayout,
        account: WorkAccount,
        max_bytes: int | None = None,
    ) -> None:
        self._max_bytes = max_bytes or MAX_CACHE_BYTES
        self._terminals, self._rows, self._account = terminals, rows, account
        self.min_bits = grammar.compute_min_bits(lambda terminal: terminals[terminal].min_bits)
        self.expansions = {
            symbol: {
                expansion: bits
                for expansion, bits in expansions.items()
                if self.get_min_operand_bits(expansion) < inf
            }
            for symbol, expansions in grammar.expansions.items()
        }
        self.by_symbol = {
            symbol: SymbolCache(symbol, value_type, rows, self.min_bits[symbol])
            for symbol, value_type in grammar.types.items()
        }
        self.is_full = False
        self._n_bytes = 0

    def get_min_operand_bits(self, expansion: Expansion) -> float:
        return sum(self.min_bits[symbol] for symbol in expansion.symbols)

    def get_max_operand_bits(self, expansion: Expansion) -> float:
        """Return the maximum total length of the operands that are cached so far."""
        caches = (self.by_symbol[symbol] for symbol in expansion.symbols)
        return sum(max(cache.range_by_length, default=inf) for cache in caches)

    def prepare_operands(self, expansion: Expansion, bits: int) -> None:
        """Cache every value that is needed for operands of `bits` bits in total."""
        while (symbol := self._find_incomplete_operand(expansion, bits)) is not None:
            self.advance_symbol(symbol)

    def combine_operands(
        self, expansion: Expansion, value_type: ValueType, bits: int
    ) -> Iterator[Batch]:
        """Yield the values over all operands of `bits` bits in total, after `prepare_operands`."""
        caches = [self.by_symbol[symbol] for symbol in expansion.symbols]
        products, is_symmetric = self.list_products(expansion, bits), expansion.is_symmetric
        return generate_batches(expansion, value_type, caches, products, self._rows, is_symmetric)

    def list_products(self, expansion: Expansion, bits: int) -> list[list[tuple[int, int]]]:
        """Return the tuples of operand index ranges whose lengths sum to `bits`."""
        *leading, last = (self.by_symbol[symbol].range_by_length for symbol in expansion.symbols)
        is_symmetric, products = expansion.is_symmetric, []
        for lengths in product(*leading):
            last_bits = bits - sum(lengths)
            if last_bits in last and not (is_symmetric and lengths[0] > last_bits):
                ranges = (ranges[length] for ranges, length in zip(leading, lengths, strict=True))
                products.append([*ranges, last[last_bits]])
        return products

    def advance_symbol(self, symbol: str) -> None:
        """Process one batch towards the next length of `symbol`, or of an operand that it needs."""
        cache = self.by_symbol[symbol]
        while cache.pending is None:
            bits = int(cache.completed_bits) + 1
            expansions = {} if cache.symbol in self._terminals else self.expansions[cache.symbol]
            for expansion, expansion_bits in expansions.items():
                if operand := self._find_incomplete_operand(expansion, bits - expansion_bits):
                    cache = self.by_symbol[operand]
                    break
            else:
                cache.pending = self._generate_batches(cache, bits)
        if self.is_full:
            raise CacheFullError
        if (batch := next(cache.pending, None)) is None:
            cache.pending, cache.completed_bits = None, cache.completed_bits + 1
            self._account.charge_work(WORK_PER_BATCH * len(self.expansions[cache.symbol]) / 2)
            return
        n_values, n_words = batch.values.shape
        self._reserve_capacity(cache, n_values)
        n_inserted = cache.insert_batch(batch)
        self._n_bytes += n_inserted * _BYTES_PER_TOKEN * isinstance(batch, TerminalBatch)
        work = batch.work + n_values * (70 + n_words) + n_inserted * (100 + 8 * n_words)
        self._account.charge_work(work)

    def is_saturated(self, symbols: tuple[str, ...]) -> bool:
        """Return whether no greater length can add a value to any of `symbols`."""
        reachable = list(dict.fromkeys(symbols))
        for symbol in reachable:
            if symbol in self._terminals:
                max_bits = self._terminals[symbol].max_bits
            else:
                expansions = self.expansions[symbol]
                max_bits = max(
                    bits + self.get_max_operand_bits(e) for e, bits in expansions.items()
                )
                operands = dict.fromkeys(name for e in expansions for name in e.symbols)
                reachable += [name for name in operands if name not in reachable]
            if self.by_symbol[symbol].completed_bits < max_bits:
                return False
        return True

    def _find_incomplete_operand(self, expansion: Expansion, bits: int) -> str | None:
        slack_bits = bits - self.get_min_operand_bits(expansion)
        for symbol in expansion.symbols:
            if self.by_symbol[symbol].completed_bits < self.min_bits[symbol] + slack_bits:
                return symbol
        return None

    def _generate_batches(self, cache: SymbolCache, bits: int) -> Iterator[Batch | TerminalBatch]:
        if cache.symbol in self._terminals:
            batch_size = get_batch_size(self._rows, cache.value_type)
            yield from self._terminals[cache.symbol].generate_batches(bits, batch_size)
            return
        for expansion, expansion_bits in self.expansions[cache.symbol].items():
            yield from self.combine_operands(expansion, cache.value_type, bits - expansion_bits)

    def _reserve_capacity(self, cache: SymbolCache, n_values: int) -> None:
        capacity = len(cache.values)
        if (n_missing := cache.size + n_values - capacity) <= 0:
            return
        bytes_per_value = 8 * cache.values.shape[1] + _OVERHEAD_BYTES_PER_VALUE
        n_available = (self._max_bytes - self._n_bytes) // bytes_per_value
        if n_missing > n_available:
            self.is_full = True
            raise CacheFullError
        n_added = max(min(capacity // 2, n_available // 2), n_missing)
        self._n_bytes += n_added * bytes_per_value
        cache.set_capacity(capacity + n_added)
