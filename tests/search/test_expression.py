"""The expression engine, through `select`, and its kernels against NumPy."""

from unittest.mock import patch

import numpy as np
import pytest

import mdlcode
from mdlcode import Grammar, Penalty
from mdlcode.grammar.primitives import PRIMITIVES
from mdlcode.search.engines.expression import elementary, engine

N_ROWS = 400


@pytest.fixture(autouse=True)
def limit_work():
    with patch.multiple(engine, _FIRST_STAGE_WORK=80_000_000, _MAX_WORK=80_000_000):
        yield


def draw_columns(seed=0, low=1.0, high=4.0):
    return dict(
        zip("abc", np.random.default_rng(seed).uniform(low, high, (3, N_ROWS)), strict=True)
    )


def draw_noise(scale):
    return scale * np.random.default_rng(9).normal(size=N_ROWS)


def select_formula(columns, targets, grammar="expression", **options):
    grammar = Grammar.from_text(grammar) if ":" in grammar else grammar
    options = {"rule": "compress", "task": "regression"} | options
    return mdlcode.select(columns, targets, grammar, **options)


def measure_unexplained(result, function, **limits):
    columns = draw_columns(1, **limits)
    expected = function(**columns)
    return np.mean((result.predict(columns) - expected) ** 2) / expected.var()


def test_elementary_functions_match_numpy():
    values = np.random.default_rng(0).uniform(-50, 50, 2000)
    assert np.allclose(elementary.compute_exp(values), np.exp(values), rtol=1e-14, atol=0)
    assert np.allclose(elementary.compute_sin(values), np.sin(values), rtol=0, atol=1e-14)
    logs = elementary.compute_log_magnitude(values)
    assert np.allclose(logs, np.log(abs(values)), rtol=0, atol=1e-14)
    assert np.isnan(elementary.compute_exp(np.array([1e4, np.nan]))).all()


@pytest.mark.parametrize(
    ("function", "size", "low"),
    [
        (lambda a, b, c: 6.674 * a * b / c**2, 3, 1),
        (lambda a, b, c: a * np.exp(-0.37 * b / c), 3, 1),
        (lambda a, b, c: a / np.sqrt(1 + 2.5 * (b / c) ** 2), 3, 1),
        (lambda a, b, c: a * np.cos(b) + 3 * c, 3, -4),
        (lambda a, b, c: a * b - c**2, 3, -4),
        (lambda a, b, c: a**5 + a**4 + a**3 + a**2 + a, None, -4),
        (lambda a, b, c: np.log(a) + 1.7, 1, 1),
    ],
)
def test_recovers_a_formula(function, size, low):
    columns = draw_columns(low=low)
    result = select_formula(columns, function(**columns))
    assert measure_unexplained(result, function, low=low) < 1e-12
    assert size in (None, result.program.size)
    assert not result.optimal


def test_default_rule_buys_digits_and_verifies():
    columns = draw_columns()
    targets = np.pi * columns["a"] * columns["b"]
    result = select_formula(columns, targets, rule=None, time_limit=1)
    assert measure_unexplained(result, lambda a, b, c: np.pi * a * b) < 1e-12
    assert result.verify(columns, targets)


@pytest.mark.parametrize("loss", ["absolute", "squared"])
def test_noise_gives_the_true_formula_with_fewer_digits(loss):
    columns = draw_columns()
    targets = np.pi * columns["a"] / columns["b"]
    result = select_formula(columns, targets + draw_noise(0.01 * targets.std()), loss=loss)
    assert str(result.program) in [f"(3.14{digit} * a) / b" for digit in ("", 1, 2, 3)]


@pytest.mark.parametrize(("per_bit", "expected"), [(10, "3 * a"), (0.01, "3.1416 * a")])
def test_digits_follow_the_penalty(per_bit, expected):
    columns = draw_columns()
    result = select_formula(columns, np.pi * columns["a"], rule=Penalty(per_bit=per_bit))
    assert str(result.program) in (expected, "3.142 * a" if per_bit < 1 else "3.1 * a")


def test_outliers_do_not_move_the_constants():
    columns = draw_columns()
    targets = 2.5 * columns["a"] * columns["b"]
    targets += 0.01 * np.random.default_rng(3).standard_cauchy(N_ROWS)
    assert str(select_formula(columns, targets).program) == "2.5 * a * b"


def test_weights_choose_the_rows_to_fit():
    columns, is_heavy = draw_columns(), np.arange(N_ROWS) % 3 == 0
    targets = np.where(is_heavy, 2, 5) * columns["a"]
    result = select_formula(columns, targets, sample_weight=np.where(is_heavy, 20.0, 1.0))
    assert str(result.program) == "2 * a"


