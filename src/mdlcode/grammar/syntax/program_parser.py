"""The parser of formatted programs. It ignores line breaks, indentation and comments."""

from datetime import datetime
from functools import cache
from typing import Any, NamedTuple

from lark import Lark, Token, Transformer, UnexpectedInput, v_args

from mdlcode.errors import MDLCodeError
from mdlcode.grammar.formatter import ASSOCIATIVE_OPERATORS, INFIX_OPERATORS
from mdlcode.grammar.limits import MAX_PROGRAM_CHARACTERS
from mdlcode.grammar.literals import NAME, NUMBER, STRING, parse_number, parse_text
from mdlcode.grammar.primitives import ValueType
from mdlcode.grammar.rules import SourceLocation
from mdlcode.grammar.tokens import (
    ADD,
    FILL,
    GE,
    IF,
    LOGISTIC,
    MAX,
    MIN,
    MUL,
    NOT,
    AnyToken,
    Call,
    Tokens,
    check_program_size,
)
from mdlcode.grammar.type_checker import check_arity, check_program, get_value_type
from mdlcode.vocabulary import (
    ColumnValue,
    Constant,
    Cut,
    Equals,
    Interval,
    Label,
    Missing,
    OutputType,
    Probabilities,
    Subset,
)

_SYNTAX = rf"""
?start: expression | score_block
score_block: "score" build_sum "if" "score" ">=" unary "then" expression "else" start -> build_card
    | "score" build_sum "with" "log-odds" "score" expression "else" start -> build_logistic
    | "score" build_sum "return" "score" -> take_first
build_sum: term+
term: POINTS disjunction -> build_term
    | SLOPE atom -> build_linear_term
    | SLOPE atom "clipped" "to" "[" unary "," unary "]" "(" "missing" ":" unary ")" -> build_clipped
    | INTERCEPT -> build_intercept

?expression: "if" expression "then" expression "else" start -> build_if | disjunction
?disjunction: parity | parity (OR parity)+ -> build_chain
?parity: conjunction | conjunction (XOR conjunction)+ -> build_chain
?conjunction: negation | negation (AND negation)+ -> build_chain
?negation: "not" negation -> build_not | comparison
?comparison: sum
    | sum (ORDER | EQUALS) sum -> build_comparison
    | sum "is" [NOT] (MISSING | EMPTY | TRUE | FALSE) -> build_is
    | sum "in" "(" unary "," unary "]" -> build_interval
    | sum [NOT] "in" "{{" STRING ("," STRING)* "}}" -> build_subset
?sum: product | product ((PLUS | MINUS) product)+ -> build_chain
?product: unary | unary ((TIMES | MOD) unary)+ -> build_chain
?unary: MINUS unary -> build_minus | atom
?atom: (NUMBER | STRING | TIME | TRUE | FALSE) -> build_literal
    | (NAME | QUOTED) -> build_column
    | NAME "(" expression ("," expression)* ")" -> build_call
    | "{{" unary ":" unary ("," unary ":" unary)* "}}" -> build_probabilities
    | "(" expression ")"

OR: "or"
XOR: "xor"
AND: "and"
NOT: "not"
MOD: "mod"
MISSING: "missing"
EMPTY: "empty"
TRUE: "true"
FALSE: "false"
PLUS: "+"
MINUS: "-"
TIMES: "*" | "/"
ORDER: /[<>]=?/
EQUALS: /[=!]?=/
POINTS.3: /[+-]{NUMBER}[ \t]+if\b/
SLOPE.3: /[+-]{NUMBER}[ \t]+times\b/
INTERCEPT.3: /[+-]{NUMBER}[ \t]+always\b/
TIME.2: /[0-9]{{4}}-[0-9]{{2}}-[0-9]{{2}}(T[0-9:.]+)?/
NUMBER: /{NUMBER}/
STRING: /{STRING}/
QUOTED: /`(?:\\.|[^`\\\n])*`/
NAME: /{NAME}/
%ignore /\s+|#[^\n]*/
"""
_CALL_BY_SYMBOL = {operator.symbol: Call(name, 2) for name, operator in INFIX_OPERATORS.items()}
_CALL_BY_SYMBOL["="] = Call("eq", 2)
_EXAMPLE = 'A program reads: if age > 60 and sex = "male" then "yes" else "no"'


