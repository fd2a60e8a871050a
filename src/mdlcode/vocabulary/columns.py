"""The code of one column's conditions. It depends only on the pilot's values or the schema."""

from collections.abc import Mapping
from enum import StrEnum
from functools import cache, cached_property
from math import fsum, sqrt
from typing import Any

import numpy as np

from mdlcode.coding import FiniteCode, huffman_code
from mdlcode.tables import Column, Range, format_scalar
from mdlcode.tables.column import BOOLEANS, is_missing_marker
from mdlcode.tables.options import ColumnDeclaration, get_declared_type
from mdlcode.utils.arrays import Int64Array
from mdlcode.vocabulary.base_thresholds import (
    MAX_LEVELS,
    LevelByPosition,
    choose_pilot_thresholds,
    choose_range_thresholds,
)
from mdlcode.vocabulary.scales import NUMBERS, TIMES, Scale
from mdlcode.vocabulary.texts import TextCode
from mdlcode.vocabulary.thresholds import ThresholdCode

# Stored codewords depend on every constant here: changing one requires a new RECIPE.
_MAX_LISTED_TEXTS = 256  # more texts need fewer escapes, and lengthen the listed codewords
_MIN_CONTINUOUS_THRESHOLDS = 7  # with fewer base thresholds, values between them are unlikely
_MINOR_WEIGHT = 0.25  # of conditions on a column's less common value type, relative to 1
_LEVEL_DECAY = (3, 7)  # a threshold's weight is 3/7 of its parent's; integers keep it exact


class ConditionKind(StrEnum):
    """The operator of a condition, with the type of its operand."""

    ABOVE = "above a number"
    TEXT = "a text"
    AT_MOST = "at most a number"
    MISSING = "missing"
    AFTER = "after a time"
    UNTIL = "until a time"


CUT_KINDS = {
    NUMBERS: (ConditionKind.ABOVE, ConditionKind.AT_MOST),
    TIMES: (ConditionKind.AFTER, ConditionKind.UNTIL),
}

# A kind with its operand, a threshold or a text. None means that the operand's codeword follows.
Option = tuple[ConditionKind, Any]


class ColumnCode:
    """A column's listed options with their weights, and codes for any threshold and any text."""

    def __init__(
        self,
        weights: Mapping[Option, float],
        base_thresholds: Mapping[Scale, LevelByPosition] | None = None,
        text_weights: Mapping[str, float] | None = None,
    ) -> None:
        self.weights = weights
        self.base_thresholds = base_thresholds or {}
        self.thresholds = {
            scale: ThresholdCode(scale, list(self.base_thresholds.get(scale, ())))
            for scale in CUT_KINDS
        }
        self.texts = TextCode(text_weights or {})

    @cached_property
    def option_code(self) -> FiniteCode[Option]:
        return huffman_code(self.weights)

    def get_operand_code(self, kind: ConditionKind) -> ThresholdCode | TextCode:
        if kind is ConditionKind.TEXT:
            return self.texts
        return self.thresholds[NUMBERS if kind in CUT_KINDS[NUMBERS] else TIMES]


@cache
def get_unknown_column_code() -> ColumnCode:
    """Return the code of a column that has neither pilot rows nor a declaration."""
    return ColumnCode({})


@cache
def get_binary_column_code(is_boolean: bool) -> ColumnCode:
    """Return the code of a column of true and false if `is_boolean`, or else of 0 and 1."""
    threshold = False if is_boolean else 0
    return ColumnCode({(ConditionKind.ABOVE, threshold): 1}, {NUMBERS: {threshold: 0}})


def build_declared_column_code(declaration: ColumnDeclaration) -> ColumnCode:
    """Build the code of a column from its schema entry."""
    declared_type = get_declared_type(declaration)
    if declared_type == "boolean":
        return get_binary_column_code(True)
    if isinstance(declaration, Range):
        levels = choose_range_thresholds(declaration)
        weights = _compute_cut_weights(NUMBERS, levels, 1, has_other_values=False)
        return ColumnCode(weights, {NUMBERS: levels})
    if isinstance(declaration, list):
        text_weights = {format_scalar(value).strip(): 1.0 for value in declaration}
        return ColumnCode(_scale_weights(ConditionKind.TEXT, text_weights, 1), {}, text_weights)
    kinds = {"number": ConditionKind.ABOVE, "date": ConditionKind.AFTER, "text": ConditionKind.TEXT}
    return ColumnCode({(kinds[str(declared_type)], None): 1})


