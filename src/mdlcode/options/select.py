"""The options that decide what is searched for and what is certified."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass
from functools import partial
from math import inf
from typing import Any

from mdlcode.errors import MDLCodeError
from mdlcode.options.dataset import DatasetOptions
from mdlcode.options.declaration import accept_choices, declare_option
from mdlcode.utils.memory_size import parse_memory_size
from mdlcode.utils.validation import check_count, check_fraction, check_number

RULE_NAMES = ("mdl", "tight", "compress")

_MAX_PENALTY = 1e15
_MAX_THREADS = 4096


@dataclass(frozen=True)
class Penalty:
    """A rule that minimises errors + per_bit·length_bits + per_branch·n_branches.

    The bound is as valid as under the MDL objective.
    """

    per_bit: float = 0
    per_branch: float = 0

    def __post_init__(self) -> None:
        for name in ("per_bit", "per_branch"):
            object.__setattr__(self, name, check_number(name, getattr(self, name), 0, _MAX_PENALTY))


def _check_rule(name: str, value: Any) -> Any:
    return value if isinstance(value, Penalty) else accept_choices(RULE_NAMES)(name, value)


def _check_time_limit(name: str, value: Any) -> float:
    return inf if value == inf else check_number(name, value)


def _check_n_jobs(name: str, value: Any) -> int:
    if (n_jobs := check_count(name, value, -_MAX_THREADS, _MAX_THREADS)) == 0:
        raise MDLCodeError(f"{name} must not be 0. Use -1 for every core.")
    return n_jobs


def _check_memory_limit(name: str, value: Any) -> Any:
    parse_memory_size(value, name)
    return value


def _check_monotonic(name: str, value: Any) -> dict[Any, int] | None:
    if not isinstance(value, Mapping) or any(sign not in (-1, 0, 1) for sign in value.values()):
        raise MDLCodeError(
            f"{name} must map column names to 1 (never falls) or -1 (never rises), not {value!r}."
        )
    return {column: int(sign) for column, sign in value.items() if sign} or None


def _parse_monotonic(texts: list[str]) -> dict[str, int]:
    signs: dict[str, int] = {}
    for text in texts:
        if text.lstrip().startswith("{"):
            with suppress(ValueError, RecursionError):
                signs |= json.loads(text)
                continue
        column, _, sign = text.rpartition("=")
        if not column or sign.strip() not in ("1", "+1", "-1"):
            raise MDLCodeError(f"--monotonic takes COLUMN=1 or COLUMN=-1, not {text!r}.")
        signs[column] = int(sign)
    return signs


def _declare_rate(help_text: str) -> Any:
    return declare_option(None, help_text, check_fraction, flag_type=float)


def _declare_limit(help_text: str, minimum: int) -> Any:
    return declare_option(None, help_text, partial(check_count, low=minimum), flag_type=int)


@dataclass(eq=False, repr=False)
class SelectOptions(DatasetOptions):
    """Every option of `mdlcode.select`. docs/reference.md describes them."""

    grammar: Any = declare_option(
        "auto", "The class of programs: auto, tree, rule_list, scorecard, ... or a grammar file."
    )
    _: KW_ONLY
    rule: str | Penalty | None = declare_option(
        None,
        "mdl: the shortest good program, the default for classification. tight: the lowest "
        "bound, the default for regression. compress: accuracy.",
        _check_rule,
    )
    loss: Any = declare_option(
        None,
        'balanced, brier, or costs as JSON or in a JSON file: {"true": {"predicted": 5}}. For '
        "regression, absolute (the default) or squared.",
    )
    delta: float = declare_option(
        0.05, "The probability that the bound may fail.", check_fraction, flag_type=float
    )
    coverage: float = declare_option(
        0.9,
        "Regression: the fraction of new rows that the prediction interval covers.",
        check_fraction,
        flag_type=float,
    )
    pos_label: Any = declare_option(
        None,
        "The label that scores, monotonic and the next three options refer to.",
        metavar="LABEL",
    )
    min_recall: float | None = _declare_rate("Certify at least this recall of pos_label.")
    min_precision: float | None = _declare_rate("Certify at least this precision of pos_label.")
    max_false_positive_rate: float | None = _declare_rate(
        "Certify at most this false positive rate."
    )
    max_size: int | None = _declare_limit(
        "The maximum number of conditions and numeric terms in the program.", 0
    )
    min_samples_leaf: int | None = _declare_limit(
        "The minimum number of training rows in a leaf or rule.", 1
    )
    monotonic: Mapping[Any, int] | None = declare_option(
        None,
        "Columns in which the score of pos_label, or the prediction, never falls (1) or never "
        "rises (-1), as in debt=1.",
        _check_monotonic,
        flag_type=list[str],
        parse_flag=_parse_monotonic,
        metavar="COLUMN=SIGN",
    )
    max_depth: int | None = _declare_limit("The maximum depth of a tree.", 0)
    max_conditions: int | None = _declare_limit(
        "The maximum number of conditions in one rule or scorecard.", 1
    )
    time_limit: float | None = declare_option(
        None,
        "Seconds of search; inf runs until optimality is proved. By default the search stops "
        "after a fixed amount of counted work.",
        _check_time_limit,
        flag_type=float,
    )
    n_jobs: int | None = declare_option(
        None,
        "Threads: -1 is every core, -2 all but one. The result does not depend on it.",
        _check_n_jobs,
        flag_type=int,
    )
    memory_limit: str | None = declare_option(
        None,
        "Such as 2GB. A larger table is streamed in a few passes.",
        _check_memory_limit,
        metavar="SIZE",
    )
    scheduler: str | None = declare_option(
        None, "The address of a Dask scheduler, for a table in many files.", metavar="ADDRESS"
    )
    progress: bool | None = declare_option(
        None, "Whether to show a progress bar. By default, on a terminal.", flag_type=None
    )
