"""The condition matrix: the search's only access to the table."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from threading import RLock
from typing import Any, TypeVar, cast

from mdlcode.grammar import Program
from mdlcode.grammar.program import evaluate_tokens
from mdlcode.grammar.tokens import Tokens
from mdlcode.losses.matrix import LossMatrix
from mdlcode.search.conditions.candidate_builder import CandidateBuilder
from mdlcode.search.conditions.candidates import CandidateConditions, ConditionUse
from mdlcode.search.conditions.preselection import iterate_ordered_columns
from mdlcode.search.config import EngineConfig
from mdlcode.search.patterns import ConditionForm
from mdlcode.tables import BinaryTable, Column, Table
from mdlcode.utils.arrays import Array, Int64Array, Mask
from mdlcode.vocabulary import Condition, Vocabulary
from mdlcode.vocabulary.scales import Scale

Value = TypeVar("Value")

_MAX_MASK_CACHE_BYTES = 2**27  # memory against evaluating conditions again


class ConditionMatrix:
    """The value of every condition of a vocabulary on every row, computed on demand."""

    def __init__(self, table: Table, vocabulary: Vocabulary, loss_matrix: LossMatrix) -> None:
        self._table = table
        self._builder = CandidateBuilder(table, vocabulary, loss_matrix)
        self._masks: dict[Condition, Mask] = {}
        self._layouts: dict[str, tuple[Hashable, Any]] = {}
        self._locks: dict[Hashable, RLock] = {}

    @property
    def n_rows(self) -> int:
        return self._table.n_rows

    @property
    def is_binary(self) -> bool:
        """Whether the table is stored as one matrix of 0 and 1."""
        return isinstance(self._table, BinaryTable)

    def take_rows(self, row_indices: Int64Array) -> Table:
        """Return the given rows, for the constructor of another `SearchProblem`."""
        return self._table.take_rows(row_indices)

    def get_cached(self, name: str, key: Hashable, build: Callable[[], Value]) -> Value:
        """Return `build()`, or the previous result for `name` if its `key` was equal.

        Layouts are large and equal requests are consecutive, so each name keeps one entry.
        Threads share the result: do not modify it.
        """
        with self._locks.setdefault(name, RLock()):
            if name not in self._layouts or self._layouts[name][0] != key:
                self._layouts.pop(name, None)  # frees the old layout before the new one is built
                self._layouts[name] = key, build()
            return cast(Value, self._layouts[name][1])

    def build_candidates(
        self, forms: Sequence[ConditionForm], use: ConditionUse, config: EngineConfig
    ) -> CandidateConditions:
        """Return the conditions that no shorter one dominates at `config.min_bit_penalty`.

        If there are too many, each column contributes its short and evenly spaced thresholds and
        those at class boundaries. `config.threshold_resolution` raises that quota.
        """
        if (candidates := self._builder.build_binary_candidates(forms, use)) is not None:
            return candidates
        key = (tuple(forms), use, config)
        return self.get_cached(
            "candidates", key, lambda: self._builder.build_candidates(forms, use, config)
        )

    def build_text_candidates(self, config: EngineConfig, quota: int) -> CandidateConditions:
        """Return the split conditions other than thresholds, at most 2 × `quota` per column."""
        return self._builder.build_text_candidates(config, quota)

    def get_column(self, name: str) -> Column:
        return self._table[name]

    def get_ordered_values(self, name: str, scale: Scale) -> Array:
        """Return a column's values on `scale`, with NaN in the other rows."""
        return self._table[name].get_ordered_values(scale.is_temporal)

    def iterate_ordered_columns(self) -> Iterator[tuple[str, Scale, Array]]:
        """Yield the name, scale and ordered values of each column with numbers or with times."""
        return iterate_ordered_columns(self._table, self._builder.vocabulary)

    def get_mask(self, condition: Condition) -> Mask:
        """Return the condition's value on each row. The result is cached: do not modify it."""
        if (mask := self._masks.get(condition)) is None:
            if len(self._masks) * self.n_rows > _MAX_MASK_CACHE_BYTES:
                self._masks.clear()
            mask = self._masks[condition] = condition.evaluate_column(self._table[condition.column])
        return mask

    def get_masks_by_index(self, tokens: Tokens) -> dict[int, Mask]:
        """Return the mask of each condition in `tokens`, by token index."""
        return {
            index: self.get_mask(token)
            for index, token in enumerate(tokens)
            if isinstance(token, Condition)
        }

    def evaluate_tokens(
        self,
        tokens: Tokens,
        index_by_label: Mapping[str, int],
        overrides: Mapping[int, Any] | None = None,
    ) -> Any:
        """Return an expression's value on each row, or a scalar. Conditions use cached masks.

        `overrides` replaces the values of the subexpressions at the given token indices.
        """
        known_values = {**self.get_masks_by_index(tokens), **(overrides or {})}
        return evaluate_tokens(tokens, self._table, index_by_label, known_values)

    def predict_indices(self, program: Program, overrides: Mapping[int, Any] | None) -> Array:
        """Return each row's output as an index into the loss matrix's outputs, or -1."""
        return program.predict_indices(self._table, self._builder.loss_matrix.outputs, overrides)
