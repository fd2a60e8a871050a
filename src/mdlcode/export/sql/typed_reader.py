"""Reads columns whose SQL types are numbers, timestamps, intervals and Booleans."""

from datetime import datetime

from mdlcode.export.columns import ColumnToken, InputColumn
from mdlcode.export.sql.query import LINE_BREAK
from mdlcode.export.sql.text_reader import TextReader
from mdlcode.model.reading import reads_times
from mdlcode.vocabulary import Cut
from mdlcode.vocabulary.terms import Threshold

_TEMPLATES_BY_VALUE_TYPE = {"duration": "read_duration", "time": "read_time_of_day"}


class TypedReader(TextReader):
    """Falls back on parsing text for SQLite, which has no type for timestamps or durations."""

    def is_parsed(self, column: InputColumn, token: ColumnToken) -> bool:
        if reads_times(token):
            return self._dialect.name == "sqlite"
        return self._is_number_parsed(column)

    def read_number(self, column: InputColumn) -> str:
        if self._is_number_parsed(column):
            return super().read_number(column)
        source = self._query.reference_source(column.name)
        template_name = _TEMPLATES_BY_VALUE_TYPE.get(column.column_format.value_type or "")
        if template_name is None or not self._dialect.has_template(template_name):
            template_name = "read_number"
            if column.column_format.decimal == ",":
                source = f"({source} + 0)"  # fails on text, where 1.234 would be misread
            elif column.may_be_boolean and self._dialect.name not in ("sqlite", "mysql"):
                source = self._dialect.render_template("booleans_to_digits", source)
        return self.define_name(
            column, "", self._dialect.render_template(template_name, source), stage=0
        )

    def read_any_number(self, column: InputColumn) -> str:
        if column.profile.categories == () and not self._is_number_parsed(column):
            return self.read_number(column)
        return super().read_any_number(column)

    def read_time(self, column: InputColumn) -> str:
        if self._dialect.name == "sqlite":
            return super().read_time(column)
        sql = self._dialect.render_template("read_time", self._query.reference_source(column.name))
        return self.define_name(column, "", sql, stage=0)

    def detect_number_or_date(self, column: InputColumn) -> None:
        """A column whose SQL type is text is taken to hold categories."""

    def read_ordered_value(self, column: InputColumn, token: ColumnToken) -> str:
        if isinstance(token, Cut) and token.threshold is False:
            return self._read_boolean(column)
        return super().read_ordered_value(column, token)

    def compare_threshold(self, column: InputColumn, operator: str, threshold: Threshold) -> str:
        if threshold is False:
            return f"{self._read_boolean(column)} = {'TRUE' if operator == '>' else 'FALSE'}"
        return super().compare_threshold(column, operator, threshold)

    def _read_boolean(self, column: InputColumn) -> str:
        """Read a Boolean, or the integers and text by which SQLite and MySQL represent one."""
        text = self._dialect.render_template("read_text", self._query.reference_source(column.name))
        sql = (
            f"CASE WHEN LOWER({text}) IN ('true', '1', '1.0') THEN TRUE{LINE_BREAK}"
            f"  WHEN LOWER({text}) IN ('false', '0', '0.0') THEN FALSE END"
        )
        return self.define_name(column, "", sql, stage=0)

    def _compare_time(self, column: InputColumn, operator: str, threshold: datetime) -> str:
        if self._dialect.name == "sqlite":
            return super()._compare_time(column, operator, threshold)
        return f"{self.read_time(column)} {operator} '{threshold}{self._dialect.utc_suffix}'"

    def _compare_long_integer(self, column: InputColumn, operator: str, threshold: int) -> str:
        if self._is_number_parsed(column):
            return super()._compare_long_integer(column, operator, threshold)
        exact = self.define_name(column, "exact", self._query.reference_source(column.name), 0)
        return f"({self.read_number(column)} IS NOT NULL AND {exact} {operator} {threshold})"

    def _is_number_parsed(self, column: InputColumn) -> bool:
        """Parse where training mixed numbers with text, or where SQLite has no fitting type."""
        column_format = column.column_format
        if self._dialect.name == "sqlite" and (
            column_format.value_type in _TEMPLATES_BY_VALUE_TYPE or column_format.decimal == ","
        ):
            return True
        return self._dialect.can_parse_text and bool(column.profile.categories)
