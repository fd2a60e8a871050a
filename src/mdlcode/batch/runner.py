"""`run` and `plan`: submit the pending tasks to an executor, and save the results."""

import logging
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import closing, suppress
from importlib import import_module
from os import PathLike
from pathlib import Path
from queue import Empty, SimpleQueue
from time import monotonic

from mdlcode.batch.executors import Executor, ExecutorLostError, LocalExecutor
from mdlcode.batch.job import Failure, Job, Result, Success
from mdlcode.batch.jobfile import JobSource, read_jobs
from mdlcode.batch.progress import ProgressReporter
from mdlcode.batch.signals import SignalHandler
from mdlcode.batch.state import RunState
from mdlcode.batch.store import ResultStore
from mdlcode.batch.summary import Summary
from mdlcode.errors import MDLCodeError
from mdlcode.utils.input_guard import guard_inputs
from mdlcode.utils.validation import check_count

MAX_WORKERS = 1024

# One task runs and one is queued, so that no worker idles while a result is saved. More would
# hold more tables in a cluster's memory.
_TASKS_PER_WORKER = 2
# Trades idle CPU time against the delay in noticing new workers or a lost scheduler.
_POLL_INTERVAL_SECONDS = 0.25
# These two trade the freshness of the summary files against the time spent writing them.
_MIN_SUMMARY_INTERVAL_SECONDS = 30
_MAX_SUMMARY_TIME_FRACTION = 0.01

_logger = logging.getLogger("mdlcode")


class Stopped(KeyboardInterrupt):
    """Ctrl-C or SIGTERM ended the run. The finished jobs and `summary` are saved."""

    def __init__(self, summary: Summary, signal: int) -> None:
        super().__init__("the finished jobs are saved; run again to do the rest")
        self.summary = summary
        self.signal = signal


def run(
    jobs: JobSource,
    out: str | PathLike[str],
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    imports: Sequence[str] = (),
    progress: bool | None = None,
) -> Summary:
    """Run the jobs that have no result in `out`. A failed job is reported in the summary.

    Parameters
    ----------
    jobs : the path of a job file, its content as a mapping, or a list of its ``[[job]]`` tables.
    out : the output directory, for the models and the summary.
    workers : the number of concurrent jobs on this machine. By default, one per core.
    scheduler : the address of a Dask scheduler on which to run the jobs.
    imports : modules that register primitives, imported here and in each worker.
    progress : whether to report progress on standard error. By default, only on a terminal.
    """
    if workers is not None:
        if scheduler is not None:
            raise MDLCodeError("Give workers or scheduler, not both: a cluster has its own size.")
        workers = check_count("workers", workers, 1, MAX_WORKERS)
    module_names = _import_modules(imports)
    store = ResultStore(Path(out))
    job_list = _read_jobs_for_store(jobs, store)
    with SignalHandler() as signals, store.hold_lock():
        state = RunState(job_list, store, is_dry_run=False)
        runner = _Runner(state, store, signals, ProgressReporter(progress, len(job_list)))
        try:
            runner.prepare_directory()
            runner.run_pending_tasks(workers, scheduler, module_names)
            signals.defer_until_exit()
        except KeyboardInterrupt:
            signals.defer_until_exit()
            raise Stopped(runner.save_summary(), signals.signal_number) from None
        return runner.save_summary()


def plan(jobs: JobSource, out: str | PathLike[str] | None = None) -> Summary:
    """Report which jobs are done in `out` and which are pending. Nothing is written."""
    store = None if out is None else ResultStore(Path(out))
    state = RunState(_read_jobs_for_store(jobs, store), store, is_dry_run=True)
    state.reuse_displaced_results()
    for name, failure in state.unreadable_jobs.items():
        state.add_result(name, failure)
    return state.build_summary()


def _read_jobs_for_store(source: JobSource, store: ResultStore | None) -> list[Job]:
    """Read the jobs, and check that their outputs replace none of their inputs."""
    with guard_inputs():
        jobs = read_jobs(source)
        if store:
            store.check_output_paths(jobs)
    return jobs


