"""The interface between the driver and the engines. docs/architecture.md says how to add one."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np

from mdlcode.grammar import Program, ProgramCode
from mdlcode.grammar.primitives import mask_non_finite
from mdlcode.grammar.tokens import Tokens
from mdlcode.kernels.irreducible_loss import compute_min_error_loss
from mdlcode.kernels.work_counter import WorkCounter
from mdlcode.losses.brier import list_all_labels
from mdlcode.losses.matrix import LossMatrix
from mdlcode.losses.row_loss import ResidualRowLoss
from mdlcode.search.conditions.matrix import ConditionMatrix
from mdlcode.search.config import EngineConfig
from mdlcode.search.constraints import Constraints
from mdlcode.search.objective import Objective, PenaltyWeights
from mdlcode.tables import Table
from mdlcode.utils.arrays import Float64Array, Int64Array
from mdlcode.vocabulary import Label


class Size(NamedTuple):
    bits: int
    n_branches: int = 0


class Solution(NamedTuple):
    """A program with its loss and size.

    `bits` is the length within its family. It never includes the prefix that selects the family:
    the whole codeword has ``family.bits + solution.bits`` bits.
    """

    loss: float
    bits: int
    n_branches: int
    tokens: Tokens

    def evaluate(self, objective: Objective, prefix_bits: int = 0) -> float:
        """Return the objective value when `prefix_bits` precede the program's own bits."""
        value: float = objective.evaluate(self.loss, self.bits + prefix_bits, self.n_branches)
        return value


@dataclass(frozen=True, eq=False)
class SearchProblem:
    """The code, the rows, their losses and the limits on programs."""

    code: ProgramCode
    table: Table  # read it through `conditions`
    loss_matrix: LossMatrix
    max_depth: int | None = None
    max_conditions: int | None = None
    constraints: Constraints = field(default_factory=Constraints)

    @cached_property
    def conditions(self) -> ConditionMatrix:
        return ConditionMatrix(self.table, self.code.vocabulary, self.loss_matrix)

    @property
    def n_rows(self) -> int:
        return len(self.group_ids)

    @property
    def group_ids(self) -> Int64Array:
        return self.loss_matrix.group_ids

    @property
    def group_counts(self) -> Int64Array:
        return self.loss_matrix.group_counts

    @property
    def losses(self) -> Float64Array:
        """The loss per row, with shape (n_groups, n_outputs)."""
        return self.loss_matrix.values

    @cached_property
    def output_tokens(self) -> list[Label]:
        return [Label(value) for value in self.loss_matrix.outputs]

    @cached_property
    def output_bits(self) -> Int64Array:
        return np.array(list(map(self.code.vocabulary.labels.length_bits, self.output_tokens)))

    @cached_property
    def best_output_by_group(self) -> Int64Array:
        """The output of minimum loss for each group: its class, under the 0-1 loss."""
        outputs: Int64Array = self.losses.argmin(axis=1)
        return outputs

    @cached_property
    def min_error_loss(self) -> float:
        """The minimum loss of a row that does not get the best output of its group."""
        return compute_min_error_loss(self.losses)

    @cached_property
    def has_integer_losses(self) -> bool:
        return self.loss_matrix.row_loss is None and not (self.losses % 1).any()

    @cached_property
    def max_loss(self) -> float:
        return float(self.losses.max())

    def take_rows(self, row_indices: Int64Array) -> "SearchProblem":
        table = self.conditions.take_rows(row_indices)
        return replace(self, table=table, loss_matrix=self.loss_matrix.take_rows(row_indices))

    def restrict_to(self, tokens: Tokens, row_indices: Int64Array) -> "SearchProblem":
        """Return the given rows of only the columns that `tokens` read."""
        names = Program(tokens).columns
        columns = {name: self.table[name].take_rows(row_indices) for name in names}
        table = Table(columns, len(row_indices))
        return replace(self, table=table, loss_matrix=self.loss_matrix.take_rows(row_indices))

    def measure_violations(self, program: Program) -> int:
        """Return 0 if `program` keeps the constraints, and else their total severity."""
        violations = (
            self.constraints.find_violations(program, self.table) if self.constraints else ()
        )
        return sum(violation.severity for violation in violations)

    def make_solution(
        self, cost: float, penalty_weights: PenaltyWeights, size: Size, tokens: Tokens
    ) -> Solution:
        """Recover a program's loss from its penalised `cost`."""
        per_bit, per_branch = penalty_weights
        loss = cost - per_bit * size.bits - per_branch * size.n_branches
        return Solution(round(loss) if self.has_integer_losses else max(loss, 0), *size, tokens)

    def compute_constant_losses(self, group_counts: Int64Array) -> Float64Array:
        """Return each output's total loss. BLAS is avoided: its rounding depends on the CPU."""
        totals: Float64Array = (group_counts[:, None] * self.losses).sum(axis=0)
        return totals

    def compute_row_losses(
        self, program: Program, overrides: Mapping[int, Any] | None = None
    ) -> Float64Array:
        """Return each row's loss. An output outside the loss matrix has the row's maximum loss.

        `overrides` replaces the values of the subexpressions at the given token indices.
        """
        row_loss = self.loss_matrix.row_loss
        if isinstance(row_loss, ResidualRowLoss):
            values = self.conditions.evaluate_tokens(program.tokens, {}, overrides)
            return row_loss.compute_losses(mask_non_finite(values))
        if row_loss is not None:
            labels = list_all_labels(row_loss.classes, program)
            return row_loss.compute_losses(program.predict_values(self.table, labels, overrides))
        predicted = self.conditions.predict_indices(program, overrides)
        losses = np.column_stack([self.losses, self.losses.max(axis=1)])
        n_columns = losses.shape[1]
        row_losses: Float64Array = losses.take(self.group_ids * n_columns + predicted % n_columns)
        return row_losses


