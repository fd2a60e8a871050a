"""A model's program as SQL, Python or Graphviz source."""

from collections.abc import Iterable
from typing import Any

from mdlcode.errors import MDLCodeError, suggest_name
from mdlcode.export.graphviz import export_graphviz
from mdlcode.export.outputs import list_output_columns
from mdlcode.export.python import export_python
from mdlcode.model.record import ModelRecord
from mdlcode.model.unknown_values import OnUnknown, check_on_unknown
from mdlcode.tables.names import normalise_text

__all__ = ["export"]

_FORMATS = ("sql", "python", "graphviz")
_FORMAT_ALIASES = {"dot": "graphviz", "py": "python"}


def export(
    record: ModelRecord,
    to: str,
    table: str | None = None,
    ids: str | Iterable[Any] = (),
    *,
    dialect: str | None = None,
    on_unknown: OnUnknown = "error",
    text_columns: bool = False,
    proba: bool = False,
    explain: bool = False,
) -> str:
    """Return the program's source in the format `to`. docs/exports.md describes the options."""
    format_name = _FORMAT_ALIASES.get(name := str(to).lower(), name)
    if format_name not in _FORMATS:
        raise MDLCodeError(f"Cannot export to {to!r}. {suggest_name(format_name, _FORMATS)}")
    check_on_unknown(on_unknown)
    id_columns = list(map(normalise_text, [ids] if isinstance(ids, str | int) else ids or ()))
    if format_name == "sql":
        from mdlcode.export.sql import export_sql  # SQLGlot is slow to import

        outputs = list_output_columns(record, proba, explain)
        return export_sql(
            record, table or "data", id_columns, dialect, on_unknown, text_columns, outputs
        )
    sql_options = {
        "table": table,
        "ids": id_columns,
        "dialect": dialect,
        "text_columns": text_columns,
        "proba": proba and format_name != "python",  # a module always has these functions
        "explain": explain and format_name != "python",
    }
    for option, value in sql_options.items():
        if value:
            raise MDLCodeError(f"{option}={value!r} applies only to SQL, not to {format_name}.")
    if format_name == "python":
        return export_python(record, on_unknown)
    if on_unknown != "error":
        raise MDLCodeError(f"on_unknown={on_unknown!r} applies to SQL and Python, not to graphviz.")
    return export_graphviz(record)
