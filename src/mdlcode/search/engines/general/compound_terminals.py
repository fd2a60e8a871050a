"""Enumerating the tokens of INTERVAL and SUBSET."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import product
from math import inf
from typing import Any, NamedTuple

import numpy as np

from mdlcode.coding import EliasGamma
from mdlcode.grammar.primitives import ValueType
from mdlcode.search.conditions.candidates import MAX_CANDIDATE_BYTES
from mdlcode.search.conditions.thresholds import ThresholdEnumerator, sort_present_values
from mdlcode.search.config import EngineConfig
from mdlcode.search.engines.general.rows import RowLayout
from mdlcode.search.engines.general.terminals import (
    WORK_PER_TOKEN,
    TerminalBatch,
    TerminalEnumerator,
    split_into_batches,
)
from mdlcode.utils.arrays import Int64Array, UInt64Array, pack_bits
from mdlcode.vocabulary import Cut, Interval, Subset
from mdlcode.vocabulary.columns import CUT_KINDS, ConditionKind
from mdlcode.vocabulary.conditions import ConditionCode

# Endpoints per column. More gives finer intervals, and their number grows with its square.
_DEFAULT_N_ENDPOINTS, _MIN_N_ENDPOINTS, _MAX_N_ENDPOINTS = 160, 3, 2_000


class _EndpointCode(ConditionCode):
    """Charges a cut only for its threshold, as an interval does for each endpoint."""

    def get_option_bits(self, column: str) -> dict[Any, int]:
        return {}

    def get_escape_bits(self, column: str, kind: ConditionKind) -> int:
        return 0


class _Endpoints(NamedTuple):
    column: str
    thresholds: list[Any]
    rows_above: UInt64Array
    lengths: Int64Array
    prefix_bits: int  # of an interval, excluding its two endpoints


class IntervalEnumerator(TerminalEnumerator):
    """Pairs of thresholds, each the shortest for its split of a column's rows."""

    def __init__(self, rows: RowLayout, config: EngineConfig) -> None:
        problem, vocabulary = rows.problem, rows.problem.code.vocabulary
        code, n_columns = _EndpointCode(vocabulary.columns), len(vocabulary.columns)
        memory_quota = MAX_CANDIDATE_BYTES // (8 * rows.n_words + 200) // max(2 * n_columns, 1)
        max_quota = min(memory_quota, _MAX_N_ENDPOINTS)
        quota = min(_DEFAULT_N_ENDPOINTS * config.threshold_resolution, max_quota)
        quota = max(quota, _MIN_N_ENDPOINTS)
        rows_per_bit = config.min_bit_penalty / (problem.max_loss or 1)
        self._endpoints: list[_Endpoints] = []
        for name, scale in product(vocabulary.columns, CUT_KINDS):
            values = sort_present_values(problem.conditions.get_ordered_values(name, scale))
            enumerator = ThresholdEnumerator(code, name, scale, values)
            selected, is_complete = enumerator.select_thresholds(
                quota, rows_per_bit, constants=True
            )
            self.is_complete &= is_complete
            thresholds: list[Any] = [scale.to_threshold(item.position) for item in selected]
            lengths = np.array([item.bits.greater for item in selected], np.int64)
            column = problem.conditions.get_column(name)
            masks = (Cut(name, ">", threshold).evaluate_column(column) for threshold in thresholds)
            rows_above = np.array(list(map(pack_bits, masks)))
            bits = vocabulary["INTERVAL"].length_bits(Interval(name, thresholds[0], thresholds[0]))
            prefix_bits = bits - 2 * lengths.item(0)
            self._endpoints.append(_Endpoints(name, thresholds, rows_above, lengths, prefix_bits))
            self.n_words += rows_above.size
        self.is_refinable = not self.is_complete and quota < max_quota
        all_bits = [item.prefix_bits + 2 * item.lengths for item in self._endpoints]
        self.min_bits = min((int(bits.min()) for bits in all_bits), default=inf)
        self.max_bits = max((int(bits.max()) for bits in all_bits), default=-inf)

    def generate_batches(self, bits: int, batch_size: int) -> Iterator[TerminalBatch]:
        for column, thresholds, rows_above, lengths, prefix_bits in self._endpoints:
            # Reversed endpoints give an empty interval, as the shorter endpoint does if repeated.
            all_pairs = np.argwhere(np.triu(lengths[:, None] + lengths == bits - prefix_bits))
            for start in range(0, len(all_pairs), batch_size):
                pairs = all_pairs[start : start + batch_size]
                tokens = [Interval(column, thresholds[i], thresholds[j]) for i, j in pairs.tolist()]
                values = rows_above[pairs[:, 0]] & ~rows_above[pairs[:, 1]]
                yield TerminalBatch(tokens, values, 300 * len(pairs) + 2 * values.size)


