"""Bounds that hold simultaneously for all tries on a dataset, and the best job of each group."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import log2

import msgspec

from mdlcode.batch.hashing import hash_value
from mdlcode.batch.history import TryHistory
from mdlcode.batch.job import BoundInputs, Job, StoredResult, Task
from mdlcode.batch.options import get_delta
from mdlcode.losses.registry import AnyLoss
from mdlcode.losses.statistics import LossStatistics


class Group(msgspec.Struct, frozen=True, kw_only=True):
    """The finished jobs on one table, target and loss. `n_tries` also counts other losses."""

    number: int
    data: str
    target: str
    loss: str
    delta: float
    n_tries: int
    best: str
    corrected_bound: float
    jobs: list[str]


@dataclass(frozen=True)
class CorrectedBound:
    value: float
    delta: float  # the failure probability allocated to this job


@dataclass(frozen=True)
class Comparison:
    groups: list[Group]
    bound_by_name: dict[str, CorrectedBound]


def compare_jobs(
    tasks: Sequence[Task], result_by_name: Mapping[str, StoredResult], history: TryHistory
) -> Comparison:
    """Correct the bound of each finished job, and group the jobs by dataset and loss."""
    allocation_by_id = history.allocate_delta()
    dataset_ids = [allocation_by_id[task.try_key].dataset_id for task in tasks]
    delta_by_dataset: dict[str, float] = defaultdict(lambda: 1.0)
    jobs_by_group: dict[tuple[str, str], list[Job]] = defaultdict(list)
    for task, dataset_id in zip(tasks, dataset_ids, strict=True):
        delta_by_dataset[dataset_id] = min(delta_by_dataset[dataset_id], get_delta(task.job))
        if result := result_by_name.get(task.job.name):
            jobs_by_group[dataset_id, hash_value(result.bound_inputs.loss)].append(task.job)

    groups, bound_by_name = [], {}
    for number, ((dataset_id, _), jobs) in enumerate(jobs_by_group.items(), 1):
        delta = delta_by_dataset[dataset_id]
        for job in jobs:
            result = result_by_name[job.name]
            divisor = allocation_by_id[history.get_try_id(result)].delta_divisor
            bound_by_name[job.name] = _correct_bound(result, delta, divisor)
        best_job = min(jobs, key=lambda job: bound_by_name[job.name].value)
        best_result = result_by_name[best_job.name]
        groups.append(
            Group(
                number=number,
                data=best_job.data,
                target=best_job.target,
                loss=_decode_loss(best_result.bound_inputs).display_name,
                delta=delta,
                n_tries=allocation_by_id[best_result.try_key].n_tries,
                best=best_job.name,
                corrected_bound=bound_by_name[best_job.name].value,
                jobs=[job.name for job in jobs],
            )
        )
    return Comparison(groups, bound_by_name)


def _correct_bound(result: StoredResult, delta: float, delta_divisor: int) -> CorrectedBound:
    """Dividing delta is equivalent to charging more bits, which cannot underflow."""
    inputs = result.bound_inputs
    statistics = msgspec.convert(inputs.statistics, LossStatistics)
    charged_bits = inputs.charged_bits + log2(delta_divisor)
    bound = _decode_loss(inputs).compute_bound(statistics, charged_bits, delta)
    # A model whose certificate is withheld has the maximum loss as its bound, and keeps that.
    return CorrectedBound(max(bound, result.metrics.bound or 0), delta / delta_divisor)


def _decode_loss(inputs: BoundInputs) -> AnyLoss:
    loss: AnyLoss = msgspec.convert(inputs.loss, AnyLoss)
    return loss
