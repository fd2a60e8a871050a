"""The output directory. Only the run that holds its lock writes to it.

NAME/job.json identifies the task that produced NAME/model.json, and has that file's hash. It is
written first, so renaming the model into position is what commits a job.
"""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from filelock import FileLock, Timeout

from mdlcode.batch.history import UNKNOWN_RUN, Try, TryHistory, get_dataset_keys
from mdlcode.batch.job import Failure, Job, StoredResult, Success, Task
from mdlcode.batch.names import SUMMARY_FILES
from mdlcode.errors import MDLCodeError
from mdlcode.model.migration import upgrade_format_1_loss
from mdlcode.utils.atomic_write import TEMPORARY_FILE_PATTERN, replace_file
from mdlcode.utils.input_guard import OutputIsInputError, check_not_input

FORMAT_VERSION = 2

MODEL_FILE = "model.json"
_PREVIOUS_MODEL_FILE = "model.previous.json"
_RESULT_FILE = "job.json"
_TRACEBACK_FILE = "error.txt"
_HISTORY_FILE = ".tries.json"
_LOCK_FILE = ".lock"
_JOB_FILES = (MODEL_FILE, _PREVIOUS_MODEL_FILE, _RESULT_FILE, _TRACEBACK_FILE)

_logger = logging.getLogger("mdlcode")

_Content = TypeVar("_Content")


class _Header(msgspec.Struct, frozen=True):
    version: int


class _HistoryFile(_Header, frozen=True):
    tries: dict[str, Try | list[str]]  # version 1 has only the dataset keys of each try


class ResultStore:
    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.history = TryHistory({})
        # The results of earlier runs, by result key and then by job name.
        self._earlier_results: dict[str, dict[str, StoredResult]] = defaultdict(dict)

    def check_output_paths(self, jobs: Sequence[Job]) -> None:
        """Refuse a directory in which `jobs` would replace a file recorded by `guard_inputs`."""
        if self.directory.exists() and not self.directory.is_dir():
            raise MDLCodeError(f"Cannot write to {str(self.directory)!r}: it is not a directory.")
        paths = [self.directory / name for name in (*SUMMARY_FILES, _HISTORY_FILE, _LOCK_FILE)]
        for job in jobs:
            if (job_directory := self.directory / job.name).is_dir():
                paths += [job_directory / name for name in _JOB_FILES]
        for path in paths:
            try:
                check_not_input(path)
            except OutputIsInputError:
                raise MDLCodeError(
                    f"The output {str(path)!r} is also an input. Use another output directory."
                ) from None

    @contextmanager
    def hold_lock(self) -> Iterator[None]:
        """Wait for any other run on this directory. The OS releases the lock of a killed run."""
        lock = FileLock(self.directory / _LOCK_FILE)
        with _reporting_write_errors(self.directory):
            self.directory.mkdir(parents=True, exist_ok=True)
            try:
                lock.acquire(blocking=False)
            except Timeout:
                _logger.warning("Another run is using %r. Waiting for it.", str(self.directory))
                lock.acquire()
        try:
            yield
        finally:
            lock.release()

    def load(self) -> None:
        """Read the history and the results of earlier runs. Nothing is written."""
        self.history = _read_history(self.directory / _HISTORY_FILE)
        for path in sorted(self.directory.glob(f"*/{_RESULT_FILE}")):
            if result := _read_versioned_json(path, StoredResult):
                if result.version == 1:
                    inputs = result.bound_inputs
                    upgrade_format_1_loss(inputs.loss, inputs.statistics)
                self._earlier_results[result.result_key][path.parent.name] = result
                self.history.add_result(result, is_from_earlier_run=True)

    def remove_temporary_files(self) -> None:
        """Remove the partly written files of a killed run."""
        for pattern in (TEMPORARY_FILE_PATTERN, f"*/{TEMPORARY_FILE_PATTERN}"):
            for path in self.directory.glob(pattern):
                if path.parent == self.directory or not path.parent.is_symlink():
                    path.unlink()

    def save_history(self) -> None:
        content = _HistoryFile(FORMAT_VERSION, dict(self.history.try_by_id))
        write_file(self.directory / _HISTORY_FILE, encode_json(content))

    def find_current_result(self, task: Task) -> StoredResult | None:
        """Return the result of `task` if its model is intact and under the job's name."""
        name = task.job.name
        result = self._find_earlier_results(task).get(name)
        return result if result and self._read_model(name, MODEL_FILE, result) else None

    def find_displaced_result(self, task: Task) -> Success | None:
        """Return the result of `task` from another job's directory, or from a previous model."""
        for name, result in self._find_earlier_results(task).items():
            for file_name in (MODEL_FILE, _PREVIOUS_MODEL_FILE):
                if model_json := self._read_model(name, file_name, result):
                    return Success(model_json, result.metrics, result.bound_inputs, result.seconds)
        return None

    def save_success(self, task: Task, success: Success) -> StoredResult:
        result = create_stored_result(task, success)
        with self._prepare_job_directory(task.job.name) as job_directory:
            job_directory.mkdir(exist_ok=True)
            write_file(job_directory / _RESULT_FILE, encode_json(result))
            write_file(job_directory / MODEL_FILE, success.model_json)
        return result

    def save_failure(self, name: str, failure: Failure) -> None:
        with self._prepare_job_directory(name) as job_directory:
            if failure.traceback:
                job_directory.mkdir(exist_ok=True)
                content = failure.traceback.encode(errors="replace")
                write_file(job_directory / _TRACEBACK_FILE, content)

    def _find_earlier_results(self, task: Task) -> dict[str, StoredResult]:
        """Try both keys: whether a job is a regression is not known until its table is read."""
        return {
            name: result
            for is_regression in (False, True)
            for name, result in self._earlier_results[task.get_result_key(is_regression)].items()
            if result.metrics.is_regression == is_regression
        }

    @contextmanager
    def _prepare_job_directory(self, name: str) -> Iterator[Path]:
        """Rename an outdated model, so that it cannot be mistaken for the job's result."""
        job_directory = self.directory / name
        if job_directory.is_symlink():
            raise MDLCodeError(
                f"{str(job_directory)!r} is a symbolic link, which may point outside the output "
                "directory."
            )
        with _reporting_write_errors(job_directory):
            if (job_directory / MODEL_FILE).exists():
                (job_directory / MODEL_FILE).replace(job_directory / _PREVIOUS_MODEL_FILE)
            (job_directory / _TRACEBACK_FILE).unlink(missing_ok=True)
            yield job_directory

    def _read_model(self, name: str, file_name: str, result: StoredResult) -> bytes | None:
        """Return the file's content if it has the hash that `result` records."""
        try:
            model_json = (self.directory / name / file_name).read_bytes()
        except OSError:
            return None
        return model_json if sha256(model_json).hexdigest() == result.model_hash else None


