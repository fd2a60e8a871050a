"""A table's conditions as sorted features: row orders in which every cut is one condition."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from mdlcode.grammar.tokens import Tokens
from mdlcode.search.conditions.thresholds import (
    CandidateThreshold,
    ThresholdEnumerator,
    sort_present_values,
)
from mdlcode.search.config import EngineConfig
from mdlcode.search.problem import SearchProblem
from mdlcode.tables.column import encode_sort_key
from mdlcode.utils.arrays import Array, Int64Array
from mdlcode.vocabulary import Cut
from mdlcode.vocabulary.conditions import ConditionCode
from mdlcode.vocabulary.scales import Scale

MAX_SORTED_ENTRIES = 2**22  # rows × features: memory per level against the use of this engine

_CATEGORY_QUOTA = 32  # each category is a feature, so with more of them bitsets are faster
_OPERATORS: tuple[Literal[">", "<="], ...] = (">", "<=")  # in the order of `ThresholdLengths`
_GREATER, _AT_MOST = range(2)


class SplitCondition(NamedTuple):
    tokens: Tokens
    bits: int
    is_true_above: bool


@dataclass
class SortedFeature(ABC):
    """Cut k separates the rows of rank at most k from the others, and has `lengths[k]` bits.

    With no penalty per bit `lengths` may be empty: only the chosen cuts are encoded.
    """

    ranks: Int64Array
    lengths: Int64Array

    @abstractmethod
    def find_condition(self, low_rank: int, high_rank: int) -> SplitCondition:
        """Return the shortest condition that separates the two ranks."""


@dataclass
class _CategoryFeature(SortedFeature):
    tokens: Tokens

    def find_condition(self, low_rank: int, high_rank: int) -> SplitCondition:
        return SplitCondition(self.tokens, self.lengths.item(0), True)


@dataclass
class _ThresholdFeature(SortedFeature):
    code: ConditionCode
    name: str
    scale: Scale
    operators: tuple[int, ...]  # those that give these ranks: both, unless some row has no value
    thresholds: list[CandidateThreshold]  # one per cut; empty with no penalty per bit
    levels: Array  # in that case, the value of each rank from 1 on

    def find_condition(self, low_rank: int, high_rank: int) -> SplitCondition:
        thresholds = self.thresholds[low_rank:high_rank] or self._list_between(low_rank, high_rank)
        bits, operator, position = min(
            (threshold.bits[operator], operator, threshold.position)
            for threshold in thresholds
            for operator in self.operators
        )
        cut = Cut(self.name, _OPERATORS[operator], self.scale.to_threshold(position))
        return SplitCondition((cut,), int(bits), operator == _GREATER)

    def _list_between(self, low_rank: int, high_rank: int) -> list[CandidateThreshold]:
        indices = [rank - 1 for rank in (low_rank, high_rank) if 0 < rank <= len(self.levels)]
        enumerator = ThresholdEnumerator(self.code, self.name, self.scale, self.levels[indices])
        thresholds, _ = enumerator.select_thresholds(sys.maxsize, 0, constants=len(indices) == 1)
        return [threshold for threshold in thresholds if threshold.n_below == (low_rank > 0)]


def build_sorted_features(
    problem: SearchProblem, config: EngineConfig
) -> list[SortedFeature] | None:
    """Return features with every condition that an optimal tree needs, or None if impossible."""
    n_rows, features = problem.n_rows, list[SortedFeature]()
    for name, scale, values in problem.conditions.iterate_ordered_columns():
        present = sort_present_values(values)
        if not len(present):
            continue
        # Integers beyond 2**53 are stored as complex, and no threshold lies outside the scale.
        if values.dtype.kind == "c":
            return None
        if not scale.min_position < present[0] <= present[-1] < scale.max_position:
            return None
        features += _generate_threshold_features(problem, config, name, scale, values, present)
    texts = problem.conditions.build_text_candidates(config, _CATEGORY_QUOTA)
    if not texts.is_complete or (len(features) + len(texts.tokens)) * n_rows > MAX_SORTED_ENTRIES:
        return None
    for tokens, length, bitset in zip(texts.tokens, texts.lengths, texts.bitsets, strict=True):
        mask = np.unpackbits(bitset.view(np.uint8), count=n_rows, bitorder="little")
        features.append(_CategoryFeature(mask.astype(np.int64), np.array([length]), tokens))
    return features


def _generate_threshold_features(
    problem: SearchProblem,
    config: EngineConfig,
    name: str,
    scale: Scale,
    values: Array,
    present: Array,
) -> Iterator[SortedFeature]:
    code, thresholds = problem.code.vocabulary.conditions, list[CandidateThreshold]()
    has_absent = len(present) < len(values)
    if config.min_bit_penalty:
        rows_per_bit = config.min_bit_penalty / (problem.max_loss or 1)
        enumerator = ThresholdEnumerator(code, name, scale, present)
        thresholds, _ = enumerator.select_thresholds(sys.maxsize, rows_per_bit, has_absent)
        positions = (threshold.position for threshold in thresholds)
        levels = np.array([encode_sort_key(scale.to_threshold(position)) for position in positions])
        ranks = levels.searchsorted(values)
    else:
        levels, ranks = np.unique(values, return_inverse=True)
        levels, ranks = levels[: len(levels) - has_absent], ranks + 1
    # Both operators are false on rows without a value, so > ranks them lowest and <= highest.
    for operators in ((_GREATER,), (_AT_MOST,)) if has_absent else ((_GREATER, _AT_MOST),):
        absent_rank = 0 if _GREATER in operators else len(levels) + (not thresholds)
        all_ranks = np.where(np.isnan(values), absent_rank, ranks)
        bits = [min(threshold.bits[index] for index in operators) for threshold in thresholds]
        lengths = np.array(bits, np.int64)
        yield _ThresholdFeature(
            all_ranks, lengths, code, name, scale, operators, thresholds, levels
        )
