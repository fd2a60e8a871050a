"""`mdlcode predict`: apply a saved model to new rows."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from mdlcode.cli.output import check_output, print_text, write_text
from mdlcode.cli.table_options import Data, Ids, Model, OnUnknown, Out, add_read_flags
from mdlcode.errors import MDLCodeError

if TYPE_CHECKING:
    import polars as pl

    from mdlcode.model.output_columns import ColumnFunction
    from mdlcode.model.prediction import Batch

_MAX_EXAMPLE_LENGTH = 40


@add_read_flags
def command(
    model: Model,
    data: Data,
    out: Out = None,
    ids: Ids = None,
    proba: Annotated[
        bool, typer.Option("--proba", help="Add each class's probability, and the score.")
    ] = False,
    explain: Annotated[
        bool, typer.Option("--explain", help="Add the deciding conditions or the largest terms.")
    ] = False,
    interval: Annotated[
        bool, typer.Option("--interval", help="Regression: add the prediction interval.")
    ] = False,
    on_unknown: OnUnknown = "error",
    spreadsheet: Annotated[
        bool | None,
        typer.Option(
            "--spreadsheet/--exact",
            help="Put ' before a value that would start a formula. The default with --out.",
        ),
    ] = None,
    **read_keywords: Any,
) -> None:
    """Print a CSV with a column named "prediction", and one row for each row of the table."""
    from mdlcode.api import load
    from mdlcode.model.output_columns import list_column_functions
    from mdlcode.model.prediction import read_batches
    from mdlcode.tables.io.csv_writer import CsvWriter
    from mdlcode.tables.names import normalise_text
    from mdlcode.tables.options import check_read_options

    check_output(out, inputs=[model, data])
    if out is not None:
        _check_csv_suffix(out)
    id_columns = list(dict.fromkeys(map(normalise_text, ids or ())))
    writer = CsvWriter(out is not None if spreadsheet is None else spreadsheet)
    record = load(model)
    functions = list_column_functions(record, proba, explain, interval)
    batches = read_batches(record, data, check_read_options(read_keywords), on_unknown, id_columns)
    frames = _generate_frames(batches, id_columns, functions)
    write_text(map(writer.format_rows, frames), out)
    if writer.formula is not None and spreadsheet is None:
        _warn_about_formula(writer.formula, is_escaped=out is not None)


def _check_csv_suffix(path: Path) -> None:
    from mdlcode.tables.io.files import COMPRESSED_SUFFIXES, PARQUET_SUFFIXES, WORKBOOK_SUFFIXES

    if path.suffix.lower() in {*COMPRESSED_SUFFIXES, *PARQUET_SUFFIXES, *WORKBOOK_SUFFIXES}:
        raise MDLCodeError(f"predict writes plain CSV, so {str(path)!r} would be misnamed.")


def _generate_frames(
    batches: Iterable["Batch"], id_columns: list[str], functions: list["ColumnFunction"]
) -> Iterator["pl.DataFrame"]:
    """Yield the ID columns and the outputs as text, for one batch of rows at a time."""
    import polars as pl

    from mdlcode.tables.series import as_text

    for source, table, is_withheld in batches:
        outputs = {
            name: values for function in functions for name, values in function(table).items()
        }
        if clashes := outputs.keys() & set(id_columns):
            raise MDLCodeError(f"--id cannot keep a column named {min(clashes)!r}. Rename it.")
        if is_withheld is not None:
            mask = pl.Series(is_withheld)
            outputs = {name: values.set(mask, None) for name, values in outputs.items()}
        yield pl.DataFrame(
            {name: as_text(source.get_series(name)) for name in id_columns} | outputs
        )


def _warn_about_formula(example: str, is_escaped: bool) -> None:
    treatment = (
        "has ' put before it. Use --exact to keep it as it is"
        if is_escaped
        else "is written as it is. Use --spreadsheet to escape it"
    )
    print_text(
        f"A value such as {example[:_MAX_EXAMPLE_LENGTH]!r} would start a formula in a "
        f"spreadsheet, and {treatment}.",
        stderr=True,
    )
