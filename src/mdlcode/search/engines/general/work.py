"""Work accounting that suspends the general engine's searches with an exception."""

from mdlcode.kernels.work_counter import create_work_counter, is_work_exhausted

WORK_PER_BATCH = 20_000  # the interpreter's overhead


class WorkExhaustedError(Exception):
    """The work counter reached its limit."""


class CacheFullError(Exception):
    """The expression cache reached its memory limit."""


class WorkAccount:
    """Charges work to `counter`, which the engine replaces for each solve."""

    def __init__(self) -> None:
        self.counter = create_work_counter(0)

    def charge_work(self, work: float) -> None:
        """Add `work`, and raise at the limit. Call it only where the search can resume."""
        self.counter.used += int(work)
        if is_work_exhausted(self.counter):
            raise WorkExhaustedError
