"""The entry point of the `mdlcode` command: process set-up, error reporting and exit statuses.

Slow imports are inside `main`, where Ctrl-C does not print a traceback.
"""

import atexit
import gc
import io
import os
import sys
from contextlib import suppress

from mdlcode.errors import MDLCodeError

EXIT_BROKEN_PIPE = 1  # as in Typer, which handles the same error inside a command
EXIT_BAD_INPUT = 2
EXIT_INTERRUPTED = 130

# Allocations between garbage collections. Importing Numba creates many long-lived objects, which
# the default threshold scans for about a second. A higher one keeps cyclic garbage for longer.
_GC_THRESHOLD = 200_000
# Trades idle CPU time against the latency of waking a BLAS thread.
_OPENBLAS_SPIN_EXPONENT = "18"


def main() -> None:
    """Run the command line and raise `SystemExit`. Bad input gets a message, not a traceback."""
    try:
        _configure_process()
        _run_command()
    except BaseException as error:
        if _is_caused_by_interrupt(error):
            sys.exit(EXIT_INTERRUPTED)
        if isinstance(error, BrokenPipeError):
            sys.exit(EXIT_BROKEN_PIPE)
        if not isinstance(error, MDLCodeError | OSError | MemoryError):
            raise
        _print_error(error)
        sys.exit(EXIT_BAD_INPUT)
    finally:
        _discard_unwritable_output()


def _configure_process() -> None:
    # Idle OpenBLAS threads spin for 2^28 cycles after loading, which competes with the imports.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", _OPENBLAS_SPIN_EXPONENT)
    gc.set_threshold(_GC_THRESHOLD)
    atexit.register(gc.freeze)  # skips the collection at exit
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # On Windows a redirected stream defaults to a code page that lacks δ and ≤.
            encoding = None if stream.isatty() else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace")


def _run_command() -> None:
    from mdlcode.cli.commands import build_app
    from mdlcode.cli.output import configure_logging
    from mdlcode.utils import input_guard

    configure_logging()
    app = build_app(next(iter(sys.argv[1:]), None))
    try:
        with input_guard.guard_process_inputs():
            app(prog_name="mdlcode")
    except input_guard.OutputIsInputError as error:
        raise MDLCodeError(str(error)) from None
    finally:
        if sys.stdout:
            sys.stdout.flush()  # so that a write error is reported here, not at shutdown


def _is_caused_by_interrupt(error: BaseException | None) -> bool:
    """Search the exception chain: an interrupted import can raise another exception type."""
    while error is not None and not isinstance(error, KeyboardInterrupt | SystemExit):
        error = error.__cause__ or error.__context__
    return isinstance(error, KeyboardInterrupt)


def _print_error(error: Exception) -> None:
    from mdlcode.cli.output import print_text

    message = str(error)
    if isinstance(error, MemoryError):
        message = f"Out of memory. {error}".strip()
    elif isinstance(error, OSError) and error.strerror:
        subject = repr(error.filename) if error.filename else "Input or output failed"
        message = f"{subject}: {error.strerror}."
    with suppress(OSError):
        print_text(f"error: {message}", stderr=True)


def _discard_unwritable_output() -> None:
    """Redirect a failed stream to the null device, or Python reports it again at shutdown."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