class Stage(NamedTuple):
    """One setting at which an engine can run."""

    setting: Any  # passed to `Engine.solve_penalised`
    # The subclass that it searches exhaustively, such as "trees of depth ≤ 3". None: a heuristic.
    exact_scope: str | None = None
    # Some optimal program is in the scope or at least this large. None: it is in the scope.
    min_unsearched_size: Size | None = None
    work_growth_factor: float = 1  # its expected work, relative to the previous stage
    max_bits: float = np.inf  # no program in the scope is longer
    # Below 1, the stage only raises the lower bound, by this fraction of the optimality gap.
    target_gap_fraction: float = 1
    start_delay_work: float = 0  # for a queue's first stage: the work that other queues get first


def list_constant_solutions(problem: SearchProblem, lengths: Int64Array) -> list[Solution]:
    """Return the programs that consist of one output, given their `lengths` in bits."""
    losses = problem.compute_constant_losses(problem.group_counts).tolist()
    programs = zip(losses, lengths.tolist(), problem.output_tokens, strict=True)
    return [Solution(loss, bits, 0, (output,)) for loss, bits, output in programs]


class Engine(ABC):
    """Minimises loss plus a linear size penalty over the programs of one grammar rule."""

    display_name: str  # its programs, in the plural
    full_scope: str  # the same, with any limit that the caller set
    min_size_with_condition = Size(0)  # no program that reads a column is smaller
    min_loss: float = 0  # a lower bound on its programs' losses
    has_all_conditions: bool = True  # no condition that an optimal program needs is missing
    is_refinable: bool = False  # a higher threshold resolution would add conditions
    n_words: int = 0  # the size of its packed conditions, which scales the default budget
    uses_surrogate_loss: bool = False  # its first stage fits a smooth loss; later ones overfit
    budget_multiplier: float = 1  # the multiple of the default budget that it needs

    def get_incidental_solutions(self) -> Iterable[Solution]:
        """Return the good programs that it found at any penalty, if it stores them."""
        return ()

    @abstractmethod
    def create_stage_queues(self, is_budget_limited: bool, /) -> list[Iterator[Stage]]:
        """Return one iterator per search strategy, each ordered by increasing expected work.

        If `is_budget_limited` is false, the engine may skip intermediate exact stages.
        """

    @abstractmethod
    def solve_penalised(
        self,
        setting: Any,
        penalty_weights: PenaltyWeights,
        upper_bound: float,
        work_counter: WorkCounter,
        /,
    ) -> Solution | None:
        """Return the program of minimum penalised loss, if that is below `upper_bound`.

        If `work_counter` is exhausted, return the incumbent; the result then proves nothing.
        """


class GrammarPattern(Protocol):
    """A form of grammar rule that an engine supports."""

    @property
    def supported_options(self) -> tuple[str, ...]:
        """Which of max_depth, max_conditions and per_branch apply to it."""

    @property
    def handles_row_loss(self) -> bool:
        """Whether its engine fits numeric and probability outputs itself."""

    def get_baseline_solutions(self, problem: SearchProblem, /) -> Iterable[Solution]:
        """Return at least one program, without searching."""

    def count_branches(self, tokens: Tokens, /) -> int: ...

    def is_allowed(self, tokens: Tokens, /) -> bool:
        """Return whether the search may return this program, given that the grammar derives it."""

    def create_engine(self, problem: SearchProblem, config: EngineConfig, /) -> Engine: ...
