"""Values that have two readings: ``1,234`` by its decimal mark, ``01/02/2024`` by its order."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Generic, TypeVar

import numpy as np
import polars as pl

from mdlcode.utils.arrays import Float64Array

OptionT = TypeVar("OptionT", str, bool)


class Alternatives(Generic[OptionT]):
    """The values of `texts` under both settings of an option, NaN where a setting gives none."""

    def __init__(self, values_by_option: Mapping[OptionT, Float64Array], texts: pl.Series) -> None:
        self._values_by_option: Mapping[OptionT, Float64Array] = values_by_option
        self.texts = texts

    @cached_property
    def evidence(self) -> set[OptionT]:
        """The settings under which some text has a value that it lacks under the other."""
        (first, first_values), (second, second_values) = self._values_by_option.items()
        lacks_first, lacks_second = np.isnan(first_values), np.isnan(second_values)
        masks = {first: lacks_second & ~lacks_first, second: lacks_first & ~lacks_second}
        return {option for option, mask in masks.items() if mask.any()}

    @cached_property
    def ambiguous_text(self) -> str | None:
        """The first text that has two different values."""
        first, second = self._values_by_option.values()
        is_ambiguous = (first < second) | (first > second)
        return self.texts[int(is_ambiguous.argmax())].strip() if is_ambiguous.any() else None

    def select_values(self, option: OptionT | None) -> Float64Array:
        """Return the values under `option`, and under the other setting where it gives none."""
        preferred, other = sorted(self._values_by_option, key=lambda setting: setting != option)
        values = self._values_by_option[preferred]
        return np.where(np.isnan(values), self._values_by_option[other], values)


def collect_evidence(columns: Iterable[Alternatives[OptionT] | None]) -> set[OptionT]:
    return {option for column in columns if column for option in column.evidence}


def get_only_option(options: set[OptionT]) -> OptionT | None:
    return min(options) if len(options) == 1 else None