def _import_modules(imports: Sequence[str]) -> list[str]:
    """Import the modules in this process too: validating the grammars may need them."""
    module_names = [imports] if isinstance(imports, str) else list(imports)
    for module_name in module_names:
        try:
            import_module(module_name)
        except ImportError as error:
            raise MDLCodeError(f"Cannot import {module_name!r}: {error}.") from None
    return module_names


def _create_executor(
    n_tasks: int, n_workers: int | None, scheduler: str | None, imports: Sequence[str]
) -> Executor:
    if scheduler is None:
        return LocalExecutor(n_tasks, n_workers, imports)
    from mdlcode.batch.cluster import DaskExecutor

    return DaskExecutor(scheduler, imports)


class _Runner:
    def __init__(
        self,
        state: RunState,
        store: ResultStore,
        signals: SignalHandler,
        progress: ProgressReporter,
    ) -> None:
        self._state = state
        self._store = store
        self._signals = signals
        self._progress = progress
        self._name_by_future: dict[Future[Result], str] = {}
        self._completed_futures: SimpleQueue[Future[Result]] = SimpleQueue()
        self._next_summary_time = 0.0

    def prepare_directory(self) -> None:
        with self._signals.defer_signals():
            self._store.remove_temporary_files()
            self._store.save_history()  # before any result that it counts can be replaced
            self._state.reuse_displaced_results()
            self.save_summary()

    def run_pending_tasks(
        self, n_workers: int | None, scheduler: str | None, imports: Sequence[str]
    ) -> None:
        with self._progress.show_progress(n_completed=len(self._state.result_by_name)):
            for name, failure in self._state.unreadable_jobs.items():
                self._add_result(name, failure)
            if n_tasks := len(self._state.pending_tasks):
                with closing(_create_executor(n_tasks, n_workers, scheduler, imports)) as executor:
                    self._run_on_executor(executor)

    def save_summary(self) -> Summary:
        start_time = monotonic()
        summary = self._state.build_summary()
        self._store.save_history()
        summary.save(self._store.directory)
        interval = (monotonic() - start_time) / _MAX_SUMMARY_TIME_FRACTION
        self._next_summary_time = monotonic() + max(_MIN_SUMMARY_INTERVAL_SECONDS, interval)
        return summary

    def _run_on_executor(self, executor: Executor) -> None:
        try:
            while self._state.pending_tasks or self._name_by_future:
                self._submit_tasks(executor)
                self._wait_for_result()
                if monotonic() > self._next_summary_time:
                    self.save_summary()
        except ExecutorLostError as error:
            _logger.error("%s Finished jobs are saved: run again to do the rest.", error)
        finally:
            self._signals.defer_until_exit()
            for future, name in self._name_by_future.items():
                if future.done() and isinstance(result := _get_result(future), Success):
                    self._add_result(name, result)

    def _submit_tasks(self, executor: Executor) -> None:
        max_submitted = _TASKS_PER_WORKER * executor.get_capacity()
        while self._state.pending_tasks and len(self._name_by_future) < max_submitted:
            with self._signals.defer_signals():
                task = self._state.pending_tasks.popleft()
                future = executor.submit_task(task)
                self._name_by_future[future] = task.job.name
                future.add_done_callback(self._completed_futures.put)

    def _wait_for_result(self) -> None:
        with suppress(Empty):
            future = self._completed_futures.get(timeout=_POLL_INTERVAL_SECONDS)
            with self._signals.defer_signals():
                self._add_result(self._name_by_future.pop(future), _get_result(future))

    def _add_result(self, name: str, result: Result) -> None:
        self._progress.report_result(name, self._state.add_result(name, result))


def _get_result(future: Future[Result]) -> Result:
    if error := future.exception():
        return Failure(f"Could not be started. {type(error).__name__}: {error}")
    return future.result()
