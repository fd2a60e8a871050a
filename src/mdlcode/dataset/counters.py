"""Row counters: columns that were numbered after the rows were collected, and perhaps sorted."""

import numpy as np

from mdlcode.tables import BinaryTable, Column, Table

# Independent integers are all distinct with probability at most exp(−expected collisions), so
# this rule changes the code for at most one table of independent rows in 10^6.
_MIN_EXPECTED_COLLISIONS = 14
_MAX_SPAN_PER_ROW = 20  # a counter still shows after 95% of its rows were removed
_UNIX_SECONDS = (1e9, 2.2e9)  # 2001 to 2039: a log with one row per second is real data
_N_SCREENED_ROWS = 64


def find_row_counters(
    table: Table, stride: float = 1, min_collisions: float = _MIN_EXPECTED_COLLISIONS
) -> list[str]:
    """Return the columns of distinct integers that lie too densely to be independent draws.

    A table's only column is never one, since nothing else could be meant as the feature.
    `table` may be a uniform sample, in which a row stands for `stride` rows.
    """
    if isinstance(table, BinaryTable) or len(table) < 2:
        return []
    return [
        name for name, column in table.items() if _is_row_counter(column, stride, min_collisions)
    ]


def _is_row_counter(column: Column, stride: float, min_collisions: float) -> bool:
    if (
        column.numbers is None
        or (np.abs(np.modf(column.numbers.real[:_N_SCREENED_ROWS])[0]) > 0).any()
    ):
        return False
    values = column.numbers.real[np.isfinite(column.numbers)]
    if (n_values := len(values)) < column.n_rows / 2:
        return False
    low, high = float(values.min()), float(values.max())
    span = high - low + 1
    is_dense = max(n_values, stride * n_values / 2) <= span <= _MAX_SPAN_PER_ROW * stride * n_values
    if not is_dense or n_values * (n_values - 1) / (2 * span) < min_collisions:
        return False
    if _UNIX_SECONDS[0] <= low <= high <= _UNIX_SECONDS[1] or (values % 1).any():
        return False
    return bool(np.diff(np.sort(values)).all())
