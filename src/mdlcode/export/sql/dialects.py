"""What differs between SQL engines: quoting, function names, and how a query raises an error.

A template is SQL with `{0}`, `{1}` for its operands. SQLGlot translates each standard template, and
a dialect replaces those whose meaning would change. Operands are substituted after translation, so
user text passes only through SQLGlot's quoting.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache, lru_cache

import sqlglot
from sqlglot import exp

from mdlcode.errors import MDLCodeError, suggest_name
from mdlcode.tables import Scalar

# NULL stands for a missing number. WHEN, AND and OR treat a NULL condition as false.
_STANDARD_TEMPLATES = {
    "not": "NOT COALESCE({0}, FALSE)",
    "xor": "COALESCE({0}, FALSE) <> COALESCE({1}, FALSE)",
    "eq": "{0} = {1}",
    "lt": "{0} < {1}",
    "le": "{0} <= {1}",
    "gt": "{0} > {1}",
    "ge": "{0} >= {1}",
    "sub": "({0} - {1})",
    "mul": "({0} * {1})",
    "div": "(CAST({0} AS DOUBLE PRECISION) / NULLIF({1}, 0))",
    "mod": "(MOD({0}, NULLIF({1}, 0))"
    " + CASE WHEN MOD({0}, NULLIF({1}, 0)) * SIGN({1}) < 0 THEN {1} ELSE 0 END)",
    "min": "CASE WHEN {0} <= {1} THEN {0} WHEN {0} > {1} THEN {1} END",
    "max": "CASE WHEN {0} >= {1} THEN {0} WHEN {0} < {1} THEN {1} END",
    "fill": "COALESCE({0}, {1})",
    "logistic": "({2} + ({1} - {2}) / (1 + EXP(0 - CASE WHEN {0} < -700 THEN -700"
    " WHEN {0} > 700 THEN 700 ELSE {0} END)))",
    "neg": "(0 - {0})",
    "abs": "ABS({0})",
    "square": "({0} * {0})",
    "sqrt": "CASE WHEN {0} >= 0 THEN SQRT({0}) END",
    "log": "CASE WHEN {0} > 0 THEN LN({0}) END",
    # PostgreSQL raises an error where EXP underflows or overflows.
    "exp": "CASE WHEN {0} < -745 THEN 0 WHEN {0} <= 709.782712893384 THEN EXP({0}) END",
    "sin": "SIN({0})",
    "cos": "COS({0})",
    "to_double": "CAST({0} AS DOUBLE PRECISION)",
    "double_literal": "CAST({0} AS DOUBLE PRECISION)",
    "read_text": "COALESCE(TRIM(CAST({0} AS TEXT)), '')",
    "case_sensitive": "{0}",
    # The cast through text reads a 32-bit 0.3 as 0.3. These engines sort NaN above every number.
    "read_number": "NULLIF(CAST(CAST({0} AS TEXT) AS DOUBLE), CAST('NaN' AS DOUBLE))",
    "read_time": "{0}",
    "booleans_to_digits": "REPLACE(REPLACE(CAST({0} AS TEXT), 'true', '1'), 'false', '0')",
    "strip_leading_zeros": "TRIM(LEADING '0' FROM {0})",
    "is_text": "LOWER(TYPEOF({0})) IN ('text', 'varchar')",
    # `raise_error` fails if its operand, a message, is not NULL. Otherwise it is NULL.
    "raise_error": "CAST({0} AS INTEGER)",
}
_FLOORED_MODULO = "({0} - {1} * FLOOR({0} / NULLIF({1}, 0)))"  # for engines with no float MOD


@dataclass(frozen=True)
class Dialect:
    """`name` is SQLGlot's, or None for the SQL that SQLite and DuckDB share."""

    name: str | None
    native_templates: Mapping[str, str] = field(default_factory=dict)
    # A clause that stops the optimiser from inlining a CTE, which multiplies the plan's size.
    optimisation_fence: str = ""
    utc_suffix: str = "+00:00"
    can_parse_text: bool = False  # whether it runs the SQL of `text_reader`

    def has_template(self, template_name: str) -> bool:
        return template_name in self.native_templates or template_name in _STANDARD_TEMPLATES

    def get_template(self, template_name: str) -> str:
        if template_name in self.native_templates:
            return self.native_templates[template_name]
        template = _STANDARD_TEMPLATES[template_name]
        return _translate_template(template, self.name) if self.name else template

    def render_template(self, template_name: str, *operands: str) -> str:
        return self.get_template(template_name).format(*operands)

    def quote_identifier(self, name: str) -> str:
        return _quote_text(name, self.name, is_identifier=True)

    def format_literal(self, value: Scalar) -> str:
        if isinstance(value, str):
            return _quote_text(value, self.name, is_identifier=False)
        if isinstance(value, float):
            return self.render_template("double_literal", format_number(value))
        return str(value).upper()


