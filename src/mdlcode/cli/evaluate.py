"""`mdlcode evaluate`: measure a saved model's loss on new labelled rows."""

from typing import Annotated, Any

import typer

from mdlcode.cli.output import print_result
from mdlcode.cli.table_options import Data, Json, Model, OtherTarget, add_evaluation_flags


@add_evaluation_flags
def command(
    model: Model,
    data: Data,
    target: OtherTarget = None,
    delta: Annotated[
        float, typer.Option(help="The probability that the interval misses the true loss.")
    ] = 0.05,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Measure a model's loss on new labelled rows, and test whether it contradicts the bound."""
    from mdlcode.api import load

    print_result(load(model).evaluate(data, target, delta=delta, **options), as_json)
