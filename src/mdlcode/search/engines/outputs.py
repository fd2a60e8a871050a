"""The output of a leaf, fitted to its rows: a label, a number or a probability vector."""

from typing import Any, NamedTuple

import numpy as np

from mdlcode.grammar import Program, ProgramCode
from mdlcode.losses.row_loss import BrierRowLoss, ResidualRowLoss
from mdlcode.search.problem import SearchProblem, Solution
from mdlcode.tables import format_scalar
from mdlcode.utils.arrays import Float64Array, Int64Array
from mdlcode.vocabulary import Probabilities
from mdlcode.vocabulary.numeric_outputs import NumericOutputCode
from mdlcode.vocabulary.probabilities import ProbabilityCode

_MAX_OUTPUT_BITS = 80  # bounds the digits that a leaf gets when bits are free
# Under `monotonic`, all leaves round to one grid, which keeps their order.
_MONOTONIC_GRID_BITS = 14
_MONOTONIC_DENOMINATOR = 100
_PRIOR_ROWS = 1.0  # draws a small leaf's probabilities toward those of all rows


class FittedOutput(NamedTuple):
    token: Any
    loss: float
    bits: int


class RowTargets(NamedTuple):
    """Row i adds `values[i]` with weight `weights[i]` to the mean of dimension `dimensions[i]`.

    That is a class indicator or a number, so one variance criterion serves every loss.
    """

    dimensions: Int64Array
    values: Float64Array
    weights: Float64Array
    n_dimensions: int


def describe_targets(problem: SearchProblem) -> RowTargets:
    row_loss, ones = problem.loss_matrix.row_loss, np.ones(problem.n_rows)
    if row_loss is None:
        group_ids, losses = problem.group_ids, problem.losses
        weights = np.ptp(losses, axis=1)[group_ids]
        return RowTargets(problem.best_output_by_group[group_ids], ones, weights, losses.shape[1])
    weights = ones if row_loss.weights is None else row_loss.weights
    if isinstance(row_loss, BrierRowLoss):
        return RowTargets(row_loss.class_ids.astype(np.int64), ones, weights, len(row_loss.classes))
    return RowTargets(np.zeros(problem.n_rows, np.int64), winsorise_targets(row_loss), weights, 1)


def winsorise_targets(row_loss: ResidualRowLoss) -> Float64Array:
    """Clip the targets that lie so far out that their loss is capped anyway."""
    low, high = np.quantile(row_loss.targets, [0.05, 0.95])
    radius = row_loss.cap ** (1 / row_loss.power)
    clipped: Float64Array = np.clip(
        row_loss.targets, max(low - radius, -1e150), min(high + radius, 1e150)
    )
    return clipped


def find_positive_dimension(problem: SearchProblem) -> int:
    """Return the dimension of `RowTargets` whose mean `monotonic` constrains."""
    row_loss = problem.loss_matrix.row_loss
    classes = (
        row_loss.classes if isinstance(row_loss, BrierRowLoss) else problem.loss_matrix.outputs
    )
    texts, positive = (
        list(map(format_scalar, classes)),
        format_scalar(problem.constraints.pos_label),
    )
    return texts.index(positive) if positive in texts else 0


