"""A short program of any grammar, found without searching."""

from collections.abc import Callable
from math import inf

from mdlcode.errors import MDLCodeError
from mdlcode.grammar.tokens import AnyToken
from mdlcode.search.engines.general.productions import (
    ROOT,
    Derivation,
    NormalisedGrammar,
    derive_expansion,
    derive_terminal,
)
from mdlcode.search.problem import SearchProblem
from mdlcode.vocabulary import ColumnValue, Constant, Cut, Interval, Subset
from mdlcode.vocabulary.scales import NUMBERS


def derive_baseline(grammar: NormalisedGrammar, problem: SearchProblem) -> Derivation:
    """Return the shortest program over one token per terminal. LABEL is the best constant."""
    return derive_shortest(grammar, problem, lambda name: choose_token(name, problem))


def derive_shortest(
    grammar: NormalisedGrammar, problem: SearchProblem, get_token: Callable[[str], AnyToken | None]
) -> Derivation:
    """Return the shortest program over the terminals for which `get_token` gives a token."""
    derivations: dict[str, Derivation] = {}
    for name in grammar.terminals:
        if name in grammar.fixed_tokens:
            derivations[name] = derive_terminal(name, grammar.fixed_tokens[name], 0)
        elif (token := get_token(name)) is not None:
            bits = problem.code.vocabulary[name].length_bits(token)
            derivations[name] = derive_terminal(name, token, bits)
    terminal_bits = {name: step.bits for name, (step,) in derivations.items()}
    min_bits = grammar.compute_min_bits(lambda name: terminal_bits.get(name, inf))
    if min_bits[ROOT] == inf:
        raise MDLCodeError("Every program of this grammar reads a column, and the table has none.")
    for symbol, symbol_bits in min_bits.items():
        for expansion, bits in grammar.expansions[symbol].items():
            operands = expansion.symbols
            is_ready = symbol not in derivations and all(name in derivations for name in operands)
            if is_ready and bits + sum(min_bits[name] for name in operands) == symbol_bits:
                arguments = (derivations[name] for name in operands)
                derivations[symbol] = derive_expansion(expansion, arguments)
        if symbol == ROOT:
            break
    return derivations[ROOT]


def choose_token(terminal: str, problem: SearchProblem) -> AnyToken | None:
    """Return a token of `terminal`, or None if it needs a column and there is none."""
    if terminal == "LABEL":
        return problem.output_tokens[problem.compute_constant_losses(problem.group_counts).argmin()]
    if terminal in ("INT", "REAL"):
        return Constant(0)
    for name, column in problem.code.vocabulary.columns.items():
        threshold = column.thresholds[NUMBERS].base_positions[0]
        token_by_terminal: dict[str, AnyToken] = {
            "COLUMN": ColumnValue(name),
            "INTERVAL": Interval(name, threshold, threshold),
            "SUBSET": Subset(name, ("",)),
        }
        return token_by_terminal.get(terminal, Cut(name, ">", threshold))
    return None
