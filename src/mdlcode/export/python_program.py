"""Translates a program's syntax tree to Python statements.

Python evaluates conditions lazily, so the columns that a row reads are its decision path.
"""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from mdlcode.export.columns import ColumnToken
from mdlcode.export.syntax_tree import (
    MAX_NESTING,
    MAX_OPERANDS,
    Application,
    Chain,
    Conditional,
    Node,
    SyntaxTree,
    Terminal,
    join_in_groups,
)
from mdlcode.grammar.primitives import ValueType, get_primitive
from mdlcode.grammar.tokens import Tokens
from mdlcode.model.reading import reads_times
from mdlcode.vocabulary import (
    ColumnValue,
    Constant,
    Cut,
    Equals,
    Interval,
    Label,
    Missing,
    Probabilities,
    Subset,
    Token,
)
from mdlcode.vocabulary.terms import Threshold

INDENT = "    "

_MAX_INLINE_LENGTH = 80  # a longer chain has one operand on each line
_TEMPLATES = {
    "not": "(not {0})",
    "xor": "(({0}) != ({1}))",
    "eq": "{0} == {1}",
    "lt": "{0} < {1}",
    "le": "{0} <= {1}",
    "gt": "{0} > {1}",
    "ge": "{0} >= {1}",
    "sub": "require_finite({0} - {1})",
    "mul": "require_finite({0} * {1})",
    "div": "apply_function(float.__truediv__, {0}, {1})",
    "mod": "apply_function(float.__mod__, {0}, {1})",
    "min": "apply_function(min, {0}, {1})",
    "max": "apply_function(max, {0}, {1})",
    "fill": "fill_missing({0}, {1})",
    "logistic": "mix_logistically({0}, {1}, {2})",
    "neg": "(-{0})",
    "abs": "abs({0})",
    "square": "apply_function(lambda x: x * x, {0})",
    **{
        name: f"apply_function(math.{name}, {{0}})" for name in ("sqrt", "exp", "log", "sin", "cos")
    },
}


class _Expression(NamedTuple):
    source: str
    nesting: int = 0


class PythonTranslator:
    """Collects the helper functions and the custom primitives that the statements need."""

    def __init__(self, variables_by_column: Mapping[str, str]) -> None:
        self._variables_by_column = variables_by_column
        self.helper_functions: list[str] = []
        self.custom_primitives: dict[str, None] = {}

    def translate_statements(self, tokens: Tokens) -> list[str]:
        """Return the unindented lines of a function body that takes `row`."""
        return self._translate_block(SyntaxTree(tokens), 0)

    def translate_expression(self, tokens: Tokens) -> str:
        return self._translate_subtree(SyntaxTree(tokens), 0)

    def _translate_block(self, tree: SyntaxTree, index: int) -> list[str]:
        node = tree.get_node(index)
        if not isinstance(node, Conditional):
            return f"return {self._translate_subtree(tree, index)}".split("\n")
        lines = []
        for branch in node.branches:
            condition = self._translate_subtree(tree, branch.condition_index)
            lines += f"if {'not ' * branch.is_negated}{condition}:".split("\n")
            lines += [INDENT + line for line in self._translate_block(tree, branch.value_index)]
        return lines + self._translate_block(tree, node.default_index)

    def _translate_subtree(self, tree: SyntaxTree, index: int) -> str:
        return tree.fold_nodes(index, self._translate_node, max_branches=MAX_OPERANDS).source

    def _translate_node(
        self, index: int, node: Node, results: dict[int, _Expression]
    ) -> _Expression:
        operands = {key: self._limit_nesting(operand) for key, operand in results.items()}
        match node:
            case Terminal(token):
                return _Expression(self._translate_terminal(token))
            case Chain(name):
                return self._translate_chain(name, list(operands.values()))
            case Conditional(branches, default_index):
                alternatives = "".join(
                    f"{operands[value].source} if {'not ' * is_negated}"
                    f"{operands[condition].source} else "
                    for condition, is_negated, value in branches
                )
                source = f"({alternatives}{operands[default_index].source})"
            case Application(name):
                source = self._translate_call(name, [part.source for part in operands.values()])
        return _Expression(source, 1 + max(operand.nesting for operand in operands.values()))

    def _translate_chain(self, name: str, operands: Sequence[_Expression]) -> _Expression:
        def join_group(group: Sequence[_Expression]) -> _Expression:
            group = [self._limit_nesting(operand) for operand in group]
            operator = "+" if name == "add" else name
            source = f" {operator} ".join(operand.source for operand in group)
            if len(source) > _MAX_INLINE_LENGTH:
                source = f"\n{operator} ".join(operand.source for operand in group)
                source = f"\n{source}".replace("\n", f"\n{INDENT}") + "\n"
            source = f"require_finite({source})" if name == "add" else f"({source})"
            return _Expression(source, 1 + max(operand.nesting for operand in group))

        return join_in_groups(operands, join_group)

    def _translate_call(self, name: str, arguments: Sequence[str]) -> str:
        if name in _TEMPLATES:
            return _TEMPLATES[name].format(*arguments)
        self.custom_primitives[name] = None
        call = f"apply_function(PRIMITIVES[{name!r}], {', '.join(arguments)})"
        is_boolean = get_primitive(name).gives is ValueType.BOOLEAN
        return f"({call} == 1)" if is_boolean else f"float({call})"

    def _limit_nesting(self, expression: _Expression) -> _Expression:
        if expression.nesting < MAX_NESTING:
            return expression
        name = f"evaluate_part_{len(self.helper_functions) + 1}"
        body = expression.source.replace("\n", f"\n{INDENT}")
        self.helper_functions.append(f"def {name}(row):\n{INDENT}return {body}")
        return _Expression(f"{name}(row)")

    def _translate_terminal(self, token: Token) -> str:
        if isinstance(token, Label):
            return repr(token.value)
        if isinstance(token, Probabilities):
            return repr(dict(token.list_items()))
        if isinstance(token, Constant):
            return repr(float(token.value))
        assert isinstance(token, ColumnToken)
        return self._translate_column_access(token)

    def _translate_column_access(self, token: ColumnToken) -> str:
        column = self._variables_by_column[token.column]
        ordered = f"{column}.{'read_time' if reads_times(token) else 'read_number'}(row)"
        match token:
            case ColumnValue():
                return f"float({ordered})"
            case Cut(_, operator, threshold):
                return f"{ordered} {operator} {_format_threshold(threshold)}"
            case Interval(_, low, high):
                return f"{_format_threshold(low)} < {ordered} <= {_format_threshold(high)}"
            case Equals(_, text, negated):
                return f"{_read_category(column, [text])} {'!=' if negated else '=='} {text!r}"
            case Subset(_, texts, negated):
                return f"{_read_category(column, texts)} {'not ' * negated}in {texts!r}"
            case Missing(_, negated):
                return f"{'not ' * negated}{column}.is_missing(row)"


def _read_category(column: str, categories: Sequence[str]) -> str:
    return f"{column}.read_category(row{', allow_missing=True' if '' in categories else ''})"


def _format_threshold(threshold: Threshold) -> str:
    if isinstance(threshold, datetime):
        return f"parse_time({threshold.isoformat()!r})"
    return repr(int(threshold) if isinstance(threshold, bool) else threshold)
