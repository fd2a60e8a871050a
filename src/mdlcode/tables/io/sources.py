"""Files, frames and arrays behind one interface: named columns that are not yet parsed."""

from collections import Counter
from collections.abc import Collection, Sequence
from copy import copy
from typing import Any

import numpy as np

from mdlcode.errors import MDLCodeError
from mdlcode.tables.names import normalise_text
from mdlcode.tables.series import (
    has_numpy_dtype,
    is_numeric_dtype,
    is_pandas,
    list_distinct_values,
)
from mdlcode.tables.table import make_missing_column_error
from mdlcode.utils.arrays import Array, Mask

MAX_COLUMNS = 20_000


class Source:
    """A polars frame, a pandas frame or a 2-D array, with trimmed column names.

    Attributes
    ----------
    unnamed_columns : the generated names of the columns whose header cell is empty.
    from_text : the rows come from delimited text or a workbook.
    separator : the field separator of delimited text.
    """

    def __init__(
        self,
        names: Sequence[Any],
        frame: Any,
        from_text: bool = False,
        separator: str | None = None,
    ) -> None:
        if len(names) > MAX_COLUMNS:
            raise MDLCodeError(
                f"The table has {len(names):,} columns; the limit is {MAX_COLUMNS:,}."
            )
        trimmed_names = list(map(normalise_text, names))
        self.names = [name or f"Unnamed: {index}" for index, name in enumerate(trimmed_names)]
        self.unnamed_columns = [
            name for name, trimmed in zip(self.names, trimmed_names, strict=True) if not trimmed
        ]
        self.index_by_name = {name: index for index, name in enumerate(self.names)}
        self.frame = frame
        self.n_rows: int = frame.shape[0]
        self.from_text, self.separator = from_text, separator

    def check_names(self, names: Collection[str]) -> None:
        """Raise `MDLCodeError` unless each of `names` is the name of exactly one column."""
        if absent := [name for name in names if name not in self.index_by_name]:
            others = f" It also lacks {', '.join(map(repr, absent[1:9]))}." * (len(absent) > 1)
            raise MDLCodeError(f"{make_missing_column_error(absent[0], self.names)}{others}")
        if len(self.index_by_name) < len(self.names):
            for name, count in Counter(self.names).items():
                if count > 1 and name in names:
                    raise MDLCodeError(f"{count} columns are named {name!r}. Rename all but one.")

    def get_series(self, name: str) -> Any:
        """Return a column as a series of its own library."""
        return self._get_series_at(self.index_by_name[name])

    def take_rows(self, row_indices: Array) -> "Source":
        subset = copy(self)
        subset.frame = (self.frame.iloc if is_pandas(self.frame) else self.frame)[row_indices]
        subset.n_rows = len(row_indices)
        return subset

    def rename_column(self, old_name: str, new_name: str) -> None:
        self.index_by_name[new_name] = self.index_by_name.pop(old_name)
        self.names[self.index_by_name[new_name]] = new_name

    def list_nested_columns(self) -> list[str]:
        """Return the columns whose type is a list, a struct or a map."""
        if isinstance(self.frame, np.ndarray):
            return []
        if is_pandas(self.frame):
            dtypes = enumerate(self.frame.dtypes.tolist())
            indices = [index for index, dtype in dtypes if self._holds_containers(index, dtype)]
        else:
            indices = [index for index, dtype in enumerate(self.frame.dtypes) if dtype.is_nested()]
        return [self.names[index] for index in indices]

    def find_annotation_rows(self) -> Mask:
        """Mark rows of units, totals and footnotes. The readers of files have removed theirs."""
        mask = np.zeros(self.n_rows, np.bool_)
        if self.from_text or len(self.names) < 2 or not self._may_hold_text():
            return mask
        from mdlcode.tables.io import annotations

        n_edge_rows = min(annotations.N_EDGE_ROWS, self.n_rows)
        first_rows = self._format_rows(0, n_edge_rows)
        last_rows = self._format_rows(self.n_rows - n_edge_rows, self.n_rows)
        mask[: annotations.count_unit_rows(first_rows, self._is_recurring)] = True
        n_trailing = annotations.count_trailing_annotations(last_rows, self._is_recurring)
        # In memory, an empty row is a row of missing values.
        for offset in range(-n_trailing, 0):
            mask[offset] = any(last_rows[offset])
        return mask

    def stack_numeric_columns(self, names: Sequence[str]) -> Array | None:
        """Return an array with one row per name, or None unless they share one numeric dtype."""
        indices = [self.index_by_name[name] for name in names]
        frame = self.frame
        if isinstance(frame, np.ndarray):
            return frame.T[indices] if is_numeric_dtype(frame.dtype) else None
        dtypes = list(frame.dtypes)
        if len({dtypes[index] for index in indices}) != 1:
            return None
        matrix: Array
        if not is_pandas(frame):
            if not has_numpy_dtype(frame.to_series(indices[0])):
                return None
            matrix = frame[:, indices].to_numpy().T
        elif not is_numeric_dtype(dtypes[indices[0]]):
            return None
        elif len(set(dtypes)) == 1:  # to_numpy is then a view
            matrix = frame.to_numpy().T[indices]
        else:
            matrix = frame.take(indices, axis=1).to_numpy().T
        return matrix if is_numeric_dtype(matrix.dtype) else None

    def _get_series_at(self, index: int) -> Any:
        if isinstance(self.frame, np.ndarray):
            return self.frame[:, index]
        return self.frame.iloc[:, index] if is_pandas(self.frame) else self.frame.to_series(index)

    def _holds_containers(self, index: int, dtype: Any) -> bool:
        if dtype.kind != "O":
            return False
        first_values = self.frame.iloc[:64, index].dropna().tolist()
        return bool(first_values) and isinstance(first_values[0], list | dict | np.ndarray)

    def _may_hold_text(self) -> bool:
        if isinstance(self.frame, np.ndarray):
            return self.frame.dtype.kind in "OU"
        if is_pandas(self.frame):
            return any(dtype.kind in "OU" for dtype in set(self.frame.dtypes))
        return any(dtype.to_python() is str for dtype in set(self.frame.dtypes))

    def _format_rows(self, start: int, stop: int) -> list[list[str]]:
        if is_pandas(self.frame):
            part = self.frame.iloc[start:stop]
            rows = np.where(part.isna().to_numpy(bool), "", part.to_numpy(object)).tolist()
        else:
            part = self.frame[start:stop]
            rows = part.tolist() if isinstance(part, np.ndarray) else part.rows()
        return [["" if value is None else str(value).strip() for value in row] for row in rows]

    def _is_recurring(self, column_index: int, text: str) -> bool:
        codes, values = list_distinct_values(self._get_series_at(column_index))
        matching_codes = [code for code, value in enumerate(values) if str(value).strip() == text]
        return bool(np.isin(codes, matching_codes).sum() > 1)
