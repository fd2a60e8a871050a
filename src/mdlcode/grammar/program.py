"""A program, and its evaluation on tables."""

from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
import numpy as np

from mdlcode.errors import MDLCodeError
from mdlcode.grammar.formatter import format_program
from mdlcode.grammar.primitives import get_primitive, mask_non_finite
from mdlcode.grammar.tokens import LOGISTIC, Call, Tokens, fold_tokens
from mdlcode.tables import Scalar, Table, format_scalar, read_prediction_table
from mdlcode.utils.arrays import Array, Float64Array
from mdlcode.vocabulary import ColumnValue, Condition, Constant, Label, OutputType, Probabilities


class Program(msgspec.Struct, frozen=True, gc=False):
    """A function from a row to a label, a number or a probability vector. `str` formats it."""

    tokens: Tokens

    def __str__(self) -> str:
        return format_program(self.tokens)

    def __repr__(self) -> str:
        return f"<Program {' '.join(str(self).split())}>"

    @property
    def output_type(self) -> OutputType:
        # The last token in prefix order always belongs to an output.
        if isinstance(self.tokens[-1], Label):
            return OutputType.LABEL
        is_vector = isinstance(self.tokens[-1], Probabilities)
        return OutputType.PROBABILITIES if is_vector else OutputType.NUMBER

    @property
    def columns(self) -> list[str]:
        """The columns that the program reads, in order of first use."""
        readers = (token for token in self.tokens if isinstance(token, Condition | ColumnValue))
        return list(dict.fromkeys(token.column for token in readers))

    @property
    def labels(self) -> list[Scalar]:
        """The labels that the program names, in order of first use."""
        labels: list[Scalar] = []
        for token in self.tokens:
            if isinstance(token, Label | Probabilities):
                labels += token.labels if isinstance(token, Probabilities) else [token.value]
        return list(dict.fromkeys(labels))

    @property
    def n_conditions(self) -> int:
        return sum(isinstance(token, Condition) for token in self.tokens)

    @property
    def size(self) -> int:
        """The number of conditions plus the number of numeric column reads."""
        return sum(isinstance(token, Condition | ColumnValue) for token in self.tokens)

    def predict(self, data: Any) -> Array:
        """Return a label or a number for each row of a path, frame or array.

        Columns are matched by name. A probability vector predicts its most probable label.
        """
        table = read_prediction_table(data, self.columns)
        if self.output_type is OutputType.NUMBER:
            return self.predict_values(table)
        return make_label_array(self.labels).take(self.predict_indices(table, self.labels))

    def predict_indices(
        self, table: Table, labels: Sequence[Scalar], forced: Mapping[int, Any] | None = None
    ) -> Array:
        """Return each row's predicted label as an index into `labels`, or -1 if it is absent."""
        if self.output_type is OutputType.NUMBER:
            raise MDLCodeError("The program returns numbers, not labels. Use predict_values.")
        if self.output_type is OutputType.PROBABILITIES and self.tokens.count(LOGISTIC) > 1:
            index_by_text = _index_labels(labels)
            own_indices = np.array(
                [index_by_text.get(format_scalar(label), -1) for label in self.labels]
            )
            return np.asarray(own_indices[self.predict_values(table).argmax(axis=1)])
        indices = evaluate_tokens(self.tokens, table, _index_labels(labels), forced)
        return np.broadcast_to(indices, table.n_rows)

    def predict_values(
        self,
        table: Table,
        labels: Sequence[Scalar] | None = None,
        forced: Mapping[int, Any] | None = None,
    ) -> Float64Array:
        """Return each row's number, or each row's probabilities.

        Numbers have shape (n_rows,), with NaN where missing. Probabilities have shape
        (n_rows, len(labels)), and `labels` defaults to `self.labels`. A plain label has
        probability 1.
        """
        if self.output_type is OutputType.NUMBER:
            values = np.broadcast_to(evaluate_tokens(self.tokens, table, {}), table.n_rows)
            return np.asarray(mask_non_finite(values), np.float64)
        labels = self.labels if labels is None else labels
        index_by_text = _index_labels(labels)
        outputs = {
            index: token.list_items() if isinstance(token, Probabilities) else [(token.value, 1.0)]
            for index, token in enumerate(self.tokens)
            if isinstance(token, Label | Probabilities)
        }
        vectors = np.zeros((len(outputs), len(labels)))
        for vector, items in zip(vectors, outputs.values(), strict=True):
            for label, probability in items:
                if (text := format_scalar(label)) in index_by_text:
                    vector[index_by_text[text]] = probability
        if LOGISTIC in self.tokens:
            # Labels run along the first axis, so that row values broadcast against them.
            columns = dict(zip(outputs, vectors[:, :, None], strict=True))
            mixed = evaluate_tokens(self.tokens, table, {}, {**(forced or {}), **columns})
            return np.broadcast_to(mixed, (len(labels), table.n_rows)).T.copy()
        forced = {**(forced or {}), **{index: np.int32(rank) for rank, index in enumerate(outputs)}}
        ranks = np.broadcast_to(evaluate_tokens(self.tokens, table, {}, forced), table.n_rows)
        return vectors.take(ranks, axis=0)


def evaluate_tokens(
    tokens: Tokens,
    table: Table,
    index_by_label: Mapping[str, int],
    forced: Mapping[int, Any] | None = None,
) -> Any:
    """Return an expression's value on each row, or a scalar if it is constant.

    A label evaluates to its entry in `index_by_label`, which is keyed by text, or to -1.
    `forced` overrides the values of the subtrees at the given token indices.
    """

    def evaluate_token(index: int, arguments: list[Any]) -> Any:
        token = tokens[index]
        if forced and index in forced:
            return forced[index]
        if isinstance(token, Call):
            return get_primitive(token.name).function(*arguments)
        if isinstance(token, Label | Probabilities):
            return np.int16(index_by_label.get(format_scalar(token.value), -1))
        if isinstance(token, Constant):
            return np.float64(token.value)
        if isinstance(token, ColumnValue):
            return table[token.column].get_ordered_values().real
        return token.evaluate_column(table[token.column])

    with np.errstate(all="ignore"):
        return fold_tokens(tokens, evaluate_token)


def make_label_array(values: Sequence[Scalar]) -> Array:
    """Return the labels as an array that preserves the type of each."""
    types = set(map(type, values))
    return np.array(values, object if len(types) > 1 or str in types else None)


def _index_labels(labels: Sequence[Scalar]) -> dict[str, int]:
    return {format_scalar(label): index for index, label in enumerate(labels)}
