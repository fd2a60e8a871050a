"""`mdlcode bound`: evaluate one formula or all that apply, or solve a bound for m."""

import json
import textwrap
from dataclasses import dataclass
from math import inf
from typing import Annotated, Any

import typer

from mdlcode.bounds import solve_for_m
from mdlcode.bounds.catalogue import REQUIRED, Formula, find_formula, is_applicable, list_formulas
from mdlcode.bounds.parameter_help import describe_parameter
from mdlcode.cli.bound_arguments import format_option, parse_arguments, parse_value
from mdlcode.cli.output import print_text
from mdlcode.errors import MDLCodeError, suggest_name
from mdlcode.utils.formatting import format_rounded_up

# Formula parameters arrive as extra arguments, so a new formula needs no new option. Help is an
# ordinary flag, because its text depends on the formula.
_CONTEXT_SETTINGS = {
    "ignore_unknown_options": True,
    "allow_interspersed_args": True,
    "help_option_names": [],
}
# Only formulas of `coding` and `online` take these, and those packages are slower to import.
_EXTERNAL_PARAMETERS = {"lengths", "probs", "concepts"}
_LINE_WIDTH = 96
_NAME_WIDTH = 26
_DESCRIPTION_INDENT = 39

# The JSON object of one evaluated formula.
_Entry = dict[str, Any]


@dataclass(frozen=True)
class _Request:
    """Formula arguments and, when solving for m, the target bound and optional error rate."""

    arguments: dict[str, Any]
    target: float | None
    error_rate: float | None

    @property
    def effective_arguments(self) -> dict[str, Any]:
        """`arguments`, with placeholders for those that solving for m supplies."""
        placeholders: dict[str, Any] = {} if self.target is None else {"m": 1}
        if self.error_rate is not None:
            placeholders["errors"] = self.error_rate
        return placeholders | self.arguments


