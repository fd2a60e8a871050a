"""The leaf tokens of programs: outputs, columns, constants, and conditions on one column.

Every condition is defined on every value: a number, a timestamp, text or an empty value.
The tags and field names of the tokens are stored in model files.
"""

import json
import re
from collections.abc import Iterable
from datetime import datetime, time
from enum import StrEnum
from typing import Literal

import msgspec
import numpy as np

from mdlcode.tables import Column, Scalar, format_scalar
from mdlcode.tables.column import encode_sort_key
from mdlcode.utils.arrays import Mask

# False is the threshold 0 of a Boolean column.
Threshold = bool | int | float | datetime

KEYWORDS = frozenset(
    {"if", "then", "else", "and", "or", "xor", "not", "is", "in", "mod", "score"}
    | {"missing", "empty", "true", "false"}
)


class OutputType(StrEnum):
    """What a program returns for a row."""

    LABEL = "label"
    NUMBER = "number"
    PROBABILITIES = "probabilities"


class Token(msgspec.Struct, frozen=True, tag_field="kind", omit_defaults=True):
    """One node of a program's syntax tree. Each subclass sets its own `tag`."""


class Label(Token, frozen=True, tag="label"):
    """A class label."""

    value: Scalar

    def __str__(self) -> str:
        return format_value(self.value)


class Probabilities(Token, frozen=True, tag="probabilities"):
    """A distribution over labels, most probable first. An omitted label has probability 0.

    >>> print(Probabilities.from_items([("no", 0.15), ("yes", 0.85), ("maybe", 0)]))
    {"yes": 0.85, "no": 0.15}
    """

    labels: tuple[Scalar, ...]
    probabilities: tuple[float, ...]

    @classmethod
    def from_items(cls, items: Iterable[tuple[Scalar, float]]) -> "Probabilities":
        """Build the canonical token from (label, probability) pairs. Ties sort by label text."""
        nonzero = [(label, float(probability)) for label, probability in items if probability]
        nonzero.sort(key=lambda item: (-item[1], format_scalar(item[0])))
        return cls(tuple(item[0] for item in nonzero), tuple(item[1] for item in nonzero))

    @property
    def value(self) -> Scalar:
        """The predicted label, which is the most probable one."""
        return self.labels[0]

    def list_items(self) -> list[tuple[Scalar, float]]:
        return list(zip(self.labels, self.probabilities, strict=True))

    def __str__(self) -> str:
        entries = (
            f"{format_value(label)}: {format_value(probability).removesuffix('.0')}"
            for label, probability in self.list_items()
        )
        return "{" + ", ".join(entries) + "}"


class Constant(Token, frozen=True, tag="constant"):
    """A number. It holds text only between parsing and type checking."""

    value: int | float | str

    def __str__(self) -> str:
        return format_value(self.value)


class ColumnValue(Token, frozen=True, tag="column"):
    """The numeric value of a column."""

    column: str

    def __str__(self) -> str:
        return format_column_name(self.column)


class Cut(Token, frozen=True, tag="cut"):
    """A threshold comparison. Both directions are false on a value of another type."""

    column: str
    op: Literal[">", "<="]
    threshold: Threshold

    def evaluate_column(self, column: Column) -> Mask:
        values = column.get_ordered_values(isinstance(self.threshold, datetime))
        key = encode_sort_key(self.threshold)
        with np.errstate(invalid="ignore"):  # comparing a complex NaN sets this flag
            mask: Mask = values > key if self.op == ">" else values <= key
        return mask

    def get_opposite(self) -> "Cut":
        return Cut(self.column, "<=" if self.op == ">" else ">", self.threshold)

    def __str__(self) -> str:
        if self.threshold is False:
            return f"{format_column_name(self.column)} is {format_value(self.op == '>')}"
        return f"{format_column_name(self.column)} {self.op} {format_value(self.threshold)}"


class Equals(Token, frozen=True, tag="equals"):
    """The value equals `text`, where "" is the empty value. `negated` gives the complement."""

    column: str
    text: str
    negated: bool = False

    def evaluate_column(self, column: Column) -> Mask:
        return column.is_among(frozenset([self.text])) ^ self.negated

    def get_opposite(self) -> "Equals":
        return Equals(self.column, self.text, not self.negated)

    def __str__(self) -> str:
        if not self.text:
            return f"{format_column_name(self.column)} is {'not ' * self.negated}empty"
        return f"{format_column_name(self.column)} {'!' * self.negated}= {format_value(self.text)}"


class Missing(Token, frozen=True, tag="missing"):
    """The value is empty or a missing-value marker, such as NA or ?."""

    column: str
    negated: bool = False

    def evaluate_column(self, column: Column) -> Mask:
        return column.is_missing() ^ self.negated

    def get_opposite(self) -> "Missing":
        return Missing(self.column, not self.negated)

    def __str__(self) -> str:
        return f"{format_column_name(self.column)} is {'not ' * self.negated}missing"


class Interval(Token, frozen=True, tag="interval"):
    """The value is above `low` and at most `high`."""

    column: str
    low: Threshold
    high: Threshold

    def __post_init__(self) -> None:
        # A Boolean column's threshold code, and model files, give the endpoint 0 as False.
        if isinstance(self.low, bool):
            msgspec.structs.force_setattr(self, "low", int(self.low))
        if isinstance(self.high, bool):
            msgspec.structs.force_setattr(self, "high", int(self.high))

    def evaluate_column(self, column: Column) -> Mask:
        above, at_most = Cut(self.column, ">", self.low), Cut(self.column, "<=", self.high)
        return above.evaluate_column(column) & at_most.evaluate_column(column)

    def __str__(self) -> str:
        endpoints = f"({format_value(self.low)}, {format_value(self.high)}]"
        return f"{format_column_name(self.column)} in {endpoints}"


class Subset(Token, frozen=True, tag="subset"):
    """The value is one of `texts`. `negated` gives the complement."""

    column: str
    texts: tuple[str, ...]
    negated: bool = False

    def evaluate_column(self, column: Column) -> Mask:
        return column.is_among(frozenset(self.texts)) ^ self.negated

    def get_opposite(self) -> "Subset":
        return Subset(self.column, self.texts, not self.negated)

    def __str__(self) -> str:
        members = ", ".join(map(format_value, self.texts))
        return f"{format_column_name(self.column)} {'not ' * self.negated}in {{{members}}}"


SimpleCondition = Cut | Equals | Missing | Subset  # each has an opposite
Condition = SimpleCondition | Interval


def format_column_name(name: str) -> str:
    """Format a column name, in backquotes unless it is an identifier and not a keyword.

    >>> print(format_column_name("age"), format_column_name("Body Mass (g)"))
    age `Body Mass (g)`
    """
    if name.isidentifier() and name.isprintable() and name not in KEYWORDS:
        return name
    return f"`{_escape_text(name, '`')}`"


def format_value(value: Scalar | datetime) -> str:
    """Format a value at full precision. Text is quoted, with control characters escaped."""
    if isinstance(value, str):
        return '"' + _escape_text(value, '"') + '"'
    if isinstance(value, datetime):
        return value.date().isoformat() if value.time() == time() else value.isoformat()
    return str(value).lower()


def _escape_text(text: str, quote: str) -> str:
    text = re.sub(rf"[\\{quote}]", r"\\\g<0>", text)
    return "".join(char if char.isprintable() else json.dumps(char)[1:-1] for char in text)
