"""Translates a program's syntax tree to SQL, along with the check of its decision path."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from mdlcode.export.columns import ColumnToken
from mdlcode.export.outputs import Output
from mdlcode.export.sql.conditions import ConditionTranslator
from mdlcode.export.sql.dialects import format_number
from mdlcode.export.sql.expressions import (
    COMPARISONS,
    FALSE,
    NULL,
    TRUE,
    CaseBranch,
    Expression,
    ExpressionBuilder,
)
from mdlcode.export.sql.query import QueryBuilder
from mdlcode.export.syntax_tree import (
    Application,
    Chain,
    Conditional,
    Node,
    SyntaxTree,
    Terminal,
    is_small_integer,
)
from mdlcode.grammar.primitives import BUILT_IN_PRIMITIVES
from mdlcode.grammar.tokens import Tokens
from mdlcode.vocabulary import Constant, Label, Token


class _Translation(NamedTuple):
    """`is_unknown` holds on the rows where computing `value` reads an unknown value."""

    value: Expression
    is_unknown: Expression = FALSE
    branches: Sequence[CaseBranch] = ()  # with `default`, the parts of `value` if it is a CASE
    default: Expression | None = None


class ProgramTranslator:
    def __init__(self, query: QueryBuilder, conditions: ConditionTranslator) -> None:
        self._dialect = query.dialect
        self._conditions = conditions
        self._builder = ExpressionBuilder(query)
        self.custom_primitives: dict[str, None] = {}

    def translate_outputs(self, outputs: Sequence[Output]) -> dict[str, str]:
        """Return each output's SQL. The first output's decision path guards all of them."""
        translations = [self._translate_tokens(output.tokens) for output in outputs]
        guards = self._build_guards(translations[0].is_unknown)
        return {
            output.name: self._builder.build_case(
                [*guards, *translation.branches],
                translation.default or translation.value,
                is_multiline=True,
            ).sql
            for output, translation in zip(outputs, translations, strict=True)
        }

    def _build_guards(self, is_unknown: Expression) -> list[CaseBranch]:
        """Return the branches that withhold a row's outputs or raise an error."""
        guards = []
        if unreadable := self._conditions.list_unreadable_conditions():
            is_unreadable = self._builder.build_chain("or", unreadable)
            guards.append(self._builder.define_name("is_unreadable", is_unreadable))
        if is_unknown != FALSE:
            is_unknown = self._builder.define_name("is_unknown", is_unknown)
            guards.append(self._conditions.build_unknown_guard(is_unknown))
        return [CaseBranch(guard, NULL) for guard in guards]

    def _translate_tokens(self, tokens: Tokens) -> _Translation:
        # A column has one type, so labels of several types all become text.
        if len({type(token.value) for token in tokens if isinstance(token, Label)}) > 1:
            tokens = tuple(
                Label(str(token.value)) if isinstance(token, Label) else token for token in tokens
            )
        tree = SyntaxTree(tokens)
        translation: _Translation = tree.fold_nodes(0, partial(self._translate_node, tree))
        return translation

    def _translate_node(
        self, tree: SyntaxTree, index: int, node: Node, operands: dict[int, _Translation]
    ) -> _Translation:
        match node:
            case Terminal(token):
                return self._translate_terminal(token)
            case Conditional():
                return self._translate_conditional(node, operands)
            case Chain(name):
                return self._translate_chain(name, list(operands.values()))
            case Application(name):
                are_integers = all(map(tree.is_small_integer, operands))
                return self._translate_application(name, list(operands.values()), are_integers)

    def _translate_terminal(self, token: Token) -> _Translation:
        if isinstance(token, ColumnToken):
            conditions = self._conditions
            return _Translation(
                conditions.translate_token(token), conditions.translate_check(token)
            )
        if isinstance(token, Constant):
            number = float(token.value)
            is_integer = is_small_integer(number)
            sql = format_number(number) if is_integer else self._dialect.format_literal(number)
            return _Translation(Expression(sql))
        assert isinstance(token, Label)
        return _Translation(Expression(self._dialect.format_literal(token.value)))

    def _translate_conditional(
        self, node: Conditional, operands: dict[int, _Translation]
    ) -> _Translation:
        branches, checks = [], []
        for branch in node.branches:
            condition, result = operands[branch.condition_index], operands[branch.value_index]
            is_selected = (
                self._negate_condition(condition.value) if branch.is_negated else condition.value
            )
            branches.append(CaseBranch(is_selected, result.value))
            checks.append(CaseBranch(condition.is_unknown, TRUE))
            checks.append(CaseBranch(is_selected, result.is_unknown))
        default = operands[node.default_index]
        value = self._builder.build_case(branches, default.value)
        is_unknown = self._build_path_check(checks, default.is_unknown)
        return _Translation(value, is_unknown, branches, default.value)

    def _translate_chain(self, name: str, operands: Sequence[_Translation]) -> _Translation:
        value = self._builder.build_chain(name, [operand.value for operand in operands])
        is_unknown = self._build_any_check(operands)
        if name != "add" and is_unknown != FALSE:
            checks = []
            for operand in operands:
                short_circuits = (
                    operand.value if name == "or" else self._negate_condition(operand.value)
                )
                checks += [CaseBranch(operand.is_unknown, TRUE), CaseBranch(short_circuits, FALSE)]
            is_unknown = self._build_path_check(checks, FALSE)
        return _Translation(value, is_unknown)

    def _translate_application(
        self, name: str, operands: Sequence[_Translation], are_integers: bool
    ) -> _Translation:
        values = [operand.value for operand in operands]
        if name not in BUILT_IN_PRIMITIVES:
            self.custom_primitives[name] = None
            value = self._builder.build_function_call(name, values)
        else:
            if are_integers and name not in COMPARISONS:  # integer arithmetic would overflow
                values[0] = self._builder.build_application("to_double", values[:1])
            value = self._builder.build_application(name, values)
        return _Translation(value, self._build_any_check(operands))

    def _negate_condition(self, condition: Expression) -> Expression:
        return self._builder.build_application("not", [condition])

    def _build_any_check(self, operands: Sequence[_Translation]) -> Expression:
        checks = dict.fromkeys(operand.is_unknown for operand in operands)
        checks.pop(FALSE, None)
        return self._builder.build_chain("or", list(checks)) if checks else FALSE

    def _build_path_check(self, branches: Sequence[CaseBranch], default: Expression) -> Expression:
        """Build a CASE without the branches that cannot be selected or cannot change its value."""
        values_by_condition: dict[Expression, Expression] = {}
        for condition, value in branches:
            if condition != FALSE:
                values_by_condition.setdefault(condition, value)
        reachable = [CaseBranch(*branch) for branch in values_by_condition.items()]
        while reachable and reachable[-1].value == default:
            reachable.pop()
        if reachable and reachable[-1].value == TRUE and default == FALSE:
            default = reachable.pop().condition
        return self._builder.build_case(reachable, default)
