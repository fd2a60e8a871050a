"""A mapping from symbols to codewords, over any alphabet and not necessarily prefix-free."""

from collections.abc import Callable, Collection, Iterable, Mapping
from fractions import Fraction
from functools import cached_property
from itertools import pairwise
from typing import Any, Generic, TypeAlias, TypeVar

from bitarray import bitarray

from mdlcode.coding.finite import FiniteCode, make_unknown_symbol_error
from mdlcode.coding.kraft import DIGITS, check_radix, kraft_sum
from mdlcode.coding.prefix import EMPTY_CODEWORD_MESSAGE, StreamError, get_digit_name, parse_digits
from mdlcode.coding.workbench.distribution import (
    Distribution,
    DistributionLike,
    as_distribution,
    as_symbol_dict,
)
from mdlcode.coding.workbench.notation import (
    EMPTY_CODEWORD,
    format_codeword,
    format_symbol,
    parse_mapping,
)
from mdlcode.coding.workbench.report import Block, Codeword, Facts, Report, Symbol, Table
from mdlcode.coding.workbench.stream_parser import find_parses
from mdlcode.coding.workbench.trees import Tree
from mdlcode.errors import MDLCodeError

T = TypeVar("T")

MAX_LENGTH = 1_000
_ENTROPY_ROUNDING_ERROR = 1e-13
_MAX_SYMBOLS_IN_ERROR = 12


