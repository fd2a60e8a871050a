"""SQL expressions of bounded depth. A subexpression that is too deep gets a name in a CTE."""

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

from mdlcode.export.sql.query import (
    FIRST_PROGRAM_STAGE,
    LINE_BREAK,
    QueryBuilder,
    indent_continuation,
)
from mdlcode.export.syntax_tree import MAX_NESTING, join_in_groups

# Longer expressions are split over lines, and named if a template would repeat them.
_MAX_INLINE_LENGTH = 80


class Precedence(IntEnum):
    OR = 1
    AND = 2
    COMPARISON = 3
    SUM = 4
    ATOM = 5


class Expression(NamedTuple):
    """`stage` is the first stage of the query in which all the names in `sql` are defined."""

    sql: str
    precedence: Precedence = Precedence.ATOM
    nesting: int = 0
    stage: int = FIRST_PROGRAM_STAGE

    def parenthesise_below(self, precedence: Precedence) -> str:
        return self.sql if self.precedence >= precedence else f"({self.sql})"


class CaseBranch(NamedTuple):
    condition: Expression
    value: Expression


TRUE, FALSE, NULL = Expression("TRUE"), Expression("FALSE"), Expression("NULL")

COMPARISONS = frozenset({"eq", "lt", "le", "gt", "ge"})
_BOOLEAN_OPERATORS = frozenset({"not", "xor"})
_CHAIN_OPERATORS = {
    "or": ("OR", Precedence.OR),
    "and": ("AND", Precedence.AND),
    "add": ("+", Precedence.SUM),
}


class ExpressionBuilder:
    def __init__(self, query: QueryBuilder) -> None:
        self._query = query

    def build_application(self, name: str, operands: Sequence[Expression]) -> Expression:
        """Apply the dialect's template called `name`."""
        template = self._query.dialect.get_template(name)
        operands = [
            self._limit_size(operand, is_repeated=template.count(f"{{{index}}}") > 1)
            for index, operand in enumerate(operands)
        ]
        if name in _BOOLEAN_OPERATORS:
            operand_precedence, precedence = Precedence.OR, Precedence.COMPARISON
        elif name in COMPARISONS:
            operand_precedence, precedence = Precedence.SUM, Precedence.COMPARISON
        else:
            operand_precedence = precedence = Precedence.ATOM
        texts = (operand.parenthesise_below(operand_precedence) for operand in operands)
        return _make_parent(template.format(*texts), precedence, operands)

    def build_function_call(self, name: str, operands: Sequence[Expression]) -> Expression:
        operands = [self._limit_size(operand) for operand in operands]
        arguments = ", ".join(operand.sql for operand in operands)
        function = self._query.dialect.quote_identifier(name)
        return _make_parent(f"{function}({arguments})", Precedence.ATOM, operands)

    def build_chain(self, name: str, operands: Sequence[Expression]) -> Expression:
        """Join the operands with `and`, `or` or `add`."""
        operator, precedence = _CHAIN_OPERATORS[name]

        def join_group(group: Sequence[Expression]) -> Expression:
            group = [self._limit_size(operand) for operand in group]
            texts = [operand.parenthesise_below(Precedence(precedence + 1)) for operand in group]
            separator = " " if _fits_on_one_line(texts) else LINE_BREAK
            sql = indent_continuation(f"{separator}{operator} ".join(texts))
            return _make_parent(sql, precedence, group)

        return join_in_groups(operands, join_group)

    def build_case(
        self, branches: Sequence[CaseBranch], default: Expression, *, is_multiline: bool = False
    ) -> Expression:
        if not branches:
            return default
        operands, clauses = [], []
        for branch in branches:
            condition, value = map(self._limit_size, branch)
            operands += [condition, value]
            clauses.append(f"WHEN {condition.sql} THEN {value.sql}")
        operands.append(self._limit_size(default))
        clauses.append(f"ELSE {operands[-1].sql}")
        if not is_multiline and _fits_on_one_line(clauses):
            sql = f"CASE {' '.join(clauses)} END"
        else:
            sql = f"CASE{indent_continuation(LINE_BREAK + LINE_BREAK.join(clauses))}{LINE_BREAK}END"
        return _make_parent(sql, Precedence.ATOM, operands)

    def define_name(self, preferred_name: str, expression: Expression) -> Expression:
        name = self._query.define_name(preferred_name, expression.sql, expression.stage)
        return Expression(name, stage=expression.stage + 1)

    def _limit_size(self, operand: Expression, is_repeated: bool = False) -> Expression:
        is_too_long = is_repeated and len(operand.sql) > _MAX_INLINE_LENGTH
        if operand.nesting >= MAX_NESTING or is_too_long:
            return self.define_name("part", operand)
        return operand


def _make_parent(sql: str, precedence: Precedence, operands: Sequence[Expression]) -> Expression:
    nesting = 1 + max(operand.nesting for operand in operands)
    return Expression(sql, precedence, nesting, max(operand.stage for operand in operands))


def _fits_on_one_line(texts: Sequence[str]) -> bool:
    return sum(map(len, texts)) <= _MAX_INLINE_LENGTH and LINE_BREAK not in "".join(texts)
