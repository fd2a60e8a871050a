"""Weighted Majority, deterministic and randomised (Littlestone and Warmuth 1994)."""

from math import log2
from typing import Any

import numpy as np

from mdlcode.bounds import randomised_wm_bound, wm_bound
from mdlcode.bounds.mistakes import check_beta
from mdlcode.online import weight_update
from mdlcode.online.experts import WORD_BITS, ExpertsLike, as_experts, unpack_bits
from mdlcode.online.learner import Learner
from mdlcode.online.trace import format_count
from mdlcode.online.weight_update import Vote
from mdlcode.utils.arrays import Float64Array, Int64Array, UInt64Array
from mdlcode.utils.validation import check_count

# When the largest weight falls below this, all are recomputed from the mistake counts. A weight
# flushed to 0 before then is at most 2^−400 of the largest, and so cannot affect a sum.
_RESCALE_THRESHOLD = 2.0**-500
# With fewer experts, importing Numba takes longer than the compiled kernel saves.
_MIN_EXPERTS_TO_COMPILE = 10_000


class WeightedMajority(Learner):
    """Predict the label with more weight, and multiply each wrong expert's weight by `beta`.

    A tie predicts True. Weights start equal, or at 2^−length_bits if the experts have code
    lengths. `beta` = 0 is Halving.

    >>> learner = WeightedMajority({"odd": lambda x: x % 2, "big": lambda x: x > 4})
    >>> learner.run((x, x > 3) for x in range(10)).mistakes, learner.state
    (2, 'best: big, wrong 1 time')
    """

    name = "Weighted Majority"
    _bound_formula = staticmethod(wm_bound)

    def __init__(self, experts: ExpertsLike, beta: float = 0.5) -> None:
        super().__init__()
        self.experts, self.beta = as_experts(experts), check_beta(beta)
        self._mistake_counts = np.zeros((self.experts.n_words, WORD_BITS), np.uint32)
        self._weights = np.zeros(self._mistake_counts.shape)
        # The experts that were wrong in the last round. The next vote applies their update.
        self._pending_mistakes = self._empty_bitset = np.zeros(self.experts.n_words, np.uint64)
        self._cached_vote: Vote | None = None
        self._cached_advice = self._empty_bitset
        self._update_weights_and_vote = weight_update.update_weights_and_vote
        if len(self.experts) >= _MIN_EXPERTS_TO_COMPILE:
            from mdlcode.online import kernels

            self._update_weights_and_vote = kernels.update_weights_and_vote
        self._recompute_weights()

    @property
    def expert_mistakes(self) -> Int64Array:
        """The mistake count of each expert."""
        size = len(self.experts)
        applied_counts = self._mistake_counts.ravel()[:size].astype(np.int64)
        return applied_counts + unpack_bits(self._pending_mistakes, size)

    @property
    def weights(self) -> Float64Array:
        """Each expert's fraction of the total weight."""
        weights = self._get_current_weights(slice(None)).ravel()[: len(self.experts)]
        fractions: Float64Array = weights / weights.sum()
        return fractions

    def _get_current_weights(self, word_indices: slice | list[int]) -> Float64Array:
        is_wrong = unpack_bits(self._pending_mistakes[word_indices, None], WORD_BITS)
        return self._weights[word_indices] * np.where(is_wrong, self.beta, 1.0)

    def predict(self, example: Any) -> bool:
        return self._choose_label(self._compute_vote(self.experts.get_advice(example)))

    def _choose_label(self, vote: Vote) -> bool:
        return vote.true_weight >= vote.false_weight

    def _compute_vote(self, advice: UInt64Array) -> Vote:
        # `update` normally follows `predict` on the same example, and reuses its vote.
        if self._cached_vote is None or not np.array_equal(self._cached_advice, advice):
            self._cached_vote = self._update_weights_and_vote(
                self._weights, self._mistake_counts, self._pending_mistakes, self.beta, advice
            )
            self._pending_mistakes, self._cached_advice = self._empty_bitset, advice
        return self._cached_vote

    def _learn_example(self, example: Any, label: bool) -> bool:
        advice = self.experts.get_advice(example)
        vote = self._compute_vote(advice)
        wrong_experts = ~advice if label else advice
        correct_weight = vote.true_weight if label else vote.false_weight
        if not self.beta and not correct_weight and not self._has_consistent_expert(wrong_experts):
            raise self._make_inconsistency_error(example, label)
        prediction = self._choose_label(vote)
        self._finish_round(vote, label)
        self._pending_mistakes, self._cached_vote = wrong_experts, None
        self._update_best_expert([vote.false_word_index, vote.true_word_index])
        return prediction

    def _finish_round(self, vote: Vote, label: bool) -> None:
        """A hook for subclasses, called once the round's prediction is fixed."""

    def _update_best_expert(self, word_indices: list[int]) -> None:
        candidate_weights = self._get_current_weights(word_indices)
        row, lane = divmod(int(candidate_weights.argmax()), WORD_BITS)
        self.best_expert_index = WORD_BITS * word_indices[row] + lane
        if candidate_weights[row, lane] < _RESCALE_THRESHOLD:
            self._recompute_weights()

    def _has_consistent_expert(self, wrong_experts: UInt64Array) -> bool:
        """Use the counts, since a consistent expert with a very long codeword may weigh 0."""
        is_wrong = unpack_bits(wrong_experts, len(self.experts))
        return bool((self.expert_mistakes + is_wrong == 0).any())

    def _recompute_weights(self) -> None:
        """Set the weights from the mistake counts, scaled so that the largest is 1."""
        size, counts = len(self.experts), self.expert_mistakes
        self._mistake_counts.ravel()[:size], self._pending_mistakes = counts, self._empty_bitset
        loss_bits = -log2(self.beta) * counts if self.beta else np.where(counts, np.inf, 0.0)
        if self.experts.length_bits is not None:
            loss_bits = loss_bits + self.experts.length_bits
        self.best_expert_index = int(loss_bits.argmin())
        self._weights.ravel()[:size] = np.exp2(loss_bits[self.best_expert_index] - loss_bits)

    @property
    def _best_expert_mistakes(self) -> int:
        word_index, lane = divmod(self.best_expert_index, WORD_BITS)
        pending_count = int(self._pending_mistakes[word_index]) >> lane & 1
        return int(self._mistake_counts[word_index, lane]) + pending_count

    @property
    def _best_expert_bits(self) -> float | None:
        lengths = self.experts.length_bits
        return None if lengths is None else float(lengths[self.best_expert_index])

    @property
    def bound(self) -> float:
        bits = self._best_expert_bits
        n_experts = len(self.experts) if bits is None else None
        return self._bound_formula(self._best_expert_mistakes, n_experts, self.beta, bits)

    @property
    def guarantee(self) -> str:
        bits = self._best_expert_bits
        prior = f"n = {len(self.experts)}" if bits is None else f"bits = {bits:g}"
        return (
            f"The bound is {self._bound_formula.__name__}(k = {self._best_expert_mistakes}, "
            f"{prior}, beta = {self.beta:g}), on any stream."
        )

    @property
    def state(self) -> str:
        name = self.experts.get_name(self.best_expert_index)
        return f"best: {name}, wrong {format_count(self._best_expert_mistakes, 'time')}"


