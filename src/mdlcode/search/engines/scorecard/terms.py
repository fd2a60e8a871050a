"""Scorecards encoded as integers, and the terms from which they are built."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from mdlcode.grammar.monotonicity import count_monotonicity_faults
from mdlcode.grammar.tokens import ADD, GE, IF, AnyToken, Tokens
from mdlcode.search.conditions.candidates import CandidateConditions
from mdlcode.search.patterns import ConditionForm
from mdlcode.search.problem import SearchProblem
from mdlcode.utils.arrays import Int64Array, Mask, pack_bits
from mdlcode.vocabulary import Constant, Label

ZERO = Constant(0)


class ScorecardCodeLengths(NamedTuple):
    """The bits of a grammar's choices, excluding conditions, labels and the threshold."""

    constant_bits: int  # to choose a constant program
    scorecard_bits: int  # to choose a scorecard
    last_term_bits: int
    inner_term_bits: int  # of a term that another follows
    condition_forms: tuple[ConditionForm, ...]
    bits_by_points: Mapping[int, int]  # in increasing order of points


class Term(NamedTuple):
    """Indices into `TermCatalogue.bitsets` and `TermCatalogue.points`."""

    condition: int
    points_index: int


class Scorecard(NamedTuple):
    """A row is positive if the points of its true conditions sum to `threshold` or more."""

    terms: tuple[Term, ...] = ()
    threshold: int = 0

    @property
    def has_repeated_condition(self) -> bool:
        return len({term.condition for term in self.terms}) < len(self.terms)


class TermCatalogue:
    """The conditions, in order of length, and the points that a term can have, with their bits."""

    def __init__(
        self, problem: SearchProblem, code: ScorecardCodeLengths, candidates: CandidateConditions
    ) -> None:
        self.problem, self.bitsets = problem, candidates.bitsets
        self.condition_bits = candidates.lengths + code.inner_term_bits
        self.points = np.array(list(code.bits_by_points))
        self.points_bits = np.array(list(code.bits_by_points.values()))
        self.max_points = max(code.bits_by_points)
        self.all_rows = pack_bits(np.ones(problem.n_rows, np.bool_))
        self._condition_tokens = candidates.tokens
        self._fixed_bits = code.scorecard_bits + code.last_term_bits - code.inner_term_bits
        self._overhead_bits = np.zeros(0, np.int64)
        limits = (problem.max_conditions, problem.constraints.max_size)
        self.max_terms = min((limit for limit in limits if limit is not None), default=None)

    def find_infeasible_conditions(self, positive: Label, negative: Label) -> Mask:
        """Mark the conditions whose points toward `positive` would break a constraint."""
        constraints = self.problem.constraints
        is_infeasible = np.zeros(len(self.bitsets), np.bool_)
        if constraints.min_samples_leaf is not None:
            is_infeasible |= (
                np.bitwise_count(self.bitsets).sum(axis=1) < constraints.min_samples_leaf
            )
        for column, sign in (constraints.monotonic or {}).items():
            for index, tokens in enumerate(self._condition_tokens):
                stump = (IF, *tokens, positive, negative)
                if count_monotonicity_faults(stump, column, sign, constraints.pos_label):
                    is_infeasible[index] = True
        return is_infeasible

    def get_overhead_bits(self, threshold: int) -> int:
        """Return the bits of a scorecard with `threshold`, excluding its terms and labels."""
        return int(self.list_overhead_bits(threshold)[threshold])

    def list_overhead_bits(self, max_threshold: int) -> Int64Array:
        """Return `get_overhead_bits` for each threshold from 0 to at least `max_threshold`."""
        if len(self._overhead_bits) <= max_threshold:
            code = self.problem.code.vocabulary["INT"]
            lengths = [code.length_bits(Constant(value)) for value in range(2 * max_threshold + 1)]
            self._overhead_bits = self._fixed_bits + np.array(lengths)
        return self._overhead_bits

    def get_term_bits(self, term: Term) -> int:
        bits = self.condition_bits.item(term.condition) + self.points_bits.item(term.points_index)
        return int(bits)

    def build_tokens(self, scorecard: Scorecard, positive: Label, negative: Label) -> Tokens:
        """Write the terms in order of decreasing points."""
        terms = sorted(scorecard.terms, key=lambda term: (-term.points_index, term.condition))
        tokens: list[AnyToken] = [IF, GE]
        for index, term in enumerate(terms, 1):
            points = Constant(self.points.item(term.points_index))
            tokens += [ADD] if index < len(terms) else []
            tokens += [IF, *self._condition_tokens[term.condition], points, ZERO]
        return (*tokens, Constant(scorecard.threshold), positive, negative)
