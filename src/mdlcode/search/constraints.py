"""Limits on a whole program: its size, the rows of each leaf, and monotonicity."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mdlcode.grammar import Program
from mdlcode.grammar.additive import list_scores
from mdlcode.grammar.monotonicity import count_monotonicity_faults
from mdlcode.grammar.outcomes import find_decisions
from mdlcode.grammar.program import evaluate_tokens
from mdlcode.grammar.tokens import find_subtree_ends
from mdlcode.tables import Scalar, Table


class Violation(NamedTuple):
    """`severity` is positive, and falls as a program is repaired."""

    description: str
    severity: int


@dataclass(frozen=True)
class Constraints:
    max_size: int | None = None
    min_samples_leaf: int | None = None
    monotonic: Mapping[str, int] | None = None
    pos_label: Scalar | None = None

    def __bool__(self) -> bool:
        return (self.max_size, self.min_samples_leaf, self.monotonic) != (None, None, None)

    def get_sign(self, column: str) -> int:
        return (self.monotonic or {}).get(column, 0)

    def find_violations(self, program: Program, table: Table) -> Iterator[Violation]:
        """Yield the constraints that `program` breaks on the rows of `table`, quickest first."""
        if self.max_size is not None and program.size > self.max_size:
            yield Violation(
                f"size {program.size} exceeds max_size={self.max_size}",
                program.size - self.max_size,
            )
        for column, sign in (self.monotonic or {}).items():
            if n_faults := count_monotonicity_faults(program.tokens, column, sign, self.pos_label):
                yield Violation(f"it is not monotonic in {column!r}", n_faults)
        if self.min_samples_leaf is not None and program.size:
            n_small = sum(
                count < self.min_samples_leaf for count in _count_leaf_rows(program, table)
            )
            if n_small:
                yield Violation(
                    f"{n_small} leaves or rules have under min_samples_leaf={self.min_samples_leaf}"
                    " rows",
                    n_small,
                )


def _count_leaf_rows(program: Program, table: Table) -> list[int]:
    """Count the rows of each leaf or rule. In a sum, those are the rows that satisfy a term."""
    if scores := list_scores(program.tokens, find_subtree_ends(program.tokens)):
        conditions = (
            term.body
            for score in scores
            for term in score.terms
            if term.body and not term.is_linear
        )
        return [int(np.count_nonzero(evaluate_tokens(tokens, table, {}))) for tokens in conditions]
    decisions = find_decisions(program, table)
    counts = np.bincount(decisions.token_indices, minlength=len(program.tokens))
    return [int(counts[index]) for index in decisions.outputs]
