"""A formula in the form that the kernels evaluate, and the fitting of its parameters."""

from collections.abc import Sequence
from math import inf
from typing import NamedTuple

import numpy as np

from mdlcode.kernels.work_counter import WorkCounter
from mdlcode.search.engines.expression.evaluation import NODE_DTYPE, Op
from mdlcode.search.engines.expression.least_squares import (
    Role,
    fit_parameters,
    orthonormalise_vectors,
)
from mdlcode.utils.arrays import Float64Array

# Work units, calibrated to about a nanosecond each.
_WORK_PER_FIT, _WORK_PER_NODE = 35_000, 5_000  # the interpreter's overhead
_WORK_PER_NODE_ROW, _WORK_PER_PRODUCT = 3, 0.25


class FitRows(NamedTuple):
    """The rows of a weighted least-squares fit. `inputs` and `logs` may have further rows."""

    inputs: Float64Array  # [input, row]
    logs: Float64Array  # [column, row], for MONOMIAL nodes
    targets: Float64Array
    weights: Float64Array  # multiply the residuals
    min_loss: float  # at or below this, the residuals are rounding errors
    missing_loss: float = inf  # of a row without a finite output

    def take_prefix(self, n_rows: int) -> "FitRows":
        return self._replace(targets=self.targets[:n_rows], weights=self.weights[:n_rows])


class Derivatives(NamedTuple):
    """Each array is indexed by row last. Derivatives are those of the weighted output."""

    loss: float
    values: Float64Array  # by node
    adjoints: Float64Array  # by node
    jacobian: Float64Array  # by free parameter


class Tape:
    """Nodes in evaluation order. The last one is the output."""

    def __init__(self) -> None:
        self.nodes: list[tuple[int, int, int, int]] = []
        self.parameters: list[float] = []
        self.roles: list[int] = []

    def add_node(self, op: Op, left: int = 0, right: int = 0, index: int = 0) -> int:
        self.nodes.append((op, left, right, index))
        return len(self.nodes) - 1

    def add_parameter_node(
        self, op: Op, values: Sequence[float], roles: Sequence[Role], left: int = 0
    ) -> int:
        node = self.add_node(op, left, index=len(self.parameters))
        self.parameters += values
        self.roles += roles
        return node

    def fit_parameters(self, rows: FitRows, max_steps: int, work_counter: WorkCounter) -> float:
        """Update `parameters`, and return the weighted sum of squared residuals."""
        return self._run_kernel(rows, max_steps, work_counter).loss

    def compute_derivatives(self, rows: FitRows, work_counter: WorkCounter) -> Derivatives:
        return self._run_kernel(rows, 0, work_counter)

    def _run_kernel(self, rows: FitRows, max_steps: int, work_counter: WorkCounter) -> Derivatives:
        n_nodes, n_rows = len(self.nodes), len(rows.targets)
        parameters, roles = np.array(self.parameters, np.float64), np.array(self.roles, np.int64)
        values, adjoints = np.empty((2, n_nodes, n_rows))
        jacobian = np.zeros((len(roles), n_rows))
        loss, n_steps, n_free = fit_parameters(
            np.array(self.nodes, NODE_DTYPE),
            parameters,
            roles,
            *rows[:4],
            rows.missing_loss,
            rows.min_loss,
            max_steps,
            values,
            adjoints,
            jacobian,
        )
        self.parameters, self.roles = parameters.tolist(), roles.tolist()
        row_work = _WORK_PER_NODE_ROW * n_nodes + _WORK_PER_PRODUCT * n_free * (n_free + 4)
        work = _WORK_PER_FIT + _WORK_PER_NODE * n_nodes + (n_steps + 1) * n_rows * row_work
        work_counter.used += int(work)
        return Derivatives(loss, values, adjoints, jacobian[:n_free])


def decompose_qr(vectors: Float64Array) -> tuple[Float64Array, Float64Array]:
    """Return orthonormal vectors, and the upper triangle of each input's coordinates in them."""
    basis, triangle = np.array(vectors, np.float64, order="C"), np.zeros((len(vectors),) * 2)
    orthonormalise_vectors(basis, triangle)
    return basis, triangle


def solve_least_squares(vectors: Float64Array, target: Float64Array) -> list[float]:
    """Return the coefficients of the combination of `vectors` that is nearest to `target`."""
    triangle = decompose_qr(np.vstack([vectors, target]))[1].tolist()
    solution = [0.0] * len(vectors)
    for index in reversed(range(len(vectors))):
        *row, total = triangle[index]
        total -= sum(entry * value for entry, value in zip(row, solution, strict=True))
        solution[index] = total / row[index] if row[index] else 0.0
    return solution