class _CodedText(NamedTuple):
    bits: int
    text: str


class _ColumnTexts(NamedTuple):
    column: str
    prefix_bits: int  # of a subset, excluding its size and its texts
    texts: list[_CodedText]  # sorted


class SubsetEnumerator(TerminalEnumerator):
    """Every set of a column's texts. One absent text is included, to express the empty set."""

    def __init__(self, rows: RowLayout) -> None:
        self._rows = rows
        self._columns = list(map(self._list_texts, rows.problem.code.vocabulary.columns))
        self.min_bits, self.max_bits = inf, -inf
        for _, prefix_bits, texts in self._columns:
            all_texts_bits = EliasGamma().length_bits(len(texts)) + sum(item.bits for item in texts)
            self.min_bits = min(self.min_bits, prefix_bits + 1 + texts[0].bits)
            self.max_bits = max(self.max_bits, prefix_bits + all_texts_bits)
        self._bitsets: dict[str, dict[str, UInt64Array]] = defaultdict(dict)

    def generate_batches(self, bits: int, batch_size: int) -> Iterator[TerminalBatch]:
        for name, prefix_bits, texts in self._columns:
            # Failed attempts count as work too, so a batch may be empty.
            for attempts in split_into_batches(
                _generate_sets(texts, bits - prefix_bits), batch_size
            ):
                sets = list(filter(None, attempts))
                values = self._rows.allocate_values(ValueType.BOOLEAN, len(sets))
                for value, members in zip(values, sets, strict=True):
                    value[:] = np.bitwise_or.reduce([self._get_bitset(name, t) for t in members])
                work = 1_000 * len(attempts) + WORK_PER_TOKEN * len(sets) + 4 * values.size
                tokens = [Subset(name, tuple(sorted(members))) for members in sets]
                yield TerminalBatch(tokens, values, work)

    def _list_texts(self, name: str) -> _ColumnTexts:
        vocabulary = self._rows.problem.code.vocabulary
        column, code = (
            self._rows.problem.conditions.get_column(name),
            vocabulary.columns[name].texts,
        )
        present = {*column.count_texts(), *([""] if column.is_empty().any() else [])}
        short_texts = ("", *map(str, range(len(present) + 1)))
        options = {*code.weights, next(text for text in short_texts if text not in present)}
        absent = min(_CodedText(code.length_bits(text), text) for text in options - present)
        texts = sorted([absent, *(_CodedText(code.length_bits(text), text) for text in present)])
        singleton_bits = vocabulary["SUBSET"].length_bits(Subset(name, (absent.text,)))
        return _ColumnTexts(name, singleton_bits - absent.bits - 1, texts)

    def _get_bitset(self, name: str, text: str) -> UInt64Array:
        bitsets = self._bitsets[name]
        if len(bitsets) * 8 * self._rows.n_words * len(self._columns) > MAX_CANDIDATE_BYTES:
            bitsets.clear()
        if text not in bitsets:
            column = self._rows.problem.conditions.get_column(name)
            bitsets[text] = pack_bits(column.is_among(frozenset([text])))
        return bitsets[text]


def _generate_sets(texts: list[_CodedText], bits: int) -> Iterator[tuple[str, ...]]:
    """Yield each set whose size and texts take `bits` bits, and () for each failed attempt."""
    stack: list[tuple[tuple[str, ...], int, int]] = [((), 0, bits)]
    while stack:
        members, start, remaining_bits = stack.pop()
        size_bits = EliasGamma().length_bits(len(members) + 1)
        for index in range(start, len(texts)):
            text_bits, text = texts[index]
            if text_bits + size_bits > remaining_bits:
                break
            if text_bits + size_bits < remaining_bits:
                stack.append(((*members, text), index + 1, remaining_bits - text_bits))
            yield (*members, text) if text_bits + size_bits == remaining_bits else ()
