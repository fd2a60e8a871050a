"""Exact searches over the subsets of a finite class. A subset is an integer bitset of concepts.

All three searches prune by one fact: d more mistakes, or d more shattered points, need a point
that leaves at least 2^(d − 1) concepts on each side.
"""

from collections.abc import Iterator
from math import inf
from typing import NamedTuple

from mdlcode.errors import MDLCodeError
from mdlcode.utils.validation import check_count

# Counted in subset splits and not in time, so that a class is refused on every machine or on none.
MAX_WORK = 5_000_000
# These weights keep counted work roughly proportional to run time.
_CONCEPTS_PER_WORK_UNIT = 600
_SPLIT_OVERHEAD = 10
_FILTER_OVERHEAD = 5
_RECURSION_OVERHEAD = 3
_COPIED_EXAMPLES_PER_WORK_UNIT = 8

# Pairs of a point index and its label.
IndexedStream = list[tuple[int, bool]]


class ClassTooLargeError(MDLCodeError):
    """The class exceeds a size limit, or an exact answer needs more than `max_work` steps."""


class _HalvingVote(NamedTuple):
    point: int
    prediction: bool
    minority: int


class SubsetSearch:
    """The searches for one class. `positive_sets[x]` is the set of concepts that label x True."""

    def __init__(self, positive_sets: list[int], n_concepts: int, max_work: int) -> None:
        self.positive_sets, self.all_concepts = positive_sets, (1 << n_concepts) - 1
        self._max_work = self._remaining_work = check_count("max_work", max_work, 1, inf)
        self._work_per_split = 1 + n_concepts // _CONCEPTS_PER_WORK_UNIT
        self._has_tree_cache: dict[tuple[int, int], bool] = {}

    def compute_littlestone_dimension(self, subset: int) -> int:
        """Return the depth of the deepest full mistake tree, or −1 for an empty `subset`."""
        self._remaining_work = self._max_work
        depth = subset.bit_count().bit_length() - 1
        while depth > 0 and not self._has_tree(subset, depth, self.positive_sets):
            depth -= 1
        return depth

    def find_tree_root(self, subset: int, depth: int) -> int:
        """Return the point at the root of a mistake tree of `depth` ≥ 1, which must exist."""
        self._remaining_work = self._max_work
        sides = self._list_splits(subset, self.positive_sets)
        side = next(side for side in sides if self._has_subtrees(subset, side, depth - 1, sides))
        return next(
            point
            for point, positive_set in enumerate(self.positive_sets)
            if subset & positive_set in (side, subset ^ side)
        )

    def _has_tree(self, subset: int, depth: int, splits: list[int]) -> bool:
        if depth <= 1:
            return subset.bit_count() > depth
        has_tree = self._has_tree_cache.get((subset, depth))
        if has_tree is None:
            sides = self._list_splits(subset, splits)
            has_tree = self._has_tree_cache[subset, depth] = any(
                self._has_subtrees(subset, side, depth - 1, sides)
                for side in sides
                if side.bit_count() >> (depth - 1)
            )
        return has_tree

    def _has_subtrees(self, subset: int, side: int, depth: int, splits: list[int]) -> bool:
        self._count_work(_RECURSION_OVERHEAD)
        return self._has_tree(side, depth, splits) and self._has_tree(subset ^ side, depth, splits)

    def _list_splits(self, subset: int, splits: list[int]) -> list[int]:
        """Return the smaller side of each distinct split of `subset`, the most balanced first."""
        self._count_work(len(splits) + _SPLIT_OVERHEAD)
        size = subset.bit_count()
        sides = {subset & split for split in splits}
        smaller_sides = {side if 2 * side.bit_count() <= size else subset ^ side for side in sides}
        return sorted(smaller_sides - {0}, key=int.bit_count, reverse=True)

    def find_shattered_set(self) -> list[int]:
        """Return the indices of a largest shattered set of points."""
        self._remaining_work = self._max_work
        first_point_by_split = {
            min(positive_set, self.all_concepts ^ positive_set): point
            for point, positive_set in reversed([*enumerate(self.positive_sets)])
        }
        points = sorted(first_point_by_split.values())
        largest: list[int] = []
        while larger := self._shatter_parts([self.all_concepts], points, len(largest) + 1):
            largest = larger
        return largest

    def _shatter_parts(self, parts: list[int], points: list[int], size: int) -> list[int] | None:
        """Find `size` of the `points` that take every labelling within each of the `parts`."""
        if not size:
            return []
        min_count = 1 << (size - 1)
        for part in sorted(parts, key=int.bit_count):
            self._count_work(len(points) + _FILTER_OVERHEAD)
            max_count = part.bit_count() - min_count
            points = [
                point
                for point in points
                if min_count <= (part & self.positive_sets[point]).bit_count() <= max_count
            ]
            if len(points) < size:
                return None
        for index, point in enumerate(points[: len(points) - size + 1]):
            self._count_work(2 * len(parts))
            split = self.positive_sets[point]
            subparts = [subpart for part in parts for subpart in (part & split, part & ~split)]
            if (suffix := self._shatter_parts(subparts, points[index + 1 :], size - 1)) is not None:
                return [point, *suffix]
        return None

    def find_worst_halving_stream(self, tie: bool) -> IndexedStream:
        """Return a stream that maximises the mistakes of Halving, which predicts `tie` on a tie."""
        self._remaining_work = self._max_work
        worst_stream: IndexedStream = []
        n_mistakes = 1
        while stream := self._find_halving_stream(self.all_concepts, n_mistakes, tie, set()):
            worst_stream, n_mistakes = stream, n_mistakes + 1
        return worst_stream

    def _find_halving_stream(
        self, initial_subset: int, n_mistakes: int, tie: bool, visited: set[tuple[int, int]]
    ) -> IndexedStream | None:
        """Find a stream with `n_mistakes`. It may need correct rounds, which move the majority."""
        if not n_mistakes:
            return []
        stack: list[tuple[int, IndexedStream]] = [(initial_subset, [])]
        while stack:
            subset, prefix = stack.pop()
            if (subset, n_mistakes) in visited or not subset.bit_count() >> n_mistakes:
                continue
            visited.add((subset, n_mistakes))
            votes = list(self._iterate_votes(subset, tie))
            candidates = [vote for vote in votes if vote.minority.bit_count() >> (n_mistakes - 1)]
            for vote in candidates:
                suffix = self._find_halving_stream(vote.minority, n_mistakes - 1, tie, visited)
                if suffix is not None:
                    return [*prefix, (vote.point, not vote.prediction), *suffix]
            if candidates:
                self._count_work(len(votes) * (1 + len(prefix) // _COPIED_EXAMPLES_PER_WORK_UNIT))
                stack += [
                    (subset ^ vote.minority, [*prefix, (vote.point, vote.prediction)])
                    for vote in votes
                ]
        return None

    def _iterate_votes(self, subset: int, tie: bool) -> Iterator[_HalvingVote]:
        """Yield Halving's vote on each distinct split of `subset`."""
        self._count_work(2 * len(self.positive_sets) + _SPLIT_OVERHEAD)
        size = subset.bit_count()
        point_by_side = {subset & split: point for point, split in enumerate(self.positive_sets)}
        for side, point in point_by_side.items():
            if 0 < (n_true := side.bit_count()) < size:
                prediction = tie if 2 * n_true == size else 2 * n_true > size
                yield _HalvingVote(point, prediction, subset ^ side if prediction else side)

    def _count_work(self, n_splits: int) -> None:
        self._remaining_work -= n_splits * self._work_per_split
        if self._remaining_work < 0:
            raise ClassTooLargeError(
                f"This class of {self.all_concepts.bit_length():,} concepts on "
                f"{len(self.positive_sets):,} points is too large for an exact answer within "
                f"max_work = {self._max_work:,}. Raise max_work, or use fewer concepts or points."
            )
