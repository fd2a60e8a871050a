"""A grammar over binary trees, in which f(a, b, c) is (f, (a, (b, c)))."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from itertools import islice
from math import inf

from mdlcode.errors import MDLCodeError
from mdlcode.grammar.enumeration.token_index import (
    EscapedTokenIndex,
    FiniteTokenIndex,
    IntegerTokenIndex,
)
from mdlcode.grammar.flat import (
    FlatGrammar,
    Production,
    compute_context_bits,
    compute_min_lengths,
    iterate_productions,
    list_terminals,
)
from mdlcode.grammar.tokens import AnyToken
from mdlcode.vocabulary import Constant, Vocabulary

# A derivation's length in bits, and whether it has an escape. Not a NamedTuple, for speed.
Cost = tuple[int, bool]
# The symbols that derive a tree, each with its cost relative to the shortest of them.
State = tuple[tuple[str, Cost], ...]

_N_LISTED_INTEGERS = 255  # -127 to 127, where INT is finite; more make enumeration slower


class BinaryGrammar:
    """A grammar whose productions have one or two symbols. Each fixed token is a terminal.

    INT is indexed in closed form, if `has_integer_index`. That is impossible if another terminal
    derives numbers too, and then large integers count as escapes.
    """

    def __init__(
        self, flat: FlatGrammar, start: str, vocabulary: Vocabulary, escapes: bool
    ) -> None:
        self.start, self.escapes, self._vocabulary = start, escapes, vocabulary
        self._terminals = list_terminals(flat)
        self.symbol_by_fixed_token: dict[AnyToken, str] = {}
        self._pair_productions: dict[str, list[Production]] = {}
        binary = {symbol: list(map(self._binarise_production, flat[symbol])) for symbol in flat}
        binary |= self._pair_productions

        numeric = [name for name in self._terminals if vocabulary[name].accepts_token(Constant(0))]
        self.has_integer_index = numeric == ["INT"]
        self.token_indexes = {
            name: self._build_token_index(name)
            for name in self._terminals
            if name != "INT" or not self.has_integer_index
        }
        for token, name in self.symbol_by_fixed_token.items():
            self.token_indexes[name] = FiniteTokenIndex([(token, 0)])
        min_bits = compute_min_lengths(
            binary, lambda name: self.token_indexes.get(name, IntegerTokenIndex).min_bits
        )
        self.context_bits = compute_context_bits(binary, start, min_bits)
        self.min_bits = min_bits[start]

        # The parents of a symbol or of a pair [left][right], with the bits that each one adds.
        self._unit_parents: dict[str, list[tuple[str, int]]] = defaultdict(list)
        self.pair_parents: dict[str, dict[str, list[tuple[str, int]]]] = defaultdict(dict)
        self.left_siblings: dict[str, list[str]] = defaultdict(list)
        for symbol, (_, (left, *right), bits) in iterate_productions(binary):
            if right:
                self.pair_parents[left].setdefault(right[0], []).append((symbol, bits))
                self.left_siblings[right[0]].append(left)
            else:
                self._unit_parents[left].append((symbol, bits))

    def compute_leaf_costs(self, token: AnyToken) -> dict[str, Cost]:
        """Return the cost of `token` under each terminal that derives it."""
        costs: dict[str, Cost] = {}
        if token in self.symbol_by_fixed_token:
            costs[self.symbol_by_fixed_token[token]] = (0, False)
        for name in self._terminals:
            code, token_index = self._vocabulary[name], self.token_indexes.get(name)
            if token_index and token in token_index.bits_by_token:
                costs[name] = (token_index.bits_by_token[token], False)
            elif code.accepts_token(token):
                with suppress(MDLCodeError):  # a closed set of labels may lack it
                    is_escape = not self.escapes and token_index is not None
                    costs[name] = (code.length_bits(token), is_escape)
        return costs

    def build_state(self, costs: dict[str, Cost]) -> tuple[State, int]:
        """Close `costs` under unit productions. Return the state and its minimum bits."""
        improved = list(costs)
        for child in improved:
            bits, has_escape = costs[child]
            for parent, added_bits in self._unit_parents[child]:
                if (cost := (bits + added_bits, has_escape)) < costs.get(parent, (inf, True)):
                    costs[parent] = cost
                    improved.append(parent)
        min_bits, _ = min(costs.values())
        state = ((name, (bits - min_bits, escape)) for name, (bits, escape) in costs.items())
        return tuple(sorted(state)), min_bits

    def join_states(self, left: Mapping[str, Cost], right: Mapping[str, Cost]) -> tuple[State, int]:
        """Return the state of a pair of trees, and the bits that pairing them adds."""
        costs: dict[str, Cost] = {}
        for left_symbol, (left_bits, left_escape) in left.items():
            parents = self.pair_parents[left_symbol]
            for right_symbol in parents.keys() & right.keys():
                right_bits, right_escape = right[right_symbol]
                for parent, added_bits in parents[right_symbol]:
                    cost = (left_bits + right_bits + added_bits, left_escape or right_escape)
                    costs[parent] = min(cost, costs.get(parent, cost))
        return self.build_state(costs)

    def _build_token_index(self, terminal: str) -> FiniteTokenIndex:
        code = self._vocabulary[terminal]
        if self.escapes:
            return EscapedTokenIndex(code)
        limit = _N_LISTED_INTEGERS if terminal == "INT" else None
        return FiniteTokenIndex(islice(code.list_unescaped_tokens(), limit))

    def _binarise_production(self, production: Production) -> Production:
        symbols, fixed = list(production.symbols), self.symbol_by_fixed_token
        if production.token is not None:
            symbols.insert(0, fixed.setdefault(production.token, f"={len(fixed)}"))
        while len(symbols) > 2:
            name = " ".join(symbols[-2:])
            self._pair_productions[name] = [Production(None, tuple(symbols[-2:]), 0)]
            symbols[-2:] = [name]
        return Production(None, tuple(symbols), production.bits)
