"""Fitting a program's constants to the task's loss, and rounding them to short decimals."""

from collections.abc import Iterator
from math import isfinite, sqrt
from typing import NamedTuple

import numpy as np

from mdlcode.grammar.tokens import ADD, MUL, Tokens, find_argument_indices, find_subtree_ends
from mdlcode.kernels.work_counter import WorkCounter
from mdlcode.search.engines.expression.archive import Draft
from mdlcode.search.engines.expression.least_squares import ROW_MULTIPLE
from mdlcode.search.engines.expression.sample import MISSING_LOSS, Sample
from mdlcode.search.engines.expression.tape import FitRows, decompose_qr
from mdlcode.search.engines.expression.token_tape import TokenTape
from mdlcode.search.engines.expression.variables import DIV, SUB
from mdlcode.utils.arrays import Float64Array
from mdlcode.vocabulary import Constant
from mdlcode.vocabulary.numeric_outputs import NumericOutputCode
from mdlcode.vocabulary.reals import MAX_DIGITS, normalise_number

# Iteratively reweighted least squares: more rounds approach the absolute loss more closely.
_N_REWEIGHTINGS, _STEPS_PER_REWEIGHTING = 5, 4
_MIN_RESIDUAL_FRACTION = 0.1  # of the median residual; limits the weight of a row
# The permitted change of the output per constant, in residuals: precision against length.
_MIN_TOLERANCE, _TOLERANCE_GROWTH, _MAX_TOLERANCE = 0.03, 4.0, 0.5
_WORK_PER_CONSTANT = 15_000
_NEUTRAL_OPERANDS = {MUL: (1, 1), DIV: (None, 1), ADD: (0, 0), SUB: (None, 0)}


class RoundedProgram(NamedTuple):
    tokens: Tokens
    sample_loss: float


class ConstantRounder:
    def __init__(self, sample: Sample, work: WorkCounter) -> None:
        self._sample, self._work = sample, work

    def generate_programs(self, draft: Draft, is_best: bool) -> Iterator[RoundedProgram]:
        """Yield `draft` with ever fewer digits. Only the best draft gets the coarsest ones."""
        sample = self._sample
        tape = TokenTape(draft.tokens, draft.constants, sample, len(sample.targets))
        # Leaving the domain on one row must cost more than a constant's residuals on all rows.
        missing_loss = MISSING_LOSS * sample.spread * sample.spread
        rows = FitRows(
            tape.inputs, np.empty((0, 0)), sample.targets, sample.weights, 0.0, missing_loss
        )
        for _ in range(_N_REWEIGHTINGS):
            weights, residual = self._compute_weights(
                tape.compute_derivatives(rows, self._work).values[-1]
            )
            rows = rows._replace(weights=weights)
            tape.fit_parameters(rows, _STEPS_PER_REWEIGHTING, self._work)
        triangle = decompose_qr(tape.compute_derivatives(rows, self._work).jacobian)[1]
        fitted, parameters = list(tape.parameters), list(tape.parameter_by_index.values())
        terminals = [draft.constants[index] for index in tape.parameter_by_index]
        tolerance, previous = _MIN_TOLERANCE * residual, None
        while tolerance < _MAX_TOLERANCE * (max(sample.spread, residual) if is_best else residual):
            values = self._round_values(
                [fitted[i] for i in parameters], terminals, triangle, tolerance
            )
            tolerance *= _TOLERANCE_GROWTH
            if values != previous:
                previous = values
                for parameter, value in zip(parameters, values, strict=True):
                    tape.parameters[parameter] = value
                losses = sample.row_loss.compute_losses(
                    tape.compute_derivatives(rows, self._work).values[-1]
                )
                tokens = tuple(
                    Constant(normalise_number(float(token.value)))
                    if isinstance(token, Constant)
                    else token
                    for token in tape.get_tokens()
                )
                yield RoundedProgram(tokens, float(losses[sample.is_real].sum()))

    def _compute_weights(self, predictions: Float64Array) -> tuple[Float64Array, float]:
        """Return weights of unit norm that approximate the loss, and the typical residual."""
        sample, row_loss = self._sample, self._sample.row_loss
        residuals = np.nan_to_num(abs(sample.targets - predictions), nan=sample.spread)
        typical = max(float(np.median(residuals) or residuals.mean()), sample.resolution)
        squares = sample.weights.copy()
        if row_loss.power == 1:
            squares *= typical / np.maximum(residuals, _MIN_RESIDUAL_FRACTION * typical)
        is_capped = residuals > (row_loss.cap if row_loss.power == 1 else sqrt(row_loss.cap))
        if 2 * is_capped.sum() < len(residuals) and squares[~is_capped].any():
            squares[is_capped] = 0
        return np.sqrt(squares / squares.sum()), typical

    def _round_values(
        self, values: list[float], terminals: list[str], triangle: Float64Array, limit: float
    ) -> list[float]:
        """Babai's nearest-plane rounding: each constant compensates for those rounded before it."""
        # Constants interact in the second order too. A ridge keeps each change small enough for
        # that to stay below `limit`, even where one constant could make up for another.
        norms = np.sqrt(np.square(triangle).sum(axis=0))
        ridge = np.nan_to_num(np.sqrt(limit * norms / np.abs(values)), posinf=0)
        padding = np.zeros((len(values), -2 * len(values) % ROW_MULTIPLE))
        rows = decompose_qr(np.hstack([triangle.T, np.diag(ridge), padding]))[1].tolist()
        rounded = list(values)
        self._work.used += _WORK_PER_CONSTANT * len(values)
        for index in reversed(range(len(values))):
            row, ideal = rows[index], values[index]
            error = sum(row[i] * (rounded[i] - values[i]) for i in range(index + 1, len(values)))
            if row[index] and isfinite(error / row[index]):
                ideal -= error / row[index]
            for value in self._generate_roundings(ideal, terminals[index]):
                rounded[index] = value
                if row[index] * abs(value - ideal) <= limit:
                    break
        return rounded

    def _generate_roundings(self, value: float, terminal: str) -> Iterator[float]:
        """Yield values that `terminal` can encode, shortest first."""
        output_code = self._sample.problem.code.vocabulary.output_code
        if terminal == "INT":
            yield float(round(value))
        elif terminal == "LABEL":
            assert isinstance(output_code, NumericOutputCode)
            yield from (float(rounding.value) for rounding in output_code.list_roundings(value))
        else:
            yield from (float(f"{value:.{n_decimals}e}") for n_decimals in range(MAX_DIGITS))


def remove_neutral_operands(tokens: Tokens) -> Tokens:
    """Replace 1 × a, a + 0 and the like with a."""
    ends = find_subtree_ends(tokens)
    removed: set[int] = set()
    for index, token in enumerate(tokens):
        neutrals = next((value for call, value in _NEUTRAL_OPERANDS.items() if call == token), ())
        for argument, neutral in zip(find_argument_indices(index, ends), neutrals, strict=False):
            if neutral is not None and tokens[argument] == Constant(neutral):
                removed |= {index, argument}
                break
    return tuple(token for index, token in enumerate(tokens) if index not in removed)