class OutputFitter:
    def __init__(self, problem: SearchProblem) -> None:
        self._problem = problem
        self._targets = describe_targets(problem)
        self._code = problem.code.vocabulary.output_code
        self._is_monotonic = problem.constraints.monotonic is not None
        totals = np.bincount(
            self._targets.dimensions, self._targets.weights, self._targets.n_dimensions
        )
        self._prior = totals / (totals.sum() or 1)
        self._grid: Float64Array | None = None

    def list_outputs(self, rows: Int64Array) -> list[FittedOutput]:
        """Return the outputs worth having for these rows, at some penalty per bit."""
        problem = self._problem
        row_loss = problem.loss_matrix.row_loss
        if row_loss is None:
            counts = np.bincount(problem.group_ids[rows], minlength=len(problem.losses))
            losses = problem.compute_constant_losses(counts)
            outputs = list(
                map(
                    FittedOutput,
                    problem.output_tokens,
                    losses.tolist(),
                    problem.output_bits.tolist(),
                )
            )
            return [outputs[int(losses.argmin())]] if self._is_monotonic else outputs
        if isinstance(row_loss, BrierRowLoss):
            return self._list_probabilities(row_loss, rows)
        return self._list_numbers(row_loss.take_rows(rows), self._targets.values[rows])

    def fit_output(self, rows: Int64Array, per_bit: float) -> FittedOutput:
        return choose_output(self.list_outputs(rows), per_bit)

    def _list_probabilities(self, row_loss: BrierRowLoss, rows: Int64Array) -> list[FittedOutput]:
        assert isinstance(self._code, ProbabilityCode)
        classes = row_loss.classes
        counts = np.bincount(row_loss.class_ids[rows], self._targets.weights[rows], len(classes))
        if self._is_monotonic and counts.any():
            first = round(_MONOTONIC_DENOMINATOR * counts[0] / counts.sum())
            shares = np.array([first, _MONOTONIC_DENOMINATOR - first]) / _MONOTONIC_DENOMINATOR
            token = Probabilities.from_items(zip(classes, shares.tolist(), strict=False))
            roundings = [(token, self._code.length_bits(token))]
        else:
            smoothed = (counts + _PRIOR_ROWS * self._prior).tolist()
            roundings = self._code.list_roundings(dict(zip(classes, smoothed, strict=True)))
        count_by_label, total = (
            dict(zip(classes, counts.tolist(), strict=True)),
            float(counts.sum()),
        )
        return [
            FittedOutput(
                token,
                total / 2
                + sum(
                    share * (total * share / 2 - count_by_label[label])
                    for label, share in token.list_items()
                ),
                bits,
            )
            for token, bits in roundings
        ]

    def _list_numbers(self, row_loss: ResidualRowLoss, clipped: Float64Array) -> list[FittedOutput]:
        code = self._code
        assert isinstance(code, NumericOutputCode)
        if not len(clipped):
            clipped, row_loss = self._targets.values[:1], row_loss.take_rows(np.empty(0, np.int64))
        weights = (
            row_loss.weights if row_loss.weights is not None and row_loss.weights.any() else None
        )
        if row_loss.power == 2 or self._is_monotonic:
            centre = (
                float(np.average(clipped, weights=weights))
                if np.ptp(clipped)
                else float(clipped[0])
            )
        else:
            centre = float(np.quantile(clipped, 0.5, weights=weights, method="inverted_cdf"))
        if self._is_monotonic:
            if self._grid is None:
                self._grid = code.list_values(_MONOTONIC_GRID_BITS).values
            value = float(self._grid[np.abs(self._grid - centre).argmin()])
            roundings: list[Any] = [(value, code.length_bits(code.make_token(value)))]
        else:
            roundings = code.list_roundings(centre, _MAX_OUTPUT_BITS)
        losses = row_loss.compute_losses(np.array([[float(value)] for value, _ in roundings])).sum(
            axis=1
        )
        return [
            FittedOutput(code.make_token(value), loss, bits)
            for (value, bits), loss in zip(roundings, losses.tolist(), strict=True)
        ]


def choose_output(outputs: list[FittedOutput], per_bit: float) -> FittedOutput:
    return min(outputs, key=lambda output: (output.loss + per_bit * output.bits, output.bits))


def list_constant_programs(problem: SearchProblem, symbol: str) -> list[Solution]:
    """Return the best constants, in a rule that derives a single output or a single REAL."""
    code = ProgramCode(problem.code.rules, symbol, problem.code.vocabulary)
    outputs = problem.conditions.get_cached(
        "constants", None, lambda: OutputFitter(problem).list_outputs(np.arange(problem.n_rows))
    )
    return [
        Solution(loss, code.length_bits(Program((token,))), 0, (token,))
        for token, loss, _ in outputs
    ]
