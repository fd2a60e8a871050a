"""A classifier's probabilities and scores, each derived as a program so that exports share them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mdlcode.errors import MDLCodeError
from mdlcode.grammar import Program
from mdlcode.grammar.margin import Margin, find_margin, get_probability
from mdlcode.grammar.outcomes import replace_outputs
from mdlcode.grammar.tokens import ADD, LOGISTIC, MUL, Tokens
from mdlcode.losses.zero_one import ZeroOneLoss
from mdlcode.model.calibration import fit_platt_scaling
from mdlcode.model.frequencies import ClassCounts, stack_counts
from mdlcode.model.record import ModelRecord
from mdlcode.model.settings import Settings
from mdlcode.tables import Scalar, Table
from mdlcode.utils.arrays import Float64Array
from mdlcode.vocabulary import Constant, Label, OutputType, Probabilities, Token

_PRIOR_ROWS = 1.0  # shared evenly among the classes, so that no probability is 0
_OWN_LABEL_ROWS = 0.5  # so that a tie, or a leaf with no rows, favours the program's label
_MAX_OFFSET_IN_GAPS = 0.9  # below 1, so that no score has a probability of exactly one half


@dataclass(frozen=True, eq=False)
class Scorer:
    program: Program
    classes: Sequence[Scalar]
    settings: Settings
    class_counts: Sequence[ClassCounts] = ()

    @classmethod
    def from_record(cls, record: ModelRecord) -> "Scorer":
        if record.settings.task == "regression":
            raise MDLCodeError(
                "Probabilities and scores need a classifier, not a regression model."
            )
        return cls(record.program, record.classes, record.settings, record.class_counts)

    @property
    def positive_label(self) -> Scalar | None:
        """The label that scores rise toward, or None unless there are two classes."""
        if len(self.classes) != 2:
            return None
        return self.classes[1] if self.settings.pos_label is None else self.settings.pos_label

    @property
    def has_probabilities(self) -> bool:
        return bool(self.class_counts) or self.program.output_type is OutputType.PROBABILITIES

    @cached_property
    def margin(self) -> Margin | None:
        label = self.positive_label
        return None if label is None else find_margin(self.program.tokens, label)

    @cached_property
    def probability_tokens(self) -> Tokens:
        """A program whose outputs are probability vectors."""
        if self.program.output_type is OutputType.PROBABILITIES:
            return self.program.tokens
        if not self.class_counts:
            raise MDLCodeError(
                "This model file has format 1, which holds no class frequencies. It still "
                "predicts. For probabilities, run select again."
            )
        counts = stack_counts(self.class_counts, len(self.classes))
        if self.margin is None:
            return self._attach_leaf_frequencies(counts)
        return self._calibrate_margin(self.margin, counts)

    @cached_property
    def score_tokens(self) -> Tokens | None:
        """The margin of a sum, or else the positive class's probability less one half."""
        if self.positive_label is None:
            return None
        if self.margin is not None:
            return self.margin.tokens
        probability = extract_probability(self.probability_tokens, self.positive_label)
        return (ADD, *probability, Constant(-0.5))

    def predict_probabilities(self, table: Table) -> Float64Array:
        return Program(self.probability_tokens).predict_values(table, self.classes)

    def predict_scores(self, table: Table) -> Float64Array:
        """Return one score per row or, unless there are two classes, the probabilities."""
        if self.score_tokens is None:
            return self.predict_probabilities(table)
        return Program(self.score_tokens).predict_values(table)

    def _attach_leaf_frequencies(self, counts: Float64Array) -> Tokens:
        token_indices = (cell.token_index for cell in self.class_counts)
        counts_by_token = dict(zip(token_indices, counts, strict=True))

        def create_vector(token_index: int, output: Token) -> Probabilities:
            is_own = np.array([get_probability(output, label) for label in self.classes])
            smoothed = _OWN_LABEL_ROWS * is_own + _PRIOR_ROWS / len(self.classes)
            smoothed += counts_by_token.get(token_index, 0)
            return Probabilities.from_items(
                zip(self.classes, smoothed / smoothed.sum(), strict=True)
            )

        return replace_outputs(self.program.tokens, create_vector)

    def _calibrate_margin(self, margin: Margin, counts: Float64Array) -> Tokens:
        settings, positive = self.settings, int(self.classes[1] == self.positive_label)
        rates = (settings.min_recall, settings.min_precision, settings.max_false_positive_rate)
        # Under the plain error rate, the predicted label must be the more probable one.
        is_plain = settings.loss == ZeroOneLoss() and not any(rates)
        sums = np.array([cell.mean_score for cell in self.class_counts])
        slope, offset = fit_platt_scaling(
            margin.sign * (sums - margin.boundary),
            counts[:, positive],
            counts[:, 1 - positive],
            _MAX_OFFSET_IN_GAPS * margin.half_gap if is_plain else np.inf,
        )
        shift = Constant(-margin.boundary - margin.sign * offset)
        return (
            *(LOGISTIC, MUL, Constant(margin.sign * slope), ADD, *margin.sum_tokens, shift),
            *(Probabilities((self.classes[index],), (1.0,)) for index in (positive, 1 - positive)),
        )


def extract_probability(tokens: Tokens, label: Scalar) -> Tokens:
    """Return the numeric program that gives the probability of `label`."""
    return tuple(
        Constant(get_probability(token, label))
        if isinstance(token, Probabilities | Label)
        else token
        for token in tokens
    )
