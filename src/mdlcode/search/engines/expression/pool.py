"""The population of a local search: the best few candidates at each level of complexity."""

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, field
from math import inf
from typing import Generic, TypeVar

Item = TypeVar("Item")

_LEVEL_CAPACITY = 6  # diversity against visits to the best members
_DUPLICATE_TOLERANCE = 1e-3  # losses within this ratio are taken for the same function
_DOMINATED_DELAY = 4  # how many times less often a member is visited if a simpler one is better


@dataclass
class Member(Generic[Item]):
    item: Item
    loss: float
    n_visits: int = 0
    move_counts: Counter[Hashable] = field(default_factory=Counter)


class Pool(Generic[Item]):
    def __init__(self) -> None:
        self._levels: dict[int, list[Member[Item]]] = {}

    def __bool__(self) -> bool:
        return bool(self._levels)

    def accepts_loss(self, level: int, loss: float) -> bool:
        members = self._levels.get(level, [])
        if not loss < (members[-1].loss if len(members) == _LEVEL_CAPACITY else inf):
            return False
        return not any(
            abs(member.loss - loss) <= _DUPLICATE_TOLERANCE * loss
            for other_level, others in self._levels.items()
            if other_level <= level
            for member in others
        )

    def is_best_of_level(self, level: int, loss: float) -> bool:
        return level not in self._levels or loss < self._levels[level][0].loss

    def add_item(self, item: Item, level: int, loss: float) -> None:
        members = [*self._levels.get(level, []), Member(item, loss)]
        self._levels[level] = sorted(members, key=lambda member: member.loss)[:_LEVEL_CAPACITY]

    def visit_member(self) -> Member[Item]:
        """Return the next member to expand. Good and simple ones come up most often."""
        best, best_priority, simpler_loss = None, inf, inf
        for level, members in sorted(self._levels.items()):
            for rank, member in enumerate(members, 1):
                delay = 1 if member.loss < simpler_loss else _DOMINATED_DELAY
                if (
                    priority := (member.n_visits + 1) * rank * (level + 1) ** 2 * delay
                ) < best_priority:
                    best, best_priority = member, priority
            simpler_loss = min(simpler_loss, members[0].loss)
        assert best is not None
        best.n_visits += 1
        return best
