"""A summary of each column's training values, and the comparison of new values with it."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from hashlib import sha256
from math import floor, log10

import msgspec
import numpy as np

from mdlcode.tables.column import BOOLEANS, EXACT_FLOATS, Column, is_missing_marker
from mdlcode.tables.names import make_category_key
from mdlcode.tables.table import BinaryTable, Table
from mdlcode.utils.arrays import Array, Mask

# This bounds the size of a model file. With more categories, a new one is to be expected.
MAX_HASHED_CATEGORIES = 1_000


class ColumnProfile(msgspec.Struct, frozen=True, omit_defaults=True):
    """What a column held in training. Categories are stored as hashes, so that none is disclosed.

    Attributes
    ----------
    numbers, times, missing : some value was a number, a date, or missing.
    magnitude : every finite number was below 10 to this power in absolute value.
    categories : the hashes of the categories, or None if there were too many.
    category_keys : the hashes of those `make_category_key` results that differ from their category.
    ambiguous_keys : the hashes of the keys that several values shared, or None if too many.
    has_codes : some value was a zero-padded code, such as 007.
    """

    numbers: bool = False
    magnitude: int = 1
    times: bool = False
    missing: bool = False
    categories: tuple[str, ...] | None = ()
    category_keys: tuple[str, ...] = ()
    ambiguous_keys: tuple[str, ...] | None = ()
    has_codes: bool = False

    def may_contain(self, category: str) -> bool:
        return self.categories is None or hash_category(category) in self.categories

    def is_unambiguous_key(self, key: str) -> bool:
        return self.ambiguous_keys is not None and hash_category(key) not in self.ambiguous_keys


@dataclass(frozen=True)
class UnknownValueMasks:
    """The rows of one column whose value training does not cover. The masks are disjoint."""

    unseen_type: Mask
    missing: Mask
    unseen_category: Mask


def hash_category(text: str) -> str:
    return sha256(text.encode(errors="replace")).hexdigest()[:8]


def profile_columns(table: Table, names: Collection[str]) -> dict[str, ColumnProfile]:
    if isinstance(table, BinaryTable):
        return dict.fromkeys(names, ColumnProfile(numbers=True))
    return {name: _profile_column(table[name]) for name in names}


def match_categories(column: Column, text_by_key: Mapping[str, str]) -> Column:
    """Replace each value whose category key is in `text_by_key` by the text of that key."""
    if not text_by_key:
        return column
    matched_texts = [text_by_key.get(make_category_key(text), text) for text in column.texts]
    padded_codes = {
        key: text for key, text in text_by_key.items() if key.isdecimal() and key != text
    }
    texts = list(dict.fromkeys([*matched_texts, *padded_codes.values()]))
    if texts == list(column.texts):
        return column
    code_by_text = {text: code for code, text in enumerate(texts)}
    codes = np.full(column.n_rows, -1, np.int32)
    if column.codes is not None:
        codes = np.array([*map(code_by_text.get, matched_texts), -1], np.int32)[column.codes]
    for key, text in padded_codes.items():
        if column.numbers is not None and float(key) < EXACT_FLOATS:
            codes[(codes < 0) & (column.numbers == float(key))] = code_by_text[text]
    return replace(column, codes=codes, texts=texts)


def classify_values(
    column: Column,
    profile: ColumnProfile,
    program_texts: Collection[str],
    compares_numbers: bool,
    matches_keys: bool,
) -> UnknownValueMasks:
    """Compare new values with `profile`.

    `program_texts` are the categories that the program names, and `compares_numbers` says that it
    reads the column's numbers. With `matches_keys`, a category may be spelled in another way.
    """
    if column.codes is None and column.times is None and profile.numbers:
        no_rows = np.zeros(column.n_rows, np.bool_)
        return UnknownValueMasks(no_rows, np.isnan(column.get_ordered_values()), no_rows)
    is_named = column.is_among(frozenset(program_texts) - {""})
    missing = column.is_missing() & ~is_named
    is_number, is_date = _mark_values(column, column.numbers), _mark_values(column, column.times)
    is_text = ~(is_number | is_date | missing)
    accepts_numbers = profile.numbers or profile.has_codes or compares_numbers
    is_unknown = _find_unknown_categories(column, profile, matches_keys) & ~is_named & ~missing
    # Branches are used because `mask & flag` is many times slower than `mask & mask`.
    unseen_type = np.zeros(column.n_rows, np.bool_)
    if not profile.times:
        unseen_type |= is_date
    if not accepts_numbers:
        unseen_type |= is_number & is_unknown
    if profile.categories == ():
        unseen_type |= is_text & ~is_named
    is_category = is_text if profile.numbers or compares_numbers else is_text | is_number
    if not compares_numbers:
        is_category |= is_number & ~_find_plain_numbers(column)
    if profile.categories is None:
        unseen_type |= _find_plain_numbers(column) & (not accepts_numbers)
        is_category[:] = False
    return UnknownValueMasks(unseen_type, missing, is_category & is_unknown & ~unseen_type)


def _find_unknown_categories(column: Column, profile: ColumnProfile, matches_keys: bool) -> Mask:
    """Mark the rows whose value is none of the profile's categories, if it lists them."""
    if not profile.categories:
        return np.full(column.n_rows, profile.categories is not None)
    hashes = set(profile.categories)
    key_hashes = hashes.union(profile.category_keys) if matches_keys else set()

    def is_known(text: str) -> bool:
        key = make_category_key(text)
        return hash_category(text) in hashes or (
            hash_category(key) in key_hashes and profile.is_unambiguous_key(key)
        )

    mask = np.ones(column.n_rows, np.bool_)
    if column.codes is not None:
        mask = ~np.array([*map(is_known, column.texts), False])[column.codes]
    if profile.has_codes and not profile.numbers:
        numbers = np.where(_find_plain_numbers(column), column.get_ordered_values().real, np.nan)
        mask &= ~np.isin(
            numbers, [value for value in _list_integers(numbers) if is_known(str(value))]
        )
    return mask


