"""Makes users' text safe to print on a terminal."""

import re

# C0 and C1 controls except tab and line feed, and the controls that reorder bidirectional text.
CONTROL_CHARACTERS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def escape_control_characters(text: str) -> str:
    r"""Replace each character that a terminal would interpret with its Python escape sequence.

    >>> print(escape_control_characters("\x1b[2Jtext\r"))
    \x1b[2Jtext\r
    """
    return CONTROL_CHARACTERS.sub(lambda match: ascii(match[0])[1:-1], text)
