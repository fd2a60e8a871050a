"""Problems on a distribution: measuring codes for it, and constructing them."""

from dataclasses import replace
from fractions import Fraction
from math import log, log2
from random import Random
from typing import Any

from mdlcode.coding.workbench.codebook import Codebook
from mdlcode.coding.workbench.distribution import Distribution
from mdlcode.coding.workbench.exercises import answer_checkers
from mdlcode.coding.workbench.exercises.problem import (
    Part,
    Problem,
    describe_radix,
    format_code,
    format_decimal,
    format_expected_length,
    format_probabilities,
    make_symbol_table,
    sample_distribution,
)
from mdlcode.coding.workbench.measures import measure
from mdlcode.coding.workbench.methods import construct, from_lengths
from mdlcode.coding.workbench.report import Drawing


def make_entropy_problem(rng: Random) -> Problem:
    """Measure a source, and a code for it."""
    source, code = sample_distribution(rng, 4), _sample_variable_length_code(rng)
    entropy, excess = source.entropy(), code.redundancy(source)
    mean = code.expected_length(source)
    return Problem(
        "Entropy and redundancy",
        [
            "Here is a source, with a code for it.",
            make_symbol_table(
                source.weights, probability=format_probabilities(source), word=code.words.values()
            ),
        ],
        [
            answer_checkers.make_number_part(
                "What is the entropy H, in bits?", entropy, _list_entropy_errors(entropy)
            ),
            _make_expected_length_part("What is the expected length L?", source, code),
            answer_checkers.make_number_part(
                "What is the redundancy?", excess, {"It is L − H.": -excess}
            ),
        ],
        [
            "A symbol's ideal length is log2(1/p), and it contributes p times that to H.",
            measure(source),
            f"L = {format_expected_length(source, code)}.",
            f"The redundancy is L − H = {format_decimal(mean)} − {format_decimal(entropy)} "
            f"= {format_decimal(excess)}.",
        ],
    )


def make_shannon_problem(rng: Random) -> Problem:
    """Build a code with Shannon's lengths."""
    source = sample_distribution(rng, 5)
    code = construct(source, "shannon")
    question = "Give a binary prefix code with Shannon's lengths, log2(1/p) rounded up."
    requirement = answer_checkers.require_lengths(code.lengths, "log2(1/p) rounded up")
    return _make_construction_problem("Shannon's code", source, code, question, [requirement])


def make_fano_problem(rng: Random) -> Problem:
    """Build a code by even cuts. Its expected length is not asked, since ties can change it."""
    source = sample_distribution(rng, 6)
    question = "Give a code by Fano's method. Break ties in any way."
    requirements = [answer_checkers.require_fano_splits(source)]
    code = construct(source, "fano")
    return _make_construction_problem(
        "Fano's code", source, code, question, requirements, with_mean=False
    )


def make_huffman_problem(rng: Random) -> Problem:
    """Build an optimal code."""
    radix = rng.choice([2, 2, 3])
    source = sample_distribution(rng, rng.randint(5, 7))
    code = construct(source, radix=radix)
    question = f"Give a {describe_radix(radix)} prefix code of least expected length."
    requirements = [answer_checkers.require_optimal_length(source, code.expected_length())]
    return _make_construction_problem("Huffman's code", source, code, question, requirements)


def make_limited_problem(rng: Random) -> Problem:
    """Build the best code under a limit that no optimal code meets."""
    limit = 3
    while True:
        source = sample_distribution(rng, rng.randint(5, 6))
        code = construct(source, max_length=limit)
        if code.expected_length() > construct(source).expected_length():
            break
    question = f"Give the best binary prefix code whose words have at most {limit} bits."
    requirements = [
        answer_checkers.require_max_length(limit),
        answer_checkers.require_optimal_length(source, code.expected_length()),
    ]
    return _make_construction_problem("A limit on length", source, code, question, requirements)


def make_mismatch_problem(rng: Random) -> Problem:
    """Find the cost of coding for the wrong distribution."""
    source, code = sample_distribution(rng, 4), _sample_variable_length_code(rng)
    assumed = code.implied_distribution()
    mean, entropy = code.expected_length(source), source.entropy()
    excess = source.relative_entropy(assumed)
    common_errors = _list_entropy_errors(excess) | {
        "That is D(q, p): the mean must be taken under p.": assumed.relative_entropy(source),
        "That is the cross entropy: take away the entropy of p.": float(mean),
    }
    return Problem(
        "The wrong distribution",
        [
            "Symbols come from p, but their code has the ideal lengths log2(1/q) for q.",
            make_symbol_table(
                source.weights, p=format_probabilities(source), q=format_probabilities(assumed)
            ),
        ],
        [
            _make_expected_length_part("What is the expected length?", source, code),
            answer_checkers.make_number_part(
                "What is the relative entropy D(p, q), in bits?", excess, common_errors
            ),
        ],
        [
            make_symbol_table(code.words, length=code.lengths.values()),
            f"The expected length is the cross entropy, {format_expected_length(source, code)}.",
            f"The entropy of p is {format_decimal(entropy)}, and D(p, q) is the excess over it: "
            f"{format_decimal(mean)} − {format_decimal(entropy)} = {format_decimal(excess)}.",
        ],
    )


def _sample_variable_length_code(rng: Random) -> Codebook[str]:
    return from_lengths(rng.sample([1, 2, 3, 3], 4))


def _make_construction_problem(
    title: str,
    source: Distribution[str],
    code: Codebook[Any],
    question: str,
    requirements: list[answer_checkers.CodeRequirement],
    *,
    with_mean: bool = True,
) -> Problem:
    checker = answer_checkers.make_code_checker(list(source.weights), code.radix, *requirements)
    mean = _make_expected_length_part("What is its expected length?", source, code)
    return Problem(
        title,
        [
            "A source has these probabilities.",
            make_symbol_table(source.weights, probability=format_probabilities(source)),
        ],
        [Part(question, format_code(code), checker), *[mean] * with_mean],
        [
            code.steps,
            Drawing(str(code.tree())),
            f"The expected length is {format_expected_length(source, code)}.",
        ],
    )


def _make_expected_length_part(
    question: str, source: Distribution[str], code: Codebook[Any]
) -> Part:
    common_errors: dict[str, Fraction | float] = {
        "Weight each length by its probability.": sum(code.lengths.values()) / len(code.words),
        "That is the entropy.": source.entropy(code.radix),
    }
    part = answer_checkers.make_number_part(
        question, mean := code.expected_length(source), common_errors
    )
    return replace(part, answer=format_decimal(mean))


def _list_entropy_errors(bits: float) -> dict[str, float]:
    return {
        "That is in nats: take logarithms to base 2.": bits * log(2),
        "That uses logarithms to base 10: take them to base 2.": bits / log2(10),
        "The sign is lost: it is never negative.": -bits,
    }
