"""A program as one SQL query."""

import logging
from collections.abc import Sequence
from textwrap import fill

from mdlcode.errors import MDLCodeError
from mdlcode.export.columns import describe_columns
from mdlcode.export.outputs import Output
from mdlcode.export.sql.conditions import ConditionTranslator
from mdlcode.export.sql.dialects import Dialect, get_dialect
from mdlcode.export.sql.program import ProgramTranslator
from mdlcode.export.sql.query import QueryBuilder
from mdlcode.export.sql.text_reader import TextReader
from mdlcode.export.sql.typed_reader import TypedReader
from mdlcode.model.certificate_text import describe_certificate
from mdlcode.model.record import ModelRecord
from mdlcode.model.unknown_values import OnUnknown

_COMMENT_WIDTH = 96

_logger = logging.getLogger("mdlcode")


def export_sql(
    record: ModelRecord,
    table: str,
    id_columns: Sequence[str],
    dialect_name: str | None,
    on_unknown: OnUnknown,
    text_columns: bool,
    outputs: Sequence[Output],
) -> str:
    dialect = get_dialect(dialect_name)
    if text_columns and not dialect.can_parse_text:
        raise MDLCodeError(
            f"text_columns is supported for sqlite, duckdb and postgres, not for {dialect.name}. "
            "Convert the columns to numbers and timestamps in a view, and pass that as the table."
        )
    _check_distinct_names([*id_columns, *(output.name for output in outputs)])

    query = QueryBuilder(dialect, table)
    select_list = {
        name: query.define_name(f"id_{index}", query.reference_source(name), stage=0)
        for index, name in enumerate(id_columns, 1)
    }
    reader = TextReader(query) if text_columns or dialect.name is None else TypedReader(query)
    conditions = ConditionTranslator(query, reader, describe_columns(record), on_unknown)
    translator = ProgramTranslator(query, conditions)
    select_list |= translator.translate_outputs(outputs)

    if translator.custom_primitives:
        names = ", ".join(map(repr, translator.custom_primitives))
        _logger.warning(f"Define the functions {names} in the database before running the query.")
    notes = _list_notes(dialect, on_unknown, reader, conditions)
    notes += [f"{output.name}: {output.description}." for output in outputs if output.description]
    header = " ".join(["A model that mdlcode selected.", describe_certificate(record), *notes])
    comment = fill(header, _COMMENT_WIDTH, initial_indent="-- ", subsequent_indent="-- ")
    return f"{comment}\n{query.build_query(select_list, conditions.get_hash_ctes())}"


def _check_distinct_names(names: Sequence[str]) -> None:
    spellings: dict[str, str] = {}
    for name in names:
        if name.lower() in spellings:
            raise MDLCodeError(
                f"The query would return two columns named {spellings[name.lower()]!r} and "
                f"{name!r}, which SQL does not distinguish. Rename or omit one."
            )
        spellings[name.lower()] = name


def _list_notes(
    dialect: Dialect, on_unknown: OnUnknown, reader: TextReader, conditions: ConditionTranslator
) -> list[str]:
    notes = []
    if reader.unreadable_conditions:
        notes.append("The prediction is NULL where SQL cannot read a number or a date.")
    if conditions.checked_columns and on_unknown == "null":
        notes.append("It is withheld where the decision path reads a missing or unseen value.")
    elif conditions.checked_columns and dialect.name is None:
        notes.append("In SQLite, 'integer overflow' reports a value of a type unseen in training.")
    return notes
