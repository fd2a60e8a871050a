"""Several online learners on the rows of one table, in file order."""

from collections.abc import Hashable, Iterable
from dataclasses import replace
from functools import cached_property
from os import PathLike
from typing import Any

import numpy as np

from mdlcode.bounds.mistakes import check_beta
from mdlcode.dataset import Dataset, load_dataset
from mdlcode.errors import MDLCodeError, suggest_name
from mdlcode.grammar import Grammar, ProgramCode, as_grammar
from mdlcode.online import table_encoding
from mdlcode.online.concepts import ConceptClass, check_table_size
from mdlcode.online.conjunctions import FindS
from mdlcode.online.experts import Experts, unpack_bits
from mdlcode.online.learner import InconsistentStreamError, Learner
from mdlcode.online.linear import LinearLearner
from mdlcode.online.programs import DEFAULT_PROGRAM_COUNT, MAX_BLOCK_WORDS, ProgramExperts
from mdlcode.online.registry import DEFAULT_LEARNERS, create_expert_learner, find_learner_type
from mdlcode.online.subset_search import ClassTooLargeError
from mdlcode.online.trace import Trace
from mdlcode.online.version_space import StandardOptimal
from mdlcode.online.winnow import Winnow
from mdlcode.options import DatasetOptions
from mdlcode.tables import ReadOptions, Scalar, format_scalar
from mdlcode.utils.arrays import UInt64Array, pack_bits
from mdlcode.vocabulary.vocabulary import is_identifier

_LearnerAndExamples = tuple[Learner, Iterable[Any]]


def race(
    data: Any,
    target: Any,
    learners: str | Iterable[str] = DEFAULT_LEARNERS,
    *,
    positive: Scalar | None = None,
    experts: Grammar | str | PathLike[str] = "tree",
    n_programs: int = DEFAULT_PROGRAM_COUNT,
    beta: float = 0.5,
    seed: int = 0,
    reading: ReadOptions | None = None,
    **table_options: Any,
) -> list[Trace]:
    """Run each learner over the rows, predicting whether the label is `positive`.

    `experts` is a grammar, whose `n_programs` shortest programs are the experts, or "columns" if
    the other columns hold predictions. The learners without experts read the columns as features.
    If a learner cannot finish, its trace's `stopped` gives the reason. `table_options` are those
    of `select` for reading a table, such as `pilot`, `schema`, `drop`, `keep` and `sep`.
    """
    names = [learners] if isinstance(learners, str) else learners
    learner_types = [find_learner_type(name) for name in names]
    beta = check_beta(beta)
    for name in table_options.keys() & {"task", "groups", "sample_weight"}:
        raise MDLCodeError(f"The option {name!r} does not apply to online learners.")
    # Mistake bounds hold for dependent rows too, so units are not detected.
    keywords = table_options | {"task": "classification", "groups": False, "seed": seed}
    dataset = load_dataset(data, target, DatasetOptions.from_keywords(keywords), reading)
    grammar = None if experts == "columns" else as_grammar(experts)
    stream = _TableStream(dataset, positive, grammar, n_programs)
    return [stream.run_learner(learner_type, beta, seed) for learner_type in learner_types]


