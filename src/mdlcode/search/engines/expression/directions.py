"""Finding the products of columns through which the target depends on several columns at once."""

from collections import Counter
from collections.abc import Iterator

from mdlcode.search.engines.expression.formula import Formula

# The integer exponents of the positive columns, the first nonzero one being positive.
Direction = tuple[float, ...]

_MAX_ROUNDING_ERROR = 0.15  # a higher value finds directions sooner, and more false ones
_MIN_EXPONENT = 0.2  # a term with only smaller exponents is nearly constant
_N_ACTIVE_DIRECTIONS = 2


class DirectionVotes:
    """Any approximation of f(u) has powers of u in its terms, whatever its form."""

    def __init__(self) -> None:
        self._votes: Counter[Direction] = Counter()

    def add_formula(self, formula: Formula) -> None:
        self._votes.update(list(dict.fromkeys(_generate_directions(formula, is_root=True))))

    def list_active_directions(self) -> list[Direction]:
        return [direction for direction, _ in self._votes.most_common(_N_ACTIVE_DIRECTIONS)]


def _generate_directions(formula: Formula, is_root: bool) -> Iterator[Direction]:
    for index, term in enumerate(formula):
        if index or not is_root:
            pairs = zip(term.exponents, formula[0].exponents, strict=True)
            yield from _round_direction([own - first * is_root for own, first in pairs])
        for factor in term.factors:
            yield from _generate_directions(factor.argument, is_root=False)


def _round_direction(exponents: list[float]) -> Iterator[Direction]:
    if (largest := max(map(abs, exponents), default=0)) < _MIN_EXPONENT:
        return
    for degree in (1, 2):
        scaled = [degree * exponent / largest for exponent in exponents]
        if all(abs(value - round(value)) <= _MAX_ROUNDING_ERROR for value in scaled):
            sign = 1 if next(filter(None, map(round, scaled))) > 0 else -1
            yield tuple(float(sign * round(value)) for value in scaled)
            return
