"""Rewriting a formula in normal form as a shorter one with the same values."""

from math import sqrt

from mdlcode.search.engines.expression.evaluation import Op
from mdlcode.search.engines.expression.formula import (
    Factor,
    Formula,
    Term,
    get_structure,
    multiply_terms,
    scale_formula,
)

_EQUALITY_TOLERANCE = 1e-6  # relative; coefficients this close are taken to be equal


def raise_number(base: float, power: float) -> float:
    """Return `base` to the multiple of 1/2 nearest to `power`, identically on every processor."""
    n_whole, has_half = divmod(round(2 * abs(power)), 2)
    result = sqrt(abs(base)) if has_half else 1.0
    for _ in range(n_whole):
        result *= base
    return result if power >= 0 or not result else 1 / result


def is_close(first: float, second: float) -> bool:
    return abs(first - second) <= _EQUALITY_TOLERANCE * abs(second)


def simplify_formula(formula: Formula) -> Formula:
    """Flatten nested sums and products, and merge equal terms and factors.

    A function of a constant is dropped, so the coefficients must be fitted again.
    """
    merged: list[Term] = []
    for term in map(_simplify_term, formula):
        terms: Formula = (term,)
        if len(term.factors) == 1 and not any(term.exponents):
            op, argument, power, _ = term.factors[0]
            terms = (
                scale_formula(argument, term.coefficient) if (op, power) == (Op.ADD, 1) else terms
            )
        for new in terms:
            for index, old in enumerate(merged):
                if _are_like_terms(old, new):
                    merged[index] = old._replace(coefficient=old.coefficient + new.coefficient)
                    break
            else:
                merged.append(new)
    return tuple(merged)


def _simplify_term(term: Term) -> Term:
    if not term.factors:
        return term
    product = term._replace(factors=())
    for factor in term.factors:
        argument = simplify_formula(factor.argument)
        if argument and all(inner.is_constant for inner in argument):
            continue
        if factor.op is Op.ADD and len(argument) == 1:
            product = multiply_terms(product, argument[0], factor.power)
            scale = raise_number(argument[0].coefficient, factor.power)
            product = product._replace(coefficient=product.coefficient * scale)
        else:
            factors = (*product.factors, factor._replace(argument=argument))
            product = product._replace(factors=factors)
    return product._replace(factors=_merge_factors(product.factors))


def _merge_factors(factors: tuple[Factor, ...]) -> tuple[Factor, ...]:
    merged: list[Factor] = []
    for new in factors:
        for index, old in enumerate(merged):
            if old.op is new.op is Op.EXP:
                merged[index] = old._replace(argument=simplify_formula(old.argument + new.argument))
                break
            if _have_equal_bases(old, new):
                merged[index] = old._replace(power=old.power + new.power)
                break
        else:
            merged.append(new)
    nonzero = (factor for factor in merged if factor.power)
    return tuple(sorted(nonzero, key=lambda factor: (factor.op, factor.input_index)))


def _have_equal_bases(first: Factor, second: Factor) -> bool:
    return (
        (first.op, first.input_index) == (second.op, second.input_index)
        and get_structure(first.argument) == get_structure(second.argument)
        and all(
            is_close(own.coefficient, other.coefficient) and _are_like_terms(own, other)
            for own, other in zip(first.argument, second.argument, strict=True)
        )
    )


def _are_like_terms(first: Term, second: Term) -> bool:
    return (
        first.exponents == second.exponents
        and len(first.factors) == len(second.factors)
        and all(
            own.power == other.power and _have_equal_bases(own, other)
            for own, other in zip(first.factors, second.factors, strict=True)
        )
    )


def normalise_sums(formula: Formula) -> Formula:
    """Divide each sum that is a factor by its largest term, which becomes its first.

    The remaining exponents are then determined by the data, and can be rounded one at a time.
    """
    return tuple(map(_normalise_factors, formula))


def _normalise_factors(term: Term) -> Term:
    product = term._replace(factors=())
    for op, argument, power, index in term.factors:
        argument = normalise_sums(argument)
        if op is Op.ADD:
            argument = tuple(sorted(argument, key=lambda inner: -abs(inner.coefficient)))
            largest = Term(1.0, argument[0].exponents)
            argument = tuple(multiply_terms(inner, largest, -1) for inner in argument)
            product = multiply_terms(product, largest, power)
        product = product._replace(factors=(*product.factors, Factor(op, argument, power, index)))
    return product


def extract_common_powers(term: Term) -> Term:
    """Move powers of columns between `term` and its sums, to read the columns least often."""
    exponents, factors = list(term.exponents), []
    for factor in term.factors:
        argument = factor.argument
        if factor.op is Op.ADD:
            shifts = []
            for column, inner in enumerate(zip(*(t.exponents for t in argument), strict=True)):
                shifts.append(_choose_shift(exponents[column], inner, factor.power))
                exponents[column] += factor.power * shifts[-1]
            common = Term(1.0, tuple(shifts))
            argument = tuple(multiply_terms(inner, common, -1) for inner in argument)
        factors.append(factor._replace(argument=tuple(map(extract_common_powers, argument))))
    return Term(term.coefficient, tuple(exponents), tuple(factors))


def _choose_shift(outer: float, inner: tuple[float, ...], power: float) -> float:
    def count_tokens(shift: float) -> float:
        exponents = (outer + power * shift, *(exponent - shift for exponent in inner))
        if any(2 * exponent % 1 for exponent in exponents):
            return float("inf")
        return sum(2 + abs(abs(e) - 1) + 2 * (e % 1) + 0.1 * (e < 0) for e in exponents if e)

    return min((0.0, *inner, -outer / power), key=count_tokens)