def _run_command(
    context: typer.Context,
    tokens: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[FORMULA] --NAME VALUE ...",
            help="A formula and its arguments. Lists take commas: --errors 90,20.",
        ),
    ] = None,
    solve_m: Annotated[
        str | None,
        typer.Option(metavar="TARGET", help="Find the least m with a bound of at most TARGET."),
    ] = None,
    error_rate: Annotated[
        str | None,
        typer.Option(metavar="RATE", help="With --solve-m: the fraction of rows that are errors."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    show_help: Annotated[
        bool, typer.Option("--help", "-h", help="Show this message, or the help of FORMULA.")
    ] = False,
) -> None:
    """Compute a bound, a sample size or a dimension.

    With no formula, shows all that apply to the arguments. With nothing, lists the formulas.

    Example: mdlcode bound binomial --errors 20 --m 200 --bits 60 --delta 0.05
    """
    name, arguments = parse_arguments(tokens or [])
    if show_help and name is None:
        print_text(context.get_help())
        return
    formulas = _load_formulas(arguments)
    if show_help and name is not None:
        print_text(_format_help(find_formula(name, formulas)))
        return
    if error_rate is not None and solve_m is None:
        raise MDLCodeError("--error-rate requires --solve-m. With a known m, give --errors.")
    request = _Request(
        arguments,
        target=None if solve_m is None else parse_value("solve_m", solve_m),
        error_rate=None if error_rate is None else parse_value("error_rate", error_rate),
    )
    if name is not None:
        entry = _evaluate_named_formula(find_formula(name, formulas), request)
        json_value, text = entry, _format_entry(entry)
    elif arguments or solve_m is not None:
        entries = _evaluate_applicable_formulas(formulas, request)
        json_value, text = {"results": entries}, _format_entries(entries)
    else:
        json_value = {formula.name: _format_usage(formula) for formula in formulas}
        text = "\n".join(f"{key:{_NAME_WIDTH - 1}} {usage}" for key, usage in json_value.items())
    print_text(json.dumps(json_value, default=float) if as_json else text)


def _load_formulas(arguments: dict[str, Any]) -> list[Formula]:
    if arguments and not arguments.keys() & _EXTERNAL_PARAMETERS:
        return list_formulas()
    from mdlcode.coding import entropy, kraft_sum, shannon_lengths
    from mdlcode.online import littlestone_dim

    external_functions = (kraft_sum, shannon_lengths, entropy, littlestone_dim)
    return list_formulas() + [Formula(function) for function in external_functions]


def _evaluate_formula(formula: Formula, request: _Request) -> _Entry:
    arguments = formula.bind_arguments(request.arguments)
    entry: _Entry = {"formula": formula.name, "args": arguments}
    if request.target is None:
        entry["value"] = formula.function(**arguments)
    else:
        error_rate = request.error_rate if "errors" in formula.defaults else None
        m = solve_for_m(formula.function, request.target, error_rate=error_rate, **arguments)
        entry |= {"target": request.target, "error_rate": error_rate, "m": m, "value": m}
    if entry["value"] == inf:
        raise MDLCodeError(f"{formula.name} is above 10^308 for these arguments.")
    return entry | {"gives": formula.summary, "assumes": formula.assumptions}


def _evaluate_named_formula(formula: Formula, request: _Request) -> _Entry:
    if request.target is not None and not formula.is_solvable_for_m:
        raise MDLCodeError(f"--solve-m does not apply: {formula.name} does not decrease with m.")
    usage = _format_usage(formula)
    for name in request.effective_arguments:
        if name not in formula.defaults:
            raise MDLCodeError(f"{formula.name} has no {format_option(name)}. It takes {usage}.")
    if missing := formula.list_missing_parameters(request.effective_arguments):
        missing_options = ", ".join(map(format_option, missing))
        raise MDLCodeError(f"{formula.name} needs {missing_options}. It takes {usage}.")
    return _evaluate_formula(formula, request)


def _is_selected(formula: Formula, request: _Request) -> bool:
    if not is_applicable(formula, request.effective_arguments):
        return False
    if request.target is None:
        return True
    # A gap excludes the sample error, so with errors its m answers a different question.
    is_total_bound = formula.name.endswith("_bound")
    has_errors = "errors" in request.effective_arguments
    return formula.is_solvable_for_m and (is_total_bound or not has_errors)


def _evaluate_applicable_formulas(formulas: list[Formula], request: _Request) -> list[_Entry]:
    options = sorted({format_option(name) for formula in formulas for name in formula.defaults})
    for option in map(format_option, request.arguments):
        if option not in options:
            raise MDLCodeError(f"No formula takes {option}. {suggest_name(option, options)}")
    entries, errors = [], []
    for formula in formulas:
        if _is_selected(formula, request):
            try:
                entries.append(_evaluate_formula(formula, request))
            except MDLCodeError as error:
                errors.append(error)
    used_names = {name for entry in entries for name in entry["args"]}
    unused_options = [format_option(name) for name in request.arguments if name not in used_names]
    if errors and (unused_options or not entries):
        raise errors[0]
    if not entries:
        raise MDLCodeError("No formula has all its required arguments. `mdlcode bound` lists them.")
    if unused_options:
        print_text(f"warning: no formula here uses {', '.join(unused_options)}.", stderr=True)
    return entries


def _format_usage(formula: Formula) -> str:
    parts = []
    for name, default in formula.defaults.items():
        option = format_option(name)
        if default is REQUIRED:
            parts.append(option)
        else:
            parts.append(f"[{option} {default}]" if default else f"[{option}]")
    return " ".join(parts)


def _format_columns(heading: str, description: str, indent: int) -> str:
    return textwrap.fill(
        description,
        _LINE_WIDTH,
        initial_indent=f"{heading:{indent - 1}} ",
        subsequent_indent=" " * indent,
        break_on_hyphens=False,
    )


def _format_help(formula: Formula) -> str:
    description_by_option = {}
    for name, default in formula.defaults.items():
        option = f"{format_option(name)} {'LIST' if formula.is_list_parameter(name) else 'VALUE'}"
        suffix = {REQUIRED: "[required]", None: ""}.get(default, f"[default: {default}]")
        description_by_option[option] = f"{describe_parameter(formula.name, name)} {suffix}"
    if formula.is_solvable_for_m:
        description_by_option["--solve-m TARGET"] = "Find the least m with a value ≤ TARGET."
    description_by_option["--json"] = "Print one JSON object."
    paragraphs = [
        textwrap.fill(text, _LINE_WIDTH, break_on_hyphens=False)
        for text in (formula.summary, formula.assumptions)
        if text
    ]
    option_lines = [
        _format_columns(f"  {option}", description, _NAME_WIDTH + 2)
        for option, description in description_by_option.items()
    ]
    usage = f"Usage: mdlcode bound {formula.name} {_format_usage(formula)}"
    return "\n\n".join([usage, *paragraphs, "\n".join(["Options:", *option_lines])])


def _format_value(entry: _Entry) -> str:
    value = entry["value"]
    if "target" in entry:
        return f"m = {value}"
    return format_rounded_up(value, 6) if isinstance(value, float) else str(value)


def _format_entry(entry: _Entry) -> str:
    arguments = ", ".join(f"{name}={value}" for name, value in entry["args"].items())
    relation = f"≤ {entry['target']:g} at" if "target" in entry else "="
    description = textwrap.fill(f"{entry['gives']} {entry['assumes']}", _LINE_WIDTH)
    return f"{entry['formula']}({arguments}) {relation} {_format_value(entry)}\n{description}"


def _format_entries(entries: list[_Entry]) -> str:
    lines = [
        _format_columns(
            f"{entry['formula']:{_NAME_WIDTH - 1}} {_format_value(entry)}",
            f"{entry['gives']} {entry['assumes']}",
            _DESCRIPTION_INDENT,
        )
        for entry in entries
    ]
    if deltas := [entry["args"]["delta"] for entry in entries if "delta" in entry["args"]]:
        footer = (
            f"Each fails with probability at most {deltas[0]}. "
            "To report the smallest of several bounds, split delta among them."
        )
        if any(entry["formula"] == "kl_bound" for entry in entries):
            footer += " The mdl, hoeffding, kl and binomial bounds count as one."
        lines += ["", textwrap.fill(footer, _LINE_WIDTH)]
    return "\n".join(lines)


command = typer.Typer(context_settings=_CONTEXT_SETTINGS, subcommand_metavar=" ")
command.callback(invoke_without_command=True)(_run_command)
