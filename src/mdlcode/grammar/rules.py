"""A grammar's rules after parsing, and the outputs that they can produce."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from mdlcode.coding import FiniteCode
from mdlcode.errors import MDLCodeError
from mdlcode.grammar.primitives import ValueType, get_primitive
from mdlcode.grammar.tokens import AnyToken, Call, find_output_indices, find_subtree_ends
from mdlcode.vocabulary import ColumnValue, Constant, Label, OutputType

# In a numeric grammar, or with a numeric output code, LABEL is a number instead.
TERMINAL_TYPES = {
    "LABEL": ValueType.LABEL,
    "CONDITION": ValueType.BOOLEAN,
    "LITERAL": ValueType.BOOLEAN,
    "INTERVAL": ValueType.BOOLEAN,
    "SUBSET": ValueType.BOOLEAN,
    "COLUMN": ValueType.NUMBER,
    "INT": ValueType.NUMBER,
    "REAL": ValueType.NUMBER,
}
_EXCERPT_RADIUS = 80  # characters of a long line that an error shows on each side of the caret

# A token, or the name of the rule or terminal to expand there.
TemplateItem = AnyToken | str
# An alternative, in prefix order.
Template = tuple[TemplateItem, ...]


class SourceLocation(NamedTuple):
    """A line and a column, both from 1, with the text of that line."""

    source: str
    line: int
    column: int
    text: str

    @classmethod
    def from_lines(cls, source: str, lines: list[str], line: int, column: int) -> "SourceLocation":
        """A `line` that is out of range means the end of the last line."""
        if not 1 <= line <= len(lines):
            line, column = len(lines), len(lines[-1]) + 1
        return cls(source, line, column, lines[line - 1])

    def make_error(self, message: str) -> MDLCodeError:
        """Return an error that shows `message`, the line, and a caret under the column."""
        start = max(self.column - 1 - _EXCERPT_RADIUS, 0)
        excerpt = self.text[start : self.column + _EXCERPT_RADIUS].rstrip()
        excerpt = "".join(char if char.isprintable() else " " for char in excerpt)
        caret = " " * (self.column - 1 - start) + "^"
        return MDLCodeError(f"{self.source}, line {self.line}: {message}\n{excerpt}\n{caret}")


@dataclass(frozen=True)
class Rule:
    """Alternative i is `templates[i]`, and has the codeword of i in `code`."""

    name: str
    templates: tuple[Template, ...]
    code: FiniteCode[int]
    location: SourceLocation
    item_locations: tuple[tuple[SourceLocation, ...], ...]  # parallel to `templates`

    def list_alternatives(self) -> list[tuple[Template, int]]:
        """Return each alternative with its length in bits."""
        lengths = self.code.lengths
        return [(template, lengths[index]) for index, template in enumerate(self.templates)]

    def list_items(self) -> list[tuple[TemplateItem, SourceLocation]]:
        """Return the items of all alternatives, with their locations."""
        alternatives = zip(self.templates, self.item_locations, strict=True)
        return [pair for alternative in alternatives for pair in zip(*alternative, strict=True)]


def list_output_items(rules: Mapping[str, Rule], start: str) -> list[TemplateItem]:
    """Return the terminals and root tokens of the expressions that `start` can return."""
    items: list[TemplateItem] = []
    queue, visited = [start], {start}
    for symbol in queue:
        if symbol not in rules:
            items.append(symbol)
            continue
        for template in rules[symbol].templates:
            for index in find_output_indices(template, find_subtree_ends(template)):
                if not isinstance(item := template[index], str):
                    items.append(item)
                elif item not in visited:
                    visited.add(item)
                    queue.append(item)
    return items


def is_numeric_item(item: TemplateItem) -> bool:
    """Return whether `item` is a number in every context, which a literal or LABEL is not."""
    if isinstance(item, Call):
        return get_primitive(item.name).gives is ValueType.NUMBER
    if isinstance(item, str):
        return TERMINAL_TYPES.get(item) is ValueType.NUMBER
    return isinstance(item, ColumnValue)


def infer_output_types(rules: Mapping[str, Rule], start: str) -> frozenset[OutputType]:
    """Return the output types that the type-checked `rules` support, given a suitable LABEL."""
    items = list_output_items(rules, start)
    if any(is_numeric_item(item) or isinstance(item, Constant) for item in items):
        return frozenset({OutputType.NUMBER})
    literals = [item.value for item in items if isinstance(item, Label)]
    if not literals:
        return frozenset(OutputType)
    if any(isinstance(literal, str | bool) for literal in literals):
        return frozenset({OutputType.LABEL})
    return frozenset({OutputType.LABEL, OutputType.NUMBER})
