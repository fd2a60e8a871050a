"""The options whose values depend on the table."""

from dataclasses import replace
from typing import Any

from mdlcode.dataset import Dataset
from mdlcode.errors import MDLCodeError, suggest_name
from mdlcode.losses.registry import resolve_loss
from mdlcode.model.settings import Settings
from mdlcode.options import SelectOptions
from mdlcode.selection.rules.base import SelectionTask
from mdlcode.selection.validation import RATE_OPTIONS, check_task_options
from mdlcode.tables import Scalar, format_scalar
from mdlcode.tables.loader import get_target_name
from mdlcode.tables.names import normalise_text
from mdlcode.tables.table import make_missing_column_error
from mdlcode.tables.targets import make_label_key

_DEFAULT_RULES = {"classification": "mdl", "regression": "tight"}
# Pairs of labels whose second is positive by convention.
_CONVENTIONAL_PAIRS = (("0", "1"), ("-1", "1"), ("false", "true"), ("no", "yes"))


def create_task(dataset: Dataset, options: SelectOptions) -> SelectionTask:
    check_task_options(options, dataset.task)
    loss = resolve_loss(options.loss, dataset)
    grammar = options.grammar.for_output(loss.output_type)
    settings = Settings.from_options(
        options,
        target=dataset.target,
        task=dataset.task,
        grammar=grammar.name,
        grammar_texts=grammar.texts,
        rule=options.rule or _DEFAULT_RULES[dataset.task],
        loss=loss,
        pos_label=_resolve_pos_label(options, dataset),
        monotonic=_resolve_monotonic(options, dataset),
        groups=_describe_row_values(options.groups),
        sample_weight=_describe_row_values(options.sample_weight),
        drop=dataset.drop,
        keep=dataset.keep,
        seed=dataset.seed,
        read_options=dataset.read_options,
    )
    return SelectionTask(replace(dataset, output_type=loss.output_type), grammar, settings)


def _describe_row_values(value: Any) -> str | bool | None:
    return value if value is None or value is False else get_target_name(value) or True


def _resolve_pos_label(options: SelectOptions, dataset: Dataset) -> Scalar | None:
    """Return the label as the table spells it, if it was given or some option needs it."""
    labels = dataset.rows.labels.values
    label_by_key = {make_label_key(label): label for label in labels}
    if options.pos_label is not None:
        label_by_text, text = (
            {format_scalar(label): label for label in labels},
            format_scalar(options.pos_label),
        )
        if (label := label_by_text.get(text, label_by_key.get(make_label_key(text)))) is None:
            raise MDLCodeError(
                f"pos_label={text!r} is not a label. {suggest_name(text, label_by_text)}"
            )
        return label
    names = [name for name in (*RATE_OPTIONS, "monotonic") if getattr(options, name) is not None]
    if not names or dataset.task == "regression":
        return None
    for negative, positive in _CONVENTIONAL_PAIRS:
        if label_by_key.keys() == {negative, positive}:
            return label_by_key[positive]
    raise MDLCodeError(
        f"{names[0]} refers to one label: name it with pos_label (--pos-label). "
        + suggest_name("", map(format_scalar, labels))
    )


def _resolve_monotonic(options: SelectOptions, dataset: Dataset) -> dict[str, int] | None:
    if options.monotonic is None:
        return None
    table, n_classes = dataset.rows.table, len(dataset.rows.labels.values)
    if n_classes > 2:
        raise MDLCodeError(
            f"monotonic needs two classes or a numeric target, and there are {n_classes} classes."
        )
    signs = {normalise_text(name): sign for name, sign in options.monotonic.items()}
    for name in signs:
        if name not in table:
            raise make_missing_column_error(name, list(table))
        if not table[name].is_ordered().any():
            raise MDLCodeError(f"monotonic names {name!r}, which holds neither numbers nor dates.")
    return signs
