"""Execution of one task inside a worker: selection, then evaluation on a test table or on folds."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import msgspec

from mdlcode.api import Selection, select
from mdlcode.batch.evaluation import cross_validate, evaluate_on_test_table
from mdlcode.batch.hashing import has_hash
from mdlcode.batch.job import BoundInputs, Job, JobMetrics, Success, Task
from mdlcode.batch.options import SELECT_DEFAULTS, to_select_keywords
from mdlcode.errors import MDLCodeError
from mdlcode.grammar import Grammar
from mdlcode.kernels.jit import read_search_clock
from mdlcode.model.file import to_json

# Its records are about compilation on this machine, not about the job.
_KERNEL_LOGGER_NAME = "mdlcode.kernels"


def execute_task(task: Task, n_threads: int) -> Success:
    job, start_time = task.job, read_search_clock()
    _check_tables_unchanged(task)
    keywords = _build_keywords(job, n_threads)
    with _capture_warnings() as warnings:
        selection = select(job.data, job.target, **keywords)
        estimates = (
            {}
            if job.test is None
            else evaluate_on_test_table(selection, job.test, keywords.get("memory_limit"))
        )
    if job.folds is not None:
        with _capture_warnings():  # discarded, since each fold repeats those above
            estimates |= cross_validate(selection, job.data, job.folds, keywords)
    _check_tables_unchanged(task)
    bound_inputs = BoundInputs(
        table_digest=selection.digest,
        loss=msgspec.to_builtins(selection.settings.loss),
        statistics=msgspec.to_builtins(selection.tally),
        charged_bits=selection.charged_bits,
    )
    metrics = _build_metrics(selection, warnings, estimates)
    return Success(to_json(selection), metrics, bound_inputs, read_search_clock() - start_time)


def _build_keywords(job: Job, n_threads: int) -> dict[str, Any]:
    keywords = to_select_keywords(job.options) | {
        "grammar": _load_grammar(job.grammar, tuple(job.grammar_texts.items())),
        "n_jobs": n_threads,
        "progress": False,
    }
    if job.memory_limit and "memory_limit" in SELECT_DEFAULTS:
        # The supervisor enforces the limit. `select` gets it too, so that it can stream the table.
        keywords["memory_limit"] = f"{job.memory_limit / 1000:f} KB"
    return keywords


@lru_cache(maxsize=32)
def _load_grammar(name: str, texts: tuple[tuple[str, str], ...]) -> Grammar:
    return Grammar(name, dict(texts))


def _build_metrics(
    selection: Selection, warnings: list[str], estimates: dict[str, Any]
) -> JobMetrics:
    return JobMetrics(
        family=selection.family,
        length_bits=selection.length_bits,
        n_branches=selection.n_branches,
        n_errors=selection.n_errors,
        n_rows=selection.n_rows,
        bound=selection.bound,
        objective=selection.objective,
        optimal=selection.optimal,
        program=str(selection.program),
        notes=" ".join(dict.fromkeys([*warnings, *selection.notes])) or None,
        **estimates,
    )


class _WarningCollector(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.messages: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        if not record.name.startswith(_KERNEL_LOGGER_NAME):
            self.messages.append(record.getMessage())


@contextmanager
def _capture_warnings() -> Iterator[list[str]]:
    """Collect warnings for the summary, since a worker's standard error is not shown."""
    logger, collector = logging.getLogger("mdlcode"), _WarningCollector()
    logger.addHandler(collector)
    try:
        yield collector.messages
    finally:
        logger.removeHandler(collector)


def _check_tables_unchanged(task: Task) -> None:
    """A result must never be stored under the hash of different content."""
    for path, expected_hash in task.hash_by_path.items():
        if not has_hash(path, expected_hash):
            raise MDLCodeError(
                f"{path!r} changed during the run. Run again to use its new content."
            )