_DIALECTS = {
    dialect.name: dialect
    for dialect in (
        Dialect(
            None,
            {
                "strip_leading_zeros": "LTRIM({0}, '0')",
                # SQLite casts any text to 0, and then fails on the integer overflow.
                "raise_error": "ABS(CAST({0} AS INTEGER) - 9223372036854775807 - 1)",
            },
            optimisation_fence="LIMIT 1000000000000000000 OFFSET 0",
            can_parse_text=True,
        ),
        Dialect(
            "sqlite",
            {
                "mod": _STANDARD_TEMPLATES["mod"],  # SQLGlot's `%` truncates to integers here
                "double_literal": "{0}",
                "strip_leading_zeros": "LTRIM({0}, '0')",
                # Any column may hold text, and text sorts above every number.
                "read_number": "CASE WHEN CAST({0} AS NUMERIC) = {0} THEN CAST({0} AS NUMERIC)"
                " ELSE JSON_EXTRACT(0, '$ Not a number: ' || NULLIF({0}, '')) END",
                "raise_error": "JSON_EXTRACT(0, '$ ' || {0})",
            },
            optimisation_fence="LIMIT -1 OFFSET 0",
            can_parse_text=True,
        ),
        Dialect(
            "duckdb",
            {
                "read_number": "NULLIF({0}::TEXT::DOUBLE, 'NaN')",
                "read_time": "MAKE_TIMESTAMP(EPOCH_US({0}))",
                "read_duration": "EPOCH_US({0}) / 1e6",
                "read_time_of_day": "EPOCH_US({0}) / 1e6",
                "sha256": "SHA256({0})",
                "raise_error": "ERROR({0})",
            },
            utc_suffix="",
            can_parse_text=True,
        ),
        Dialect(
            "postgres",
            {
                "mod": _FLOORED_MODULO,
                "read_number": "NULLIF({0}::TEXT::FLOAT8, 'NaN')",
                "read_time": "TO_TIMESTAMP(EXTRACT(EPOCH FROM {0}))",
                "read_duration": "EXTRACT(EPOCH FROM {0})::FLOAT8",
                "read_time_of_day": "EXTRACT(EPOCH FROM {0})::FLOAT8",
                "is_text": "PG_TYPEOF({0})::TEXT IN ('text', 'character', 'character varying')",
                "sha256": "ENCODE(SHA256(CONVERT_TO({0}, 'UTF8')), 'hex')",
            },
            optimisation_fence="OFFSET 0",
            can_parse_text=True,
        ),
        Dialect(
            "mysql",
            {
                "case_sensitive": "CAST({0} AS BINARY)",  # default collations ignore case
                "read_number": "CAST(CAST({0} AS CHAR) AS DOUBLE)",
                "read_duration": "(TIME_TO_SEC({0}) + 0e0)",
                "read_time_of_day": "(TIME_TO_SEC({0}) + 0e0)",
                "sha256": "SHA2({0}, 256)",
            },
            optimisation_fence="LIMIT 18446744073709551615",
            utc_suffix="",
        ),
        Dialect(
            "bigquery",
            {
                "mod": _FLOORED_MODULO,
                "double_literal": "{0}",
                "read_number": "IF(IS_NAN(CAST({0} AS FLOAT64)), NULL, CAST({0} AS FLOAT64))",
                "read_time": "CAST({0} AS TIMESTAMP)",
                "read_duration": "(EXTRACT(DAY FROM {0}) * 86400 + EXTRACT(HOUR FROM {0}) * 3600"
                " + EXTRACT(MINUTE FROM {0}) * 60 + EXTRACT(SECOND FROM {0})"
                " + EXTRACT(MICROSECOND FROM {0}) / 1e6)",
                "read_time_of_day": "TIME_DIFF({0}, TIME '00:00:00', MICROSECOND) / 1e6",
                "sha256": "TO_HEX(SHA256({0}))",
            },
        ),
        Dialect(
            "snowflake",
            {
                "read_time": "TO_TIMESTAMP_NTZ(DATE_PART(EPOCH_MICROSECOND, {0}), 6)",
                "read_time_of_day": "DATEDIFF(MICROSECOND, '00:00:00'::TIME, {0}) / 1e6",
                "sha256": "SHA2({0}, 256)",
            },
            utc_suffix="",
        ),
        Dialect(
            "spark",
            {
                "read_duration": "CAST(CAST({0} AS INTERVAL SECOND) AS DECIMAL(38, 6))",
                "sha256": "SHA2({0}, 256)",
            },
        ),
    )
}
DIALECT_NAMES = tuple(name for name in _DIALECTS if name)


def get_dialect(name: str | None) -> Dialect:
    if name is not None:
        name = {"postgresql": "postgres"}.get(name := str(name).lower(), name)
        if name not in _DIALECTS:
            raise MDLCodeError(f"Unknown SQL dialect {name!r}. {suggest_name(name, DIALECT_NAMES)}")
    return _DIALECTS[name]


def format_number(value: float) -> str:
    """Return a literal that every engine converts to the double nearest to `value`.

    DuckDB reads a literal with no exponent as a DECIMAL, and converts a long one inexactly.

    >>> format_number(3.0), format_number(0.3), format_number(0.1 + 0.2)
    ('3', '0.3', '0.30000000000000004e0')
    """
    text = repr(float(value))
    if "e" in text:
        return text
    return text.removesuffix(".0") if len(text) <= 16 else f"{text}e0"


@cache
def _translate_template(template: str, dialect_name: str) -> str:
    placeholders = ("operand_0", "operand_1", "operand_2")
    (translated,) = sqlglot.transpile(template.format(*placeholders), write=dialect_name)
    for index, placeholder in enumerate(placeholders):
        translated = translated.replace(placeholder, f"{{{index}}}")
    return translated


@lru_cache(maxsize=4096)
def _quote_text(text: str, dialect_name: str | None, is_identifier: bool) -> str:
    if "\0" in text:
        raise MDLCodeError(f"SQL cannot represent the NUL character in {text!r}.")
    node = exp.to_identifier(text, quoted=True) if is_identifier else exp.Literal.string(text)
    return node.sql(dialect_name or "sqlite")
