"""The codes of all terminals, built only from the pilot's rows and the schema."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from mdlcode.tables import BinaryTable, Column, Labels, Schema, Table, format_scalar
from mdlcode.utils.arrays import Int64Array
from mdlcode.version import RECIPE
from mdlcode.vocabulary.base_thresholds import choose_level_count
from mdlcode.vocabulary.columns import (
    ColumnCode,
    ConditionKind,
    build_declared_column_code,
    build_pilot_column_code,
    get_binary_column_code,
    get_unknown_column_code,
)
from mdlcode.vocabulary.compound import IntervalCode, SubsetCode
from mdlcode.vocabulary.conditions import ConditionCode, LiteralCode
from mdlcode.vocabulary.numeric_outputs import NumericOutputCode
from mdlcode.vocabulary.probabilities import ProbabilityCode
from mdlcode.vocabulary.reals import RealCode
from mdlcode.vocabulary.terminal import TerminalCode
from mdlcode.vocabulary.values import ColumnNameCode, IntegerCode, LabelCode

OutputCode = LabelCode | NumericOutputCode | ProbabilityCode

_IDENTIFIER_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uid|uuid|guid|identifier)($|[\W_]))|[a-z](Id|ID)$"
    r"|(?i:^(index|key|row[\W_]?(id|names?|num|number)?|unnamed: 0|\.\.\.1)$)"
)


class Vocabulary:
    """A code for each terminal.

    `output_code` is the code of LABEL, and defaults to `labels`. `left_out` names the identifier
    columns, which have no codewords. `recipe` is the version of the codes, as in a model file.
    """

    def __init__(
        self,
        columns: Mapping[str, ColumnCode],
        labels: LabelCode,
        left_out: Sequence[str] = (),
        output_code: OutputCode | None = None,
        recipe: int = RECIPE,
    ) -> None:
        self.recipe = recipe
        self.columns = columns
        self.labels = labels
        self.left_out = left_out
        self.output_code = output_code or labels
        self.output_type = self.output_code.output_type
        self.conditions = ConditionCode(columns, has_category_sets=recipe > 1)

    def with_recipe(self, recipe: int) -> "Vocabulary":
        """Return the codes that a model file of `recipe` was selected with."""
        if recipe == self.recipe:
            return self
        return Vocabulary(self.columns, self.labels, self.left_out, self.output_code, recipe)

    def __getitem__(self, terminal: str) -> TerminalCode[Any]:
        """Return the code of a terminal, such as "LABEL"."""
        if terminal == "LABEL":
            return self.output_code
        return self.conditions if terminal == "CONDITION" else self._lazy_codes[terminal]

    @cached_property
    def _lazy_codes(self) -> dict[str, TerminalCode[Any]]:
        """The codes that trees do not use. Each takes time linear in the column count."""
        numeric_names = [
            name
            for name, column in self.columns.items()
            if any(kind is ConditionKind.ABOVE for kind, _ in column.weights)
        ]
        return {
            "LITERAL": LiteralCode(self.conditions),
            "INTERVAL": IntervalCode(self.columns),
            "SUBSET": SubsetCode(self.columns),
            "COLUMN": ColumnNameCode(self.columns, numeric_names),
            "INT": IntegerCode(),
            "REAL": RealCode(),
        }


def build_vocabulary(
    pilot: Table,
    labels: Labels,
    target: str | None,
    schema: Schema,
    keep: Collection[str] = (),
    *,
    output_code: OutputCode | None = None,
) -> Vocabulary:
    """Build the codes from the pilot's rows and their `labels`. The pilot may have no rows.

    With an `output_code`, which must also depend only on the pilot, LABEL derives its tokens and
    `labels` only guides the choice of base thresholds.
    """
    names = sorted(pilot)
    left_out = []
    if pilot.n_rows > 1:
        undeclared = (name for name in names if name not in keep and name not in schema)
        left_out = [name for name in undeclared if is_identifier(name, pilot)]
    columns = _build_column_codes(pilot, names, labels) | {
        name: build_declared_column_code(entry) for name, entry in schema.items() if name in pilot
    }
    for name in left_out:
        del columns[name]
    return Vocabulary(columns, build_label_code(labels, target, schema), left_out, output_code)


def build_label_code(labels: Labels, target: str | None, schema: Schema) -> LabelCode:
    """Build a uniform code over the declared labels, or else a Huffman code over the pilot's."""
    declared = [False, True] if labels.is_boolean else schema.get(target or "")
    if isinstance(declared, list):
        return LabelCode(dict.fromkeys(map(format_scalar, declared), 1), True, labels.values)
    counts = Counter(labels.codes.tolist())
    weights = {format_scalar(labels.values[code]): count for code, count in counts.items()}
    return LabelCode(weights, False, labels.values)


def is_identifier(name: str, table: Table) -> bool:
    """Return whether a column is named like an identifier and has no repeated value."""
    return bool(_IDENTIFIER_NAME.search(name)) and _has_distinct_values(table[name])


def _build_column_codes(pilot: Table, names: list[str], labels: Labels) -> dict[str, ColumnCode]:
    if isinstance(pilot, BinaryTable) and (pilot.is_boolean or pilot.n_rows):
        return dict.fromkeys(names, get_binary_column_code(pilot.is_boolean))
    if not pilot.n_rows:
        return dict.fromkeys(names, get_unknown_column_code())
    class_ranks, n_levels = _rank_classes(labels), choose_level_count(len(names))
    return {name: build_pilot_column_code(pilot[name], class_ranks, n_levels) for name in names}


def _rank_classes(labels: Labels) -> Int64Array:
    """Return each row's class as its rank by frequency. Ties go to the first to appear."""
    codes = labels.codes.tolist()
    rank_by_code = {code: rank for rank, (code, _) in enumerate(Counter(codes).most_common())}
    return np.array([rank_by_code[code] for code in codes], np.int64)


def _has_distinct_values(column: Column) -> bool:
    ordered = (column.get_ordered_values(is_temporal) for is_temporal in (False, True))
    n_distinct = sum(len(np.unique(values[~np.isnan(values)])) for values in ordered)
    if column.codes is not None:
        n_distinct += len(np.unique(column.codes[(column.codes >= 0) & ~column.is_ordered()]))
    return 1 < n_distinct == column.n_rows - column.is_empty().sum()
