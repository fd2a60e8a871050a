"""`mdlcode code`: the coding-theory workbench."""

from collections.abc import Callable

import typer

from mdlcode.cli.code import codes, exercises, messages, models, sources

command = typer.Typer(
    no_args_is_help=True, help="Check, build, measure and use source codes, and set exercises."
)

_SUBCOMMANDS: dict[str, Callable[..., None]] = {
    "check": codes.check_code,
    "lengths": codes.build_from_lengths,
    "build": sources.build_code,
    "integers": codes.list_integer_codewords,
    "measure": sources.measure_code,
    "compare": sources.compare_methods,
    "blocks": sources.tabulate_block_codes,
    "tunstall": models.build_tunstall_code,
    "markov": models.analyse_markov_source,
    "universal": models.measure_universal_codes,
    "order": models.select_order,
    "encode": messages.encode_message,
    "decode": messages.decode_stream,
    "tree": codes.draw_tree,
    "exercise": exercises.create_exercises,
    "mark": exercises.mark_answers,
}
# In these, an argument such as -1 must reach validation instead of being parsed as an option.
_NUMERIC_SUBCOMMANDS = {
    "lengths",
    "build",
    "integers",
    "measure",
    "compare",
    "blocks",
    "tunstall",
    "markov",
}

for _name, _function in _SUBCOMMANDS.items():
    _settings = {"ignore_unknown_options": _name in _NUMERIC_SUBCOMMANDS}
    command.command(_name, context_settings=_settings)(_function)
