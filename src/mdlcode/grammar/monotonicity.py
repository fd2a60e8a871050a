"""A proof from a program's structure that its output is monotone in a column, for all inputs."""

from collections.abc import Iterable
from math import inf
from typing import NamedTuple

from mdlcode.grammar.tokens import Call, Tokens, fold_tokens
from mdlcode.tables import Scalar, format_scalar
from mdlcode.vocabulary import ColumnValue, Constant, Cut, Label, Missing, Probabilities

# The direction in which each argument moves the result of a primitive.
_ARGUMENT_SIGNS = {
    **dict.fromkeys(("and", "or", "add", "min", "max"), (1, 1)),
    **dict.fromkeys(("sub", "ge", "gt"), (1, -1)),
    **dict.fromkeys(("le", "lt"), (-1, 1)),
    **dict.fromkeys(("not", "neg"), (-1,)),
    **dict.fromkeys(("exp", "log", "sqrt"), (1,)),
    "fill": (1, 1),
}


class _Behaviour(NamedTuple):
    """Whether an expression may rise or fall as the column rises, and the range of its value."""

    may_rise: bool = False
    may_fall: bool = False
    low: float = -inf
    high: float = inf


def count_monotonicity_faults(
    tokens: Tokens, column: str, sign: int, pos_label: Scalar | None
) -> int:
    """Return 0 if the output provably never moves against `sign`, and else a measure of how badly.

    The output is the number, the probability of `pos_label`, or 1 where that is the label.
    """
    n_reads = sum(getattr(token, "column", None) == column for token in tokens)
    if not n_reads:
        return 0

    def describe_token(index: int, arguments: list[_Behaviour]) -> _Behaviour:
        token = tokens[index]
        if isinstance(token, Call):
            return _describe_call(token.name, arguments)
        if isinstance(token, Constant | Label | Probabilities):
            value = _get_output_value(token, pos_label)
            return _Behaviour(low=value, high=value)
        if token.column != column or isinstance(token, Missing):
            return _Behaviour()
        if isinstance(token, Cut):
            return _Behaviour(token.op == ">", token.op == "<=")
        return _Behaviour(True, not isinstance(token, ColumnValue))

    behaviour = fold_tokens(tokens, describe_token)
    return n_reads if (behaviour.may_fall if sign > 0 else behaviour.may_rise) else 0


def _get_output_value(token: Constant | Label | Probabilities, pos_label: Scalar | None) -> float:
    if isinstance(token, Constant):
        return float(token.value)
    items = token.list_items() if isinstance(token, Probabilities) else [(token.value, 1.0)]
    return sum(share for label, share in items if format_scalar(label) == format_scalar(pos_label))


def _describe_call(name: str, arguments: list[_Behaviour]) -> _Behaviour:
    if name in ("if", "logistic"):
        _, first, second = arguments
        sign = 1 if first.low >= second.high else -1 if first.high <= second.low else None
        if first.low == first.high == second.low == second.high:
            sign = 0
        directions = _combine_directions(arguments, (sign, 1, 1))
        return _Behaviour(*directions, min(first.low, second.low), max(first.high, second.high))
    signs: Iterable[int | None] = _ARGUMENT_SIGNS.get(name, [None] * len(arguments))
    if name == "mul":
        signs = [
            1 if other.low >= 0 else -1 if other.high <= 0 else None for other in arguments[::-1]
        ]
    return _Behaviour(*_combine_directions(arguments, signs))


def _combine_directions(
    arguments: list[_Behaviour], signs: Iterable[int | None]
) -> tuple[bool, bool]:
    """A sign of None means that the argument can move the result either way."""
    may_rise = may_fall = False
    for argument, sign in zip(arguments, signs, strict=True):
        if sign in (1, None):
            may_rise, may_fall = may_rise or argument.may_rise, may_fall or argument.may_fall
        if sign in (-1, None):
            may_rise, may_fall = may_rise or argument.may_fall, may_fall or argument.may_rise
    return may_rise, may_fall
