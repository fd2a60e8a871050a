"""Arguments and flags that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from mdlcode.cli.option_flags import add_option_flags
from mdlcode.options import DatasetOptions, SelectOptions

_READ_OPTION_NAMES = ("sep", "encoding", "sheet", "decimal", "dayfirst")

add_read_flags = add_option_flags(DatasetOptions, _READ_OPTION_NAMES)
add_evaluation_flags = add_option_flags(
    SelectOptions, ("groups", "sample_weight", "memory_limit", "scheduler", *_READ_OPTION_NAMES)
)

Model = Annotated[Path, typer.Argument(help="A model file saved by select.")]
Data = Annotated[
    Path, typer.Argument(help="A CSV, Parquet or xlsx table, or - for standard input.")
]
Out = Annotated[Path | None, typer.Option(metavar="FILE", help="The output file.")]
Ids = Annotated[
    list[str] | None, typer.Option("--id", metavar="COLUMN", help="Copy a column to the output.")
]
OtherTarget = Annotated[
    str | None,
    typer.Option(metavar="COLUMN", help="The target column, if its name differs from training."),
]
Positive = Annotated[
    str | None,
    typer.Option(
        metavar="LABEL", help="The positive label, against the rest.", rich_help_panel="The table"
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
OnUnknown = Annotated[
    Literal["error", "predict", "null"],
    typer.Option(help="What to do where a row's decision path reads an unknown value."),
]
