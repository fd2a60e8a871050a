"""The parser of one grammar file."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from functools import cache
from typing import Any

from lark import Lark, Token, Tree, UnexpectedCharacters, UnexpectedInput

from mdlcode.coding import FiniteCode, canonical_code, huffman_code
from mdlcode.errors import MDLCodeError
from mdlcode.grammar.limits import MAX_ALTERNATIVE_BITS
from mdlcode.grammar.literals import NAME, NUMBER, STRING, parse_number, parse_text
from mdlcode.grammar.primitives import get_primitive
from mdlcode.grammar.rules import TERMINAL_TYPES, Rule, SourceLocation, Template, TemplateItem
from mdlcode.grammar.tokens import AnyToken, Call
from mdlcode.vocabulary import ColumnValue, Constant, Equals

_NOTATION = rf"""
start: _NEWLINE? (rule _NEWLINE)*
rule: NAME ":" _BAR? alternative (_BAR alternative)*
alternative: term (ANNOTATION NUMBER)?
?term: NAME | NUMBER | STRING | call
call: NAME "(" _NEWLINE? term ("," _NEWLINE? term)* _NEWLINE? ")"

NAME: /{NAME}/
NUMBER: /[+-]?{NUMBER}/
STRING: /{STRING}/
ANNOTATION: "@" | "~"
_BAR.2: /(\s|#[^\n]*\n)*\|/
_NEWLINE: /\n(\s|#[^\n]*\n)*/
%ignore /[^\S\n]+|#[^\n]*/
"""
_EXAMPLE = "A rule reads: name: LABEL | if(CONDITION, name, name)"
_QUOTES = "'\"`‘’“”"  # noqa: RUF001
_QUOTING_HINT = 'Text goes between plain double quotes on one line, as in "yes".'

# Loads the grammar that `use(name)` refers to, and returns the name of its start symbol.
UseResolver = Callable[[str, SourceLocation], str]


@cache
def _get_parser() -> Lark:
    return Lark(_NOTATION, parser="lalr")


def parse_rules(text: str, source: str, prefix: str, resolve_use: UseResolver) -> list[Rule]:
    """Parse a grammar, and add `prefix` to its rule names. Errors cite `source`."""
    return _RuleBuilder(text.removeprefix("\ufeff"), source, resolve_use).build_rules(prefix)


class _RuleBuilder:
    """Converts Lark's parse tree of one file into rules."""

    def __init__(self, text: str, source: str, resolve_use: UseResolver) -> None:
        self._text, self._source, self._resolve_use = text, source, resolve_use
        self._lines = text.split("\n")
        self._qualified_names: dict[str, str] = {}

    def build_rules(self, prefix: str) -> list[Rule]:
        try:
            tree: Any = _get_parser().parse(self._text + "\n")
        except UnexpectedInput as error:
            message = _describe_syntax_error(error, self._text)
            raise self._get_location(error).make_error(message) from None
        if not tree.children:
            location = SourceLocation(self._source, 1, 1, self._lines[0])
            raise location.make_error(f"There is no rule. {_EXAMPLE}")
        for name, *_ in (rule.children for rule in tree.children):
            if name in self._qualified_names:
                raise self._get_location(name).make_error(
                    f"{name.value!r} is defined twice. Join the alternatives with |."
                )
            # A rule shadows the terminal of the same name, but only within its own file.
            self._qualified_names[name.value] = prefix + name + "'" * (name in TERMINAL_TYPES)
        return [self._build_rule(*rule.children) for rule in tree.children]

    def _build_rule(self, name: Token, *alternatives: Any) -> Rule:
        built = (self._build_template(alternative.children[0]) for alternative in alternatives)
        templates, locations = zip(*built, strict=True)
        code = self._build_code(name, [alternative.children[1:] for alternative in alternatives])
        qualified_name = self._qualified_names[name]
        return Rule(qualified_name, templates, code, self._get_location(name), locations)

    def _build_template(self, root: Any) -> tuple[Template, tuple[SourceLocation, ...]]:
        items: list[TemplateItem] = []
        locations = []
        stack = [root]
        while stack:
            term = stack.pop()
            children: list[Any] = term.children if isinstance(term, Tree) else [term]
            head, *arguments = children
            locations.append(self._get_location(head))
            if head == "use" and arguments:
                with self._locate_errors(head):
                    name = _parse_name_argument(head, arguments)
                items.append(self._resolve_use(name, locations[-1]))
                continue
            with self._locate_errors(head):
                items.append(_build_call(head, arguments) if arguments else self._build_leaf(head))
            stack += reversed(arguments) if isinstance(items[-1], Call) else ()
        return tuple(items), tuple(locations)

    def _build_leaf(self, token: Token) -> Constant | str:
        if token.type == "NAME":
            if token[0] in _QUOTES:
                raise MDLCodeError(_QUOTING_HINT)
            return self._qualified_names.get(token, token.value)
        return Constant(parse_text(token) if token.type == "STRING" else parse_number(token))

    def _build_code(self, name: Token, annotations: list[list[Token]]) -> FiniteCode[int]:
        """Build a rule's code. Each annotation is empty, or a sigil (@ or ~) and a number."""
        sigils = {str(annotation[0]) if annotation else "" for annotation in annotations}
        if len(sigils) > 1:
            raise self._get_location(name).make_error(
                "Annotate every alternative with @bits, or every one with ~weight, or none."
            )
        values: dict[int, Any] = dict.fromkeys(range(len(annotations)), 1)
        for index, (sigil, number) in enumerate(filter(None, annotations)):
            with self._locate_errors(sigil):
                values[index] = _parse_bits(number) if sigil == "@" else _parse_weight(number)
        with self._locate_errors(name):
            return canonical_code(values) if sigils == {"@"} else huffman_code(values)

    def _get_location(self, token: Any) -> SourceLocation:
        return SourceLocation.from_lines(self._source, self._lines, token.line, token.column)

    @contextmanager
    def _locate_errors(self, token: Token) -> Iterator[None]:
        """Add the location of `token` to any error, and keep the error's type."""
        try:
            yield
        except MDLCodeError as error:
            raise type(error)(str(self._get_location(token).make_error(str(error)))) from None


def _build_call(name: Token, arguments: list[Any]) -> AnyToken:
    if name == "column":
        return ColumnValue(_parse_name_argument(name, arguments))
    arity = len(get_primitive(name.value).takes)
    if arity != len(arguments):
        hint = f" Nest them: {name}(a, {name}(b, c))." * (arity == 2 < len(arguments))
        raise MDLCodeError(
            f"{name} takes {arity} argument{'s' * (arity > 1)}, not {len(arguments)}.{hint}"
        )
    for column, text in (arguments, arguments[::-1]) if name == "eq" else ():
        if isinstance(column, Tree) and column.children[0] == "column" and _is_text(text):
            return Equals(_parse_name_argument("column", column.children[1:]), parse_text(text))
    return Call(name.value, arity)


def _is_text(term: Any) -> bool:
    return isinstance(term, Token) and term.type == "STRING"


def _parse_name_argument(call: str, arguments: list[Any]) -> str:
    if len(arguments) != 1 or not _is_text(arguments[0]):
        raise MDLCodeError(f'{call}(...) takes one name in double quotes, as in {call}("name").')
    return parse_text(arguments[0])


def _parse_bits(text: str) -> int:
    bits = parse_number(text)
    if not isinstance(bits, int) or not 0 <= bits <= MAX_ALTERNATIVE_BITS:
        raise MDLCodeError(
            f"@ takes an integer from 0 to {MAX_ALTERNATIVE_BITS:,}; got {text}. "
            "For a probability, use ~."
        )
    return bits


def _parse_weight(text: str) -> Fraction:
    if parse_number(text) <= 0:
        raise MDLCodeError(
            f"~ takes a weight above 0; got {text}. To exclude an alternative, delete it."
        )
    return Fraction(str(text))


def _describe_syntax_error(error: Any, text: str) -> str:
    if isinstance(error, UnexpectedCharacters):
        actual, token_type, expected = error.char, "", error.allowed
    else:
        actual, token_type, expected = error.token.value, error.token.type, error.expected
    if token_type != "STRING" and actual[:1] and actual[0] in _QUOTES:
        return _QUOTING_HINT
    if token_type in ("_NEWLINE", "$END"):
        return "The rule is incomplete. Finish it, or continue in a line that begins with |."
    if expected == {"COLON"}:
        return f"A colon must follow the name of a rule. {_EXAMPLE}"
    preceding = text[: error.pos_in_stream]
    is_in_call = preceding.count("(") > preceding.count(")")
    hint = "Is a comma or a closing parenthesis missing?" if is_in_call else _EXAMPLE
    return f"Unexpected {actual.strip()[:20]!r}. {hint}"
