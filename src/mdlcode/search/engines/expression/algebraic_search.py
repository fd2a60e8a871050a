"""Local search over formulas in normal form, for a grammar that is closed under + − × ÷."""

from collections.abc import Collection, Iterator
from math import isfinite
from random import Random

from mdlcode.grammar.tokens import FILL
from mdlcode.kernels.work_counter import WorkCounter
from mdlcode.search.engines.expression.archive import Archive, Draft
from mdlcode.search.engines.expression.directions import Direction, DirectionVotes
from mdlcode.search.engines.expression.formula import (
    Formula,
    FormulaTape,
    count_parts,
    generate_reductions,
    get_structure,
    iterate_terms,
    round_exponents,
)
from mdlcode.search.engines.expression.least_squares import Role
from mdlcode.search.engines.expression.moves import (
    MoveGenerator,
    MoveKind,
    generate_powers,
    list_moves,
)
from mdlcode.search.engines.expression.pool import Member, Pool
from mdlcode.search.engines.expression.sample import Sample
from mdlcode.search.engines.expression.simplification import normalise_sums, simplify_formula
from mdlcode.search.engines.expression.variables import Variables
from mdlcode.vocabulary import Constant

# Screening rows: more of them rank entries better under noise, in proportionally more time.
_BASE_SCREENING_ROWS, _SCREENING_ROWS_PER_COLUMN = 40, 8
# Larger formulas fit better, and slow every step.
_MAX_RELAXED_PARTS, _MAX_PARTS, _MAX_EXPONENT = 10, 22, 8
_BITS_PER_LEVEL = 20
# Least-squares steps: a first trial, the continuation for a good candidate, and a refit.
_TRIAL_STEPS, _FINAL_STEPS, _REFIT_STEPS = 25, 80, 12
# Each round freezes the exponents this close to a multiple of 1/2, and refits the others.
_ROUNDING_RADII = (0.03, 0.1, 0.17, 0.5)
_RELAXED_STEPS_PER_DISCRETE = 2
_POLYNOMIAL_STEP, _POLYNOMIAL_TERMS = 6, 10  # it follows the steps that find most short formulas
# The relaxed pool is emptied after this many steps, and then after ever longer runs.
_FIRST_RESTART_STEPS, _RESTART_GROWTH = 250, 1.3
_WORK_PER_TOKEN, _WORK_PER_STEP = 8_000, 150_000


