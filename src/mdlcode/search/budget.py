"""The work or time limit of a search, and the supervisor that enforces it."""

import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from math import inf
from typing import NamedTuple

from mdlcode.kernels.jit import read_search_clock
from mdlcode.kernels.work_counter import (
    UNLIMITED_WORK,
    StopReason,
    WorkCounter,
    create_work_counter,
    stop_work,
)
from mdlcode.search.config import TUNING

_POLL_INTERVAL_SECONDS = 0.01  # precision of deadlines against wake-ups of the supervisor
_CANCEL_TIMEOUT_SECONDS = 0.7  # response to Ctrl-C against the chance to get the last incumbent
_WORK_PER_SECOND = 500_000_000  # only paces the scheduler under a time limit


@dataclass
class _Status:
    """What a budget shares with its children."""

    is_interrupted: bool = False
    activity: str = "Preparing conditions"


class _Allocation(NamedTuple):
    work_counter: WorkCounter
    deadline: float = inf


class Budget:
    """Counted work, which gives the same result on any machine, unless `seconds` is given."""

    def __init__(self, seconds: float | None = None, n_threads: int = 1) -> None:
        self.n_threads = n_threads
        self.seconds = seconds
        self._status = _Status()
        self._children: list[Budget] = []
        self._fixed_counters: list[WorkCounter] = []
        self._total_work: float = TUNING.default_work
        self._completed_work = 0
        self._start_time = read_search_clock()
        self._current = _Allocation(create_work_counter(0))

    @property
    def is_limited(self) -> bool:
        return self.seconds != inf

    @property
    def is_timed(self) -> bool:
        return self.seconds is not None and self.is_limited

    @property
    def expected_work(self) -> float:
        return self._total_work if self.seconds is None else self.seconds * _WORK_PER_SECOND

    @property
    def interrupted(self) -> bool:
        return self._status.is_interrupted

    @property
    def activity(self) -> str:
        return self._status.activity

    @activity.setter
    def activity(self, activity: str) -> None:
        self._status.activity = activity

    def create_child(self, fraction: float) -> "Budget":
        """Return `fraction` of the total, starting now, for one thread. Its work counts here."""
        fraction = max(fraction, 0)
        seconds = self.seconds if self.seconds is None else fraction and fraction * self.seconds
        child = Budget(seconds, self.n_threads)
        child._status, child._total_work = self._status, max(fraction * self._total_work, 1)
        self._children.append(child)
        return child

    def count_used_work(self) -> int:
        own_work = self._completed_work + int(self._current.work_counter.used)
        return own_work + sum(child.count_used_work() for child in self._children)

    def scale_to_problem(self, n_words: int, multiplier: float = 1) -> None:
        """Set the total work for `n_words` of packed conditions."""
        self._total_work = multiplier * TUNING.default_work + TUNING.work_per_word * n_words

    def is_expired(self) -> bool:
        """Return whether uncounted work must stop too: after Ctrl-C or the time limit."""
        return self.interrupted or (self.seconds is not None and self.get_used_fraction() >= 1)

    def get_used_fraction(self) -> float:
        if self.interrupted:
            return 1
        if self.seconds is None:
            return min(self.count_used_work() / self._total_work, 1)
        return (read_search_clock() - self._start_time) / self.seconds if self.seconds else 1

    def create_work_counter(self, share: float, until: float = 1) -> WorkCounter:
        """Allocate `share` of the budget that remains before the used fraction reaches `until`."""
        fraction = share * max(until - self.get_used_fraction(), 0)
        self._completed_work += int(self._current.work_counter.used)
        if self.seconds is None or not fraction:
            self._current = _Allocation(create_work_counter(fraction * self._total_work))
        else:
            deadline = read_search_clock() + fraction * self.seconds
            self._current = _Allocation(create_work_counter(UNLIMITED_WORK), deadline)
        return self._current.work_counter

    def create_fixed_work_counter(self, work: float) -> WorkCounter:
        """Allocate `work` units outside the budget, in any thread. Ctrl-C still cancels them."""
        self._fixed_counters.append(work_counter := create_work_counter(work))
        if self.interrupted:
            stop_work(work_counter, StopReason.CANCELLED)
        return work_counter

    def run_supervised(self, job: Callable[[], object], on_poll: Callable[[], object]) -> None:
        """Run `job` in another thread, while this one enforces deadlines and receives Ctrl-C."""
        errors: list[BaseException] = []
        finished = threading.Event()

        def run_job() -> None:
            try:
                job()
            except BaseException as error:
                errors.append(error)
            finally:
                finished.set()

        threading.Thread(target=run_job, daemon=True).start()
        try:
            while not finished.wait(_POLL_INTERVAL_SECONDS):
                self._cancel_allocations(read_search_clock())
                on_poll()
        except BaseException as error:
            self._status.is_interrupted = True
            self._cancel_allocations(inf)
            finished.wait(_CANCEL_TIMEOUT_SECONDS)
            if not isinstance(error, KeyboardInterrupt):
                raise
        if errors:
            raise errors[0]

    def _cancel_allocations(self, max_deadline: float) -> None:
        for work_counter, deadline in self._generate_allocations():
            if deadline <= max_deadline:
                stop_work(work_counter, StopReason.CANCELLED)

    def _generate_allocations(self) -> Iterator[_Allocation]:
        yield self._current
        yield from map(_Allocation, self._fixed_counters)
        for child in self._children:
            yield from child._generate_allocations()
