"""The operations that programs call: their types, and their vectorised implementations."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from typing import Any

import numpy as np

from mdlcode.errors import MDLCodeError, suggest_name
from mdlcode.utils.portable_exp import compute_exp


class ValueType(Enum):
    """The static type of an expression. A probability vector has the type LABEL."""

    LABEL = "label"
    BOOLEAN = "Boolean"
    NUMBER = "number"


@dataclass(frozen=True)
class Primitive:
    """A typed function of NumPy arrays. Each None in the signature is the same type variable."""

    name: str
    takes: tuple[ValueType | None, ...]
    gives: ValueType | None
    function: Callable[..., Any]


def _select_branch(condition: Any, when_true: Any, when_false: Any) -> Any:
    # Arithmetic is much faster than np.where, and is used wherever it is exact.
    if when_true.dtype.kind == "i":
        return when_false + condition * (when_true - when_false)
    if when_true.ndim == when_false.ndim == 0 and when_false == 0 < when_true < np.inf:
        return condition * when_true
    return np.where(condition, when_true, when_false)


def _mix_logistically(score: Any, when_high: Any, when_low: Any) -> Any:
    """Weigh numbers by the logistic function of `score`. Of two labels, take the heavier."""
    if when_high.dtype.kind != "f":
        return _select_branch(score >= 0, when_high, when_low)
    return when_low + (when_high - when_low) / (1 + compute_exp(-np.clip(score, -700, 700)))


def _fill_missing(values: Any, default: Any) -> Any:
    return np.where(np.isfinite(values), values, default)


def mask_non_finite(values: Any) -> Any:
    """Replace infinities with NaN, the missing number."""
    return np.where(np.isfinite(values), values, np.nan)


def _make_arithmetic_primitive(name: str, function: np.ufunc) -> Primitive:
    """Wrap `function` so that overflow and domain errors give a missing number."""

    def evaluate_finite(*operands: Any) -> Any:
        return mask_non_finite(function(*operands))

    return Primitive(name, (_NUMBER,) * function.nin, _NUMBER, evaluate_finite)


_BOOLEAN, _NUMBER = ValueType.BOOLEAN, ValueType.NUMBER
_LOGIC = {"and": np.logical_and, "or": np.logical_or, "xor": np.logical_xor}
_COMPARISONS = {
    "eq": np.equal,
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
}
_ARITHMETIC: dict[str, np.ufunc] = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "mod": np.mod,
    "min": np.minimum,
    "max": np.maximum,
    "sqrt": np.sqrt,
    "exp": np.exp,
    "log": np.log,
    "sin": np.sin,
    "cos": np.cos,
    "square": np.square,
}

PRIMITIVES = {
    primitive.name: primitive
    for primitive in (
        Primitive("if", (_BOOLEAN, None, None), None, _select_branch),
        Primitive("logistic", (_NUMBER, None, None), None, _mix_logistically),
        Primitive("fill", (_NUMBER, _NUMBER), _NUMBER, _fill_missing),
        Primitive("not", (_BOOLEAN,), _BOOLEAN, np.logical_not),
        Primitive("neg", (_NUMBER,), _NUMBER, np.negative),
        Primitive("abs", (_NUMBER,), _NUMBER, np.abs),
        *(Primitive(name, (_BOOLEAN,) * 2, _BOOLEAN, ufunc) for name, ufunc in _LOGIC.items()),
        *(Primitive(name, (_NUMBER,) * 2, _BOOLEAN, ufunc) for name, ufunc in _COMPARISONS.items()),
        *(_make_arithmetic_primitive(name, ufunc) for name, ufunc in _ARITHMETIC.items()),
    )
}
BUILT_IN_PRIMITIVES = frozenset(PRIMITIVES)


class UnknownPrimitiveError(MDLCodeError):
    """A grammar or a model names a primitive that has not been registered."""


def get_primitive(name: str) -> Primitive:
    if name not in PRIMITIVES:
        raise UnknownPrimitiveError(
            f"There is no primitive {name!r}. {suggest_name(name, PRIMITIVES)} "
            "If it is your own, call mdlcode.register_primitive first."
        )
    return PRIMITIVES[name]


def get_argument_types(name: str, result_type: ValueType) -> list[ValueType]:
    """Return the argument types of a primitive, with `result_type` for its type variable."""
    return [value_type or result_type for value_type in get_primitive(name).takes]