class AlgebraicSearch:
    """Keeps a pool of formulas with real exponents, and one of those rounded to be programs."""

    def __init__(
        self, sample: Sample, primitives: Collection[str], archive: Archive, work: WorkCounter
    ) -> None:
        self._archive, self._work, self._rng = archive, work, Random(0)
        self._variables = variables = Variables(sample, primitives)
        self._rows = sample.create_fit_rows(variables.inputs, variables.logs).take_prefix(
            sample.n_search_rows
        )
        self._screening_rows = self._rows.take_prefix(
            _BASE_SCREENING_ROWS + _SCREENING_ROWS_PER_COLUMN * len(sample.columns)
        )
        self._exponent_step = 0.5 if "sqrt" in primitives else 1.0
        self._constant = (variables.unit_term._replace(coefficient=sample.median or sample.spread),)
        self._relaxed_pool: Pool[Formula] = Pool()
        self._discrete_pool: Pool[Formula] = Pool()
        self._votes = DirectionVotes()
        self._generators: dict[Direction, MoveGenerator] = {}
        self._loss_by_structure: dict[object, float] = {}

    def generate_steps(self) -> Iterator[None]:
        """Search indefinitely, yielding wherever the search can be suspended."""
        variables = self._variables
        self._add_discrete(self._constant)
        inputs = map(variables.create_input_term, range(len(variables.inputs)))
        positives = (
            variables.unit_term._replace(
                exponents=tuple(float(i == j) for j in range(len(variables.logs)))
            )
            for i in range(len(variables.logs))
        )
        self._add_discrete((*positives, *inputs, *self._constant))
        n_steps: float = _FIRST_RESTART_STEPS
        while self._discrete_pool:
            self._relaxed_pool = Pool()
            self._add_relaxed(self._constant)
            for step in range(1, int(n_steps)):
                is_relaxed = bool(self._relaxed_pool and step % (_RELAXED_STEPS_PER_DISCRETE + 1))
                member = (self._relaxed_pool if is_relaxed else self._discrete_pool).visit_member()
                self._work.used += _WORK_PER_STEP
                if step == _POLYNOMIAL_STEP and n_steps == _FIRST_RESTART_STEPS:
                    for formula in self._get_generator(()).generate_polynomials(_POLYNOMIAL_TERMS):
                        self._add_discrete(formula)
                        yield
                for formula in self._generate_neighbours(member, is_relaxed):
                    (self._add_relaxed if is_relaxed else self._add_discrete)(formula)
                    yield
                yield
            n_steps *= _RESTART_GROWTH

    def _generate_neighbours(self, member: Member[Formula], is_relaxed: bool) -> Iterator[Formula]:
        formula, counts = member.item, member.move_counts
        moves = list_moves(formula, self._votes.list_active_directions())
        move = min(moves, key=lambda move: (counts[move], self._rng.random()))
        counts[move] += 1
        if move.kind is not MoveKind.RESTRUCTURE:
            generator = self._get_generator(move.direction)
            yield from generator.generate_neighbours(formula, move, counts[move] - 1, is_relaxed)
        elif counts[move] == 1:
            yield from generate_reductions(formula)
            yield from generate_powers(formula)
        if member.n_visits == 1 and not is_relaxed:
            for index in range(self._variables.n_free_inputs, len(self._variables.inputs)):
                yield (*formula, self._variables.create_input_term(index))

    def _get_generator(self, direction: Direction) -> MoveGenerator:
        if direction not in self._generators:
            self._generators[direction] = MoveGenerator(
                self._variables, self._screening_rows, direction, self._work
            )
        return self._generators[direction]

    def _add_relaxed(self, formula: Formula) -> None:
        if not _is_bounded(formula):
            return
        level, pool = count_parts(formula), self._relaxed_pool
        if level > _MAX_RELAXED_PARTS:
            return
        tape = FormulaTape(normalise_sums(formula), is_relaxed=True)
        loss = tape.fit_parameters(self._screening_rows, _TRIAL_STEPS, self._work)
        if not pool.accepts_loss(level, loss):
            return
        if is_best := pool.is_best_of_level(level, loss):
            loss = tape.fit_parameters(self._screening_rows, _FINAL_STEPS, self._work)
        if _is_bounded(formula := tape.get_formula()) and pool.accepts_loss(level, loss):
            pool.add_item(formula, level, loss)
            if is_best:
                self._votes.add_formula(formula)
                self._freeze_exponents(tape)
                self._add_discrete(tape.get_formula())

    def _freeze_exponents(self, tape: FormulaTape) -> None:
        step = self._exponent_step
        for radius in _ROUNDING_RADII:
            free_indices = [index for index, role in enumerate(tape.roles) if role == Role.EXPONENT]
            for index in free_indices:
                rounded = step * round(tape.parameters[index] / step)
                if abs(rounded - tape.parameters[index]) <= radius:
                    tape.parameters[index], tape.roles[index] = rounded, Role.FROZEN
            if Role.EXPONENT not in tape.roles:
                return
            tape.fit_parameters(self._screening_rows, _REFIT_STEPS, self._work)

    def _add_discrete(self, formula: Formula) -> None:
        """Fit a formula. While that gives the best code length so far, try its reductions."""
        pending = [formula]
        while pending:
            if (best := self._fit_discrete(pending.pop())) is not None:
                pending = list(generate_reductions(best))

    def _fit_discrete(self, formula: Formula) -> Formula | None:
        """Record `formula` with rounded exponents. Return it if it is the best so far."""
        if not _is_bounded(formula):
            return None
        formula = simplify_formula(round_exponents(formula, self._exponent_step))
        formula = round_exponents(formula, self._exponent_step)  # flattening multiplies them
        if not _is_bounded(formula) or count_parts(formula) > _MAX_PARTS:
            return None
        tape = FormulaTape(formula, is_relaxed=False)
        loss = max(tape.fit_parameters(self._rows, _REFIT_STEPS, self._work), self._rows.min_loss)
        structure = get_structure(formula)
        if not loss < 0.99 * self._loss_by_structure.get(structure, float("inf")):
            return None
        self._loss_by_structure[structure], formula = loss, tape.get_formula()
        tokens = self._variables.convert_formula(formula)
        self._work.used += _WORK_PER_TOKEN * len(tokens)
        constants = {
            index: "REAL"
            for index, token in enumerate(tokens)
            if isinstance(token, Constant)
            and token.value != 1
            and FILL not in tokens[index - 2 : index - 1]
        }
        draft = Draft(tokens, constants, self._archive.estimate_bits(tokens), loss)
        if not self._archive.is_feasible(draft):
            return None
        if self._discrete_pool.accepts_loss(level := draft.bits // _BITS_PER_LEVEL, loss):
            self._discrete_pool.add_item(formula, level, loss)
        return formula if self._archive.add_draft(draft) else None


def _is_bounded(formula: Formula) -> bool:
    return all(
        isfinite(term.coefficient)
        and all(abs(exponent) <= _MAX_EXPONENT for exponent in term.exponents)
        and all(abs(factor.power) <= _MAX_EXPONENT for factor in term.factors)
        for _, term in iterate_terms(formula)
    )
