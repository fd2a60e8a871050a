"""The equivalent-points lower bound, as a loss for each row, for any rectangular loss matrix."""

from typing import NamedTuple

import numpy as np

from mdlcode.kernels.irreducible_loss import compute_min_error_loss, find_minority_rows
from mdlcode.kernels.jit import entry_kernel
from mdlcode.search.problem import SearchProblem
from mdlcode.utils.arrays import Float64Array, Int32Array, UInt8Array, UInt64Array


class IrreducibleLoss(NamedTuple):
    """A row is charged the minimum loss of its group, plus `minority_loss` if `is_minority`.

    On any row set that the conditions can select, no output's loss is below the sum of the charges.
    """

    min_group_losses: Float64Array
    is_minority: UInt8Array  # by row
    minority_loss: float


def compute_irreducible_loss(problem: SearchProblem, bitsets: UInt64Array) -> IrreducibleLoss:
    """Bound the loss of programs that read the rows only through the conditions in `bitsets`."""
    min_losses = problem.losses.min(axis=1)
    excess_losses = (problem.losses - min_losses[:, None])[problem.group_counts > 0]
    best_outputs = problem.best_output_by_group.astype(np.int32)[problem.group_ids]
    minority_rows = _find_minority_rows(bitsets, best_outputs, len(problem.output_tokens))
    mask = np.unpackbits(minority_rows.view(np.uint8), count=problem.n_rows, bitorder="little")
    return IrreducibleLoss(min_losses, mask, compute_min_error_loss(excess_losses))


@entry_kernel
def _find_minority_rows(bitsets: UInt64Array, outputs: Int32Array, n_outputs: int) -> UInt64Array:
    return find_minority_rows(bitsets, outputs, n_outputs)
