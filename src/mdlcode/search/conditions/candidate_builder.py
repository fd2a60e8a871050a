"""Chooses the candidate conditions of a table, and packs their values into bitsets."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, count
from typing import NamedTuple, cast

import numpy as np

from mdlcode.grammar.tokens import NOT, Tokens
from mdlcode.losses.matrix import LossMatrix
from mdlcode.search.conditions.candidates import (
    MAX_CANDIDATE_BYTES,
    NO_THRESHOLD_GROUP,
    CandidateConditions,
    ConditionUse,
)
from mdlcode.search.conditions.category_sets import CategorySetSelector
from mdlcode.search.conditions.preselection import (
    ClassBoundaries,
    find_class_boundaries,
    rank_informative_categories,
)
from mdlcode.search.conditions.thresholds import ThresholdEnumerator, sort_present_values
from mdlcode.search.config import EngineConfig
from mdlcode.search.patterns import ConditionForm
from mdlcode.tables import BinaryTable, Column, Table
from mdlcode.tables.column import encode_sort_key
from mdlcode.utils.arrays import Array, UInt64Array, pack_bits
from mdlcode.vocabulary import Condition, Cut, Equals, Missing, Vocabulary
from mdlcode.vocabulary.columns import CUT_KINDS, ConditionKind
from mdlcode.vocabulary.scales import NUMBERS, Scale
from mdlcode.vocabulary.terms import SimpleCondition
from mdlcode.vocabulary.texts import get_min_escape_bits

# More candidates give better thresholds, but an exact depth-two solve is quadratic in their number.
_DEFAULT_CANDIDATE_COUNT = 3000
_MIN_QUOTA, _MAX_QUOTA = 7, 127  # thresholds per column
# On a long table it is faster to start with few thresholds and move the chosen ones afterwards.
_DEFAULT_MATRIX_BITS, _MIN_LONG_TABLE_QUOTA = 100_000_000, 15
_MIN_QUOTA_AT_MEMORY_LIMIT = 3
_BYTES_PER_CANDIDATE = 200  # its Python objects, in addition to its bitset
_COMPARISON_BATCH_SIZE = 2**22  # temporary memory against NumPy call overhead


class _ConditionBatch(NamedTuple):
    conditions: Sequence[Condition]
    lengths: Sequence[float]
    bitsets: UInt64Array
    is_threshold_group: bool = False


@dataclass
class CandidateBuilder:
    """Builds candidate sets for one table. The losses guide the choice where not all fit."""

    table: Table
    vocabulary: Vocabulary
    loss_matrix: LossMatrix

    @cached_property
    def class_boundaries(self) -> ClassBoundaries:
        return find_class_boundaries(self.table, self.vocabulary, self.loss_matrix)

    @cached_property
    def all_rows(self) -> UInt64Array:
        return pack_bits(np.ones(self.table.n_rows, np.bool_))

    def build_candidates(
        self, forms: Sequence[ConditionForm], use: ConditionUse, config: EngineConfig
    ) -> CandidateConditions:
        n_rows, n_columns = self.table.n_rows, max(len(self.vocabulary.columns), 1)
        default_quota = min(
            max(_DEFAULT_CANDIDATE_COUNT // n_columns, _MIN_QUOTA),
            _MAX_QUOTA,
            max(_DEFAULT_MATRIX_BITS // n_rows // n_columns, _MIN_LONG_TABLE_QUOTA),
        )
        max_candidates = MAX_CANDIDATE_BYTES // (n_rows // 8 + _BYTES_PER_CANDIDATE)
        max_quota = max_candidates // (2 * n_columns * len(forms))
        quota = min(default_quota * config.threshold_resolution, max_quota)
        quota = max(quota, _MIN_QUOTA_AT_MEMORY_LIMIT)
        rows_per_bit = self._get_rows_per_bit(config)
        scanner = _ColumnScanner(self, use, quota, rows_per_bit, config.threshold_resolution)
        candidates = self._concatenate_batches(
            (form, batch) for form in forms for batch in scanner.generate_batches(form.terminal)
        )
        candidates.is_complete = scanner.is_within_quota and scanner.can_be_complete
        candidates.is_refinable = not scanner.is_within_quota and quota < max_quota
        candidates.is_refinable |= scanner.has_refinable_sets
        return candidates

    def build_text_candidates(self, config: EngineConfig, quota: int) -> CandidateConditions:
        scanner = _ColumnScanner(self, ConditionUse.SPLIT, quota, self._get_rows_per_bit(config))
        candidates = self._concatenate_batches(
            (ConditionForm("CONDITION"), batch)
            for name in self.vocabulary.columns
            for batch in scanner.generate_text_batches(name, self.table[name], is_literal=False)
        )
        candidates.is_complete = scanner.is_within_quota and scanner.can_be_complete
        return candidates

    def build_binary_candidates(
        self, forms: Sequence[ConditionForm], use: ConditionUse
    ) -> CandidateConditions | None:
        """The fast path for a table of 0 and 1, with no loop over its columns' values."""
        if use is ConditionUse.SPLIT and list(forms) == [ConditionForm("CONDITION")]:
            return self._build_binary_cuts()
        if use is ConditionUse.CLAUSE and list(forms) == [ConditionForm("LITERAL")]:
            cuts = self._build_binary_cuts()
            return cuts and self._add_complements(cuts)
        return None

    def _get_rows_per_bit(self, config: EngineConfig) -> float:
        return config.min_bit_penalty / (float(self.loss_matrix.values.max()) or 1)

    def _concatenate_batches(
        self, batches: Iterator[tuple[ConditionForm, _ConditionBatch]]
    ) -> CandidateConditions:
        tokens: list[Tokens] = []
        lengths: list[float] = []
        group_ids: list[int] = []
        bitsets = [np.empty((0, len(self.all_rows)), np.uint64)]
        new_group_ids = count()
        for form, batch in batches:
            prefix = (NOT,) if form.negated else ()
            tokens += [(*prefix, condition) for condition in batch.conditions]
            lengths += [bits + form.bits for bits in batch.lengths]
            group_id = next(new_group_ids) if batch.is_threshold_group else NO_THRESHOLD_GROUP
            group_ids += [group_id] * len(batch.conditions)
            bitsets.append(batch.bitsets ^ self.all_rows if form.negated else batch.bitsets)
        return CandidateConditions(
            tokens,
            np.array(lengths, np.int64),
            np.concatenate(bitsets),
            np.array(group_ids, np.int64),
            is_complete=False,
        )

    def _build_binary_cuts(self) -> CandidateConditions | None:
        table, code = self.table, self.vocabulary.conditions
        if not isinstance(table, BinaryTable) or len(codes := set(code.columns.values())) != 1:
            return None
        column_code, names = codes.pop(), list(code.columns)
        thresholds = column_code.thresholds[NUMBERS]
        if thresholds.base_positions != [0]:
            return None
        name_code = code.listed_names if column_code.weights else code.all_names
        suffix_bits = code.length_bits(Cut(names[0], ">", 0)) - name_code.get_length_bits(names[0])
        return CandidateConditions(
            [(Cut(name, ">", thresholds.base_positions[0]),) for name in names],
            name_code.list_lengths() + suffix_bits,
            pack_bits(table.matrix)[[table.index_by_name[name] for name in names]],
            np.full(len(names), NO_THRESHOLD_GROUP),
            is_complete=True,
        )

    def _add_complements(self, candidates: CandidateConditions) -> CandidateConditions:
        """Convert each cut of a binary column into its two literals."""
        cuts = [cut for (cut,) in candidates.tokens if isinstance(cut, Cut)]
        sides = np.stack([candidates.bitsets, candidates.bitsets ^ self.all_rows], axis=1)
        return CandidateConditions(
            [(literal,) for cut in cuts for literal in (cut, cut.get_opposite())],
            np.repeat(candidates.lengths + 1, 2),
            sides.reshape(2 * len(cuts), -1),
            np.full(2 * len(cuts), NO_THRESHOLD_GROUP),
            is_complete=True,
        )


