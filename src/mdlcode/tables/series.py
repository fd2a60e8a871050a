"""Converts one NumPy, pandas or polars column to typed values, to text or to distinct values."""

import sys
from datetime import time, timedelta
from decimal import Decimal
from typing import TYPE_CHECKING, Any

import numpy as np

from mdlcode.errors import MDLCodeError
from mdlcode.tables.column import EXACT_FLOATS, Column
from mdlcode.tables.formats import ValueType
from mdlcode.tables.options import READER_VERSION, format_scalar
from mdlcode.utils.arrays import Array, Float64Array
from mdlcode.utils.fork_guard import check_polars_is_usable

if TYPE_CHECKING:
    import polars as pl

_MAX_EXACT_POWER_OF_TEN = 22  # in float64
_N_INSPECTED_VALUES = 64


def as_array(values: Any) -> Array:
    """Convert to an array, without letting NumPy turn the numbers of a mixed list into text."""
    if np.ma.isMaskedArray(values):
        values = values.tolist()
    try:
        array = np.asarray(values)
    except ValueError:
        raise MDLCodeError("The rows differ in length.") from None
    return np.asarray(values, object) if array.dtype.kind == "U" else array


def convert_series(series: Any, version: int = READER_VERSION) -> "Column | pl.Series":
    """Return a `Column` if the dtype determines the values, or else text to parse."""
    if is_pandas(series):
        return _convert_pandas(series, version)
    if not isinstance(series, np.ndarray):
        return _convert_polars(series, version)
    if series.dtype.kind == "m":
        series = series / np.timedelta64(1, "s")
    if series.dtype.kind not in "biufM":
        return _format_for_parsing(series, version)
    if version > 1 and series.dtype in (np.float16, np.float32):
        series = widen_floats(series)
    return Column.from_array(series)


def get_value_type(series: Any) -> ValueType | None:
    """Return "time" or "duration" for a column of such typed values, which become seconds."""
    if is_polars(series):
        types = {series.dtype.to_python()}
    elif series.dtype.kind == "m":
        return "duration"
    elif series.dtype.kind == "O":
        values = series.array if is_pandas(series) else series
        types = set(map(type, values[:_N_INSPECTED_VALUES]))
    else:
        return None
    if any(issubclass(value_type, timedelta | np.timedelta64) for value_type in types):
        return "duration"
    return "time" if time in types else None


def widen_floats(values: Array) -> Float64Array:
    """Convert each narrow float to the shortest decimal that rounds to it.

    >>> widen_floats(np.array([0.3, 1e-30, 123456.7], np.float32)).tolist()
    [0.3, 1e-30, 123456.7]
    """
    widened = values.astype(np.float64)
    with np.errstate(all="ignore"):
        indices = np.flatnonzero(np.isfinite(widened) & (widened != np.rint(widened)))
        exponents = np.floor(np.log10(np.abs(widened[indices]))).astype(np.int64)
    precision = np.finfo(values.dtype).precision
    is_tiny = precision + 2 - exponents > _MAX_EXACT_POWER_OF_TEN
    widened[indices[is_tiny]] = values[indices[is_tiny]].astype(str).astype(np.float64)
    indices, exponents = indices[~is_tiny], exponents[~is_tiny]
    powers = np.array([float(10**power) for power in range(_MAX_EXACT_POWER_OF_TEN + 1)])
    for n_digits in range(precision, precision + 4):
        scales = powers[np.maximum(n_digits - 1 - exponents, 0)]
        rounded = np.rint(widened[indices] * scales) / scales
        is_exact = rounded.astype(values.dtype) == values[indices]
        widened[indices[is_exact]] = rounded[is_exact]
        indices, exponents = indices[~is_exact], exponents[~is_exact]
    return widened


def as_text(series: Any, version: int = READER_VERSION) -> "pl.Series":
    """Format each value as a file would spell it."""
    if is_polars(series) and _has_text_dtype(series):
        return series.cast(str)  # type: ignore[no-any-return]
    codes, values = list_distinct_values(series, version)
    return _gather_texts(list(map(format_scalar, values)), codes)


def disambiguate_decimal_point(value: object, text: str) -> str:
    """Append a zero to the `text` of a typed number such as 1.234, which also spells 1234."""
    is_ambiguous = isinstance(value, float | Decimal) and text[-4:-3] == "." and "e" not in text
    return text + "0" if is_ambiguous else text


def list_distinct_values(series: Any, version: int = READER_VERSION) -> tuple[Array, list[Any]]:
    """Return each row's index among the distinct values (-1 if it is null), and those values."""
    codes: Array
    is_dense = is_polars(series) and not series.has_nulls() and has_numpy_dtype(series)
    if is_dense or (is_pandas(series) and is_numeric_dtype(series.dtype)):
        series = series.to_numpy()
    if isinstance(series, np.ndarray) and is_numeric_dtype(series.dtype):
        distinct = np.unique(series)
        codes, values = distinct.searchsorted(series), distinct.tolist()
    elif is_polars(series) and _has_text_dtype(series):
        from mdlcode.tables.parsing.arrays import factorise_texts

        codes, texts = factorise_texts(series.cast(str))
        return codes, texts.to_list()
    elif is_pandas(series) and series.dtype != object:
        codes, distinct = series.factorize()
        values = distinct.tolist()
    else:
        codes, values = _factorise_objects(series, version)
    if version > 1:
        values = [_decode_bytes(value) if isinstance(value, bytes) else value for value in values]
    is_present = [not _is_null(value) for value in values]
    if all(is_present):
        return codes, values
    new_codes = np.append(np.where(is_present, np.cumsum(is_present) - 1, -1), -1)
    return new_codes[codes], [value for value in values if not _is_null(value)]


