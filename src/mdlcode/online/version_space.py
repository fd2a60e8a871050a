"""Learners that store the version space, as a bitset of the consistent concepts."""

from abc import abstractmethod
from typing import Any

import numpy as np

from mdlcode.bounds import halving_bound
from mdlcode.online.concepts import ConceptClass, ConceptsLike, as_concept_class, words_to_integer
from mdlcode.online.experts import WORD_BITS, ExpertsLike, as_experts, count_bits, unpack_bits
from mdlcode.online.learner import Learner, check_label
from mdlcode.online.subset_search import MAX_WORK
from mdlcode.utils.arrays import UInt64Array, pack_bits


class VersionSpaceLearner(Learner):
    """Removes every concept that makes a mistake. A subclass decides how the others vote."""

    def __init__(self, experts: ExpertsLike) -> None:
        super().__init__()
        self.experts = as_experts(experts)
        self.n_consistent = len(self.experts)
        self._consistent_set = pack_bits(np.ones(self.n_consistent, bool))

    @abstractmethod
    def _choose_label(self, true_set: UInt64Array, n_true: int) -> bool:
        """Predict from `true_set`, the `n_true` consistent concepts that predict True."""

    def predict(self, example: Any) -> bool:
        true_set = self._consistent_set & self.experts.get_advice(example)
        return self._choose_label(true_set, count_bits(true_set))

    def _learn_example(self, example: Any, label: bool) -> bool:
        true_set = self._consistent_set & self.experts.get_advice(example)
        n_true = count_bits(true_set)
        n_correct = n_true if label else self.n_consistent - n_true
        if not n_correct:
            raise self._make_inconsistency_error(example, label)
        prediction = self._choose_label(true_set, n_true)
        self._consistent_set = true_set if label else self._consistent_set ^ true_set
        self.n_consistent = n_correct
        return prediction

    @property
    def version_space(self) -> list[int]:
        """The indices of the concepts that agree with every example so far."""
        return np.flatnonzero(unpack_bits(self._consistent_set, len(self.experts))).tolist()

    @property
    def state(self) -> str:
        summary = f"{self.n_consistent} of {len(self.experts)} left"
        if self.n_consistent > 1:
            return summary
        word_index = int(self._consistent_set.argmax())
        lane = int(self._consistent_set[word_index]).bit_length() - 1
        return f"{summary}: {self.experts.get_name(WORD_BITS * word_index + lane)}"


class Halving(VersionSpaceLearner):
    """Predict the majority label of the version space, and `tie` when it is split evenly.

    >>> learner = Halving(ConceptClass.thresholds(7))
    >>> learner.run([(3, False), (5, True), (4, True)]).mistakes, learner.state
    (1, '1 of 8 left: x ≥ 4')
    """

    name = "Halving"

    def __init__(self, experts: ExpertsLike, tie: bool = True) -> None:
        super().__init__(experts)
        self.tie = check_label(tie, "tie")

    def _choose_label(self, true_set: UInt64Array, n_true: int) -> bool:
        return self.tie if 2 * n_true == self.n_consistent else 2 * n_true > self.n_consistent

    @property
    def bound(self) -> int:
        return halving_bound(len(self.experts))

    @property
    def guarantee(self) -> str:
        return f"The bound is ⌊log2 {len(self.experts)}⌋, on any stream that one concept labels."


class StandardOptimal(VersionSpaceLearner):
    """Predict the label whose part of the version space has the larger Littlestone dimension.

    >>> learner = StandardOptimal(ConceptClass.singletons(8))
    >>> learner.run((x, x == 5) for x in range(8)).mistakes, learner.bound
    (1, 1)
    """

    name = "Standard optimal algorithm"

    def __init__(self, concepts: ConceptsLike, max_work: int = MAX_WORK) -> None:
        concept_class: ConceptClass = as_concept_class(concepts)
        super().__init__(concept_class)
        self._search = concept_class.create_search(max_work)
        self._dimension = self._search.compute_littlestone_dimension(self._search.all_concepts)

    def _choose_label(self, true_set: UInt64Array, n_true: int) -> bool:
        true_dimension, false_dimension = (
            self._search.compute_littlestone_dimension(words_to_integer(subset))
            for subset in (true_set, self._consistent_set ^ true_set)
        )
        return true_dimension >= false_dimension

    @property
    def bound(self) -> int:
        return self._dimension

    @property
    def guarantee(self) -> str:
        return "The bound is the Littlestone dimension, on any stream that one concept labels."
