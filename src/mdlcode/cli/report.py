"""`mdlcode report`: a saved model as one HTML page."""

from pathlib import Path
from typing import Annotated, Any

import typer

from mdlcode.cli.table_options import Model, OtherTarget, Out, add_evaluation_flags


@add_evaluation_flags
def command(
    model: Model,
    out: Out = None,
    test: Annotated[
        Path | None,
        typer.Option(metavar="DATA", help="New labelled rows, on which to validate the model."),
    ] = None,
    target: OtherTarget = None,
    **options: Any,
) -> None:
    """Write one HTML page with a model's diagram, certificate, frontier and description length."""
    from mdlcode.api import load
    from mdlcode.cli.output import check_output, write_text

    check_output(out, inputs=[model, test])
    write_text([load(model).report(test, target, **options)], out)
