"""The interface of a selection rule."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from mdlcode.dataset import Dataset, LabelledRows
from mdlcode.grammar import Grammar, Program, ProgramCode
from mdlcode.losses.matrix import LossMatrix
from mdlcode.model.settings import Settings
from mdlcode.search.constraints import Constraints
from mdlcode.search.engines.registry import Family
from mdlcode.search.objective import Objective
from mdlcode.search.problem import SearchProblem, Solution
from mdlcode.selection.loss_evaluator import LossEvaluator
from mdlcode.utils.arrays import Int64Array
from mdlcode.utils.progress import Progress
from mdlcode.version import RECIPE
from mdlcode.vocabulary import Vocabulary


@dataclass(frozen=True, eq=False)
class SelectionTask:
    """The rows, the class of programs and the resolved options."""

    dataset: Dataset
    grammar: Grammar
    settings: Settings
    recipe: int = RECIPE  # an earlier one repeats the code and the search of a stored model

    @property
    def constraints(self) -> Constraints:
        settings = self.settings
        return Constraints(
            settings.max_size, settings.min_samples_leaf, settings.monotonic, settings.pos_label
        )

    def build_code(self, vocabulary: Vocabulary) -> ProgramCode:
        return ProgramCode(
            self.grammar.rules, self.grammar.start, vocabulary.with_recipe(self.recipe)
        )

    def create_evaluator(self, pilot_indices: Int64Array) -> LossEvaluator:
        sample = self.dataset.split_at_pilot(pilot_indices)
        loss = self.settings.loss.fit_pilot(sample.pilot)
        return LossEvaluator(sample, self.build_code(sample.vocabulary), loss)

    def create_problem(
        self, code: ProgramCode, rows: LabelledRows, loss_matrix: LossMatrix
    ) -> SearchProblem:
        settings = self.settings
        return SearchProblem(
            code,
            rows.table,
            loss_matrix,
            settings.max_depth,
            settings.max_conditions,
            self.constraints,
        )


class Resources(NamedTuple):
    """What a search may use. `seconds` is what remains of `time_limit` after reading."""

    seconds: float | None
    n_threads: int
    progress: Progress


class FamilySolution(NamedTuple):
    solution: Solution
    family: Family

    @property
    def program(self) -> Program:
        return Program(self.solution.tokens)

    @property
    def length_bits(self) -> int:
        return self.family.bits + self.solution.bits


class RuleResult(NamedTuple):
    """What a rule selected, before anything is certified."""

    evaluator: LossEvaluator
    selected: FamilySolution
    frontier: list[FamilySolution]
    families: list[FamilySolution]
    is_interrupted: bool
    lower_bound: float | None = 0  # None if the selected program is proved optimal
    proved: str = "no part of the class"


class SelectionRule(ABC):
    objective_name: str | None = None  # None if the rule minimises the bound itself
    uses_loss_cap = True  # whether its objective counts a regression loss only up to the cap
    suggests_alternatives = False  # whether its frontier may hold a program with a lower bound

    @abstractmethod
    def select_program(self, task: SelectionTask, resources: Resources) -> RuleResult: ...

    @abstractmethod
    def list_pilots(self, task: SelectionTask) -> Iterator[Int64Array]:
        """Yield the pilot indices of each try."""

    def get_try_bits(self, task: SelectionTask) -> int:
        """Return the bits that identify a try, if each learns its program from its pilot alone.

        The selected program's bound is charged only those. With 0, it is charged its length.
        """
        return 0

    def create_objective(self, evaluator: LossEvaluator, delta: float) -> Objective | None:
        return None


def find_pareto_frontier(solutions: Sequence[FamilySolution]) -> list[FamilySolution]:
    """Keep the first solution, and each that has a lower loss than every shorter one."""
    frontier: list[FamilySolution] = []
    for item in sorted(solutions, key=lambda item: (item.length_bits, item.solution.loss)):
        if not frontier or item.solution.loss < frontier[-1].solution.loss or item is solutions[0]:
            frontier.append(item)
    return frontier
