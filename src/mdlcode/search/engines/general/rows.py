"""The layout of rows and values in the general engine.

Rows are sorted by loss group, and each group is padded to a multiple of 64 with copies of its last
row. So a word holds one group, and padding never distinguishes two programs. A Boolean value is a
bitset, a label value is one bitset per label, and a numeric value is one float per row.
"""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from mdlcode.grammar.primitives import ValueType
from mdlcode.grammar.tokens import Tokens
from mdlcode.search.problem import SearchProblem
from mdlcode.tables import format_scalar
from mdlcode.utils.arrays import Array, Float64Array, Int64Array, pack_bits
from mdlcode.vocabulary import Label


class RowLayout:
    """`problem` has the padded rows, and `is_real` marks those that are not padding.

    Non-empty group g has the real rows ``starts[g]:stops[g]``, with losses ``losses[g, label]``.
    """

    def __init__(self, problem: SearchProblem, fixed_labels: Iterable[Label]) -> None:
        """`fixed_labels` are written in the grammar. One that is no output has the maximum loss."""
        groups = np.flatnonzero(problem.group_counts)
        counts = problem.group_counts[groups]
        padded_counts = (counts + 63) // 64 * 64
        self.starts = np.cumsum(padded_counts) - padded_counts
        self.stops = self.starts + counts
        self.group_ids = np.repeat(np.arange(len(groups)), padded_counts)
        offsets = np.arange(padded_counts.sum()) - self.starts[self.group_ids]
        self.is_real = offsets < counts[self.group_ids]
        ranks = np.cumsum(self.is_real) - 1
        self.problem = problem.take_rows(np.argsort(problem.group_ids, kind="stable")[ranks])
        self.n_rows, self.n_words = len(ranks), len(ranks) // 64

        values = [*problem.loss_matrix.outputs, *(label.value for label in fixed_labels)]
        texts = dict.fromkeys(map(format_scalar, values))
        self.index_by_label = {text: index for index, text in enumerate(texts)}
        losses = problem.losses[groups].astype(np.float64)
        unknown_label_losses = [losses.max(axis=1)] * (len(texts) - losses.shape[1])
        self.losses = np.ascontiguousarray(np.column_stack([losses, *unknown_label_losses]))
        self.total_losses = self.sum_losses(counts)

    def allocate_values(self, value_type: ValueType, n_values: int) -> Array:
        if value_type is ValueType.NUMBER:
            return np.empty((n_values, self.n_rows))
        n_bitsets = len(self.index_by_label) if value_type is ValueType.LABEL else 1
        return np.empty((n_values, n_bitsets * self.n_words), np.uint64)

    def evaluate_tokens(self, tokens: Tokens, overrides: Mapping[int, Any] | None = None) -> Array:
        """Return an expression's unpacked value on each row, as `predict` computes it."""
        values = self.problem.conditions.evaluate_tokens(tokens, self.index_by_label, overrides)
        return np.broadcast_to(values, self.n_rows)

    def pack_values(self, value_type: ValueType, values: Array) -> Array:
        """Convert a result of `evaluate_tokens` to one row of `allocate_values`."""
        if value_type is ValueType.LABEL:
            return pack_bits(values == np.arange(len(self.index_by_label))[:, None]).ravel()
        return pack_bits(values) if value_type is ValueType.BOOLEAN else values.astype(np.float64)

    def compute_row_losses(self, label_indices: Array) -> Float64Array:
        losses: Float64Array = self.losses[self.group_ids, label_indices] * self.is_real
        return losses

    def sum_losses(self, group_counts: Int64Array) -> Float64Array:
        """Return ``group_counts @ losses`` without BLAS, whose rounding depends on the CPU."""
        totals = np.zeros((*group_counts.shape[:-1], self.losses.shape[1]))
        for group, losses in enumerate(self.losses):
            totals += group_counts[..., group, None] * losses
        return totals

    def compute_irreducible_loss(self, columns: Iterable[str]) -> float:
        """Return the minimum loss if the rows that agree on `columns` must share a label."""
        keys, group_ids = np.zeros(int(self.is_real.sum()), np.int64), self.group_ids[self.is_real]
        for name in columns:
            column = self.problem.conditions.get_column(name)
            for values in (column.numbers, column.times, column.codes):
                if values is not None:
                    distinct, codes = np.unique(values[self.is_real], return_inverse=True)
                    keys = np.unique(keys * len(distinct) + codes, return_inverse=True)[1]
            if keys.max() == len(keys) - 1:  # all rows are distinct
                return float((self.losses.min(axis=1) * (self.stops - self.starts)).sum())
        min_losses = np.full(keys.max() + 1, np.inf)
        for losses in self.losses.T:
            np.minimum(min_losses, np.bincount(keys, losses[group_ids]), out=min_losses)
        return float(min_losses.sum())
