"""Enumerating the tokens of a terminal, with their values, one length at a time."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from math import inf
from typing import NamedTuple, TypeVar

import numpy as np

from mdlcode.grammar.enumeration.token_index import FiniteTokenIndex, IntegerTokenIndex, TokenIndex
from mdlcode.grammar.limits import MAX_INTEGER_BITS
from mdlcode.grammar.primitives import ValueType
from mdlcode.grammar.tokens import AnyToken
from mdlcode.search.conditions.candidates import ConditionUse
from mdlcode.search.config import EngineConfig
from mdlcode.search.engines.general.productions import NormalisedGrammar
from mdlcode.search.engines.general.rows import RowLayout
from mdlcode.search.patterns import ConditionForm
from mdlcode.utils.arrays import Array
from mdlcode.vocabulary import ColumnValue

Item = TypeVar("Item")

WORK_PER_TOKEN = 10_000


class TerminalBatch(NamedTuple):
    tokens: Sequence[AnyToken]
    values: Array
    work: float


class TerminalEnumerator(ABC):
    """Its tokens have `min_bits` to `max_bits` bits. `Engine` defines the other attributes."""

    min_bits: float
    max_bits: float
    is_complete = True
    is_refinable = False
    n_words = 0

    @abstractmethod
    def generate_batches(self, bits: int, batch_size: int) -> Iterator[TerminalBatch]:
        """Yield the tokens whose codeword has exactly `bits` bits."""


class ValueEnumerator(TerminalEnumerator):
    """INT, REAL, LABEL, COLUMN, or a token written in the grammar."""

    def __init__(
        self,
        terminal: str,
        grammar: NormalisedGrammar,
        rows: RowLayout,
        max_integer_bits: int = 2 * MAX_INTEGER_BITS + 1,
    ) -> None:
        self._value_type, self._rows = grammar.types[terminal], rows
        self._index: TokenIndex
        if terminal == "INT":
            self._index = IntegerTokenIndex()
        elif terminal == "REAL":  # only the short decimals, so no result is optimal
            code = rows.problem.code.vocabulary[terminal]
            self._index, self.is_complete = FiniteTokenIndex(code.list_unescaped_tokens()), False
        elif terminal in grammar.fixed_tokens:
            self._index = FiniteTokenIndex([(grammar.fixed_tokens[terminal], 0)])
        else:
            vocabulary = rows.problem.code.vocabulary
            tokens: Iterable[AnyToken] = map(ColumnValue, vocabulary.columns)
            if self._value_type is ValueType.LABEL:
                tokens = rows.problem.output_tokens
            code = vocabulary[terminal]
            self._index = FiniteTokenIndex((token, code.length_bits(token)) for token in tokens)
        self.min_bits = self._index.min_bits
        self.max_bits = max_integer_bits if terminal == "INT" else self._index.max_bits

    def generate_batches(self, bits: int, batch_size: int) -> Iterator[TerminalBatch]:
        rows = self._rows
        for tokens in split_into_batches(
            self._index.get_tokens(bits) if bits <= self.max_bits else (), batch_size
        ):
            row_values = (rows.evaluate_tokens((token,)) for token in tokens)
            values = np.array([rows.pack_values(self._value_type, value) for value in row_values])
            yield TerminalBatch(tokens, values, len(tokens) * WORK_PER_TOKEN + values.size)


class ConditionEnumerator(TerminalEnumerator):
    """CONDITION or LITERAL."""

    def __init__(self, terminal: str, rows: RowLayout, config: EngineConfig) -> None:
        self._candidates = candidates = rows.problem.conditions.build_candidates(
            [ConditionForm(terminal)], ConditionUse.ANY, config
        )
        lengths = candidates.lengths.tolist()
        self.min_bits, self.max_bits = min(lengths, default=inf), max(lengths, default=-inf)
        self.is_complete, self.is_refinable = candidates.is_complete, candidates.is_refinable
        self.n_words = candidates.bitsets.size

    def generate_batches(self, bits: int, batch_size: int) -> Iterator[TerminalBatch]:
        candidates = self._candidates
        matching_indices = np.flatnonzero(candidates.lengths == bits).tolist()
        for indices in split_into_batches(matching_indices, batch_size):
            tokens = [candidates.tokens[index][0] for index in indices]
            yield TerminalBatch(tokens, candidates.bitsets[indices], 200 * len(indices))


def split_into_batches(items: Iterable[Item], batch_size: int) -> Iterator[list[Item]]:
    iterator = iter(items)
    return iter(lambda: list(islice(iterator, batch_size)), [])
