"""Warnings about a result that its figures do not convey."""

from collections.abc import Iterator, Sequence
from math import ceil, log

import numpy as np

from mdlcode.dataset import Dataset, Sample
from mdlcode.grammar import Program
from mdlcode.losses.balanced import BalancedLoss
from mdlcode.losses.statistics import LossStatistics
from mdlcode.losses.zero_one import ZeroOneLoss
from mdlcode.model.guarantees import TRY_BITS
from mdlcode.model.rate_constraints import format_constraints, list_rate_constraints
from mdlcode.model.record import Candidate
from mdlcode.selection.alternatives import is_clearly_lower
from mdlcode.selection.rules.base import SelectionTask
from mdlcode.selection.rules.rate_constrained.point_testing import compute_divergence
from mdlcode.selection.rules.registry import get_rule
from mdlcode.tables import format_scalar
from mdlcode.tables.column import is_missing_marker
from mdlcode.tables.targets import is_number
from mdlcode.vocabulary.vocabulary import is_identifier

_MAX_TYPICAL_CLASSES = 10  # digits or grades; more numbers suggest a quantity
_TYPICAL_PROGRAM_BITS = 40
_RARE_CLASS_SHARE = 0.7  # of an equal share of the rows


def generate_notes(
    task: SelectionTask,
    sample: Sample,
    program: Program,
    statistics: LossStatistics,
    frontier: Sequence[Candidate] = (),
) -> Iterator[str]:
    yield from generate_data_notes(task.dataset, sample, program)
    if task.dataset.task == "regression":
        return
    if len(labels := task.dataset.rows.labels.values) > _MAX_TYPICAL_CLASSES and all(
        map(is_number, labels)
    ):
        yield (
            f"The target's {len(labels):,} numbers were taken as classes. To predict a quantity, "
            "pass --task regression."
        )
    loss, class_counts = task.settings.loss, statistics.class_rows
    has_rare_class = min(class_counts) < _RARE_CLASS_SHARE * statistics.n_rows / len(class_counts)
    if len(class_counts) == 1:
        yield (
            f"Every row has the same label in {task.dataset.target or 'target'!r}, so the program"
            " is a constant."
        )
    elif 0 in class_counts and loss == BalancedLoss():
        yield "Some class has no certified row, so the bound counts it as all wrong."
    elif len(program.labels) == 1 and list_rate_constraints(task.settings):
        yield _describe_constant_under_rates(task)
    elif len(program.labels) == 1 and loss == ZeroOneLoss() and has_rare_class:
        if any(is_clearly_lower(item.loss, statistics.loss) for item in frontier):
            yield "The program is a constant because this rule charges much for each bit."
        else:
            yield (
                "The program is a constant, as it often is when a class is rare. "
                "To find that class, use --loss balanced, --min-recall or a cost matrix."
            )


def _describe_constant_under_rates(task: SelectionTask) -> str:
    settings, constraints = task.settings, list_rate_constraints(task.settings)
    constraint, is_holdout = constraints[0], get_rule(settings.rule).get_try_bits(task) > 0
    limit = constraint.max_error_rate
    bits = TRY_BITS if is_holdout else _TYPICAL_PROGRAM_BITS
    nats = bits * log(2) - log(settings.delta)
    n_rows = ceil(nats / float(compute_divergence(np.array(limit / 2), limit)))
    classes = "other classes" if constraint.metric == "false_positive_rate" else "pos_label"
    return (
        f"Only a constant was certified for {format_constraints(constraints)}. A program"
        + ("" if is_holdout else f" of {bits} bits")
        + f" that errs on {50 * limit:g}% of the rows of {classes} needs about {n_rows:,} such "
        "certified rows." + ("" if is_holdout else " --rule tight needs far fewer.")
    )


def generate_data_notes(dataset: Dataset, sample: Sample, program: Program) -> Iterator[str]:
    target = repr(dataset.target or "target")
    yield from dataset.notes
    if dataset.n_unlabelled:
        yield (
            f"Rows with no label in {target} were left out: {dataset.n_unlabelled:,}. "
            "The bound applies to rows like the labelled ones."
        )
    if dataset.group_column is not None:
        yield (
            f"Rows with the same {dataset.group_column!r} were grouped into"
            f" {dataset.rows.n_units:,} units. If all rows are independent, pass --groups false."
        )
    for name in sample.left_out:
        if name != dataset.group_column:
            reason = dataset.excluded.get(name, "looks like an identifier")
            yield f"{name!r} {reason} and was left out. Restore it with --keep."
    if sample.copies is not None:
        yield (
            f"{sample.copies.n_copies:,} rows are exact copies of others, which is implausible for "
            "independent rows. The bound was raised so that it also holds if the distinct rows are "
            "the sample. For a lower bound, remove the copies; to stress a rare class, use "
            "--loss balanced or --sample-weight."
        )
    for name in program.columns:
        if name not in dataset.keep and is_identifier(name, dataset.rows.table):
            yield (
                f"The program reads {name!r}, which looks like an identifier. If it was assigned "
                "in order of label, the bound does not hold: exclude it with --drop."
            )
    if any(is_missing_marker(format_scalar(value)) for value in dataset.rows.labels.values):
        yield (
            f"A label in {target} looks like a missing value, and was taken as a class. "
            "If it means no label, list the real labels in a schema."
        )