class RandomisedWeightedMajority(WeightedMajority):
    """Follow one expert, drawn by weight. The bound is on `expected_mistakes`, not on `mistakes`.

    Each round has one random draw, so `predict` gives the same label until the next `update`.

    >>> learner = RandomisedWeightedMajority(2)
    >>> learner.run([([0, 1], 1), ([0, 1], 1)]).expected_mistakes  # 1/2 + 1/3
    0.8333333333333333
    """

    name = "Randomised Weighted Majority"
    expected_mistakes: float
    _bound_formula = staticmethod(randomised_wm_bound)

    def __init__(self, experts: ExpertsLike, beta: float = 0.5, seed: int = 0) -> None:
        super().__init__(experts, beta)
        self.expected_mistakes = 0.0
        self._rng = np.random.default_rng(check_count("seed", seed, 0, 2**64))
        self._uniform_draw = self._rng.random()

    def _choose_label(self, vote: Vote) -> bool:
        return self._uniform_draw < vote.true_weight / (vote.false_weight + vote.true_weight)

    def _finish_round(self, vote: Vote, label: bool) -> None:
        wrong_weight = vote.false_weight if label else vote.true_weight
        self.expected_mistakes += wrong_weight / (vote.false_weight + vote.true_weight)
        self._uniform_draw = self._rng.random()

    @property
    def guarantee(self) -> str:
        return f"{super().guarantee} It bounds the expected mistakes."
