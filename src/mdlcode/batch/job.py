"""The records that the runner and the workers exchange: jobs, tasks and results."""

from collections.abc import Callable
from typing import Any

import msgspec

from mdlcode.batch.hashing import hash_file, hash_value

# Options of `select` that say where it runs, and do not affect the model.
_EXECUTION_OPTIONS = ("scheduler",)
# For classification, a job that names this rule is the same as one that names none.
_CLASSIFICATION_RULE = "mdl"


class Job(msgspec.Struct, frozen=True, kw_only=True):
    """One selection. `data` and `test` are paths; all other files are included by content."""

    name: str
    data: str
    target: str
    grammar: str
    grammar_texts: dict[str, str]
    options: dict[str, Any]  # the other options of `select` that differ from their defaults
    test: str | None = None
    folds: int | None = None
    group: str | None = None
    n_jobs: int | None = None
    timeout: float | None = None
    memory_limit: int | None = None  # bytes

    @property
    def table_paths(self) -> list[str]:
        return [self.data] if self.test is None else [self.data, self.test]


class Task(msgspec.Struct, frozen=True):
    """A job, with the hashes of its tables at the start of the run.

    Stored results are looked up by the two keys, so their values must be stable across releases.
    """

    job: Job
    hash_by_path: dict[str, str]

    @property
    def try_key(self) -> str:
        """The hash of everything that determines the model."""
        job = self.job
        options = {
            key: value
            for key, value in job.options.items()
            if key not in _EXECUTION_OPTIONS and (key, value) != ("rule", _CLASSIFICATION_RULE)
        }
        return hash_value([self.hash_by_path[job.data], job.target, job.grammar_texts, options])

    def get_result_key(self, is_regression: bool) -> str:
        """Hash everything that determines the model and its metrics."""
        parts = [self.try_key, self.hash_by_path.get(self.job.test or ""), self.job.folds]
        if is_regression:
            parts.append(self.job.options.get("rule"))  # `try_key` omits `_CLASSIFICATION_RULE`
        return hash_value(parts)


def create_task(job: Job, hash_table: Callable[[str], str] = hash_file) -> Task:
    return Task(job, {path: hash_table(path) for path in job.table_paths})


class JobMetrics(msgspec.Struct, frozen=True, kw_only=True):
    """The summary columns that a worker computes."""

    family: str | None = None
    length_bits: int | None = None
    n_branches: int | None = None
    n_errors: int | None = None
    n_rows: int | None = None
    bound: float | None = None
    objective: float | None = None
    optimal: bool | None = None
    test_errors: int | None = None
    test_rows: int | None = None
    test_loss: float | None = None
    cv_errors: int | None = None
    cv_rows: int | None = None
    cv_loss: float | None = None
    program: str | None = None
    notes: str | None = None

    @property
    def is_regression(self) -> bool:
        return self.n_errors is None


class BoundInputs(msgspec.Struct, frozen=True):
    """The values needed to recompute a model's bound at another delta without loading it."""

    table_digest: str = msgspec.field(name="digest")
    loss: dict[str, Any]
    statistics: dict[str, Any] = msgspec.field(name="tally")
    charged_bits: int


class Success(msgspec.Struct, frozen=True):
    model_json: bytes
    metrics: JobMetrics
    bound_inputs: BoundInputs
    seconds: float


class Failure(msgspec.Struct, frozen=True):
    cause: str
    seconds: float = 0.0
    traceback: str = ""


Result = Success | Failure


class StoredResult(msgspec.Struct, frozen=True):
    """The content of job.json."""

    version: int
    result_key: str = msgspec.field(name="key")
    try_key: str
    dataset_keys: list[str] = msgspec.field(name="marks")
    model_hash: str
    seconds: float
    metrics: JobMetrics = msgspec.field(name="figures")
    bound_inputs: BoundInputs = msgspec.field(name="evidence")
