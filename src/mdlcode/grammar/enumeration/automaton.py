"""An unambiguous grammar that derives each program once, at the length of its shortest codeword.

The state of a pair of trees follows from the states of the two, so states serve as the symbols of
an unambiguous grammar. This is the determinisation of a weighted tree automaton. There may be
infinitely many states, so it keeps those that occur in a program of at most `max_bits`.
"""

from collections import defaultdict
from collections.abc import Iterator
from heapq import heappop, heappush
from math import inf

from mdlcode.errors import MDLCodeError
from mdlcode.grammar.enumeration.binary_grammar import BinaryGrammar, Cost, State
from mdlcode.grammar.enumeration.token_index import (
    EscapedTokenIndex,
    FiniteTokenIndex,
    IntegerTokenIndex,
    TokenIndex,
)
from mdlcode.grammar.flat import Production
from mdlcode.grammar.tokens import AnyToken, Tokens, find_argument_indices, find_subtree_ends

START = "start"
_MAX_TRANSITIONS = 300_000  # limits the time spent on a highly ambiguous grammar

# A nonterminal with a production index, or a terminal with a token's length in bits.
DerivationStep = tuple[str, int]


class Automaton:
    """`productions` and `token_indexes` are the unambiguous grammar.

    `is_complete` is true if `max_bits` excluded no state.
    """

    def __init__(self, grammar: BinaryGrammar, max_bits: int) -> None:
        self._grammar, self._max_bits = grammar, max_bits
        self.is_complete = True
        self.productions: dict[str, list[Production]] = {START: []}
        self.token_indexes: dict[str, TokenIndex] = {}
        self._name_by_state: dict[State, str] = {}
        self._costs_by_name: dict[str, dict[str, Cost]] = {}
        self._heap: list[tuple[float, str]] = []
        self._leaf_steps: dict[AnyToken, DerivationStep] = {}
        self._transitions: dict[tuple[str, ...], DerivationStep | None] = {}
        self._start_alternatives: dict[str, int] = {}
        self._add_leaf_states()
        self._add_pair_states()

    def derive_program(self, tokens: Tokens) -> list[DerivationStep] | None:
        """Return the derivation bottom-up, from the last token, or None if it has an escape."""
        steps: list[DerivationStep] = []
        ends = find_subtree_ends(tokens)
        # Each argument but the last is the left child of a pair.
        left_children = {
            start
            for index in range(len(tokens))
            for start in find_argument_indices(index, ends)[:-1]
        }
        stack: list[str] = []

        def apply_transition(n_children: int) -> bool:
            step = self._transitions.get(tuple(stack.pop() for _ in range(n_children)))
            if step is not None:
                steps.append(step)
                stack.append(step[0])
            return step is not None

        for index in reversed(range(len(tokens))):
            if (leaf_step := self._find_leaf_step(tokens[index])) is None:
                return None
            steps.append(leaf_step)
            stack.append(leaf_step[0])
            n_pairs = (ends[index] > index + 1) + (index in left_children)
            if not all(map(apply_transition, [1] + [2] * n_pairs)):
                return None
        alternative = self._start_alternatives.get(stack[0])
        return None if alternative is None else [*steps, (START, alternative)]

    def _find_leaf_step(self, token: AnyToken) -> DerivationStep | None:
        if token in self._leaf_steps:
            return self._leaf_steps[token]
        costs = self._grammar.compute_leaf_costs(token)
        if self._grammar.has_integer_index and "INT" in costs:
            return "INT", costs["INT"][0]
        return None

    def _add_leaf_states(self) -> None:
        """Partition the tokens by state, and make each subset a terminal."""
        grammar = self._grammar
        tokens_by_state: dict[State, list[tuple[AnyToken, int]]] = defaultdict(list)
        for token in dict.fromkeys(self._generate_tokens()):
            state, bits = grammar.build_state(grammar.compute_leaf_costs(token))
            tokens_by_state[state].append((token, bits))
        for state, tokens in tokens_by_state.items():
            name = f"terminal {len(self.token_indexes)}"
            self._leaf_steps |= {token: (name, bits) for token, bits in tokens}
            self._add_terminal(name, FiniteTokenIndex(tokens), state)
        if grammar.has_integer_index:
            fixed_tokens = grammar.symbol_by_fixed_token
            excluded = [
                token for token in fixed_tokens if "INT" in grammar.compute_leaf_costs(token)
            ]
            state, _ = grammar.build_state({"INT": (0, False)})
            self._add_terminal("INT", IntegerTokenIndex(excluded), state)

    def _generate_tokens(self) -> Iterator[AnyToken]:
        for name, token_index in self._grammar.token_indexes.items():
            if not isinstance(token_index, EscapedTokenIndex):
                yield from token_index.bits_by_token
            elif name in self._grammar.context_bits:
                max_token_bits = self._max_bits - self._grammar.context_bits[name]
                for bits in range(max_token_bits + 1):
                    yield from token_index.get_tokens(bits)
                self.is_complete &= token_index.max_bits <= max_token_bits

    def _add_terminal(self, name: str, token_index: TokenIndex, state: State) -> None:
        self.token_indexes[name] = token_index
        self._add_production(state, Production(None, (name,), 0), token_index.min_bits)

    def _add_production(self, state: State, production: Production, min_bits: float) -> None:
        """Add a production of `state`, unless no program within `max_bits` can use it."""
        context = self._grammar.context_bits
        outside = (bits + context.get(name, inf) for name, (bits, escape) in state if not escape)
        if (min_outside_bits := min(outside, default=inf)) == inf:
            return
        if min_bits + min_outside_bits > self._max_bits:
            self.is_complete = False
            return
        if state not in self._name_by_state:
            name = self._name_by_state[state] = str(len(self._name_by_state))
            self._costs_by_name[name], self.productions[name] = dict(state), []
        name = self._name_by_state[state]
        self._transitions[production.symbols] = (name, len(self.productions[name]))
        self.productions[name].append(production)
        heappush(self._heap, (min_bits, name))

    def _add_pair_states(self) -> None:
        """Visit states by the length of their shortest trees, and pair each with earlier ones."""
        min_bits: dict[str, float] = {}
        states_by_symbol: dict[str, list[str]] = defaultdict(list)
        while self._heap:
            bits, name = heappop(self._heap)
            if name in min_bits:
                continue
            min_bits[name] = bits
            self._add_start_production(name)
            for symbol in self._costs_by_name[name]:
                states_by_symbol[symbol].append(name)
            for left, right in self._list_pairs(name, states_by_symbol):
                if (left, right) not in self._transitions:
                    self._transitions[left, right] = None
                    state, added_bits = self._grammar.join_states(
                        self._costs_by_name[left], self._costs_by_name[right]
                    )
                    total = min_bits[left] + min_bits[right] + added_bits
                    self._add_production(state, Production(None, (left, right), added_bits), total)
            if len(self._transitions) > _MAX_TRANSITIONS:
                raise MDLCodeError(
                    f"The grammar is too ambiguous to count programs of up to {self._max_bits} "
                    "bits. Lower max_bits, or make its rules overlap less."
                )

    def _add_start_production(self, name: str) -> None:
        bits, has_escape = self._costs_by_name[name].get(self._grammar.start, (0, True))
        if not has_escape:
            self._start_alternatives[name] = len(self.productions[START])
            self.productions[START].append(Production(None, (name,), bits))

    def _list_pairs(self, name: str, states: dict[str, list[str]]) -> list[tuple[str, str]]:
        """Return the pairs of visited `states` that include `name` and match a production."""
        grammar, symbols = self._grammar, self._costs_by_name[name]
        rights = (right for symbol in symbols for right in grammar.pair_parents[symbol])
        lefts = (left for symbol in symbols for left in grammar.left_siblings.get(symbol, ()))
        pairs = [(name, right) for symbol in dict.fromkeys(rights) for right in states[symbol]]
        return pairs + [(left, name) for symbol in dict.fromkeys(lefts) for left in states[symbol]]
