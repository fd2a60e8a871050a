"""Converts a batch as the sample was converted: its formats, its classes and its weight cap."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from mdlcode.dataset import LabelledRows
from mdlcode.dataset.row_values import read_row_values
from mdlcode.dataset.weights import read_weight_values
from mdlcode.errors import MDLCodeError
from mdlcode.model.labelled_reading import align_labels
from mdlcode.model.settings import Settings
from mdlcode.tables import ColumnFormat, Labels, NumericTargets, Scalar, Source, make_table
from mdlcode.tables.loader import read_numeric_targets
from mdlcode.tables.options import list_text_columns
from mdlcode.tables.targets import read_labels
from mdlcode.utils.arrays import Float64Array, Mask


@dataclass(frozen=True)
class RowReader:
    """`classes` are those of the whole table, and None in regression.

    `constant_weight` is the weight of every sampled row, if those are all equal.
    """

    settings: Settings
    column_formats: Mapping[str, ColumnFormat]
    classes: Sequence[Scalar] | None
    weight_cap: float | None
    constant_weight: float | None

    def read_rows(
        self, source: Source, names: Sequence[str], is_selected: Mask | None = None
    ) -> tuple[LabelledRows, int]:
        """Return the selected rows that have a label, and the number of rows that have none."""
        settings = self.settings
        targets, has_label = self._read_targets(source)
        table = make_table(
            source,
            names,
            settings.read_options,
            list_text_columns(settings.schema or {}),
            self.column_formats,
            is_continuation=True,
        )
        is_kept = has_label if is_selected is None else has_label & is_selected
        if not is_kept.all():
            row_indices = np.flatnonzero(is_kept)
            table, targets = table.take_rows(row_indices), targets.take_rows(row_indices)
        rows = LabelledRows.from_targets(table, targets, None, self._read_weights(source, is_kept))
        return rows, int(np.count_nonzero(~has_label))

    def _read_targets(self, source: Source) -> tuple[Labels | NumericTargets, Mask]:
        settings, name = self.settings, self.settings.target
        assert name is not None
        if self.classes is None:
            targets = read_numeric_targets(source, name, settings.read_options, self.column_formats)
            return targets, ~np.isnan(targets.values)
        # As text, NA is a label. It is not in `classes` if the whole table shows it to be missing.
        labels = read_labels(
            source.get_series(name),
            name,
            source.from_text,
            (settings.schema or {}).get(name, "text"),
            settings.read_options.reader_version,
        )
        codes = align_labels(labels, self.classes).codes
        has_label = (codes >= 0) & (codes < len(self.classes))
        return Labels(codes, self.classes), has_label

    def _read_weights(self, source: Source, is_kept: Mask) -> Float64Array | None:
        if not isinstance(name := self.settings.sample_weight, str):
            return None
        column = read_row_values("sample_weight", name, source, self.settings.read_options, is_kept)
        weights = read_weight_values(column)
        if self.weight_cap is not None:
            return np.minimum(weights / self.weight_cap, 1)
        if (weights != self.constant_weight).any():
            raise MDLCodeError(
                f"sample_weight is {self.constant_weight:g} in every sampled row, but not in every "
                "row of the table. Raise memory_limit (--memory-limit)."
            )
        return None
