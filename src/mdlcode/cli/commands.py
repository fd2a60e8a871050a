"""The table of subcommands, and the Typer application that is built from it."""

from importlib import import_module
from typing import Annotated

import typer

from mdlcode.cli.output import print_text
from mdlcode.version import VERSION

# Each is a module of this package, whose `command` is a function or a Typer of subcommands.
COMMAND_NAMES = (
    "select",
    "predict",
    "show",
    "verify",
    "evaluate",
    "export",
    "report",
    "plan",
    "posterior",
    "batch",
    "grammar",
    "bound",
    "srm",
    "online",
    "code",
    "compile",
)


def build_app(first_argument: str | None = None) -> typer.Typer:
    """Build the application, importing only the command that `first_argument` names, if any."""
    app = typer.Typer(
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_declare_global_options)
    if first_argument == "--version":
        return app
    for name in [first_argument] if first_argument in COMMAND_NAMES else COMMAND_NAMES:
        command = import_module(f"mdlcode.cli.{name}").command
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    return app


def _print_version(is_requested: bool) -> None:
    if is_requested:
        print_text(f"mdlcode {VERSION}")
        raise typer.Exit


def _declare_global_options(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Show the version and exit."
        ),
    ] = False,
) -> None:
    """Small readable models with an error guarantee, selected by minimum description length."""
