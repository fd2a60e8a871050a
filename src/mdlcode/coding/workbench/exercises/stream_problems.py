"""Problems on stream codes: arithmetic coding, Lempel-Ziv parses and Tunstall dictionaries."""

import re
from collections.abc import Iterable
from fractions import Fraction
from itertools import pairwise
from math import prod
from random import Random
from typing import Any

from mdlcode.coding.workbench.distribution import Distribution
from mdlcode.coding.workbench.exercises.answer_checkers import (
    make_number_part,
    make_sequence_checker,
    parse_characters,
)
from mdlcode.coding.workbench.exercises.problem import (
    Part,
    Problem,
    format_decimal,
    format_probabilities,
    make_symbol_table,
)
from mdlcode.coding.workbench.streams.arithmetic import ArithmeticCode
from mdlcode.coding.workbench.streams.base import StreamCode
from mdlcode.coding.workbench.streams.lempel_ziv import LZ77, LZ78, LZW
from mdlcode.coding.workbench.streams.tunstall import TunstallCode

_WINDOW = 8
_LOOKAHEAD = 8
_TUNSTALL_BITS = 3
_MAX_ANSWER_BITS = 1000


def make_arithmetic_problem(rng: Random) -> Problem:
    """Find the interval and a codeword of one message, and decode another."""
    boundaries = [0, *sorted(rng.sample(range(1, 10), 2)), 10]
    source = Distribution[str]([f"0.{high - low}" for low, high in pairwise(boundaries)])
    code = ArithmeticCode(source)
    sent, received = (_sample_message(rng, "abc", 3) for _ in range(2))
    low, high = code.draw_intervals(sent).interval.bounds
    sent_steps, received_steps = code.explain(sent), code.explain(received)
    codeword, stream = (steps.to_dict()["payload"] for steps in (sent_steps, received_steps))

    def check_codeword(answer: str) -> str | None:
        bits = parse_characters(answer.removeprefix("0."))
        if not bits or bits.strip("01") or len(bits) > _MAX_ANSWER_BITS:
            return "Give one string of 0s and 1s."
        start, stop = (Fraction(int(bits, 2) + step, 2 ** len(bits)) for step in (0, 1))
        if not low <= start < stop <= high:
            return f"{bits} stands for [{start}, {stop}), which is not inside the interval."
        is_short = (high - low) * 2 ** len(bits) < 4
        return None if is_short else f"{bits} is inside the interval, but it is too long."

    return Problem(
        "Arithmetic coding",
        [
            "An arithmetic code divides each interval among these symbols, in this order.",
            make_symbol_table(source.weights, probability=format_probabilities(source)),
        ],
        [
            _make_exact_part(f"What is the lower end of the interval of {sent}?", low),
            _make_exact_part("What is its upper end?", high),
            Part(
                "Give a codeword of fewer than log2(1/p) + 2 bits, all of whose continuations lie "
                "in that interval.",
                codeword,
                check_codeword,
            ),
            _make_decoding_part(f"Decode the first 3 symbols of {stream}.", received),
        ],
        [f"Encoding {sent}:", sent_steps, f"Decoding {stream}:", received_steps],
    )


def make_lz77_problem(rng: Random) -> Problem:
    """Parse one message and decode another. Any offset of a longest match is accepted."""
    code = LZ77("abc", window=_WINDOW, lookahead=_LOOKAHEAD)
    sent, received = (_sample_message(rng, "aaabbc", 12) for _ in range(2))
    fields = ("offset", "length", "symbol")
    steps = _list_steps(code, sent)

    def check_tokens(answer: str) -> str | None:
        items = _parse_items(answer)
        for index, step in enumerate(steps):
            token = items[3 * index : 3 * index + 3]
            if len(token) < 3:
                return f"It is correct for {index} token(s), but stops too soon."
            position, length = step["position"], step["length"]
            offsets = [
                str(offset)
                for offset in range(1, min(_WINDOW, position) + 1)
                if sent.startswith(sent[position : position + length], position - offset)
            ]
            if token[1:] != [str(length), step["symbol"]] or token[0] not in (
                offsets if length else ["0"]
            ):
                return f"The first mistake is at token {index + 1}, counting from 1."
        return "It continues after the message ends." if len(items) > 3 * len(steps) else None

    return _make_parsing_problem(
        "LZ77",
        f"An LZ77 token is (offset, length, next symbol). The match is the longest, of at most "
        f"{_LOOKAHEAD - 1} symbols, that starts at most {_WINDOW} symbols back. It may overlap the "
        "current position, and must leave a next symbol. With no match, both numbers are 0.",
        code,
        Part(f"Give the tokens of {sent}.", _format_tokens(steps, fields), check_tokens),
        sent,
        received,
        fields,
    )


