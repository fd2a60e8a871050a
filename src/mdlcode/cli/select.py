"""`mdlcode select`: from a raw table to a certified program."""

from pathlib import Path
from typing import Annotated, Any

import typer

from mdlcode.cli import table_options
from mdlcode.cli.option_flags import add_option_flags
from mdlcode.cli.output import check_output, print_selection, print_text
from mdlcode.errors import MDLCodeError
from mdlcode.options import Penalty, SelectOptions

_INTERRUPTED_STATUS = 130


def _declare_flag(help_text: str, metavar: str | None = None) -> Any:
    return typer.Option(help=help_text, metavar=metavar, rich_help_panel="The search")


@add_option_flags(SelectOptions)
def run_select(
    data: table_options.Data,
    target: Annotated[str, typer.Option(metavar="COLUMN", help="The column to predict.")],
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Save the model here.")] = None,
    as_json: table_options.Json = False,
    candidate: Annotated[
        int | None,
        typer.Option(metavar="INDEX", help="Print and save this program of the frontier instead."),
    ] = None,
    per_bit: Annotated[
        float | None, _declare_flag("In place of a rule: the errors that one bit costs.")
    ] = None,
    per_branch: Annotated[
        float | None, _declare_flag("The same for one split, rule or term.")
    ] = None,
    **options: Any,
) -> None:
    """Choose a small program that predicts a column, and bound its error on new rows."""
    from mdlcode.api import Interrupted, select
    from mdlcode.losses.registry import parse_loss

    if per_bit is not None or per_branch is not None:
        if "rule" in options:
            raise MDLCodeError("Give --rule, or --per-bit and --per-branch, but not both.")
        options["rule"] = Penalty(per_bit or 0, per_branch or 0)
    check_output(out, inputs=[data])
    options["loss"] = parse_loss(options.get("loss"))
    status = 0
    try:
        selection = select(data, target, **options)
    except Interrupted as interruption:
        print_text("Stopped. This is the best program so far, and its bound holds.", stderr=True)
        selection, status = interruption.selection, _INTERRUPTED_STATUS
    try:
        if candidate is not None:
            selection = selection.select_candidate(candidate)
        if out is not None:
            selection.save(out)
    finally:
        print_selection(selection, as_json)
    raise typer.Exit(status)


command = run_select
