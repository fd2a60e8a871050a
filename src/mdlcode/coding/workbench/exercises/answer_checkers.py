"""Answer checkers. Each verifies the required property, not equality with one solution."""

import re
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from itertools import accumulate, permutations
from typing import Any

from mdlcode.coding.workbench.codebook import Codebook
from mdlcode.coding.workbench.decodability import check, describe_pair
from mdlcode.coding.workbench.distribution import Distribution
from mdlcode.coding.workbench.exercises.problem import AnswerChecker, Part, format_decimal
from mdlcode.coding.workbench.notation import (
    format_codeword,
    parse_items,
    parse_mapping,
    parse_number,
)
from mdlcode.errors import MDLCodeError

TOLERANCE = 0.001
_UNIT = re.compile(r"\s*(bits?|digits?|trits?)\b.*", re.IGNORECASE)
_NONE = re.compile(r"(none|impossible|there is none|no such \w+|no)\.?", re.IGNORECASE)

CodeRequirement = Callable[[Codebook[Any]], str | None]


def is_none_answer(answer: str) -> bool:
    """Whether an answer claims that there is no such thing."""
    return _NONE.fullmatch(answer) is not None


def parse_list(answer: str) -> list[str]:
    """Read the items of a list, which may be joined by "and" or carry names."""
    return [value for _, value in parse_items(answer) if value != "and"]


def make_number_part(
    question: str,
    value: Fraction | float,
    common_errors: Mapping[str, Fraction | float] | None = None,
    tolerance: float = TOLERANCE,
) -> Part:
    """Create a numeric question. `common_errors` maps feedback to the wrong value it explains.

    A decimal is accepted within `tolerance`. A fraction or a count must be exact.
    """

    def check_answer(answer: str) -> str | None:
        text = _UNIT.sub("", re.split("[=≈]", answer)[-1]).strip().removesuffix(".")
        number = parse_number(text.replace(",", "."))  # no answer is in the thousands
        must_be_exact = isinstance(value, int) or ("/" in text and isinstance(value, Fraction))
        error = abs(number - Fraction(value))
        if error <= (0 if must_be_exact else tolerance):
            return None
        for feedback, wrong_value in (common_errors or {}).items():
            if abs(number - Fraction(wrong_value)) <= TOLERANCE:
                return f"{text} is wrong. {feedback}"
        if (
            not must_be_exact
            and number.denominator > 1
            and number in (round(Fraction(value), n_decimals) for n_decimals in (1, 2))
        ):
            return f"{text} is rounded too far. Give three decimal places."
        return f"{text} is too {'large' if number > value else 'small'}."

    return Part(
        question, format_decimal(value) if isinstance(value, float) else str(value), check_answer
    )


def make_sequence_checker(
    expected: Sequence[str], parse_answer: Callable[[str], Sequence[str]], unit: str
) -> AnswerChecker:
    """Create a checker that reports the first item that differs from `expected`."""

    def check_answer(answer: str) -> str | None:
        actual = parse_answer(answer)
        for index, (item, expected_item) in enumerate(zip(actual, expected, strict=False), 1):
            if item != expected_item:
                return f"The first mistake is at {unit} {index}, counting from 1: {item!r}."
        if len(actual) != len(expected):
            more = "goes on too long" if len(actual) > len(expected) else "stops too soon"
            return f"It is right for {min(len(actual), len(expected))} {unit}(s), but {more}."
        return None

    return check_answer


def parse_characters(answer: str) -> str:
    """Read a string, whatever separates or encloses its characters."""
    return re.sub(r"""[\s,;·.|'"\[\]()]""", "", answer).lower()


