"""The codes of class labels, COLUMN and INT."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import count

from bitarray import bitarray

from mdlcode.coding import EliasGamma
from mdlcode.tables import Scalar, format_scalar
from mdlcode.vocabulary.terminal import NameCode, TerminalCode
from mdlcode.vocabulary.terms import ColumnValue, Constant, Label, OutputType, Token
from mdlcode.vocabulary.texts import TextCode

_RANK_CODE = EliasGamma()


class LabelCode(TerminalCode[Label]):
    """Encodes a label's text. `values` only restores the table's type to a decoded label."""

    output_type = OutputType.LABEL

    def __init__(
        self, weights: Mapping[str, float], is_closed: bool, values: Sequence[Scalar]
    ) -> None:
        self.texts = TextCode(weights, is_closed)
        self.values = {format_scalar(value): value for value in values}

    def accepts_token(self, token: Token) -> bool:
        return isinstance(token, Label)

    def list_unescaped_tokens(self) -> Iterable[tuple[Label, int]]:
        return self.sort_by_length(Label(self.get_value(text)) for text in self.texts.weights)

    def length_bits(self, symbol: Label, /) -> int:
        return self.texts.length_bits(format_scalar(symbol.value))

    def encode(self, symbol: Label, /) -> bitarray:
        return self.texts.encode(format_scalar(symbol.value))

    def read(self, bits: bitarray, start: int = 0) -> tuple[Label, int]:
        text, end = self.texts.read(bits, start)
        return Label(self.get_value(text)), end

    def get_value(self, text: str) -> Scalar:
        """Return the table's label with this text, or `text` itself if there is none."""
        return self.values.get(text, text)

    def restore_type(self, label: Label) -> Label:
        """Return the label with the same text and the type that it has in the table."""
        return Label(self.values.get(format_scalar(label.value), label.value))


class ColumnNameCode(TerminalCode[ColumnValue]):
    """Encodes one of `listed_names`, or an escape and one of the other names."""

    def __init__(self, all_names: Iterable[str], listed_names: list[str]) -> None:
        listed = set(listed_names)
        self._escaped_code = NameCode([name for name in all_names if name not in listed])
        self._listed_code = NameCode(listed_names, has_escape=bool(self._escaped_code.names))

    def accepts_token(self, token: Token) -> bool:
        return isinstance(token, ColumnValue)

    def list_unescaped_tokens(self) -> Iterable[tuple[ColumnValue, int]]:
        code = self._listed_code
        return [(ColumnValue(name), code.get_length_bits(name)) for name in code.names]

    def encode(self, symbol: ColumnValue, /) -> bitarray:
        if symbol.column in self._escaped_code.index_by_name:
            return self._listed_code.encode(None) + self._escaped_code.encode(symbol.column)
        return self._listed_code.encode(symbol.column)

    def read(self, bits: bitarray, start: int = 0) -> tuple[ColumnValue, int]:
        name, end = self._listed_code.read(bits, start)
        if name is None:
            name, end = self._escaped_code.read_name(bits, end)
        return ColumnValue(name), end


class IntegerCode(TerminalCode[Constant]):
    """The Elias gamma code of an integer's rank.

    >>> [IntegerCode().encode(Constant(value)).to01() for value in (0, 1, -1, 2)]
    ['1', '010', '011', '00100']
    """

    def accepts_token(self, token: Token) -> bool:
        return isinstance(token, Constant) and isinstance(token.value, int)

    def list_unescaped_tokens(self) -> Iterator[tuple[Constant, int]]:
        """Return an infinite iterator."""
        return ((Constant(unrank_integer(rank)), _RANK_CODE.length_bits(rank)) for rank in count(1))

    def encode(self, symbol: Constant, /) -> bitarray:
        return _RANK_CODE.encode(rank_integer(int(symbol.value)))

    def read(self, bits: bitarray, start: int = 0) -> tuple[Constant, int]:
        rank, end = _RANK_CODE.read(bits, start)
        return Constant(unrank_integer(rank)), end


def rank_integer(value: int) -> int:
    """Return the rank of `value`, from 1, in the order 0, 1, -1, 2, -2, ..."""
    return 2 * abs(value) + (value <= 0)


def unrank_integer(rank: int) -> int:
    return -(rank // 2) if rank % 2 else rank // 2
