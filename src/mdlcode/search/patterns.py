"""Helpers for matching a grammar's rules to a pattern that has a specialised engine."""

from collections import deque
from collections.abc import Mapping
from typing import NamedTuple

from mdlcode.grammar.primitives import ValueType
from mdlcode.grammar.rules import TERMINAL_TYPES, Rule, Template
from mdlcode.grammar.tokens import NOT

Rules = Mapping[str, Rule]


class ConditionForm(NamedTuple):
    """One derivation of a condition: a terminal, possibly negated, after `bits` of choices."""

    terminal: str
    negated: bool = False
    bits: int = 0


def match_condition_forms(template: Template, rules: Rules) -> list[ConditionForm] | None:
    """Return the shortest derivation of each form, if `template` derives only single conditions."""
    min_bits: dict[tuple[str, bool], int] = {}
    pending = deque([(template, False, 0)])
    while pending:
        template, negated, bits = pending.popleft()
        if template[:1] == (NOT,) and not negated:
            template, negated = template[1:], True
        if len(template) != 1 or not isinstance(symbol := template[0], str):
            return None
        if symbol not in rules and TERMINAL_TYPES.get(symbol) is not ValueType.BOOLEAN:
            return None
        if bits < min_bits.get((symbol, negated), bits + 1):
            min_bits[symbol, negated] = bits
            alternatives = rules[symbol].list_alternatives() if symbol in rules else []
            pending += ((body, negated, bits + choice_bits) for body, choice_bits in alternatives)
    return [ConditionForm(*key, bits) for key, bits in min_bits.items() if key[0] not in rules]


def expand_alternatives(symbol: str, rules: Rules) -> list[tuple[Template, int]]:
    """Return the alternatives of rule `symbol`, inlining rules that have a single alternative."""

    def inline_rules(template: Template) -> Template:
        while indices := [
            index
            for index, item in enumerate(template)
            if item in rules and item != symbol and len(rules[str(item)].templates) == 1
        ]:
            index = indices[0]
            body, bits = rules[str(template[index])].list_alternatives()[0]
            if bits:
                break
            template = template[:index] + body + template[index + 1 :]
        return template

    return [(inline_rules(template), bits) for template, bits in rules[symbol].list_alternatives()]


def describe_structure(symbol: str, rules: Rules) -> tuple[object, ...]:
    """Return the alternatives that `symbol` can reach, with rules numbered in order of use."""
    names, structure = [symbol], []
    for name in names:
        for template in rules[name].templates:
            names += dict.fromkeys(
                item
                for item in template
                if isinstance(item, str) and item in rules and item not in names
            )
            structure.append(
                (
                    names.index(name),
                    *(names.index(item) if item in names else item for item in template),
                )
            )
    return tuple(structure)
