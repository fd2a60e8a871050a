"""Handling of SIGINT and SIGTERM: both stop a run, but not in the middle of a write."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self


class SignalHandler:
    """Raises `KeyboardInterrupt` on either signal. It has no effect outside the main thread."""

    def __init__(self) -> None:
        self.signal_number: int = signal.SIGINT
        self._is_deferring = False
        self._has_received_signal = False

    def __enter__(self) -> Self:
        is_main_thread = threading.current_thread() is threading.main_thread()
        signal_numbers = (signal.SIGINT, signal.SIGTERM) if is_main_thread else ()
        self._previous_handlers = {
            number: signal.signal(number, self._handle_signal) for number in signal_numbers
        }
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._previous_handlers.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)

    @contextmanager
    def defer_signals(self) -> Iterator[None]:
        """Delay the `KeyboardInterrupt` until the end of the block."""
        self._is_deferring = True
        try:
            yield
        finally:
            self._is_deferring = False
        if self._has_received_signal:
            raise KeyboardInterrupt

    def defer_until_exit(self) -> None:
        """Let no signal interrupt the final writes."""
        self._is_deferring = True

    def _handle_signal(self, number: int, _frame: object) -> None:
        self.signal_number, self._has_received_signal = number, True
        if not self._is_deferring:
            raise KeyboardInterrupt
