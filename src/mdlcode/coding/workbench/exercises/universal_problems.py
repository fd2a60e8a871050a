"""Problems on Markov sources, universal codes and the choice of a Markov order."""

from fractions import Fraction
from itertools import pairwise
from math import comb, log, log2
from random import Random

from mdlcode.coding.workbench.distribution import Distribution
from mdlcode.coding.workbench.exercises.answer_checkers import make_number_part, parse_characters
from mdlcode.coding.workbench.exercises.problem import Part, Problem, format_decimal
from mdlcode.coding.workbench.markov import MarkovSource
from mdlcode.coding.workbench.report import Table
from mdlcode.coding.workbench.universal import compute_universal_lengths, select_markov_order

_MIN_GAP_BITS = 0.05  # so that three decimal places identify the minimum
_ORDER_MESSAGE_LENGTH = 14


def make_markov_problem(rng: Random) -> Problem:
    """Find the stationary distribution and the entropy rate of a two-state chain."""
    leave_a, leave_b = (Fraction(value, 20) for value in rng.sample(range(1, 20), 2))
    rows = [
        list(map(format_decimal, row)) for row in ([1 - leave_a, leave_a], [leave_b, 1 - leave_b])
    ]
    source = MarkovSource(rows)
    stationary, rate = source.stationary_distribution, source.entropy_rate
    common_errors = {
        "That is the entropy of the stationary distribution.": Distribution(stationary).entropy(),
        "Weight each row's entropy by its stationary probability.": (
            sum(row.entropy() for row in source.transitions.values()) / 2
        ),
        "That is in nats: take logarithms to base 2.": rate * log(2),
    }
    return Problem(
        "A Markov source",
        [
            "A stationary Markov source has these transition probabilities.",
            Table(["from", "to a", "to b"], [["a", *rows[0]], ["b", *rows[1]]]),
        ],
        [
            make_number_part(
                "What is the stationary probability of a?",
                stationary["a"],
                {"That is the probability of b.": stationary["b"]},
            ),
            make_number_part("What is the entropy rate, in bits per symbol?", rate, common_errors),
        ],
        [source.steps, source.report()],
    )


def make_universal_problem(rng: Random) -> Problem:
    """Find four universal code lengths of a short binary message, and a regret."""
    length = rng.randint(4, 6)
    message = "".join(rng.choices("ab", k=length))
    lengths = compute_universal_lengths(message, alphabet="ab")
    bits, likelihood_bits = lengths.bits, lengths.maximum_likelihood_bits
    nml_terms = [
        comb(length, count)
        * Fraction(count**count * (length - count) ** (length - count), length**length)
        for count in range(length + 1)
    ]
    common_errors = {"That is the maximum likelihood code length alone.": likelihood_bits}
    return Problem(
        "Universal codes",
        [
            f"The message {message} has independent symbols from a and b, with unknown "
            "probabilities. Give ideal code lengths log2(1/p) in bits, without rounding up. The "
            "two-part code sends the count of a with a uniform code, then uses the frequencies. "
            "The Laplace estimator adds 1 to each count, and the Krichevsky-Trofimov (KT) one 1/2."
        ],
        [
            make_number_part("What is the two-part code length?", bits["two-part"], common_errors),
            make_number_part(
                "What is the Laplace code length?", bits["laplace"], {"That is KT.": bits["kt"]}
            ),
            make_number_part(
                "What is the KT code length?", bits["kt"], {"That is Laplace.": bits["laplace"]}
            ),
            make_number_part(
                "What is the regret of the normalised maximum likelihood code?",
                lengths.regrets["nml"],
                {"That is its code length: subtract the maximum likelihood one.": bits["nml"]},
            ),
        ],
        [
            lengths.steps,
            f"The count of a has {length + 1} possible values, which cost "
            f"{format_decimal(log2(length + 1))} bits. Grouped by that count, the maximum "
            f"likelihoods of all messages sum to {' + '.join(map(format_decimal, nml_terms))} = "
            f"{format_decimal(sum(nml_terms, Fraction()))}, whose log2 is the NML regret.",
            lengths.report(),
        ],
    )


def make_order_problem(rng: Random) -> Problem:
    """Choose between Markov orders 0 and 1 by the Laplace code."""
    best_order = rng.randrange(2)
    while True:
        switch_probability = rng.choice([0.15, 0.5, 0.85])
        message = rng.choice("ab")
        while len(message) < _ORDER_MESSAGE_LENGTH:
            is_switch = rng.random() < switch_probability
            message += {"a": "b", "b": "a"}[message[-1]] if is_switch else message[-1]
        candidates = select_markov_order(message, 1, "laplace", alphabet="ab").lengths
        bits = [candidate.bits["laplace"] for candidate in candidates]
        if bits[1 - best_order] - bits[best_order] > _MIN_GAP_BITS:
            break

    def check_order(answer: str) -> str | None:
        order = parse_characters(answer).removeprefix("order")
        if order not in ("0", "1"):
            return "Answer 0 or 1."
        return None if int(order) == best_order else f"Order {order} has the longer code."

    pairs = list(map("".join, pairwise(message)))
    rows = [
        _make_laplace_row("0", "any", message.count("a"), message.count("b")),
        *(
            _make_laplace_row("1", state, pairs.count(f"{state}a"), pairs.count(f"{state}b"))
            for state in "ab"
        ),
    ]
    return Problem(
        "Choosing a Markov order",
        [
            f"The message {message} is coded with the Laplace estimator, which adds 1 to each "
            "count. Order 1 spends 1 bit on the first symbol, and keeps separate counts after a "
            "and after b. Naming either order costs the same."
        ],
        [
            make_number_part("What is the ideal code length under order 0, in bits?", bits[0]),
            make_number_part(
                "What is it under order 1?", bits[1], {"Add the first symbol's bit.": bits[1] - 1}
            ),
            Part("Which order does MDL select?", str(best_order), check_order),
        ],
        [
            "Under the Laplace estimator, a sequence with i of a and j of b has probability "
            "i! j! / (i + j + 1)!.",
            Table(["order", "context", "a", "b", "probability", "bits"], rows),
            f"With the first symbol, order 1 takes {format_decimal(bits[1])} bits against "
            f"{format_decimal(bits[0])}, so MDL selects order {best_order}.",
        ],
    )


def _make_laplace_row(order: str, context: str, n_a: int, n_b: int) -> list[object]:
    inverse_probability = (n_a + n_b + 1) * comb(n_a + n_b, n_a)
    return [order, context, n_a, n_b, Fraction(1, inverse_probability), log2(inverse_probability)]
