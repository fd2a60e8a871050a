"""Registration of user-defined primitives."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mdlcode.errors import MDLCodeError
from mdlcode.grammar.primitives import BUILT_IN_PRIMITIVES, PRIMITIVES, Primitive, ValueType
from mdlcode.utils.arrays import Array
from mdlcode.vocabulary.terms import KEYWORDS

MAX_ARGUMENTS = 8

_VALUE_TYPES: dict[Any, ValueType] = {float: ValueType.NUMBER, bool: ValueType.BOOLEAN}
_RESERVED_NAMES = KEYWORDS | {"use", "column"}
_N_PROBE_ROWS = 48  # more rows detect more faulty functions, at one call each


def register_primitive(
    name: str, function: Callable[..., Any], takes: Sequence[type], gives: type
) -> None:
    """Let grammars call a NumPy function by `name`. Each type is `float` or `bool`.

    `function` takes 1-D arrays of equal length and returns one. Each result must depend only on
    that row's arguments, or the bound does not hold; a function that violates this on probe rows
    is refused. A row with a missing argument gives a missing number, or false.

    A model file stores only the name, so register the same function before loading it.

    >>> register_primitive("hypot", np.hypot, takes=[float, float], gives=float)
    """
    if not (isinstance(name, str) and name.isidentifier()) or name in _RESERVED_NAMES:
        raise MDLCodeError(f"name must be an identifier that is not a keyword; got {name!r}.")
    if not callable(function):
        raise MDLCodeError(f"function must be callable; got {function!r}.")
    if not isinstance(takes, list | tuple) or not 1 <= len(takes) <= MAX_ARGUMENTS:
        raise MDLCodeError(f"takes must list 1 to {MAX_ARGUMENTS} types; got {takes!r}.")
    if not all(python_type is float or python_type is bool for python_type in (*takes, gives)):
        raise MDLCodeError(f"Each type must be float or bool; got {takes=}, {gives=}.")
    guarded = _GuardedFunction(name, function, gives)
    primitive = Primitive(name, tuple(map(_VALUE_TYPES.get, takes)), _VALUE_TYPES[gives], guarded)
    probe_columns = _make_probe_columns(takes)
    _check_row_independence(primitive, probe_columns)
    if name in BUILT_IN_PRIMITIVES:
        _check_equals_built_in(primitive, probe_columns)
    else:
        PRIMITIVES[name] = primitive


class _GuardedFunction:
    """Gives a user's function the broadcasting and missing values of the built-in primitives."""

    def __init__(self, name: str, function: Callable[..., Any], result_type: type) -> None:
        self._name, self._function, self._result_type = name, function, result_type

    def __call__(self, *operands: Any) -> Array:
        arrays = np.broadcast_arrays(*operands)
        # The function gets copies, which it may modify. Adding 0 also turns −0 into 0.
        columns = [
            array.flatten() if array.dtype == bool else array.ravel() + 0.0 for array in arrays
        ]
        is_present = ~np.any([np.isnan(column) for column in columns], axis=0)
        result = np.full(len(is_present), np.nan if self._result_type is float else False)
        if not is_present.all():
            columns = [column[is_present] for column in columns]
        if is_present.any():
            result[is_present] = self._call_function(columns)
        if self._result_type is float:
            result[np.isinf(result)] = np.nan
        return result.reshape(arrays[0].shape)

    def _call_function(self, columns: list[Array]) -> Array:
        try:
            with np.errstate(all="ignore"):
                result = np.asarray(self._function(*columns))
        except Exception as error:
            raise MDLCodeError(
                f"The primitive {self._name!r} failed on arrays: {type(error).__name__}: {error}"
            ) from error
        dtype_kinds = "b" if self._result_type is bool else "biuf"
        if result.shape != columns[0].shape or result.dtype.kind not in dtype_kinds:
            raise MDLCodeError(
                f"The primitive {self._name!r} must return one {self._result_type.__name__} for "
                f"each row. For {len(columns[0])} rows it returned {result.dtype} of shape "
                f"{result.shape}."
            )
        return result


def _make_probe_columns(takes: Sequence[type]) -> list[Array]:
    rng = np.random.default_rng(0)
    numbers = np.concatenate([np.arange(-3.0, 9), rng.normal(size=9), rng.lognormal(2, 2, 9)])
    return [
        rng.choice(numbers if python_type is float else [False, True], _N_PROBE_ROWS)
        for python_type in takes
    ]


def _check_row_independence(primitive: Primitive, columns: list[Array]) -> None:
    """Refuse a function that is random or reads other rows, such as x - x.mean()."""
    row_by_row = [primitive.function(*row) for row in zip(*columns, strict=True)]
    if not np.allclose(primitive.function(*columns), row_by_row, equal_nan=True):
        raise MDLCodeError(
            f"The primitive {primitive.name!r} gives different results row by row and on arrays, "
            "so no bound would hold. Make each result depend on its own row only."
        )


def _check_equals_built_in(primitive: Primitive, columns: list[Array]) -> None:
    """Refuse to redefine a built-in name, whose meaning stored models and exports depend on."""
    built_in = PRIMITIVES[primitive.name]
    with np.errstate(all="ignore"):
        if (primitive.takes, primitive.gives) == (built_in.takes, built_in.gives) and np.allclose(
            primitive.function(*columns), built_in.function(*columns), 1e-12, 0, equal_nan=True
        ):
            return
    raise MDLCodeError(
        f"{primitive.name!r} is a built-in primitive with a different definition. "
        "Register the function under another name."
    )
