"""The normal form of the algebraic search: a sum of products of powers.

Exponents are numbers in this form, so least squares can find a product of many columns that
enumeration would never reach. They are rounded to multiples of 1/2 before a formula is a program.
"""

from collections.abc import Iterator
from typing import NamedTuple

from mdlcode.search.engines.expression.evaluation import Op
from mdlcode.search.engines.expression.least_squares import Role
from mdlcode.search.engines.expression.tape import Tape


class Factor(NamedTuple):
    """``op(argument) ** power``. Op.ADD is the sum itself, and Op.INPUT is an input."""

    op: Op
    argument: "Formula"
    power: float = 1.0
    input_index: int = 0


class Term(NamedTuple):
    """The product of `coefficient`, powers of the normalised positive columns, and `factors`."""

    coefficient: float
    exponents: tuple[float, ...]
    factors: tuple[Factor, ...] = ()

    @property
    def is_constant(self) -> bool:
        return not self.factors and not any(self.exponents)


Formula = tuple[Term, ...]
# Alternately a term's and a factor's index. An even length addresses a sum, an odd one a term.
Path = tuple[int, ...]


def multiply_terms(first: Term, second: Term, power: float = 1) -> Term:
    """Return first × second ** power, up to the coefficient, which stays that of `first`."""
    exponents = zip(first.exponents, second.exponents, strict=True)
    factors = list(first.factors)
    for factor in second.factors:
        if factor.op is Op.EXP:
            factors.append(factor._replace(argument=scale_formula(factor.argument, power)))
        else:
            factors.append(factor._replace(power=factor.power * power))
    return Term(first.coefficient, tuple(a + power * b for a, b in exponents), tuple(factors))


def scale_formula(formula: Formula, scale: float) -> Formula:
    return tuple(Term(scale * term.coefficient, *term[1:]) for term in formula)


def wrap_formula(op: Op, formula: Formula, power: float = 1.0) -> Term:
    return Term(1.0, (0.0,) * len(formula[0].exponents), (Factor(op, formula, power),))


def get_sum(formula: Formula, path: Path) -> Formula:
    for term_index, factor_index in zip(path[::2], path[1::2], strict=True):
        formula = formula[term_index].factors[factor_index].argument
    return formula


def get_term(formula: Formula, path: Path) -> Term:
    return get_sum(formula, path[:-1])[path[-1]]


def replace_term(formula: Formula, path: Path, terms: Formula) -> Formula:
    """Put any number of `terms` at `path`. An index past the end of a sum appends them."""
    index = path[0]
    if len(path) > 1:
        term, factors = formula[index], list(formula[index].factors)
        argument = replace_term(factors[path[1]].argument, path[2:], terms)
        factors[path[1]] = factors[path[1]]._replace(argument=argument)
        terms = (term._replace(factors=tuple(factors)),)
    return formula[:index] + terms + formula[index + 1 :]


def iterate_terms(formula: Formula, path: Path = ()) -> Iterator[tuple[Path, Term]]:
    for index, term in enumerate(formula):
        yield (*path, index), term
        for factor_index, factor in enumerate(term.factors):
            yield from iterate_terms(factor.argument, (*path, index, factor_index))


def count_parts(formula: Formula) -> int:
    """Return the number of terms and functions, which measures a formula with free exponents."""
    return sum(
        1 + sum(count_parts(factor.argument) + (factor.op is not Op.ADD) for factor in term.factors)
        for term in formula
    )


def generate_reductions(formula: Formula) -> Iterator[Formula]:
    """Yield the formula without each term, factor and function."""
    for path, term in iterate_terms(formula):
        if len(get_sum(formula, path[:-1])) > 1:
            yield replace_term(formula, path, ())
        for index, factor in enumerate(term.factors):
            before, after = term.factors[:index], term.factors[index + 1 :]
            yield replace_term(formula, path, (term._replace(factors=before + after),))
            if factor.op in (Op.SIN, Op.LOG):
                factors = (*before, factor._replace(op=Op.ADD), *after)
                yield replace_term(formula, path, (term._replace(factors=factors),))


def round_exponents(formula: Formula, step: float) -> Formula:
    """Round every exponent and power to a multiple of `step`."""
    return tuple(
        Term(
            term.coefficient,
            tuple(step * round(exponent / step) for exponent in term.exponents),
            tuple(
                Factor(op, round_exponents(argument, step), step * round(power / step), index)
                for op, argument, power, index in term.factors
            ),
        )
        for term in formula
    )


def get_structure(formula: Formula) -> tuple[object, ...]:
    """Return a key that ignores the coefficients."""
    return tuple(
        (
            term.exponents,
            tuple((op, get_structure(sum_), power, index) for op, sum_, power, index in term[2]),
        )
        for term in formula
    )


class FormulaTape(Tape):
    """`node_by_path` has the node of each sum and term. If `is_relaxed`, exponents are free."""

    def __init__(self, formula: Formula, is_relaxed: bool) -> None:
        super().__init__()
        self._formula = formula
        self._exponent_role = Role.EXPONENT if is_relaxed else Role.FROZEN
        self.node_by_path: dict[Path, int] = {}
        self._add_sum(formula, (), None)

    def get_formula(self) -> Formula:
        """Return the formula with the current parameters."""
        return self._read_sum(self._formula, iter(self.parameters))

    def _add_sum(self, formula: Formula, path: Path, parent_op: Op | None) -> int:
        total = -1
        for index, term in enumerate(formula):
            roles = [Role.COEFFICIENT if path else Role.LINEAR]
            roles += [self._exponent_role] * len(term.exponents)
            # Freeze the parameters that only trade off against those of the enclosing term.
            if parent_op is Op.ADD and not index:
                roles = [Role.FROZEN] * len(roles)
            elif parent_op is Op.LOG and len(formula) == 1 and any(term.exponents):
                magnitudes = list(map(abs, term.exponents))
                roles[1 + magnitudes.index(max(magnitudes))] = Role.FROZEN
            node = self.add_parameter_node(Op.MONOMIAL, (term.coefficient, *term.exponents), roles)
            for factor_index, factor in enumerate(term.factors):
                operand = self._add_factor(factor, (*path, index, factor_index))
                node = self.add_node(Op.MUL, node, operand)
            self.node_by_path[*path, index] = node
            total = self.add_node(Op.ADD, total, node) if index else node
        self.node_by_path[path] = total
        return total

    def _add_factor(self, factor: Factor, path: Path) -> int:
        if factor.op is Op.INPUT:
            node = self.add_node(Op.INPUT, index=factor.input_index)
        else:
            node = self._add_sum(factor.argument, path, factor.op)
            node = node if factor.op is Op.ADD else self.add_node(factor.op, node)
        # With a free power, a sine imitates any smooth function and crowds out the true one.
        role = self._exponent_role if factor.op is Op.ADD else Role.FROZEN
        return self.add_parameter_node(Op.POWER, (factor.power,), (role,), node)

    def _read_sum(self, formula: Formula, parameters: Iterator[float]) -> Formula:
        return tuple(
            Term(
                next(parameters),
                tuple(next(parameters) for _ in term.exponents),
                tuple(
                    Factor(op, self._read_sum(argument, parameters), next(parameters), index)
                    for op, argument, _, index in term.factors
                ),
            )
            for term in formula
        )
