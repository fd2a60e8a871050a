"""The target column: class labels as the user spells them, or numbers for regression."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from math import isinf
from typing import Any
from unicodedata import normalize

import numpy as np

from mdlcode.errors import MDLCodeError
from mdlcode.tables.column import BOOLEANS, is_missing_marker
from mdlcode.tables.names import normalise_text
from mdlcode.tables.options import READER_VERSION, ColumnDeclaration, Scalar, format_scalar
from mdlcode.tables.series import list_distinct_values
from mdlcode.utils.arrays import Array, Float64Array, Int64Array, Mask
from mdlcode.utils.fork_guard import check_polars_is_usable

MAX_CLASSES = 1_000
MAX_INTEGER_CLASSES = 200
MAX_FRACTIONAL_CLASSES = 20
# Before trimming, one label may have several spellings. The early check allows this many each.
_MAX_SPELLINGS_PER_CLASS = 10
_REDUNDANT_CHARACTERS = re.compile(r"^\+?(-?\d+)(?:\.0*)?$|(?<=\w)\.$")


class ContinuousTargetError(MDLCodeError):
    """The target has too many distinct numbers to be a class label."""


@dataclass(frozen=True, eq=False)
class Labels:
    """Row i has the label ``values[codes[i]]``, or no label if its code is -1.

    `is_boolean` says that the dtype was Boolean, so that no third label can occur.
    """

    codes: Array
    values: Sequence[Scalar]
    is_boolean: bool = False

    def take_rows(self, row_indices: Array) -> "Labels":
        return Labels(self.codes[row_indices], self.values, self.is_boolean)

    def count_classes(self) -> Int64Array:
        return np.bincount(self.codes, minlength=len(self.values))


@dataclass(frozen=True, eq=False)
class NumericTargets:
    """A regression target: one float64 per row, which is NaN where the row has no target."""

    values: Float64Array

    def take_rows(self, row_indices: Array) -> "NumericTargets":
        return NumericTargets(self.values[row_indices])


def read_labels(
    series: Any,
    name: str,
    from_text: bool,
    declaration: ColumnDeclaration | None = None,
    reader_version: int = READER_VERSION,
    is_ignored: Mask | None = None,
) -> Labels:
    """Read class labels. Those `from_text` are trimmed, and the others keep their type.

    The rows that `is_ignored` marks get no label.
    """
    codes, values = list_distinct_values(series, reader_version)
    _check_class_count(values, name, _MAX_SPELLINGS_PER_CLASS)
    if is_ignored is not None and is_ignored.any():
        codes = np.where(is_ignored, -1, codes)
        used_codes = set(codes.tolist())
        values = [value if code in used_codes else "" for code, value in enumerate(values)]
    values = [value if isinstance(value, Scalar) else str(value) for value in values]
    if any(isinstance(value, float) and isinf(value) for value in values):
        raise MDLCodeError(f"The target {name!r} holds an infinite number, which is not a class.")
    declared_labels = declaration if isinstance(declaration, list) else []
    declared_texts = set(map(format_scalar, declared_labels))
    if from_text:
        values = _normalise_labels(list(map(format_scalar, values)), declared_texts, reader_version)
    markers = _find_unlabelled_markers(values, name, from_text, declaration, reader_version)
    unlabelled_texts = {""} | markers - declared_texts

    label_by_text: dict[str, Scalar] = {}
    for value in values:
        if format_scalar(value) not in unlabelled_texts:
            label_by_text.setdefault(format_scalar(value), value)
    _check_class_count(list(label_by_text.values()), name)
    if from_text:
        _check_spellings(label_by_text, declared_texts, name)
    is_boolean = str(series.dtype).lower() in ("bool", "boolean")
    for label in (False, True) if is_boolean else declared_labels:
        label_by_text.setdefault(format_scalar(label), format_scalar(label) if from_text else label)
    code_by_text = {text: code for code, text in enumerate(label_by_text)}
    new_codes = [
        -1 if text in unlabelled_texts else code_by_text[text]
        for text in map(format_scalar, values)
    ]
    return Labels(np.array([*new_codes, -1])[codes], list(label_by_text.values()), is_boolean)


def make_label_key(value: Scalar) -> str:
    """Return a key that is equal for two labels that are probably spellings of one.

    >>> make_label_key("Yes.") == make_label_key("yes"), make_label_key("+1.0") == make_label_key(1)
    (True, True)
    """
    text = normalize("NFKC", format_scalar(value)).casefold().strip()
    return _REDUNDANT_CHARACTERS.sub(r"\1", text)


def is_number(value: object, reader_version: int = READER_VERSION) -> bool:
    """Return whether a label would be read as a number if it were in a feature column."""
    if reader_version > 1:
        return not np.isnan(_parse_numbers([value])[0])
    try:
        float(str(value).replace(",", "."))
    except ValueError:
        return str(value).lower() in BOOLEANS
    return True


def _parse_numbers(values: Sequence[object]) -> Float64Array:
    if all(isinstance(value, int | float) for value in values):
        return np.array(values, np.float64)
    check_polars_is_usable()
    from mdlcode.tables.parsing.numbers import parse_with_either_mark

    return parse_with_either_mark(list(map(str, values)))


def _normalise_labels(texts: list[str], declared_texts: set[str], version: int) -> list[str]:
    """Trim labels and compose their accents, unless the schema lists them decomposed."""
    texts = [text.strip() for text in texts]
    if version == 1:  # where one row with a composed accent decided the spelling of the others
        present_texts = set(texts)
        return [
            normalise_text(text) if normalise_text(text) in present_texts else text
            for text in texts
        ]
    declared_spellings = {normalise_text(text): text for text in declared_texts}
    return [declared_spellings.get(text, text) for text in map(normalise_text, texts)]


def _find_unlabelled_markers(
    values: Sequence[Scalar],
    name: str,
    from_text: bool,
    declaration: ColumnDeclaration | None,
    version: int,
) -> set[str]:
    """Return the texts such as NA that mean "no label". They do among numbers, not among words.

    A mixture is refused, so that no single row decides how the others are read.
    """
    markers = {value for value in values if isinstance(value, str) and is_missing_marker(value)}
    if declaration is not None:
        return set() if declaration == "text" else markers
    if not markers or not from_text:
        return set()
    labels = list(set(values) - markers - {""})
    if version == 1:
        outcomes = {is_number(label, version) for label in labels}
    else:
        outcomes = set((~np.isnan(_parse_numbers(labels))).tolist())
    if len(outcomes) > 1:
        raise MDLCodeError(
            f"The target {name!r} holds numbers, words and {min(markers)!r}, which may be a label "
            "or a missing value. List the labels in a schema."
        )
    return set() if False in outcomes else markers


def _check_class_count(values: Sequence[Any], name: str, n_spellings: int = 1) -> None:
    if len(values) <= MAX_FRACTIONAL_CLASSES * n_spellings:
        return
    numbers = _parse_numbers(
        [
            value
            for value in values[: MAX_CLASSES + 1]
            if str(value).strip() and not is_missing_marker(str(value).strip())
        ]
    )
    has_fractions = (numbers != np.floor(numbers)).any()
    is_continuous = has_fractions or len(values) > MAX_INTEGER_CLASSES * n_spellings
    if is_continuous and not np.isnan(numbers).any():
        raise ContinuousTargetError(
            f"The target {name!r} holds {len(values):,} different numbers, too many for a "
            'classifier. Use task="regression", or group them into a few classes.'
        )
    if len(values) > MAX_CLASSES * n_spellings:
        raise MDLCodeError(
            f"The target {name!r} has {len(values):,} classes; the limit is {MAX_CLASSES:,}."
        )


def _check_spellings(texts: Iterable[str], declared_texts: Collection[str], name: str) -> None:
    first_text_by_key: dict[str, str] = {}
    for text in texts:
        first_text = first_text_by_key.setdefault(make_label_key(text), text)
        if first_text != text and not (first_text in declared_texts and text in declared_texts):
            raise MDLCodeError(
                f"The target {name!r} holds both {first_text!r} and {text!r}. Spell them alike if "
                "they are one label, or list the labels in a schema if they are two."
            )
