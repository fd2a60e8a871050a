"""A beam search on histograms for the conjunctions of greatest Newton gain."""

from functools import reduce
from itertools import combinations
from operator import itemgetter

import numpy as np

from mdlcode.kernels.jit import entry_kernel
from mdlcode.kernels.work_counter import WorkCounter
from mdlcode.search.engines.ensemble.terms import (
    NATS_PER_SEARCH_BIT,
    Conjunction,
    Derivatives,
    Literal,
)
from mdlcode.search.engines.sampling import get_binned_features
from mdlcode.search.problem import SearchProblem
from mdlcode.utils.arrays import Float64Array, Int32Array, Int64Array, Mask
from mdlcode.vocabulary import Cut, Missing
from mdlcode.vocabulary.terms import SimpleCondition

# Wider beams find better conjunctions, in proportionally more work.
_N_SINGLE_CONDITIONS, _BEAM_WIDTH = 6, 3
# From this length on, the beam stops unless a level raises the best gain by this factor.
_MIN_STOP_LENGTH, _MIN_GAIN_GROWTH = 2, 1.1
_FORBIDDEN = 2  # in place of a required sign
_WORK_PER_SCAN, _WORK_PER_BIN, _WORK_PER_VALUE = 45_000, 7, 1.3
_EMPTY = Conjunction((), (), 0, 0)


