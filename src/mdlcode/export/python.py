"""A program as a Python module that needs only the standard library."""

import ast
import inspect
import logging
import re
from collections.abc import Iterator, Sequence
from functools import cache
from textwrap import fill
from typing import NamedTuple

from mdlcode.export import standalone
from mdlcode.export.columns import InputColumn, describe_columns
from mdlcode.export.outputs import extract_prediction, fill_vectors
from mdlcode.export.python_program import INDENT, PythonTranslator
from mdlcode.model.certificate_text import describe_certificate
from mdlcode.model.explanation import derive_path_tokens, list_contributions
from mdlcode.model.record import ModelRecord
from mdlcode.model.scoring import Scorer
from mdlcode.model.unknown_values import OnUnknown

_COMMENT_WIDTH = 96

_logger = logging.getLogger("mdlcode")


class _Runtime(NamedTuple):
    imports: str
    definitions: str


def export_python(record: ModelRecord, on_unknown: OnUnknown) -> str:
    columns = describe_columns(record)
    variables = {name: _name_variable(name, index) for index, name in enumerate(columns, 1)}
    translator = PythonTranslator(variables)
    functions = [
        _format_function(name, summary, body, on_unknown)
        for name, summary, body in _generate_functions(record, translator)
    ]
    if record.interval_radius is not None:
        functions.append(_format_interval_function(record.interval_radius))
    constants = f"COLUMNS = {list(columns)!r}"
    if translator.custom_primitives:
        names = ", ".join(map(repr, translator.custom_primitives))
        _logger.warning(f"Add the functions {names} to the module's PRIMITIVES before predicting.")
        constants += f"\n# Add your functions here, by name: {names}.\nPRIMITIVES = {{}}"
    runtime = _load_runtime()
    sections = [
        f"{_format_module_docstring(record)}\n\n{runtime.imports}\n\n{constants}",
        *functions,
        *translator.helper_functions,
        f"# The rest of the module reads values as training did.\n\n{runtime.definitions}",
        "\n".join(
            f"{variables[name]} = {_format_column(column, on_unknown)}"
            for name, column in columns.items()
        ),
        f'if __name__ == "__main__":\n{INDENT}predict_csv(predict)\n',
    ]
    return "\n\n\n".join(filter(None, sections))


def _generate_functions(
    record: ModelRecord, translator: PythonTranslator
) -> Iterator[tuple[str, str, list[str]]]:
    """Yield the name, the summary and the body of each function of a row."""
    translate = translator.translate_statements
    prediction = translate(extract_prediction(record.program.tokens))
    yield "predict", "Return the prediction for a row", prediction
    if record.settings.task == "classification":
        scorer = Scorer.from_record(record)
        if scorer.has_probabilities:
            body = translate(fill_vectors(scorer.probability_tokens, scorer.classes))
            yield "predict_proba", "Return each label's probability for a row", body
        if (scorer.has_probabilities or scorer.margin) and scorer.score_tokens:
            yield "decision_function", "Return the score of a row", translate(scorer.score_tokens)
    if contributions := list_contributions(record.program.tokens):
        terms = (
            f"{INDENT}({text!r}, {translator.translate_expression(tokens)}),"
            for text, tokens in contributions
        )
        lines = "\n".join(terms).split("\n")
        yield (
            "explain",
            "Return the largest terms for a row",
            ["return list_largest_terms(", *lines, ")"],
        )
    else:
        body = translate(derive_path_tokens(record))
        yield "explain", "Return the conditions that decide a row", body


def _name_variable(column: str, index: int) -> str:
    """The numeric suffix keeps the names distinct from each other and from the runtime's."""
    stem = re.sub(r"[^A-Z0-9]+", "_", column.upper()).lstrip("_0123456789")[:32].rstrip("_")
    return f"{stem or 'COLUMN'}_{index}"


def _format_module_docstring(record: ModelRecord) -> str:
    # The certificate can name a column, which must not end the docstring.
    certificate = fill(describe_certificate(record), _COMMENT_WIDTH)
    certificate = certificate.replace("\\", "\\\\").replace('"', '\\"')
    return f'''"""A model that mdlcode selected. It needs only Python 3.11 or later.

{certificate}

Call predict(row), or run: python THIS_FILE [TABLE.csv [SEPARATOR]]
"""'''


