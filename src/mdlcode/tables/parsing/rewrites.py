"""Substitutions that reduce a formatted number to a default spelling. The exports share them."""

import re

from mdlcode.tables.formats import ColumnFormat

# Shorter units have no plural: "ms" is not "m".
MIN_PLURAL_UNIT_LENGTH = 3

_ACCOUNTING_REWRITES = (
    (r"^\p{Sc}\s*-$", "0"),
    (r"^(\p{Sc}?)\s*\(\s*(.*?)\s*\)\s*(\p{Sc}?)$", "-${1}${2}${3}"),
    (r"^(\p{Sc}?)\s*([\d.,].*?)\s?-\s*(\p{Sc}?)$", "-${1}${2}${3}"),
    (r"(\p{Sc})\s+", "${1}"),
    # The appended ".0" keeps the evidence that the commas are not decimal marks.
    (r"(\d,\d\d,\d{3})(\s?\p{Sc}?)$", "${1}.0${2}"),
    (r"^([+-]?\p{Sc}?-?\d\d?),(\d\d),(?:(\d\d),)?(?:(\d\d),)?(\d{3})\b", "${1}${2}${3}${4}${5}"),
)


def list_number_rewrites(column_format: ColumnFormat) -> list[tuple[str, str]]:
    """Return the (regular expression, replacement) pairs to apply in order, from reader version 2.

    They remove the column's affixes, convert ``(5)`` and ``5-`` to ``-5``, and remove the commas
    of ``12,34,567``.
    """
    rewrites = []
    if prefix := column_format.prefix:
        rewrites.append((rf"^([(+−-]?){re.escape(prefix)}\s*", "${1}"))
    if suffix := column_format.suffix:
        plural = "s?" if len(suffix) >= MIN_PLURAL_UNIT_LENGTH and suffix.isalpha() else ""
        rewrites.append((rf"\s*{re.escape(suffix)}{plural}(\)?)$", "${1}"))
    return [*rewrites, *_ACCOUNTING_REWRITES]
