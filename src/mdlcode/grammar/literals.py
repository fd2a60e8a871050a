"""The syntax of names, numbers and quoted text, shared by grammars and programs."""

import json
import re
from math import isfinite

from mdlcode.errors import MDLCodeError
from mdlcode.grammar.limits import MAX_INTEGER_BITS
from mdlcode.vocabulary.reals import normalise_number

NAME = r"(?:[^\W\d]|[^\s -~\x00-\x1f])(?:\w|[^\s -~\x00-\x1f])*"
NUMBER = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
STRING = r'"(?:\\.|[^"\\\n])*"'

_MAX_NUMBER_LENGTH = 400  # characters; the largest float has 309 digits
_JSON_ESCAPES = {'"': '\\"', "\\`": "`"}


def parse_number(text: str) -> int | float:
    """Parse a number. An integral value is an int, however it is written.

    >>> parse_number("-007"), parse_number("2.0"), parse_number("1e-3")
    (-7, 2, 0.001)
    """
    if len(text) > _MAX_NUMBER_LENGTH or not isfinite(number := float(text)):
        raise MDLCodeError(
            f"The number {text[:20]} is too large or too long. The limit is about 1e307."
        )
    if text.lstrip("+-").isdigit():
        return check_integer_size(int(text))
    return normalise_number(number)


def check_integer_size(value: int) -> int:
    if value.bit_length() > MAX_INTEGER_BITS:
        raise MDLCodeError(f"An integer may have at most {MAX_INTEGER_BITS:,} binary digits.")
    return value


def parse_text(quoted: str) -> str:
    """Parse text between double quotes or backquotes, with JSON's escapes."""
    content = re.sub(r'\\.|"', lambda match: _JSON_ESCAPES.get(match[0], match[0]), quoted[1:-1])
    try:
        return str(json.loads(f'"{content}"', strict=False))
    except ValueError:
        raise MDLCodeError(
            "The text has an invalid backslash escape. Write \\\\ for a backslash, or / in a path."
        ) from None
