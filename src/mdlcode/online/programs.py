"""A grammar's shortest programs as experts, each with the starting weight 2^−|h|."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping
from functools import cache
from itertools import islice
from typing import Any

import numpy as np

from mdlcode.errors import MDLCodeError, suggest_name
from mdlcode.grammar import Program, ProgramCode
from mdlcode.online.experts import WORD_BITS, Experts
from mdlcode.tables import Scalar, Table, format_scalar, read_prediction_table
from mdlcode.utils.arrays import Mask, UInt64Array, pack_bits
from mdlcode.utils.validation import check_count
from mdlcode.vocabulary import Condition

DEFAULT_PROGRAM_COUNT = 5_000
MAX_PROGRAM_COUNT = 10**6
# Limits on the advice computed at a time. Larger blocks evaluate each program fewer times, and
# need more memory.
MAX_BLOCK_WORDS = 2**24
_MAX_BLOCK_ROWS = 2**16


class ProgramExperts(Experts):
    """The first `count` programs of a code. Each advises True where it predicts `positive`.

    An example is one row, as a mapping from column names. For a table, `advise` is far
    faster, and its items are valid examples.
    """

    def __init__(
        self, code: ProgramCode, positive: Scalar, count: int = DEFAULT_PROGRAM_COUNT
    ) -> None:
        count = check_count("The number of programs", count, 1, MAX_PROGRAM_COUNT)
        self.programs, self.positive = list(islice(code.programs(), count)), positive
        if not self.programs:
            raise MDLCodeError("The grammar has no program over the pilot's vocabulary.")
        super().__init__(len(self.programs), self.programs, _compute_lengths(code, self.programs))
        labels = {format_scalar(label) for program in self.programs for label in program.labels}
        if (text := format_scalar(positive)) not in labels:
            raise MDLCodeError(
                f"No program predicts {text!r}. {suggest_name(text, sorted(labels))}"
            )
        self._columns = sorted({name for program in self.programs for name in program.columns})

    def get_advice(self, example: Any) -> UInt64Array:
        if isinstance(example, Mapping):
            return next(self.advise({name: [value] for name, value in example.items()}))
        return super().get_advice(example)

    def advise(self, data: Any) -> Iterator[UInt64Array]:
        """Yield the packed advice for each row of a path, frame or array."""
        data = read_prediction_table(data, self._columns)
        rows_per_block = min(_MAX_BLOCK_ROWS, MAX_BLOCK_WORDS // self.n_words)
        for start in range(0, data.n_rows, rows_per_block):
            yield from self._compute_advice(
                data.take_rows(np.arange(start, min(start + rows_per_block, data.n_rows)))
            )

    def _compute_advice(self, table: Table) -> UInt64Array:
        @cache
        def evaluate_condition(condition: Condition) -> Mask:
            return condition.evaluate_column(table[condition.column])

        advice = np.empty((table.n_rows, self.n_words), np.uint64)
        for word_index in range(self.n_words):
            predictions = []
            for program in self.programs[WORD_BITS * word_index : WORD_BITS * (word_index + 1)]:
                masks = {
                    index: evaluate_condition(token)
                    for index, token in enumerate(program.tokens)
                    if isinstance(token, Condition)
                }
                predictions.append(program.predict_indices(table, [self.positive], masks) == 0)
            advice[:, word_index] = pack_bits(np.transpose(predictions))[:, 0]
        return advice


def _compute_lengths(code: ProgramCode, programs: list[Program]) -> list[int]:
    """Return the codeword lengths. `programs` are sorted by length, so few are encoded."""

    def compute_length(program: Program) -> int:
        return len(code.encode(program))

    lengths: list[int] = []
    while (start := len(lengths)) < len(programs):
        bits = compute_length(programs[start])
        lengths += [bits] * (bisect_right(programs, bits, start + 1, key=compute_length) - start)
    return lengths
