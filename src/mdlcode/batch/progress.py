"""Progress on standard error: a bar on a terminal, and otherwise one line per job."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from mdlcode.batch.job import Failure, StoredResult
from mdlcode.utils.formatting import format_rounded_up
from mdlcode.utils.terminal import escape_control_characters

# Jobs can take minutes, so the remaining time is estimated over a long window.
_SPEED_WINDOW_SECONDS = 3600

_logger = logging.getLogger("mdlcode")


class ProgressReporter:
    """If `is_enabled` is None, progress is shown only when standard error is a terminal."""

    def __init__(self, is_enabled: bool | None, n_jobs: int) -> None:
        self._is_terminal = bool(sys.stderr and sys.stderr.isatty())
        self._is_enabled = self._is_terminal if is_enabled is None else is_enabled
        self._n_jobs = n_jobs
        self._n_completed = self._n_failed = 0
        self._bar: Any = None

    @contextmanager
    def show_progress(self, n_completed: int) -> Iterator[None]:
        self._n_completed = n_completed
        if not (self._is_enabled and self._is_terminal and n_completed < self._n_jobs):
            yield
            return
        self._bar = _create_bar()
        self._bar.add_task("jobs", total=self._n_jobs, completed=n_completed)
        _logger.addFilter(self._redirect_log_record)
        try:
            with self._bar:
                yield
        finally:
            _logger.removeFilter(self._redirect_log_record)

    def report_result(self, name: str, result: StoredResult | Failure) -> None:
        self._n_completed += 1
        if self._bar is not None:
            self._bar.advance(0)
            if isinstance(result, Failure):
                self._n_failed += 1
                self._bar.update(0, description=f"jobs, [red]{self._n_failed:,} failed")
                self._print_line(_format_result(name, result))
        elif self._is_enabled:
            count = f"{self._n_completed:>{len(str(self._n_jobs))}}/{self._n_jobs}"
            self._print_line(f"[{count}] {_format_result(name, result)}")

    def _redirect_log_record(self, record: logging.LogRecord) -> bool:
        """Print a log record above the bar, and drop it from the usual handlers."""
        self._print_line(record.getMessage())
        return False

    def _print_line(self, line: str) -> None:
        line = escape_control_characters(line)
        with suppress(OSError):  # a closed log must not end the run
            if self._bar is not None:
                self._bar.console.out(line, highlight=False)
            elif sys.stderr:
                print(line, file=sys.stderr, flush=True)


def _format_result(name: str, result: StoredResult | Failure) -> str:
    if isinstance(result, Failure):
        return f"failed  {name}: {' '.join(result.cause.split())}"
    bound = format_rounded_up(result.metrics.bound or 0)
    return f"done    {name}: bound {bound}, {result.seconds:.2f} s"


def _create_bar() -> Any:
    from rich import console, progress

    return progress.Progress(
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TextColumn("{task.description}"),
        progress.TimeElapsedColumn(),
        progress.TimeRemainingColumn(),
        console=console.Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        refresh_per_second=4,
        speed_estimate_period=_SPEED_WINDOW_SECONDS,
    )
