import numba
import numpy as np
import pytest
from numba.experimental import jitclass

from mdlcode.kernels import jit
from mdlcode.kernels.bit_matrix import build_bit_matrix
from mdlcode.kernels.gini import build_gini_classes, compute_split_purity
from mdlcode.kernels.irreducible_loss import compute_min_error_loss, find_minority_rows
from mdlcode.kernels.work_counter import (
    StopReason,
    create_work_counter,
    is_work_exhausted,
    stop_work,
)
from mdlcode.utils.arrays import pack_bits


def increment(value):
    return value + 1


@pytest.fixture
def cache_directory(tmp_path, monkeypatch):
    monkeypatch.setattr(jit, "_create_cache_directory", lambda _: tmp_path)
    return tmp_path


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
@pytest.mark.parametrize("kept_fraction", [0, 0.5])
def test_truncated_cache_is_rebuilt(cache_directory, pattern, kept_fraction):
    jit.entry_kernel(increment)(1)
    (path,) = cache_directory.rglob(pattern)
    path.write_bytes(path.read_bytes()[: int(kept_fraction * path.stat().st_size)])
    assert jit.entry_kernel(increment)(1) == 2
    reloaded = jit.entry_kernel(increment)
    assert reloaded(1) == 2
    assert reloaded.stats.cache_hits


def test_kernel_runs_when_the_cache_cannot_be_written(cache_directory, caplog):
    compiled = jit.entry_kernel(increment)
    (subdirectory,) = cache_directory.iterdir()
    subdirectory.rmdir()
    subdirectory.touch()
    assert compiled(1) == 2
    assert "Cannot write compiled kernels" in caplog.text


def test_compile_listener_accepts_a_jitclass():
    @jitclass([("value", numba.int64)])
    class Box:
        def __init__(self, value):
            self.value = value

    assert Box(3).value == 3


def test_stop_reason_is_recorded():
    counter = create_work_counter(10)
    assert not is_work_exhausted(counter)
    stop_work(counter, StopReason.OUT_OF_MEMORY)
    assert is_work_exhausted(counter)
    assert counter.stop_reason == StopReason.OUT_OF_MEMORY


def test_bit_matrix_sorts_rows_by_group():
    rng = np.random.default_rng(0)
    masks, groups = rng.random((40, 200)) < 0.5, rng.choice([0, 1, 3], 200)
    build = numba.njit(lambda bitsets, groups: build_bit_matrix(bitsets, groups, 4))
    bits, starts, counts = build(pack_bits(masks).view(np.uint32), groups)
    words = np.ascontiguousarray(bits.transpose(0, 2, 1)).reshape(-1, bits.shape[1])[:40]
    rows = np.unpackbits(words.view(np.uint8), axis=1, bitorder="little")
    for group in range(4):
        assert (
            rows[:, 32 * starts[group] :][:, : counts[group]] == masks[:, groups == group]
        ).all()
    assert rows.sum() == masks.sum()


def test_irreducible_loss_is_a_lower_bound_and_exact_for_zero_one_loss():
    rng = np.random.default_rng(0)
    find = numba.njit(lambda bitsets, labels, count: find_minority_rows(bitsets, labels, count))
    for losses in [1 - np.eye(3), *(rng.random(shape) for shape in [(5, 2), (2, 5), (3, 1)] * 5)]:
        masks, groups = rng.random((3, 100)) < 0.5, rng.integers(len(losses), size=100)
        minority = find(pack_bits(masks), losses.argmin(axis=1)[groups], losses.shape[1])
        bound = np.unpackbits(minority.view(np.uint8)).sum() * compute_min_error_loss(losses)
        patterns = [1, 2, 4] @ masks
        expected = sum(losses[groups[patterns == value]].sum(axis=0).min() for value in range(8))
        assert bound == expected if losses.shape == (3, 3) else bound <= expected


def test_gini_merges_groups_with_the_same_best_output():
    compute = numba.njit(lambda *arguments: compute_split_purity(*arguments))
    classes, weights = build_gini_classes(np.array([1, 0, 1])), np.array([1.0, 1, 2])
    assert compute(classes, weights, np.array([2, 0, 3]), np.array([2, 5, 3])) == 8 + 5