def _format_function(name: str, summary: str, body: Sequence[str], on_unknown: OnUnknown) -> str:
    if on_unknown == "null":
        handler = ["except UnknownValueError:", f"{INDENT}return None"]
        body = ["try:", *(INDENT + line for line in body), *handler]
    docstring = f'"""{summary}, which maps column names to values."""'
    return f"\n{INDENT}".join([f"def {name}(row):", docstring, *body])


def _format_interval_function(radius: float) -> str:
    return f'''def predict_interval(row):
    """Return the lower and upper end of the prediction interval for a row."""
    value = predict(row)
    return None if value is None else (value - {radius!r}, value + {radius!r})'''


def _format_column(column: InputColumn, on_unknown: OnUnknown) -> str:
    profile = column.profile
    is_seen = {
        "number": column.accepts_numbers,
        "time": profile.times,
        "text": profile.categories != (),
    }
    # Only "null" distinguishes categories, so the other options do not disclose their hashes.
    has_hashes = on_unknown == "null"
    reader = standalone.Column(
        name=column.name,
        on_unknown=on_unknown,
        text_format=_convert_format(column),
        is_declared_text=column.is_declared_text,
        seen_types=tuple(value_type for value_type in is_seen if is_seen[value_type]),
        has_only_codes=profile.has_codes and not profile.numbers,
        category_hashes=profile.categories if has_hashes else (),
        key_hashes=tuple(column.key_hashes) if has_hashes else (),
        program_categories=tuple(column.program_categories),
        categories_by_key=dict(column.categories_by_key),
    )
    return _format_constructor(reader)


def _convert_format(column: InputColumn) -> standalone.TextFormat:
    column_format = column.column_format
    return standalone.TextFormat(
        column_format.decimal,
        column_format.dayfirst,
        column_format.value_type,
        column_format.first_year,
        column_format.ambiguous_decimal,
        tuple(_convert_rewrite(*rewrite) for rewrite in column.number_rewrites),
        column_format.time_patterns,
        tuple((item.template, item.unit_seconds) for item in column_format.duration_patterns),
        column_format.month_names,
    )


def _convert_rewrite(pattern: str, replacement: str) -> tuple[str, str]:
    """Convert a substitution to the syntax of `re`, for text whose currency signs are all $."""
    pattern = standalone.replace_currency_signs(pattern, r"\$").replace(r"\p{Sc}", r"\$")
    return pattern, re.sub(r"\$\{(\d+)\}", r"\\g<\1>", replacement)


def _format_constructor(record: standalone.Column | standalone.TextFormat) -> str:
    """Return a constructor call without the arguments that equal their defaults."""
    arguments = []
    for name, value in record._asdict().items():
        if name not in record._field_defaults or value != record._field_defaults[name]:
            is_nested = isinstance(value, standalone.TextFormat)
            arguments.append(f"{name}={_format_constructor(value) if is_nested else repr(value)}")
    return f"{type(record).__name__}({', '.join(arguments)})"


@cache
def _load_runtime() -> _Runtime:
    """Return the source of `standalone`, with the definitions that it imports from mdlcode."""
    source = inspect.getsource(standalone)
    statements = ast.parse(source).body
    imports = [node for node in statements if isinstance(node, ast.Import | ast.ImportFrom)]
    standard_imports, definitions = [], []
    for node in imports:
        if isinstance(node, ast.ImportFrom) and str(node.module).startswith("mdlcode."):
            definitions += [_format_definition(alias.name) for alias in node.names]
        else:
            standard_imports.append(ast.unparse(node))
    definitions.append("\n".join(source.splitlines()[imports[-1].end_lineno :]).strip())
    return _Runtime("\n".join(standard_imports), "\n\n".join(definitions))


def _format_definition(name: str) -> str:
    value = getattr(standalone, name)
    if inspect.isfunction(value):
        return f"\n{inspect.getsource(value)}"
    if isinstance(value, frozenset):
        return f"{name} = frozenset({sorted(value)!r})"
    return f"{name} = {value!r}"
