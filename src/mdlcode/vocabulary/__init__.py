"""The leaf tokens of programs, and the prefix codes that the pilot defines for them."""

from mdlcode.vocabulary.terminal import TerminalCode
from mdlcode.vocabulary.terms import (
    ColumnValue,
    Condition,
    Constant,
    Cut,
    Equals,
    Interval,
    Label,
    Missing,
    OutputType,
    Probabilities,
    Subset,
    Token,
)
from mdlcode.vocabulary.vocabulary import Vocabulary

__all__ = [
    "ColumnValue",
    "Condition",
    "Constant",
    "Cut",
    "Equals",
    "Interval",
    "Label",
    "Missing",
    "OutputType",
    "Probabilities",
    "Subset",
    "TerminalCode",
    "Token",
    "Vocabulary",
]
