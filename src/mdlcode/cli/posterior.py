"""`mdlcode posterior`: PAC-Bayes bounds over the programs stored in a model."""

from typing import Annotated

import typer

from mdlcode.cli.output import print_json, print_text
from mdlcode.cli.table_options import Json, Model

_JSON_FIELDS = ("lam", "bound", "vote_bound", "weights")


def command(
    model: Model,
    lam: Annotated[
        float | None,
        typer.Option(help="The inverse temperature, in nats per error. By default, the best."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Weight the stored programs, and bound the error of a random draw and of their vote."""
    from mdlcode.api import load

    posterior = load(model).posterior(lam)
    if as_json:
        fields = {name: getattr(posterior, name) for name in _JSON_FIELDS}
        print_json(fields | {"programs": list(map(str, posterior.programs))})
    else:
        print_text(posterior)
