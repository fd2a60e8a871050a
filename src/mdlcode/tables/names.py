"""Normalisation of column names and categories, and matching of their alternative spellings."""

from collections.abc import Collection, Sequence
from unicodedata import normalize


def normalise_text(text: object) -> str:
    """Trim a name or a value, and compose its accents (NFC)."""
    return normalize("NFC", str(text).strip())


def make_array_column_names(n_columns: int) -> list[str]:
    """Return the names of the columns of an array, or of a file without a header."""
    return [f"x{index}" for index in range(n_columns)]


def make_match_key(name: str) -> str:
    """Return a column name without its case, spaces and underscores.

    >>> make_match_key("Signed On") == make_match_key("signed_on")
    True
    """
    return "".join(normalize("NFKC", name).casefold().replace("_", "").split())


def make_category_key(text: str) -> str:
    """Return a category without its case, or without its leading zeros if it is all digits.

    >>> make_category_key("NORTH"), make_category_key("04101"), make_category_key("00")
    ('north', '4101', '0')
    """
    return text.lstrip("0") or "0" if text.isdecimal() else text.lower()


def find_aliases(expected_names: Collection[str], names: Sequence[str]) -> dict[str, str]:
    """Map each absent expected name to the only one of `names` that has the same match key."""
    present_names = set(names)
    key_by_name = {
        name: make_match_key(name) for name in expected_names if name not in present_names
    }
    if not key_by_name:
        return {}
    unused_names = [(make_match_key(name), name) for name in names if name not in expected_names]
    keys = list(key_by_name.values())
    aliases = {}
    for name, key in key_by_name.items():
        matches = [other for other_key, other in unused_names if other_key == key]
        if len(matches) == 1 == keys.count(key):
            aliases[name] = matches[0]
    return aliases
