"""Reads files and frames into typed columns and targets."""

from mdlcode.tables.column import Column
from mdlcode.tables.conversion import make_table, read_prediction_table
from mdlcode.tables.formats import ColumnFormat
from mdlcode.tables.io.opening import open_batches, open_source
from mdlcode.tables.io.sources import Source
from mdlcode.tables.loader import LabelledTable, load_labelled
from mdlcode.tables.options import Range, ReadOptions, Scalar, Schema, format_scalar, read_schema
from mdlcode.tables.table import BinaryTable, Table
from mdlcode.tables.targets import Labels, NumericTargets

__all__ = [
    "BinaryTable",
    "Column",
    "ColumnFormat",
    "LabelledTable",
    "Labels",
    "NumericTargets",
    "Range",
    "ReadOptions",
    "Scalar",
    "Schema",
    "Source",
    "Table",
    "format_scalar",
    "load_labelled",
    "make_table",
    "open_batches",
    "open_source",
    "read_prediction_table",
    "read_schema",
]