class Codebook(Generic[T]):
    """A symbol code. `words` is a mapping, a list for the symbols a, b, c, ..., or a string.

    Without `radix`, the alphabet is the digits from 0 to the highest used, or the letters used.
    A constructed code also stores its `source` distribution and its construction `steps`.

    >>> code = Codebook("a=0 b=10 c=11")
    >>> code.encode_message("cab")
    '11010'
    >>> code.expected_length([2, 1, 1])
    Fraction(3, 2)
    """

    def __init__(
        self,
        words: Mapping[T, str] | Iterable[str],
        radix: int | None = None,
        *,
        source: Distribution[T] | None = None,
        make_steps: Callable[[], Iterable[Block]] = tuple,
    ) -> None:
        codewords = as_symbol_dict(parse_mapping(words) if isinstance(words, str) else words)
        if not codewords:
            raise MDLCodeError("There are no codewords. Give them like 0 10 11, or a=0 b=10 c=11.")
        self.words: dict[T, str] = _check_codewords(codewords)
        self.alphabet = infer_alphabet(self.words.values(), radix)
        self.radix = len(self.alphabet)
        self.source = source
        self._make_steps = make_steps

    @cached_property
    def lengths(self) -> dict[T, int]:
        """The length of each symbol's codeword."""
        return {symbol: len(codeword) for symbol, codeword in self.words.items()}

    @cached_property
    def kraft_sum(self) -> Fraction:
        """The sum of radix**-length over the codewords."""
        return kraft_sum(self.lengths, self.radix)

    @cached_property
    def prefix_pair(self) -> tuple[str, str] | None:
        """Two codewords of which the first is a prefix of the second, or None if prefix-free."""
        neighbours = pairwise(sorted(self.words.values()))
        return next((pair for pair in neighbours if pair[1].startswith(pair[0])), None)

    @cached_property
    def prefix_code(self) -> FiniteCode[T]:
        """The same code on packed bits. It must be binary and prefix-free."""
        return FiniteCode(self.words)

    @property
    def steps(self) -> Report:
        """The steps of the construction."""
        return Report(self._make_steps())

    def expected_length(self, source: DistributionLike | None = None) -> Fraction:
        """Return the mean codeword length under `source`, which defaults to `self.source`."""
        return self._compute_length_moment(self._resolve_source(source), 1)

    def variance(self, source: DistributionLike | None = None) -> Fraction:
        """Return the variance of the codeword length."""
        distribution = self._resolve_source(source)
        return (
            self._compute_length_moment(distribution, 2)
            - self._compute_length_moment(distribution, 1) ** 2
        )

    def redundancy(self, source: DistributionLike | None = None) -> float:
        """Return expected length minus entropy, in code digits per symbol."""
        distribution = self._resolve_source(source)
        excess = float(self.expected_length(distribution)) - distribution.entropy(self.radix)
        return 0.0 if abs(excess) < _ENTROPY_ROUNDING_ERROR else excess

    def implied_distribution(self) -> Distribution[T]:
        """Return the distribution proportional to radix**-length.

        >>> Codebook("0 10 110").implied_distribution()
        Distribution('a=4/7 b=2/7 c=1/7')
        """
        weights = {
            symbol: Fraction(1, self.radix**length) for symbol, length in self.lengths.items()
        }
        return Distribution(weights, normalize=True)

    def encode_message(self, message: Iterable[T]) -> str:
        """Return the concatenated codewords of the symbols of `message`."""
        self._reject_empty_codeword()
        if self._is_binary_prefix_code:
            return self.prefix_code.encode_message(message).to01()
        symbols = message if isinstance(message, Collection) else list(message)
        try:
            return "".join(map(self.words.__getitem__, symbols))
        except KeyError:
            raise make_unknown_symbol_error(symbols, self.words) from None

    def decode_message(self, stream: bitarray | str) -> list[T]:
        """Return the unique message that encodes to `stream`. The code need not be prefix-free.

        Raises `StreamError` at the position where `stream` is truncated, invalid or ambiguous.

        >>> Codebook("a=0 b=01 c=11").decode_message("0111")
        ['b', 'c']
        """
        self._reject_empty_codeword()
        if self._is_binary_prefix_code:
            return self.prefix_code.decode_message(stream)
        first, *others = self.find_parses(stream)
        if others:
            n_common = next(
                index for index, symbol in enumerate(first) if symbol != others[0][index]
            )
            position = sum(self.lengths[symbol] for symbol in first[:n_common])
            continuations = (
                " ".join(map(format_symbol, parse[n_common:][:_MAX_SYMBOLS_IN_ERROR]))
                for parse in (first, others[0])
            )
            raise StreamError(
                f"The stream is ambiguous from {get_digit_name(self.alphabet)} {position}: "
                f"it can continue as {' or as '.join(continuations)}.",
                position,
            )
        return first

    def find_parses(self, stream: bitarray | str) -> list[list[T]]:
        """Return the message that encodes to `stream`, or two of them if it is ambiguous."""
        self._reject_empty_codeword()
        digits = parse_digits(stream if isinstance(stream, str) else stream.to01(), self.alphabet)
        return find_parses(
            self._symbols_by_codeword,
            digits,
            get_digit_name(self.alphabet),
            is_prefix_free=self.prefix_pair is None,
        )

    def report(self) -> Report:
        """Return the table of codewords, with the code's measures."""
        source = self.source
        rows: list[list[object]] = []
        for symbol in source.weights if source else self.words:
            codeword = self.words.get(symbol)
            cells = [None, None] if codeword is None else [Codeword(codeword), len(codeword)]
            probability = [source.format_weight(source.weights[symbol])] if source else []
            rows.append([Symbol(symbol), *probability, *cells])
        columns = ["symbol", *(["probability"] if source else []), "word", "length"]
        facts: dict[str, object] = {"Kraft sum": self.kraft_sum}
        if source:
            facts = self.compute_measures(source)
        return Report([Table(columns, rows, "symbols"), Facts(facts)])

    def compute_measures(self, source: Distribution[T]) -> dict[str, object]:
        """Return the entropy and the length statistics under `source`, by display label."""
        return {
            "Unit": format_rate_unit(self.radix),
            "Entropy": source.entropy(self.radix),
            "Expected length": self.expected_length(source),
            "Redundancy": self.redundancy(source),
            "Variance": self.variance(source),
            "Kraft sum": self.kraft_sum,
        }

    def tree(self) -> Tree:
        """Return the code tree, which prints as text and has `to_svg()`."""
        labels = {
            codeword: ", ".join(map(self._format_leaf_label, symbols))
            for codeword, symbols in self._symbols_by_codeword.items()
        }
        return Tree(labels, self.alphabet, self._format_prefix_probability if self.source else None)

    def to_text(self) -> str:
        """Return one symbol=codeword line for each symbol, which `Codebook` reads back."""
        return "".join(
            f"{format_symbol(symbol)}={format_codeword(codeword)}\n"
            for symbol, codeword in self.words.items()
        )

    def __str__(self) -> str:
        return str(self.report())

    def __repr__(self) -> str:
        return f"Codebook({self.words!r}{f', radix={self.radix}' if self.radix != 2 else ''})"

    def _repr_svg_(self) -> str | None:
        try:
            return self.tree().to_svg()
        except MDLCodeError:
            return None  # too large to draw, so the notebook shows the text

    @property
    def _is_binary_prefix_code(self) -> bool:
        return self.alphabet == "01" and self.prefix_pair is None

    @cached_property
    def _symbols_by_codeword(self) -> dict[str, list[T]]:
        symbols: dict[str, list[T]] = {}
        for symbol, codeword in self.words.items():
            symbols.setdefault(codeword, []).append(symbol)
        return symbols

    def _format_leaf_label(self, symbol: T) -> str:
        probability = (
            f" ({self.source.format_weight(self.source.weights[symbol])})" if self.source else ""
        )
        return format_symbol(symbol) + probability

    def _format_prefix_probability(self, prefix: str) -> str:
        source = self._resolve_source(None)
        descendants = (
            symbol for symbol, codeword in self.words.items() if codeword.startswith(prefix)
        )
        return source.format_weight(sum(map(source.weights.__getitem__, descendants)))

    def _resolve_source(self, source: DistributionLike | None) -> Distribution[T]:
        if source is not None:
            return as_distribution(source)
        if self.source is None:
            raise MDLCodeError(
                "This code was not built for a distribution, so `source` is required."
            )
        return self.source

    def _compute_length_moment(self, source: Distribution[T], power: int) -> Fraction:
        try:
            total = sum(
                weight * self.lengths[symbol] ** power
                for symbol, weight in source.positive_weights.items()
            )
        except KeyError as missing:
            raise MDLCodeError(
                f"The code has no codeword for {missing}, which can occur."
            ) from None
        return Fraction(total, source.total)

    def _reject_empty_codeword(self) -> None:
        if "" in self._symbols_by_codeword:
            raise MDLCodeError(EMPTY_CODEWORD_MESSAGE)


