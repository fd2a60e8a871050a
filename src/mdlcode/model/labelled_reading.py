"""Reading new labelled rows, with their units and weights, as a model's training rows were read."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mdlcode.dataset import LabelledRows
from mdlcode.dataset.groups import read_unit_ids
from mdlcode.dataset.row_values import read_row_values
from mdlcode.dataset.weights import read_weights
from mdlcode.errors import MDLCodeError
from mdlcode.model.reading import get_read_options, read_with_training_formats
from mdlcode.model.record import ModelRecord
from mdlcode.tables import (
    Labels,
    NumericTargets,
    ReadOptions,
    Scalar,
    Source,
    format_scalar,
    open_source,
)
from mdlcode.tables.column import is_missing_marker
from mdlcode.tables.loader import get_target_name, get_target_series, read_numeric_targets
from mdlcode.tables.names import normalise_text
from mdlcode.tables.options import ColumnDeclaration
from mdlcode.tables.targets import is_number, make_label_key, read_labels
from mdlcode.utils.arrays import Mask


def resolve_row_values(record: ModelRecord, option_name: str, value: Any) -> Any:
    """Return `value` or, if it is None, the column that the option named in training."""
    stored = getattr(record.settings, option_name)
    if value is None and (stored is True or (option_name == "target" and stored is None)):
        flag = "--" + option_name.replace("_", "-")
        raise MDLCodeError(
            f"In training, {option_name} was an array and not a column of the table. Pass "
            f"{option_name} again, or name its column with {flag}."
        )
    return stored if value is None else value


def read_labelled_rows(
    record: ModelRecord,
    data: Any,
    target: Any,
    groups: Any,
    sample_weight: Any,
    read_options: ReadOptions,
    max_values: int | None = None,
) -> tuple[LabelledRows, int]:
    """Return the rows that have a label, and the number of the others."""
    target = resolve_row_values(record, "target", target)
    target_name = get_target_name(target)
    read_options = get_read_options(record, read_options)
    source = open_source(
        data, read_options, [*record.program.columns, *filter(None, [target_name])], max_values
    )
    targets, has_label = read_targets(record, source, target, read_options)
    [(_, table)] = read_with_training_formats(record, source, read_options)
    if not has_label.any():
        raise MDLCodeError(f"No row has a label in {target_name or 'target'!r}.")

    unit_ids = weights = None
    if (groups := resolve_groups(record, groups, source.names)) is not None:
        column = read_row_values("groups", groups, source, read_options, has_label, as_text=True)
        unit_ids = read_unit_ids(column, "groups")
    if (sample_weight := resolve_weights(record, sample_weight)) is not None:
        column = read_row_values("sample_weight", sample_weight, source, read_options, has_label)
        if (weights := read_weights(column)) is not None:
            weights = np.minimum(weights / (record.weight_cap or weights.max()), 1)
    indices = np.flatnonzero(has_label)
    rows = LabelledRows.from_targets(
        table.take_rows(indices), targets.take_rows(indices), unit_ids, weights
    )
    return rows, source.n_rows - len(indices)


def resolve_groups(record: ModelRecord, groups: Any, column_names: Sequence[str]) -> Any:
    """Return the column or array of units, or None if the rows are independent."""
    if groups is None and record.n_groups < record.n_rows:
        groups = record.group_column or resolve_row_values(record, "groups", None)
        if groups not in column_names:
            raise MDLCodeError(
                f"The model was certified over the units in {groups!r}, and this table has no such "
                "column. Pass groups (--groups), or groups=False if its rows are independent."
            )
    return None if groups is False else groups


def resolve_weights(record: ModelRecord, sample_weight: Any) -> Any:
    """Return the column or array of weights, or None if the rows weigh the same."""
    if sample_weight is None and record.weight_cap is None:
        return None
    return resolve_row_values(record, "sample_weight", sample_weight)


def read_targets(
    record: ModelRecord, source: Source, target: Any, read_options: ReadOptions
) -> tuple[Labels | NumericTargets, Mask]:
    """Return the targets, and the rows that have one."""
    if record.settings.task == "regression":
        targets = read_numeric_targets(source, target, read_options, record.column_formats)
        return targets, ~np.isnan(targets.values)
    labels = _read_labels(record, source, target, read_options)
    return labels, labels.codes >= 0


def _read_labels(
    record: ModelRecord, source: Source, target: Any, read_options: ReadOptions
) -> Labels:
    name = get_target_name(target)
    from_text = source.from_text and name is not None
    declaration = _get_label_declaration(record, from_text)
    labels = read_labels(
        get_target_series(source, target),
        name or "target",
        from_text,
        declaration,
        read_options.reader_version,
        is_ignored=source.find_annotation_rows(),
    )
    return align_labels(labels, list(dict.fromkeys([*record.program.labels, *record.classes])))


def _get_label_declaration(record: ModelRecord, from_text: bool) -> ColumnDeclaration | None:
    """Decide from the model whether NA is a label, so that the new rows cannot change it."""
    declaration = (record.settings.schema or {}).get(record.settings.target or "")
    if declaration is not None or not from_text:
        return declaration
    texts, version = map(format_scalar, record.classes), record.settings.read_options.reader_version
    return (
        "text"
        if any(is_missing_marker(text) or not is_number(text, version) for text in texts)
        else "number"
    )


def align_labels(labels: Labels, known: Sequence[Scalar]) -> Labels:
    """Renumber `labels` so that the `known` ones come first, as the model spells them."""
    values = list(known)
    texts = [normalise_text(format_scalar(value)) for value in labels.values]
    index_by_raw_text = {format_scalar(label): index for index, label in enumerate(known)}
    index_by_text = {normalise_text(text): index for text, index in index_by_raw_text.items()}
    # The new rows may spell a label in another way, as 1.0 for 1 or TRUE for True.
    index_by_key = {
        make_label_key(text): index for text, index in index_by_text.items() if text not in texts
    }
    indices = []
    for value, text in zip(labels.values, texts, strict=True):
        index = index_by_raw_text.get(
            format_scalar(value), index_by_text.get(text, index_by_key.get(make_label_key(text)))
        )
        if index is None:
            index = len(values)
            values.append(value)
        indices.append(index)
    return Labels(np.array([*indices, -1])[labels.codes], values)
