"""The records of a problem, and the samplers and formatters that problem generators share."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise
from random import Random
from typing import Any, TypeAlias

from mdlcode.coding.kraft import DIGITS
from mdlcode.coding.workbench.codebook import Codebook
from mdlcode.coding.workbench.distribution import Distribution
from mdlcode.coding.workbench.notation import format_number
from mdlcode.coding.workbench.report import Block, Table
from mdlcode.errors import MDLCodeError

AnswerChecker: TypeAlias = Callable[[str], str | None]
"""Returns feedback on an incorrect answer, or None for a correct one."""


@dataclass(frozen=True)
class Part:
    """A question, one correct answer, and the checker of submitted answers."""

    question: str
    answer: str
    checker: AnswerChecker

    def check_answer(self, answer: str) -> str | None:
        """Return feedback on `answer`, or None if it is correct."""
        if not answer.strip():
            return "No answer was given."
        try:
            return self.checker(answer.strip())
        except MDLCodeError as error:
            return str(error)


@dataclass(frozen=True)
class Problem:
    """A statement, its questions, and the steps of the worked solution."""

    title: str
    statement: Sequence[Block]
    parts: Sequence[Part]
    solution_steps: Sequence[Block]


def sample_distribution(rng: Random, n_symbols: int) -> Distribution[str]:
    """Sample probabilities that are multiples of 1/50, so they are short and often tie."""
    boundaries = [0, *sorted(rng.sample(range(1, 50), n_symbols - 1)), 50]
    return Distribution([f"{(high - low) / 50:.2f}" for low, high in pairwise(boundaries)])


def sample_complete_code(
    rng: Random, n_internal_nodes: int, radix: int = 2, max_length: int = 5
) -> list[str]:
    """Sample the codewords of a complete prefix code, in random order."""
    codewords = [""]
    for _ in range(n_internal_nodes):
        codeword = rng.choice([codeword for codeword in codewords if len(codeword) < max_length])
        codewords.remove(codeword)
        codewords += [codeword + digit for digit in DIGITS[:radix]]
    rng.shuffle(codewords)
    return codewords


def make_symbol_table(symbols: Iterable[str], **rows: Iterable[object]) -> Table:
    """Lay out a table with a column for each symbol."""
    return Table(["symbol", *symbols], [[name, *values] for name, values in rows.items()])


def format_probabilities(source: Distribution[Any]) -> list[str]:
    """Format each probability of `source`."""
    return list(map(source.format_weight, source.weights.values()))


def format_code(code: Codebook[Any]) -> str:
    """Format `code` as an answer."""
    return " ".join(code.to_text().split())


def format_expected_length(source: Distribution[Any], code: Codebook[Any]) -> str:
    """Format the sum that gives the expected length of `code`."""
    terms = (
        f"{source.format_weight(weight)}×{code.lengths[symbol]}"
        for symbol, weight in source.weights.items()
    )
    return f"{' + '.join(terms)} = {format_decimal(code.expected_length(source))}"


def format_decimal(number: Fraction | float) -> str:
    """Format `number` to at most four decimal places."""
    return format_number(float(number)).rstrip("0").rstrip(".")


def describe_radix(radix: int) -> str:
    """Name the alphabet of a code."""
    return "binary" if radix == 2 else "ternary (digits 0, 1, 2)"
