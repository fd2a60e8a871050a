"""A problem set, its solutions, its answer form, and the marking of that form.

A stored form contains only a seed and kinds, so the problems that they generate must not change.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from itertools import cycle, islice
from random import Random
from string import ascii_lowercase
from typing import Any

from mdlcode.coding.workbench.codebook import Codebook
from mdlcode.coding.workbench.exercises import (
    decodability_problems,
    mdl_problems,
    source_problems,
    stream_problems,
    universal_problems,
)
from mdlcode.coding.workbench.exercises.problem import Part, Problem
from mdlcode.coding.workbench.notation import parse_integer
from mdlcode.coding.workbench.report import Block, Facts, Report, Reportable, Table, Text
from mdlcode.errors import MDLCodeError, suggest_name
from mdlcode.utils.validation import check_count

MAX_PROBLEMS = 200

# A sheet is identified by its seed, kinds and count, so the default kinds must not change.
DEFAULT_KINDS: dict[str, Callable[[Random], Problem]] = {
    "kraft": decodability_problems.make_kraft_problem,
    "prefix": decodability_problems.make_prefix_problem,
    "complete": decodability_problems.make_complete_problem,
    "decodable": decodability_problems.make_decodable_problem,
    "message": decodability_problems.make_message_problem,
    "integers": decodability_problems.make_integers_problem,
    "entropy": source_problems.make_entropy_problem,
    "shannon": source_problems.make_shannon_problem,
    "fano": source_problems.make_fano_problem,
    "huffman": source_problems.make_huffman_problem,
    "limited": source_problems.make_limited_problem,
    "mismatch": source_problems.make_mismatch_problem,
    "price": mdl_problems.make_tree_length_problem,
    "mdl": mdl_problems.make_mdl_problem,
}
KINDS = DEFAULT_KINDS | {
    "arithmetic": stream_problems.make_arithmetic_problem,
    "lz77": stream_problems.make_lz77_problem,
    "lz78": stream_problems.make_lz78_problem,
    "lzw": stream_problems.make_lzw_problem,
    "tunstall": stream_problems.make_tunstall_problem,
    "markov": universal_problems.make_markov_problem,
    "universal": universal_problems.make_universal_problem,
    "order": universal_problems.make_order_problem,
}

_INSTRUCTIONS = (
    "Give numbers as fractions or to three decimal places, and codes like a=0 b=10 c=11. "
    "Where there are several right answers, any one will do."
)
_LABEL_WITHOUT_LETTER = re.compile(r"\(?\d+([:)]|\.\s)")
_ENTRY_PATTERN = re.compile(
    r"(?:answer )?\(?(seed|kinds|\d+[ .]?\(?[a-z])(?:\)?\s*[:=]|[.)]|\s|$)(.*)", re.IGNORECASE
)


@dataclass(frozen=True, repr=False)
class Marks(Reportable):
    """The feedback on each part's answer in `faults`, which is None for a correct answer."""

    seed: int
    faults: dict[str, str | None]

    @property
    def score(self) -> int:
        """The number of right answers."""
        return sum(feedback is None for feedback in self.faults.values())

    def report(self) -> Report:
        """Return the mark for each part, and the score."""
        rows = [
            [label, feedback is None, feedback or ""] for label, feedback in self.faults.items()
        ]
        facts = Facts({"Seed": self.seed, "Score": self.score, "Out of": len(rows)})
        return Report([Table(["part", "right", "remark"], rows, "parts"), facts])


