"""The structure of an exported query: a pipeline of CTEs that define names, and a final SELECT."""

from collections import defaultdict
from collections.abc import Mapping
from itertools import count

from mdlcode.export.sql.dialects import Dialect

# Marks a line break until the query is complete, so that indenting cannot alter a string literal.
LINE_BREAK = "\0"

# Stage 0 reads the table, and a definition may use the names of every earlier stage. The stages
# before this one are reserved for parsing values. An empty stage produces no CTE.
FIRST_PROGRAM_STAGE = 100


def indent_continuation(sql: str) -> str:
    """Indent every line but the first."""
    return sql.replace(LINE_BREAK, f"{LINE_BREAK}  ")


class QueryBuilder:
    def __init__(self, dialect: Dialect, table: str) -> None:
        self.dialect = dialect
        self.source = ".".join(map(dialect.quote_identifier, table.split("."))) + " AS source"
        self._names_by_stage: defaultdict[int, dict[str, str]] = defaultdict(dict)
        self._used_names: set[str] = set()

    def reference_source(self, column: str) -> str:
        """Qualify the name, since SQLite reads an unknown quoted name as a string."""
        return f"source.{self.dialect.quote_identifier(column)}"

    def define_name(self, preferred_name: str, sql: str, stage: int) -> str:
        """Return a unique quoted name for `sql`, which is defined once however often it is used."""
        names = self._names_by_stage[stage]
        if sql not in names:
            name = preferred_name
            suffixes = count(len(self._used_names))
            while name in self._used_names:
                name = f"{preferred_name}_{next(suffixes)}"
            self._used_names.add(name)
            names[sql] = self.dialect.quote_identifier(name)
        return names[sql]

    def build_query(self, outputs: Mapping[str, str], recursive_ctes: Mapping[str, str]) -> str:
        """Return the query that selects each SQL expression of `outputs` under its key."""
        source = self.source
        ctes = [_format_cte(name, body) for name, body in recursive_ctes.items()]
        for index, (stage, names) in enumerate(sorted(self._names_by_stage.items())):
            columns = [f"{sql} AS {name}" for sql, name in names.items()]
            lines = [format_select(["*", *columns] if index else columns, source)]
            if stage > 0 and self.dialect.optimisation_fence:
                lines.append(self.dialect.optimisation_fence)
            source = f"mdlcode_step_{index}" if index else "mdlcode_inputs"
            ctes.append(_format_cte(source, LINE_BREAK.join(lines)))
        quote = self.dialect.quote_identifier
        columns = [f"{sql} AS {quote(name)}" for name, sql in outputs.items()]
        select = format_select(columns, source)
        keyword = "WITH RECURSIVE" if recursive_ctes else "WITH"
        with_clause = f"{keyword} {', '.join(ctes)}{LINE_BREAK}" if ctes else ""
        return f"{with_clause}{select};\n".replace(LINE_BREAK, "\n")


def _format_cte(name: str, body: str) -> str:
    return f"{name} AS ({indent_continuation(LINE_BREAK + body)}{LINE_BREAK})"


def format_select(columns: list[str], source: str) -> str:
    select_list = indent_continuation(LINE_BREAK + f",{LINE_BREAK}".join(columns))
    return f"SELECT{select_list}{LINE_BREAK}FROM {source}"