def is_pandas(data: Any) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(data, pandas.DataFrame | pandas.Series)


def is_polars(data: Any) -> bool:
    polars = sys.modules.get("polars")
    return polars is not None and isinstance(data, polars.Series)


def has_numpy_dtype(series: "pl.Series") -> bool:
    """Return whether the dtype is Boolean or numeric, and has an equivalent in NumPy."""
    import polars as pl

    dtype = series.dtype
    is_integer = dtype.is_integer() and dtype not in (pl.Int128, pl.UInt128)
    return is_integer or dtype.is_float() or dtype == pl.Boolean


def is_numeric_dtype(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "biuf"


def _convert_pandas(series: Any, version: int) -> "Column | pl.Series":
    if getattr(getattr(series.dtype, "pyarrow_dtype", series.dtype), "tz", None) is not None:
        series = series.dt.tz_convert(None)
    if hasattr(series.dtype, "fill_value"):
        series = series.sparse.to_dense()
    if version > 1 and str(series.dtype).startswith("period"):
        series = series.dt.start_time
    if series.dtype.kind in "mM":
        series = series.astype(f"{series.dtype.kind}8[us]")
    if isinstance(series.dtype, np.dtype):
        return convert_series(series.to_numpy(), version)
    if series.dtype.kind == "f":
        return convert_series(series.to_numpy(series.dtype.numpy_dtype, na_value=np.nan), version)
    if series.dtype.kind in "biu":
        filled = series.to_numpy(series.dtype.numpy_dtype, na_value=0)
        return Column.from_array(filled, series.isna().to_numpy())
    return _format_for_parsing(series, version)


def _convert_polars(series: "pl.Series", version: int) -> "Column | pl.Series":
    import polars as pl

    dtype = series.dtype
    if dtype.is_float() or dtype in (pl.Date, pl.Datetime, pl.Duration):
        return convert_series(series.to_numpy(), version)
    if has_numpy_dtype(series):
        is_null = series.is_null().to_numpy() if series.has_nulls() else None
        return Column.from_array(series.fill_null(strategy="zero").to_numpy(), is_null)
    if version > 1 and dtype == pl.Time:
        return Column.from_array(series.to_physical().to_numpy() / 1e9)
    if dtype.is_numeric():
        texts = series.cast(pl.String)
        # The cast through text rounds correctly. Integers above 2**53 need the exact parser.
        numbers = texts.cast(pl.Float64).to_numpy()
        is_exact = version > 1 and not (np.abs(numbers) >= EXACT_FLOATS).any()
        return Column.from_array(numbers) if is_exact else texts
    return series.cast(str) if _has_text_dtype(series) else _format_for_parsing(series, version)


def _format_for_parsing(series: Any, version: int) -> "pl.Series":
    """Format a column of mixed objects, so that the parser reads each as its own value."""
    codes, values = list_distinct_values(series, version)
    return _gather_texts(list(map(_format_object if version > 1 else format_scalar, values)), codes)


def _format_object(value: Any) -> str:
    if type(value) is str:
        return value
    if isinstance(value, time):
        seconds = value.hour * 3600 + value.minute * 60 + value.second
        value = timedelta(seconds=seconds, microseconds=value.microsecond)
    if isinstance(value, timedelta):
        value = value / timedelta(seconds=1)
    value = getattr(value, "start_time", value)  # a pandas Period
    return disambiguate_decimal_point(value, format_scalar(value))


def _factorise_objects(series: Any, version: int) -> tuple[Array, list[Any]]:
    objects = series.tolist() if hasattr(series, "tolist") else series.to_list()
    # True equals 1, so by value alone the first row would decide how the others are spelled.
    has_booleans = version > 1 and not {bool, np.bool_}.isdisjoint(map(type, objects))
    if has_booleans:
        objects = [(value, isinstance(value, bool | np.bool_)) for value in objects]
    code_by_key: dict[Any, int] = {}
    try:
        codes = [code_by_key.setdefault(key, len(code_by_key)) for key in objects]
    except TypeError as error:
        raise MDLCodeError(f"Each value must be one number, date or text: {error}.") from None
    values = [value for value, _ in code_by_key] if has_booleans else list(code_by_key)
    return np.array(codes, np.int64), [_convert_scalar(value, version) for value in values]


def _convert_scalar(value: Any, version: int) -> Any:
    if version > 1 and isinstance(value, np.float16 | np.float32):
        return float(str(value))
    return value.item() if isinstance(value, np.generic) else value


def _decode_bytes(value: bytes) -> str:
    return value.decode(errors="backslashreplace")


def _gather_texts(texts: list[str], codes: Array) -> "pl.Series":
    check_polars_is_usable()
    import polars as pl

    return pl.Series([*texts, None], dtype=pl.String).gather(codes)


def _has_text_dtype(series: "pl.Series") -> bool:
    import polars as pl

    return series.dtype in (pl.String, pl.Categorical, pl.Enum)


def _is_null(value: Any) -> bool:
    # pandas' NA is neither equal nor unequal to itself.
    return value is None or (value == value) is not True
