"""Parsing and formatting of numbers, symbols, codewords and lists of them."""

import re
from ast import literal_eval
from collections.abc import Sequence
from fractions import Fraction
from string import ascii_lowercase
from unicodedata import normalize

from mdlcode.errors import MDLCodeError

EMPTY_CODEWORD = "ε"
MAX_DIGITS = 300
_MAX_FAST_PATH_DIGITS = 19  # longer numbers go through the checks of `parse_number`

_QUOTED = r"""'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*\""""
_ITEM = re.compile(
    rf"[\s,;]*(?:(?P<name>{_QUOTED}|[^\s,;=:]+)\s*[=:]\s*)?"
    rf"(?P<value>{_QUOTED}|[^\s,;=:]+(?:\s*/\s*\d+|\s+%)?)(?=[\s,;]|$)"
)
_BRACKETED = re.compile(r"\{.*\}|\[.*\]|\(.*\)", re.DOTALL)
_COMMA_IN_NUMBER = re.compile(r"(?<![\d,./])\d+,\d+(?![\d./=:]|,\S)")
_NUMBER = re.compile(r"[-+]?(\d+/\d+|(\d+\.?\d*|\.\d+)(e[-+]?\d{1,3})?)%?", re.IGNORECASE)
_DIGITS_AND_SPACES = re.compile(r"[0-9\s]*")
_PLAIN_SYMBOL = re.compile(r"""[^\s,;=:'"{\[(]+""")


def format_symbol(symbol: object) -> str:
    r"""Format `symbol`, quoted and escaped where needed, so that `parse_items` reads it back.

    >>> print(format_symbol("a"), format_symbol(" "), format_symbol("\n"), format_symbol(7))
    a ' ' '\n' 7
    """
    text = str(symbol)
    is_plain = not isinstance(symbol, str) or _PLAIN_SYMBOL.fullmatch(text)
    return text if is_plain and text.isprintable() else repr(text)


def format_codeword(codeword: str) -> str:
    """Format `codeword`, with ε for the empty codeword."""
    return codeword or EMPTY_CODEWORD


def format_number(number: Fraction | float) -> str:
    """Format a fraction exactly with its decimal value, and a float to four decimal places.

    >>> format_number(Fraction(9, 4)), format_number(Fraction(5, 3)), format_number(2 / 3)
    ('9/4 = 2.25', '5/3 ≈ 1.6667', '0.6667')
    """
    decimal = f"{float(number):.4f}"
    if isinstance(number, float):
        return f"{number:.2g}" if 0 < abs(number) < 1e-4 else decimal
    if number.denominator == 1:
        return str(number)
    if 10_000 % number.denominator == 0:
        return f"{number} = {decimal.rstrip('0')}"
    return f"{number} ≈ {format_number(float(number))}"


def make_default_symbols(count: int) -> list[str]:
    """Name symbols a, b, c, ..., or s1, s2, s3, ... when the letters do not suffice."""
    if count <= len(ascii_lowercase):
        return list(ascii_lowercase[:count])
    return [f"s{index + 1}" for index in range(count)]


def parse_number(text: str) -> Fraction:
    """Read an integer, fraction, decimal or percentage, exactly.

    >>> parse_number("0.1"), parse_number("12.5%")
    (Fraction(1, 10), Fraction(1, 8))
    """
    normalised = re.sub(r"\s*/\s*|⁄", "/", normalize("NFKC", text.strip()))  # noqa: RUF001
    normalised = re.sub(r"\s+%", "%", normalised).replace("−", "-")
    if len(normalised) > MAX_DIGITS:
        raise MDLCodeError(f"A number may have at most {MAX_DIGITS} digits.")
    if not _NUMBER.fullmatch(normalised):
        raise MDLCodeError(f"{text!r} is not a number. Write it like 3, 0.25, 1/4 or 25%.")
    try:
        return Fraction(normalised.rstrip("%")) / (100 if normalised.endswith("%") else 1)
    except ZeroDivisionError:
        raise MDLCodeError(f"{text!r} divides by zero.") from None


