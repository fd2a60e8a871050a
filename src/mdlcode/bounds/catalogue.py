"""The formulas by name: their parameters and assumptions, and which apply to given arguments."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from mdlcode import bounds
from mdlcode.errors import MDLCodeError, suggest_name

Arguments = Mapping[str, Any]

REQUIRED = ...
_NOT_FORMULAS = {"check_delta", "gibbs_posterior", "solve_for_m"}
_ZERO_ERROR_PREFIXES = ("consistent_", "realisable_", "blumer_", "recall_")
_MODULE_ORDER = (
    "occam",
    "posterior",
    "losses",
    "betting",
    "ranks",
    "uniform",
    "nonuniform",
    "capacity",
    "mistakes",
)


@dataclass(frozen=True)
class Formula:
    """A function whose docstring has a summary paragraph, then a paragraph of assumptions."""

    function: Callable[..., Any]

    @property
    def name(self) -> str:
        return self.function.__name__

    @property
    def summary(self) -> str:
        return self._get_paragraph(0)

    @property
    def assumptions(self) -> str:
        return self._get_paragraph(1)

    @property
    def defaults(self) -> dict[str, Any]:
        """The default of each parameter, or `REQUIRED`."""
        return {
            name: REQUIRED if parameter.default is parameter.empty else parameter.default
            for name, parameter in inspect.signature(self.function).parameters.items()
        }

    @property
    def is_solvable_for_m(self) -> bool:
        """Whether the value decreases with m."""
        return "m" in self.defaults and self.name not in ("mdl_cutoff_bits", "wilks_rank")

    def is_list_parameter(self, name: str) -> bool:
        annotation = str(inspect.signature(self.function).parameters[name].annotation)
        return "Sequence" in annotation or "Iterable" in annotation

    def list_missing_parameters(self, arguments: Arguments) -> list[str]:
        return [
            name
            for name, default in self.defaults.items()
            if default is REQUIRED and name not in arguments
        ]

    def bind_arguments(self, arguments: Arguments) -> dict[str, Any]:
        """Return the `arguments` that the formula takes, and the defaults of the others."""
        values = {name: arguments.get(name, default) for name, default in self.defaults.items()}
        return {
            name: [value] if self.is_list_parameter(name) and not isinstance(value, list) else value
            for name, value in values.items()
            if value not in (None, REQUIRED)
        }

    def _get_paragraph(self, index: int) -> str:
        paragraphs = [*(inspect.getdoc(self.function) or "").split(">>>")[0].split("\n\n"), ""]
        return " ".join(paragraphs[index].replace("`", "").split())


def list_formulas() -> list[Formula]:
    """Return the formulas of `mdlcode.bounds`, by module and then in source order."""

    def get_sort_key(function: Callable[..., Any]) -> tuple[int, int]:
        module_name = function.__module__.rpartition(".")[2]
        return _MODULE_ORDER.index(module_name), function.__code__.co_firstlineno

    functions = [getattr(bounds, name) for name in bounds.__all__ if name not in _NOT_FORMULAS]
    return [Formula(function) for function in sorted(functions, key=get_sort_key)]


def find_formula(name: str, formulas: Iterable[Formula]) -> Formula:
    """Look up `name`, ignoring case, hyphens for underscores and an omitted "_bound".

    >>> find_formula("Balanced-KL", list_formulas()).name
    'balanced_kl_bound'
    """
    formula_by_name = {formula.name: formula for formula in formulas}
    key = name.strip().casefold().replace("-", "_")
    if formula := formula_by_name.get(key) or formula_by_name.get(f"{key}_bound"):
        return formula
    raise MDLCodeError(f"There is no formula named {name!r}. {suggest_name(key, formula_by_name)}")


def is_applicable(formula: Formula, arguments: Arguments) -> bool:
    """Whether `formula` has its required arguments, and no other contradicts its assumptions.

    >>> arguments = {"errors": 3, "m": 100, "bits": 8}
    >>> [formula.name for formula in list_formulas() if is_applicable(formula, arguments)]
    ['mdl_bound', 'hoeffding_bound', 'kl_bound', 'binomial_bound', 'mdl_oracle_gap']
    """
    parameters = formula.defaults.keys()
    if formula.list_missing_parameters(arguments):
        return False
    for name, value in arguments.items():
        if name in parameters and isinstance(value, list) and not formula.is_list_parameter(name):
            return False
    has_errors = any(arguments.get(name) for name in ("errors", "error_rate", "total_cost"))
    if has_errors and formula.name.startswith(_ZERO_ERROR_PREFIXES):
        return False
    if formula.name == "holdout_bound":
        # Any other argument describes a choice that was made on these rows.
        return not any(value for name, value in arguments.items() if name not in parameters)
    if "bits" in parameters and "rows" not in parameters and arguments.get("rows"):
        return False
    if "kind" in parameters:
        return "n" in arguments
    # One class of a union may not use all of δ.
    return not ("n" in arguments and "delta" in parameters and parameters & {"d", "size"})
