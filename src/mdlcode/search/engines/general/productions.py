"""A grammar without unit productions between rules, and derivations in it."""

from collections.abc import Callable, Iterable, Sequence
from heapq import heappop, heappush
from typing import NamedTuple

from mdlcode.grammar.flat import Production, compute_min_lengths, flatten_rules
from mdlcode.grammar.primitives import ValueType, get_argument_types
from mdlcode.grammar.tokens import AnyToken, Call, Tokens
from mdlcode.search.patterns import Rules

ROOT = "<root>"
_COMMUTATIVE = {"and", "or", "xor", "eq", "add", "mul", "min", "max"}


class Expansion(NamedTuple):
    """The right side of a production: a call and its argument symbols, or a single terminal."""

    call: Call | None
    symbols: tuple[str, ...]

    @property
    def is_symmetric(self) -> bool:
        """Whether swapping its arguments gives another derivation with the same values."""
        return bool(self.call and self.call.name in _COMMUTATIVE and len(set(self.symbols)) == 1)


class Step(NamedTuple):
    """One token of a derivation. `bits` is the length of a terminal's own codeword."""

    expansion: Expansion
    token: AnyToken
    bits: int = 0


Derivation = tuple[Step, ...]  # in prefix order
DerivationGetter = Callable[[int], Derivation]  # by index into a batch of values


def derive_terminal(terminal: str, token: AnyToken, bits: int) -> Derivation:
    return (Step(Expansion(None, (terminal,)), token, bits),)


def derive_expansion(expansion: Expansion, arguments: Iterable[Derivation]) -> Derivation:
    head = (Step(expansion, expansion.call),) if expansion.call else ()
    return (*head, *(step for argument in arguments for step in argument))


def get_tokens(derivation: Derivation) -> Tokens:
    return tuple(step.token for step in derivation)


class NormalisedGrammar:
    """``expansions[symbol]`` maps each expansion of a symbol to the bits that select it.

    A token written in the grammar becomes a terminal of 0 bits, listed in `fixed_tokens`.
    """

    def __init__(self, rules: Rules, symbol: str, alternatives: Sequence[int]) -> None:
        """Define ROOT as the alternatives of `symbol` whose indices are in `alternatives`."""
        self._productions = dict(flatten_rules(rules, symbol))
        self._productions[ROOT] = [self._productions[symbol][index] for index in alternatives]
        self._terminal_by_token: dict[AnyToken, str] = {}
        self.expansions: dict[str, dict[Expansion, int]] = {}
        self.types = {ROOT: ValueType.LABEL}
        reachable = [ROOT]
        for name in reachable:
            self.expansions[name], value_type = self._find_expansions(name), self.types[name]
            for call, symbols in self.expansions[name]:
                types = get_argument_types(call.name, value_type) if call else [value_type]
                for argument, argument_type in zip(symbols, types, strict=True):
                    reachable += [argument] if argument not in self.types else []
                    self.types[argument] = argument_type
        self.terminals = [name for name in reachable if name not in self._productions]
        self.fixed_tokens = {name: token for token, name in self._terminal_by_token.items()}

    def compute_min_bits(self, get_terminal_bits: Callable[[str], float]) -> dict[str, float]:
        """Return each symbol's minimum length. A symbol follows those of its shortest expansion."""
        productions = {
            symbol: [Production(*expansion, bits) for expansion, bits in expansions.items()]
            for symbol, expansions in self.expansions.items()
            if symbol in self._productions
        }
        return compute_min_lengths(productions, get_terminal_bits)

    def has_calls(self, symbol: str) -> bool:
        return any(expansion.call for expansion in self.expansions[symbol])

    def list_symbols(self, derivation: Derivation, symbol: str = ROOT) -> list[str]:
        """Return the symbol that each step expands, if `derivation` starts from `symbol`."""
        symbols, stack = [], [symbol]
        for step in derivation:
            symbols.append(stack.pop())
            stack += reversed(step.expansion.symbols) if step.expansion.call else ()
        return symbols

    def count_bits(self, derivation: Derivation, symbol: str = ROOT) -> int:
        steps = zip(self.list_symbols(derivation, symbol), derivation, strict=True)
        return sum(self.expansions[name][step.expansion] + step.bits for name, step in steps)

    def can_derive(self, symbol: str, derivation: Derivation) -> bool:
        return derivation[0].expansion in self.expansions[symbol]

    def _find_expansions(self, symbol: str) -> dict[Expansion, int]:
        """Follow the unit productions from `symbol` with Dijkstra's algorithm."""
        expansions: dict[Expansion, int] = {}
        visited, heap = set(), [(0, symbol)]
        while heap:
            path_bits, name = heappop(heap)
            if name in visited:
                continue
            visited.add(name)
            if name not in self._productions:
                expansions[Expansion(None, (name,))] = path_bits
            for token, symbols, production_bits in self._productions.get(name, ()):
                bits = path_bits + production_bits
                if isinstance(token, Call):
                    expansion = Expansion(token, symbols)
                    expansions[expansion] = min(bits, expansions.get(expansion, bits))
                elif token is None:
                    heappush(heap, (bits, symbols[0]))
                else:
                    new_name = f"={len(self._terminal_by_token)}"
                    heappush(heap, (bits, self._terminal_by_token.setdefault(token, new_name)))
        return expansions
