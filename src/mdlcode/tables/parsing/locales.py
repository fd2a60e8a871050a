"""Currency symbols and month names, from Babel's copy of the Unicode CLDR."""

import unicodedata
from functools import cache

ENGLISH_MONTHS = (
    *("Jan", "Feb", "Mar", "Apr", "May", "Jun"),
    *("Jul", "Aug", "Sep", "Oct", "Nov", "Dec"),
)

_MAX_SYMBOL_LENGTH = 3
# Each locale takes about 6 ms to load. No two of these use one name for different months.
_LOCALES = (
    *("en", "en_ZA", "cs", "da", "de", "de_AT", "es", "es_PE", "fr", "hu", "id", "it", "ms"),
    *("nb", "nl", "pl", "pt", "ro", "ru", "sv", "tr", "uk"),
)


def is_currency(text: str) -> bool:
    """Return whether `text` is a currency code or symbol, such as USD, R$ or kr."""
    if any(unicodedata.category(character) == "Sc" for character in text):
        return True
    if len(text.rstrip(".")) > _MAX_SYMBOL_LENGTH:
        return False
    from babel.numbers import list_currencies

    return text in list_currencies() or text.rstrip(".") in _load_currency_symbols()


def translate_month(word: str) -> str | None:
    """Return the English abbreviation of a month name in any supported language."""
    return _load_month_names().get(word.lower())


@cache
def _load_currency_symbols() -> frozenset[str]:
    from babel import Locale

    symbols = (Locale.parse(locale).currency_symbols.values() for locale in _LOCALES)
    return frozenset(symbol.rstrip(".") for locale_symbols in symbols for symbol in locale_symbols)


@cache
def _load_month_names() -> dict[str, str]:
    from babel import Locale

    return {
        name.lower().rstrip("."): ENGLISH_MONTHS[number - 1]
        for locale in _LOCALES
        for context in ("format", "stand-alone")
        for width in ("abbreviated", "wide")
        for number, name in Locale.parse(locale).months[context][width].items()
    } | {"mrz": "Mar"}  # Excel's German abbreviation
