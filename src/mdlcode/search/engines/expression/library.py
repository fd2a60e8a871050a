"""Short subexpressions, enumerated bottom-up with their values on the screening rows."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import accumulate, combinations, product
from typing import NamedTuple

import numpy as np

from mdlcode.search.engines.expression.directions import Direction
from mdlcode.search.engines.expression.elementary import (
    HALF_PI,
    compute_exp,
    compute_log_magnitude,
    compute_sin,
)
from mdlcode.search.engines.expression.evaluation import Op
from mdlcode.search.engines.expression.formula import (
    Factor,
    Term,
    multiply_terms,
    scale_formula,
    wrap_formula,
)
from mdlcode.search.engines.expression.simplification import raise_number, simplify_formula
from mdlcode.search.engines.expression.variables import Variables
from mdlcode.utils.arrays import Float64Array, Int64Array

# How many of the shortest operands each construction takes: coverage against screening time.
_MAX_MONOMIALS, _MANY, _SOME, _FEW = 500, 160, 48, 24
_MAX_DEGREE = 6
# Least squares finds a frequency only from a start near it.
_FREQUENCIES = (0.5, 2.0, 3.0, 4.5, 6.5)
# A column whose geometric mean is further from 1 than this ratio is taken in units of that mean.
_MAX_NATURAL_SCALE = 30
# The grids of a univariate library: finer ones give better starts, and take longer to screen.
_SCALES = tuple(raise_number(2, halves / 2) for halves in range(-14, 11))
_PHASE_STEP, _N_FREQUENCIES = 0.5, 60
_MAX_MAGNITUDE = 1e100  # squares of entries must not overflow


class _Block(NamedTuple):
    """Entries in order of cost. Their terms are built on demand."""

    values: Float64Array  # [entry, row]
    costs: Float64Array
    get_term: Callable[[int], Term]

    def take_entries(self, indices: Int64Array) -> "_Block":
        return _Block(
            self.values[indices], self.costs[indices], lambda i: self.get_term(indices[i])
        )

    def take_shortest(self, count: int) -> "_Block":
        return self.take_entries(np.argsort(self.costs, kind="stable")[:count])


class Library:
    """`values` and `logs`, their log magnitudes, are indexed by [row, entry]."""

    def __init__(self, variables: Variables, n_rows: int, direction: Direction = ()) -> None:
        """With a `direction`, the entries are functions of that one monomial, at many scales."""
        with np.errstate(all="ignore"):
            if direction:
                blocks = list(_generate_univariate_blocks(variables, n_rows, direction))
            else:
                blocks = list(_generate_blocks(variables, n_rows))
        block = _concatenate_blocks(blocks)
        indices = np.flatnonzero((abs(block.values) < _MAX_MAGNITUDE).all(axis=1))
        block = block.take_entries(indices)
        sizes = [len(block.costs) for block in blocks]
        self.construction_ids = np.repeat(np.arange(len(blocks)), sizes)[indices]
        self.values = np.ascontiguousarray(block.values.T)
        self.logs = compute_log_magnitude(self.values)
        self.costs, self.get_term = block.costs, block.get_term
        self.is_polynomial = np.zeros(len(indices), bool)
        for index in np.flatnonzero(self.construction_ids == 0).tolist():
            term = self.get_term(index)
            powers = (*term.exponents, *(factor.power for factor in term.factors))
            self.is_polynomial[index] = all(power >= 0 and not power % 1 for power in powers)
        self.is_positive = block.values.min(axis=1) > 0


def _generate_blocks(variables: Variables, n_rows: int) -> Iterator[_Block]:
    monomials, exponents = _enumerate_monomials(variables, n_rows)
    yield monomials
    if len(exponents) == 1:
        return
    leading = exponents[np.arange(len(exponents)), (exponents != 0).argmax(axis=1)]
    # 1 + 1/m and log(1/m) add nothing to 1 + m and log(m).
    oriented = monomials.take_entries(np.flatnonzero(leading > 0))
    columns = oriented.take_entries(np.flatnonzero(oriented.costs == 1))
    pairs = _combine_pairs(columns)
    yield from (
        pairs,
        _square_block(pairs),
        _offset_block(oriented.take_shortest(_MANY), variables),
    )

    arguments = _concatenate_blocks([monomials.take_entries(np.flatnonzero(leading)), pairs])
    many, some = arguments.take_shortest(_MANY), arguments.take_shortest(_SOME)
    blocks = [_apply_function(Op.LOG, oriented.take_shortest(_SOME), 1)]
    blocks += [_apply_function(Op.EXP, some, scale) for scale in (1, -1)]
    for op in (Op.SIN, Op.COS):
        blocks += [_apply_function(op, many, 1)]
        blocks += [_apply_function(op, some, frequency) for frequency in _FREQUENCIES]
    names = (block.get_term(0).factors[0].op.name.lower() for block in blocks)
    blocks = [
        block for block, name in zip(blocks, names, strict=True) if name in variables.primitives
    ]
    if not blocks:
        return
    functions = _concatenate_blocks(blocks)
    yield from (functions, _offset_block(functions.take_shortest(_MANY), variables))
    few = functions.take_shortest(_FEW)
    products = _multiply_blocks(arguments.take_shortest(_FEW), few)
    yield from (products, _offset_block(products.take_shortest(_MANY), variables))
    yield _multiply_blocks(few, few).take_shortest(_MANY)


def _generate_univariate_blocks(
    variables: Variables, n_rows: int, direction: Direction
) -> Iterator[_Block]:
    logs = (np.array(direction)[:, None] * variables.logs[:, :n_rows]).sum(axis=0)

    def create_block(powers: Iterable[float], scales: Iterable[float]) -> _Block:
        pairs = list(product(powers, scales))
        power_column, scale_column = np.array(pairs).T[:, :, None]

        def get_term(index: int) -> Term:
            power, scale = pairs[index]
            return Term(scale, tuple(power * exponent for exponent in direction))

        values = scale_column * compute_exp(power_column * logs)
        return _Block(values, abs(power_column[:, 0]), get_term)

    yield create_block((0, 1, -1, 2, -2, 0.5, 3), (1.0,))
    yield _offset_block(create_block((1, 2, 0.5), _SCALES), variables)
    if "exp" in variables.primitives:
        decays = _apply_function(Op.EXP, create_block((1, -1, 2, -2), _SCALES), -1)
        growths = _apply_function(Op.EXP, create_block((1, -1), _SCALES), 1)
        yield from (decays, _offset_block(decays, variables), _offset_block(growths, variables))
    if "log" in variables.primitives:
        yield _apply_function(
            Op.LOG, _offset_block(create_block((1, -1, 2), _SCALES), variables), 1
        )
    for op in (Op.SIN, Op.COS):
        for power in (1, -1) if op.name.lower() in variables.primitives else ():
            step = _PHASE_STEP / float(np.quantile(compute_exp(power * logs), 0.9))
            frequencies = (step * multiple for multiple in range(1, _N_FREQUENCIES))
            yield _apply_function(op, create_block((power,), frequencies), 1)


@lru_cache(maxsize=16)
def _enumerate_exponents(n_positive: int, n_signed: int, has_sqrt: bool) -> dict[Term, int]:
    """Return the shortest monomials, each with an exponent for every column, and their costs."""
    n_columns = n_positive + n_signed
    costs = {(0.0,) * n_columns: 0}
    for cost in range(1, _MAX_DEGREE + 1):
        for exponents in [exponents for exponents, old in costs.items() if old == cost - 1]:
            successors = [tuple(2 * exponent for exponent in exponents)]
            if has_sqrt and not any(exponents[n_positive:]) and not any(e % 1 for e in exponents):
                successors.append(tuple(exponent / 2 for exponent in exponents))
            successors += (
                (*exponents[:column], exponents[column] + step, *exponents[column + 1 :])
                for step in (1, -1)
                for column in range(n_columns)
            )
            for successor in successors:
                costs.setdefault(successor, cost)
        if len(costs) >= _MAX_MONOMIALS:
            break
    ranked = sorted(
        costs, key=lambda key: (costs[key], np.count_nonzero(key), -min(key, default=0))
    )
    return {Term(1.0, exponents): costs[exponents] for exponents in ranked[:_MAX_MONOMIALS]}


def _enumerate_monomials(variables: Variables, n_rows: int) -> tuple[_Block, Float64Array]:
    n_positive = len(variables.scales)
    costs = _enumerate_exponents(
        n_positive, variables.n_free_inputs, "sqrt" in variables.primitives
    )
    exponents = np.array([term.exponents for term in costs]).reshape(len(costs), -1)
    scales = [
        scale if 1 / _MAX_NATURAL_SCALE < scale < _MAX_NATURAL_SCALE else 1.0
        for scale in variables.scales
    ]
    units = np.divide(variables.scales, scales)[:, None]
    columns = np.vstack([variables.positives / units, variables.inputs[: variables.n_free_inputs]])
    values = np.ones((len(costs), n_rows))
    for column, powers in zip(columns[:, :n_rows], exponents.T, strict=True):
        for power in np.unique(powers[powers != 0]).tolist():
            factors = [column] * int(abs(power)) + [np.sqrt(column)] * bool(power % 1)
            result = np.prod(factors, axis=0)
            values[powers == power] *= result if power > 0 else 1 / result

    def get_term(index: int) -> Term:
        powers, coefficient = exponents[index].tolist(), 1.0
        for scale, power in zip(scales, powers, strict=False):
            coefficient *= raise_number(scale, power)
        signed = enumerate(powers[n_positive:])
        factors = tuple(Factor(Op.INPUT, (), power, column) for column, power in signed if power)
        return Term(coefficient, tuple(powers[:n_positive]), factors)

    extra_costs = (exponents < 0).sum(axis=1) / 4 + (exponents != 0).sum(axis=1).clip(2) / 2 - 1
    return _Block(values, np.array(list(costs.values())) + extra_costs, get_term), exponents


def _concatenate_blocks(blocks: list[_Block]) -> _Block:
    starts = [0, *accumulate(len(block.costs) for block in blocks)]

    def get_term(index: int) -> Term:
        block_index = bisect_right(starts, index) - 1
        return blocks[block_index].get_term(index - starts[block_index])

    values = np.concatenate([block.values for block in blocks])
    return _Block(values, np.concatenate([block.costs for block in blocks]), get_term)


def _apply_function(op: Op, block: _Block, scale: float) -> _Block:
    arguments = scale * block.values
    if op is Op.LOG:
        values = np.where(arguments > 0, compute_log_magnitude(arguments), np.nan)
    elif op is Op.EXP:
        values = compute_exp(arguments)
    else:
        values = compute_sin(arguments + HALF_PI * (op is Op.COS))

    def get_term(index: int) -> Term:
        return wrap_formula(op, simplify_formula(scale_formula((block.get_term(index),), scale)))

    return _Block(values, block.costs + (1 if scale == 1 else 2.5), get_term)


def _add_blocks(first: _Block, second: _Block) -> _Block:
    """Return the entrywise sums, then the differences, each negated if it is always negative."""
    values = np.concatenate([first.values + second.values, first.values - second.values])
    signs = np.where((values < 0).all(axis=1), -1.0, 1.0)

    def get_term(index: int) -> Term:
        is_difference, operand = divmod(index, len(first.costs))
        addend = scale_formula((second.get_term(operand),), -1 if is_difference else 1)
        terms = scale_formula((first.get_term(operand), *addend), signs.item(index))
        return wrap_formula(Op.ADD, terms)

    return _Block(signs[:, None] * values, np.tile(first.costs + second.costs, 2), get_term)


def _offset_block(block: _Block, variables: Variables) -> _Block:
    ones = _Block(
        np.ones_like(block.values), np.ones_like(block.costs), lambda _: variables.unit_term
    )
    return _add_blocks(ones, block)


def _combine_pairs(block: _Block) -> _Block:
    pairs = np.array(list(combinations(range(len(block.costs)), 2)), np.int64).reshape(-1, 2)
    return _add_blocks(block.take_entries(pairs[:, 0]), block.take_entries(pairs[:, 1]))


def _square_block(block: _Block) -> _Block:
    def get_term(index: int) -> Term:
        return wrap_formula(Op.ADD, block.get_term(index).factors[0].argument, 2.0)

    return _Block(np.square(block.values), block.costs + 1, get_term)


def _multiply_blocks(first: _Block, second: _Block) -> _Block:
    """The terms of `second` must have the coefficient 1."""

    def get_term(index: int) -> Term:
        first_index, second_index = divmod(index, len(second.costs))
        return multiply_terms(first.get_term(first_index), second.get_term(second_index))

    values = (first.values[:, None] * second.values).reshape(-1, first.values.shape[1])
    return _Block(values, (first.costs[:, None] + second.costs).ravel(), get_term)
