"""The one exception that bad input raises, and text that its messages share."""

from collections.abc import Iterable
from difflib import get_close_matches

_MAX_LISTED_NAMES = 8


class MDLCodeError(ValueError):
    """Input that mdlcode cannot use. The message names the cause and, if possible, the fix."""


def suggest_name(name: str, known: Iterable[str]) -> str:
    """Return a sentence that offers the known name nearest to `name`, or lists the first few.

    >>> suggest_name("Specis", ["island", "species"])
    "Did you mean 'species'?"
    >>> suggest_name("weight", ["island", "species"])
    "The choices are 'island', 'species'."
    """
    names = list(known)
    name_by_casefold = {candidate.casefold(): candidate for candidate in names}
    if nearest := get_close_matches(name.casefold(), name_by_casefold, n=1):
        return f"Did you mean {name_by_casefold[nearest[0]]!r}?"
    listed = ", ".join(map(repr, names[:_MAX_LISTED_NAMES]))
    n_unlisted = len(names) - _MAX_LISTED_NAMES
    return f"The choices are {listed}{f' and {n_unlisted} more' if n_unlisted > 0 else ''}."
