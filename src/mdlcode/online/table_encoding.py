"""The rows of a table as attribute values, feature vectors or expert predictions."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from mdlcode.errors import MDLCodeError
from mdlcode.online.subset_search import ClassTooLargeError
from mdlcode.online.trace import format_printable
from mdlcode.tables import Column, Scalar, format_scalar
from mdlcode.tables.column import BOOLEANS, EPOCH, MICROSECOND, decode_sort_key
from mdlcode.utils.arrays import Array, Float64Array, Int64Array, Mask
from mdlcode.vocabulary.terms import format_value

# Literals or features of one learner. The time of a round grows with their number.
MAX_VALUES = 10_000
# Winnow gets thresholds at these quantiles for a numeric column with more values than intervals.
# More thresholds fit more closely, and its bound grows with the log of their number.
_QUANTILES = np.arange(1, 10) / 10
# Feature values computed at a time. More make fewer NumPy calls and need more memory.
_BLOCK_SIZE = 2**20


@dataclass(frozen=True, eq=False)
class FeatureGroup:
    """The features of one column. `encode_rows` selects rows of `matrix` by `codes`.

    Without a `matrix`, the features are the one-hot encoding of `codes`.
    """

    names: list[str]
    codes: Int64Array
    matrix: Array | None = None

    def encode_rows(self, rows: slice) -> Array:
        codes = self.codes[rows]
        if self.matrix is None:
            return np.asarray(codes[:, None] == np.arange(len(self.names)))
        return self.matrix[codes]


def list_column_texts(column: Column) -> list[Hashable]:
    """Return each value as text, or None if it is missing."""
    values = np.full(column.n_rows, None)
    for is_time in (False, True):
        sort_keys = column.get_ordered_values(is_time)
        is_present = ~np.isnan(sort_keys)
        distinct_keys, codes = np.unique(sort_keys[is_present], return_inverse=True)
        texts = [
            format_value(EPOCH + int(key) * MICROSECOND)
            if is_time
            else format_scalar(decode_sort_key(key))
            for key in distinct_keys.tolist()
        ]
        values[is_present] = np.array(texts, object)[codes]
    if column.codes is not None:
        is_text = column.codes >= 0
        values[is_text] = np.array(column.texts, object)[column.codes[is_text]]
    return list(values)


def check_value_count(n_values: int) -> None:
    if n_values > MAX_VALUES:
        raise ClassTooLargeError(
            f"The columns hold {n_values:,} different values, and this learner's limit is "
            f"{MAX_VALUES:,}. Exclude the columns with the most values."
        )


def encode_real_features(name: str, column: Column, texts: list[Hashable]) -> FeatureGroup:
    """Standardise a numeric column, with 0 for a missing value, and one-hot encode any other."""
    numbers = _find_numbers(column)
    if numbers is None:
        return _encode_one_hot(name, texts)
    is_finite = np.isfinite(numbers)
    # Dividing first keeps the squares finite.
    scaled = numbers / (np.abs(numbers[is_finite]).max() or 1)
    standardised = (scaled - scaled[is_finite].mean()) / (scaled[is_finite].std() or 1)
    matrix = np.where(is_finite, standardised, 0)[:, None]
    return FeatureGroup([name], np.arange(column.n_rows), matrix)


def encode_boolean_features(name: str, column: Column, texts: list[Hashable]) -> FeatureGroup:
    """Compare a numeric column of many values with its deciles, and one-hot encode any other."""
    numbers = _find_numbers(column)
    if numbers is None or len(set(texts)) <= len(_QUANTILES) + 1:
        return _encode_one_hot(name, texts)
    is_finite = np.isfinite(numbers)
    thresholds = np.unique(np.quantile(numbers[is_finite], _QUANTILES, method="lower"))
    labels = [texts[int((numbers == threshold).argmax())] for threshold in thresholds]
    names = [f"{name} {operator} {label}" for operator in ("<=", ">") for label in labels]
    # One row of the matrix for each interval between thresholds, and a last for missing values.
    is_below = np.arange(len(thresholds) + 1)[:, None] <= np.arange(len(thresholds))
    matrix = np.pad(np.hstack([is_below, ~is_below]), ((0, 1), (0, 0)))
    codes = np.where(np.isnan(numbers), len(matrix) - 1, np.searchsorted(thresholds, numbers))
    return FeatureGroup(names, codes, matrix)


def iterate_feature_vectors(groups: Sequence[FeatureGroup], n_rows: int) -> Iterator[Array]:
    rows_per_block = max(1, _BLOCK_SIZE // sum(len(group.names) for group in groups))
    for start in range(0, n_rows, rows_per_block):
        rows = slice(start, start + rows_per_block)
        yield from np.hstack([group.encode_rows(rows) for group in groups])


def _find_numbers(column: Column) -> Float64Array | None:
    """Return the numbers, or else the times, if they are the majority of the present values."""
    n_present = column.n_rows - int(column.is_missing().sum())
    for is_time in (False, True):
        numbers = np.asarray(column.get_ordered_values(is_time).real, np.float64)
        if 2 * np.isfinite(numbers).sum() > n_present:
            return numbers
    return None


def _encode_one_hot(name: str, texts: list[Hashable]) -> FeatureGroup:
    code_by_text = {text: code for code, text in enumerate(dict.fromkeys(texts))}
    names = [f"{name} = {format_printable(text)}" for text in code_by_text]
    return FeatureGroup(names, np.array([code_by_text[text] for text in texts]))


def read_predictions(
    texts_by_column: Mapping[str, list[Hashable]], labels: Sequence[Scalar], positive: Scalar
) -> Mask:
    """Return whether each column predicts `positive`, with shape (n_rows, n_columns).

    A prediction is one of the `labels` or, if those are all non-numeric text, 1 or 0.
    """
    is_positive = {_make_label_key(label): label == positive for label in labels}
    if all(isinstance(key, str) for key in is_positive):
        is_positive |= {1.0: True, 0.0: False}
    columns = []
    for name, texts in texts_by_column.items():
        prediction_by_text = {}
        for text in dict.fromkeys(texts):
            if text is None or (key := _make_label_key(text)) not in is_positive:
                actual = "a missing value" if text is None else repr(text)
                raise MDLCodeError(f"Column {name!r} must predict labels, but it holds {actual}.")
            prediction_by_text[text] = is_positive[key]
        columns.append([prediction_by_text[text] for text in texts])
    return np.array(columns, bool).T


def _make_label_key(value: object) -> float | str:
    """Return a key that is equal for 1, 1.0 and TRUE."""
    text = format_scalar(value)
    try:
        return float(BOOLEANS.index(text.lower()) if text.lower() in BOOLEANS else text)
    except ValueError:
        return text
