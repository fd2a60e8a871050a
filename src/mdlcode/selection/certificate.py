"""The length and the bound of a program that the user wrote."""

from dataclasses import dataclass
from typing import Any

from bitarray import bitarray

from mdlcode.dataset import load_dataset
from mdlcode.errors import MDLCodeError, suggest_name
from mdlcode.grammar import Program
from mdlcode.model.certificate_text import format_claims
from mdlcode.options import SelectOptions
from mdlcode.selection.diagnostics import generate_data_notes
from mdlcode.selection.resolution import create_task
from mdlcode.tables import format_scalar
from mdlcode.utils.formatting import format_confidence, format_rounded_up


@dataclass(frozen=True)
class Certificate:
    """With probability 1 − `delta`, the program's loss on new rows is at most `bound`."""

    program: Program
    codeword: bitarray
    length_bits: int
    n_errors: int | None
    n_rows: int
    delta: float
    bound: float
    measure: str  # the quantity that is bounded, such as the error rate
    notes: list[str]

    def __str__(self) -> str:
        claims = [
            ("Errors", f"{self.n_errors or 0:,} in {self.n_rows:,} certified rows"),
            (
                "Bound",
                f"With {format_confidence(self.delta)} confidence, the {self.measure} on new rows "
                f"is at most {format_rounded_up(self.bound)}.",
            ),
            (
                "Assumes",
                "The rows or units are independent, new ones come from the same distribution, and "
                "the grammar, the columns and the seed were chosen without looking at them. The "
                "program itself may have been written after looking.",
            ),
            ("Codeword", f"{self.codeword.to01()} ({self.length_bits:,} bits)"),
            *(("Note", note) for note in self.notes),
        ]
        return f"{self.program}\n\n{format_claims(claims[self.n_errors is None :])}"


def certify_program(
    program: str | Program, data: Any, target: Any, options: SelectOptions
) -> Certificate:
    if not isinstance(program, str | Program):
        raise MDLCodeError(f"program must be a Program or its text, not {program!r}.")
    task = create_task(load_dataset(data, target, options), options)
    evaluator = task.create_evaluator(task.dataset.draw_pilot_indices())
    code = evaluator.code
    codeword = code.encode(code.parse(program) if isinstance(program, str) else program)
    program = code.decode(codeword)
    known_labels = code.vocabulary.labels.values
    for text in set(map(format_scalar, program.labels)).difference(known_labels):
        raise MDLCodeError(f"The table has no label {text!r}. {suggest_name(text, known_labels)}")
    statistics = evaluator.evaluate_program(program)
    return Certificate(
        program,
        codeword,
        len(codeword),
        statistics.n_errors,
        statistics.n_rows,
        options.delta,
        evaluator.loss.compute_bound(statistics, len(codeword), options.delta),
        evaluator.loss.display_name
        + f", capped at {statistics.max_loss:g}," * (statistics.n_errors is None),
        list(generate_data_notes(task.dataset, evaluator.sample, program)),
    )
