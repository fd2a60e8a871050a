"""The columns that the predict command writes for a batch of rows."""

from collections.abc import Callable
from functools import partial

import polars as pl

from mdlcode.grammar import Program
from mdlcode.model.explanation import create_explainer
from mdlcode.model.prediction import predict_intervals
from mdlcode.model.record import ModelRecord
from mdlcode.model.scoring import Scorer
from mdlcode.tables import Scalar, Table, format_scalar
from mdlcode.utils.arrays import Array
from mdlcode.vocabulary import OutputType

ColumnFunction = Callable[[Table], dict[str, pl.Series]]


def list_column_functions(
    record: ModelRecord, proba: bool, explain: bool, interval: bool
) -> list[ColumnFunction]:
    """Each function returns columns of text, by name."""
    functions: list[ColumnFunction] = [partial(_format_predictions, record.program)]
    if interval:
        functions.append(partial(_format_intervals, record))
    if proba:
        functions.append(partial(_format_probabilities, Scorer.from_record(record)))
    if explain:
        explain_rows = create_explainer(record)
        functions.append(
            lambda table: {"explanation": pl.Series(explain_rows(table).tolist(), dtype=pl.String)}
        )
    return functions


def name_probability_column(label: Scalar) -> str:
    return f"probability_{format_scalar(label)}"


def _format_predictions(program: Program, table: Table) -> dict[str, pl.Series]:
    if program.output_type is OutputType.NUMBER:
        return {"prediction": _format_numbers(program.predict_values(table))}
    labels = pl.Series(list(map(str, program.labels)), dtype=pl.String)
    indices = program.predict_indices(table, program.labels)
    return {"prediction": labels.gather(indices.astype("u4"))}


def _format_intervals(record: ModelRecord, table: Table) -> dict[str, pl.Series]:
    lower, upper = predict_intervals(record, table).T
    return {"lower": _format_numbers(lower), "upper": _format_numbers(upper)}


def _format_probabilities(scorer: Scorer, table: Table) -> dict[str, pl.Series]:
    names = map(name_probability_column, scorer.classes)
    columns = dict(zip(names, scorer.predict_probabilities(table).T, strict=True))
    if scorer.score_tokens is not None:
        columns["score"] = scorer.predict_scores(table)
    return {name: _format_numbers(values) for name, values in columns.items()}


def _format_numbers(values: Array) -> pl.Series:
    return pl.Series(values, nan_to_null=True).cast(pl.String)
