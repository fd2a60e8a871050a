"""`mdlcode show`: print a saved model."""

from mdlcode.cli.output import print_selection
from mdlcode.cli.table_options import Json, Model


def command(model: Model, as_json: Json = False) -> None:
    """Print a saved model and its certificate, as select did."""
    from mdlcode.api import load

    print_selection(load(model), as_json)