class _TableStream:
    """A table in the representation that each learner reads, built on first use."""

    def __init__(
        self,
        dataset: Dataset,
        positive: Scalar | None,
        grammar: Grammar | None,
        n_programs: int,
    ) -> None:
        self._dataset, self._grammar, self._n_programs = dataset, grammar, n_programs
        self._table, labels = dataset.rows.table, dataset.rows.labels
        positive_code = _find_positive_code(list(map(format_scalar, labels.values)), positive)
        self._positive = labels.values[positive_code]
        self._labels: list[bool] = (labels.codes == positive_code).tolist()

    def run_learner(self, learner_type: type[Learner], beta: float, seed: int) -> Trace:
        learner, stop_reason = None, None
        try:
            if issubclass(learner_type, FindS):
                learner, examples = self._prepare_conjunction_learner(learner_type)
            elif issubclass(learner_type, LinearLearner):
                learner, examples = self._prepare_linear_learner(learner_type)
            else:
                learner, examples = self._prepare_expert_learner(learner_type, beta, seed)
            learner.run(examples, self._labels)
        except InconsistentStreamError as error:
            row_number = np.flatnonzero(self._dataset.has_label)[error.step - 1] + 1
            stop_reason = (
                f"Row {row_number} emptied the version space: no concept agrees with it and all "
                "earlier rows."
            )
        except ClassTooLargeError as error:
            stop_reason = str(error)
        trace = Trace(learner_type.name) if learner is None else learner.trace
        return replace(trace, stopped=stop_reason, positive=self._positive)

    def _prepare_conjunction_learner(self, learner_type: type[FindS]) -> _LearnerAndExamples:
        attributes = {name: dict.fromkeys(texts) for name, texts in self._texts_by_column.items()}
        table_encoding.check_value_count(sum(map(len, attributes.values())))
        return learner_type(attributes), zip(*self._texts_by_column.values(), strict=True)

    def _prepare_linear_learner(self, learner_type: type[LinearLearner]) -> _LearnerAndExamples:
        encode_column = (
            table_encoding.encode_boolean_features
            if learner_type is Winnow
            else table_encoding.encode_real_features
        )
        groups = [
            encode_column(name, self._table[name], texts)
            for name, texts in self._texts_by_column.items()
        ]
        feature_names = [name for group in groups for name in group.names]
        table_encoding.check_value_count(len(feature_names))
        vectors = table_encoding.iterate_feature_vectors(groups, self._table.n_rows)
        return learner_type(feature_names), vectors

    def _prepare_expert_learner(
        self, learner_type: type[Learner], beta: float, seed: int
    ) -> _LearnerAndExamples:
        experts, n_rows = self._experts, self._table.n_rows
        if isinstance(experts, ProgramExperts) and experts.n_words * n_rows > MAX_BLOCK_WORDS:
            advice: Iterable[UInt64Array] = experts.advise(self._table)
        else:
            advice = self._cached_advice
        if learner_type is not StandardOptimal:
            return create_expert_learner(learner_type, experts, beta, seed), advice
        check_table_size(len(experts), n_rows)
        label_table = unpack_bits(np.array(list(advice)), len(experts)).T
        names = [experts.get_name(index) for index in range(len(experts))]
        return StandardOptimal(ConceptClass(label_table, names=names)), range(n_rows)

    @cached_property
    def _texts_by_column(self) -> dict[str, list[Hashable]]:
        table, kept_names = self._table, {*self._dataset.keep, *(self._dataset.schema or ())}
        names = [name for name in table if name in kept_names or not is_identifier(name, table)]
        names = [name for name in names if name not in self._dataset.excluded]
        if not names:
            raise MDLCodeError("The table has no feature column.")
        return {name: table_encoding.list_column_texts(table[name]) for name in names}

    @cached_property
    def _experts(self) -> Experts:
        if self._grammar is None:
            return Experts(len(self._texts_by_column), list(self._texts_by_column))
        dataset, labels = self._dataset, self._dataset.rows.labels
        pilot_indices = dataset.draw_pilot_indices()
        if not labels.is_boolean:
            # Mistake bounds hold for any experts, so the pilot may be extended to every label.
            codes, first_indices = np.unique(labels.codes, return_index=True)
            is_absent = ~np.isin(codes, labels.codes[pilot_indices])
            pilot_indices = np.union1d(pilot_indices, first_indices[is_absent])
        vocabulary = dataset.build_vocabulary(dataset.rows.take_rows(pilot_indices))
        code = ProgramCode(self._grammar.rules, self._grammar.start, vocabulary)
        return ProgramExperts(code, self._positive, self._n_programs)

    @cached_property
    def _cached_advice(self) -> Iterable[UInt64Array]:
        """The advice on every row, shared by all learners."""
        if isinstance(self._experts, ProgramExperts):
            return list(self._experts.advise(self._table))
        labels = self._dataset.rows.labels.values
        return pack_bits(
            table_encoding.read_predictions(self._texts_by_column, labels, self._positive)
        )


def _find_positive_code(label_texts: list[str], positive: Scalar | None) -> int:
    if positive is None and len(label_texts) > 2:
        raise MDLCodeError(
            f"Online learners need two labels, and there are {len(label_texts)}. Name the "
            f"positive one for one-versus-rest, as in --positive {min(label_texts)!r}."
        )
    text = max(label_texts) if positive is None else format_scalar(positive)
    if text not in label_texts:
        raise MDLCodeError(f"No row has the label {text!r}. {suggest_name(text, label_texts)}")
    return label_texts.index(text)
