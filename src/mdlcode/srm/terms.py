"""Columns as features. Every type, centre, scale and category comes from the pilot alone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from mdlcode.tables import Column, Range, Table
from mdlcode.tables.column import (
    EPOCH,
    EXACT_FLOATS,
    EXACT_INTEGERS,
    MICROSECOND,
    is_missing_marker,
)
from mdlcode.tables.options import ColumnDeclaration, format_scalar, get_declared_type
from mdlcode.utils.arrays import Float64Array
from mdlcode.vocabulary.terms import format_column_name, format_value

# Indicators per column. More cover rarer categories, and raise the VC dimension.
MAX_CATEGORIES = 32
# Standardised values are clipped here, so that their squares and sums stay finite.
_MAX_STANDARDISED_VALUE = 1e9
_MICROSECONDS_PER_DAY = 86_400e6


@dataclass(frozen=True)
class Term:
    """One feature: a column's number or time, or 1 where it is `category` or is missing.

    A value that is no finite number or time is imputed as `centre`. Integers too long for a float
    are stored relative to `origin`.
    """

    column: str
    kind: Literal["number", "time", "category", "missing"]
    category: str | None = None
    centre: float = 0.0
    scale: float = 1.0
    origin: int = 0

    def __str__(self) -> str:
        name = format_column_name(self.column)
        if self.kind == "category":
            return f"[{name} = {format_value(str(self.category))}]"
        return f"[{name} is missing]" if self.kind == "missing" else name

    def compute_values(self, column: Column) -> Float64Array:
        """Return the feature in the column's own units."""
        if self.kind == "category":
            return column.is_among(frozenset([str(self.category)])).astype(float)
        if self.kind == "missing":
            return column.is_missing().astype(float)
        ordered_values = column.get_ordered_values(times=self.kind == "time")
        values = (ordered_values.real - float(self.origin)) + ordered_values.imag
        return np.where(np.isfinite(values), values, self.centre)

    def compute_standardised(self, column: Column) -> Float64Array:
        with np.errstate(over="ignore"):
            return ((self.compute_values(column) - self.centre) / self.scale).clip(
                -_MAX_STANDARDISED_VALUE, _MAX_STANDARDISED_VALUE
            )

    def format_value(self, value: float) -> str:
        """Format a value of this feature."""
        if self.kind == "time":
            return format_value(EPOCH + int(np.floor(value)) * MICROSECOND)
        return str(self.origin + int(np.floor(value))) if self.origin else format_scalar(value)

    def format_standardised(self) -> str:
        """Format the formula of `compute_standardised`, to four digits of the scale."""
        centre = self.format_value(self.rounded_centre)
        if self.kind == "time":
            return f"({self} − {centre}) / {self.scale / _MICROSECONDS_PER_DAY:.4g} days"
        if (self.centre, self.scale, self.origin) == (0, 1, 0):
            return str(self)
        shift = f"+ {centre[1:]}" if centre.startswith("-") else f"− {centre}"
        return f"({self} {shift}) / {self.scale:.4g}"

    @property
    def rounded_centre(self) -> float:
        """The centre, to about four digits of the scale, or for a time to the second."""
        if self.kind == "time":
            return self.centre // 1e6 * 1e6
        digits = 4 + int(np.log10(max(1, abs(self.centre) / self.scale)).clip(0, 13).round())
        return float(f"{self.centre:.{digits}g}")


def build_feature_matrix(terms: Sequence[Term], table: Table) -> Float64Array:
    """Return the standardised features, in column-major order."""
    features = np.empty((table.n_rows, len(terms)), order="F")
    for index, term in enumerate(terms):
        features[:, index] = term.compute_standardised(table[term.column])
    return features


def build_column_terms(name: str, pilot: Column, declared: ColumnDeclaration | None) -> list[Term]:
    """Return a column's features: its numbers or frequent categories, and whether it is missing."""
    declared = get_declared_type(declared)
    n_missing = int(pilot.is_missing().sum())
    if (
        ordered_term := _build_ordered_term(name, pilot, declared, pilot.n_rows - n_missing)
    ) is not None:
        terms = [ordered_term]
    elif not pilot.n_rows and isinstance(declared, list):
        terms = [Term(name, "category", format_scalar(value)) for value in declared]
    else:
        terms = _build_category_terms(name, pilot, n_missing)
    if 1 < n_missing < pilot.n_rows:
        terms.append(_standardise_indicator(Term(name, "missing"), n_missing, pilot.n_rows))
    return terms


def _build_category_terms(name: str, pilot: Column, n_missing: int) -> list[Term]:
    # A missing marker such as NA is a category if the column also has other missing values.
    counts = {
        text: count
        for text, count in pilot.count_texts().items()
        if count < n_missing or not is_missing_marker(text)
    }
    frequent_texts = sorted(counts, key=lambda text: (-counts[text], text))[:MAX_CATEGORIES]
    if len(counts) == 2 and n_missing < 2:
        del frequent_texts[1:]  # one indicator distinguishes two categories
    return [
        _standardise_indicator(Term(name, "category", text), counts[text], pilot.n_rows)
        for text in frequent_texts
        if 1 < counts[text] < pilot.n_rows
    ]


def _standardise_indicator(term: Term, count: int, n_rows: int) -> Term:
    frequency = count / n_rows
    return replace(term, centre=frequency, scale=(frequency * (1 - frequency)) ** 0.5)


def _build_ordered_term(
    name: str, pilot: Column, declared: ColumnDeclaration | None, n_present: int
) -> Term | None:
    """Read a column as numbers or times if it is declared so, or if most of its values are."""
    if declared == "text" or isinstance(declared, list):
        return None
    numbers, times = (
        values[np.isfinite(values)] for values in map(pilot.get_ordered_values, (False, True))
    )
    is_time = declared == "date" if declared else len(times) > len(numbers)
    values, term = (times, Term(name, "time")) if is_time else (numbers, Term(name, "number"))
    if declared is None and pilot.n_rows and 2 * len(values) <= n_present:
        return None
    if not len(values):
        if not isinstance(declared, Range):
            return term
        half_range = (declared.max - declared.min) / 2
        return replace(term, centre=declared.min + half_range, scale=half_range)
    low, high = float(values.real.min()), float(values.real.max())
    if not is_time and EXACT_FLOATS <= abs(low) < EXACT_INTEGERS and high - low < EXACT_FLOATS:
        term = replace(term, origin=int(low))
    values = (values.real - float(term.origin)) + values.imag
    # Dividing first keeps sums and squares within range, whatever the units.
    magnitude = 2.0 ** (int(np.frexp(np.abs(values).max())[1]) - 1)
    centre, scale = (
        float((values / magnitude).mean() * magnitude),
        float((values / magnitude).std() * magnitude),
    )
    return replace(
        term, centre=centre, scale=scale if values.min() < values.max() and scale else magnitude
    )
