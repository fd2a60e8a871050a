"""The currency before a number, and the currency or unit after it."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from mdlcode.tables.parsing.locales import is_currency
from mdlcode.tables.parsing.rewrites import MIN_PLURAL_UNIT_LENGTH

_AFFIXED_NUMBER = re.compile(
    r"[(+−-]?(?P<prefix>[^\d\s(+−-]{0,4})(?P<gap>\s*)[(+−-]?(?P<number>\d(?:[\d.,'’\s]*\d)?)"
    r"[)-]?(?P<suffix>(?:\s*[^\d\s.,:)+-]\D{0,11}?[23]?)?)\)?"
)
# With fewer distinct values, such as "36 months" and "60 months", categories lose nothing.
_MIN_DISTINCT_MEASUREMENTS = 3
_ORDINAL_SUFFIXES = frozenset({"st", "nd", "rd", "th"})
# These change a number's scale or sign, so it is not comparable with a number that lacks them.
_MULTIPLIERS = frozenset({"k", "m", "mm", "mn", "mio", "mio.", "b", "bn", "t", "cr", "dr"})


class Affixes(NamedTuple):
    prefix: str
    suffix: str


def split_affixes(text: str) -> Affixes | None:
    """Return the affixes of a quantity, or None for other text, such as a code like A12 or 12B.

    >>> split_affixes("-R$ 1.234,56"), split_affixes("3 years"), split_affixes("12B")
    (Affixes(prefix='R$', suffix=''), Affixes(prefix='', suffix='year'), None)
    """
    match = _AFFIXED_NUMBER.fullmatch(text)
    if match is None:
        return None
    prefix, suffix = match["prefix"], match["suffix"].strip()
    is_integer = match["number"].isdigit()
    is_code = is_integer and (
        (len(prefix) == 1 and prefix.isalpha() and not match["gap"])
        or (not prefix and len(match["suffix"]) == 1 and suffix in "ABCDEFGH")
    )
    if is_code or suffix in _ORDINAL_SUFFIXES or not (prefix or suffix):
        return None
    if len(suffix) > MIN_PLURAL_UNIT_LENGTH and suffix.isalpha():
        suffix = suffix.removesuffix("s")
    return Affixes(prefix, suffix)


def infer_affixes(
    texts: Sequence[str], has_bare_numbers: bool, is_declared_numeric: bool
) -> Affixes | None:
    """Return the affixes that all quantities among the distinct `texts` share, if any."""
    quantities = [affixes for affixes in map(split_affixes, texts) if affixes]
    if len(set(quantities)) != 1 or 2 * len(quantities) <= len(texts):
        return None
    affixes = quantities[0]
    if affixes.prefix:
        is_valid = is_currency(affixes.prefix)
    else:
        is_valid = is_declared_numeric or len(quantities) >= _MIN_DISTINCT_MEASUREMENTS
    has_mixed_scales = has_bare_numbers and affixes.suffix.lower() in _MULTIPLIERS
    return affixes if is_valid and not has_mixed_scales else None
