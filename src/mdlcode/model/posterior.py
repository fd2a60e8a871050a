"""PAC-Bayes: a distribution over the kept programs, with bounds for a draw and for the vote."""

from collections.abc import Callable
from typing import Any, Unpack

import numpy as np

from mdlcode import bounds
from mdlcode.bounds.posterior import gibbs_posterior
from mdlcode.errors import MDLCodeError
from mdlcode.grammar.program import make_label_array
from mdlcode.model.reading import read_with_training_formats
from mdlcode.model.record import ModelRecord
from mdlcode.tables.options import ReadKeywords, check_read_options
from mdlcode.utils.arrays import Array
from mdlcode.utils.formatting import format_rounded_up

# The bound is flat near its minimum, so a finer grid gains nothing visible.
_LAMBDA_GRID = [1.25**exponent for exponent in range(-20, 16)]


class Posterior:
    """Gives each program a weight in proportion to 2^−bits · exp(−lam · errors).

    `bound` is for the error rate of `predict`, which draws a new program for each row, and
    `vote_bound` for that of `vote`. Neither certifies any one program. They hold together with
    probability 1 − δ, on another event than the model's own bound.
    """

    def __init__(self, record: ModelRecord, lam: float | None = None) -> None:
        _check_assumptions(record)
        self._record = record
        candidates = {item.program: item for item in record.frontier + record.families}.values()
        self.programs = [candidate.program for candidate in candidates]
        self._errors = [candidate.n_errors or 0 for candidate in candidates]
        self._bits = [candidate.length_bits + record.try_bits for candidate in candidates]

        def compute_bound(lam: float, formula: Callable[..., float] = bounds.gibbs_bound) -> float:
            return formula(self._errors, self._bits, lam, record.n_rows, record.delta)

        self.lam = min(_LAMBDA_GRID, key=compute_bound) if lam is None else lam
        self.bound = compute_bound(self.lam)
        self.vote_bound = compute_bound(self.lam, bounds.vote_bound)
        self.weights = gibbs_posterior(self._errors, self._bits, self.lam).weights

    def predict(
        self, data: Any, seed: int | None = None, **read_keywords: Unpack[ReadKeywords]
    ) -> Array:
        """Label each row by a program drawn for that row alone."""
        labels, label_indices = self._predict_all(data, read_keywords)
        n_programs, n_rows = label_indices.shape
        drawn = np.random.default_rng(seed).choice(n_programs, n_rows, p=self.weights)
        predicted: Array = labels[label_indices[drawn, np.arange(n_rows)]]
        return predicted

    def vote(self, data: Any, **read_keywords: Unpack[ReadKeywords]) -> Array:
        """Give each row the label with the most weight."""
        labels, label_indices = self._predict_all(data, read_keywords)
        support = [self.weights @ (label_indices == index) for index in range(len(labels))]
        predicted: Array = labels[np.argmax(support, axis=0)]
        return predicted

    def _predict_all(self, data: Any, read_keywords: ReadKeywords) -> tuple[Array, Array]:
        """Return all labels, and indices into them with shape (n_programs, n_rows)."""
        programs = self.programs
        labels = list(dict.fromkeys(label for program in programs for label in program.labels))
        columns = list(dict.fromkeys(name for program in programs for name in program.columns))
        read_options = check_read_options(read_keywords)
        batches = read_with_training_formats(self._record, data, read_options, columns=columns)
        indices = [
            [program.predict_indices(table, labels) for program in programs] for _, table in batches
        ]
        return make_label_array(labels), np.concatenate(indices, axis=1)

    def __str__(self) -> str:
        rows = sorted(zip(self.weights, self._bits, self._errors, strict=True), reverse=True)
        return "\n".join(
            [
                f"Gibbs posterior over {len(rows)} programs, with lambda = {self.lam:.3g}",
                "  weight  bits  errors",
                *(f"  {weight:6.3f}  {bits:4}  {errors:6}" for weight, bits, errors in rows),
                (
                    "A new draw for each row has an error rate of at most"
                    f" {format_rounded_up(self.bound)},"
                ),
                (
                    f"and the vote at most {format_rounded_up(self.vote_bound)}, with probability "
                    f"{1 - self._record.delta:.10g} and under the model's assumptions."
                ),
                "Neither bound certifies any one of these programs.",
            ]
        )


def _check_assumptions(record: ModelRecord) -> None:
    if record.withheld:
        raise MDLCodeError(f"This model has no certificate. {record.withheld}")
    if record.n_errors is None or record.n_groups < record.n_rows or record.tally.copies:
        raise MDLCodeError(
            "The PAC-Bayes bounds count the errors of a classifier on independent rows, so they "
            "do not apply to regression, to groups or to a table with copied rows."
        )
