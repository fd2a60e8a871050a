"""The checks that every engine must pass."""

import math
from unittest.mock import patch

import pytest

import mdlcode
from mdlcode.search.config import TUNING


def override_tuning(**settings):
    return patch.multiple(TUNING, **settings)


def check_engine(case, grammar, enumerate_programs, **limits):
    """`enumerate_programs(code)` returns the family's programs in the format of `brute_force`."""
    options = case.options | limits
    result = mdlcode.select(case.data, case.labels, grammar, time_limit=math.inf, **options)
    optimum = case.find_best_objective(enumerate_programs(result.code))
    expected = pytest.approx(optimum, rel=1e-9, abs=1e-9)
    assert result.objective == expected
    assert result.optimal
    assert result.lower_bound == result.objective
    check_figures(case, result)

    for work in (1, 3_000, 20_000):
        with override_tuning(default_work=work, work_per_word=0):
            limited = mdlcode.select(case.data, case.labels, grammar, **options)
        assert limited.lower_bound <= optimum + 1e-9 <= limited.objective + 2e-9
        assert not limited.optimal or limited.objective == expected
        check_figures(case, limited)
    return result


def check_figures(case, result):
    """The reported figures are those of the program, and its codeword decodes to it."""
    predicted = case.get_certified(result.predict(case.data).tolist())
    losses = {label: case.compute_row_losses(label) for label in set(predicted)}
    loss = sum(losses[label][row] for row, label in enumerate(predicted))
    true_labels = case.get_certified(case.labels)
    pairs = zip(predicted, true_labels, strict=True)
    assert result.n_errors == sum(label != true_label for label, true_label in pairs)
    assert result.n_rows == len(true_labels)
    assert result.length_bits == len(result.codeword)
    assert result.code.decode(result.codeword) == result.program
    expected = case.compute_objective(loss, result.length_bits, result.n_branches)
    assert result.objective == pytest.approx(expected, rel=1e-9, abs=1e-9)
    assert all(candidate.objective >= result.objective - 1e-9 for candidate in result.frontier)
