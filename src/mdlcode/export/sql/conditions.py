"""Conditions on one column as SQL, and the checks for unknown values that go with them."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from mdlcode.export.columns import (
    ColumnToken,
    InputColumn,
    OrderedToken,
    list_categories,
)
from mdlcode.export.sql.expressions import FALSE, NULL, Expression, Precedence
from mdlcode.export.sql.query import FIRST_PROGRAM_STAGE, QueryBuilder
from mdlcode.export.sql.sha256 import HASH_CTE_NAME, format_hash_cte, format_hash_lookup
from mdlcode.export.sql.text_reader import TextReader
from mdlcode.model.reading import reads_times
from mdlcode.model.unknown_values import OnUnknown
from mdlcode.tables.column import BOOLEANS, is_missing_marker
from mdlcode.tables.names import make_category_key
from mdlcode.tables.profiles import hash_category
from mdlcode.vocabulary import ColumnValue, Cut, Equals, Interval, Missing, Subset

# Checks use the readers' names, and the program uses the checks.
_CHECK_STAGE = FIRST_PROGRAM_STAGE - 1


class ConditionTranslator:
    def __init__(
        self,
        query: QueryBuilder,
        reader: TextReader,
        columns: Mapping[str, InputColumn],
        on_unknown: OnUnknown,
    ) -> None:
        self._query, self._dialect = query, query.dialect
        self._reader = reader
        self._columns = columns
        self._on_unknown = on_unknown
        self._hashed_value_queries: dict[str, None] = {}
        self.checked_columns: dict[str, None] = {}

    def translate_token(self, token: ColumnToken) -> Expression:
        column = self._columns[token.column]
        if isinstance(token, OrderedToken) and column.is_declared_text:
            is_number = isinstance(token, ColumnValue)
            return (
                Expression(self._dialect.render_template("to_double", NULL.sql))
                if is_number
                else FALSE
            )
        match token:
            case ColumnValue():
                return Expression(self._reader.read_operand(column))
            case Cut(_, operator, threshold):
                sql = self._reader.compare_threshold(column, operator, threshold)
            case Interval(_, low, high):
                above = self._reader.compare_threshold(column, ">", low)
                below = self._reader.compare_threshold(column, "<=", high)
                return Expression(f"{above} AND {below}", Precedence.AND)
            case Equals(_, text, negated):
                sql = self._match_categories(column, [text], negated)
            case Subset(_, texts, negated):
                sql = self._match_categories(column, texts, negated)
            case Missing(_, negated):
                sql = f"{'NOT ' * negated}{self._reader.read_is_missing(column)}"
        return Expression(sql, Precedence.COMPARISON)

    def translate_check(self, token: ColumnToken) -> Expression:
        """Return the condition under which `token` reads a value that `on_unknown` rejects."""
        column = self._columns[token.column]
        sql = None
        if self._on_unknown == "error":
            sql = self._check_type(column, token)
        elif self._on_unknown == "null":
            sql = self._check_value(column, token)
        if sql is None:
            return FALSE
        self.checked_columns[column.name] = None
        return Expression(self._reader.define_name(column, "is_unknown", sql, _CHECK_STAGE))

    def list_unreadable_conditions(self) -> list[Expression]:
        return [Expression(sql, Precedence.AND) for sql in self._reader.unreadable_conditions]

    def get_hash_ctes(self) -> dict[str, str]:
        queries = list(self._hashed_value_queries)
        return {HASH_CTE_NAME: format_hash_cte(queries)} if queries else {}

    def build_unknown_guard(self, is_unknown: Expression) -> Expression:
        """Return a condition that holds with `is_unknown` or, under "error", fails the query."""
        if self._on_unknown == "null":
            return is_unknown
        message = self._dialect.format_literal(
            f"A value in {' or '.join(self.checked_columns)} has a type that training never saw. "
            "Correct it, or export with on_unknown set to null or predict."
        )
        error = self._dialect.render_template(
            "raise_error", f"CASE WHEN {is_unknown.sql} THEN {message} END"
        )
        return is_unknown._replace(sql=f"{error} IS NOT NULL", precedence=Precedence.COMPARISON)

    def _check_type(self, column: InputColumn, token: ColumnToken) -> str | None:
        """Return the condition that the value has a type that training never saw."""
        if column.is_declared_text or not self._reader.is_parsed(column, token):
            return None
        profile = column.profile
        if profile.categories == ():
            unparsed = (f"{value} IS NULL" for value in self._list_ordered_values(column, token))
            return " AND ".join([f"NOT {self._reader.read_is_missing(column)}", *unparsed])
        if column.accepts_numbers or profile.times:
            return None
        return self._reader.detect_number_or_date(column)

    def _check_value(self, column: InputColumn, token: ColumnToken) -> str | None:
        """Return the condition that the value is missing, or of an unseen type or category."""
        profile, is_parsed = column.profile, self._reader.is_parsed(column, token)
        if isinstance(token, OrderedToken) and not column.is_declared_text and not is_parsed:
            return f"{self._reader.read_ordered_value(column, token)} IS NULL"
        is_missing = self._reader.read_is_missing(column)
        if markers := list(filter(is_missing_marker, column.program_categories)):
            is_missing = f"({is_missing} AND {self._match_categories(column, markers, True)})"
        tests_missing = isinstance(token, Missing) or "" in list_categories(token)
        is_type_enforced = (profile.numbers or profile.times) and not profile.categories
        if profile.categories is None or (is_type_enforced and not is_parsed):
            return None if tests_missing else is_missing
        unseen = [f"{value} IS NULL" for value in self._list_ordered_values(column, token)]
        unseen += self._list_unseen_category_conditions(column)
        if tests_missing:
            return " AND ".join([f"NOT {is_missing}", *unseen])
        return f"{is_missing} OR {' AND '.join(unseen) or 'TRUE'}"

    def _list_ordered_values(self, column: InputColumn, token: ColumnToken) -> list[str]:
        """Return the column's value as each ordered type that is compared or was seen."""
        values: list[str] = []
        if column.is_declared_text:
            return values
        if isinstance(token, OrderedToken):
            values.append(self._reader.read_ordered_value(column, token))
        if column.profile.numbers and (not values or reads_times(token)):
            values.append(self._reader.read_any_number(column))
        if column.profile.times:
            values.append(self._reader.read_time(column))
        return list(dict.fromkeys(values))

    def _list_unseen_category_conditions(self, column: InputColumn) -> list[str]:
        """Compare with the training categories if all are named, or else with their hashes."""
        hashes = sorted(column.profile.categories or ())
        names = list(column.program_categories)
        conditions = []
        if set(hashes) <= set(map(hash_category, column.named_categories)):
            names += column.named_categories
        else:
            conditions.append(
                self._check_hash(column, partial(_normalise_booleans, column), hashes)
            )
            if column.key_hashes:
                make_key = partial(self._make_category_key, column)
                conditions.append(self._check_hash(column, make_key, column.key_hashes))
        if names:
            conditions.insert(0, self._match_categories(column, names, is_negated=True))
        return conditions

    def _make_category_key(self, column: InputColumn, text: str) -> str:
        if column.profile.has_codes:
            text = self._dialect.render_template("strip_leading_zeros", text)
        return f"LOWER({text})"

    def _check_hash(
        self, column: InputColumn, normalise: Callable[[str], str], hashes: Sequence[str]
    ) -> str:
        """Return the condition that the normalised text has none of these hashes."""
        category = normalise(self._reader.read_text(column))
        if self._dialect.has_template("sha256"):
            digest = self._dialect.render_template("sha256", category)
            literals = ", ".join(map(self._dialect.format_literal, hashes))
            return f"SUBSTR({digest}, 1, {len(hashes[0])}) NOT IN ({literals})"
        text = self._dialect.render_template("read_text", self._query.reference_source(column.name))
        query = f"SELECT DISTINCT {normalise(text)} AS value FROM {self._query.source}"
        self._hashed_value_queries[query] = None
        return f"{category} NOT IN {format_hash_lookup(hashes)}"

    def _match_categories(
        self, column: InputColumn, categories: Sequence[str], is_negated: bool = False
    ) -> str:
        spellings_by_operand: dict[str, list[str]] = {}
        for category in categories:
            operand, spellings = self._list_spellings(column, category)
            spellings_by_operand.setdefault(operand, []).extend(spellings)
        comparisons = []
        for operand, spellings in spellings_by_operand.items():
            operand = self._dialect.render_template("case_sensitive", operand)
            literals = list(map(self._dialect.format_literal, dict.fromkeys(spellings)))
            if len(literals) == 1:
                comparisons.append(f"{operand} {'<>' if is_negated else '='} {literals[0]}")
            else:
                comparisons.append(f"{operand} {'NOT ' * is_negated}IN ({', '.join(literals)})")
        if len(comparisons) == 1:
            return comparisons[0]
        return f"({(' AND ' if is_negated else ' OR ').join(comparisons)})"

    def _list_spellings(self, column: InputColumn, category: str) -> tuple[str, list[str]]:
        """Return an expression of the column's text, and its values that mean `category`."""
        text = self._reader.read_text(column)
        key = make_category_key(category)
        has_variants = column.categories_by_key.get(key) == category or (
            category not in column.program_categories and hash_category(key) in column.key_hashes
        )
        if category.isascii() and category.isdigit():
            # A column of integers with missing values is often stored as floats.
            if has_variants:
                stripped = self._dialect.render_template(
                    "strip_leading_zeros", f"NULLIF({text}, '')"
                )
                digits = category.lstrip("0")
                return f"COALESCE({stripped}, '?')", [digits, f"{digits}.0"]
            return text, [category] if category != str(int(category)) else [
                category,
                f"{category}.0",
            ]
        if has_variants or (category in BOOLEANS and not column.is_declared_text):
            # In SQLite, and under the C collation, LOWER changes only ASCII letters.
            variants = (category.lower(), category, category.upper(), category.title())
            return f"LOWER({text})", [variant.encode().lower().decode() for variant in variants]
        is_negative_integer = category.startswith("-") and category[1:].isdigit()
        return text, [category, f"{category}.0"] if is_negative_integer else [category]


def _normalise_booleans(column: InputColumn, text: str) -> str:
    if column.is_declared_text:
        return text
    return f"CASE WHEN LOWER({text}) IN {BOOLEANS} THEN LOWER({text}) ELSE {text} END"
