"""A labelled table, and its split into the pilot and the rows to certify."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from hashlib import sha256

import numpy as np

from mdlcode.dataset import splits
from mdlcode.dataset.copies import CopiedRows, describe_copies, find_original_ids
from mdlcode.dataset.rows import LabelledRows
from mdlcode.dataset.weights import find_weight_cap
from mdlcode.errors import MDLCodeError
from mdlcode.options import Task
from mdlcode.tables import BinaryTable, LabelledTable, ReadOptions, Schema, Table
from mdlcode.utils.arrays import Int64Array, Mask
from mdlcode.vocabulary import OutputType, Vocabulary
from mdlcode.vocabulary.numeric_outputs import NumericOutputCode
from mdlcode.vocabulary.probabilities import ProbabilityCode
from mdlcode.vocabulary.vocabulary import build_label_code, build_vocabulary

MAX_CATEGORIES = 1_000_000

# With more distinct rows than this, copies raise the bound but leave the objective unchanged.
_MAX_DISCOUNTED_FRACTION = 0.8
_N_THRESHOLD_BINS = 4  # of a numeric target, by which the pilot proposes thresholds


@dataclass(frozen=True, eq=False)
class Sample:
    """A vocabulary, the pilot from which it was built, and the rows that had no part in it.

    Weights are divided by `weight_cap` and clipped to 1. `left_out` names the unused columns.
    """

    vocabulary: Vocabulary
    all_rows: LabelledRows
    pilot: LabelledRows
    certified: LabelledRows
    left_out: Sequence[str] = ()
    weight_cap: float | None = None
    copies: CopiedRows | None = None
    digest: str = ""  # seeds any draw among the rows of a unit
    pilot_indices: Int64Array = field(default_factory=lambda: np.empty(0, np.int64))

    @property
    def distinct_fraction(self) -> float:
        """The fraction of the rows that are not implausible copies, or 1 if copies are few."""
        fraction = 1 if self.copies is None else self.copies.distinct.n_rows / self.all_rows.n_rows
        return fraction if fraction < _MAX_DISCOUNTED_FRACTION else 1

    def list_independent_subsets(self) -> list[Int64Array]:
        """Return indices of certified rows that are i.i.d., for each sampling model in question."""
        subsets = [splits.draw_one_row_per_unit(self.certified, self.digest)]
        return subsets if self.copies is None else [*subsets, np.flatnonzero(self.copies.is_unseen)]


@dataclass(frozen=True, eq=False)
class Dataset:
    """All labelled rows. `excluded` maps each column that is no feature to the reason."""

    loaded: LabelledTable
    rows: LabelledRows
    excluded: Mapping[str, str]
    group_column: str | None
    read_options: ReadOptions
    schema: Schema | None
    drop: list[str]
    keep: list[str]
    pilot: int | float | list[int] | None
    seed: int
    notes: Sequence[str]
    output_type: OutputType
    n_unlabelled_in_table: int | None = None  # if these rows are a sample of a streamed table

    @property
    def task(self) -> Task:
        return "classification" if self.rows.values is None else "regression"

    @property
    def target(self) -> str | None:
        return self.loaded.target

    @property
    def has_label(self) -> Mask:
        return self.loaded.has_label

    @property
    def n_unlabelled(self) -> int:
        return self.n_unlabelled_in_table or self.loaded.n_unlabelled

    @property
    def has_declared_labels(self) -> bool:
        """Whether a schema or the Boolean type rules out any label that is not listed."""
        declaration = (self.schema or {}).get(self.target or "")
        return self.rows.labels.is_boolean or isinstance(declaration, list)

    @cached_property
    def digest(self) -> str:
        """A SHA-256 of the table's values, and of any units and weights."""
        if self.rows.is_uniform:
            return self.loaded.digest
        arrays = (array for array in (self.rows.unit_ids, self.rows.weights) if array is not None)
        encoded = (array.astype("<f8").tobytes() for array in arrays)
        return sha256(self.loaded.digest.encode() + b"".join(encoded)).hexdigest()

    @cached_property
    def unit_order(self) -> Int64Array:
        """The random order in which units enter the pilot."""
        return splits.shuffle_units(self.rows.n_units, self.digest, self.seed)

    def draw_pilot_indices(self, default_size: int | None = None) -> Int64Array:
        """Return the pilot's indices among the labelled rows, in increasing order.

        `default_size` counts units, and applies unless the option `pilot` was given.
        """
        if isinstance(self.pilot, list):
            return splits.resolve_listed_pilot(self.rows, self.pilot, self.has_label)
        if self.pilot is not None:
            size = splits.resolve_pilot_size(self.pilot, self.rows.n_units)
        elif default_size is not None:
            size = default_size
        else:
            size = splits.get_default_pilot_size(self.rows.n_units) if self._needs_pilot() else 0
        if not size:
            return np.empty(0, np.int64)
        return splits.find_unit_rows(self.rows, self.unit_order[:size])

    def split_at_pilot(self, pilot_indices: Int64Array) -> Sample:
        """Build the vocabulary on the given rows, and keep the others to certify."""
        rows, weight_cap = self.rows, None
        if len(pilot_indices) >= rows.n_rows:
            raise MDLCodeError(
                f"The pilot takes all {rows.n_rows:,} rows: none is left to certify."
            )
        if rows.weights is not None:
            weight_cap = find_weight_cap(rows.weights[pilot_indices])
            rows = replace(rows, weights=np.minimum(rows.weights / weight_cap, 1))
        rows = replace(rows, table=rows.table.apply_pilot_formats(pilot_indices))
        pilot = rows.take_rows(pilot_indices)
        vocabulary = self.build_vocabulary(pilot)
        _check_category_counts(rows.table, list(vocabulary.columns))
        certified_indices = splits.find_other_rows(rows, pilot_indices)
        original_ids = find_original_ids(rows, vocabulary.columns)
        return Sample(
            vocabulary,
            rows,
            pilot,
            rows.take_rows(certified_indices) if pilot.n_rows else rows,
            [*vocabulary.left_out, *self.excluded],
            weight_cap,
            None
            if original_ids is None
            else describe_copies(rows, original_ids, certified_indices),
            "" if rows.unit_ids is None else self.digest,
            pilot_indices,
        )

    def build_vocabulary(self, pilot: LabelledRows) -> Vocabulary:
        table = pilot.table
        if self.excluded:
            features = {name: table[name] for name in table if name not in self.excluded}
            table = Table(features, table.n_rows)
        schema, output_code = self.schema or {}, self._build_output_code(pilot)
        labels = pilot.bin_targets(_N_THRESHOLD_BINS)
        return build_vocabulary(
            table, labels, self.target, schema, self.keep, output_code=output_code
        )

    def keep_one_row_per_unit(self) -> "Dataset":
        """Return an independent sample: one random row of each unit."""
        if self.rows.unit_ids is None:
            return self
        kept = splits.draw_one_row_per_unit(self.rows, self.digest)
        pilot = self.pilot
        if isinstance(pilot, list):
            pilot = np.flatnonzero(np.isin(kept, self.draw_pilot_indices())).tolist()
        rows = replace(self.rows.take_rows(kept), unit_ids=None)
        loaded = replace(
            self.loaded,
            table=rows.table,
            labels=rows.labels,
            has_label=np.ones(len(kept), np.bool_),
        )
        return replace(self, loaded=loaded, rows=rows, pilot=pilot)

    def _build_output_code(self, pilot: LabelledRows) -> NumericOutputCode | ProbabilityCode | None:
        if self.output_type is OutputType.PROBABILITIES:
            return ProbabilityCode(build_label_code(pilot.labels, self.target, self.schema or {}))
        if self.output_type is OutputType.LABEL:
            return None
        if not pilot.n_rows:
            raise MDLCodeError(
                "Regression needs a pilot of at least 1 sample, which fixes loss_cap. Raise pilot "
                "(--pilot), or give more rows."
            )
        return NumericOutputCode(pilot.numeric_targets)

    def _needs_pilot(self) -> bool:
        table, labels = self.rows.table, self.rows.labels
        is_boolean = isinstance(table, BinaryTable) and table.is_boolean and labels.is_boolean
        needs_cap = self.rows.weights is not None or self.rows.values is not None
        return needs_cap or not (is_boolean or self.schema is not None)


def _check_category_counts(table: Table, feature_names: list[str]) -> None:
    for name in () if isinstance(table, BinaryTable) else feature_names:
        if (n_categories := len(table[name].texts)) > MAX_CATEGORIES:
            raise MDLCodeError(
                f"Column {name!r} has {n_categories:,} distinct texts; the limit is "
                f"{MAX_CATEGORIES:,}. Exclude it with --drop."
            )
