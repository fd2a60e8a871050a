"""From a rule's result on the sample to a model that is certified on the whole table."""

from dataclasses import replace as replace_fields

import numpy as np
from msgspec.structs import replace

from mdlcode.dataset import LabelledRows, Sample
from mdlcode.dataset.copies import find_original_ids
from mdlcode.dataset.row_values import read_row_values
from mdlcode.dataset.weights import read_weight_values
from mdlcode.errors import MDLCodeError
from mdlcode.model.rate_constraints import list_rate_constraints
from mdlcode.model.record import ModelRecord
from mdlcode.model.settings import Settings
from mdlcode.selection.record_builder import assemble_record, build_record, certify_candidates
from mdlcode.selection.rules.base import RuleResult, SelectionRule, SelectionTask
from mdlcode.streaming.counting import CountingPass, TableCounts
from mdlcode.streaming.executors import PartExecutor
from mdlcode.streaming.row_reader import RowReader
from mdlcode.streaming.table import StreamedTable
from mdlcode.streaming.tally import ProgramCounter
from mdlcode.tables import Labels, Table


def build_streamed_record(
    table: StreamedTable,
    executor: PartExecutor,
    task: SelectionTask,
    rule: SelectionRule,
    result: RuleResult,
) -> ModelRecord:
    # What the search proved, it proved of the sample.
    result = result._replace(**RuleResult._field_defaults)
    n_rows, n_table_rows = table.source.n_rows, table.sample.n_table_rows
    note = f"The table was streamed: the search saw {n_rows:,} of its {n_table_rows:,} rows"
    if reason := explain_sample_certificate(table, task.settings):
        record = build_record(task, rule, result)
        note += f", and the certificate counts only those, because {reason}."
    else:
        record = _count_all_rows(table, executor, task, rule, result)
        note += ". The objective is that of this sample, and the certificate counts all rows."
    return replace(record, digest=table.scan.digest, notes=[*record.notes, note])


def create_row_reader(table: StreamedTable, settings: Settings, sample: Sample) -> RowReader:
    rows, constant_weight = sample.all_rows, None
    if isinstance(name := settings.sample_weight, str) and sample.weight_cap is None:
        has_label = table.dataset.has_label
        column = read_row_values(
            "sample_weight", name, table.source, settings.read_options, has_label
        )
        constant_weight = float(read_weight_values(column)[0])
    classes = rows.labels.values if rows.values is None else None
    return RowReader(
        settings, dict(rows.table.column_formats), classes, sample.weight_cap, constant_weight
    )


def explain_sample_certificate(table: StreamedTable, settings: Settings) -> str | None:
    if table.request.group_column is not None:
        return f"the rows of one {table.request.group_column!r} must be in memory together"
    if list_rate_constraints(settings):
        return "a rate constraint is tested on the rows that choose the threshold"
    return None


def _count_all_rows(
    table: StreamedTable,
    executor: PartExecutor,
    task: SelectionTask,
    rule: SelectionRule,
    result: RuleResult,
) -> ModelRecord:
    sample, loss, settings = result.evaluator.sample, result.evaluator.loss, task.settings
    if sample.copies is not None:
        raise _make_copies_error()
    candidates = certify_candidates(task, rule, result)
    counters = [ProgramCounter(program, loss, sample) for program in candidates]
    reader = create_row_reader(table, settings, sample)
    pilot_positions = table.positions[sample.pilot_indices]
    counts = CountingPass(
        table.scan, reader, counters, sample.vocabulary, _list_class_rows(table), pilot_positions
    ).count_table(executor)
    _check_no_copies(table, counts, reader, list(sample.vocabulary.columns))
    for counter, tally in zip(counters, counts.tallies, strict=True):
        candidate = candidates[counter.program]
        assert candidate.evidence is not None
        evidence = counter.update_evidence(candidate.evidence, tally, settings)
        bound = loss.compute_bound(evidence.tally, evidence.charged_bits, settings.delta)
        candidates[counter.program] = replace(
            candidate,
            n_errors=evidence.tally.n_errors,
            loss=evidence.tally.loss,
            objective=candidate.objective if rule.objective_name else bound,
            bound=bound,
            evidence=evidence,
        )
    dataset = replace_fields(task.dataset, n_unlabelled_in_table=counts.n_unlabelled)
    record = assemble_record(replace_fields(task, dataset=dataset), rule, result, candidates)
    return replace(record, n_rows=record.tally.n_rows, n_groups=record.tally.n_rows)


def _list_class_rows(table: StreamedTable) -> LabelledRows:
    codes, rows = np.flatnonzero(table.count_classes()), table.dataset.rows
    values = None if rows.values is None else np.zeros(len(codes))
    return LabelledRows(Table({}, len(codes)), Labels(codes, rows.labels.values), values=values)


def _check_no_copies(
    table: StreamedTable, counts: TableCounts, reader: RowReader, names: list[str]
) -> None:
    rows, _ = reader.read_rows(table.scan.wrap_frame(counts.copy_probe.frame), names)
    if find_original_ids(rows, names, table.sample.n_table_rows) is not None:
        raise _make_copies_error()


def _make_copies_error() -> MDLCodeError:
    return MDLCodeError(
        "Many rows are exact copies of others, which is implausible for independent rows. The "
        "bound for such a table needs all rows in memory. Remove the copies, name the column that "
        "identifies each original with groups (--groups), or raise memory_limit."
    )
