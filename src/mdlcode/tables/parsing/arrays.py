"""Conversions from polars series to NumPy arrays."""

import numpy as np
import polars as pl

from mdlcode.utils.arrays import Float64Array, Int32Array, Mask


def to_floats(series: pl.Series) -> Float64Array:
    """Cast to float64, with NaN for nulls and for text that is not a float literal."""
    return series.cast(pl.Float64, strict=False).to_numpy()


def to_mask(series: pl.Series) -> Mask:
    return (series.fill_null(False) if series.has_nulls() else series).to_numpy()


def factorise_texts(texts: pl.Series) -> tuple[Int32Array, pl.Series]:
    """Return each value's index among the distinct values (-1 for null), and those values."""
    distinct = texts.unique(maintain_order=True).drop_nulls()
    if len(distinct) == len(texts):
        return np.arange(len(texts), dtype=np.int32), distinct
    codes = texts.cast(pl.Enum(distinct)).to_physical().cast(pl.Int32).fill_null(-1)
    return codes.to_numpy(), distinct
