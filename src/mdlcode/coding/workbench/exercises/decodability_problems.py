"""Problems on the Kraft inequality, the prefix property, completeness and decoding."""

from collections.abc import Iterator
from fractions import Fraction
from random import Random

from mdlcode.coding.kraft import format_bits, kraft_sum
from mdlcode.coding.prefix import StreamError
from mdlcode.coding.workbench.codebook import Codebook
from mdlcode.coding.workbench.decodability import check, describe_pair
from mdlcode.coding.workbench.distribution import as_symbol_dict
from mdlcode.coding.workbench.exercises import answer_checkers
from mdlcode.coding.workbench.exercises.problem import (
    AnswerChecker,
    Part,
    Problem,
    describe_radix,
    format_code,
    make_symbol_table,
    sample_complete_code,
)
from mdlcode.coding.workbench.integer_names import parse_integer_code
from mdlcode.coding.workbench.methods import from_lengths
from mdlcode.coding.workbench.report import Block, Drawing, Table

_INTEGER_RULES = {
    "gamma": "The Elias gamma code writes n in binary, after one 0 for each digit but the first.",
    "delta": "The Elias delta code writes the number of binary digits of n in the gamma code, then "
    "those digits but the first. Gamma writes k in binary, after one 0 for each digit "
    "but the first.",
    "rice:2": "The Rice code with parameter 2 writes a 1 for each whole 4 in n, then a 0, then "
    "the remainder in two bits.",
    "fibonacci": "The Fibonacci code makes n a sum of 1, 2, 3, 5, 8, ..., taking the largest "
    "first. It writes a bit for each of these, from 1 up to the largest used, and then a 1.",
}


def make_kraft_problem(rng: Random) -> Problem:
    """Decide whether some lengths have a prefix code, and build one."""
    radix = rng.choice([2, 2, 3])
    tree = sample_complete_code(rng, rng.randint(4, 6) if radix == 2 else 3, radix, max_length=4)
    lengths = as_symbol_dict(map(len, tree))
    changed = rng.choice([symbol for symbol, length in lengths.items() if length > 1])
    lengths[changed] += rng.choice([-1, 0, 1])
    total = kraft_sum(lengths, radix)
    terms = " + ".join(f"1/{radix**length}" for length in lengths.values())
    solution_steps: list[Block] = [f"The Kraft sum is {terms} = {total}."]
    question = "Give a prefix code with these lengths, or write none."
    if total > 1:
        solution_steps.append("That is above 1, so no prefix code has these lengths.")
        construction_part = Part(
            question, "none", _make_none_checker(f"The Kraft sum is {total} > 1, so there is none.")
        )
    else:
        code = from_lengths(lengths, radix)
        solution_steps.append(code.steps)
        requirement = answer_checkers.require_lengths(lengths, "the length asked for")
        construction_part = Part(
            question,
            format_code(code),
            answer_checkers.make_code_checker(list(lengths), radix, requirement),
        )
    common_errors = (
        {"Use powers of 3: the code is ternary.": kraft_sum(lengths)} if radix == 3 else {}
    )
    common_errors["Each word of length n adds 1 over the radix to the power n, not 1/n."] = sum(
        (Fraction(1, length) for length in lengths.values()), Fraction(0)
    )
    return Problem(
        "Kraft's inequality",
        [
            f"A {describe_radix(radix)} code is to have these lengths.",
            make_symbol_table(lengths, length=lengths.values()),
        ],
        [
            answer_checkers.make_number_part("What is the Kraft sum?", total, common_errors),
            construction_part,
        ],
        solution_steps,
    )


def make_prefix_problem(rng: Random) -> Problem:
    """Find a codeword that is a prefix of another."""
    codewords = sample_complete_code(rng, 7)
    for _ in range(rng.randint(0, 2)):
        index = rng.randrange(len(codewords))
        if len(shorter := codewords[index][:-1]) > 1 and shorter not in codewords:
            codewords[index] = shorter
    pair = Codebook(codewords).prefix_pair

    def check_answer(answer: str) -> str | None:
        if answer_checkers.is_none_answer(answer):
            return "There is such a pair. Sort the words and compare neighbours." if pair else None
        submitted = sorted(answer_checkers.parse_binary_codewords(answer), key=len)
        if len(submitted) != 2 or submitted[0] == submitted[1]:
            return "Give two different words, or none."
        if unknown := [codeword for codeword in submitted if codeword not in codewords]:
            return f"{unknown[0]} is not a word of the code."
        return (
            None
            if submitted[1].startswith(submitted[0])
            else f"{submitted[0]} does not begin {submitted[1]}."
        )

    return Problem(
        "Prefix codes",
        [f"A code has the words {', '.join(codewords)}."],
        [
            Part(
                "Give two words of which one begins the other, or write none.",
                " ".join(pair or ["none"]),
                check_answer,
            )
        ],
        [
            "In dictionary order, a word that begins any other begins the next one. "
            f"That order is {', '.join(sorted(codewords))}.",
            f"So {describe_pair(pair)}."
            if pair
            else "No word begins the next: it is a prefix code.",
        ],
    )


