"""Checks of a complete set of rules: names, reachability, termination and types."""

from collections.abc import Mapping
from dataclasses import replace
from math import inf
from typing import NamedTuple

from mdlcode.errors import MDLCodeError, suggest_name
from mdlcode.grammar.flat import FlatGrammar, compute_min_lengths, flatten_rules
from mdlcode.grammar.limits import MAX_SMALLEST_DERIVATION_TOKENS
from mdlcode.grammar.primitives import PRIMITIVES, ValueType, get_argument_types, get_primitive
from mdlcode.grammar.rules import (
    TERMINAL_TYPES,
    Rule,
    SourceLocation,
    Template,
    TemplateItem,
    is_numeric_item,
    list_output_items,
)
from mdlcode.grammar.tokens import Call
from mdlcode.grammar.type_checker import get_leaf_type
from mdlcode.vocabulary import Constant, Label

# Keyed by (actual type, expected type).
_CONVERSION_HINTS = {
    (ValueType.BOOLEAN, ValueType.LABEL): "Choose labels with it: if(..., LABEL, LABEL).",
    (ValueType.BOOLEAN, ValueType.NUMBER): "Convert it to a number: if(..., 1, 0).",
    (ValueType.NUMBER, ValueType.BOOLEAN): "Compare it: gt(..., INT).",
}
_LABEL_HINT = "A label can only be the program's result, or a branch of an if."
_TEXT_HINT = (
    'Text can be a label, or be compared with one named column: eq(column("colour"), "red"). '
    "For any text of any column, use CONDITION."
)
_MAX_CYCLE_NAMES = 8  # rule names that an error shows


def validate_rules(rules: Mapping[str, Rule], start: str) -> dict[str, Rule]:
    """Raise if the rules are invalid. Return them with literals in label position as labels."""
    _check_names_defined(rules)
    flat = flatten_rules(rules, start)
    _check_reachability(rules, flat)
    _check_termination(rules, flat)
    return _TypeInference(rules, start).type_rules()


def _get_local_name(symbol: str) -> str:
    """Return a rule's name as written in its own file."""
    return symbol.rpartition("/")[2].removesuffix("'")


def _check_names_defined(rules: Mapping[str, Rule]) -> None:
    for rule in rules.values():
        for item, location in rule.list_items():
            if isinstance(item, str) and item not in rules and item not in TERMINAL_TYPES:
                names = [*map(_get_local_name, rules), *TERMINAL_TYPES]
                hint = f"Call it: {item}(...)." if item in PRIMITIVES else suggest_name(item, names)
                raise location.make_error(f"{item!r} is not defined. {hint}")


def _check_reachability(rules: Mapping[str, Rule], flat: FlatGrammar) -> None:
    for name, rule in rules.items():
        if name not in flat:
            raise rule.location.make_error(
                f"{_get_local_name(name)!r} is unreachable from the start symbol, which is the "
                "first rule. Use it there, move it to the top, or delete it."
            )


def _check_termination(rules: Mapping[str, Rule], flat: FlatGrammar) -> None:
    min_tokens = compute_min_lengths(
        flat, lambda _: 1, lambda production: production.token is not None
    )
    for name, rule in rules.items():
        if min_tokens[name] == inf:
            raise _make_termination_error(name, rules, min_tokens)
        if min_tokens[name] > MAX_SMALLEST_DERIVATION_TOKENS:
            raise rule.location.make_error(
                f"The smallest derivation of {_get_local_name(name)!r} exceeds the limit of "
                f"{MAX_SMALLEST_DERIVATION_TOKENS:,} tokens. Give it a smaller alternative."
            )


