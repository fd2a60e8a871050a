"""The base class of the exact tree engines, which provides iterative deepening."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from mdlcode.search.problem import Engine, SearchProblem, Size, Stage
from mdlcode.utils.arrays import Int64Array

UNLIMITED_DEPTH = 1 << 20
UNLIMITED_WIDTH = 1 << 30

_MAX_SIZE_EXPONENT = 40  # 2**40 nodes exceed any real tree, and keep `Stage.max_bits` small


class SearchLimits(NamedTuple):
    """A stage's setting. `width` is the beam width at the root, and halves at each level."""

    depth: int
    width: int = UNLIMITED_WIDTH


class TreeBits(NamedTuple):
    """The bits of a leaf and of a split."""

    leaf: int
    split: int


class DepthEngine(Engine):
    display_name = "trees"

    def __init__(
        self,
        problem: SearchProblem,
        grammar_bits: TreeBits,
        split_lengths: Int64Array,
        work_growth_factor: float,
        output_lengths: Int64Array,
    ) -> None:
        """`grammar_bits` exclude outputs and conditions; `split_lengths` include conditions.

        `work_growth_factor` is the expected work ratio for one more level of depth.
        `output_lengths` include those of the shortest and the longest output.
        """
        self._problem, self._work_growth_factor = problem, work_growth_factor
        self._leaf_lengths = output_lengths + grammar_bits.leaf
        max_depth = UNLIMITED_DEPTH if problem.max_depth is None else problem.max_depth
        self._max_depth = min(max_depth, UNLIMITED_DEPTH)
        leaves, splits = self._leaf_lengths.tolist(), split_lengths.tolist() or [0]
        self._min_bits = TreeBits(min(leaves), min(splits))
        self._max_bits = TreeBits(max(leaves), max(splits))
        self.full_scope = self._describe_scope(self._max_depth)
        self.min_size_with_condition = Size(grammar_bits.split + 2 * self._min_bits.leaf, 1)

    def _describe_scope(self, depth: int) -> str:
        return self.display_name + ("" if depth == UNLIMITED_DEPTH else f" of depth ≤ {depth}")

    def _generate_depth_stages(self, depths: Iterable[int]) -> Iterator[Stage]:
        """Yield an exact stage for each of `depths` below the depth limit, then for the limit."""
        leaf_bits, split_bits = self._min_bits
        for depth in depths:
            if depth < self._max_depth:
                min_deeper_bits = (depth + 1) * split_bits + (depth + 2) * leaf_bits
                yield self._create_exact_stage(depth, Size(min_deeper_bits, depth + 1))
        yield self._create_exact_stage(self._max_depth, None)

    def _create_exact_stage(self, depth: int, min_unsearched_size: Size | None) -> Stage:
        return Stage(
            SearchLimits(depth),
            self._describe_scope(depth),
            min_unsearched_size,
            self._work_growth_factor,
            max_bits=2 ** min(depth, _MAX_SIZE_EXPONENT) * sum(self._max_bits),
        )
