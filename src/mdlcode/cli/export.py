"""`mdlcode export`: a saved model as SQL, Python or Graphviz source."""

from typing import Annotated, Any

import typer

from mdlcode.cli import table_options as options
from mdlcode.errors import MDLCodeError

_FORMATS_BY_SUFFIX = {".sql": "sql", ".py": "python", ".dot": "graphviz", ".gv": "graphviz"}


def _make_sql_option(help_text: str, *flags: str) -> Any:
    return typer.Option(*flags, help=help_text, rich_help_panel="SQL")


Format = Annotated[
    str | None,
    typer.Option("--to", "--format", help="sql, python or graphviz. Default: from --out's suffix."),
]
Table = Annotated[str | None, _make_sql_option("The table to read. Default: data.")]
Dialect = Annotated[
    str | None,
    _make_sql_option(
        "sqlite, duckdb, postgres, mysql, bigquery, snowflake or spark: a short query for typed "
        "columns. Default: a query for SQLite and DuckDB that also parses text."
    ),
]
TextColumns = Annotated[
    bool, _make_sql_option("With --dialect, parse numbers and dates from text.", "--text-columns")
]
Proba = Annotated[bool, _make_sql_option("Also return the probabilities and the score.", "--proba")]
Explain = Annotated[bool, _make_sql_option("Also return the reasons.", "--explain")]


def command(
    model: options.Model,
    to: Format = None,
    out: options.Out = None,
    on_unknown: options.OnUnknown = "error",
    table: Table = None,
    ids: options.Ids = None,
    dialect: Dialect = None,
    text_columns: TextColumns = False,
    proba: Proba = False,
    explain: Explain = False,
) -> None:
    """Write a model as a SQL query, a Python module with no dependencies, or a Graphviz graph."""
    from mdlcode.api import load
    from mdlcode.cli.output import check_output, write_text
    from mdlcode.export import export

    check_output(out)
    format_name = to or _FORMATS_BY_SUFFIX.get(out.suffix.lower() if out else "")
    if format_name is None and dialect is None:
        raise MDLCodeError("Choose a format with --to sql, --to python or --to graphviz.")
    source = export(
        load(model),
        format_name or "sql",
        table=table,
        ids=ids or (),
        dialect=dialect,
        on_unknown=on_unknown,
        text_columns=text_columns,
        proba=proba,
        explain=explain,
    )
    write_text([source], out)
