"""The prefix code over a grammar's programs.

A program's codeword concatenates the codewords of its derivation in prefix order: an alternative
for each rule, and a token for each terminal. Each of those is a prefix code, so the result is too.
"""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from itertools import chain, islice
from math import inf
from random import Random

from bitarray import bitarray

from mdlcode.coding import PrefixCode, StreamError
from mdlcode.coding.kraft import format_bits
from mdlcode.coding.prefix import as_bits
from mdlcode.errors import MDLCodeError, suggest_name
from mdlcode.grammar.derivation import Deriver
from mdlcode.grammar.enumeration.binary_grammar import BinaryGrammar
from mdlcode.grammar.enumeration.order import ProgramOrder
from mdlcode.grammar.limits import MAX_COUNTED_BITS, MAX_SAMPLE_SIZE
from mdlcode.grammar.program import Program
from mdlcode.grammar.rules import Rule, SourceLocation, TemplateItem, infer_output_types
from mdlcode.grammar.tokens import Tokens
from mdlcode.tables import format_scalar
from mdlcode.utils.validation import check_count
from mdlcode.vocabulary import ColumnValue, Constant, Equals, Label, OutputType, Vocabulary
from mdlcode.vocabulary.values import LabelCode

_MAX_REJECTED_DRAWS = 100_000  # in a row; more would wait longer for a very sparse code
_OUTPUT_DESCRIPTIONS = {
    OutputType.LABEL: "labels (classification)",
    OutputType.NUMBER: "numbers (regression)",
    OutputType.PROBABILITIES: 'probabilities (loss="brier")',
}


class ProgramCode(PrefixCode[Program]):
    """A grammar's rules, with a vocabulary for its terminals.

    An *escape* is the codeword of a value that the vocabulary does not list. Enumeration, counting,
    ranking and sampling omit programs whose codewords contain one, unless `escapes` is true.
    """

    def __init__(self, rules: Mapping[str, Rule], start: str, vocabulary: Vocabulary) -> None:
        _check_output_type(rules, start, vocabulary.output_type)
        self.rules = {name: _bind_rule(rule, vocabulary) for name, rule in rules.items()}
        self.start = start
        self.vocabulary = vocabulary
        self._orders: dict[bool, ProgramOrder] = {}

    @property
    def output_type(self) -> OutputType:
        """What every program of this code returns."""
        return self.vocabulary.output_type

    @property
    def kraft_sum(self) -> Fraction:
        """An upper bound: the Kraft sum of the start rule."""
        return self.rules[self.start].code.kraft_sum

    def encode(self, symbol: Program, /) -> bitarray:
        """Return a program's codeword: the shortest, if it has several derivations."""
        if not isinstance(symbol, Program):
            raise MDLCodeError("encode takes a Program. To read one from text, use parse.")
        return self._deriver.encode_tokens(symbol.tokens)

    def read(self, bits: bitarray, start: int = 0) -> tuple[Program, int]:
        tokens, end = self._deriver.read_tokens(bits, start)
        return Program(tokens), end

    def decode(self, bits: bitarray | str) -> Program:
        """Return the program that `bits`, exactly one codeword, encodes."""
        codeword = as_bits(bits)
        program, end = self.read(codeword)
        if end < len(codeword):
            n_extra = len(codeword) - end
            raise StreamError(f"The codeword ends at bit {end}, and {n_extra} more follow.", end)
        return program

    def parse(self, text: str) -> Program:
        """Parse a program in the form that `str` prints. Raise if the grammar cannot derive it."""
        from mdlcode.grammar.syntax.program_parser import parse_program  # imports Lark

        *preferred, fallback = parse_program(text, self.output_type)
        for tokens in preferred:
            with suppress(MDLCodeError):
                return self.decode(self._deriver.encode_tokens(tokens, is_parsed=True))
        return self.decode(self._deriver.encode_tokens(fallback, is_parsed=True))

    def programs(self, *, escapes: bool = False) -> Iterator[Program]:
        """Yield each program once, shortest first, in bounded memory."""
        order = self._get_order(escapes)
        by_length = (order.generate_programs(bits) for bits, _ in order.count_by_length(inf))
        return map(Program, chain.from_iterable(by_length))

    def counts(self, max_bits: int, *, escapes: bool = False) -> dict[int, int]:
        """Return the exact number of programs at each length up to `max_bits`, omitting zeros."""
        max_bits = check_count("max_bits", max_bits, 0, MAX_COUNTED_BITS)
        return dict(self._get_order(escapes).count_by_length(max_bits))

    def rank(self, program: Program, *, escapes: bool = False) -> int:
        """Return the index of `program` in `programs`, without enumerating its predecessors."""
        codeword = self.encode(program)
        return self._get_order(escapes).rank_program(self.decode(codeword).tokens, len(codeword))

    def unrank(self, rank: int, *, escapes: bool = False) -> Program:
        """Return the program at index `rank` in `programs`."""
        return Program(self._get_order(escapes).unrank_program(check_count("rank", rank, 0, inf)))

    def sample(
        self, n: int, *, seed: int = 0, max_bits: int = 128, escapes: bool = False
    ) -> list[Program]:
        """Draw `n` independent programs of up to `max_bits`, with probability ∝ 2^−bits."""
        n = check_count("n", n, 0, MAX_SAMPLE_SIZE)
        rng = Random(check_count("seed", seed, 0, inf))
        max_bits = check_count("max_bits", max_bits, 0, MAX_COUNTED_BITS)
        if escapes:
            draws = self._draw_by_rejection(rng, max_bits)
        else:
            draws = self._get_order(False).draw_programs(rng, max_bits)
        return list(map(Program, islice(draws, n)))

    def _draw_by_rejection(self, rng: Random, max_bits: int) -> Iterator[Tokens]:
        """Decode random bits, and accept a program if they begin with its shortest codeword."""
        n_rejected = 0
        while (n_rejected := n_rejected + 1) < _MAX_REJECTED_DRAWS:
            bits = bitarray(format_bits(rng.getrandbits(max_bits), max_bits))
            with suppress(MDLCodeError):
                program, end = self.read(bits)
                if self.encode(program) == bits[:end]:
                    n_rejected = 0
                    yield program.tokens
        raise MDLCodeError(
            f"{_MAX_REJECTED_DRAWS:,} random strings of max_bits={max_bits} bits encoded no "
            "program. Raise max_bits, or sample without escapes."
        )

    @cached_property
    def _deriver(self) -> Deriver:
        return Deriver(self.rules, self.start, self.vocabulary)

    def _get_order(self, escapes: bool) -> ProgramOrder:
        if escapes not in self._orders:
            grammar = BinaryGrammar(self._deriver.flat, self.start, self.vocabulary, escapes)
            self._orders[escapes] = ProgramOrder(grammar)
        return self._orders[escapes]