CodeLike: TypeAlias = Codebook[Any] | FiniteCode[Any] | Mapping[Any, str] | Iterable[str]


def as_codebook(words: CodeLike, radix: int | None = None) -> Codebook[Any]:
    """Return `words` as a `Codebook`."""
    if isinstance(words, Codebook) and radix in (None, words.radix):
        return words
    return Codebook(words.words if isinstance(words, Codebook | FiniteCode) else words, radix)


def format_rate_unit(radix: int) -> str:
    """Return the unit of lengths and entropies in base `radix`."""
    return "bits per symbol" if radix == 2 else f"base-{radix} digits per symbol"


def _check_codewords(words: dict[T, Any]) -> dict[T, str]:
    texts = words.values()
    are_plain_strings = set(map(type, texts)) == {str} and EMPTY_CODEWORD not in texts
    if are_plain_strings and max(map(len, texts)) <= MAX_LENGTH:
        return words
    return {symbol: _check_codeword(codeword) for symbol, codeword in words.items()}


def _check_codeword(codeword: object) -> str:
    if isinstance(codeword, bitarray):
        codeword = codeword.to01()
    if not isinstance(codeword, str):
        raise MDLCodeError(f"A codeword must be a str, such as '010', not {codeword!r}.")
    if len(codeword) > MAX_LENGTH:
        raise MDLCodeError(
            f"A codeword may have at most {MAX_LENGTH:,} digits, not {len(codeword):,}."
        )
    return "" if codeword == EMPTY_CODEWORD else codeword


def infer_alphabet(words: Collection[str], radix: int | None) -> str:
    all_digits = "".join(words)
    if (
        radix in (None, 2)
        and all_digits.isascii()
        and not all_digits.encode().translate(None, b"01")
    ):
        return "01"
    used_digits = "".join(sorted(set(all_digits)))
    if (
        used_digits.isalpha()
        and EMPTY_CODEWORD not in used_digits
        and radix in (None, len(used_digits))
    ):
        check_radix(max(2, len(used_digits)))
        return (
            used_digits
            if len(used_digits) > 1
            else "".join(sorted(used_digits + ("b" if used_digits == "a" else "a")))
        )
    allowed_digits = DIGITS[: 10 if radix is None else check_radix(radix)]
    if invalid_digits := [digit for digit in used_digits if digit not in allowed_digits]:
        codeword = next(codeword for codeword in words if invalid_digits[0] in codeword)
        hint = (
            "Codewords are all digits or all letters, unless a radix above 10 is given"
            if radix is None
            else f"The digits of radix {radix} are {', '.join(allowed_digits)}"
        )
        raise MDLCodeError(f"The codeword {codeword!r} holds {invalid_digits[0]!r}. {hint}.")
    return allowed_digits if radix else allowed_digits[: int(max(used_digits + "1")) + 1]