@dataclass
class _ColumnScanner:
    """Lists up to `quota` thresholds and 2 × `quota` categories per column."""

    builder: CandidateBuilder
    use: ConditionUse
    quota: int
    rows_per_bit: float  # a condition must affect this many rows to justify each of its bits
    resolution: int = 1
    is_within_quota: bool = True
    can_be_complete: bool = True
    has_refinable_sets: bool = False

    def generate_batches(self, terminal: str) -> Iterator[_ConditionBatch]:
        table, vocabulary = self.builder.table, self.builder.vocabulary
        if terminal in ("INTERVAL", "SUBSET"):
            self.can_be_complete = False  # only the tokens without an escape are listed
            unescaped = list(vocabulary[terminal].list_unescaped_tokens())
            kept = unescaped[: self.quota * len(vocabulary.columns)]
            self.is_within_quota &= len(kept) == len(unescaped)
            for condition, bits in kept:
                mask = condition.evaluate_column(table[condition.column])
                yield _ConditionBatch([condition], [bits], pack_bits(mask[None]))
            return
        is_literal = terminal == "LITERAL"
        for name in vocabulary.columns:
            column = table[name]
            for scale in CUT_KINDS:
                has_values = (column.times if scale.is_temporal else column.numbers) is not None
                if has_values or self.use is ConditionUse.ANY:
                    yield from self._generate_cut_batches(name, column, scale, is_literal)
            yield from self.generate_text_batches(name, column, is_literal)

    def _generate_cut_batches(
        self, name: str, column: Column, scale: Scale, is_literal: bool
    ) -> Iterator[_ConditionBatch]:
        values = column.get_ordered_values(scale.is_temporal)
        sorted_values = sort_present_values(values)
        n_absent = column.n_rows - len(sorted_values)
        code = self.builder.vocabulary.conditions
        enumerator = ThresholdEnumerator(code, name, scale, sorted_values, is_literal)
        selected, is_complete = enumerator.select_thresholds(
            self.quota, self.rows_per_bit, n_absent > 0 or self.use is ConditionUse.ANY
        )
        self.is_within_quota &= is_complete
        if not is_complete and (boundaries := self.builder.class_boundaries.get((name, scale))):
            selected = enumerator.add_boundaries(selected, boundaries)
        thresholds = [scale.to_threshold(candidate.position) for candidate in selected]
        bitsets = _pack_greater(values, np.array(list(map(encode_sort_key, thresholds))))
        cuts = [Cut(name, ">", threshold) for threshold in thresholds]
        lengths = [candidate.bits for candidate in selected]
        yield _ConditionBatch(cuts, [bits + is_literal for bits, _ in lengths], bitsets, True)
        # As a split, <= differs from > only in the side that gets the rows without a value.
        indices = [
            index
            for index, (greater_bits, at_most_bits) in enumerate(lengths)
            if self.use is not ConditionUse.SPLIT
            or n_absent > self.rows_per_bit * (at_most_bits - greater_bits)
            or at_most_bits < greater_bits
        ]
        yield _ConditionBatch(
            [cuts[index].get_opposite() for index in indices],
            [lengths[index][1] + is_literal for index in indices],
            bitsets[indices] ^ pack_bits(~np.isnan(values)),
            True,
        )

    def generate_text_batches(
        self, name: str, column: Column, is_literal: bool
    ) -> Iterator[_ConditionBatch]:
        for batch in chain(
            self._generate_equality_batch(name, column, is_literal),
            self._generate_set_batch(name, column, is_literal),
        ):
            yield batch
            if is_literal and self.use is not ConditionUse.SPLIT:
                opposites = [
                    cast(SimpleCondition, item).get_opposite() for item in batch.conditions
                ]
                yield _ConditionBatch(
                    opposites, batch.lengths, batch.bitsets ^ self.builder.all_rows
                )

    def _generate_set_batch(
        self, name: str, column: Column, is_literal: bool
    ) -> Iterator[_ConditionBatch]:
        code = self.builder.vocabulary.conditions
        if not code.get_set_code(name).categories:
            return
        sets = CategorySetSelector(name, column, code).select_sets(
            self.builder.loss_matrix, self.use, self.rows_per_bit, self.resolution, is_literal
        )
        self.can_be_complete &= sets.is_complete
        self.has_refinable_sets |= sets.is_refinable
        if sets.conditions:
            lengths = [bits + is_literal for bits in sets.lengths]
            yield _ConditionBatch(sets.conditions, lengths, sets.bitsets)

    def _generate_equality_batch(
        self, name: str, column: Column, is_literal: bool
    ) -> Iterator[_ConditionBatch]:
        counts = column.count_texts()
        conditions: list[Equals | Missing] = []
        if self.use is ConditionUse.ANY or column.is_missing().any():
            conditions += [Missing(name), Equals(name, "")]
        if not (conditions or counts):
            return
        texts = self._list_useful_categories(name, counts)
        capacity = max(2 * self.quota - len(conditions), 0)
        if len(texts) > capacity:
            self.is_within_quota = False
            # A third is reserved for frequent categories, which may matter only in combination.
            informative = rank_informative_categories(self.builder.loss_matrix, column, texts)
            texts = list(dict.fromkeys(informative[: 2 * capacity // 3] + texts))[:capacity]
        conditions += [Equals(name, text) for text in texts]
        if not conditions:
            return
        code = self.builder.vocabulary.conditions
        lengths = [code.length_bits(condition) + is_literal for condition in conditions]
        bitsets = np.array([pack_bits(item.evaluate_column(column)) for item in conditions])
        yield _ConditionBatch(conditions, lengths, bitsets)

    def _list_useful_categories(self, name: str, counts: dict[str, int]) -> list[str]:
        """Return the categories with enough rows to justify their bits, most frequent first."""
        code = self.builder.vocabulary.conditions
        unescaped = code.columns[name].texts.weights
        if self.use is ConditionUse.ANY:  # a category of the pilot alone is a short constant false
            counts = dict.fromkeys(unescaped, 0) | counts
        prefix_bits = code.get_escape_bits(name, ConditionKind.TEXT)
        option_bits = code.get_option_bits(name).get((ConditionKind.TEXT, None), prefix_bits)
        prefix_bits = min(prefix_bits, option_bits)
        texts = []
        for text in sorted(counts, key=counts.__getitem__, reverse=True):
            min_bits = 0 if text in unescaped else prefix_bits + get_min_escape_bits(len(text))
            if self.use is ConditionUse.ANY or counts[text] > self.rows_per_bit * min_bits:
                texts.append(text)
        return texts


def _pack_greater(values: Array, keys: Array) -> UInt64Array:
    """Return, for each key, the bitset of ``values > key``."""
    step = max(_COMPARISON_BATCH_SIZE // len(keys) // 64, 1) * 64
    with np.errstate(invalid="ignore"):
        parts = [
            pack_bits(values[start : start + step] > keys[:, None])
            for start in range(0, len(values), step)
        ]
    return np.concatenate(parts, axis=1)
