"""The hierarchy of polynomial degrees in one variable."""

from functools import partial
from itertools import count
from math import sqrt
from typing import Any, Unpack

import numpy as np

from mdlcode.bounds.uniform import VCCapacity
from mdlcode.errors import MDLCodeError
from mdlcode.srm.models import Polynomial
from mdlcode.srm.result import Result
from mdlcode.srm.rule import CandidateClass, FitResult, find_best_class, minimise_structural_risk
from mdlcode.srm.signs import SignChangeSolver, choose_threshold
from mdlcode.srm.task import BinaryTask, TowerOptions
from mdlcode.srm.terms import Term
from mdlcode.srm.weights import WeightsLike, resolve_weights
from mdlcode.utils.validation import check_count
from mdlcode.vocabulary.scales import NUMBERS, TIMES

MAX_DEGREE = 100_000
# The pilot scores a column by errors + degree·√rows / `_PILOT_PENALTY_DIVISOR`, up to this degree.
# A higher degree or divisor finds more oscillating columns, and also more noise.
_MAX_PILOT_DEGREE = 8
_PILOT_PENALTY_DIVISOR = 3


def polynomial_tower(
    data: Any,
    target: Any,
    column: str | None = None,
    *,
    max_degree: int | None = None,
    min_classes: int = 0,
    weights: WeightsLike = "basel",
    **options: Unpack[TowerOptions],
) -> Result:
    """Select the degree of a polynomial in one column, whose sign gives the label.

    Class n has degree n − 1 and VC dimension n. Every fit is exact. With no `column`, the pilot
    selects one.

    >>> x = np.arange(2000) / 100
    >>> print(polynomial_tower({"x": x}, (4 < x) & (x < 9), pilot=0).description)
    if x <= 4.005: false
    else if x <= 8.995: true
    else: false
    """
    n_classes = None
    if max_degree is not None:
        n_classes = check_count("max_degree", max_degree, 0, MAX_DEGREE) + 1
    class_weights = resolve_weights(weights, n_classes)
    task = BinaryTask(data, target, **options)
    term = _select_variable(task, column)
    values = task.certified[term.column]
    solver = SignChangeSolver(term.compute_values(values), *task.get_label_masks())

    def fit_degree(degree: int) -> FitResult:
        build_hypothesis = partial(_build_polynomial, solver, term, degree)
        return FitResult(build_hypothesis, solver.count_errors(degree), is_exact=True)

    candidates = (
        CandidateClass(f"degree {degree}", VCCapacity(degree + 1), partial(fit_degree, degree))
        for degree in count()
    )
    search = minimise_structural_risk(
        "polynomial",
        candidates,
        class_weights,
        values.n_rows,
        task.delta,
        is_growing=True,
        min_errors=solver.min_errors,
        min_classes=min_classes,
    )
    notes = []
    if n_imputed := int((~np.isfinite(values.get_ordered_values(term.kind == "time"))).sum()):
        centre = term.format_value(term.rounded_centre)
        notes.append(f"Rows with no {term.kind} in {term} were imputed as {centre}: {n_imputed:,}.")
    model = find_best_class(search.classes).build_hypothesis()
    return task.build_result(search, model, class_weights.name, notes)


def _build_polynomial(solver: SignChangeSolver, term: Term, degree: int) -> Polynomial:
    pattern, scale = solver.find_pattern(degree), TIMES if term.kind == "time" else NUMBERS
    roots = tuple(choose_threshold(low, high, scale) for low, high in pattern.gaps)
    return Polynomial(term, roots, pattern.starts_positive)


def _select_variable(task: BinaryTask, column: str | None) -> Term:
    all_terms = task.build_terms(sorted(task.select_columns(column)))
    terms = [term for term in all_terms if term.kind in ("number", "time")]
    if not terms:
        scope = "any column" if column is None else repr(column)
        raise MDLCodeError(f"A polynomial needs numbers, and the pilot has none in {scope}.")
    if len(terms) == 1:
        return terms[0]
    if not task.pilot.n_rows:
        raise MDLCodeError("With no pilot to select a column, name the polynomial's column.")

    def score_on_pilot(term: Term) -> float:
        values = term.compute_values(task.pilot[term.column])
        solver = SignChangeSolver(values, *task.get_label_masks(of_pilot=True))
        return min(
            solver.count_errors(degree) + degree * sqrt(len(values)) / _PILOT_PENALTY_DIVISOR
            for degree in range(_MAX_PILOT_DEGREE + 1)
        )

    return min(terms, key=score_on_pilot)