def make_lz78_problem(rng: Random) -> Problem:
    """Parse one message and decode another."""
    statement = (
        "In LZ78, entry 0 is the empty phrase. A token is (entry, next symbol) for the longest "
        "entry that matches and leaves a next symbol. Its phrase becomes entry 1, 2, 3, ..."
    )
    return _make_dictionary_problem(rng, "LZ78", statement, LZ78("ab"), ("prefix", "symbol"))


def make_lzw_problem(rng: Random) -> Problem:
    """Parse one message and decode another."""
    statement = (
        "An LZW dictionary starts as 0=a, 1=b. A token is the number of the longest entry that "
        "matches. That phrase plus the next symbol becomes entry 2, 3, 4, ..."
    )
    return _make_dictionary_problem(rng, "LZW", statement, LZW("ab"), ("entry",))


def make_tunstall_problem(rng: Random) -> Problem:
    """Build a Tunstall dictionary, with any tie rule, and find its rate."""
    percentages = [rng.randint(30, 75), rng.randint(5, 20)]
    percentages.append(100 - sum(percentages))
    rng.shuffle(percentages)
    source = Distribution[str]([f"0.{percentage:02}" for percentage in percentages])
    code = TunstallCode(source, _TUNSTALL_BITS)
    expected = list(map(str, code.dictionary.values()))
    mean_length = _compute_mean_length(source, expected)

    def check_phrases(answer: str) -> str | None:
        phrases = sorted(_parse_items(answer))
        if len(phrases) != len(expected) or "".join(phrases).strip("abc"):
            return f"Give {len(expected)} phrases of the symbols a, b and c."
        for phrase, successor in pairwise(phrases):
            if successor.startswith(phrase):
                return f"{phrase} is a prefix of {successor}, so the parse is not unique."
        if sum(Fraction(1, 3 ** len(phrase)) for phrase in phrases) < 1:
            return "Some messages start with none of these phrases."
        if _compute_mean_length(source, phrases) < mean_length:
            return "A phrase was extended while a more probable one was not."
        return None

    rate = _TUNSTALL_BITS / mean_length
    return Problem(
        "Tunstall's code",
        [
            f"A Tunstall code with codewords of {_TUNSTALL_BITS} bits is built for this source.",
            make_symbol_table(source.weights, probability=format_probabilities(source)),
        ],
        [
            Part("List the phrases of its dictionary.", " ".join(expected), check_phrases),
            make_number_part("What is the expected phrase length?", float(mean_length)),
            make_number_part(
                "What is the rate, in bits per symbol?",
                float(rate),
                {"That is the entropy.": source.entropy(), "That is symbols per bit.": 1 / rate},
            ),
        ],
        [code.steps, code.report()],
    )


def _sample_message(rng: Random, symbols: str, length: int) -> str:
    return "".join(rng.choices(symbols, k=length))


def _parse_items(answer: str) -> list[str]:
    """Split `answer` into numbers and runs of letters, whatever separates them."""
    return [item for item in re.findall(r"[0-9]+|[^\W\d]+", answer.lower()) if item != "and"]


def _list_steps(code: StreamCode, message: str) -> list[dict[str, Any]]:
    return list(code.explain(message).to_dict()["steps"])


def _format_tokens(steps: Iterable[dict[str, Any]], fields: tuple[str, ...]) -> str:
    tokens = (",".join(str(step[field]) for field in fields) for step in steps)
    return " ".join(f"({token})" if len(fields) > 1 else token for token in tokens)


def _make_exact_part(question: str, value: Fraction) -> Part:
    """Ask for a multiple of 0.001, which the default tolerance would confuse with the next."""
    part = make_number_part(question, value, tolerance=0)
    return Part(question, format_decimal(value), part.checker)


def _make_decoding_part(question: str, message: str) -> Part:
    return Part(question, message, make_sequence_checker(message, parse_characters, "symbol"))


def _make_dictionary_problem(
    rng: Random, title: str, statement: str, code: StreamCode, fields: tuple[str, ...]
) -> Problem:
    sent, received = (_sample_message(rng, "ab", 12) for _ in range(2))
    tokens = _format_tokens(_list_steps(code, sent), fields)
    checker = make_sequence_checker(_parse_items(tokens), _parse_items, "item")
    part = Part(f"Give the tokens of {sent}.", tokens, checker)
    return _make_parsing_problem(title, statement, code, part, sent, received, fields)


def _make_parsing_problem(
    title: str,
    statement: str,
    code: StreamCode,
    encoding_part: Part,
    sent: str,
    received: str,
    fields: tuple[str, ...],
) -> Problem:
    tokens = _format_tokens(_list_steps(code, received), fields)
    return Problem(
        title,
        [statement],
        [encoding_part, _make_decoding_part(f"Decode the tokens {tokens}.", received)],
        [f"Encoding {sent}:", code.explain(sent), "Decoding:", code.explain(received)],
    )


def _compute_mean_length(source: Distribution[str], phrases: Iterable[str]) -> Fraction:
    terms = (
        len(phrase) * prod(map(source.probabilities.__getitem__, phrase)) for phrase in phrases
    )
    return Fraction(sum(terms))
