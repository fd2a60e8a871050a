"""`select` and `verify` for a table of any size."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Any

import msgspec

from mdlcode.dataset.loader import get_read_options
from mdlcode.errors import MDLCodeError
from mdlcode.model.record import ModelRecord
from mdlcode.options import SelectOptions
from mdlcode.selection.checks import Check, Verification
from mdlcode.selection.loss_evaluator import LossEvaluator
from mdlcode.selection.pipeline import get_search_seconds, run_task
from mdlcode.selection.resolution import create_task
from mdlcode.selection.rules.base import RuleResult, SelectionRule, SelectionTask
from mdlcode.selection.rules.registry import get_rule
from mdlcode.selection.verification import resolve_inputs, summarise_checks, verify_dataset
from mdlcode.streaming.certification import build_streamed_record, explain_sample_certificate
from mdlcode.streaming.executors import PartExecutor, open_executor
from mdlcode.streaming.limits import check_is_streamable, choose_sample_size
from mdlcode.streaming.rare_classes import draw_stratified_rows, find_sampling_fractions
from mdlcode.streaming.scan import TableScan
from mdlcode.streaming.table import StreamedTable, check_column_options, sample_table
from mdlcode.utils.arrays import Int64Array


def select_streamed(
    data: Any, target: Any, options: SelectOptions, max_values: int, start_time: float
) -> tuple[ModelRecord, bool]:
    """Return the model, and whether Ctrl-C ended its search."""
    target = check_column_options(target, options.groups, options.sample_weight)
    with open_executor(options.scheduler) as executor:
        scan = TableScan(data, get_read_options(options), [target], executor)
        n_rows = choose_sample_size(max_values, len(scan.names))
        table = sample_table(scan, target, options, n_rows, executor)
        task = create_task(table.dataset, options)
        settings = msgspec.structs.replace(task.settings, streamed_sample_size=n_rows)
        task = replace(task, settings=settings)
        search_task, evaluator = _prepare_search(table, task, executor)

        def build_record(_: SelectionTask, rule: SelectionRule, result: RuleResult) -> ModelRecord:
            result = result._replace(evaluator=evaluator or result.evaluator)
            return build_streamed_record(table, executor, task, rule, result)

        seconds = get_search_seconds(options.time_limit, start_time)
        return run_task(search_task, seconds, options.n_jobs, options.progress, build_record)


def verify_streamed(
    record: ModelRecord,
    data: Any,
    target: Any,
    groups: Any,
    sample_weight: Any,
    read_keywords: Mapping[str, Any],
    scheduler: str | None,
    max_values: int | None,
) -> Verification:
    """Draw the recorded sample again, and count the stored programs again on all rows."""
    n_rows = record.settings.streamed_sample_size
    assert n_rows is not None
    target, options, read_options = resolve_inputs(
        record, target, groups, sample_weight, read_keywords
    )
    check_is_streamable(data)
    target = check_column_options(target, options.groups, options.sample_weight)
    with open_executor(scheduler) as executor:
        scan = TableScan(data, read_options, [target], executor)
        if scan.digest != record.digest:
            detail = "These are not the files that the model was streamed from: their bytes differ."
            return summarise_checks(record, [Check("Table", False, detail)])
        if max_values is not None and n_rows > choose_sample_size(max_values, len(scan.names)):
            raise MDLCodeError(
                f"The model's sample of {n_rows:,} rows needs more than memory_limit allows. Give "
                "the memory_limit that the model was selected with."
            )
        table = sample_table(scan, target, options, n_rows, executor)
        detail = f"The digest of its files matches, over {table.sample.n_table_rows:,} rows."
        return verify_dataset(
            record,
            table.dataset,
            table.source,
            Check("Table", True, detail),
            partial(build_streamed_record, table, executor),
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class _StratifiedTask(SelectionTask):
    """Gives a prefix-code rule other rows to search. Its bound holds for any search."""

    evaluator: LossEvaluator

    def create_evaluator(self, pilot_indices: Int64Array) -> LossEvaluator:
        return self.evaluator


def _prepare_search(
    table: StreamedTable, task: SelectionTask, executor: PartExecutor
) -> tuple[SelectionTask, LossEvaluator | None]:
    """Return the task to search and, if that has other rows, the evaluator of the sample."""
    settings, rule = task.settings, get_rule(task.settings.rule)
    if rule.get_try_bits(task) or explain_sample_certificate(table, settings):
        return task, None
    if (fractions := find_sampling_fractions(table, settings)) is None:
        return task, None
    evaluator = task.create_evaluator(next(rule.list_pilots(task)))
    rows = draw_stratified_rows(table, settings, evaluator.sample, fractions, executor)
    stratified = replace(evaluator, sample=replace(evaluator.sample, all_rows=rows, certified=rows))
    values = {field.name: getattr(task, field.name) for field in fields(task)}
    return _StratifiedTask(**values, evaluator=stratified), evaluator
