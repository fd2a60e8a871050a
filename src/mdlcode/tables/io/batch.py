"""The unit in which file readers return rows."""

from dataclasses import dataclass

import polars as pl


@dataclass(frozen=True)
class FileBatch:
    """Consecutive rows of a file.

    Attributes
    ----------
    names : the column names, which may be empty or repeated, unlike those of `frame`.
    from_text : the format has no column types, so values are as the user spelled them.
    separator : the field separator of delimited text.
    """

    names: list[str]
    frame: pl.DataFrame
    from_text: bool = False
    separator: str | None = None
