"""Refitting each output of a program to the rows that it decides."""

from dataclasses import replace
from typing import Any, NamedTuple, cast

import numpy as np

from mdlcode.grammar import Program
from mdlcode.grammar.monotonicity import count_monotonicity_faults
from mdlcode.grammar.tokens import AnyToken, Tokens
from mdlcode.search.constraints import Constraints
from mdlcode.search.engines.outputs import OutputFitter
from mdlcode.search.problem import SearchProblem
from mdlcode.utils.arrays import Mask


class RefittedProgram(NamedTuple):
    tokens: Tokens
    loss: float
    output_bits: int


class LeafFitter:
    def __init__(self, problem: SearchProblem) -> None:
        self._problem = problem
        self._output_fitter = OutputFitter(replace(problem, constraints=Constraints()))

    def refit_outputs(self, tokens: Tokens, indices: list[int], per_bit: float) -> RefittedProgram:
        """Replace the outputs at `indices` by the best roundings that keep `monotonic`.

        An output with no such rounding is kept, so a monotonic program stays monotonic.
        """
        problem, refitted = self._problem, list(tokens)
        overrides = {index: np.int32(index) for index in indices}
        deciding = problem.conditions.evaluate_tokens(tokens, {}, overrides)
        deciding = np.broadcast_to(deciding, problem.n_rows)
        choices = {index: self._rank_outputs(deciding == index, per_bit) for index in indices}
        # Moving one output can free an earlier one, which the second pass then moves.
        for index in [*indices, *reversed(indices)]:
            previous = refitted[index]
            for output in [*choices[index], previous]:
                refitted[index] = output
                if output == previous or self._is_monotonic(refitted):
                    break
        code, program = problem.code.vocabulary.output_code, Program(tuple(refitted))
        masks = problem.conditions.get_masks_by_index(program.tokens)
        loss = float(problem.compute_row_losses(program, masks).sum())
        bits = sum(code.length_bits(cast(Any, refitted[index])) for index in indices)
        return RefittedProgram(program.tokens, loss, bits)

    def _rank_outputs(self, is_decided: Mask, per_bit: float) -> list[AnyToken]:
        outputs = self._output_fitter.list_outputs(np.flatnonzero(is_decided))
        outputs.sort(key=lambda output: (output.loss + per_bit * output.bits, output.bits))
        return [output.token for output in outputs]

    def _is_monotonic(self, tokens: list[AnyToken]) -> bool:
        constraints = self._problem.constraints
        return not any(
            count_monotonicity_faults(tuple(tokens), column, sign, constraints.pos_label)
            for column, sign in (constraints.monotonic or {}).items()
        )
