"""Leaf models: a loss as sums of row statistics, and the outputs that a leaf chooses from."""

from abc import ABC, abstractmethod
from math import floor, inf, log2, sqrt
from typing import Any, NamedTuple

import numpy as np

from mdlcode.losses.row_loss import BrierRowLoss, ResidualRowLoss
from mdlcode.search.engines.outputs import find_positive_dimension
from mdlcode.search.engines.tree.binned.context import LeafOutputs, RowStatistics
from mdlcode.search.problem import SearchProblem
from mdlcode.tables import format_scalar
from mdlcode.utils.arrays import Float64Array, Int64Array
from mdlcode.vocabulary import Probabilities
from mdlcode.vocabulary.numeric_outputs import NumericOutputCode
from mdlcode.vocabulary.probabilities import DENOMINATORS, ProbabilityCode

_MAX_GRID_STEPS = 4096  # over the targets' range: the time to list them against smaller penalties
_UNPROVED_GRID_STEPS = 256  # where no grid gives a proof
_MAX_SHORTEST_BITS, _MAX_NUMBER_BITS = 8, 10_000  # above the code's shortest and longest numbers
_MAX_TARGET_RANGE = 1e100  # its square, times a row count, must stay far below overflow


class OutputTable(NamedTuple):
    """`is_complete` says that an optimal tree needs no other output."""

    tokens: list[Any]
    lengths: Int64Array
    outputs: LeafOutputs  # its costs are not yet set
    is_complete: bool = True


class LeafModel(ABC):
    statistics: RowStatistics
    output_lengths: Int64Array  # they include the minimum and the maximum

    @abstractmethod
    def get_output_table(self, per_bit: float) -> OutputTable:
        """Return a table without tokens if each leaf should get its exact mean."""

    @abstractmethod
    def compute_loss(self, table: OutputTable, output: int, rows: Int64Array) -> float: ...


def create_leaf_model(problem: SearchProblem) -> LeafModel | None:
    """Return None if a leaf's loss does not follow from sums over its rows."""
    row_loss, code = problem.loss_matrix.row_loss, problem.code.vocabulary.output_code
    if row_loss is None:
        return _LabelModel(problem)
    if isinstance(row_loss, BrierRowLoss):
        assert isinstance(code, ProbabilityCode)
        texts = set(map(format_scalar, [*row_loss.classes, *code.labels]))
        is_binary = len(texts) == len(row_loss.classes) == 2
        return _ProbabilityModel(problem, row_loss, code) if is_binary else None
    assert isinstance(code, NumericOutputCode)
    span = float(row_loss.targets.max()) - float(row_loss.targets.min())
    is_squared = row_loss.power == 2 and row_loss.cap == inf and 0 < span < _MAX_TARGET_RANGE
    return _NumberModel(problem, row_loss, code) if is_squared else None


class _LabelModel(LeafModel):
    def __init__(self, problem: SearchProblem) -> None:
        max_losses, n_outputs = problem.losses.max(axis=1), problem.losses.shape[1]
        by_group = [*(max_losses - problem.losses.T), np.ones_like(max_losses), max_losses]
        values = np.ascontiguousarray(np.array(by_group)[:, problem.group_ids])
        min_rows = problem.constraints.min_samples_leaf or 1
        n_paired = n_outputs + (min_rows > 1)
        self.statistics = RowStatistics(values, False, n_outputs, n_paired, 1.0, min_rows)
        positive = format_scalar(problem.constraints.pos_label)
        ranks = [format_scalar(output) == positive for output in problem.loss_matrix.outputs]
        unused = np.empty(0)
        outputs = LeafOutputs(unused, unused, np.array(ranks, np.int64), np.empty((2, 0), np.int64))
        self._table = OutputTable(problem.output_tokens, problem.output_bits, outputs)
        self._problem, self.output_lengths = problem, problem.output_bits

    def get_output_table(self, per_bit: float) -> OutputTable:
        return self._table

    def compute_loss(self, table: OutputTable, output: int, rows: Int64Array) -> float:
        return float(self._problem.losses[self._problem.group_ids[rows], output].sum())


