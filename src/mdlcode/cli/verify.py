"""`mdlcode verify`: check a saved model against its training table."""

from typing import Any

import typer

from mdlcode.cli.output import print_result
from mdlcode.cli.table_options import Data, Json, Model, OtherTarget, add_evaluation_flags

EXIT_NOT_VERIFIED = 1


@add_evaluation_flags
def command(
    model: Model,
    data: Data,
    target: OtherTarget = None,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Check that a model's codeword, errors and bound follow from its training table."""
    from mdlcode.api import load

    verification = load(model).verify(data, target, **options)
    print_result(verification, as_json)
    raise typer.Exit(0 if verification else EXIT_NOT_VERIFIED)
