import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from mdlcode import bounds
from mdlcode.batch.history import TryHistory
from mdlcode.batch.job import BoundInputs, Job, JobMetrics, Success, Task
from mdlcode.batch.store import create_stored_result

DELTA = 0.2
JOB = Job(name="job", data="rows", target="y", grammar="tree", grammar_texts={}, options={})


def make_task(seed):
    return Task(replace(JOB, options={"seed": seed}), {"rows": "hash"})


def compute_shares(run_sizes):
    """Return the share of delta that each try is given by the run that adds it."""
    history, shares = TryHistory({}), []
    for run_size in run_sizes:
        history = TryHistory(history.try_by_id)
        tasks = [make_task(len(shares) + index) for index in range(run_size)]
        for task in tasks:
            history.add_task(task)
        allocations = history.allocate_delta()
        shares += [1 / allocations[task.try_key].delta_divisor for task in tasks]
    return shares


@given(st.lists(st.integers(0, 6), max_size=8))
def test_shares_of_t_tries_sum_to_t_over_t_plus_1(run_sizes):
    assert sum(compute_shares(run_sizes)) == pytest.approx(sum(run_sizes) / (sum(run_sizes) + 1))


def simulate_failure_rate(shares):
    """Return how often rerunning until a bound is below the true error of 0.5 succeeds.

    Each try is a fixed program of 0 bits with independent errors, so the union bound is nearly
    tight.
    """
    n_rows = 2000
    n_errors = np.random.default_rng(0).binomial(n_rows, 0.5, (4000, len(shares)))
    counts = np.arange(n_rows // 2 - 100, n_rows // 2)
    max_failing_counts = [
        counts[
            np.searchsorted(
                [bounds.binomial_bound(int(count), n_rows, 0, DELTA * share) for count in counts],
                0.5,
            )
            - 1
        ]
        for share in shares
    ]
    return (n_errors <= max_failing_counts).any(axis=1).mean()


@pytest.mark.parametrize("run_sizes", [[1] * 20, [3, 1, 8, 2, 6]])
def test_rerunning_until_satisfied_fails_with_probability_at_most_delta(run_sizes):
    assert DELTA / 2 < simulate_failure_rate(compute_shares(run_sizes)) <= DELTA


def test_simulation_detects_that_delta_over_t_is_invalid():
    assert simulate_failure_rate([1 / t for t in range(1, 21)]) > 2 * DELTA


def test_repeated_job_with_a_different_model_is_a_separate_try():
    history, divisors = TryHistory({}), []
    for model_json in (b"first", b"second", b"first"):
        history = TryHistory(history.try_by_id)
        history.add_task(make_task(0))
        success = Success(model_json, JobMetrics(), BoundInputs("digest", {}, {}, 1), 0)
        result = create_stored_result(make_task(0), success)
        history.add_result(result)
        divisors.append(history.allocate_delta()[history.get_try_id(result)].delta_divisor)
    assert divisors == [2, 6, 2]