class _Node(NamedTuple):
    """`head` is a token, an untyped literal, or the list of operators between the children."""

    head: Any
    children: tuple["_Node", ...] = ()


def parse_program(text: str, output_type: OutputType) -> list[Tokens]:
    """Return the tokens with a + b + c nested to the right, as formatted, and then to the left.

    A column compared with a number is always parsed as a call, never as a condition.
    """
    if len(text) > MAX_PROGRAM_CHARACTERS:
        raise MDLCodeError(f"A program may have at most {MAX_PROGRAM_CHARACTERS:,} characters.")
    text = text.removeprefix("\ufeff")
    try:
        root: Any = _get_parser().parse(text)
    except UnexpectedInput as error:
        is_at_end = getattr(getattr(error, "token", None), "type", "") == "$END"
        lines, line = text.rstrip().split("\n"), 0 if is_at_end else error.line
        location = SourceLocation.from_lines("The program", lines, line, error.column)
        problem = "Unexpected end of text" if is_at_end else "Invalid syntax"
        raise location.make_error(f"{problem}. {_EXAMPLE}") from None
    parses = (_flatten_tree(root, output_type, nests_right) for nests_right in (True, False))
    return list(dict.fromkeys(parses))


@cache
def _get_parser() -> Lark:
    return Lark(_SYNTAX, parser="lalr", transformer=_NodeBuilder())


def _flatten_tree(root: _Node, output_type: OutputType, nests_right: bool) -> Tokens:
    tokens: list[AnyToken] = []
    stack = [(root, get_value_type(output_type), 0)]
    while stack:
        node, expected, depth = stack.pop()
        check_program_size(len(tokens) + 1, depth)
        head, children = _nest_chain(node, nests_right) if isinstance(node.head, list) else node
        if isinstance(head, Call):
            types = check_arity(head.name, len(children), expected)
            stack += zip(children[::-1], types[::-1], [depth + 1] * len(children), strict=True)
        tokens.append(_make_token(head, expected))
    check_program(tuple(tokens), output_type)
    return tuple(tokens)


def _make_token(head: Any, expected: ValueType) -> Any:
    """Return `head` as a token. A literal takes the `expected` type."""
    is_label = expected is ValueType.LABEL
    if isinstance(head, datetime) or (isinstance(head, bool) and not is_label):
        raise MDLCodeError(
            "A timestamp can only follow a column and > or <=, and true or false can only be a "
            "label or follow a column and is."
        )
    if isinstance(head, str | int | float):
        return Label(head) if is_label else Constant(head)
    if isinstance(head, ColumnValue) and is_label:
        raise MDLCodeError(f'A label goes in double quotes, as in "{head.column}".')
    return head


def _nest_chain(chain: _Node, nests_right: bool) -> _Node:
    operators, operands = chain
    if nests_right and len(set(operators)) == 1 and operators[0].name in ASSOCIATIVE_OPERATORS:
        node = operands[-1]
        for operand in operands[-2::-1]:
            node = _Node(operators[0], (operand, node))
        return node
    node = operands[0]
    for operator, operand in zip(operators, operands[1:], strict=True):
        node = _Node(operator, (node, operand))
    return node


def _get_column_name(node: _Node) -> str:
    if not isinstance(node.head, ColumnValue):
        raise MDLCodeError(
            "Only a column can be compared with text or a timestamp, or precede is or in."
        )
    return node.head.column


def _get_endpoint(node: _Node) -> Any:
    if not isinstance(node.head, int | float | datetime):
        raise MDLCodeError("An interval's endpoints are numbers or timestamps, as in x in (1, 5].")
    return node.head


