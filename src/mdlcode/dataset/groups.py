"""Units of dependent rows, such as the visits of one patient."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache

import numpy as np

from mdlcode.dataset.rows import number_by_first_row
from mdlcode.errors import MDLCodeError
from mdlcode.tables import Column
from mdlcode.utils.arrays import Int64Array

# With fewer values, a column is as likely a category as a unit, and no bound would be useful.
MIN_DETECTED_UNITS = 20

_UNIT_NOUN = (
    "patient|pat|pt|subject|subj|participant|respondent|person|individual|customer|cust|client"
    "|user|member|household|account|acct|employee|student|borrower|speaker|donor|animal"
)
_ID_SUFFIX = "id|no|nr|nbr|num|number|code|key|name"
_UNIT_NAME = re.compile(
    rf"({_UNIT_NOUN})(s? ?({_ID_SUFFIX}))?|(id|no|num) ?({_UNIT_NOUN})|mrn|u?subjid|[ps]id"
    r"|(.* )?(id|uid|uuid|guid|identifier)( .*)?"
)


@lru_cache(maxsize=4096)
def is_unit_name(name: str) -> bool:
    """Return whether a column is named like an identifier or a unit.

    >>> [is_unit_name(name) for name in ("Patient No.", "storeID", "customer_age", "households")]
    [True, True, False, False]
    """
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))
    return _UNIT_NAME.fullmatch(" ".join(words).lower()) is not None


def has_repeated_values(column: Column) -> bool:
    assert column.codes is not None
    present = column.codes[~column.is_missing()]
    return bool(len(present)) and int(np.bincount(present).max()) > 1


def read_unit_ids(column: Column, name: str) -> Int64Array | None:
    """Number the units of a text column, or return None if every row is its own unit."""
    if not has_repeated_values(column):
        return None
    check_no_missing_units(column, name)
    assert column.codes is not None
    return number_by_first_row(column.codes.astype(np.int64))


def check_no_missing_units(column: Column, name: str) -> None:
    if n_missing := int(column.is_missing().sum()):
        raise MDLCodeError(
            f"{name} names each row's unit, but is missing in {n_missing:,} rows. Fill them in "
            "or remove those rows. If all rows are independent, pass groups=False (--groups false)."
        )


def choose_group_column(candidates: Mapping[str, Column]) -> str | None:
    """Return the one candidate with repeated values, if any. Refuse an ambiguous choice."""
    repeated = {name: column for name, column in candidates.items() if has_repeated_values(column)}
    if len(repeated) > 1:
        raise _make_ambiguity_error(
            f"The columns {', '.join(map(repr, repeated))} are all named like identifiers and "
            "have repeated values",
            repeated,
        )
    for name, column in repeated.items():
        if (n_units := len(column.count_texts())) < MIN_DETECTED_UNITS:
            raise _make_ambiguity_error(
                f"Column {name!r} is named like an identifier, but has only {n_units} values",
                repeated,
            )
    return next(iter(repeated), None)


def _make_ambiguity_error(cause: str, names: Iterable[str]) -> MDLCodeError:
    name = next(iter(names))
    return MDLCodeError(
        f"{cause}, so it is unclear which rows are independent. If rows with one value of a "
        f"column belong together, name it: groups={name!r} (--groups). If a column is an ordinary "
        f"feature, pass keep={name!r} (--keep). If all rows are independent, pass groups=False "
        "(--groups false)."
    )
