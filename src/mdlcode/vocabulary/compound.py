"""The codes of INTERVAL and SUBSET, the conditions with several operands."""

from collections.abc import Iterable, Mapping
from itertools import combinations, islice

from bitarray import bitarray

from mdlcode.coding import EliasGamma
from mdlcode.errors import MDLCodeError
from mdlcode.vocabulary.columns import ColumnCode
from mdlcode.vocabulary.scales import NUMBERS, TIMES, get_scale
from mdlcode.vocabulary.terminal import FLAG_CODE, TerminalCode
from mdlcode.vocabulary.terms import ColumnValue, Interval, Subset, Token
from mdlcode.vocabulary.values import ColumnNameCode

_SIZE_CODE = EliasGamma()
_MAX_LISTED_SUBSETS = 4096  # per column; limits enumeration time, and changes no codeword


class IntervalCode(TerminalCode[Interval]):
    """Encodes a column, one bit for numbers or timestamps, and two thresholds."""

    def __init__(self, columns: Mapping[str, ColumnCode]) -> None:
        self._columns = columns
        listed_names = [name for name in columns if columns[name].base_thresholds]
        self._name_code = ColumnNameCode(columns, listed_names)

    def accepts_token(self, token: Token) -> bool:
        return isinstance(token, Interval)

    def list_unescaped_tokens(self) -> Iterable[tuple[Interval, int]]:
        return self.sort_by_length(
            Interval(name, scale.to_threshold(low), scale.to_threshold(high))
            for name, column in self._columns.items()
            for scale, positions in column.base_thresholds.items()
            for low, high in combinations(sorted(positions), 2)
        )

    def encode(self, symbol: Interval, /) -> bitarray:
        scale = get_scale(symbol.low)
        codeword = self._name_code.encode(ColumnValue(symbol.column))
        codeword += FLAG_CODE.encode(scale.is_temporal)
        threshold_code = self._columns[symbol.column].thresholds[scale]
        return codeword + threshold_code.encode(symbol.low) + threshold_code.encode(symbol.high)

    def read(self, bits: bitarray, start: int = 0) -> tuple[Interval, int]:
        name, position = self._name_code.read(bits, start)
        is_temporal, position = FLAG_CODE.read(bits, position)
        threshold_code = self._columns[name.column].thresholds[TIMES if is_temporal else NUMBERS]
        low, position = threshold_code.read(bits, position)
        high, position = threshold_code.read(bits, position)
        return Interval(name.column, low, high), position


class SubsetCode(TerminalCode[Subset]):
    """Encodes a column, the number of texts, and each text."""

    def __init__(self, columns: Mapping[str, ColumnCode]) -> None:
        self._columns = columns
        listed_names = [name for name in columns if columns[name].texts.weights]
        self._name_code = ColumnNameCode(columns, listed_names)

    def accepts_token(self, token: Token) -> bool:
        return isinstance(token, Subset) and not token.negated

    def list_unescaped_tokens(self) -> Iterable[tuple[Subset, int]]:
        subsets: list[Subset] = []
        for name, column in self._columns.items():
            texts = sorted(column.texts.weights)
            sizes = range(1, len(texts) + 1)
            member_lists = (members for size in sizes for members in combinations(texts, size))
            subsets += (
                Subset(name, members) for members in islice(member_lists, _MAX_LISTED_SUBSETS)
            )
        return self.sort_by_length(subsets)

    def encode(self, symbol: Subset, /) -> bitarray:
        if not symbol.texts:
            raise MDLCodeError(f"The subset of column {symbol.column!r} needs at least one text.")
        codeword = self._name_code.encode(ColumnValue(symbol.column))
        codeword += _SIZE_CODE.encode(len(symbol.texts))
        for text in symbol.texts:
            codeword += self._columns[symbol.column].texts.encode(text)
        return codeword

    def read(self, bits: bitarray, start: int = 0) -> tuple[Subset, int]:
        name, position = self._name_code.read(bits, start)
        size, position = _SIZE_CODE.read(bits, position)
        texts = []
        for _ in range(size):
            text, position = self._columns[name.column].texts.read(bits, position)
            texts.append(text)
        return Subset(name.column, tuple(texts)), position
