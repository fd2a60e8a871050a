"""Command-line flags, generated from the declarations in `mdlcode.options`."""

from collections.abc import Callable, Iterable
from functools import wraps
from inspect import Parameter
from typing import Annotated, Any

import typer

from mdlcode.options import DatasetOptions, Option, list_options
from mdlcode.options.declaration import Options, replace_var_keyword

Command = Callable[..., None]


def add_option_flags(
    options_type: type[Options], names: Iterable[str] = ()
) -> Callable[[Command], Command]:
    """Give a command a flag for each option. Its ``**options`` receives those that were passed."""
    declared = list_options(options_type)
    options = {name: declared[name] for name in names or declared if declared[name].flag_type}

    def decorate_command(command: Command) -> Command:
        @wraps(command)
        def run_command(**arguments: Any) -> None:
            for name, option in options.items():
                if (value := arguments.pop(name)) is not None:
                    arguments[name] = option.parse_flag(value) if option.parse_flag else value
            command(**arguments)

        parameters = [_create_parameter(name, option) for name, option in options.items()]
        replace_var_keyword(run_command, parameters)
        run_command.__annotations__ = command.__annotations__ | {
            item.name: item.annotation for item in parameters
        }
        return run_command

    return decorate_command


def _create_parameter(name: str, option: Option) -> Parameter:
    flag = typer.Option(
        option.flag_names or "--" + name.replace("_", "-"),
        help=option.help,
        metavar=option.metavar,
        show_default=False if option.default in (None, ()) else str(option.default),
        rich_help_panel="The table" if name in list_options(DatasetOptions) else "The search",
    )
    annotation = Annotated[option.flag_type | None, flag]  # type: ignore[name-defined]
    return Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