def test_missing_and_infinite_values_are_filled():
    columns = draw_columns()
    targets = 3 * columns["a"] * columns["b"]
    columns["a"][::20], columns["b"][1::40] = np.nan, np.inf
    result = select_formula(columns, targets)
    predictions = result.predict(columns)
    assert np.isfinite(predictions).all()
    assert np.median(abs(predictions - targets)) < 0.01


@pytest.mark.parametrize(
    "columns",
    [{"a": ["x", "y"] * 20}, {"a": [1.0] * 40}, {"a": np.linspace(-1e300, 1e300, 40)}],
)
@pytest.mark.parametrize("targets", [np.full(40, 7.5), np.zeros(40), np.linspace(0, 1e-9, 40)])
def test_degenerate_tables_give_finite_predictions(columns, targets):
    with patch.object(engine, "_FIRST_STAGE_WORK", 10**7), patch.object(engine, "_MAX_WORK", 10**7):
        predictions = select_formula(columns, targets).predict(columns)
    assert np.allclose(predictions, targets, atol=1e-8)


@pytest.mark.parametrize("max_size", [0, 1, 2])
def test_max_size(max_size):
    columns = draw_columns()
    targets = columns["a"] * columns["b"] * columns["c"]
    assert select_formula(columns, targets, max_size=max_size).program.size == max_size


def test_monotonic_column_keeps_its_direction():
    columns = draw_columns()
    targets = 2 * columns["a"] + columns["b"] ** 2 - columns["c"]
    result = select_formula(columns, targets, monotonic={"a": 1, "c": 1})
    assert sorted(result.program.columns) == ["a", "b"]


def test_result_does_not_depend_on_threads():
    columns = draw_columns()
    targets = np.tanh(columns["a"] / columns["b"]) + draw_noise(0.01)
    first, second = (select_formula(columns, targets, n_jobs=n_jobs) for n_jobs in (1, 2))
    assert first.codeword == second.codeword


@pytest.mark.parametrize(
    ("grammar", "function"),
    [
        ("line: add(LABEL, mul(REAL, COLUMN))", lambda a, b, c: 12 - 2.25 * b),
        ("sum: INT | add(mul(INT, COLUMN), sum)", lambda a, b, c: 3 * a - 7 * c + 2),
        ("decay: mul(REAL, exp(mul(REAL, COLUMN)))", lambda a, b, c: 4.2 * np.exp(-0.8 * c)),
        (
            "value: COLUMN | REAL | max(value, value) | abs(value) | sub(value, value)",
            lambda a, b, c: abs(a - 2.5),
        ),
        (
            'model: if(gt(column("a"), 2), line, line)\nline: mul(REAL, COLUMN)',
            lambda a, b, c: np.where(a > 2, 1.5 * b, -3 * c),
        ),
    ],
)
def test_fits_any_numeric_grammar(grammar, function):
    columns = draw_columns()
    assert (
        measure_unexplained(select_formula(columns, function(**columns), grammar), function) < 1e-9
    )


@pytest.mark.parametrize("terminal", ["CONDITION", "LITERAL", "SUBSET"])
def test_numeric_grammar_with_conditions(terminal):
    columns = {"kind": np.array(["x", "y"] * (N_ROWS // 2)), "a": draw_columns()["a"]}
    targets = np.where(columns["kind"] == "x", 2, -1.5) * columns["a"]
    grammar = f"model: if({terminal}, line, line)\nline: mul(REAL, COLUMN)"
    assert np.allclose(select_formula(columns, targets, grammar).predict(columns), targets)


def test_numeric_grammar_with_an_interval():
    columns = {"a": np.arange(N_ROWS) % 10}
    targets = np.where((columns["a"] > 2) & (columns["a"] <= 6), 4.5, 1.5)
    result = select_formula(columns, targets, "model: if(INTERVAL, REAL, REAL)")
    assert np.allclose(result.predict(columns), targets)


def test_numeric_grammar_with_a_registered_primitive():
    columns = draw_columns()
    with patch.dict(PRIMITIVES):
        mdlcode.register_primitive("hypot", np.hypot, takes=[float, float], gives=float)
        targets = 0.25 * np.hypot(columns["a"], columns["c"])
        result = select_formula(columns, targets, "model: mul(REAL, hypot(COLUMN, COLUMN))")
        assert np.allclose(result.predict(columns), targets)


def test_auto_selects_a_formula_when_it_is_exact():
    columns = draw_columns()
    result = select_formula(columns, columns["a"] / columns["b"], "auto")
    assert str(result.program) == "a / b"
