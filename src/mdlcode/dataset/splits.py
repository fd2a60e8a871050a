"""Every split of the rows: the pilot, hold-out parts and cross-validation folds.

Each split assigns whole units, so that no unit has rows on both sides.
"""

from collections.abc import Iterator
from hashlib import sha256

import numpy as np

from mdlcode.dataset.rows import LabelledRows
from mdlcode.errors import MDLCodeError
from mdlcode.utils.arrays import Int64Array, Mask


def get_default_pilot_size(n_units: int) -> int:
    """Return ⌈n^(2/3)⌉, but at most half of the units.

    >>> get_default_pilot_size(1000), get_default_pilot_size(344), get_default_pilot_size(3)
    (100, 50, 1)
    """
    size = round(n_units ** (2 / 3))
    return int(min(size + (size**3 < n_units**2), n_units // 2))


def resolve_pilot_size(pilot: float, n_units: int) -> int:
    """Convert a count (an int) or a fraction (a float) to a count."""
    return pilot if isinstance(pilot, int) else round(pilot * n_units)


def shuffle_units(n_units: int, digest: str, seed: int) -> Int64Array:
    """Return a permutation that depends on the table's `digest`.

    Files are often sorted, and one fixed permutation would always give the pilot the same ranks.
    """
    entropy = int.from_bytes(sha256(f"{seed}:{digest}".encode()).digest())
    # NumPy guarantees this raw stream across versions, but not the results of its shuffles.
    keys = np.random.PCG64(entropy).random_raw(n_units)
    order = np.argsort(keys)  # several times faster than a stable sort, and equal without ties
    return order if np.diff(keys[order]).all() else np.argsort(keys, kind="stable")


def find_unit_rows(rows: LabelledRows, unit_indices: Int64Array) -> Int64Array:
    """Return the indices of all rows of the given units, in increasing order."""
    is_selected = np.zeros(rows.n_units, np.bool_)
    is_selected[unit_indices] = True
    return np.flatnonzero(is_selected if rows.unit_ids is None else is_selected[rows.unit_ids])


def draw_one_row_per_unit(rows: LabelledRows, digest: str) -> Int64Array:
    """Return the index of one random row of each unit, in increasing order."""
    if rows.unit_ids is None:
        return np.arange(rows.n_rows)
    order = shuffle_units(rows.n_rows, f"rows:{digest}", 0)
    return np.sort(order[np.unique(rows.unit_ids[order], return_index=True)[1]])


def find_other_rows(rows: LabelledRows, row_indices: Int64Array) -> Int64Array:
    return np.delete(np.arange(rows.n_rows), row_indices)


def resolve_listed_pilot(rows: LabelledRows, listed: list[int], has_label: Mask) -> Int64Array:
    """Convert indices into the whole table to those of labelled rows, with their whole units."""
    if listed and not 0 <= min(listed) <= max(listed) < len(has_label):
        raise MDLCodeError(f"The row indices in pilot must be from 0 to {len(has_label) - 1:,}.")
    is_listed = np.zeros(len(has_label), np.bool_)
    is_listed[listed] = True
    row_indices = np.flatnonzero(is_listed[has_label])
    return (
        row_indices if rows.unit_ids is None else find_unit_rows(rows, rows.unit_ids[row_indices])
    )


def draw_random_folds(rows: LabelledRows, n_folds: int, seed: int) -> Iterator[Int64Array]:
    """Yield the row indices of each fold. The assignment ignores the rows' values."""
    if n_folds > rows.n_units:
        noun = "labelled rows" if rows.unit_ids is None else "units"
        raise MDLCodeError(f"The table has {rows.n_units:,} {noun}, too few for {n_folds} folds.")
    fold_indices = shuffle_units(rows.n_units, "folds", seed) % n_folds
    return (find_unit_rows(rows, np.flatnonzero(fold_indices == fold)) for fold in range(n_folds))


def draw_stratified_folds(
    rows: LabelledRows, strata: Int64Array, n_folds: int, repeat_index: int
) -> Iterator[Int64Array]:
    """Yield the row indices of folds with equal shares of each stratum, given for each row.

    Use it inside a pilot only: a stratified split would invalidate a certificate.
    """
    if rows.unit_ids is not None:
        strata = strata[np.unique(rows.unit_ids, return_index=True)[1]]
    order = np.lexsort((np.random.PCG64(repeat_index).random_raw(rows.n_units), strata))
    return (find_unit_rows(rows, order[fold::n_folds]) for fold in range(n_folds))
