"""Checking a model against the table that it was selected on."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import msgspec

from mdlcode.dataset import Dataset, load_dataset
from mdlcode.dataset.copies import hash_column
from mdlcode.errors import MDLCodeError
from mdlcode.grammar import Grammar, Program, is_built_in_grammar
from mdlcode.grammar.syntax.loader import list_built_in_names
from mdlcode.model.derived_records import promote_candidate, withhold_certificate
from mdlcode.model.labelled_reading import resolve_row_values
from mdlcode.model.rate_constraints import (
    format_constraints,
    list_rate_constraints,
    list_unmet_constraints,
)
from mdlcode.model.reading import read_with_training_formats
from mdlcode.model.record import Candidate, ModelRecord
from mdlcode.options import SelectOptions
from mdlcode.search.engines.registry import list_families
from mdlcode.search.problem import Solution
from mdlcode.selection.checks import Check, Verification, compare_fields
from mdlcode.selection.pipeline import run_task
from mdlcode.selection.record_builder import RecordBuilder, build_record
from mdlcode.selection.rules.base import FamilySolution, RuleResult, SelectionTask
from mdlcode.selection.rules.registry import get_rule
from mdlcode.tables import ColumnFormat, ReadOptions, Source, Table, open_source
from mdlcode.tables.loader import get_target_name
from mdlcode.tables.options import check_read_options
from mdlcode.utils.formatting import format_rounded_up
from mdlcode.version import RECIPE, VERSION


def verify_record(
    record: ModelRecord,
    data: Any,
    target: Any,
    groups: Any,
    sample_weight: Any,
    read_keywords: Mapping[str, Any],
    max_values: int | None = None,
) -> Verification:
    target, options, read_options = resolve_inputs(
        record, target, groups, sample_weight, read_keywords
    )
    expected_names = list(filter(None, [get_target_name(target)]))
    source = open_source(data, read_options, expected_names, max_values)
    dataset = load_dataset(source, target, options, read_options)
    if record.recipe == 1:  # it left no row counter out
        dataset = replace(dataset, excluded={})
    return verify_dataset(record, dataset, source, _check_table(record, dataset), build_record)


def resolve_inputs(
    record: ModelRecord,
    target: Any,
    groups: Any,
    sample_weight: Any,
    read_keywords: Mapping[str, Any],
) -> tuple[Any, SelectOptions, ReadOptions]:
    """Return the target and the options of training, overridden by those that are given."""
    if not 1 <= record.recipe <= RECIPE:
        raise MDLCodeError(
            f"This model's code was built by recipe {record.recipe}, and mdlcode {VERSION} has "
            f"recipe {RECIPE}. It still predicts. To verify it, use mdlcode {record.written_by}."
        )
    settings, target = record.settings, resolve_row_values(record, "target", target)
    check_read_options(read_keywords)
    overrides = {name: value for name, value in read_keywords.items() if value is not None}
    options = settings.to_options(
        groups=resolve_row_values(record, "groups", groups),
        sample_weight=resolve_row_values(record, "sample_weight", sample_weight),
    )
    return target, options, msgspec.structs.replace(settings.read_options, **overrides)


def verify_dataset(
    record: ModelRecord,
    dataset: Dataset,
    source: Source,
    table_check: Check,
    record_builder: RecordBuilder,
) -> Verification:
    checks, settings = [table_check], record.settings
    if table_check.passed:
        dataset = replace(dataset, seed=settings.seed, output_type=settings.loss.output_type)
        grammar = Grammar(settings.grammar, settings.grammar_texts)
        task = SelectionTask(dataset, grammar, settings, record.recipe)
        try:
            checks += _generate_checks(record, task, source, record_builder)
        except MDLCodeError as error:
            checks.append(
                Check("Codeword", False, f"The rebuilt code does not fit the program. {error}")
            )
    return summarise_checks(record, checks)


def summarise_checks(record: ModelRecord, checks: list[Check]) -> Verification:
    return Verification(
        all(check.passed for check in checks), checks, list(_list_unchecked(record))
    )


def _check_table(record: ModelRecord, dataset: Dataset) -> Check:
    n_rows, expected_rows = dataset.rows.n_rows, record.n_rows + record.n_pilot_rows
    if dataset.digest == record.digest:
        detail = f"Its digest matches, over {n_rows:,} labelled rows."
        return compare_fields("Table", detail, record, dataset, "n_unlabelled")
    cause = "a value, a column or the order of the rows differs"
    if n_rows != expected_rows:
        cause = f"it has {n_rows:,} labelled rows, not {expected_rows:,}"
    return Check("Table", False, f"This is not the table that the model came from: {cause}.")


def _generate_checks(
    record: ModelRecord, task: SelectionTask, source: Source, record_builder: RecordBuilder
) -> Iterator[Check]:
    yield _check_grammar(task.grammar)
    if task.constraints:
        violations = list(task.constraints.find_violations(record.program, task.dataset.rows.table))
        faults = "; ".join(violation.description for violation in violations)
        yield Check(
            "Limits",
            not faults,
            f"The program breaks them: {faults}."
            if faults
            else "The program keeps every stated limit.",
        )
    actual = _rebuild_record(record, task, record_builder)
    # Format 1 stored none of these.
    new_fields = (
        ""
        if record.recipe == 1
        else " n_groups weight_cap group_column rates time_range interval_radius class_counts"
    )
    detail = f"It was rebuilt from the grammar and {actual.n_pilot_rows:,} pilot rows."
    checks = [compare_fields("Code", detail, record, actual, "n_pilot_rows left_out try_bits")]
    detail = f"Its {record.length_bits:,} bits decode to the program."
    if actual.try_bits:
        detail = "Every try was run again, and they give the same program and codeword."
    fields = "program family codeword length_bits token_bits"
    checks.append(compare_fields("Codeword", detail, record, actual, fields))
    checks.append(_check_formats(record, actual, source, task.dataset.read_options))
    detail = f"The program's loss is {actual.tally.loss:,.10g} on {actual.n_rows:,} certified rows."
    checks.append(
        compare_fields(
            "Errors",
            detail,
            record,
            actual,
            "n_errors n_rows n_unlabelled tally outcomes" + new_fields,
        )
    )
    detail = f"{format_rounded_up(actual.bound)} follows from them at delta = {record.delta:g}."
    checks.append(
        compare_fields("Bound", detail, record, actual, "charged_bits n_branches objective bound")
    )
    detail = "The figures of each of its programs follow likewise."
    checks.append(compare_fields("Frontier", detail, record, actual, "frontier families"))
    if (constraints := list_rate_constraints(record.settings)) and not record.withheld:
        unmet = list_unmet_constraints(record.settings, actual.guarantees)
        verdict = "are not certified" if unmet else "are certified"
        detail = f"The limits {format_constraints(unmet or constraints)} {verdict}."
        checks.append(Check("Rates", not unmet, detail))
    yield from checks
    if (
        actual.try_bits
        and record.written_by != VERSION
        and not all(check.passed for check in checks)
    ):
        yield Check(
            "Release", False, f"The search may have changed since. Use mdlcode {record.written_by}."
        )


def _check_grammar(grammar: Grammar) -> Check:
    if grammar.name not in list_built_in_names():
        return Check(
            "Grammar", True, f"It is the custom grammar {grammar.name!r}, which the file holds."
        )
    if is_built_in_grammar(grammar.name, grammar.texts):
        return Check("Grammar", True, f"It is the built-in grammar {grammar.name!r}.")
    return Check(
        "Grammar",
        False,
        f"The file calls it {grammar.name!r}, but its rules are not the built-in ones.",
    )


def _rebuild_record(
    record: ModelRecord, task: SelectionTask, record_builder: RecordBuilder
) -> ModelRecord:
    """Compute every figure of `record` again, from the table."""
    rule = get_rule(record.settings.rule)
    if rule.get_try_bits(task):
        # The bound rests on how the program was chosen, so the choice is made again.
        actual, _ = run_task(task, record_builder=record_builder)
        programs = [candidate.program for candidate in actual.frontier]
        if not record.is_holdout and record.program in programs:
            actual = promote_candidate(actual, programs.index(record.program))
    else:
        evaluator = task.create_evaluator(next(rule.list_pilots(task)))
        selected = _restore_solution(task, record, evaluator.code.decode(record.codeword))
        frontier, families = (
            [_restore_solution(task, candidate, candidate.program) for candidate in candidates]
            for candidates in (record.frontier, record.families)
        )
        actual = record_builder(
            task, rule, RuleResult(evaluator, selected, frontier, families, False)
        )
    if record.recipe == 1:
        frontier_figures = [
            msgspec.structs.replace(item, evidence=None) for item in actual.frontier
        ]
        actual = msgspec.structs.replace(actual, frontier=frontier_figures)
    return withhold_certificate(actual, record.withheld) if record.withheld else actual


def _restore_solution(
    task: SelectionTask, stored: Candidate | ModelRecord, program: Program
) -> FamilySolution:
    """Return `program` as a search would. Only its tokens and branches are read afterwards."""
    families = [family for family in list_families(task.grammar) if family.name == stored.family]
    if not families:
        raise MDLCodeError(f"The grammar has no family {stored.family!r}.")
    branch_counts = [family.pattern.count_branches(program.tokens) for family in families]
    n_branches = stored.n_branches if stored.n_branches in branch_counts else branch_counts[0]
    return FamilySolution(Solution(0, 0, n_branches, program.tokens), families[0])


def _check_formats(
    record: ModelRecord, actual: ModelRecord, source: Source, read_options: ReadOptions
) -> Check:
    """Check that `predict` reads this table's values as they were read for the certificate."""

    def read_table(model: ModelRecord) -> Table:
        formats_only = msgspec.structs.replace(
            record, column_formats=model.column_formats, profiles={}
        )
        return next(read_with_training_formats(formats_only, source, read_options))[1]

    stored_table, actual_table = read_table(record), read_table(actual)
    for name in record.program.columns:
        stored, own = (model.column_formats.get(name, ColumnFormat()) for model in (record, actual))
        if (
            _is_contradiction(stored, own, read_options)
            or (hash_column(stored_table[name]) != hash_column(actual_table[name])).any()
        ):
            return Check(
                "Formats",
                False,
                f"The file stores another format for {name!r} than this table has. If the table "
                "is a copy in another format, state that with --decimal or --dayfirst.",
            )
    return Check("Formats", True, "The stored number and date formats are the table's.")


def _is_contradiction(stored: ColumnFormat, own: ColumnFormat, read_options: ReadOptions) -> bool:
    """Return whether the table's own values rule out the stored decimal mark or date order."""
    is_other_mark = own.decimal not in (None, stored.decimal or ".")
    is_other_order = {stored.dayfirst, own.dayfirst} == {False, True}
    return (is_other_mark and read_options.decimal is None) or (
        is_other_order and read_options.dayfirst is None
    )


def _list_unchecked(record: ModelRecord) -> Iterator[str]:
    yield "That the program is optimal, or what the file says of the search and its lower bound."
    yield "That the grammar, the options and the seed were chosen before these rows were seen."
    if isinstance(record.settings.pilot, list):
        yield (
            "That the pilot's rows, which the user listed and which were not drawn at random, were "
            "chosen without looking at any row."
        )
    yield (
        "That the rows or units are independent, and that new ones come from the same distribution."
    )