def parse_integer(text: str) -> int:
    """Read an integer."""
    number = parse_number(text)
    if number.denominator != 1:
        raise MDLCodeError(f"{text!r} is not an integer.")
    return int(number)


def parse_integers(text: str) -> list[int]:
    """Read a list of integers.

    >>> parse_integers("3, 1 4")
    [3, 1, 4]
    """
    if (
        _DIGITS_AND_SPACES.fullmatch(text)
        and max(map(len, items := text.split()), default=0) <= _MAX_FAST_PATH_DIGITS
    ):
        return list(map(int, items))
    _reject_ambiguous_comma(text)
    named_items = parse_items(text)
    if labelled := [f"{name}={value}" for name, value in named_items if name is not None]:
        raise MDLCodeError(f"{labelled[0]!r} is not an integer.")
    return [parse_integer(value) for _, value in named_items]


def parse_items(text: str) -> list[tuple[str | None, str]]:
    """Read `name=value` items, or bare values, between spaces, commas or semicolons.

    >>> parse_items("{a=0, ' ': 10; 11}")
    [('a', '0'), (' ', '10'), (None, '11')]
    """
    text = text.strip()
    if _BRACKETED.fullmatch(text):
        text = text[1:-1]
    items = []
    position = 0
    while item := _ITEM.match(text, position):
        name = item["name"]
        items.append((None if name is None else _unquote_text(name), _unquote_text(item["value"])))
        position = item.end()
    if rest := text[position:].replace(",", " ").replace(";", " ").split():
        raise MDLCodeError(
            f"Cannot read {rest[0][:40]!r}. Write items like a=1, "
            "and put quotes around a symbol such as ' ' or '='."
        )
    return items


def parse_mapping(text: str, default_symbols: Sequence[str] | None = None) -> dict[str, str]:
    """Parse a value per symbol. Unnamed values go to `default_symbols`, or to a, b, c, ...

    >>> parse_mapping("1/2 1/2")
    {'a': '1/2', 'b': '1/2'}
    """
    items = parse_items(text)
    unnamed_values = [value for name, value in items if name is None]
    if len(unnamed_values) == len(items):
        names = (
            make_default_symbols(len(unnamed_values))
            if default_symbols is None
            else default_symbols
        )
        if len(names) != len(unnamed_values):
            raise MDLCodeError(
                f"There are {len(names)} symbols, but {len(unnamed_values)} values for them."
            )
        return dict(zip(names, unnamed_values, strict=True))
    mapping: dict[str, str] = {}
    for name, value in items:
        if name is None:
            raise MDLCodeError(
                f"{value!r} has no symbol. Write every item as symbol=value, or none."
            )
        if name in mapping:
            raise MDLCodeError(f"The symbol {name!r} is given twice.")
        mapping[name] = value
    return mapping


def parse_numbers(text: str, default_symbols: Sequence[str] | None = None) -> dict[str, str]:
    """Like `parse_mapping`, but refuse 0,5 and 1,000, which could be one number or two."""
    _reject_ambiguous_comma(text)
    return parse_mapping(text, default_symbols)


def _reject_ambiguous_comma(text: str) -> None:
    if re.search(r"[\s;]", text.strip()) and (ambiguous := _COMMA_IN_NUMBER.search(text)):
        raise MDLCodeError(
            f"{ambiguous[0]!r} could be one number or two. Write decimals with a point, "
            "thousands with no comma, and a symbol's value as symbol=value."
        )


def _unquote_text(text: str) -> str:
    if not re.fullmatch(_QUOTED, text):
        return text
    try:
        return str(literal_eval(text))
    except (SyntaxError, ValueError):
        raise MDLCodeError(f"{text!r} holds a backslash that escapes nothing.") from None
