"""A table as a binary classification task. Its labels and features depend on the pilot alone."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np

from mdlcode.bounds.nonuniform import halve_epsilon
from mdlcode.dataset import Dataset, load_dataset
from mdlcode.errors import MDLCodeError, suggest_name
from mdlcode.grammar.program import make_label_array
from mdlcode.options import DatasetOptions, Pilot
from mdlcode.srm.hyperplanes import FeatureSample
from mdlcode.srm.models import Linear, Polynomial
from mdlcode.srm.result import Result
from mdlcode.srm.rule import SearchResult, find_best_class
from mdlcode.srm.terms import Term, build_column_terms, build_feature_matrix
from mdlcode.tables import ColumnFormat, Labels, ReadOptions, Scalar, read_prediction_table
from mdlcode.tables.names import normalise_text
from mdlcode.tables.options import ReadKeywords, SchemaSource, format_scalar, list_text_columns
from mdlcode.tables.table import make_missing_column_error
from mdlcode.utils.arrays import Array, Mask
from mdlcode.utils.validation import check_delta
from mdlcode.vocabulary.terms import format_column_name, format_value

# Feature ranking is cubic in the feature count, and the feature matrix has 8 bytes per value.
MAX_FEATURES = 2_000
MAX_FEATURE_VALUES = 2 * 10**8
_SRM_OPTIONS = ("positive", "delta", "epsilon", "reading")


class TowerOptions(ReadKeywords, total=False):
    """The options of every tower. All but `_SRM_OPTIONS` are fields of `DatasetOptions`."""

    positive: Scalar | None
    delta: float
    epsilon: float
    groups: Any
    pilot: Pilot | None
    schema: SchemaSource | None
    drop: str | Iterable[Any]
    keep: str | Iterable[Any]
    seed: int
    reading: ReadOptions


@dataclass(frozen=True)
class BinaryLabels:
    """The two predicted labels. `negative` is None if it stands for every other label."""

    positive: Scalar
    negative: Scalar | None

    @property
    def values(self) -> Array:
        """The negative label, then the positive one."""
        negative = f"not {self.positive}" if self.negative is None else self.negative
        return make_label_array([negative, self.positive])

    def compute_masks(self, labels: Labels) -> tuple[Mask, Mask]:
        """Return the positive rows and the negative rows. A row with a third label is neither."""

        def find_rows(label: Scalar) -> Mask:
            is_equal = [format_scalar(value) == format_scalar(label) for value in labels.values]
            return np.array(is_equal, bool)[labels.codes]

        positive = find_rows(self.positive)
        return positive, ~positive if self.negative is None else find_rows(self.negative)


@dataclass(frozen=True, eq=False)
class _Predictor:
    """Applies `model` to new data, read with the options and formats of the training table."""

    model: Polynomial | Linear
    label_values: Array
    read_options: ReadOptions
    text_columns: Sequence[str]
    training_formats: dict[str, ColumnFormat]

    def __call__(self, data: Any) -> Array:
        names = list(dict.fromkeys(term.column for term in self.model.terms))
        table = read_prediction_table(
            _promote_vector(data),
            names,
            self.read_options,
            self.text_columns,
            self.training_formats,
        )
        return self.label_values[self.model.is_positive(table).astype(np.intp)]


class BinaryTask:
    """The pilot and the certified rows of a table, with its two labels and its features."""

    def __init__(self, data: Any, target: Any, **options: Unpack[TowerOptions]) -> None:
        for name in options.keys() - TowerOptions.__annotations__:
            hint = suggest_name(name, TowerOptions.__annotations__)
            raise TypeError(f"There is no option {name!r}. {hint}")
        self.delta = check_delta(options.get("delta", 0.05))
        self.epsilon = 2 * halve_epsilon(options.get("epsilon", 0.1))
        keywords = {name: value for name, value in options.items() if name not in _SRM_OPTIONS}
        dataset_options = DatasetOptions.from_keywords(keywords | {"task": "classification"})
        dataset = load_dataset(
            _promote_vector(data), target, dataset_options, options.get("reading")
        )
        self._notes = _list_dataset_notes(dataset)
        dataset = dataset.keep_one_row_per_unit()
        sample = dataset.split_at_pilot(dataset.draw_pilot_indices())
        if sample.copies is not None and options.get("groups") is not False:
            raise MDLCodeError(
                f"{sample.copies.n_copies:,} rows are exact copies of others, and the bound needs "
                "independent rows. Remove the copies or, if they are independent, set groups to "
                "false."
            )
        self._schema, self._read_options = dataset.schema or {}, dataset.read_options
        self.pilot, self._pilot_labels = sample.pilot.table, sample.pilot.labels
        self.certified, self._certified_labels = sample.certified.table, sample.certified.labels
        self._identifier_columns = sample.left_out
        known_labels = all_labels = self._certified_labels.values
        if not dataset.has_declared_labels:
            known_labels = tuple(all_labels[code] for code in np.unique(self._pilot_labels.codes))
        self._labels = _choose_binary_labels(known_labels, all_labels, options.get("positive"))

    def select_columns(self, names: str | Iterable[Any] | None) -> list[str]:
        """Validate `names`, or for None return all columns but the identifiers, in table order."""
        if names is not None:
            normalised_names = list(
                map(normalise_text, [names] if isinstance(names, str) else names)
            )
            for name in normalised_names:
                if name not in self.certified:
                    raise make_missing_column_error(name, list(self.certified))
            return list(dict.fromkeys(normalised_names))
        if excluded := self._identifier_columns:
            listing = ", ".join(map(format_column_name, excluded))
            self._notes.append(f"Excluded as identifiers: {listing}.")
        return [name for name in self.certified if name not in excluded]

    def build_terms(self, columns: Sequence[str]) -> list[Term]:
        return [
            term
            for name in columns
            for term in build_column_terms(name, self.pilot[name], self._schema.get(name))
        ]

    def get_label_masks(self, of_pilot: bool = False) -> tuple[Mask, Mask]:
        """Return the positive and the negative rows, among the certified rows or the pilot."""
        labels = self._pilot_labels if of_pilot else self._certified_labels
        return self._labels.compute_masks(labels)

    def build_sample(self, terms: Sequence[Term], of_pilot: bool = False) -> FeatureSample:
        """Return the standardised features and the labels of the certified rows or the pilot."""
        if not terms:
            raise MDLCodeError("The pilot has no column with numbers or with repeated categories.")
        n_rows = self.certified.n_rows
        if len(terms) > MAX_FEATURES or len(terms) * n_rows > MAX_FEATURE_VALUES:
            raise MDLCodeError(
                f"{len(terms):,} features on {n_rows:,} rows exceed the limits of {MAX_FEATURES:,} "
                f"features and {MAX_FEATURE_VALUES:,} values. Use fewer columns."
            )
        table = self.pilot if of_pilot else self.certified
        return FeatureSample(build_feature_matrix(terms, table), *self.get_label_masks(of_pilot))

    def build_result(
        self,
        search: SearchResult,
        model: Polynomial | Linear,
        weights_name: str,
        notes: Sequence[str] = (),
        details: dict[str, Any] | None = None,
    ) -> Result:
        """Return the result for `model`, the hypothesis of the best class in `search`."""
        positive, negative = self.get_label_masks()
        n_errors = int((~np.where(model.is_positive(self.certified), positive, negative)).sum())
        notes = [*notes, *self._notes]
        if n_unknown := int((~(positive | negative)).sum()):
            notes.append(f"Rows with a label that the pilot lacks count as errors: {n_unknown:,}.")
        label_values = self._labels.values
        negative_label, positive_label = label_values.item(0), label_values.item(1)
        positive_text = format_value(self._labels.positive)
        is_one_versus_rest = self._labels.negative is None
        negative_text = (
            f"not {positive_text}" if is_one_versus_rest else format_value(negative_label)
        )
        return Result(
            choice=find_best_class(search.classes),
            table=tuple(search.classes),
            hypothesis=model,
            n_errors=n_errors,
            n_rows=self.certified.n_rows,
            delta=self.delta,
            epsilon=self.epsilon,
            weights=weights_name,
            complete=search.is_complete,
            stopped=search.stop_reason,
            predictor=_Predictor(
                model,
                label_values,
                self._read_options,
                list_text_columns(self._schema),
                dict(self.certified.column_formats),
            ),
            n_pilot_rows=self.pilot.n_rows,
            description=model.format_rule(negative_text, positive_text),
            notes=tuple(notes),
            details={"negative": negative_label, "positive": positive_label} | (details or {}),
        )


def _list_dataset_notes(dataset: Dataset) -> list[str]:
    notes = list(dataset.notes)
    if dataset.rows.unit_ids is not None:
        source = "groups" if dataset.group_column is None else repr(dataset.group_column)
        notes.append(
            f"Rows are grouped by {source}, so one random row of each of the "
            f"{dataset.rows.n_units:,} units was used. The bound is for a row of a new unit."
        )
    if dataset.n_unlabelled:
        notes.append(f"Rows with no label were skipped: {dataset.n_unlabelled:,}.")
    return notes


def _choose_binary_labels(
    known_labels: Sequence[Scalar], all_labels: Sequence[Scalar], positive: Scalar | None
) -> BinaryLabels:
    """Choose from the labels that the pilot or schema gives. `all_labels` only checks spelling."""
    sorted_labels = sorted(known_labels, key=format_scalar)
    if positive is None:
        if len(sorted_labels) > 2:
            raise MDLCodeError(
                f"The towers need two labels, and there are {len(sorted_labels)} or more. Name "
                f"the positive one for one-versus-rest, as in --positive {sorted_labels[0]!r}."
            )
        if not sorted_labels:
            raise MDLCodeError("With no pilot, name the positive label, or list both in a schema.")
        positive = sorted_labels[-1]
    label_by_text = {format_scalar(label): label for label in all_labels}
    if (text := format_scalar(positive)) not in label_by_text:
        raise MDLCodeError(f"No row has the label {text!r}. {suggest_name(text, label_by_text)}")
    negatives = [label for label in sorted_labels if format_scalar(label) != text]
    has_one_negative = len(sorted_labels) == 2 and len(negatives) == 1
    return BinaryLabels(label_by_text[text], negatives[0] if has_one_negative else None)


def _promote_vector(data: Any) -> Any:
    """Treat a one-dimensional array as one column."""
    return data[:, None] if isinstance(data, np.ndarray) and data.ndim == 1 else data
