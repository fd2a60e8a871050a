"""Runs `select`, `verify` and `evaluate` in memory, or streams the table if it does not fit.

Each imports its modules when called, so that evaluating loads no compiler and arrays no polars.
"""

from collections.abc import Callable, Mapping
from time import monotonic
from typing import TYPE_CHECKING, Any, TypeVar

from mdlcode.errors import MDLCodeError
from mdlcode.model.record import ModelRecord
from mdlcode.options import SelectOptions
from mdlcode.streaming import limits
from mdlcode.tables import ReadOptions
from mdlcode.tables.io.opening import TableTooLargeError

if TYPE_CHECKING:
    from mdlcode.model.evaluation import Evaluation
    from mdlcode.selection.checks import Verification

Result = TypeVar("Result")


def select_record(data: Any, target: Any, options: SelectOptions) -> tuple[ModelRecord, bool]:
    """Return the model, and whether Ctrl-C ended its search. `options` must be checked."""
    from mdlcode.selection.pipeline import run_selection

    start_time = monotonic()

    def stream_table(max_values: int) -> tuple[ModelRecord, bool]:
        from mdlcode.streaming.selection import select_streamed

        return select_streamed(data, target, options, max_values, start_time)

    return _run_within_limit(
        data,
        options.memory_limit,
        options.scheduler,
        lambda max_values: run_selection(data, target, options, max_values),
        stream_table,
    )


def verify_table(
    record: ModelRecord,
    data: Any,
    row_values: tuple[Any, Any, Any],
    read_keywords: Mapping[str, Any],
    memory_limit: str | None,
    scheduler: str | None,
) -> "Verification":
    """Read the table as `select` did. `row_values` are the target, the groups and the weights."""
    from mdlcode.selection.verification import verify_record

    max_values = None if memory_limit is None else limits.find_max_values(data, memory_limit, None)
    if record.settings.streamed_sample_size is not None:
        from mdlcode.streaming.selection import verify_streamed

        return verify_streamed(record, data, *row_values, read_keywords, scheduler, max_values)
    try:
        verification = verify_record(record, data, *row_values, read_keywords, max_values)
    except TableTooLargeError as error:
        raise MDLCodeError(
            f"{error} The model was selected with the table in memory, and so it is verified."
        ) from None
    limits.warn_if_scheduler_is_unused(scheduler)
    return verification


def evaluate_table(
    record: ModelRecord,
    data: Any,
    row_values: tuple[Any, Any, Any],
    read_options: ReadOptions,
    delta: float,
    memory_limit: str | None,
    scheduler: str | None,
) -> "Evaluation":
    """`row_values` are the target, the groups and the weights."""
    from mdlcode.model.evaluation import evaluate_rows
    from mdlcode.model.labelled_reading import read_labelled_rows

    def read_table(max_values: int | None) -> "Evaluation":
        rows, n_unlabelled = read_labelled_rows(record, data, *row_values, read_options, max_values)
        return evaluate_rows(record, rows, n_unlabelled, delta)

    def stream_table(max_values: int) -> "Evaluation":
        from mdlcode.streaming.evaluation import evaluate_streamed

        return evaluate_streamed(
            record, data, row_values, read_options, delta, max_values, scheduler
        )

    return _run_within_limit(data, memory_limit, scheduler, read_table, stream_table)


def _run_within_limit(
    data: Any,
    memory_limit: str | None,
    scheduler: str | None,
    read_table: Callable[[int | None], Result],
    stream_table: Callable[[int], Result],
) -> Result:
    max_values = limits.find_max_values(data, memory_limit, scheduler)
    try:
        result = read_table(max_values)
    except TableTooLargeError:
        pass  # leaving the handler frees the rows that the traceback refers to
    else:
        limits.warn_if_scheduler_is_unused(scheduler)
        return result
    assert max_values is not None
    limits.check_is_streamable(data)
    limits.warn_if_limit_is_too_low(memory_limit)
    return stream_table(max_values)
