"""A normal form with at most one call in each production, and shortest derivations in it."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from heapq import heappop, heappush
from math import inf
from typing import NamedTuple

from mdlcode.grammar.rules import Rule, Template
from mdlcode.grammar.tokens import AnyToken, fold_tokens


class Production(NamedTuple):
    """A token and the symbols of its arguments. Without a token, it expands to its symbols."""

    token: AnyToken | None
    symbols: tuple[str, ...]
    bits: int


# A symbol that is not a key is a terminal. One that begins with # names a nested subexpression.
FlatGrammar = Mapping[str, list[Production]]


def flatten_rules(rules: Mapping[str, Rule], start: str) -> FlatGrammar:
    """Return the symbols reachable from `start`. Production i of a rule is its alternative i."""
    flat: dict[str, list[Production]] = {}
    nested_symbols: dict[Production, str] = {}

    def get_symbol(production: Production) -> str:
        if production.token is None:
            return production.symbols[0]
        return nested_symbols.setdefault(production, f"#{len(nested_symbols)}")

    def flatten_template(template: Template, bits: int) -> Production:
        def flatten_item(index: int, arguments: list[Production]) -> Production:
            item = template[index]
            if isinstance(item, str):
                return Production(None, (item,), 0)
            return Production(item, tuple(map(get_symbol, arguments)), 0)

        return fold_tokens(template, flatten_item)._replace(bits=bits)

    queue = [start]
    for symbol in queue:
        if symbol in rules and symbol not in flat:
            rule = rules[symbol]
            flat[symbol] = [flatten_template(*pair) for pair in rule.list_alternatives()]
            for template in rule.templates:
                queue += (item for item in template if isinstance(item, str))
    return flat | {symbol: [production] for production, symbol in nested_symbols.items()}


def list_terminals(flat: FlatGrammar) -> list[str]:
    used = (symbol for _, production in iterate_productions(flat) for symbol in production.symbols)
    return [symbol for symbol in dict.fromkeys(used) if symbol not in flat]


def iterate_productions(flat: FlatGrammar) -> Iterator[tuple[str, Production]]:
    return ((symbol, production) for symbol in flat for production in flat[symbol])


def compute_min_lengths(
    flat: FlatGrammar,
    get_terminal_length: Callable[[str], float],
    get_production_length: Callable[[Production], float] = lambda production: production.bits,
) -> dict[str, float]:
    """Return the length of each symbol's shortest derivation, or inf if it has none.

    This is Knuth's generalisation of Dijkstra's algorithm. Keys are in the order finalised.
    """
    productions = list(iterate_productions(flat))
    dependent_indices = defaultdict(list)
    n_unresolved = [len(production.symbols) for _, production in productions]
    heap: list[tuple[float, str]] = []
    for index, (symbol, production) in enumerate(productions):
        for child in production.symbols:
            dependent_indices[child].append(index)
        if not production.symbols:
            heappush(heap, (get_production_length(production), symbol))
    for terminal in list_terminals(flat):
        heappush(heap, (get_terminal_length(terminal), terminal))
    min_lengths: dict[str, float] = {}
    while heap:
        length, symbol = heappop(heap)
        if symbol in min_lengths:
            continue
        min_lengths[symbol] = length
        for index in dependent_indices[symbol]:
            n_unresolved[index] -= 1
            if not n_unresolved[index]:
                parent, production = productions[index]
                child_length = sum(min_lengths[child] for child in production.symbols)
                heappush(heap, (get_production_length(production) + child_length, parent))
    return min_lengths | {symbol: inf for symbol in flat if symbol not in min_lengths}


def compute_context_bits(
    flat: FlatGrammar, start: str, min_bits: Mapping[str, float]
) -> dict[str, int]:
    """Return, for each symbol that occurs in a program, the minimum bits outside its subtree."""
    context_bits: dict[str, int] = {}
    heap = [(0, start)] if min_bits[start] < inf else []
    while heap:
        bits, symbol = heappop(heap)
        if symbol in context_bits:
            continue
        context_bits[symbol] = bits
        for production in flat.get(symbol, ()):
            total = bits + production.bits + sum(min_bits[child] for child in production.symbols)
            for child in production.symbols if total < inf else ():
                heappush(heap, (int(total - min_bits[child]), child))
    return context_bits
