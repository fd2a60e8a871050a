"""The options that a model was selected with, as its file stores them."""

from typing import Any

import msgspec

from mdlcode.losses.registry import AnyLoss
from mdlcode.options import Penalty, SelectOptions, Task, list_options
from mdlcode.tables import ReadOptions, Scalar, Schema


class Settings(msgspec.Struct, frozen=True, kw_only=True):
    """With the table, these reproduce the selection. A field named like an option stores it.

    `groups` and `sample_weight` are True if they were given as arrays, which are not stored.
    """

    target: str | None
    task: Task = "classification"
    grammar: str
    grammar_texts: dict[str, str]
    rule: str | Penalty
    loss: AnyLoss
    delta: float
    coverage: float = 0.9
    pos_label: Scalar | None = None
    min_recall: float | None = None
    min_precision: float | None = None
    max_false_positive_rate: float | None = None
    max_size: int | None = None
    min_samples_leaf: int | None = None
    monotonic: dict[str, int] | None = None
    max_depth: int | None
    max_conditions: int | None
    groups: str | bool | None = False
    sample_weight: str | bool | None = None
    pilot: int | float | list[int] | None
    schema: Schema | None
    drop: list[str]
    keep: list[str]
    time_limit: float | None
    seed: int
    holdout_version: int = 2  # of the plan of the rule "tight", which `verify` must repeat
    streamed_sample_size: int | None = None  # in rows; None if the table was read in memory
    read_options: ReadOptions = msgspec.field(name="reading")

    @classmethod
    def from_options(cls, options: SelectOptions, **resolved: Any) -> "Settings":
        """Copy each option, unless `resolved` has the value that it took on this table."""
        names = list_options(SelectOptions).keys() & cls.__struct_fields__
        return cls(**{name: getattr(options, name) for name in names} | resolved)

    def to_options(self, **overrides: Any) -> SelectOptions:
        names = list_options(SelectOptions).keys() & self.__struct_fields__
        return SelectOptions.from_keywords(
            {name: getattr(self, name) for name in names} | overrides
        )
