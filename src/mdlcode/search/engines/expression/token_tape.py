"""Compiling any numeric program to a tape whose parameters are its adjustable constants."""

from collections.abc import Collection

import numpy as np

from mdlcode.grammar.tokens import Call, Tokens, find_argument_indices, find_subtree_ends
from mdlcode.search.engines.expression.evaluation import Op
from mdlcode.search.engines.expression.least_squares import Role
from mdlcode.search.engines.expression.sample import Sample
from mdlcode.search.engines.expression.tape import Tape
from mdlcode.utils.arrays import Float64Array
from mdlcode.vocabulary import Constant

_DIRECT_OPS = {
    op.name.lower(): op
    for op in (Op.ADD, Op.SUB, Op.MUL, Op.DIV, Op.MAX, Op.EXP, Op.LOG, Op.SIN, Op.COS)
}
_POWERS = {"square": 2.0, "sqrt": 0.5}


class TokenTape(Tape):
    """A subexpression that has no derivative, such as a condition, is evaluated as an input.

    Its constants are therefore fixed. `parameter_by_index` has the token indices of the others.
    """

    def __init__(
        self, tokens: Tokens, constant_indices: Collection[int], sample: Sample, n_rows: int
    ) -> None:
        super().__init__()
        self._tokens, self._ends = tokens, find_subtree_ends(tokens)
        self._constant_indices, self._sample, self._n_rows = constant_indices, sample, n_rows
        self._inputs: list[Float64Array] = []
        self.parameter_by_index: dict[int, int] = {}
        self._add_subtree(0, is_linear=True)
        self.inputs = np.array(self._inputs, np.float64).reshape(-1, n_rows)

    def get_tokens(self) -> Tokens:
        """Return the program with the current parameters."""
        tokens = list(self._tokens)
        for index, parameter in self.parameter_by_index.items():
            tokens[index] = Constant(self.parameters[parameter])
        return tuple(tokens)

    def _add_subtree(self, index: int, is_linear: bool) -> int:
        token = self._tokens[index]
        if isinstance(token, Constant):
            if index not in self._constant_indices:
                return self._add_constant(float(token.value))
            self.parameter_by_index[index] = len(self.parameters)
            return self._add_constant(
                float(token.value), Role.LINEAR if is_linear else Role.COEFFICIENT
            )
        name = token.name if isinstance(token, Call) else ""
        arguments = find_argument_indices(index, self._ends)
        if name in _DIRECT_OPS:
            first_is_linear = is_linear and name in ("add", "sub", "mul", "div")
            is_sum = is_linear and name in ("add", "sub")
            operands = map(self._add_subtree, arguments, (first_is_linear, is_sum))
            return self.add_node(_DIRECT_OPS[name], *operands)
        if name in _POWERS:
            return self._add_power(self._add_subtree(arguments[0], False), _POWERS[name])
        if name == "abs":
            return self._add_power(self._add_power(self._add_subtree(arguments[0], False), 2), 0.5)
        if name == "neg":
            return self._add_negation(self._add_subtree(arguments[0], is_linear))
        if name == "min":
            left, right = (self._add_negation(self._add_subtree(i, False)) for i in arguments)
            return self._add_negation(self.add_node(Op.MAX, left, right))
        if name in ("if", "fill"):
            values = self._evaluate_subtree(arguments[0])
            mask = values != 0 if name == "if" else np.isfinite(values)
            branches = (
                self.add_node(Op.MASK, self._add_subtree(branch, is_linear), self._add_input(rows))
                for branch, rows in zip(arguments[-2:], (1.0 * mask, 1.0 - mask), strict=True)
            )
            return self.add_node(Op.ADD, *branches)
        return self._add_input(self._evaluate_subtree(index))

    def _evaluate_subtree(self, index: int) -> Float64Array:
        tokens = self._tokens[index : self._ends[index]]
        values = self._sample.problem.conditions.evaluate_tokens(tokens, {})
        return np.full(self._n_rows, values) if np.ndim(values) == 0 else values[: self._n_rows]

    def _add_input(self, values: Float64Array) -> int:
        self._inputs.append(values)
        return self.add_node(Op.INPUT, index=len(self._inputs) - 1)

    def _add_constant(self, value: float, role: Role = Role.FROZEN) -> int:
        return self.add_parameter_node(Op.CONSTANT, (value,), (role,))

    def _add_power(self, base: int, power: float) -> int:
        return self.add_parameter_node(Op.POWER, (power,), (Role.FROZEN,), base)

    def _add_negation(self, node: int) -> int:
        return self.add_node(Op.MUL, node, self._add_constant(-1))
