"""`mdlcode plan`: the number of rows that a target bound requires."""

from typing import Annotated

import typer

from mdlcode.cli.output import print_json, print_text
from mdlcode.cli.table_options import Json, Model


def command(
    model: Model,
    bound: Annotated[float, typer.Option(help="The target bound, such as 0.1.")],
    as_json: Json = False,
) -> None:
    """Estimate how many rows would give a bound, at the model's length and error rate."""
    from mdlcode.api import load

    selection = load(model)
    n_required_rows = selection.rows_needed(bound)
    n_training_rows = selection.n_rows + selection.n_pilot_rows
    if as_json:
        print_json(
            {"bound": bound, "rows_needed": n_required_rows, "rows_in_hand": n_training_rows}
        )
        return
    print_text(
        f"A bound of {bound:g} needs about {n_required_rows:,} labelled rows; "
        f"the model had {n_training_rows:,}.\n"
        "This assumes that the program and its error rate stay the same."
    )
