"""Rows with their targets, units and weights."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mdlcode.tables import BinaryTable, Labels, NumericTargets, Table
from mdlcode.utils.arrays import Array, Float64Array, Int64Array


@dataclass(frozen=True, eq=False)
class LabelledRows:
    """Rows of one unit share a value in `unit_ids`, which runs from 0 to `n_units` − 1.

    `unit_ids` is None if every row is its own unit, and `weights` if all rows weigh the same.
    In regression `values` holds the targets, and `labels` puts every row in one class.
    """

    table: Table
    labels: Labels
    unit_ids: Int64Array | None = None
    weights: Float64Array | None = None
    values: Float64Array | None = None

    @classmethod
    def from_targets(
        cls,
        table: Table,
        targets: Labels | NumericTargets,
        unit_ids: Int64Array | None,
        weights: Float64Array | None,
    ) -> "LabelledRows":
        if isinstance(targets, Labels):
            return cls(table, targets, unit_ids, weights)
        return cls(
            table, Labels(np.zeros(table.n_rows, np.int64), [0]), unit_ids, weights, targets.values
        )

    @property
    def numeric_targets(self) -> Float64Array:
        assert self.values is not None
        return self.values

    @property
    def target_keys(self) -> Array:
        """Numbers that are equal where the targets are, and ordered as numeric targets are."""
        return self.labels.codes if self.values is None else self.values

    @property
    def n_rows(self) -> int:
        return self.table.n_rows

    @cached_property
    def n_units(self) -> int:
        return self.n_rows if self.unit_ids is None else int(self.unit_ids.max(initial=-1)) + 1

    @property
    def is_uniform(self) -> bool:
        """Whether the rows are independent and equally weighted, so that errors are binomial."""
        return self.unit_ids is None and self.weights is None

    @cached_property
    def row_weights(self) -> Float64Array:
        """Each row's weight divided by its unit's row count, so that a unit weighs at most 1."""
        weights = np.ones(self.n_rows) if self.weights is None else self.weights
        if self.unit_ids is None:
            return weights
        row_weights: Float64Array = weights / np.bincount(self.unit_ids)[self.unit_ids]
        return row_weights

    @cached_property
    def normalised_weights(self) -> Float64Array:
        """`row_weights`, scaled to a mean of 1."""
        return self.row_weights / (float(self.row_weights.mean()) or 1)

    @cached_property
    def effective_fraction(self) -> float:
        """Kish's effective number of independent units, as a fraction of the rows."""
        if self.is_uniform:
            return 1
        unit_weights = self.sum_by_unit(self.row_weights)
        square_sum = float((unit_weights**2).sum())
        return (float(unit_weights.sum()) ** 2 / square_sum if square_sum else 1) / self.n_rows

    @cached_property
    def event_time_column(self) -> str | None:
        """The date column with the latest dates: that of an event rather than of a birth."""
        if isinstance(self.table, BinaryTable):
            return None
        mean_by_name = {
            name: float(np.mean(column.times, where=has_date))
            for name, column in sorted(self.table.items())
            if column.times is not None and (has_date := np.isfinite(column.times)).mean() > 0.5
        }
        return max(mean_by_name, key=mean_by_name.__getitem__, default=None)

    def bin_targets(self, n_bins: int) -> Labels:
        """Return the labels or, in regression, the quantile bin of each target."""
        if self.values is None or not self.n_rows:
            return self.labels
        edges = np.unique(np.quantile(self.values, np.arange(1, n_bins) / n_bins, method="lower"))
        # A value that fills the top bin would otherwise share one with those below it.
        below = self.values[self.values < edges[-1]]
        if edges[-1] == self.values.max() and len(below):
            edges = np.union1d(edges, below.max())
        bins, bin_ids = np.unique(edges.searchsorted(self.values), return_inverse=True)
        return Labels(bin_ids, list(range(len(bins))))

    def sum_by_unit(self, values: Float64Array) -> Float64Array:
        if self.unit_ids is None:
            return values
        return np.bincount(self.unit_ids, values).astype(np.float64, copy=False)

    def take_rows(self, row_indices: Int64Array) -> "LabelledRows":
        unit_ids = (
            None if self.unit_ids is None else number_by_first_row(self.unit_ids[row_indices])
        )
        return LabelledRows(
            self.table.take_rows(row_indices),
            self.labels.take_rows(row_indices),
            unit_ids,
            None if self.weights is None else self.weights[row_indices],
            None if self.values is None else self.values[row_indices],
        )


def number_by_first_row(ids: Int64Array) -> Int64Array:
    """Renumber `ids` from 0 in order of first occurrence.

    >>> number_by_first_row(np.array([7, 3, 7, 5])).tolist()
    [0, 1, 0, 2]
    """
    _, first_rows, inverse = np.unique(ids, return_index=True, return_inverse=True)
    ranks: Int64Array = first_rows.argsort().argsort()[inverse]
    return ranks
