"""Stratified samples of a problem's rows, whose weighted losses estimate those of all rows."""

from dataclasses import replace
from math import ceil, sqrt
from typing import NamedTuple

import numpy as np

from mdlcode.grammar.tokens import IF, Tokens, find_subtree_ends
from mdlcode.losses.matrix import LossMatrix
from mdlcode.search.problem import SearchProblem, Solution
from mdlcode.search.refinement import compute_token_losses
from mdlcode.tables import BinaryTable
from mdlcode.utils.arrays import Float64Array, Int64Array, Mask

# Row groups that would get fewer rows are oversampled: their resolution against the sample's size.
_MIN_GROUP_ROWS = 1_000
# A category is rare if a sample expects fewer of its rows. It is kept whole if its mean loss is
# this many standard errors too high: a lower score also keeps categories that differ by chance.
_RARE_CATEGORY_ROWS = 40
_MIN_CATEGORY_SCORE = 6
# Above this, partitioning the rows is faster than evaluating every token on all of them.
_MAX_UNPARTITIONED_TOKENS = 40


class RowSample(NamedTuple):
    """A row of `problem` stands for `stride` rows, or for fewer if it is of a rare kind."""

    problem: SearchProblem
    stride: int


def draw_row_sample(
    problem: SearchProblem, n_rows: int, is_required: Mask | None = None
) -> RowSample:
    """Draw about `n_rows` rows, more of any rare class, and all rows in `is_required`.

    The draw is deterministic. A problem of fewer than 2 × `n_rows` rows is returned whole.
    """
    stride = problem.n_rows // n_rows
    if stride < 2:
        return RowSample(problem, 1)
    matrix = problem.loss_matrix
    min_rows = max(min(_MIN_GROUP_ROWS, n_rows // len(matrix.values) // 2), 1)
    row_strides = np.clip(matrix.group_counts // min_rows, 1, stride)[matrix.group_ids]
    if is_required is not None:
        row_strides[is_required] = 1
    keys = np.random.PCG64(0).random_raw(problem.n_rows) >> np.uint64(32)
    rows = np.flatnonzero(keys.view(np.int64) * row_strides < 2**32)
    constraints = problem.constraints
    if constraints.min_samples_leaf is not None:
        # Two standard deviations more, so that a leaf is rarely too small on all rows.
        expected = constraints.min_samples_leaf / stride
        constraints = replace(constraints, min_samples_leaf=ceil(expected + 2 * sqrt(expected)))
    sample = replace(
        problem,
        table=problem.conditions.take_rows(rows),
        loss_matrix=_weight_rows(matrix.take_rows(rows), row_strides[rows]),
        constraints=constraints,
    )
    return RowSample(sample, stride)


def _weight_rows(matrix: LossMatrix, strides: Int64Array) -> LossMatrix:
    """Multiply each row's loss by its stride. A group with two strides becomes two groups."""
    n_groups = len(matrix.values)
    group_strides = np.ones(n_groups, np.int64)
    np.maximum.at(group_strides, matrix.group_ids, strides)
    is_split = strides < group_strides[matrix.group_ids]  # required rows, of stride 1
    split_groups, ranks = np.unique(matrix.group_ids[is_split], return_inverse=True)
    group_ids = matrix.group_ids.astype(np.int64)
    group_ids[is_split] = n_groups + ranks
    values = np.concatenate([group_strides[:, None] * matrix.values, matrix.values[split_groups]])
    if (row_loss := matrix.row_loss) is not None:
        weights = 1.0 if row_loss.weights is None else row_loss.weights
        row_loss = replace(row_loss, weights=weights * strides.astype(np.float64))
    return replace(matrix, group_ids=group_ids, values=values, row_loss=row_loss)


def find_rare_category_rows(
    problem: SearchProblem, row_losses: Float64Array, stride: int
) -> Mask | None:
    """Mark the rows of the categories that are rare at `stride` and have a high loss, if any.

    The most significant categories come first, up to as many rows as the sample has.
    """
    mean, deviation = float(row_losses.mean()), float(row_losses.std())
    if isinstance(problem.table, BinaryTable) or not deviation:
        return None
    is_marked, capacity = np.zeros(problem.n_rows, np.bool_), problem.n_rows // stride
    for name in problem.code.vocabulary.columns:
        column = problem.conditions.get_column(name)
        if column.codes is None:
            continue
        codes = column.codes.astype(np.intp) + 1
        counts = np.bincount(codes)
        is_rare = (counts > 0) & (counts < _RARE_CATEGORY_ROWS * stride)
        if not is_rare.any():
            continue
        excess = np.bincount(codes, row_losses) - mean * counts
        # The second term is Bernstein's correction: a few large losses are not significant.
        variances = counts * deviation**2 + np.abs(excess) * row_losses.max() / 3
        scores = np.where(is_rare, excess, 0) / np.sqrt(np.where(is_rare, variances, 1))
        significant = np.flatnonzero(scores > _MIN_CATEGORY_SCORE)
        significant = significant[np.argsort(-scores[significant], kind="stable")]
        significant = significant[counts[significant].cumsum() <= capacity]
        capacity -= int(counts[significant].sum())
        if len(significant):
            is_marked |= np.isin(codes, significant)
    return is_marked if is_marked.any() else None


def compute_partitioned_losses(problem: SearchProblem, tokens: Tokens) -> Float64Array:
    """Return each row's loss. A branch of a long program is evaluated only on its own rows."""
    if len(tokens) <= _MAX_UNPARTITIONED_TOKENS or tokens[0] != IF:
        return compute_token_losses(problem, tokens)
    losses, ends = np.empty(problem.n_rows), find_subtree_ends(tokens)
    stack = [(0, np.arange(problem.n_rows))]
    while stack:
        index, rows = stack.pop()
        subtree = tokens[index : ends[index]]
        if len(subtree) <= _MAX_UNPARTITIONED_TOKENS or subtree[0] != IF:
            losses[rows] = compute_token_losses(problem.restrict_to(subtree, rows), subtree)
            continue
        true_index = ends[index + 1]
        true_rows, false_rows = partition_rows(problem, tokens[index + 1 : true_index], rows)
        stack += [(true_index, true_rows), (ends[true_index], false_rows)]
    return losses


def partition_rows(
    problem: SearchProblem, condition: Tokens, rows: Int64Array
) -> tuple[Int64Array, Int64Array]:
    """Return those of `rows` on which `condition` is true, and the others."""
    values = problem.restrict_to(condition, rows).conditions.evaluate_tokens(condition, {})
    is_true = np.broadcast_to(values, len(rows))
    return rows.compress(is_true), rows.compress(~is_true)


def transfer_solution(solution: Solution, problem: SearchProblem) -> Solution:
    """Return a solution of another problem, with its loss on the rows of `problem`."""
    return solution._replace(loss=float(compute_partitioned_losses(problem, solution.tokens).sum()))