def _check_output_type(rules: Mapping[str, Rule], start: str, output_type: OutputType) -> None:
    if output_type not in (supported := infer_output_types(rules, start)):
        actual = " or ".join(_OUTPUT_DESCRIPTIONS[member] for member in sorted(supported))
        raise rules[start].location.make_error(
            f"This grammar returns {actual}, and the task needs "
            f"{_OUTPUT_DESCRIPTIONS[output_type]}. A grammar whose outputs are all LABEL serves "
            "every task."
        )


def _bind_rule(rule: Rule, vocabulary: Vocabulary) -> Rule:
    """Check the columns and labels that `rule` names, and give the labels the table's types."""

    def bind_item(item: TemplateItem, location: SourceLocation) -> TemplateItem:
        if isinstance(item, ColumnValue | Equals):
            _check_column(item.column, location, vocabulary)
        if not isinstance(item, Label):
            return item
        if vocabulary.output_type is OutputType.NUMBER:
            return Constant(item.value)
        return _bind_label(item, location, vocabulary.labels)

    alternatives = zip(rule.templates, rule.item_locations, strict=True)
    return replace(rule, templates=tuple(tuple(map(bind_item, *pair)) for pair in alternatives))


def _check_column(name: str, location: SourceLocation, vocabulary: Vocabulary) -> None:
    if name in vocabulary.columns:
        return
    if name in vocabulary.left_out:
        raise location.make_error(
            f"{name!r} looks like an identifier and was left out. Restore it with --keep."
        )
    hint = suggest_name(name, vocabulary.columns)
    raise location.make_error(f"{name!r} is not among the columns in use. {hint}")


def _bind_label(label: Label, location: SourceLocation, label_code: LabelCode) -> Label:
    values = {text: text for text in label_code.texts.weights} | label_code.values
    values |= {str(Label(value)): value for value in values.values() if isinstance(value, bool)}
    if (text := format_scalar(label.value)) not in values:
        raise location.make_error(f"The table has no label {text!r}. {suggest_name(text, values)}")
    return Label(values[text])
