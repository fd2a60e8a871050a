"""Counting, enumeration, ranking and unranking of an automaton's programs at each length.

A *group* is the set of a symbol's trees of one length. It is a union of *decompositions*, each of
which is another group or the product of two. Trees are ordered by decomposition, then by the
first group, then by the second.
"""

from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from itertools import chain, takewhile
from math import inf, prod
from typing import Any

from mdlcode.grammar.enumeration.automaton import START, Automaton
from mdlcode.grammar.flat import Production, compute_context_bits, compute_min_lengths
from mdlcode.grammar.tokens import Tokens

Group = tuple[str, int]  # a symbol and a length in bits
Decomposition = list[Group]
GroupList = tuple[Group, Any] | None  # a linked list, so that branches can share a suffix

_MAX_BATCH_SIZE = 4096  # larger batches enumerate faster, and delay the first program
_MAX_CACHED_TOKENS = 4_000_000  # about 32 MB; a smaller cache recomputes more groups


class ProgramEnumerator:
    """The programs of one automaton. None is longer than `max_bits`."""

    def __init__(self, automaton: Automaton) -> None:
        self.is_complete = automaton.is_complete
        self._automaton, self._token_indexes = automaton, automaton.token_indexes
        self._min_bits = compute_min_lengths(
            automaton.productions, lambda name: self._token_indexes[name].min_bits
        )
        self._context_bits = compute_context_bits(automaton.productions, START, self._min_bits)
        self._productions = {
            symbol: productions
            for symbol, productions in automaton.productions.items()
            if symbol in self._context_bits
        }
        self._counts: dict[str, dict[int, int]] = {symbol: {} for symbol in self._context_bits}
        self._counting_order = list(TopologicalSorter(self._find_dependencies()).static_order())
        self._counted_bits = -1
        self._cache: dict[Group, list[Tokens]] = {}
        self._n_cached_tokens = 0
        self.max_bits = self._compute_max_bits() if self.is_complete else inf

    def count_programs(self, bits: int) -> int:
        while self._counted_bits < bits:
            self._count_groups(self._counted_bits + 1)
            self._counted_bits += 1
        return self._counts.get(START, {}).get(bits, 0)

    def generate_programs(self, bits: int) -> Iterator[Tokens]:
        return chain.from_iterable(
            self._generate_batches(bits) if self.count_programs(bits) else ()
        )

    def unrank_program(self, bits: int, index: int) -> Tokens:
        """Return the program at `index` among those of length `bits`."""
        self.count_programs(bits)
        tokens, stack = [], [((START, bits), index)]
        while stack:
            (symbol, length), index = stack.pop()
            if symbol in self._token_indexes:
                tokens.append(self._token_indexes[symbol].get_token(length, index))
                continue
            for decomposition in self._generate_decompositions((symbol, length)):
                if index < (size := self._count_trees(decomposition)):
                    break
                index -= size
            for child in reversed(decomposition):
                index, child_index = divmod(index, self._count_trees([child]))
                stack.append((child, child_index))
        return tuple(tokens)

    def rank_program(self, tokens: Tokens, bits: int) -> int | None:
        """Return a program's index among those of length `bits`, or None if it has an escape."""
        if (steps := self._automaton.derive_program(tokens)) is None:
            return None
        self.count_programs(bits)
        leaves = reversed(tokens)
        stack: list[tuple[Group, int]] = []
        for symbol, step in steps:
            if symbol in self._token_indexes:
                index = self._token_indexes[symbol].get_index(step, next(leaves))
                stack.append(((symbol, step), index))
                continue
            production, decomposition, index = self._productions[symbol][step], [], 0
            for _ in production.symbols:
                child, child_index = stack.pop()
                decomposition.append(child)
                index = index * self._count_trees([child]) + child_index
            group = (symbol, production.bits + sum(length for _, length in decomposition))
            preceding = takewhile(decomposition.__ne__, self._generate_decompositions(group))
            stack.append((group, index + sum(map(self._count_trees, preceding))))
        _, index = stack.pop()
        return index

    def clear_cache(self) -> None:
        self._cache, self._n_cached_tokens = {}, 0

    def _find_dependencies(self) -> dict[str, list[str]]:
        """Return the children that each symbol needs counted first in one `_count_groups` call."""
        dependencies: dict[str, list[str]] = {symbol: [] for symbol in self._context_bits}
        for symbol, productions in self._productions.items():
            for _, children, bits in productions:
                total = (
                    self._context_bits[symbol]
                    + bits
                    + sum(map(self._min_bits.__getitem__, children))
                )
                dependencies[symbol] += (
                    child
                    for child in children
                    if total - self._min_bits[child] == self._context_bits[child]
                )
        return dependencies

    def _compute_max_bits(self) -> float:
        children = {
            symbol: [child for production in productions for child in production.symbols]
            for symbol, productions in self._productions.items()
        }
        max_bits = {name: index.max_bits for name, index in self._token_indexes.items()}
        try:
            for symbol in TopologicalSorter(children).static_order():
                if symbol in self._productions:
                    max_bits[symbol] = max(
                        production.bits + sum(map(max_bits.__getitem__, production.symbols))
                        for production in self._productions[symbol]
                    )
        except CycleError:
            return inf
        return max_bits.get(START, -inf)

    def _count_groups(self, program_bits: int) -> None:
        """Count each symbol at the greatest length that it has in a program of `program_bits`."""
        for symbol in self._counting_order:
            bits = program_bits - self._context_bits[symbol]
            if bits < self._min_bits[symbol]:
                continue
            if symbol in self._token_indexes:
                size = self._token_indexes[symbol].count_tokens(bits)
            else:
                size = sum(map(self._count_trees, self._generate_decompositions((symbol, bits))))
            if size:
                self._counts[symbol][bits] = size

    def _generate_decompositions(self, group: Group) -> Iterator[Decomposition]:
        symbol, bits = group
        for production in self._productions[symbol]:
            yield from self._split_length(production, bits - production.bits)

    def _split_length(self, production: Production, bits: int) -> list[Decomposition]:
        """Return the non-empty decompositions that divide `bits` among the children."""
        left, right = production.symbols[0], production.symbols[-1]
        right_counts = self._counts[right]
        if len(production.symbols) == 1:
            return [[(right, bits)]] if bits in right_counts else []
        return [
            [(left, left_bits), (right, bits - left_bits)]
            for left_bits in self._counts[left]
            if bits - left_bits in right_counts
        ]

    def _count_trees(self, decomposition: Decomposition) -> int:
        return prod(self._counts[symbol][bits] for symbol, bits in decomposition)

    def _generate_batches(self, bits: int) -> Iterator[list[Tokens]]:
        """Expand the leftmost group until the product of the remaining groups fits in a batch."""
        stack: list[Iterator[tuple[Tokens, GroupList]]] = [iter([((), ((START, bits), None))])]
        while stack:
            if (entry := next(stack[-1], None)) is None:
                stack.pop()
                continue
            prefix, remaining = entry
            groups, unread, size = [], remaining, 1
            while unread and size <= _MAX_BATCH_SIZE:
                (symbol, length), unread = unread
                groups.append((symbol, length))
                size *= self._counts[symbol][length]
            if size > _MAX_BATCH_SIZE:
                assert remaining is not None
                stack.append(self._expand_group(prefix, *remaining))
            else:
                yield self._multiply_groups(prefix, groups)

    def _multiply_groups(self, prefix: Tokens, groups: list[Group]) -> list[Tokens]:
        suffixes: list[Tokens] = [()]
        for group in reversed(groups[1:]):
            suffixes = [tree + suffix for tree in self._list_trees(group) for suffix in suffixes]
        heads = [prefix + tree for tree in self._list_trees(groups[0])] if groups else [prefix]
        return [head + suffix for head in heads for suffix in suffixes] if groups[1:] else heads

    def _expand_group(
        self, prefix: Tokens, group: Group, remaining: GroupList
    ) -> Iterator[tuple[Tokens, GroupList]]:
        symbol, bits = group
        if symbol in self._token_indexes:
            for token in self._token_indexes[symbol].get_tokens(bits):
                yield (*prefix, token), remaining
            return
        for left, *right in self._generate_decompositions(group):
            yield prefix, (left, (right[0], remaining) if right else remaining)

    def _list_trees(self, root: Group) -> list[Tokens]:
        """Return the trees of a group that fits in a batch, as its children then do too."""
        if root in self._cache:
            return self._cache[root]
        if self._n_cached_tokens > _MAX_CACHED_TOKENS:
            self.clear_cache()
        cache, stack = self._cache, [root]
        while stack:
            symbol, bits = group = stack.pop()
            if group in cache:
                continue
            if symbol in self._token_indexes:
                cache[group] = [(token,) for token in self._token_indexes[symbol].get_tokens(bits)]
                continue
            decompositions = list(self._generate_decompositions(group))
            if uncached := [child for child in chain(*decompositions) if child not in cache]:
                stack += (group, *uncached)
                continue
            trees: list[Tokens] = []
            for left, *right in decompositions:
                suffixes = cache[right[0]] if right else [()]
                trees += [tree + suffix for tree in cache[left] for suffix in suffixes]
            cache[group] = trees
            self._n_cached_tokens += sum(map(len, trees))
        return cache[root]
