"""From a raw table to a certified program."""

from time import monotonic
from typing import Any

from mdlcode.dataset import load_dataset
from mdlcode.model.record import ModelRecord
from mdlcode.options import SelectOptions
from mdlcode.search.engines.registry import list_families
from mdlcode.search.precompile import precompile_families
from mdlcode.selection.record_builder import RecordBuilder, build_record
from mdlcode.selection.resolution import create_task
from mdlcode.selection.rules.base import Resources, SelectionTask
from mdlcode.selection.rules.registry import get_rule
from mdlcode.utils.progress import Progress
from mdlcode.utils.threads import resolve_thread_count


def run_selection(
    data: Any, target: Any, options: SelectOptions, max_values: int | None = None
) -> tuple[ModelRecord, bool]:
    """Return the model, and whether Ctrl-C ended its search. `options` must be checked."""
    start_time = monotonic()
    task = create_task(load_dataset(data, target, options, max_values=max_values), options)
    seconds = get_search_seconds(options.time_limit, start_time)
    return run_task(task, seconds, options.n_jobs, options.progress)


def get_search_seconds(time_limit: float | None, start_time: float) -> float | None:
    """However long the reading took, the search gets half of `time_limit`."""
    if time_limit is None:
        return None
    return max(time_limit - (monotonic() - start_time), time_limit / 2)


def run_task(
    task: SelectionTask,
    seconds: float | None = None,
    n_jobs: int | None = None,
    show_progress: bool | None = None,
    record_builder: RecordBuilder = build_record,
) -> tuple[ModelRecord, bool]:
    rule, n_threads = get_rule(task.settings.rule), resolve_thread_count(n_jobs)
    with Progress(show_progress) as progress:
        precompile_families(list_families(task.grammar), n_threads)
        result = rule.select_program(task, Resources(seconds, n_threads, progress))
    return record_builder(task, rule, result), result.is_interrupted