def create_stored_result(task: Task, success: Success) -> StoredResult:
    return StoredResult(
        version=FORMAT_VERSION,
        result_key=task.get_result_key(success.metrics.is_regression),
        try_key=task.try_key,
        dataset_keys=get_dataset_keys(task, success.bound_inputs),
        model_hash=sha256(success.model_json).hexdigest(),
        seconds=success.seconds,
        metrics=success.metrics,
        bound_inputs=success.bound_inputs,
    )


def encode_json(value: Any) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value, order="deterministic"), indent=1) + b"\n"


def write_file(path: Path, content: bytes) -> None:
    """Replace `path` atomically. A symbolic link is replaced, not followed."""
    if path.is_symlink():
        path.unlink()
    replace_file(path, content)


@contextmanager
def _reporting_write_errors(directory: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise MDLCodeError(f"Cannot write to {str(directory)!r}: {error.strerror}.") from None


def _read_history(path: Path) -> TryHistory:
    content = _read_versioned_json(path, _HistoryFile)
    if content is None and path.exists():
        raise MDLCodeError(
            f"{str(path)!r} is damaged, or belongs to another program. The corrected bounds need "
            "its count of earlier tries. Restore it, or move it away."
        )
    entries = content.tries if content else {}
    return TryHistory(
        {
            try_id: entry if isinstance(entry, Try) else Try(UNKNOWN_RUN, entry)
            for try_id, entry in entries.items()
        }
    )


def _read_versioned_json(path: Path, content_type: type[_Content]) -> _Content | None:
    """Return None if the file is missing or damaged."""
    try:
        text = path.read_bytes()
        if msgspec.json.decode(text, type=_Header).version <= FORMAT_VERSION:
            return msgspec.json.decode(text, type=content_type)
    except (OSError, UnicodeError, RecursionError, msgspec.DecodeError):
        return None
    raise MDLCodeError(f"{str(path)!r} was written by a later release. Upgrade mdlcode.")
