"""Counts the new values that are unlike any in training, over all batches of a table."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mdlcode.tables.column import Column
from mdlcode.tables.profiles import ColumnProfile, UnknownValueMasks
from mdlcode.utils.arrays import Mask

_MAX_EXAMPLES = 3
_MAX_MAGNITUDE = 300  # beyond this, the limit for outliers would overflow


class _Finding(NamedTuple):
    column_name: str
    description: str


class DriftCounter:
    """Accumulates counts and examples, and describes them in one message per finding."""

    def __init__(self) -> None:
        self._counts: Counter[_Finding] = Counter()
        self._examples: defaultdict[_Finding, dict[str, None]] = defaultdict(dict)

    def add_column(
        self, name: str, column: Column, profile: ColumnProfile, masks: UnknownValueMasks
    ) -> None:
        if not profile.missing:
            self._add_rows(_Finding(name, "missing, and none was in training"), masks.missing)
        if masks.unseen_type.any():
            self._add_unseen_types(name, column, profile, masks.unseen_type)
        if profile.numbers and column.numbers is not None and profile.magnitude < _MAX_MAGNITUDE:
            finding = _Finding(
                name, "over 100 times the size of any in training, as if in another unit"
            )
            numbers, limit = column.numbers.real, 10.0 ** (profile.magnitude + 2)
            self._add_rows(finding, (numbers > limit) | (numbers < -limit))
        finding = _Finding(name, "of a category that training never saw")
        self._add_rows(finding, masks.unseen_category, column)

    def list_messages(self) -> Iterator[str]:
        for finding, count in self._counts.items():
            examples = ", ".join(repr(text[:40]) for text in self._examples[finding])
            cells = f"{count:,} cell{'s are' if count > 1 else ' is'}"
            yield (
                f"In column {finding.column_name!r}, {cells} "
                f"{finding.description}{f': {examples}' if examples else ''}."
            )

    def _add_unseen_types(
        self, name: str, column: Column, profile: ColumnProfile, mask: Mask
    ) -> None:
        for type_name, values in (("dates", column.times), ("numbers", column.numbers)):
            if values is not None:
                finding = _Finding(name, f"{type_name}, and none was in training")
                self._add_rows(finding, mask & ~np.isnan(values))
        finding = _Finding(
            name, f"text, where training had {'dates' if profile.times else 'numbers'}"
        )
        self._add_rows(finding, mask & ~column.is_ordered(), column)

    def _add_rows(self, finding: _Finding, mask: Mask, column: Column | None = None) -> None:
        """Count the rows of `mask`, and take examples from the texts of `column`."""
        if not mask.any():
            return
        self._counts[finding] += int(np.count_nonzero(mask))
        if column is not None:
            examples = self._examples[finding]
            for code in np.flatnonzero(column.count_codes(mask))[:_MAX_EXAMPLES]:
                if len(examples) < _MAX_EXAMPLES:
                    examples[column.texts[code]] = None
