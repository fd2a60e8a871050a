"""Formatting of programs and grammar alternatives. The text depends only on the tokens."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from mdlcode.grammar.additive import Score, Term, find_score, match_clipped_column
from mdlcode.grammar.points_table import build_points_table, format_points_table
from mdlcode.grammar.tokens import (
    IF,
    LOGISTIC,
    OR,
    AnyToken,
    Call,
    Tokens,
    find_argument_indices,
    find_chain_indices,
    find_subtree_ends,
    fold_tokens,
)
from mdlcode.tables import Scalar
from mdlcode.vocabulary import ColumnValue, Condition, Equals
from mdlcode.vocabulary.terms import format_column_name, format_value


class Line(NamedTuple):
    text: str
    token_index: int  # the token whose comment this line shows, or _NO_TOKEN


class InfixOperator(NamedTuple):
    symbol: str
    precedence: int  # higher binds tighter


class _Expression(NamedTuple):
    text: str
    precedence: int
    operator_name: str = ""


_NO_TOKEN = -1
_INDENT = "    "
_NEGATION, _COMPARISON, _SUM, _PRODUCT, _ATOM = range(4, 9)

INFIX_OPERATORS = {
    "or": InfixOperator("or", 1),
    "xor": InfixOperator("xor", 2),
    "and": InfixOperator("and", 3),
    "eq": InfixOperator("==", _COMPARISON),
    "lt": InfixOperator("<", _COMPARISON),
    "le": InfixOperator("<=", _COMPARISON),
    "gt": InfixOperator(">", _COMPARISON),
    "ge": InfixOperator(">=", _COMPARISON),
    "add": InfixOperator("+", _SUM),
    "sub": InfixOperator("-", _SUM),
    "mul": InfixOperator("*", _PRODUCT),
    "div": InfixOperator("/", _PRODUCT),
    "mod": InfixOperator("mod", _PRODUCT),
}
# These print without parentheses when nested to the right, as right-recursive rules derive them.
ASSOCIATIVE_OPERATORS = {"or", "xor", "and", "add", "mul"}


def format_program(
    tokens: Tokens, notes: Mapping[int, str] | None = None, pos_label: Scalar | None = None
) -> str:
    """Format a program with one `if` per line. `notes` maps token indices to comments.

    An output, an operand of an `or` condition, and a term of a sum can each have a comment. With
    `pos_label`, a scorecard is followed by a comment with its points toward that label, by range.
    """
    lines, notes = _format_lines(tokens), notes or {}
    width = max(len(line.text) for line in lines)
    texts = [
        f"{text:<{width}}  # {notes[index]}" if index in notes else text for text, index in lines
    ]
    if pos_label is not None and (table := build_points_table(tokens, pos_label)):
        texts += (f"# {line}" for line in format_points_table(table))
    return "\n".join(texts)


def _format_lines(tokens: Tokens) -> list[Line]:
    ends = find_subtree_ends(tokens)
    lines: list[Line] = []
    stack = [(0, "", "")]
    while stack:
        index, indent, prefix = stack.pop()
        # A score block can only start a program or its last branch.
        if ends[index] == len(tokens) and not indent and (score := find_score(tokens, ends, index)):
            lines += [Line(prefix + "score", _NO_TOKEN), *format_terms(score, _INDENT)]
            if score.start == index:
                lines.append(Line("return score", index))
                continue
            prefix = ""
        else:
            score = None
        if tokens[index] != IF and score is None:
            lines.append(Line(indent + prefix + format_inline(tokens[index : ends[index]]), index))
            continue
        condition, when_true, when_false = find_argument_indices(index, ends)
        if score is not None:
            is_logistic = tokens[index] == LOGISTIC
            header = (
                "with log-odds score"
                if is_logistic
                else f"if score >= {tokens[when_true - 1]} then"
            )
        elif tokens[condition] == OR:
            for rank, operand in enumerate(find_chain_indices(OR, condition, tokens, ends)):
                text = format_inline(tokens[operand : ends[operand]])
                text = f"({text})" if tokens[operand] == OR else text
                lines.append(Line(f"{indent}{'or' if rank else prefix + 'if'} {text}", operand))
            header = "then"
        else:
            header = f"{prefix}if {format_inline(tokens[condition:when_true])} then"
        stack.append((when_false, indent, "else "))
        if tokens[when_true] == IF:
            lines.append(Line(indent + header, _NO_TOKEN))
            stack.append((when_true, indent + _INDENT, ""))
        else:
            stack.append((when_true, indent, header + " "))
    return lines


def format_terms(score: Score, indent: str = "") -> list[Line]:
    return [Line(indent + format_term(term), term.token_index) for term in score.terms]


def format_term(term: Term) -> str:
    weight = format_value(term.weight)
    weight = weight if weight.startswith("-") else f"+{weight}"
    if not term.is_linear:
        return f"{weight} if {format_inline(term.body)}" if term.body else f"{weight} always"
    if (clipped := match_clipped_column(term.body)) is None:
        return f"{weight} times {_format_operand(_format_expression(term.body), _ATOM)}"
    name, (fill_value, low, high) = (
        format_column_name(clipped.column),
        map(format_value, clipped[1:]),
    )
    return f"{weight} times {name} clipped to [{low}, {high}] (missing: {fill_value})"


def format_inline(tokens: Tokens) -> str:
    """Format an expression on one line."""
    return _format_expression(tokens).text


def _format_expression(tokens: Tokens) -> _Expression:
    def format_token(index: int, arguments: list[_Expression]) -> _Expression:
        token = tokens[index]
        if not isinstance(token, Call):
            return _Expression(str(token), _COMPARISON if isinstance(token, Condition) else _ATOM)
        texts = [argument.text for argument in arguments]
        if token == IF:
            return _Expression("(if {} then {} else {})".format(*texts), _ATOM)
        if token.name == "not":
            return _Expression(f"not {_format_operand(arguments[0], _ATOM)}", _NEGATION)
        if token.name not in INFIX_OPERATORS:
            return _Expression(f"{token.name}({', '.join(texts)})", _ATOM)
        symbol, precedence = INFIX_OPERATORS[token.name]
        left, right = arguments
        is_chain = right.operator_name == token.name and token.name in ASSOCIATIVE_OPERATORS
        left_text = _format_operand(left, precedence + 1)
        right_text = _format_operand(right, precedence + (not is_chain))
        return _Expression(f"{left_text} {symbol} {right_text}", precedence, token.name)

    return fold_tokens(tokens, format_token)


def format_template(template: Sequence[AnyToken | str]) -> str:
    """Format an alternative in the grammar notation."""

    def format_item(index: int, arguments: list[str]) -> str:
        match item := template[index]:
            case Call(name):
                return f"{name}({', '.join(arguments)})"
            case ColumnValue(column):
                return f"column({format_value(column)})"
            case Equals(column, text):
                return f"eq(column({format_value(column)}), {format_value(text)})"
        return str(item)

    return fold_tokens(template, format_item)


def _format_operand(operand: _Expression, min_precedence: int) -> str:
    return operand.text if operand.precedence >= min_precedence else f"({operand.text})"