def make_code_checker(
    symbols: Sequence[str], radix: int, *requirements: CodeRequirement
) -> AnswerChecker:
    """Create a checker of a prefix code for `symbols` that meets all `requirements`."""

    def check_answer(answer: str) -> str | None:
        if is_none_answer(answer):
            return "There is such a code."
        codewords = parse_mapping(answer.lower(), symbols)
        if unknown := [symbol for symbol in codewords if symbol not in symbols]:
            return f"There is no symbol {unknown[0]!r} in this problem."
        if missing := [symbol for symbol in symbols if symbol not in codewords]:
            return f"The symbol {missing[0]} has no codeword."
        code = Codebook[str](codewords, radix)
        if code.prefix_pair:
            return f"It is not a prefix code: {describe_pair(code.prefix_pair)}."
        return next(filter(None, (requirement(code) for requirement in requirements)), None)

    return check_answer


def require_lengths(lengths: Mapping[str, int], rule: str) -> CodeRequirement:
    """Require the codeword `lengths`. `rule` describes them in the feedback."""

    def check_code(code: Codebook[Any]) -> str | None:
        for symbol, length in lengths.items():
            if code.lengths[symbol] != length:
                actual_length = code.lengths[symbol]
                return (
                    f"The codeword of {symbol} has length {actual_length}, but {rule} is {length}."
                )
        return None

    return check_code


def require_max_length(limit: int) -> CodeRequirement:
    """Require that no codeword is longer than `limit`."""

    def check_code(code: Codebook[Any]) -> str | None:
        longest = max(code.words.values(), key=len)
        return f"The codeword {longest} is longer than {limit}." if len(longest) > limit else None

    return check_code


def require_optimal_length(
    source: Distribution[str], min_expected_length: Fraction
) -> CodeRequirement:
    """Require `min_expected_length`, and suggest a local improvement if there is one."""

    def check_code(code: Codebook[Any]) -> str | None:
        if (mean := code.expected_length(source)) == min_expected_length:
            return None
        feedback = f"Its expected length is {format_decimal(mean)}, and a better code exists."
        for symbol, other in permutations(source.weights, 2):
            likelier = source.weights[symbol] > source.weights[other]
            if likelier and code.lengths[symbol] > code.lengths[other]:
                return f"{feedback} {symbol} is likelier than {other}, yet has the longer codeword."
        for codeword in code.words.values():
            if sum(other.startswith(codeword[:-1]) for other in code.words.values()) == 1:
                return f"{feedback} The codeword {codeword} can lose its last digit."
        for free in check(code).free_words:
            if len(free) < max(code.lengths.values()):
                return f"{feedback} The shorter codeword {free} is unused."
        return feedback

    return check_code


def require_fano_splits(source: Distribution[str]) -> CodeRequirement:
    """Require a most balanced split at every node, with any tie rule and branch labels."""

    def check_code(code: Codebook[Any]) -> str | None:
        internal_nodes = {
            codeword[:end] for codeword in code.words.values() for end in range(len(codeword))
        }
        for node in sorted(internal_nodes):
            branch_weights = [
                [
                    source.weights[symbol]
                    for symbol, codeword in code.words.items()
                    if codeword.startswith(node + bit)
                ]
                for bit in code.alphabet
            ]
            location = f"The cut after {node}" if node else "The first cut"
            if not all(branch_weights):
                return f"{location} leaves one part empty."
            if min(branch_weights[0]) < max(branch_weights[1]) and min(branch_weights[1]) < max(
                branch_weights[0]
            ):
                return f"{location} does not keep the symbols in order of probability."
            weights = sorted(branch_weights[0] + branch_weights[1])
            min_imbalance = min(abs(sum(weights) - 2 * part) for part in accumulate(weights[:-1]))
            if abs(sum(branch_weights[0]) - sum(branch_weights[1])) > min_imbalance:
                parts = " and ".join(source.format_weight(sum(branch)) for branch in branch_weights)
                return f"{location} gives parts of {parts}, and another cut is more even."
        return None

    return check_code


def parse_binary_codewords(answer: str) -> list[str]:
    """Read a list of binary codewords."""
    codewords = parse_list(answer)
    if invalid := [codeword for codeword in codewords if not codeword or codeword.strip("01")]:
        raise MDLCodeError(f"{format_codeword(invalid[0])!r} is not a codeword of 0s and 1s.")
    return codewords
