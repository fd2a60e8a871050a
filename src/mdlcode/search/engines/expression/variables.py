"""The columns of the algebraic search, and the conversion of its formulas to tokens."""

from collections.abc import Collection
from functools import reduce

import numpy as np

from mdlcode.grammar.tokens import ADD, FILL, MUL, Call, Tokens
from mdlcode.search.engines.expression.elementary import compute_exp, compute_log_magnitude
from mdlcode.search.engines.expression.evaluation import Op
from mdlcode.search.engines.expression.formula import Factor, Formula, Term, wrap_formula
from mdlcode.search.engines.expression.sample import Sample
from mdlcode.search.engines.expression.simplification import (
    extract_common_powers,
    is_close,
    raise_number,
)
from mdlcode.vocabulary import ColumnValue, Constant
from mdlcode.vocabulary.reals import list_real_roundings

SUB, DIV, SQRT, SQUARE = Call("sub", 2), Call("div", 2), Call("sqrt", 1), Call("square", 1)

_FILL_DIGITS = 2

_Product = tuple[float, list[Tokens], list[Tokens]]  # coefficient, numerator, denominator


class Variables:
    """Positive columns, which take any exponent, and the other columns, which are inputs.

    The first `n_free_inputs` inputs may appear anywhere. The rest have a `monotonic` constraint,
    which can be proved only for a term of their own.
    """

    def __init__(self, sample: Sample, primitives: Collection[str]) -> None:
        self.primitives = primitives
        tokens: dict[str, Tokens] = {}
        values = {}
        for name, column in sample.columns.items():
            tokens[name], values[name] = (ColumnValue(name),), column
            if (is_missing := np.isnan(column)).any():
                median = list_real_roundings(float(np.nanmedian(column)), _FILL_DIGITS)[-1].value
                values[name] = np.where(is_missing, median, column)
                if "fill" in primitives:
                    tokens[name] = (FILL, *tokens[name], Constant(median))
        constrained = [name for name in values if sample.problem.constraints.get_sign(name)]
        free = [name for name in values if name not in constrained]
        positive = [name for name in free if values[name].min() > 0]
        signed = [name for name in free if name not in positive]
        self.n_free_inputs, shape = len(signed), (-1, len(sample.targets))
        self.inputs = np.array([values[name] for name in signed + constrained]).reshape(shape)
        self.positives = np.array([values[name] for name in positive]).reshape(shape)
        logs = compute_log_magnitude(self.positives)
        # Dividing by the geometric mean makes a coefficient nearly independent of its exponents.
        self.scales: list[float] = compute_exp(logs.mean(axis=1)).tolist()
        self.logs = logs - logs.mean(axis=1, keepdims=True)
        self.unit_term = Term(1.0, (0.0,) * len(positive))
        self._positive_tokens = [tokens[name] for name in positive]
        self._input_tokens = [tokens[name] for name in signed + constrained]

    def create_input_term(self, index: int) -> Term:
        return self.unit_term._replace(factors=(Factor(Op.INPUT, (), 1.0, index),))

    def convert_formula(self, formula: Formula) -> Tokens:
        """Return the shorter of the formula's expanded and factored forms."""
        forms = [formula]
        if len(formula) > 1 and any(map(all, zip(*(t.exponents for t in formula), strict=True))):
            forms.append((wrap_formula(Op.ADD, formula),))
        return min(
            (self._convert_sum(tuple(map(extract_common_powers, form)))[1] for form in forms),
            key=len,
        )

    def _convert_sum(self, formula: Formula, is_scaled: bool = False) -> tuple[float, Tokens]:
        """Return a scale and the tokens that it multiplies. It is 1 unless `is_scaled`."""
        products = sorted(map(self._convert_term, formula), key=lambda product: product[0] < 0)
        scales = [abs(product[0]) or 1.0 for product in products] if is_scaled else [1.0]
        sums = ((scale, _join_sum(products, scale)) for scale in scales)
        return min(sums, key=lambda item: len(item[1]))

    def _convert_term(self, term: Term) -> _Product:
        """The resulting coefficient is in the columns' own units."""
        coefficient = term.coefficient
        powers = list(zip(self._positive_tokens, term.exponents, strict=True))
        for scale, exponent in zip(self.scales, term.exponents, strict=True):
            coefficient *= raise_number(scale, -exponent) if exponent else 1
        for op, argument, power, index in term.factors:
            if op is Op.INPUT:
                powers.append((self._input_tokens[index], power))
                continue
            scale, tokens = self._convert_sum(argument, is_scaled=op is Op.ADD)
            coefficient *= raise_number(scale, power)
            powers.append((tokens if op is Op.ADD else (Call(op.name.lower(), 1), *tokens), power))
        return coefficient, *self._group_powers([power for power in powers if power[1]])

    def _group_powers(
        self, powers: list[tuple[Tokens, float]]
    ) -> tuple[list[Tokens], list[Tokens]]:
        """Return the factors of a fraction. All even powers share a square, all halves a root."""
        numerator: list[Tokens] = []
        denominator: list[Tokens] = []
        squares, roots = [], []
        for tokens, power in powers:
            if power % 1:
                roots.append((tokens, 2 * power))
                continue
            sign, n_factors = (1 if power > 0 else -1), int(abs(power))
            if n_factors > 1 and SQUARE.name in self.primitives:
                squares.append((tokens, float(sign * (n_factors // 2))))
                n_factors %= 2
            (numerator if sign > 0 else denominator).extend([tokens] * n_factors)
        for call, group in ((SQUARE, squares), (SQRT, roots)):
            if group:
                above, below = self._group_powers(group)
                fraction = _join_product(1, above, below) if above else _join_product(1, below, [])
                (numerator if above else denominator).append((call, *fraction))
        return numerator, denominator


def _join_sum(products: list[_Product], scale: float) -> Tokens:
    tokens = _join_product(products[0][0] / scale, *products[0][1:])
    for coefficient, numerator, denominator in products[1:]:
        operand = _join_product(abs(coefficient) / scale, numerator, denominator)
        tokens = (SUB if coefficient < 0 else ADD, *tokens, *operand)
    return tokens


def _join_product(coefficient: float, numerator: list[Tokens], denominator: list[Tokens]) -> Tokens:
    def join_factors(factors: list[Tokens]) -> Tokens:
        return reduce(lambda product, factor: (MUL, *factor, *product), reversed(factors))

    if not numerator or not is_close(coefficient, 1):
        numerator = [(Constant(1 if is_close(coefficient, 1) else coefficient),), *numerator]
    tokens = join_factors(numerator)
    return (DIV, *tokens, *join_factors(denominator)) if denominator else tokens
