"""Named columns of equal length."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Protocol

import numpy as np

from mdlcode.errors import MDLCodeError, suggest_name
from mdlcode.tables.column import Column
from mdlcode.tables.formats import ColumnFormat
from mdlcode.utils.arrays import Array, Mask


class FormatResolver(Protocol):
    """Infers a table's formats again from a subset of its rows."""

    def take_rows(self, row_indices: Array) -> "FormatResolver": ...

    def apply_pilot_formats(self, table: "Table", pilot_indices: Array) -> "Table": ...


class Table(Mapping[str, Column]):
    """Columns by name. `format_resolver` is None unless a format was inferred from the rows."""

    def __init__(
        self,
        columns: Mapping[str, Column],
        n_rows: int,
        column_formats: Mapping[str, ColumnFormat] | None = None,
        format_resolver: FormatResolver | None = None,
    ) -> None:
        self._columns = columns
        self.n_rows = n_rows
        self.column_formats = column_formats or {}
        self.format_resolver = format_resolver

    def __getitem__(self, name: str) -> Column:
        if name not in self._columns:
            raise make_missing_column_error(name, list(self))
        return self._columns[name]

    def __contains__(self, name: object) -> bool:
        return name in self._columns

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)

    def apply_pilot_formats(self, pilot_indices: Array) -> "Table":
        """Return all rows, read in the formats that the rows at `pilot_indices` determine.

        Raises `MDLCodeError` if the other rows show that those formats misread a column.
        """
        if self.format_resolver is None:
            return self
        return self.format_resolver.apply_pilot_formats(self, pilot_indices)

    def take_rows(self, row_indices: Array) -> "Table":
        columns = {name: column.take_rows(row_indices) for name, column in self.items()}
        resolver = self.format_resolver and self.format_resolver.take_rows(row_indices)
        return Table(columns, len(row_indices), self.column_formats, resolver)


class BinaryTable(Table):
    """A table of only 0 and 1, stored as one matrix so that no step loops over its columns.

    `matrix` has one row per name. `is_boolean` says that the source's dtype was Boolean.
    """

    def __init__(self, names: Sequence[str], matrix: Mask, is_boolean: bool) -> None:
        super().__init__({}, matrix.shape[1])
        self.index_by_name = dict(zip(names, range(len(names)), strict=True))
        self.matrix = matrix
        self.is_boolean = is_boolean

    def __getitem__(self, name: str) -> Column:
        if name not in self.index_by_name:
            raise make_missing_column_error(name, list(self))
        values = self.matrix[self.index_by_name[name]]
        return Column.from_array(values if self.is_boolean else values.view(np.uint8))

    def __contains__(self, name: object) -> bool:
        return name in self.index_by_name

    def __iter__(self) -> Iterator[str]:
        return iter(self.index_by_name)

    def __len__(self) -> int:
        return len(self.index_by_name)

    def take_rows(self, row_indices: Array) -> "BinaryTable":
        return BinaryTable(list(self), self.matrix.take(row_indices, axis=1), self.is_boolean)


def make_missing_column_error(name: str, known_names: Sequence[str]) -> MDLCodeError:
    return MDLCodeError(f"The table has no column {name!r}. {suggest_name(name, known_names)}")
