"""The rows on one side of a split, with the bounds that are known before they are packed."""

from typing import NamedTuple

import numpy as np

from mdlcode.kernels.arena import allocate_array, int64
from mdlcode.kernels.hashing import GOLDEN_RATIO_64, mix_hash
from mdlcode.kernels.jit import inline_kernel, kernel
from mdlcode.kernels.simd import popcount
from mdlcode.search.engines.tree.bitset.context import JobContext
from mdlcode.search.engines.tree.bitset.node import Node, count_side_rows
from mdlcode.search.engines.tree.bitset.subproblem_cache import SubproblemKey, load_result
from mdlcode.search.engines.tree.cost_model import find_best_leaf
from mdlcode.search.engines.tree.stages import UNLIMITED_DEPTH
from mdlcode.utils.arrays import Int32Array, Int64Array, UInt64Array


class RowSubset(NamedTuple):
    members: UInt64Array  # a bitset in the table's row order
    group_counts: Int64Array
    key: SubproblemKey  # a 128-bit hash of the members and the remaining depth
    irreducible_loss: float
    leaf_cost: float
    leaf_output: int


@kernel
def create_row_subset(
    context: JobContext, members: UInt64Array, group_counts: Int64Array, depth: int
) -> RowSubset:
    # Without a depth limit, all levels share their cache entries.
    low_hash = mix_hash(np.uint64(min(depth, UNLIMITED_DEPTH // 2)))
    high_hash, n_minority, minority_rows = ~low_hash, 0, context.minority_rows
    for word in range(len(members)):
        n_minority += popcount(members[word] & minority_rows[word])
        salt = np.uint64(word + 1) * GOLDEN_RATIO_64
        word_hash = mix_hash(members[word] ^ mix_hash(salt))
        low_hash += word_hash
        high_hash += mix_hash(word_hash + salt)
    context.work_counter.used += 100 + len(members)
    leaf_cost, output = find_best_leaf(context.costs, group_counts)
    key, irreducible_loss = (int64(low_hash), int64(high_hash)), context.min_error_loss * n_minority
    return RowSubset(members, group_counts, key, irreducible_loss, leaf_cost, output)


@kernel
def create_child_subset(
    context: JobContext,
    node: Node,
    parent: RowSubset,
    root: int,
    side: int,
    depth: int,
    arena: Int64Array,
) -> RowSubset:
    """Return the rows of `parent` on which `root` is true (side 0) or false (side 1)."""
    members = allocate_array(arena, (len(parent.members),), np.uint64)
    bitset, complement_mask = context.splits.bitsets[node.condition_ids[root]], np.uint64(-side)
    for word in range(len(members)):
        members[word] = parent.members[word] & (bitset[word] ^ complement_mask)
    group_counts = allocate_array(arena, (len(node.counts),), np.int64)
    for group in range(len(group_counts)):
        group_counts[group] = count_side_rows(node, group, root, side)
    return create_row_subset(context, members, group_counts, depth)


@inline_kernel
def compute_size_bound(context: JobContext, subset: RowSubset, n_splits: int) -> float:
    """Return a lower bound on the cost of any tree for `subset` with at least `n_splits` splits."""
    split_costs = context.split_costs
    growth_cost = (n_splits - 1) * split_costs.min_growth_cost if n_splits > 1 else 0.0
    return subset.irreducible_loss + split_costs.min_stump_cost + growth_cost


@kernel
def load_known_tree(
    context: JobContext, subset: RowSubset, lower_bound: float, tree: Int32Array
) -> tuple[float, int]:
    """Write the optimal tree, if known, and return its cost and length; or else a bound and 0."""
    if subset.leaf_cost <= lower_bound:
        tree[0] = ~subset.leaf_output
        return subset.leaf_cost, 1
    cost, length = load_result(context.job_cache, subset.key, tree)
    if length < 0:
        cost, length = load_result(context.shared_cache, subset.key, tree)
    if length < 0:
        return lower_bound, 0
    return cost if length else max(cost, lower_bound), length
