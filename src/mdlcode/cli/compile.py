"""`mdlcode compile`: fill the cache of compiled kernels."""

from typing import Annotated

import typer

from mdlcode.cli.output import print_text
from mdlcode.errors import MDLCodeError

_STREAM_CODES_SCRIPT = """
from mdlcode.coding.workbench.streams.precompile import compile_stream_kernels
compile_stream_kernels()
"""
_ONLINE_SCRIPT = """
from mdlcode.online import WeightedMajority
WeightedMajority(20_000).update(np.zeros(20_000, bool), True)
"""


def command(
    n_jobs: Annotated[
        int, typer.Option("--n-jobs", help="Processes to use. -1 is one for each core.")
    ] = -1,
) -> None:
    """Compile every kernel for this machine now, so that no later run waits for it."""
    from mdlcode.kernels.jit import get_cache_directory
    from mdlcode.search import precompile
    from mdlcode.utils.threads import resolve_thread_count

    if (directory := get_cache_directory()) is None:
        raise MDLCodeError("There is no writable cache directory. Set NUMBA_CACHE_DIR to one.")
    print_text("Compiling. This takes up to a minute.", stderr=True)
    other_jobs = [precompile.CompileJob(text, 3) for text in (_STREAM_CODES_SCRIPT, _ONLINE_SCRIPT)]
    jobs = [*precompile.SEARCH_JOBS, *other_jobs]
    if not precompile.run_compile_jobs(jobs, resolve_thread_count(n_jobs)):
        raise MDLCodeError(
            "A compiling process failed. Run again with --n-jobs 1 if memory is short. "
            "Missing kernels are compiled on first use."
        )
    precompile.mark_default_search_compiled()
    print_text(f"The compiled kernels are in {directory}")
