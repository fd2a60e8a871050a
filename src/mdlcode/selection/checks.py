"""The result of `verify`, and the comparison of stored with recomputed values."""

from math import isclose
from textwrap import fill
from typing import Any

import msgspec
from msgspec.structs import astuple

from mdlcode.model.certificate_text import WIDTH
from mdlcode.tables import format_scalar
from mdlcode.vocabulary import Label


class Check(msgspec.Struct, frozen=True):
    name: str
    passed: bool
    detail: str


class Verification(msgspec.Struct, frozen=True):
    """It is true if every check passed. `unchecked` lists what no table can show."""

    verified: bool
    checks: list[Check]
    unchecked: list[str]

    def __bool__(self) -> bool:
        return self.verified

    def __str__(self) -> str:
        lines = []
        for check in self.checks:
            heading = f"{'ok' if check.passed else 'FAILED':8}{check.name:12}"
            lines.append(
                fill(check.detail, WIDTH, initial_indent=heading, subsequent_indent=" " * 20)
            )
        verdict = (
            "Verified: the model follows" if self else "Not verified: the model does not follow"
        )
        lines += ["", f"{verdict} from this table.", "", "What cannot be checked:"]
        return "\n".join(
            [
                *lines,
                *(
                    fill(text, WIDTH, initial_indent="- ", subsequent_indent="  ")
                    for text in self.unchecked
                ),
            ]
        )


def compare_fields(name: str, detail: str, stored: Any, actual: Any, field_names: str) -> Check:
    """Pass with `detail` if the space-separated fields agree, or else name those that differ."""
    differences = [
        f"The file gives {field_name} as {getattr(stored, field_name)}, and the table as {value}."
        if isinstance(value := getattr(actual, field_name), int | float)
        else f"The table does not give the file's {field_name}."
        for field_name in field_names.split()
        if not is_equivalent(getattr(stored, field_name), getattr(actual, field_name))
    ]
    return Check(name, not differences, " ".join(differences) or detail)


def is_equivalent(stored: Any, actual: Any) -> bool:
    """Compare, allowing for rounding and for labels that were read as text on one side only."""
    if isinstance(stored, Label) and isinstance(actual, Label):
        return format_scalar(stored.value) == format_scalar(actual.value)
    if isinstance(stored, msgspec.Struct) and type(actual) is type(stored):
        return is_equivalent(astuple(stored), astuple(actual))
    if isinstance(stored, list | tuple) and isinstance(actual, list | tuple):
        return len(stored) == len(actual) and all(map(is_equivalent, stored, actual))
    if isinstance(stored, dict) and isinstance(actual, dict):
        return is_equivalent(list(stored.items()), list(actual.items()))
    if isinstance(stored, str) or isinstance(actual, str):
        return format_scalar(stored) == format_scalar(actual)
    if isinstance(stored, float) and isinstance(actual, int | float):
        return isclose(stored, actual, rel_tol=1e-9)
    return bool(stored == actual)
