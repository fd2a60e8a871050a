"""A program as a ranking of rows, from which each threshold makes another program."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from mdlcode.dataset import LabelledRows
from mdlcode.grammar import Program
from mdlcode.grammar.additive import Score, find_score
from mdlcode.grammar.program import evaluate_tokens
from mdlcode.grammar.tokens import IF, Tokens, find_output_indices, find_subtree_ends
from mdlcode.selection.rates.statements import find_positive_rows
from mdlcode.tables import Scalar, Table, format_scalar
from mdlcode.utils.arrays import Float64Array, Int32Array
from mdlcode.vocabulary import Constant, Label
from mdlcode.vocabulary.reals import normalise_number

_PRIOR_ROWS = 2  # shrinks the positive rate of a small leaf to that of all rows


class Ranker(ABC):
    def __init__(self, program: Program, pos_label: Scalar) -> None:
        self._tokens, self.pos_label = program.tokens, pos_label

    @abstractmethod
    def compute_scores(self, table: Table) -> Float64Array:
        """Return scores, possibly infinite, that are higher where `pos_label` is more likely."""

    @abstractmethod
    def build_tokens(self, threshold: float) -> Tokens:
        """Return the program that predicts `pos_label` exactly where score ≥ `threshold`."""

    def _is_positive(self, token: Any) -> bool:
        return format_scalar(token.value) == format_scalar(self.pos_label)

    def _find_flagged_rows(self, tokens: Tokens, table: Table) -> Any:
        return evaluate_tokens(tokens, table, {format_scalar(self.pos_label): 0}) == 0


class SumRanker(Ranker):
    """Moves the cut of ``if(ge(sum, cut), label, rest)``."""

    def __init__(self, program: Program, pos_label: Scalar, score: Score) -> None:
        super().__init__(program, pos_label)
        self._start, self._cut_index = score.start, score.stop
        self._is_increasing = self._is_positive(self._tokens[score.stop + 1])

    def compute_scores(self, table: Table) -> Float64Array:
        sums = evaluate_tokens(self._tokens[self._start : self._cut_index], table, {})
        sums = np.broadcast_to(np.where(np.isnan(sums), -np.inf, sums), table.n_rows)
        is_rest_flagged = self._find_flagged_rows(self._tokens[self._cut_index + 2 :], table)
        if self._is_increasing:
            return np.where(is_rest_flagged, np.inf, sums)
        # sum < cut is strict, so the negated sum is lowered by one unit in the last digit.
        return np.where(is_rest_flagged, np.nextafter(-sums.astype(np.float64), -np.inf), -np.inf)

    def build_tokens(self, threshold: float) -> Tokens:
        cut = Constant(normalise_number(threshold if self._is_increasing else -threshold))
        return (*self._tokens[: self._cut_index], cut, *self._tokens[self._cut_index + 1 :])


class LeafRanker(Ranker):
    """Relabels leaves or rules, in the order of their positive rates on `rows`."""

    def __init__(
        self, program: Program, pos_label: Scalar, leaf_indices: list[int], rows: LabelledRows
    ) -> None:
        super().__init__(program, pos_label)
        self._leaf_indices = leaf_indices
        self._ends = find_subtree_ends(self._tokens)
        labels, weights = rows.labels, rows.normalised_weights
        keys = self._find_leaves(rows.table) * np.int64(len(labels.values)) + labels.codes
        counts = np.bincount(keys, weights, len(leaf_indices) * len(labels.values))
        counts = counts.reshape(len(leaf_indices), -1)
        counts += _PRIOR_ROWS * counts.sum(axis=0) / (counts.sum() or 1)
        is_positive = np.array([self._is_positive(Label(value)) for value in labels.values])
        self._rates = counts[:, is_positive].sum(axis=1) / np.maximum(counts.sum(axis=1), 1e-300)
        negative_codes = np.where(is_positive, -1, counts).argmax(axis=1).tolist()
        self._negative_tokens = [Label(labels.values[code]) for code in negative_codes]

    def compute_scores(self, table: Table) -> Float64Array:
        scores: Float64Array = self._rates[self._find_leaves(table)]
        return scores

    def build_tokens(self, threshold: float) -> Tokens:
        outputs = {
            index: Label(self.pos_label) if rate >= threshold else negative
            for index, rate, negative in zip(
                self._leaf_indices, self._rates.tolist(), self._negative_tokens, strict=True
            )
        }
        subtrees: dict[int, Tokens] = {}
        for index in reversed(range(len(self._tokens))):
            if index in outputs:
                subtrees[index] = (outputs[index],)
            elif self._tokens[index] == IF and (branch := self._ends[index + 1]) in subtrees:
                if_true, if_false = subtrees.pop(branch), subtrees.pop(self._ends[branch])
                is_redundant = if_true == if_false
                condition = self._tokens[index:branch]
                subtrees[index] = if_true if is_redundant else condition + if_true + if_false
        return subtrees[0]

    def _find_leaves(self, table: Table) -> Int32Array:
        forced = {index: np.int32(rank) for rank, index in enumerate(self._leaf_indices)}
        return np.broadcast_to(evaluate_tokens(self._tokens, table, {}, forced), table.n_rows)


class PredictionRanker(Ranker):
    """Offers the program unchanged, if it has neither a sum nor two labels to assign."""

    def compute_scores(self, table: Table) -> Float64Array:
        is_flagged = Program(self._tokens).predict_indices(table, [self.pos_label]) == 0
        return np.where(is_flagged, 1.0, 0.0)

    def build_tokens(self, threshold: float) -> Tokens:
        return self._tokens


def create_ranker(program: Program, pos_label: Scalar, rows: LabelledRows) -> Ranker:
    """Return the finest ranking that `program` supports. `rows` are its training rows."""
    tokens, ends = program.tokens, find_subtree_ends(program.tokens)
    leaf_indices = find_output_indices(tokens, ends)
    if find_positive_rows(rows, pos_label).all() or not all(
        isinstance(tokens[index], Label) for index in leaf_indices
    ):
        return PredictionRanker(program, pos_label)
    score = find_score(tokens, ends)
    if score is not None and isinstance(tokens[score.stop + 1], Label):
        return SumRanker(program, pos_label, score)
    return LeafRanker(program, pos_label, leaf_indices, rows)
