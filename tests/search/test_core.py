"""Parametric search, thresholds, budgets and the precompile process, without an engine."""

import math
import subprocess
import sys

import numpy as np
import psutil
import pytest

import mdlcode
from mdlcode.kernels.work_counter import UNLIMITED_WORK
from mdlcode.search.budget import Budget
from mdlcode.search.conditions.thresholds import ThresholdEnumerator
from mdlcode.search.hull import CostLine, FeasibleRegion, compute_lower_bound, find_next_query
from mdlcode.search.objective import MDLObjective, TwoPartObjective
from mdlcode.search.portable_log import compute_log2
from mdlcode.search.problem import Size
from mdlcode.vocabulary import Cut
from mdlcode.vocabulary.scales import NUMBERS


@pytest.mark.parametrize("objective", [MDLObjective(500, 500, 0.05), TwoPartObjective(500, 2)])
@pytest.mark.parametrize("seed", range(10))
def test_parametric_search_finds_and_proves_the_best_point(objective, seed):
    rng = np.random.default_rng(seed)
    points = [(bits, int(rng.uniform(1, 1.5) * 1500 / (bits + 10))) for bits in range(2, 300, 3)]
    optimum = min(objective.evaluate(loss, bits, 0) for bits, loss in points)
    known, lines = points[:1], []
    region = FeasibleRegion(Size(0), math.inf, 0, lines, has_integer_losses=True)
    for _ in points:
        value = min(objective.evaluate(loss, bits, 0) for bits, loss in known)
        assert compute_lower_bound(objective, value, region) <= optimum + 1e-9
        if (query := find_next_query(objective, value, known, region)) is None:
            break
        per_bit = query.penalty_weights.per_bit
        cost, point = min((loss + per_bit * bits, (bits, loss)) for bits, loss in points)
        known += [point] if cost < query.cost else []
        lines.append(CostLine(query.penalty_weights, min(cost, query.cost)))
    assert (query, value) == (None, optimum)


def test_every_split_gets_its_shortest_threshold():
    values = np.sort(np.random.default_rng(0).choice(40, 25, replace=False)).astype(float)
    result = mdlcode.select(values[:, None], values > 20, "tree", max_depth=0, pilot=8)
    code = result.code.vocabulary.conditions
    enumerator = ThresholdEnumerator(code, "x0", NUMBERS, values)
    thresholds, is_complete = enumerator.select_thresholds(1000, 0, constants=False)
    assert is_complete
    for value in np.arange(values[0], values[-1], 0.5).tolist():
        n_below = (values <= value).sum()
        bits = min(item.bits.greater for item in thresholds if item.n_below == n_below)
        assert bits <= code.length_bits(Cut("x0", ">", value))
    subset, is_complete = enumerator.select_thresholds(5, 0, constants=False)
    assert (len(subset), is_complete) == (5, False)


def test_two_part_objective_does_not_use_numpy_logarithms(monkeypatch):
    values = np.concatenate([np.geomspace(1e-9, 1e9, 999), 1 + np.linspace(-1e-3, 1e-3, 99)])
    assert compute_log2(values) == pytest.approx(np.log2(values), rel=1e-15, abs=0)
    monkeypatch.delattr(np, "log2")
    expected = 7 + math.log2(101 * math.comb(100, 3))
    assert TwoPartObjective(100, 2).evaluate(3, 7, 0) == pytest.approx(expected, rel=1e-14)


@pytest.mark.parametrize("amount", [1e300, math.inf])
def test_huge_limits_are_capped(amount):
    assert Budget(amount).create_work_counter(0.5).limit == UNLIMITED_WORK
    assert Budget().create_fixed_work_counter(amount).limit == UNLIMITED_WORK


def test_precompile_process_exits_when_its_parent_is_killed():
    script = """
import time
from mdlcode.search.precompile import start_child_script
print(start_child_script("time.sleep(600)").pid, flush=True)
time.sleep(600)
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as parent:
        try:
            child = psutil.Process(int(parent.stdout.readline()))
        finally:
            parent.kill()
    for _ in range(600):
        if psutil.wait_procs([child], 0.1)[0] or child.status() == psutil.STATUS_ZOMBIE:
            return
    child.kill()
    pytest.fail("The child process outlived its parent.")