class ConjunctionSearch:
    def __init__(self, problem: SearchProblem) -> None:
        self._problem = problem
        self._features = features = get_binned_features(problem)
        self._min_rows = problem.constraints.min_samples_leaf or 1
        self._penalties = NATS_PER_SEARCH_BIT * features.lengths.astype(np.float64)
        signs = list(map(self._find_required_signs, features.offsets[:-1].tolist()))
        self._signs = np.array(signs, np.int64).reshape(-1, 2)
        self._all_rows = np.arange(problem.n_rows)
        self._conjunctions: dict[tuple[Literal, ...], Conjunction] = {}

    def evaluate_term(self, term: Conjunction) -> Mask:
        return reduce(np.logical_and, map(self._problem.conditions.get_mask, term.conditions))

    def propose_terms(
        self,
        derivatives: Derivatives,
        max_length: int,
        direction: int,
        seed: Conjunction | None,
        work_counter: WorkCounter,
    ) -> list[Conjunction]:
        """Return the best conjunctions of each length, and variants of `seed` in one literal."""
        beam, proposals, previous_gain = [_EMPTY], [], 0.0
        for length in range(max_length if self._features.n_features else 0):
            if seed is not None and seed.size == length + 1:
                beam += map(self._get_conjunction, combinations(seed.literals, length))
            extensions = [
                extension
                for term in dict.fromkeys(beam)
                for extension in self._list_extensions(term, derivatives, direction, work_counter)
            ]
            extensions.sort(key=itemgetter(0), reverse=True)
            ranked = list(dict.fromkeys(literals for _, literals in extensions))
            # A condition and its opposite have one gain, and different extensions.
            width = _BEAM_WIDTH if length else _N_SINGLE_CONDITIONS
            beam = list(map(self._get_conjunction, ranked[:width]))
            proposals += beam
            gain = extensions[0][0] if extensions else 0
            is_stalled = gain < _MIN_GAIN_GROWTH * previous_gain
            if is_stalled and length + 1 >= max(_MIN_STOP_LENGTH, seed.size if seed else 0):
                break
            previous_gain = gain
        if self._min_rows == 1:
            return proposals
        return [term for term in proposals if self.evaluate_term(term).sum() >= self._min_rows]

    def _list_extensions(
        self, term: Conjunction, derivatives: Derivatives, direction: int, work_counter: WorkCounter
    ) -> list[tuple[float, tuple[Literal, ...]]]:
        features = self._features
        rows = self.evaluate_term(term).nonzero()[0] if term.size else self._all_rows
        gains, best_bins = np.full(self._signs.shape, -np.inf), np.empty_like(self._signs)
        _score_extensions(
            features.bins,
            features.offsets,
            self._penalties,
            self._signs,
            rows,
            *derivatives,
            term.required_sign,
            direction,
            self._min_rows,
            gains,
            best_bins,
        )
        work_counter.used += _WORK_PER_SCAN + _WORK_PER_BIN * len(features.lengths)
        work_counter.used += int(_WORK_PER_VALUE * len(rows) * (features.n_features + 2))
        extensions = []
        for index in np.argsort(-gains.ravel(), kind="stable")[:_N_SINGLE_CONDITIONS].tolist():
            if (gain := gains.item(index)) > -np.inf:
                literal = Literal(index // 2, best_bins.item(index), bool(index % 2))
                # A tighter threshold replaces the looser one on the same side.
                others = [other for other in term.literals if other[::2] != literal[::2]]
                gain -= NATS_PER_SEARCH_BIT * term.search_bits
                extensions.append((gain, tuple(sorted([*others, literal]))))
        return extensions

    def _get_conjunction(self, literals: tuple[Literal, ...]) -> Conjunction:
        if literals not in self._conjunctions:
            signs = (self._signs.item(feature, int(is_true)) for feature, _, is_true in literals)
            self._conjunctions[literals] = Conjunction(
                literals,
                tuple(self._get_condition(*literal[1:]) for literal in literals),
                sum(self._features.lengths.item(literal.bin_index) + 1 for literal in literals),
                max(signs, key=abs, default=0),
            )
        return self._conjunctions[literals]

    def _get_condition(self, bin_index: int, is_true: bool) -> SimpleCondition:
        [condition] = self._features.tokens[bin_index]
        assert isinstance(condition, SimpleCondition)
        return condition if is_true else condition.get_opposite()

    def _find_required_signs(self, bin_index: int) -> tuple[int, int]:
        """Return the signs that a feature's false and true sides require of a weight."""
        condition = self._get_condition(bin_index, True)
        sign = self._problem.constraints.get_sign(condition.column)
        if not isinstance(condition, Cut):
            is_allowed = not sign or isinstance(condition, Missing)
            return (0, 0) if is_allowed else (_FORBIDDEN, _FORBIDDEN)
        sign *= 1 if condition.op == ">" else -1
        get_mask = self._problem.conditions.get_mask
        # With missing values the opposite is not the complement, and is a feature of its own.
        has_complement = (get_mask(condition) | get_mask(condition.get_opposite())).all()
        return -sign if has_complement else _FORBIDDEN, sign


@entry_kernel
def _score_extensions(
    bins: Int32Array,
    offsets: Int64Array,
    penalties: Float64Array,
    signs: Int64Array,
    rows: Int64Array,
    gradients: Float64Array,
    hessians: Float64Array,
    total_hessian: float,
    ridge: float,
    nats_per_gain: float,
    term_sign: int,
    direction: int,
    min_rows: int,
    gains: Float64Array,
    best_bins: Int64Array,
) -> None:
    """For each feature and side, find the best condition to add to the conjunction on `rows`."""
    histogram = np.empty(2 * offsets[-1])
    counts = np.empty(offsets[-1], np.int64)
    for bin_index in range(len(counts)):
        histogram[2 * bin_index] = histogram[2 * bin_index + 1] = counts[bin_index] = 0
    gradient_sum = hessian_sum = 0.0
    for position in range(len(rows)):
        row = np.uint64(rows[position])
        gradient, hessian = gradients[row], hessians[row]
        gradient_sum, hessian_sum = gradient_sum + gradient, hessian_sum + hessian
        for feature in range(bins.shape[1]):
            histogram[np.uint64(2 * bins[row, feature])] += gradient
            histogram[np.uint64(2 * bins[row, feature] + 1)] += hessian
        for feature in range(bins.shape[1] if min_rows > 1 else 0):
            counts[bins[row, feature]] += 1
    for feature in range(bins.shape[1]):
        for side in range(2):
            sign = signs[feature, side]
            if sign == _FORBIDDEN or sign * term_sign < 0:
                continue
            gradient, hessian = side * gradient_sum, side * hessian_sum
            count, step = side * len(rows), 1 - 2 * side
            for bin_index in range(offsets[feature], offsets[feature + 1] - 1):
                gradient += step * histogram[2 * bin_index]
                hessian += step * histogram[2 * bin_index + 1]
                count += step * counts[bin_index]
                # The intercept is refitted too, so the indicator is centred.
                variance = hessian * (1 - hessian / total_hessian) + ridge
                gain = nats_per_gain * gradient * gradient / variance - penalties[bin_index]
                if (
                    gain > gains[feature, side]
                    and 1e-9 * hessian_sum < hessian < (1 - 1e-9) * hessian_sum
                    and (min_rows == 1 or count >= min_rows)
                    and (sign + term_sign) * direction * gradient >= 0
                ):
                    gains[feature, side], best_bins[feature, side] = gain, bin_index
