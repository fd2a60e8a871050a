"""A finite class of concepts, as a table of labels over a finite set of points."""

from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property
from itertools import combinations, product
from typing import Any, Self

import numpy as np

from mdlcode.errors import MDLCodeError
from mdlcode.online.experts import Experts
from mdlcode.online.learner import check_labels
from mdlcode.online.subset_search import ClassTooLargeError, SubsetSearch
from mdlcode.utils.arrays import Mask, UInt64Array, pack_bits
from mdlcode.utils.validation import check_count

# Concepts times points. The table has one byte for each.
MAX_TABLE_SIZE = 2**24
# The largest n at which 3^n conjunctions, or 2^n disjunctions, on 2^n points fit in the table.
_MAX_CONJUNCTION_VARIABLES = 9
_MAX_DISJUNCTION_VARIABLES = 12


class ConceptClass(Experts):
    """Distinct concepts over the same points. An example is one of the points.

    Each concept is a string of 0s and 1s or a row of labels. Points are numbered from 0 unless
    `points` names them. A repeated concept counts once.

    >>> concepts = ConceptClass(["110", "100", "110"])
    >>> len(concepts), concepts.points, concepts.get_name(1)
    (2, (0, 1, 2), '100')
    """

    def __init__(
        self,
        concepts: Iterable[Any],
        points: Iterable[Hashable] | None = None,
        names: Sequence[object] | None = None,
    ) -> None:
        table = _build_label_table(concepts)
        n_concepts, n_points = table.shape
        if names is not None and len(names) != n_concepts:
            raise MDLCodeError(f"There are {n_concepts} concepts but {len(names)} names.")
        first_index_by_labels: dict[bytes, int] = {}
        for index, row in enumerate(table):
            first_index_by_labels.setdefault(row.tobytes(), index)
        indices = list(first_index_by_labels.values())
        distinct_names = None if names is None else [names[index] for index in indices]
        super().__init__(len(indices), distinct_names)
        self.table = table[indices]
        self.points = tuple(range(n_points) if points is None else map(_make_hashable, points))
        self._index_by_point = {point: index for index, point in enumerate(self.points)}
        if not len(self._index_by_point) == len(self.points) == n_points:
            raise MDLCodeError(f"points must name the {n_points} points, each once.")
        self._advice_by_point = pack_bits(self.table.T)

    def __repr__(self) -> str:
        return f"<ConceptClass of {len(self)} concepts on {len(self.points)} points>"

    def get_name(self, index: int) -> str:
        if self._names is not None:
            return super().get_name(index)
        return "".join("01"[label] for label in self.table[index].tolist())

    def get_advice(self, example: Any) -> UInt64Array:
        index = self._index_by_point.get(_make_hashable(example))
        if index is None:
            raise MDLCodeError(f"{example!r} is not one of the class's {len(self.points)} points.")
        advice: UInt64Array = self._advice_by_point[index]
        return advice

    def create_search(self, max_work: int) -> SubsetSearch:
        return SubsetSearch(self._positive_sets, len(self), max_work)

    @cached_property
    def _positive_sets(self) -> list[int]:
        return [words_to_integer(advice) for advice in self._advice_by_point]

    @classmethod
    def thresholds(cls, n: int) -> Self:
        """The n + 1 concepts "x ≥ t" on the points 0 to n − 1."""
        n = _check_point_count(n)
        check_table_size(n + 1, n)
        return cls(np.triu(np.ones((n + 1, n), bool)), names=[f"x ≥ {t}" for t in range(n + 1)])

    @classmethod
    def singletons(cls, n: int) -> Self:
        """The n concepts "x = t" on the points 0 to n − 1."""
        n = _check_point_count(n)
        check_table_size(n, n)
        return cls(np.eye(n, dtype=bool), names=[f"x = {t}" for t in range(n)])

    @classmethod
    def intervals(cls, n: int) -> Self:
        """The empty concept and every "start ≤ x < stop" on the points 0 to n − 1."""
        n = _check_point_count(n)
        check_table_size(n * (n + 1) // 2 + 1, n)
        ranges, x = [(0, 0), *combinations(range(n + 1), 2)], np.arange(n)
        table = [(start <= x) & (x < stop) for start, stop in ranges]
        return cls(table, names=[f"{start} ≤ x < {stop}" for start, stop in ranges])

    @classmethod
    def conjunctions(cls, n: int) -> Self:
        """Every conjunction of literals on n Boolean variables. Points are tuples of 0s and 1s."""
        n = check_count("The number of variables", n, 1, _MAX_CONJUNCTION_VARIABLES)
        points = list(product((0, 1), repeat=n))
        # In a pattern, −1 is a free variable.
        grid, patterns = np.array(points), list(product((-1, 0, 1), repeat=n))
        table = [(grid != 1 - np.array(pattern)).all(axis=1) for pattern in patterns]
        names = ["".join("01?"[value] for value in pattern) for pattern in patterns]
        return cls([*table, np.zeros(len(points), bool)], points, [*names, "nothing"])

    @classmethod
    def disjunctions(cls, n: int) -> Self:
        """Every monotone disjunction of n Boolean variables. Points are tuples of 0s and 1s."""
        n = check_count("The number of variables", n, 1, _MAX_DISJUNCTION_VARIABLES)
        points, bitsets = list(product((0, 1), repeat=n)), np.arange(2**n, dtype=np.uint16)
        names = [
            " or ".join(f"x{index + 1}" for index in np.flatnonzero(point)) or "nothing"
            for point in points
        ]
        return cls(bitsets[:, None] & bitsets > 0, points, names)


ConceptsLike = ConceptClass | Iterable[Any]


def as_concept_class(concepts: ConceptsLike) -> ConceptClass:
    return concepts if isinstance(concepts, ConceptClass) else ConceptClass(concepts)


def words_to_integer(words: UInt64Array) -> int:
    return int.from_bytes(words.tobytes(), "little")


def check_table_size(n_concepts: int, n_points: int) -> None:
    if n_concepts * n_points > MAX_TABLE_SIZE:
        raise ClassTooLargeError(
            f"A class of {n_concepts:,} concepts on {n_points:,} points is too large: the limit is "
            f"{MAX_TABLE_SIZE:,} labels. Halving and Weighted Majority accept more as experts."
        )


def _make_hashable(point: Any) -> Any:
    return tuple(point) if isinstance(point, list | np.ndarray) else point


def _check_point_count(n: int) -> int:
    return check_count("The number of points", n, 1)


def _build_label_table(concepts: Iterable[Any]) -> Mask:
    if isinstance(concepts, str) or not isinstance(concepts, Iterable):
        raise MDLCodeError("concepts must be a list of rows of labels, such as ['110', '011'].")
    rows = concepts if isinstance(concepts, np.ndarray) else list(concepts)
    if not len(rows) or not hasattr(rows[0], "__len__") or not len(rows[0]):
        raise MDLCodeError("A class needs at least one concept, with a label for each point.")
    check_table_size(len(rows), len(rows[0]))
    if isinstance(rows[0], str):
        # Any other character becomes 2, which `check_labels` refuses.
        rows = [[int(digit) if digit in "01" else 2 for digit in str(row)] for row in rows]
    table = check_labels(rows, "concepts")
    if table.ndim != 2:
        raise MDLCodeError("Each concept must be one row of labels.")
    return table
