"""What the exports need to know about each column that a program reads."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

from msgspec.structs import replace

from mdlcode.grammar import Program
from mdlcode.model.reading import map_category_keys, reads_times
from mdlcode.model.record import ModelRecord
from mdlcode.tables import ColumnFormat, format_scalar
from mdlcode.tables.options import list_text_columns
from mdlcode.tables.parsing.patterns import guess_duration_pattern
from mdlcode.tables.parsing.rewrites import list_number_rewrites
from mdlcode.tables.profiles import ColumnProfile
from mdlcode.vocabulary import ColumnValue, Condition, Cut, Equals, Interval, Subset

ColumnToken = Condition | ColumnValue
OrderedToken = Cut | Interval | ColumnValue

# Stands in for a profile that was removed from the model file: no value counts as unseen.
_UNRESTRICTED_PROFILE = ColumnProfile(numbers=True, times=True, categories=None)


@dataclass(frozen=True, eq=False)
class InputColumn:
    """A column's format and training profile, and how the program uses it.

    Attributes
    ----------
    is_declared_text : the schema says that no value is a number or a time.
    may_be_boolean : it is used as a number, and training may have seen only Booleans.
    accepts_numbers : a number in it is not a value of an unseen type.
    program_categories : the categories that the program names.
    categories_by_key : those that also match other spellings, by `make_category_key`.
    named_categories : the training categories that any stored program or the schema names.
    key_hashes : the hashes of the keys that identify one training category.
    """

    name: str
    column_format: ColumnFormat
    number_rewrites: Sequence[tuple[str, str]]
    profile: ColumnProfile
    is_declared_text: bool
    may_be_boolean: bool
    accepts_numbers: bool
    program_categories: Sequence[str]
    categories_by_key: Mapping[str, str]
    named_categories: Sequence[str]
    key_hashes: Sequence[str]


def describe_columns(record: ModelRecord) -> dict[str, InputColumn]:
    tokens_by_column = _group_by_column([record.program])
    candidates = [candidate.program for candidate in (*record.frontier, *record.families)]
    stored_tokens = _group_by_column([record.program, *candidates])
    return {
        name: _describe_column(record, name, tokens, stored_tokens[name])
        for name, tokens in tokens_by_column.items()
    }


def list_categories(*tokens: ColumnToken) -> list[str]:
    """Return the categories that the tokens name, where "" is the empty value."""
    categories: list[str] = []
    for token in tokens:
        if isinstance(token, Equals | Subset):
            categories += token.texts if isinstance(token, Subset) else [token.text]
    return list(dict.fromkeys(categories))


def _group_by_column(programs: Sequence[Program]) -> dict[str, list[ColumnToken]]:
    tokens_by_column: dict[str, list[ColumnToken]] = {}
    for token in chain.from_iterable(program.tokens for program in programs):
        if isinstance(token, ColumnToken):
            tokens_by_column.setdefault(token.column, []).append(token)
    return tokens_by_column


def _describe_column(
    record: ModelRecord, name: str, tokens: list[ColumnToken], stored_tokens: list[ColumnToken]
) -> InputColumn:
    column_format = _complete_patterns(record.column_formats.get(name, ColumnFormat()))
    profile = record.profiles.get(name, _UNRESTRICTED_PROFILE)
    schema = record.settings.schema or {}
    is_first_reader = record.settings.read_options.reader_version == 1
    named_categories = set(list_categories(*stored_tokens))
    if isinstance(declaration := schema.get(name), list):
        named_categories.update(map(format_scalar, declaration))
    key_hashes: set[str] = set()
    if not is_first_reader and profile.categories and profile.ambiguous_keys is not None:
        key_hashes = {*profile.categories, *profile.category_keys} - {*profile.ambiguous_keys}
    compares_numbers = any(
        isinstance(token, OrderedToken) and not reads_times(token) for token in tokens
    )
    return InputColumn(
        name=name,
        column_format=column_format,
        number_rewrites=() if is_first_reader else list_number_rewrites(column_format),
        profile=profile,
        is_declared_text=name in list_text_columns(schema),
        may_be_boolean=profile.magnitude == 1 and any(map(_may_read_boolean, tokens)),
        accepts_numbers=profile.numbers or profile.has_codes or compares_numbers,
        program_categories=list(filter(None, list_categories(*tokens))),
        categories_by_key=map_category_keys(record, name),
        named_categories=sorted(filter(profile.may_contain, named_categories)),
        key_hashes=sorted(key_hashes),
    )


def _may_read_boolean(token: ColumnToken) -> bool:
    return isinstance(token, ColumnValue) or (isinstance(token, Interval) and token.high in (0, 1))


def _complete_patterns(column_format: ColumnFormat) -> ColumnFormat:
    """Add the schema's pattern, and the common spellings of a duration that was typed."""
    time_patterns = (column_format.declared_pattern, *column_format.time_patterns)
    durations = column_format.duration_patterns
    if column_format.value_type in ("time", "duration") and not durations:
        durations = tuple(filter(None, map(guess_duration_pattern, ("#:#", "#:#:#"))))
    return replace(
        column_format, time_patterns=tuple(filter(None, time_patterns)), duration_patterns=durations
    )