@v_args(inline=True)
class _NodeBuilder(Transformer[Token, _Node]):
    """Lark calls the method named in `_SYNTAX` as it reduces each rule, without recursion."""

    def build_card(self, score: _Node, threshold: _Node, *branches: _Node) -> _Node:
        return self.build_if(_Node(GE, (score, threshold)), *branches)

    def build_logistic(self, *children: _Node) -> _Node:
        return _Node(LOGISTIC, children)

    def take_first(self, node: _Node) -> _Node:
        return node

    def build_sum(self, *terms: _Node) -> _Node:
        return _Node([ADD] * (len(terms) - 1), terms) if terms[1:] else terms[0]

    def build_linear_term(self, slope: Token, operand: _Node) -> _Node:
        return _Node(MUL, (self.build_intercept(slope), operand))

    def build_clipped(
        self, slope: Token, operand: _Node, low: _Node, high: _Node, fill_value: _Node
    ) -> _Node:
        filled = _Node(FILL, (operand, fill_value))
        return self.build_linear_term(slope, _Node(MIN, (_Node(MAX, (filled, low)), high)))

    def build_intercept(self, weight: Token) -> _Node:
        return _Node(parse_number(weight.split()[0]))

    def build_term(self, points: Token, condition: _Node) -> _Node:
        return self.build_if(condition, _Node(parse_number(points.split()[0])), _Node(0))

    def build_if(self, *children: _Node) -> _Node:
        return _Node(IF, children)

    def build_chain(self, *items: Any) -> _Node:
        return _Node([_CALL_BY_SYMBOL[symbol] for symbol in items[1::2]], items[::2])

    def build_not(self, operand: _Node) -> _Node:
        return _Node(NOT, (operand,))

    def build_comparison(self, left: _Node, symbol: Token, right: _Node) -> _Node:
        if isinstance(right.head, str) and symbol.type == "EQUALS":
            return _Node(Equals(_get_column_name(left), right.head, symbol == "!="))
        if isinstance(right.head, datetime) and symbol in (">", "<="):
            return _Node(Cut(_get_column_name(left), ">" if symbol == ">" else "<=", right.head))
        if symbol == "!=":
            raise MDLCodeError("!= compares a column with text. For numbers, write not (a == b).")
        return _Node(_CALL_BY_SYMBOL[symbol], (left, right))

    def build_is(self, left: _Node, negation: Token | None, keyword: Token) -> _Node:
        name, is_negated = _get_column_name(left), negation is not None
        if keyword == "missing":
            return _Node(Missing(name, is_negated))
        if keyword == "empty":
            return _Node(Equals(name, "", is_negated))
        cut = _Node(Cut(name, ">" if keyword == "true" else "<=", False))
        return self.build_not(cut) if is_negated else cut

    def build_interval(self, left: _Node, low: _Node, high: _Node) -> _Node:
        return _Node(Interval(_get_column_name(left), _get_endpoint(low), _get_endpoint(high)))

    def build_subset(self, left: _Node, negation: Token | None, *texts: Token) -> _Node:
        members = tuple(map(parse_text, texts))
        return _Node(Subset(_get_column_name(left), members, negation is not None))

    def build_probabilities(self, *children: _Node) -> _Node:
        heads = [child.head for child in children]
        items = list(zip(heads[::2], heads[1::2], strict=True))
        for label, probability in items:
            if not isinstance(label, str | int | float) or type(probability) not in (int, float):
                raise MDLCodeError('Probabilities are written as in {"yes": 0.85, "no": 0.15}.')
        return _Node(Probabilities.from_items(items))

    def build_minus(self, _: Token, operand: _Node) -> _Node:
        if type(operand.head) in (int, float):
            return _Node(-operand.head)
        return _Node(Call("neg", 1), (operand,))

    def build_literal(self, token: Token) -> _Node:
        if token.type in ("TRUE", "FALSE"):
            return _Node(token.type == "TRUE")
        if token.type != "TIME":
            return _Node((parse_text if token.type == "STRING" else parse_number)(token.value))
        try:
            return _Node(datetime.fromisoformat(token))
        except ValueError as error:
            raise MDLCodeError(f"{token[:40]} is not a valid timestamp: {error}.") from None

    def build_column(self, token: Token) -> _Node:
        return _Node(ColumnValue(parse_text(token) if token.type == "QUOTED" else token.value))

    def build_call(self, name: Token, *arguments: _Node) -> _Node:
        return _Node(Call(name.value, len(arguments)), arguments)
