"""Completing a batch of values to programs, and scoring those.

The labels of ``if(condition, LABEL, LABEL)`` are optimised, not enumerated. So is the integer, if
the condition compares a value with INT.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import partial
from itertools import product
from math import inf
from typing import NamedTuple

import numpy as np

from mdlcode.grammar.primitives import ValueType
from mdlcode.grammar.tokens import IF
from mdlcode.search.engines.general import filters
from mdlcode.search.engines.general.batches import Batch
from mdlcode.search.engines.general.branch_labels import BranchLabels
from mdlcode.search.engines.general.expression_cache import ExpressionCache
from mdlcode.search.engines.general.frontier import Frontier
from mdlcode.search.engines.general.productions import (
    ROOT,
    Derivation,
    DerivationGetter,
    Expansion,
    NormalisedGrammar,
    derive_expansion,
    derive_terminal,
)
from mdlcode.search.engines.general.rows import RowLayout
from mdlcode.search.engines.general.weighted_popcount import MaskSegment, WeightedPopcount
from mdlcode.tables.column import EXACT_FLOATS
from mdlcode.utils.arrays import Float64Array, Int64Array, pack_bits
from mdlcode.vocabulary import Constant


class _Inequality(NamedTuple):
    """``ceil(sign * value) > sign * t`` if `is_greater`, or else ``<=``, for an integer t."""

    sign: float
    is_greater: bool


_INEQUALITIES = {
    "gt": _Inequality(1.0, is_greater=True),
    "le": _Inequality(1.0, is_greater=False),
    "lt": _Inequality(-1.0, is_greater=True),
    "ge": _Inequality(-1.0, is_greater=False),
}
_INT = Expansion(None, ("INT",))
_MAX_THRESHOLD = 2.0**1022
_WORK_PER_PROMISING_VALUE = 100_000


class Scorer(ABC):
    """Completes values of `expansions` to programs, which adds at least `min_bits` bits."""

    value_type: ValueType

    def __init__(
        self, expansions: dict[Expansion, int], min_bits: int, rows: RowLayout, frontier: Frontier
    ) -> None:
        self.expansions, self.min_bits = expansions, min_bits
        self._rows, self._frontier = rows, frontier

    @abstractmethod
    def score_batch(self, batch: Batch, bits: int) -> float:
        """Add to the frontier the programs from values of length `bits`. Return the work done."""

    def _list_group_masks(self) -> list[MaskSegment]:
        words = pack_bits(self._rows.is_real)
        ranges = zip(self._rows.starts // 64, (self._rows.stops + 63) // 64, strict=True)
        return [MaskSegment(start, words[start:stop]) for start, stop in ranges]


class LabelScorer(Scorer):
    """Scores values that are complete programs."""

    value_type = ValueType.LABEL

    def __init__(
        self, expansions: dict[Expansion, int], rows: RowLayout, frontier: Frontier
    ) -> None:
        super().__init__(expansions, 0, rows, frontier)
        group_masks = self._list_group_masks()
        masks = [
            MaskSegment(group_masks[group].start + label * rows.n_words, group_masks[group].words)
            for group, label in np.argwhere(rows.losses).tolist()
        ]
        self._popcount = WeightedPopcount(masks, rows.losses[rows.losses != 0][:, None])

    def score_batch(self, batch: Batch, bits: int) -> float:
        (losses,) = self._popcount.compute_sums(batch.values)
        best = int(losses.argmin())
        self._frontier.add_program(losses.item(best), bits, partial(batch.get_derivation, best))
        return len(losses) * self._popcount.work_per_value


class ConditionScorer(Scorer):
    """Scores values that are the condition of ``if(condition, LABEL, LABEL)``."""

    value_type = ValueType.BOOLEAN

    def __init__(
        self,
        expansions: dict[Expansion, int],
        bits: int,
        labels: BranchLabels,
        rows: RowLayout,
        frontier: Frontier,
    ) -> None:
        super().__init__(expansions, bits + labels.min_bits, rows, frontier)
        self._labels = labels
        self._popcount = WeightedPopcount(self._list_group_masks(), rows.losses)

    def score_batch(self, batch: Batch, bits: int) -> float:
        true_losses, totals = self._popcount.compute_sums(batch.values), self._rows.total_losses
        labels, bits = self._labels, bits + self.min_bits
        label_bits = labels.if_true.extra_bits, labels.if_false.extra_bits
        index, work = -1, len(batch.values) * (self._popcount.work_per_value + 2 * len(totals))
        while True:
            limits = self._frontier.get_loss_limits(bits)
            index = filters.find_promising_condition(
                true_losses, index + 1, totals, *label_bits, limits
            )
            if index == len(batch.values):
                return work
            losses, conditions = true_losses.T[index : index + 1], [batch.get_derivation(index)]
            labels.add_programs(losses, np.array([bits]), conditions.__getitem__, self._frontier)
            work += _WORK_PER_PROMISING_VALUE


class ThresholdScorer(Scorer):
    """Scores values that are operand `value_index` of a `comparison` with an INT."""

    value_type = ValueType.NUMBER

    def __init__(
        self,
        comparison: Expansion,
        value_index: int,
        expansions: dict[Expansion, int],
        bits: int,
        labels: BranchLabels,
        rows: RowLayout,
        frontier: Frontier,
    ) -> None:
        super().__init__(expansions, bits + labels.min_bits + 1, rows, frontier)
        self._labels, self._comparison, self._value_index = labels, comparison, value_index
        assert comparison.call is not None
        sign, self._is_greater = _INEQUALITIES[comparison.call.name]
        self._sign = -sign if value_index else sign
        self.symbol = comparison.symbols[value_index]

    def score_batch(self, batch: Batch, bits: int) -> float:
        lengths = np.full(len(batch.values), bits)
        return self.score_values(batch.values, lengths, batch.get_derivation, 0.0)[1]

    def score_values(
        self,
        values: Float64Array,
        lengths: Int64Array,
        get_derivation: DerivationGetter,
        bit_penalty: float,
    ) -> tuple[Float64Array, float]:
        """Like `score_batch`, for any lengths. Return estimated penalised losses, and the work."""
        rows, costs, min_bits = self._rows, np.empty(len(values)), int(lengths.min())
        index, work = -1, len(values) * (1.7 * rows.n_rows + 250 * rows.losses.size + 1_000)
        while True:
            index = filters.find_promising_value(
                values,
                index + 1,
                lengths - min_bits,
                self._sign,
                self._is_greater,
                rows.starts,
                rows.stops,
                rows.losses,
                self._labels.if_true.extra_bits,
                self._labels.if_false.extra_bits,
                self._frontier.get_loss_limits(min_bits + self.min_bits),
                float(bit_penalty),
                costs,
            )
            if index == len(values):
                return costs + bit_penalty * min_bits, work
            bits = lengths.item(index) + self.min_bits
            self._try_thresholds(values[index], bits, get_derivation(index))
            work += 2 * _WORK_PER_PROMISING_VALUE + 40 * rows.n_rows

    def _try_thresholds(self, values: Float64Array, bits: int, derivation: Derivation) -> None:
        """Score the shortest integer threshold in each gap between the sorted `values`."""
        rows, n_groups = self._rows, len(self._rows.losses)
        is_present = rows.is_real & ~np.isnan(values)
        levels, ranks = np.unique(np.ceil(self._sign * values[is_present]), return_inverse=True)
        flat_indices = (ranks + 1) * n_groups + rows.group_ids[is_present]
        counts = np.bincount(flat_indices, minlength=(len(levels) + 1) * n_groups)
        losses_below = rows.sum_losses(counts.reshape(-1, n_groups).cumsum(axis=0))
        true_losses = losses_below[-1] - losses_below if self._is_greater else losses_below
        with np.errstate(over="ignore"):
            gap_maxima = np.floor(np.nextafter(np.append(levels, inf), -inf))
        thresholds = self._sign * np.minimum(np.maximum(0, np.append(-inf, levels)), gap_maxima)
        is_encodable = np.abs(thresholds) < _MAX_THRESHOLD
        thresholds, true_losses = thresholds[is_encodable], true_losses[is_encodable]
        mantissas, n_digits = np.frexp(np.abs(thresholds))
        # The integer just below a large power of two rounds up to it, and has a shorter codeword.
        can_decrement = (mantissas == 0.5) & (np.abs(thresholds) > EXACT_FLOATS)
        extra_bits = 2 * (n_digits - can_decrement).astype(np.int64)

        def get_condition(index: int) -> Derivation:
            integer = int(thresholds[index]) - int(
                np.sign(thresholds[index]) * can_decrement[index]
            )
            constant = derive_terminal("INT", Constant(integer), extra_bits.item(index) + 1)
            operands = [constant, derivation] if self._value_index else [derivation, constant]
            return derive_expansion(self._comparison, operands)

        if len(thresholds):
            self._labels.add_programs(true_losses, bits + extra_bits, get_condition, self._frontier)


def create_scorers(
    grammar: NormalisedGrammar, cache: ExpressionCache, rows: RowLayout, frontier: Frontier
) -> Iterator[Scorer]:
    """Yield scorers that together cover every program of `grammar`."""
    other_expansions = {}
    for root, root_bits in cache.expansions[ROOT].items():
        if root.call != IF or any(map(grammar.has_calls, root.symbols[1:])):
            other_expansions[root] = root_bits
            continue
        labels = BranchLabels(root, grammar, rows)
        conditions = dict(cache.expansions[root.symbols[0]])
        for (condition, condition_bits), index in product(list(conditions.items()), (0, 1)):
            is_inequality = condition.call is not None and condition.call.name in _INEQUALITIES
            if not is_inequality or condition not in conditions:
                continue
            values, thresholds = (
                cache.expansions[condition.symbols[i]] for i in (index, 1 - index)
            )
            if _INT in thresholds:
                bits = root_bits + condition_bits + thresholds[_INT]
                yield ThresholdScorer(condition, index, values, bits, labels, rows, frontier)
                if len(thresholds) == 1:
                    del conditions[condition]
        yield ConditionScorer(conditions, root_bits, labels, rows, frontier)
    yield LabelScorer(other_expansions, rows, frontier)
