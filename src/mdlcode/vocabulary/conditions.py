"""The codes of CONDITION and LITERAL.

A condition's codeword is either a column and one of that column's listed options, or an escape
followed by any column, any kind of condition and any operand. Sets of categories take the escaped
codewords that listed options leave unused.
"""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

from bitarray import bitarray

from mdlcode.coding import canonical_code
from mdlcode.errors import MDLCodeError
from mdlcode.vocabulary.category_sets import CategorySetCode
from mdlcode.vocabulary.columns import CUT_KINDS, ColumnCode, ConditionKind, Option
from mdlcode.vocabulary.scales import get_scale
from mdlcode.vocabulary.terminal import FLAG_CODE, NameCode, TerminalCode
from mdlcode.vocabulary.terms import Cut, Equals, Missing, SimpleCondition, Subset, Token

_KIND_CODE = canonical_code(dict(zip(ConditionKind, (1, 2, 3, 4, 5, 5), strict=True)))


def _make_condition(column: str, kind: ConditionKind, operand: Any) -> SimpleCondition:
    if kind is ConditionKind.MISSING:
        return Missing(column)
    if kind is ConditionKind.TEXT:
        return Equals(column, operand)
    return Cut(column, ">" if kind in (ConditionKind.ABOVE, ConditionKind.AFTER) else "<=", operand)


def _get_option(condition: Cut | Equals | Missing) -> Option:
    if isinstance(condition, Cut):
        above, at_most = CUT_KINDS[get_scale(condition.threshold)]
        return above if condition.op == ">" else at_most, condition.threshold
    if isinstance(condition, Equals):
        return ConditionKind.TEXT, condition.text
    return ConditionKind.MISSING, None


class ConditionCode(TerminalCode[SimpleCondition]):
    """Encodes a threshold comparison, an equality, a set of categories or a missing-value check."""

    def __init__(self, columns: Mapping[str, ColumnCode], has_category_sets: bool = True) -> None:
        self.columns = columns
        self._has_category_sets = has_category_sets
        self._set_codes: dict[str, CategorySetCode] = {}
        names = [name for name, column in columns.items() if column.weights]
        self.listed_names = NameCode(names, has_escape=True)

    @cached_property
    def all_names(self) -> NameCode:
        return NameCode(list(self.columns))

    def accepts_token(self, token: Token) -> bool:
        return isinstance(token, SimpleCondition) and (isinstance(token, Cut) or not token.negated)

    def get_set_code(self, column: str) -> CategorySetCode:
        """Return the code of the sets of `column`. It has no categories if there are no sets."""
        if column not in self._set_codes:
            prefixes = self._find_unused_codewords(column) if self._has_category_sets else {}
            self._set_codes[column] = CategorySetCode(prefixes)
        return self._set_codes[column]

    def list_unescaped_tokens(self) -> Iterable[tuple[SimpleCondition, int]]:
        return self.sort_by_length(
            _make_condition(name, kind, operand)
            for name in self.listed_names.names
            for kind, operand in self.columns[name].weights
            if operand is not None or kind is ConditionKind.MISSING
        )

    def get_option_bits(self, column: str) -> dict[Option, int]:
        """Return the length of each listed option of `column`, including the column's codeword."""
        if not self.columns[column].weights:
            return {}
        name_bits = self.listed_names.get_length_bits(column)
        lengths = self.columns[column].option_code.lengths
        return {option: name_bits + bits for option, bits in lengths.items()}

    def get_escape_bits(self, column: str, kind: ConditionKind) -> int:
        """Return the length of an escaped condition, excluding its operand's codeword."""
        return (
            self.listed_names.get_length_bits(None)
            + self.all_names.get_length_bits(column)
            + _KIND_CODE.lengths[kind]
        )

    def encode(self, symbol: SimpleCondition, /) -> bitarray:
        if not self.accepts_token(symbol):
            raise MDLCodeError(f"{symbol} is a LITERAL, not a CONDITION.")
        name = symbol.column
        if name not in self.columns:
            self.all_names.get_index(name)  # raises, with a suggestion
        if isinstance(symbol, Subset):
            return self.get_set_code(name).encode(symbol.texts)
        kind, operand = _get_option(symbol)
        column = self.columns[name]
        codewords = []
        if (kind, operand) in column.weights:
            codewords.append(self._encode_listed_option(name, (kind, operand)))
            if len(column.weights) == 1:  # no other codeword can be shorter
                return codewords[0]
        suffix = bitarray()
        if kind is not ConditionKind.MISSING:
            suffix = column.get_operand_code(kind).encode(operand)
        if (kind, None) in column.weights:
            codewords.append(self._encode_listed_option(name, (kind, None)) + suffix)
        codewords.append(self._encode_escape(name, kind) + suffix)
        return min(codewords, key=len)

    def read(self, bits: bitarray, start: int = 0) -> tuple[SimpleCondition, int]:
        name, position = self.listed_names.read(bits, start)
        is_escaped = name is None
        if name is None:
            name, position = self.all_names.read_name(bits, position)
            kind, position = _KIND_CODE.read(bits, position)
            operand = None
        else:
            (kind, operand), position = self.columns[name].option_code.read(bits, position)
        if operand is None and kind is not ConditionKind.MISSING:
            operand, position = self.columns[name].get_operand_code(kind).read(bits, position)
        if is_escaped and operand in (set_code := self.get_set_code(name)).index_by_category:
            members, position = set_code.read_members(operand, bits, position)
            return Subset(name, members), position
        return _make_condition(name, kind, operand), position

    def _find_unused_codewords(self, name: str) -> dict[str, bitarray]:
        """Return the escaped codeword of each listed text for which `encode` prefers the option."""
        column, codewords = self.columns[name], {}
        for kind, text in column.weights:
            if kind is ConditionKind.TEXT and text is not None:
                escaped = self._encode_escape(name, kind) + column.texts.encode(text)
                if len(self._encode_listed_option(name, (kind, text))) <= len(escaped):
                    codewords[text] = escaped
        return codewords

    def _encode_escape(self, name: str, kind: ConditionKind) -> bitarray:
        escape = self.listed_names.encode(None) + self.all_names.encode(name)
        return escape + _KIND_CODE.encode(kind)

    def _encode_listed_option(self, name: str, option: Option) -> bitarray:
        return self.listed_names.encode(name) + self.columns[name].option_code.encode(option)


class LiteralCode(TerminalCode[SimpleCondition]):
    """Encodes one bit, which selects the condition or its opposite, and then the condition."""

    def __init__(self, condition_code: ConditionCode) -> None:
        self._condition_code = condition_code

    def accepts_token(self, token: Token) -> bool:
        return isinstance(token, SimpleCondition)

    def list_unescaped_tokens(self) -> Iterable[tuple[SimpleCondition, int]]:
        lengths: dict[SimpleCondition, int] = {}
        for condition, bits in self._condition_code.list_unescaped_tokens():
            lengths.setdefault(condition, bits + 1)
            lengths.setdefault(condition.get_opposite(), bits + 1)
        return lengths.items()

    def encode(self, symbol: SimpleCondition, /) -> bitarray:
        codewords = (
            bitarray(flag) + self._condition_code.encode(condition)
            for flag, condition in (("0", symbol), ("1", symbol.get_opposite()))
            if self._condition_code.accepts_token(condition)
        )
        return min(codewords, key=len)

    def read(self, bits: bitarray, start: int = 0) -> tuple[SimpleCondition, int]:
        is_opposite, position = FLAG_CODE.read(bits, start)
        condition, end = self._condition_code.read(bits, position)
        return condition.get_opposite() if is_opposite else condition, end
