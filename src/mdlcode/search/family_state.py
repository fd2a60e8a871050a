"""The solutions and bounds that the search has established for one family."""

from dataclasses import dataclass, field
from math import inf

from mdlcode.search.engines.registry import Family
from mdlcode.search.objective import Objective
from mdlcode.search.problem import Size, Solution


@dataclass(eq=False)
class FamilyState:
    """Objective values and bounds count the family's prefix, which `Solution.bits` excludes."""

    family: Family
    objective: Objective
    solutions: list[Solution] = field(default_factory=list)
    best: Solution | None = None
    objective_value: float = inf
    lower_bound: float = 0
    proved_scope: str | None = None  # the subclass that was searched exhaustively
    is_family_exhausted: bool = False  # `proved_scope` is the whole family
    has_all_conditions: bool = True  # and no condition was left out of that search

    def add_solution(self, solution: Solution) -> None:
        self.solutions.append(solution)
        rank = self.compute_rank(solution)
        if self.best is None or rank < (self.objective_value, self.best.bits):
            self.best, self.objective_value = solution, rank[0]

    def compute_rank(self, solution: Solution) -> tuple[float, int]:
        """Return a sort key: the objective value, with ties broken by length."""
        return solution.evaluate(self.objective, self.family.bits), solution.bits

    def add_prefix(self, size: Size) -> Size:
        return Size(size.bits + self.family.bits, size.n_branches)