def build_pilot_column_code(column: Column, class_ranks: Int64Array, n_levels: int) -> ColumnCode:
    """Build the code of a column from its pilot rows. See `choose_pilot_thresholds`."""
    counts = column.count_texts()
    n_ordered = int(column.is_ordered().sum())
    n_markers = sum(count for text, count in counts.items() if is_missing_marker(text))
    n_empty = int(column.is_empty().sum())
    is_mostly_text = column.n_rows - n_ordered - n_markers - n_empty > n_ordered
    is_boolean = 0 < n_ordered == sum(counts.get(text, 0) for text in BOOLEANS)

    weights: dict[Option, float] = {}
    base_thresholds: dict[Scale, LevelByPosition] = {}
    for scale in CUT_KINDS:
        values = column.get_ordered_values(scale.is_temporal)
        present = values[~np.isnan(values)]
        if not len(present):
            continue
        if scale is NUMBERS and ((present == 0) | (present == 1)).all():
            levels = get_binary_column_code(is_boolean).base_thresholds[NUMBERS]
        else:
            levels = choose_pilot_thresholds(scale, values, class_ranks, n_levels)
        base_thresholds[scale] = levels
        total_weight = _MINOR_WEIGHT if is_mostly_text else 1
        weights |= _compute_cut_weights(scale, levels, total_weight, len(present) < column.n_rows)

    # In a text column a marker such as NA is a category, and only an empty value is missing.
    if not is_mostly_text:
        counts = {text: count for text, count in counts.items() if not is_missing_marker(text)}
    if is_boolean:
        counts = {text: count for text, count in counts.items() if text not in BOOLEANS}
    if is_mostly_text and n_markers and n_empty:
        counts[""] = n_empty
    elif n_empty or (n_markers and not is_mostly_text):
        weights[ConditionKind.MISSING, None] = _MINOR_WEIGHT

    listed = text_weights = _compute_text_weights(counts, column.n_rows)
    if len(listed) == 2 and not weights and sum(map(counts.__getitem__, listed)) == column.n_rows:
        listed = {list(listed)[1]: 1}  # the condition on the other text is its complement
    weights |= _scale_weights(ConditionKind.TEXT, listed, 1 if is_mostly_text else _MINOR_WEIGHT)
    return ColumnCode(weights, base_thresholds, text_weights)


def _compute_text_weights(counts: Mapping[str, int], n_rows: int) -> dict[str, float]:
    """Return the weights of the most frequent texts, in descending order."""
    if 2 * len(counts) > n_rows > 4:  # free text, in which a value seen once is unlikely to recur
        counts = {text: count for text, count in counts.items() if count > 1}
    frequent = sorted(counts, key=counts.__getitem__, reverse=True)[:_MAX_LISTED_TEXTS]
    return {text: sqrt(counts[text]) for text in frequent}


def _compute_cut_weights(
    scale: Scale, levels: LevelByPosition, total_weight: float, has_other_values: bool
) -> dict[Option, float]:
    """Return the weights of the cuts at the base thresholds.

    `<=` is listed only if `has_other_values`, since otherwise it is the complement of `>`.
    """
    numerator, denominator = _LEVEL_DECAY
    weights: dict[Any, float] = {
        scale.to_threshold(position): numerator**level * denominator ** (MAX_LEVELS - level)
        for position, level in levels.items()
    }
    if len(levels) >= _MIN_CONTINUOUS_THRESHOLDS:
        weights[None] = denominator**MAX_LEVELS / 3  # any other threshold: a third of level 0
    above, at_most = CUT_KINDS[scale]
    options = _scale_weights(above, weights, total_weight)
    if has_other_values:
        options |= _scale_weights(at_most, weights, total_weight / 2)
    return options


def _scale_weights(
    kind: ConditionKind, weights: Mapping[Any, float], total_weight: float
) -> dict[Option, float]:
    """Return an option of `kind` for each operand, with weights that sum to `total_weight`."""
    total = fsum(weights.values())
    return {(kind, operand): total_weight * weight / total for operand, weight in weights.items()}