class Sheet:
    """`count` problems, which go through `kinds` in turn: by default, `DEFAULT_KINDS`.

    The kind "all" stands for every kind.

    >>> sheet = Sheet(seed=1, kinds=["huffman"])
    >>> sheet.mark(sheet.answers).score
    2
    """

    def __init__(
        self, seed: int = 0, kinds: Iterable[str] | None = None, count: int | None = None
    ) -> None:
        self.seed = check_count("seed", seed, 0, 2**64)
        kinds_text = kinds if isinstance(kinds, str) else " ".join(kinds or ())
        names = kinds_text.lower().replace(",", " ").split() or list(DEFAULT_KINDS)
        names = [kind for name in names for kind in (KINDS if name == "all" else [name])]
        if unknown := [name for name in names if name not in KINDS]:
            hint = suggest_name(unknown[0], KINDS)
            raise MDLCodeError(f"There is no kind of problem named {unknown[0]!r}. {hint}")
        count = len(names) if count is None else count
        count = check_count("count", count, 1, MAX_PROBLEMS)
        self.kinds = list(islice(cycle(names), count))
        self.problems = [
            KINDS[kind](Random(f"{self.seed} {number} {kind}"))
            for number, kind in enumerate(self.kinds, 1)
        ]
        self.parts: dict[str, Part] = {}
        for number, problem in enumerate(self.problems, 1):
            self.parts |= _label_parts(number, problem)

    @classmethod
    def from_form(cls, form: str) -> "Sheet":
        """Return the sheet that an answer form names."""
        entries = _parse_form(form)
        if not (entries.get("seed") and entries.get("kinds")):
            raise MDLCodeError(
                "The answers do not say which sheet they are for. Keep the form's 'seed:' and "
                "'kinds:' lines, or give the --seed, --kind and --count that made the sheet."
            )
        return cls(parse_integer(entries["seed"]), entries["kinds"])

    @property
    def answers(self) -> dict[str, str]:
        """One right answer to each part."""
        return {label: part.answer for label, part in self.parts.items()}

    def questions(self) -> Report:
        """Return the sheet to hand out."""
        blocks: list[Block] = [Text(f"Problems, seed {self.seed}", is_heading=True), _INSTRUCTIONS]
        for number, problem in enumerate(self.problems, 1):
            blocks += _format_statement(number, problem)
        return Report(blocks)

    def solutions(self) -> Report:
        """Return each problem again, with its solution steps and its answers."""
        blocks: list[Block] = [Text(f"Solutions, seed {self.seed}", is_heading=True)]
        for number, problem in enumerate(self.problems, 1):
            answers = {
                f"Answer {label}": part.answer
                for label, part in _label_parts(number, problem).items()
            }
            blocks += [*_format_statement(number, problem), *problem.solution_steps, Facts(answers)]
        return Report(blocks)

    def form(self) -> str:
        """Return a text file to fill in, which `mark` reads."""
        lines = [f"seed: {self.seed}", f"kinds: {' '.join(self.kinds)}"]
        for label, part in self.parts.items():
            lines += ["", f"# {part.question}", f"{label}: "]
        return "\n".join(lines) + "\n"

    def mark(self, answers: Mapping[str, object] | str) -> Marks:
        """Mark a filled-in form, or a mapping from parts such as "1a" to answers."""
        submitted = _parse_form(answers) if isinstance(answers, str) else dict(answers)
        if unknown := [key for key in submitted if key not in (*self.parts, "seed", "kinds")]:
            raise MDLCodeError(f"The sheet has no part {unknown[0]!r}.")
        faults = {
            key: part.check_answer(_format_answer(submitted.get(key, "")))
            for key, part in self.parts.items()
        }
        return Marks(self.seed, faults)

    def to_dict(self, *, solutions: bool = False) -> dict[str, Any]:
        """Return the problems, ready for JSON. Their text is Markdown."""
        problems = []
        for number, (kind, problem) in enumerate(zip(self.kinds, self.problems, strict=True), 1):
            parts = [
                {"part": label, "question": part.question}
                | ({"answer": part.answer} if solutions else {})
                for label, part in _label_parts(number, problem).items()
            ]
            statement = Report(problem.statement).to_markdown()
            solution_steps = (
                {"working": Report(problem.solution_steps).to_markdown()} if solutions else {}
            )
            problems.append(
                {
                    "kind": kind,
                    "title": problem.title,
                    "given": statement,
                    "parts": parts,
                    **solution_steps,
                }
            )
        return {"seed": self.seed, "problems": problems}

    def __repr__(self) -> str:
        return str(self.questions())

    def _repr_markdown_(self) -> str:
        return self.questions().to_markdown()


def _label_parts(number: int, problem: Problem) -> dict[str, Part]:
    return {f"{number}{ascii_lowercase[index]}": part for index, part in enumerate(problem.parts)}


def _format_statement(number: int, problem: Problem) -> list[Block]:
    questions = (f"({key}) {part.question}" for key, part in _label_parts(number, problem).items())
    return [Text(f"{number}. {problem.title}", is_heading=True), *problem.statement, *questions]


def _format_answer(answer: object) -> str:
    if isinstance(answer, Codebook):
        return answer.to_text()
    if isinstance(answer, Mapping):
        return " ".join(f"{symbol}={codeword}" for symbol, codeword in answer.items())
    return str(answer)


def _parse_form(form: str) -> dict[str, str]:
    """Parse `label: answer` lines. An answer may continue on later lines; # starts a comment."""
    entries: dict[str, str] = {}
    label = None
    for number, raw_line in enumerate(form.splitlines(), 1):
        if not (line := raw_line.partition("#")[0].strip()):
            continue
        if start := _ENTRY_PATTERN.fullmatch(line):
            label = re.sub(r"\W", "", start[1]).lower()
            if label in entries:
                raise MDLCodeError(f"Line {number} gives {label} a second time.")
            entries[label] = start[2].strip()
        elif _LABEL_WITHOUT_LETTER.match(line):
            raise MDLCodeError(f"Line {number} names no part. Start it like 1a: or 2b:.")
        elif label and label[0].isdigit():  # a title or a name may precede the first answer
            entries[label] = f"{entries[label]} {line}".strip()
    if not entries:
        raise MDLCodeError("There are no answers. Write one on each line, like 1a: 7/8.")
    return entries
