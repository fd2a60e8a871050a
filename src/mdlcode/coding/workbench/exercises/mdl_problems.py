"""Problems on learning: the length of a hypothesis, and the choice that the MDL rule makes."""

from collections.abc import Iterator
from math import log, sqrt
from random import Random

from mdlcode.bounds import mdl_bound
from mdlcode.coding.integers import EliasGamma, TruncatedBinary
from mdlcode.coding.workbench.exercises import answer_checkers
from mdlcode.coding.workbench.exercises.problem import Part, Problem, format_decimal
from mdlcode.coding.workbench.report import Drawing, Table

_DELTA = 0.05
_MIN_OBJECTIVE_GAP = 0.003  # so that three decimal places identify the minimum


def make_tree_length_problem(rng: Random) -> Problem:
    """Find the codeword of a decision tree."""
    column_bits, n_splits = rng.randint(2, 4), rng.randint(2, 3)
    nodes = list(_sample_tree(rng, n_splits, 2**column_bits))
    codeword = "".join("".join(fields) for _, _, fields in nodes)
    lines = ["    " * depth + text for depth, text, _ in nodes]
    rows = [
        [text.removeprefix("yes: ").removeprefix("no: "), " ".join(fields), len("".join(fields))]
        for _, text, fields in nodes
    ]
    common_errors = {
        "Each node also pays one bit to say whether it is a leaf.": len(codeword) - len(nodes),
        "Each leaf also pays one bit for its label.": len(codeword) - n_splits - 1,
    }
    return Problem(
        "The price of a hypothesis",
        [
            f"A decision tree over the columns x0 to x{2**column_bits - 1} is coded from its root. "
            "A leaf is 0, then its label. A test is 1, then the column's number in "
            f"{column_bits} bits, then the threshold in the Elias gamma code, then the yes branch, "
            "then the no branch. Gamma writes n in binary, after one 0 for each digit "
            "but the first.",
            Drawing("\n".join(lines)),
        ],
        [
            answer_checkers.make_number_part(
                "How many bits does this tree cost?", len(codeword), common_errors
            ),
            Part(
                "Give its code word.",
                codeword,
                answer_checkers.make_sequence_checker(
                    codeword, answer_checkers.parse_characters, "bit"
                ),
            ),
        ],
        [
            Table(["node", "fields", "bits"], rows),
            f"The word is these fields in a row, so the tree costs {len(codeword)} bits.",
        ],
    )


def make_mdl_problem(rng: Random) -> Problem:
    """Choose among hypotheses of which the longer make fewer errors."""
    names = ["h1", "h2", "h3", "h4"]
    best_index, asked_index = rng.randrange(len(names)), rng.randrange(len(names))
    while True:
        m = rng.choice([200, 500, 1000, 2000])
        bits = sorted(rng.sample(range(4, 160), len(names)))
        errors = sorted(rng.sample(range(m // 4), len(names)), reverse=True)
        values = [
            mdl_bound(n_errors, m, length, _DELTA)
            for n_errors, length in zip(errors, bits, strict=True)
        ]
        minimum, runner_up = sorted(values)[:2]
        if values[best_index] == minimum and runner_up - minimum > _MIN_OBJECTIVE_GAP:
            break

    def check_answer(answer: str) -> str | None:
        name = "h" + answer_checkers.parse_characters(answer).removeprefix("h").removeprefix("_")
        if name not in names:
            return f"Name one of {', '.join(names)}."
        if (index := names.index(name)) == best_index:
            return None
        feedback = (
            f"{name} has the objective {format_decimal(values[index])}, and another has less."
        )
        return feedback + " The fewest errors can cost too many bits." * (index == len(names) - 1)

    rate = errors[asked_index] / m
    common_errors = {
        "That is the square root alone: add the error rate.": values[asked_index] - rate,
        "The logarithm is the natural one.": rate
        + sqrt((bits[asked_index] + log(2 / _DELTA, 2)) / (2 * m)),
        "Divide by 2m under the root.": rate + (values[asked_index] - rate) * sqrt(2),
    }
    rows = [
        [name, n_errors / m, value - n_errors / m, value]
        for name, n_errors, value in zip(names, errors, values, strict=True)
    ]
    return Problem(
        "The MDL rule",
        [
            f"Four hypotheses are tried on m = {m} rows. With δ = {_DELTA}, the MDL rule minimises "
            "the objective errors/m + √((bits + ln(2/δ)) / (2m)).",
            Table(["hypothesis", "bits", "errors"], list(zip(names, bits, errors, strict=True))),
        ],
        [
            answer_checkers.make_number_part(
                f"What is the objective of {names[asked_index]}?",
                values[asked_index],
                common_errors,
            ),
            Part("Which hypothesis does the rule choose?", names[best_index], check_answer),
        ],
        [
            f"Here ln(2/δ) = {format_decimal(log(2 / _DELTA))} and 2m = {2 * m}.",
            Table(["hypothesis", "errors/m", "square root", "objective"], rows),
            f"The least is that of {names[best_index]}. If the rows are independent and the code "
            f"was fixed before they were seen, then with probability at least {1 - _DELTA} its "
            f"true error is at most its objective.",
        ],
    )


def _sample_tree(
    rng: Random, n_splits: int, n_columns: int, depth: int = 0, branch: str = "", label: int = 0
) -> Iterator[tuple[int, str, list[str]]]:
    """Yield the depth, the text and the fields of each node, in the order of the code."""
    if not n_splits:
        yield depth, f"{branch}label {label}", ["0", str(label)]
        return
    column, threshold = rng.randrange(n_columns), rng.randint(1, 20)
    fields = [TruncatedBinary(n_columns).encode(column), EliasGamma().encode(threshold)]
    yield depth, f"{branch}x{column} ≤ {threshold}?", ["1", *(field.to01() for field in fields)]
    n_yes_splits, label = rng.randrange(n_splits), rng.randrange(2)
    yield from _sample_tree(rng, n_yes_splits, n_columns, depth + 1, "yes: ", label)
    yield from _sample_tree(
        rng, n_splits - 1 - n_yes_splits, n_columns, depth + 1, "no: ", 1 - label
    )