def make_complete_problem(rng: Random) -> Problem:
    """Extend a prefix code to a complete one."""
    codewords = sample_complete_code(rng, 6, max_length=4)[: rng.randint(4, 5)]
    verdict = check(codewords)

    def check_answer(answer: str) -> str | None:
        added = (
            []
            if answer_checkers.is_none_answer(answer)
            else answer_checkers.parse_binary_codewords(answer)
        )
        code = Codebook[str](added if set(codewords) <= set(added) else codewords + added)
        if code.prefix_pair:
            return f"It is no longer a prefix code: {describe_pair(code.prefix_pair)}."
        if code.kraft_sum < 1:
            return f"It is not complete: there is still room for {check(code).free_words[0]}."
        return None

    return Problem(
        "Complete codes",
        [f"A binary prefix code has the words {', '.join(codewords)}."],
        [
            answer_checkers.make_number_part(
                "By how much is its Kraft sum below 1?",
                1 - verdict.kraft_sum,
                {"That is the Kraft sum itself.": verdict.kraft_sum},
            ),
            Part(
                "Give words whose addition makes it a complete prefix code.",
                " ".join(verdict.free_words),
                check_answer,
            ),
        ],
        [
            f"The Kraft sum is {verdict.kraft_sum}. The free branches of the tree hold the rest.",
            Drawing(str(verdict.code.tree())),
        ],
    )


def make_decodable_problem(rng: Random) -> Problem:
    """Run the test of Sardinas and Patterson on a code that Kraft's inequality does not settle."""
    is_decodable = rng.random() < 0.4
    verdict = next(
        verdict
        for verdict in map(check, _sample_codeword_sets(rng))
        if verdict.uniquely_decodable == is_decodable
        and verdict.kraft_sum <= 1
        and 2 <= len(verdict.suffix_sets) <= 5
    )
    code, first_set = verdict.code, verdict.suffix_sets[0]

    def check_suffix_set(answer: str) -> str | None:
        submitted = (
            set()
            if answer_checkers.is_none_answer(answer)
            else set(answer_checkers.parse_binary_codewords(answer))
        )
        if extra := sorted(submitted.difference(first_set)):
            return f"No word is another word followed by {extra[0]}."
        if missing := sorted(set(first_set) - submitted):
            return f"{missing[0]} is missing."
        return None

    def check_ambiguous_string(answer: str) -> str | None:
        if answer_checkers.is_none_answer(answer):
            return None if is_decodable else "There is one: a later set of suffixes holds a word."
        string = answer_checkers.parse_characters(answer)
        if not string or len(string) > 1000 or string.strip("01"):
            return "Give one string of 0s and 1s, or none."
        try:
            parses = code.find_parses(string)
        except StreamError:
            return f"{string} cannot be cut into words at all."
        unique_parse = "·".join(code.words[symbol] for symbol in parses[0])
        return None if len(parses) > 1 else f"{string} has only one parse, {unique_parse}."

    parses = ["·".join(parse) for parse in verdict.parses or []]
    return Problem(
        "Unique decoding",
        [f"A code has the words {', '.join(code.words.values())}."],
        [
            Part(
                "List the suffixes that are left when one word begins another.",
                " ".join(first_set),
                check_suffix_set,
            ),
            Part(
                "Give a string that can be cut into words in two ways, or write none.",
                verdict.ambiguous_string or "none",
                check_ambiguous_string,
            ),
        ],
        [verdict.steps, *([f"Following it back gives {' = '.join(parses)}."] if parses else [])],
    )


def make_message_problem(rng: Random) -> Problem:
    """Encode one message and decode another."""
    code = Codebook[str](sample_complete_code(rng, 4))
    sent, received = ("".join(rng.choices(list(code.words), k=6)) for _ in range(2))
    bits = code.encode_message(sent)
    return Problem(
        "Encoding and decoding",
        ["Here is a prefix code.", make_symbol_table(code.words, word=code.words.values())],
        [
            Part(
                f"Encode {sent}.",
                bits,
                answer_checkers.make_sequence_checker(
                    bits, answer_checkers.parse_characters, "bit"
                ),
            ),
            Part(
                f"Decode {code.encode_message(received)}.",
                received,
                answer_checkers.make_sequence_checker(
                    received, answer_checkers.parse_characters, "symbol"
                ),
            ),
        ],
        [
            "To encode, write the words in a row. To decode, read bits until they make a word.",
            *(make_symbol_table(text, word=map(code.words.get, text)) for text in (sent, received)),
        ],
    )


def make_integers_problem(rng: Random) -> Problem:
    """Use a code for integers in both directions."""
    name = rng.choice(list(_INTEGER_RULES))
    code = parse_integer_code(name)
    sent, *received = rng.sample(range(2, 24), 4)
    codeword, numbers = code.encode(sent).to01(), list(map(str, received))
    rows = [[number, f"{number:b}", code.encode(number).to01()] for number in (sent, *received)]
    return Problem(
        "Codes for whole numbers",
        [_INTEGER_RULES[name]],
        [
            Part(
                f"Encode {sent}.",
                codeword,
                answer_checkers.make_sequence_checker(
                    codeword, answer_checkers.parse_characters, "bit"
                ),
            ),
            Part(
                f"Decode the numbers in {code.encode_message(received).to01()}.",
                " ".join(numbers),
                answer_checkers.make_sequence_checker(
                    numbers, answer_checkers.parse_list, "number"
                ),
            ),
        ],
        [
            "Each word shows where it ends, so the stream is cut into the last three words below.",
            Table(["number", "in binary", "word"], rows),
        ],
    )


def _make_none_checker(feedback: str) -> AnswerChecker:
    return lambda answer: None if answer_checkers.is_none_answer(answer) else feedback


def _sample_codeword_sets(rng: Random) -> Iterator[list[str]]:
    candidates = [
        format_bits(value, length) for length in (1, 2, 3, 4) for value in range(2**length)
    ]
    while True:
        yield sorted(rng.sample(candidates, 4), key=len)
