"""The programs that the searches propose, before their constants are rounded."""

from math import inf, isfinite, sqrt
from typing import NamedTuple

import numpy as np

from mdlcode.grammar import Program
from mdlcode.grammar.tokens import Call, Tokens
from mdlcode.kernels.work_counter import WorkCounter
from mdlcode.search.engines.expression.sample import MISSING_LOSS, Sample
from mdlcode.search.engines.expression.simplification import is_close
from mdlcode.search.engines.expression.token_tape import TokenTape
from mdlcode.search.portable_log import compute_log2
from mdlcode.vocabulary import Constant

# Typical lengths, which rank programs before their constants have codewords.
_CALL_BITS, _INTEGER_BITS, _CONSTANT_BITS, _COLUMN_CHOICE_BITS = 3, 11, 17, 2
_RARE_CALL_BITS = 6


class Draft(NamedTuple):
    """`constants` maps the index of each adjustable constant to its terminal."""

    tokens: Tokens
    constants: dict[int, str]
    bits: int  # an estimate
    loss: float  # on the search's rows


class Archive:
    """The Pareto frontier of length and loss. `best` has the shortest two-part code."""

    def __init__(self, sample: Sample, work: WorkCounter) -> None:
        self._sample, self._problem, self._work = sample, sample.problem, work
        self._all_rows = sample.create_fit_rows(missing_loss=MISSING_LOSS)
        self._rows = self._all_rows.take_prefix(sample.n_search_rows)
        self._column_bits = _COLUMN_CHOICE_BITS + len(sample.columns).bit_length()
        deviations = self._rows.weights * (self._rows.targets - sample.median)
        self._constant_loss = float(np.square(deviations).sum())
        self.drafts: list[Draft] = []
        self.best: Draft | None = None
        self._best_code_length = inf

    @property
    def is_exact(self) -> bool:
        return self.best is not None and self.best.loss <= self._rows.min_loss

    def has_explained(self, fraction: float) -> bool:
        """Return whether the best program explains this `fraction` of the variance."""
        return self.best is not None and self.best.loss <= (1 - fraction) * self._constant_loss

    def estimate_bits(self, tokens: Tokens) -> int:
        bits = 0
        for token in tokens:
            if isinstance(token, Call):
                bits += _CALL_BITS if token.arity > 1 else _RARE_CALL_BITS
            elif isinstance(token, Constant):
                is_integer = is_close(float(np.rint(token.value)), float(token.value))
                bits += _INTEGER_BITS if is_integer else _CONSTANT_BITS
            else:
                bits += self._column_bits
        return bits

    def is_feasible(self, draft: Draft) -> bool:
        values = (token.value for token in draft.tokens if isinstance(token, Constant))
        is_finite = isfinite(draft.loss) and all(isfinite(float(value)) for value in values)
        return is_finite and not self._problem.measure_violations(Program(draft.tokens))

    def add_draft(self, draft: Draft) -> bool:
        """Add a feasible `draft` unless it is dominated. Return whether it is the new `best`."""
        if self._is_dominated(draft) or self._is_dominated(draft := self._validate_draft(draft)):
            return False
        kept = (old for old in self.drafts if old.bits < draft.bits or old.loss < draft.loss)
        self.drafts = sorted([*kept, draft], key=lambda known: known.bits)
        code_length = self._compute_code_length(draft)
        if code_length < self._best_code_length:
            self.best, self._best_code_length = draft, code_length
        return self.best is draft

    def _compute_code_length(self, draft: Draft) -> float:
        """Return the draft's bits plus a Gaussian code of its residuals, up to a constant."""
        log_loss = float(compute_log2(np.array([draft.loss]))[0])
        return draft.bits + len(self._all_rows.targets) / 2 * log_loss

    def _is_dominated(self, draft: Draft) -> bool:
        return any(old.bits <= draft.bits and old.loss <= draft.loss for old in self.drafts)

    def _validate_draft(self, draft: Draft) -> Draft:
        """Measure the loss on the whole sample, which exposes poles between the search's rows."""
        n_rows = len(self._all_rows.targets)
        tape = TokenTape(draft.tokens, (), self._sample, n_rows)
        loss = tape.compute_derivatives(
            self._all_rows._replace(inputs=tape.inputs), self._work
        ).loss
        return draft._replace(
            loss=max(loss * len(self._rows.targets) / n_rows, self._rows.min_loss)
        )

    def list_promising_drafts(self) -> list[Draft]:
        """Return `best`, and the lower convex hull: the drafts that some linear penalty selects."""
        hull: list[Draft] = []
        for draft in self.drafts:
            if self._sample.has_all_rows and self.best and draft.bits > self.best.bits:
                break  # it fits noise
            while len(hull) > 1 and _get_slope(*hull[-2:]) >= _get_slope(hull[-1], draft):
                hull.pop()
            hull.append(draft)
        return [draft for draft in self.drafts if draft is self.best or draft in hull]


def _get_slope(shorter: Draft, longer: Draft) -> float:
    return (sqrt(longer.loss) - sqrt(shorter.loss)) / (longer.bits - shorter.bits)
