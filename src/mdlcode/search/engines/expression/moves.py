"""The neighbours of a formula. A regression on a few rows ranks all library entries for a move."""

from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from mdlcode.kernels.work_counter import WorkCounter
from mdlcode.search.engines.expression.directions import Direction
from mdlcode.search.engines.expression.elementary import compute_exp, compute_log_magnitude
from mdlcode.search.engines.expression.evaluation import Op
from mdlcode.search.engines.expression.formula import (
    Formula,
    FormulaTape,
    Path,
    Term,
    get_sum,
    get_term,
    iterate_terms,
    multiply_terms,
    replace_term,
    scale_formula,
    wrap_formula,
)
from mdlcode.search.engines.expression.least_squares import screen_entries
from mdlcode.search.engines.expression.library import Library
from mdlcode.search.engines.expression.simplification import raise_number
from mdlcode.search.engines.expression.tape import FitRows, decompose_qr, solve_least_squares
from mdlcode.search.engines.expression.variables import Variables
from mdlcode.utils.arrays import Float64Array

_N_ENTRIES_PER_MOVE = 3  # fits against screenings
_COST_PENALTY = 0.06  # per unit of an entry's cost, as a fraction of the unexplained variance
_REPETITION_PENALTY = 4  # for a further entry of one construction: diversity against gain
_MIN_UNEXPLAINED = 1e-9
_MAX_POWER = 4
_WORK_PER_SCREENING, _WORK_PER_PRODUCT = 250_000, 0.2
_WORK_PER_LIBRARY_VALUE = 25


class MoveKind(Enum):
    ADD_TERM = auto()  # sum + c × entry
    CORRECT_TERM = auto()  # term × (1 + c × entry), and its equivalents to first order
    ADD_FACTOR = auto()  # term × entry ** p, from a linearisation
    DECOMPOSE = auto()  # term × monomial × entry ** p, from the logarithm of the ideal term
    RESTRUCTURE = auto()  # remove one part, or raise the whole sum to a power


class Move(NamedTuple):
    kind: MoveKind
    path: Path  # empty for the whole formula
    direction: Direction = ()  # selects the library


class _Entry(NamedTuple):
    index_in_library: int
    term: Term
    slope: float


def list_moves(formula: Formula, directions: list[Direction]) -> list[Move]:
    term_kinds = (MoveKind.DECOMPOSE, MoveKind.ADD_FACTOR, MoveKind.CORRECT_TERM)
    moves = [Move(kind, ()) for kind in term_kinds if len(formula) > 1]
    for path, _ in iterate_terms(formula):
        moves += [Move(kind, path) for kind in term_kinds]
        moves += [Move(MoveKind.ADD_TERM, path[:-1])] * (path[-1] == 0)
    focused = [
        Move(kind, path, direction)
        for direction in directions
        for kind, path, _ in moves
        if len(path) < 2 and kind is not MoveKind.CORRECT_TERM
    ]
    return [*moves, *focused, Move(MoveKind.RESTRUCTURE, ())]


def generate_powers(formula: Formula) -> Iterator[Formula]:
    """Yield powers of sums that equal `formula` wherever one of its terms dominates."""
    if len(formula) == 1:
        return
    for power in (1.0, 0.5, -1.0):
        terms = (
            multiply_terms(
                Term(raise_number(term.coefficient, 1 / power), (0.0,) * len(term.exponents)),
                term,
                1 / power,
            )
            for term in formula
            if term.coefficient
        )
        yield (wrap_formula(Op.ADD, tuple(terms) or formula, power),)


