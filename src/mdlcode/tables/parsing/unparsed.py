"""Detection of columns whose values look like numbers or dates, but were read as categories."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from mdlcode.tables.column import Column, is_missing_marker
from mdlcode.tables.parsing.affixes import split_affixes
from mdlcode.tables.parsing.locales import ENGLISH_MONTHS, is_currency, translate_month
from mdlcode.tables.parsing.patterns import MAX_SHAPE_LENGTH, WORD, get_word_directive

# Fewer distinct values serve well as categories, unless they hardly repeat.
_MIN_DISTINCT_VALUES = 20
_MIN_DISTINCT_RARE_VALUES = 8
_MAX_RARE_VALUE_COUNT = 2
# A smaller share of unparsed values gets a warning instead: they are probably typing errors.
_MIN_UNPARSED_SHARE = 0.1
_SAMPLE_SIZE = 200
_MAX_UNITS = 6  # with more distinct suffixes, the values are addresses or names


def find_unparsed_example(column: Column) -> str | None:
    """Return an unparsed text, if most values look like numbers or dates and many are unparsed."""
    if column.codes is None or len(column.texts) < _MIN_DISTINCT_RARE_VALUES:
        return None
    indices = np.arange(0, len(column.texts), -(-len(column.texts) // _SAMPLE_SIZE))
    texts = [column.texts[index] for index in indices.tolist()]
    if not any(map(str.isdigit, "".join(texts))):
        return None
    is_parsed = column.is_ordered()
    counts = column.count_codes(~is_parsed)
    scale = counts.sum() / max(counts[indices].sum(), 1)
    rows_by_text = {
        text: counts[index] * scale
        for text, index in zip(texts, indices, strict=True)
        if counts[index] and not is_missing_marker(text)
    }
    n_parsed = int(is_parsed.sum())
    n_present = n_parsed + sum(rows_by_text.values())
    for find_similar_texts in (_find_date_like, _find_number_like):
        similar_texts = find_similar_texts(list(rows_by_text))
        n_similar = sum(rows_by_text[text] for text in similar_texts)
        n_distinct = len(similar_texts) * len(column.texts) / len(texts)
        are_rare = n_similar <= _MAX_RARE_VALUE_COUNT * n_distinct
        if (
            n_distinct >= (_MIN_DISTINCT_RARE_VALUES if are_rare else _MIN_DISTINCT_VALUES)
            and 2 * (n_parsed + n_similar) > n_present
            and n_similar >= _MIN_UNPARSED_SHARE * n_present
        ):
            return similar_texts[0]
    return None


def _find_number_like(texts: Sequence[str]) -> list[str]:
    """Return the quantities, such as 5 kg beside 300 g, or 1.2k beside 3M."""
    quantities = {text: affixes for text in texts if (affixes := split_affixes(text))}
    common = dict(Counter(quantities.values()).most_common(_MAX_UNITS))
    if sum(common.values()) < 0.9 * len(quantities):
        return []
    units = {
        affixes
        for affixes in common
        if affixes.prefix in ("", "~", "≈")
        or (len(quantities) >= _MIN_DISTINCT_RARE_VALUES and is_currency(affixes.prefix))
    }
    return [text for text, affixes in quantities.items() if affixes in units]


def _find_date_like(texts: Sequence[str]) -> list[str]:
    return [text for text in texts if len(text) <= MAX_SHAPE_LENGTH and _is_date_like(text)]


def _is_english_month(word: str) -> bool:
    return word[:3].title() in ENGLISH_MONTHS and get_word_directive(word) in ("%b", "%B")


def _is_date_like(text: str) -> bool:
    """Accept short numbers with a year, a clock or a month name, but not codes or telephones."""
    numbers, words = re.findall(r"\d+", text), re.findall(WORD, text)
    lengths = [len(number) for number in numbers]
    has_year = any(len(number) == 4 and number[:2] in ("19", "20") for number in numbers)
    has_clock = ":" in text and len(numbers) > 1
    if has_clock and has_year and len(numbers) >= 5:
        return len(words) <= 4
    if not numbers or any(length > 2 for length in lengths if length != 4):
        return False
    if lengths.count(4) != has_year:
        return False
    if not words:
        is_day_and_month = lengths == [2, 2] and "/" in text and min(map(int, numbers)) <= 12
        is_short_date = lengths == [2, 2, 2]
        return has_clock or (has_year and len(numbers) > 1) or is_day_and_month or is_short_date
    if has_clock:
        return len(words) == 1 and len(words[0]) <= 4
    if words in (["Q"], ["q"], ["W"], ["w"], ["H"], ["KW"]):
        return len(numbers) == 2 and (has_year or words[0] in "Qq")
    if len(words) > 2 or (len(numbers) == 1 and len(words) > 1):
        return False
    return any(
        _is_english_month(word) or (has_year and translate_month(word))
        for word in words
        if len(word) > 2
    )
