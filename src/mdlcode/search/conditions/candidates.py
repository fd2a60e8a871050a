"""The conditions that an engine chooses among, with their code lengths and row bitsets."""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, replace
from enum import Enum
from hashlib import sha1
from typing import TypeVar

import numpy as np

from mdlcode.grammar.tokens import Tokens
from mdlcode.utils.arrays import Int64Array, UInt64Array, pack_bits

Key = TypeVar("Key", bound=Hashable)

NO_THRESHOLD_GROUP = -1
NO_CONDITION = -1
MAX_CANDIDATE_BYTES = 256 * 2**20  # memory against the number of thresholds that are searched

_COMPLEMENT_BATCH_SIZE = 64  # bitsets per NumPy call: temporary memory against call overhead


class ConditionUse(Enum):
    """How the grammar uses a condition, which determines the conditions that are redundant."""

    SPLIT = "a condition is equivalent to its complement, and a constant one can be removed"
    CLAUSE = "a constant condition can be removed"
    ANY = "no condition is known to be redundant"


@dataclass
class CandidateConditions:
    """Condition i is `tokens[i]`, has `lengths[i]` bits, and is true on the rows in `bitsets[i]`.

    Adjacent conditions with one threshold group id are ascending thresholds of one column, with the
    same operator.
    """

    tokens: list[Tokens]
    lengths: Int64Array
    bitsets: UInt64Array
    threshold_group_ids: Int64Array
    is_complete: bool  # no condition that an optimal program needs is missing
    is_refinable: bool = False  # a higher threshold resolution would add conditions

    def deduplicate_by_length(self) -> "CandidateConditions":
        """Keep the shortest condition for each non-empty set of rows, in order of length."""
        digests = (sha1(bitset.data, usedforsecurity=False).digest() for bitset in self.bitsets)
        shortest = np.sort(np.fromiter(self._find_shortest(digests).values(), np.int64))
        shortest = shortest[self.lengths[shortest].argsort(kind="stable")]
        kept = [index for index in shortest.tolist() if self.bitsets[index].any()]
        return replace(
            self,
            tokens=[self.tokens[index] for index in kept],
            lengths=self.lengths[kept],
            bitsets=self.bitsets[kept],
            threshold_group_ids=np.full(len(kept), NO_THRESHOLD_GROUP),
        )

    def pair_complements(self, n_rows: int) -> Int64Array:
        """Return, for each non-trivial bipartition of the rows, each side's shortest condition.

        The shape is (n_bipartitions, 2). The lower index is first, and NO_CONDITION second.
        """
        all_rows = pack_bits(np.ones(n_rows, np.bool_))
        pairs: dict[bytes, list[int]] = {}
        for (bipartition, side), index in self._find_shortest(self._list_sides(all_rows)).items():
            pairs.setdefault(bipartition, [NO_CONDITION, NO_CONDITION])[side] = index
        pairs.pop(bytes(all_rows.nbytes), None)
        indices = np.array(list(pairs.values()), np.int64).reshape(-1, 2)
        return np.sort(indices.view(np.uint64), axis=1).view(np.int64)

    def _list_sides(self, all_rows: UInt64Array) -> Iterator[tuple[bytes, int]]:
        """Yield each condition's side without row 0, and 1 if that is its complement."""
        for start in range(0, len(self.bitsets), _COMPLEMENT_BATCH_SIZE):
            batch = self.bitsets[start : start + _COMPLEMENT_BATCH_SIZE]
            has_first_row = batch[:, :1] & np.uint64(1)
            sides = map(np.ndarray.tobytes, batch ^ (has_first_row * all_rows))
            yield from zip(sides, has_first_row.ravel().tolist(), strict=True)

    def _find_shortest(self, keys: Iterable[Key]) -> dict[Key, int]:
        """Given one key per condition, return the index of the first shortest with each key."""
        lengths, shortest = self.lengths.tolist(), dict[Key, int]()
        for index, key in enumerate(keys):
            if lengths[index] < lengths[shortest.setdefault(key, index)]:
                shortest[key] = index
        return shortest
