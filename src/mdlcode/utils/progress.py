"""A progress bar on standard error, for long searches."""

import sys
import time
from typing import Any, Self

_DELAY_SECONDS = 1  # shorter searches show no bar


class Progress:
    """Shown if `enabled` is true or, where it is None, if standard error is a terminal."""

    def __init__(self, enabled: bool | None) -> None:
        self._enabled = bool(sys.stderr and sys.stderr.isatty()) if enabled is None else enabled
        self._started = time.monotonic()
        self._bar: Any = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.stop()

    def update(self, activity: str, fraction: float) -> None:
        """Redraw the bar. A `fraction` of 0 means that the total is unknown."""
        if not self._enabled or time.monotonic() < self._started + _DELAY_SECONDS:
            return
        if self._bar is None:
            from rich import console, progress

            self._bar = progress.Progress(
                progress.TextColumn("{task.description}", markup=False),
                progress.BarColumn(),
                progress.TimeElapsedColumn(),
                progress.TextColumn("Ctrl-C keeps the best so far"),
                console=console.Console(stderr=True),
                transient=True,
                redirect_stdout=False,
            )
            self._bar.add_task(activity, total=None)
            self._bar.start()
        self._bar.update(0, description=activity, total=1 if fraction else None, completed=fraction)
