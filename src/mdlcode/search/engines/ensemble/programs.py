"""From fitted sums to programs with short decimal weights."""

from math import sqrt
from typing import Any

from mdlcode.grammar import Program
from mdlcode.grammar.additive import list_scores
from mdlcode.grammar.tokens import ADD, GE, IF, LOGISTIC, AnyToken, Tokens, find_subtree_ends
from mdlcode.losses.row_loss import BrierRowLoss, ResidualRowLoss
from mdlcode.search.engines.ensemble.fitting import FittedSum
from mdlcode.search.engines.ensemble.path import Checkpoint, EnsemblePath
from mdlcode.search.engines.ensemble.surrogate_loss import SurrogateLoss
from mdlcode.search.engines.ensemble.terms import AnyTerm, LinearTerm
from mdlcode.search.problem import SearchProblem
from mdlcode.vocabulary import Constant, Probabilities
from mdlcode.vocabulary.reals import MAX_DIGITS, list_real_roundings, normalise_number

# A bit of a weight must remove at least this fraction of the noise variance, even at no penalty.
_MIN_VARIANCE_PER_BIT = 2e-5
# Typical of log-odds: the noise variance, and the loss per unit of variance from rounding.
_LOGISTIC_VARIANCE, _LOGISTIC_CURVATURE = 4.0, 0.04
_MAX_WEIGHT_DIGITS = 8
_SCORECARD_DECIMALS = 1  # points are then whole tenths of the log-odds


def count_terms(tokens: Tokens) -> int:
    scores = list_scores(tokens, find_subtree_ends(tokens))
    return sum(bool(term.body) for score in scores for term in score.terms)


class ProgramBuilder:
    def __init__(self, problem: SearchProblem, path: EnsemblePath, is_scorecard: bool) -> None:
        self._problem, self._path, self._is_scorecard = problem, path, is_scorecard

    def build_program(self, checkpoint: Checkpoint, per_bit: float) -> Program:
        row_loss = self._problem.loss_matrix.row_loss
        tokens: list[AnyToken] = []
        for rank, (fitted, loss) in enumerate(zip(checkpoint.sums, self._path.losses, strict=True)):
            terms, intercept = self._round_sum(fitted, loss, per_bit)
            added = [token for term in terms for token in (ADD, *term)]
            if isinstance(row_loss, ResidualRowLoss):
                return Program((*added, Constant(intercept)))
            if row_loss:
                tokens += (LOGISTIC, *added, Constant(intercept), self._make_output(rank))
            elif terms:
                score = (*added[: -len(terms[-1]) - 1], *terms[-1])
                tokens += (IF, GE, *score, Constant(-intercept), self._make_output(rank))
            elif intercept >= 0:
                return Program((*tokens, self._make_output(rank)))
        return Program((*tokens, self._make_output(-1)))

    def _make_output(self, rank: int) -> Any:
        row_loss, index = self._problem.loss_matrix.row_loss, self._path.classes[rank]
        if isinstance(row_loss, BrierRowLoss):
            return Probabilities.from_items([(row_loss.classes[index], 1)])
        return self._problem.output_tokens[index]

    def _round_sum(
        self, fitted: FittedSum, loss: SurrogateLoss, per_bit: float
    ) -> tuple[list[Tokens], float]:
        """Round each weight, and move the mean of what that loses into the intercept."""
        tolerance = self._compute_tolerance(fitted, loss, per_bit)
        intercept, *weights = (loss.scale * fitted.coefficients).tolist()
        intercept += loss.origin
        terms = []
        for term, weight, mean in zip(
            fitted.terms, weights, fitted.means[1:].tolist(), strict=True
        ):
            if isinstance(term, LinearTerm):
                rounded = _round_number(weight / term.scale, tolerance * 2 / term.scale)
                intercept += (weight - rounded * term.scale) * mean - rounded * term.origin
            else:
                deviation = sqrt(max(mean * (1 - mean), 1e-12))
                points = round(weight, _SCORECARD_DECIMALS) if self._is_scorecard else weight
                rounded = _round_number(points, tolerance / deviation)
                intercept += (weight - rounded) * mean
            terms += [(_get_sort_key(term), term.build_tokens(rounded))] if rounded else []
        terms.sort(key=lambda pair: pair[0])
        if self._is_scorecard:
            intercept = round(intercept, _SCORECARD_DECIMALS)
        return [tokens for _, tokens in terms], _round_number(intercept, tolerance, MAX_DIGITS)

    def _compute_tolerance(self, fitted: FittedSum, loss: SurrogateLoss, per_bit: float) -> float:
        """Return the rounding error of the score whose cost equals that of one bit."""
        problem, row_loss = self._problem, self._problem.loss_matrix.row_loss
        weights = getattr(row_loss, "weights", None)
        per_bit /= problem.n_rows if weights is None else float(weights.sum())
        if loss.is_logistic:
            per_bit /= 1 if row_loss else problem.loss_matrix.loss_per_error
            deviation, tolerance = sqrt(_LOGISTIC_VARIANCE), sqrt(per_bit / _LOGISTIC_CURVATURE)
        else:
            deviation = loss.scale * sqrt(fitted.dispersion)
            tolerance = sqrt(per_bit) * (1 if loss.power == 2 else sqrt(2 * deviation))
            # With no noise, the absolute loss is linear in the rounding error.
            tolerance = max(tolerance, per_bit) if loss.power == 1 else tolerance
        return max(tolerance, sqrt(_MIN_VARIANCE_PER_BIT) * deviation)


def _round_number(value: float, tolerance: float, max_digits: int = _MAX_WEIGHT_DIGITS) -> float:
    """Return the rounding that minimises its bits plus its squared error in tolerances."""
    best_value, best_cost = 0.0, float("inf")
    for rounding in [*list_real_roundings(0), *list_real_roundings(value, max_digits)]:
        error = (rounding.value - value) / tolerance
        if (cost := error * error + rounding.length_bits) < best_cost:
            best_value, best_cost = rounding.value, cost
    return normalise_number(best_value)


def _get_sort_key(term: AnyTerm) -> tuple[Any, ...]:
    """Order terms by length, then by column, with linear terms first and thresholds ascending."""
    if isinstance(term, LinearTerm):
        return 1, term.clipped.column, 0, term.clipped.low
    return term.size, term.conditions[0].column, 1, term.literals
