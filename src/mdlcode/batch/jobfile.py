"""Reading of a job file, or its equivalent in Python, into a list of validated jobs."""

import tomllib
from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from mdlcode.batch.job import Job
from mdlcode.batch.job_entry import MAX_JOBS, JobEntry, describe_unknown_key
from mdlcode.batch.names import normalise_name
from mdlcode.batch.options import JOB_KEYS
from mdlcode.errors import MDLCodeError
from mdlcode.utils.input_guard import record_input

JobSource = str | PathLike[str] | Mapping[str, Any] | Iterable[Mapping[str, Any]]

_MAX_ERRORS_SHOWN = 10


def read_jobs(source: JobSource) -> list[Job]:
    """Expand and validate a job file, its content as a mapping, or a list of ``[[job]]`` tables.

    No data file is opened. One exception reports the first error of each ``[[job]]``.

    >>> jobs = read_jobs([{"data": "churn.csv", "target": "left", "seed": [1, 2]}])
    >>> [job.name for job in jobs]
    ['churn-seed=1', 'churn-seed=2']
    """
    if isinstance(source, str | PathLike):
        document, base_directory = _read_toml(Path(source)), Path(source).absolute().parent
    else:
        document = source if isinstance(source, Mapping) else {"job": list(source)}
        base_directory = Path.cwd()
    defaults, entries = _split_document(document)
    job_by_name: dict[str, Job] = {}
    error_messages = []
    for number, values in enumerate(entries, 1):
        entry = JobEntry(number, values, defaults, base_directory)
        try:
            for job in entry.generate_jobs(max_jobs=MAX_JOBS - len(job_by_name)):
                if job_by_name.setdefault(normalise_name(job.name), job) is not job:
                    raise MDLCodeError(
                        f"Job {number}, key 'name': two jobs are named {job.name!r}, "
                        "and each needs its own directory."
                    )
        except MDLCodeError as error:
            error_messages.append(str(error))
    if (n_omitted := len(error_messages) - _MAX_ERRORS_SHOWN) > 0:
        error_messages[_MAX_ERRORS_SHOWN:] = [f"And {n_omitted:,} more."]
    if error_messages:
        raise MDLCodeError("\n".join(error_messages))
    return list(job_by_name.values())


def _read_toml(path: Path) -> Mapping[str, Any]:
    name = repr(str(path))
    record_input(path)
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        raise MDLCodeError(f"There is no job file {name}.") from None
    except OSError as error:
        raise MDLCodeError(f"Cannot read the job file {name}: {error.strerror}.") from None
    except UnicodeError:
        raise MDLCodeError(f"The job file {name} is not UTF-8 text. Save it as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        hint = " Write paths with /." if "\\" in str(error) or "hex" in str(error) else ""
        raise MDLCodeError(f"The job file {name} is not valid TOML: {error}.{hint}") from None


def _split_document(
    document: Mapping[str, Any],
) -> tuple[Mapping[str, Any], list[Mapping[str, Any]]]:
    """Return the ``[defaults]`` table and the ``[[job]]`` tables."""
    for key in document.keys() - {"defaults", "job"}:
        raise MDLCodeError(f"A job file contains [defaults] and [[job]] tables, not {key!r}.")
    defaults, entries = document.get("defaults", {}), document.get("job", [])
    if not isinstance(defaults, Mapping):
        raise MDLCodeError("Write the defaults under [defaults], with single brackets.")
    if not isinstance(entries, list | tuple) or not all(
        isinstance(entry, Mapping) for entry in entries
    ):
        raise MDLCodeError("Each job is a table of keys under [[job]], with double brackets.")
    if not entries:
        raise MDLCodeError("There are no jobs. Each begins with a line [[job]].")
    for key in defaults.keys() - JOB_KEYS:
        raise MDLCodeError(f"[defaults], key {key!r}: {describe_unknown_key(key)}")
    return defaults, list(entries)