def _profile_column(column: Column) -> ColumnProfile:
    is_plain_number = _find_plain_numbers(column)
    codes = np.flatnonzero(column.count_codes(~is_plain_number)).tolist()
    categories = [column.texts[code] for code in codes if not is_missing_marker(column.texts[code])]
    keys = list(map(make_category_key, categories))
    has_codes = any(
        key.isdecimal() and key != text for key, text in zip(keys, categories, strict=True)
    )
    numbers = column.get_ordered_values()
    number_keys = map(str, _list_integers(numbers[is_plain_number].real)) if has_codes else ()
    ambiguous_keys = [key for key, count in Counter([*keys, *number_keys]).items() if count > 1]
    is_hashed = len(codes) <= MAX_HASHED_CATEGORIES
    magnitudes = np.abs(numbers)
    return ColumnProfile(
        numbers=bool(is_plain_number.any()),
        magnitude=floor(log10(magnitudes.max(initial=0, where=np.isfinite(magnitudes)) or 1)) + 1,
        times=column.times is not None and not np.isnan(column.times).all(),
        missing=bool(column.is_missing().any()),
        categories=_hash_all(categories) if is_hashed else None,
        category_keys=_hash_all(set(keys).difference(categories)) if is_hashed else (),
        ambiguous_keys=(
            _hash_all(ambiguous_keys) if len(ambiguous_keys) <= MAX_HASHED_CATEGORIES else None
        ),
        has_codes=has_codes,
    )


def _find_plain_numbers(column: Column) -> Mask:
    """Mark the numbers and Booleans, but not codes such as 007."""
    mask = _mark_values(column, column.numbers)
    if column.codes is None:
        return mask
    return mask & ((column.codes < 0) | column.is_among(frozenset(BOOLEANS)))


def _mark_values(column: Column, values: Array | None) -> Mask:
    """Mark the rows in which `values`, the column's numbers or its times, has a value."""
    return np.zeros(column.n_rows, np.bool_) if values is None else ~np.isnan(values)


def _list_integers(numbers: Array) -> list[int]:
    is_integer = np.isfinite(numbers) & (numbers == np.floor(numbers))
    return list(map(int, np.unique(numbers[is_integer]).tolist()))


def _hash_all(texts: Collection[str]) -> tuple[str, ...]:
    return tuple(sorted(map(hash_category, texts)))
