from itertools import pairwise, product

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from mdlcode.srm.signs import SignChangeSolver


def count_pattern_errors(pattern, x, labels):
    starts_positive, gaps = pattern
    changes = np.searchsorted([high for _, high in gaps], x, side="right")
    return int(((changes + starts_positive) % 2 != labels).sum())


@settings(max_examples=300)
@given(st.lists(st.tuples(st.integers(0, 7), st.sampled_from([0, 1, 0, 1, 2])), min_size=1))
def test_solver_agrees_with_exhaustive_enumeration(rows):
    x, labels = np.array(rows).T
    solver = SignChangeSolver(x.astype(float), labels == 1, labels == 0)
    scored = [
        (sum(a != b for a, b in pairwise(signs)), int((np.array(signs)[x] != labels).sum()))
        for signs in product((0, 1), repeat=8)
    ]
    for k in range(9):
        min_errors = min(errors for changes, errors in scored if changes <= k)
        assert (
            solver.count_errors(k)
            == count_pattern_errors(solver.find_pattern(k), x, labels)
            == min_errors
        )
        assert len(solver.find_pattern(k).gaps) <= k
    assert solver.min_errors == min_errors


def test_long_noisy_lines_agree_with_dynamic_programming():
    for seed in range(20):
        rng = np.random.default_rng(seed)
        x = np.arange(400.0)
        labels = rng.random(400) < 0.5 + 0.3 * np.sin(x / (seed + 1))
        solver = SignChangeSolver(x, labels, ~labels)
        prefix_errors = np.pad(np.cumsum([labels, ~labels], axis=1), ((0, 0), (1, 0)))
        cost = prefix_errors
        for k in range(120):
            assert (
                solver.count_errors(k)
                == count_pattern_errors(solver.find_pattern(k), x, labels)
                == cost[:, -1].min()
            )
            cost = prefix_errors + np.minimum.accumulate(cost[::-1] - prefix_errors, axis=1)
