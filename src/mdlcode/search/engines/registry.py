"""A grammar as a choice among families, each with the engine for its pattern."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from mdlcode.grammar import Grammar
from mdlcode.grammar.rules import infer_output_types
from mdlcode.search.engines.ensemble.pattern import EnsemblePattern
from mdlcode.search.engines.expression.pattern import ExpressionPattern
from mdlcode.search.engines.general.pattern import GeneralPattern
from mdlcode.search.engines.rules.pattern import RulePattern
from mdlcode.search.engines.scorecard.pattern import ScorecardPattern
from mdlcode.search.engines.tree.pattern import TreePattern
from mdlcode.search.patterns import Rules
from mdlcode.search.problem import GrammarPattern
from mdlcode.vocabulary import OutputType

_PATTERN_MATCHERS = [
    TreePattern.match_grammar,
    RulePattern.match_grammar,
    ScorecardPattern.match_grammar,
    EnsemblePattern.match_grammar,
]
_MAX_FAMILIES = 64  # beyond this, one general engine is faster than an engine per family


class Family(NamedTuple):
    """The programs of the rule `symbol`, whose codewords have a prefix of `bits` bits."""

    symbol: str
    bits: int
    pattern: GrammarPattern

    @property
    def name(self) -> str:
        name = self.symbol.split("/")[0].removesuffix(".grammar")
        return name.removesuffix("_brier").removesuffix("_regression")


@lru_cache(maxsize=32)
def list_families(grammar: Grammar) -> list[Family]:
    return list(_generate_families(grammar.start, 0, grammar.rules, (), _MAX_FAMILIES))


def _generate_families(
    symbol: str, bits: int, rules: Rules, ancestors: tuple[str, ...], max_count: int
) -> Iterator[Family]:
    """An alternative that is a rule is searched separately; the general engine gets the rest."""
    for match_grammar in _PATTERN_MATCHERS:
        if (pattern := match_grammar(symbol, rules)) is not None:
            yield Family(symbol, bits, pattern)
            return
    alternatives, ancestors = rules[symbol].list_alternatives(), (*ancestors, symbol)
    rule_by_index = {
        index: str(head)
        for index, ((head, *_), _) in enumerate(alternatives)
        if head in rules and head not in ancestors
    }
    if len(rule_by_index) > max_count or len(ancestors) > _MAX_FAMILIES:
        rule_by_index = {}
    for index, name in rule_by_index.items():
        yield from _generate_families(
            name, bits + alternatives[index][1], rules, ancestors, max_count // len(rule_by_index)
        )
    if remaining := [index for index in range(len(alternatives)) if index not in rule_by_index]:
        is_numeric = infer_output_types(rules, symbol) == {OutputType.NUMBER}
        pattern_type = ExpressionPattern if is_numeric else GeneralPattern
        yield Family(symbol, bits, pattern_type(symbol, remaining))
