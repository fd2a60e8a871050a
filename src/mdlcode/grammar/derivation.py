"""Conversion between a program's tokens and its shortest codeword."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from bitarray import bitarray

from mdlcode.errors import MDLCodeError
from mdlcode.grammar.flat import Production, flatten_rules, iterate_productions, list_terminals
from mdlcode.grammar.formatter import format_inline
from mdlcode.grammar.literals import check_integer_size
from mdlcode.grammar.rules import Rule, TemplateItem
from mdlcode.grammar.tokens import (
    AnyToken,
    Call,
    Tokens,
    check_program_size,
    find_argument_indices,
    find_subtree_ends,
)
from mdlcode.vocabulary import ColumnValue, Constant, Cut, Label, Vocabulary

_MAX_EXCERPT_LENGTH = 200  # characters of a program that an error quotes
_CUT_CALLS = (Call("gt", 2), Call("le", 2))
_COMPARISON_SIZE = 3  # tokens in a comparison of two leaves


class _Derivation(NamedTuple):
    """The length of a subtree under one symbol, and the first step of that derivation."""

    bits: int
    step: int | bitarray  # a rule's alternative index, or a terminal's codeword


# The shortest derivation of one subtree from each symbol that derives it.
_Derivations = dict[str, _Derivation]


class Deriver:
    """Finds the shortest derivation by dynamic programming over subtrees, bottom-up."""

    def __init__(self, rules: Mapping[str, Rule], start: str, vocabulary: Vocabulary) -> None:
        self._rules, self._start, self._vocabulary = rules, start, vocabulary
        self.flat = flatten_rules(rules, start)
        self._terminals = list_terminals(self.flat)
        self._productions_by_head: dict[TemplateItem, list[tuple[str, int, Production]]]
        self._productions_by_head = defaultdict(list)
        for symbol, productions in self.flat.items():
            for alternative, production in enumerate(productions):
                head = production.token or production.symbols[0]
                self._productions_by_head[head].append((symbol, alternative, production))

    def encode_tokens(self, tokens: Tokens, is_parsed: bool = False) -> bitarray:
        """If `is_parsed`, a column compared with a number may also be derived as a condition."""
        ends = find_subtree_ends(tokens)
        chart: list[_Derivations] = [{} for _ in tokens]
        for index in reversed(range(len(tokens))):
            token = tokens[index]
            if isinstance(token, Label):
                token = self._vocabulary.labels.restore_type(token)
            cut = _match_cut(tokens[index : index + _COMPARISON_SIZE]) if is_parsed else None
            arguments = [chart[start] for start in find_argument_indices(index, ends)]
            chart[index] = self._derive_subtree(token, cut or token, arguments)
        if self._start not in chart[0]:
            raise self._make_error(_find_underivable_subtree(tokens, ends, chart), is_parsed)
        return self._concatenate_codewords(chart, ends)

    def read_tokens(self, bits: bitarray, position: int) -> tuple[Tokens, int]:
        """Return the program whose codeword begins at `position`, and the position after it."""
        tokens: list[AnyToken] = []
        stack = [(self._start, 0)]
        while stack:
            symbol, depth = stack.pop()
            check_program_size(len(tokens) + 1, depth)
            if symbol not in self.flat:
                token, position = self._vocabulary[symbol].read(bits, position)
                if symbol == "INT":
                    check_integer_size(token.value)
                tokens.append(token)
                continue
            alternative = 0
            if symbol in self._rules:
                alternative, position = self._rules[symbol].code.read(bits, position)
            token, symbols, _ = self.flat[symbol][alternative]
            tokens += [token] if token else []
            stack += ((child, depth + bool(token)) for child in reversed(symbols))
        return tuple(tokens), position

    def _concatenate_codewords(self, chart: list[_Derivations], ends: list[int]) -> bitarray:
        codeword, stack = bitarray(), [(self._start, 0)]
        while stack:
            symbol, index = stack.pop()
            step = chart[index][symbol].step
            if isinstance(step, bitarray):
                codeword += step
                continue
            if symbol in self._rules:
                codeword += self._rules[symbol].code.encode(step)
            production = self.flat[symbol][step]
            starts = find_argument_indices(index, ends) if production.token else [index]
            stack += reversed(list(zip(production.symbols, starts, strict=True)))
        return codeword

    def _derive_subtree(
        self, token: AnyToken, leaf: AnyToken, arguments: list[_Derivations]
    ) -> _Derivations:
        """Derive the subtree at `token`. Terminals are matched against `leaf`."""
        best: _Derivations = {}
        for terminal in () if isinstance(leaf, Call) else self._terminals:
            if isinstance(codeword := self._encode_leaf(terminal, leaf), bitarray):
                best[terminal] = _Derivation(len(codeword), codeword)
        improved = list(best)

        def relax_symbol(symbol: str, derivation: _Derivation) -> None:
            # Ties in length go to the earlier alternative.
            if symbol not in best or derivation < best[symbol]:
                best[symbol] = derivation
                improved.append(symbol)

        for symbol, alternative, (_, children, bits) in self._productions_by_head.get(token, ()):
            if all(map(dict.__contains__, arguments, children)):
                pairs = zip(arguments, children, strict=True)
                argument_bits = sum(argument[child].bits for argument, child in pairs)
                relax_symbol(symbol, _Derivation(bits + argument_bits, alternative))
        for child in improved:
            for symbol, alternative, production in self._productions_by_head.get(child, ()):
                relax_symbol(symbol, _Derivation(production.bits + best[child].bits, alternative))
        return best

    def _encode_leaf(self, terminal: str, leaf: AnyToken) -> bitarray | MDLCodeError | None:
        """Return the codeword, the reason why there is none, or None for another token type."""
        code = self._vocabulary[terminal]
        try:
            return code.encode(leaf) if code.accepts_token(leaf) else None
        except MDLCodeError as error:
            return error

    def _make_error(self, subtree: Tokens, is_parsed: bool) -> MDLCodeError:
        """Explain why the grammar cannot derive `subtree`."""
        leaves = list(subtree) if len(subtree) <= _COMPARISON_SIZE else []
        if is_parsed and (cut := _match_cut(subtree)):
            leaves.append(cut)
        for leaf in leaves:
            for terminal in self._terminals:
                if isinstance(error := self._encode_leaf(terminal, leaf), MDLCodeError):
                    return error
        heads = {production.token for _, production in iterate_productions(self.flat)}
        hint = ""
        if isinstance(head := subtree[0], Call) and head not in heads:
            hint = f" It has no {head.name}."
            if head.name in ("lt", "ge", "eq"):
                hint += ' A condition is written x > 3, x <= 3, x = "text" or x is missing.'
        excerpt = format_inline(subtree)[:_MAX_EXCERPT_LENGTH]
        return MDLCodeError(f"The grammar does not derive {excerpt}.{hint}")


def _find_underivable_subtree(tokens: Tokens, ends: list[int], chart: list[_Derivations]) -> Tokens:
    """Return a minimal subtree with no derivation. A comparison of two leaves is not split."""
    index = 0
    while ends[index] - index != _COMPARISON_SIZE:
        underivable = [start for start in find_argument_indices(index, ends) if not chart[start]]
        if not underivable:
            break
        index = underivable[0]
    return tokens[index : ends[index]]


def _match_cut(tokens: Tokens) -> Cut | None:
    match tokens:
        case (Call() as call, ColumnValue(column), Constant(int() | float() as value)) if (
            call in _CUT_CALLS
        ):
            return Cut(column, ">" if call.name == "gt" else "<=", value)
    return None