def _make_termination_error(
    name: str, rules: Mapping[str, Rule], min_tokens: Mapping[str, float]
) -> MDLCodeError:
    """Follow non-terminating rules from `name` to a cycle, and report that cycle."""
    path: list[str] = []
    while name not in path:
        path.append(name)
        symbols = (item for item in rules[name].templates[0] if isinstance(item, str))
        name = next(symbol for symbol in symbols if min_tokens[symbol] == inf)
    cycle = path[path.index(name) :]
    if any(rules[symbol].code.lengths[0] for symbol in cycle):
        cause = "each alternative needs a rule that never terminates"
    else:
        route = " → ".join(map(_get_local_name, [*cycle[:_MAX_CYCLE_NAMES], name]))
        cause = f"the cycle {route} costs no bits"
    return rules[name].location.make_error(
        f"{_get_local_name(name)!r} never terminates: {cause}. "
        "Give it a non-recursive alternative, such as a terminal."
    )


class _FirstUse(NamedTuple):
    """The use that fixed a rule's type. The start symbol has no `location`."""

    value_type: ValueType
    location: SourceLocation | None


class _TypeInference:
    """Propagates types down from the start symbol, so a literal takes its context's type.

    The start symbol, and with it LABEL, is a number if any output is one, and otherwise a label.
    """

    def __init__(self, rules: Mapping[str, Rule], start: str) -> None:
        is_numeric = any(map(is_numeric_item, list_output_items(rules, start)))
        start_type = ValueType.NUMBER if is_numeric else ValueType.LABEL
        self._rules = rules
        self._terminal_types = TERMINAL_TYPES | {"LABEL": start_type}
        self._first_uses = {start: _FirstUse(start_type, None)}
        self._queue = [start]

    def type_rules(self) -> dict[str, Rule]:
        rules = dict(self._rules)
        for name in self._queue:
            alternatives = zip(rules[name].templates, rules[name].item_locations, strict=True)
            templates = tuple(self._type_template(name, *pair) for pair in alternatives)
            rules[name] = replace(rules[name], templates=templates)
        return rules

    def _type_template(
        self, name: str, template: Template, locations: tuple[SourceLocation, ...]
    ) -> Template:
        expected_types = [self._first_uses[name].value_type]
        items: list[TemplateItem] = []
        for item, location in zip(template, locations, strict=True):
            expected = expected_types.pop()
            if isinstance(item, Constant) and expected is ValueType.LABEL:
                item = Label(item.value)
            elif isinstance(item, Constant) and isinstance(item.value, str):
                raise location.make_error(
                    f"This is text, and a {expected.value} is needed. {_TEXT_HINT}"
                )
            if (actual := self._infer_type(item, expected, location)) is not expected:
                raise location.make_error(
                    f"{self._describe_item(item)} a {actual.value}, and a {expected.value} is "
                    f"needed{'' if items else self._explain_rule_type(name)}. "
                    + _CONVERSION_HINTS.get((actual, expected), _LABEL_HINT)
                )
            if isinstance(item, Call):
                expected_types += reversed(get_argument_types(item.name, expected))
            items.append(item)
        return tuple(items)

    def _infer_type(
        self, item: TemplateItem, expected: ValueType, location: SourceLocation
    ) -> ValueType:
        if isinstance(item, Call):
            return get_primitive(item.name).gives or expected
        if not isinstance(item, str):
            return get_leaf_type(item)
        if item in self._terminal_types:
            return self._terminal_types[item]
        if item not in self._first_uses:
            self._first_uses[item] = _FirstUse(expected, location)
            self._queue.append(item)
        return self._first_uses[item].value_type

    def _describe_item(self, item: TemplateItem) -> str:
        if isinstance(item, Call):
            return f"{item.name} returns"
        if isinstance(item, str) and item in self._first_uses:
            location = self._first_uses[item].location
            line = f" in line {location.line}" if location else ""
            return f"{_get_local_name(item)!r} is used{line} as"
        return f"{item} is"

    def _explain_rule_type(self, name: str) -> str:
        if (use := self._first_uses[name].location) is None:
            return ", because the first rule gives the program's result"
        return f", because {use.source}, line {use.line}, uses {_get_local_name(name)!r} as one"
