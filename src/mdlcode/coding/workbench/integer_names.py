"""Lookup of integer codes by the names that the command line accepts."""

import re
from collections.abc import Callable, Iterable

from mdlcode.coding.integers import (
    EliasDelta,
    EliasGamma,
    EliasOmega,
    Fibonacci,
    Golomb,
    IntegerCode,
    Rice,
    Unary,
)
from mdlcode.errors import MDLCodeError, suggest_name

_WITHOUT_PARAMETER: dict[str, Callable[[], IntegerCode]] = {
    "unary": Unary,
    "gamma": EliasGamma,
    "delta": EliasDelta,
    "omega": EliasOmega,
    "fibonacci": Fibonacci,
}
_WITH_PARAMETER = {"golomb": Golomb, "rice": Rice}
_NAME_PATTERN = re.compile(r"(?:elias[-_ ]?)?([a-z]+)(?:[-:=( ]?([0-9]{1,300})\)?)?")


def is_integer_code_name(text: str) -> bool:
    """Return whether `text` has the form of a code name, not of a list of codewords."""
    return _NAME_PATTERN.fullmatch(text.strip().lower()) is not None


def parse_integer_code(name: str, other_names: Iterable[str] = ()) -> IntegerCode:
    """Look up unary, gamma, delta, omega, fibonacci, golomb:DIVISOR or rice:K.

    The error for an unknown `name` may also suggest one of `other_names`.

    >>> parse_integer_code("Elias-gamma"), parse_integer_code("golomb:3")
    (EliasGamma(), Golomb(3))
    """
    match = _NAME_PATTERN.fullmatch(name.strip().lower())
    family, parameter = match.groups() if match else (name, None)
    if family in _WITH_PARAMETER:
        if parameter is None:
            raise MDLCodeError(f"The {family} code needs its parameter, as in {family}:3.")
        return _WITH_PARAMETER[family](int(parameter))
    if family not in _WITHOUT_PARAMETER:
        hint = suggest_name(family, [*_WITHOUT_PARAMETER, *_WITH_PARAMETER, *other_names])
        raise MDLCodeError(f"There is no code named {name!r}. {hint}")
    if parameter is not None:
        raise MDLCodeError(f"The {family} code takes no parameter.")
    return _WITHOUT_PARAMETER[family]()
