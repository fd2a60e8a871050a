"""The `mdlcode` executable, also run as ``python -m mdlcode``."""

import atexit
import os

from mdlcode.cli.app import main


def run_and_exit() -> None:
    """Run the command line, and end the process without unloading its modules, which is slow."""
    exit_status = 1  # as for an uncaught exception
    # Exit handlers run in reverse order, so those that libraries register still run.
    atexit.register(lambda: os._exit(exit_status))
    try:
        main()  # flushes the standard streams
    except SystemExit as system_exit:
        exit_status = int(system_exit.code or 0)


if __name__ == "__main__":
    run_and_exit()
