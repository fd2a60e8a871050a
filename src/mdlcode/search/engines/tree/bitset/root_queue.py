"""The root splits that are assigned to a job, and those that it leaves open.

A root queue has one record per condition of the problem. Below the root it is empty.
"""

import numpy as np

from mdlcode.kernels.jit import kernel
from mdlcode.utils.arrays import Array, Int32Array, Int64Array

RootQueue = Array

_ROOT_DTYPE = np.dtype(
    [
        ("is_assigned", np.int32),
        ("open_rank", np.int32),  # its position from 1 among the roots left open, or else 0
        ("bound_in", np.int32),  # the rounded lower bounds of its sides
        ("bound_out", np.int32),
    ]
)


def create_full_queue(n_conditions: int) -> RootQueue:
    queue = np.zeros(n_conditions, _ROOT_DTYPE)
    queue["is_assigned"] = 1
    return queue


def list_open_roots(queues: list[RootQueue]) -> Int64Array:
    """Return the roots that the jobs left open, with those that were started first."""
    ranks = queues[0]["open_rank"]
    for queue in queues[1:]:
        ranks = np.maximum(ranks, queue["open_rank"])
    return ranks.argsort(kind="stable")[len(ranks) - np.count_nonzero(ranks) :]


def distribute_roots(queues: list[RootQueue], roots: Int64Array, n_jobs: int) -> list[RootQueue]:
    """Assign `roots` round-robin to `n_jobs` new queues, with the best bounds of `queues`."""
    new_queues = np.zeros((n_jobs, len(queues[0])), _ROOT_DTYPE)
    for field in ("bound_in", "bound_out"):
        new_queues[field] = np.max([queue[field] for queue in queues], axis=0)
    new_queues["is_assigned"][np.arange(len(roots)) % n_jobs, roots] = 1
    return list(new_queues)


@kernel
def load_root_queue(
    queue: RootQueue, condition_ids: Int32Array, roots: Int32Array, lower_bounds: Int32Array
) -> int:
    """Raise `lower_bounds`, move the assigned `roots` to the front, and return their count."""
    for index, condition in enumerate(condition_ids):
        lower_bounds[0, index] = max(lower_bounds[0, index], queue[condition].bound_in)
        lower_bounds[1, index] = max(lower_bounds[1, index], queue[condition].bound_out)
    n_assigned = 0
    for position in range(len(roots)):
        root = roots[n_assigned] = roots[position]
        n_assigned += queue[condition_ids[root]].is_assigned
    return n_assigned


@kernel
def store_root_queue(
    queue: RootQueue, condition_ids: Int32Array, open_roots: Int32Array, lower_bounds: Int32Array
) -> None:
    for position, root in enumerate(open_roots):
        queue[condition_ids[root]].open_rank = position + 1
    for index, condition in enumerate(condition_ids):
        queue[condition].bound_in = lower_bounds[0, index]
        queue[condition].bound_out = lower_bounds[1, index]
