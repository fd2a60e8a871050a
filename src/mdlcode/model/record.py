"""A selected program with its certificate, as plain data."""

from datetime import date
from typing import Any

import msgspec
from bitarray import bitarray

from mdlcode.grammar import Program
from mdlcode.losses.statistics import LossStatistics
from mdlcode.model.frequencies import ClassCounts
from mdlcode.model.guarantees import ErrorRate, Guarantee
from mdlcode.model.settings import Settings
from mdlcode.tables import ColumnFormat, Scalar
from mdlcode.tables.profiles import ColumnProfile


class Outcome(msgspec.Struct, frozen=True):
    """The certified rows that the token at `token_index` decides, and its errors among them."""

    token_index: int = msgspec.field(name="place")
    n_rows: int
    n_errors: int | None


class PeriodLoss(msgspec.Struct, frozen=True):
    """The certified rows from `start` until the next period, and their mean loss."""

    start: date
    n_rows: int
    mean_loss: float


class TimeRange(msgspec.Struct, frozen=True):
    """The dates that the certified rows span in `column`."""

    column: str
    start: date
    end: date
    periods: list[PeriodLoss]


class Evidence(msgspec.Struct, frozen=True, omit_defaults=True):
    """The fields of a `ModelRecord` that were measured for its one program."""

    codeword: bitarray
    token_bits: list[int]
    charged_bits: int
    tally: LossStatistics
    outcomes: list[Outcome]
    rates: list[ErrorRate]
    time_range: TimeRange | None = None
    interval_radius: float | None = None
    class_counts: tuple[ClassCounts, ...] = ()


class Candidate(msgspec.Struct, frozen=True, omit_defaults=True):
    """A program that the search kept, with its own figures."""

    program: Program
    family: str
    length_bits: int
    n_branches: int
    n_errors: int | None
    loss: float
    objective: float
    bound: float
    evidence: Evidence | None = None  # kept for the frontier, whose programs can become models


class ModelRecord(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A program and its certificate. docs/reference.md describes each attribute."""

    program: Program
    family: str
    codeword: bitarray
    length_bits: int
    token_bits: list[int]
    charged_bits: int
    try_bits: int  # identify the hold-out run that learnt the program; 0 under a prefix-code rule
    n_branches: int
    n_errors: int | None
    n_rows: int
    n_groups: int
    tally: LossStatistics
    objective_name: str | None  # None if the rule minimises the bound itself
    objective: float
    lower_bound: float
    optimal: bool
    proved: str
    bound: float
    rates: list[ErrorRate]
    classes: list[Scalar]
    outcomes: list[Outcome]
    frontier: list[Candidate]
    families: list[Candidate]
    n_pilot_rows: int
    n_unlabelled: int
    left_out: list[str]
    notes: list[str]
    settings: Settings
    column_formats: dict[str, ColumnFormat] = msgspec.field(name="spellings")
    profiles: dict[str, ColumnProfile]
    digest: str
    recipe: int
    written_by: str
    group_column: str | None = None
    weight_cap: float | None = None
    time_range: TimeRange | None = None
    interval_radius: float | None = None  # regression: None if no finite interval is certified
    class_counts: tuple[ClassCounts, ...] = ()  # from which uncertified probabilities follow
    withheld: str | None = None  # why there is no certificate; `bound` is then the maximum loss
    code: Any = None  # a ProgramCode. It holds values of the pilot, so it is never saved.

    @property
    def delta(self) -> float:
        return self.settings.delta

    @property
    def size(self) -> int:
        return self.program.size

    @property
    def loss_cap(self) -> float | None:
        """Regression: `bound` applies to the mean of min(loss, `loss_cap`)."""
        return self.tally.max_loss if self.settings.task == "regression" else None

    @property
    def is_holdout(self) -> bool:
        """Whether the program was learnt from the pilot alone, so that its length is free."""
        return self.try_bits > 0 and self.charged_bits == self.try_bits

    @property
    def guarantees(self) -> list[Guarantee]:
        """Bounds that all hold together with probability 1 − δ, separately from `bound`."""
        guarantees = [rate.compute_guarantee(self.charged_bits, self.delta) for rate in self.rates]
        if self.interval_radius is not None:
            guarantees.append(Guarantee("coverage", None, self.settings.coverage))
        return guarantees
