"""`mdlcode srm`: structural risk minimisation over a built-in hierarchy of classes."""

import json
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from mdlcode.cli import table_options as table
from mdlcode.cli.option_flags import add_option_flags
from mdlcode.cli.output import check_output, print_text, write_text
from mdlcode.errors import MDLCodeError, suggest_name
from mdlcode.options import DatasetOptions, list_options
from mdlcode.utils.atomic_write import write_atomically

if TYPE_CHECKING:
    from mdlcode.srm import Result

_TABLE_OPTIONS = [
    name for name in list_options(DatasetOptions) if name not in ("task", "sample_weight")
]
_OPTIONS_BY_TOWER = {
    "polynomial": {"max_degree", "min_classes"},
    "features": {"order", "max_features", "min_classes"},
    "margin": {"certificate", "margins"},
}


@add_option_flags(DatasetOptions, names=_TABLE_OPTIONS)
def command(
    data: Annotated[Path, typer.Argument(help="A table, or - for standard input.")],
    target: Annotated[str, typer.Option(metavar="COLUMN", help="The column of labels.")],
    tower: Annotated[str, typer.Option(help="polynomial, features or margin.")] = "features",
    column: Annotated[
        list[str] | None, typer.Option(help="A column to use. Repeat it for more, in order.")
    ] = None,
    weights: Annotated[
        str, typer.Option(help="basel, geometric, elias, uniform, or a list such as 1/2,1/4,1/4.")
    ] = "basel",
    delta: Annotated[float, typer.Option(help="The probability that the bound fails.")] = 0.05,
    epsilon: Annotated[float, typer.Option(help="The excess error for the sample size.")] = 0.1,
    max_degree: Annotated[int | None, typer.Option(help="polynomial: the highest degree.")] = None,
    max_features: Annotated[int | None, typer.Option(help="features: the maximum count.")] = None,
    order: Annotated[str | None, typer.Option(help="features: pilot, given or data.")] = None,
    min_classes: Annotated[
        int | None, typer.Option(help="Fit this many classes even if they cannot be selected.")
    ] = None,
    certificate: Annotated[
        str | None, typer.Option(help="margin: best, vc, margin, compression or rounded.")
    ] = None,
    margins: Annotated[str | None, typer.Option(help="margin: a list such as 0.5,0.25.")] = None,
    plot: Annotated[Path | None, typer.Option(help="Plot the classes to this image file.")] = None,
    predict: Annotated[Path | None, typer.Option(help="Predict the labels of this table.")] = None,
    as_json: table.Json = False,
    positive: table.Positive = None,
    **options: Any,
) -> None:
    """Select a class by structural risk minimisation, with a bound on its error.

    With --predict, the labels go to standard output as CSV, and the report to standard error.
    """
    options["positive"] = positive
    options |= _check_tower_options(
        tower,
        max_degree=max_degree,
        max_features=max_features,
        order=order,
        min_classes=min_classes,
        certificate=certificate,
        margins=None if margins is None else _parse_numbers("--margins", margins),
    )
    is_list = any(character.isdigit() for character in weights)
    options["weights"] = _parse_numbers("--weights", weights) if is_list else weights.casefold()
    if tower == "polynomial" and len(column or ()) > 1:
        raise MDLCodeError("The polynomial tower takes one --column.")
    check_output(plot, inputs=[data, predict])

    from mdlcode import srm
    from mdlcode.utils.plotting import require_matplotlib

    if plot is not None:
        require_matplotlib()
    run_tower: Any = {
        "polynomial": srm.polynomial_tower,
        "features": srm.feature_tower,
        "margin": srm.margin_tower,
    }[tower]
    result = run_tower(data, target, column or None, delta=delta, epsilon=epsilon, **options)
    predictions = None if predict is None else result.predict(predict).tolist()
    if plot is not None:
        _save_plot(result, plot)
    if as_json:
        extra_fields = {} if predictions is None else {"predictions": predictions}
        print_text(json.dumps(result.to_dict() | extra_fields))
        return
    print_text(result, stderr=predictions is not None)
    if predictions is not None:
        _write_predictions(predictions)


def _check_tower_options(tower: str, **options: Any) -> dict[str, Any]:
    """Return the `options` that are set, or raise if one does not apply to `tower`."""
    if tower not in _OPTIONS_BY_TOWER:
        hint = suggest_name(tower, _OPTIONS_BY_TOWER)
        raise MDLCodeError(f"There is no tower named {tower!r}. {hint}")
    options = {name: value for name, value in options.items() if value is not None}
    for name in options:
        if name not in _OPTIONS_BY_TOWER[tower]:
            raise MDLCodeError(f"--{name.replace('_', '-')} does not apply to --tower {tower}.")
    return options


def _parse_numbers(option: str, text: str) -> list[float]:
    try:
        return [float(Fraction(item) if "/" in item else item) for item in text.split(",")]
    except (ValueError, ArithmeticError):
        raise MDLCodeError(f"{option} takes numbers such as 0.5,1/4, not {text!r}.") from None


def _save_plot(result: "Result", path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(layout="constrained")
    result.plot(figure.subplots())
    with write_atomically(path) as file:
        try:
            figure.savefig(file, format=path.suffix.removeprefix(".") or "png")
        except (ValueError, RuntimeError) as error:
            raise MDLCodeError(f"Cannot write the plot {str(path)!r}: {error}") from None


def _write_predictions(predictions: list[Any]) -> None:
    import polars as pl

    from mdlcode.tables.io.csv_writer import CsvWriter

    writer = CsvWriter(for_spreadsheet=False)
    frame = pl.DataFrame({"prediction": list(map(str, predictions))})
    write_text([writer.format_rows(frame)], None)
    if writer.formula is not None:
        print_text(
            f"The label {writer.formula!r} would be a formula in a spreadsheet.", stderr=True
        )
