"""The tries made in an output directory, and the share of delta that each one gets.

Try t on a dataset is allotted 1/(t(t+1)) of delta, which sums to at most 1 however often the user
reruns. The tries that one run adds split their allotments evenly. docs/batch.md has the proof.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Annotated

import msgspec

from mdlcode.batch.hashing import hash_value
from mdlcode.batch.job import BoundInputs, StoredResult, Task

UNKNOWN_RUN = 0  # precedes all numbered runs; format version 1 did not record the order of tries


class Try(msgspec.Struct):
    run_number: int  # the run that first listed it
    dataset_keys: Annotated[list[str], msgspec.Meta(min_length=1)]
    model_hash: str | None = None  # None until it finishes


@dataclass(frozen=True)
class Allocation:
    """A try gets ``delta / delta_divisor``, as one of `n_tries` on the dataset `dataset_id`."""

    dataset_id: str
    n_tries: int
    delta_divisor: int


def get_dataset_keys(task: Task, bound_inputs: BoundInputs | None = None) -> list[str]:
    """Return identifiers of a task's rows. Tries that share any of them are on one dataset."""
    job = task.job
    file_identity = [task.hash_by_path[job.data], job.options.get("sheet"), job.target]
    dataset_keys = [f"file {hash_value(file_identity)}"]
    if job.group is not None:
        dataset_keys.append(f"group {job.group}")
    if bound_inputs is not None:
        dataset_keys.append(f"values {bound_inputs.table_digest}")
    return dataset_keys


class TryHistory:
    """The tries of earlier runs, to which the current run adds its own."""

    def __init__(self, try_by_id: dict[str, Try]) -> None:
        self.try_by_id = try_by_id
        run_numbers = (entry.run_number for entry in try_by_id.values())
        self._run_number = max(run_numbers, default=UNKNOWN_RUN) + 1

    def add_task(self, task: Task) -> None:
        """Count a task before it runs, so that no share depends on which tasks finish."""
        self._add_try(task.try_key, get_dataset_keys(task), self._run_number)

    def add_result(self, result: StoredResult, *, is_from_earlier_run: bool = False) -> None:
        run_number = UNKNOWN_RUN if is_from_earlier_run else self._run_number
        entry = self._add_try(self.get_try_id(result), result.dataset_keys, run_number)
        entry.model_hash = result.model_hash

    def get_try_id(self, result: StoredResult) -> str:
        """A repeated job that gives a different model, as `time_limit` can, is a separate try."""
        entry = self.try_by_id.get(result.try_key)
        if entry is None or entry.model_hash in (None, result.model_hash):
            return result.try_key
        return f"{result.try_key} {result.model_hash}"

    def allocate_delta(self) -> dict[str, Allocation]:
        """Return the allocation of each try, by its id."""
        allocations = {}
        for dataset_id, try_ids in self._group_by_dataset().items():
            run_numbers = [self.try_by_id[try_id].run_number for try_id in try_ids]
            divisor_by_run = _compute_delta_divisors(Counter(run_numbers))
            for try_id, run_number in zip(try_ids, run_numbers, strict=True):
                divisor = divisor_by_run[run_number]
                allocations[try_id] = Allocation(dataset_id, len(try_ids), divisor)
        return allocations

    def _add_try(self, try_id: str, dataset_keys: list[str], run_number: int) -> Try:
        entry = self.try_by_id.setdefault(try_id, Try(run_number, []))
        entry.dataset_keys = sorted({*entry.dataset_keys, *dataset_keys})
        return entry

    def _group_by_dataset(self) -> dict[str, list[str]]:
        """Return the connected components of tries that share dataset keys, by union-find."""
        parent_by_key: dict[str, str] = {}

        def find_root(key: str) -> str:
            while parent_by_key.setdefault(key, key) != key:
                parent_by_key[key] = parent_by_key[parent_by_key[key]]
                key = parent_by_key[key]
            return key

        for entry in self.try_by_id.values():
            for key in entry.dataset_keys:
                parent_by_key[find_root(key)] = find_root(entry.dataset_keys[0])
        try_ids_by_dataset = defaultdict(list)
        for try_id, entry in self.try_by_id.items():
            try_ids_by_dataset[find_root(entry.dataset_keys[0])].append(try_id)
        return try_ids_by_dataset


def _compute_delta_divisors(n_tries_by_run: Counter[int]) -> dict[int, int]:
    """Return the divisor of delta for the tries of each run on one dataset.

    The mean of 1/(t(t+1)) for t from `first` to `last` is 1/(first·(last + 1)).

    >>> _compute_delta_divisors(Counter({1: 3, 2: 1}))
    {1: 4, 2: 20}
    """
    divisor_by_run, last = {}, 0
    for run_number, n_tries in sorted(n_tries_by_run.items()):
        first, last = last + 1, last + n_tries
        # If the order is unknown, any of these tries may have been the last.
        divisor_by_run[run_number] = (last if run_number == UNKNOWN_RUN else first) * (last + 1)
    return divisor_by_run
