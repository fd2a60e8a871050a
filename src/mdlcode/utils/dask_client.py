"""The connection to a Dask scheduler."""

from typing import Any

from mdlcode.errors import MDLCodeError


def connect_to_scheduler(address: str) -> Any:
    """Return a `distributed.Client`, which the caller must close."""
    try:
        from distributed import Client
    except ImportError:
        raise MDLCodeError("A scheduler needs Dask: pip install distributed.") from None
    try:
        return Client(address, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise MDLCodeError(f"Cannot reach a Dask scheduler at {address!r}: {error}") from None
