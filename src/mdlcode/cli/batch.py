"""`mdlcode batch`: many selections from one job file."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mdlcode.cli.output import print_json, print_text
from mdlcode.cli.table_options import Json
from mdlcode.errors import MDLCodeError
from mdlcode.utils.terminal import escape_control_characters

if TYPE_CHECKING:
    from mdlcode.batch import Summary

EXIT_INCOMPLETE = 1
EXIT_SIGNAL_BASE = 128  # plus the signal's number, as shells report it


def command(
    jobs: Annotated[Path, typer.Argument(help="A TOML file of jobs.")],
    output_directory: Annotated[
        Path | None,
        typer.Option("--out", metavar="DIR", help="The directory for the models and the summary."),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Validate the file and list its jobs. Write nothing.")
    ] = False,
    workers: Annotated[
        int | None, typer.Option(help="The number of concurrent jobs. By default, one per core.")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run the jobs on this Dask cluster.")
    ] = None,
    quiet: Annotated[bool, typer.Option("--quiet", help="Show no progress.")] = False,
    as_json: Json = False,
) -> None:
    """Run many selections. A second run does only what is missing or has changed."""
    if output_directory is None and not dry_run:
        raise MDLCodeError("Give an output directory with --out, or use --dry-run.")

    from mdlcode import batch

    if dry_run or output_directory is None:
        summary = batch.plan(jobs, output_directory)
        has_failures = any(row.status == "failed" for row in summary.jobs)
        exit_status = EXIT_INCOMPLETE if has_failures else 0
    else:
        try:
            summary = batch.run(
                jobs, output_directory, workers=workers, scheduler=scheduler, progress=not quiet
            )
            exit_status = 0 if summary.ok else EXIT_INCOMPLETE
        except batch.Stopped as stopped:
            print_text("Stopped. Finished jobs are kept: run again to do the rest.", stderr=True)
            summary, exit_status = stopped.summary, EXIT_SIGNAL_BASE + stopped.signal
    if as_json:
        print_json(summary.to_dict())
    else:
        print_text(_format_job_table(summary) if dry_run else summary)
    raise typer.Exit(exit_status)


def _format_job_table(summary: "Summary") -> str:
    rows = [["name", "status", "data", "target", "grammar", "options"]]
    for job in summary.jobs:
        details = job.cause or " ".join(f"{key}={value}" for key, value in job.options.items())
        fields = (job.name, job.status, Path(job.data).name, job.target, job.grammar, details)
        rows.append(list(map(escape_control_characters, fields)))  # before measuring the widths
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
