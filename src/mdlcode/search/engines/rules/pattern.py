"""Matching a grammar's productions to the rule list or rule set engine."""

from collections.abc import Iterable
from dataclasses import dataclass

from mdlcode.grammar.rules import Template
from mdlcode.grammar.tokens import AND, IF, OR, Call, Tokens
from mdlcode.search.config import EngineConfig
from mdlcode.search.engines.rules.code_lengths import (
    UNLIMITED_COUNT,
    RepetitionCodeLengths,
    RuleCodeLengths,
)
from mdlcode.search.engines.rules.engine import RuleEngine
from mdlcode.search.patterns import Rules, expand_alternatives, match_condition_forms
from mdlcode.search.problem import SearchProblem, Solution, list_constant_solutions


@dataclass(frozen=True)
class RulePattern:
    """``list: LABEL | if(rule, LABEL, list)`` or ``set: LABEL | if(rules, LABEL, LABEL)``."""

    code: RuleCodeLengths

    supported_options = ("max_conditions", "per_branch")
    handles_row_loss = False

    @classmethod
    def match_grammar(cls, symbol: str, rules: Rules) -> "RulePattern | None":
        match sorted(expand_alternatives(symbol, rules), key=lambda pair: len(pair[0])):
            case [(("LABEL",), leaf_bits), ((call, *condition, "LABEL", default), if_bits)] if (
                call == IF and default in (symbol, "LABEL")
            ):
                is_ordered = default == symbol
            case _:
                return None
        rule, disjunction = tuple(condition), RepetitionCodeLengths()
        if not is_ordered:
            rule, disjunction = _match_repetition(OR, rule, rules)
        literal, conjunction = _match_repetition(AND, rule, rules)
        if not (forms := match_condition_forms(literal, rules)):
            return None
        return cls(
            RuleCodeLengths(is_ordered, leaf_bits, if_bits, disjunction, conjunction, tuple(forms))
        )

    def get_baseline_solutions(self, problem: SearchProblem) -> Iterable[Solution]:
        return list_constant_solutions(problem, problem.output_bits + self.code.leaf_bits)

    def count_branches(self, tokens: Tokens) -> int:
        return tokens.count(IF) + tokens.count(OR)

    def is_allowed(self, tokens: Tokens) -> bool:
        return True

    def create_engine(self, problem: SearchProblem, config: EngineConfig) -> RuleEngine:
        return RuleEngine(self.code, problem, config)


def _match_repetition(
    operator: Call, template: Template, rules: Rules
) -> tuple[Template, RepetitionCodeLengths]:
    """Match `template` as items joined by `operator`, or else as one item. Return the item."""
    match template:
        case [str(symbol)] if symbol in rules and len(rules[symbol].templates) == 2:
            alternatives = sorted(expand_alternatives(symbol, rules), key=lambda pair: len(pair[0]))
            (item, item_bits), (joined, join_bits) = alternatives
            repetition = RepetitionCodeLengths(item_bits, join_bits, UNLIMITED_COUNT)
            if joined == (operator, *item, symbol):
                return item, repetition
            if joined == (operator, symbol, *item):
                return item, repetition._replace(is_left_associative=True)
            if joined == (operator, symbol, symbol):
                return item, repetition._replace(next_bits=join_bits + item_bits)
            if joined == (operator, *item, *item) and join_bits >= item_bits:
                return item, repetition._replace(next_bits=join_bits - item_bits, max_items=2)
    return template, RepetitionCodeLengths()