class _SquaredModel(LeafModel):
    def __init__(
        self, problem: SearchProblem, targets: Float64Array, weights: Float64Array | None
    ) -> None:
        self._centre = float(np.median(targets))  # centring keeps the sums of squares precise
        min_rows, ones = problem.constraints.min_samples_leaf or 1, np.ones(len(targets))
        counts, weights = ([], ones) if weights is None else ([ones], weights)
        self._weights = weights
        self._targets = centred = targets - self._centre
        values = np.array([weights, weights * centred, *counts, weights * centred**2])
        min_weight = float(weights[weights > 0].min(initial=1e300)) / 2
        n_paired = 2 + len(counts) * (min_rows > 1)
        self.statistics = RowStatistics(
            values, True, 2 * len(counts), n_paired, min_weight, min_rows
        )

    def compute_loss(self, table: OutputTable, output: int, rows: Int64Array) -> float:
        residuals = self._targets[rows] - table.outputs.values[output]
        return float((self._weights[rows] * residuals**2).sum())

    def _create_table(
        self, values: Float64Array, tokens: list[Any], bits: list[int]
    ) -> OutputTable:
        neighbours = np.empty((2, len(bits)), np.int64)
        for direction, step in enumerate((-1, 1)):
            for index in range(len(bits))[::-step]:
                other = index + step
                while 0 <= other < len(bits) and bits[other] >= bits[index]:
                    other = neighbours.item(direction, other)
                neighbours[direction, index] = other
        outputs = LeafOutputs(values - self._centre, np.empty(0), np.arange(len(bits)), neighbours)
        return OutputTable(tokens, np.array(bits, np.int64), outputs)


class _ProbabilityModel(_SquaredModel):
    """With two classes, the Brier loss is the squared loss of one class's indicator."""

    def __init__(self, problem: SearchProblem, loss: BrierRowLoss, code: ProbabilityCode) -> None:
        positive, n_steps = find_positive_dimension(problem), DENOMINATORS[-1]
        super().__init__(problem, (loss.class_ids == positive).astype(np.float64), loss.weights)
        labels = (loss.classes[positive], loss.classes[1 - positive])
        tokens = [
            Probabilities.from_items(
                zip(labels, (step / n_steps, (n_steps - step) / n_steps), strict=True)
            )
            for step in range(n_steps + 1)
        ]
        bits = list(map(code.length_bits, tokens))
        self._table = self._create_table(np.arange(n_steps + 1) / n_steps, tokens, bits)
        self.output_lengths = self._table.lengths

    def get_output_table(self, per_bit: float) -> OutputTable:
        return self._table


class _NumberModel(_SquaredModel):
    def __init__(
        self, problem: SearchProblem, loss: ResidualRowLoss, code: NumericOutputCode
    ) -> None:
        super().__init__(problem, loss.targets, loss.weights)
        self._code, self._is_monotonic = code, bool(problem.constraints.monotonic)
        self._low, self._high = float(loss.targets.min()), float(loss.targets.max())
        self._total_weight = float(self.statistics.values[0].sum()) or 1
        min_bits = code.list_roundings(self._low, _MAX_SHORTEST_BITS)[0].length_bits
        self.output_lengths = np.array([min_bits, _MAX_NUMBER_BITS])
        self._tables: dict[float, OutputTable] = {}

    def get_output_table(self, per_bit: float) -> OutputTable:
        """Within an interval of width w, a longer number saves at most w²/4 per unit of weight."""
        if not per_bit and not self._is_monotonic:
            return self._create_table(np.empty(0), [], [0])
        width, span = 2 * sqrt(per_bit / self._total_weight), self._high - self._low
        is_complete = width * _MAX_GRID_STEPS >= span
        resolution = 2.0 ** floor(log2(width)) if is_complete else span / _UNPROVED_GRID_STEPS
        if resolution not in self._tables:
            self._tables[resolution] = self._list_numbers(resolution)
        return self._tables[resolution]._replace(is_complete=is_complete)

    def _list_numbers(self, resolution: float) -> OutputTable:
        code = self._code
        grid = code.list_values(low=self._low, high=self._high, resolution=resolution)
        bits_by_value = dict(zip(grid.values.tolist(), grid.length_bits.tolist(), strict=True))
        for limit in (self._low, self._high):  # a shorter number may lie far outside the range
            roundings = code.list_roundings(limit, max(bits_by_value.values()))
            bits_by_value |= {value: bits for value, bits in roundings if float(value) == value}
        values = sorted(bits_by_value)
        tokens, bits = list(map(code.make_token, values)), [bits_by_value[v] for v in values]
        return self._create_table(np.array(values, np.float64), tokens, bits)
