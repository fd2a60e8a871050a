"""Candidate sets of categories: all of them for a small column, and else the most informative."""

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np

from mdlcode.losses.matrix import LossMatrix
from mdlcode.search.conditions.candidates import ConditionUse
from mdlcode.tables import Column
from mdlcode.utils.arrays import Float64Array, Int64Array, UInt64Array, pack_bits
from mdlcode.vocabulary import Equals, Subset
from mdlcode.vocabulary.category_sets import MIN_SET_SIZE
from mdlcode.vocabulary.conditions import ConditionCode

# A proof of optimality needs all 2**n sets, and exact search is at least quadratic in their number.
# Each doubling of the threshold resolution admits one more category, up to the maximum.
_DEFAULT_ENUMERATED_CATEGORIES, _MAX_ENUMERATED_CATEGORIES = 5, 10
# For a larger column: more sets suit more subsets of the rows, and slow every engine.
_MAX_SELECTED_SETS, _SETS_PER_OUTPUT = 32, 6
_MAX_SCORED_OUTPUTS = 16
# Shrinks a category's mean loss toward the overall mean, so rare categories join a set last.
_PRIOR_ROWS = 4
# In units of one row's variance per category: an uninformative column's best set explains 0.64.
_MIN_EXPLAINED_VARIANCE = 1.5

Members = tuple[int, ...]  # increasing indices into the column's categories


class CategorySets(NamedTuple):
    conditions: list[Subset]
    lengths: list[int]  # as a CONDITION
    bitsets: UInt64Array
    is_complete: bool  # no set that an optimal program needs is missing
    is_refinable: bool  # a higher threshold resolution would make it complete


class CategorySetSelector:
    """Chooses the candidate sets of one column. It must have categories in `code`."""

    def __init__(self, name: str, column: Column, code: ConditionCode) -> None:
        self._name, self._column, self._code = name, column, code
        self._categories = code.get_set_code(name).categories
        # Rows outside the categories get the index after the last.
        index_by_text = code.get_set_code(name).index_by_category
        n_categories = len(self._categories)
        self._category_ids = np.full(column.n_rows, n_categories)
        if column.codes is not None:
            ids = [index_by_text.get(text, n_categories) for text in column.texts]
            self._category_ids = np.array([*ids, n_categories])[column.codes]
        self._category_ids[column.is_empty()] = index_by_text.get("", n_categories)
        self._row_counts = np.bincount(self._category_ids, minlength=n_categories + 1)
        self._equality_bits = [code.length_bits(Equals(name, text)) for text in self._categories]

    def select_sets(
        self,
        loss_matrix: LossMatrix,
        use: ConditionUse,
        rows_per_bit: float,
        resolution: int,
        is_literal: bool,
    ) -> CategorySets:
        """A condition must affect `rows_per_bit` rows to justify each of its bits."""
        n_categories = len(self._categories)
        limit = _DEFAULT_ENUMERATED_CATEGORIES + resolution.bit_length() - 1
        is_complete = n_categories <= min(limit, _MAX_ENUMERATED_CATEGORIES)
        member_lists = self._enumerate_sets() if is_complete else self._rank_sets(loss_matrix)
        has_complements = is_literal or use is ConditionUse.SPLIT
        conditions, lengths, bitsets = [], [], []
        for members in member_lists:
            condition = Subset(self._name, tuple(sorted(self._categories[i] for i in members)))
            bits = self._code.length_bits(condition)
            is_member = np.zeros(n_categories + 1, np.bool_)
            is_member[list(members)] = True
            counts = self._row_counts * is_member
            sides = [counts, self._row_counts - counts] if has_complements else [counts]
            if use is ConditionUse.ANY or not any(
                self._is_dominated(side, bits, rows_per_bit) for side in sides
            ):
                conditions.append(condition)
                lengths.append(bits)
                bitsets.append(pack_bits(is_member[self._category_ids]))
        is_refinable = not is_complete and n_categories <= _MAX_ENUMERATED_CATEGORIES
        return CategorySets(conditions, lengths, np.array(bitsets), is_complete, is_refinable)

    def _enumerate_sets(self) -> Iterator[Members]:
        indices = range(len(self._categories))
        for size in range(MIN_SET_SIZE, len(indices) + 1):
            yield from combinations(indices, size)

    def _is_dominated(self, counts: Int64Array, bits: int, rows_per_bit: float) -> bool:
        """Return whether a constant or an equality is as good as a set with these row counts."""
        n_rows, largest = int(counts.sum()), int(counts[:-1].argmax())
        saved_bits = bits - self._equality_bits[largest]
        is_near_equality = saved_bits >= 0 and n_rows - counts[largest] <= rows_per_bit * saved_bits
        return bool(n_rows <= rows_per_bit * bits or (is_near_equality and counts[largest]))

    def _rank_sets(self, loss_matrix: LossMatrix) -> list[Members]:
        """Order the categories by each output's mean loss, and keep the best prefixes and suffixes.

        With two classes, the best bipartition of all the rows is one of those.
        """
        n_groups, n_ids = len(loss_matrix.values), len(self._row_counts)
        cells = self._category_ids * n_groups + loss_matrix.group_ids
        cell_ids, cell_counts = np.unique(cells, return_counts=True)
        category_ids, group_ids = np.divmod(cell_ids, n_groups)
        shares = loss_matrix.group_counts / self._column.n_rows
        mean_losses = (shares[:, None] * loss_matrix.values).sum(axis=0)
        gain_by_set: dict[Members, float] = {}
        for output in np.argsort(mean_losses, kind="stable")[:_MAX_SCORED_OUTPUTS]:
            deviations = loss_matrix.values[:, output] - mean_losses[output]
            sums = np.bincount(category_ids, cell_counts * deviations[group_ids], n_ids)[:-1]
            variance = float((shares * deviations**2).sum())
            min_gain = _MIN_EXPLAINED_VARIANCE * len(sums) * variance
            for gain, members in self._score_prefixes(sums.astype(np.float64)):
                if gain > min_gain:
                    gain_by_set[members] = max(gain, gain_by_set.get(members, 0))
        return sorted(gain_by_set, key=gain_by_set.__getitem__, reverse=True)[:_MAX_SELECTED_SETS]

    def _score_prefixes(self, sums: Float64Array) -> Iterator[tuple[float, Members]]:
        """Yield the sets that explain the most variance, given each category's summed deviation."""
        counts, n_rows = self._row_counts[:-1], self._column.n_rows
        for signed_sums in (sums, -sums):
            order = np.argsort(signed_sums / (counts + _PRIOR_ROWS), kind="stable")
            order = order[counts[order] > 0]
            sizes = counts[order].cumsum()
            gains = sums[order].cumsum() ** 2 * n_rows / np.maximum(sizes * (n_rows - sizes), 1)
            gains[: MIN_SET_SIZE - 1] = 0
            for last in np.argsort(-gains, kind="stable")[:_SETS_PER_OUTPUT]:
                yield float(gains[last]), tuple(sorted(order[: last + 1].tolist()))