class MoveGenerator:
    def __init__(
        self, variables: Variables, rows: FitRows, direction: Direction, work: WorkCounter
    ) -> None:
        self._variables, self._rows, self._work = variables, rows, work
        self._library = Library(variables, len(rows.targets), direction)
        self._penalties = 1 + _COST_PENALTY * self._library.costs
        work.used += _WORK_PER_LIBRARY_VALUE * self._library.values.size

    def generate_neighbours(
        self, formula: Formula, move: Move, n_repeats: int, is_relaxed: bool
    ) -> Iterator[Formula]:
        """Yield unfitted formulas. Each repeat of a move takes the next best entries."""
        kind, path, _ = move
        if not path and kind is not MoveKind.ADD_TERM:
            formula, path = (wrap_formula(Op.ADD, formula),), (0,)
        tape, rows = FormulaTape(formula, is_relaxed), self._rows
        loss, values, adjoints, jacobian = tape.compute_derivatives(rows, self._work)
        if not loss < np.inf:
            return
        node, residuals = tape.node_by_path[path], rows.weights * (rows.targets - values[-1])
        weights = adjoints[node] * (1 if kind is MoveKind.ADD_TERM else values[node])
        weights = np.where(np.isfinite(weights), weights, 0)
        if kind is MoveKind.DECOMPOSE:
            term = get_term(formula, path)
            for new in self._decompose_term(term, weights, residuals, n_repeats, is_relaxed):
                yield replace_term(formula, path, (new,))
            return
        features = self._library.logs if kind is MoveKind.ADD_FACTOR else self._library.values
        for entry in self._screen_library(features, weights, jacobian, residuals, n_repeats):
            scaled = scale_formula((entry.term,), entry.slope)
            if kind is MoveKind.ADD_TERM:
                yield replace_term(formula, (*path, len(get_sum(formula, path))), scaled)
            elif kind is MoveKind.ADD_FACTOR:
                product = self._multiply_by_power(get_term(formula, path), entry, is_relaxed)
                yield replace_term(formula, path, (product,))
            else:
                for terms in self._correct_term(get_term(formula, path), scaled):
                    yield replace_term(formula, path, terms)

    def generate_polynomials(self, n_terms: int) -> Iterator[Formula]:
        """Orthogonal matching pursuit over monomials with natural exponents.

        The local search rarely reaches a long polynomial, whose parts other functions fit better.
        """
        rows, library = self._rows, self._library
        features = library.values * library.is_polynomial
        formula: Formula = (self._variables.unit_term,)
        vectors = [rows.weights]
        for _ in range(n_terms):
            target = rows.weights * rows.targets
            entries = self._screen_library(features, rows.weights, np.array(vectors), target, 0)
            if not entries:
                return
            vectors.append(rows.weights * features[:, entries[0].index_in_library])
            yield (formula := (*formula, entries[0].term))

    def _correct_term(self, term: Term, correction: Formula) -> Iterator[Formula]:
        unit_term = self._variables.unit_term
        product = multiply_terms(term, correction[0])
        yield (term, *scale_formula((product,), correction[0].coefficient))
        divisor = wrap_formula(Op.ADD, (unit_term, *scale_formula(correction, -1)), -1.0)
        yield (multiply_terms(term, divisor),)
        if "exp" in self._variables.primitives:
            yield (multiply_terms(term, wrap_formula(Op.EXP, correction)),)

    def _decompose_term(
        self,
        term: Term,
        contributions: Float64Array,
        residuals: Float64Array,
        n_repeats: int,
        is_relaxed: bool,
    ) -> Iterator[Term]:
        """Regress the logarithm of the ratio that would remove the residuals on logarithms."""
        ideal = np.where(contributions != 0, contributions + residuals, 0)
        # The noise of a logarithm is inverse to the value. The limit keeps large rows in check.
        weights = np.minimum(abs(ideal), np.median(abs(ideal)))
        log_ratios = compute_log_magnitude(ideal) - compute_log_magnitude(contributions)
        logs = self._variables.logs[:, : len(ideal)]
        basis = weights * np.vstack([np.ones(len(ideal)), logs])
        entries = self._screen_library(
            self._library.logs, weights, basis, weights * log_ratios, n_repeats
        )
        for entry in [_Entry(0, self._variables.unit_term, 0.0)] * (not n_repeats) + entries:
            power = self._choose_power(entry, is_relaxed)
            remainder = log_ratios - power * self._library.logs[:, entry.index_in_library]
            offset, *exponents = solve_least_squares(basis, weights * remainder)
            if not is_relaxed:
                exponents = [float(np.rint(exponent)) for exponent in exponents]
            product = self._multiply_by_power(term, entry, is_relaxed)
            product = multiply_terms(product, Term(1.0, tuple(exponents)))
            yield scale_formula((product,), float(compute_exp(np.array(offset))))[0]

    def _choose_power(self, entry: _Entry, is_relaxed: bool) -> float:
        slope = min(max(entry.slope, -_MAX_POWER), _MAX_POWER)
        is_positive = self._library.is_positive[entry.index_in_library]
        ops = {factor.op for factor in entry.term.factors}
        if is_relaxed and is_positive and ops <= {Op.ADD, Op.EXP}:
            return slope
        return float(round(slope) or np.sign(slope))

    def _multiply_by_power(self, term: Term, entry: _Entry, is_relaxed: bool) -> Term:
        power = self._choose_power(entry, is_relaxed)
        log_coefficient = compute_log_magnitude(np.array(entry.term.coefficient))
        scale = float(compute_exp(power * log_coefficient))
        return scale_formula((multiply_terms(term, entry.term, power),), scale)[0]

    def _screen_library(
        self,
        features: Float64Array,
        weights: Float64Array,
        nuisance: Float64Array,
        target: Float64Array,
        n_repeats: int,
    ) -> list[_Entry]:
        """Return the entries whose weighted `features` best explain `target`, given `nuisance`."""
        basis, triangle = decompose_qr(np.vstack([nuisance, target]))
        gains, slopes = np.empty((2, features.shape[1]))
        screen_entries(features, weights, basis, gains, slopes)
        self._work.used += int(
            _WORK_PER_SCREENING + _WORK_PER_PRODUCT * features.size * (len(basis) + 2)
        )
        scores = np.maximum(1 - gains, _MIN_UNEXPLAINED) * self._penalties
        scores[~(gains > 0)] = np.inf
        indices: list[int] = []
        constructions = self._library.construction_ids
        while len(indices) < (n_repeats + 1) * _N_ENTRIES_PER_MOVE:
            if scores[index := int(scores.argmin())] == np.inf:
                break
            indices.append(index)
            scores[constructions == constructions[index]] *= _REPETITION_PENALTY
            scores[abs(gains - gains[index]) < _MIN_UNEXPLAINED] = np.inf  # equivalent entries
        return [
            _Entry(index, self._library.get_term(index), float(slopes[index] * triangle[-1, -1]))
            for index in indices[n_repeats * _N_ENTRIES_PER_MOVE :]
        ]
